//! The rows that a window works on at once, with what its calls need to know of them.

use std::ops::Range;
use std::sync::Arc;

use arrow::array::{Array, ArrayRef, BooleanArray, BooleanBufferBuilder, RecordBatch};
use arrow::buffer::BooleanBuffer;
use arrow::compute::filter;
use arrow::util::bit_iterator::BitIndexIterator;
use datafusion_common::Result;
use datafusion_common::tree_node::TreeNode;
use datafusion_execution::memory_pool::MemoryReservation;
use futures::{StreamExt, TryStreamExt};
use itertools::{Itertools, izip};
use skep_common::BATCH_ROWS;
use skep_functions::Positional;

use super::offsets::KeptRows;
use super::{Window, WindowCall, WindowFunction};
use crate::Task;
use crate::parallel::{in_order, job};
use crate::runs::KeyChanges;
use crate::spill::{Stash, Stasher};
use crate::task::{evaluate, evaluate_all, unnamed};

pub(super) const PART_STRETCHES: usize = 4;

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
    /// A large span cut up for several threads.
    pub parts: Vec<Part>,
    _memory: Option<MemoryReservation>,
}

/// Some adjacent stretches, with what it takes to begin at the first.
#[derive(Default)]
pub(super) struct Part {
    stretches: Range<usize>,
    pub rows: Range<usize>,
    /// Those of its first row. In a whole span they are empty, and are found like all the others.
    pub peers: Range<usize>,
    pub partition: Range<usize>,
    /// How many runs of peers have begun before its first row.
    pub earlier_runs: usize,
}

#[derive(Default)]
pub(super) struct CallInput {
    /// A call that ignores NULLs has only the rows that are not.
    pub arguments: Arc<Stash>,
    /// Which those are.
    pub kept: KeptRows,
    /// Those of `lag` or `lead`.
    pub defaults: Stash,
}

impl Span {
    pub fn of_batch(window: &Arc<Window>, batch: RecordBatch) -> Result<Self> {
        let mut builder = Builder::new(window, None);
        builder.add(Evaluated::of(window, &batch)?)?;
        let mut rows = Stash::default();
        rows.lend(batch);
        Ok(builder.finish(rows, None))
    }

    pub async fn of_partition(window: &Arc<Window>, rows: Stash, task: &Task) -> Result<Self> {
        let memory = task.reservation();
        // Those that ignore NULLs have a bit for each row, and as much again for counting them.
        memory.grow(rows.rows / 8 * (2 + 2 * window.calls.iter().filter(|call| skips_nulls(call)).count()));
        let mut builder = Builder::new(window, Some(Stasher::new(task.allowance(2 * task.threads()), task)));
        let room = task.allowance(2 * task.threads()) / rows.largest_batch_bytes.max(1);
        let at_once = if is_volatile(window)? { 1 } else { task.threads().min(room) };
        let evaluate = {
            let window = Arc::clone(window);
            move |batch: Result<RecordBatch>| {
                let (window, batch) = (Arc::clone(&window), batch?);
                job(move || Evaluated::of(&window, &batch))
            }
        };
        let mut batches = in_order(rows.read().map(evaluate).boxed(), at_once, task);
        while let Some(batch) = batches.try_next().await? {
            builder.add(batch)?;
        }
        Ok(builder.finish(rows, Some(memory)))
    }

    pub fn whole(&self) -> Part {
        Part { stretches: 0..self.stretches.len(), rows: 0..self.rows.rows, ..Part::default() }
    }

