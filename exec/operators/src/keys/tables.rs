//! Hash tables from keys to numbers: for keys that are packed into words.

use std::hash::BuildHasher;
use std::hint::select_unpredictable;

use datafusion_common::Result;
use foldhash::fast::RandomState;
use prefetch_index::prefetch_index;

use super::MISSING;
use super::filling::{Insertions, by_stretches, fill, positions_within, tabulate};

/// Beyond this a table no longer fits in the cache.
const CACHED_BYTES: usize = 512 << 10;

/// Nor does it fit in the nearest cache beyond this.
const NEAR_BYTES: usize = 64 << 10;

/// A key's slot is asked for from memory this many rows before it is needed, and what the slot points to half as many.
pub(crate) const FETCH_AHEAD: usize = 32;

/// Numbers keys in the order in which they arrive.
#[derive(Default)]
pub(super) struct Numbering {
    pub count: u32,
    /// The row of the current batch at which each new key first appeared.
    pub first_rows: Vec<u32>,
}

impl Numbering {
    #[inline]
    pub fn next(&mut self, row: usize) -> u32 {
        self.first_rows.push(row as u32);
        self.count += 1;
        self.count - 1
    }
}

pub(super) trait PackedTable: Send + Sync {
    /// Numbers the keys, of which the first is in row `first_row`.
    fn insert(&mut self, words: &[u64], first_row: usize, numbers: &mut [u32], numbering: &mut Numbering);
    /// Fills and seals an empty table that has room for all the keys but the skipped ones, on so many threads.
    /// Gives each key's number, which is the first row that has it.
    fn fill(&mut self, words: Vec<u64>, skipped: &[u32], threads: usize) -> Result<Vec<u32>>;
    /// Prepares for many look-ups. No key may be inserted afterwards.
    fn seal(&mut self);
    /// Leaves the numbers of absent keys as they are.
    fn look_up(&self, words: &[u64], numbers: &mut [u32]);
    fn bytes(&self) -> usize;
}

pub(super) fn packed_table(words: usize, capacity: usize) -> Box<dyn PackedTable> {
    match words {
        1 => Box::new(Table::new(InSlot::<1>, capacity)),
        2 => Box::new(Table::new(InSlot::<2>, capacity)),
        _ => Box::new(Table::new(Aside { width: words, keys: Vec::new(), numbers: Vec::new(), len: 0 }, capacity)),
    }
}

/// Packed, so that more fit in the cache.
#[derive(Clone, Copy)]
#[repr(C, packed(4))]
struct Slot<M: Copy> {
    mark: M,
    /// [`MISSING`] in an empty slot.
    entry: u32,
}

/// Where a table keeps its keys.
trait Keys: Send + Sync {
    /// With its slot's entry, it identifies a key.
    type Mark: Copy + PartialEq + Send + Sync;
    const EMPTY: Slot<Self::Mark>;

    fn width(&self) -> usize;
    fn is_at(&self, slot: &Slot<Self::Mark>, key: &[u64], hash: u64) -> bool;
    fn number_at(&self, slot: &Slot<Self::Mark>) -> u32;
    /// Only its high half counts.
    fn hash_at(mark: &Self::Mark, seed: u64) -> u64;
    fn store(&mut self, key: &[u64], hash: u64, number: u32) -> Slot<Self::Mark>;
    fn bytes(&self) -> usize;
    fn mark_of(key: &[u64], hash: u64) -> Self::Mark;

    /// Takes the keys of all rows, for slots whose entries are rows.
    fn store_all(&mut self, _words: Vec<u64>) {}

    /// Asks for what lies outside a slot, if the key with this hash may be there.
    fn prefetch(&self, _: &Slot<Self::Mark>, _hash: u64) {}
}

/// A look-up costs one cache miss.
struct InSlot<const WORDS: usize>;

impl<const WORDS: usize> Keys for InSlot<WORDS> {
    type Mark = [u64; WORDS];
    const EMPTY: Slot<Self::Mark> = Slot { mark: [0; WORDS], entry: MISSING };

    #[inline]
    fn width(&self) -> usize {
        WORDS
    }

