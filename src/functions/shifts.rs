//! Moving dates and times: by days, by intervals, and between zones.

use std::sync::Arc;

use arrow::array::{AsArray, IntervalMonthDayNanoArray};
use arrow::datatypes::{DataType, IntervalMonthDayNano, IntervalMonthDayNanoType, TimeUnit};
use jiff::Timestamp;
use jiff::tz::{AmbiguousOffset, Offset, TimeZone, TimeZoneDatabase};

use super::arithmetic::on_counts;
use super::constants::MONTHS;
use super::dates::nanos_in;
use super::function::{Arguments, Course, Function, Refusal};
use super::given::Given;
use super::numbers::{gather, zip};
use crate::error::{Error, ErrorKind, Result};
use crate::filter::expr::Infix;
use crate::schema::calendar::{civil_from_days, days_from_civil};
use crate::schema::keys::{self, NANOS_PER_DAY, NANOS_PER_SECOND};

const SECONDS_IN_DAY: i64 = NANOS_PER_DAY / NANOS_PER_SECOND;

/// `+`, `-` and `*`, where a side is a date, a timestamp or an interval.
pub(super) fn on_times(infix: Infix, left: &Given, right: &Given) -> Option<Function> {
    let is_date = |side: &Given| side.instant() == Some(DataType::Date32);
    let (is_sum, is_difference) = (infix == Infix::Add, infix == Infix::Subtract);
    match (left.is_interval(), right.is_interval()) {
        (true, false) if infix == Infix::Multiply => scale(left, right, 0),
        (false, true) if infix == Infix::Multiply => scale(right, left, 1),
        _ if !is_sum && !is_difference => None,
        (false, true) => shift(infix, left, right, 0),
        (true, false) if is_sum => shift(infix, right, left, 1),
        (true, true) => {
            let duration = DataType::Duration(finer(&left.data_type, &right.data_type)?);
            Some(on_counts(infix, [duration.clone(), duration.clone()], duration))
        }
        _ if is_date(left) && right.integer().is_some() => {
            Some(on_days(infix, [DataType::Date32, DataType::Int64], DataType::Date32))
        }
        _ if is_sum && is_date(right) => Some(on_days(infix, [left.integer()?, DataType::Date32], DataType::Date32)),
        _ if is_difference && is_date(left) && is_date(right) => {
            Some(on_days(infix, [DataType::Date32, DataType::Date32], DataType::Int64))
        }
        _ if is_difference => {
            let (left, right) = (left.timestamp()?, right.timestamp()?);
            let unit = finer(&left, &right)?;
            Some(on_counts(infix, [in_unit(&left, unit), in_unit(&right, unit)], DataType::Duration(unit)))
        }
        _ => None,
    }
}

fn finer(left: &DataType, right: &DataType) -> Option<TimeUnit> {
    let unit = |own: &DataType| {
        if let DataType::Timestamp(unit, _) | DataType::Duration(unit) = own { Some(*unit) } else { None }
    };
    [unit(left)?, unit(right)?].into_iter().min_by_key(|&unit| keys::nanos_in(unit))
}

fn in_unit(timestamp: &DataType, unit: TimeUnit) -> DataType {
    DataType::Timestamp(unit, if let DataType::Timestamp(_, zone) = timestamp { zone.clone() } else { None })
}

/// `first` at `place`, and `second` at the other.
fn ordered(place: usize, first: DataType, second: DataType) -> [DataType; 2] {
    if place == 0 { [first, second] } else { [second, first] }
}

fn on_days(infix: Infix, parameters: [DataType; 2], result: DataType) -> Function {
    let function = Function::new(parameters, result.clone(), move |arguments| {
        let moved = |a: i64, b| if infix == Infix::Add { a.checked_add(b) } else { a.checked_sub(b) };
        zip(&arguments.counts(0)?, &arguments.counts(1)?, moved).narrowed(&result, arguments)
    });
    function.monotone().refusing(Refusal::Overflow)
}

