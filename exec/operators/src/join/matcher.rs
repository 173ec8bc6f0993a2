//! Turns candidate pairs into a join's output: applies the residual condition, and finds the preserved rows.
//!
//! Output follows the order of the probe rows, the unmatched ones included.

use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use arrow::array::{Array, ArrayRef, AsArray, RecordBatch, UInt32Array, new_null_array};
use arrow::buffer::{BooleanBuffer, NullBuffer};
use arrow::compute::take;
use datafusion_common::Result;
use skep_common::BATCH_ROWS;
use skep_values::sizes::{CopyCosts, parts_by_cost};

use super::{JoinSpec, Preserved, Residual, Role};
use crate::Task;
use crate::cooperate::cooperate;
use crate::keys::MISSING;
use crate::task::{Emitter, batch_of, evaluate};

/// The build rows whose keys equal each probe row's.
pub(super) enum Candidates<'a> {
    /// One row, or [`MISSING`].
    One(Vec<u32>),
    /// A range of `rows`, or without them of the build batch itself.
    Many {
        ranges: Vec<Range<u32>>,
        rows: Option<&'a [u32]>,
    },
    Searched(Searched<'a>),
}

/// What several searches found for each probe row. Only a join with a residual condition has them.
pub(super) struct Searched<'a> {
    /// Those of the first probe row, then those of the second, and so on.
    pub ranges: Vec<Range<u32>>,
    pub searches: usize,
    pub rows: &'a [u32],
    pub is_repeat: Option<Box<IsRepeat<'a>>>,
}

/// Given a search, a probe row and a build row: whether an earlier search has found that pair.
type IsRepeat<'a> = dyn Fn(usize, usize, usize) -> bool + Send + 'a;

impl<'a> Candidates<'a> {
    /// Each row matches one run or [`MISSING`], and run `n` is `starts[n]..starts[n + 1]`.
    pub fn of_runs(runs: &[u32], starts: &[u32], rows: Option<&'a [u32]>) -> Self {
        let range = |&run: &u32| if run == MISSING { 0..0 } else { starts[run as usize]..starts[run as usize + 1] };
        Self::Many { ranges: runs.iter().map(range).collect(), rows }
    }

    /// Keeps only the rows before the first that has a candidate, and gives their number.
    pub fn split_off_matched(&mut self) -> usize {
        let before = match self {
            Self::One(partners) => partners.iter().take_while(|&&partner| partner == MISSING).count(),
            Self::Many { ranges, .. } => ranges.iter().take_while(|range| range.is_empty()).count(),
            Self::Searched(found) => found.ranges.iter().take_while(|range| range.is_empty()).count() / found.searches,
        };
        *self = Self::One(vec![MISSING; before]);
        before
    }

    pub fn forget(&mut self, row: usize) {
        match self {
            Self::One(partners) => partners[row] = MISSING,
            Self::Many { ranges, .. } => ranges[row] = 0..0,
            Self::Searched(found) => found.ranges[row * found.searches..][..found.searches].fill(0..0),
        }
    }
}

#[derive(Default)]
struct Pairs {
    probe: Vec<u32>,
    build: Vec<u32>,
}

/// Hands out the candidates a batch at a time, however many one key has.
struct Cursor<'a> {
    candidates: Candidates<'a>,
    row: usize,
    probe_costs: CopyCosts,
    build_costs: &'a CopyCosts,
    /// The pairs that were found together, but are too large to be copied together. The next is last.
    waiting: Vec<Pairs>,
}

