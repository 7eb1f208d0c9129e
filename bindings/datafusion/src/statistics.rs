//! What the footers prove, as DataFusion's statistics.

use std::collections::HashMap;

use datafusion::arrow::datatypes::{DataType, TimeUnit};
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
    let extreme = |array| {
        ScalarValue::try_from_array(&array, 0).ok().filter(is_usable).map_or(Precision::Absent, Precision::Exact)
    };
    ColumnStatistics::new_unknown()
        .with_null_count(Precision::Exact(column.nulls() as usize))
        .with_min_value(extreme(column.min()))
        .with_max_value(extreme(column.max()))
}

fn is_usable(extreme: &ScalarValue) -> bool {
    match extreme.data_type() {
        _ if extreme.is_null() => false,
        // DataFusion casts the extremes as it would the column, and fails to plan if one overflows.
        DataType::Date32 | DataType::Timestamp(..) => {
            extreme.cast_to(&DataType::Timestamp(TimeUnit::Nanosecond, None)).is_ok()
        }
        // It sorts floats by their bits, of which the footers tell nothing.
        other => !other.is_floating(),
    }
}
