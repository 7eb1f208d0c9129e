//! Decompression. No size in a file is believed further than its compressed bytes could bear out.

use std::cell::RefCell;
use std::io::{Cursor, Read};

use arrow::buffer::Buffer;
use zstd::zstd_safe::{self, DCtx};

use crate::error::{Error, ErrorKind, Result};
use crate::kernels::decompress::{Decoder, SLACK};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Codec {
    Snappy,
    Gzip,
    /// Deflate with no header.
    #[cfg(feature = "orc")]
    Deflate,
    Lzo,
    Brotli,
    Lz4,
    Zstd,
}

thread_local! {
    static ZSTD: RefCell<DCtx<'static>> = RefCell::new(DCtx::create());
    #[cfg(feature = "orc")]
    static INFLATER: RefCell<flate2::Decompress> = RefCell::new(flate2::Decompress::new(false));
}

/// Like `Vec::reserve`, but running out of memory is an error.
pub(super) fn reserve<T>(buffer: &mut Vec<T>, additional: usize) -> Result<()> {
    let bytes = additional.saturating_mul(size_of::<T>());
    buffer
        .try_reserve(additional)
        .map_err(|_| Error::new(ErrorKind::LimitExceeded, format!("there is no memory for {bytes} bytes of its data")))
}

impl Codec {
    /// What `input` says it expands to, where its format tells.
    pub fn stated_len(self, input: &[u8]) -> Option<usize> {
        match self {
            Self::Snappy => snap::raw::decompress_len(input).ok(),
            Self::Zstd if zstd_safe::find_frame_compressed_size(input) == Ok(input.len()) => {
                zstd_safe::get_frame_content_size(input).ok()??.try_into().ok()
            }
            _ => None,
        }
    }

    /// The most that one compressed byte can stand for.
    fn greatest_ratio(self) -> usize {
        match self {
            Self::Snappy => 32,
            Self::Lz4 | Self::Lzo => 256,
            Self::Zstd => 1 << 16,
            _ => 1100,
        }
    }

    /// How much of `most` the output of `input` can take.
    fn room(self, input: &[u8], most: usize) -> usize {
        self.stated_len(input).unwrap_or(most).min(most).min(input.len().saturating_mul(self.greatest_ratio()))
    }

    fn own_decoder(self, input: &[u8]) -> Option<Decoder> {
        match self {
            Self::Snappy => Decoder::snappy(input),
            Self::Zstd => Decoder::zstd(input),
            _ => None,
        }
    }

    /// Appends at most `most` bytes to `out`.
    pub fn decompress(self, input: &[u8], out: &mut Vec<u8>, most: usize) -> Result<()> {
        let (start, room) = (out.len(), self.room(input, most));
        reserve(out, room + SLACK)?;
        let decoder = self.own_decoder(input).filter(|decoder| decoder.is_quicker(input));
        if decoder.and_then(|mut decoder| decoder.run(input, out, start..start + room, usize::MAX)) == Some(true) {
            return Ok(());
        }
        out.truncate(start);
        let mut into_slice = |decompress: &dyn Fn(&mut [u8]) -> Option<usize>| {
            out.resize(start + room, 0);
            decompress(&mut out[start..]).map(|len| out.truncate(start + len)).is_some()
        };
        let succeeded = match self {
            Self::Snappy => into_slice(&|out| snap::raw::Decoder::new().decompress(input, out).ok()),
            Self::Lz4 => into_slice(&|out| lz4_flex::block::decompress_into(input, out).ok()),
            Self::Lzo => into_slice(&|out| lzo::decompress_into(input, out).ok()),
            Self::Zstd => {
                let mut cursor = Cursor::new(&mut *out);
                cursor.set_position(start as u64);
                ZSTD.with_borrow_mut(|context| context.decompress(&mut cursor, input).is_ok())
            }
            #[cfg(feature = "orc")]
            Self::Deflate => INFLATER.with_borrow_mut(|inflater| {
                inflater.reset(false);
                matches!(
                    inflater.decompress_vec(input, out, flate2::FlushDecompress::Finish),
                    Ok(flate2::Status::StreamEnd)
                )
            }),
            Self::Gzip if input.starts_with(&[0x1f, 0x8b]) => {
                read_all(flate2::bufread::MultiGzDecoder::new(input), out, most)
            }
            Self::Gzip => read_all(flate2::bufread::ZlibDecoder::new(input), out, most),
            Self::Brotli => read_all(brotli_decompressor::Decompressor::new(input, 1 << 16), out, most),
        };
        if succeeded && out.len() - start <= most {
            return Ok(());
        }
        out.truncate(start);
        Err(Error::corrupt(format_args!("a block does not decompress as {self:?}")))
    }
}

/// A block of a known length, decompressed only as far as it is needed.
pub(super) enum Gradual {
    Begun { codec: Codec, decoder: Decoder, input: Buffer, out: Vec<u8>, len: usize },
    Done(Buffer),
}

impl Gradual {
    /// `None` if it can only be decompressed in one go.
    pub fn start(codec: Codec, input: Buffer, len: usize) -> Option<Self> {
        let (decoder, mut out) = (codec.own_decoder(&input)?, Vec::new());
        if codec.room(&input, len) < len || codec.stated_len(&input).is_some_and(|stated| stated != len) {
            return None;
        }
        reserve(&mut out, len + SLACK).ok()?;
        Some(Self::Begun { codec, decoder, input, out, len })
    }

    pub fn len(&self) -> usize {
        match self {
            Self::Begun { len, .. } => *len,
            Self::Done(bytes) => bytes.len(),
        }
    }

    /// The bytes so far: at least `wanted`, or all.
    pub fn reach(&mut self, wanted: usize) -> Result<&[u8]> {
        if let Self::Begun { codec, decoder, input, out, len } = self
            && out.len() < wanted
        {
            let leave_to_library = out.is_empty() && wanted >= *len && !decoder.is_quicker(input);
            match if leave_to_library { None } else { decoder.run(input, out, 0..*len, wanted) } {
                Some(false) => {}
                Some(true) if out.len() == *len => *self = Self::Done(std::mem::take(out).into()),
                _ => {
                    let mut whole = std::mem::take(out);
                    whole.clear();
                    let outcome = codec.decompress(input, &mut whole, *len);
                    // What is asked for after a failure is not there.
                    let is_whole = whole.len() == *len;
                    *self = Self::Done(if is_whole { whole.into() } else { Buffer::default() });
                    outcome?;
                    is_whole.then_some(()).ok_or_else(|| Error::corrupt("a block does not have its stated size"))?;
                }
            }
        }
        Ok(match self {
            Self::Begun { out, .. } => out,
            Self::Done(bytes) => bytes,
        })
    }

    pub fn finish(mut self) -> Result<Buffer> {
        self.reach(usize::MAX)?;
        let Self::Done(bytes) = self else { unreachable!("no block is that long") };
        Ok(bytes)
    }
}

pub(super) fn read_all(decoder: impl Read, out: &mut Vec<u8>, most: usize) -> bool {
    decoder.take(most as u64 + 1).read_to_end(out).is_ok()
}
