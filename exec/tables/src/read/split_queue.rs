//! Hands out a scan's splits, and has the next few on their way while the present ones are decoded.

use std::collections::{HashMap, VecDeque};
use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use arrow::array::RecordBatch;
use datafusion_execution::memory_pool::MemoryReservation;
use parking_lot::Mutex;
use skep_common::Result;
use skep_files::{Fetch, Latency, OpenFile, Place};
use skep_formats::Prefetch;
use skep_operators::Metrics;
use skep_runtime::Urgency;

use super::splits::{Split, bytes_of};
use super::supply::{Answer, Supply};
use super::{FileRows, ReadPlan};

/// How many splits of remote files are fetched ahead for each partition, at least.
const SPLITS_AHEAD: usize = 6;
/// Small splits are decoded in far less time than a request takes, so more of them are fetched: about this much of the
/// files for each partition, unless that makes too many in all.
const BYTES_AHEAD: u64 = 64 << 20;
const MOST_SMALL_SPLITS_AHEAD: u64 = 64;

/// How many of these splits to fetch ahead for so many partitions.
pub(super) fn depth_for(splits: &[Split], partitions: usize) -> usize {
    let usual = splits.iter().map(bytes_of).sum::<u64>() / splits.len().max(1) as u64;
    let small = (BYTES_AHEAD * partitions as u64 / usual.max(1)).min(MOST_SMALL_SPLITS_AHEAD);
    (SPLITS_AHEAD * partitions).max(small as usize)
}

/// The first splits of a scan, fetched while it waits for the joins above it. Their own readers find the bytes there.
#[derive(Default)]
pub(super) struct HeadStart(Mutex<HashMap<(Place, u64), Box<Opened>>>);

impl HeadStart {
    /// A split that fails starts again in its turn, and the error is reported then.
    pub fn fetch(&self, plan: &Arc<ReadPlan>, splits: &[Split]) {
        // Opening a file that has deletes loads them, which its own reader would do again.
        for split in splits.iter().filter(|(file, _)| file.deletes.is_none() && file.partition.acid.is_none()) {
            let mut reader = SplitReader { split: split.clone(), opened: None, early: None };
            if reader.fetch(plan, Urgency::Early).is_ok() {
                self.0.lock().extend(reader.opened.map(|opened| (key_of(split), opened)));
            }
        }
    }

    /// Frees what was fetched for any other split.
    pub fn keep_only(&self, splits: &[Split]) {
        let mut fetched = self.0.lock();
        if !fetched.is_empty() {
            *fetched = splits.iter().filter_map(|split| fetched.remove_entry(&key_of(split))).collect();
        }
    }

    fn take(&self, split: &Split) -> Option<Box<Opened>> {
        let mut fetched = self.0.lock();
        if fetched.is_empty() { None } else { fetched.remove(&key_of(split)) }
    }
}

fn key_of((file, range): &Split) -> (Place, u64) {
    (file.storage_place().clone(), range.start)
}

/// The partitions that share one also share what it fetches ahead, so none hoards work that another could do.
pub(super) struct SplitQueue {
    plan: Arc<ReadPlan>,
    waiting: Mutex<VecDeque<Arc<Mutex<SplitReader>>>>,
    /// For how many partitions it fetches ahead.
    fetches_for: usize,
    /// How many splits are fetched ahead.
    depth: AtomicUsize,
    /// On a worker, where more splits come from.
    supply: Option<Mutex<Supply>>,
}

enum Next {
    Split(SplitReader),
    Awaited(Answer),
    Done,
}

impl SplitQueue {
    pub fn new(plan: &Arc<ReadPlan>, fetches_for: usize, supply: Option<Supply>) -> Self {
        Self {
            plan: Arc::clone(plan),
            waiting: Mutex::default(),
            fetches_for,
            depth: 0.into(),
            supply: supply.map(Mutex::new),
        }
    }

    pub fn add(&self, splits: Vec<Split>, head_start: &HeadStart) {
        if splits.iter().any(|(file, _)| self.plan.snapshot.latency(file) == Latency::High) {
            self.depth.store(depth_for(&splits, self.fetches_for), Relaxed);
        }
        let reader = |split| Arc::new(Mutex::new(SplitReader { early: head_start.take(&split), split, opened: None }));
        self.waiting.lock().extend(splits.into_iter().map(reader));
    }

    fn take(&self) -> Result<Next> {
        let Some(supply) = &self.supply else { return Ok(self.pop().map_or(Next::Done, Next::Split)) };
        let mut supply = supply.lock();
        if let Some(splits) = supply.arrived()? {
            self.add(splits, &HeadStart::default());
        }
        let next = self.pop();
        if self.waiting.lock().len() < self.fetches_for.max(1) + self.depth.load(Relaxed) {
            supply.ask(|| self.waiting_bytes());
        }
        Ok(next.map(Next::Split).or_else(|| supply.awaited().map(Next::Awaited)).unwrap_or(Next::Done))
    }

