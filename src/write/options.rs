//! How rows are written.

use std::path::Path;
use std::str::FromStr;

use super::sink::invalid;
use crate::error::{Error, Result};

/// What rows are written as.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum OutputFormat {
    /// UTF-8, quoted as in RFC 4180. NULL is an empty field, and the empty string is `""`.
    Csv,
    /// The same, with tabs between the fields.
    Tsv,
    /// One JSON object a row.
    JsonLines,
    /// An Arrow IPC stream.
    ArrowStream,
    /// An Arrow IPC file.
    ArrowFile,
    /// Parquet, with statistics and a page index.
    Parquet,
}

/// Each with its name as an option, and its extensions. Numbered files get the first.
const FORMATS: [(OutputFormat, &str, &[&str]); 6] = [
    (OutputFormat::Csv, "csv", &["csv"]),
    (OutputFormat::Tsv, "tsv", &["tsv"]),
    (OutputFormat::JsonLines, "jsonl", &["jsonl", "ndjson"]),
    (OutputFormat::ArrowStream, "arrow", &["arrows"]),
    (OutputFormat::ArrowFile, "arrow-file", &["arrow", "feather"]),
    (OutputFormat::Parquet, "parquet", &["parquet", "pq"]),
];

impl OutputFormat {
    pub(super) fn is_text(self) -> bool {
        matches!(self, Self::Csv | Self::Tsv | Self::JsonLines)
    }

    fn names(self) -> (&'static str, &'static [&'static str]) {
        let (_, name, extensions) = FORMATS.iter().find(|(own, ..)| *own == self).expect("all are listed");
        (name, extensions)
    }
}

impl FromStr for OutputFormat {
    type Err = Error;

    /// Reads `csv`, `tsv`, `jsonl`, `arrow`, `arrow-file` or `parquet`.
    fn from_str(text: &str) -> Result<Self> {
        let found = FORMATS.iter().find(|(_, name, _)| name.eq_ignore_ascii_case(text));
        let names = || FORMATS.map(|(_, name, _)| name).join(", ");
        found
            .map(|(format, ..)| *format)
            .ok_or_else(|| invalid(format!("{text:?} is no format. Name one of {}", names())))
    }
}

/// How Parquet's pages are compressed, or a whole text.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Compression {
    /// The default for text.
    Uncompressed,
    /// Only for Parquet.
    Snappy,
    /// Only for Parquet, which calls it `LZ4_RAW`.
    Lz4,
    /// The slowest, which everything reads.
    Gzip,
    /// The default for Parquet.
    Zstd,
}

const TEXT_ENDINGS: [(Compression, &str); 2] = [(Compression::Gzip, ".gz"), (Compression::Zstd, ".zst")];

impl FromStr for Compression {
    type Err = Error;

    /// Reads `none`, `snappy`, `lz4`, `gzip` or `zstd`.
    fn from_str(text: &str) -> Result<Self> {
        match text.to_ascii_lowercase().as_str() {
            "none" | "uncompressed" => Ok(Self::Uncompressed),
            "snappy" => Ok(Self::Snappy),
            "lz4" => Ok(Self::Lz4),
            "gzip" => Ok(Self::Gzip),
            "zstd" => Ok(Self::Zstd),
            _ => Err(invalid(format!("{text:?} is no compression. Name zstd, snappy, lz4, gzip or none"))),
        }
    }
}

/// How [`Scan::write`](crate::Scan::write) and a [`RowWriter`](crate::RowWriter) write. An option that the format has no use
/// for is an error.
#[derive(Clone, Debug, Default)]
pub struct WriteOptions {
    pub(super) format: Option<OutputFormat>,
    pub(super) compression: Option<Compression>,
    pub(super) partition_by: Vec<String>,
    pub(super) file_size: Option<u64>,
    pub(super) row_group_rows: Option<usize>,
    pub(super) bloom_filters: Vec<String>,
    pub(super) delimiter: Option<char>,
    pub(super) omits_header: bool,
    pub(super) bom: bool,
    pub(super) escape_formulas: bool,
    pub(super) escape_controls: bool,
    pub(super) timestamp_digits: Option<u8>,
    pub(super) time_zone: Option<String>,
}

