//! A page's body of a known length, read and decompressed only as far as it is needed.

use std::ops::Range;

use arrow::buffer::Buffer;
use unionscan_kernels::decompress::{Decoder, LONGEST_HEADER, SLACK, STEP};
use unionscan_kernels::recycle;

use crate::error::{Error, Result};
use crate::format::codec::{Codec, reserve};
use crate::storage::OpenFile;

pub(crate) enum Gradual {
    Begun(Begun),
    Done(Buffer),
    /// Each reader that shares it must hear the same cause, or one would take a failed read for damage.
    Failed {
        len: usize,
        error: Error,
    },
}

pub(crate) enum Compressed {
    Held(Buffer),
    /// Each step's bytes are read when their turn comes, into memory that the last step has left.
    InFile(OpenFile, Range<u64>),
}

pub(crate) struct Begun {
    codec: Codec,
    decoder: Decoder,
    input: Compressed,
    /// The part of the input that the next step needs.
    next: Range<usize>,
    out: Vec<u8>,
    len: usize,
}

/// `rest` is what has been read beyond the `used` bytes.
fn next_part(decoder: &Decoder, used: usize, rest: &[u8]) -> Range<usize> {
    /// Or tiny blocks would take a read each.
    const LEAST: usize = 16 << 10;
    used..used.saturating_add(decoder.step_len(rest).max(LEAST))
}

impl Compressed {
    fn len(&self) -> usize {
        match self {
            Self::Held(bytes) => bytes.len(),
            Self::InFile(_, range) => (range.end - range.start) as usize,
        }
    }

    /// As much of `part` as there is.
    fn read(&self, part: Range<usize>) -> Result<Buffer> {
        let end = part.end.min(self.len());
        Ok(match self {
            Self::Held(bytes) => bytes.slice_with_length(part.start, end - part.start),
            Self::InFile(file, range) => file.read(range.start + part.start as u64..range.start + end as u64)?.into(),
        })
    }
}

impl Gradual {
    /// `None` if it can only be decompressed in one go. Memory is taken for the `expected` bytes, and for all once those
    /// prove too few.
    pub fn start(codec: Codec, input: Compressed, len: usize, expected: usize) -> Result<Option<Self>> {
        let head = input.read(0..LONGEST_HEADER)?;
        let mut rest = head.as_slice();
        let is_sound = |decoder: &Decoder| decoder.can_stop_short_of(len) && len <= codec.most_from(input.len());
        let Some(decoder) = codec.own_decoder(&mut rest).filter(is_sound) else { return Ok(None) };
        let (used, mut out) = (head.len() - rest.len(), Vec::new());
        reserve(&mut out, len.min(expected.saturating_add(STEP)) + SLACK)?;
        let next = next_part(&decoder, used, rest);
        Ok(Some(Self::Begun(Begun { codec, decoder, input, next, out, len })))
    }

    pub fn len(&self) -> usize {
        match self {
            Self::Begun(begun) => begun.len,
            Self::Done(bytes) => bytes.len(),
            Self::Failed { len, .. } => *len,
        }
    }

    /// The bytes so far: at least `wanted`, or all.
    pub fn reach(&mut self, wanted: usize) -> Result<&[u8]> {
        while let Self::Begun(begun) = self
            && begun.out.len() < wanted
        {
            match begun.step(wanted) {
                Ok(None) => {}
                Ok(Some(whole)) => *self = Self::Done(recycle::buffer(whole)),
                Err(error) => *self = Self::Failed { len: begun.len, error },
            }
        }
        match self {
            Self::Begun(begun) => Ok(&begun.out),
            Self::Done(bytes) => Ok(bytes),
            Self::Failed { error, .. } => Err(error.clone()),
        }
    }

    pub fn finish(mut self) -> Result<Buffer> {
        self.reach(usize::MAX)?;
        let Self::Done(bytes) = self else { unreachable!("no block is that long") };
        Ok(bytes)
    }
}

impl Begun {
    /// Returns all bytes, once they are there.
    fn step(&mut self, wanted: usize) -> Result<Option<Vec<u8>>> {
        let Self { codec, decoder, input, next, out, len } = self;
        if out.capacity() < wanted.saturating_add(STEP).min(*len) + SLACK {
            let more = *len + SLACK - out.len();
            out.try_reserve_exact(more).or_else(|_| reserve(out, more))?;
        }
        let (part, room) = (input.read(next.clone())?, 0..(out.capacity() - SLACK).min(*len));
        let mut rest = part.as_slice();
        decoder.expect_more(next.end < input.len());
        let leave_to_library = out.is_empty() && wanted >= *len && !decoder.is_quicker(rest);
        let has_ended = if leave_to_library { None } else { decoder.run(&mut rest, out, room, wanted) };
        let used = next.start + part.len() - rest.len();
        match has_ended {
            Some(false) if used > next.start => {
                *next = next_part(decoder, used, rest);
                return Ok(None);
            }
            Some(true) if out.len() == *len && used == input.len() => {}
            _ => {
                out.clear();
                codec.decompress_by_library(&input.read(0..usize::MAX)?, out, *len)?;
            }
        }
        let whole = Some(std::mem::take(out)).filter(|whole| whole.len() == *len);
        whole.map(Some).ok_or_else(|| Error::corrupt("a block does not have its stated size"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn more_than_was_expected_can_be_reached() {
        let rng = &mut fastrand::Rng::with_seed(0);
        let data: Vec<u8> = (0..500_000).flat_map(|_| rng.u64(..1 << 20).to_le_bytes()).collect();
        let snappy = snap::raw::Encoder::new().compress_vec(&data).unwrap();
        for (codec, input) in [(Codec::Snappy, snappy), (Codec::Zstd, zstd::bulk::compress(&data, 1).unwrap())] {
            let start = |input: &[u8], len| Gradual::start(codec, Compressed::Held(input.into()), len, 10).unwrap();
            assert!(start(&input, data.len() + 1).is_none());
            // Without the vector decoders, nothing is gradual.
            let Some(mut gradual) = start(&input, data.len()) else { continue };
            for wanted in [1, 100_000, 300_000] {
                let so_far = gradual.reach(wanted).unwrap();
                assert!((wanted..=wanted + STEP).contains(&so_far.len()) && data.starts_with(so_far));
            }
            assert!(*gradual.finish().unwrap() == data);
            let mut cut_short = start(&input[..input.len() - 9], data.len()).unwrap();
            let cause = cut_short.reach(data.len()).unwrap_err().to_string();
            assert_eq!(cut_short.reach(1).unwrap_err().to_string(), cause);
        }
    }
}
