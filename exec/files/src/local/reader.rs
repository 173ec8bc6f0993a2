//! Reads a local file, and verifies the checksums that Hadoop may keep beside it.

use std::fs::File;
use std::io;
use std::os::unix::fs::FileExt;
use std::path::Path;

use skep_common::{Error, FileVersion, Result};

use super::checksum_file::ChecksumFile;
use super::version_of;
use crate::Place;
use crate::open_file::{OpenFile, Reader, changed};

pub(crate) struct LocalFile {
    file: File,
    checksums: Option<ChecksumFile>,
}

pub(super) fn open(place: &Place, version: &FileVersion, fallback: Option<&Path>) -> Result<OpenFile> {
    let current = match File::open(place.as_str()) {
        Ok(file) => Some((version_of(&file.metadata()?), file)),
        Err(cause) if cause.kind() == io::ErrorKind::NotFound => None,
        Err(cause) => return Err(Error::io(format_args!("could not open \"{place}\""), &cause)),
    };
    let retired = || Some((version.clone(), File::open(fallback?).ok()?));
    let is_as_listed = current.as_ref().is_some_and(|(found, _)| found == version);
    let (version, file) = match current {
        Some(current) if is_as_listed => current,
        // A new link changes the inode's time, and a worker may see another inode. Caches go by what was found.
        other => retired().or(other.filter(|(found, _)| found.resembles(version))).ok_or_else(|| changed(place))?,
    };
    let is_retired = !is_as_listed && fallback.is_some_and(Path::exists);
    let checksums = if is_retired { None } else { ChecksumFile::beside(place, version.bytes) };
    Ok(OpenFile::new(place, version, Reader::Local(LocalFile { file, checksums })))
}

/// For a file that has no name here. Errors call it `place`.
pub(crate) fn open_unnamed(file: &File, place: &Place) -> Result<OpenFile> {
    let reader = Reader::Local(LocalFile { file: file.try_clone()?, checksums: None });
    Ok(OpenFile::new(place, version_of(&file.metadata()?), reader))
}

impl LocalFile {
    /// Reads into memory that need not be cleared first. `None` if [`Self::read_at`] has more to do or to report.
    pub fn read_unverified(&self, position: u64, length: usize) -> Option<Vec<u8>> {
        if self.checksums.is_some() || length == 0 {
            return None;
        }
        let mut bytes = Vec::with_capacity(length);
        rustix::io::pread(&self.file, rustix::buffer::spare_capacity(&mut bytes), position).ok()?;
        Some(bytes).filter(|bytes| bytes.len() == length)
    }

    /// Fills the buffer.
    pub fn read_at(&self, opened: &OpenFile, position: u64, buffer: &mut [u8]) -> Result<()> {
        let Some(checksums) = &self.checksums else {
            return read_exactly(&self.file, opened.place(), position, buffer);
        };
        let range = checksums.chunks_around(position..position + buffer.len() as u64, opened.version().bytes);
        let mut chunks = vec![0; (range.end - range.start) as usize];
        read_exactly(&self.file, opened.place(), range.start, &mut chunks)?;
        checksums.verify(opened.place(), range.start, &chunks)?;
        buffer.copy_from_slice(&chunks[(position - range.start) as usize..][..buffer.len()]);
        Ok(())
    }
}

/// `file` holds the contents of `place`.
pub(crate) fn read_exactly(file: &File, place: &Place, position: u64, buffer: &mut [u8]) -> Result<()> {
    file.read_exact_at(buffer, position).map_err(|cause| match cause.kind() {
        io::ErrorKind::UnexpectedEof => changed(place),
        _ => Error::io(format_args!("could not read \"{place}\""), &cause),
    })
}
