//! The command line, as typed.

mod groups;

use std::num::NonZeroUsize;
use std::path::PathBuf;

use clap::{Parser, Subcommand, ValueHint};

use crate::columns::{ColumnList, column_list};
use crate::values::size;

#[cfg(feature = "cloud")]
pub use groups::StoreArgs;
pub use groups::{
    FileArgs, FilterArgs, Format, KeyArgs, LimitArgs, OutputArgs, PathArgs, QueryArgs, ReportFormat, RowArgs,
    SchemaFormat,
};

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
    /// In an Arrow stream, write these columns of strings or binaries as dictionaries. May be repeated
    #[arg(long, value_name = "COLUMNS", value_parser = column_list, help_heading = "Output")]
    pub dictionary: Vec<ColumnList>,
    /// In Arrow output, give each batch this many rows
    #[arg(long, value_name = "ROWS", help_heading = "Output")]
    pub batch_size: Option<NonZeroUsize>,
    /// Let rows come as they are ready, not in file order
    #[arg(long, help_heading = "Output")]
    pub unordered: bool,
    #[command(flatten)]
    pub files: FileArgs,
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
    #[command(flatten)]
    pub keys: KeyArgs,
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
    #[command(flatten)]
    pub keys: KeyArgs,
    #[cfg(feature = "cloud")]
    #[command(flatten)]
    pub store: StoreArgs,
    #[command(flatten)]
    pub limits: LimitArgs,
}
