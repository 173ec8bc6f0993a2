//! Decompresses Snappy pages into buffers that earlier pages have left.
//!
//! The library fills a new buffer with zeros for each page, which takes a third as long as decompressing into it.

use std::sync::{Arc, Weak};

use bytes::Bytes;
use parking_lot::Mutex;
use skep_common::Result;

use crate::codec::check_size;
use crate::snappy;

/// The allocator reuses smaller blocks while they are still in the cache.
const LEAST_BYTES: usize = 32 << 10;
const MOST_SPARE_BYTES: usize = 40 << 20;

/// They are kept only as long as some Parquet file is being read.
#[derive(Default)]
pub(super) struct SpareBuffers(Mutex<Vec<Vec<u8>>>);

struct Lent {
    buffer: Vec<u8>,
    length: usize,
    lender: Weak<SpareBuffers>,
}

impl SpareBuffers {
    pub fn shared() -> Arc<Self> {
        static SHARED: Mutex<Weak<SpareBuffers>> = Mutex::new(Weak::new());
        let mut shared = SHARED.lock();
        let buffers = shared.upgrade().unwrap_or_default();
        *shared = Arc::downgrade(&buffers);
        buffers
    }

    /// The result begins with `levels`.
    pub fn decompress(self: &Arc<Self>, levels: &[u8], compressed: &[u8], most: usize) -> Result<Bytes> {
        let mut lent = self.lend(levels.len() + check_size(snappy::decompressed_length(compressed)?, most)?);
        lent.buffer[..levels.len()].copy_from_slice(levels);
        snappy::decompress(compressed, &mut lent.buffer[levels.len()..lent.length])?;
        Ok(Bytes::from_owner(lent))
    }

    fn lend(self: &Arc<Self>, length: usize) -> Lent {
        let mut spare = self.0.lock();
        let fitting = spare.iter().rposition(|buffer| (length..length + length / 4).contains(&buffer.len()));
        let known = fitting.map(|position| spare.remove(position));
        drop(spare);
        // A column's next page is often a little longer.
        let buffer = known.unwrap_or_else(|| vec![0; length + length / 32]);
        Lent { buffer, length, lender: Arc::downgrade(self) }
    }
}

impl AsRef<[u8]> for Lent {
    fn as_ref(&self) -> &[u8] {
        &self.buffer[..self.length]
    }
}

impl Drop for Lent {
    fn drop(&mut self) {
        if let Some(lender) = self.lender.upgrade().filter(|_| self.length >= LEAST_BYTES) {
            let mut spare = lender.0.lock();
            spare.push(std::mem::take(&mut self.buffer));
            let most = MOST_SPARE_BYTES.min((skep_runtime::memory_limit() / 32) as usize);
            while spare.iter().map(Vec::len).sum::<usize>() > most {
                spare.remove(0);
            }
        }
    }
}
