//! What commit ec355962fbc8 released.

use std::collections::HashMap;
use std::fmt::{Debug, Display};
use std::hash::{BuildHasher, Hash};
use std::iter::FusedIterator;
use std::ops::Not;
use std::path::Path;
use std::str::FromStr;
use std::sync::Arc;

use futures::Stream;
use unionscan::arrow::datatypes::{DataType, Schema, SchemaRef};
use unionscan::arrow::record_batch::{RecordBatch, RecordBatchReader};
use unionscan::rayon::ThreadPool;
use unionscan::{
    AdaptedFilter, BatchStream, Batches, Cancellation, Column, ColumnDrift, Comparand, Conjunct, Count, Dataset,
    DriftReport, Error, ErrorKind, Explanation, FileExplanation, Filter, Limits, Literal, Options, Plan, Progress,
    Result, Rule, Scan, SeenType, Skipped, Split, Stats, Warning, WarningKind, adapt_filter_for_file,
    adapt_filter_for_file_with_types, col, parse_type, type_name,
};

#[test]
fn kinds_and_rules_keep_their_names() {
    assert_eq!(ErrorKind::InvalidArgument.name(), "invalid_argument");
    assert_eq!(ErrorKind::InvalidFilter.name(), "invalid_filter");
    assert_eq!(ErrorKind::UnknownColumn.name(), "unknown_column");
    assert_eq!(ErrorKind::TypeConflict.name(), "type_conflict");
    assert_eq!(ErrorKind::Conversion.name(), "conversion");
    assert_eq!(ErrorKind::NotFound.name(), "not_found");
    assert_eq!(ErrorKind::PermissionDenied.name(), "permission_denied");
    assert_eq!(ErrorKind::Io.name(), "io");
    assert_eq!(ErrorKind::Changed.name(), "changed");
    assert_eq!(ErrorKind::Corrupt.name(), "corrupt");
    assert_eq!(ErrorKind::Encrypted.name(), "encrypted");
    assert_eq!(ErrorKind::Unsupported.name(), "unsupported");
    assert_eq!(ErrorKind::LimitExceeded.name(), "limit_exceeded");
    assert_eq!(ErrorKind::Cancelled.name(), "cancelled");

    assert_eq!(WarningKind::UnknownFormat.name(), "unknown_format");
    assert_eq!(WarningKind::EmptyFile.name(), "empty_file");
    assert_eq!(WarningKind::SkippedCorrupt.name(), "skipped_corrupt");
    assert_eq!(WarningKind::AssumedUtc.name(), "assumed_utc");
    assert_eq!(WarningKind::UnnamedColumns.name(), "unnamed_columns");

    let rules = [
        (Rule::Partition, "partition"),
        (Rule::Schema, "schema"),
        (Rule::FileStatistics, "file_statistics"),
        (Rule::RowGroupStatistics, "row_group_statistics"),
        (Rule::PageIndex, "page_index"),
        (Rule::BloomFilter, "bloom_filter"),
        (Rule::Dictionary, "dictionary"),
    ];
    for (rule, name) in rules {
        assert_eq!(rule.name(), name);
        assert!(Rule::ALL.contains(&rule), "{name}");
    }
}

fn functions<Text: Into<String>, Name: AsRef<str>, Hasher: BuildHasher>() {
    let _: fn(Text) -> Column = col;
    let _: fn(&str) -> Result<DataType> = parse_type;
    let _: fn(&DataType) -> String = type_name;
    let _: fn(&[Conjunct], &[Name]) -> AdaptedFilter = adapt_filter_for_file;
    let _: fn(&[Conjunct], &[Name], &HashMap<String, DataType, Hasher>) -> AdaptedFilter =
        adapt_filter_for_file_with_types;
}

fn aliases_and_constants(default: Result<u8>, other: Result<u8, String>) {
    let _: std::result::Result<u8, Error> = default;
    let _: std::result::Result<u8, String> = other;
    let _: &'static [Rule] = Rule::ALL;
}

