//! The first rows in an order among those seen so far, and the bar that the last of them sets for the others.

use std::cmp::Ordering;
use std::sync::{Arc, Mutex, OnceLock};

use arrow::array::{Array, BinaryViewArray};
use arrow::buffer::NullBuffer;
use arrow::datatypes::i256;

use crate::error::Result;
use crate::plan::Query;
use crate::predicate::{Adapter, BySlot, Observed, OwnedPoint, Point, Predicate};
use crate::read::Sight;
use crate::runtime::lock;
use crate::schema::keys::{Keys, keys_of};
use crate::schema::{Kind, as_bytes};

/// It sorts in scan order.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Place {
    pub file: usize,
    pub row_group: usize,
    pub row: u64,
}

struct Row {
    /// Exact, and one for each term.
    values: Box<[Option<OwnedPoint>]>,
    place: Place,
}

pub(super) struct Best {
    query: Arc<Query>,
    /// At least one.
    wanted: usize,
    kept: Mutex<Kept>,
}

#[derive(Default)]
struct Kept {
    /// A few more than are wanted may gather before the worst are dropped.
    rows: Vec<Row>,
    bar: Option<Arc<Bar>>,
}

/// The first term's value in the last row that is wanted.
pub(super) struct Bar {
    value: Option<OwnedPoint>,
    place: Place,
    /// Each without the rows that are level with it, and with them.
    on_rows: [OnceLock<Adapter>; 2],
    on_values: [OnceLock<Adapter>; 2],
}

impl Bar {
    /// For rows from `first` on. Of two that are level in every term, the earlier wins.
    fn admits_level(&self, query: &Query, first: Place) -> bool {
        query.directions.len() > 1 || first < self.place
    }

    /// What the rows from `first` on must pass, in a file with these types.
    pub fn condition(&self, query: &Query, first: Place, kinds: &BySlot<Kind>) -> Predicate {
        let or_level = self.admits_level(query, first);
        let unadapted = || query.watched[0].rows_before(query.directions[0], self.value.as_ref(), or_level);
        self.on_rows[usize::from(or_level)].get_or_init(|| Adapter::new(&unadapted())).to(kinds)
    }

    fn condition_on_values(&self, query: &Query, first: Place, kind: &Kind) -> Predicate {
        let or_level = self.admits_level(query, first);
        let unadapted = || query.watched[0].values_before(query.directions[0], self.value.as_ref(), or_level);
        let adapter = self.on_values[usize::from(or_level)].get_or_init(|| Adapter::new(&unadapted()));
        adapter.to(&[(0, kind.clone())].into_iter().collect())
    }
}

impl Best {
    pub fn new(query: Arc<Query>, wanted: usize) -> Self {
        Self { query, wanted, kept: Mutex::default() }
    }

    /// `None` until there are enough rows.
    pub fn bar(&self) -> Option<Arc<Bar>> {
        lock(&self.kept).bar.clone()
    }

    /// `first` is the place of the sight's start.
    pub fn consider(&self, first: Place, sight: Sight<'_>) -> Result<()> {
        let (query, mut picks, mut columns) = (&self.query, sight.picks.clone(), sight.columns);
        match self.bar().map(|bar| bar.condition_on_values(query, first, &columns[0].kind)) {
            Some(Predicate::Constant(false)) => return Ok(()),
            Some(Predicate::Leaf(leaf)) => {
                let passes = leaf.test(&columns[0].values)?;
                picks = picks.narrowed(&passes);
                if picks.count() == 0 {
                    return Ok(());
                }
                columns.iter_mut().try_for_each(|own| own.values.keep(&passes).map(|kept| own.values = kept))?;
            }
            _ => {}
        }
        let cells = columns.iter().map(Cells::of).collect::<Result<Vec<_>>>()?;
        let mut rows: Vec<_> = (0..picks.count()).collect();
        if rows.len() > self.wanted {
            let terms = || cells.iter().zip(&query.directions);
            let by_terms =
                |a, b| terms().map(|(own, way)| way.compare(own.at(a), own.at(b))).find(|order| order.is_ne());
            rows.select_nth_unstable_by(self.wanted, |&a, &b| by_terms(a, b).unwrap_or(a.cmp(&b)));
            rows.truncate(self.wanted);
        }
        let exactly: Vec<_> = query.watched.iter().zip(&columns).map(|(term, own)| term.exactly(&own.kind)).collect();
        let row_at = |row: usize| Row {
            values: cells.iter().zip(&exactly).map(|(own, exactly)| own.at(row).map(exactly)).collect(),
            place: Place { row: first.row + picks.positions().map_or(row as u64, |all| all[row].into()), ..first },
        };
        let mut rows: Vec<_> = rows.into_iter().map(row_at).collect();
        let kept = &mut *lock(&self.kept);
        kept.rows.append(&mut rows);
        if kept.bar.is_none() || kept.rows.len() - self.wanted > self.wanted / 8 {
            self.drop_worst(kept);
        }
        Ok(())
    }

    /// Makes the bar as high as the rows allow.
    pub fn raise_bar(&self) {
        self.drop_worst(&mut lock(&self.kept));
    }

    fn drop_worst(&self, kept: &mut Kept) {
        if kept.rows.len() >= self.wanted {
            let (_, last, _) = kept.rows.select_nth_unstable_by(self.wanted - 1, |a, b| self.compare(a, b));
            let (on_rows, on_values) = Default::default();
            kept.bar = Some(Arc::new(Bar { value: last.values[0].clone(), place: last.place, on_rows, on_values }));
            kept.rows.truncate(self.wanted);
        }
    }

    fn compare(&self, a: &Row, b: &Row) -> Ordering {
        let terms = self.query.directions.iter().zip(a.values.iter().zip(&b.values));
        let mut orders = terms.map(|(direction, (a, b))| direction.compare(a.as_ref(), b.as_ref()));
        orders.find(|order| order.is_ne()).unwrap_or(a.place.cmp(&b.place))
    }

    /// Takes the rows, in their order.
    pub fn places(&self) -> Vec<Place> {
        let mut rows = std::mem::take(&mut lock(&self.kept).rows);
        rows.sort_unstable_by(|a, b| self.compare(a, b));
        rows.into_iter().take(self.wanted).map(|row| row.place).collect()
    }
}

/// One term's values, row by row.
enum Cells {
    Null,
    Keys(Vec<i256>, Option<NullBuffer>),
    Bytes(BinaryViewArray),
}

impl Cells {
    fn of(observed: &Observed) -> Result<Self> {
        let values = &observed.values;
        Ok(match Keys::of_kind(&observed.kind) {
            _ if values.null_count() == values.len() => Self::Null,
            Some(_) => Self::Keys(keys_of(&values.flatten()?), values.nulls()),
            None => Self::Bytes(as_bytes(&values.flatten()?)),
        })
    }

    fn at(&self, row: usize) -> Option<Point<'_>> {
        match self {
            Self::Null => None,
            Self::Keys(keys, nulls) => {
                nulls.as_ref().is_none_or(|nulls| nulls.is_valid(row)).then(|| Point::Key(keys[row]))
            }
            Self::Bytes(array) => array.is_valid(row).then(|| Point::Bytes(array.value(row))),
        }
    }
}
