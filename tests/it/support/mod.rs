//! Making small tables in memory, and reading what a scan of them returns.

pub mod orc;
pub mod spec;
pub mod thrift;
pub mod value;

use std::sync::Arc;

use parquet::arrow::ArrowWriter;
use parquet::file::properties::{WriterProperties, WriterPropertiesBuilder};
use unionscan::arrow::array::{Array, RecordBatch, make_array};
use unionscan::arrow::datatypes::{DataType, Schema};
use unionscan::arrow::util::display::{ArrayFormatter, FormatOptions};
use unionscan::rayon::{ThreadPool, ThreadPoolBuilder, Yield, yield_now};
use unionscan::{Dataset, Error, ErrorKind, Options, Result, Scan, Stats, type_name};

pub fn parquet_with(batch: &RecordBatch, properties: WriterPropertiesBuilder) -> Vec<u8> {
    let mut writer = ArrowWriter::try_new(Vec::new(), batch.schema(), Some(properties.build())).unwrap();
    writer.write(batch).unwrap();
    writer.into_inner().unwrap()
}

pub fn parquet(batch: &RecordBatch) -> Vec<u8> {
    parquet_with(batch, WriterProperties::builder())
}

/// Files in memory, and the options to open them with.
#[derive(Clone, Default)]
pub struct Files {
    pub paths: Vec<String>,
    pub contents: Vec<bytes::Bytes>,
    pub options: Options,
}

impl Files {
    /// Each is a path, whose extension picks the format, and then its columns as [`spec::batch`] reads them.
    pub fn of<S: AsRef<str>>(files: impl IntoIterator<Item = S>) -> Self {
        files.into_iter().fold(Self::default(), |files, text| {
            let (path, columns) = text.as_ref().split_once(' ').unwrap();
            files.and_batch(path, &spec::batch(columns))
        })
    }

    pub fn one(path: &str, bytes: impl Into<bytes::Bytes>) -> Self {
        Self::default().and(path, bytes)
    }

    pub fn and(mut self, path: &str, bytes: impl Into<bytes::Bytes>) -> Self {
        self.paths.push(path.into());
        let bytes = self.contents.push_mut(bytes.into()).clone();
        Self { options: self.options.in_memory(path, bytes), ..self }
    }

    pub fn and_batch(self, path: &str, batch: &RecordBatch) -> Self {
        self.and(path, if path.ends_with(".orc") { orc::Orc::of(batch).to_bytes() } else { parquet(batch) })
    }

    pub fn with(&self, change: impl FnOnce(Options) -> Options) -> Self {
        Self { options: change(self.options.clone()), ..self.clone() }
    }

    pub fn cast(&self, column: &str, to: &str) -> Self {
        self.with(|options| options.cast(column, spec::data_type(to)))
    }

    pub fn scan(&self) -> Scan {
        Scan::with_options(&self.paths, self.options.clone())
    }

    pub fn filter(&self, filter: &str) -> Scan {
        self.scan().filter(filter.parse().unwrap())
    }

    pub fn dataset(&self) -> Dataset {
        Dataset::open_with(&self.paths, self.options.clone()).unwrap()
    }
}

pub fn batches(scan: &Scan) -> Result<Vec<RecordBatch>> {
    scan.run()?.collect()
}

fn cells(array: &dyn Array) -> Vec<String> {
    // Arrow can print a named zone only with a feature that the library does not need.
    if let DataType::Timestamp(unit, Some(_)) = array.data_type() {
        let zoneless = array.to_data().into_builder().data_type(DataType::Timestamp(*unit, None));
        return cells(&make_array(zoneless.build().unwrap()));
    }
    let formatter = ArrayFormatter::try_new(array, &FormatOptions::new().with_null("NULL")).unwrap();
    (0..array.len()).map(|row| formatter.value(row).to_string()).collect()
}

/// Rows apart by `, ` and their cells by `|`, as Arrow prints them.
pub fn text_of(batches: &[RecordBatch]) -> String {
    let rows = |batch: &RecordBatch| {
        let columns: Vec<_> = batch.columns().iter().map(|column| cells(column)).collect();
        (0..batch.num_rows()).map(move |row| columns.iter().map(|cells| &*cells[row]).collect::<Vec<_>>().join("|"))
    };
    batches.iter().flat_map(rows).collect::<Vec<_>>().join(", ")
}

/// What a scan returns, which pushdown must not change.
#[track_caller]
pub fn rows(scan: &Scan) -> String {
    let pushed = text_of(&batches(scan).unwrap());
    assert_eq!(pushed, text_of(&batches(&scan.clone().pushdown(false)).unwrap()), "pushdown changed {scan:?}");
    pushed
}

/// As [`spec::schema`] reads it.
pub fn schema_text(schema: &Schema) -> String {
    let fields = schema.fields().iter().map(|field| format!("{}: {}", field.name(), type_name(field.data_type())));
    fields.collect::<Vec<_>>().join(", ")
}

#[track_caller]
pub fn columns(scan: &Scan) -> String {
    schema_text(&scan.run().unwrap().schema())
}

/// The counts once a scan has ended.
#[track_caller]
pub fn stats(scan: &Scan) -> Stats {
    let mut batches = scan.run().unwrap();
    batches.by_ref().for_each(|batch| drop(batch.unwrap()));
    batches.stats()
}

#[track_caller]
pub fn assert_error(error: &Error, kind: ErrorKind, words: &[&str]) {
    assert_eq!(error.kind(), kind, "{error}");
    assert_says(&error.to_string(), words);
}

#[track_caller]
pub fn assert_says(message: &str, words: &[&str]) {
    for word in words {
        assert!(message.contains(word), "`{word}` is missing from: {message}");
    }
}

#[track_caller]
pub fn assert_fails(scan: &Scan, kind: ErrorKind, words: &[&str]) {
    assert_error(&batches(scan).map(|batches| batches.len()).unwrap_err(), kind, words);
}

pub fn number_from_environment(name: &str, default: u64) -> u64 {
    std::env::var(name).map_or(default, |text| text.parse().expect(name))
}

pub fn one_thread() -> Arc<ThreadPool> {
    ThreadPoolBuilder::new().num_threads(1).build().unwrap().into()
}

/// Run by a pool's only thread, this returns once its scans have nothing left that they may do.
pub fn settle(pool: &ThreadPool) {
    pool.install(|| while yield_now() == Some(Yield::Executed) {});
}
