//! The operators that make several rows of one: grouping sets and LATERAL VIEW.

use std::sync::Arc;

use arrow::array::{Array, AsArray, ListArray, UInt32Array};
use arrow::compute::take_arrays;
use datafusion_common::Result;
use futures::TryStreamExt;
use itertools::Itertools;
use skep_common::BATCH_ROWS;
use skep_values::sizes::CopyCosts;

use crate::task::{evaluate, evaluate_all, produce};
use crate::{Batches, Expression, Operator, Partitions, Task};

/// Gives each row once per projection.
#[derive(Debug)]
pub struct Expand(pub Vec<Vec<Expression>>);

impl Operator for Expand {
    fn open(self: Arc<Self>, mut inputs: Vec<Partitions>, task: Task) -> Result<Partitions> {
        let expand = |mut batches: Batches| {
            let (expand, task) = (Arc::clone(&self), task.clone());
            produce(async move |mut output| {
                while let Some(batch) = batches.try_next().await? {
                    for projection in &expand.0 {
                        output.emit(task.batch(evaluate_all(projection, &batch)?, batch.num_rows())?).await;
                    }
                }
                Ok(())
            })
        };
        Ok(inputs.remove(0).into_iter().map(expand).collect())
    }
}

/// Gives each row once per element of an array of structs, followed by the element's members.
#[derive(Debug)]
pub struct Generate {
    pub elements: Expression,
    /// The input columns to keep.
    pub columns: Vec<usize>,
    /// A row with no elements stays, with NULL members.
    pub outer: bool,
}

impl Operator for Generate {
    fn open(self: Arc<Self>, mut inputs: Vec<Partitions>, task: Task) -> Result<Partitions> {
        let generate = |mut batches: Batches| {
            let (generate, task) = (Arc::clone(&self), task.clone());
            produce(async move |mut output| {
                while let Some(batch) = batches.try_next().await? {
                    let lists = evaluate(&generate.elements, &batch)?;
                    let lists = lists.as_list::<i32>();
                    let kept = batch.project(&generate.columns)?;
                    let elements = lists.values().as_struct();
                    let costs = CopyCosts::of(kept.columns());
                    if let Some((rows, first)) = generate.each_element(lists) {
                        for part in costs.parts(rows.values()) {
                            for start in part.clone().step_by(BATCH_ROWS) {
                                let count = BATCH_ROWS.min(part.end - start);
                                let mut columns = take_arrays(kept.columns(), &rows.slice(start, count), None)?;
                                columns.extend_from_slice(elements.slice(first + start, count).columns());
                                output.emit(task.batch(columns, count)?).await;
                            }
                        }
                        continue;
                    }
                    let mut pairs = generate.pairs(lists).peekable();
                    while pairs.peek().is_some() {
                        let (rows, positions): (Vec<_>, Vec<_>) = pairs.by_ref().take(BATCH_ROWS).unzip();
                        let (rows, positions) = (UInt32Array::from(rows), UInt32Array::from(positions));
                        for part in costs.parts(rows.values()) {
                            let mut columns = take_arrays(kept.columns(), &rows.slice(part.start, part.len()), None)?;
                            let positions = positions.slice(part.start, part.len());
                            columns.extend(take_arrays(elements.columns(), &positions, None)?);
                            output.emit(task.batch(columns, part.len())?).await;
                        }
                    }
                }
                Ok(())
            })
        };
        Ok(inputs.remove(0).into_iter().map(generate).collect())
    }
}

impl Generate {
    /// If each output row has just the next element: its input row, and the position of the first element.
    fn each_element(&self, lists: &ListArray) -> Option<(UInt32Array, usize)> {
        let offsets = lists.value_offsets();
        let has_placeholder = self.outer && offsets.windows(2).any(|ends| ends[0] == ends[1]);
        if has_placeholder || lists.null_count() > 0 || lists.values().null_count() > 0 {
            return None;
        }
        // Each list's end adds one to the row of the elements that follow.
        let (first, count) = (offsets[0] as usize, (offsets[lists.len()] - offsets[0]) as usize);
        let mut ends = vec![0; count + 1];
        for end in &offsets[1..] {
            ends[*end as usize - first] += 1;
        }
        let mut row = 0;
        let rows = ends[..count].iter().map(|ended| {
            row += ended;
            row
        });
        Some((rows.collect_vec().into(), first))
    }

    /// Each output row's input row, and its element unless that is NULL or missing.
    fn pairs(&self, lists: &ListArray) -> impl Iterator<Item = (u32, Option<u32>)> + Send {
        lists.offsets().iter().tuple_windows().enumerate().flat_map(move |(row, (&start, &end))| {
            let positions = if lists.is_valid(row) { start as u32..end as u32 } else { 0..0 };
            let placeholder = (self.outer && positions.is_empty()).then_some(None);
            let elements = positions.map(|position| lists.values().is_valid(position as usize).then_some(position));
            elements.chain(placeholder).map(move |element| (row as u32, element))
        })
    }
}