impl Cursor<'_> {
    fn next(&mut self) -> Option<Pairs> {
        if self.probe_costs.are_none() && self.build_costs.are_none() {
            return self.find();
        }
        if self.waiting.is_empty() {
            let Pairs { probe, build } = self.find()?;
            let cost =
                |(&probe, &build)| self.probe_costs.of_row(probe as usize) + self.build_costs.of_row(build as usize);
            let parts = parts_by_cost(probe.iter().zip(&build).map(cost)).into_iter().rev();
            self.waiting =
                parts.map(|part| Pairs { probe: probe[part.clone()].into(), build: build[part].into() }).collect();
        }
        self.waiting.pop()
    }

    fn find(&mut self) -> Option<Pairs> {
        let mut pairs = Pairs::default();
        match &mut self.candidates {
            Candidates::One(partners) => {
                pairs.build = std::mem::take(partners);
                pairs.probe = vec![0; pairs.build.len()];
                let mut found = 0;
                // Without a branch, since matches are unpredictable.
                for row in 0..pairs.build.len() {
                    let partner = pairs.build[row];
                    (pairs.probe[found], pairs.build[found]) = (row as u32, partner);
                    found += usize::from(partner != MISSING);
                }
                pairs.probe.truncate(found);
                pairs.build.truncate(found);
            }
            Candidates::Many { ranges, rows } => {
                pairs = Pairs { probe: Vec::with_capacity(BATCH_ROWS), build: Vec::with_capacity(BATCH_ROWS) };
                while pairs.build.len() < BATCH_ROWS
                    && let Some(range) = ranges.get_mut(self.row)
                {
                    for position in range.by_ref().take(BATCH_ROWS - pairs.build.len()) {
                        pairs.probe.push(self.row as u32);
                        pairs.build.push(position);
                    }
                    self.row += usize::from(range.start >= range.end);
                }
                if let Some(rows) = rows {
                    for position in &mut pairs.build {
                        *position = rows[*position as usize];
                    }
                }
            }
            Candidates::Searched(Searched { ranges, searches, rows, is_repeat }) => {
                for of_row in ranges[self.row * *searches..].chunks_exact_mut(*searches) {
                    for (search, range) in of_row.iter_mut().enumerate() {
                        for partner in range.map(|position| rows[position as usize]) {
                            if is_repeat.as_ref().is_some_and(|repeats| repeats(search, self.row, partner as usize)) {
                                continue;
                            }
                            pairs.probe.push(self.row as u32);
                            pairs.build.push(partner);
                            if pairs.build.len() == BATCH_ROWS {
                                return Some(pairs);
                            }
                        }
                    }
                    self.row += 1;
                }
            }
        }
        (!pairs.build.is_empty()).then_some(pairs)
    }
}

/// Build rows, and the join that they take part in. Several threads may match against them at once.
pub(super) struct Matcher {
    pub spec: Arc<JoinSpec>,
    pub build: RecordBatch,
    /// Empty unless the build side has preserved rows.
    build_matched: Vec<AtomicBool>,
    build_costs: CopyCosts,
    task: Task,
}

impl Matcher {
    pub fn new(spec: Arc<JoinSpec>, build: RecordBatch, task: Task) -> Self {
        let tracked = if spec.build.preserved == Preserved::None { 0 } else { build.num_rows() };
        let build_matched = (0..tracked).map(|_| AtomicBool::new(false)).collect();
        Self { build_matched, build_costs: copy_costs(&spec, Role::Build, &build), spec, build, task }
    }

    /// Outputs all that one probe batch gives.
    pub async fn emit(&self, probe: &RecordBatch, candidates: Candidates<'_>, output: &mut Emitter) -> Result<()> {
        let rows = probe.num_rows() as u32;
        let outer = self.spec.pairs && self.spec.probe.preserved == Preserved::Unmatched;
        let mut cursor = self.cursor(probe, candidates);
        if !self.spec.pairs {
            let matched = self.mark_only(probe, cursor).await?;
            let preserved = preserved_rows(self.spec.probe.preserved, 0..rows, |row| matched[row as usize]);
            return self.emit_preserved(Role::Probe, probe, preserved, output).await;
        }
        let mut unreported = 0;
        let mut next = cursor.next();
        while let Some(mut pairs) = next {
            self.confirm(probe, &mut pairs)?;
            next = cursor.next();
            if outer {
                let settled = if next.is_none() { rows } else { 0 };
                pairs = with_unmatched(pairs, &mut unreported, settled);
            }
            if !pairs.build.is_empty() {
                let rows = pairs.build.len();
                let columns = self.gather(&self.spec.output, probe, pairs, self.spec.probe.preserved)?;
                output.emit(self.task.batch(columns, rows)?).await;
            }
            cooperate().await;
        }
        if outer {
            self.emit_preserved(Role::Probe, probe, (unreported..rows).collect(), output).await?;
        }
        Ok(())
    }