    #[inline]
    fn is_at(&self, slot: &Slot<Self::Mark>, key: &[u64], _: u64) -> bool {
        are_equal(&{ slot.mark }, key)
    }

    #[inline]
    fn number_at(&self, slot: &Slot<Self::Mark>) -> u32 {
        slot.entry
    }

    #[inline]
    fn hash_at(mark: &Self::Mark, seed: u64) -> u64 {
        hash_words(mark, seed)
    }

    #[inline]
    fn store(&mut self, key: &[u64], hash: u64, number: u32) -> Slot<Self::Mark> {
        Slot { mark: Self::mark_of(key, hash), entry: number }
    }

    #[inline]
    fn mark_of(key: &[u64], _: u64) -> Self::Mark {
        std::array::from_fn(|word| key[word])
    }

    fn bytes(&self) -> usize {
        0
    }
}

/// Wide keys lie end to end, so that empty slots stay small. A slot has half of the hash, and the key's position.
struct Aside {
    width: usize,
    keys: Vec<u64>,
    /// Empty as long as each key's number is its position.
    numbers: Vec<u32>,
    len: u32,
}

impl Keys for Aside {
    type Mark = u32;
    const EMPTY: Slot<u32> = Slot { mark: 0, entry: MISSING };

    #[inline]
    fn width(&self) -> usize {
        self.width
    }

    #[inline]
    fn is_at(&self, &Slot { mark, entry: position }: &Slot<u32>, key: &[u64], hash: u64) -> bool {
        mark == (hash >> 32) as u32 && are_equal(&self.keys[position as usize * self.width..], key)
    }

    #[inline]
    fn number_at(&self, slot: &Slot<u32>) -> u32 {
        self.numbers.get(slot.entry as usize).copied().unwrap_or(slot.entry)
    }

    #[inline]
    fn hash_at(mark: &u32, _: u64) -> u64 {
        u64::from(*mark) << 32
    }

    #[inline]
    fn store(&mut self, key: &[u64], hash: u64, number: u32) -> Slot<u32> {
        self.keys.extend_from_slice(key);
        if number != self.len {
            self.numbers.extend((self.numbers.len() as u32..self.len).chain([number]));
        }
        self.len += 1;
        Slot { mark: Self::mark_of(key, hash), entry: self.len - 1 }
    }

    #[inline]
    fn mark_of(_: &[u64], hash: u64) -> u32 {
        (hash >> 32) as u32
    }

    fn store_all(&mut self, words: Vec<u64>) {
        self.keys = words;
    }

    #[inline]
    fn prefetch(&self, slot: &Slot<u32>, hash: u64) {
        let start = select_unpredictable(slot.mark == (hash >> 32) as u32, slot.entry as usize * self.width, 0);
        prefetch_index(&self.keys, start);
        prefetch_index(&self.keys, start + self.width - 1);
    }

    fn bytes(&self) -> usize {
        self.keys.capacity() * size_of::<u64>() + self.numbers.capacity() * size_of::<u32>()
    }
}

/// Comparing slices would call `memcmp`.
#[inline]
fn are_equal(left: &[u64], right: &[u64]) -> bool {
    left.iter().zip(right).fold(0, |differences, (left, right)| differences | left ^ right) == 0
}

#[inline]
fn hash_words(key: &[u64], seed: u64) -> u64 {
    let mix = |hash: u64, word: &u64| {
        let product = u128::from(hash ^ word) * 0x9e37_79b9_7f4a_7c15;
        product as u64 ^ (product >> 64) as u64
    };
    key.iter().fold(seed, mix).wrapping_mul(0xd6e8_feb8_6659_fd93)
}

/// Open addressing, with the cache misses of later keys under way while one is looked up.
struct Table<K: Keys> {
    keys: K,
    slots: Vec<Slot<K::Mark>>,
    len: usize,
    /// Random, so that no input can be made to collide.
    seed: u64,
    /// Once sealed, a one-byte Bloom filter for each slot, of the keys that hash to it. It turns most absent keys
    /// away without a branch that would be guessed wrong, and from nearer in the cache.
    tags: Vec<u8>,
}

