//! A page's values: reading the picked ones, and passing over the rest.

use arrow::buffer::{BooleanBuffer, Buffer, ScalarBuffer};
use parquet::data_type::{DoubleType, FloatType};
use unionscan_kernels::vectorized;

use super::collector::Collector;
use super::delta::SharedPrefixes;
use super::hybrid::{Hybrid, ends_early};
use super::{delta, stock};
use crate::error::{Error, ErrorKind, Result};
use crate::format::Picks;
use crate::format::parquet::metadata::numbers::{
    ALP, BYTE_STREAM_SPLIT, DELTA_BINARY_PACKED, DELTA_BYTE_ARRAY, DELTA_LENGTH_BYTE_ARRAY, PLAIN, PLAIN_DICTIONARY,
    RLE, RLE_DICTIONARY,
};
use crate::format::parquet::metadata::physical::Physical;
use crate::limits::Limits;

/// Stands for a length that is not there. A page's worth of them cannot overflow.
const PAST_ANY_PAGE: usize = u32::MAX as usize;

/// What is left of a page's values, without its NULLs.
#[derive(Clone)]
pub(crate) enum PageValues {
    Codes(Hybrid),
    Fixed {
        data: Buffer,
        width: usize,
    },
    Booleans(BooleanBuffer),
    /// Each value follows its length.
    Prefixed(Buffer),
    Lengths {
        lengths: ScalarBuffer<u32>,
        data: Buffer,
    },
    SharedPrefixes(Box<SharedPrefixes>),
}

/// Takes the four-byte length that stands before some RLE data, and that data.
pub(crate) fn split_prefixed(data: &mut Buffer) -> Result<Buffer> {
    let len = data
        .first_chunk()
        .map(|len| u32::from_le_bytes(*len) as usize)
        .filter(|len| len + 4 <= data.len())
        .ok_or_else(ends_early)?;
    let part = data.slice_with_length(4, len);
    data.advance(4 + len);
    Ok(part)
}

fn check_lengths(mut lengths: impl Iterator<Item = u32>, physical: Physical) -> Result<()> {
    match physical.width() {
        Some(width) if lengths.any(|length| length as usize != width) => {
            Err(Error::corrupt("a value does not have its column's fixed length"))
        }
        _ => Ok(()),
    }
}

impl PageValues {
    pub fn new(encoding: i64, mut data: Buffer, count: usize, physical: Physical, limits: &Limits) -> Result<Self> {
        let width = physical.width().unwrap_or(1);
        let fixed = |data: Buffer| {
            if data.len() / width >= count { Ok(Self::Fixed { data, width }) } else { Err(ends_early()) }
        };
        let decoded_at_once = match encoding {
            PLAIN | PLAIN_DICTIONARY | RLE_DICTIONARY | RLE => 0,
            DELTA_LENGTH_BYTE_ARRAY | DELTA_BYTE_ARRAY => 4,
            _ => width.max(4),
        };
        limits.check_page(count as u64 * decoded_at_once as u64)?;
        match (encoding, physical) {
            _ if count == 0 => Ok(Self::Prefixed(data)),
            (PLAIN_DICTIONARY | RLE_DICTIONARY, _) => {
                let bits = *data.first().ok_or_else(ends_early)?;
                Hybrid::new(data.slice(1), bits.into()).map(Self::Codes)
            }
            (PLAIN, Physical::Boolean) if data.len() * 8 >= count => {
                Ok(Self::Booleans(BooleanBuffer::new(data, 0, count)))
            }
            (PLAIN, Physical::Boolean) => Err(ends_early()),
            (PLAIN, Physical::Bytes) => Ok(Self::Prefixed(data)),
            (PLAIN, _) => fixed(data),
            (RLE, Physical::Boolean) => Ok(Self::Booleans(
                Hybrid::new(split_prefixed(&mut data)?, 1)?
                    .bit_of_each(0, count)?
                    .unwrap_or_else(|| BooleanBuffer::new_set(count)),
            )),
            (DELTA_BINARY_PACKED, Physical::Int32) => {
                fixed(delta::integers(&data, count, |value| value as i32)?.0.into())
            }
            (DELTA_BINARY_PACKED, Physical::Int64) => fixed(delta::integers(&data, count, |value| value)?.0.into()),
            (DELTA_LENGTH_BYTE_ARRAY, Physical::Bytes) => {
                delta::lengths(&data, count).map(|(lengths, data)| Self::Lengths { lengths: lengths.into(), data })
            }
            (DELTA_LENGTH_BYTE_ARRAY, Physical::Fixed(_)) => {
                let (lengths, data) = delta::lengths(&data, count)?;
                check_lengths(lengths.into_iter(), physical).and_then(|()| fixed(data))
            }
            (DELTA_BYTE_ARRAY, Physical::Bytes | Physical::Fixed(_)) => {
                let values = SharedPrefixes::new(&data, count)?;
                check_lengths(values.lengths(), physical)?;
                Ok(Self::SharedPrefixes(values.into()))
            }
            (BYTE_STREAM_SPLIT, _) if physical.width().is_some() && data.len() == count * width => {
                fixed(interleave(&data, width))
            }
            (ALP, Physical::Float) => fixed(stock::alp::<FloatType>(data, count)?.into()),
            (ALP, Physical::Double) => fixed(stock::alp::<DoubleType>(data, count)?.into()),
            (..=ALP, _) => {
                Err(Error::corrupt(format_args!("a page of {} is not valid in encoding {encoding}", physical.name())))
            }
            _ => Err(Error::new(
                ErrorKind::Unsupported,
                format!("its encoding, number {encoding}, is unknown. Rewrite the file with another"),
            )),
        }
    }

