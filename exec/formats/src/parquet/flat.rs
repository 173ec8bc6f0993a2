//! Decodes the usual kind of Parquet column, one that is not nested and is plain or has a dictionary.
//!
//! Unlike the library's reader it builds only the rows that are wanted, converts a dictionary once rather than
//! each value, and does not decompress a page from which no row is wanted.

use std::sync::Arc;

use arrow::array::{ArrayRef, AsArray, UInt32Array};
use arrow::buffer::Buffer;
use arrow::compute::concat;
use arrow::datatypes::{
    DataType, Date32Type, Decimal128Type, Float32Type, Float64Type, Int8Type, Int16Type, Int32Type, Int64Type,
    TimeUnit, TimestampMicrosecondType, TimestampMillisecondType,
};
use bytes::{Buf, Bytes};
use itertools::Itertools;
use parquet::basic::{Encoding, Type as Physical};
use parquet::column::page::{Page, PageReader};
use parquet::file::metadata::ColumnChunkMetaData;
use parquet::schema::types::ColumnDescriptor;
use prefetch_index::prefetch_index;
use skep_common::{BATCH_ROWS, Result};

use super::hybrid::Hybrid;
use crate::picks::{Picks, look_up};
use crate::{Selection, damaged};

/// If fewer than one key in this many is wanted, only those are unpacked.
const SPARSE: usize = 5;
const FETCH_AHEAD_BYTES: usize = 2048;

/// Takes the stored values from the front of a page, and gives those that are picked.
type Plain = Box<dyn Fn(&mut Bytes, &Picks) -> Result<ArrayRef> + Send>;
/// Turns values of the file's type into the table's.
type Convert = Box<dyn Fn(&ArrayRef) -> Result<ArrayRef> + Send>;

/// How to read a column's plain values as `ty`, if it is of the usual kind.
pub(super) fn plain_decoder(column: &ColumnDescriptor, chunk: &ColumnChunkMetaData, ty: &DataType) -> Option<Plain> {
    use Encoding::{PLAIN, PLAIN_DICTIONARY, RLE, RLE_DICTIONARY};
    // Java's writer names the old encoding of levels even for a column that has none.
    #[expect(deprecated)]
    let is_known = |encoding| {
        matches!(encoding, PLAIN | PLAIN_DICTIONARY | RLE | RLE_DICTIONARY)
            || encoding == Encoding::BIT_PACKED && chunk.encodings().contains(&RLE)
    };
    if column.max_rep_level() > 0 || column.max_def_level() > 1 || !chunk.encodings().all(is_known) {
        return None;
    }
    Some(match (column.physical_type(), ty) {
        (Physical::INT32, DataType::Int32) => fixed::<_, Int32Type>(ty, i32::from_le_bytes),
        (Physical::INT32, DataType::Int16) => fixed::<_, Int16Type>(ty, |bytes| i32::from_le_bytes(bytes) as i16),
        (Physical::INT32, DataType::Int8) => fixed::<_, Int8Type>(ty, |bytes| i32::from_le_bytes(bytes) as i8),
        (Physical::INT64, DataType::Timestamp(TimeUnit::Millisecond, _)) => {
            fixed::<_, TimestampMillisecondType>(ty, i64::from_le_bytes)
        }
        (Physical::INT64, DataType::Timestamp(TimeUnit::Microsecond, _)) => {
            fixed::<_, TimestampMicrosecondType>(ty, i64::from_le_bytes)
        }
        (Physical::INT32, DataType::Date32) => fixed::<_, Date32Type>(ty, i32::from_le_bytes),
        (Physical::INT64, DataType::Int64) => fixed::<_, Int64Type>(ty, i64::from_le_bytes),
        (Physical::FLOAT, DataType::Float32) => fixed::<_, Float32Type>(ty, f32::from_le_bytes),
        (Physical::DOUBLE, DataType::Float64) => fixed::<_, Float64Type>(ty, f64::from_le_bytes),
        (Physical::INT32, DataType::Decimal128(..)) => {
            fixed::<_, Decimal128Type>(ty, |bytes| i32::from_le_bytes(bytes).into())
        }
        (Physical::INT64, DataType::Decimal128(..)) => {
            fixed::<_, Decimal128Type>(ty, |bytes| i64::from_le_bytes(bytes).into())
        }
        (Physical::FIXED_LEN_BYTE_ARRAY, DataType::Decimal128(..)) => big_endian_decimals(ty, column.type_length())?,
        (Physical::BYTE_ARRAY, DataType::Utf8View) => Box::new(text),
        _ => return None,
    })
}

