//! The rows that a window works on at once, with what its calls need to know of them.

use std::ops::Range;
use std::sync::Arc;

use arrow::array::{Array, ArrayRef, BooleanArray, BooleanBufferBuilder, RecordBatch};
use arrow::buffer::BooleanBuffer;
use arrow::compute::filter;
use datafusion_common::Result;
use datafusion_execution::memory_pool::MemoryReservation;
use futures::TryStreamExt;
use itertools::Itertools;
use skep_common::BATCH_ROWS;
use skep_functions::Positional;

use super::{Window, WindowCall, WindowFunction};
use crate::Task;
use crate::runs::KeyChanges;
use crate::spill::{Stash, Stasher};
use crate::task::{evaluate, evaluate_all, unnamed};

/// Whole partitions, in order. Rows are numbered from its first. Only a few bits for each must stay in memory.
pub(super) struct Span {
    pub window: Arc<Window>,
    pub rows: Stash,
    /// Whether it is one partition of many batches, and not one batch.
    pub is_large: bool,
    /// The rows that begin a partition, and those that begin a run of peers.
    pub partition_starts: BooleanBuffer,
    peer_starts: BooleanBuffer,
    /// The only sort key, if a frame measures distances in it.
    pub keys: Stash,
    /// One for each call.
    pub inputs: Vec<CallInput>,
    /// The rows are worked through in these steps.
    stretches: Vec<Range<usize>>,
    _memory: Option<MemoryReservation>,
}

#[derive(Default)]
pub(super) struct CallInput {
    /// A call that ignores NULLs has only the rows that are not.
    pub arguments: Stash,
    /// Which those are.
    pub kept: Option<BooleanBuffer>,
    /// Those of `lag` or `lead`.
    pub defaults: Stash,
}

impl Span {
    pub fn of_batch(window: &Arc<Window>, batch: RecordBatch) -> Result<Self> {
        let mut builder = Builder::new(window, None);
        builder.add(&batch)?;
        let mut rows = Stash::default();
        rows.lend(batch);
        Ok(builder.finish(rows, None))
    }

    pub async fn of_partition(window: &Arc<Window>, rows: Stash, task: &Task) -> Result<Self> {
        let memory = task.reservation();
        // Those that ignore NULLs have a bit for each row, and as much again for counting them.
        memory.grow(rows.rows / 8 * (2 + 2 * window.calls.iter().filter(|call| skips_nulls(call)).count()));
        let mut builder = Builder::new(window, Some(Stasher::new(task.allowance(2 * task.threads()), task)));
        let mut batches = rows.read();
        while let Some(batch) = batches.try_next().await? {
            builder.add(&batch)?;
        }
        Ok(builder.finish(rows, Some(memory)))
    }

    /// Each stretch in turn, cut wherever a partition begins.
    pub fn by_partition(&self) -> impl Iterator<Item = Vec<Segment>> + Send {
        self.segments(&self.partition_starts)
    }

    /// The same, cut wherever a run of peers begins.
    pub fn by_peers(&self) -> impl Iterator<Item = Vec<Segment>> + Send {
        self.segments(&self.peer_starts)
    }

    fn segments<'a>(&'a self, peer_starts: &'a BooleanBuffer) -> impl Iterator<Item = Vec<Segment>> + Send {
        let ends = |starts: &'a BooleanBuffer| starts.set_indices().skip(1).chain([starts.len()]);
        let (mut partition_ends, mut peer_ends) = (ends(&self.partition_starts), ends(peer_starts));
        let (mut partition, mut peers) = (0..0, 0..0);
        self.stretches.iter().map(move |stretch| {
            let mut segments = Vec::new();
            let mut row = stretch.start;
            while row < stretch.end {
                if row == peers.end {
                    peers = row..peer_ends.next().unwrap_or(stretch.end);
                }
                if row == partition.end {
                    partition = row..partition_ends.next().unwrap_or(stretch.end);
                }
                let rows = row..peers.end.min(stretch.end);
                row = rows.end;
                segments.push(Segment { rows, peers: peers.clone(), partition: partition.clone() });
            }
            segments
        })
    }
}

