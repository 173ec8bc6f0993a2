//! The files of a view and of its tables at one moment, held against the record of its last build.
//!
//! A view has the rows that its query would give now if (1) the query is analyzed into the same plan, (2) under the same
//! settings, (3) its tables have the same files, read in the same way, and (4) its own files are those that were written.
//! All is seen through the statement's read view, so a transaction's own changes and its snapshot count.

use std::collections::HashMap;
use std::sync::Arc;

use datafusion_expr::LogicalPlan;
use itertools::Itertools;
use skep_catalog::{Build, Contents, Inputs, Obstacle, Table, TableId};
use skep_common::Result;
use skep_optimizer::views::{Declined, Definition, Growth, Verdict};
use skep_tables::{NewFile, ScanFile, Snapshot};

use crate::Context;
use crate::analysis::define;
use crate::record::{self, Reach, stored_digest};

const SMALL_FILE_BYTES: u64 = 1 << 20;
/// A partition of a view may have this many small files before a REBUILD merges them with its new rows.
const MOST_SMALL_FILES: usize = 16;

pub struct Survey<'a> {
    cx: Context<'a>,
    definition: Arc<Definition>,
    /// Each with the digests of its files, unless they have none.
    tables: Vec<(Arc<Snapshot>, Option<Vec<u64>>)>,
    /// `None` while the view is being created.
    stored: Option<Snapshot>,
}

/// What a REBUILD has to do.
pub enum Work {
    Nothing,
    Increment(Box<Increment>),
    Everything,
}

pub struct Increment {
    /// The names of the tables that have new rows.
    pub grown: Vec<String>,
    /// `None` if those join nothing.
    pub rows: Option<LogicalPlan>,
    /// The view's files that `rows` stand in for, and the others.
    pub replaced: Vec<Arc<ScanFile>>,
    pub kept: Vec<Arc<ScanFile>>,
}

impl<'a> Survey<'a> {
    /// For a statement that has analyzed the view's query with the proper rights, and will fill the view.
    pub fn for_filling(cx: Context<'a>, view: &Arc<Table>) -> Result<Result<Self, Obstacle>> {
        // What else fails only on the side needs a file or a program.
        let definition = match define(cx, view).unwrap_or(Err(Obstacle::Clock)) {
            Ok(definition) => Arc::new(definition),
            Err(obstacle) => return Ok(Err(obstacle)),
        };
        let mut survey = Self::take(cx, definition)?;
        for (snapshot, digests) in survey.tables.iter_mut().filter(|(_, digests)| digests.is_none()) {
            snapshot.wait_until_settled();
            *digests = snapshot.file_digests();
        }
        let is_versioned = survey.tables.iter().all(|(_, digests)| digests.is_some());
        Ok(if is_versioned { Ok(survey) } else { Err(Obstacle::UnversionedFiles) })
    }

    pub(crate) fn take(cx: Context<'a>, definition: Arc<Definition>) -> Result<Self> {
        let view = Some(&definition.view).filter(|view| view.build().is_some());
        let scans = definition.tables.iter().chain(view).map(|table| (table, None, None)).collect_vec();
        let mut snapshots = cx.snapshotter().of_scans(&scans)?;
        let stored = view.and_then(|_| snapshots.pop());
        let with_digests = |snapshot: Snapshot| {
            let digests = snapshot.file_digests();
            (Arc::new(snapshot), digests)
        };
        Ok(Self { cx, tables: snapshots.into_iter().map(with_digests).collect(), stored, definition })
    }

    pub(crate) fn freshness(&self) -> Verdict {
        let growth = self.growth()?;
        self.grown(&growth).into_iter().next().map_or(Ok(()), |table| Err(Declined::RowsAdded(table)))
    }

    fn grown(&self, growth: &HashMap<TableId, Growth>) -> Vec<String> {
        let has_grown = |table: &&Arc<Table>| growth.get(&table.id).is_some_and(|files| !files.new.files.is_empty());
        self.definition.tables.iter().filter(has_grown).map(|table| table.name.clone()).collect()
    }

    /// The old and new files of each table, if nothing has happened since the last build but appends.
    fn growth(&self) -> Result<HashMap<TableId, Growth>, Declined> {
        let view = &self.definition.view;
        let inputs = view.build().and_then(|build| build.inputs.as_ref()).ok_or(Declined::NoRecord)?;
        self.require_same_settings(inputs)?;
        let mut growth = HashMap::new();
        for (snapshot, digests) in &self.tables {
            let (id, name) = (snapshot.table.id, || snapshot.table.name.clone());
            let seen = inputs.tables.iter().find(|seen| seen.table == id).ok_or(Declined::MeaningChanged)?;
            if seen.definition != snapshot.definition_digest() {
                return Err(Declined::TableAltered(name()));
            }
            let divided = digests.as_ref().and_then(|digests| divide(snapshot, digests, &seen.files));
            growth.insert(id, divided.ok_or_else(|| Declined::RowsChanged(name()))?);
        }
        if inputs.meaning != self.definition.meaning {
            return Err(Declined::MeaningChanged);
        }
        let is_intact = |stored: &Snapshot| {
            stored.files.iter().all(|file| file.partition.storage.format == view.storage.format)
                && self.stored_contents(&stored.files, &[]) == inputs.stored
        };
        if self.stored.as_ref().is_some_and(is_intact) { Ok(growth) } else { Err(Declined::OwnFilesChanged) }
    }

