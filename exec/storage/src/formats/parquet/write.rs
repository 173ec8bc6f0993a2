//! Writes Parquet in the types that every version of Hive reads: decimals as fixed bytes, timestamps as INT96.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, FixedSizeBinaryArray, Int64Array, ListArray, StructArray};
use arrow::datatypes::{Decimal128Type, Field, Schema};
use itertools::Itertools;
use parquet::arrow::arrow_writer::{ArrowColumnWriter, ArrowRowGroupWriterFactory, compute_leaves};
use parquet::basic::{Compression, LogicalType, Repetition, TimeUnit, Type as Physical};
use parquet::file::metadata::{ColumnChunkMetaData, KeyValue};
use parquet::file::properties::{EnabledStatistics, WriterProperties};
use parquet::file::writer::SerializedFileWriter;
use parquet::schema::types::{ColumnDescPtr, SchemaDescriptor, Type, TypePtr};
use skep_catalog::Column;
use skep_common::{Error, HiveType, Result, SqlState};
use skep_conf::TimestampUnit;
use skep_functions::calendar::{self, DAY};

use super::chunk_writer::ChunkWriter;
use super::footer::int96_as_bytes;
use super::{EPOCH_DAY_NUMBER, PROLEPTIC_KEY, Parquet, WRITER_ZONE_KEY};
use crate::formats::calendar::{has_old_days, shift_day_of, shift_days, to_hybrid};
use crate::formats::{Definition, FileFormat, FileWriter, nested};
use crate::write::StagedFile;

/// Row groups are what cores share out, so they are kept smaller than Hive's.
const GROUP_ROWS: usize = 128 << 10;
const GROUP_BYTES: usize = 64 << 20;

#[derive(Debug)]
pub(super) struct Options {
    compression: Compression,
    proleptic: bool,
    /// The unit of 64-bit timestamps and the nanoseconds in it. `None` for INT96.
    timestamp_unit: Option<(TimeUnit, i128)>,
}

impl Options {
    pub fn new(definition: &Definition) -> Result<Self> {
        let settings = definition.context.settings();
        let compression =
            match definition.property("parquet.compression").unwrap_or("snappy").to_ascii_lowercase().as_str() {
                "uncompressed" | "none" | "" => Compression::UNCOMPRESSED,
                "snappy" => Compression::SNAPPY,
                "gzip" => Compression::GZIP(Default::default()),
                "zstd" => Compression::ZSTD(Default::default()),
                "brotli" => Compression::BROTLI(Default::default()),
                "lz4" => Compression::LZ4,
                "lz4_raw" => Compression::LZ4_RAW,
                _ => {
                    return Err(definition
                        .invalid("parquet.compression", "UNCOMPRESSED, SNAPPY, GZIP, ZSTD, BROTLI, LZ4 or LZ4_RAW"));
                }
            };
        let timestamp_unit = settings.parquet_int64_timestamps.then_some(match settings.parquet_timestamp_unit {
            TimestampUnit::Millis => (TimeUnit::MILLIS, 1_000_000),
            TimestampUnit::Micros => (TimeUnit::MICROS, 1_000),
            TimestampUnit::Nanos => (TimeUnit::NANOS, 1),
        });
        Ok(Self { compression, proleptic: settings.parquet_write_proleptic, timestamp_unit })
    }

    pub fn keeps_exactly(&self, values: &ArrayRef, ty: &HiveType) -> bool {
        let is_rounded =
            self.timestamp_unit.is_some() && matches!(ty, HiveType::Timestamp | HiveType::TimestampLocalTz);
        !is_rounded && !has_old_days(values, ty)
    }