fn split(page: &mut Bytes, length: usize) -> Result<Bytes> {
    if length <= page.len() { Ok(page.split_to(length)) } else { Err(damaged("a page ends too early")) }
}

fn fixed<const N: usize, T: arrow::datatypes::ArrowPrimitiveType>(
    ty: &DataType,
    convert: impl Fn([u8; N]) -> T::Native + Send + 'static,
) -> Plain {
    let ty = ty.clone();
    Box::new(move |page, picks| {
        Ok(Arc::new(
            picks.map::<_, T>(split(page, N * picks.stored)?.as_chunks().0, &convert).with_data_type(ty.clone()),
        ))
    })
}

fn big_endian_decimals(ty: &DataType, length: i32) -> Option<Plain> {
    fn widen<const N: usize>(bytes: [u8; N]) -> i128 {
        let mut wide = [0; 16];
        wide[..N].copy_from_slice(&bytes);
        i128::from_be_bytes(wide) >> (128 - 8 * N)
    }
    macro_rules! by_length {
        ($($length:literal)*) => {
            match length {
                $($length => Some(fixed::<$length, Decimal128Type>(ty, widen)),)*
                _ => None,
            }
        };
    }
    by_length!(1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16)
}

/// Each value follows its length.
fn text(page: &mut Bytes, picks: &Picks) -> Result<ArrayRef> {
    let mut places = Vec::with_capacity(picks.stored.min(page.len()));
    let mut end = 0;
    for _ in 0..picks.stored {
        // A length is not known before the last, so the processor cannot run ahead to fetch it.
        prefetch_index(&page[..], end + FETCH_AHEAD_BYTES);
        prefetch_index(&page[..], end + FETCH_AHEAD_BYTES + 64);
        let length = page.get(end..).and_then(<[u8]>::first_chunk).ok_or_else(|| damaged("a page ends too early"))?;
        let start = end + 4;
        end = start + u32::from_le_bytes(*length) as usize;
        places.push(start..end);
    }
    // The column has all the rest of the page, so that what it keeps alive shows.
    let rest = Buffer::from(page.clone());
    split(page, end)?;
    Ok(picks.texts(&rest, places))
}

fn joined(pieces: Vec<ArrayRef>) -> Result<ArrayRef> {
    match <[_; 1]>::try_from(pieces) {
        Ok([whole]) => Ok(whole),
        Err(pieces) => Ok(concat(&pieces.iter().map(AsRef::as_ref).collect_vec())?),
    }
}

enum Values {
    Plain(Bytes),
    Keys(Hybrid),
}

struct OpenPage {
    rows_left: usize,
    levels: Option<Hybrid>,
    values: Values,
}

pub(super) struct FlatColumn {
    pages: Box<dyn PageReader>,
    is_nullable: bool,
    plain: Plain,
    convert: Convert,
    dictionary: Option<ArrayRef>,
    page: Option<OpenPage>,
    position: usize,
}

impl FlatColumn {
    pub fn new(pages: Box<dyn PageReader>, column: &ColumnDescriptor, plain: Plain, convert: Convert) -> Self {
        Self {
            pages,
            is_nullable: column.max_def_level() > 0,
            plain,
            convert,
            dictionary: None,
            page: None,
            position: 0,
        }
    }

    pub fn read(&mut self, start: usize, selection: &Selection) -> Result<ArrayRef> {
        self.skip_to(start)?;
        let end = start + selection.total();
        let mut rows = selection.rows();
        let mut pieces = Vec::new();
        while self.position < end {
            let done = self.position - start;
            let count = self.rows_in_page()?.min(end - self.position);
            let here = rows
                .as_mut()
                .and_then(|rows| rows.split_off(..rows.partition_point(|&row| (row as usize) < done + count)));
            let rebased = here.filter(|_| done > 0).map(|rows| rows.iter().map(|row| row - done as u32).collect_vec());
            pieces.push(self.read_in_page(count, rebased.as_deref().or(here))?);
        }
        // Keys are narrower than values, so they are joined before they are looked up.
        let pieces = pieces.into_iter().chunk_by(|piece| piece.data_type() == &DataType::UInt32);
        let values =
            (&pieces).into_iter().map(|(are_keys, pieces)| match (joined(pieces.collect())?, &self.dictionary) {
                (keys, Some(dictionary)) if are_keys => look_up(dictionary, keys.as_primitive()),
                _ if are_keys => Err(damaged("a column has no dictionary")),
                (values, _) => Ok(values),
            });
        joined(values.try_collect()?)
    }

