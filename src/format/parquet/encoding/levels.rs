//! Repetition and definition levels. They are held as one bitmap for each of their bits, so that a word answers for 64.

use arrow::array::BooleanBufferBuilder;
use arrow::buffer::BooleanBuffer;
use unionscan_kernels::bits;
use unionscan_kernels::unpack::{MSB_FIRST, value_at};

use super::hybrid::{Hybrid, ends_early};
use super::page::Page;
use super::values::split_prefixed;
use crate::error::{Error, Result};
use crate::format::Picks;
use crate::format::parquet::metadata::numbers::{BIT_PACKED, DATA_PAGE_V2, RLE};

#[derive(Clone)]
pub(crate) struct LevelBits {
    pub len: usize,
    /// The lowest first. `None` where every level has that bit.
    bits: Vec<Option<BooleanBuffer>>,
}

fn width_of(max: u16) -> usize {
    (u16::BITS - max.leading_zeros()) as usize
}

impl LevelBits {
    /// Takes them off the front of the page, repetition levels first.
    pub fn take(page: &mut Page, which: usize, max: u16) -> Result<Self> {
        let (header, len, width) = (&page.header, page.header.values, width_of(max));
        let of_hybrid = |data| {
            let hybrid = Hybrid::new(data, width)?;
            (0..width).map(|bit| hybrid.clone().bit_of_each(bit, len)).collect::<Result<_>>()
        };
        let bits = match header.level_encodings[which] {
            _ if max == 0 => Vec::new(),
            _ if header.kind == DATA_PAGE_V2 => {
                let start = header.level_bytes[..which].iter().sum();
                of_hybrid(page.levels.slice_with_length(start, header.level_bytes[which]))?
            }
            RLE => of_hybrid(split_prefixed(&mut page.body)?)?,
            BIT_PACKED if len * width <= page.body.len() * 8 => {
                let packed = page.body.clone();
                page.body.advance((len * width).div_ceil(8));
                let level = |index| value_at::<MSB_FIRST>(&packed, width, index);
                (0..width).map(|bit| Some(BooleanBuffer::collect_bool(len, |at| level(at) >> bit & 1 == 1))).collect()
            }
            _ => return Err(ends_early()),
        };
        let levels = Self { len, bits };
        if levels.above(max).has_true() { Err(Error::corrupt("a level is deeper than its column")) } else { Ok(levels) }
    }

    /// Which levels are at least `level`, which is no deeper than their column. `None` if plainly all are.
    pub fn reaching(&self, level: u16) -> Option<BooleanBuffer> {
        // From the lowest bit up, this says which levels are at least as high in the bits so far.
        let mut reaching = None;
        for (bit, own) in self.bits.iter().enumerate() {
            reaching = match (level >> bit & 1 == 1, own, reaching) {
                (true, Some(own), Some(lower)) => Some(own & &lower),
                (true, Some(own), None) => Some(own.clone()),
                (true, None, lower) => lower,
                (false, Some(own), Some(lower)) => Some(own | &lower),
                (false, ..) => None,
            };
        }
        reaching
    }

    /// Like [`LevelBits::reaching`], with every bit spelled out.
    pub fn at_least(&self, level: u16) -> BooleanBuffer {
        self.reaching(level).unwrap_or_else(|| BooleanBuffer::new_set(self.len))
    }

    pub fn above(&self, level: u16) -> BooleanBuffer {
        match level.checked_add(1).filter(|&next| width_of(next) <= self.bits.len()) {
            Some(next) => self.at_least(next),
            None => BooleanBuffer::new_unset(self.len),
        }
    }
}

/// Gathers the picked levels of several pages.
pub(crate) struct LevelCollector {
    len: usize,
    bits: Vec<BooleanBufferBuilder>,
}

impl LevelCollector {
    pub fn new(max: u16) -> Self {
        Self { len: 0, bits: (0..width_of(max)).map(|_| BooleanBufferBuilder::new(0)).collect() }
    }

    /// Adds the picked ones of the levels from `start` on.
    pub fn add(&mut self, levels: &LevelBits, start: usize, picks: &Picks) {
        self.len += picks.count();
        for (out, own) in self.bits.iter_mut().zip(&levels.bits) {
            let picked = own.as_ref().map(|own| picks.keep_bits(&own.slice(start, picks.span())));
            bits::append_or_set(out, picked.as_ref(), picks.count());
        }
    }

    pub fn finish(self) -> LevelBits {
        LevelBits { len: self.len, bits: self.bits.into_iter().map(|bits| Some(bits.build())).collect() }
    }
}
