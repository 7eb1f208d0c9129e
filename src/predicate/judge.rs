//! Judging a predicate against a summary of some rows: a file, a row group, a stripe, a page or a row index entry.

use std::sync::Arc;

use arrow::datatypes::i256;

use super::adapt::adapt;
use super::column::BoundColumn;
use super::condition::Test;
use super::expression::{Computed, Supplied, within_bounds};
use super::leaf::Leaf;
use super::set::RangeSet;
use super::slots::BySlot;
use super::summary::{Bounds, Point, Summary};
use super::tree::Predicate;
use super::verdict::Verdict;
use crate::schema::keys::{Domain, Keys, key};

/// Beyond this many lookups, a bloom filter with the usual 1% of false positives rules nothing out.
const MOST_POINTS: u64 = 1000;
/// Beyond this many, no more lookups are made than there are rows to test.
const FEW_POINTS: u64 = 64;

impl Leaf {
    pub fn judge(&self, summary: &Summary) -> Verdict {
        let of_nulls = Verdict::from(self.null_passes);
        let of_values = match self.judge_values(summary) {
            Verdict::Always if self.after_cast.is_some() => Verdict::Maybe,
            verdict => verdict,
        };
        let verdict = match summary.nulls {
            _ if summary.is_all_null() => of_nulls,
            Some(0) => of_values,
            _ if of_values == of_nulls => of_values,
            _ => Verdict::Maybe,
        };
        verdict.if_vouched(summary.is_vouched)
    }

    fn judge_values(&self, summary: &Summary) -> Verdict {
        let verdict = match (&self.test, &summary.bounds) {
            (Test::Every(passes), _) => return (*passes).into(),
            (Test::Keys(keys, set), Some(bounds @ Bounds::Keys(min, max))) if bounds.are_possible(Some(*keys)) => {
                match (set.judge(min, max), keys.domain) {
                    (verdict, Domain::Float(width))
                        if summary.nans != Some(0) && verdict != set.contains(&key(width.nan())).into() =>
                    {
                        Verdict::Maybe
                    }
                    (verdict, _) => verdict,
                }
            }
            (Test::Bytes(set), Some(Bounds::Bytes(min, max))) => set.judge(&min[..], &max[..]),
            (Test::Like { pattern, negated }, Some(Bounds::Bytes(min, max)))
                if pattern.screen().judge(&min[..], &max[..]) == Verdict::Never =>
            {
                (*negated).into()
            }
            (Test::Among { members, negated }, Some(bounds)) if !members.may_meet(bounds, summary.nans != Some(0)) => {
                (*negated).into()
            }
            _ => Verdict::Maybe,
        };
        verdict.if_vouched(!summary.is_cut)
    }

    /// Every value that passes, if they are worth looking up to spare so many `rows` and NULL is not among them. Never
    /// NaN, which has many encodings.
    pub fn points(&self, rows: u64) -> Option<Vec<Point<'_>>> {
        self.points_up_to(rows.clamp(FEW_POINTS, MOST_POINTS) as usize)
    }

    /// Like [`Leaf::points`], for a filter that seldom errs. It takes a long list, but no wide range.
    pub fn listed_points(&self) -> Option<Vec<Point<'_>>> {
        const MOST_LISTED: usize = 100_000;
        let most = match &self.test {
            Test::Keys(_, set) => 4 * set.range_count() + FEW_POINTS as usize,
            _ => MOST_LISTED,
        };
        self.points_up_to(most.min(MOST_LISTED))
    }

    fn points_up_to(&self, most: usize) -> Option<Vec<Point<'_>>> {
        let mut points = Vec::new();
        match &self.test {
            _ if self.null_passes => return None,
            Test::Keys(keys, set) if !matches!(keys.domain, Domain::Float(width) if set.contains(&key(width.nan()))) => {
                for (start, end) in set.ranges() {
                    let start = start.copied().unwrap_or(keys.min);
                    let count = end.copied().unwrap_or(keys.max + i256::ONE) - start;
                    let count = count.to_i128().filter(|&count| count <= (most - points.len()) as i128)?;
                    points.extend((0..count).map(|step| Point::Key(start + key(step))));
                }
            }
            Test::Bytes(set) if set.range_count() <= most => points.extend(set.points()?.into_iter().map(Point::Bytes)),
            Test::Among { members, negated: false } => return members.points_up_to(most),
            _ => return None,
        }
        Some(points)
    }
}

impl RangeSet<Vec<u8>> {
    /// The members, if each range holds just one.
    pub(super) fn points(&self) -> Option<Vec<&[u8]>> {
        self.ranges().map(|(start, end)| single_value(start, end)).collect()
    }
}

/// The next string after `a` is `a` and a zero byte.
pub(super) fn single_value<'a>(start: Option<&'a Vec<u8>>, end: Option<&Vec<u8>>) -> Option<&'a [u8]> {
    let start = start.map_or(&[][..], Vec::as_slice);
    (end?.strip_suffix(&[0])? == start).then_some(start)
}

/// Whether there was any left.
fn spend(effort: &mut u64) -> bool {
    effort.checked_sub(1).inspect(|&left| *effort = left).is_some()
}

