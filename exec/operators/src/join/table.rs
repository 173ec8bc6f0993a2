//! The build side of a hash join, indexed by key.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use arrow::array::{Array, ArrayRef, RecordBatch, new_empty_array};
use arrow::buffer::BooleanBuffer;
use arrow::compute::concat;
use datafusion_common::Result;
use datafusion_execution::memory_pool::MemoryReservation;
use futures::TryStreamExt;
use skep_common::BATCH_ROWS;
use skep_functions::ViewCache;

use super::alternatives::Alternatives;
use super::matcher::{Candidates, Matcher};
use super::range::RangeIndex;
use super::{JoinSpec, Preserved, Search};
use crate::buffer::Buffer;
use crate::keys::{DenseSet, KeyMap, MISSING, as_integers};
use crate::task::{Emitter, batch_of, evaluate, evaluate_all};
use crate::{Batches, Task};

/// Fewer rows are hashed before another thread has woken.
const LEAST_ROWS_FOR_A_THREAD: usize = 1 << 14;

/// Numbers a fixed set of keys.
pub(super) enum KeyIndex {
    Dense(DenseSet),
    Hashed(Box<KeyMap>),
}

impl KeyIndex {
    /// The index, and each row's number. A dense index has none for NULL, so it serves no key that is `null_safe`.
    pub fn build(keys: &[ArrayRef], null_safe: &[bool]) -> Result<(Self, Vec<u32>)> {
        Self::build_on(1, keys, null_safe)
    }

    /// On several threads, some numbers may be left unused.
    fn build_on(threads: usize, keys: &[ArrayRef], null_safe: &[bool]) -> Result<(Self, Vec<u32>)> {
        if let [key] = keys
            && !(null_safe.contains(&true) && key.null_count() > 0)
            && let Some(dense) = as_integers(key).and_then(|values| DenseSet::new(&values, key.nulls()))
        {
            let index = Self::Dense(dense);
            let numbers = index.look_up(keys)?;
            return Ok((index, numbers));
        }
        let rows = keys[0].len();
        let threads = threads.min(rows / LEAST_ROWS_FOR_A_THREAD);
        if threads > 1 {
            let (map, numbers) = KeyMap::of_all(keys, threads)?;
            return Ok((Self::Hashed(Box::new(map)), numbers));
        }
        let mut map = KeyMap::new(keys, rows)?;
        let mut numbers = Vec::with_capacity(rows);
        for start in (0..rows).step_by(BATCH_ROWS) {
            let slices: Vec<_> = keys.iter().map(|key| key.slice(start, BATCH_ROWS.min(rows - start))).collect();
            numbers.extend(map.insert(&slices)?.0);
        }
        map.seal();
        Ok((Self::Hashed(Box::new(map)), numbers))
    }

    pub fn len(&self) -> usize {
        match self {
            Self::Dense(dense) => dense.len(),
            Self::Hashed(map) => map.len(),
        }
    }

    pub fn look_up(&self, keys: &[ArrayRef]) -> Result<Vec<u32>> {
        match self {
            Self::Hashed(map) => map.look_up(keys),
            Self::Dense(dense) => {
                let mut numbers = dense.look_up(&as_integers(&keys[0]).expect("both sides have keys of one type"));
                if let Some(valid) = keys[0].nulls() {
                    forget(&mut numbers, valid.inner());
                }
                Ok(numbers)
            }
        }
    }

    /// Whether each value is a key. The answer under a NULL means nothing.
    pub fn contains(&self, values: &ArrayRef) -> Result<BooleanBuffer> {
        if let (Self::Dense(dense), Some(values)) = (self, as_integers(values)) {
            return Ok(dense.contains(&values));
        }
        let numbers = self.look_up(std::slice::from_ref(values))?;
        Ok(BooleanBuffer::collect_bool(numbers.len(), |row| numbers[row] != MISSING))
    }
}

pub(super) fn forget(numbers: &mut [u32], valid: &BooleanBuffer) {
    for row in (!valid).set_indices() {
        numbers[row] = MISSING;
    }
}

