//! Puts files in a table's folder, and takes them away again unless a commit comes to refer to them.

use std::collections::BTreeMap;
use std::sync::Arc;

use arrow::array::{ArrayRef, Int64Array, StringViewArray};
use itertools::Itertools;
use parking_lot::Mutex;
use skep_catalog::{ColumnStatistics, FileStatistics};
use skep_common::raw_bytes::stray_byte;
use skep_common::{BATCH_ROWS, Bound, Result};
use skep_files::{FileSystems, FinishedFile, Place, StagedFile, Staging};
use skep_formats::{StorageContext, text_above};
use skep_runtime::{Cancel, in_parallel};

use super::transforms::front_of;
use crate::Warehouse;
use crate::iceberg::definition::file_format;
use crate::iceberg::open_table::OpenTable;
use crate::iceberg::pointer::METADATA_FOLDER;
use crate::iceberg::read::KeyColumns;
use crate::iceberg::spec::{ColumnMetrics, Content, ContentFile, Datum, Primitive, Schema};
use crate::warehouse::STAGING;

pub(crate) const DATA_FOLDER: &str = "data";
/// As Iceberg's default has it.
const CHARACTERS_OF_A_BOUND: usize = 16;

/// Files that no committed metadata refers to. Dropping it removes them.
pub(super) struct Unreferenced {
    file_systems: Arc<FileSystems>,
    files: Mutex<Vec<Place>>,
    /// Those that were made for the table, the innermost first.
    folders: Vec<Place>,
}

impl Unreferenced {
    pub fn new(file_systems: &Arc<FileSystems>, folders: Vec<Place>) -> Arc<Self> {
        Arc::new(Self { file_systems: file_systems.clone(), files: Mutex::default(), folders })
    }

    pub fn add(&self, file: Place) {
        self.files.lock().push(file);
    }

    /// A commit refers to them, or may.
    pub fn keep(&self) {
        self.files.lock().clear();
    }
}

impl Drop for Unreferenced {
    /// A file that stays holds no row of the table.
    fn drop(&mut self) {
        // The statement that is running may be one that has been stopped.
        Cancel::default().during(|| {
            let _ = self.files.get_mut().iter().try_for_each(|file| self.file_systems.of(file).remove(file));
            for folder in &self.folders {
                self.file_systems.of(folder).remove_if_empty(folder);
            }
        });
    }
}

/// Files are made in a hidden folder, and then delivered together.
pub(super) struct NewFiles<'a> {
    table: &'a OpenTable,
    staging: Arc<Staging>,
    /// From where to where.
    moves: Mutex<Vec<(Place, Place)>>,
}

impl<'a> NewFiles<'a> {
    pub fn new(warehouse: &Warehouse, table: &'a OpenTable) -> Self {
        Self { table, staging: warehouse.new_staging(STAGING), moves: Mutex::default() }
    }

    /// Gives the path that the file is to be recorded under.
    pub fn add(&self, staged: Place, folder: &str, ending: &str) -> Result<String> {
        self.add_as(staged, &format!("{folder}/{}{ending}", uuid::Uuid::new_v4()))
    }

    fn add_as(&self, staged: Place, path: &str) -> Result<String> {
        let recorded = self.table.recorded(path);
        self.moves.lock().push((staged, self.table.place_of(&recorded)?));
        Ok(recorded)
    }

    /// Gives its recorded path and its size.
    fn write(&self, path: &str, fill: impl FnOnce(StagedFile) -> Result<()>) -> Result<(String, i64)> {
        let output = self.staging.new_file()?;
        fill(output.clone())?;
        let FinishedFile { place, version, .. } = output.finish()?;
        Ok((self.add_as(place, path)?, version.bytes as i64))
    }

    /// Some stores refuse a name that is not of the form that Iceberg's Java library gives.
    pub fn write_metadata(&self, name: &str, fill: impl FnOnce(StagedFile) -> Result<()>) -> Result<(String, i64)> {
        self.write(&format!("{METADATA_FOLDER}/{name}"), fill)
    }

