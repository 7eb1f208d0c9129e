//! The command line, as typed.

use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::time::SystemTime;

use clap::builder::{PossibleValue, PossibleValuesParser, TypedValueParser};
use clap::{Parser, Subcommand, ValueEnum, ValueHint};
use unionscan::arrow::datatypes::DataType;
use unionscan::{Compression, MatchBy};

use crate::columns::{ColumnList, column_list};
use crate::values::{Sample, cast, column_and_file, delimiter, pair, sample, size};

const EXAMPLES: &str = "\
Examples:
  unionscan scan data/flights --where \"dep_delay > 300 AND origin = 'JFK'\" --select carrier,dep_delay
  unionscan scan 'logs/2026-*/*.orc' -o clean/ --partition-by day
  unionscan files events/ --column code
  unionscan count s3://lake/events/ --where \"day >= '2026-01-01'\"
  unionscan summary data/flights
  unionscan schema data/flights
  unionscan explain data/flights --where 'dep_delay > 900'
  unionscan verify data/flights
  unionscan index s3://lake/events/ --column trace_id

The exit status is 1 for a failed scan and 2 for a wrong call.";

const SCAN_EXAMPLES: &str = "\
Examples:
  unionscan scan events/ --where \"user.country IN ('NO', 'SE') AND score IS NOT NULL\" --limit 100
  unionscan scan events/ --where 'ts > now() - INTERVAL 1 HOUR' --select 'id, price * qty AS total'
  unionscan scan events/ --order-by 'ts DESC' --limit 20
  unionscan scan events/ --sample 1000 --seed 7
  unionscan scan events/ --where-in user_id=users.txt -o theirs.parquet
  unionscan scan events/ --cast code=string -o clean/ --partition-by day --file-size 256MB
  unionscan scan events/ --exclude body --time-zone Europe/Oslo -o rows.csv.gz
  unionscan scan events/ --rename uid=user_id --default currency=USD --try-cast amount=int64
  unionscan scan events/ --with-filename --with-row-number --format jsonl
  find events -mtime -1 -type f | unionscan scan --files-from - --where @filter.sql > rows.csv";

const SCHEMA_EXAMPLES: &str = "\
Examples:
  unionscan schema events/ --format json > saved.json
  unionscan schema events/ --check --against saved.json
  unionscan schema events/ --rename uid=user_id --format toml > events.toml";

/// Scans directories of Parquet and ORC files whose schemas drifted, as one table.
#[derive(Parser)]
#[command(name = "unionscan", version, after_help = EXAMPLES, max_term_width = 120)]
pub struct Args {
    #[command(subcommand)]
    pub command: Command,
    /// Print no warnings and no progress, only errors
    #[arg(short, long, global = true)]
    pub quiet: bool,
}

#[derive(Subcommand)]
pub enum Command {
    /// Print the rows that pass a filter, or write them to a file or a folder
    #[command(after_help = SCAN_EXAMPLES)]
    Scan(ScanArgs),
    /// Count the rows that pass a filter, from footers alone where they prove it
    #[command(after_help = "Example:\n  unionscan count events/ --where \"day = '2026-01-09'\" --stats")]
    Count(CountArgs),
    /// List each file with its size, rows and writer, or with what is wrong with it
    #[command(
        after_help = "Examples:\n  unionscan files events/ --column code\n  unionscan files events/ --where 'id = 7'"
    )]
    Files(FilesArgs),
    /// Show each column's least and greatest value, NULLs and bytes, from footers alone where they prove it
    #[command(
        after_help = "Examples:\n  unionscan summary events/ --where \"country = 'NO'\"\n  unionscan summary events/ --layout"
    )]
    Summary(SummaryArgs),
    /// Show each column's unified type and how it drifted across the files
    #[command(after_help = SCHEMA_EXAMPLES)]
    Schema(SchemaArgs),
    /// Show how a filter is adapted to each file, and what it lets a scan skip
    #[command(after_help = "Example:\n  unionscan explain events/ --where 'event_id = 7654321'")]
    Explain(ExplainArgs),
    /// Read every value, and report damaged files and metadata that would lose rows
    #[command(
        after_help = "Example:\n  unionscan verify events/ --format json\n\nThe exit status is 1 if a file fails."
    )]
    Verify(VerifyArgs),
    /// Make or update a table's index, so that scans open only the files that matter
    #[command(after_help = "Examples:\n  unionscan index events/ --column user_id\n  unionscan index events/ --status")]
    Index(IndexArgs),
    /// Print a shell's completion script
    #[command(after_help = "Example:\n  source <(unionscan completions bash)")]
    Completions { shell: clap_complete::Shell },
}

