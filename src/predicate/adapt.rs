//! Adapting a predicate to one file's columns and types.
//!
//! It is one operation: intersect each leaf's set with what the file can hold. A missing column holds only NULL, and a
//! literal beyond a narrow type leaves an empty set or a full one.

use std::sync::Arc;

use arrow::datatypes::i256;

use super::column::{BoundColumn, needed_cast};
use super::condition::Test;
use super::expression::{Computed, lower};
use super::leaf::Leaf;
use super::set::RangeSet;
use super::tree::Predicate;
use super::uuid;
use crate::schema::keys::{Domain, Keys, key};
use crate::schema::{FlatConversion, Kind};

/// `kind_of` gives a column's type in the file, or `None` if the file lacks it. The result passes exactly the same
/// rows of that file.
pub(crate) fn adapt(predicate: &Predicate, kind_of: &dyn Fn(&BoundColumn) -> Option<Kind>) -> Predicate {
    let held = |column: &BoundColumn| kind_of(column).filter(|kind| !kind.is_null());
    predicate.rewrite(&mut |term| match term {
        Predicate::Computed(computed) => adapt_computed(computed, &held),
        _ => adapt_term(term, &held),
    })
}

/// For people: with each expression as it becomes in a file that has the unified types.
pub(crate) fn as_understood(predicate: &Predicate) -> Predicate {
    predicate.rewrite(&mut |term| match term {
        Predicate::Computed(_) => adapt(term, &|bound| Some(bound.column.as_file_field().kind)),
        _ => term.clone(),
    })
}

/// A column's type in the file, or `None` if it has only NULLs there.
type Held<'a> = &'a dyn Fn(&BoundColumn) -> Option<Kind>;

fn adapt_term(term: &Predicate, held: Held<'_>) -> Predicate {
    match term {
        Predicate::Leaf(leaf) => {
            held(&leaf.column).map_or(Predicate::Constant(leaf.null_passes), |kind| adapt_leaf(leaf, &kind))
        }
        Predicate::Compare(comparison) => match comparison.adapt(comparison.columns().map(|column| held(column))) {
            Some(adapted) => Predicate::Compare(Arc::new(adapted)),
            None => Predicate::Constant(comparison.null_passes),
        },
        Predicate::Computed(computed) if let [only] = &computed.columns[..] => {
            Predicate::Computed(computed.with_kind(held(only)))
        }
        other => other.clone(),
    }
}

fn adapt_computed(computed: &Computed, held: Held<'_>) -> Predicate {
    let mut screens = Vec::new();
    for screen in &computed.screens {
        // A value that does not convert refuses its row, and skipping must not hide that.
        let converts = |kind: &Kind| {
            FlatConversion::to_column("", kind, &screen.column.column)
                .is_some_and(|conversion| conversion.is_lossless())
        };
        match held(&screen.column).map(|kind| converts(&kind).then(|| adapt_leaf(screen, &kind))) {
            None | Some(Some(Predicate::Constant(false))) => return Predicate::Constant(false),
            Some(Some(Predicate::Leaf(leaf))) if leaf.depends_on_values() => screens.push(leaf),
            _ => {}
        }
    }
    match lower(computed, &|column| held(column).is_none()).rewrite(&mut |term| adapt_term(term, held)) {
        Predicate::Computed(whole) if !screens.is_empty() => Predicate::Computed(whole.with_screens(screens)),
        lowered => lowered,
    }
}

fn adapt_leaf(leaf: &Arc<Leaf>, kind: &Kind) -> Predicate {
    let Leaf { column, test, null_passes, .. } = leaf.as_ref();
    let cast = needed_cast(column, kind).filter(|cast| cast.makes_nulls() || !matches!(test, Test::Every(_)));
    let Some(cast) = cast else {
        return match test.on_keys(Keys::of_kind(kind)) {
            Some(lowered) => Predicate::leaf(column, lowered, *null_passes),
            None => Predicate::Leaf(leaf.clone()),
        };
    };
    if let (true, Test::Bytes(set)) = (cast.spells_uuids(), test) {
        return Predicate::leaf(column, Test::Bytes(uuid::spelled_in(set)), *null_passes);
    }
    let unified = Keys::of(&column.column.data_type());
    let exact = Leaf::new(column, test.on_keys(unified).unwrap_or_else(|| test.clone()), *null_passes);
    let has_ranges = !matches!(exact.test, Test::Among { .. });
    let screen = match (Keys::of_kind(kind), unified, cast.monotone().filter(|_| column.column.cast && has_ranges)) {
        // Any value may become a NULL.
        _ if cast.makes_nulls() && *null_passes => Test::Every(true),
        (None, None, _) if cast.makes_nulls() && *kind != Kind::Uuid => exact.test.clone(),
        (Some(file), Some(unified), Some(convert)) => {
            let passing = if let Test::Keys(_, set) = &exact.test {
                set.clone()
            } else {
                RangeSet::constant(matches!(exact.test, Test::Every(true)))
            };
            // Values that the cast refuses stay in, so that pruning does not hide the error. NaN is left to chance:
            // statistics can seldom rule it out.
            let refused = RangeSet::from_flips(true, [unified.min, unified.max + i256::ONE]);
            let set = if cast.makes_nulls() { passing } else { RangeSet::combine(false, [&passing, &refused]) };
            let set = set.preimage(&file.min, &file.max, |&flip| file.first_where(|value| convert(value) >= flip));
            match (file.domain, unified.domain) {
                (Domain::Float(width), Domain::Decimal { .. }) => {
                    Test::Keys(file, RangeSet::combine(true, [&set, &RangeSet::from_flips(true, [key(width.nan())])]))
                }
                _ => Test::Keys(file, set),
            }
        }
        _ => Test::Every(true),
    };
    let mut screened = Leaf::new(column, screen, *null_passes);
    screened.after_cast = Some((cast, Arc::new(exact)));
    Predicate::Leaf(Arc::new(screened))
}
