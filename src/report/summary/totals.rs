//! The counts and extremes so far, and what a summary of a row group adds to them.

use arrow::array::ArrayRef;

use crate::error::{Error, Result};
use crate::plan::Query;
use crate::predicate::{OwnedPoint, Point, Seen, Summary, Watched, nan_of};
use crate::schema::keys::Keys;
use crate::schema::{FlatConversion, Kind};

#[derive(Default)]
pub(super) struct Totals {
    pub rows: u64,
    pub columns: Vec<Total>,
}

/// Of one column.
#[derive(Clone, Default)]
pub(super) struct Total {
    /// Those that are not NULL, so that a file that lacks the column adds nothing.
    pub values: u64,
    pub bytes: u64,
    /// The least and the greatest.
    pub extremes: Option<[Extreme; 2]>,
}

/// Only the final ones are converted, as only those are returned.
#[derive(Clone)]
pub(super) struct Extreme {
    exact: OwnedPoint,
    /// As its file has it.
    own: OwnedPoint,
    kind: Kind,
    file: usize,
}

/// One column's values in one file.
#[derive(Clone, Copy)]
pub(super) struct Origin<'a> {
    pub watched: &'a Watched,
    pub kind: &'a Kind,
    pub file: usize,
}

/// What metadata has left open of one column in one row group.
#[derive(Clone)]
pub(super) enum Doubt {
    /// Not even how many values it has.
    All,
    /// Its extremes, which lie within these exact bounds if there are any.
    Extremes(Option<Box<[OwnedPoint; 2]>>),
}

impl Total {
    pub fn add_seen(&mut self, origin: Origin<'_>, seen: &Seen) {
        let nan = nan_of(Keys::of_kind(origin.kind)).filter(|_| seen.nans > 0).map(Point::Key);
        self.add_values(origin, seen.bounds.iter().flat_map(|bounds| bounds.ends()).chain(nan));
    }

    fn add_values<'a>(&mut self, origin: Origin<'_>, values: impl Iterator<Item = Point<'a>>) {
        let exactly = origin.watched.exactly(origin.kind);
        for own in values {
            let exact = exactly(own);
            let extreme = |exact| Extreme { exact, own: own.into(), kind: origin.kind.clone(), file: origin.file };
            match &mut self.extremes {
                None => self.extremes = Some([extreme(exact.clone()), extreme(exact)]),
                // The earlier file's stands, so that no error depends on the threads.
                Some([least, greatest]) => {
                    if (&exact, origin.file) < (&least.exact, least.file) {
                        *least = extreme(exact.clone());
                    }
                    if (&exact, greatest.file) > (&greatest.exact, origin.file) {
                        *greatest = extreme(exact);
                    }
                }
            }
        }
    }

    /// Adds what the summary of a row group proves, all of whose rows pass. Returns what it leaves open.
    pub fn add_proven(&mut self, origin: Origin<'_>, summary: &Summary) -> Option<Doubt> {
        let Some(nulls) = summary.nulls.filter(|_| summary.is_vouched && origin.watched.is_as_stored(origin.kind))
        else {
            return Some(Doubt::All);
        };
        let values = summary.rows.saturating_sub(nulls);
        self.values = self.values.saturating_add(values);
        if values == 0 || !origin.watched.has_order() {
            return None;
        }
        let nan = nan_of(Keys::of_kind(origin.kind)).filter(|_| summary.nans != Some(0)).map(Point::Key);
        self.add_values(origin, nan.filter(|_| summary.nans.is_some()).into_iter());
        let Some([least, greatest]) = summary.bounds.as_ref().map(|bounds| bounds.ends()) else {
            return (nan.is_none() || summary.nans != Some(values)).then_some(Doubt::Extremes(None));
        };
        let held = [(least, summary.held.least), (greatest, summary.held.greatest)];
        self.add_values(origin, held.into_iter().filter(|(_, is_held)| *is_held).map(|(end, _)| end));
        if summary.held.least && summary.held.greatest && (nan.is_none() || summary.nans.is_some()) {
            return None;
        }
        let bounds = [least, nan.unwrap_or(greatest)].map(origin.watched.exactly(origin.kind));
        Some(Doubt::Extremes(Some(Box::new(bounds))))
    }

    /// Whether reading those values could still change it.
    pub fn depends_on(&self, doubt: &Doubt) -> bool {
        match (doubt, &self.extremes) {
            (Doubt::Extremes(Some(bounds)), Some([least, greatest])) => {
                bounds[0] < least.exact || bounds[1] > greatest.exact
            }
            _ => true,
        }
    }
}

impl Extreme {
    /// An array of it, in the unified type.
    pub fn returned(&self, query: &Query, watched: &Watched) -> Result<ArrayRef> {
        let column = &watched.value.column;
        let conversion = FlatConversion::to_column(&watched.name, &self.kind, column);
        let conversion = conversion.ok_or_else(|| Error::internal("an extreme has a type that does not convert"))?;
        let converted = conversion.convert(&self.own.as_point().to_array(&self.kind)?);
        converted.map_err(|error| error.in_file(query.catalog.files[self.file].source.path()))
    }
}