#[derive(clap::Args)]
pub struct ScanArgs {
    #[command(flatten)]
    pub query: QueryArgs,
    #[command(flatten)]
    pub rows: RowArgs,
    #[command(flatten)]
    pub output: OutputArgs,
    /// Write a level of key=value folders for each of these columns, as in year,country
    #[arg(long, value_name = "COLUMNS", value_parser = column_list, requires = "output", help_heading = "Output")]
    pub partition_by: Vec<ColumnList>,
    /// In a folder, start a new file at about this size [default: 512MiB]
    #[arg(long, value_name = "SIZE", value_parser = size, requires = "output", help_heading = "Output")]
    pub file_size: Option<usize>,
    /// The most rows of a Parquet row group [default: 1048576]
    #[arg(long, value_name = "ROWS", help_heading = "Output")]
    pub row_group_rows: Option<NonZeroUsize>,
    /// Give these columns a Parquet bloom filter. May be repeated
    #[arg(long, value_name = "COLUMNS", value_parser = column_list, help_heading = "Output")]
    pub bloom_filter: Vec<ColumnList>,
    /// In text, give every timestamp this many digits after the seconds
    #[arg(long, value_name = "DIGITS", value_parser = clap::value_parser!(u8).range(0..=9), help_heading = "Output")]
    pub timestamp_digits: Option<u8>,
    /// In text, show the timestamps that have a zone in this one, as in Europe/Oslo
    #[arg(long, value_name = "ZONE", help_heading = "Output")]
    pub time_zone: Option<String>,
    /// In Arrow output, lay strings and binaries out with offsets instead of views
    #[arg(long, help_heading = "Output")]
    pub no_string_views: bool,
    /// Let rows come as they are ready, not in file order
    #[arg(long, help_heading = "Output")]
    pub unordered: bool,
    #[command(flatten)]
    pub files: FileArgs,
}

// Where rows go, and as what.
#[derive(clap::Args)]
#[command(next_help_heading = "Output")]
pub struct OutputArgs {
    /// How to write the rows; vertical has a line for each value, arrow is an IPC stream (.arrows), arrow-file an IPC file
    /// (.arrow), and null only counts them [default: by the extension of --output, else table on a terminal and csv in a pipe]
    #[arg(short, long)]
    pub format: Option<Format>,
    /// Write to this file, or for scan to this folder/, which appears whole or not at all; - is stdout
    #[arg(short, long, value_name = "PATH")]
    pub output: Option<PathBuf>,
    /// Of Parquet's pages, or with gzip and zstd of a whole text [default: zstd for Parquet, else by the extension]
    #[arg(long, value_name = "CODEC", ignore_case = true)]
    #[arg(value_parser = PossibleValuesParser::new([
        PossibleValue::new("zstd"), "snappy".into(), "lz4".into(), "gzip".into(), PossibleValue::new("none").alias("uncompressed"),
    ]).try_map(|text| text.parse::<Compression>()))]
    pub compression: Option<Compression>,
    /// What parts the fields of CSV, as in ';' or tab
    #[arg(long, value_name = "CHARACTER", value_parser = delimiter)]
    pub delimiter: Option<char>,
    /// In CSV, leave out the line of names
    #[arg(long)]
    pub no_header: bool,
    /// Start CSV with a byte order mark, by which Excel knows UTF-8
    #[arg(long)]
    pub bom: bool,
    /// In CSV, put ' before text that a spreadsheet would run as a formula
    #[arg(long)]
    pub escape_formulas: bool,
}

#[derive(clap::Args)]
pub struct FilesArgs {
    /// Add the type that this column or struct field has in each file
    #[arg(long, value_name = "NAME")]
    pub column: Option<String>,
    #[command(flatten)]
    pub filter: FilterArgs,
    #[command(flatten)]
    pub output: OutputArgs,
    #[command(flatten)]
    pub files: FileArgs,
}

