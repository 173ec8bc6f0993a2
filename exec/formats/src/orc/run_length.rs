//! ORC's run-length encodings of integers, bytes and booleans.

use arrow::buffer::BooleanBuffer;
use skep_common::Result;

use super::stream::{PADDING, Positions, Stream};
use crate::{damaged, varint};

const LONGEST_RUN: usize = 512;
/// No run takes more bytes than this.
const LARGEST_RUN: usize = LONGEST_RUN * 8 + 512;
/// The widths in bits that version 2 has codes for.
const WIDTHS: [u32; 32] = [
    1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17, 18, 19, 20, 21, 22, 23, 24, 26, 28, 30, 32, 40, 48, 56,
    64,
];

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Encoding {
    Bytes,
    Version1,
    Version2,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Sign {
    /// Stored zigzag, so that a small negative number is short.
    Signed,
    Unsigned,
}

/// Gives bytes and integers alike as `i64`.
pub(super) struct RunReader {
    stream: Stream,
    encoding: Encoding,
    sign: Sign,
    /// What the last run held beyond the values that were asked for.
    surplus: Vec<i64>,
}

impl RunReader {
    pub fn new(stream: Stream, encoding: Encoding, sign: Sign) -> Self {
        Self { stream, encoding, sign, surplus: Vec::new() }
    }

    pub fn seek(&mut self, positions: &mut Positions) -> Result<()> {
        self.stream.seek(positions)?;
        self.read(positions.next(1 << 16)?).map(drop)
    }

    pub fn read(&mut self, count: usize) -> Result<Vec<i64>> {
        let mut values = Vec::with_capacity(count.min(1 << 16) + LONGEST_RUN);
        values.append(&mut self.surplus);
        while values.len() < count {
            let ready = self.stream.peek(LARGEST_RUN)?;
            let mut run = Run { rest: ready, sign: self.sign };
            match self.encoding {
                Encoding::Version2 => run.version_2(&mut values)?,
                older => run.version_1(older == Encoding::Bytes, &mut values)?,
            }
            let used = ready.len() - run.rest.len();
            self.stream.consume(used)?;
        }
        self.surplus.extend(values.drain(count..));
        Ok(values)
    }
}

struct Run<'a> {
    rest: &'a [u8],
    sign: Sign,
}

fn unzigzag(value: i64) -> i64 {
    (value as u64 >> 1) as i64 ^ -(value & 1)
}

