//! A hash table from keys of any length to numbers.

use std::hash::BuildHasher;

use datafusion_common::Result;
use foldhash::fast::RandomState;
use prefetch_index::prefetch_index;

use super::MISSING;
use super::filling::{Insertions, by_stretches, fill, tabulate};
use super::tables::{FETCH_AHEAD, Numbering};

/// Entries begin at multiples of this, so that 32 bits can say where in 32 GiB.
const ALIGNMENT: usize = 8;

/// Open addressing, with the cache misses of later keys under way while one is looked up.
#[derive(Default)]
pub(super) struct BytesTable {
    slots: Vec<Slot>,
    /// Each is the key's number, its length, and its bytes.
    entries: Vec<u8>,
    len: usize,
    hasher: RandomState,
}

#[derive(Clone, Copy)]
struct Slot {
    hash: u32,
    /// [`MISSING`] if it is empty.
    entry: u32,
}

/// The keys with which several threads fill a table. Until they are done, a slot's entry is a position among these.
struct AllKeys<'a> {
    keys: &'a [&'a [u8]],
    hashes: &'a [u32],
}

impl Insertions for AllKeys<'_> {
    type Slot = Slot;

    fn position_in(slot: &Slot) -> u32 {
        slot.entry
    }

    fn slot_for(&self, place: usize) -> Slot {
        Slot { hash: self.hashes[place], entry: place as u32 }
    }

    fn is_at(&self, slot: &Slot, place: usize) -> bool {
        slot.hash == self.hashes[place] && self.keys[slot.entry as usize] == self.keys[place]
    }
}

impl BytesTable {
    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    pub fn bytes(&self) -> usize {
        size_of_val(&self.slots[..]) + self.entries.capacity()
    }

    /// Fills in the numbers of the rows, of which these are the keys.
    pub fn insert(&mut self, keys: &[&[u8]], rows: &[u32], numbers: &mut [u32], numbering: &mut Numbering) {
        let hashes = self.hash_all(keys);
        for (place, (key, &row)) in keys.iter().zip(rows).enumerate() {
            if 2 * self.len >= self.slots.len() {
                self.grow();
            }
            self.prefetch(&hashes[place..]);
            numbers[row as usize] = self.find(key, hashes[place]).unwrap_or_else(|empty| {
                let number = numbering.next(row as usize);
                self.slots[empty] = Slot { hash: hashes[place], entry: self.add_entry(key, number) };
                number
            });
        }
    }

    /// Like [`Self::insert`] into an empty table, on so many threads. A key's number is the first row that has it.
    pub fn fill(&mut self, keys: &[&[u8]], rows: &[u32], numbers: &mut [u32], threads: usize) -> Result<()> {
        self.slots = vec![Slot { hash: 0, entry: MISSING }; (2 * keys.len()).next_power_of_two()];
        let hashes = tabulate(keys.len(), threads, |place| self.hash(keys[place]))?;
        let homes = tabulate(keys.len(), threads, |place| hashes[place] & (self.slots.len() - 1) as u32)?;
        let firsts = fill(&mut self.slots, &homes, &AllKeys { keys, hashes: &hashes }, threads)?;
        let mut entries = vec![MISSING; keys.len()];
        for (place, first) in firsts.into_iter().map(|first| first as usize).enumerate() {
            numbers[rows[place] as usize] = rows[first];
            if first == place {
                entries[place] = self.add_entry(keys[place], rows[place]);
            }
        }
        by_stretches(&mut self.slots, threads, |_, slots| {
            for slot in slots.iter_mut().filter(|slot| slot.entry != MISSING) {
                slot.entry = entries[slot.entry as usize];
            }
        })?;
        Ok(())
    }

    #[inline]
    fn add_entry(&mut self, key: &[u8], number: u32) -> u32 {
        let entry = u32::try_from(self.entries.len() / ALIGNMENT).expect("a table spills long before");
        self.entries.extend_from_slice(&(u64::from(number) | (key.len() as u64) << 32).to_le_bytes());
        self.entries.extend_from_slice(key);
        self.entries.resize(self.entries.len().next_multiple_of(ALIGNMENT), 0);
        self.len += 1;
        entry
    }

    /// It must not be empty.
    pub fn look_up(&self, keys: &[&[u8]], rows: &[u32], numbers: &mut [u32]) {
        let hashes = self.hash_all(keys);
        for (place, (key, &row)) in keys.iter().zip(rows).enumerate() {
            self.prefetch(&hashes[place..]);
            numbers[row as usize] = self.find(key, hashes[place]).unwrap_or(MISSING);
        }
    }

    fn hash_all(&self, keys: &[&[u8]]) -> Vec<u32> {
        keys.iter().map(|key| self.hash(key)).collect()
    }

    #[inline]
    fn hash(&self, key: &[u8]) -> u32 {
        (self.hasher.hash_one(key) >> 32) as u32
    }

    /// The first slot from `index` on that is empty or has this hash.
    #[inline]
    fn likely_slot(&self, mut index: usize, hash: u32) -> usize {
        loop {
            index &= self.slots.len() - 1;
            if self.slots[index].entry == MISSING || self.slots[index].hash == hash {
                return index;
            }
            index += 1;
        }
    }

    /// The key's number, or else the empty slot where it belongs.
    #[inline]
    fn find(&self, key: &[u8], hash: u32) -> Result<u32, usize> {
        let mut index = self.likely_slot(hash as usize, hash);
        while self.slots[index].entry != MISSING {
            let (header, bytes) = self.entries[self.slots[index].entry as usize * ALIGNMENT..].split_at(8);
            let header = header.first_chunk().map_or(0, |header| u64::from_le_bytes(*header));
            if bytes[..(header >> 32) as usize] == *key {
                return Ok(header as u32);
            }
            index = self.likely_slot(index + 1, hash);
        }
        Err(index)
    }

    /// Given the hashes of the keys from the present one on.
    #[inline]
    fn prefetch(&self, coming: &[u32]) {
        if let Some(&hash) = coming.get(FETCH_AHEAD) {
            prefetch_index(&self.slots, hash as usize & (self.slots.len() - 1));
        }
        if let Some(&hash) = coming.get(FETCH_AHEAD / 2) {
            let entry = self.slots[self.likely_slot(hash as usize, hash)].entry;
            let start = if entry == MISSING { 0 } else { entry as usize * ALIGNMENT };
            prefetch_index(&self.entries, start);
            prefetch_index(&self.entries, start + 64);
        }
    }

    fn grow(&mut self) {
        let larger = vec![Slot { hash: 0, entry: MISSING }; (2 * self.slots.len()).max(64)];
        for slot in std::mem::replace(&mut self.slots, larger).into_iter().filter(|slot| slot.entry != MISSING) {
            let mut index = self.likely_slot(slot.hash as usize, slot.hash);
            while self.slots[index].entry != MISSING {
                index = self.likely_slot(index + 1, slot.hash);
            }
            self.slots[index] = slot;
        }
    }
}
