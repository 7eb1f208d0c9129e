//! From a set of an expression's values to the set of its column's values that give them.
//!
//! The expression must be a chain of steps, each of which only rises or only falls between some points. Bisection then finds
//! where it reaches each end of the set. It calls the very loops that rows do, so the two cannot disagree.

use std::sync::Arc;

use arrow::array::Array;
use arrow::datatypes::i256;

use super::inputs::little_room;
use super::scalar::{Operation, Scalar};
use crate::functions::{Arguments, Course, Function};
use crate::predicate::column::BoundColumn;
use crate::predicate::set::RangeSet;
use crate::runtime::check_cancelled;
use crate::schema::keys::{Domain, Keys, array_of, key, keys_of};

/// Of a type's keys. No key is in both.
pub(super) struct Sets {
    pub passing: RangeSet<i256>,
    /// For these the expression is refused or NULL, or was not looked into.
    pub doubtful: RangeSet<i256>,
}

/// The least key and the greatest.
type Span = [i256; 2];

/// A call of which only one argument is not constant.
struct Step<'a> {
    call: &'a Scalar,
    function: &'a Function,
    varying: usize,
    /// Of that argument.
    keys: Keys,
}

pub(super) struct Chain<'a> {
    pub column: &'a Arc<BoundColumn>,
    pub keys: Keys,
    /// From the outermost to the one that takes the column.
    steps: Vec<Step<'a>>,
}

impl<'a> Chain<'a> {
    /// It speaks only of the column's values, and not of NULL.
    pub fn of(mut value: &'a Scalar) -> Option<Self> {
        let mut steps = Vec::new();
        loop {
            let keys = Keys::of(&value.data_type())?;
            if let Some(column) = value.as_input() {
                return Some(Self { column, keys, steps });
            }
            let mut varying =
                (0..value.arguments.len()).filter(|&place| value.arguments[place].as_constant().is_none());
            let (Some(varying), None) = (varying.next(), varying.next()) else { return None };
            let argument = &value.arguments[varying];
            match &value.operation {
                Operation::Coalesce => {}
                Operation::Call(function, _)
                    if matches!(function.course, Course::Monotone | Course::Cyclic(_) | Course::Jumping(_)) =>
                {
                    steps.push(Step { call: value, function, varying, keys: Keys::of(&argument.data_type())? });
                }
                _ => return None,
            }
            value = argument;
        }
    }

    /// Whether it has a preimage only within bounds.
    pub fn is_cyclic(&self) -> bool {
        self.steps.iter().any(|step| matches!(step.function.course, Course::Cyclic(_)))
    }

    /// What lies outside the column's `span` may be doubtful. `None` if a cyclic step has over `most_pieces` in it.
    pub fn preimage(&self, passing: &RangeSet<i256>, mut span: Option<Span>, most_pieces: usize) -> Option<Sets> {
        let mut spans = Vec::new();
        for step in self.steps.iter().rev() {
            let is_cyclic = matches!(step.function.course, Course::Cyclic(_));
            spans.push(if is_cyclic { span? } else { [step.keys.min, step.keys.max] });
            span = span.filter(|_| spans.len() < self.steps.len()).and_then(|span| step.image(span));
        }
        let sets = Sets { passing: passing.clone(), doubtful: RangeSet::constant(false) };
        self.steps
            .iter()
            .zip(spans.into_iter().rev())
            .try_fold(sets, |sets, (step, span)| step.preimage(&sets, span, most_pieces))
    }
}