impl Computed {
    /// What is left of it in some rows, or `None` if that is all of it.
    fn reduce_by<'a>(&self, summary_of: &impl Fn(usize) -> Option<&'a Summary>) -> Option<Predicate> {
        let is_hopeless =
            |screen: &Arc<Leaf>| summary_of(screen.column.slot).is_some_and(|own| screen.judge(own) == Verdict::Never);
        if self.screens.iter().any(is_hopeless) {
            return Some(Predicate::Constant(false));
        }
        let (kind, summary) = (self.kind.as_ref()?, summary_of(self.columns[0].slot)?);
        if summary.is_all_null() {
            return self
                .judge_values(&BySlot::default())
                .if_vouched(summary.is_vouched)
                .as_bool()
                .map(Predicate::Constant);
        }
        let keys = Keys::of_kind(kind)?;
        let &Bounds::Keys(min, max) = summary.bounds.as_ref().filter(|bounds| bounds.are_possible(Some(keys)))? else {
            return None;
        };
        // A piece costs about as much as testing so many rows.
        let most_pieces = 16 + summary.rows.min(1 << 21) as usize / 64;
        let (passing, doubtful) = within_bounds(self, keys.domain, [min, max], most_pieces)?;
        let may_pass = adapt(&Predicate::merged(false, [passing, doubtful.clone()]), &|_| Some(kind.clone()));
        let is_exact = adapt(&doubtful, &|_| Some(kind.clone())).reduce_by(1, summary_of).as_constant() == Some(false);
        match may_pass.reduce_by(1, summary_of) {
            Predicate::Constant(false) => Some(Predicate::Constant(false)),
            Predicate::Constant(true) => is_exact.then_some(Predicate::Constant(true)),
            Predicate::Leaf(leaf) => Some(Predicate::Computed(self.with_screens(vec![leaf]))),
            _ => None,
        }
    }
}

impl Predicate {
    /// What is left to check in some rows, given what is left of each term, or `None` for all of it. It visits no more
    /// than `effort` parts.
    pub fn reduce(&self, mut effort: u64, mut reduced: impl FnMut(&Self) -> Option<Self>) -> Self {
        self.rewrite_where(&mut |_| spend(&mut effort), &mut |term| reduced(term).unwrap_or_else(|| term.clone()))
    }

    /// Like [`Predicate::reduce`], by the summary of each slot's column.
    pub fn reduce_by<'a>(&self, effort: u64, summary_of: &impl Fn(usize) -> Option<&'a Summary>) -> Self {
        self.reduce(effort, |term| match term {
            Self::Leaf(leaf) => leaf.judge(summary_of(leaf.column.slot)?).as_bool().map(Self::Constant),
            Self::Compare(comparison) => {
                let [left, right] = comparison.columns().map(|column| column.slot);
                comparison.judge([summary_of(left)?, summary_of(right)?]).as_bool().map(Self::Constant)
            }
            Self::Computed(computed) => computed.reduce_by(summary_of),
            _ => None,
        })
    }

    /// What is left to check where some columns have a single value each. A value that a cast refuses
    /// is left for the rows to report.
    pub fn given(&self, supplied: &BySlot<Supplied<'_>>) -> Self {
        if supplied.iter().len() == 0 {
            return self.clone();
        }
        let values = |column: &Arc<BoundColumn>| supplied.get(column.slot).map(|supplied| &supplied.values);
        let mut reads_any = |part: &Self| part.columns().into_iter().any(|column| values(column).is_some());
        let passes = |term: &Self| match term {
            Self::Leaf(leaf) => Some(leaf.test(values(&leaf.column)?).ok()?.value(0)),
            Self::Compare(comparison) => {
                let [left, right] = comparison.columns().map(values);
                Some(comparison.test(left?, right?).ok()?.value(0))
            }
            Self::Computed(computed) if computed.columns.iter().all(|column| values(column).is_some()) => {
                computed.judge_values(supplied).as_bool()
            }
            _ => None,
        };
        self.rewrite_where(&mut reads_any, &mut |term| passes(term).map_or_else(|| term.clone(), Self::Constant))
    }

    /// The rows that may pass, given those that may pass each leaf. Each part that it visits takes one of `effort`.
    pub fn candidate_rows(
        &self,
        effort: &mut u64,
        of_leaf: &mut impl FnMut(&Arc<Leaf>) -> RangeSet<u64>,
    ) -> RangeSet<u64> {
        match self {
            Self::Constant(passes) => RangeSet::constant(*passes),
            _ if !spend(effort) => RangeSet::constant(true),
            Self::Compare(_) => RangeSet::constant(true),
            Self::Computed(computed) => {
                RangeSet::combine(true, &computed.screens.iter().map(of_leaf).collect::<Vec<_>>())
            }
            Self::Leaf(leaf) => of_leaf(leaf),
            Self::And(parts) | Self::Or(parts) => {
                let (all, mut sets) = (matches!(self, Self::And(_)), Vec::<RangeSet<u64>>::new());
                for part in parts.iter() {
                    if sets.last().is_none_or(|last| last.as_constant() != Some(!all)) {
                        sets.push(part.candidate_rows(effort, of_leaf));
                    }
                }
                RangeSet::combine(all, &sets)
            }
        }
    }
}
