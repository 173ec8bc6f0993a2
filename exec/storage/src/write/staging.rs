//! The hidden folder of one write, and the files in it.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};

use parking_lot::Mutex;
use skep_catalog::DataFile;
use skep_common::{Error, Result};

use crate::Place;
use crate::store::version_of;

const BUFFER_BYTES: usize = 256 << 10;

/// Removes its folder when dropped, so a write that fails or is cancelled leaves nothing.
#[derive(Debug)]
pub(crate) struct Staging {
    folder: PathBuf,
    files: AtomicUsize,
    retained: AtomicBool,
}

impl Staging {
    pub fn new(folder: PathBuf) -> Arc<Self> {
        Arc::new(Self { folder, files: 0.into(), retained: false.into() })
    }

    pub fn new_file(self: &Arc<Self>) -> Result<StagedFile> {
        let path = self.folder.join(self.files.fetch_add(1, Ordering::Relaxed).to_string());
        fs::create_dir_all(&self.folder).map_err(write_failed)?;
        let contents =
            Contents { path, buffer: Vec::new(), bytes: 0, checksum: crc32fast::Hasher::new(), _folder: self.clone() };
        Ok(StagedFile(Arc::new(Mutex::new(contents))))
    }

    /// Makes the names of its files durable.
    pub fn sync(&self) -> Result<()> {
        let folders = self.folder.ancestors().take(2).filter(|_| self.files.load(Ordering::Relaxed) > 0);
        folders.into_iter().try_for_each(|folder| File::open(folder)?.sync_all()).map_err(write_failed)
    }

    /// From a commit until its files are published, they must survive even a shutdown.
    pub fn retain(&self) {
        self.retained.store(true, Ordering::Relaxed);
    }

    pub fn release(&self) {
        self.retained.store(false, Ordering::Relaxed);
    }
}

impl Drop for Staging {
    fn drop(&mut self) {
        // The next start-up collects whatever this leaves.
        if *self.files.get_mut() > 0 && !*self.retained.get_mut() {
            let _ = fs::remove_dir_all(&self.folder);
        }
    }
}

/// Clones write to the same file. It is open only while its buffer is emptied, so a write may have thousands.
#[derive(Clone)]
pub(crate) struct StagedFile(Arc<Mutex<Contents>>);

struct Contents {
    path: PathBuf,
    buffer: Vec<u8>,
    bytes: u64,
    checksum: crc32fast::Hasher,
    _folder: Arc<Staging>,
}

impl Contents {
    fn append(&mut self, more: &[u8]) -> io::Result<File> {
        let mut file = File::options().create(true).append(true).open(&self.path)?;
        for bytes in [&std::mem::take(&mut self.buffer), more] {
            self.checksum.update(bytes);
            file.write_all(bytes)?;
        }
        Ok(file)
    }
}

impl StagedFile {
    pub fn bytes(&self) -> u64 {
        self.0.lock().bytes
    }

    pub fn buffered_bytes(&self) -> usize {
        self.0.lock().buffer.capacity()
    }

    /// Makes the file durable, and describes it under the name that it should get.
    pub fn finish(self, name: String) -> Result<(Place, DataFile)> {
        let mut contents = self.0.lock();
        let metadata = contents
            .append(&[])
            .and_then(|file| file.sync_all().and_then(|()| file.metadata()))
            .map_err(write_failed)?;
        let checksum = Some(contents.checksum.clone().finalize());
        Ok((
            Place::of_path(&contents.path)?,
            DataFile { name, version: version_of(&metadata), checksum, ..DataFile::default() },
        ))
    }
}

impl Write for StagedFile {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let mut contents = self.0.lock();
        if contents.buffer.len() + bytes.len() > BUFFER_BYTES {
            contents.append(bytes).map_err(|cause| io::Error::other(write_failed(cause).boxed()))?;
        } else {
            contents.buffer.extend_from_slice(bytes);
        }
        contents.bytes += bytes.len() as u64;
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

fn write_failed(cause: io::Error) -> Error {
    Error::io("could not write a new file", &cause)
}
