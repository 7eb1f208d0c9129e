//! The formats that rows are written in.

mod arrays;
#[path = "../../../schema/calendar.rs"]
mod calendar;
mod cells;
mod csv;
mod ipc;
mod json;
mod json_lines;
mod lines;
mod numbers;
mod parquet;
mod sink;
mod table;
mod times;
mod workers;

use std::fs::File;
use std::io::{self, Write};
use std::num::NonZeroUsize;
use std::path::Path;

use unionscan::arrow::array::{Array, RecordBatch};
use unionscan::arrow::datatypes::SchemaRef;

use crate::args::{Format, ScanArgs};
use crate::failure::{Failure, Outcome};
use crate::terminal::Screen;
pub use json::quoted;
pub use sink::STACK_BYTES;
use sink::Sink;
use workers::Workers;

/// How many rows a terminal shows unless `--limit` says.
const PREVIEW_ROWS: usize = 40;

pub struct Settings {
    pub format: Format,
    /// Set when only the first rows are shown.
    pub preview_rows: Option<usize>,
    escape_formulas: bool,
    threads: Option<NonZeroUsize>,
    screen: Screen,
}

impl Settings {
    pub fn new(args: &ScanArgs, file: Option<&Path>, screen: Screen) -> Outcome<Self> {
        let format = match (args.format, file) {
            (Some(format), _) => format,
            (None, Some(file)) => format_of(file)?,
            (None, None) if screen.is_terminal() => Format::Table,
            (None, None) => Format::Csv,
        };
        if screen.is_terminal() && matches!(format, Format::Arrow | Format::ArrowFile | Format::Parquet) {
            return Err(Failure::WrongCall("this format is binary. Pipe it, or name a file with --output".into()));
        }
        // A preview's own limit must not stand in for the one that an order needs.
        let is_unbounded = args.rows.limit.is_none() && args.rows.order_by.is_empty();
        let previews = format == Format::Table && screen.is_terminal() && is_unbounded;
        let (escape_formulas, threads) = (args.escape_formulas, args.files.limits.threads);
        Ok(Self { format, preview_rows: previews.then_some(PREVIEW_ROWS), escape_formulas, threads, screen })
    }

    pub fn prints_on_screen_as_it_goes(&self) -> bool {
        self.screen.is_terminal() && self.format != Format::Null && self.preview_rows.is_none()
    }
}

fn format_of(file: &Path) -> Outcome<Format> {
    match file.extension().unwrap_or_default().to_string_lossy().to_ascii_lowercase().as_str() {
        "csv" => Ok(Format::Csv),
        "jsonl" | "ndjson" => Ok(Format::Jsonl),
        "parquet" | "pq" => Ok(Format::Parquet),
        "arrow" | "feather" => Ok(Format::ArrowFile),
        "arrows" => Ok(Format::Arrow),
        _ => Err(Failure::WrongCall(format!(
            "the name {} tells no format. End it in .csv, .jsonl, .parquet, .arrow or .arrows, or give --format",
            file.display()
        ))),
    }
}

pub fn open<'a>(settings: &Settings, schema: SchemaRef, out: &'a File) -> Outcome<Box<dyn Sink + 'a>> {
    let failed = |error| Failure::writing("the output", &error);
    let workers = Workers::new(settings.threads);
    Ok(match settings.format {
        Format::Table => Box::new(table::Table::new(&schema, settings.screen, settings.preview_rows, out)),
        Format::Csv => {
            let csv = csv::Csv::new(schema, settings.escape_formulas, settings.screen.is_terminal());
            Box::new(lines::Lines::new(csv, workers, out))
        }
        Format::Jsonl => Box::new(lines::Lines::new(json_lines::JsonLines::new(&schema), workers, out)),
        Format::Arrow => Box::new(ipc::stream(&schema, out).map_err(failed)?),
        Format::ArrowFile => Box::new(ipc::file(&schema, out).map_err(failed)?),
        Format::Parquet => Box::new(parquet::Parquet::new(&schema, workers, out)?),
        Format::Null => Box::new(RowCount { rows: 0, out }),
    })
}

/// The first value of an array as JSON, or else as a table shows it. `None` if it is NULL.
pub fn first_value(array: &dyn Array, as_json: bool) -> io::Result<Option<String>> {
    if array.logical_null_count() > 0 {
        return Ok(None);
    }
    let (cells, mut text) = (arrays::cells(array)?, Vec::new());
    if as_json {
        json::value(&cells, 0, &mut text)
    } else {
        cells.write(0, &mut text)
    }
    Ok(Some(String::from_utf8_lossy(&text).into()))
}

struct RowCount<'a> {
    rows: u64,
    out: &'a File,
}

impl Sink for RowCount<'_> {
    fn write(&mut self, batch: &RecordBatch) -> io::Result<()> {
        self.rows += batch.num_rows() as u64;
        Ok(())
    }

    fn finish(&mut self) -> io::Result<()> {
        self.out.write_all(format!("{}\n", self.rows).as_bytes())
    }
}
