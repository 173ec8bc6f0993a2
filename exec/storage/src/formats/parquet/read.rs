//! Picks a Parquet file's row groups and pages, and opens its columns.

use std::ops::Range;
use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, Decimal128Array, UInt64Array, new_null_array};
use arrow::datatypes::DataType;
use itertools::Itertools;
use parquet::arrow::ProjectionMask;
use parquet::arrow::arrow_reader::statistics::StatisticsConverter;
use parquet::arrow::arrow_reader::{ParquetRecordBatchReaderBuilder, RowSelection};
use parquet::basic::Type as Physical;
use parquet::file::metadata::RowGroupMetaData;
use parquet::file::serialized_reader::SerializedPageReader;
use skep_common::{HiveType, Result};
use skep_functions::TimeZone;
use skep_functions::calendar::DAY;

use super::flat::{FlatColumn, plain_decoder};
use super::footer::{self, Chunks, Footer};
use super::{EPOCH_DAY_NUMBER, PROLEPTIC_KEY, Parquet, WRITER_ZONE_KEY};
use crate::formats::calendar::{from_hybrid, java_wall_clock, shift_day_of};
use crate::formats::columnar::{self, ColumnDecoder, ColumnarReader, RowGroup};
use crate::formats::conform::{Conformer, timestamp_for};
use crate::formats::retype::Rules;
use crate::formats::{BATCH_ROWS, ReadRequest, RowReader, Selection, damaged};
use crate::read::{Pruner, Zones};
use crate::store::OpenFile;

/// A column of a row group is read in one go up to this size, and a page at a time beyond it.
const LARGEST_SINGLE_READ: u64 = 8 << 20;

/// One file, with what it takes to understand its values.
pub(super) struct Source {
    format: Arc<Parquet>,
    file: OpenFile,
    footer: Arc<Footer>,
    conformer: Conformer,
    /// The zone whose wall-clock times the INT96 instants stand for.
    int96_zone: TimeZone,
    old_int96: bool,
    /// Offsets follow the rules of Java's old time classes.
    old_zone_rules: bool,
}

impl Source {
    pub fn open(format: Arc<Parquet>, file: OpenFile) -> Result<Arc<Self>> {
        let footer = footer::of(&file)?;
        let context = &format.definition.context;
        let settings = context.settings();
        let by_java =
            footer.metadata().file_metadata().created_by().is_some_and(|creator| creator.starts_with("parquet-mr"));
        let spark = |key: &str| footer.entry(&format!("org.apache.spark.{key}"));
        let (old_dates, old_int96) = match (footer.entry(PROLEPTIC_KEY), spark("version")) {
            (Some(proleptic), _) => (proleptic != "true", true),
            (None, Some(version)) if !version.starts_with(['1', '2']) => {
                (spark("legacyDateTime").is_some(), spark("legacyINT96").is_some())
            }
            _ => (by_java && !settings.parquet_assume_proleptic, by_java),
        };
        let int96_zone = match footer.entry(WRITER_ZONE_KEY).filter(|_| footer.has_int96) {
            Some(name) => TimeZone::require(name)?,
            None if by_java || !settings.parquet_skip_zone_conversion => context.zone,
            None => TimeZone::UTC,
        };
        let old_zone_rules = footer
            .entry("writer.zone.conversion.legacy")
            .map_or(footer.entry(WRITER_ZONE_KEY).is_none() && settings.parquet_old_zone_rules, |legacy| {
                legacy == "true"
            });
        let by_position = format.definition.flag("parquet.column.index.access").unwrap_or(settings.parquet_by_position);
        let conformer = Conformer {
            rules: Rules::Parquet,
            session_zone: context.zone,
            old_dates,
            old_timestamps: false,
            by_position,
        };
        Ok(Arc::new(Self { format, file, footer, conformer, int96_zone, old_int96, old_zone_rules }))
    }

    pub fn read(self: Arc<Self>, request: ReadRequest) -> Result<Box<dyn RowReader>> {
        let all = self.footer.metadata().row_groups();
        if all.iter().any(|group| start_of(group) >= self.file.size()) {
            return Err(damaged("a row group lies past its end"));
        }
        let mut chosen = (0..all.len()).filter(|&index| request.range.contains(&start_of(&all[index]))).collect_vec();
        if let Some(pruner) = request.pruner.filter(|_| !chosen.is_empty()) {
            let rows = chosen.iter().map(|&index| all[index].num_rows() as u64).collect();
            let keep = pruner.keep(rows, |column| self.group_zones(column, Some(&chosen)));
            chosen = chosen.into_iter().zip(keep).filter_map(|(index, keep)| keep.then_some(index)).collect();
        }
        let groups =
            chosen.into_iter().map(|index| Group { source: self.clone(), index, pruner: request.pruner.cloned() });
        Ok(ColumnarReader::boxed(groups.collect()))
    }

