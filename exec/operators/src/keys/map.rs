//! Numbers keys of any types. NULL is a value like any other here.

use arrow::array::{Array, ArrayRef, AsArray, StringViewArray, UInt32Array};
use arrow::compute::take_arrays;
use arrow::row::{RowConverter, Rows, SortField};
use datafusion_common::Result;
use skep_functions::ViewCache;

use super::MISSING;
use super::bytes::BytesTable;
use super::packing::{Packed, Packing};
use super::tables::{Numbering, PackedTable, packed_table};

/// Keys that pack into words go to one table, and the rest to another in Arrow's row format.
pub(crate) struct KeyMap {
    packed: Option<(Packing, Box<dyn PackedTable>)>,
    converter: RowConverter,
    by_view: ViewCache,
    misfits: BytesTable,
    numbering: Numbering,
    /// How many inserted rows had keys that did not fit the packing.
    pub misfit_rows: usize,
}

impl KeyMap {
    /// A map for keys of at least one column that resemble `sample`, with room for `capacity` of them.
    pub fn new(sample: &[ArrayRef], capacity: usize) -> Result<Self> {
        let packed = Packing::fitting(sample).map(|packing| {
            let table = packed_table(packing.words, capacity);
            (packing, table)
        });
        let converter = RowConverter::new(sample.iter().map(|key| SortField::new(key.data_type().clone())).collect())?;
        let by_view = ViewCache::default();
        Ok(Self {
            packed,
            converter,
            by_view,
            misfits: BytesTable::default(),
            numbering: Numbering::default(),
            misfit_rows: 0,
        })
    }

    /// A sealed map of these keys, made by so many threads, and each row's number: the first row that has its key.
    /// So its length is that of the keys, and some numbers may be unused.
    pub fn of_all(keys: &[ArrayRef], threads: usize) -> Result<(Self, Vec<u32>)> {
        let rows = keys[0].len();
        let mut map = Self::new(keys, rows)?;
        map.numbering.count = rows as u32;
        let Packed { words, misfits } = map.pack(keys);
        let mut numbers = match &mut map.packed {
            Some((_, table)) => table.fill(words, &misfits, threads)?,
            None => vec![MISSING; rows],
        };
        if !misfits.is_empty() {
            let encoded = map.encode(keys, &misfits)?;
            map.misfits.fill(&encoded.keys(&misfits), &misfits, &mut numbers, threads)?;
        }
        Ok((map, numbers))
    }

