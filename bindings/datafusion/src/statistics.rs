//! What the footers prove, as DataFusion's statistics.

use std::collections::HashMap;

use datafusion::common::stats::Precision;
use datafusion::common::{ColumnStatistics, ScalarValue};
use unionscan::{ColumnSummary, Plan, Scan};

/// By the column's name.
pub(crate) type Proven = HashMap<String, ColumnStatistics>;

pub(crate) fn row_count(plan: &Plan) -> Precision<usize> {
    match usize::try_from(plan.max_rows()) {
        Ok(rows) if plan.exact_rows().is_some() => Precision::Exact(rows),
        Ok(rows) => Precision::Inexact(rows),
        Err(_) => Precision::Absent,
    }
}

/// An extreme that cannot be returned is no error yet, as the query may not come to its row.
pub(crate) fn proven_columns(scan: &Scan) -> Proven {
    let summary = scan.summary_from_metadata().ok().flatten();
    let columns = summary.iter().flat_map(|summary| summary.columns());
    columns.map(|column| (column.name().to_owned(), statistics_of(column))).collect()
}

fn statistics_of(column: &ColumnSummary) -> ColumnStatistics {
    // DataFusion sorts floats by their bits, of which the footers tell nothing.
    let extreme = |array| match ScalarValue::try_from_array(&array, 0) {
        Ok(value) if !value.is_null() && !column.data_type().is_floating() => Precision::Exact(value),
        _ => Precision::Absent,
    };
    ColumnStatistics::new_unknown()
        .with_null_count(Precision::Exact(column.nulls() as usize))
        .with_min_value(extreme(column.min()))
        .with_max_value(extreme(column.max()))
}