/// `place` is that of the interval among the two arguments.
fn scale(interval: &Given, factor: &Given, place: usize) -> Option<Function> {
    let parameters = ordered(place, interval.data_type.clone(), factor.integer()?);
    if interval.data_type != MONTHS {
        return Some(on_counts(Infix::Multiply, parameters, interval.data_type.clone()));
    }
    let function = Function::new(parameters, MONTHS, move |arguments| {
        let factors = arguments.counts(1 - place)?;
        let scaled = |row| {
            times(intervals(arguments, place)[arguments.place(place, row)], factors[arguments.place(1 - place, row)])
        };
        let rows = (0..arguments.rows).map(|row| scaled(row).filter(|_| !arguments.is_null(row)));
        Ok(Arc::new(rows.collect::<IntervalMonthDayNanoArray>()))
    });
    Some(function.refusing(Refusal::Overflow))
}

/// The minus sign before an interval that has months.
pub(super) fn negate_months() -> Function {
    let function = Function::new([MONTHS], MONTHS, |arguments| {
        let intervals = arguments.arrays[0].as_primitive::<IntervalMonthDayNanoType>();
        Ok(Arc::new(intervals.iter().map(|interval| times(interval?, -1)).collect::<IntervalMonthDayNanoArray>()))
    });
    function.refusing(Refusal::Overflow)
}

fn intervals<'a>(arguments: &Arguments<'a>, place: usize) -> &'a [IntervalMonthDayNano] {
    arguments.arrays[place].as_primitive::<IntervalMonthDayNanoType>().values()
}

fn times(interval: IntervalMonthDayNano, factor: i64) -> Option<IntervalMonthDayNano> {
    let part = |count: i32| i32::try_from(factor.checked_mul(count.into())?).ok();
    Some(IntervalMonthDayNano::new(
        part(interval.months)?,
        part(interval.days)?,
        interval.nanoseconds.checked_mul(factor)?,
    ))
}

/// `place` is that of the date or timestamp among the two arguments.
fn shift(infix: Infix, instant: &Given, interval: &Given, place: usize) -> Option<Function> {
    let own = instant.timestamp()?;
    if interval.data_type != MONTHS {
        let unit = finer(&own, &interval.data_type)?;
        return Some(on_counts(
            infix,
            ordered(place, in_unit(&own, unit), DataType::Duration(unit)),
            in_unit(&own, unit),
        ));
    }
    let result = in_unit(&own, finer(&own, &DataType::Duration(TimeUnit::Microsecond))?);
    let (nanos, sign) = (nanos_in(&result)?, if infix == Infix::Add { 1 } else { -1 });
    let constant = interval.value().map(|value| value.as_primitive::<IntervalMonthDayNanoType>().value(0));
    let function = Function::new(ordered(place, result.clone(), MONTHS), result.clone(), move |arguments| {
        let moved = |count, interval| {
            let interval = times(interval, sign)?;
            add_months(count, interval.months.into(), nanos)?.checked_add(apart_from_months(interval, nanos)?)
        };
        zip(&arguments.counts(place)?, intervals(arguments, 1 - place), moved).finish(&result, arguments)
    });
    // The last days of a long month all land on the last day of a short one, each at its own time.
    let jumps = move |interval: IntervalMonthDayNano, result: i64| {
        let near =
            add_months(result.checked_sub(apart_from_months(interval, nanos)?)?, -i64::from(interval.months), nanos)?;
        let per_day = NANOS_PER_DAY / nanos;
        Some((-4..=5).filter_map(|days| (near.div_euclid(per_day) + days).checked_mul(per_day)).collect())
    };
    let course = match constant.and_then(|interval| times(interval, sign)) {
        Some(interval) => Course::Jumping(Box::new(move |result| jumps(interval, result).unwrap_or_default())),
        None => Course::Unknown,
    };
    Some(function.with_course(course).refusing(Refusal::Overflow))
}

fn apart_from_months(interval: IntervalMonthDayNano, nanos: i64) -> Option<i64> {
    (NANOS_PER_DAY / nanos).checked_mul(interval.days.into())?.checked_add(interval.nanoseconds / nanos)
}

/// A day that the new month lacks becomes its last.
fn add_months(count: i64, months: i64, nanos: i64) -> Option<i64> {
    let per_day = NANOS_PER_DAY / nanos;
    let days = count.div_euclid(per_day);
    let (year, month, day) = civil_from_days(days);
    let first_of = |month: i64| days_from_civil(month.div_euclid(12), month.rem_euclid(12) + 1, 1);
    let new_month = year * 12 + month - 1 + months;
    let new_days = (first_of(new_month) + day - 1).min(first_of(new_month + 1) - 1);
    i64::try_from(i128::from(count) + i128::from(new_days - days) * i128::from(per_day)).ok()
}

