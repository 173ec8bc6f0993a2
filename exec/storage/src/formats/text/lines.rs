//! Cuts a text file into blocks of whole lines.

use std::io::Read;
use std::ops::Range;

use skep_common::Result;

use crate::formats::codec::{Codec, check_block_size};
use crate::store::OpenFile;

/// Small enough to stay in a core's cache while each column is parsed from it.
const BLOCK_BYTES: usize = 512 << 10;
const BYTE_ORDER_MARK: &[u8] = b"\xEF\xBB\xBF";

/// A line belongs to the range in which it begins.
pub(super) struct Blocks {
    input: Box<dyn Read + Send>,
    /// What has been read past the last block.
    carried: Vec<u8>,
    /// Where in the text that begins.
    position: u64,
    end: u64,
    is_exhausted: bool,
    lines_to_skip: usize,
    /// Lines that are held back, because they may be the file's last.
    footer_lines: usize,
}

impl Blocks {
    /// A range that is not the whole file needs a file with no codec, header or footer.
    pub fn new(file: &OpenFile, range: Range<u64>, header_lines: usize, footer_lines: usize) -> Result<Self> {
        // Starting a byte early finds the line that begins exactly at the range.
        let position = range.start.saturating_sub(1);
        let (input, end) = match Codec::of_file_name(file.place().name()) {
            Some(codec) => (codec.decoder(file.reader_from(0))?, u64::MAX),
            None => (Box::new(file.reader_from(position)) as _, range.end),
        };
        let lines_to_skip = if range.start == 0 { header_lines } else { 1 };
        Ok(Self { input, carried: Vec::new(), position, end, is_exhausted: false, lines_to_skip, footer_lines })
    }

    /// Puts the next lines in `block`, and gives their position. `None` at the end.
    pub fn next(&mut self, block: &mut Vec<u8>) -> Result<Option<u64>> {
        while self.position < self.end && !(self.is_exhausted && self.carried.is_empty()) {
            let length = self.fill(block)?;
            let start = self.position;
            self.position += length as u64;
            let mut skipped = if start == 0 && block.starts_with(BYTE_ORDER_MARK) { BYTE_ORDER_MARK.len() } else { 0 };
            while self.lines_to_skip > 0 && skipped < length {
                skipped = end_of_line(block, skipped);
                self.lines_to_skip -= 1;
            }
            // The line that holds the range's last byte is the last to begin in it.
            let last_byte = usize::try_from(self.end - 1 - start).unwrap_or(usize::MAX);
            if last_byte < length {
                block.truncate(end_of_line(block, last_byte));
            }
            if skipped < block.len() {
                block.drain(..skipped);
                return Ok(Some(start + skipped as u64));
            }
        }
        Ok(None)
    }

    /// Reads until `block` has at least one whole line that is not in the footer, or the file ends.
    fn fill(&mut self, block: &mut Vec<u8>) -> Result<usize> {
        let mut filled = self.carried.len();
        let left_in_range = usize::try_from(self.end - self.position).unwrap_or(usize::MAX);
        let mut wanted = filled + BLOCK_BYTES.min(left_in_range.saturating_add(1024));
        block.resize(wanted, 0);
        block[..filled].copy_from_slice(&self.carried);
        let length = loop {
            while filled < wanted && !self.is_exhausted {
                let read = self.input.read(&mut block[filled..])?;
                (filled, self.is_exhausted) = (filled + read, read == 0);
            }
            // A CR at the very end may be half of a CRLF.
            let known = &block[..filled];
            let whole =
                if self.is_exhausted { filled } else { start_of_line(known.strip_suffix(b"\r").unwrap_or(known)) };
            let length =
                (0..self.footer_lines.min(whole)).fold(whole, |end, _| start_of_line(without_line_end(&block[..end])));
            if length > 0 || self.is_exhausted {
                break length;
            }
            wanted = check_block_size(2 * wanted)?;
            block.resize(wanted, 0);
        };
        self.carried.clear();
        if !self.is_exhausted {
            self.carried.extend_from_slice(&block[length..filled]);
        }
        block.truncate(length);
        Ok(length)
    }
}

/// The position after the end of the line that holds the byte at `from`.
fn end_of_line(text: &[u8], from: usize) -> usize {
    let Some(end) = memchr::memchr2(b'\n', b'\r', &text[from..]).map(|length| from + length) else { return text.len() };
    end + 1 + usize::from(text[end..].starts_with(b"\r\n"))
}

/// The position after the last line end.
fn start_of_line(text: &[u8]) -> usize {
    memchr::memrchr2(b'\n', b'\r', text).map_or(0, |end| end + 1)
}

fn without_line_end(text: &[u8]) -> &[u8] {
    let text = text.strip_suffix(b"\n").unwrap_or(text);
    text.strip_suffix(b"\r").unwrap_or(text)
}