    fn type_of(&self, column: usize) -> &HiveType {
        &self.format.definition.columns[column].ty
    }

    /// The top-level field that holds a column of the table.
    fn field_of(&self, column: usize) -> Option<usize> {
        let fields = self.footer.arrow.schema().fields();
        if self.conformer.by_position {
            return (column < fields.len()).then_some(column);
        }
        fields.iter().position(|field| field.name().eq_ignore_ascii_case(&self.format.definition.columns[column].name))
    }

    /// Reads a column's bounds, if they order values as the table's type does.
    fn bounds_reader(&self, column: usize) -> Option<StatisticsConverter<'_>> {
        let arrow = &self.footer.arrow;
        let (field, ty) = (arrow.schema().field(self.field_of(column)?), self.type_of(column));
        let keeps_order = match field.data_type() {
            DataType::Timestamp(..) => *ty == HiveType::Timestamp,
            DataType::Int32 => matches!(ty, HiveType::Int | HiveType::BigInt),
            DataType::Utf8View => *ty == HiveType::String,
            stored => *stored == ty.to_arrow() && *ty != HiveType::Timestamp,
        };
        let reader = StatisticsConverter::try_new(field.name(), arrow.schema(), arrow.parquet_schema()).ok()?;
        let leaf = reader.parquet_column_index().filter(|_| keeps_order)?;
        // Old writers compared bytes as signed.
        let is_bytes = matches!(
            arrow.parquet_schema().column(leaf).physical_type(),
            Physical::BYTE_ARRAY | Physical::FIXED_LEN_BYTE_ARRAY
        );
        let mut bounds = self.footer.metadata().row_groups().iter().filter_map(|group| group.column(leaf).statistics());
        let is_unsound =
            is_bytes && bounds.any(|bounds| bounds.is_min_max_deprecated() && bounds.min_bytes_opt().is_some());
        (!is_unsound).then(|| reader.with_missing_null_counts_as_zero(false))
    }

    fn zones(&self, column: usize, least: ArrayRef, greatest: ArrayRef, nulls: UInt64Array) -> Option<Zones> {
        let convert = |bounds| self.conform(bounds, column).ok();
        Some(Zones { least: convert(&least)?, greatest: convert(&greatest)?, nulls })
    }

    /// A column's bounds in the chosen row groups, or in all.
    pub fn group_zones(&self, column: usize, chosen: Option<&[usize]>) -> Option<Zones> {
        let (reader, all) = (self.bounds_reader(column)?, self.footer.metadata().row_groups());
        let groups =
            chosen.map_or_else(|| all.iter().collect_vec(), |chosen| chosen.iter().map(|&index| &all[index]).collect());
        let groups = || groups.iter().copied();
        self.zones(
            column,
            reader.row_group_mins(groups()).ok()?,
            reader.row_group_maxes(groups()).ok()?,
            reader.row_group_null_counts(groups()).ok()?,
        )
    }

    /// Drops the runs of a row group that lie in pages that cannot match on one column.
    fn prune_pages(&self, group: usize, column: usize, pruner: &Pruner, runs: &mut Vec<Range<usize>>) -> Option<()> {
        let reader = self.bounds_reader(column)?;
        let leaf = reader.parquet_column_index()?;
        self.footer.metadata().row_group(group).column(leaf).column_index_offset()?;
        let metadata = self.footer.with_page_indexes(&self.file)?;
        let (bounds, places, this) = (metadata.column_index()?, metadata.offset_index()?, [&group]);
        let pages = places.get(group)?.get(leaf)?.page_locations();
        let first_rows = pages.iter().map(|page| page.first_row_index as usize).collect_vec();
        let rows = reader.data_page_row_counts(places, metadata.row_groups(), this).ok()??;
        let keep = pruner.keep(rows, |wanted| {
            (wanted == column).then_some(())?;
            let (least, greatest) =
                (reader.data_page_mins(bounds, places, this).ok()?, reader.data_page_maxes(bounds, places, this).ok()?);
            self.zones(column, least, greatest, reader.data_page_null_counts(bounds, places, this).ok()?)
        });
        columnar::keep_overlapping(runs, &first_rows, &keep);
        Some(())
    }

    fn conform(&self, values: &ArrayRef, column: usize) -> Result<ArrayRef> {
        self.conformer.conform(values, self.type_of(column), &|values, wanted| {
            let is_int96 = self.footer.has_int96 && *wanted != HiveType::Binary;
            let bytes = values.as_fixed_size_binary_opt().filter(|bytes| is_int96 && bytes.value_length() == 12)?;
            let zone = if *wanted == HiveType::TimestampLocalTz { TimeZone::UTC } else { self.int96_zone };
            let nanos = bytes.iter().map(|value| {
                let (time, day) = value?.split_first_chunk::<8>()?;
                let day = i128::from(i32::from_le_bytes(day.try_into().ok()?)) - i128::from(EPOCH_DAY_NUMBER);
                let instant = day * DAY + i128::from(i64::from_le_bytes(*time));
                let instant = if self.old_int96 { shift_day_of(instant, from_hybrid) } else { instant };
                Some(if self.old_zone_rules { java_wall_clock(zone, instant) } else { zone.wall_clock(instant) })
            });
            Some((
                Arc::new(nanos.collect::<Decimal128Array>().with_data_type(HiveType::SECONDS)) as ArrayRef,
                timestamp_for(wanted),
            ))
        })
    }
}

