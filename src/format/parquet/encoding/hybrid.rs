//! The RLE and bit-packing hybrid, which holds dictionary codes, levels and some booleans.

use arrow::buffer::{BooleanBuffer, Buffer};
use unionscan_kernels::bits::compress_word;
use unionscan_kernels::unpack::{LSB_FIRST, append_unpacked, load, value_at};

use crate::error::{Error, Result};
use crate::format::Picks;

#[derive(Clone)]
pub(crate) struct Hybrid {
    data: Buffer,
    width: usize,
    /// Where the next run starts.
    at: usize,
    run: Run,
    /// How many values the run has left.
    left: usize,
}

#[derive(Clone, Copy)]
enum Run {
    Repeated(u32),
    /// The run's first byte, and the index of the next value in it.
    Packed {
        start: usize,
        index: usize,
    },
}

/// Reads a ULEB128 number at `at`, and moves past it.
#[inline(always)]
pub(crate) fn read_varint(data: &[u8], at: &mut usize) -> Result<u64> {
    if let Some(&byte @ ..0x80) = data.get(*at) {
        *at += 1;
        return Ok(byte.into());
    }
    let mut value = 0;
    for (index, &byte) in data.get(*at..).unwrap_or_default().iter().take(10).enumerate() {
        value |= u64::from(byte & 0x7f) << (7 * index);
        if byte < 0x80 {
            *at += index + 1;
            return Ok(value);
        }
    }
    Err(ends_early())
}

pub(crate) fn ends_early() -> Error {
    Error::corrupt("a page ends before its values do")
}

impl Hybrid {
    pub fn new(data: Buffer, width: usize) -> Result<Self> {
        if width > 32 {
            return Err(Error::corrupt("a page's codes are wider than 32 bits"));
        }
        Ok(Self { data, width, at: 0, run: Run::Repeated(0), left: 0 })
    }

    #[inline(always)]
    fn next_run(&mut self) -> Result<()> {
        let header = read_varint(&self.data, &mut self.at)? as u32 as usize;
        let rest = &self.data[self.at..];
        if header & 1 == 1 {
            // Some writers do not pad the last run to its stated length.
            let bytes = ((header >> 1) * self.width).min(rest.len());
            self.left = if bytes == (header >> 1) * self.width { (header >> 1) * 8 } else { bytes * 8 / self.width };
            self.run = Run::Packed { start: self.at, index: 0 };
            self.at += bytes;
        } else {
            let bytes = rest.get(..self.width.div_ceil(8)).ok_or_else(ends_early)?;
            let value = bytes.iter().rfold(0, |value, &byte| value << 8 | u32::from(byte));
            if u64::from(value) >> self.width != 0 {
                return Err(Error::corrupt("a repeated value is wider than its page says"));
            }
            self.run = Run::Repeated(value);
            (self.left, self.at) = (header >> 1, self.at + bytes.len());
        }
        Ok(())
    }

    /// Passes over `count` values. `visit` gets each run with the range of those values that it holds.
    #[inline(always)]
    fn advance(&mut self, count: usize, mut visit: impl FnMut(&[u8], Run, std::ops::Range<usize>)) -> Result<()> {
        let mut done = 0;
        while done < count {
            if self.left == 0 {
                self.next_run()?;
            }
            let taken = self.left.min(count - done);
            visit(&self.data, self.run, done..done + taken);
            if let Run::Packed { index, .. } = &mut self.run {
                *index += taken;
            }
            (self.left, done) = (self.left - taken, done + taken);
        }
        Ok(())
    }

    fn append(&mut self, count: usize, out: &mut Vec<u32>) -> Result<()> {
        let width = self.width;
        out.reserve(count);
        self.advance(count, |data, run, range| match run {
            Run::Repeated(value) => out.resize(out.len() + range.len(), value),
            Run::Packed { start, index } => {
                // Groups of eight start on a byte.
                let head = (index.wrapping_neg() % 8).min(range.len());
                for index in index..index + head {
                    out.push(value_at::<LSB_FIRST>(&data[start..], width, index) as u32);
                }
                let groups = data.get(start + index.div_ceil(8) * width..).unwrap_or_default();
                append_unpacked::<LSB_FIRST>(groups, width, range.len() - head, out);
            }
        })
    }

    /// Appends the picked ones of the next values.
    pub fn pick(&mut self, picks: &Picks, out: &mut Vec<u32>) -> Result<()> {
        let width = self.width;
        // Unpacking everything is so quick that it pays unless few values are wanted.
        match picks.positions_if_rarer_than(16) {
            None if picks.count() == picks.span() => self.append(picks.span(), out),
            None => {
                let mut all = Vec::new();
                self.append(picks.span(), &mut all)?;
                picks.append(&all, out);
                Ok(())
            }
            Some(mut positions) => self.advance(picks.span(), |data, run, range| {
                while let Some(&position) = positions.first().filter(|&&position| (position as usize) < range.end) {
                    positions = &positions[1..];
                    out.push(match run {
                        Run::Repeated(value) => value,
                        Run::Packed { start, index } => {
                            value_at::<LSB_FIRST>(&data[start..], width, index + position as usize - range.start) as u32
                        }
                    });
                }
            }),
        }
    }

    /// Bit number `bit` of each of the first `count` values. `None` if all are set.
    pub fn bit_of_each(mut self, bit: usize, count: usize) -> Result<Option<BooleanBuffer>> {
        if count == 0 {
            return Ok(None);
        }
        self.next_run()?;
        if matches!(self.run, Run::Repeated(value) if value >> bit & 1 == 1) && self.left >= count {
            return Ok(None);
        }
        let words = if self.width == 1 {
            self.bit_words(0, count, 1, |word| word)
        } else {
            let wanted = (bit..64).step_by(self.width).map(|place| 1 << place).sum();
            self.bit_words(bit, count, self.width, |word| compress_word(word, wanted))
        };
        Ok(Some(BooleanBuffer::new(Buffer::from_vec(words?), 0, count)))
    }

    /// `extract` takes that bit of each value in a word. `width` is given so that it can be a constant.
    #[inline(always)]
    fn bit_words(&mut self, bit: usize, count: usize, width: usize, extract: impl Fn(u64) -> u64) -> Result<Vec<u64>> {
        /// A load of eight bytes holds at least so many, wherever in its first byte they start.
        const WHOLE_BITS: usize = 56;
        let (mut words, step) = (vec![0u64; count / 64 + 2], WHOLE_BITS / width);
        self.advance(count, |data, run, range| {
            let mut at = range.start;
            while at < range.end {
                let (bits, len) = match run {
                    Run::Repeated(value) => (u64::from(value >> bit & 1).wrapping_neg(), WHOLE_BITS),
                    Run::Packed { start, index } => {
                        let place = (index + at - range.start) * width;
                        (extract(u64::from_le_bytes(load(data, start + place / 8)) >> (place % 8)), step)
                    }
                };
                let placed = u128::from(bits & ((1 << (range.end - at).min(len)) - 1)) << (at % 64);
                words[at / 64] |= placed as u64;
                words[at / 64 + 1] = (placed >> 64) as u64;
                at += len;
            }
        })?;
        Ok(words)
    }
}
