//! Computes a call over a large partition on all threads, a part of the rows each, where that gives the same results.

use std::sync::Arc;

use arrow::array::ArrayRef;
use arrow::datatypes::DataType;
use datafusion_common::Result;
use datafusion_execution::memory_pool::MemoryReservation;
use datafusion_expr::EmitTo;
use futures::{FutureExt, StreamExt, TryStreamExt, stream};
use skep_common::{BATCH_BYTES, BATCH_ROWS};
use skep_functions::{AnyFold, Positional};

use super::aggregates::Head;
use super::span::{PART_STRETCHES, Part, Span};
use super::{Edge, Results, WindowCall, WindowFunction, result_type, results};
use crate::Task;
use crate::parallel::{Job, in_order, job};

/// The most that a result of fixed width, or a view of a text, takes.
const RESULT_BYTES: usize = 16;

/// One call's parts, and the room for those that are under way.
pub(super) struct InParts {
    span: Arc<Span>,
    call: usize,
    at_once: usize,
    task: Task,
    _memory: MemoryReservation,
}

impl InParts {
    /// `None` if the call has to go through the rows in order, or if there are no rows, threads or memory to gain by.
    pub fn of(span: &Arc<Span>, call: usize, task: &Task) -> Option<Self> {
        let input = &span.inputs[call];
        let batch_bytes = input.arguments.largest_batch_bytes + input.defaults.largest_batch_bytes;
        let has_small_results = match result_type(&span.window, call, task) {
            // A view shares its text with the batch that it was taken from, however far away that is.
            DataType::Utf8View => {
                matches!(span.window.calls[call].function, WindowFunction::Positional(_))
                    && batch_bytes <= BATCH_BYTES / 4
            }
            ty => ty.is_primitive() || *ty == DataType::Boolean,
        };
        let part_bytes = PART_STRETCHES * (batch_bytes + BATCH_ROWS * RESULT_BYTES);
        let at_once = (task.allowance(2 * span.inputs.len()) / part_bytes).min(task.threads() + 1);
        let gains = span.parts.len() > 1 && task.threads() > 1 && at_once > 1;
        if !(gains && has_small_results && can_start_anywhere(&span.window.calls[call])) {
            return None;
        }
        let memory = task.reserve_if_free(at_once * part_bytes)?;
        Some(Self { span: Arc::clone(span), call, at_once, task: task.clone(), _memory: memory })
    }

    pub async fn emit(&self, output: &mut Results) -> Result<()> {
        let heads = self.heads().await?;
        let (span, call, task) = (Arc::clone(&self.span), self.call, self.task.clone());
        let compute = move |(index, head): (usize, Option<Head>)| -> Result<Job<Vec<ArrayRef>>> {
            let (span, task) = (Arc::clone(&span), task.clone());
            Ok(async move { results(&span, &span.parts[index], head, call, &task).try_collect().await }.boxed())
        };
        let jobs = stream::iter(heads.into_iter().enumerate().map(compute)).boxed();
        let mut parts = in_order(jobs, self.at_once, &self.task);
        while let Some(pieces) = parts.try_next().await? {
            for piece in pieces {
                output.emit(piece).await;
            }
        }
        Ok(())
    }

    /// Where an aggregate's frames begin with the partition: for each part, the state of rows that all its frames have.
    async fn heads(&self) -> Result<Vec<Option<Head>>> {
        let (call, parts) = (&self.span.window.calls[self.call], &self.span.parts);
        let (WindowFunction::Aggregate { fold, .. }, Edge::Partition) = (&call.function, call.frame.first) else {
            return Ok(vec![None; parts.len()]);
        };
        let mut jobs = Vec::new();
        for index in 0..parts.len() {
            let (span, fold, call) = (Arc::clone(&self.span), Arc::clone(fold), self.call);
            jobs.push(job(move || state_of(fold.as_ref(), &span, call, &span.parts[index])));
        }
        let mut states = in_order(stream::iter(jobs).boxed(), self.at_once, &self.task);
        let mut heads: Vec<Head> = Vec::new();
        while let Some(state) = states.try_next().await? {
            let mut total = fold.grouped();
            for state in heads.last().map(|head| &head.state).into_iter().chain([&state]) {
                total.merge_batch(state, &[0], 1)?;
            }
            heads.push(Head { rows: parts[heads.len()].rows.end, state: total.state(EmitTo::All)? });
        }
        let longest_within = |part: &Part| {
            let shortest_frame = match call.frame.last {
                Edge::Rows(rows) => (part.rows.start + 1).saturating_add_signed(rows),
                Edge::Peers => part.peers.end,
                Edge::Partition | Edge::Distance(_) => part.partition.end,
            };
            heads[..heads.partition_point(|head| head.rows <= shortest_frame)].last().cloned()
        };
        Ok(parts.iter().map(longest_within).collect())
    }
}

/// Whether a part's results can be found without going through the rows before it.
fn can_start_anywhere(WindowCall { function, frame, .. }: &WindowCall) -> bool {
    match function {
        WindowFunction::Positional(Positional::Ranking(_) | Positional::Shift { .. }) => true,
        _ if frame.measures_distances() => false,
        WindowFunction::Positional(Positional::Edge { .. }) => true,
        WindowFunction::Aggregate { fold, distinct } => {
            let has_cheap_start = match (frame.first, frame.last) {
                (Edge::Partition, _) => true,
                (Edge::Rows(first), Edge::Rows(last)) => last.abs_diff(first) <= BATCH_ROWS,
                _ => false,
            };
            has_cheap_start && fold.is_exact() && !distinct
        }
    }
}

fn state_of(fold: &dyn AnyFold, span: &Span, call: usize, part: &Part) -> Result<Vec<ArrayRef>> {
    let mut state = fold.whole();
    let mut next = part.rows.start;
    while next < part.rows.end {
        let (rows, batch) = span.inputs[call].arguments.batch_at(next)?;
        let count = rows.end.min(part.rows.end) - next;
        state.update_batch(batch.slice(next - rows.start, count).columns())?;
        next += count;
    }
    state.state()?.iter().map(|value| value.to_array()).collect()
}