    fn skip_to(&mut self, row: usize) -> Result<()> {
        while self.position < row {
            let wanted = row - self.position;
            if let Some(page) = self.page.take_if(|page| page.rows_left <= wanted) {
                self.position += page.rows_left;
            } else if self.page.is_none()
                && let Some(next) = self.pages.peek_next_page()?.filter(|next| !next.is_dict)
                && let Some(rows) = next.num_rows.or(next.num_levels).filter(|&rows| rows <= wanted)
            {
                self.pages.skip_next_page()?;
                self.position += rows;
            } else if self.page.is_none() {
                self.open_page()?;
            } else {
                self.read_in_page(wanted.min(BATCH_ROWS), Some(&[]))?;
            }
        }
        Ok(())
    }

    fn rows_in_page(&mut self) -> Result<usize> {
        loop {
            match &self.page {
                Some(page) if page.rows_left > 0 => return Ok(page.rows_left),
                _ => self.open_page()?,
            }
        }
    }

    fn open_page(&mut self) -> Result<()> {
        self.page = None;
        let page = self.pages.get_next_page()?.ok_or_else(|| damaged("a column has too few values"))?;
        let (mut bytes, rows, encoding, levels) = match page {
            Page::DictionaryPage { mut buf, num_values, .. } => {
                let all = Picks::new((num_values as usize).min(buf.len()), None, None);
                self.dictionary = Some((self.convert)(&(self.plain)(&mut buf, &all)?)?);
                return Ok(());
            }
            Page::DataPage { buf, num_values, encoding, .. } if !self.is_nullable => {
                (buf, num_values, encoding, Bytes::new())
            }
            Page::DataPage { mut buf, num_values, encoding, def_level_encoding: Encoding::RLE, .. } => {
                let length = split(&mut buf, 4)?.get_u32_le() as usize;
                let levels = split(&mut buf, length)?;
                (buf, num_values, encoding, levels)
            }
            Page::DataPage { .. } => {
                return Err(damaged("a page's NULLs are in an encoding that its column does not declare"));
            }
            Page::DataPageV2 { mut buf, num_values, encoding, rep_levels_byte_len, def_levels_byte_len, .. } => {
                let levels = split(&mut buf, rep_levels_byte_len as usize)
                    .and_then(|_| split(&mut buf, def_levels_byte_len as usize))?;
                (buf, num_values, encoding, levels)
            }
        };
        let values = match encoding {
            Encoding::PLAIN => Values::Plain(bytes),
            Encoding::PLAIN_DICTIONARY | Encoding::RLE_DICTIONARY => {
                let width = bytes.try_get_u8().unwrap_or(0);
                Values::Keys(Hybrid::new(bytes, width)?)
            }
            _ => return Err(damaged("a page is in an encoding that its column does not declare")),
        };
        self.page = Some(OpenPage {
            rows_left: rows as usize,
            levels: self.is_nullable.then(|| Hybrid::new(levels, 1)).transpose()?,
            values,
        });
        Ok(())
    }

    /// Gives values, or keys into the dictionary. No column of a table has the type of those.
    fn read_in_page(&mut self, count: usize, rows: Option<&[u32]>) -> Result<ArrayRef> {
        let page = self.page.as_mut().ok_or_else(|| damaged("a column has no page"))?;
        page.rows_left -= count;
        self.position += count;
        let present = page.levels.as_mut().map(|levels| levels.read_bits(count)).transpose()?.flatten();
        let picks = Picks::new(count, present, rows);
        match &mut page.values {
            Values::Plain(bytes) => (self.convert)(&(self.plain)(bytes, &picks)?),
            Values::Keys(keys) => {
                let keys = match picks.indexes() {
                    None => keys.read(picks.stored)?,
                    Some(few) if few.len() * SPARSE < picks.stored => keys.pick(picks.stored, few)?,
                    Some(_) => picks.gather(&keys.read(picks.stored)?, |key| key),
                };
                Ok(Arc::new(UInt32Array::new(keys.into(), picks.nulls())))
            }
        }
    }
}