impl Run<'_> {
    fn byte(&mut self) -> Result<u8> {
        self.rest.split_off_first().copied().ok_or_else(|| damaged("a stream ends too early"))
    }

    fn big_endian(&mut self, bytes: u8) -> Result<i64> {
        (0..bytes).try_fold(0, |value: i64, _| Ok(value << 8 | i64::from(self.byte()?)))
    }

    fn number(&mut self) -> Result<i64> {
        let value = varint::read(&mut self.rest)? as i64;
        Ok(if self.sign == Sign::Signed { unzigzag(value) } else { value })
    }

    fn version_1(&mut self, of_bytes: bool, out: &mut Vec<i64>) -> Result<()> {
        let header = self.byte()? as i8;
        let step = if header >= 0 && !of_bytes { i64::from(self.byte()? as i8) } else { 0 };
        let mut value = || if of_bytes { self.byte().map(i64::from) } else { self.number() };
        if header >= 0 {
            let first = value()?;
            out.extend((0..i64::from(header) + 3).map(|index| first.wrapping_add(index * step)));
            return Ok(());
        }
        (0..header.unsigned_abs()).try_for_each(|_| value().map(|value| out.push(value)))
    }

    fn version_2(&mut self, out: &mut Vec<i64>) -> Result<()> {
        let header = self.byte()?;
        if header >> 6 == 0 {
            let value = self.big_endian((header >> 3 & 7) + 1)?;
            out.extend(std::iter::repeat_n(
                if self.sign == Sign::Signed { unzigzag(value) } else { value },
                usize::from(header & 7) + 3,
            ));
            return Ok(());
        }
        let code = usize::from(header >> 1 & 31);
        let count = (usize::from(header & 1) << 8 | usize::from(self.byte()?)) + 1;
        let start = out.len();
        match header >> 6 {
            1 => {
                self.unpack(WIDTHS[code], count, out)?;
                if self.sign == Sign::Signed {
                    for value in out[start..].iter_mut() {
                        *value = unzigzag(*value);
                    }
                }
            }
            2 => self.patched(WIDTHS[code], count, out)?,
            _ => {
                let first = self.number()?;
                let step = varint::read_signed(&mut self.rest)? as i64;
                let fixed = if code == 0 { count } else { count.min(2) };
                out.extend((0..fixed as i64).map(|index| first.wrapping_add(index.wrapping_mul(step))));
                self.unpack(WIDTHS[code], count - fixed, out)?;
                let mut value = out[start + fixed - 1];
                let sign = if step < 0 { -1 } else { 1 };
                for delta in &mut out[start + fixed..] {
                    value = value.wrapping_add(delta.wrapping_mul(sign));
                    *delta = value;
                }
            }
        }
        Ok(())
    }

    /// Offsets from a base, the high bits of the few large ones being listed apart.
    fn patched(&mut self, width: u32, count: usize, out: &mut Vec<i64>) -> Result<()> {
        let third = self.byte()?;
        let fourth = self.byte()?;
        let start = out.len();
        let base_bytes = (third >> 5) + 1;
        let patch_width = WIDTHS[usize::from(third & 31)];
        let stored = self.big_endian(base_bytes)?;
        let sign_bit = 1 << (8 * base_bytes - 1);
        let base = if stored & sign_bit == 0 { stored } else { -(stored & !sign_bit) };
        self.unpack(width, count, out)?;
        let entry_width = WIDTHS.into_iter().find(|&entry| entry > patch_width + u32::from(fourth >> 5));
        let mut patches = Vec::new();
        let mut position = start;
        self.unpack(
            entry_width.ok_or_else(|| damaged("a patch is too wide"))?,
            usize::from(fourth & 31),
            &mut patches,
        )?;
        for patch in patches {
            position += (patch as u64 >> patch_width) as usize & 0xFF;
            let high_bits = (patch as u64 & ((1 << patch_width) - 1)).checked_shl(width).unwrap_or(0);
            *out.get_mut(position).ok_or_else(|| damaged("a patch lies outside its run"))? |= high_bits as i64;
        }
        for value in out[start..].iter_mut() {
            *value = value.wrapping_add(base);
        }
        Ok(())
    }

    /// Values of `width` bits, the high bits first.
    fn unpack(&mut self, width: u32, count: usize, out: &mut Vec<i64>) -> Result<()> {
        let length = (count * width as usize).div_ceil(8);
        let packed = self.rest.get(..length + PADDING).ok_or_else(|| damaged("a stream ends too early"))?;
        out.extend((0..count).map(|index| {
            let bit = index * width as usize;
            let word = packed[bit / 8..].first_chunk().map_or(0, |word| u64::from_be_bytes(*word));
            (word << (bit % 8) >> (64 - width)) as i64
        }));
        self.rest = &self.rest[length..];
        Ok(())
    }
}

/// Booleans are bits, the high one first, in bytes that are run-length encoded.
pub(super) struct BitReader {
    bytes: RunReader,
    /// The last byte, and how many of its bits have been used.
    partial: Option<(u8, usize)>,
}

impl BitReader {
    pub fn new(stream: Stream) -> Self {
        Self { bytes: RunReader::new(stream, Encoding::Bytes, Sign::Unsigned), partial: None }
    }

    pub fn seek(&mut self, positions: &mut Positions) -> Result<()> {
        self.bytes.seek(positions)?;
        self.read(positions.next(8)?).map(drop)
    }

    pub fn read(&mut self, count: usize) -> Result<BooleanBuffer> {
        let (carried, used) = self.partial.unzip();
        let end = used.unwrap_or(0) + count;
        let fresh = self.bytes.read(end.div_ceil(8) - usize::from(carried.is_some()))?;
        let bytes: Vec<u8> =
            carried.into_iter().chain(fresh.into_iter().map(|byte| (byte as u8).reverse_bits())).collect();
        self.partial = bytes.last().map(|&byte| (byte, end % 8)).filter(|(_, used)| *used > 0);
        Ok(BooleanBuffer::new(bytes.into(), end - count, count))
    }
}

/// Cuts values into runs, in which neighbours are alike, and the stretches between them.
fn cut_runs<T>(
    mut values: &[T],
    shortest: usize,
    longest: usize,
    run_length: impl Fn(&[T]) -> usize,
) -> impl Iterator<Item = (bool, &[T])> {
    std::iter::from_fn(move || {
        let window = &values[..values.len().min(longest)];
        let is_run = run_length(window) >= shortest;
        let begins_run = |&start: &usize| run_length(&values[start..values.len().min(start + shortest)]) >= shortest;
        let length =
            if is_run { run_length(window) } else { (1..window.len()).find(begins_run).unwrap_or(window.len()) };
        values.split_off(..length).filter(|piece| !piece.is_empty()).map(|piece| (is_run, piece))
    })
}

