//! What ORC's column statistics can vouch for. A field that is absent is unknown, never zero.

use arrow::datatypes::DataType;
use orc_rust::proto::{self, r#type::Kind as OrcKind};

use super::footer::Writer;
use super::schema::ColumnType;
use crate::format::calendar::{rebase_bounds, rebase_day};
use crate::predicate::{Bounds, Summary};
use crate::schema::Kind;
use crate::schema::keys::{NANOS_PER_DAY, NANOS_PER_SECOND, Width, key};
use crate::schema::text::Number;

const HIVE_8732: u32 = 1;
const ORC_135: u32 = 6;

pub(super) fn summarize<'a>(
    statistics: &'a proto::ColumnStatistics,
    column: ColumnType,
    kind: &Kind,
    writer: &Writer,
) -> Summary<'a> {
    // The first writers merged bounds wrongly. An Arrow union is also NULL where its member is.
    if writer.version < HIVE_8732 || column.kind == OrcKind::Union {
        return Summary::default();
    }
    let truncated =
        statistics.string_statistics.as_ref().is_some_and(|text| text.minimum.is_none() || text.maximum.is_none());
    Summary {
        bounds: bounds(statistics, column, kind, writer).filter(|_| statistics.number_of_values() > 0),
        exact: !truncated && column.kind != OrcKind::Char,
        has_nulls: statistics.has_null,
        has_values: statistics
            .number_of_values
            .map(|values| values > 0)
            .filter(|&has_values| has_values || statistics.has_null()),
        // Floats have bounds only where their sum rules NaN out.
        has_nan: Some(false),
    }
}

fn bounds<'a>(
    statistics: &'a proto::ColumnStatistics,
    column: ColumnType,
    kind: &Kind,
    writer: &Writer,
) -> Option<Bounds<'a>> {
    let (min, max): (i128, i128) = match column.kind {
        OrcKind::Boolean => {
            let trues = *statistics.bucket_statistics.as_ref()?.count.first()?;
            ((trues == statistics.number_of_values?).into(), (trues > 0).into())
        }
        OrcKind::Byte | OrcKind::Short | OrcKind::Int | OrcKind::Long => {
            let bounds = statistics.int_statistics.as_ref()?;
            (bounds.minimum?.into(), bounds.maximum?.into())
        }
        OrcKind::Float | OrcKind::Double => {
            // A NaN may have spoiled both bounds, and only the sum shows that there was none.
            let bounds =
                statistics.double_statistics.as_ref().filter(|bounds| bounds.sum.is_some_and(f64::is_finite))?;
            let width = if column.kind == OrcKind::Float { Width::Single } else { Width::Double };
            let key_of =
                |bound: Option<f64>| bound.filter(|bound| !bound.is_nan()).map(|bound| width.key_of(bound).into());
            (key_of(bounds.minimum)?, key_of(bounds.maximum)?)
        }
        OrcKind::String | OrcKind::Varchar | OrcKind::Char => {
            let bounds = statistics.string_statistics.as_ref()?;
            let min = bounds.minimum.as_ref().or(bounds.lower_bound.as_ref())?.as_bytes();
            let max = bounds.maximum.as_ref().or(bounds.upper_bound.as_ref())?.as_bytes();
            // CHAR's bounds are padded and its values are not. Trimming can move a value below any byte up to a space.
            let unpadded =
                min.iter().position(|&byte| column.kind == OrcKind::Char && byte <= b' ').unwrap_or(min.len());
            return Some(Bounds::Bytes(&min[..unpadded], max));
        }
        OrcKind::Decimal => {
            let Kind::Flat(DataType::Decimal128(_, scale)) = *kind else { return None };
            // ORC-517: Java's version 6 got the bounds of small decimals wrong.
            let trusted = !column.unbounded
                && (!column.is_small_decimal || writer.id != Writer::JAVA || writer.version != ORC_135);
            let bounds = statistics.decimal_statistics.as_ref().filter(|_| trusted)?;
            let key_of = |text: &Option<String>| {
                Some(Number::parse(text.as_ref()?)?.floor(scale)).filter(|floor| floor.exact)?.key.to_i128()
            };
            (key_of(&bounds.minimum)?, key_of(&bounds.maximum)?)
        }
        OrcKind::Date => {
            let bounds = statistics.date_statistics.as_ref()?;
            let day = |day: i32| if writer.hybrid_calendar { rebase_day(day.into()) } else { day.into() }.into();
            (day(bounds.minimum?), day(bounds.maximum?))
        }
        OrcKind::Timestamp | OrcKind::TimestampInstant if writer.version >= ORC_135 => {
            timestamp_bounds(statistics.timestamp_statistics.as_ref()?, writer)?
        }
        _ => return None,
    };
    Some(Bounds::Keys(key(min), key(max)))
}

/// The other two fields are in the writer's zone. Not every writer records the digits below a millisecond, so the
/// maximum stands for its whole millisecond.
fn timestamp_bounds(bounds: &proto::TimestampStatistics, writer: &Writer) -> Option<(i128, i128)> {
    let (min, max) =
        (i128::from(bounds.minimum_utc?) * 1_000_000, i128::from(bounds.maximum_utc?) * 1_000_000 + 999_999);
    // Before 1970, in any zone, writers round toward zero, and the last second reads back one too late.
    let slack = |nanos| if nanos < NANOS_PER_DAY.into() { 2 * i128::from(NANOS_PER_SECOND) } else { 0 };
    let (min, max) = (min - slack(min), max + slack(max));
    Some(if writer.hybrid_calendar { rebase_bounds(min, max) } else { (min, max) })
}