/// The rows that have each key.
enum KeyRows {
    /// A key's number is its one row.
    Numbered,
    Unique(Vec<u32>),
    /// Key `n` has `rows[starts[n]..starts[n + 1]]`.
    Grouped {
        starts: Vec<u32>,
        rows: Vec<u32>,
    },
}

impl KeyRows {
    fn new(numbers: &[u32], keys: usize) -> Self {
        let keyed = || numbers.iter().zip(0..).filter(|(number, _)| **number != MISSING);
        if keyed().all(|(&number, row)| number == row) {
            return Self::Numbered;
        }
        if keyed().count() == keys {
            let mut rows = vec![MISSING; keys];
            for (&number, row) in keyed() {
                rows[number as usize] = row;
            }
            // An unused number means that another has two rows.
            if !rows.contains(&MISSING) {
                return Self::Unique(rows);
            }
        }
        let (starts, rows) = group_rows(numbers, keys);
        Self::Grouped { starts, rows }
    }

    fn candidates(&self, mut numbers: Vec<u32>) -> Candidates<'_> {
        match self {
            Self::Numbered => Candidates::One(numbers),
            Self::Unique(rows) => {
                for number in numbers.iter_mut() {
                    *number = rows.get(*number as usize).copied().unwrap_or(MISSING);
                }
                Candidates::One(numbers)
            }
            Self::Grouped { starts, rows } => Candidates::of_runs(&numbers, starts, Some(rows)),
        }
    }
}

/// Key `n` has `rows[starts[n]..starts[n + 1]]`.
pub(super) fn group_rows(numbers: &[u32], keys: usize) -> (Vec<u32>, Vec<u32>) {
    let keyed = || numbers.iter().zip(0..).filter(|(number, _)| **number != MISSING);
    // Each key's cursor sits one place to the right, so that filling leaves the starts behind.
    let mut starts = vec![0; keys + 2];
    for (&number, _) in keyed() {
        starts[number as usize + 2] += 1;
    }
    for key in 1..starts.len() {
        starts[key] += starts[key - 1];
    }
    let mut rows = vec![0; starts[keys + 1] as usize];
    for (&number, row) in keyed() {
        let cursor = &mut starts[number as usize + 1];
        rows[*cursor as usize] = row;
        *cursor += 1;
    }
    (starts, rows)
}

enum SearchIndex {
    Range(RangeIndex),
    Alternatives(Alternatives),
}

pub(super) struct JoinTable {
    pub matcher: Matcher,
    pub keys: Vec<ArrayRef>,
    /// Missing when the join has no keys.
    pub index: Option<Arc<KeyIndex>>,
    /// If this is missing too, every build row is a candidate.
    search: Option<SearchIndex>,
    rows: KeyRows,
    _memory: Vec<MemoryReservation>,
}

impl JoinTable {
    pub fn build(spec: Arc<JoinSpec>, buffers: Vec<Buffer>, task: &Task) -> Result<Self> {
        Self::build_on(1, spec, buffers, task)
    }

    /// With the help of other threads, which would otherwise wait for the table.
    pub fn build_on(threads: usize, spec: Arc<JoinSpec>, buffers: Vec<Buffer>, task: &Task) -> Result<Self> {
        let (batches, memory): (Vec<_>, _) =
            buffers.into_iter().map(|buffer| (buffer.batches, buffer.reservation)).unzip();
        let (pieces, mut batches) = (batches.len(), batches.into_iter().flatten().collect::<Vec<_>>());
        // Threads deliver a table in pieces. One that is stored in key order then needs no map from keys to rows.
        if pieces > 1
            && let [key] = &spec.build.keys[..]
        {
            batches.sort_by_cached_key(|batch| as_integers(&evaluate(key, &batch.slice(0, 1)).ok()?).map(|it| it[0]));
        }
        let build = concatenate(&spec, batches.into_iter())?;
        let keys = evaluate_all(&spec.build.keys, &build)?;
        let mut index = None;
        let mut rows = KeyRows::Numbered;
        if !keys.is_empty() {
            let (built, numbers) = KeyIndex::build_on(threads, &keys, &spec.null_safe)?;
            let needs_rows = spec.pairs || spec.residual.is_some() || spec.build.preserved != Preserved::None;
            if needs_rows {
                rows = KeyRows::new(&numbers, built.len());
            }
            index = Some(Arc::new(built));
        }
        let sought = || evaluate_all(&spec.build.sought, &build);
        // One row is as quickly compared as searched for.
        let search = match spec.search.as_ref().filter(|_| build.num_rows() > 1) {
            Some(Search::Range(lesser_sides)) => Some(SearchIndex::Range(RangeIndex::build(&sought()?, lesser_sides)?)),
            Some(Search::Alternatives(widths)) => {
                Some(SearchIndex::Alternatives(Alternatives::build(&sought()?, widths)?))
            }
            None => None,
        };
        Ok(Self { matcher: Matcher::new(spec, build, task.clone()), keys, index, search, rows, _memory: memory })
    }

