//! A hash table from keys of any length to numbers.

use std::hash::BuildHasher;

use foldhash::fast::RandomState;
use hashbrown::HashTable;

use super::MISSING;
use super::tables::Numbering;

#[derive(Default)]
pub(super) struct BytesTable {
    entries: HashTable<Entry>,
    /// All keys, end to end.
    keys: Vec<u8>,
    hasher: RandomState,
}

struct Entry {
    hash: u64,
    start: usize,
    length: u32,
    number: u32,
}

impl BytesTable {
    pub fn is_empty(&self) -> bool {
        self.entries.is_empty()
    }

    fn find(&self, hash: u64, key: &[u8]) -> Option<u32> {
        let same = |entry: &Entry| entry.hash == hash && self.keys[entry.start..][..entry.length as usize] == *key;
        self.entries.find(hash, same).map(|entry| entry.number)
    }

    pub fn look_up(&self, key: &[u8]) -> u32 {
        self.find(self.hasher.hash_one(key), key).unwrap_or(MISSING)
    }

    pub fn insert(&mut self, key: &[u8], row: usize, numbering: &mut Numbering) -> u32 {
        let hash = self.hasher.hash_one(key);
        self.find(hash, key).unwrap_or_else(|| {
            let entry = Entry { hash, start: self.keys.len(), length: key.len() as u32, number: numbering.next(row) };
            self.keys.extend_from_slice(key);
            self.entries.insert_unique(hash, entry, |entry| entry.hash).get().number
        })
    }

    pub fn bytes(&self) -> usize {
        self.entries.allocation_size() + self.keys.capacity()
    }
}