/// The enum is exhaustive, so a new variant breaks callers too.
fn adapted_filter_variants(adapted: AdaptedFilter) -> Vec<Conjunct> {
    match adapted {
        AdaptedFilter::NoRows | AdaptedFilter::AllRows => Vec::new(),
        AdaptedFilter::Remaining(conjuncts) => conjuncts,
    }
}

fn error_kind_methods() {
    let _: fn(ErrorKind) -> &'static str = ErrorKind::name;
}

fn error_methods() {
    let _: fn(&Error) -> ErrorKind = Error::kind;
    let _: fn(&Error) -> Option<&str> = Error::path;
}

fn warning_kind_methods() {
    let _: fn(WarningKind) -> &'static str = WarningKind::name;
}

fn warning_methods() {
    let _: fn(&Warning) -> WarningKind = Warning::kind;
    let _: fn(&Warning) -> usize = Warning::count;
}

fn limits_methods() {
    let _: fn() -> Limits = Limits::new;
    let _: fn(Limits, usize) -> Limits = Limits::max_footer_size;
    let _: fn(Limits, usize) -> Limits = Limits::max_page_size;
    let _: fn(Limits, usize) -> Limits = Limits::max_schema_depth;
    let _: fn(Limits, usize) -> Limits = Limits::max_filter_depth;
}

fn filter_methods() {
    let _: fn(&str, &[Literal], &Limits) -> Result<Filter> = Filter::parse_with;
    let _: fn(Filter, Filter) -> Filter = Filter::and;
    let _: fn(Filter, Filter) -> Filter = Filter::or;
    let _: fn(Filter) -> Filter = Filter::is_true;
    let _: fn(Filter) -> Filter = Filter::is_false;
    let _: fn(&Filter, &Schema) -> Result<Vec<Conjunct>> = Filter::bind;
}

fn column_methods<
    Value: Into<Comparand>,
    OtherValue: Into<Comparand>,
    Values: IntoIterator<Item: Into<Literal>>,
    Text: Into<String>,
>() {
    let _: fn(&Column, Value) -> Filter = Column::eq;
    let _: fn(&Column, Value) -> Filter = Column::not_eq;
    let _: fn(&Column, Value) -> Filter = Column::lt;
    let _: fn(&Column, Value) -> Filter = Column::lt_eq;
    let _: fn(&Column, Value) -> Filter = Column::gt;
    let _: fn(&Column, Value) -> Filter = Column::gt_eq;
    let _: fn(&Column, Value, OtherValue) -> Filter = Column::between;
    let _: fn(&Column, Values) -> Filter = Column::is_in;
    let _: fn(&Column, Text) -> Filter = Column::like;
    let _: fn(&Column, Text) -> Filter = Column::ilike;
    let _: fn(&Column) -> Filter = Column::is_null;
    let _: fn(&Column) -> Filter = Column::is_not_null;
    let _: fn(&Column, Value) -> Filter = Column::is_distinct_from;
    let _: fn(&Column) -> Filter = Column::is_true;
    let _: fn(&Column) -> Filter = Column::is_false;
}

fn literal_methods<Text: Into<String>>() {
    let _: fn() -> Literal = Literal::null;
    let _: fn(&str) -> Result<Literal> = Literal::decimal;
    let _: fn(Text) -> Literal = Literal::date;
    let _: fn(Text) -> Literal = Literal::time;
    let _: fn(Text) -> Literal = Literal::timestamp;
}

fn conjunct_methods() {
    let _: fn(&Conjunct) -> Vec<String> = Conjunct::columns;
}

fn adapted_filter_methods() {
    let _: fn(&AdaptedFilter) -> &[Conjunct] = AdaptedFilter::conjuncts;
}

