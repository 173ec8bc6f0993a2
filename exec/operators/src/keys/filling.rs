//! Fills one open-addressing table on several threads. Each owns a stretch of the slots, and inserts the keys whose home
//! is there, so the table is the same kind that one thread would make, and as quick to search.

use datafusion_common::{DataFusionError, Result};
use itertools::Itertools;
use parking_lot::Mutex;
use prefetch_index::prefetch_index;

use super::{FETCH_AHEAD, MISSING};

/// The keys to insert, which are known by their positions.
pub(super) trait Insertions: Sync {
    type Slot: Copy + Send;

    /// The position of the key in a slot, which is [`MISSING`] in an empty one.
    fn position_in(slot: &Self::Slot) -> u32;
    fn slot_for(&self, position: usize) -> Self::Slot;
    fn is_at(&self, slot: &Self::Slot, position: usize) -> bool;
}

/// Gives the position of the first key that equals each. A key whose home is [`MISSING`] is left out.
pub(super) fn fill<I: Insertions>(slots: &mut [I::Slot], homes: &[u32], keys: &I, threads: usize) -> Result<Vec<u32>> {
    let outcomes = by_stretches(slots, threads, |start, stretch| {
        let own = positions_within(homes, start, stretch.len());
        let (mut repeats, mut overflow) = (Vec::new(), Vec::new());
        for (place, &position) in own.iter().enumerate() {
            if let Some(&coming) = own.get(place + FETCH_AHEAD) {
                prefetch_index(&*stretch, homes[coming as usize] as usize - start);
            }
            match insert(&mut stretch[homes[position as usize] as usize - start..], keys, position) {
                Some(first) if first == position => {}
                Some(first) => repeats.push((position, first)),
                None => overflow.push(position),
            }
        }
        (repeats, overflow)
    })?;
    let mut firsts = (0..homes.len() as u32).collect_vec();
    for (repeats, overflow) in outcomes {
        for (position, first) in repeats {
            firsts[position as usize] = first;
        }
        // These few ran off the end of their stretch.
        for position in overflow {
            let first = insert(&mut slots[homes[position as usize] as usize..], keys, position);
            firsts[position as usize] = first.or_else(|| insert(slots, keys, position)).expect("a slot is empty");
        }
    }
    Ok(firsts)
}

/// Finds the key in the slots or adds it, and gives the position that its slot has. `None` if all hold other keys.
#[inline]
fn insert<I: Insertions>(slots: &mut [I::Slot], keys: &I, position: u32) -> Option<u32> {
    let is_empty = |slot: &I::Slot| I::position_in(slot) == MISSING;
    let slot = slots.iter_mut().find(|slot| is_empty(slot) || keys.is_at(slot, position as usize))?;
    if is_empty(slot) {
        *slot = keys.slot_for(position as usize);
    }
    Some(I::position_in(slot))
}

/// The keys whose home is in a stretch, found with no branch to guess wrong.
pub(super) fn positions_within(homes: &[u32], start: usize, length: usize) -> Vec<u32> {
    const BLOCK: usize = 1024;
    let mut positions = Vec::new();
    let mut found = [0; BLOCK];
    for (block, first) in homes.chunks(BLOCK).zip((0..).step_by(BLOCK)) {
        let mut count = 0;
        for (&home, position) in block.iter().zip(first..) {
            found[count] = position;
            count += usize::from((home as usize).wrapping_sub(start) < length);
        }
        positions.extend_from_slice(&found[..count]);
    }
    positions
}

/// Gives each of so many threads an equal stretch of the items, and the position at which it starts.
pub(super) fn by_stretches<T: Send, R: Send>(
    items: &mut [T],
    threads: usize,
    work: impl Fn(usize, &mut [T]) -> R + Sync,
) -> Result<Vec<R>> {
    let length = items.len().div_ceil(threads).max(1);
    let stretches = (0..).step_by(length).zip(items.chunks_mut(length).map(Mutex::new)).collect_vec();
    let outcomes = skep_runtime::in_parallel(&stretches, |(start, stretch)| Ok(work(*start, &mut stretch.lock())));
    outcomes.map_err(|error| DataFusionError::External(error.boxed()))
}

/// `value(position)` for each position below `count`.
pub(super) fn tabulate<T: Copy + Default + Send>(
    count: usize,
    threads: usize,
    value: impl Fn(usize) -> T + Sync,
) -> Result<Vec<T>> {
    let mut values = vec![T::default(); count];
    by_stretches(&mut values, threads, |start, stretch| {
        for (slot, position) in stretch.iter_mut().zip(start..) {
            *slot = value(position);
        }
    })?;
    Ok(values)
}
