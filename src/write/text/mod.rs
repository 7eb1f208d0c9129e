//! Values as text, and the formats of one line a row.

mod arrays;
mod cells;
mod compressed;
mod csv;
mod json;
mod json_lines;
mod lines;
mod numbers;
mod printable;
mod style;
mod times;
mod value;

use std::io;
use std::sync::Arc;

use arrow::datatypes::SchemaRef;

use super::options::{Compression, OutputFormat, WriteOptions};
use super::sink::{Out, Sink};
use super::workers::Workers;
use crate::error::Result;
use compressed::Compressed;
use lines::{LineFormat, Lines, Renderer};

pub(super) use arrays::cells_of_each;
pub(super) use style::Style;
pub use value::ValueText;

pub(super) struct TextFormat {
    renderer: Arc<dyn Renderer>,
    compression: Option<Compression>,
}

impl TextFormat {
    pub fn new(schema: SchemaRef, options: &WriteOptions) -> Result<Self> {
        let style = Style::of(options)?;
        let renderer = match options.format_or_csv() {
            OutputFormat::JsonLines => json_lines::JsonLines::new(&schema).in_style(style),
            _ => csv::Csv::new(schema, options).in_style(style),
        };
        Ok(Self { renderer, compression: options.compression })
    }

    pub fn open<'a>(&self, workers: Workers, out: Out<'a>) -> io::Result<Box<dyn Sink + 'a>> {
        Ok(Box::new(Lines::new(self.renderer.clone(), workers, Compressed::new(self.compression, out)?)))
    }
}