fn options_methods<Text: Into<String>, Bytes: AsRef<[u8]> + Send + 'static>() {
    let _: fn() -> Options = Options::new;
    let _: fn(Options, bool) -> Options = Options::case_sensitive;
    let _: fn(Options, bool) -> Options = Options::partitions;
    let _: fn(Options, bool) -> Options = Options::raw_files;
    let _: fn(Options, bool) -> Options = Options::skip_corrupt;
    let _: fn(Options, Text, DataType) -> Options = Options::cast;
    let _: fn(Options, SchemaRef) -> Options = Options::schema;
    let _: fn(Options, Text) -> Options = Options::with_filename;
    let _: fn(Options, Text) -> Options = Options::with_row_number;
    let _: fn(Options, usize) -> Options = Options::threads;
    let _: fn(Options, Arc<ThreadPool>) -> Options = Options::thread_pool;
    let _: fn(Options, usize) -> Options = Options::memory_limit;
    let _: fn(Options, Limits) -> Options = Options::limits;
    let _: fn(Options, Text, Bytes) -> Options = Options::in_memory;
}

#[cfg(feature = "cloud")]
fn options_cloud_methods<Text: Into<String>, OtherText: Into<String>>() {
    let _: fn(Options, bool) -> Options = Options::anonymous;
    let _: fn(Options, Text, OtherText) -> Options = Options::storage_option;
    let _: fn(Options, usize) -> Options = Options::max_requests;
    let _: fn(Options, Text, Arc<dyn unionscan::object_store::ObjectStore>) -> Options = Options::object_store;
}

fn scan_methods<Paths: IntoIterator<Item: AsRef<Path>>, Names: IntoIterator<Item: Into<String>>>() {
    let _: fn(Paths) -> Scan = Scan::new;
    let _: fn(Paths, Options) -> Scan = Scan::with_options;
    let _: fn(Scan, Filter) -> Scan = Scan::filter;
    let _: fn(Scan, Names) -> Scan = Scan::select;
    let _: fn(Scan, u64) -> Scan = Scan::limit;
    let _: fn(Scan, bool) -> Scan = Scan::pushdown;
    let _: fn(Scan, bool) -> Scan = Scan::ordered;
    let _: fn(Scan, bool) -> Scan = Scan::string_views;
    let _: fn(Scan, Cancellation) -> Scan = Scan::cancel_on;
    let _: fn(&Scan) -> Result<Batches> = Scan::run;
    let _: fn(&Scan) -> BatchStream = Scan::stream;
    let _: fn(&Scan) -> Result<u64> = Scan::count;
    let _: fn(&Scan) -> Result<Count> = Scan::count_with_stats;
    let _: fn(&Scan) -> Result<Plan> = Scan::plan;
    let _: fn(&Scan) -> Result<Explanation> = Scan::explain;
}

fn dataset_methods<Paths: IntoIterator<Item: AsRef<Path>>>() {
    let _: fn(Paths) -> Result<Dataset> = Dataset::open;
    let _: fn(Paths, Options) -> Result<Dataset> = Dataset::open_with;
    let _: fn(Paths, Options, Cancellation) -> Result<Dataset> = Dataset::open_cancellable;
    let _: fn(&Dataset) -> Scan = Dataset::scan;
    let _: fn(&Dataset) -> Result<SchemaRef> = Dataset::schema;
    let _: fn(&Dataset) -> DriftReport = Dataset::drift;
    let _: fn(&Dataset) -> Vec<Warning> = Dataset::warnings;
}

fn cancellation_methods() {
    let _: fn() -> Cancellation = Cancellation::new;
    let _: fn(&Cancellation) = Cancellation::cancel;
}

fn batch_stream_methods() {
    let _: fn(&BatchStream) -> Stats = BatchStream::stats;
    let _: fn(&BatchStream) -> Vec<Warning> = BatchStream::warnings;
}

fn batches_methods() {
    let _: fn(&Batches) -> SchemaRef = Batches::schema;
    let _: fn(&Batches) -> Stats = Batches::stats;
    let _: fn(&Batches) -> Vec<Warning> = Batches::warnings;
    let _: fn(&Batches) -> Progress = Batches::progress;
    let _: fn(Batches) -> BatchStream = Batches::into_stream;
}