    fn pop(&self) -> Option<SplitReader> {
        let next = self.waiting.lock().pop_front()?;
        let mut next = next.lock();
        Some(SplitReader { split: next.split.clone(), opened: next.opened.take(), early: next.early.take() })
    }

    fn waiting_bytes(&self) -> u64 {
        let waiting = self.waiting.lock().clone();
        waiting.iter().map(|reader| bytes_of(&reader.lock().split)).sum()
    }

    /// Takes each of the next splits as far as it goes without waiting.
    pub fn fetch_ahead(&self) {
        for position in 0..self.depth.load(Relaxed) {
            let Some(upcoming) = self.waiting.lock().get(position).cloned() else { return };
            if let Some(mut upcoming) = upcoming.try_lock()
                && upcoming.fetch(&self.plan, Urgency::Ahead).is_err()
            {
                // It starts again in its turn, and the error is reported then.
                upcoming.opened = None;
            }
        }
    }
}

pub(super) struct SplitReader {
    pub split: Split,
    opened: Option<Box<Opened>>,
    /// Holds what the head start fetched, until this reader does.
    early: Option<Box<Opened>>,
}

struct Opened {
    file: OpenFile,
    prefetch: Prefetch,
    /// Made once the footer or the first block is there.
    rows: Option<FileRows>,
}

impl SplitReader {
    /// Starts what is due, and gives what the next batch would wait for.
    pub fn fetch(&mut self, plan: &Arc<ReadPlan>, urgency: Urgency) -> Result<Option<Fetch>> {
        let (file, range) = &self.split;
        let opened = match &mut self.opened {
            Some(opened) => opened,
            None => {
                let open_file =
                    self.early.as_ref().map_or_else(|| plan.snapshot.open(file), |early| Ok(early.file.clone()))?;
                let prefetch = file.partition.format.prefetch(&open_file, range);
                self.opened.insert(Box::new(Opened { file: open_file, prefetch, rows: None }))
            }
        };
        if let Some(pending) = opened.prefetch.poll(urgency) {
            return Ok(Some(pending));
        }
        let rows = match &mut opened.rows {
            Some(rows) => rows,
            None if urgency != Urgency::Now && !opened.prefetch.is_ready() => return Ok(None),
            None => opened.rows.insert(FileRows::of_open_file(plan, file, opened.file.clone(), range.clone())?),
        };
        let pending = rows.fetch(urgency);
        self.early = None;
        pending
    }

    fn rows(&self) -> Option<&FileRows> {
        self.opened.as_ref()?.rows.as_ref()
    }

    /// Call it once [`Self::fetch`] has nothing to wait for now.
    pub fn next_batch(&mut self) -> Option<Result<RecordBatch>> {
        self.opened.as_mut().and_then(|opened| opened.rows.as_mut()).expect("the split was fetched").next()
    }
}

/// One partition's way through a queue.
pub(super) struct SplitCursor {
    queue: Arc<SplitQueue>,
    current: Option<SplitReader>,
    metrics: Arc<Metrics>,
    /// The length of the split that was begun last.
    begun: u64,
    /// Covers the reader, and the pages that its last batch points into.
    memory: MemoryReservation,
}

pub(super) enum Progress {
    /// It is empty if none of its rows passed.
    Batch(RecordBatch),
    Waiting(Fetch),
    /// For the coordinator to send more splits.
    Starved(Answer),
    Done,
}

impl SplitCursor {
    pub fn new(queue: Arc<SplitQueue>, metrics: Arc<Metrics>, memory: MemoryReservation) -> Self {
        Self { queue, current: None, metrics, begun: 0, memory }
    }

    /// Decodes on the calling thread.
    pub fn advance(&mut self) -> Result<Progress> {
        loop {
            let reader = match &mut self.current {
                Some(reader) => reader,
                None => {
                    let reader = match self.queue.take()? {
                        Next::Split(reader) => reader,
                        Next::Awaited(answer) => return Ok(Progress::Starved(answer)),
                        Next::Done => return Ok(Progress::Done),
                    };
                    self.metrics.count_file_bytes(std::mem::replace(&mut self.begun, bytes_of(&reader.split)));
                    self.current.insert(reader)
                }
            };
            let pending = reader.fetch(&self.queue.plan, Urgency::Now)?;
            self.queue.fetch_ahead();
            if let Some(fetch) = pending {
                return Ok(Progress::Waiting(fetch));
            }
            match reader.next_batch() {
                Some(batch) => {
                    let batch = batch?;
                    let columns = batch.columns().iter().map(|column| column.get_buffer_memory_size());
                    self.memory.resize(reader.rows().map_or(0, FileRows::held_bytes) + columns.sum::<usize>());
                    return Ok(Progress::Batch(batch));
                }
                None => {
                    self.metrics.count_examined(reader.rows().map_or(0, |rows| rows.rows_examined));
                    self.current = None;
                }
            }
        }
    }
}