fn start_of(group: &RowGroupMetaData) -> u64 {
    group.columns().first().map_or(0, |column| column.byte_range().0)
}

struct Group {
    source: Arc<Source>,
    index: usize,
    pruner: Option<Arc<Pruner>>,
}

impl Group {
    fn metadata(&self) -> &RowGroupMetaData {
        self.source.footer.metadata().row_group(self.index)
    }

    fn open_flat(&self, column: usize, field: usize, runs: &[Range<usize>]) -> Result<Option<FlatColumn>> {
        let (source, schema) = (self.source.clone(), self.source.footer.arrow.parquet_schema());
        let Some(leaf) = (0..schema.num_columns()).find(|&leaf| schema.get_column_root_idx(leaf) == field) else {
            return Ok(None);
        };
        let (descriptor, chunk) = (schema.column(leaf), self.metadata().column(leaf));
        let Some(plain) = plain_decoder(&descriptor, chunk, source.footer.arrow.schema().field(field).data_type())
        else {
            return Ok(None);
        };
        let pages = SerializedPageReader::new(
            Arc::new(self.load(field, runs)?),
            chunk,
            self.metadata().num_rows() as usize,
            None,
        )?;
        Ok(Some(FlatColumn::new(
            Box::new(pages),
            &descriptor,
            plain,
            Box::new(move |values| source.conform(values, column)),
        )))
    }

    fn load(&self, field: usize, runs: &[Range<usize>]) -> Result<Chunks> {
        let schema = self.source.footer.arrow.parquet_schema();
        let leaves = (0..schema.num_columns()).filter(|&leaf| schema.get_column_root_idx(leaf) == field);
        let ranges =
            leaves.map(|leaf| self.metadata().column(leaf).byte_range()).map(|(start, length)| start..start + length);
        let range = ranges.reduce(|all, next| all.start.min(next.start)..all.end.max(next.end)).unwrap_or_default();
        let is_sparse = runs.len() * BATCH_ROWS * 4 < self.metadata().num_rows() as usize;
        match self.source.file.place().local().is_some() && (is_sparse || range.end - range.start > LARGEST_SINGLE_READ)
        {
            true => Ok(Chunks::new(&self.source.file)),
            false => Chunks::load(&self.source.file, range),
        }
    }
}

impl RowGroup for Group {
    fn offset(&self) -> u64 {
        start_of(self.metadata())
    }

    fn runs(&mut self) -> Result<Vec<Range<usize>>> {
        let mut runs = columnar::runs(self.metadata().num_rows() as u64)?;
        if let Some(pruner) = self.pruner.as_ref().filter(|_| runs.len() > 1) {
            for &column in pruner.columns() {
                self.source.prune_pages(self.index, column, pruner, &mut runs);
            }
        }
        Ok(runs)
    }

    fn open_column(&mut self, column: usize, runs: &[Range<usize>]) -> Result<ColumnDecoder> {
        let source = self.source.clone();
        let Some(field) = source.field_of(column) else {
            let ty = source.type_of(column).to_arrow();
            return Ok(Box::new(move |_, selection| Ok(new_null_array(&ty, selection.len()))));
        };
        let arrow = &source.footer.arrow;
        if let Some(mut flat) = self.open_flat(column, field, runs)? {
            return Ok(Box::new(move |start, selection| flat.read(start, selection)));
        }
        let batches = ParquetRecordBatchReaderBuilder::new_with_metadata(self.load(field, runs)?, arrow.clone())
            .with_row_groups(vec![self.index])
            .with_projection(ProjectionMask::roots(arrow.parquet_schema(), [field]))
            .with_row_selection(RowSelection::from_consecutive_ranges(
                runs.iter().cloned(),
                self.metadata().num_rows() as usize,
            ))
            .with_batch_size(BATCH_ROWS)
            .build()?;
        let mut batches = runs.iter().map(|run| run.start).collect_vec().into_iter().zip(batches);
        Ok(Box::new(move |start, selection: &Selection| {
            let batch = batches
                .find(|(first_row, batch)| *first_row == start || batch.is_err())
                .map(|(_, batch)| batch)
                .transpose()?;
            let values = batch.map(|batch| batch.column(0).clone()).filter(|values| values.len() == selection.total());
            source.conform(&selection.apply(values.ok_or_else(|| damaged("a column has too few values"))?)?, column)
        }))
    }
}
