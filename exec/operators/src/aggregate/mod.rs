//! GROUP BY. One operator serves every stage: it reads rows or states, and gives states or values.

mod accumulators;
mod groups;
mod hashed;
mod map_side;
mod marks;
mod overflow;
mod sorted;
mod turns;

use std::ops::Range;
use std::sync::Arc;

use arrow::array::{ArrayRef, RecordBatch};
use datafusion_common::Result;
use datafusion_physical_expr::aggregate::AggregateFunctionExpr;
use serde::{Deserialize, Serialize};
use skep_functions::has_growing_state;

pub use map_side::MapSide;
pub use marks::MarkDistinct;
pub(crate) use overflow::Overflow;
pub use turns::Turn;

use crate::task::produce;
use crate::{Expression, Operator, Partitions, Task};

/// The output has the keys, and then each call's value or the columns of its state.
#[derive(Clone, Debug)]
pub struct Aggregate {
    /// Input columns.
    pub keys: Vec<usize>,
    pub calls: Vec<Call>,
    pub mode: AggregateMode,
    pub method: Method,
}

#[derive(Clone, Debug)]
pub struct Call {
    pub function: Arc<AggregateFunctionExpr>,
    pub reads: Reads,
    pub turn: Option<Turn>,
    /// Its value is a struct of its states, which a later GROUP BY will finish.
    pub unfinished: bool,
}

#[derive(Clone, Debug)]
pub enum Reads {
    /// The function's arguments, in the rows that pass the filter.
    Rows { filter: Option<Expression> },
    /// The input columns that hold states from an earlier stage.
    States(Range<usize>),
    /// The input column that holds the values of an unfinished call.
    Unfinished(usize),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum AggregateMode {
    /// Outputs states, for a later stage to merge. Whatever the method, a growing state may come in several rows.
    Partial,
    /// Outputs values.
    Final,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub enum Method {
    /// Gives each key once, and spills to do so.
    Hashed,
    /// As `Hashed`, but the rows of each value of this input column are adjacent. It is a key, so the table can be
    /// emptied wherever it changes.
    Clustered(usize),
    /// Only shrinks its input, so a key may come out again.
    MapSide(MapSide),
    /// Equal keys are adjacent, so each group is given as soon as it ends.
    Sorted,
}

impl Aggregate {
    fn keys_of(&self, batch: &RecordBatch) -> Vec<ArrayRef> {
        self.keys.iter().map(|&key| Arc::clone(batch.column(key))).collect()
    }

    fn has_growing_states(&self) -> bool {
        self.calls.iter().any(|call| has_growing_state(call.function.fun()))
    }

    fn gives_states(&self) -> bool {
        self.mode == AggregateMode::Partial || self.calls.iter().any(|call| call.unfinished)
    }
}

impl Operator for Aggregate {
    fn open(self: Arc<Self>, mut inputs: Vec<Partitions>, task: Task) -> Result<Partitions> {
        let aggregate = |input| {
            let (aggregate, task) = (Arc::clone(&self), task.clone());
            produce(async move |mut output| match aggregate.method {
                _ if aggregate.keys.is_empty() && aggregate.has_growing_states() => {
                    sorted::stream(&aggregate, input, &task, &mut output).await
                }
                _ if aggregate.keys.is_empty() => accumulators::total(&aggregate, input, &task, &mut output).await,
                Method::Hashed | Method::Clustered(_) => {
                    hashed::run(&aggregate, input, hashed::Depth::default(), &task, &mut output).await.map(drop)
                }
                Method::MapSide(map_side) => map_side.run(&aggregate, input, &task, &mut output).await,
                Method::Sorted => sorted::stream(&aggregate, input, &task, &mut output).await,
            })
        };
        Ok(inputs.remove(0).into_iter().map(aggregate).collect())
    }
}
