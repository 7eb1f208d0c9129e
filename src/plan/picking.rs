//! Asking for some of the rows that pass: the first in an order, those after an offset, a sample, or those at positions.

use std::sync::Arc;

use crate::error::{Error, ErrorKind, Result};
use crate::filter::{Direction, OrderTerm};
use crate::limits::Limits;
use crate::predicate::{Binder, Scalar, Watched};

/// They apply in this order, after the filter and before the limit.
#[derive(Clone, Debug, Default)]
pub(crate) struct Picking {
    pub sample: Option<Sample>,
    pub seed: Option<u64>,
    /// As SQL.
    pub order: Option<String>,
    pub take: Option<Arc<[u64]>>,
    pub offset: u64,
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum Sample {
    Rows(u64),
    /// From 0 to 1.
    Share(f64),
}

impl Sample {
    /// Of so many `rows`.
    pub fn size(self, rows: u64) -> u64 {
        match self {
            Self::Rows(wanted) => wanted.min(rows),
            Self::Share(share) => ((rows as f64 * share).round() as u64).min(rows),
        }
    }
}

impl Picking {
    pub fn is_any(&self) -> bool {
        self.sample.is_some() || self.order.is_some() || self.take.is_some() || self.offset > 0
    }

    pub fn check(&self, limit: Option<u64>) -> Result<()> {
        let message = match self {
            Self { order: Some(_), .. } if limit.is_none() => {
                "--order-by needs --limit: a scan keeps only the first rows in memory. To sort them all, hand the scan to \
                 an engine such as DuckDB or Polars"
            }
            Self { take: Some(_), .. } if self.order.is_some() || self.sample.is_some() => {
                "--take names its rows and their order, so it goes with neither --order-by nor --sample"
            }
            Self { sample: Some(Sample::Share(share)), .. } if !(0.0..=1.0).contains(share) => {
                "a sample's share must be from 0 to 1, which is 100%"
            }
            _ => return Ok(()),
        };
        Err(Error::new(ErrorKind::InvalidArgument, message))
    }

    pub fn order_terms(&self, limits: &Limits) -> Result<Vec<OrderTerm>> {
        self.order.as_ref().map_or(Ok(Vec::new()), |sql| OrderTerm::parse_all(sql, limits))
    }

    /// As in SQL, the name of one of the `selected` expressions hides a column's.
    pub fn bind_order(
        &self,
        selected: &[(&str, &Arc<Scalar>)],
        binder: &mut Binder<'_>,
        limits: &Limits,
    ) -> Result<(Vec<Watched>, Vec<Direction>)> {
        let bind = |OrderTerm { operand, direction }: OrderTerm| {
            let named = |exactly: bool| {
                let typed = operand.column_name()?;
                let is_named = |name: &str| name == typed || !exactly && name.to_lowercase() == typed.to_lowercase();
                selected.iter().find(|(name, _)| is_named(name)).map(|&(_, value)| value.clone())
            };
            let value = named(true).or_else(|| named(binder.is_case_sensitive()));
            let watched = Watched::new(operand.to_string(), value.map_or_else(|| binder.output(&operand), Ok)?);
            watched.check_sorts(&operand).map(|()| (watched, direction))
        };
        self.order_terms(limits)?.into_iter().map(bind).collect()
    }
}
