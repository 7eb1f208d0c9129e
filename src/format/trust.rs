//! From what a file states about a column to what a scan may believe.
//!
//! Two things take a statement away: a fault of its writer, from [`writers`](super::writers), and a contradiction.

use crate::predicate::{Bounds, Held, Summary};
use crate::schema::keys::Keys;

/// A way in which a column's metadata may be wrong.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Fault {
    /// Of files and row groups.
    Bounds,
    /// Of pages and row index entries.
    PageBounds,
    /// The bounds enclose the values, but no row need hold them.
    HeldBounds,
    TooFewNulls,
    TooManyNulls,
    /// Where the index says that a page or a run of rows starts.
    Positions,
    BloomFilter,
    /// That every page of a chunk takes its values from the dictionary.
    Dictionary,
}

/// How far one column of one file is believed. The default vouches for nothing, and knows of no fault.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Trust {
    pub is_vouched: bool,
    /// One bit for each [`Fault`].
    faults: u8,
}

/// One column's summaries from a footer, less what is not to be believed.
pub(crate) struct ColumnSummaries {
    pub file: Summary,
    pub row_groups: Vec<Summary>,
    /// With the faults that these summaries gave away.
    pub trust: Trust,
}

impl Trust {
    pub fn new(is_vouched: bool) -> Self {
        Self { is_vouched, faults: 0 }
    }

    pub fn suspect(&mut self, faults: &[Fault]) {
        for &fault in faults {
            self.faults |= 1 << fault as u8;
        }
    }

    pub fn suspects(self, fault: Fault) -> bool {
        self.faults & (1 << fault as u8) != 0
    }

    /// A mistake that shows in one row group may be hidden in the others, so it counts against the whole column.
    pub fn sift_footer(
        mut self,
        mut file: Summary,
        mut row_groups: Vec<Summary>,
        keys: Option<Keys>,
    ) -> ColumnSummaries {
        if contradict_bounds(&file, &row_groups, keys) {
            self.suspect(&[Fault::Bounds, Fault::PageBounds]);
        }
        if contradict_nulls(&file, &row_groups) {
            self.suspect(&[Fault::TooFewNulls, Fault::TooManyNulls]);
        }
        for summary in row_groups.iter_mut().chain([&mut file]) {
            self.sift(summary, Fault::Bounds);
        }
        ColumnSummaries { file, row_groups, trust: self }
    }

    /// `stated` is the summary of the pages' row group, as the file has it.
    pub fn sift_pages(mut self, stated: Summary, mut pages: Vec<Summary>, keys: Option<Keys>) -> Vec<Summary> {
        // A writer's known fault in the row group's summary says nothing against its pages.
        let row_group = self.sifted(stated);
        if contradict_bounds(&row_group, &pages, keys) {
            self.suspect(&[Fault::PageBounds]);
        }
        if contradict_nulls(&row_group, &pages) {
            self.suspect(&[Fault::TooFewNulls, Fault::TooManyNulls]);
        }
        for page in &mut pages {
            self.sift(page, Fault::PageBounds);
        }
        pages
    }

    /// The summary of one row group, under the trust that [`Trust::sift_footer`] left.
    pub fn sifted(self, mut stated: Summary) -> Summary {
        self.sift(&mut stated, Fault::Bounds);
        stated
    }

    /// `in_bounds` is the fault that would spoil this summary's bounds.
    fn sift(self, summary: &mut Summary, in_bounds: Fault) {
        summary.is_vouched = self.is_vouched;
        if summary.is_all_null() && summary.bounds.is_some() {
            // Either the bounds only fill their fields, or the count is wrong.
            summary.bounds = None;
            summary.nulls = None;
        }
        if self.suspects(in_bounds) {
            summary.bounds = None;
        }
        if summary.bounds.is_none() || self.suspects(Fault::HeldBounds) {
            summary.held = Held::NEITHER;
        }
        // A count cannot be too low if it is all of the rows, nor too high if it is none.
        let may_be_higher = self.suspects(Fault::TooFewNulls) && !summary.is_all_null();
        let may_be_lower = self.suspects(Fault::TooManyNulls) && summary.nulls != Some(0);
        if may_be_higher || may_be_lower {
            summary.nulls = None;
        }
    }
}

/// Where there are no values, writers put anything in the bounds.
fn bounds_of_values(summary: &Summary) -> Option<&Bounds> {
    summary.bounds.as_ref().filter(|_| !summary.is_all_null())
}

/// `parts` share out the rows of `whole`.
fn contradict_bounds(whole: &Summary, parts: &[Summary], keys: Option<Keys>) -> bool {
    let is_impossible = |summary: &Summary| bounds_of_values(summary).is_some_and(|bounds| !bounds.are_possible(keys));
    let sticks_out = |part: &Summary| match (bounds_of_values(whole), bounds_of_values(part)) {
        // Cutting a bound short moves it outwards.
        (Some(outer), Some(inner)) => !part.is_cut && !outer.enclose(inner),
        _ => false,
    };
    is_impossible(whole) || parts.iter().any(|part| is_impossible(part) || sticks_out(part))
}

/// `parts` share out the rows of `whole`.
fn contradict_nulls(whole: &Summary, parts: &[Summary]) -> bool {
    let is_impossible = |summary: &Summary| summary.nulls.is_some_and(|nulls| nulls > summary.rows);
    let sum = parts.iter().try_fold(0, |sum: u64, part| Some(sum.saturating_add(part.nulls?)));
    let is_another_sum = whole.nulls.zip(sum).is_some_and(|(stated, sum)| stated != sum);
    is_impossible(whole) || parts.iter().any(is_impossible) || is_another_sum
}
