//! Which of some consecutive rows or values are wanted.

use std::ops::Range;
use std::sync::OnceLock;

use arrow::buffer::BooleanBuffer;
use unionscan_kernels::bits;
use unionscan_kernels::gather::gather;

#[derive(Clone, Debug)]
pub(crate) struct Picks {
    span: usize,
    count: usize,
    /// `None` if all are picked, or none.
    mask: Option<BooleanBuffer>,
    positions: OnceLock<Vec<u32>>,
}

impl Picks {
    pub fn all(span: usize) -> Self {
        Self { span, count: span, mask: None, positions: OnceLock::new() }
    }

    pub fn none(span: usize) -> Self {
        Self { count: 0, ..Self::all(span) }
    }

    pub fn from_mask(mask: BooleanBuffer) -> Self {
        match (mask.len(), bits::count(&mask)) {
            (span, 0) => Self::none(span),
            (span, count) if count == span => Self::all(span),
            (span, count) => Self { span, count, mask: Some(mask), positions: OnceLock::new() },
        }
    }

    /// How many there are, picked or not.
    pub fn span(&self) -> usize {
        self.span
    }

    pub fn count(&self) -> usize {
        self.count
    }

    /// `None` if all are picked.
    pub fn positions(&self) -> Option<&[u32]> {
        match &self.mask {
            Some(mask) => Some(self.positions.get_or_init(|| bits::positions(mask))),
            None => (self.count < self.span).then_some(&[]),
        }
    }

    /// Visits each stretch of consecutive picks.
    pub fn for_each_run(&self, mut visit: impl FnMut(Range<usize>)) {
        match &self.mask {
            Some(mask) => mask.set_slices().for_each(|(start, end)| visit(start..end)),
            None => visit(0..self.count),
        }
    }

    pub fn is_picked(&self, index: usize) -> bool {
        self.mask.as_ref().map_or(self.count > 0, |mask| mask.value(index))
    }

    pub fn slice(&self, offset: usize, len: usize) -> Self {
        match &self.mask {
            Some(mask) => Self::from_mask(mask.slice(offset, len)),
            None if self.count == 0 => Self::none(len),
            None => Self::all(len),
        }
    }

    /// At most the first `count` picks.
    pub fn first(self, count: usize) -> Self {
        if count >= self.count {
            return self;
        }
        let end = self.positions().map_or(count, |positions| positions[count] as usize);
        Self::from_mask(BooleanBuffer::collect_bool(self.span, |index| index < end && self.is_picked(index)))
    }

    /// The position of the first pick at or after `start`.
    pub fn first_from(&self, start: usize) -> Option<usize> {
        let Some(positions) = self.positions() else { return (start < self.span).then_some(start) };
        positions.get(positions.partition_point(|&position| (position as usize) < start)).map(|&first| first as usize)
    }

    /// From the first pick to the last, with how many come before it.
    pub fn trimmed(&self) -> (usize, Self) {
        match self.positions() {
            Some(&[only]) => (only as usize, Self::all(1)),
            Some(&[first, .., last]) => (first as usize, self.slice(first as usize, (last - first) as usize + 1)),
            _ => (0, self.clone()),
        }
    }

    /// Of `bits`, which has one for each in the span, those of the picks.
    pub fn keep_bits(&self, bits: &BooleanBuffer) -> BooleanBuffer {
        self.mask.as_ref().map_or_else(|| bits.slice(0, self.count), |mask| bits::compress(bits, mask))
    }

    pub fn keep<T: Copy + 'static>(&self, values: Vec<T>) -> Vec<T> {
        match self.positions() {
            Some(positions) => gather(&values, positions),
            None => values,
        }
    }

    /// The same picks, counted among the set positions of `stored`.
    pub fn among(&self, stored: &BooleanBuffer) -> Self {
        match &self.mask {
            Some(mask) => Self::from_mask(bits::compress(mask, stored)),
            None => self.slice(0, bits::count(stored)),
        }
    }

    /// The picks for which `passes`, with one bit for each pick, is set.
    pub fn narrowed(&self, passes: &BooleanBuffer) -> Self {
        Self::from_mask(self.mask.as_ref().map_or_else(|| passes.clone(), |mask| bits::expand(passes, mask)))
    }

    /// For each pick of `wider`, which includes these, whether it is one of these.
    pub fn within(&self, wider: &Self) -> BooleanBuffer {
        match &self.mask {
            Some(mask) => wider.keep_bits(mask),
            None if self.count == 0 => BooleanBuffer::new_unset(wider.count),
            None => BooleanBuffer::new_set(self.count),
        }
    }
}
