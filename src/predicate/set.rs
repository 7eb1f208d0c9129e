//! Sets of ordered values, as ranges.

use std::borrow::Borrow;
use std::ops::Range;

use super::verdict::Verdict;

/// Half-open ranges, stored as the points where membership flips. So the complement costs one bit, and a set moves to
/// another type by moving each point.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct RangeSet<T> {
    starts_inside: bool,
    /// Strictly rising. Each belongs to the range that it starts.
    flips: Vec<T>,
}

impl<T: Ord + Clone> RangeSet<T> {
    pub fn constant(everything: bool) -> Self {
        Self { starts_inside: everything, flips: Vec::new() }
    }

    /// `flips` must not fall. Two equal ones cancel.
    pub fn from_flips(starts_inside: bool, flips: impl IntoIterator<Item = T>) -> Self {
        let mut kept: Vec<T> = Vec::new();
        for flip in flips {
            if kept.pop_if(|last| *last == flip).is_none() {
                kept.push(flip);
            }
        }
        Self { starts_inside, flips: kept }
    }

    /// `ranges` are in order and do not overlap.
    pub fn from_ranges(ranges: impl IntoIterator<Item = Range<T>>) -> Self {
        Self::from_flips(false, ranges.into_iter().flat_map(|range| [range.start, range.end]))
    }

    pub fn as_constant(&self) -> Option<bool> {
        self.flips.is_empty().then_some(self.starts_inside)
    }

    pub fn complement(&self) -> Self {
        Self { starts_inside: !self.starts_inside, flips: self.flips.clone() }
    }

    /// The intersection if `all`, else the union.
    pub fn combine<'a>(all: bool, sets: impl IntoIterator<Item = &'a Self>) -> Self
    where
        T: 'a,
    {
        // Count the sets that decide at each point: those outside for an intersection, those inside for a union.
        let (mut deciding, mut steps) = (0i64, Vec::new());
        for set in sets {
            let decides = set.starts_inside != all;
            deciding += i64::from(decides);
            steps.extend(
                set.flips.iter().enumerate().map(|(i, flip)| (flip, if (i % 2 == 0) == decides { -1 } else { 1 })),
            );
        }
        steps.sort();
        let mut combined = Self::constant((deciding > 0) != all);
        for same in steps.chunk_by(|a, b| a.0 == b.0) {
            let before = deciding > 0;
            deciding += same.iter().map(|(_, step)| step).sum::<i64>();
            if before != (deciding > 0) {
                combined.flips.push(same[0].0.clone());
            }
        }
        combined
    }

    fn flips_up_to<Q: Ord + ?Sized>(&self, value: &Q) -> usize
    where
        T: Borrow<Q>,
    {
        self.flips.partition_point(|flip| flip.borrow() <= value)
    }

    pub fn contains<Q: Ord + ?Sized>(&self, value: &Q) -> bool
    where
        T: Borrow<Q>,
    {
        self.starts_inside != (self.flips_up_to(value) % 2 == 1)
    }

    /// How the values from `min` to `max`, both included, fare.
    pub fn judge<Q: Ord + ?Sized>(&self, min: &Q, max: &Q) -> Verdict
    where
        T: Borrow<Q>,
    {
        if self.flips_up_to(min) == self.flips_up_to(max) { self.contains(min).into() } else { Verdict::Maybe }
    }

    pub fn flips(&self) -> &[T] {
        &self.flips
    }

    pub fn first_flip(&self) -> Option<&T> {
        self.flips.first()
    }

    pub fn range_count(&self) -> usize {
        (self.flips.len() + usize::from(self.starts_inside)).div_ceil(2)
    }

    /// The same set up to its first `flips`, and from there on as it is just before them.
    pub fn head(&self, flips: usize) -> Self {
        Self { starts_inside: self.starts_inside, flips: self.flips.iter().take(flips).cloned().collect() }
    }

    /// Each range's first value and the first one after it. `None` is unbounded.
    pub fn ranges(&self) -> impl Iterator<Item = (Option<&T>, Option<&T>)> + Clone {
        let first = usize::from(!self.starts_inside);
        (first..=self.flips.len())
            .step_by(2)
            .map(|end| (end.checked_sub(1).map(|start| &self.flips[start]), self.flips.get(end)))
    }

    /// The set of another type's values `min..=max`. `first_reaching` gives the least of them that is not below a
    /// value of this type.
    pub fn preimage<U: Ord + Clone>(&self, min: &U, max: &U, first_reaching: impl Fn(&T) -> U) -> RangeSet<U> {
        let mut moved: Vec<U> = self.flips.iter().map(first_reaching).take_while(|flip| flip <= max).collect();
        let below = moved.partition_point(|flip| flip <= min);
        RangeSet::from_flips(self.starts_inside != (below % 2 == 1), moved.drain(below..))
    }
}

impl RangeSet<u64> {
    /// The row ranges, cut to `0..rows`.
    pub fn rows_below(&self, rows: u64) -> Vec<Range<u64>> {
        let range = |(start, end): (Option<&u64>, Option<&u64>)| *start.unwrap_or(&0)..rows.min(*end.unwrap_or(&rows));
        self.ranges().map(range).filter(|range| !range.is_empty()).collect()
    }
}
