//! Hash tables from keys to numbers: one for packed words, one for bytes.

use std::hash::BuildHasher;
use std::hint::black_box;

use foldhash::fast::RandomState;
use hashbrown::HashTable;

use super::MISSING;

/// Beyond this a table no longer fits in the cache.
const CACHED_BYTES: usize = 512 << 10;

/// How many keys' slots are fetched from memory together.
const FETCH_AHEAD: usize = 256;

/// Numbers keys in the order in which they arrive.
#[derive(Default)]
pub(super) struct Numbering {
    pub count: u32,
    /// The row of the current batch at which each new key first appeared.
    pub first_rows: Vec<u32>,
}

impl Numbering {
    pub fn next(&mut self, row: usize) -> u32 {
        self.first_rows.push(row as u32);
        self.count += 1;
        self.count - 1
    }
}

pub(super) trait PackedTable: Send + Sync {
    /// Numbers the keys, of which the first is in row `first_row`.
    fn insert(&mut self, words: &[u64], first_row: usize, numbers: &mut [u32], numbering: &mut Numbering);
    fn look_up(&self, words: &[u64], numbers: &mut [u32]);
    fn bytes(&self) -> usize;
}

pub(super) fn packed_table(words: usize, capacity: usize) -> Box<dyn PackedTable> {
    match words {
        1 => Box::new(Slots::<1>::new(capacity)),
        2 => Box::new(Slots::<2>::new(capacity)),
        3 => Box::new(Slots::<3>::new(capacity)),
        4 => Box::new(Slots::<4>::new(capacity)),
        6 => Box::new(Slots::<6>::new(capacity)),
        _ => Box::new(Slots::<8>::new(capacity)),
    }
}

/// Open addressing with the key in the slot, so that a look-up costs one cache miss, and a batch's misses overlap.
struct Slots<const WORDS: usize> {
    slots: Vec<([u64; WORDS], u32)>,
    len: usize,
    /// Random, so that no input can be made to collide.
    seed: u64,
}

impl<const WORDS: usize> Slots<WORDS> {
    fn new(capacity: usize) -> Self {
        let slots = vec![([0; WORDS], MISSING); (capacity * 3 / 2).max(64).next_power_of_two()];
        Self { slots, len: 0, seed: RandomState::default().hash_one(0) }
    }

    #[inline]
    fn home(&self, key: &[u64; WORDS]) -> usize {
        let mix = |hash: u64, word: &u64| {
            let product = u128::from(hash ^ word) * 0x9e37_79b9_7f4a_7c15;
            product as u64 ^ (product >> 64) as u64
        };
        let hash = key.iter().fold(self.seed, mix).wrapping_mul(0xd6e8_feb8_6659_fd93);
        (hash >> (64 - self.slots.len().trailing_zeros())) as usize
    }

    /// The slot that holds the key, or else the empty one where it belongs.
    #[inline]
    fn find(&self, key: &[u64; WORDS]) -> usize {
        let mut index = self.home(key);
        while self.slots[index].0 != *key && self.slots[index].1 != MISSING {
            index = (index + 1) & (self.slots.len() - 1);
        }
        index
    }

    /// Reads the keys' slots in a loop without branches, which lets the processor wait for them all at once.
    fn fetch(&self, keys: &[[u64; WORDS]]) {
        if self.bytes() > CACHED_BYTES {
            black_box(keys.iter().fold(0, |seen, key| seen ^ self.slots[self.home(key)].1));
        }
    }

    /// Small tables stay sparse, because a collision there costs more than the space does.
    fn make_room(&mut self) {
        let most = if self.bytes() < CACHED_BYTES { self.slots.len() / 4 } else { self.slots.len() * 2 / 3 };
        if self.len >= most {
            let larger = vec![([0; WORDS], MISSING); self.slots.len() * 2];
            for slot in std::mem::replace(&mut self.slots, larger).into_iter().filter(|slot| slot.1 != MISSING) {
                let index = self.find(&slot.0);
                self.slots[index] = slot;
            }
        }
    }
}

impl<const WORDS: usize> PackedTable for Slots<WORDS> {
    fn insert(&mut self, words: &[u64], first_row: usize, numbers: &mut [u32], numbering: &mut Numbering) {
        let mut row = first_row;
        for (keys, numbers) in words.as_chunks().0.chunks(FETCH_AHEAD).zip(numbers.chunks_mut(FETCH_AHEAD)) {
            self.fetch(keys);
            for (key, number) in keys.iter().zip(numbers) {
                let index = self.find(key);
                *number = self.slots[index].1;
                if *number == MISSING {
                    *number = numbering.next(row);
                    self.slots[index] = (*key, *number);
                    self.len += 1;
                    self.make_room();
                }
                row += 1;
            }
        }
    }

    fn look_up(&self, words: &[u64], numbers: &mut [u32]) {
        for (keys, numbers) in words.as_chunks().0.chunks(FETCH_AHEAD).zip(numbers.chunks_mut(FETCH_AHEAD)) {
            self.fetch(keys);
            keys.iter().zip(numbers).for_each(|(key, number)| *number = self.slots[self.find(key)].1);
        }
    }

    fn bytes(&self) -> usize {
        size_of_val(self.slots.as_slice())
    }
}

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
