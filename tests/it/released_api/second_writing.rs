//! What commit a9475382dcc2 added under the feature `write`.

use std::fmt::Debug;
use std::fs::File;
use std::hash::Hash;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::str::FromStr;

use unionscan::arrow::array::{Array, RecordBatch};
use unionscan::arrow::datatypes::{Field, SchemaRef};
use unionscan::{
    Batches, Compression, OutputFile, OutputFormat, Result, RowWriter, Scan, Stats, ValueText, Warning, WriteOptions,
    Written,
};

fn variants() {
    let _ = [Compression::Uncompressed, Compression::Snappy, Compression::Lz4, Compression::Gzip, Compression::Zstd];
    let _ = [
        OutputFormat::Csv,
        OutputFormat::Tsv,
        OutputFormat::JsonLines,
        OutputFormat::ArrowStream,
        OutputFormat::ArrowFile,
        OutputFormat::Parquet,
    ];
}

fn batches_methods<Place: AsRef<Path>>() {
    let _: fn(&mut Batches, Place, &WriteOptions) -> Result<Written> = Batches::write;
}

fn scan_methods<Place: AsRef<Path>>() {
    let _: fn(&Scan, Place, &WriteOptions) -> Result<Written> = Scan::write;
}

fn output_file_methods<Place: AsRef<Path>, Paths: IntoIterator<Item: AsRef<Path>>>() {
    let _: fn(Place) -> Result<OutputFile> = OutputFile::create;
    let _: fn(&OutputFile) -> &File = OutputFile::file;
    let _: fn(&OutputFile, Paths) -> Result<()> = OutputFile::refuse_to_replace;
    let _: fn(&OutputFile, &Batches, &WriteOptions) -> Result<()> = OutputFile::check_against;
    let _: fn(OutputFile) -> Result<()> = OutputFile::commit;
}

fn write_options_methods<Names: IntoIterator<Item: Into<String>>, Text: Into<String>, Place: AsRef<Path>>() {
    let _: fn() -> WriteOptions = WriteOptions::new;
    let _: fn(WriteOptions, OutputFormat) -> WriteOptions = WriteOptions::format;
    let _: fn(WriteOptions, Compression) -> WriteOptions = WriteOptions::compression;
    let _: fn(WriteOptions, Names) -> WriteOptions = WriteOptions::partition_by;
    let _: fn(WriteOptions, u64) -> WriteOptions = WriteOptions::file_size;
    let _: fn(WriteOptions, usize) -> WriteOptions = WriteOptions::row_group_rows;
    let _: fn(WriteOptions, Text) -> WriteOptions = WriteOptions::bloom_filter;
    let _: fn(WriteOptions, char) -> WriteOptions = WriteOptions::delimiter;
    let _: fn(WriteOptions, bool) -> WriteOptions = WriteOptions::header;
    let _: fn(WriteOptions, bool) -> WriteOptions = WriteOptions::bom;
    let _: fn(WriteOptions, bool) -> WriteOptions = WriteOptions::escape_formulas;
    let _: fn(WriteOptions, bool) -> WriteOptions = WriteOptions::escape_controls;
    let _: fn(WriteOptions, u8) -> WriteOptions = WriteOptions::timestamp_digits;
    let _: fn(WriteOptions, Text) -> WriteOptions = WriteOptions::time_zone;
    let _: fn(&WriteOptions, Place) -> bool = WriteOptions::makes_folder;
    let _: fn(&WriteOptions, Place) -> Result<WriteOptions> = WriteOptions::for_path;
}

fn written_methods() {
    let _: fn(&Written) -> &[PathBuf] = Written::files;
    let _: fn(&Written) -> u64 = Written::rows;
    let _: fn(&Written) -> Stats = Written::stats;
    let _: fn(&Written) -> Vec<Warning> = Written::warnings;
}

fn row_writer_methods<'a, Sink: Write + Send + 'a>() {
    let _: fn(&Batches, Sink, &WriteOptions) -> Result<RowWriter<'a>> = Batches::writer;
    let _: fn(Sink, SchemaRef, &WriteOptions) -> Result<RowWriter<'a>> = RowWriter::new;
    let _: fn(&mut RowWriter<'a>, &RecordBatch) -> io::Result<()> = RowWriter::write;
    let _: fn(&mut RowWriter<'a>) -> io::Result<()> = RowWriter::flush;
    let _: fn(RowWriter<'a>) -> io::Result<()> = RowWriter::finish;
}

fn value_text_methods(field: &Field, array: &dyn Array, options: &WriteOptions) -> Result<(Option<String>, String)> {
    ValueText::new(field, array, options).map(|values| (values.text(0usize), values.json(0usize)))
}

fn traits() {
    implements!(WriteOptions: Clone + Default);
    implements!(Written: Clone);
    implements!(Compression: Copy + Eq + Hash + FromStr);
    implements!(OutputFormat: Copy + Eq + Hash + FromStr);
    implements!(OutputFile: Sized);
}
