//! The size of rows, and cutting them into batches by it.
//!
//! Arrow's own counts include all the buffers that a slice points into, and count once a text that many views share.
//! Here each row counts for what a copy of it would take.

use std::ops::Range;

use arrow::array::{Array, ArrayRef, AsArray, MAX_INLINE_VIEW_LEN, RecordBatch, StringViewArray};
use arrow::buffer::Buffer;
use arrow::datatypes::DataType;
use skep_common::{BATCH_BYTES, BATCH_ROWS};

const OFFSET_BYTES: usize = size_of::<i32>();
const VIEW_BYTES: usize = size_of::<u128>();

/// So many rows show whether a column repeats a long text.
const SAMPLE_ROWS: usize = 32;

pub fn column_bytes(column: &ArrayRef) -> usize {
    bytes_of(column, 0..column.len())
}

pub fn batch_bytes(batch: &RecordBatch) -> usize {
    batch.columns().iter().map(column_bytes).sum()
}

fn bytes_of(column: &ArrayRef, rows: Range<usize>) -> usize {
    let between = |offsets: &[i32]| offsets[rows.start] as usize..offsets[rows.end] as usize;
    match column.data_type() {
        DataType::Utf8View => VIEW_BYTES * rows.len() + long_text_bytes(column.as_string_view(), rows, 1),
        DataType::Binary => OFFSET_BYTES * rows.len() + between(column.as_binary::<i32>().value_offsets()).len(),
        DataType::List(_) => {
            let lists = column.as_list::<i32>();
            OFFSET_BYTES * rows.len() + bytes_of(lists.values(), between(lists.value_offsets()))
        }
        DataType::Struct(_) => column.as_struct().columns().iter().map(|member| bytes_of(member, rows.clone())).sum(),
        other => other.primitive_width().map_or(rows.len().div_ceil(8), |width| width * rows.len()),
    }
}

/// The text that lies outside the views, of every `step`th row.
fn long_text_bytes(text: &StringViewArray, rows: Range<usize>, step: usize) -> usize {
    if text.data_buffers().is_empty() {
        return 0;
    }
    let lengths = text.views()[rows].iter().step_by(step).map(|view| *view as u32);
    lengths.map(|length| if length > MAX_INLINE_VIEW_LEN { length as usize } else { 0 }).sum()
}

/// Seldom less than the true size, and found without a look at each text.
fn rough_bytes(column: &ArrayRef) -> usize {
    let Some(text) = column.as_string_view_opt() else { return column_bytes(column) };
    let step = text.len().div_ceil(SAMPLE_ROWS).max(1);
    let stored = text.data_buffers().iter().map(Buffer::len).sum::<usize>();
    VIEW_BYTES * text.len() + stored.max(step * long_text_bytes(text, 0..text.len(), step))
}

/// A batch of any size as batches of the usual size, in rows and in bytes. No rows give no batch.
pub fn slices(batch: &RecordBatch) -> Vec<RecordBatch> {
    let rows = batch.num_rows();
    let is_small = batch.columns().iter().map(rough_bytes).sum::<usize>() <= BATCH_BYTES;
    if is_small && (1..=BATCH_ROWS).contains(&rows) {
        return vec![batch.clone()];
    }
    let mut slices = Vec::new();
    for start in (0..rows).step_by(BATCH_ROWS) {
        cut(batch, start..rows.min(start + BATCH_ROWS), &mut slices);
    }
    slices
}

fn cut(batch: &RecordBatch, rows: Range<usize>, slices: &mut Vec<RecordBatch>) {
    let bytes: usize = batch.columns().iter().map(|column| bytes_of(column, rows.clone())).sum();
    // With a little leeway, a batch that was cut once is not cut again by the next operator.
    if rows.len() == 1 || bytes <= BATCH_BYTES + BATCH_BYTES / 4 {
        return slices.push(batch.slice(rows.start, rows.len()));
    }
    let length = rows.len().div_ceil(bytes.div_ceil(BATCH_BYTES));
    for start in rows.clone().step_by(length) {
        cut(batch, start..rows.end.min(start + length), slices);
    }
}

/// What it takes to repeat each row of some columns. Text is shared, but arrays and binaries are copied.
pub struct CopyCosts(Vec<usize>);

impl CopyCosts {
    pub fn of<'a>(columns: impl IntoIterator<Item = &'a ArrayRef>) -> Self {
        let mut costs = Vec::new();
        for column in columns.into_iter().filter(|column| is_copied(column.data_type())) {
            costs.resize(column.len(), 0);
            for (row, cost) in costs.iter_mut().enumerate() {
                *cost += bytes_of(column, row..row + 1);
            }
        }
        Self(costs)
    }

    pub fn are_none(&self) -> bool {
        self.0.is_empty()
    }

    /// A row that is not there costs nothing.
    pub fn of_row(&self, row: usize) -> usize {
        self.0.get(row).copied().unwrap_or(0)
    }

    /// Cuts a list of rows to be copied into parts that each make a batch.
    pub fn parts(&self, rows: &[u32]) -> Vec<Range<usize>> {
        if self.are_none() {
            return Vec::from_iter((!rows.is_empty()).then_some(0..rows.len()));
        }
        parts_by_cost(rows.iter().map(|row| self.of_row(*row as usize)))
    }
}

fn is_copied(data_type: &DataType) -> bool {
    match data_type {
        DataType::Struct(members) => members.iter().any(|member| is_copied(member.data_type())),
        other => matches!(other, DataType::Binary | DataType::List(_)),
    }
}

/// Cuts a list of sizes in bytes into parts that each make a batch.
pub fn parts_by_cost(costs: impl Iterator<Item = usize>) -> Vec<Range<usize>> {
    let mut parts: Vec<Range<usize>> = Vec::new();
    let mut bytes = 0;
    for (position, cost) in costs.enumerate() {
        bytes += cost;
        match parts.last_mut() {
            Some(part) if bytes <= BATCH_BYTES => part.end += 1,
            _ => {
                parts.push(position..position + 1);
                bytes = cost;
            }
        }
    }
    parts
}
