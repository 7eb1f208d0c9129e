//! A text that is compressed as a whole. It is one stream, as some readers stop after the first of several.

use std::io::{self, Write};

use flate2::write::GzEncoder;

use crate::write::options::Compression;
use crate::write::sink::Out;

pub enum Compressed<'a> {
    Not(Out<'a>),
    Gzip(GzEncoder<Out<'a>>),
    Zstd(zstd::Encoder<'static, Out<'a>>),
}

impl<'a> Compressed<'a> {
    pub fn new(compression: Option<Compression>, out: Out<'a>) -> io::Result<Self> {
        Ok(match compression {
            Some(Compression::Gzip) => Self::Gzip(GzEncoder::new(out, flate2::Compression::default())),
            Some(Compression::Zstd) => Self::Zstd(zstd::Encoder::new(out, zstd::DEFAULT_COMPRESSION_LEVEL)?),
            _ => Self::Not(out),
        })
    }

    pub fn writer(&mut self) -> &mut dyn Write {
        match self {
            Self::Not(out) => out,
            Self::Gzip(encoder) => encoder,
            Self::Zstd(encoder) => encoder,
        }
    }

    pub fn finish(&mut self) -> io::Result<()> {
        match self {
            Self::Not(out) => out.flush(),
            Self::Gzip(encoder) => encoder.try_finish().and_then(|()| encoder.get_mut().flush()),
            Self::Zstd(encoder) => encoder.do_finish().and_then(|()| encoder.get_mut().flush()),
        }
    }
}
