//! Strings and binaries that are stored one after the other, as data or as a dictionary.

use arrow::array::BinaryViewArray;
use arrow::buffer::Buffer;
use unionscan_kernels::gather::{self, gather_views};
use unionscan_kernels::recycle;
use unionscan_kernels::views::ViewBuilder;

use super::integers::Integers;
use super::stream::{Positions, Stream, ends_early};
use crate::error::Result;
use crate::format::codec::reserve;
use crate::format::{Meter, Picks};
use crate::limits::Limits;
use crate::storage::OpenFile;

/// Values are taken in parts of about this size, since a view can address only so much.
const PART: usize = 64 << 20;

/// Values that are picked as rarely as this are copied. Views of any others point into the decompressed chunks.
const COPIED_IF_ONE_IN: usize = 4;

#[derive(Clone)]
pub(crate) struct Strings {
    pub data: Stream,
    pub lengths: Integers<u32>,
    /// CHAR, which is stored with its padding.
    pub padded: bool,
    pub limits: Limits,
}

fn total(lengths: &[u32]) -> usize {
    lengths.iter().map(|&length| length as usize).sum()
}

impl Strings {
    pub fn seek(&mut self, positions: &mut Positions<'_>) {
        self.data.seek(positions);
        self.lengths.seek(positions);
    }

    /// A dictionary is read without a `meter`.
    pub fn pick(&mut self, file: &OpenFile, picks: &Picks, meter: Option<&mut Meter<'_>>) -> Result<BinaryViewArray> {
        let lengths = self.lengths.read(file, picks.span())?;
        let all_bytes = total(&lengths);
        let positions = picks.positions();
        let takes_all = positions.is_none_or(|picked| {
            picked.len() > 1 && picked.len() * COPIED_IF_ONE_IN > picks.span() && self.is_one_part(all_bytes)
        });
        if let Some(meter) = meter {
            let of_picks = |positions: &[u32]| positions.iter().map(|&at| u64::from(lengths[at as usize])).sum();
            meter.take(positions.filter(|_| !takes_all).map_or(all_bytes as u64, of_picks))?;
        }
        if let Some(positions) = positions.filter(|_| takes_all) {
            let all = self.views_of(file, &lengths, &Picks::all(lengths.len()), all_bytes)?;
            return Ok(gather_views(&all, gather::Positions::of(positions), None));
        }
        self.views_of(file, &lengths, picks, all_bytes)
    }

    fn is_one_part(&self, bytes: usize) -> bool {
        bytes <= PART.min(self.limits.page_size)
    }

    fn views_of(
        &mut self,
        file: &OpenFile,
        lengths: &[u32],
        picks: &Picks,
        all_bytes: usize,
    ) -> Result<BinaryViewArray> {
        let mut views = ViewBuilder::default();
        views.reserve(picks.count());
        let (mut rest, mut passed) = (lengths, 0);
        let mut part_len = if self.is_one_part(all_bytes) { rest.len() } else { 0 };
        while !rest.is_empty() {
            if part_len == 0 {
                let mut bytes = 0;
                part_len = rest
                    .iter()
                    .take_while(|&&length| (bytes += length as usize, self.is_one_part(bytes)).1)
                    .count()
                    .max(1);
            }
            let part = rest.split_off(..std::mem::take(&mut part_len)).ok_or_else(ends_early)?;
            let part_picks = if part.len() == lengths.len() { picks } else { &picks.slice(passed, part.len()) };
            self.pick_part(file, part, part_picks, &mut views)?;
            passed += part.len();
        }
        Ok(views.finish())
    }

    fn pick_part(&mut self, file: &OpenFile, lengths: &[u32], picks: &Picks, views: &mut ViewBuilder) -> Result<()> {
        let Some(positions) = picks.positions() else {
            let bytes = self.data.take(file, self.limits.check_page(total(lengths) as u64)?)?;
            return self.add(views, &bytes, lengths);
        };
        // The picked values are copied, so that they hold on to nothing else, and chunks between them stay compressed.
        let picked: Vec<u32> = positions.iter().map(|&position| lengths[position as usize]).collect();
        let (mut bytes, mut passed) = (Vec::new(), 0);
        reserve(&mut bytes, self.limits.check_page(total(&picked) as u64)?)?;
        for (&position, &length) in positions.iter().zip(&picked) {
            self.data.skip(total(&lengths[passed..position as usize]));
            self.data.fill(file, length as usize)?;
            bytes.extend_from_slice(&self.data.available()[..length as usize]);
            passed = position as usize;
        }
        self.data.skip(total(&lengths[passed..]));
        self.add(views, &recycle::buffer(bytes), &picked)
    }

    fn add(&self, views: &mut ViewBuilder, bytes: &Buffer, lengths: &[u32]) -> Result<()> {
        let (mut rest, mut end) = (lengths.iter(), 0);
        let unpadded = move || {
            let start = end;
            end += rest.next().map_or(0, |&length| length as usize);
            (start, bytes[start..end].iter().rposition(|&byte| byte != b' ').map_or(0, |last| last + 1))
        };
        let fits = if self.padded {
            views.extend(bytes, lengths.len(), unpadded)
        } else {
            views.extend_adjacent(bytes, lengths)
        };
        if fits { Ok(()) } else { Err(ends_early()) }
    }
}