impl WriteOptions {
    /// The default options.
    pub fn new() -> Self {
        Self::default()
    }

    /// By default the path's extension tells it. Without one, a folder gets Parquet and a stream CSV.
    pub fn format(self, format: OutputFormat) -> Self {
        Self { format: Some(format), ..self }
    }

    /// By default zstd for Parquet, and for text what an extension `.gz` or `.zst` says.
    pub fn compression(self, compression: Compression) -> Self {
        Self { compression: Some(compression), ..self }
    }

    /// Writes a folder, with a level of `key=value` folders for each of these columns. The files then lack them.
    pub fn partition_by(self, columns: impl IntoIterator<Item = impl Into<String>>) -> Self {
        Self { partition_by: columns.into_iter().map(Into::into).collect(), ..self }
    }

    /// Writes a folder, whose files end at about this many bytes. The default for a folder is 512 MiB.
    pub fn file_size(self, bytes: u64) -> Self {
        Self { file_size: Some(bytes), ..self }
    }

    /// The most rows of a Parquet row group. The default is 1,048,576. One also ends once it takes too much memory.
    pub fn row_group_rows(self, rows: usize) -> Self {
        Self { row_group_rows: Some(rows), ..self }
    }

    /// Gives this column or struct field a Parquet bloom filter. It adds to those named before.
    pub fn bloom_filter(mut self, column: impl Into<String>) -> Self {
        self.bloom_filters.push(column.into());
        self
    }

    /// What parts the fields of CSV.
    pub fn delimiter(self, delimiter: char) -> Self {
        Self { delimiter: Some(delimiter), ..self }
    }

    /// Whether CSV starts with the columns' names, as it does by default.
    pub fn header(self, header: bool) -> Self {
        Self { omits_header: !header, ..self }
    }

    /// Starts CSV with a byte order mark, by which Excel knows UTF-8.
    pub fn bom(self, bom: bool) -> Self {
        Self { bom, ..self }
    }

    /// In CSV, puts `'` before text that a spreadsheet would run as a formula. Other formats ignore it.
    pub fn escape_formulas(self, escape_formulas: bool) -> Self {
        Self { escape_formulas, ..self }
    }

    /// In CSV, shows control characters as escapes, which is safe on a terminal. Other formats ignore it.
    pub fn escape_controls(self, escape_controls: bool) -> Self {
        Self { escape_controls, ..self }
    }

    /// In text, gives each timestamp this many digits after the seconds, up to 9. Further digits are cut off.
    pub fn timestamp_digits(self, digits: u8) -> Self {
        Self { timestamp_digits: Some(digits), ..self }
    }

    /// In text, shows the timestamps that have a zone in this one, such as `Europe/Oslo`, with their offsets.
    pub fn time_zone(self, zone: impl Into<String>) -> Self {
        Self { time_zone: Some(zone.into()), ..self }
    }

    /// Whether a write to `path` makes a folder: it is one, it ends in a separator, or an option asks for one.
    pub fn makes_folder(&self, path: impl AsRef<Path>) -> bool {
        let path = path.as_ref();
        self.asks_for_folder() || path.is_dir() || path.to_string_lossy().ends_with(std::path::is_separator)
    }