    /// Matches one partition of the probe side.
    pub async fn probe(&self, mut probe: Batches, output: &mut Emitter) -> Result<()> {
        if self.matcher.build.num_rows() == 0 && self.matcher.spec.probe.preserved != Preserved::Unmatched {
            return Ok(());
        }
        let mut by_view = ViewCache::default();
        while let Some(batch) = probe.try_next().await? {
            self.probe_batch(&batch, &mut by_view, output).await?;
        }
        Ok(())
    }

    /// The cache serves this table alone.
    pub async fn probe_batch(&self, batch: &RecordBatch, by_view: &mut ViewCache, output: &mut Emitter) -> Result<()> {
        self.matcher.emit(batch, self.candidates(batch, by_view)?, output).await
    }

    /// The probe rows that are the first to match some build row. Those rows are then marked as `matched`.
    pub async fn first_matches(&self, batch: &RecordBatch, matched: &[AtomicBool]) -> Result<Vec<u32>> {
        if matched.iter().all(|flag| flag.load(Relaxed)) {
            return Ok(Vec::new());
        }
        self.matcher.first_matches(batch, self.candidates(batch, &mut ViewCache::default())?, matched).await
    }

    fn candidates(&self, batch: &RecordBatch, by_view: &mut ViewCache) -> Result<Candidates<'_>> {
        if let Some(search) = &self.search {
            let sought = evaluate_all(&self.matcher.spec.probe.sought, batch)?;
            return Ok(Candidates::Searched(match search {
                SearchIndex::Range(index) => index.search(&sought)?,
                SearchIndex::Alternatives(index) => index.search(&sought)?,
            }));
        }
        let Some(index) = &self.index else {
            return Ok(match self.matcher.build.num_rows() as u32 {
                1 => Candidates::One(vec![0; batch.num_rows()]),
                all => Candidates::Many { ranges: vec![0..all; batch.num_rows()], rows: None },
            });
        };
        let keys = evaluate_all(&self.matcher.spec.probe.keys, batch)?;
        let mut numbers = match &**index {
            KeyIndex::Hashed(map) => map.look_up_cached(&keys, by_view)?,
            KeyIndex::Dense(_) => index.look_up(&keys)?,
        };
        self.matcher.spec.matchable(&keys).inspect(|valid| forget(&mut numbers, valid.inner()));
        Ok(self.rows.candidates(numbers))
    }
}

/// Makes one batch a column at a time, letting go of each column's pieces as it goes.
fn concatenate(spec: &JoinSpec, batches: impl Iterator<Item = RecordBatch>) -> Result<RecordBatch> {
    let fields = spec.build.schema.fields();
    let mut pieces: Vec<Vec<ArrayRef>> = vec![Vec::new(); fields.len()];
    let mut rows = 0;
    for batch in batches {
        rows += batch.num_rows();
        for (pieces, column) in pieces.iter_mut().zip(batch.columns()) {
            pieces.push(Arc::clone(column));
        }
    }
    let columns = pieces.into_iter().zip(fields).map(|(pieces, field)| {
        if pieces.is_empty() {
            Ok(new_empty_array(field.data_type()))
        } else {
            concat(&pieces.iter().map(AsRef::as_ref).collect::<Vec<_>>())
        }
    });
    batch_of(&spec.build.schema, columns.collect::<Result<_, _>>()?, rows)
}