    /// Each stretch of a part in turn, cut wherever a partition begins.
    pub fn by_partition<'a>(&'a self, part: &'a Part) -> impl Iterator<Item = Vec<Segment>> + Send {
        self.segments(part, &self.partition_starts, part.partition.clone())
    }

    /// The same, cut wherever a run of peers begins.
    pub fn by_peers<'a>(&'a self, part: &'a Part) -> impl Iterator<Item = Vec<Segment>> + Send {
        self.segments(part, &self.peer_starts, part.peers.clone())
    }

    fn segments<'a>(
        &'a self,
        part: &'a Part,
        peer_starts: &'a BooleanBuffer,
        mut peers: Range<usize>,
    ) -> impl Iterator<Item = Vec<Segment>> + Send {
        let mut partition = part.partition.clone();
        let mut partition_ends = ends_after(&self.partition_starts, partition.end);
        let mut peer_ends = ends_after(peer_starts, peers.end);
        self.stretches[part.stretches.clone()].iter().map(move |stretch| {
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

/// Where each run ends that is not over by this row.
fn ends_after(starts: &BooleanBuffer, row: usize) -> impl Iterator<Item = usize> + Send {
    let next = starts.len().min(row + 1);
    let later = BitIndexIterator::new(starts.values(), starts.offset() + next, starts.len() - next);
    later.map(move |start| next + start).chain([starts.len()])
}

/// Cuts up one partition.
fn parts(stretches: &[Range<usize>], peer_starts: &BooleanBuffer) -> Vec<Part> {
    let (mut peers, mut runs) = (0..0, 0);
    let part = |first: usize| {
        let own = first..stretches.len().min(first + PART_STRETCHES);
        let rows = stretches[first].start..stretches[own.end - 1].end;
        if rows.start >= peers.end {
            let start = (peers.end..=rows.start).rfind(|&row| peer_starts.value(row)).unwrap_or(peers.end);
            peers = start..ends_after(peer_starts, rows.start).next().unwrap_or(rows.end);
        }
        let earlier_runs = runs;
        runs += peer_starts.slice(rows.start, rows.len()).count_set_bits();
        Part { stretches: own, rows, peers: peers.clone(), partition: 0..peer_starts.len(), earlier_runs }
    };
    (0..stretches.len()).step_by(PART_STRETCHES).map(part).collect()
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

/// A seeded `rand` must see the rows in order.
fn is_volatile(window: &Window) -> Result<bool> {
    let arguments = window.calls.iter().flat_map(|call| &call.arguments);
    let volatile = arguments.map(|argument| argument.exists(|node| Ok(node.is_volatile_node())));
    volatile.process_results(|mut volatile| volatile.any(|it| it))
}

/// A window's expressions over one batch.
struct Evaluated {
    rows: usize,
    partition_keys: Vec<ArrayRef>,
    order_keys: Vec<ArrayRef>,
    /// Those of each call.
    arguments: Vec<Vec<ArrayRef>>,
}

impl Evaluated {
    fn of(window: &Window, batch: &RecordBatch) -> Result<Self> {
        Ok(Self {
            rows: batch.num_rows(),
            partition_keys: evaluate_all(&window.partition_by, batch)?,
            order_keys: window.order_by.iter().map(|key| evaluate(&key.expr, batch)).try_collect()?,
            arguments: window.calls.iter().map(|call| evaluate_all(&call.arguments, batch)).try_collect()?,
        })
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

    fn add(&mut self, Evaluated { rows, partition_keys, order_keys: keys, arguments }: Evaluated) -> Result<()> {
        let window = &self.window;
        let own = self.peer_starts.len()..self.peer_starts.len() + rows;
        self.stretches.extend(own.clone().step_by(BATCH_ROWS).map(|start| start..own.end.min(start + BATCH_ROWS)));

        let partition_starts = self.partitions.starts(&partition_keys, rows)?;
        self.peer_starts.append_buffer(&(&self.peers.starts(&keys, rows)? | &partition_starts));
        self.partition_starts.append_buffer(&partition_starts);

        let mut keep = |stash: &mut Stash, columns: Vec<ArrayRef>| match &mut self.stasher {
            Some(stasher) => stash.push(&unnamed(columns)?, stasher),
            None => unnamed(columns).map(|batch| stash.lend(batch)),
        };
        if window.calls.iter().any(|call| call.frame.measures_distances()) {
            keep(&mut self.keys, keys)?;
        }
        for (call, arguments, (input, kept)) in izip!(&window.calls, arguments, &mut self.inputs) {
            let mut arguments = match (&call.function, &arguments[..]) {
                (_, []) => continue,
                (WindowFunction::Positional(Positional::Shift { .. }), [value, _, default]) => {
                    keep(&mut input.defaults, vec![Arc::clone(default)])?;
                    vec![Arc::clone(value)]
                }
                _ => arguments,
            };
            if skips_nulls(call) {
                let valid = arguments[0].logical_nulls().map_or(BooleanBuffer::new_set(rows), |it| it.into_inner());
                kept.append_buffer(&valid);
                arguments = vec![filter(&arguments[0], &BooleanArray::new(valid, None))?];
            }
            keep(Arc::make_mut(&mut input.arguments), arguments)?;
        }
        Ok(())
    }

    fn finish(mut self, rows: Stash, memory: Option<MemoryReservation>) -> Span {
        let input = |(input, mut kept): (CallInput, BooleanBufferBuilder)| CallInput {
            kept: KeptRows::of((!kept.is_empty()).then(|| kept.finish())),
            ..input
        };
        let (is_large, peer_starts) = (self.stasher.is_some(), self.peer_starts.finish());
        Span {
            window: self.window,
            rows,
            is_large,
            parts: if is_large { parts(&self.stretches, &peer_starts) } else { Vec::new() },
            partition_starts: self.partition_starts.finish(),
            peer_starts,
            keys: self.keys,
            inputs: self.inputs.into_iter().map(input).collect(),
            stretches: self.stretches,
            _memory: memory,
        }
    }
}