/// Takes a timestamp with a zone to the clock on the wall in `zone`, and one without from that clock to its instant.
pub(super) fn at_time_zone(value: &Given, zone: &Given) -> Result<Option<Function>> {
    let (Some(DataType::Timestamp(unit, own_zone)), Some(name)) = (value.timestamp(), zone.text_constant()) else {
        return Ok(None);
    };
    let rules = TimeZoneDatabase::bundled().get(name).map_err(|_| {
        Error::new(
            ErrorKind::InvalidFilter,
            format!("{name:?} is not a time zone. Name one like 'Europe/Oslo' or 'UTC'"),
        )
    })?;
    let (to_wall, per_second) = (own_zone.is_some(), NANOS_PER_SECOND / keys::nanos_in(unit));
    let result = DataType::Timestamp(unit, (!to_wall).then(|| "UTC".into()));
    let (zone, parameters) =
        (Arc::new(Zone { rules, to_wall }), [DataType::Timestamp(unit, own_zone), DataType::Utf8View]);
    let shared = zone.clone();
    let function = Function::new(parameters, result.clone(), move |arguments| {
        let (counts, mut days) = (arguments.counts(0)?, KnownDays::new(arguments.rows));
        let mut moved = |count: i64| count.checked_add(days.shift(&shared, count.div_euclid(per_second))? * per_second);
        let moved: Vec<_> = counts.iter().map(|&count| moved(count)).collect();
        gather(|| moved.iter().copied()).finish(&result, arguments)
    });
    let jumps = move |result: i64| {
        zone.changes_near(result.div_euclid(per_second))
            .into_iter()
            .filter_map(|second| second.checked_mul(per_second))
            .collect()
    };
    Ok(Some(function.with_course(Course::Jumping(Box::new(jumps))).refusing(Refusal::Overflow)))
}

struct Zone {
    rules: TimeZone,
    /// From instants to the clock on the wall, or else back.
    to_wall: bool,
}

impl Zone {
    /// The seconds to add. `None` beyond the years that zones are known for.
    fn shift(&self, second: i64) -> Option<i64> {
        let timestamp = Timestamp::from_second(second).ok()?;
        if self.to_wall {
            return Some(self.rules.to_offset(timestamp).seconds().into());
        }
        // A time that the clock skips is read as before the change, and one that it shows twice as the later.
        let offset = match self.rules.to_ambiguous_timestamp(Offset::UTC.to_datetime(timestamp)).offset() {
            AmbiguousOffset::Unambiguous { offset } => offset,
            AmbiguousOffset::Gap { before, .. } => before,
            AmbiguousOffset::Fold { after, .. } => after,
        };
        Some(-i64::from(offset.seconds()))
    }

    /// The seconds at which the shift changes, within a few days of `second`.
    fn changes_near(&self, second: i64) -> Vec<i64> {
        const REACH: i64 = 4 * SECONDS_IN_DAY;
        let from = Timestamp::from_second(second.saturating_sub(REACH)).into_iter();
        let changes = from.flat_map(|from| self.rules.following(from));
        let near = changes.take_while(|change| change.timestamp().as_second() <= second.saturating_add(REACH));
        near.map(|change| {
            change.timestamp().as_second() + if self.to_wall { 0 } else { change.offset().seconds().into() }
        })
        .collect()
    }
}

/// The shift on some days throughout which it stays the same, each in the place that its number leads to.
struct KnownDays(Vec<Option<(i64, i64)>>);

impl KnownDays {
    fn new(rows: usize) -> Self {
        Self(vec![None; rows.next_power_of_two().min(4096)])
    }

    fn shift(&mut self, zone: &Zone, second: i64) -> Option<i64> {
        let day = second.div_euclid(SECONDS_IN_DAY);
        let place = day as usize & (self.0.len() - 1);
        if let Some((_, shift)) = self.0[place].filter(|&(known, _)| known == day) {
            return Some(shift);
        }
        let shift = zone.shift(second)?;
        let ends = [day * SECONDS_IN_DAY, (day + 1) * SECONDS_IN_DAY - 1];
        if ends.into_iter().all(|end| zone.shift(end) == Some(shift)) {
            self.0[place] = Some((day, shift));
        }
        Some(shift)
    }
}
