//! Parquet's mix of repeated and bit-packed runs, in which NULLs and dictionary keys are stored.

use bytes::{Buf, Bytes};
use skep_common::Result;

use crate::formats::{damaged, varint};

pub(super) struct Hybrid {
    bytes: Bytes,
    width: usize,
    /// The values left in the present run. Those of a packed run come in groups of eight.
    left: usize,
    repeated: Option<u32>,
    /// What the last group held beyond the values that were asked for.
    surplus: Vec<u32>,
}

impl Hybrid {
    pub fn new(bytes: Bytes, width: u8) -> Result<Self> {
        match width {
            0..=32 => Ok(Self { bytes, width: width.into(), left: 0, repeated: None, surplus: Vec::new() }),
            _ => Err(damaged("a page's keys are too wide")),
        }
    }

    fn begin_run(&mut self) -> Result<()> {
        let mut rest = &self.bytes[..];
        let header = varint::read(&mut rest)? as u32 as usize;
        (self.left, self.repeated) = if header & 1 == 1 {
            (header / 2 * 8, None)
        } else {
            let value = rest.split_off(..self.width.div_ceil(8)).ok_or_else(|| damaged("a page ends too early"))?;
            (header / 2, Some(value.iter().rfold(0, |value, &byte| value << 8 | u32::from(byte))))
        };
        self.bytes.advance(self.bytes.len() - rest.len());
        Ok(())
    }

    /// Passes over the next values if they are all `value` and in one run.
    pub fn skip_if_all(&mut self, value: u32, count: usize) -> Result<bool> {
        if self.left == 0 && self.surplus.is_empty() {
            self.begin_run()?;
        }
        let are_all = self.surplus.is_empty() && self.repeated == Some(value) && self.left >= count;
        self.left -= if are_all { count } else { 0 };
        Ok(are_all)
    }

    pub fn read(&mut self, count: usize) -> Result<Vec<u32>> {
        let mut values = Vec::with_capacity(count + 8);
        values.append(&mut self.surplus);
        while values.len() < count {
            if self.left == 0 {
                self.begin_run()?;
            }
            let (start, wanted) = (values.len(), self.left.min(count - values.len()));
            values.resize(
                start + if self.repeated.is_some() { wanted } else { wanted.next_multiple_of(8) },
                self.repeated.unwrap_or(0),
            );
            self.left -= values.len() - start;
            if self.repeated.is_none() {
                let length = wanted.div_ceil(8) * self.width;
                if self.bytes.len() + self.width < length {
                    return Err(damaged("a page ends too early"));
                }
                unpack(self.width, &self.bytes, values[start..].as_chunks_mut().0);
                self.bytes.advance(length.min(self.bytes.len()));
            }
        }
        self.surplus.extend(values.drain(count..));
        Ok(values)
    }
}

/// With the width known, the compiler turns each group into a few shifts.
fn unpack(width: usize, packed: &[u8], groups: &mut [[u32; 8]]) {
    macro_rules! by_width {
        ($($width:literal)*) => {
            match width {
                $($width => unpack_width::<$width>(packed, groups),)*
                _ => {}
            }
        };
    }
    by_width!(1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16 17 18 19 20 21 22 23 24 25 26 27 28 29 30 31 32)
}

fn unpack_width<const WIDTH: usize>(packed: &[u8], groups: &mut [[u32; 8]]) {
    /// The widest group, and room to load a word at its last value.
    const WINDOW: usize = 32 + 8;
    let decode = |window: &[u8; WINDOW]| {
        std::array::from_fn(|index| {
            let word = window[index * WIDTH / 8..].first_chunk().map_or(0, |word| u64::from_le_bytes(*word));
            (word >> (index * WIDTH % 8) & ((1 << WIDTH) - 1)) as u32
        })
    };
    for (number, group) in groups.iter_mut().enumerate() {
        let rest = packed.get(number * WIDTH..).unwrap_or_default();
        *group = rest
            .first_chunk()
            .map_or_else(|| decode(&std::array::from_fn(|at| rest.get(at).copied().unwrap_or(0))), decode);
    }
}
