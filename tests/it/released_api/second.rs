//! What commit a9475382dcc2 added, but for writing.

use std::fmt::{Debug, Display};
use std::hash::Hash;
use std::ops::{Add, Div, Mul, Neg, Rem, Sub};
use std::path::Path;
use std::str::FromStr;
use std::time::SystemTime;

use serde::Serialize;
use serde::de::DeserializeOwned;
use unionscan::arrow::array::{Array, ArrayRef, RecordBatch};
use unionscan::arrow::datatypes::{DataType, SchemaRef};
use unionscan::{
    BatchStream, Cancellation, ChangeKind, Column, ColumnDrift, ColumnLayout, ColumnSummary, Comparand, Dataset,
    DatasetFile, DriftReport, Error, ErrorKind, Expression, FileList, FileVerification, Filter, Finding, Index,
    IndexReport, KeyRequest, Keyring, Layout, Literal, MatchBy, Options, Plan, Result, Rule, Scan, SchemaChange, Stats,
    SuggestedRename, TableSummary, Verification, Warning, WarningKind, call, case, lit, parse_time,
};

fn variants() {
    let _ = [ErrorKind::Internal];
    let _ = [ChangeKind::Added, ChangeKind::Dropped, ChangeKind::Widened, ChangeKind::Narrowed, ChangeKind::Broken];
    let _ = [MatchBy::Name, MatchBy::Id, MatchBy::Position];
    let _ = [Rule::Index, Rule::Position];
    let _ = [
        WarningKind::FarDates,
        WarningKind::NotInTable,
        WarningKind::UnusableIndex,
        WarningKind::NotIndexed,
        WarningKind::CastToNull,
        WarningKind::UnmatchedPath,
        WarningKind::LeftoverFile,
        WarningKind::HiddenColumn,
        WarningKind::ComparedWithNull,
        WarningKind::OutputInTable,
    ];
}

fn functions<
    Value: Into<Comparand>,
    OtherValue: Into<Comparand>,
    Constant: Into<Literal>,
    Arguments: IntoIterator<Item: Into<Comparand>>,
    Branches: IntoIterator<Item = (Filter, Value)>,
>() {
    let _: fn(&str, Arguments) -> Expression = call;
    let _: fn(Branches, OtherValue) -> Expression = case;
    let _: fn(Constant) -> Expression = lit;
    let _: fn(&str) -> Result<SystemTime> = parse_time;
}

fn dataset_methods<Positions: IntoIterator<Item = u64>>() {
    let _: fn(&mut Dataset) -> Result<Stats> = Dataset::refresh;
    let _: fn(&mut Dataset, Cancellation) -> Result<Stats> = Dataset::refresh_cancellable;
    let _: fn(&Dataset) -> Vec<DatasetFile> = Dataset::files;
    let _: fn(&Dataset, Positions) -> Scan = Dataset::take;
    let _: fn(&Dataset, &str) -> Result<Vec<SchemaChange>> = Dataset::changes_since;
    let _: fn(&Dataset) -> Result<String> = Dataset::to_toml;
}

fn dataset_file_methods() {
    let _: fn(&DatasetFile) -> &str = DatasetFile::path;
    let _: fn(&DatasetFile) -> u64 = DatasetFile::rows;
}

fn error_methods() {
    let _: fn(&Error) -> Option<&str> = Error::column;
}

fn column_methods<Value: Into<Comparand>, Text: Into<String>>() {
    let _: fn(&Column, Value) -> Filter = Column::any_eq;
    let _: fn(&Column, Value) -> Filter = Column::any_not_eq;
    let _: fn(&Column, Value) -> Filter = Column::any_lt;
    let _: fn(&Column, Value) -> Filter = Column::any_lt_eq;
    let _: fn(&Column, Value) -> Filter = Column::any_gt;
    let _: fn(&Column, Value) -> Filter = Column::any_gt_eq;
    let _: fn(&Column, DataType) -> Expression = Column::cast;
    let _: fn(&Column, DataType) -> Expression = Column::try_cast;
    let _: fn(&Column, Value) -> Expression = Column::concat;
    let _: fn(&Column, &str) -> Expression = Column::at_time_zone;
    let _: fn(&Column, Value) -> Expression = Column::at;
    let _: fn(&Column, Text) -> Expression = Column::field;
    let _: fn(&Column, &str) -> String = Column::alias;
}

