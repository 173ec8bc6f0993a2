//! What is special about a session of `pg_dump`: all that it reads, a real PostgreSQL will run.

use arrow::array::{ArrayRef, AsArray, RecordBatch};
use arrow::datatypes::Decimal128Type;
use skep_common::raw_bytes::shown;
use skep_common::{HiveType, Notice};
use skep_conf::Clearance;
use skep_session::{Preferences, Session};
use skep_values::strings::has_stand_ins;

use crate::Field;

pub fn is_dump(preferences: &Preferences) -> bool {
    preferences.get("application_name", Clearance::Session).is_ok_and(|name| name == "pg_dump")
}

/// Says that a dump may be partial. Whether it is would tell of tables that the user may not know of.
pub fn warning_at_login(session: &Session) -> Option<Notice> {
    (is_dump(session.preferences()) && !session.rights().is_administrator()).then(|| {
        Notice::warning("this dump leaves out any table, view or grant that its user may not know of")
            .with_hint("An administrator sees them all.")
    })
}

/// Names the first column with a value that PostgreSQL cannot hold, and so will not be sent as it is.
pub fn warning_of_loss(batch: &RecordBatch, fields: &[Field]) -> Option<Notice> {
    batch.columns().iter().zip(fields).find_map(|(values, Field { column, .. })| {
        let loss = loss_in(values, &column.ty)?;
        Some(Notice::warning(format!("the dump of column \"{}\" {loss}", column.label)))
    })
}

fn loss_in(values: &ArrayRef, ty: &HiveType) -> Option<&'static str> {
    match ty {
        HiveType::Timestamp | HiveType::TimestampLocalTz => {
            let has_nanos = values.as_primitive::<Decimal128Type>().iter().flatten().any(|nanos| nanos % 1000 != 0);
            has_nanos.then_some("keeps only whole microseconds")
        }
        _ if ty.is_text() && has_stand_ins(values.as_string_view()) => {
            let has_stray_bytes = values.as_string_view().iter().flatten().any(|text| shown(text) != text);
            has_stray_bytes.then_some("has U+FFFD for bytes that are not UTF-8")
        }
        _ => None,
    }
}
