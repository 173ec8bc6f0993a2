//! Shows each of many DISTINCT calls only its own rows, or each would have to filter those of all the others.

use std::collections::HashMap;

use arrow::array::{AsArray, RecordBatch};
use arrow::datatypes::Int32Type;
use datafusion_common::Result;
use itertools::Itertools;
use serde::{Deserialize, Serialize};

use super::Call;
use crate::rows::take_rows;

/// So few calls filter the rows in less time than it takes to deal them out.
const FEW_CALLS: usize = 8;

/// A call's filter passes only rows that have this number in this column, which is the same for all calls.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Turn {
    pub column: usize,
    pub number: i32,
}

/// Some rows, with the group of each if there are groups.
type GroupedRows = (RecordBatch, Vec<usize>);

pub(super) struct RowsByTurn<'a> {
    all: (&'a RecordBatch, &'a [usize]),
    /// With the rows of a turn that has none.
    dealt: Option<(HashMap<i32, GroupedRows>, RecordBatch)>,
}

impl<'a> RowsByTurn<'a> {
    pub fn new(calls: &[Call], batch: &'a RecordBatch, groups: &'a [usize]) -> Result<Self> {
        let Some(Turn { column, .. }) = calls.iter().filter_map(|call| call.turn).nth(FEW_CALLS) else {
            return Ok(Self { all: (batch, groups), dealt: None });
        };
        let turns = batch.column(column).as_primitive::<Int32Type>().values();
        let mut dealt = HashMap::new();
        for (number, rows) in turns.iter().copied().zip(0u32..).into_group_map() {
            let groups = rows.iter().filter_map(|row| groups.get(*row as usize).copied()).collect();
            dealt.insert(number, (take_rows(batch, &rows.into())?, groups));
        }
        Ok(Self { all: (batch, groups), dealt: Some((dealt, batch.slice(0, 0))) })
    }

    pub fn of(&self, call: &Call) -> (&RecordBatch, &[usize]) {
        match (&self.dealt, call.turn) {
            (Some((dealt, none)), Some(turn)) => {
                dealt.get(&turn.number).map_or((none, &[]), |(rows, groups)| (rows, groups))
            }
            _ => self.all,
        }
    }
}
