//! The lists or sets of many groups, as whole columns of values beside the group of each.

use arrow::array::{Array, ArrayRef, AsArray, BooleanArray, UInt32Array, make_comparator, new_empty_array};
use arrow::compute::{SortOptions, concat, take};
use datafusion_common::Result;
use datafusion_common::hash_utils::{RandomState, create_hashes};
use datafusion_expr::{EmitTo, GroupsAccumulator};
use hashbrown::HashTable;
use hashbrown::hash_table::Entry;
use itertools::Itertools;
use skep_common::HiveType;
use skep_values::nested::{elements, list_of};
use skep_values::sizes::column_bytes;
use skep_values::without_spare_bytes;

use super::accumulators::external;
use super::fold::Rows;

/// Sets lose their repeats once so many bytes have come, and as many again as they had.
const LEAST_UNTIDY: usize = 1 << 20;
/// Among so few values, a repeat is found without a hash table.
const FEW_VALUES: usize = 16;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Repeats {
    Kept,
    Dropped,
}

pub struct Collected {
    repeats: Repeats,
    /// In the order in which they came. There is always one piece.
    pieces: Vec<ArrayRef>,
    piece_bytes: usize,
    groups: Vec<u32>,
    group_count: usize,
    /// How much it may hold before repeats are looked for.
    most_bytes: usize,
}

impl Collected {
    pub fn new(element: &HiveType, repeats: Repeats) -> Self {
        let pieces = vec![new_empty_array(&element.to_arrow())];
        Self { repeats, pieces, piece_bytes: 0, groups: Vec::new(), group_count: 0, most_bytes: LEAST_UNTIDY }
    }

    /// Adds the values at these positions, whose groups have been added.
    fn hold(&mut self, values: &ArrayRef, positions: Vec<u32>) -> Result<()> {
        let piece = without_spare_bytes(&take(values, &UInt32Array::from(positions), None)?).map_err(external)?;
        self.piece_bytes += column_bytes(&piece);
        self.pieces.push(piece);
        Ok(())
    }

    fn bytes(&self) -> usize {
        self.piece_bytes + self.groups.len() * size_of::<u32>()
    }

    fn tidy_if_due(&mut self) -> Result<()> {
        if self.repeats == Repeats::Dropped && self.bytes() > self.most_bytes {
            let before = self.groups.len();
            let (values, order, lengths) = self.drain()?;
            // Where few are repeats, looking for them again is put off for longer.
            let growth = if 4 * order.len() > 3 * before { 4 } else { 2 };
            self.put_back(&values, order, &lengths)?;
            self.most_bytes = growth * self.bytes() + LEAST_UNTIDY;
        }
        Ok(())
    }

    fn put_back(&mut self, values: &ArrayRef, order: Vec<u32>, lengths: &[usize]) -> Result<()> {
        self.groups.extend(lengths.iter().zip(0..).flat_map(|(length, group)| std::iter::repeat_n(group, *length)));
        self.hold(values, order)
    }

    /// Takes out all values, with the positions of each group's in turn, and how many each has.
    fn drain(&mut self) -> Result<(ArrayRef, Vec<u32>, Vec<usize>)> {
        let values = concat(&self.pieces.iter().map(AsRef::as_ref).collect_vec())?;
        self.pieces = vec![new_empty_array(values.data_type())];
        self.piece_bytes = 0;
        let groups = std::mem::take(&mut self.groups);
        let mut lengths = vec![0; self.group_count];
        for group in &groups {
            lengths[*group as usize] += 1;
        }
        let starts = lengths.iter().scan(0, |end, length| Some(std::mem::replace(end, *end + *length as u32)));
        let mut cursors = starts.collect_vec();
        let mut order = vec![0; groups.len()];
        for (group, position) in groups.into_iter().zip(0..) {
            order[cursors[group as usize] as usize] = position;
            cursors[group as usize] += 1;
        }
        if self.repeats == Repeats::Dropped {
            order = without_repeats(&values, order, &mut lengths)?;
        }
        Ok((values, order, lengths))
    }
}

