//! Rewriting a condition on an expression as conditions on bare columns, as a user would by hand.

use std::sync::Arc;

use arrow::datatypes::i256;

use super::computed::Computed;
use super::preimage::{Chain, Sets};
use super::scalar::{Operation, Scalar};
use crate::filter::value_at;
use crate::functions::Course;
use crate::predicate::column::BoundColumn;
use crate::predicate::compare::Comparison;
use crate::predicate::condition::Test;
use crate::predicate::leaf::Leaf;
use crate::predicate::literal::comparison;
use crate::predicate::set::RangeSet;
use crate::predicate::tree::Predicate;
use crate::schema::keys::{Domain, Keys, key};

/// How many branches of `CASE` and `coalesce` one condition may be split into. Each makes the predicate deeper.
const MOST_BRANCHES: usize = 32;

/// The same rows as `computed`, in a file that lacks some columns. Its leaves are still on the unified schema.
pub(in crate::predicate) fn lower(computed: &Computed, is_missing: &dyn Fn(&BoundColumn) -> bool) -> Predicate {
    Lowering { branches_left: MOST_BRANCHES }.condition(&computed.condition.without(is_missing))
}

/// For a condition on a cyclic part of a column, such as its month: the leaves for the values that pass and for the doubtful
/// ones, which include all outside some bounds. The bounds are keys of `domain`.
pub(in crate::predicate) fn within_bounds(
    computed: &Computed,
    domain: Domain,
    [min, max]: [i256; 2],
    most_pieces: usize,
) -> Option<(Predicate, Predicate)> {
    let Operation::Passes(leaf) = &computed.condition.operation else { return None };
    let chain = Chain::of(&computed.condition.arguments[0]).filter(|chain| chain.is_cyclic())?;
    // NaN lies outside any bounds, and a column's bounds are those before its cast.
    if matches!(chain.keys.domain, Domain::Float(_)) || chain.column.column.cast {
        return None;
    }
    let [least, greatest] = [min, max].map(|end| domain.convert(end, chain.keys.domain));
    let span = [least.key, greatest.key + key(!greatest.exact)].map(|end| end.clamp(chain.keys.min, chain.keys.max));
    let sets = chain.preimage(&passing_keys(&leaf.test)?, Some(span), most_pieces)?;
    Some(on_column(&chain, &sets, passes_null(&computed.condition)?))
}

impl Scalar {
    /// As a predicate on the unified schema.
    pub(in crate::predicate) fn rows_that_pass(self: &Arc<Self>, test: &Test, null_passes: bool) -> Predicate {
        let condition = Self::passes(self, test, null_passes);
        match (&condition.operation, condition.as_truth()) {
            (_, Some(passes)) => Predicate::Constant(passes),
            (Operation::Passes(_) | Operation::Compares(_), _) => as_term(&condition),
            _ => Lowering { branches_left: MOST_BRANCHES }.condition(&condition),
        }
    }
}

fn as_term(condition: &Arc<Scalar>) -> Predicate {
    Predicate::Computed(Arc::new(Computed::new(condition.clone())))
}

fn passing_keys(test: &Test) -> Option<RangeSet<i256>> {
    match test {
        Test::Every(passes) => Some(RangeSet::constant(*passes)),
        Test::Keys(_, set) => Some(set.clone()),
        _ => None,
    }
}

/// `None` if it is refused.
fn passes_null(condition: &Arc<Scalar>) -> Option<bool> {
    condition.without(&|_| true).as_truth()
}

struct Lowering {
    branches_left: usize,
}

impl Lowering {
    fn condition(&mut self, condition: &Arc<Scalar>) -> Predicate {
        let lowered = match &condition.operation {
            Operation::Junction { all } => {
                Some(Predicate::merged(*all, condition.arguments.iter().map(|part| self.condition(part))))
            }
            Operation::Passes(leaf) => self.passing(condition, leaf, &condition.arguments[0]),
            Operation::Compares(comparison) => self.comparing(comparison, &condition.arguments),
            _ => condition.as_truth().map(Predicate::Constant),
        };
        lowered.unwrap_or_else(|| as_term(condition))
    }

    fn test(&mut self, value: &Arc<Scalar>, test: &Test, null_passes: bool) -> Predicate {
        self.condition(&Scalar::passes(value, test, null_passes))
    }

    /// A side becomes constant where a file lacks its columns.
    fn comparing(&mut self, compared: &Comparison, sides: &[Arc<Scalar>]) -> Option<Predicate> {
        let (value, op, constant) = match (sides[0].as_constant(), sides[1].as_constant()) {
            (_, Some(constant)) => (&sides[0], compared.op, constant),
            (constant, _) => (&sides[1], compared.op.flipped(), constant?),
        };
        // Beside a literal, these compare otherwise than beside a column.
        let is_plain = value.column.compares_as.is_none() && !value.column.is_uuid() && !value.column.has_uuids;
        let test = comparison(&value.column, op, &value_at(constant, 0)?).filter(|_| is_plain)?;
        Some(self.test(value, &test, compared.null_passes))
    }