fn expression_methods<
    Value: Into<Comparand>,
    OtherValue: Into<Comparand>,
    Values: IntoIterator<Item: Into<Literal>>,
    Text: Into<String>,
>() {
    let _: fn(&Expression, Value) -> Filter = Expression::eq;
    let _: fn(&Expression, Value) -> Filter = Expression::not_eq;
    let _: fn(&Expression, Value) -> Filter = Expression::lt;
    let _: fn(&Expression, Value) -> Filter = Expression::lt_eq;
    let _: fn(&Expression, Value) -> Filter = Expression::gt;
    let _: fn(&Expression, Value) -> Filter = Expression::gt_eq;
    let _: fn(&Expression, Value, OtherValue) -> Filter = Expression::between;
    let _: fn(&Expression, Values) -> Filter = Expression::is_in;
    let _: fn(&Expression, Text) -> Filter = Expression::like;
    let _: fn(&Expression, Text) -> Filter = Expression::ilike;
    let _: fn(&Expression) -> Filter = Expression::is_null;
    let _: fn(&Expression) -> Filter = Expression::is_not_null;
    let _: fn(&Expression, Value) -> Filter = Expression::is_distinct_from;
    let _: fn(&Expression) -> Filter = Expression::is_true;
    let _: fn(&Expression) -> Filter = Expression::is_false;
    let _: fn(&Expression, Value) -> Filter = Expression::any_eq;
    let _: fn(&Expression, Value) -> Filter = Expression::any_not_eq;
    let _: fn(&Expression, Value) -> Filter = Expression::any_lt;
    let _: fn(&Expression, Value) -> Filter = Expression::any_lt_eq;
    let _: fn(&Expression, Value) -> Filter = Expression::any_gt;
    let _: fn(&Expression, Value) -> Filter = Expression::any_gt_eq;
    let _: fn(&Expression, DataType) -> Expression = Expression::cast;
    let _: fn(&Expression, DataType) -> Expression = Expression::try_cast;
    let _: fn(&Expression, Value) -> Expression = Expression::concat;
    let _: fn(&Expression, &str) -> Expression = Expression::at_time_zone;
    let _: fn(&Expression, Value) -> Expression = Expression::at;
    let _: fn(&Expression, Text) -> Expression = Expression::field;
    let _: fn(&Expression, &str) -> String = Expression::alias;
}

fn literal_methods<
    Text: Into<String>,
    Values: IntoIterator<Item: Into<Literal>>,
    Arrays: IntoIterator<Item: AsRef<dyn Array>>,
>() {
    let _: fn(Text) -> Literal = Literal::interval;
    let _: fn(Values) -> Literal = Literal::list;
    let _: fn(Arrays) -> Result<Literal> = Literal::list_of_arrays;
}

fn index_methods<Place: AsRef<Path>, Text: Into<String>, Callback: Fn(u64, u64) + Send + Sync + 'static>() {
    let _: fn(Place) -> Index = Index::new;
    let _: fn(Place, Options) -> Index = Index::with_options;
    let _: fn(Index, Text) -> Index = Index::column;
    let _: fn(Index, Cancellation) -> Index = Index::cancel_on;
    let _: fn(Index, Callback) -> Index = Index::on_progress;
    let _: fn(&Index) -> Result<IndexReport> = Index::update;
    let _: fn(&Index) -> Result<IndexReport> = Index::status;
}