fn progress_methods() {
    let _: fn(&Progress) -> u64 = Progress::files_done;
    let _: fn(&Progress) -> Stats = Progress::stats;
}

fn count_methods() {
    let _: fn(&Count) -> u64 = Count::rows;
    let _: fn(&Count) -> Stats = Count::stats;
    let _: fn(&Count) -> Vec<Warning> = Count::warnings;
}

fn plan_methods() {
    let _: fn(&Plan) -> SchemaRef = Plan::schema;
    let _: fn(&Plan) -> Vec<Warning> = Plan::warnings;
    let _: fn(&Plan) -> u64 = Plan::max_rows;
    let _: fn(&Plan) -> Option<u64> = Plan::exact_rows;
    let _: fn(&Plan, usize) -> Vec<Split> = Plan::splits;
}

fn split_methods() {
    let _: fn(&Split) -> Vec<u8> = Split::to_bytes;
    let _: fn(&[u8]) -> Result<Split> = Split::from_bytes;
    let _: fn(&Split) -> SchemaRef = Split::schema;
    let _: fn(&Split) -> u64 = Split::stored_bytes;
    let _: fn(&Split) -> u64 = Split::max_rows;
    let _: fn(&Split, Options) -> Scan = Split::scan;
}

fn rule_methods() {
    let _: fn(Rule) -> &'static str = Rule::name;
}

fn skipped_methods() {
    let _: fn(&Skipped) -> u64 = Skipped::files;
    let _: fn(&Skipped) -> u64 = Skipped::row_groups;
    let _: fn(&Skipped) -> u64 = Skipped::rows;
}

fn stats_methods() {
    let _: fn(&Stats) -> u64 = Stats::files;
    let _: fn(&Stats) -> u64 = Stats::files_skipped;
    let _: fn(&Stats) -> u64 = Stats::row_groups;
    let _: fn(&Stats) -> u64 = Stats::row_groups_skipped;
    let _: fn(&Stats) -> u64 = Stats::rows;
    let _: fn(&Stats) -> u64 = Stats::rows_scanned;
    let _: fn(&Stats) -> u64 = Stats::rows_returned;
    let _: fn(&Stats) -> u64 = Stats::bytes_read;
    let _: fn(&Stats) -> u64 = Stats::requests;
    let _: fn(&Stats, Rule) -> Skipped = Stats::skipped;
    let _: fn(&Stats) -> String = Stats::to_json;
}

fn explanation_methods() {
    let _: fn(&Explanation) -> String = Explanation::to_json;
    let _: fn(&Explanation) -> SchemaRef = Explanation::schema;
    let _: fn(&Explanation) -> &str = Explanation::filter;
    let _: fn(&Explanation) -> &[FileExplanation] = Explanation::files;
    let _: fn(&Explanation) -> Stats = Explanation::stats;
    let _: fn(&Explanation) -> Vec<Warning> = Explanation::warnings;
}

fn file_explanation_methods() {
    let _: fn(&FileExplanation) -> &str = FileExplanation::path;
    let _: fn(&FileExplanation) -> Option<&str> = FileExplanation::format;
    let _: fn(&FileExplanation) -> &str = FileExplanation::predicate;
    let _: fn(&FileExplanation) -> Stats = FileExplanation::stats;
}

fn seen_type_methods() {
    let _: fn(&SeenType) -> &str = SeenType::name;
    let _: fn(&SeenType) -> u64 = SeenType::files;
    let _: fn(&SeenType) -> u64 = SeenType::rows;
    let _: fn(&SeenType) -> &str = SeenType::first_file;
    let _: fn(&SeenType) -> &str = SeenType::last_file;
}

fn drift_report_methods() {
    let _: fn(&DriftReport) -> u64 = DriftReport::files;
    let _: fn(&DriftReport) -> u64 = DriftReport::rows;
    let _: fn(&DriftReport) -> &[ColumnDrift] = DriftReport::columns;
}

