//! INSERT, into any number of tables and folders at once.

use std::sync::Arc;

use arrow::array::ArrayRef;
use itertools::Itertools;
use skep_analyzer::InsertPlan;
use skep_catalog::{Location, Storage, Table, TableId, partition_name};
use skep_common::{Column, Error, Format, Result, SqlState};
use skep_engine::{Outcome, StatementContext};
use skep_syntax::ast::{Destination, DirectoryDestination, Insert, Side, TableDestination};
use skep_tables::iceberg::{Organization, Transform};
use skep_tables::{LockKey, LockMode, Replace, WantedLocks, WriteTarget, check_format};

use super::lock_for_overwrite;
use crate::ddl::folders::locate_on;
use crate::ddl::iceberg::refuse as refuse_iceberg;
use crate::ddl::{format_of, spec};
use crate::query;

struct Branch {
    target: Arc<WriteTarget>,
    sink: Sink,
}

enum Sink {
    /// `fixed` has the values that the PARTITION clause gives.
    Table {
        replace: Replace,
        fixed: Vec<Option<String>>,
    },
    /// The partitions of an Iceberg table in which some columns, given by index, have these values.
    Partitions(Vec<(usize, ArrayRef)>),
    Folder(Location),
}

pub async fn insert(cx: &StatementContext, insert: &Insert) -> Result<Outcome> {
    let look_up = |wanted: &mut WantedLocks| {
        let mut analyzer = cx.analyzer();
        let plans = analyzer.insert(insert)?;
        for (plan, branch) in plans.iter().zip(&insert.branches) {
            match (&plan.table, &branch.destination) {
                (_, Destination::Directory(directory)) => {
                    wanted.add(LockKey::Path(cx.paths().resolve(&folder_of(cx, directory)?)), LockMode::Exclusive);
                }
                (Some(table), Destination::Table(destination)) if destination.overwrite => {
                    wanted.add_table(table, lock_for_overwrite(cx, table, &fixed_values(cx, plan)?)?);
                }
                (Some(table), _) => wanted.add_table(table, LockMode::Append),
                (None, _) => {}
            }
        }
        Ok((plans, analyzer.reads().iter().map(|read| read.table.id).collect_vec()))
    };
    let (plans, reads) = cx.work.look_up_and_lock(look_up).await?;
    // An append that commits meanwhile is not read, so it must not be removed either.
    if insert
        .branches
        .iter()
        .any(|branch| !matches!(&branch.destination, Destination::Table(table) if !table.overwrite))
    {
        cx.work.take_snapshot_for_statement();
    }
    let (mut branches, mut writes) = (Vec::<Branch>::new(), Vec::new());
    for (plan, written) in plans.into_iter().zip(&insert.branches) {
        let branch = match (&written.destination, &plan.table) {
            (Destination::Table(destination), Some(table)) => table_branch(cx, table, destination, &plan, &reads)?,
            (Destination::Directory(destination), _) => Some(folder_branch(cx, destination, &plan)?),
            _ => return Err(Error::internal("an INSERT has no table")),
        };
        let Some(branch) = branch else { continue };
        if branches.iter().any(|earlier| earlier.clashes_with(&branch)) {
            return Err(Error::new(
                SqlState::DUPLICATE_OBJECT,
                "the statement overwrites a destination that it also writes elsewhere",
            ));
        }
        writes.push((plan.rows.plan, Some(branch.target.clone())));
        branches.push(branch);
    }
    let outputs = if writes.is_empty() { Vec::new() } else { query::run_writes(cx, writes).await? };
    let mut changes = cx.work.changes();
    let mut rows = 0;
    for (Branch { target, sink }, output) in branches.into_iter().zip(outputs) {
        let files = target.files_described_in(&output)?;
        rows += files.iter().map(|file| file.rows).sum::<u64>();
        match sink {
            Sink::Table { replace, fixed } => {
                changes.add_files(&target, files, replace, fixed.into_iter().collect())?
            }
            Sink::Partitions(values) => changes.iceberg().overwrite(&target, files, &values)?,
            Sink::Folder(folder) => changes.overwrite_folder(&target, files, &folder)?,
        }
    }
    Ok(Outcome::changed("INSERT", rows))
}

impl Branch {
    fn clashes_with(&self, other: &Branch) -> bool {
        let is_one_iceberg_table = self.target.table.is_iceberg() && self.target.table.id == other.target.table.id;
        let appends = |sink: &Sink| matches!(sink, Sink::Table { replace: Replace::Nothing, .. });
        match (&self.sink, &other.sink) {
            // Each branch makes a snapshot, in which an overwrite would remove the rows of the one before.
            (Sink::Table { .. }, _) | (_, Sink::Table { .. }) if is_one_iceberg_table => {
                !appends(&self.sink) || !appends(&other.sink)
            }
            (Sink::Folder(left), Sink::Folder(right)) => left == right,
            (Sink::Table { replace, fixed }, Sink::Table { replace: other_replace, fixed: other_fixed }) => {
                let overwrites = [replace, other_replace].contains(&&Replace::WrittenPartitions);
                self.target.table.id == other.target.table.id
                    && overwrites
                    && fixed == other_fixed
                    && !fixed.contains(&None)
            }
            (Sink::Partitions(left), Sink::Partitions(right)) => {
                self.target.table.id == other.target.table.id && left == right
            }
            _ => false,
        }
    }
}