    fn node(&self, name: &str, ty: &HiveType, repetition: Repetition) -> Result<TypePtr> {
        let group = |name: &str, repetition, logical, fields| -> Result<TypePtr> {
            Ok(Arc::new(
                Type::group_type_builder(name)
                    .with_repetition(repetition)
                    .with_logical_type(logical)
                    .with_fields(fields)
                    .build()?,
            ))
        };
        let optional = |name: &str, ty: &HiveType| self.node(name, ty, Repetition::OPTIONAL);
        let (physical, logical) = match ty {
            HiveType::Array(element) => {
                let repeated = group("list", Repetition::REPEATED, None, vec![optional("element", element)?])?;
                return group(name, repetition, Some(LogicalType::List), vec![repeated]);
            }
            HiveType::Map(key, value) => {
                let entry = vec![self.node("key", key, Repetition::REQUIRED)?, optional("value", value)?];
                let repeated = group("key_value", Repetition::REPEATED, None, entry)?;
                return group(name, repetition, Some(LogicalType::Map), vec![repeated]);
            }
            HiveType::Struct(fields) => {
                return group(
                    name,
                    repetition,
                    None,
                    fields.iter().map(|field| optional(&field.name, &field.ty)).try_collect()?,
                );
            }
            &HiveType::Decimal { precision, scale } => {
                let bytes = ((10f64.powi(precision.into()).log2() + 1.0) / 8.0).ceil() as i32;
                let node = Type::primitive_type_builder(name, Physical::FIXED_LEN_BYTE_ARRAY)
                    .with_repetition(repetition)
                    .with_length(bytes);
                let node = node.with_logical_type(Some(LogicalType::decimal(scale.into(), precision.into())));
                return Ok(Arc::new(node.with_precision(precision.into()).with_scale(scale.into()).build()?));
            }
            HiveType::Boolean => (Physical::BOOLEAN, None),
            HiveType::TinyInt => (Physical::INT32, Some(LogicalType::integer(8, true))),
            HiveType::SmallInt => (Physical::INT32, Some(LogicalType::integer(16, true))),
            HiveType::Int => (Physical::INT32, None),
            HiveType::BigInt => (Physical::INT64, None),
            HiveType::Float => (Physical::FLOAT, None),
            HiveType::Double => (Physical::DOUBLE, None),
            HiveType::Date => (Physical::INT32, Some(LogicalType::Date)),
            HiveType::Timestamp | HiveType::TimestampLocalTz => match self.timestamp_unit {
                Some((unit, _)) => (Physical::INT64, Some(LogicalType::timestamp(*ty != HiveType::Timestamp, unit))),
                None => (Physical::INT96, None),
            },
            _ => (Physical::BYTE_ARRAY, ty.is_text().then_some(LogicalType::String)),
        };
        Ok(Arc::new(
            Type::primitive_type_builder(name, physical)
                .with_repetition(repetition)
                .with_logical_type(logical)
                .build()?,
        ))
    }

    /// The values as they are stored, in an array whose nesting gives the levels of [`Self::node`].
    fn stored(&self, values: &ArrayRef, ty: &HiveType) -> Result<ArrayRef> {
        let mut children: Vec<_> =
            nested::children(values, ty).map(|(child, ty)| self.stored(child, ty)).try_collect()?;
        let field = |values: &ArrayRef, nullable| Arc::new(Field::new("", values.data_type().clone(), nullable));
        let list = |items: ArrayRef, nullable| {
            ListArray::try_new(
                field(&items, nullable),
                values.as_list::<i32>().offsets().clone(),
                items,
                values.nulls().cloned(),
            )
        };
        Ok(match ty {
            HiveType::Array(_) => Arc::new(list(children.swap_remove(0), true)?),
            HiveType::Map(..) if children[0].null_count() > 0 => {
                return Err(Error::new(SqlState::NOT_NULL_VIOLATION, "Parquet cannot store a map with a NULL key"));
            }
            HiveType::Map(..) => {
                let fields = [field(&children[0], false), field(&children[1], true)];
                Arc::new(list(Arc::new(StructArray::try_new(fields.into(), children, None)?), false)?)
            }
            HiveType::Struct(_) => {
                let fields = children.iter().map(|child| field(child, true)).collect();
                Arc::new(StructArray::try_new(fields, children, values.nulls().cloned())?)
            }
            HiveType::Date if !self.proleptic => shift_days(values, ty, to_hybrid),
            HiveType::Timestamp | HiveType::TimestampLocalTz => {
                let nanos = values.as_primitive::<Decimal128Type>().iter();
                match self.timestamp_unit {
                    // As in Hive, a time that the unit cannot reach is NULL.
                    Some((_, unit)) => {
                        Arc::new(nanos.map(|nanos| i64::try_from(nanos?.div_euclid(unit)).ok()).collect::<Int64Array>())
                    }
                    None => Arc::new(FixedSizeBinaryArray::try_from_sparse_iter_with_size(
                        nanos.map(|nanos| nanos.map(int96)),
                        12,
                    )?),
                }
            }
            _ => values.clone(),
        })
    }
}

fn int96(nanos: i128) -> [u8; 12] {
    let nanos = shift_day_of(nanos, to_hybrid);
    let mut bytes = [0; 12];
    bytes[..8].copy_from_slice(&(nanos.rem_euclid(DAY) as i64).to_le_bytes());
    bytes[8..].copy_from_slice(&(calendar::day_of(nanos) + EPOCH_DAY_NUMBER).to_le_bytes());
    bytes
}

enum Encoder {
    Own(Box<ChunkWriter>),
    Library(Box<ArrowColumnWriter>),
}

pub(super) struct Writer {
    format: Arc<Parquet>,
    file: SerializedFileWriter<StagedFile>,
    /// The library cannot encode INT96, so columns are encoded for a twin of the file that has twelve bytes there.
    twin: SerializedFileWriter<std::io::Sink>,
    /// One for each leaf of the schema.
    group: Vec<Encoder>,
    group_rows: usize,
}

