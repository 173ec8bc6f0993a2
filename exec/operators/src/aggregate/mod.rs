//! GROUP BY. One operator serves every stage: it reads rows or states, and gives states or values.

mod accumulators;
mod hashed;
mod sorted;

use std::ops::Range;
use std::sync::Arc;

use datafusion_common::Result;
use datafusion_physical_expr::aggregate::AggregateFunctionExpr;

use crate::task::produce;
use crate::{Expression, Operator, Partitions, Task};
pub(crate) use accumulators::groups_accumulator;

/// The output has the keys, and then each call's value or the columns of its state.
#[derive(Clone, Debug)]
pub struct Aggregate {
    /// Input columns.
    pub keys: Vec<usize>,
    pub calls: Vec<Call>,
    pub gives: Gives,
    pub method: Method,
}

#[derive(Clone, Debug)]
pub struct Call {
    pub function: Arc<AggregateFunctionExpr>,
    pub reads: Reads,
}

#[derive(Clone, Debug)]
pub enum Reads {
    /// The function's arguments, in the rows that pass the filter.
    Rows { filter: Option<Expression> },
    /// The input columns that hold states from an earlier stage.
    States(Range<usize>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Gives {
    States,
    Values,
}

#[derive(Clone, Copy, Debug)]
pub enum Method {
    /// Gives each key once, and spills to do so.
    Hashed,
    /// As `Hashed`, but the rows of each value of this input column are adjacent. It is a key, so the table can be
    /// emptied wherever it changes.
    Clustered(usize),
    /// Only shrinks its input: it flushes when its table is full, so a key may come out again. After `check_rows`
    /// rows it stops hashing if it keeps more than `min_reduction` of them.
    MapSide { check_rows: usize, min_reduction: f64 },
    /// Equal keys are adjacent, so each group is given as soon as it ends.
    Sorted,
}

impl Operator for Aggregate {
    fn open(self: Arc<Self>, mut inputs: Vec<Partitions>, task: Task) -> Result<Partitions> {
        let aggregate = |input| {
            let (aggregate, task) = (Arc::clone(&self), task.clone());
            produce(async move |mut output| match aggregate.method {
                _ if aggregate.keys.is_empty() => accumulators::total(&aggregate, input, &task, &mut output).await,
                Method::Hashed | Method::Clustered(_) => {
                    hashed::spilling(&aggregate, input, 0, &task, &mut output).await
                }
                Method::MapSide { check_rows, min_reduction } => {
                    hashed::map_side(&aggregate, check_rows, min_reduction, input, &task, &mut output).await
                }
                Method::Sorted => sorted::stream(&aggregate, input, &task, &mut output).await,
            })
        };
        Ok(inputs.remove(0).into_iter().map(aggregate).collect())
    }
}