/// Keeps the first of each group's equal values.
fn without_repeats(values: &ArrayRef, order: Vec<u32>, lengths: &mut [usize]) -> Result<Vec<u32>> {
    let mut hashes = vec![0; values.len()];
    create_hashes([values], &RandomState::with_seed(rand::random()), &mut hashes)?;
    let compare = make_comparator(values, values, SortOptions::default())?;
    let hashed = order.into_iter().map(|position| (hashes[position as usize], position)).collect_vec();
    let is_same = |a: &(u64, u32), b: &(u64, u32)| a.0 == b.0 && compare(a.1 as usize, b.1 as usize).is_eq();
    let (mut rest, mut kept) = (&hashed[..], Vec::new());
    for length in lengths {
        let (own, before);
        ((own, rest), before) = (rest.split_at(*length), kept.len());
        if own.len() <= FEW_VALUES {
            let is_first =
                |(place, value): &(usize, &(u64, u32))| !own[..*place].iter().any(|earlier| is_same(earlier, value));
            kept.extend(own.iter().enumerate().filter(is_first).map(|(_, value)| value.1));
        } else {
            let mut seen = HashTable::with_capacity(own.len().min(1 << 12));
            for value in own {
                if let Entry::Vacant(slot) = seen.entry(value.0, |known| is_same(known, value), |known| known.0) {
                    slot.insert(*value);
                    kept.push(value.1);
                }
            }
        }
        *length = kept.len() - before;
    }
    Ok(kept)
}

/// The rows that pass the filter and are not NULL.
fn counted_rows(values: &ArrayRef, filter: Option<&BooleanArray>) -> Vec<u32> {
    match (Rows { groups: None, filter, count: values.len() }).mask(values.logical_nulls().as_ref()) {
        Some(mask) => mask.inner().set_indices_u32().collect(),
        None => (0..values.len() as u32).collect(),
    }
}

impl GroupsAccumulator for Collected {
    fn update_batch(
        &mut self,
        inputs: &[ArrayRef],
        groups: &[usize],
        filter: Option<&BooleanArray>,
        total: usize,
    ) -> Result<()> {
        self.group_count = total;
        let rows = counted_rows(&inputs[0], filter);
        self.groups.extend(rows.iter().map(|row| groups[*row as usize] as u32));
        self.hold(&inputs[0], rows)?;
        self.tidy_if_due()
    }

    fn merge_batch(&mut self, columns: &[ArrayRef], groups: &[usize], total: usize) -> Result<()> {
        self.group_count = total;
        let lists = columns[0].as_list();
        let mut positions = Vec::new();
        for (row, group) in groups.iter().enumerate() {
            let own = elements(lists, row).unwrap_or_default();
            self.groups.extend(std::iter::repeat_n(*group as u32, own.len()));
            positions.extend(own.start as u32..own.end as u32);
        }
        self.hold(lists.values(), positions)?;
        self.tidy_if_due()
    }

    fn evaluate(&mut self, emit_to: EmitTo) -> Result<ArrayRef> {
        let (values, mut order, mut later_lengths) = self.drain()?;
        let lengths = emit_to.take_needed(&mut later_lengths);
        self.group_count = later_lengths.len();
        self.put_back(&values, order.split_off(lengths.iter().sum()), &later_lengths)?;
        list_of(lengths.into_iter().map(Some), take(&values, &UInt32Array::from(order), None)?).map_err(external)
    }

    fn state(&mut self, emit_to: EmitTo) -> Result<Vec<ArrayRef>> {
        Ok(vec![self.evaluate(emit_to)?])
    }

    fn convert_to_state(&self, inputs: &[ArrayRef], filter: Option<&BooleanArray>) -> Result<Vec<ArrayRef>> {
        let rows = counted_rows(&inputs[0], filter);
        let mut lengths = vec![Some(0); inputs[0].len()];
        for row in &rows {
            lengths[*row as usize] = Some(1);
        }
        Ok(vec![list_of(lengths, take(&inputs[0], &UInt32Array::from(rows), None)?).map_err(external)?])
    }

    /// Putting the values in order holds them twice.
    fn size(&self) -> usize {
        2 * self.bytes()
    }
}
