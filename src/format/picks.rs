//! Which of some consecutive rows or values are wanted.

use std::ops::Range;
use std::sync::{Arc, OnceLock};

use arrow::buffer::BooleanBuffer;
use arrow::datatypes::ArrowNativeType;
use unionscan_kernels::gather::{append_fixed_at, gather};
use unionscan_kernels::{bits, lanes, recycle};

#[derive(Clone, Debug)]
pub(crate) struct Picks {
    span: usize,
    count: usize,
    /// `None` if all are picked, or none.
    mask: Option<BooleanBuffer>,
    /// Shared by clones, as each column of a window asks for them.
    positions: Option<Arc<OnceLock<Vec<u32>>>>,
}

impl Picks {
    pub fn all(span: usize) -> Self {
        Self { span, count: span, mask: None, positions: None }
    }

    pub fn none(span: usize) -> Self {
        Self { count: 0, ..Self::all(span) }
    }

    pub fn from_mask(mask: BooleanBuffer) -> Self {
        match (mask.len(), bits::count(&mask)) {
            (span, 0) => Self::none(span),
            (span, count) if count == span => Self::all(span),
            (span, count) => Self { span, count, mask: Some(mask), positions: Some(Arc::default()) },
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
        match self.mask.as_ref().zip(self.positions.as_ref()) {
            Some((mask, positions)) => Some(positions.get_or_init(|| bits::positions(mask))),
            None => (self.count < self.span).then_some(&[]),
        }
    }

    /// `None` unless at most one in so many is picked, and not all are.
    pub fn positions_if_rarer_than(&self, one_in: usize) -> Option<&[u32]> {
        (self.count.saturating_mul(one_in) <= self.span).then(|| self.positions())?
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
            _ if offset == 0 && len == self.span => self.clone(),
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
        let rest = self.span.checked_sub(start).filter(|&rest| rest > 0 && self.count > 0)?;
        self.mask.as_ref().map_or(Some(0), |mask| mask.slice(start, rest).set_indices().next()).map(|next| start + next)
    }

    /// From the first pick to the last, with how many come before it.
    pub fn trimmed(&self) -> (usize, Self) {
        match self.first_from(0).zip(self.mask.as_ref().and_then(bits::last_position)) {
            Some((first, last)) => (first, self.slice(first, last - first + 1)),
            None => (0, self.clone()),
        }
    }

    /// Of `bits`, which has one for each in the span, those of the picks.
    pub fn keep_bits(&self, bits: &BooleanBuffer) -> BooleanBuffer {
        self.mask.as_ref().map_or_else(|| bits.slice(0, self.count), |mask| bits::compress(bits, mask))
    }

    /// Of `values`, which has one for each in the span, those of the picks.
    pub fn keep<T: ArrowNativeType>(&self, values: Vec<T>) -> Vec<T> {
        if self.count == self.span {
            return values;
        }
        let mut out = Vec::new();
        self.append(&recycle::scalars(values), &mut out);
        out
    }

    /// Like [`Picks::keep`], onto the end of `out`.
    pub fn append<T: ArrowNativeType>(&self, values: &[T], out: &mut Vec<T>) {
        match self.mask_for_lanes(size_of::<T>()) {
            Some(mask) => lanes::append_kept(values, 1, mask, out),
            None => match self.positions() {
                Some(positions) if out.capacity() == 0 => *out = gather(values, positions),
                Some(positions) => out.extend_from_slice(&gather(values, positions)),
                None => out.extend_from_slice(values),
            },
        }
    }

    /// Like [`Picks::append`], for values of `width` bytes.
    pub fn append_fixed(&self, values: &[u8], width: usize, out: &mut Vec<u8>) {
        match self.mask_for_lanes(width) {
            Some(mask) => lanes::append_kept(values, width, mask, out),
            None => match self.positions() {
                Some(positions) => append_fixed_at(values, width, positions, out),
                None => out.extend_from_slice(values),
            },
        }
    }

    fn mask_for_lanes(&self, width: usize) -> Option<&BooleanBuffer> {
        self.mask.as_ref().filter(|_| lanes::is_quick(width, self.count, self.span))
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
