//! The parts of dates and times, and building them from parts. All are in UTC.

use arrow::datatypes::{DataType, TimeUnit};
use unionscan_kernels::recycle;

use super::function::{Arguments, Course, Function, Refusal};
use super::given::{Given, TIMESTAMP};
use super::numbers::{Column, gather, map};
use crate::error::Result;
use crate::schema::calendar::{civil_from_days, days_from_civil};
use crate::schema::interval::Unit;
use crate::schema::keys::{Clock, Domain, Keys, NANOS_PER_DAY, NANOS_PER_SECOND};

/// 1970 began on a Thursday, three days after a Monday.
const DAYS_AFTER_MONDAY: i64 = 3;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Part {
    /// The number of this unit in the next larger one.
    Of(Unit),
    /// From 0 for Sunday.
    DayOfWeek,
    /// From 1 for Monday.
    IsoDayOfWeek,
    DayOfYear,
    /// Seconds since 1970.
    Epoch,
}

impl Part {
    pub fn named(name: &str) -> Option<Self> {
        match name.to_ascii_lowercase().as_str() {
            "dayofweek" | "dow" | "weekday" => Some(Self::DayOfWeek),
            "isodow" => Some(Self::IsoDayOfWeek),
            "dayofyear" | "doy" => Some(Self::DayOfYear),
            "dayofmonth" => Some(Self::Of(Unit::DAY)),
            "epoch" => Some(Self::Epoch),
            _ => Unit::named(name).map(Self::Of),
        }
    }

    /// The unit within which it stays the same.
    fn step(self) -> Unit {
        match self {
            Self::Of(unit) => unit,
            _ => Unit::DAY,
        }
    }
}

/// The nanoseconds in one count of a date, a time or a duration.
pub(super) fn nanos_in(data_type: &DataType) -> Option<i64> {
    if let Domain::Temporal(_, nanos) = Keys::of(data_type)?.domain { Some(nanos) } else { None }
}

/// Dividing by a constant is several times as quick, so the usual divisors have loops of their own.
pub(super) fn floor_each(values: &[i64], divisor: i64) -> Vec<i64> {
    macro_rules! by {
        ($($constant:literal),+) => {
            match divisor {
                $($constant => recycle::collect(values.iter().map(|value| value.div_euclid($constant))),)+
                _ => recycle::collect(values.iter().map(|value| value.div_euclid(divisor))),
            }
        };
    }
    by!(1, 1000, 1_000_000, 1_000_000_000, 86_400_000, 86_400_000_000, 86_400_000_000_000)
}

/// The first count of the unit that `count` lies in, `later` units on. `None` if 64 bits do not hold it.
fn start_of(unit: Unit, later: i64, count: i64, nanos: i64) -> Option<i64> {
    let per_day = NANOS_PER_DAY / nanos;
    match unit {
        Unit::Months(months) => {
            let (year, month, _) = civil_from_days(count.div_euclid(per_day));
            let first = ((year * 12 + month - 1).div_euclid(months) + later) * months;
            days_from_civil(first.div_euclid(12), first.rem_euclid(12) + 1, 1).checked_mul(per_day)
        }
        Unit::WEEK => {
            let weeks = (count.div_euclid(per_day) + DAYS_AFTER_MONDAY).div_euclid(7) + later;
            (weeks * 7 - DAYS_AFTER_MONDAY).checked_mul(per_day)
        }
        Unit::Nanos(length) => {
            let counts = (length / nanos).max(1);
            count.div_euclid(counts).checked_add(later)?.checked_mul(counts)
        }
    }
}

fn starting_anew_each(unit: Unit, nanos: i64) -> Course {
    Course::Cyclic(Box::new(move |count| start_of(unit, 1, count, nanos)))
}

/// `before` are the parameters ahead of the date or time, which is the last.
pub(super) fn part(part: Part, before: &[DataType], value: &Given) -> Option<Function> {
    let is_of_clock = matches!(part.step(), Unit::Nanos(length) if length < NANOS_PER_DAY);
    let own = match Keys::of(value.meant()).map(|keys| keys.domain) {
        Some(Domain::Temporal(Clock::TimeOfDay, _)) if is_of_clock || part == Part::Epoch => value.meant().clone(),
        Some(Domain::Temporal(Clock::Duration, _)) if part == Part::Epoch => value.meant().clone(),
        _ => value.instant()?,
    };
    let (nanos, last, parameters) = (nanos_in(&own)?, before.len(), [before, &[own]].concat());
    if part == Part::Epoch {
        let (seconds, per_second) =
            ((nanos / NANOS_PER_SECOND).max(1) as f64, (NANOS_PER_SECOND / nanos).max(1) as f64);
        let kernel = move |arguments: &Arguments<'_>| {
            map(&arguments.counts(last)?, |count| Some(count as f64 * seconds / per_second))
                .finish(&DataType::Float64, arguments)
        };
        return Some(Function::new(parameters, DataType::Float64, kernel).monotone());
    }
    let function = Function::new(parameters, DataType::Int64, move |arguments| {
        let counts = arguments.counts(last)?;
        let column = match part.step() {
            Unit::Nanos(length) if is_of_clock => clock_part(&counts, nanos, length),
            _ => calendar_part(&floor_each(&counts, NANOS_PER_DAY / nanos), part),
        };
        column.finish(&DataType::Int64, arguments)
    });
    Some(if part == Part::Of(Unit::YEAR) {
        function.monotone()
    } else {
        function.with_course(starting_anew_each(part.step(), nanos))
    })
}