/// Some adjacent rows, with all their peers and their whole partition.
pub(super) struct Segment {
    pub rows: Range<usize>,
    pub peers: Range<usize>,
    pub partition: Range<usize>,
}

fn skips_nulls(call: &WindowCall) -> bool {
    match call.function {
        WindowFunction::Positional(Positional::Edge { ignore_nulls, .. }) => ignore_nulls,
        WindowFunction::Positional(Positional::Shift { rows, ignore_nulls }) => ignore_nulls && rows != 0,
        _ => false,
    }
}

struct Builder {
    window: Arc<Window>,
    /// `None` for one batch.
    stasher: Option<Stasher>,
    partitions: KeyChanges,
    peers: KeyChanges,
    partition_starts: BooleanBufferBuilder,
    peer_starts: BooleanBufferBuilder,
    keys: Stash,
    inputs: Vec<(CallInput, BooleanBufferBuilder)>,
    stretches: Vec<Range<usize>>,
}

impl Builder {
    fn new(window: &Arc<Window>, stasher: Option<Stasher>) -> Self {
        Self {
            window: Arc::clone(window),
            stasher,
            partitions: KeyChanges::default(),
            peers: KeyChanges::default(),
            partition_starts: BooleanBufferBuilder::new(0),
            peer_starts: BooleanBufferBuilder::new(0),
            keys: Stash::default(),
            inputs: window.calls.iter().map(|_| (CallInput::default(), BooleanBufferBuilder::new(0))).collect(),
            stretches: Vec::new(),
        }
    }

    fn add(&mut self, batch: &RecordBatch) -> Result<()> {
        let (window, rows) = (&self.window, batch.num_rows());
        let own = self.peer_starts.len()..self.peer_starts.len() + rows;
        self.stretches.extend(own.clone().step_by(BATCH_ROWS).map(|start| start..own.end.min(start + BATCH_ROWS)));

        let partition_starts = self.partitions.starts(&evaluate_all(&window.partition_by, batch)?, rows)?;
        let keys: Vec<_> = window.order_by.iter().map(|key| evaluate(&key.expr, batch)).try_collect()?;
        self.peer_starts.append_buffer(&(&self.peers.starts(&keys, rows)? | &partition_starts));
        self.partition_starts.append_buffer(&partition_starts);

        let mut keep = |stash: &mut Stash, columns: Vec<ArrayRef>| match &mut self.stasher {
            Some(stasher) => stash.push(&unnamed(columns)?, stasher),
            None => unnamed(columns).map(|batch| stash.lend(batch)),
        };
        if window.calls.iter().any(|call| call.frame.measures_distances()) {
            keep(&mut self.keys, keys)?;
        }
        for (call, (input, kept)) in window.calls.iter().zip(&mut self.inputs) {
            let mut arguments = match (&call.function, &call.arguments[..]) {
                (_, []) => continue,
                (WindowFunction::Positional(Positional::Shift { .. }), [value, _, default]) => {
                    keep(&mut input.defaults, vec![evaluate(default, batch)?])?;
                    vec![evaluate(value, batch)?]
                }
                (_, arguments) => evaluate_all(arguments, batch)?,
            };
            if skips_nulls(call) {
                let valid = arguments[0].logical_nulls().map_or(BooleanBuffer::new_set(rows), |it| it.into_inner());
                kept.append_buffer(&valid);
                arguments = vec![filter(&arguments[0], &BooleanArray::new(valid, None))?];
            }
            keep(&mut input.arguments, arguments)?;
        }
        Ok(())
    }

    fn finish(mut self, rows: Stash, memory: Option<MemoryReservation>) -> Span {
        let input = |(input, mut kept): (CallInput, BooleanBufferBuilder)| CallInput {
            kept: (!kept.is_empty()).then(|| kept.finish()),
            ..input
        };
        Span {
            window: self.window,
            rows,
            is_large: self.stasher.is_some(),
            partition_starts: self.partition_starts.finish(),
            peer_starts: self.peer_starts.finish(),
            keys: self.keys,
            inputs: self.inputs.into_iter().map(input).collect(),
            stretches: self.stretches,
            _memory: memory,
        }
    }
}
