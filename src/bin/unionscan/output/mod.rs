//! Where rows go, and in which format. The library writes those for programs, and this those for people.

mod table;
mod vertical;

use std::fs::File;
use std::io::{self, Write};
use std::path::Path;

use unionscan::arrow::array::RecordBatch;
use unionscan::arrow::datatypes::Schema;
use unionscan::{OutputFile, OutputFormat, RowWriter, ValueText, WriteOptions};

use crate::args::{Format, OutputArgs, ScanArgs};
use crate::columns::names;
use crate::failure::{Failure, Outcome};
use crate::terminal::{Screen, counted};

pub trait Sink {
    fn write(&mut self, batch: &RecordBatch) -> io::Result<()>;
    /// Writes the rows that it has been given, where its format allows that before the end.
    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
    fn finish(self: Box<Self>) -> io::Result<()>;
}

impl Sink for RowWriter<'_> {
    fn write(&mut self, batch: &RecordBatch) -> io::Result<()> {
        RowWriter::write(self, batch)
    }

    fn flush(&mut self) -> io::Result<()> {
        RowWriter::flush(self)
    }

    fn finish(self: Box<Self>) -> io::Result<()> {
        RowWriter::finish(*self)
    }
}

impl OutputArgs {
    /// `None` is stdout.
    pub fn path(&self) -> Option<&Path> {
        self.output.as_deref().filter(|&path| path != "-" && path != "/dev/stdout")
    }

    pub fn options(&self) -> WriteOptions {
        let options = WriteOptions::new().header(!self.no_header).bom(self.bom).escape_formulas(self.escape_formulas);
        let options = self.format.and_then(Format::for_programs).into_iter().fold(options, WriteOptions::format);
        let options = self.compression.into_iter().fold(options, WriteOptions::compression);
        self.delimiter.into_iter().fold(options, WriteOptions::delimiter)
    }

    fn is_for_csv(&self) -> bool {
        self.delimiter.is_some() || self.no_header || self.bom
    }
}

impl ScanArgs {
    pub fn write_options(&self) -> WriteOptions {
        let options = self.output.options().partition_by(names(&self.partition_by));
        let options = self.file_size.into_iter().map(|bytes| bytes as u64).fold(options, WriteOptions::file_size);
        let options = self.row_group_rows.into_iter().map(usize::from).fold(options, WriteOptions::row_group_rows);
        let options = names(&self.bloom_filter).fold(options, WriteOptions::bloom_filter);
        let options = self.timestamp_digits.into_iter().fold(options, WriteOptions::timestamp_digits);
        self.time_zone.iter().fold(options, WriteOptions::time_zone)
    }
}

impl Format {
    pub fn for_programs(self) -> Option<OutputFormat> {
        match self {
            Self::Csv => Some(OutputFormat::Csv),
            Self::Tsv => Some(OutputFormat::Tsv),
            Self::Jsonl => Some(OutputFormat::JsonLines),
            Self::Arrow => Some(OutputFormat::ArrowStream),
            Self::ArrowFile => Some(OutputFormat::ArrowFile),
            Self::Parquet => Some(OutputFormat::Parquet),
            Self::Table | Self::Vertical | Self::Null => None,
        }
    }
}

enum Place {
    /// Without its line buffer.
    Stdout(File),
    File(OutputFile),
}

/// Stdout or one file, with what is to be written there.
pub struct Output {
    place: Place,
    name: String,
    screen: Screen,
    /// `None` for those that the library writes.
    own_format: Option<Format>,
    pub options: WriteOptions,
    /// Set when only the first rows are shown.
    pub preview_rows: Option<usize>,
}

