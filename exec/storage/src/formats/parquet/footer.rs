//! A Parquet file's footer, cached, and the bytes of its columns.

use std::io::BufRead;
use std::ops::Range;
use std::sync::{Arc, LazyLock, OnceLock};

use arrow::datatypes::{DataType, Schema};
use bytes::{Buf, Bytes};
use parquet::arrow::arrow_reader::{ArrowReaderMetadata, ArrowReaderOptions};
use parquet::basic::{ConvertedType, Type as Physical};
use parquet::errors::ParquetError;
use parquet::file::metadata::{FileMetaData, PageIndexPolicy, ParquetMetaData, ParquetMetaDataReader};
use parquet::file::reader::{ChunkReader, Length};
use parquet::schema::types::{SchemaDescriptor, Type, TypePtr};
use skep_catalog::FileVersion;
use skep_common::{Error, Result};

use super::claims;
use crate::Place;
use crate::formats::{Cache, damaged};
use crate::store::OpenFile;

static FOOTERS: LazyLock<Cache<(Place, FileVersion), Footer>> = LazyLock::new(Cache::default);

pub(super) struct Footer {
    /// As the Arrow reader is to see it: INT96 is twelve bytes, and top-level text is in views.
    pub arrow: ArrowReaderMetadata,
    pub has_int96: bool,
    with_page_indexes: OnceLock<Option<ParquetMetaData>>,
}

pub(super) fn of(file: &OpenFile) -> Result<Arc<Footer>> {
    FOOTERS.get_or_load((file.place().clone(), file.version().clone()), || {
        let mut metadata = ParquetMetaDataReader::decode_metadata(&stored_metadata(file)?)?;
        let stored = metadata.file_metadata();
        let has_int96 = stored.schema_descr().columns().iter().any(|column| column.physical_type() == Physical::INT96);
        if has_int96 || stored.schema_descr().columns().iter().any(|column| is_narrow_unsigned(column.self_type())) {
            let schema = Arc::new(SchemaDescriptor::new(int96_as_bytes(&stored.schema_descr().root_schema_ptr())?));
            let (creator, entries) = (stored.created_by().map(str::to_owned), stored.key_value_metadata().cloned());
            let retyped = FileMetaData::new(
                stored.version(),
                stored.num_rows(),
                creator,
                entries,
                schema,
                stored.column_orders().cloned(),
            );
            metadata = ParquetMetaData::new(retyped, metadata.row_groups().to_vec());
        }
        // Page indexes may come to twice as much again.
        let bytes = 3 * metadata.memory_size();
        let options = ArrowReaderOptions::new().with_skip_arrow_metadata(true);
        let plain = ArrowReaderMetadata::try_new(Arc::new(metadata), options.clone())?;
        let fields = plain.schema().fields().iter().map(|field| match field.data_type() {
            DataType::Utf8 => Arc::new(field.as_ref().clone().with_data_type(DataType::Utf8View)),
            _ => field.clone(),
        });
        let with_views = options.with_schema(Arc::new(Schema::new(fields.collect::<Vec<_>>())));
        let arrow = ArrowReaderMetadata::try_new(plain.metadata().clone(), with_views).unwrap_or(plain);
        Ok((Footer { arrow, has_int96, with_page_indexes: OnceLock::new() }, bytes))
    })
}

/// The bytes of the footer's one message.
fn stored_metadata(file: &OpenFile) -> Result<Bytes> {
    let tail = file.read_range(file.size().saturating_sub(8)..file.size())?;
    let start = match tail.split_first_chunk() {
        Some((length, b"PAR1")) => file.size().checked_sub(8 + u64::from(u32::from_le_bytes(*length))),
        Some((_, b"PARE")) => return Err(Error::unsupported("an encrypted Parquet file")),
        _ => None,
    };
    let bytes =
        file.read_range(start.ok_or_else(|| damaged("it does not end as a Parquet file does"))?..file.size() - 8)?;
    claims::check_schema_depth(&bytes).map(|()| bytes)
}

