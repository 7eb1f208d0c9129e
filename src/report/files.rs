//! A row for each file, whatever is wrong with it.

use std::sync::Arc;

use arrow::array::{ArrayRef, Int64Array, RecordBatch, StringArray};
use foldhash::{HashMap, HashSet};

use super::explain::Explanation;
use crate::catalog::{Catalog, FileEntry, Opener};
use crate::error::{ErrorKind, Result, unexpected};
use crate::format::{Footer, FooterReader, Opened, Target};
use crate::runtime::Executor;
use crate::schema::{FileSchema, Wanted};
use crate::stats::Counters;
use crate::storage::{IoCounters, Source};
use crate::warning::{Warning, WarningKind};

/// What [`Scan::files`](crate::Scan::files) has found.
///
/// ```
/// use unionscan::arrow::array::AsArray;
///
/// let list = unionscan::Scan::new(["data/flights"]).files(Some("dep_delay"))?;
/// assert_eq!(list.batch().num_rows(), 12);
/// assert_eq!(list.batch()["type"].as_string::<i32>().value(0), "int16");
/// # Ok::<(), unionscan::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct FileList {
    batch: RecordBatch,
    warnings: Vec<Warning>,
}

impl FileList {
    /// A row for each file, in scan order: `path`, `format`, `bytes`, `rows`, `row_groups`, `writer`, `error`, and any
    /// column's `type`. They are `Utf8` and `Int64`, and NULL where they are not known. Later releases may add columns.
    pub fn batch(&self) -> RecordBatch {
        self.batch.clone()
    }

    /// The warnings, but for those that a row's `error` tells.
    pub fn warnings(&self) -> Vec<Warning> {
        self.warnings.clone()
    }
}

#[derive(Default)]
struct Facts {
    bytes: Option<u64>,
    table: Option<TableFacts>,
    error: Option<String>,
    /// It is empty or of another format.
    is_no_table: bool,
    column_type: Option<String>,
}

struct TableFacts {
    format: &'static str,
    rows: u64,
    row_groups: u64,
    writer: String,
    schema: Arc<FileSchema>,
}

impl Facts {
    async fn of(source: &Arc<Source>, reader: &FooterReader, io: &Arc<IoCounters>) -> Result<Self> {
        let mut facts = Self::default();
        let opened = async {
            let file = source.open(io).await?;
            facts.bytes = Some(file.len());
            reader.read_checked(&file, source.path(), io).await
        };
        let no_table = |cause: &str| (Some(cause.to_owned()), true);
        (facts.error, facts.is_no_table) = match opened.await {
            Ok(Opened::Table(footer)) => {
                facts.table = Some(TableFacts::of(&*footer));
                (first_unreadable_column(&*footer).err().map(|error| error.cause()), false)
            }
            Ok(Opened::Empty) => no_table("the file is empty"),
            Ok(Opened::Foreign) => no_table("the file is neither Parquet nor ORC"),
            // Every other file of that store would take as long to fail.
            Err(error) if !error.is_about_one_file() || error.kind() == ErrorKind::Io && source.is_remote() => {
                return Err(error.in_file(source.path()));
            }
            Err(error) => (Some(error.cause()), false),
        };
        Ok(facts)
    }
}

impl TableFacts {
    fn of(footer: &dyn Footer) -> Self {
        Self {
            format: footer.format(),
            rows: footer.rows(),
            row_groups: footer.row_counts().len() as u64,
            writer: footer.writer().name.clone(),
            schema: footer.schema().clone(),
        }
    }
}

fn first_unreadable_column(footer: &dyn Footer) -> Result<()> {
    footer.schema().fields.iter().filter(|_| footer.rows() > 0).try_for_each(|field| {
        let is_open = || footer.check_readable(&Target::new(Vec::new(), field.clone()));
        field.check_readable().and_then(|()| is_open()).map_err(|error| error.in_column(&field.name))
    })
}

/// A list of files in the making.
pub(crate) struct Inventory {
    files: Vec<(FileEntry, Facts)>,
    has_types: bool,
}

