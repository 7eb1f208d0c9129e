//! How a summary differs from the values that it is of.

use super::findings::Claim;
use crate::error::Result;
use crate::predicate::{Bounds, Point, Points, Seen, Summary};
use crate::schema::keys::Keys;
use crate::schema::text::{format_key, quoted};
use crate::schema::{Layout, Values};

pub(super) fn show(point: &Point<'_>, keys: Option<Keys>) -> String {
    match (point, keys) {
        (Point::Key(value), Some(keys)) => format_key(*value, keys.domain),
        (Point::Key(value), None) => value.to_string(),
        (Point::Bytes(bytes), _) => quoted(bytes),
    }
}

fn show_bounds(bounds: &Bounds, keys: Option<Keys>) -> String {
    let (min, max) = match bounds {
        Bounds::Keys(min, max) => (Point::Key(*min), Point::Key(*max)),
        Bounds::Bytes(min, max) => (Point::Bytes(min), Point::Bytes(max)),
    };
    format!("{} to {}", show(&min, keys), show(&max, keys))
}

/// A statement of a summary that is not so.
pub(super) struct Mismatch {
    pub claim: Claim,
    pub is_believed: bool,
    pub description: String,
}

impl Seen {
    /// `believed` is what scans keep of `stated`.
    pub(super) fn mismatches(&self, stated: &Summary, believed: &Summary, keys: Option<Keys>) -> Vec<Mismatch> {
        let mut found = Vec::new();
        if let (Some(bounds), Some(real)) = (&stated.bounds, &self.bounds)
            && !bounds.enclose(real)
        {
            let (bounds, real) = (show_bounds(bounds, keys), show_bounds(real, keys));
            let description = format!("the bounds are {bounds}, but the values reach from {real}");
            found.push(Mismatch { claim: Claim::Bounds, is_believed: believed.bounds.is_some(), description });
        }
        if let Some(nulls) = stated.nulls.filter(|&nulls| nulls != self.nulls) {
            // A scan asks only whether none or all of the rows are NULL.
            let is_believed = believed.nulls == Some(0) || believed.is_all_null();
            let description = format!("{nulls} of {} rows are said to be NULL, but {} are", stated.rows, self.nulls);
            found.push(Mismatch { claim: Claim::NullCount, is_believed, description });
        }
        if let Some(nans) = stated.nans.filter(|&nans| nans != self.nans) {
            let is_believed = believed.nans == Some(0) && believed.bounds.is_some();
            let description = format!("{nans} of {} rows are said to be NaN, but {} are", stated.rows, self.nans);
            found.push(Mismatch { claim: Claim::NanCount, is_believed, description });
        }
        found
    }
}

/// Whether two readers gave the same rows of one column.
pub(super) fn are_same(left: &Values, right: &Values) -> Result<bool> {
    let is_null = |values: &Values| {
        let nulls = values.nulls();
        (0..values.len()).map(|row| nulls.as_ref().is_some_and(|nulls| nulls.is_null(row))).collect::<Vec<_>>()
    };
    if is_null(left) != is_null(right) {
        return Ok(false);
    }
    if let (Values::Nested(left), Values::Nested(right)) = (left, right) {
        let mut same = match (&left.layout, &right.layout) {
            (Layout::Lengths(left), Layout::Lengths(right)) => left == right,
            (Layout::Union(left), Layout::Union(right)) => left == right,
            _ => true,
        };
        for (left, right) in left.children.iter().zip(&right.children) {
            same = same && are_same(left, right)?;
        }
        return Ok(same);
    }
    let keys = |values: &Values| values.flatten().map(|array| Keys::of(array.data_type()));
    let (left, right) = (Points::of(left, keys(left)?)?, Points::of(right, keys(right)?)?);
    Ok(left.iter().eq(right.iter()))
}
