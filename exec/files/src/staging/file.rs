//! A new file while it is being written.

use std::fs::File;
use std::io::{self, Write};
use std::path::PathBuf;
use std::sync::Arc;

use parking_lot::Mutex;
use skep_common::{FileVersion, Result};

use super::{Scratch, Staging, Uploads, write_failed};
use crate::Place;
use crate::local::version_of;

const BUFFER_BYTES: usize = 256 << 10;
const WRITEBACK_BYTES: u64 = 4 << 20;

/// Clones write to the same file.
#[derive(Clone)]
pub struct StagedFile(Arc<Mutex<Contents>>);

pub struct FinishedFile {
    pub place: Place,
    pub version: FileVersion,
    /// The CRC-32 of all its bytes.
    pub checksum: u32,
}

struct Contents {
    buffer: Vec<u8>,
    bytes: u64,
    checksum: crc32fast::Hasher,
    store: Store,
}

enum Store {
    /// It is open only while its buffer is emptied, so a write may have thousands.
    Named {
        path: PathBuf,
        /// How many bytes the disk has been told to start writing.
        written_back: u64,
        staging: Arc<Staging>,
    },
    /// It takes no scratch file before its buffer is first emptied.
    Uploaded { scratch: Option<Box<dyn Scratch>>, uploads: Arc<Uploads> },
}

impl Contents {
    fn append(&mut self, more: &[u8]) -> Result<()> {
        let pieces = [&std::mem::take(&mut self.buffer), more];
        for bytes in pieces {
            self.checksum.update(bytes);
        }
        self.bytes += more.len() as u64;
        match &mut self.store {
            Store::Named { path, written_back, staging } => {
                staging.faults.before("write a new file")?;
                let mut file = File::options().create(true).append(true).open(path).map_err(write_failed)?;
                pieces.into_iter().try_for_each(|bytes| file.write_all(bytes)).map_err(write_failed)?;
                if !more.is_empty() && self.bytes - *written_back >= WRITEBACK_BYTES {
                    start_writeback(&file, std::mem::replace(written_back, self.bytes));
                }
                Ok(())
            }
            Store::Uploaded { scratch, uploads } => {
                let scratch = match scratch {
                    Some(scratch) => scratch,
                    None => scratch.insert((uploads.new_scratch)()?),
                };
                pieces.into_iter().try_for_each(|bytes| scratch.append(bytes))
            }
        }
    }
}

impl StagedFile {
    pub(super) fn at(path: PathBuf, staging: Arc<Staging>) -> Self {
        Self::new(Store::Named { path, written_back: 0, staging })
    }

    pub(super) fn bound_for(uploads: Arc<Uploads>) -> Self {
        Self::new(Store::Uploaded { scratch: None, uploads })
    }

    fn new(store: Store) -> Self {
        Self(Arc::new(Mutex::new(Contents { buffer: Vec::new(), bytes: 0, checksum: crc32fast::Hasher::new(), store })))
    }

    pub fn bytes(&self) -> u64 {
        self.0.lock().bytes
    }

    pub fn buffered_bytes(&self) -> usize {
        self.0.lock().buffer.capacity()
    }

    pub fn finish(self) -> Result<FinishedFile> {
        let mut contents = self.0.lock();
        contents.append(&[])?;
        let (place, version) = match &mut contents.store {
            Store::Named { path, staging, .. } => {
                let metadata = path.metadata().map_err(write_failed)?;
                staging.unsynced.lock().push(path.clone());
                (Place::of_path(path)?, version_of(&metadata))
            }
            Store::Uploaded { scratch, uploads } => uploads.upload(&*scratch.take().expect("appending made it"))?,
        };
        Ok(FinishedFile { place, version, checksum: contents.checksum.clone().finalize() })
    }
}

impl Write for StagedFile {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let mut contents = self.0.lock();
        if contents.buffer.len() + bytes.len() > BUFFER_BYTES {
            contents.append(bytes).map_err(|error| io::Error::other(error.boxed()))?;
        } else {
            contents.buffer.extend_from_slice(bytes);
            contents.bytes += bytes.len() as u64;
        }
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// Has the disk work while more rows are encoded, so that the sync at the end finds little left. Linux takes this
/// advice to start writing the dirty pages from `start` on, and keeps those in its cache.
#[cfg(target_os = "linux")]
fn start_writeback(file: &File, start: u64) {
    // Advice that is refused only makes the sync longer.
    let _ = rustix::fs::fadvise(file, start, None, rustix::fs::Advice::DontNeed);
}

#[cfg(not(target_os = "linux"))]
fn start_writeback(_: &File, _: u64) {}
