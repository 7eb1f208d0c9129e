//! The delta encodings. Each value depends on those before it, so a page's numbers are decoded whole.

use arrow::buffer::{Buffer, ScalarBuffer};
use arrow::datatypes::ArrowNativeType;
use unionscan_kernels::unpack::{LSB_FIRST, unpack, value_at};

use super::hybrid::{ends_early, read_varint};
use crate::error::{Error, Result};
use crate::format::codec::reserve;

fn read_signed(data: &[u8], at: &mut usize) -> Result<i64> {
    read_varint(data, at).map(unionscan_kernels::unzigzag)
}

/// `DELTA_BINARY_PACKED`: exactly `count` integers, and the number of bytes that they took.
pub(crate) fn integers<T: ArrowNativeType + Into<i64>>(
    data: &[u8],
    count: usize,
    narrow: impl Fn(i64) -> T + Copy,
) -> Result<(Vec<T>, usize)> {
    let at = &mut 0;
    let (block, miniblocks, stated) = (read_varint(data, at)?, read_varint(data, at)?, read_varint(data, at)?);
    let mut value = read_signed(data, at)?;
    if stated != count as u64
        || miniblocks == 0
        || block == 0
        || block > 1 << 24
        || block % miniblocks != 0
        || block / miniblocks % 8 != 0
    {
        return Err(Error::corrupt("a delta-encoded page's header is not valid"));
    }
    let per_miniblock = (block / miniblocks) as usize;
    let (mut out, mut deltas) = (Vec::new(), vec![0; per_miniblock.min(count.next_multiple_of(8))]);
    reserve(&mut out, count)?;
    out.extend((count > 0).then(|| narrow(value)));
    while out.len() < count {
        let least = read_signed(data, at)?;
        let widths = data.get(*at..*at + miniblocks as usize).ok_or_else(ends_early)?;
        *at += widths.len();
        for width in widths.iter().map(|&width| usize::from(width)) {
            let (taken, packed) = (per_miniblock.min(count - out.len()), data.get(*at..).unwrap_or_default());
            if taken == 0 {
                break;
            }
            if width > 64 || packed.len() * 8 < taken * width {
                return Err(ends_early());
            }
            // The sum lives in the closure, so that it stays in a register.
            let mut sum = value;
            let mut next = move |delta: u64| {
                sum = sum.wrapping_add(least.wrapping_add(delta as i64));
                narrow(sum)
            };
            if width <= 32 {
                unpack::<LSB_FIRST>(packed, width, &mut deltas);
                out.extend(deltas[..taken].iter().map(move |&delta| next(delta.into())));
            } else {
                out.extend((0..taken).map(move |index| next(value_at::<LSB_FIRST>(packed, width, index))));
            }
            // A narrower sum wraps the same way.
            value = out[out.len() - 1].into();
            *at += per_miniblock * width / 8;
        }
    }
    Ok((out, data.len().min(*at)))
}

/// `DELTA_LENGTH_BYTE_ARRAY`: the lengths, and the values' bytes one after the other.
pub(crate) fn lengths(data: &Buffer, count: usize) -> Result<(Vec<u32>, Buffer)> {
    let (lengths, used) = integers(data, count, |length| length as u32)?;
    Ok((lengths, data.slice(used)))
}

/// `DELTA_BYTE_ARRAY`: each value starts with a part of the one before. A page can stand for far more bytes than it has,
/// so its values are spelled out only as they are asked for.
#[derive(Clone)]
pub(crate) struct SharedPrefixes {
    /// Of the values to come: how many bytes each shares and how many are its own, and the latter.
    shared: ScalarBuffer<u32>,
    own: ScalarBuffer<u32>,
    suffixes: Buffer,
    previous: Buffer,
}

impl SharedPrefixes {
    pub fn new(data: &Buffer, count: usize) -> Result<Self> {
        let (shared, rest) = lengths(data, count)?;
        let (own, suffixes) = lengths(&rest, count)?;
        let (mut total, mut previous) = (0, 0);
        for (&shared, &own) in shared.iter().zip(&own) {
            if u64::from(shared) > previous {
                return Err(Error::corrupt("a value shares more bytes than the one before it has"));
            }
            previous = u64::from(shared) + u64::from(own);
            total += u64::from(own);
        }
        if total > suffixes.len() as u64 {
            return Err(ends_early());
        }
        Ok(Self { shared: shared.into(), own: own.into(), suffixes, previous: Buffer::default() })
    }

    /// Of the values to come. None is longer than all suffixes together.
    pub fn lengths(&self) -> impl ExactSizeIterator<Item = u32> {
        self.shared.iter().zip(&self.own).map(|(shared, own)| shared + own)
    }

    pub fn skip(&mut self, count: usize) -> Result<()> {
        if count == 0 {
            return Ok(());
        }
        let (mut value, mut at) = (self.previous.to_vec(), 0);
        for (&shared, &own) in self.shared.get(..count).ok_or_else(ends_early)?.iter().zip(&self.own) {
            value.truncate(shared as usize);
            value.extend_from_slice(&self.suffixes[at..at + own as usize]);
            at += own as usize;
        }
        self.advance(count, at, value.into());
        Ok(())
    }

    /// At least one and up to `count` of the next values, as [`lengths`] gives them. Together they fit a usual page.
    pub fn expand(&mut self, count: usize) -> Result<(Vec<u32>, Buffer)> {
        const PAGE: usize = 1 << 20;
        // Short parts are copied as whole blocks, which needs no call. What is too much is overwritten next.
        const BLOCK: usize = 32;
        let mut lengths: Vec<u32> = self.lengths().take(count.min(PAGE / 32)).collect();
        let bytes_of = |lengths: &[u32]| lengths.iter().map(|&length| u64::from(length)).sum::<u64>();
        while lengths.len() > 1 && bytes_of(&lengths) > PAGE as u64 {
            lengths.truncate(lengths.len() / 2);
        }
        let total = bytes_of(&lengths) as usize;
        let carried = *self.shared.first().ok_or_else(ends_early)? as usize;
        let (mut bytes, mut suffixes) = (Vec::new(), &self.suffixes[..]);
        reserve(&mut bytes, total + 2 * BLOCK)?;
        // The first value then shares these bytes with itself.
        bytes.extend_from_slice(&self.previous[..carried]);
        bytes.resize(total + 2 * BLOCK, 0);
        let (mut previous, mut start) = (0, 0);
        for (&shared, &own) in self.shared[..lengths.len()].iter().zip(&self.own) {
            let (shared, own) = (shared as usize, own as usize);
            if shared <= BLOCK {
                bytes.copy_within(previous..previous + BLOCK, start);
            } else {
                bytes.copy_within(previous..previous + shared, start);
            }
            let (block, suffix) = (suffixes.first_chunk::<BLOCK>(), suffixes.split_off(..own).ok_or_else(ends_early)?);
            match block.filter(|_| own <= BLOCK) {
                Some(block) => bytes[start + shared..][..BLOCK].copy_from_slice(block),
                None => bytes[start + shared..][..own].copy_from_slice(suffix),
            }
            (previous, start) = (start, start + shared + own);
        }
        bytes.truncate(total);
        let bytes = Buffer::from(bytes);
        self.advance(lengths.len(), self.suffixes.len() - suffixes.len(), bytes.slice(previous));
        Ok((lengths, bytes))
    }

    fn advance(&mut self, count: usize, suffix_bytes: usize, last: Buffer) {
        let left = self.shared.len() - count;
        self.shared = self.shared.slice(count, left);
        self.own = self.own.slice(count, left);
        self.suffixes.advance(suffix_bytes);
        self.previous = last;
    }
}