    /// One file for each data file, so that a reader opens only the deletes that it needs. The positions ascend.
    pub fn write_deletes(
        &self,
        data: &ContentFile,
        positions: impl Iterator<Item = usize>,
        context: &Arc<StorageContext>,
    ) -> Result<ContentFile> {
        let format = skep_formats::open(&file_format("parquet")?, KeyColumns::of_positions().definition(context))?;
        let mut rows = 0;
        let path = format!("{DATA_FOLDER}/{}-deletes.parquet", uuid::Uuid::new_v4());
        let (path, bytes) = self.write(&path, |output| {
            let mut writer = format.write(output)?;
            let paths: ArrayRef = Arc::new(StringViewArray::from_iter_values(std::iter::once(&data.path)));
            for positions in &positions.chunks(BATCH_ROWS) {
                let positions = Int64Array::from_iter_values(positions.map(|position| position as i64));
                let firsts = arrow::array::UInt32Array::from(vec![0; positions.len()]);
                rows += positions.len() as i64;
                writer.write(&[arrow::compute::take(&paths, &firsts, None)?, Arc::new(positions)])?;
            }
            writer.finish()
        })?;
        let whole_path = Some(Box::from(data.path.as_bytes()));
        let of_paths = ColumnMetrics { lower: whole_path.clone(), upper: whole_path, ..ColumnMetrics::default() };
        Ok(ContentFile {
            content: Content::PositionDeletes,
            path,
            format: "PARQUET".into(),
            spec_id: data.spec_id,
            partition: data.partition.clone(),
            rows,
            bytes,
            metrics: [(ContentFile::PATH_ID, of_paths)].into(),
            referenced_data_file: Some(data.path.clone()),
            ..ContentFile::default()
        })
    }

    /// Moves them durably to their places.
    pub fn deliver(self, warehouse: &Warehouse) -> Result<Arc<Unreferenced>> {
        let (file_systems, moves) = (&self.table.paths.file_systems, self.moves.into_inner());
        let delivered = Unreferenced::new(file_systems, Vec::new());
        self.staging.sync_files()?;
        in_parallel(&moves, |(from, to)| {
            warehouse.faults.before("deliver a file")?;
            delivered.add(to.clone());
            file_systems.rename(from, to)
        })?;
        file_systems.sync_names(moves.iter().map(|(_, to)| to))?;
        Ok(delivered)
    }
}

/// For the columns of primitive types.
pub(super) fn metrics_of(schema: &Schema, statistics: &FileStatistics) -> BTreeMap<i32, ColumnMetrics> {
    let columns = schema.fields.iter().zip(&statistics.columns);
    let metrics = columns.filter_map(|(field, column)| {
        let ty = field.ty.as_primitive()?;
        let (lower, upper) = bounds_of(column, ty).unwrap_or_default();
        let has_no_nan = matches!(ty, Primitive::Float | Primitive::Double) && column.range.is_some();
        let (values, nulls) = (Some(statistics.rows as i64), Some(column.nulls as i64));
        Some((field.id, ColumnMetrics { bytes: None, values, nulls, nans: has_no_nan.then_some(0), lower, upper }))
    });
    metrics.collect()
}

type StoredBound = Option<Box<[u8]>>;

fn bounds_of(column: &ColumnStatistics, ty: &Primitive) -> Option<(StoredBound, StoredBound)> {
    let (least, greatest) = match column.range.clone()? {
        // Bytes that are not UTF-8 sort otherwise in other engines.
        (Bound::Text(least), Bound::Text(greatest)) => {
            if least.chars().chain(greatest.chars()).any(|character| stray_byte(character).is_some()) {
                return None;
            }
            let front = front_of(&greatest, CHARACTERS_OF_A_BOUND);
            let greatest = if front == greatest { greatest.clone() } else { text_above(front)? };
            (Bound::Text(front_of(&least, CHARACTERS_OF_A_BOUND).to_owned()), Bound::Text(greatest))
        }
        range => range,
    };
    let stored = |bound| Some(Datum::of_bound(bound, ty)?.to_bytes(ty).into());
    Some((stored(&least), stored(&greatest)))
}
