//! Decompression. No size in a file is believed further than its compressed bytes could bear out.

use std::cell::RefCell;
use std::io::{Cursor, Read};

use arrow::buffer::Buffer;
use unionscan_kernels::decompress::{Decoder, SLACK};
use unionscan_kernels::recycle;
use zstd::zstd_safe::{self, DCtx};

use crate::error::{Error, ErrorKind, Result};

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

const GZIP_MAGIC: &[u8] = &[0x1f, 0x8b];

thread_local! {
    static ZSTD: RefCell<DCtx<'static>> = RefCell::new(DCtx::create());
    static INFLATER: RefCell<libdeflater::Decompressor> = RefCell::default();
}

/// Like `Vec::reserve`, but running out of memory is an error.
pub(super) fn reserve<T: Send + 'static>(buffer: &mut Vec<T>, additional: usize) -> Result<()> {
    recycle::try_reserve(buffer, additional).map_err(|_| no_memory_for(additional.saturating_mul(size_of::<T>())))
}

fn no_memory_for(bytes: usize) -> Error {
    Error::new(ErrorKind::LimitExceeded, format!("there is no memory for {bytes} bytes of its data"))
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

    /// The most that so many compressed bytes can stand for.
    pub fn most_from(self, stored: usize) -> usize {
        stored.saturating_mul(match self {
            Self::Snappy => 32,
            Self::Lz4 | Self::Lzo => 256,
            Self::Zstd => 1 << 16,
            _ => 1100,
        })
    }

    /// Takes the header off the front of `input`.
    pub fn own_decoder(self, input: &mut &[u8]) -> Option<Decoder> {
        match self {
            Self::Snappy => Decoder::snappy(input),
            Self::Zstd => Decoder::zstd(input),
            _ => None,
        }
    }

    /// Makes room in `out` for as much of `most` as the output of `input` can take, and returns that.
    fn make_room(self, input: &[u8], out: &mut Vec<u8>, most: usize) -> Result<usize> {
        let room = self.stated_len(input).unwrap_or(most).min(most).min(self.most_from(input.len()));
        reserve(out, room + SLACK).map(|()| room)
    }

    /// Appends at most `most` bytes to `out`.
    pub fn decompress(self, input: &[u8], out: &mut Vec<u8>, most: usize) -> Result<()> {
        let (start, rest) = (out.len(), &mut &*input);
        if let Some(mut decoder) = self.own_decoder(rest).filter(|decoder| decoder.is_quicker(rest)) {
            let room = self.make_room(input, out, most)?;
            if decoder.run(rest, out, start..start + room, usize::MAX) == Some(true) {
                return Ok(());
            }
            out.truncate(start);
        }
        self.decompress_by_library(input, out, most)
    }

    /// A Parquet page that is said to have `len` bytes.
    pub fn decompress_page(self, input: &[u8], len: usize) -> Result<Buffer> {
        // Plain values end where their page does. If that is aligned, so are they, and they need no copy.
        let padding = len.wrapping_neg() % align_of::<u64>();
        let end = padding + len.min(self.most_from(input.len()));
        if matches!(self, Self::Lz4 | Self::Gzip) {
            let mut out = recycle::bytes_to_overwrite(end).map_err(|_| no_memory_for(end))?;
            if self.decompress_into(input, &mut out[padding..end]) == Some(len) {
                return Ok(Buffer::from(recycle::shared_bytes(out, end)).slice(padding));
            }
        }
        let mut out = Vec::new();
        reserve(&mut out, end + SLACK)?;
        out.resize(padding, 0);
        self.decompress(input, &mut out, len).map(|()| recycle::buffer(out).slice(padding))
    }

    /// By the libraries that write into a slice. Of gzip it reads only the first member, which is all that most writers make.
    fn decompress_into(self, input: &[u8], out: &mut [u8]) -> Option<usize> {
        match self {
            Self::Snappy => snap::raw::Decoder::new().decompress(input, out).ok(),
            Self::Lz4 => lz4_flex::block::decompress_into(input, out).ok(),
            Self::Lzo => lzo::decompress_into(input, out).ok(),
            #[cfg(feature = "orc")]
            Self::Deflate => INFLATER.with_borrow_mut(|inflater| inflater.deflate_decompress(input, out).ok()),
            Self::Gzip if input.starts_with(GZIP_MAGIC) => {
                INFLATER.with_borrow_mut(|inflater| inflater.gzip_decompress(input, out).ok())
            }
            Self::Gzip => INFLATER.with_borrow_mut(|inflater| inflater.zlib_decompress(input, out).ok()),
            Self::Zstd | Self::Brotli => None,
        }
    }

    pub fn decompress_by_library(self, input: &[u8], out: &mut Vec<u8>, most: usize) -> Result<()> {
        let (start, room) = (out.len(), self.make_room(input, out, most)?);
        let succeeded = match self {
            Self::Zstd => {
                let mut cursor = Cursor::new(&mut *out);
                cursor.set_position(start as u64);
                ZSTD.with_borrow_mut(|context| context.decompress(&mut cursor, input).is_ok())
            }
            Self::Gzip if input.starts_with(GZIP_MAGIC) => {
                read_all(flate2::bufread::MultiGzDecoder::new(input), out, most)
            }
            Self::Brotli => read_all(brotli_decompressor::Decompressor::new(input, 1 << 16), out, most),
            _ => {
                out.resize(start + room, 0);
                self.decompress_into(input, &mut out[start..]).map(|len| out.truncate(start + len)).is_some()
            }
        };
        if succeeded && out.len() - start <= most {
            return Ok(());
        }
        out.truncate(start);
        Err(Error::corrupt(format_args!("a block does not decompress as {self:?}")))
    }
}

pub(super) fn read_all(decoder: impl Read, out: &mut Vec<u8>, most: usize) -> bool {
    decoder.take(most as u64 + 1).read_to_end(out).is_ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Whether the processor leaves the work to our decoders or to the libraries.
    #[test]
    fn snappy_and_zstd_append_what_was_compressed() {
        let rng = &mut fastrand::Rng::with_seed(0);
        for count in [1, 100, 50_000] {
            let data: Vec<u8> = (0..count).flat_map(|_| rng.u64(..1 << 20).to_le_bytes()).collect();
            let snappy = snap::raw::Encoder::new().compress_vec(&data).unwrap();
            let zstd = zstd::bulk::compress(&data, 1).unwrap();
            for (codec, compressed) in [(Codec::Snappy, snappy), (Codec::Zstd, zstd)] {
                let mut out = b"before".to_vec();
                assert!(codec.decompress(&compressed, &mut out, data.len() - 1).is_err());
                assert!(codec.decompress(&compressed[..compressed.len() - 1], &mut out, data.len()).is_err());
                codec.decompress(&compressed, &mut out, data.len()).unwrap();
                assert!(out == [b"before", &data[..]].concat(), "{count} values by {codec:?}");
            }
        }
    }
}
