//! Lets go of what a filter or a slice left behind, before a column is held for long.
//!
//! A few short views can pin whole pages of a file, and one narrow column the whole of a batch that was spilled.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, ListArray, StructArray, UInt32Array};
use arrow::buffer::{BooleanBuffer, Buffer, NullBuffer, OffsetBuffer};
use arrow::compute::take;
use arrow::datatypes::DataType;
use skep_common::Result;

use crate::sizes::column_bytes;

/// So little is not worth a copy.
const SLACK_BYTES: usize = 1024;

/// The column keeps no more than about twice its own size alive.
pub fn without_spare_bytes(column: &ArrayRef) -> Result<ArrayRef> {
    Ok(match column.data_type() {
        DataType::List(element) => {
            let lists = column.as_list::<i32>();
            let offsets = lists.offsets();
            let (first, end) = (offsets[0], offsets[lists.len()]);
            let values = without_spare_bytes(&lists.values().slice(first as usize, (end - first) as usize))?;
            let offsets = OffsetBuffer::from_lengths(offsets.lengths());
            Arc::new(ListArray::try_new(Arc::clone(element), offsets, values, own_nulls(column))?)
        }
        DataType::Struct(fields) => {
            let members = column.as_struct().columns().iter().map(without_spare_bytes).collect::<Result<_>>()?;
            Arc::new(StructArray::try_new_with_length(fields.clone(), members, own_nulls(column), column.len())?)
        }
        _ if !has_spare_bytes(column) => Arc::clone(column),
        DataType::Utf8View => {
            // That leaves the NULLs, and views that need no buffer, where they are.
            let collected: ArrayRef = Arc::new(column.as_string_view().gc());
            if has_spare_bytes(&collected) { copied(&collected)? } else { collected }
        }
        _ => copied(column)?,
    })
}

fn has_spare_bytes(column: &ArrayRef) -> bool {
    column.get_buffer_memory_size() > 2 * column_bytes(column) + SLACK_BYTES
}

fn copied(column: &ArrayRef) -> Result<ArrayRef> {
    Ok(take(column, &UInt32Array::from_iter_values(0..column.len() as u32), None)?)
}

fn own_nulls(column: &dyn Array) -> Option<NullBuffer> {
    column.nulls().map(|nulls| {
        let bits = nulls.inner();
        NullBuffer::new(BooleanBuffer::new(Buffer::from(bits.sliced().as_slice()), 0, bits.len()))
    })
}