/// Those that the PARTITION clause gives, as a partition's name spells them.
fn fixed_values(cx: &StatementContext, plan: &InsertPlan) -> Result<Vec<Option<String>>> {
    plan.static_partition
        .iter()
        .map(|(_, value)| value.as_ref().map(|value| spec::spelled(cx, value)).transpose())
        .collect()
}

/// `None` if IF NOT EXISTS finds the partition there.
fn table_branch(
    cx: &StatementContext,
    table: &Arc<Table>,
    destination: &TableDestination,
    plan: &InsertPlan,
    reads: &[TableId],
) -> Result<Option<Branch>> {
    let fixed = fixed_values(cx, plan)?;
    let span = destination.partition.as_ref().map_or(destination.table.span(), |spec| spec.span);
    allow_dynamic_partitions(cx, &fixed).map_err(|error| error.at(span))?;
    if destination.if_not_exists {
        refuse_iceberg(table, "IF NOT EXISTS", "Use INSERT INTO with WHERE NOT EXISTS.")
            .map_err(|error| error.at(span))?;
        let values: Option<Vec<_>> = fixed.iter().cloned().collect();
        let values = values.ok_or_else(|| Error::unsupported("IF NOT EXISTS with dynamic partitions").at(span))?;
        if cx.catalog.partition(table.id, &partition_name(&table.partition_columns, &values))?.is_some() {
            return Ok(None);
        }
    }
    // As in Hive, new contents include their header. The table's own rows have none, and must not lose one to it.
    let (target, replace) = if !destination.overwrite {
        (WriteTarget::appending(cx.view(), table.clone(), &cx.storage)?, Replace::Nothing)
    } else if reads.contains(&table.id) {
        (WriteTarget::replacing(cx.view(), table.clone(), &cx.storage)?, Replace::WrittenPartitions)
    } else {
        (WriteTarget::replacing_with_whole_files(cx.view(), table.clone(), &cx.storage)?, Replace::WrittenPartitions)
    };
    let named = if destination.overwrite { named_iceberg_partition(table, plan)? } else { None };
    Ok(Some(Branch { target, sink: named.map_or(Sink::Table { replace, fixed }, Sink::Partitions) }))
}

/// The values of the PARTITION clause, if they name one partition. That is emptied even if it gets no row.
fn named_iceberg_partition(table: &Table, plan: &InsertPlan) -> Result<Option<Vec<(usize, ArrayRef)>>> {
    let Some(Organization { partitioning, .. }) = Organization::of(table)? else { return Ok(None) };
    let constants =
        plan.static_partition.iter().filter_map(|(index, value)| Some((*index, value.as_ref()?.constant()?)));
    let values: Vec<_> = constants.map(|(index, value)| value.to_array().map(|value| (index, value))).try_collect()?;
    let fields = partitioning.iter().filter(|term| !matches!(term.transform, Transform::Bucket(_))).count();
    Ok((values.len() == fields).then_some(values))
}

/// `fixed` has the values that the PARTITION clause gives.
pub fn allow_dynamic_partitions<T>(cx: &StatementContext, fixed: &[Option<T>]) -> Result<()> {
    let settings = &cx.settings().storage;
    let refuse = |message: &str, way_out: &str| {
        Err(Error::new(SqlState::OBJECT_NOT_IN_PREREQUISITE_STATE, message).with_hint(way_out))
    };
    match fixed.iter().filter(|value| value.is_none()).count() {
        0 => Ok(()),
        _ if !settings.dynamic_partitions => refuse(
            "dynamic partitions are turned off",
            "Give each partition column a value, or SET hive.exec.dynamic.partition=true.",
        ),
        dynamic if dynamic == fixed.len() && settings.dynamic_partition_mode.eq_ignore_ascii_case("strict") => refuse(
            "strict mode needs a value for at least one partition column",
            "Give one, or SET hive.exec.dynamic.partition.mode=nonstrict.",
        ),
        _ => Ok(()),
    }
}

fn folder_of(cx: &StatementContext, destination: &DirectoryDestination) -> Result<Location> {
    locate_on(cx, &destination.path, if destination.local { Side::Local } else { Side::Cluster })
}

fn folder_branch(cx: &StatementContext, destination: &DirectoryDestination, plan: &InsertPlan) -> Result<Branch> {
    let folder = folder_of(cx, destination)?;
    let names_are_distinct = plan.rows.columns.iter().map(|column| &column.name).all_unique();
    let columns = plan.rows.columns.iter().enumerate().map(|(position, column)| {
        Column::new(if names_are_distinct { column.name.clone() } else { format!("_col{position}") }, column.ty.clone())
    });
    let format = format_of(cx, &destination.storage, Format::default())?;
    let storage = Arc::new(Storage { columns: columns.collect(), format, ..Storage::default() });
    // No table will read these files back, and other programs expect NULL as an empty field.
    let properties = [(Format::EMPTY_IS_NULL.to_owned(), "true".to_owned())].into();
    let (name, location) = (destination.path.value.clone(), folder.clone());
    let table = Table { name, location, storage, properties, ..Table::default() };
    check_format(&table, &table.storage, &cx.storage)?;
    Ok(Branch { target: WriteTarget::replacing(cx.view(), Arc::new(table), &cx.storage)?, sink: Sink::Folder(folder) })
}