impl<K: Keys> Table<K> {
    fn new(keys: K, capacity: usize) -> Self {
        let slots = vec![K::EMPTY; (capacity * 3 / 2).max(64).next_power_of_two()];
        Self { keys, slots, len: 0, seed: RandomState::default().hash_one(0), tags: Vec::new() }
    }

    #[inline]
    fn home(&self, hash: u64) -> usize {
        (hash >> (64 - self.slots.len().trailing_zeros())) as usize
    }

    #[inline]
    fn tag(hash: u64) -> u8 {
        1 << (hash >> 32 & 7)
    }

    /// The slot that holds the key, or else the empty one where it belongs.
    #[inline]
    fn find(&self, key: &[u64], hash: u64) -> usize {
        let mut index = self.home(hash);
        while self.slots[index].entry != MISSING && !self.keys.is_at(&self.slots[index], key, hash) {
            index = (index + 1) & (self.slots.len() - 1);
        }
        index
    }

    #[inline]
    fn hash_all(&self, words: &[u64]) -> Vec<u64> {
        words.chunks_exact(self.keys.width()).map(|key| hash_words(key, self.seed)).collect()
    }

    fn is_large(&self) -> bool {
        size_of_val(self.slots.as_slice()) + self.keys.bytes() > CACHED_BYTES
    }

    /// `coming` gives the hash of the key that comes so many rows later.
    #[inline(always)]
    fn prefetch(&self, coming: impl Fn(usize) -> Option<u64>) {
        if let Some(hash) = coming(FETCH_AHEAD) {
            prefetch_index(&self.slots, self.home(hash));
            prefetch_index(&self.slots, self.home(hash) + 2);
        }
        if let Some(hash) = coming(FETCH_AHEAD / 2) {
            for slot in self.slots[self.home(hash)..].iter().take(2) {
                self.keys.prefetch(slot, hash);
            }
        }
    }

    /// Small tables stay sparse, because a collision there costs more than the space does.
    #[inline]
    fn is_full(&self) -> bool {
        let most_keys = match size_of_val(self.slots.as_slice()) {
            ..NEAR_BYTES => self.slots.len() / 16,
            NEAR_BYTES..CACHED_BYTES => self.slots.len() / 4,
            _ => self.slots.len() * 5 / 8,
        };
        self.len >= most_keys
    }

    /// Numbers the keys that are in their home slots, with no branch to guess wrong. Gives the rows of the others.
    fn number_those_at_home(&self, words: &[u64], numbers: &mut [u32]) -> Vec<u32> {
        let mut others = vec![0; numbers.len()];
        let mut count = 0;
        for ((key, number), row) in words.chunks_exact(self.keys.width()).zip(numbers).zip(0..) {
            let hash = hash_words(key, self.seed);
            let slot = &self.slots[self.home(hash)];
            let is_at_home = slot.entry != MISSING && self.keys.is_at(slot, key, hash);
            *number = self.keys.number_at(slot);
            others[count] = row;
            count += usize::from(!is_at_home);
        }
        others.truncate(count);
        others
    }

    #[inline(always)]
    fn find_or_add(&mut self, key: &[u64], hash: u64, row: usize, numbering: &mut Numbering) -> u32 {
        let index = self.find(key, hash);
        let mut number = self.keys.number_at(&self.slots[index]);
        if number == MISSING {
            number = numbering.next(row);
            self.slots[index] = self.keys.store(key, hash, number);
            self.len += 1;
            if self.is_full() {
                self.grow();
            }
        }
        number
    }

    fn grow(&mut self) {
        let larger = vec![K::EMPTY; self.slots.len() * 2];
        for slot in std::mem::replace(&mut self.slots, larger).into_iter().filter(|slot| slot.entry != MISSING) {
            let mut index = self.home(K::hash_at(&{ slot.mark }, self.seed));
            while self.slots[index].entry != MISSING {
                index = (index + 1) & (self.slots.len() - 1);
            }
            self.slots[index] = slot;
        }
    }
}

/// The keys with which several threads fill a table.
struct AllRows<'a, K> {
    keys: &'a K,
    words: &'a [u64],
    hashes: &'a [u64],
}