fn column_drift_methods() {
    let _: fn(&ColumnDrift) -> &str = ColumnDrift::name;
    let _: fn(&ColumnDrift) -> usize = ColumnDrift::depth;
    let _: fn(&ColumnDrift) -> Option<&DataType> = ColumnDrift::data_type;
    let _: fn(&ColumnDrift) -> bool = ColumnDrift::is_partition;
    let _: fn(&ColumnDrift) -> u64 = ColumnDrift::files;
    let _: fn(&ColumnDrift) -> u64 = ColumnDrift::rows;
    let _: fn(&ColumnDrift) -> &[SeenType] = ColumnDrift::types;
    let _: fn(&ColumnDrift) -> Option<&str> = ColumnDrift::fix;
}

fn batches_paths(batches: &Batches) -> impl Iterator<Item = &str> {
    Batches::paths(batches)
}

fn batches_into_reader(batches: Batches) -> impl RecordBatchReader + Send + 'static {
    Batches::into_reader(batches)
}

fn warning_paths(warning: &Warning) -> impl Iterator<Item = &str> {
    Warning::paths(warning)
}

fn traits() {
    implements!(AdaptedFilter: Clone);
    implements!(BatchStream: Stream<Item = Result<RecordBatch>>);
    implements!(Batches: FusedIterator<Item = Result<RecordBatch>>);
    implements!(Cancellation: Clone + Default);
    implements!(Column: Clone);
    implements!(ColumnDrift: Clone);
    implements!(Comparand: Clone + From<Column>);
    implements!(Conjunct: Clone + Display);
    implements!(Count: Clone);
    implements!(Dataset: Clone);
    implements!(DriftReport: Clone);
    implements!(Error: Clone + std::error::Error);
    implements!(ErrorKind: Copy + Eq + Hash);
    implements!(Explanation: Clone);
    implements!(FileExplanation: Clone);
    implements!(Filter: Clone + Display + From<Column> + FromStr<Err = Error> + Not<Output = Filter>);
    implements!(Limits: Copy + Eq + Default);
    implements!(Literal: Clone + Display);
    implements!(Options: Clone + Default);
    implements!(Plan: Clone);
    implements!(Progress: Clone);
    implements!(Rule: Copy + Eq + Hash + Display);
    implements!(Scan: Clone);
    implements!(SeenType: Clone);
    implements!(Skipped: Copy + Default + Eq);
    implements!(Split: Clone);
    implements!(Stats: Clone + Default + Eq);
    implements!(Warning: Clone + Eq + Display);
    implements!(WarningKind: Copy + Ord + Hash);
}

fn conversions<Value: Into<Literal>>() {
    let _: fn(Value) -> Comparand = Comparand::from;
    let _: fn(Option<Value>) -> Literal = Literal::from;
    let _: fn(bool) -> Literal = Literal::from;
    let _: fn(i8) -> Literal = Literal::from;
    let _: fn(i16) -> Literal = Literal::from;
    let _: fn(i32) -> Literal = Literal::from;
    let _: fn(i64) -> Literal = Literal::from;
    let _: fn(i128) -> Literal = Literal::from;
    let _: fn(isize) -> Literal = Literal::from;
    let _: fn(u8) -> Literal = Literal::from;
    let _: fn(u16) -> Literal = Literal::from;
    let _: fn(u32) -> Literal = Literal::from;
    let _: fn(u64) -> Literal = Literal::from;
    let _: fn(u128) -> Literal = Literal::from;
    let _: fn(usize) -> Literal = Literal::from;
    let _: fn(f32) -> Literal = Literal::from;
    let _: fn(f64) -> Literal = Literal::from;
    let _: fn(char) -> Literal = Literal::from;
    let _: fn(String) -> Literal = Literal::from;
    let _: fn(Vec<u8>) -> Literal = Literal::from;
}

fn borrowed_conversions<const N: usize>(text: &str, string: &String, slice: &[u8], array: &[u8; N]) -> [Literal; 4] {
    [Literal::from(text), Literal::from(string), Literal::from(slice), Literal::from(array)]
}