    fn passing(&mut self, condition: &Arc<Scalar>, leaf: &Leaf, value: &Arc<Scalar>) -> Option<Predicate> {
        let has_keys = Keys::of(&value.data_type()).is_some();
        match (&value.operation, &leaf.test) {
            (Operation::Input(bound), test) if !has_keys || matches!(test, Test::Every(_)) => {
                Some(Predicate::leaf(bound, test.clone(), leaf.null_passes))
            }
            (Operation::Case | Operation::Coalesce, _) if value.arguments.len() <= self.branches_left => {
                self.branches_left -= value.arguments.len();
                Some(self.branches(leaf, value))
            }
            (Operation::Call(function, _), Test::Bytes(set)) if let Course::Prefix(length) = function.course => {
                Some(self.test(&value.arguments[0], &Test::Bytes(set.of_prefixes(length)), leaf.null_passes))
            }
            (Operation::Call(function, _), Test::Keys(_, set))
                if let Course::NeedsPrefix(prefixes) = &function.course =>
            {
                let bound =
                    value.arguments[0].as_input().filter(|_| !set.contains(&i256::ZERO) && !leaf.null_passes)?;
                let starts: Vec<_> = prefixes.iter().map(|prefix| RangeSet::starting_with(prefix)).collect();
                let screen = Predicate::leaf(bound, Test::Bytes(RangeSet::combine(false, &starts)), false);
                Some(Predicate::junction(true, [screen, as_term(condition)]))
            }
            _ => {
                let chain = Chain::of(value)?;
                let sets = chain.preimage(&passing_keys(&leaf.test)?, None, 0)?;
                let (passing, doubtful) = on_column(&chain, &sets, passes_null(condition)?);
                Some(Predicate::junction(false, [passing, Predicate::junction(true, [doubtful, as_term(condition)])]))
            }
        }
    }

    /// Tests each value of a `CASE` or a `coalesce` by itself, in the rows that take it.
    fn branches(&mut self, leaf: &Leaf, value: &Scalar) -> Predicate {
        let (last, others) = value.arguments.split_last().expect("there is a last value");
        let mut rest = self.test(last, &leaf.test, leaf.null_passes);
        for branch in others.chunks(if matches!(value.operation, Operation::Case) { 2 } else { 1 }).rev() {
            let (is_taken, passes) = match branch {
                [condition, value] => {
                    let (is_taken, passes) =
                        (self.condition(condition), self.test(value, &leaf.test, leaf.null_passes));
                    if passes.as_constant().is_some() && passes.as_constant() == rest.as_constant() {
                        continue;
                    }
                    (is_taken.clone(), Predicate::merged(true, [is_taken, passes]))
                }
                _ => (self.test(&branch[0], &Test::Every(true), false), self.test(&branch[0], &leaf.test, false)),
            };
            rest = Predicate::merged(false, [passes, Predicate::merged(true, [is_taken.complement(), rest])]);
        }
        rest
    }
}

/// The leaves for the values that pass, and for those that only the expression itself can tell of.
///
/// A file may hold values that the unified type does not: beyond its range, or between two of its keys. Those are doubtful,
/// unless the keys on both sides fare alike.
fn on_column(chain: &Chain<'_>, sets: &Sets, null_passes: bool) -> (Predicate, Predicate) {
    let Chain { column, keys, .. } = *chain;
    let exact = Keys::of_any_file(keys.domain);
    let moved = |value: i256| keys.domain.convert(value, exact.domain).key;
    let [passing, doubtful] =
        [&sets.passing, &sets.doubtful].map(|set| set.preimage(&keys.min, &keys.max, |&flip| flip));
    let gaps = |set: &RangeSet<i256>| {
        RangeSet::from_ranges(set.flips().iter().map(|&flip| moved(flip - i256::ONE) + i256::ONE..moved(flip)))
    };
    let outside = RangeSet::from_flips(true, [moved(keys.min), moved(keys.max) + i256::ONE]);
    let in_file = |set: &RangeSet<i256>| set.preimage(&exact.min, &exact.max, |&flip| moved(flip));
    let doubtful = RangeSet::combine(false, &[in_file(&doubtful), gaps(&passing), gaps(&doubtful), outside]);
    let passing = RangeSet::combine(true, &[in_file(&passing), doubtful.complement()]);
    (
        Predicate::leaf(column, Test::Keys(exact, passing), null_passes),
        Predicate::leaf(column, Test::Keys(exact, doubtful), false),
    )
}
