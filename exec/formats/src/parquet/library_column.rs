//! Has the library decode a column that is nested or unusual, from pages that skep decompresses.

use std::ops::Range;
use std::sync::Arc;

use arrow::datatypes::Fields;
use parquet::arrow::arrow_reader::{ParquetRecordBatchReader, RowGroups, RowSelection};
use parquet::arrow::{ProjectionMask, parquet_to_arrow_field_levels};
use parquet::column::page::{PageIterator, PageReader};
use parquet::errors::ParquetError;
use parquet::file::metadata::{ParquetMetaData, RowGroupMetaData};
use parquet::schema::types::{SchemaDescriptor, Type};
use skep_common::Result;

use super::footer::{Chunks, Footer};
use super::pages::Pages;

/// One field of one row group, shown to the library as if the file had nothing else.
pub(super) struct LibraryColumn<'a> {
    pub footer: &'a Footer,
    pub group: &'a RowGroupMetaData,
    pub field: usize,
    pub chunks: Arc<Chunks>,
}

impl LibraryColumn<'_> {
    /// Gives a batch for each run. All but the last have one length.
    pub fn read(&self, runs: &[Range<usize>]) -> Result<ParquetRecordBatchReader> {
        let arrow = &self.footer.arrow;
        let field = Arc::clone(&arrow.parquet_schema().root_schema().get_fields()[self.field]);
        let schema = SchemaDescriptor::new(Arc::new(Type::group_type_builder("").with_fields(vec![field]).build()?));
        let wanted = Fields::from([Arc::clone(&arrow.schema().fields()[self.field])]);
        let levels = parquet_to_arrow_field_levels(&schema, ProjectionMask::all(), Some(&wanted))?;
        let rows = RowSelection::from_consecutive_ranges(runs.iter().cloned(), self.num_rows());
        Ok(ParquetRecordBatchReader::try_new_with_row_groups(&levels, self, runs[0].len(), Some(rows))?)
    }
}

impl RowGroups for LibraryColumn<'_> {
    fn num_rows(&self) -> usize {
        self.group.num_rows() as usize
    }

    fn column_chunks(&self, leaf: usize) -> Result<Box<dyn PageIterator>, ParquetError> {
        let chunk = self.group.column(self.footer.leaves(self.field).start + leaf);
        let pages = Pages::open(Arc::clone(&self.chunks), chunk, self.num_rows());
        Ok(Box::new(OneChunk(Some(pages.map_err(|error| self.chunks.fail(error))?))))
    }

    fn row_groups(&self) -> Box<dyn Iterator<Item = &RowGroupMetaData> + '_> {
        Box::new(std::iter::once(self.group))
    }

    fn metadata(&self) -> &ParquetMetaData {
        self.footer.metadata()
    }
}

struct OneChunk(Option<Box<dyn PageReader>>);

impl Iterator for OneChunk {
    type Item = Result<Box<dyn PageReader>, ParquetError>;

    fn next(&mut self) -> Option<Self::Item> {
        self.0.take().map(Ok)
    }
}

impl PageIterator for OneChunk {}
