//! `sys.queries`: the history as a table.

use std::sync::Arc;
use std::time::UNIX_EPOCH;

use arrow::array::{ArrayRef, BooleanArray, Decimal128Array, Float64Array, Int64Array, StringViewArray};
use itertools::Itertools;
use skep_analyzer::SystemTable;
use skep_common::HiveType;

use super::{Record, Summary};

pub(crate) fn table_of(records: &[Arc<Record>]) -> SystemTable {
    let rows = records.iter().map(|record| (&**record, record.summary())).collect_vec();
    let whole = |name, value: fn(&Record, &Summary) -> u64| {
        let values = Int64Array::from_iter_values(rows.iter().map(|(record, summary)| value(record, summary) as i64));
        (name, HiveType::BigInt, Arc::new(values) as ArrayRef)
    };
    let real = |name, value: fn(&Summary) -> f64| {
        let values =
            Float64Array::from_iter_values(rows.iter().map(|(_, summary)| (value(summary) * 1e6).round() / 1e6));
        (name, HiveType::Double, Arc::new(values) as ArrayRef)
    };
    let text = |name, value: fn(&Record, &Summary) -> Option<String>| {
        let values: StringViewArray = rows.iter().map(|(record, summary)| value(record, summary)).collect();
        (name, HiveType::String, Arc::new(values) as ArrayRef)
    };
    let nanos = |record: &Arc<Record>| {
        record.started.duration_since(UNIX_EPOCH).unwrap_or_default().as_millis() as i128 * 1_000_000
    };
    let started = Decimal128Array::from_iter_values(records.iter().map(nanos))
        .with_data_type(HiveType::TimestampLocalTz.to_arrow());
    let cached: BooleanArray = rows.iter().map(|(_, summary)| Some(summary.was_cached)).collect();
    vec![
        whole("id", |record, _| record.id),
        whole("session", |record, _| record.session as u64),
        text("user", |record, _| Some(record.user.clone())),
        text("database", |record, _| Some(record.database.clone())),
        text("text", |record, _| Some(record.text.clone())),
        text("state", |_, summary| Some(summary.state.name().into())),
        real("progress", |summary| summary.progress),
        ("started", HiveType::TimestampLocalTz, Arc::new(started)),
        real("seconds", |summary| summary.elapsed.as_secs_f64()),
        real("queued_seconds", |summary| summary.queued.as_secs_f64()),
        whole("rows", |_, summary| summary.rows),
        whole("bytes_read", |_, summary| summary.bytes_read),
        whole("bytes_spilled", |_, summary| summary.bytes_spilled),
        whole("peak_memory", |_, summary| summary.peak_memory),
        ("cached", HiveType::Boolean, Arc::new(cached)),
        text("strategies", |_, summary| Some(summary.strategies.join(", ")).filter(|list| !list.is_empty())),
        text("advice", |_, summary| Some(summary.advice.iter().unique().join(", ")).filter(|list| !list.is_empty())),
        text("sqlstate", |_, summary| Some(summary.error.as_ref()?.state().to_string())),
        text("error", |_, summary| Some(summary.error.as_ref()?.message().into())),
    ]
}
