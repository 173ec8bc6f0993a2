//! The parts of the record that a materialized view keeps of its last build.

use std::collections::BTreeMap;

use itertools::Itertools;
use skep_catalog::{Container, DEFAULT_PARTITION, DataFile, Format, Hashed, Obstacle, Table};
use skep_common::{HiveType, Result};
use skep_tables::{NewFile, Snapshot};

use crate::Context;

/// Which views a setting matters to. Each kind matters to more than the one before.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Reach {
    /// Those with functions that consult the session.
    Functions,
    /// Also those whose files may hold instants.
    Files,
    All,
}

/// What can change a view's rows without changing its plan or its files.
pub(crate) fn settings(cx: Context) -> [(&'static str, String, Reach); 7] {
    let (session, language) = (&cx.settings().session, &cx.settings().language);
    [
        ("skep.hive.version", language.follows_hive_2().to_string(), Reach::All),
        ("hive.int.timestamp.conversion.in.seconds", session.integer_timestamps_in_seconds.to_string(), Reach::All),
        ("setting for reading files", cx.storage.reading_settings().to_string(), Reach::All),
        ("time zone", cx.functions.zone.to_string(), Reach::Files),
        ("hive.datetime.formatter", format!("{:?}", session.date_formatter), Reach::Functions),
        ("hive.masking.algo", format!("{:?}", session.masking_digest), Reach::Functions),
        ("current year", cx.functions.clock.year().to_string(), Reach::Functions),
    ]
}

pub(crate) fn recorded_settings(cx: Context) -> BTreeMap<String, String> {
    settings(cx).into_iter().map(|(name, value, _)| (name.to_owned(), value)).collect()
}

/// Of all that decides how a view's own files are read.
pub(crate) fn definition_digest(view: &Table) -> u64 {
    let columns = view.all_columns().map(|column| (&column.name, &column.ty)).collect_vec();
    Hashed::default().with((columns, &view.storage.format, &view.properties)).finish_short()
}

/// Of one of a view's own files, whose name and version are settled only by the commit.
pub(crate) fn stored_digest(partition: &[String], file: &DataFile) -> u64 {
    Hashed::default().with((partition, file.checksum, file.version.bytes)).finish_short()
}

/// Why these files might not give back the rows that were written to them.
pub(crate) fn storage_obstacle(cx: Context, view: &Table, files: &[NewFile]) -> Option<Obstacle> {
    let format = &view.storage.format;
    let is_exact = |container: Container| {
        format.container() == Some(container) && format.serde == Format::new(container, container.default_serde()).serde
    };
    if !is_exact(Container::Orc) && !is_exact(Container::Parquet) {
        return Some(Obstacle::Format);
    }
    // NULL and the empty string share the default partition.
    let is_default = |value: &String| value == DEFAULT_PARTITION || *value == cx.settings().storage.default_partition;
    let keeps_values = view.partition_columns.iter().enumerate().all(|(position, column)| match column.ty {
        HiveType::String | HiveType::Varchar(_) | HiveType::Char(_) => {
            !files.iter().any(|file| file.partition.get(position).is_none_or(is_default))
        }
        HiveType::Boolean | HiveType::Date | HiveType::Decimal { .. } => true,
        ref ty => ty.is_integer(),
    });
    (!keeps_values).then_some(Obstacle::PartitionValues)
}

/// For each file, whether a view was built from it, so that replacing it would cost that view a whole rebuild.
pub fn seen_by_a_view(cx: Context, files: &Snapshot) -> Result<Vec<bool>> {
    let views = cx.catalog.materialized_views()?;
    let inputs = views.iter().filter_map(|view| view.build()?.inputs.as_ref());
    let seen = inputs.flat_map(|inputs| &inputs.tables).filter(|seen| seen.table == files.table.id).collect_vec();
    let is_seen = |digest: u64| seen.iter().any(|contents| contents.files.binary_search(&digest).is_ok());
    Ok(match (!seen.is_empty()).then(|| files.file_digests()).flatten() {
        Some(digests) => digests.into_iter().map(is_seen).collect(),
        None => vec![false; files.files.len()],
    })
}