impl Step<'_> {
    /// `None` for each value that is refused or gives NULL, and for all if the scan is cancelled.
    fn results(&self, values: &[i256]) -> Option<Vec<Option<i256>>> {
        check_cancelled().ok()?;
        if values.is_empty() {
            return Some(Vec::new());
        }
        let array = |argument: &Arc<Scalar>| match argument.as_constant() {
            Some(constant) => Some(constant.clone()),
            None => array_of(values, &self.call.arguments[self.varying].data_type(), None).ok(),
        };
        let arrays = self.call.arguments.iter().map(array).collect::<Option<Vec<_>>>()?;
        let results = self.function.apply(&Arguments::new(&arrays, &little_room)).ok()?;
        Some(
            keys_of(&results)
                .into_iter()
                .enumerate()
                .map(|(row, result)| results.is_valid(row).then_some(result))
                .collect(),
        )
    }

    /// It need not hold every result, as those outside it come out doubtful.
    fn image(&self, span: Span) -> Option<Span> {
        let [Some(first), Some(last)] = self.results(&span)?[..] else { return None };
        Some([first.min(last), first.max(last)])
    }

    /// Parts of `span` in each of which it has one direction, as far as `flips` can tell.
    fn pieces(&self, [least, greatest]: Span, flips: &[i256], most: usize) -> Option<Vec<Span>> {
        let mut starts = vec![i256::ZERO, i256::ONE];
        if let Domain::Float(width) = self.keys.domain {
            starts.extend([1 - width.infinity(), width.infinity(), width.nan()].map(key));
        }
        let count = |value: i256| i64::try_from(value.to_i128()?).ok();
        match &self.function.course {
            Course::Cyclic(next) => {
                let cycles = std::iter::successors(count(least), |&start| next(start)).map(key);
                starts.extend(cycles.take_while(|&start| start <= greatest).take(most + 1));
                (starts.len() <= most + 2).then_some(())?;
            }
            Course::Jumping(jumps) => {
                starts.extend(flips.iter().filter_map(|&flip| count(flip)).flat_map(jumps).map(key))
            }
            _ => {}
        }
        starts.retain(|&start| least < start && start <= greatest);
        starts.extend([least, greatest + i256::ONE]);
        starts.sort_unstable();
        starts.dedup();
        Some(starts.windows(2).map(|pair| [pair[0], pair[1] - i256::ONE]).collect())
    }

    /// In each span the least key for which `is_reached` holds, as it must for the greatest. It is told which span it is in.
    fn bisect(&self, mut spans: Vec<Span>, is_reached: impl Fn(usize, Option<i256>) -> bool) -> Option<Vec<i256>> {
        while spans.iter().any(|[low, high]| low < high) {
            let middles: Vec<_> = spans.iter().map(|&[low, high]| low + ((high - low) >> 1u8)).collect();
            for (place, result) in self.results(&middles)?.into_iter().enumerate() {
                let [low, high] = &mut spans[place];
                if is_reached(place, result) {
                    *high = middles[place]
                } else {
                    *low = (*high).min(middles[place] + i256::ONE)
                }
            }
        }
        Some(spans.into_iter().map(|[low, _]| low).collect())
    }

    /// What is left of each piece without the end at which there is no result. That is the end further from zero.
    fn with_results(&self, pieces: Vec<Span>) -> Option<Vec<Span>> {
        let ends = self.results(pieces.as_flattened())?;
        let (mut whole, mut cut) = (Vec::new(), Vec::new());
        for (piece, ends) in pieces.into_iter().zip(ends.chunks(2)) {
            match (ends[0].is_some(), ends[1].is_some(), piece[0].is_negative()) {
                (true, true, _) => whole.push(piece),
                (false, true, true) | (true, false, false) => cut.push(piece),
                _ => {}
            }
        }
        let edges = self.bisect(cut.clone(), |place, result| result.is_some() == cut[place][0].is_negative())?;
        let rest = |(&[low, high], edge): (&Span, i256)| {
            if low.is_negative() { [edge, high] } else { [low, edge - i256::ONE] }
        };
        whole.extend(cut.iter().zip(edges).map(rest));
        whole.sort_unstable();
        Some(whole)
    }

    fn preimage(&self, of_results: &Sets, span: Span, most_pieces: usize) -> Option<Sets> {
        let mut flips = [of_results.passing.flips(), of_results.doubtful.flips()].concat();
        flips.sort_unstable();
        let pieces = self.with_results(self.pieces(span, &flips, most_pieces)?)?;
        let (mut spans, mut targets) = (Vec::new(), Vec::new());
        for (piece, ends) in pieces.iter().zip(self.results(pieces.as_flattened())?.chunks(2)) {
            let (first, last) = (ends[0]?, ends[1]?);
            let up_to = |result| flips.partition_point(|&flip| flip <= result);
            for &flip in &flips[up_to(first.min(last))..up_to(first.max(last))] {
                spans.push(*piece);
                targets.push((flip, first < last));
            }
        }
        let is_reached = |place: usize, result: Option<i256>| {
            let (flip, rises) = targets[place];
            result.is_some_and(|result| (result >= flip) == rises)
        };
        // From one of these to the next, all results fare alike.
        let mut starts = [self.bisect(spans, is_reached)?, pieces.iter().map(|piece| piece[0]).collect()].concat();
        starts.sort_unstable();
        starts.dedup();
        let (mut passing, mut certain, mut pieces) = (Vec::new(), Vec::new(), pieces.iter().peekable());
        for (place, result) in self.results(&starts)?.into_iter().enumerate() {
            while pieces.next_if(|piece| piece[1] < starts[place]).is_some() {}
            let piece_end = pieces.peek()?[1] + i256::ONE;
            let range = starts[place]..starts.get(place + 1).map_or(piece_end, |&next| next.min(piece_end));
            if let Some(result) = result.filter(|result| !of_results.doubtful.contains(result)) {
                passing.extend(of_results.passing.contains(&result).then(|| range.clone()));
                certain.push(range);
            }
        }
        let clipped = |set: RangeSet<i256>| set.preimage(&self.keys.min, &self.keys.max, |&flip| flip);
        Some(Sets {
            passing: clipped(RangeSet::from_ranges(passing)),
            doubtful: clipped(RangeSet::from_ranges(certain)).complement(),
        })
    }
}