#[derive(clap::Args)]
pub struct SummaryArgs {
    /// Tell instead how the values lie in row groups, and which files lack the metadata to skip by
    #[arg(long, conflicts_with = "no_pushdown")]
    pub layout: bool,
    /// For people or for scripts
    #[arg(short, long, default_value = "text")]
    pub format: ReportFormat,
    #[command(flatten)]
    pub query: QueryArgs,
    #[command(flatten)]
    pub files: FileArgs,
}

#[derive(clap::Args)]
pub struct CountArgs {
    #[command(flatten)]
    pub query: QueryArgs,
    #[command(flatten)]
    pub rows: RowArgs,
    #[command(flatten)]
    pub files: FileArgs,
}

#[derive(clap::Args)]
pub struct SchemaArgs {
    /// Exit with status 1 if any column's types conflict, or if a change since --against would break a reader
    #[arg(long)]
    pub check: bool,
    /// List what has changed since this saved output of --format json
    #[arg(long, value_name = "FILE")]
    pub against: Option<PathBuf>,
    /// For people, for scripts, or as a table file that can be given as a path
    #[arg(short, long, default_value = "text")]
    pub format: SchemaFormat,
    #[command(flatten)]
    pub files: FileArgs,
}

#[derive(clap::Args)]
pub struct ExplainArgs {
    /// List every file, not only the first few of each plan
    #[arg(long)]
    pub all_files: bool,
    /// For people or for scripts
    #[arg(short, long, default_value = "text")]
    pub format: ReportFormat,
    #[command(flatten)]
    pub query: QueryArgs,
    #[command(flatten)]
    pub rows: RowArgs,
    #[command(flatten)]
    pub files: FileArgs,
}

#[derive(clap::Args)]
pub struct VerifyArgs {
    /// Also list the wrong metadata that scans already ignore
    #[arg(long)]
    pub all: bool,
    /// For people or for scripts
    #[arg(short, long, default_value = "text")]
    pub format: ReportFormat,
    #[command(flatten)]
    pub paths: PathArgs,
    #[cfg(feature = "cloud")]
    #[command(flatten)]
    pub store: StoreArgs,
    #[command(flatten)]
    pub limits: LimitArgs,
}

