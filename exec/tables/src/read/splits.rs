//! Cuts a scan's files into the pieces that threads and workers take one at a time.

use std::ops::{Range, RangeInclusive};
use std::sync::Arc;

use super::ScanFile;
use crate::layout::bucket_in_name;

/// A range of a file's bytes.
pub(super) type Split = (Arc<ScanFile>, Range<u64>);

const SPLITS_PER_THREAD: u64 = 32;
const SPLIT_BYTES: RangeInclusive<u64> = 1 << 20..=32 << 20;

/// A tapered split is at most this part of what is left for each thread.
const TAPER: u64 = 8;

#[derive(Clone, Copy)]
pub(super) enum Cutting {
    WholeFiles,
    /// Into splits of one size, for so many threads.
    Even(usize),
    /// The same, but the last splits get ever smaller, so that nobody waits long for a slow worker's last one.
    Tapered(usize),
}

pub(super) fn cut(files: &[Arc<ScanFile>], cutting: Cutting) -> Vec<Split> {
    let all_bytes: u64 = files.iter().map(|file| file.length).sum();
    let within_bounds = |bytes: u64| bytes.clamp(*SPLIT_BYTES.start(), *SPLIT_BYTES.end());
    let split_bytes = |bytes_left: u64| match cutting {
        Cutting::WholeFiles => u64::MAX,
        Cutting::Even(threads) => within_bounds(all_bytes / SPLITS_PER_THREAD / threads as u64),
        Cutting::Tapered(threads) => {
            within_bounds((all_bytes / SPLITS_PER_THREAD).min(bytes_left / TAPER) / threads as u64)
        }
    };
    let mut splits = Vec::new();
    let mut bytes_left = all_bytes;
    for file in files {
        let is_splittable = file.is_splittable();
        let mut start = 0;
        while start < file.length {
            let bytes = (file.length - start).min(if is_splittable { split_bytes(bytes_left) } else { u64::MAX });
            splits.push((Arc::clone(file), start..start + bytes));
            start += bytes;
            bytes_left -= bytes;
        }
    }
    splits
}

pub(super) fn bytes_of((_, range): &Split) -> u64 {
    range.end - range.start
}

/// Where a file's bucket goes among so many partitions.
pub(super) fn partition_of(file: &ScanFile, count: usize) -> usize {
    bucket_in_name(&file.record.name).unwrap_or(0) as usize % count
}