    /// With the format and the compression that `path` tells, unless they were set.
    pub fn for_path(&self, path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        let name = path.file_name().unwrap_or_default().to_string_lossy().to_ascii_lowercase();
        let packed = TEXT_ENDINGS.iter().find_map(|(codec, ending)| Some((name.strip_suffix(ending)?, *codec)));
        let extension = Path::new(packed.map_or(&*name, |(rest, _)| rest)).extension().unwrap_or_default();
        let named = FORMATS.iter().find(|(.., extensions)| extensions.iter().any(|own| extension == *own));
        let of_folder = self.makes_folder(path).then_some(OutputFormat::Parquet);
        let format = self.format.or(named.map(|(format, ..)| *format)).or(of_folder).ok_or_else(|| {
            invalid(format!("the name {} tells no format", path.display())).with_fix(
                "End it in .csv, .tsv, .jsonl, .parquet, .arrow or .arrows, or in / for a folder, or give --format",
            )
        })?;
        let compression = match packed.map(|(_, codec)| codec) {
            Some(named) if format.is_text() && self.compression.is_some_and(|given| given != named) => {
                return Err(invalid(format!(
                    "--compression is not what the name {} says. Leave it out",
                    path.display()
                )));
            }
            Some(named) if format.is_text() => Some(named),
            Some(_) if self.format.is_none() && named.is_some() => {
                return Err(invalid(format!("only text is compressed as a whole, and {} is none", path.display()))
                    .with_fix("Leave out that ending. For Parquet's pages, use --compression"));
            }
            _ => self.compression,
        };
        Ok(Self { format: Some(format), compression, ..self.clone() })
    }

    pub(super) fn asks_for_folder(&self) -> bool {
        !self.partition_by.is_empty() || self.file_size.is_some()
    }

    pub(super) fn format_or_csv(&self) -> OutputFormat {
        self.format.unwrap_or(OutputFormat::Csv)
    }

    /// Only a stream of Arrow lets each batch have another dictionary.
    pub(crate) fn takes_dictionaries(&self) -> bool {
        self.format == Some(OutputFormat::ArrowStream)
    }

    /// That of numbered files, as in `csv.gz`.
    pub(super) fn extension(&self) -> String {
        let format = self.format_or_csv();
        let packed = TEXT_ENDINGS.iter().find(|(codec, _)| format.is_text() && self.compression == Some(*codec));
        format!("{}{}", format.names().1[0], packed.map_or("", |(_, ending)| ending))
    }

    pub(super) fn check(&self) -> Result<()> {
        let format = self.format_or_csv();
        let (is_parquet, is_text) = (format == OutputFormat::Parquet, format.is_text());
        let is_csv = matches!(format, OutputFormat::Csv | OutputFormat::Tsv);
        let only_for_pages = matches!(self.compression, Some(Compression::Snappy | Compression::Lz4));
        let compresses = self.compression.is_some_and(|codec| codec != Compression::Uncompressed);
        let uses = [
            (self.row_group_rows.is_some(), "--row-group-rows", is_parquet, "Parquet"),
            (!self.bloom_filters.is_empty(), "--bloom-filter", is_parquet, "Parquet"),
            (only_for_pages, "this --compression", is_parquet, "Parquet"),
            (compresses, "--compression", is_parquet || is_text, "Parquet and text"),
            (self.delimiter.is_some(), "--delimiter", is_csv, "CSV"),
            (self.omits_header, "--no-header", is_csv, "CSV"),
            (self.bom, "--bom", is_csv, "CSV"),
            (self.timestamp_digits.is_some(), "--timestamp-digits", is_text, "text"),
            (self.time_zone.is_some(), "--time-zone", is_text, "text"),
        ];
        if let Some((_, option, _, formats)) = uses.iter().find(|(is_given, _, suits, _)| *is_given && !suits) {
            return Err(invalid(format!(
                "{option} is for {formats}, and the format is {}. Leave it out",
                format.names().0
            )));
        }
        if self.row_group_rows == Some(0) || self.file_size == Some(0) {
            return Err(invalid("--row-group-rows and --file-size must be above 0"));
        }
        // Numbers and times are never quoted, so none of their characters can part the fields.
        let can_part = |own: char| own.is_ascii() && !own.is_ascii_alphanumeric() && !"\"\r\n+-.:".contains(own);
        match self.delimiter.filter(|&own| !can_part(own)) {
            Some(own) => Err(invalid(format!("{own:?} cannot be the --delimiter. Choose one such as ; or | or a tab"))),
            None => Ok(()),
        }
    }
}