#[derive(clap::Args)]
pub struct IndexArgs {
    /// The table's directory or URL, or a table file (.toml)
    #[arg(value_hint = ValueHint::DirPath)]
    pub path: PathBuf,
    /// Also store which row groups hold each value of this column. May be repeated, and is kept for later runs
    #[arg(long, value_name = "NAME")]
    pub column: Vec<String>,
    /// Keep the index in this directory or under this URL [default: PATH/_unionscan]
    #[arg(long, value_name = "DIR", value_hint = ValueHint::DirPath)]
    pub index: Option<PathBuf>,
    /// Write nothing, and say how the files differ from the index
    #[arg(long, conflicts_with = "column")]
    pub status: bool,
    /// For people or for scripts
    #[arg(short, long, default_value = "text")]
    pub format: ReportFormat,
    /// Index all files of a Delta, Iceberg, Hudi, Hive or Spark streaming table, whatever its log says
    #[arg(long)]
    pub raw_files: bool,
    #[cfg(feature = "cloud")]
    #[command(flatten)]
    pub store: StoreArgs,
    #[command(flatten)]
    pub limits: LimitArgs,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum Format {
    Table,
    Vertical,
    Csv,
    Tsv,
    Jsonl,
    Arrow,
    ArrowFile,
    Parquet,
    Null,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum ReportFormat {
    Text,
    Json,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum SchemaFormat {
    Text,
    Json,
    Toml,
}

// Which rows are wanted. A doc comment here would become the subcommand's description.
#[derive(clap::Args)]
#[command(next_help_heading = "Query")]
pub struct FilterArgs {
    /// Keep the rows that pass this SQL condition; @FILE reads it from a file. Repeat for AND
    #[arg(short = 'w', long = "where", value_name = "SQL", allow_hyphen_values = true)]
    pub filters: Vec<String>,
    /// Keep the rows whose COLUMN has a value in FILE: text with one on each line, or Parquet or ORC. Repeat for AND
    #[arg(long, value_name = "COLUMN=FILE", value_parser = column_and_file)]
    pub where_in: Vec<(String, PathBuf)>,
}

// The same, and which columns.
#[derive(clap::Args)]
#[command(next_help_heading = "Query")]
pub struct QueryArgs {
    #[command(flatten)]
    pub filter: FilterArgs,
    /// Return these columns, struct fields or expressions, as in a,b.c,"odd,name",a*2 AS d; * is all, and b.* a struct's fields
    #[arg(short, long, value_name = "COLUMNS", value_parser = column_list)]
    pub select: Vec<ColumnList>,
    /// Leave out these columns
    #[arg(short = 'x', long, value_name = "COLUMNS", value_parser = column_list)]
    pub exclude: Vec<ColumnList>,
    /// Trust no statistic or index: decode every row, then filter
    #[arg(long)]
    pub no_pushdown: bool,
    /// Print what was read and skipped to stderr
    #[arg(long, value_name = "FORMAT", num_args = 0..=1, require_equals = true, default_missing_value = "text")]
    pub stats: Option<ReportFormat>,
}

// Which of the rows that pass are wanted.
#[derive(clap::Args)]
#[command(next_help_heading = "Rows")]
pub struct RowArgs {
    /// Stop after this many rows
    #[arg(short = 'n', long, value_name = "ROWS")]
    pub limit: Option<u64>,
    /// Return the first rows in this order, as in 'ts DESC, id NULLS FIRST'. It needs --limit
    #[arg(long, value_name = "SQL", allow_hyphen_values = true)]
    pub order_by: Vec<String>,
    /// Leave out this many rows first
    #[arg(long, value_name = "ROWS")]
    pub offset: Option<u64>,
    /// Return so many rows at random, or a share as in 1%, in file order
    #[arg(long, value_name = "ROWS|SHARE", value_parser = sample)]
    pub sample: Option<Sample>,
    /// Draw the same sample in every run
    #[arg(long, value_name = "NUMBER", requires = "sample")]
    pub seed: Option<u64>,
    /// Return the rows at these positions, from 0, as in 7,3,7; @FILE reads them from a file
    #[arg(long, value_name = "POSITIONS", conflicts_with_all = ["order_by", "sample"])]
    pub take: Option<String>,
}

// Which files are read.
#[derive(clap::Args)]
pub struct PathArgs {
    /// Files, directories, globs or URLs, or a table file (.toml)
    #[arg(value_name = "PATH", required_unless_present = "files_from", value_hint = ValueHint::AnyPath)]
    #[arg(help_heading = None)]
    pub paths: Vec<PathBuf>,
    /// Read more paths from this file, one a line; - is stdin
    #[arg(long, value_name = "FILE", help_heading = "Files")]
    pub files_from: Option<PathBuf>,
    /// Leave out the files that this matches, as in '*.bak' or 'staging/**'. May be repeated
    #[arg(long, value_name = "GLOB", help_heading = "Files")]
    pub exclude_files: Vec<String>,
    /// Succeed, with no rows, where a path has no files or does not exist
    #[arg(long, help_heading = "Files")]
    pub allow_empty: bool,
    /// Read all files of a Delta, Iceberg, Hudi, Hive or Spark streaming table, whatever its log says
    #[arg(long, help_heading = "Files")]
    pub raw_files: bool,
}

// How the files make a table.
#[derive(clap::Args)]
pub struct FileArgs {
    #[command(flatten)]
    pub paths: PathArgs,
    /// Warn about damaged or encrypted files instead of failing
    #[arg(long, help_heading = "Files")]
    pub skip_corrupt: bool,
    /// Use the index in this directory or under this URL [default: _unionscan, at or above PATH]
    #[arg(long, value_name = "DIR", value_hint = ValueHint::DirPath, help_heading = "Files")]
    pub index: Option<PathBuf>,
    /// Use no index, and read every footer
    #[arg(long, conflicts_with = "trust_index", help_heading = "Files")]
    pub no_index: bool,
    /// List nothing: the table is the files that were indexed
    #[arg(long, help_heading = "Files")]
    pub trust_index: bool,
    /// Take only the files last modified at this time or later, as in 2026-01-09T14:30; UTC unless it has an offset
    #[arg(long, value_name = "TIME", value_parser = unionscan::parse_time, help_heading = "Files")]
    pub modified_after: Option<SystemTime>,
    /// Take only the files last modified before this time
    #[arg(long, value_name = "TIME", value_parser = unionscan::parse_time, help_heading = "Files")]
    pub modified_before: Option<SystemTime>,

    /// Set a column's type, as in code=string or 'price=decimal(18,2)'. May be repeated
    #[arg(long, value_name = "NAME=TYPE", value_parser = cast, help_heading = "Columns")]
    pub cast: Vec<(String, DataType)>,
    /// Like --cast, but a value that cannot be converted is NULL, with a warning. May be repeated
    #[arg(long, value_name = "NAME=TYPE", value_parser = cast, help_heading = "Columns")]
    pub try_cast: Vec<(String, DataType)>,
    /// Let a column or field that some files call OLD feed the one called NEW. May be repeated
    #[arg(long, value_name = "OLD=NEW", help_heading = "Columns")]
    #[arg(value_parser = |text: &str| pair(text, "OLD=NEW, as in uid=user_id"))]
    pub rename: Vec<(String, String)>,
    /// What tells that the columns of two files are one [default: name]
    #[arg(long, value_name = "WHAT", ignore_case = true, help_heading = "Columns")]
    #[arg(value_parser = PossibleValuesParser::new(["name", "id", "position"]).try_map(|text| text.parse::<MatchBy>()))]
    pub match_by: Option<MatchBy>,
    /// Give a column this value in the files that lack it; a stored NULL stays. May be repeated
    #[arg(long = "default", value_name = "NAME=VALUE", help_heading = "Columns")]
    #[arg(value_parser = |text: &str| pair(text, "NAME=VALUE, as in currency=USD"))]
    pub defaults: Vec<(String, String)>,
    /// Make columns from the names below each path, as in '{year:int32}/*/events-{day:date}.parquet'
    #[arg(long, value_name = "PATTERN", help_heading = "Columns")]
    pub path_pattern: Option<String>,
    /// Keep apart columns whose names differ in case
    #[arg(long, help_heading = "Columns")]
    pub case_sensitive: bool,
    /// Make no columns from key=value directories
    #[arg(long, help_heading = "Columns")]
    pub no_partitions: bool,
    /// Take the schema from this Parquet or ORC file or saved `schema --format json`, and start without reading every footer
    #[arg(long, value_name = "FILE", help_heading = "Columns")]
    pub schema_from: Option<PathBuf>,
    /// Add a column with each row's file [default name: filename]
    #[arg(long, value_name = "NAME", help_heading = "Columns")]
    #[arg(num_args = 0..=1, require_equals = true, default_missing_value = "filename")]
    pub with_filename: Option<String>,
    /// Add a column with each row's position in its file, from 0 [default name: row_number]
    #[arg(long, value_name = "NAME", help_heading = "Columns")]
    #[arg(num_args = 0..=1, require_equals = true, default_missing_value = "row_number")]
    pub with_row_number: Option<String>,

    #[cfg(feature = "cloud")]
    #[command(flatten)]
    pub store: StoreArgs,
    #[command(flatten)]
    pub limits: LimitArgs,
}

#[cfg(feature = "cloud")]
#[derive(clap::Args)]
#[command(next_help_heading = "Object stores")]
pub struct StoreArgs {
    /// Send no credentials, for a public bucket
    #[arg(long)]
    pub anonymous: bool,
    /// Configure the store, as in region=eu-west-1. May be repeated
    // Checked later, because clap would echo a mistyped secret.
    #[arg(long, value_name = "KEY=VALUE")]
    pub storage_option: Vec<String>,
    /// The most requests in flight at once
    #[arg(long, value_name = "N")]
    pub max_requests: Option<NonZeroUsize>,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Limits")]
pub struct LimitArgs {
    /// Decoding threads [default: one a core]
    #[arg(short = 'j', long, value_name = "N")]
    pub threads: Option<NonZeroUsize>,
    /// The most that is read ahead of the output [default: 256MiB]
    #[arg(long, value_name = "SIZE", value_parser = size)]
    pub memory_limit: Option<usize>,
    /// The largest footer or index, once decompressed [default: 256MiB]
    #[arg(long, value_name = "SIZE", value_parser = size)]
    pub max_footer_size: Option<usize>,
    /// The largest page, chunk, dictionary or row, once decompressed [default: 512MiB]
    #[arg(long, value_name = "SIZE", value_parser = size)]
    pub max_page_size: Option<usize>,
    /// The deepest nesting in a file's schema, up to 1000 [default: 100]
    #[arg(long, value_name = "LEVELS")]
    pub max_schema_depth: Option<usize>,
    /// The deepest nesting in a filter, up to 1000 [default: 200]
    #[arg(long, value_name = "LEVELS")]
    pub max_filter_depth: Option<usize>,
}