/// A part of `length` nanoseconds. Those of a second count from the start of the minute.
fn clock_part(counts: &[i64], nanos: i64, length: i64) -> Column<i64> {
    const SECONDS_IN_DAY: i64 = NANOS_PER_DAY / NANOS_PER_SECOND;
    if nanos == NANOS_PER_DAY {
        return map(counts, |_| Some(0));
    }
    let seconds = || floor_each(counts, NANOS_PER_SECOND / nanos);
    match Unit::Nanos(length) {
        Unit::HOUR => map(&seconds(), |second| Some(second.rem_euclid(SECONDS_IN_DAY) / 3600)),
        Unit::MINUTE => map(&seconds(), |second| Some(second.rem_euclid(3600) / 60)),
        _ => map(counts, |count| Some(count.rem_euclid(60 * NANOS_PER_SECOND / nanos) * nanos / length)),
    }
}

fn calendar_part(days: &[i64], part: Part) -> Column<i64> {
    let after_monday = |day: i64| (day + DAYS_AFTER_MONDAY).rem_euclid(7);
    let after_new_year = |day: i64| day - days_from_civil(civil_from_days(day).0, 1, 1);
    match part {
        Part::Of(Unit::YEAR) => map(days, |day| Some(civil_from_days(day).0)),
        Part::Of(Unit::QUARTER) => map(days, |day| Some((civil_from_days(day).1 + 2) / 3)),
        Part::Of(Unit::MONTH) => map(days, |day| Some(civil_from_days(day).1)),
        // An ISO week belongs to the year of its Thursday.
        Part::Of(Unit::WEEK) => map(days, |day| Some(after_new_year(day - after_monday(day) + 3) / 7 + 1)),
        Part::DayOfWeek => map(days, |day| Some((after_monday(day) + 1) % 7)),
        Part::IsoDayOfWeek => map(days, |day| Some(after_monday(day) + 1)),
        Part::DayOfYear => map(days, |day| Some(after_new_year(day) + 1)),
        _ => map(days, |day| Some(civil_from_days(day).2)),
    }
}

/// `date_trunc`
pub(super) fn truncate(unit: Unit, value: &Given) -> Option<Function> {
    let own = value.timestamp()?;
    let nanos = nanos_in(&own)?;
    let function = Function::new([DataType::Utf8View, own.clone()], own.clone(), move |arguments| {
        map(&arguments.counts(1)?, |count| start_of(unit, 0, count, nanos)).finish(&own, arguments)
    });
    Some(function.monotone().refusing(Refusal::Overflow))
}

/// The cast of a timestamp to a time.
pub(super) fn time_of_day(from: DataType, to: DataType) -> Option<Function> {
    let (nanos, to_nanos) = (nanos_in(&from)?, nanos_in(&to)?);
    let function = Function::new([from], to.clone(), move |arguments| {
        map(&arguments.counts(0)?, |count| Some(count.rem_euclid(NANOS_PER_DAY / nanos) * nanos / to_nanos))
            .narrowed(&to, arguments)
    });
    Some(function.with_course(starting_anew_each(Unit::DAY, nanos)))
}

pub(super) fn make_date(parts: &[Given]) -> Option<Function> {
    let [year, month, day] = parts else { return None };
    let kernel = |arguments: &Arguments<'_>| -> Result<_> {
        let parts = [arguments.counts(0)?, arguments.counts(1)?, arguments.counts(2)?];
        let date = |row| {
            let [year, month, day] = [0, 1, 2].map(|part| parts[part][arguments.place(part, row)]);
            let is_near = i32::try_from(year).is_ok() && (1..=12).contains(&month) && (1..=31).contains(&day);
            is_near
                .then(|| days_from_civil(year, month, day))
                .filter(|&days| day <= 28 || civil_from_days(days).2 == day)
        };
        gather(|| (0..arguments.rows).map(date)).narrowed(&DataType::Date32, arguments)
    };
    Some(
        Function::new([year.integer()?, month.integer()?, day.integer()?], DataType::Date32, kernel)
            .refusing(Refusal::NoSuchDate),
    )
}

/// From milliseconds since 1970 to a timestamp, or back.
pub(super) fn epoch_ms(value: &Given) -> Option<Function> {
    let function = match value.integer() {
        Some(integer) => Function::new([integer], TIMESTAMP, |arguments| {
            map(&arguments.counts(0)?, |millis| millis.checked_mul(1000)).finish(&TIMESTAMP, arguments)
        }),
        None => {
            let zone = if let DataType::Timestamp(_, zone) = value.instant()? { zone } else { None };
            Function::new([DataType::Timestamp(TimeUnit::Millisecond, zone)], DataType::Int64, |arguments| {
                map(&arguments.counts(0)?, Some).finish(&DataType::Int64, arguments)
            })
        }
    };
    Some(function.monotone().refusing(Refusal::Overflow))
}