pub(super) fn write_bytes(values: &[u8], out: &mut Vec<u8>) {
    for (is_run, piece) in cut_runs(values, 3, 128, |bytes| bytes.iter().take_while(|byte| **byte == bytes[0]).count())
    {
        if is_run {
            out.extend([piece.len() as u8 - 3, piece[0]])
        } else {
            out.extend([(piece.len() as u8).wrapping_neg()].iter().chain(piece))
        }
    }
}

/// Version 2, with two of its four kinds of run: an even step, and plain bits.
pub(super) fn write_integers(values: &[i64], sign: Sign, out: &mut Vec<u8>) {
    let stored = |value: i64| (if sign == Sign::Signed { value << 1 ^ value >> 63 } else { value }) as u64;
    let even_steps = |values: &[i64]| {
        let mut steps = values.windows(2).map(|pair| pair[1].checked_sub(pair[0]));
        steps.next().flatten().map_or(0, |first| 2 + steps.take_while(|step| *step == Some(first)).count())
    };
    // Short runs would save little, and slow the reader down.
    for (is_run, piece) in cut_runs(values, 16, LONGEST_RUN, even_steps) {
        let header = |kind: usize, code: usize| ((kind << 14 | code << 9 | (piece.len() - 1)) as u16).to_be_bytes();
        if is_run {
            out.extend(header(3, 0));
            varint::write(stored(piece[0]).into(), out);
            varint::write_signed(piece[1] - piece[0], out);
            continue;
        }
        let bits = u64::BITS - piece.iter().fold(0, |all, &value| all | stored(value)).leading_zeros();
        let code = WIDTHS.partition_point(|&width| width < bits);
        out.extend(header(1, code));
        let (mut pending, mut pending_bits) = (0u128, 0);
        for &value in piece {
            (pending, pending_bits) =
                (pending << WIDTHS[code] | u128::from(stored(value)), pending_bits + WIDTHS[code]);
            if pending_bits >= 64 {
                pending_bits -= 64;
                out.extend(((pending >> pending_bits) as u64).to_be_bytes());
            }
        }
        out.extend(&((pending << (64 - pending_bits)) as u64).to_be_bytes()[..pending_bits.div_ceil(8) as usize]);
    }
}

#[cfg(test)]
mod tests {
    use orc_rust::proto::CompressionKind;

    use super::super::stream::Compression;
    use super::*;
    use crate::orc::stream::Stored;

    fn read(bytes: &[u8], encoding: Encoding, sign: Sign, count: usize) -> Vec<i64> {
        let stream = Stream::new(
            Stored::Loaded(bytes.to_vec().into()),
            Compression { kind: CompressionKind::None, chunk_bytes: 0 },
        );
        RunReader::new(stream, encoding, sign).read(count).unwrap()
    }

    #[test]
    fn reads_the_runs_that_skep_does_not_write() {
        assert_eq!(read(&[0x0A, 0x01, 0x2C], Encoding::Version2, Sign::Unsigned, 5), [300; 5]);
        assert_eq!(read(&[0xC6, 0x03, 0x14, 0x03, 0x51], Encoding::Version2, Sign::Unsigned, 4), [20, 18, 13, 12]);
        assert_eq!(
            read(&[0x86, 0x02, 0x03, 0x01, 0x0A, 0x12, 0x30, 0xA8], Encoding::Version2, Sign::Unsigned, 3),
            [11, 92, 13]
        );
        assert_eq!(read(&[0x01, 0xFF, 0x09, 0xFF, 0x07], Encoding::Version1, Sign::Unsigned, 5), [9, 8, 7, 6, 7]);
    }

    #[test]
    fn integers_of_every_width_come_back() {
        let scattered =
            (0..64).flat_map(|bits| (0..600).map(move |index: i64| index.wrapping_mul(0x2545_F491_4F6C_DD1D) >> bits));
        let values: Vec<_> =
            scattered.chain((0..1500).map(|index| 7 - 3 * index)).chain([i64::MIN, i64::MAX]).collect();
        let mut bytes = Vec::new();
        write_integers(&values, Sign::Signed, &mut bytes);
        assert_eq!(read(&bytes, Encoding::Version2, Sign::Signed, values.len()), values);
    }
}