    /// Outputs the build side's preserved rows, once every probe row has been matched.
    pub async fn finish(&self, output: &mut Emitter) -> Result<()> {
        for start in (0..self.build_matched.len()).step_by(BATCH_ROWS) {
            let rows = start as u32..self.build_matched.len().min(start + BATCH_ROWS) as u32;
            let preserved =
                preserved_rows(self.spec.build.preserved, rows, |row| self.build_matched[row as usize].load(Relaxed));
            self.emit_preserved(Role::Build, &self.build, preserved, output).await?;
        }
        Ok(())
    }

    /// The probe rows that match a build row which is not yet marked in `matched`, and which they then mark.
    pub async fn first_matches(
        &self,
        probe: &RecordBatch,
        candidates: Candidates<'_>,
        matched: &[AtomicBool],
    ) -> Result<Vec<u32>> {
        let mut cursor = self.cursor(probe, candidates);
        let mut firsts = Vec::new();
        while let Some(mut pairs) = cursor.next() {
            self.confirm(probe, &mut pairs)?;
            let is_first = |flag: &AtomicBool| !flag.load(Relaxed) && !flag.swap(true, Relaxed);
            let pairs = pairs.probe.into_iter().zip(pairs.build);
            firsts.extend(pairs.filter(|(_, partner)| is_first(&matched[*partner as usize])).map(|(row, _)| row));
            cooperate().await;
        }
        Ok(firsts)
    }

    fn cursor<'a>(&'a self, probe: &RecordBatch, candidates: Candidates<'a>) -> Cursor<'a> {
        let probe_costs = copy_costs(&self.spec, Role::Probe, probe);
        Cursor { candidates, row: 0, probe_costs, build_costs: &self.build_costs, waiting: Vec::new() }
    }

    /// Which probe rows match, for a semi or anti join.
    async fn mark_only(&self, probe: &RecordBatch, mut cursor: Cursor<'_>) -> Result<Vec<bool>> {
        if self.spec.residual.is_none() {
            return Ok(self.mark_candidates(cursor.candidates));
        }
        let mut matched = vec![false; probe.num_rows()];
        while let Some(mut pairs) = cursor.next() {
            self.confirm(probe, &mut pairs)?;
            for &row in &pairs.probe {
                matched[row as usize] = true;
            }
            // One match settles a probe row.
            if self.build_matched.is_empty() && matched.get(cursor.row) == Some(&true) {
                cursor.row += 1;
            }
            cooperate().await;
        }
        Ok(matched)
    }

    /// With no residual condition all rows of a key match together, so no pairs need be formed.
    fn mark_candidates(&self, candidates: Candidates) -> Vec<bool> {
        match candidates {
            Candidates::One(partners) => {
                self.mark_build_rows(&partners);
                partners.iter().map(|&partner| partner != MISSING).collect()
            }
            Candidates::Many { ranges, rows } => {
                for range in ranges.iter().filter(|_| !self.build_matched.is_empty()) {
                    let row_at = |position: u32| rows.map_or(position, |rows| rows[position as usize]);
                    let flags = range.clone().map(|position| &self.build_matched[row_at(position) as usize]);
                    for flag in flags.take_while(|flag| !flag.load(Relaxed)) {
                        flag.store(true, Relaxed);
                    }
                }
                ranges.iter().map(|range| !range.is_empty()).collect()
            }
            Candidates::Searched(_) => unreachable!("a search is made from the residual condition"),
        }
    }

    fn mark_build_rows(&self, rows: &[u32]) {
        if !self.build_matched.is_empty() {
            let flags = rows.iter().filter_map(|&row| self.build_matched.get(row as usize));
            // Reading first keeps a hot key's cache line from bouncing between cores.
            for flag in flags.filter(|flag| !flag.load(Relaxed)) {
                flag.store(true, Relaxed);
            }
        }
    }

    /// Keeps the pairs that satisfy the residual condition, and marks their build rows.
    fn confirm(&self, probe: &RecordBatch, pairs: &mut Pairs) -> Result<()> {
        if let Some(Residual { predicate, schema, columns }) = &self.spec.residual {
            let tried = Pairs { probe: pairs.probe.clone(), build: pairs.build.clone() };
            let batch = batch_of(schema, self.gather(columns, probe, tried, Preserved::None)?, pairs.build.len())?;
            let verdicts = evaluate(predicate, &batch)?;
            let verdicts = verdicts.as_boolean();
            let passed = verdicts.nulls().map_or(verdicts.values().clone(), |valid| verdicts.values() & valid.inner());
            let mut kept = 0;
            for pair in passed.set_indices() {
                (pairs.probe[kept], pairs.build[kept]) = (pairs.probe[pair], pairs.build[pair]);
                kept += 1;
            }
            pairs.probe.truncate(kept);
            pairs.build.truncate(kept);
        }
        self.mark_build_rows(&pairs.build);
        Ok(())
    }

