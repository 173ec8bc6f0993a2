//! An aggregate over each row's frame.

use std::iter::repeat_n;
use std::ops::Range;
use std::sync::Arc;

use arrow::array::{Array, ArrayRef, UInt32Array};
use datafusion_common::{DataFusionError, Result};
use datafusion_expr::EmitTo;
use itertools::Itertools;
use skep_common::BATCH_BYTES;
use skep_functions::{AnyFold, FrameInput, Slider};

use super::distinct::{with_previous_rows, without_repeats};
use super::span::{CallInput, Part, Span};
use super::{Edge, Frame, Results, emit_taken};
use crate::Task;
use crate::aggregate::Overflow;
use crate::cooperate::cooperate;
use crate::spill::Stash;

/// The first rows of a partition, with their saved state.
#[derive(Clone)]
pub(super) struct Head {
    pub rows: usize,
    pub state: Vec<ArrayRef>,
}

pub(super) struct FramedAggregate<'a> {
    fold: &'a dyn AnyFold,
    frame: Frame,
    span: &'a Span,
    part: &'a Part,
    task: &'a Task,
    /// Those of a DISTINCT call are followed by each row's previous occurrence.
    arguments: Arc<Stash>,
    distinct: bool,
}

impl<'a> FramedAggregate<'a> {
    pub async fn new(
        fold: &'a dyn AnyFold,
        distinct: bool,
        frame: Frame,
        (span, part): (&'a Span, &'a Part),
        input: &CallInput,
        task: &'a Task,
    ) -> Result<Self> {
        let arguments = if distinct {
            Arc::new(with_previous_rows(&input.arguments, span, task).await?)
        } else {
            Arc::clone(&input.arguments)
        };
        Ok(Self { fold, frame, span, part, task, arguments, distinct })
    }

    /// All frames begin with the rows of `head`.
    pub async fn emit(&self, head: Option<Head>, output: &mut Results) -> Result<()> {
        match (self.frame.first, self.frame.last) {
            (Edge::Partition, Edge::Partition) if !self.span.is_large => self.emit_totals(output).await,
            (Edge::Partition, Edge::Partition) if head.is_none() => self.emit_frames(None, output).await,
            _ => self.emit_frames(Some(self.slider(head)?), output).await,
        }
    }

    /// The partitions of one batch, as the groups of a GROUP BY.
    async fn emit_totals(&self, output: &mut Results) -> Result<()> {
        let mut count = 0;
        let groups = self.span.partition_starts.iter().map(|is_start| {
            count += usize::from(is_start);
            count - 1
        });
        let groups = groups.collect_vec();
        let mut totals = self.fold.grouped();
        totals.update_batch(&self.counted_at(0, 0)?.1, &groups, None, count)?;
        let positions = UInt32Array::from_iter_values(groups.into_iter().map(|group| group as u32));
        emit_taken(&totals.evaluate(EmitTo::All)?, &positions, output).await
    }

    /// The arguments of a row's batch, as they count in a frame that begins at `start`.
    fn counted_at(&self, row: usize, start: usize) -> Result<(Range<usize>, Vec<ArrayRef>)> {
        let (rows, batch) = self.arguments.batch_at(row)?;
        let columns = batch.columns().to_vec();
        Ok((rows, if self.distinct { without_repeats(columns, start)? } else { columns }))
    }