    fn require_same_settings(&self, inputs: &Inputs) -> Verdict {
        let mut snapshots = self.tables.iter().map(|(snapshot, _)| snapshot.as_ref()).chain(&self.stored);
        let least = if self.definition.consults_session {
            Reach::Functions
        } else if snapshots.any(Snapshot::depends_on_zone) {
            Reach::Files
        } else {
            Reach::All
        };
        let differs =
            |(name, value, reach): &(&str, String, Reach)| *reach >= least && inputs.settings.get(*name) != Some(value);
        record::settings(self.cx)
            .into_iter()
            .find(differs)
            .map_or(Ok(()), |(name, ..)| Err(Declined::SettingDiffers(name.into())))
    }

    fn stored_contents(&self, kept: &[Arc<ScanFile>], new: &[NewFile]) -> Contents {
        let kept = kept.iter().map(|file| stored_digest(&file.partition.text_values, &file.record));
        let files = kept.chain(new.iter().map(|new| stored_digest(&new.partition, &new.file))).sorted().collect();
        let view = &self.definition.view;
        Contents { table: view.id, definition: record::definition_digest(view), files }
    }

    pub fn work(&self) -> Result<Work> {
        let growth = self.growth().ok().filter(|_| self.cx.settings().planner.incremental_rebuild);
        let Some((growth, stored)) = growth.zip(self.stored.as_ref()) else { return Ok(Work::Everything) };
        let grown = self.grown(&growth);
        if grown.is_empty() {
            return Ok(Work::Nothing);
        }
        if !self.definition.view.build().is_some_and(|build| build.is_incremental) {
            return Ok(Work::Everything);
        }
        let (mut replaced, mut kept) =
            if self.definition.is_grouped() { (stored.files.clone(), Vec::new()) } else { crowded(stored) };
        let context = self.cx.functions;
        let rows = self.definition.increment(&growth, stored.with_files(replaced.clone()), context)?;
        if rows.is_none() {
            kept.append(&mut replaced);
        }
        Ok(Work::Increment(Box::new(Increment { grown, rows, replaced, kept })))
    }

    /// The view's whole query, over the files that were listed.
    pub fn all_rows(&self) -> Result<LogicalPlan> {
        self.definition.over(&self.tables.iter().map(|(files, _)| (files.table.id, Arc::clone(files))).collect())
    }

    /// The same rows, or an error for which [`crate::is_overflow`] holds.
    pub fn checking_sums(&self, rows: LogicalPlan) -> Result<LogicalPlan> {
        self.definition.checking_sums(rows, self.cx.functions)
    }

    /// The record of a view that has these files now, and in them the rows of all that was listed.
    pub fn record(&self, kept: &[Arc<ScanFile>], new: &[NewFile], found: Option<Obstacle>) -> Build {
        let (cx, definition) = (self.cx, &self.definition);
        let contents = |(snapshot, digests): &(Arc<Snapshot>, Option<Vec<u64>>)| Contents {
            table: snapshot.table.id,
            definition: snapshot.definition_digest(),
            files: digests.iter().flatten().copied().sorted().collect(),
        };
        let inputs = Inputs {
            meaning: definition.meaning,
            settings: record::recorded_settings(cx),
            tables: self.tables.iter().map(contents).collect(),
            stored: self.stored_contents(kept, new),
        };
        let shape = (!definition.is_one_block()).then_some(Obstacle::Shape);
        let obstacle = shape.or(record::storage_obstacle(cx, &definition.view, new)).or(found);
        let is_incremental = obstacle.is_none() && definition.is_incremental(cx.functions);
        Build { inputs: Some(inputs), obstacle, is_incremental }
    }
}

/// `None` if one of the files that were `seen` is gone.
fn divide(all: &Arc<Snapshot>, digests: &[u64], seen: &[u64]) -> Option<Growth> {
    let mut unmatched = seen.iter().counts();
    let (mut old, mut new) = (Vec::new(), Vec::new());
    for (file, digest) in all.files.iter().zip(digests) {
        match unmatched.get_mut(digest).filter(|count| **count > 0) {
            Some(count) => {
                *count -= 1;
                old.push(Arc::clone(file));
            }
            None => new.push(Arc::clone(file)),
        }
    }
    let only = |files| Arc::new(all.with_files(files));
    (old.len() == seen.len()).then(|| Growth { all: Arc::clone(all), old: only(old), new: only(new) })
}

/// The small files of the partitions that have too many, and all others.
fn crowded(stored: &Snapshot) -> (Vec<Arc<ScanFile>>, Vec<Arc<ScanFile>>) {
    let is_small = |file: &ScanFile| file.record.version.bytes < SMALL_FILE_BYTES;
    let small = stored.files.iter().filter(|file| is_small(file)).counts_by(|file| &file.partition.name);
    stored.files.iter().cloned().partition(|file| is_small(file) && small[&file.partition.name] >= MOST_SMALL_FILES)
}

/// Whether the view's rows may differ from those of its query. `None` if that is unknown, or not for this user to know.
pub fn is_outdated(cx: Context, view: &Arc<Table>) -> Option<bool> {
    view.build()?.inputs.as_ref()?;
    let definition = define(cx, view).ok()?.ok()?;
    Some(Survey::take(cx, Arc::new(definition)).ok()?.freshness().is_err())
}
