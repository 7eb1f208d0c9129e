//! Ranking row groups by the best value that their bounds allow for the first term of an order.
//!
//! A rank only decides what is read first. What is skipped is judged as a filter is.

use std::cmp::Ordering;

use crate::error::Result;
use crate::filter::Direction;
use crate::plan::{Candidate, Surveyed};
use crate::predicate::{BySlot, Inputs, OwnedPoint, Point, Predicate, Seen, Summary, Watched};
use crate::schema::keys::Keys;
use crate::schema::{Kind, Values};
use crate::stats::Rule;

pub(super) struct Prospect {
    pub candidate: Candidate,
    /// Of the term's column, if it has just one and the file has that.
    column: Option<Box<(Kind, Summary)>>,
    promise: Promise,
    /// If values rise from row to row, as they mostly do, its best rows are its last.
    pub ends_best: bool,
    /// What gets the credit if its summary rules it out.
    pub rule: Rule,
}

enum Promise {
    Value(OwnedPoint),
    Null,
    Unknown,
}

impl Prospect {
    pub async fn all_of(file: Surveyed) -> Result<Vec<Self>> {
        let (term, direction) = (&file.query.watched[0], file.query.directions[0]);
        let prospect = |&candidate| Self {
            candidate,
            column: None,
            promise: Promise::Unknown,
            ends_best: false,
            rule: file.rule(),
        };
        let mut prospects: Vec<_> = file.candidates.iter().map(prospect).collect();
        let [column] = &term.columns[..] else { return Ok(prospects) };
        let Some(kind) = file.mapping.kinds.get(column.slot) else {
            return Ok(prospects
                .into_iter()
                .map(|own| Self { promise: Promise::Null, rule: Rule::Schema, ..own })
                .collect());
        };
        for (prospect, summary) in prospects.iter_mut().zip(file.summaries(column.slot).await?) {
            let ends = summary.bounds.as_ref().map(|bounds| bounds.ends().map(|end| value_at(&file, term, kind, end)));
            prospect.promise = match ends {
                _ if summary.is_all_null() || direction.nulls_first && summary.nulls > Some(0) => Promise::Null,
                Some([Some(first), Some(last)]) => {
                    prospect.ends_best = direction.compare(Some(&last), Some(&first)).is_lt();
                    Promise::Value(if prospect.ends_best { last } else { first })
                }
                _ => Promise::Unknown,
            };
            prospect.column = Some(Box::new((kind.clone(), summary.detached())));
        }
        Ok(prospects)
    }

    /// Those of which nothing is known must be read anyway, and that is cheaper once the others have set a bar.
    pub fn compare(&self, other: &Self, direction: Direction) -> Ordering {
        let class = |own: &Self| match own.promise {
            Promise::Null if direction.nulls_first => 0,
            Promise::Value(_) => 1,
            Promise::Unknown => 2,
            Promise::Null => 3,
        };
        match (&self.promise, &other.promise) {
            (Promise::Value(own), Promise::Value(other)) => direction.compare(Some(own), Some(other)),
            _ => class(self).cmp(&class(other)),
        }
    }

    pub fn has_bounds(&self) -> bool {
        matches!(self.promise, Promise::Value(_))
    }

    /// The types of the columns of a `term` that has just one.
    pub fn kinds(&self, term: &Watched) -> BySlot<Kind> {
        self.column.iter().map(|column| (term.columns[0].slot, column.0.clone())).collect()
    }

    /// What is left of a condition on the term, once it has been adapted to the file.
    pub fn reduce(&self, condition: &Predicate) -> Predicate {
        condition.reduce_by(u64::MAX, &|_| self.column.as_ref().map(|column| &column.1))
    }
}

/// The term's exact value where its column has the value `point`. `None` if it has none.
fn value_at(file: &Surveyed, term: &Watched, kind: &Kind, point: Point<'_>) -> Option<OwnedPoint> {
    if term.is_as_stored(kind) {
        return Some(term.exactly(kind)(point));
    }
    let (slot, stored) = (term.columns[0].slot, Values::Plain(point.to_array(kind).ok()?));
    let supplied = [(slot, file.mapping.inputs[slot].supplied(stored))].into_iter().collect();
    let value = term.value.evaluate_in_full(&Inputs::of_one_row(&supplied)).ok().filter(|own| own.refused.is_none())?;
    let unified = term.unified_kind();
    let bounds = Seen::of(&Values::Plain(value.array), Keys::of_kind(&unified)).ok()?.bounds?;
    Some(term.exactly(&unified)(bounds.ends()[0]))
}