    /// Passes over `picks.span()` values, and adds the picked ones to `out`.
    pub fn pick(&mut self, picks: &Picks, out: &mut Collector<'_, '_>) -> Result<()> {
        let span = picks.span();
        if span == 0 {
            return Ok(());
        }
        if picks.count() > 0 && matches!(self, Self::Codes(_)) != out.coded {
            out.switch()?;
        }
        match self {
            Self::Codes(codes) => {
                if picks.count() > 0 {
                    out.make_room_for_codes();
                }
                codes.pick(picks, &mut out.codes)?;
            }
            Self::Fixed { data, width } => {
                let len = Some(span * *width).filter(|&len| len <= data.len()).ok_or_else(ends_early)?;
                out.add_fixed(&data.slice_with_length(0, len), *width, picks);
                data.advance(len);
            }
            Self::Booleans(bits) => {
                out.booleans.append_buffer(&picks.keep_bits(&bits.slice(0, span)));
                *bits = bits.slice(span, bits.len() - span);
            }
            Self::Prefixed(data) if picks.count() == span => {
                out.point_into(data);
                let used = out.views.extend_prefixed(data, span).ok_or_else(ends_early)?;
                data.advance(used);
            }
            Self::Prefixed(data) => {
                let whole = data.clone();
                let bytes = whole.as_slice();
                let length_at = move |at: usize| {
                    bytes
                        .get(at..)
                        .and_then(<[u8]>::first_chunk)
                        .map_or(PAST_ANY_PAGE, |length| u32::from_le_bytes(*length) as usize)
                };
                pick_views(data, picks, out, 4, length_at)?;
            }
            Self::Lengths { lengths, data } => {
                let mut next = lengths.get(..span).ok_or_else(ends_early)?.iter();
                pick_views(data, picks, out, 0, |_| next.next().map_or(PAST_ANY_PAGE, |&length| length as usize))?;
                *lengths = lengths.slice(span, lengths.len() - span);
            }
            Self::SharedPrefixes(values) => pick_expanding(values, picks, out)?,
        }
        Ok(())
    }
}

/// Spells the values out a stretch at a time, each from a pick on, and treats each stretch as a page.
fn pick_expanding(values: &mut SharedPrefixes, picks: &Picks, out: &mut Collector<'_, '_>) -> Result<()> {
    let mut done = 0;
    while let Some(first) = picks.first_from(done) {
        values.skip(first - done)?;
        out.leave_page()?;
        let (lengths, data) = values.expand(picks.span() - first)?;
        done = first + lengths.len();
        let mut stretch = match out.leaf_type.physical.width() {
            Some(width) => PageValues::Fixed { data, width },
            None => PageValues::Lengths { lengths: lengths.into(), data },
        };
        stretch.pick(&picks.slice(first, done - first), out)?;
    }
    values.skip(picks.span() - done)
}

/// `length_at` is called once for each value, in order, with where its prefix starts.
#[inline(always)]
fn pick_views(
    data: &mut Buffer,
    picks: &Picks,
    out: &mut Collector<'_, '_>,
    prefix: usize,
    mut length_at: impl FnMut(usize) -> usize,
) -> Result<()> {
    let (mut at, mut passed, beyond) = (0, 0, data.len() + 1);
    let mut next = || {
        let (start, length) = (at + prefix, length_at(at));
        at = start + length;
        (start, length)
    };
    if picks.count() > 0 {
        out.point_into(data);
    }
    let fits = match picks.positions() {
        None => out.views.extend(data, picks.span(), next),
        Some(mut positions) => {
            let fits = out.views.extend(data, positions.len(), || {
                let position = positions.split_off_first().map_or(0, |&position| position as usize);
                for _ in std::mem::replace(&mut passed, position + 1)..position {
                    next();
                }
                next()
            });
            for _ in passed..picks.span() {
                next();
            }
            fits
        }
    };
    if !fits || at >= beyond {
        return Err(ends_early());
    }
    data.advance(at);
    Ok(())
}

/// `BYTE_STREAM_SPLIT` stores all first bytes, then all second bytes, and so on.
fn interleave(data: &[u8], width: usize) -> Buffer {
    fn of_width<const WIDTH: usize>(data: &[u8], out: &mut [u8]) {
        let count = data.len() / WIDTH;
        let streams: [&[u8]; WIDTH] = std::array::from_fn(|byte| &data[byte * count..][..count]);
        vectorized(
            #[inline(always)]
            || {
                out.as_chunks_mut::<WIDTH>().0[..count]
                    .iter_mut()
                    .enumerate()
                    .for_each(|(index, value)| *value = std::array::from_fn(|byte| streams[byte][index]))
            },
        );
    }
    let mut out = vec![0; data.len()];
    match width {
        4 => of_width::<4>(data, &mut out),
        8 => of_width::<8>(data, &mut out),
        _ => {
            for (byte, stream) in data.chunks_exact(data.len() / width).enumerate() {
                out[byte..].iter_mut().step_by(width).zip(stream).for_each(|(out, &value)| *out = value);
            }
        }
    }
    out.into()
}