fn index_report_methods() {
    let _: fn(&IndexReport) -> &str = IndexReport::location;
    let _: fn(&IndexReport) -> &[String] = IndexReport::columns;
    let _: fn(&IndexReport) -> u64 = IndexReport::files;
    let _: fn(&IndexReport) -> u64 = IndexReport::files_covered;
    let _: fn(&IndexReport) -> u64 = IndexReport::rows_covered;
    let _: fn(&IndexReport) -> u64 = IndexReport::files_new;
    let _: fn(&IndexReport) -> u64 = IndexReport::files_changed;
    let _: fn(&IndexReport) -> u64 = IndexReport::files_removed;
    let _: fn(&IndexReport) -> bool = IndexReport::is_current;
    let _: fn(&IndexReport) -> u64 = IndexReport::bytes;
    let _: fn(&IndexReport) -> u64 = IndexReport::bytes_written;
    let _: fn(&IndexReport) -> Vec<Warning> = IndexReport::warnings;
    let _: fn(&IndexReport) -> String = IndexReport::to_json;
}

fn keyring_methods<
    Place: AsRef<Path>,
    Bytes: Into<Vec<u8>>,
    OtherBytes: Into<Vec<u8>>,
    Name: AsRef<str>,
    Callback: Fn(&KeyRequest<'_>) -> Result<Option<Vec<u8>>, Box<dyn std::error::Error + Send + Sync>> + Send + Sync + 'static,
>() {
    let _: fn(Place) -> Result<Keyring> = Keyring::from_file;
    let _: fn(&str) -> Result<Keyring> = Keyring::from_json;
    let _: fn() -> Keyring = Keyring::new;
    let _: fn(Keyring, Bytes, OtherBytes) -> Keyring = Keyring::key;
    let _: fn(Keyring, Bytes) -> Keyring = Keyring::footer_key;
    let _: fn(Keyring, Name, Bytes) -> Keyring = Keyring::column_key;
    let _: fn(Keyring, Bytes) -> Keyring = Keyring::aad_prefix;
    let _: fn(Keyring, Callback) -> Keyring = Keyring::callback;
}

fn options_methods<Text: Into<String>, Place: AsRef<Path>, OtherText: Into<String>, Printed: ToString>() {
    let _: fn(Options, Text) -> Options = Options::exclude_files;
    let _: fn(Options, bool) -> Options = Options::allow_empty;
    let _: fn(Options, Place) -> Options = Options::index;
    let _: fn(Options, bool) -> Options = Options::use_index;
    let _: fn(Options, bool) -> Options = Options::trust_index;
    let _: fn(Options, Text, DataType) -> Options = Options::try_cast;
    let _: fn(Options, Text, OtherText) -> Options = Options::rename;
    let _: fn(Options, MatchBy) -> Options = Options::match_by;
    let _: fn(Options, Text, Printed) -> Options = Options::default_value;
    let _: fn(Options, Text) -> Options = Options::path_pattern;
    let _: fn(Options, SystemTime) -> Options = Options::modified_after;
    let _: fn(Options, SystemTime) -> Options = Options::modified_before;
    let _: fn(Options, Place) -> Options = Options::schema_from;
    let _: fn(Options, Keyring) -> Options = Options::keys;
}

fn change_kind_methods() {
    let _: fn(ChangeKind) -> &'static str = ChangeKind::name;
}

fn column_drift_methods() {
    let _: fn(&ColumnDrift) -> bool = ColumnDrift::has_drifted;
    let _: fn(&ColumnDrift) -> &[String] = ColumnDrift::other_spellings;
}

fn column_layout_methods() {
    let _: fn(&ColumnLayout) -> &str = ColumnLayout::name;
    let _: fn(&ColumnLayout) -> &str = ColumnLayout::type_name;
    let _: fn(&ColumnLayout) -> u64 = ColumnLayout::files;
    let _: fn(&ColumnLayout) -> Option<f64> = ColumnLayout::overlap;
    let _: fn(&ColumnLayout) -> &[f64] = ColumnLayout::depths;
}

fn column_summary_methods() {
    let _: fn(&ColumnSummary) -> &str = ColumnSummary::name;
    let _: fn(&ColumnSummary) -> &DataType = ColumnSummary::data_type;
    let _: fn(&ColumnSummary) -> ArrayRef = ColumnSummary::min;
    let _: fn(&ColumnSummary) -> ArrayRef = ColumnSummary::max;
    let _: fn(&ColumnSummary) -> u64 = ColumnSummary::nulls;
    let _: fn(&ColumnSummary) -> u64 = ColumnSummary::bytes;
}

fn drift_report_methods() {
    let _: fn(&DriftReport) -> &[SuggestedRename] = DriftReport::renames;
    let _: fn(&DriftReport, Option<&[SchemaChange]>) -> String = DriftReport::to_json;
}

fn file_list_methods() {
    let _: fn(&FileList) -> RecordBatch = FileList::batch;
    let _: fn(&FileList) -> Vec<Warning> = FileList::warnings;
}

fn file_verification_methods() {
    let _: fn(&FileVerification) -> &str = FileVerification::path;
    let _: fn(&FileVerification) -> Option<&str> = FileVerification::format;
    let _: fn(&FileVerification) -> Option<&str> = FileVerification::writer;
    let _: fn(&FileVerification) -> bool = FileVerification::is_vouched;
    let _: fn(&FileVerification) -> u64 = FileVerification::rows;
    let _: fn(&FileVerification) -> Option<&Error> = FileVerification::error;
    let _: fn(&FileVerification) -> &[Finding] = FileVerification::findings;
    let _: fn(&FileVerification) -> bool = FileVerification::failed;
}

fn finding_methods() {
    let _: fn(&Finding) -> &str = Finding::column;
    let _: fn(&Finding) -> &str = Finding::type_name;
    let _: fn(&Finding) -> &'static str = Finding::metadata;
    let _: fn(&Finding) -> &'static str = Finding::claim;
    let _: fn(&Finding) -> bool = Finding::is_believed;
    let _: fn(&Finding) -> u64 = Finding::count;
    let _: fn(&Finding) -> &str = Finding::example;
}

fn layout_methods() {
    let _: fn(&Layout) -> u64 = Layout::files;
    let _: fn(&Layout) -> u64 = Layout::row_groups;
    let _: fn(&Layout) -> u64 = Layout::rows;
    let _: fn(&Layout) -> [u64; 3] = Layout::row_group_rows;
    let _: fn(&Layout) -> [u64; 3] = Layout::row_group_bytes;
    let _: fn(&Layout) -> &[ColumnLayout] = Layout::columns;
    let _: fn(&Layout) -> Stats = Layout::stats;
    let _: fn(&Layout) -> Vec<Warning> = Layout::warnings;
    let _: fn(&Layout) -> String = Layout::to_json;
}

fn schema_change_methods() {
    let _: fn(&SchemaChange) -> ChangeKind = SchemaChange::kind;
    let _: fn(&SchemaChange) -> &str = SchemaChange::column;
    let _: fn(&SchemaChange) -> Option<&str> = SchemaChange::old_type;
    let _: fn(&SchemaChange) -> Option<&str> = SchemaChange::new_type;
    let _: fn(&SchemaChange) -> Option<&str> = SchemaChange::first_file;
    let _: fn(&SchemaChange) -> bool = SchemaChange::breaks_readers;
}

fn suggested_rename_methods() {
    let _: fn(&SuggestedRename) -> &str = SuggestedRename::old_name;
    let _: fn(&SuggestedRename) -> &str = SuggestedRename::new_name;
    let _: fn(&SuggestedRename) -> &'static str = SuggestedRename::reason;
    let _: fn(&SuggestedRename) -> String = SuggestedRename::fix;
}

fn table_summary_methods() {
    let _: fn(&TableSummary) -> u64 = TableSummary::rows;
    let _: fn(&TableSummary) -> &[ColumnSummary] = TableSummary::columns;
    let _: fn(&TableSummary) -> RecordBatch = TableSummary::extremes;
    let _: fn(&TableSummary) -> Stats = TableSummary::stats;
    let _: fn(&TableSummary) -> Vec<Warning> = TableSummary::warnings;
}

fn verification_methods<Paths: IntoIterator<Item: AsRef<Path>>>() {
    let _: fn(&Verification) -> String = Verification::to_json;
    let _: fn(Paths, Options) -> Result<Verification> = Verification::run;
    let _: fn(Paths, Options, Cancellation) -> Result<Verification> = Verification::run_cancellable;
    let _: fn(&Verification) -> &[FileVerification] = Verification::files;
    let _: fn(&Verification) -> usize = Verification::failed;
    let _: fn(&Verification) -> u64 = Verification::rows;
    let _: fn(&Verification) -> Vec<Warning> = Verification::warnings;
}

fn scan_methods<Names: IntoIterator<Item: Into<String>>, Text: Into<String>, Positions: IntoIterator<Item = u64>>() {
    let _: fn(Scan, Names) -> Scan = Scan::exclude;
    let _: fn(Scan, Text) -> Scan = Scan::order_by;
    let _: fn(Scan, u64) -> Scan = Scan::offset;
    let _: fn(Scan, u64) -> Scan = Scan::sample;
    let _: fn(Scan, f64) -> Scan = Scan::sample_share;
    let _: fn(Scan, u64) -> Scan = Scan::seed;
    let _: fn(Scan, Positions) -> Scan = Scan::take;
    let _: fn(Scan, Names) -> Scan = Scan::dictionaries;
    let _: fn(Scan, usize) -> Scan = Scan::batch_size;
    let _: fn(&Scan, Option<&str>) -> Result<FileList> = Scan::files;
    let _: fn(&Scan) -> Result<TableSummary> = Scan::summary;
    let _: fn(&Scan) -> Result<Option<TableSummary>> = Scan::summary_from_metadata;
    let _: fn(&Scan) -> Result<Layout> = Scan::layout;
}

fn stats_methods() {
    let _: fn(&Stats) -> u64 = Stats::folders_skipped;
    let _: fn(&Stats) -> u64 = Stats::footers_read;
}

fn warning_methods() {
    let _: fn(&Warning) -> String = Warning::to_json;
}

fn key_request_methods<'a>(request: &'a KeyRequest<'_>) -> (&'a [u8], &'a str, Option<&'a str>) {
    (request.metadata(), request.path(), request.column())
}

