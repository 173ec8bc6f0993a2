//! Packs the columns of a key into a few machine words, which hash and compare far faster than bytes.
//!
//! Whether a key fits depends on its value alone, so equal keys either all fit or all do not.

use arrow::array::{Array, ArrayRef, AsArray, StringViewArray};
use arrow::datatypes::{DataType, Decimal128Type, Float32Type, Float64Type};

use super::as_integers;

const MAX_WORDS: usize = 32;
const MAX_TEXT_WORDS: usize = 8;

/// Text is packed as a length byte and then its bytes. This length means NULL.
const NULL_LENGTH: u64 = 0xff;

/// How many rows of the first batch decide the room for text.
const SAMPLE_ROWS: usize = 4096;

#[derive(Debug)]
pub(super) struct Packing {
    pub words: usize,
    fields: Vec<Field>,
}

#[derive(Debug)]
struct Field {
    value: BitRange,
    /// Text has none, and nor has a number for which there is no room; its NULLs do not fit.
    null_flag: Option<BitRange>,
}

#[derive(Clone, Copy, Debug)]
struct BitRange {
    word: usize,
    shift: u32,
    bits: u32,
}

pub(super) struct Packed {
    /// `Packing::words` for each row.
    pub words: Vec<u64>,
    /// The rows that did not fit, in order.
    pub misfits: Vec<u32>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum NullFlags {
    Included,
    Omitted,
}

impl Packing {
    /// A packing that suits keys like these, if there is one.
    pub fn fitting(sample: &[ArrayRef]) -> Option<Self> {
        let widths = sample.iter().map(bits_for).collect::<Option<Vec<_>>>()?;
        if widths.iter().sum::<u32>() as usize > 64 * MAX_WORDS {
            return None;
        }
        let (tight, flagged) =
            (Self::lay_out(sample, &widths, NullFlags::Omitted), Self::lay_out(sample, &widths, NullFlags::Included));
        let flags_are_dear = tight.words <= 2 && flagged.words > tight.words;
        let chosen =
            if flags_are_dear && sample.iter().all(|column| column.null_count() == 0) { tight } else { flagged };
        (chosen.words <= MAX_WORDS).then_some(chosen)
    }

    fn lay_out(sample: &[ArrayRef], widths: &[u32], null_flags: NullFlags) -> Self {
        let mut used: Vec<u32> = Vec::new();
        let mut allot = |bits: u32| {
            let word = used.iter().position(|used| used + bits <= 64).unwrap_or(used.len());
            used.resize(used.len().max(word + bits.div_ceil(64) as usize), if bits > 64 { 64 } else { 0 });
            let shift = if bits > 64 { 0 } else { used[word] };
            used[word] = (shift + bits).min(64);
            BitRange { word, shift, bits }
        };
        let field = |(column, &bits): (&ArrayRef, &u32)| Field {
            value: allot(bits),
            null_flag: (null_flags == NullFlags::Included && column.data_type() != &DataType::Utf8View)
                .then(|| allot(1)),
        };
        let fields = sample.iter().zip(widths).map(field).collect();
        Self { words: used.len().max(1), fields }
    }

    pub fn pack(&self, columns: &[ArrayRef], rows: usize) -> Packed {
        let mut packed = Packed { words: vec![0; rows * self.words], misfits: Vec::new() };
        for (field, column) in self.fields.iter().zip(columns) {
            match column.as_string_view_opt() {
                Some(text) => self.pack_text(text, field.value, &mut packed),
                None => self.pack_numbers(column, field, &mut packed),
            }
        }
        packed.misfits.sort_unstable();
        packed.misfits.dedup();
        packed
    }

    fn pack_numbers(&self, column: &ArrayRef, field: &Field, packed: &mut Packed) {
        let range = field.value;
        match column.data_type() {
            DataType::Boolean => self.put(column.as_boolean().values().iter().map(u64::from), range, packed),
            DataType::Float32 => {
                let values = column.as_primitive::<Float32Type>().values();
                self.put(values.iter().map(|value| value.to_bits().into()), range, packed);
            }
            DataType::Float64 => {
                let values = column.as_primitive::<Float64Type>().values();
                self.put(values.iter().map(|value| value.to_bits()), range, packed);
            }
            DataType::Decimal128(..) => {
                let values = column.as_primitive::<Decimal128Type>().values();
                self.put(values.iter().map(|&value| value as u64), range, packed);
                if range.bits > 64 {
                    let high = BitRange { word: range.word + 1, ..range };
                    self.put(values.iter().map(|&value| (value >> 64) as u64), high, packed);
                }
            }
            _ => self.put(
                as_integers(column).expect("only types that have a width are packed").iter().map(|&value| value as u64),
                range,
                packed,
            ),
        }
        for row in null_rows(column) {
            let Some(flag) = field.null_flag else {
                packed.misfits.push(row as u32);
                continue;
            };
            let key = &mut packed.words[row * self.words..];
            range.clear(key);
            key[flag.word] |= 1 << flag.shift;
        }
    }