impl<K: Keys> AllRows<'_, K> {
    #[inline]
    fn key(&self, row: usize) -> &[u64] {
        &self.words[row * self.keys.width()..][..self.keys.width()]
    }
}

impl<K: Keys> Insertions for AllRows<'_, K> {
    type Slot = Slot<K::Mark>;

    #[inline]
    fn position_in(slot: &Self::Slot) -> u32 {
        slot.entry
    }

    #[inline]
    fn slot_for(&self, row: usize) -> Self::Slot {
        Slot { mark: K::mark_of(self.key(row), self.hashes[row]), entry: row as u32 }
    }

    #[inline]
    fn is_at(&self, &Slot { mark, entry }: &Self::Slot, row: usize) -> bool {
        mark == K::mark_of(self.key(row), self.hashes[row]) && are_equal(self.key(entry as usize), self.key(row))
    }
}

impl<K: Keys> PackedTable for Table<K> {
    fn insert(&mut self, words: &[u64], first_row: usize, numbers: &mut [u32], numbering: &mut Numbering) {
        let width = self.keys.width();
        if self.len > 0 && !self.is_large() {
            for row in self.number_those_at_home(words, numbers).into_iter().map(|row| row as usize) {
                let key = &words[row * width..][..width];
                numbers[row] = self.find_or_add(key, hash_words(key, self.seed), first_row + row, numbering);
            }
            return;
        }
        let hashes = self.hash_all(words);
        for (row, ((key, &hash), number)) in words.chunks_exact(width).zip(&hashes).zip(numbers).enumerate() {
            self.prefetch(|ahead| hashes.get(row + ahead).copied());
            *number = self.find_or_add(key, hash, first_row + row, numbering);
        }
    }

    fn fill(&mut self, words: Vec<u64>, skipped: &[u32], threads: usize) -> Result<Vec<u32>> {
        let width = self.keys.width();
        let hashes =
            tabulate(words.len() / width, threads, |row| hash_words(&words[row * width..][..width], self.seed))?;
        let mut homes = tabulate(hashes.len(), threads, |row| self.home(hashes[row]) as u32)?;
        for &row in skipped {
            homes[row as usize] = MISSING;
        }
        let numbers =
            fill(&mut self.slots, &homes, &AllRows { keys: &self.keys, words: &words, hashes: &hashes }, threads)?;
        self.keys.store_all(words);
        self.tags = vec![0; self.slots.len()];
        by_stretches(&mut self.tags, threads, |start, tags| {
            for row in positions_within(&homes, start, tags.len()).into_iter().map(|row| row as usize) {
                tags[homes[row] as usize - start] |= Self::tag(hashes[row]);
            }
        })?;
        Ok(numbers)
    }

    fn seal(&mut self) {
        let mut tags = vec![0; self.slots.len()];
        for hash in
            self.slots.iter().filter(|slot| slot.entry != MISSING).map(|slot| K::hash_at(&{ slot.mark }, self.seed))
        {
            tags[self.home(hash)] |= Self::tag(hash);
        }
        self.tags = tags;
    }

    fn look_up(&self, words: &[u64], numbers: &mut [u32]) {
        let width = self.keys.width();
        let (hashes, is_large) = (self.hash_all(words), self.is_large());
        let mut likely = vec![0; hashes.len()];
        let mut count = 0;
        for (row, &hash) in hashes.iter().enumerate() {
            likely[count] = row as u32;
            count += usize::from(self.tags.get(self.home(hash)).is_none_or(|it| it & Self::tag(hash) != 0));
        }
        let likely = &likely[..count];
        for (place, row) in likely.iter().map(|row| *row as usize).enumerate() {
            if is_large {
                self.prefetch(|ahead| likely.get(place + ahead).map(|row| hashes[*row as usize]));
            }
            let index = self.find(&words[row * width..][..width], hashes[row]);
            numbers[row] = self.keys.number_at(&self.slots[index]);
        }
    }

    fn bytes(&self) -> usize {
        size_of_val(self.slots.as_slice()) + self.tags.len() + self.keys.bytes()
    }
}