fn column_layout_files(layout: &ColumnLayout) {
    fn check<'a>(_: impl ExactSizeIterator<Item = &'a str>) {}
    check(layout.without_statistics());
    check(layout.without_page_index());
    check(layout.without_bloom_filter());
}

fn futures<Paths: IntoIterator<Item: AsRef<Path>>>(paths: Paths, scan: &Scan, stream: &mut BatchStream) {
    fn gives<T>(_: impl Future<Output = Result<T>> + Send) {}
    gives::<Dataset>(Dataset::open_async(paths, Options::new()));
    gives::<u64>(scan.count_async());
    gives::<Plan>(scan.plan_async());
    gives::<SchemaRef>(stream.schema());
}

fn traits() {
    implements!(DatasetFile: Clone);
    implements!(Index: Clone);
    implements!(IndexReport: Clone + Default + Serialize);
    implements!(Keyring: Clone + Default);
    implements!(ChangeKind: Copy + Eq + Hash);
    implements!(ColumnLayout: Clone + Serialize);
    implements!(ColumnSummary: Clone);
    implements!(FileList: Clone);
    implements!(FileVerification: Clone);
    implements!(Finding: Clone);
    implements!(Layout: Clone + Serialize);
    implements!(SchemaChange: Clone + Display);
    implements!(SuggestedRename: Clone);
    implements!(TableSummary: Clone);
    implements!(Verification: Clone);
    implements!(KeyRequest<'static>: Copy);
    implements!(MatchBy: Copy + Default + Eq + FromStr + Serialize + DeserializeOwned);
    implements!(Column: Neg + Add<i64> + Sub<i64> + Mul<i64> + Div<i64> + Rem<i64>);
    implements!(Expression: Neg + Add<i64> + Sub<i64> + Mul<i64> + Div<i64> + Rem<i64>);
    implements!(Expression: Clone + Display + FromStr + From<Column> + From<Filter>);
    implements!(Comparand: From<Expression> + From<Filter>);
    implements!(Filter: From<Expression>);
}
