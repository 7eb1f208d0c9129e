//! Writing rows: to any stream, to a file that appears whole, or to a folder of numbered files.

mod copy;
mod file;
mod folder;
mod geo;
mod ipc;
mod meaning;
mod options;
mod parquet;
mod sink;
mod text;
mod workers;
mod writer;

pub use copy::Written;
pub use file::OutputFile;
pub use options::{Compression, OutputFormat, WriteOptions};
pub use text::ValueText;
pub use writer::RowWriter;
