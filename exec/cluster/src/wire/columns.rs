//! Schemas, values and types, all in Arrow's own format.

use std::sync::Arc;

use arrow::array::{ArrayRef, RecordBatch, new_empty_array};
use arrow::datatypes::{DataType, Schema, SchemaRef};
use arrow::ipc::reader::StreamReader;
use arrow::ipc::writer::StreamWriter;
use datafusion_common::ScalarValue;
use skep_common::Result;

use super::{Reader, Wire, Writer, unknown};

pub(crate) fn schema_to_bytes(schema: &Schema) -> Result<Vec<u8>> {
    Ok(StreamWriter::try_new(Vec::new(), schema)?.into_inner()?)
}

pub(crate) fn schema_from_bytes(bytes: &[u8]) -> Result<SchemaRef> {
    Ok(StreamReader::try_new(bytes, None)?.schema())
}

impl Wire for Schema {
    fn put(&self, out: &mut Writer) -> Result<()> {
        out.plain(&schema_to_bytes(self)?)
    }

    fn take(from: &mut Reader) -> Result<Self> {
        schema_from_bytes(from.plain()?).map(Arc::unwrap_or_clone)
    }
}

impl Wire for RecordBatch {
    fn put(&self, out: &mut Writer) -> Result<()> {
        let mut writer = StreamWriter::try_new(Vec::new(), self.schema_ref())?;
        writer.write(self)?;
        out.plain(&writer.into_inner()?)
    }

    fn take(from: &mut Reader) -> Result<Self> {
        Ok(StreamReader::try_new(from.plain::<&[u8]>()?, None)?.next().ok_or_else(|| unknown("batch"))??)
    }
}

impl Wire for ArrayRef {
    fn put(&self, out: &mut Writer) -> Result<()> {
        RecordBatch::try_from_iter_with_nullable([("", Arc::clone(self), true)])?.put(out)
    }

    fn take(from: &mut Reader) -> Result<Self> {
        Ok(RecordBatch::take(from)?.remove_column(0))
    }
}

impl Wire for ScalarValue {
    fn put(&self, out: &mut Writer) -> Result<()> {
        self.to_array()?.put(out)
    }

    fn take(from: &mut Reader) -> Result<Self> {
        Ok(Self::try_from_array(&<ArrayRef as Wire>::take(from)?, 0)?)
    }
}

impl Wire for DataType {
    fn put(&self, out: &mut Writer) -> Result<()> {
        new_empty_array(self).put(out)
    }

    fn take(from: &mut Reader) -> Result<Self> {
        Ok(<ArrayRef as Wire>::take(from)?.data_type().clone())
    }
}
