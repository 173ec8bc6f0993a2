//! `sys.advice`: the proposals as a table.

use std::sync::Arc;

use arrow::array::{ArrayRef, Float64Array, Int64Array, StringViewArray};
use itertools::Itertools;
use skep_analyzer::SystemTable;
use skep_common::HiveType;

use super::Proposal;

pub(crate) fn table_of(proposals: &[Proposal]) -> SystemTable {
    let whole = |name, value: fn(usize, &Proposal) -> u64| {
        let values = proposals.iter().enumerate().map(|(position, proposal)| value(position, proposal) as i64);
        (name, HiveType::BigInt, Arc::new(Int64Array::from_iter_values(values)) as ArrayRef)
    };
    let text = |name, value: fn(&Proposal) -> String| {
        (name, HiveType::String, Arc::new(StringViewArray::from_iter_values(proposals.iter().map(value))) as ArrayRef)
    };
    let saves = Float64Array::from_iter_values(proposals.iter().map(|it| it.saves.as_micros() as f64 / 1e6));
    vec![
        whole("rank", |position, _| position as u64 + 1),
        text("kind", |proposal| proposal.kind.into()),
        text("tables", |proposal| proposal.tables.iter().join(", ")),
        whole("queries", |_, proposal| proposal.statements.len() as u64),
        whole("latest_query", |_, proposal| proposal.statements.first().copied().unwrap_or_default()),
        ("saves_seconds", HiveType::Double, Arc::new(saves)),
        text("reason", |proposal| proposal.reason.clone()),
        text("sql", |proposal| proposal.sql.join(";\n")),
    ]
}