impl Writer {
    pub fn new(format: Arc<Parquet>, output: StagedFile) -> Result<Self> {
        let options = &format.options;
        let fields = format.columns().iter().map(|column| options.node(&column.name, &column.ty, Repetition::OPTIONAL));
        let schema = Arc::new(Type::group_type_builder("hive_schema").with_fields(fields.try_collect()?).build()?);
        let entries = [(WRITER_ZONE_KEY, "UTC".to_owned()), (PROLEPTIC_KEY, options.proleptic.to_string())];
        let mut properties = WriterProperties::builder()
            .set_compression(options.compression)
            .set_key_value_metadata(Some(entries.map(|(key, value)| KeyValue::new(key.into(), value)).into()));
        for column in SchemaDescriptor::new(schema.clone())
            .columns()
            .iter()
            .filter(|column| column.physical_type() == Physical::INT96)
        {
            properties = properties.set_column_statistics_enabled(column.path().clone(), EnabledStatistics::None);
        }
        let properties = Arc::new(properties.build());
        let twin = SerializedFileWriter::new(std::io::sink(), int96_as_bytes(&schema)?, properties.clone())?;
        Ok(Self {
            file: SerializedFileWriter::new(output, schema, properties)?,
            twin,
            format,
            group: Vec::new(),
            group_rows: 0,
        })
    }

    fn begin_group(&mut self, fields: &[Field]) -> Result<()> {
        let (schema, compression) = (self.file.schema_descr(), self.format.options.compression);
        let is_own = |column: &Column| ChunkWriter::can_write(&column.ty, compression);
        let mut library = Vec::new().into_iter();
        if !self.format.columns().iter().all(is_own) {
            let factory = ArrowRowGroupWriterFactory::new(&self.twin, Arc::new(Schema::new(fields.to_vec())));
            library = factory.create_column_writers(self.file.flushed_row_groups().len())?.into_iter();
        }
        let encoder = |leaf| match library.next() {
            Some(writer) if !is_own(&self.format.columns()[schema.get_column_root_idx(leaf)]) => {
                Encoder::Library(Box::new(writer))
            }
            _ => Encoder::Own(Box::new(ChunkWriter::new(schema.column(leaf), compression))),
        };
        self.group = (0..schema.num_columns()).map(encoder).collect();
        Ok(())
    }

    fn flush_group(&mut self) -> Result<()> {
        if std::mem::take(&mut self.group_rows) == 0 {
            return Ok(());
        }
        let columns = self.file.schema_descr().columns().to_vec();
        let mut group = self.file.next_row_group()?;
        for (encoder, column) in self.group.drain(..).zip(columns) {
            match encoder {
                Encoder::Own(writer) => {
                    let (bytes, closed) = writer.close()?;
                    group.append_column(&bytes, closed)?;
                }
                Encoder::Library(writer) => {
                    let mut chunk = writer.close()?;
                    if column.physical_type() == Physical::INT96 {
                        chunk.close_mut().metadata = relabel(&chunk.close().metadata, column)?;
                    }
                    chunk.append_to_row_group(&mut group)?;
                }
            }
        }
        group.close()?;
        Ok(())
    }
}

fn relabel(chunk: &ColumnChunkMetaData, column: ColumnDescPtr) -> Result<ColumnChunkMetaData> {
    let relabelled = ColumnChunkMetaData::builder(column)
        .set_compression(chunk.compression())
        .set_encodings_mask(*chunk.encodings_mask())
        .set_num_values(chunk.num_values())
        .set_total_compressed_size(chunk.compressed_size())
        .set_total_uncompressed_size(chunk.uncompressed_size())
        .set_data_page_offset(chunk.data_page_offset())
        .set_dictionary_page_offset(chunk.dictionary_page_offset());
    Ok(relabelled.build()?)
}

impl FileWriter for Writer {
    fn write(&mut self, columns: &[ArrayRef]) -> Result<()> {
        let stored = columns
            .iter()
            .zip(self.format.columns())
            .map(|(values, column)| self.format.options.stored(values, &column.ty));
        let stored: Vec<_> = stored.try_collect()?;
        let fields = stored.iter().map(|values| Field::new("", values.data_type().clone(), true)).collect_vec();
        if self.group.is_empty() {
            self.begin_group(&fields)?;
        }
        let mut encoders = self.group.iter_mut().peekable();
        for (field, values) in fields.iter().zip(&stored) {
            if let Some(Encoder::Own(writer)) = encoders.next_if(|next| matches!(next, Encoder::Own(_))) {
                writer.write(values)?;
                continue;
            }
            for leaf in compute_leaves(field, values)? {
                if let Some(Encoder::Library(writer)) = encoders.next() {
                    writer.write(&leaf)?;
                }
            }
        }
        self.group_rows += columns.first().map_or(0, |values| values.len());
        if self.group_rows >= GROUP_ROWS || self.buffered_bytes() >= GROUP_BYTES { self.flush_group() } else { Ok(()) }
    }

    fn buffered_bytes(&self) -> usize {
        let bytes = |encoder: &Encoder| match encoder {
            Encoder::Own(writer) => writer.memory(),
            Encoder::Library(writer) => writer.memory_size(),
        };
        self.group.iter().map(bytes).sum()
    }

    fn finish(mut self: Box<Self>) -> Result<()> {
        self.flush_group()?;
        self.file.close()?;
        Ok(())
    }
}