    fn pack_text(&self, text: &StringViewArray, range: BitRange, packed: &mut Packed) {
        let room = range.bits as usize / 8 - 1;
        // A view is a 32-bit length, and then up to 12 bytes of text padded with zeros.
        let inline = |view: u128| (view & 0xff) | (view >> 32) << 8;
        self.put(text.views().iter().map(|&view| inline(view) as u64), range, packed);
        if range.bits > 64 {
            let high = BitRange { word: range.word + 1, ..range };
            self.put(text.views().iter().map(|&view| (inline(view) >> 64) as u64), high, packed);
        }
        let longest = text.views().iter().fold(0, |longest, &view| longest.max(view as u32)) as usize;
        let views = if longest > room.min(12) { &text.views()[..] } else { &[] };
        let long = views.iter().enumerate().filter(|&(_, &view)| view as u32 as usize > room.min(12));
        for (row, _) in long.filter(|&(row, _)| text.is_valid(row)) {
            let value = text.value(row).as_bytes();
            if value.len() > room {
                packed.misfits.push(row as u32);
                continue;
            }
            let key = &mut packed.words[row * self.words + range.word..][..range.bits as usize / 64];
            // The first word has the length and seven bytes, which the view may not have held.
            key[0] = word_at(value, 0) << 8 | value.len() as u64;
            for (word, start) in key[1..].iter_mut().zip((7..).step_by(8)) {
                *word = word_at(value, start);
            }
        }
        for row in null_rows(text) {
            let key = &mut packed.words[row * self.words..];
            range.clear(key);
            key[range.word] |= NULL_LENGTH << range.shift;
        }
    }

    fn put(&self, values: impl Iterator<Item = u64>, range: BitRange, packed: &mut Packed) {
        let (mask, shift) = (range.mask(), range.shift);
        if self.words == 1 {
            for (word, value) in packed.words.iter_mut().zip(values) {
                *word |= (value & mask) << shift;
            }
        } else {
            let keys = packed.words.chunks_exact_mut(self.words);
            for (key, value) in keys.zip(values) {
                key[range.word] |= (value & mask) << shift;
            }
        }
    }
}

impl BitRange {
    fn mask(self) -> u64 {
        u64::MAX >> (64 - self.bits.min(64))
    }

    fn clear(self, key: &mut [u64]) {
        for word in &mut key[self.word..][..self.bits.div_ceil(64) as usize] {
            *word &= !(self.mask() << self.shift);
        }
    }
}

/// Eight bytes of a value that has at least as many, padded with zeros.
#[inline]
fn word_at(value: &[u8], start: usize) -> u64 {
    let loaded = start.min(value.len() - 8);
    let word = value[loaded..].first_chunk().map_or(0, |bytes| u64::from_le_bytes(*bytes));
    word.unbounded_shr(8 * (start - loaded) as u32)
}

fn null_rows(column: &dyn Array) -> Vec<usize> {
    let nulls = column.nulls().filter(|nulls| nulls.null_count() > 0);
    nulls.map_or_else(Vec::new, |valid| (!valid.inner()).set_indices().collect())
}

fn bits_for(column: &ArrayRef) -> Option<u32> {
    match column.data_type() {
        DataType::Boolean => Some(1),
        DataType::Int8 => Some(8),
        DataType::Int16 => Some(16),
        DataType::Int32 | DataType::Date32 | DataType::Float32 => Some(32),
        DataType::Int64 | DataType::Float64 | DataType::Decimal128(..=18, _) => Some(64),
        DataType::Decimal128(..) => Some(128),
        DataType::Utf8View => {
            let lengths = column.as_string_view().iter().take(SAMPLE_ROWS).flatten().map(str::len);
            // Text that is all NULL so far gets the room that most names need.
            match lengths.max().unwrap_or(15) {
                ..=3 => Some(32),
                longest if longest < MAX_TEXT_WORDS * 8 => Some((longest as u32 + 1).next_multiple_of(8) * 8),
                _ => None,
            }
        }
        _ => None,
    }
}
