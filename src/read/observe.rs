//! Showing a visitor the watched columns of the rows that passed, instead of building batches of them.

use super::computed::{ExpressionReaders, supplied, work_out};
use super::evaluate::Window;
use super::input::RowSource;
use super::window_size::WindowSize;
use crate::error::Result;
use crate::format::{Allowance, Picks};
use crate::plan::{Mapping, Query};
use crate::predicate::{Observed, Predicate, Watched};
use crate::schema::Values;
use crate::storage::OpenFile;

/// Looks at some row groups, on many threads at once. `stop` is the [id](super::Stop::id) of one.
pub(crate) trait Visitor: Send + Sync {
    /// What its rows from the first on must also pass to be of interest by now, adapted to its file.
    fn condition(&self, _stop: usize, _first_row: u64, _mapping: &Mapping) -> Option<Predicate> {
        None
    }

    fn see(&self, stop: usize, sight: Sight<'_>) -> Result<()>;
}

/// Some rows that passed. There is at least one.
pub(crate) struct Sight<'a> {
    /// In the row group.
    pub start: u64,
    pub picks: &'a Picks,
    /// One for each that the stop watches.
    pub columns: Vec<Observed>,
}

pub(super) struct Observer<'a> {
    pub query: &'a Query,
    pub mapping: &'a Mapping,
    pub source: &'a RowSource<'a>,
    pub readers: ExpressionReaders,
    pub visitor: &'a dyn Visitor,
    pub stop: usize,
    /// Among the query's.
    pub watched: &'a [usize],
}

impl Observer<'_> {
    /// Returns the bytes that it took, or `None` if that was more than `size` allows. It is then as if it had not been called.
    pub fn observe(&mut self, file: Option<&OpenFile>, window: &Window, size: &WindowSize) -> Result<Option<u64>> {
        if window.picks.count() == 0 {
            return Ok(Some(0));
        }
        let (allowance, saved) = (size.allowance(window.picks.span(), 0), self.readers.clone());
        let columns = self.columns(file, window, &allowance);
        if allowance.is_overdrawn() {
            self.readers = saved;
            return Ok(None);
        }
        self.visitor.see(self.stop, Sight { start: window.start, picks: &window.picks, columns: columns? })?;
        Ok(Some(allowance.taken()))
    }

    fn columns(&mut self, file: Option<&OpenFile>, window: &Window, allowance: &Allowance) -> Result<Vec<Observed>> {
        let values = self.readers.read(self.mapping, self.source, file, window, allowance)?;
        let supplied = supplied(self.mapping, &values);
        let observe = |watched: &Watched| {
            let stored = watched.slot().and_then(|slot| values.get(slot).zip(self.mapping.kinds.get(slot)));
            if let Some((values, kind)) = stored.filter(|(_, kind)| watched.is_as_stored(kind)) {
                return Ok(Observed { values: values.clone(), kind: kind.clone() });
            }
            match work_out(&watched.value, self.mapping, &supplied, window.picks.count(), allowance)? {
                (_, Some((_, refusal))) => Err(refusal),
                (array, None) => Ok(Observed { values: Values::Plain(array), kind: watched.unified_kind() }),
            }
        };
        let watched = self.watched.iter().map(|&position| &self.query.watched[position]);
        watched.map(|watched| observe(watched).map_err(|error| error.in_column(&watched.name))).collect()
    }
}