    fn gather(
        &self,
        columns: &[(Role, usize)],
        probe: &RecordBatch,
        pairs: Pairs,
        probe_preserved: Preserved,
    ) -> Result<Vec<ArrayRef>> {
        let Pairs { probe: probe_rows, build: mut build_rows } = pairs;
        // When each row has one partner, as along a foreign key, the probe columns need no copy.
        let each_once = probe_rows.len() == probe.num_rows()
            && probe_rows.iter().zip(0..).fold(true, |so_far, (&row, expected)| so_far & (row == expected));
        let partnered = (probe_preserved == Preserved::Unmatched && build_rows.contains(&MISSING)).then(|| {
            let partnered = BooleanBuffer::collect_bool(build_rows.len(), |pair| build_rows[pair] != MISSING);
            for row in build_rows.iter_mut() {
                *row = if *row == MISSING { 0 } else { *row };
            }
            NullBuffer::new(partnered)
        });
        let (probe_rows, build_rows) = (UInt32Array::from(probe_rows), UInt32Array::new(build_rows.into(), partnered));
        let column = |&(role, index): &(Role, usize)| match role {
            Role::Probe if each_once => Ok(Arc::clone(probe.column(index))),
            Role::Probe => Ok(take(probe.column(index), &probe_rows, None)?),
            Role::Build => Ok(take(self.build.column(index), &build_rows, None)?),
        };
        columns.iter().map(column).collect()
    }

    async fn emit_preserved(
        &self,
        side: Role,
        batch: &RecordBatch,
        rows: Vec<u32>,
        output: &mut Emitter,
    ) -> Result<()> {
        if rows.is_empty() {
            return Ok(());
        }
        let rows = UInt32Array::from(rows);
        let mut columns = Vec::new();
        for (&(role, index), field) in self.spec.output.iter().zip(self.task.schema.fields()) {
            columns.push(if role != side {
                new_null_array(field.data_type(), rows.len())
            } else if rows.len() == batch.num_rows() {
                Arc::clone(batch.column(index))
            } else {
                take(batch.column(index), &rows, None)?
            });
        }
        output.emit(self.task.batch(columns, rows.len())?).await;
        Ok(())
    }
}

/// Of the columns of one side that go into the output or the residual condition.
fn copy_costs(spec: &JoinSpec, side: Role, batch: &RecordBatch) -> CopyCosts {
    let output = spec.output.iter().filter(|_| spec.pairs);
    let read = output.chain(spec.residual.iter().flat_map(|residual| &residual.columns));
    CopyCosts::of(read.filter(|(role, _)| *role == side).map(|(_, index)| batch.column(*index)))
}

fn preserved_rows(preserved: Preserved, rows: Range<u32>, matched: impl Fn(u32) -> bool) -> Vec<u32> {
    match preserved {
        Preserved::None => Vec::new(),
        Preserved::Matched | Preserved::Unmatched => {
            rows.filter(|&row| matched(row) == (preserved == Preserved::Matched)).collect()
        }
    }
}

/// Adds, in order, the rows from `unreported` on that the pairs pass over, and then those before `settled`.
fn with_unmatched(pairs: Pairs, unreported: &mut u32, settled: u32) -> Pairs {
    let capacity = pairs.build.len().max(BATCH_ROWS);
    let mut all = Pairs { probe: Vec::with_capacity(capacity), build: Vec::with_capacity(capacity) };
    let mut push = |row, partner| {
        all.probe.push(row);
        all.build.push(partner);
    };
    for (row, partner) in pairs.probe.into_iter().zip(pairs.build) {
        for unmatched in *unreported..row {
            push(unmatched, MISSING);
        }
        push(row, partner);
        *unreported = row + 1;
    }
    for unmatched in *unreported..settled {
        push(unmatched, MISSING);
    }
    *unreported = settled.max(*unreported);
    all
}