    /// The map in `slot`, which is made to suit the first keys that arrive.
    pub fn get_or_create<'a>(slot: &'a mut Option<Self>, sample: &[ArrayRef], capacity: usize) -> Result<&'a mut Self> {
        match slot {
            Some(map) => Ok(map),
            None => Ok(slot.insert(Self::new(sample, capacity)?)),
        }
    }

    pub fn len(&self) -> usize {
        self.numbering.count as usize
    }

    pub fn bytes(&self) -> usize {
        self.packed.as_ref().map_or(0, |(_, table)| table.bytes()) + self.misfits.bytes()
    }

    /// Each row's number, and the rows that brought new keys, in the order of their numbers.
    pub fn insert(&mut self, keys: &[ArrayRef]) -> Result<(Vec<u32>, UInt32Array)> {
        let Some(texts) = as_long_text(keys).filter(|_| self.len() < 1 << 30) else { return self.insert_each(keys) };
        let mut by_view = std::mem::take(&mut self.by_view);
        let mut new_rows = Vec::new();
        let numbers = by_view.numbers(texts, |rows| -> Result<_> {
            let rows = UInt32Array::from(rows);
            let (numbers, new) = self.insert_each(&take_arrays(keys, &rows, None)?)?;
            new_rows = new.values().iter().map(|index| rows.value(*index as usize)).collect();
            Ok(numbers)
        });
        self.by_view = by_view;
        numbers?.map_or_else(|| self.insert_each(keys), |numbers| Ok((numbers, new_rows.into())))
    }

    fn insert_each(&mut self, keys: &[ArrayRef]) -> Result<(Vec<u32>, UInt32Array)> {
        let rows = keys[0].len();
        let mut numbers = vec![MISSING; rows];
        let Packed { words, misfits } = self.pack(keys);
        if let Some((packing, table)) = &mut self.packed {
            self.misfit_rows += misfits.len();
            let mut start = 0;
            for end in misfits.iter().map(|&row| row as usize).chain([rows]) {
                let fitting = &words[start * packing.words..end * packing.words];
                table.insert(fitting, start, &mut numbers[start..end], &mut self.numbering);
                start = end + 1;
            }
        }
        if !misfits.is_empty() {
            let encoded = self.encode(keys, &misfits)?;
            self.misfits.insert(&encoded.keys(&misfits), &misfits, &mut numbers, &mut self.numbering);
        }
        Ok((numbers, std::mem::take(&mut self.numbering.first_rows).into()))
    }

    /// Prepares for many look-ups. No key may be inserted afterwards.
    pub fn seal(&mut self) {
        if let Some((_, table)) = &mut self.packed {
            table.seal();
        }
    }

    /// Each row's number, or [`MISSING`].
    pub fn look_up(&self, keys: &[ArrayRef]) -> Result<Vec<u32>> {
        let mut numbers = vec![MISSING; keys[0].len()];
        let Packed { words, misfits } = self.pack(keys);
        if let Some((_, table)) = &self.packed {
            table.look_up(&words, &mut numbers);
        }
        for &row in misfits.iter() {
            numbers[row as usize] = MISSING;
        }
        if !misfits.is_empty() && !self.misfits.is_empty() {
            self.misfits.look_up(&self.encode(keys, &misfits)?.keys(&misfits), &misfits, &mut numbers);
        }
        Ok(numbers)
    }

    fn pack(&self, keys: &[ArrayRef]) -> Packed {
        let rows = keys[0].len();
        match &self.packed {
            Some((packing, _)) => packing.pack(keys, rows),
            None => Packed { words: Vec::new(), misfits: (0..rows as u32).collect() },
        }
    }

    fn encode<'k>(&self, keys: &'k [ArrayRef], rows: &[u32]) -> Result<Encoded<'k>> {
        Ok(match keys {
            [key] if let Some(texts) = key.as_string_view_opt() => Encoded::Text(texts),
            _ if rows.len() == keys[0].len() => Encoded::Rows(self.converter.convert_columns(keys)?),
            _ => Encoded::Rows(self.converter.convert_columns(&take_arrays(
                keys,
                &UInt32Array::from(rows.to_vec()),
                None,
            )?)?),
        })
    }

    /// Like [`Self::look_up`], but once for each entry of a dictionary. The cache serves this map alone.
    pub fn look_up_cached(&self, keys: &[ArrayRef], by_view: &mut ViewCache) -> Result<Vec<u32>> {
        let Some(texts) = as_long_text(keys).filter(|_| self.len() < 1 << 30) else { return self.look_up(keys) };
        // The cache needs the highest bit, which a missing key would have.
        let shifted = by_view.numbers(texts, |rows| -> Result<_> {
            let numbers = self.look_up(&take_arrays(keys, &UInt32Array::from(rows), None)?)?;
            Ok(numbers.into_iter().map(|number| number.wrapping_add(1)).collect())
        });
        shifted?.map_or_else(|| self.look_up(keys), |all| Ok(all.into_iter().map(|it| it.wrapping_sub(1)).collect()))
    }
}

/// The number of each row's key, and the first row of each number. There is at least one column.
pub fn number_keys(keys: &[ArrayRef]) -> Result<(Vec<u32>, UInt32Array)> {
    KeyMap::new(keys, 0)?.insert_each(keys)
}

/// A key of one text column, of which not all values are within their views.
fn as_long_text(keys: &[ArrayRef]) -> Option<&StringViewArray> {
    keys[0].as_string_view_opt().filter(|texts| keys.len() == 1 && !texts.data_buffers().is_empty())
}

/// Keys as bytes.
enum Encoded<'k> {
    /// All rows of the only column.
    Text(&'k StringViewArray),
    /// Only the wanted rows.
    Rows(Rows),
}

impl Encoded<'_> {
    fn keys(&self, rows: &[u32]) -> Vec<&[u8]> {
        /// No text has this byte.
        const NULL: &[u8] = b"\xFF";
        match self {
            Self::Text(texts) => {
                let bytes = |row: usize| if texts.is_null(row) { NULL } else { texts.value(row).as_bytes() };
                rows.iter().map(|row| bytes(*row as usize)).collect()
            }
            Self::Rows(encoded) => encoded.iter().map(|key| key.data()).collect(),
        }
    }
}
