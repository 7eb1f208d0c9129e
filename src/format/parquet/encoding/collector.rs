//! Gathering the picked values of several pages.

use std::sync::Arc;

use arrow::array::{ArrayRef, BooleanArray, BooleanBufferBuilder};
use arrow::buffer::Buffer;
use unionscan_kernels::lanes::VECTOR_BYTES;
use unionscan_kernels::recycle;
use unionscan_kernels::views::ViewBuilder;

use crate::error::Result;
use crate::format::parquet::metadata::leaf::LeafType;
use crate::format::parquet::metadata::physical::Physical;
use crate::format::{Meter, Picks};
use crate::schema::Values;

/// A chunk may give up its dictionary on the way.
pub(crate) struct Collector<'a, 'm> {
    pub meter: &'a mut Meter<'m>,
    /// How much of the latest page views keep in memory, and whether they point into an earlier one.
    page_bytes: Option<usize>,
    has_left_a_page: bool,
    pub(super) leaf_type: &'a LeafType,
    look_up: &'a dyn Fn(Vec<u32>) -> Result<Values>,
    pub expected: usize,
    parts: Vec<Values>,
    pub(super) coded: bool,
    pub(super) codes: Vec<u32>,
    fixed: Vec<u8>,
    /// In place of `fixed`, while all values are one stretch of a page.
    fixed_in_page: Option<Buffer>,
    pub(super) booleans: BooleanBufferBuilder,
    pub(super) views: ViewBuilder,
}

impl<'a, 'm> Collector<'a, 'm> {
    /// `look_up` is called only if a code is picked.
    pub fn new(
        leaf_type: &'a LeafType,
        look_up: &'a dyn Fn(Vec<u32>) -> Result<Values>,
        expected: usize,
        meter: &'a mut Meter<'m>,
    ) -> Self {
        let (booleans, views) = (BooleanBufferBuilder::new(0), ViewBuilder::default());
        Self {
            meter,
            page_bytes: None,
            has_left_a_page: false,
            leaf_type,
            look_up,
            expected,
            parts: Vec::new(),
            coded: true,
            codes: Vec::new(),
            fixed: Vec::new(),
            fixed_in_page: None,
            booleans,
            views,
        }
    }

    pub(super) fn make_room_for_codes(&mut self) {
        if self.codes.is_empty() {
            recycle::reserve(&mut self.codes, self.expected + VECTOR_BYTES);
        }
    }

    /// Adds the picked ones of `values`, which are a part of a page.
    pub(super) fn add_fixed(&mut self, values: &Buffer, width: usize, picks: &Picks) {
        /// A stretch keeps its whole page in memory, so one that is a smaller part of it than this is copied.
        const LEAST_SHARE: usize = 32;
        if picks.count() == 0 {
            return;
        }
        if self.fixed.is_empty() {
            let is_stretch = picks.count() == picks.span() && values.len() >= values.capacity() / LEAST_SHARE;
            if is_stretch && self.fixed_in_page.is_none() {
                self.fixed_in_page = Some(values.clone());
                return;
            }
            recycle::reserve(&mut self.fixed, self.expected * width + VECTOR_BYTES);
            self.fixed.extend_from_slice(self.fixed_in_page.take().as_deref().unwrap_or_default());
        }
        picks.append_fixed(values, width, &mut self.fixed);
    }

    /// Before views into `rest`, which is what is left of a page.
    pub(super) fn point_into(&mut self, rest: &Buffer) {
        self.views.reserve(self.expected.saturating_sub(self.views.len()));
        self.page_bytes.get_or_insert(rest.ptr_offset().min(rest.capacity()) + rest.len());
    }

    /// Before the values of another page. A reader has one page anyway and may always go on to the next, so the first
    /// and the last that views point into do not count.
    pub fn leave_page(&mut self) -> Result<()> {
        match self.page_bytes.take() {
            Some(bytes) if std::mem::replace(&mut self.has_left_a_page, true) => self.meter.take(bytes as u64),
            _ => Ok(()),
        }
    }

    pub(super) fn switch(&mut self) -> Result<()> {
        let plain: Option<ArrayRef> = match self.leaf_type.physical {
            Physical::Boolean if !self.booleans.is_empty() => {
                Some(Arc::new(BooleanArray::new(self.booleans.finish(), None)))
            }
            Physical::Bytes if !self.views.is_empty() => {
                Some(self.leaf_type.variable_values(std::mem::take(&mut self.views).finish())?)
            }
            _ if !self.fixed.is_empty() => {
                Some(self.leaf_type.fixed_values(recycle::buffer(std::mem::take(&mut self.fixed)))?)
            }
            _ => self.fixed_in_page.take().map(|values| self.leaf_type.fixed_values(values)).transpose()?,
        };
        self.parts.extend(plain.map(Values::Plain));
        if !self.codes.is_empty() {
            self.parts.push((self.look_up)(std::mem::take(&mut self.codes))?);
        }
        self.coded = !self.coded;
        Ok(())
    }

    pub fn finish(mut self) -> Result<Values> {
        self.switch()?;
        Values::concat(self.parts)
    }
}
