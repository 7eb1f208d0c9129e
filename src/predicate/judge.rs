//! Judging a predicate against a summary of some rows: a file, a row group, a stripe, a page or a row index entry.

use std::sync::Arc;

use arrow::datatypes::i256;

use super::condition::Test;
use super::leaf::Leaf;
use super::set::RangeSet;
use super::slots::BySlot;
use super::summary::{Bounds, Summary};
use super::tree::Predicate;
use super::verdict::Verdict;
use crate::schema::Values;
use crate::schema::keys::{Domain, key};

/// A value to look up in a bloom filter.
#[derive(PartialEq, Eq, Hash)]
pub(crate) enum Point<'a> {
    Key(i256),
    Bytes(&'a [u8]),
}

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
            _ => Verdict::Maybe,
        };
        verdict.if_vouched(!summary.is_cut)
    }

    /// Every value that passes, if they are worth looking up to spare so many `rows` and NULL is not among them. Never
    /// NaN, which has many encodings.
    pub fn points(&self, rows: u64) -> Option<Vec<Point<'_>>> {
        let (mut points, most) = (Vec::new(), rows.clamp(FEW_POINTS, MOST_POINTS) as usize);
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

impl Predicate {
    /// What is left to check in some rows, given each leaf's verdict on them. It visits no more than `effort` parts.
    pub fn reduce(&self, effort: u64, mut verdict: impl FnMut(&Arc<Leaf>) -> Verdict) -> Self {
        self.reduce_parts(effort, |part| if let Self::Leaf(leaf) = part { verdict(leaf) } else { Verdict::Maybe })
    }

    /// Like [`Predicate::reduce`], by the summary of each slot's column.
    pub fn reduce_by<'a>(&self, effort: u64, summary_of: impl Fn(usize) -> Option<&'a Summary>) -> Self {
        let verdict = |part: &Self| match part {
            Self::Leaf(leaf) => Some(leaf.judge(summary_of(leaf.column.slot)?)),
            Self::Compare(comparison) => {
                let [left, right] = comparison.columns().map(|column| column.slot);
                Some(comparison.judge([summary_of(left)?, summary_of(right)?]))
            }
            _ => None,
        };
        self.reduce_parts(effort, |part| verdict(part).unwrap_or(Verdict::Maybe))
    }

    fn reduce_parts(&self, mut effort: u64, mut verdict: impl FnMut(&Self) -> Verdict) -> Self {
        self.rewrite_where(&mut |_| spend(&mut effort), &mut |part| match verdict(part) {
            Verdict::Maybe => part.clone(),
            verdict => Self::Constant(verdict == Verdict::Always),
        })
    }

    /// What is left to check where some columns have a single value each. A value that a cast refuses
    /// is left for the rows to report.
    pub fn given(&self, values: &BySlot<Values>) -> Self {
        if values.iter().len() == 0 {
            return self.clone();
        }
        let mut reads_any = |part: &Self| part.columns().iter().any(|column| values.get(column.slot).is_some());
        self.rewrite_where(&mut reads_any, &mut |part| {
            let passes = match part {
                Self::Leaf(leaf) => values.get(leaf.column.slot).map(|value| leaf.test(value)),
                Self::Compare(comparison) => match comparison.columns().map(|column| values.get(column.slot)) {
                    [Some(left), Some(right)] => Some(comparison.test(left, right)),
                    _ => None,
                },
                _ => None,
            };
            passes.and_then(Result::ok).map_or_else(|| part.clone(), |passes| Self::Constant(passes.value(0)))
        })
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