impl Output {
    /// Unless it `may_preview`, a terminal gets all rows.
    pub fn open(args: &OutputArgs, options: WriteOptions, may_preview: bool) -> Outcome<Self> {
        let name = args.path().map_or("the output".into(), |path| path.display().to_string());
        let place = match args.path() {
            Some(path) => Place::File(OutputFile::create(path)?),
            None => Place::Stdout(stdout().map_err(|error| Failure::writing(&name, &error))?),
        };
        let screen = Screen::of(place.file());
        let is_for_people = screen.is_terminal() && args.path().is_none() && !args.is_for_csv();
        let format = args.format.or(is_for_people.then_some(Format::Table));
        let is_binary = matches!(format, Some(Format::Arrow | Format::ArrowFile | Format::Parquet));
        if screen.is_terminal() && (is_binary || args.compression.is_some()) {
            return Err(Failure::WrongCall("this format is binary. Pipe it, or name a file with --output".into()));
        }
        let own_format = format.filter(|format| format.for_programs().is_none());
        if own_format.is_some() && (args.is_for_csv() || args.compression.is_some()) {
            let message =
                "this --format has no use for --delimiter, --no-header, --bom or --compression. Leave them out";
            return Err(Failure::WrongCall(message.into()));
        }
        let options = options.escape_controls(screen.is_terminal());
        let options =
            args.path().filter(|_| own_format.is_none()).map_or(Ok(options.clone()), |path| options.for_path(path))?;
        let preview_rows = match own_format.filter(|_| may_preview && screen.is_terminal()) {
            Some(Format::Table) => Some(40),
            Some(Format::Vertical) => Some(10),
            _ => None,
        };
        Ok(Self { place, name, screen, own_format, options, preview_rows })
    }

    pub fn as_file(&self) -> Option<&OutputFile> {
        if let Place::File(file) = &self.place { Some(file) } else { None }
    }

    /// Whether the last columns are left out where the screen is too narrow.
    pub fn may_cut_columns(&self) -> bool {
        self.screen.is_terminal() && self.own_format == Some(Format::Table)
    }

    pub fn prints_on_screen_as_it_goes(&self) -> bool {
        self.screen.is_terminal() && self.own_format != Some(Format::Null) && self.preview_rows.is_none()
    }

    /// `writer` makes the sink for the library's formats.
    pub fn sink<'a>(
        &'a self,
        schema: &Schema,
        writer: impl FnOnce(&'a File) -> unionscan::Result<RowWriter<'a>>,
    ) -> Outcome<Box<dyn Sink + 'a>> {
        let out = self.place.file();
        if self.own_format.is_some() {
            // The options must suit these as they suit any other text.
            RowWriter::new(io::sink(), Schema::empty().into(), &self.options)?;
        }
        Ok(match self.own_format {
            Some(Format::Table) => Box::new(table::Table::new(schema, self)),
            Some(Format::Vertical) => Box::new(vertical::Vertical::new(schema, self)),
            Some(_) => Box::new(RowCount { rows: 0, out }),
            None => Box::new(writer(out)?),
        })
    }

    pub fn failure(&self, error: &io::Error) -> Failure {
        Failure::writing(&self.name, error)
    }

    /// Puts a file in its place. Dropping it instead leaves an earlier one as it was.
    pub fn commit(self) -> Outcome {
        if let Place::File(file) = self.place { Ok(file.commit()?) } else { Ok(()) }
    }

    fn values_of<'a>(&self, batch: &'a RecordBatch) -> io::Result<Vec<ValueText<'a>>> {
        let columns = batch.schema_ref().fields().iter().zip(batch.columns());
        columns.map(|(field, array)| ValueText::new(field, array, &self.options).map_err(io::Error::other)).collect()
    }

    fn print(&self, text: &str) -> io::Result<()> {
        self.place.file().write_all(text.as_bytes())
    }
}

impl Place {
    fn file(&self) -> &File {
        match self {
            Self::Stdout(file) => file,
            Self::File(file) => file.file(),
        }
    }
}

fn stdout() -> io::Result<File> {
    #[cfg(unix)]
    let handle = std::os::fd::AsFd::as_fd(&io::stdout()).try_clone_to_owned();
    #[cfg(windows)]
    let handle = std::os::windows::io::AsHandle::as_handle(&io::stdout()).try_clone_to_owned();
    handle.map(File::from)
}

/// The last line of a format for people.
fn count_of(rows: usize, has_more: bool) -> String {
    let rows = counted(rows as u64, "row");
    if has_more { format!("First {rows}; there are more (see --limit).") } else { rows }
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

    fn finish(mut self: Box<Self>) -> io::Result<()> {
        self.out.write_all(format!("{}\n", self.rows).as_bytes())
    }
}
