//! Aggregate and window functions.

use itertools::Itertools;
use skep_common::Result;

use super::query::SortKey;
use super::{Expr, Frame, Joined, json, values};
use crate::types::{Base, PgType};
use crate::value::Value;

/// Where the results of each kind of call lie in a row, after the items of the FROM clause.
pub const AGGREGATES: usize = 0;
pub const WINDOWS: usize = 1;
pub const SETS: usize = 2;
pub const COMPUTED_ITEMS: usize = 3;

/// Gets the arguments of each row.
type Reduce = fn(Vec<Vec<Value>>) -> Value;

pub struct Aggregate {
    pub reduce: Reduce,
    pub arguments: Vec<Expr>,
    pub is_distinct: bool,
    pub order_by: Vec<SortKey>,
    pub filter: Option<Expr>,
}

/// The function, and its type for a first argument of type `ty`.
pub fn aggregate_named(name: &str, ty: PgType) -> Option<(Reduce, PgType)> {
    fn present(rows: Vec<Vec<Value>>) -> impl Iterator<Item = Value> {
        rows.into_iter().filter_map(|row| row.into_iter().next()).filter(|value| !value.is_null())
    }
    let is_integer = ty.hive_type().is_integer();
    Some(match name {
        "count" => (|rows| rows.iter().filter(|row| !row.iter().any(Value::is_null)).count().into(), Base::Int8.into()),
        "min" | "bool_and" | "every" => (|rows| present(rows).min().into(), ty),
        "max" | "bool_or" => (|rows| present(rows).max().into(), ty),
        "sum" if is_integer => (
            |rows| present(rows).filter_map(|value| value.integer()).reduce(i64::saturating_add).into(),
            Base::Int8.into(),
        ),
        "sum" => (
            |rows| present(rows).filter_map(|value| value.float()).sum1().map(Value::Float).into(),
            Base::Float8.into(),
        ),
        "avg" => (
            |rows| {
                let numbers = present(rows).filter_map(|value| value.float()).collect_vec();
                numbers.iter().sum1().map(|sum: f64| Value::Float(sum / numbers.len() as f64)).into()
            },
            Base::Float8.into(),
        ),
        "array_agg" => {
            (|rows| (!rows.is_empty()).then(|| rows.into_iter().flatten().collect::<Value>()).into(), ty.base.array())
        }
        "string_agg" => (
            |rows| {
                let mut parts =
                    rows.iter().filter_map(|row| Some((row.first()?.text()?, row.get(1)?.text().unwrap_or_default())));
                parts
                    .next()
                    .map(|(first, _)| {
                        parts.fold(first.to_string(), |joined, (part, separator)| joined + &separator + &part)
                    })
                    .into()
            },
            Base::Text.into(),
        ),
        "json_agg" | "jsonb_agg" => {
            (|rows| (!rows.is_empty()).then(|| json::array(present(rows))).into(), Base::Json.into())
        }
        "json_object_agg" | "jsonb_object_agg" => {
            (|rows| (!rows.is_empty()).then(|| json::object(rows.into_iter().flatten())).into(), Base::Json.into())
        }
        _ => return None,
    })
}

impl Aggregate {
    fn over<'a>(&self, rows: impl IntoIterator<Item = &'a Joined>, frame: &Frame) -> Result<Value> {
        let mut inputs = Vec::new();
        for frame in rows.into_iter().map(|row| frame.on(row)) {
            if self.filter.as_ref().map_or(Ok(true), |filter| filter.holds(&frame))? {
                inputs.push((SortKey::values(&self.order_by, &frame)?, values(&self.arguments, &frame)?));
            }
        }
        inputs.sort_by(|(left, _), (right, _)| SortKey::compare(&self.order_by, left, right));
        let inputs = inputs.into_iter().map(|(_, arguments)| arguments);
        Ok((self.reduce)(if self.is_distinct { inputs.unique().collect() } else { inputs.collect() }))
    }
}

/// The positions of the rows with each key, in the order of the keys.
fn partitions(rows: &[Joined], keys: &[Expr], frame: &Frame) -> Result<Vec<Vec<usize>>> {
    let keyed = rows.iter().enumerate().map(|(position, row)| values(keys, &frame.on(row)).map(|key| (key, position)));
    Ok(keyed
        .process_results(|keyed| keyed.into_group_map())?
        .into_iter()
        .sorted()
        .map(|(_, positions)| positions)
        .collect())
}

/// Gives each group's first row, with the results of the aggregates.
pub fn group(
    rows: Vec<Joined>,
    keys: &[Expr],
    aggregates: &[Aggregate],
    item_count: usize,
    frame: &Frame,
) -> Result<Vec<Joined>> {
    let groups = if keys.is_empty() { vec![(0..rows.len()).collect()] } else { partitions(&rows, keys, frame)? };
    let summarize = |positions: Vec<usize>| {
        let mut summary = positions.first().map_or_else(|| frame.row.to_vec(), |first| rows[*first].clone());
        let results =
            aggregates.iter().map(|aggregate| aggregate.over(positions.iter().map(|position| &rows[*position]), frame));
        summary[item_count + AGGREGATES] = Some(results.collect::<Result<_>>()?);
        Ok(summary)
    };
    groups.into_iter().map(summarize).collect()
}

pub struct Window {
    pub function: WindowFunction,
    pub partition_by: Vec<Expr>,
    pub order_by: Vec<SortKey>,
}

pub enum WindowFunction {
    RowNumber,
    Rank,
    DenseRank,
    /// Over the rows up to the last that sorts with this one.
    Aggregate(Aggregate),
}

pub fn compute_windows(rows: &mut [Joined], windows: &[Window], item_count: usize, frame: &Frame) -> Result<()> {
    if windows.is_empty() {
        return Ok(());
    }
    let mut results = vec![Vec::new(); rows.len()];
    for window in windows {
        for positions in partitions(rows, &window.partition_by, frame)? {
            let mut sorted: Vec<_> = positions
                .into_iter()
                .map(|position| {
                    SortKey::values(&window.order_by, &frame.on(&rows[position])).map(|key| (key, position))
                })
                .try_collect()?;
            sorted.sort_by(|(left, _), (right, _)| SortKey::compare(&window.order_by, left, right));
            let mut before = 0;
            for (dense_rank, ties) in (1usize..).zip(sorted.chunk_by(|(left, _), (right, _)| left == right)) {
                frame.check(0)?;
                let shared = match &window.function {
                    WindowFunction::RowNumber => None,
                    WindowFunction::Rank => Some((before + 1).into()),
                    WindowFunction::DenseRank => Some(dense_rank.into()),
                    WindowFunction::Aggregate(aggregate) => Some(
                        aggregate
                            .over(sorted[..before + ties.len()].iter().map(|(_, position)| &rows[*position]), frame)?,
                    ),
                };
                for (_, position) in ties {
                    before += 1;
                    results[*position].push(shared.clone().unwrap_or(before.into()));
                }
            }
        }
    }
    for (row, results) in rows.iter_mut().zip(results) {
        row[item_count + WINDOWS] = Some(results.into());
    }
    Ok(())
}