impl Inventory {
    pub async fn of(
        files: Vec<FileEntry>,
        opener: &Opener,
        executor: &Arc<Executor>,
        counters: &Counters,
    ) -> Result<Self> {
        let reader = opener.options.footer_reader(Wanted::All);
        let sources: Vec<_> = files.iter().map(|file| file.source.clone()).collect();
        let shared = Arc::new((sources, reader, counters.io.clone()));
        let read = move |index: usize| {
            let shared = shared.clone();
            async move { Facts::of(&shared.0[index], &shared.1, &shared.2).await }
        };
        let facts = executor.map(files.len(), opener.concurrency(&files, executor), read).await?;
        Ok(Self { files: files.into_iter().zip(facts).collect(), has_types: false })
    }

    /// Whether the files make a table, against which names can be checked.
    pub fn has_a_table(&self) -> bool {
        self.files.iter().any(|(_, facts)| facts.table.is_some())
    }

    /// Gives each file the type that it has for a column of the `catalog`, if there is one.
    pub fn add_types(&mut self, name: &str, catalog: Option<&Catalog>) {
        self.has_types = true;
        let Some(Catalog { unified, resolver, partitions, .. }) = catalog else { return };
        let Some(path) = unified.table.find_part(name) else { return };
        let stored_type = |schema: &Arc<FileSchema>| {
            let schema = resolver.resolve(schema).ok()?;
            unified.table.field_at(&path, &schema.fields).map(|field| field.whole_type_name())
        };
        let (key, mut by_schema) = (partitions.position(name), HashMap::default());
        for (file, facts) in &mut self.files {
            let Some(TableFacts { schema, .. }) = &facts.table else { continue };
            let stored = by_schema.entry(Arc::as_ptr(schema).addr()).or_insert_with(|| stored_type(schema));
            let is_in_path = |key: &usize| partitions.values_of(file.source.rooted()).iter().any(|(own, _)| own == key);
            let of_key = || key.filter(is_in_path).map(|key| partitions.keys[key].field().type_name());
            facts.column_type = stored.clone().or_else(of_key);
        }
    }

    /// A file that cannot be read may match too.
    pub fn keep_those_that_may_match(&mut self, explanation: Option<&Explanation>) {
        let files = explanation.iter().flat_map(|own| own.files());
        let ruled_out: HashSet<_> =
            files.filter(|file| file.stats().rows_scanned() == 0).map(|file| file.path()).collect();
        self.files.retain(|(file, facts)| !facts.is_no_table && !ruled_out.contains(file.source.path()));
    }

    pub fn into_list(self, counters: &Counters) -> Result<FileList> {
        let files = &self.files;
        let text = |of: fn(&Facts) -> Option<&str>| {
            Arc::new(StringArray::from_iter(files.iter().map(|(_, own)| of(own)))) as ArrayRef
        };
        let number = |of: fn(&Facts) -> Option<u64>| {
            Arc::new(Int64Array::from_iter(files.iter().map(|(_, own)| of(own)?.try_into().ok()))) as ArrayRef
        };
        let mut columns = vec![
            (
                "path",
                Arc::new(StringArray::from_iter_values(files.iter().map(|(file, _)| file.source.path()))) as ArrayRef,
            ),
            ("format", text(|facts| Some(facts.table.as_ref()?.format))),
            ("bytes", number(|facts| facts.bytes)),
            ("rows", number(|facts| Some(facts.table.as_ref()?.rows))),
            ("row_groups", number(|facts| Some(facts.table.as_ref()?.row_groups))),
            ("writer", text(|facts| Some(&facts.table.as_ref()?.writer))),
            ("error", text(|facts| facts.error.as_deref())),
        ];
        columns.extend(self.has_types.then(|| ("type", text(|facts| facts.column_type.as_deref()))));
        let nullable = columns.into_iter().map(|(name, array)| (name, array, true));
        let batch = RecordBatch::try_from_iter_with_nullable(nullable).map_err(unexpected)?;
        let mut warnings = counters.warnings.grouped();
        let in_rows = [WarningKind::SkippedCorrupt, WarningKind::EmptyFile, WarningKind::UnknownFormat];
        warnings.retain(|warning| !in_rows.contains(&warning.kind()));
        Ok(FileList { batch, warnings })
    }
}
