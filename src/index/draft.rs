//! A segment while it is being made.

use std::sync::Arc;

use bytes::Bytes;
use foldhash::HashMap;

use super::columns::{ColumnRow, columns_batch};
use super::files::{Content, FileRow, FilesBuilder};
use super::ipc::{Extent, TableWriter};
use super::manifest::{SegmentInfo, Table};
use super::members::{Fingerprints, write_filters};
use super::saved_type::save_type;
use super::summaries::SummariesBuilder;
use crate::error::Result;
use crate::predicate::Summary;
use crate::schema::{FileField, FileSchema, Kind};
use crate::storage::Version;

/// All that an index keeps of a file, but for its name and version.
pub(crate) struct FileFacts {
    pub content: Content,
    /// Of a table.
    pub schema: Option<Arc<FileSchema>>,
    pub row_counts: Vec<u64>,
    /// One for each field of the schema, which comes before its parts.
    pub columns: Vec<ColumnFacts>,
}

/// Each list has an item for each row group, or none.
#[derive(Default)]
pub(crate) struct ColumnFacts {
    pub summaries: Vec<Summary>,
    pub filters: Vec<Fingerprints>,
}

impl FileFacts {
    pub fn without_table(content: Content) -> Self {
        Self { content, schema: None, row_counts: Vec::new(), columns: Vec::new() }
    }

    /// About the memory that they take.
    pub fn bytes(&self) -> usize {
        let filters = self.columns.iter().flat_map(|column| &column.filters);
        let summaries = self.columns.len() * (self.row_counts.len() + 1);
        summaries * size_of::<Summary>() + filters.map(|filter| size_of_val(&filter.values[..])).sum::<usize>()
    }
}

#[derive(Default)]
pub(crate) struct Draft {
    files: FilesBuilder,
    columns: Vec<DraftColumn>,
    column_numbers: HashMap<ColumnKey, u32>,
    schema_numbers: HashMap<(Arc<[u32]>, bool), u32>,
    /// By the address of a schema, which is kept so that no other gets it.
    met_schemas: HashMap<usize, (Arc<FileSchema>, Option<Placed>)>,
    bytes: usize,
}

#[derive(Default)]
struct DraftColumn {
    row: ColumnRow,
    summaries: SummariesBuilder,
    filters: Vec<Fingerprints>,
}

#[derive(PartialEq, Eq, Hash)]
struct ColumnKey {
    parent: Option<u32>,
    name: String,
    saved_type: String,
    /// The parts of a map or a union need not differ in anything else.
    position: Option<u32>,
}

/// A schema's number, and that of each of its fields.
#[derive(Clone)]
struct Placed {
    schema: u32,
    columns: Arc<[u32]>,
}

impl Draft {
    pub fn files(&self) -> usize {
        self.files.len()
    }

    /// About the memory that it takes.
    pub fn bytes(&self) -> u64 {
        self.bytes as u64
    }

    /// A file whose schema cannot be stored counts as unread.
    pub fn add(&mut self, name: &str, version: Version<'_>, facts: FileFacts) {
        const FILE_BYTES: usize = 100;
        let (file, placed) = (self.files.len() as u32, facts.schema.as_ref().and_then(|schema| self.place(schema)));
        self.files.push(&FileRow {
            name,
            version,
            content: if facts.content == Content::Table && placed.is_none() { Content::Unread } else { facts.content },
            schema: placed.as_ref().map(|placed| placed.schema),
            has_unnamed_columns: facts.schema.is_some_and(|schema| schema.unnamed),
            row_counts: &facts.row_counts,
        });
        self.bytes += FILE_BYTES + name.len() + size_of_val(&facts.row_counts[..]);
        for (&number, facts) in placed.iter().flat_map(|placed| &placed.columns[..]).zip(facts.columns) {
            let (column, mut filters) = (&mut self.columns[number as usize], facts.filters.into_iter());
            for summary in &facts.summaries {
                let filter = filters.next().unwrap_or_default();
                self.bytes += column.summaries.push(file, summary, filter.bits) + size_of_val(&filter.values[..]);
                column.filters.extend(Some(filter).filter(|filter| filter.bits > 0));
            }
        }
    }

    fn place(&mut self, schema: &Arc<FileSchema>) -> Option<Placed> {
        let address = Arc::as_ptr(schema).addr();
        if let Some((_, placed)) = self.met_schemas.get(&address) {
            return placed.clone();
        }
        let mut fields = Vec::new();
        let placed = self.number_fields(&schema.fields, None, true, &mut fields).map(|()| {
            let columns: Arc<[u32]> = fields.iter().map(|(column, _)| *column).collect();
            let next = self.schema_numbers.len() as u32;
            let number = *self.schema_numbers.entry((columns.clone(), schema.unnamed)).or_insert(next);
            for (column, position) in fields.into_iter().filter(|_| number == next) {
                self.columns[column as usize].row.schemas.push((number, position));
                // A reader makes a field of each.
                self.bytes += 2 * size_of::<FileField>();
            }
            Placed { schema: number, columns }
        });
        self.met_schemas.insert(address, (schema.clone(), placed.clone()));
        placed
    }

    /// Adds the column and the position of each field to `numbered`.
    fn number_fields(
        &mut self,
        fields: &[FileField],
        parent: Option<u32>,
        go_by_name: bool,
        numbered: &mut Vec<(u32, u32)>,
    ) -> Option<()> {
        for (position, field) in (0..).zip(fields) {
            let (name, saved_type) = (field.name.clone(), save_type(field)?);
            let key = ColumnKey { parent, name, saved_type, position: (!go_by_name).then_some(position) };
            let column = *self.column_numbers.entry(key).or_insert_with_key(|key| {
                let (name, saved_type) = (key.name.clone(), key.saved_type.clone());
                self.bytes += 2 * (size_of::<DraftColumn>() + name.len() + saved_type.len());
                let row = ColumnRow { parent, name, saved_type, ..ColumnRow::default() };
                self.columns.push(DraftColumn { row, ..DraftColumn::default() });
                self.columns.len() as u32 - 1
            });
            numbered.push((column, position));
            self.number_fields(&field.children, Some(column), field.kind == Kind::Struct, numbered)?;
        }
        Some(())
    }

    /// The segment, and the files to write for it.
    pub fn finish(self, name: String) -> Result<(SegmentInfo, Vec<(String, Bytes)>)> {
        let [mut files, mut columns, mut summaries, mut members]: [TableWriter; 4] = Default::default();
        let mut rows = Vec::new();
        for DraftColumn { mut row, summaries: own, filters } in self.columns {
            if !own.is_empty() {
                row.summaries = summaries.write(&own.finish())?;
            }
            row.blocks = write_filters(filters, &mut members)?;
            rows.push(row);
        }
        let mut info = SegmentInfo {
            name,
            dropped: Vec::new(),
            tables: Default::default(),
            files: files.write(&self.files.finish())?,
            columns: columns.write(&columns_batch(&rows))?,
        };
        let writers = [
            (Table::Files, files),
            (Table::Columns, columns),
            (Table::Summaries, summaries),
            (Table::Members, members),
        ];
        let mut written = Vec::new();
        for (table, writer) in writers {
            let Some(bytes) = writer.finish()? else { continue };
            info.tables.insert(table, Extent::of(&bytes, 0));
            written.push((table.file_name(&info.name), bytes));
        }
        Ok((info, written))
    }
}