    fn slider(&self, head: Option<Head>) -> Result<Box<dyn Slider>> {
        // A frame that starts with its partition counts each value's first row, wherever it ends.
        let drops_repeats = self.distinct && self.frame.first == Edge::Partition;
        let (arguments, cancel) = (Arc::clone(&self.arguments), self.span.window.cancel.clone());
        let batch_at = move |row| {
            cancel.check().map_err(|error| DataFusionError::External(error.boxed()))?;
            let (rows, batch) = arguments.batch_at(row)?;
            let columns = batch.columns().to_vec();
            Ok((rows, if drops_repeats { without_repeats(columns, 0)? } else { columns }))
        };
        // Only a state that grows is better off without a slider, and then only when it is large.
        let allowance = self.task.allowance(2 * self.task.threads()).max(BATCH_BYTES);
        let input = FrameInput {
            batch_at: Box::new(batch_at),
            most_bytes: if self.fold.grows() { allowance } else { usize::MAX },
        };
        match head {
            Some(head) => self.fold.slider_after(input, head.rows, &head.state),
            None if self.distinct && !drops_repeats => Ok(self.fold.distinct_slider(input)),
            None => Ok(self.fold.slider(input)),
        }
    }

    /// With no slider, or once its states are too large, each frame is aggregated afresh.
    async fn emit_frames(&self, mut slider: Option<Box<dyn Slider>>, output: &mut Results) -> Result<()> {
        // The frame of the last stretch's last row, with its result.
        let mut latest: Option<(Range<usize>, ArrayRef)> = None;
        for frames in self.frame.of_rows(self.span, self.part)? {
            let (frames, repeats) = self.without_repeated_frames(frames?);
            let mut done = 0;
            while done < frames.len() {
                let known = latest.take().filter(|(frame, _)| *frame == frames[done]).map(|(_, result)| result);
                let slid = match (known, &mut slider) {
                    (None, Some(slider)) => slider.slide(&frames[done..])?,
                    (known, _) => known,
                };
                let results = match slid {
                    Some(results) => results,
                    None => {
                        slider = None;
                        self.total(frames[done].clone()).await?
                    }
                };
                let own = done..done + results.len();
                done = own.end;
                latest = self.shares_results().then(|| (frames[done - 1].clone(), results.slice(own.len() - 1, 1)));
                match &repeats {
                    Some(repeats) => {
                        let positions = repeats[own].iter().zip(0..).flat_map(|(rows, place)| repeat_n(place, *rows));
                        emit_taken(&results, &positions.collect_vec().into(), output).await?;
                    }
                    None => output.emit(results).await,
                }
            }
        }
        Ok(())
    }

    /// Whether it saves work to compute a frame once for all the rows that have it.
    fn shares_results(&self) -> bool {
        !self.frame.counts_rows() || self.fold.grows()
    }

    /// If that saves work, gives each frame once, and how many rows have it.
    fn without_repeated_frames(&self, frames: Vec<Range<usize>>) -> (Vec<Range<usize>>, Option<Vec<usize>>) {
        if !self.shares_results() || !frames.windows(2).any(|pair| pair[0] == pair[1]) {
            return (frames, None);
        }
        let (repeats, frames) = frames.into_iter().dedup_with_count().unzip();
        (frames, Some(repeats))
    }

    /// The result of one frame, however large its state.
    async fn total(&self, frame: Range<usize>) -> Result<ArrayRef> {
        let mut state = self.fold.grouped();
        state.merge_batch(&self.fold.no_states()?, &[], 1)?;
        let (reservation, mut overflow) = (self.task.reservation(), None);
        let mut next = frame.start;
        while next < frame.end {
            let (rows, columns) = self.counted_at(next, frame.start)?;
            let count = rows.end.min(frame.end) - next;
            let columns = columns.iter().map(|column| column.slice(next - rows.start, count)).collect_vec();
            state.update_batch(&columns, &vec![0; count], None, 1)?;
            if state.size() > self.task.state_allowance(&reservation) {
                overflow = overflow.or_else(|| Overflow::of(self.fold, self.task));
                if let Some(overflow) = &mut overflow {
                    overflow.relieve(state.as_mut())?;
                }
            }
            self.task.require(&reservation, state.size())?;
            next += count;
            cooperate().await;
        }
        match overflow {
            Some(overflow) => overflow.finish(state.as_mut(), self.task).await,
            None => state.evaluate(EmitTo::All),
        }
    }
}
