//! The groups of options that several subcommands share.

use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::sync::OnceLock;
use std::time::SystemTime;

use clap::builder::{PossibleValue, PossibleValuesParser, TypedValueParser};
use clap::{ValueEnum, ValueHint};
use unionscan::arrow::datatypes::DataType;
use unionscan::{Compression, Keyring, MatchBy};

use crate::columns::{ColumnList, column_list};
use crate::values::{Sample, cast, column_and_file, delimiter, pair, sample, size};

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

#[derive(clap::Args)]
pub struct KeyArgs {
    /// Open encrypted Parquet with the keys in this JSON file; an index takes in no encrypted file even so
    #[arg(long, value_name = "FILE", value_hint = ValueHint::FilePath, help_heading = "Files")]
    pub key_file: Option<PathBuf>,
    /// It may be a pipe, so it is read only once.
    #[arg(skip)]
    pub read: OnceLock<unionscan::Result<Keyring>>,
}

// How the files make a table.
#[derive(clap::Args)]
pub struct FileArgs {
    #[command(flatten)]
    pub paths: PathArgs,
    #[command(flatten)]
    pub keys: KeyArgs,
    /// Warn about files that are damaged or lack a right key, instead of failing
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