/// The library cuts a value that breaks such an annotation down to that width, where Hive reads all 32 bits.
fn is_narrow_unsigned(leaf: &Type) -> bool {
    matches!(leaf.get_basic_info().converted_type(), ConvertedType::UINT_8 | ConvertedType::UINT_16)
}

impl Footer {
    pub fn metadata(&self) -> &ParquetMetaData {
        self.arrow.metadata()
    }

    pub fn entry(&self, key: &str) -> Option<&str> {
        let entries = self.metadata().file_metadata().key_value_metadata()?;
        entries.iter().find(|entry| entry.key == key).map(|entry| entry.value.as_deref().unwrap_or_default())
    }

    /// `None` if they cannot be read: they only save work.
    pub fn with_page_indexes(&self, file: &OpenFile) -> Option<&ParquetMetaData> {
        let load = || {
            let mut reader = ParquetMetaDataReader::new_with_metadata(self.metadata().clone())
                .with_page_index_policy(PageIndexPolicy::Optional);
            reader.read_page_indexes(&Chunks::new(file)).and_then(|()| reader.finish()).ok()
        };
        self.with_page_indexes.get_or_init(load).as_ref()
    }
}

/// The schema with those leaves retyped that the library would misread.
/// It wraps INT96 around outside 1677 to 2262. Twelve fixed bytes are encoded alike, and come through whole.
pub(super) fn int96_as_bytes(node: &TypePtr) -> Result<TypePtr> {
    let info = node.get_basic_info();
    if is_narrow_unsigned(node) {
        let wide =
            Type::primitive_type_builder(info.name(), Physical::INT32).with_converted_type(ConvertedType::UINT_32);
        return Ok(Arc::new(wide.with_repetition(info.repetition()).build()?));
    }
    if node.is_primitive() {
        if node.get_physical_type() != Physical::INT96 {
            return Ok(node.clone());
        }
        let bytes = Type::primitive_type_builder(info.name(), Physical::FIXED_LEN_BYTE_ARRAY).with_length(12);
        return Ok(Arc::new(bytes.with_repetition(info.repetition()).build()?));
    }
    let fields = node.get_fields().iter().map(int96_as_bytes).collect::<Result<_>>()?;
    Ok(Arc::new(Type::GroupType { basic_info: info.clone(), fields }))
}

/// A file, with one range of it perhaps already in memory.
pub(super) struct Chunks {
    file: OpenFile,
    loaded: (u64, Bytes),
}

impl Chunks {
    pub fn new(file: &OpenFile) -> Self {
        Self { file: file.clone(), loaded: (0, Bytes::new()) }
    }

    pub fn load(file: &OpenFile, range: Range<u64>) -> Result<Self> {
        Ok(Self { file: file.clone(), loaded: (range.start, file.read_range(range)?) })
    }

    fn loaded_from(&self, start: u64) -> Option<Bytes> {
        let skipped = start.checked_sub(self.loaded.0)? as usize;
        (skipped < self.loaded.1.len()).then(|| self.loaded.1.slice(skipped..))
    }
}

impl Length for Chunks {
    fn len(&self) -> u64 {
        self.file.size()
    }
}

impl ChunkReader for Chunks {
    type T = Box<dyn BufRead>;

    fn get_read(&self, start: u64) -> Result<Self::T, ParquetError> {
        let mut header: Box<dyn BufRead> = match self.loaded_from(start) {
            Some(bytes) => Box::new(bytes.reader()),
            None => Box::new(self.file.headers_from(start)),
        };
        claims::check_page_size(header.fill_buf()?).map_err(|error| ParquetError::External(error.boxed()))?;
        Ok(header)
    }

    fn get_bytes(&self, start: u64, length: usize) -> Result<Bytes, ParquetError> {
        match self.loaded_from(start).filter(|bytes| bytes.len() >= length) {
            Some(bytes) => Ok(bytes.slice(..length)),
            None => self
                .file
                .read_range(start..start.saturating_add(length as u64))
                .map_err(|error| ParquetError::External(error.boxed())),
        }
    }
}
