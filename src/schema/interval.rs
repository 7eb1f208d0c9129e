//! Lengths of time as SQL spells them, and the units of the calendar.

use super::keys::{Clock, NANOS_PER_DAY, NANOS_PER_SECOND, key};
use super::number::Number;
use super::text::parse_temporal;

/// A unit that is so many months or so many nanoseconds.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Unit {
    Months(i64),
    Nanos(i64),
}

impl Unit {
    pub const YEAR: Self = Self::Months(12);
    pub const QUARTER: Self = Self::Months(3);
    pub const MONTH: Self = Self::Months(1);
    pub const WEEK: Self = Self::Nanos(7 * NANOS_PER_DAY);
    pub const DAY: Self = Self::Nanos(NANOS_PER_DAY);
    pub const HOUR: Self = Self::Nanos(3600 * NANOS_PER_SECOND);
    pub const MINUTE: Self = Self::Nanos(60 * NANOS_PER_SECOND);
    pub const SECOND: Self = Self::Nanos(NANOS_PER_SECOND);
    pub const MILLISECOND: Self = Self::Nanos(1_000_000);
    pub const MICROSECOND: Self = Self::Nanos(1000);

    pub fn named(name: &str) -> Option<Self> {
        Some(match name.to_ascii_lowercase().as_str() {
            "year" | "years" | "y" | "yr" | "yrs" => Self::YEAR,
            "quarter" | "quarters" => Self::QUARTER,
            "month" | "months" | "mon" | "mons" => Self::MONTH,
            "week" | "weeks" | "w" => Self::WEEK,
            "day" | "days" | "d" => Self::DAY,
            "hour" | "hours" | "h" | "hr" | "hrs" => Self::HOUR,
            "minute" | "minutes" | "m" | "min" | "mins" => Self::MINUTE,
            "second" | "seconds" | "s" | "sec" | "secs" => Self::SECOND,
            "millisecond" | "milliseconds" | "ms" => Self::MILLISECOND,
            "microsecond" | "microseconds" | "us" => Self::MICROSECOND,
            "nanosecond" | "nanoseconds" | "ns" => Self::Nanos(1),
            _ => return None,
        })
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct Interval {
    pub months: i32,
    pub nanos: i128,
}

impl Interval {
    /// Counts with their units, and perhaps `HH:MM:SS`: `1 month 2 days`, `1.5h`, `2 days 03:00:00`.
    pub fn parse(text: &str) -> Option<Self> {
        let (mut whole, mut rest) = (Self::default(), text.trim());
        loop {
            let (count, after) =
                rest.split_at(rest.find(|c: char| c.is_alphabetic() || c == ' ').unwrap_or(rest.len()));
            let after = after.trim_start();
            let (unit, after) = after.split_at(after.find(|c: char| !c.is_alphabetic()).unwrap_or(after.len()));
            let part =
                if count.contains(':') && unit.is_empty() { Self::of_clock(count) } else { Self::of(count, unit) }?;
            whole =
                Self { months: whole.months.checked_add(part.months)?, nanos: whole.nanos.checked_add(part.nanos)? };
            rest = after.trim_start();
            if rest.is_empty() {
                return Some(whole).filter(|whole| i64::try_from(whole.nanos / 1000).is_ok());
            }
        }
    }

    fn of_clock(text: &str) -> Option<Self> {
        let nanos = parse_temporal(text, Clock::Duration, 1).filter(|nanos| nanos.exact)?;
        Some(Self { months: 0, nanos: nanos.key.to_i128()? })
    }

    /// `None` unless it comes to whole months or whole nanoseconds.
    fn of(count: &str, unit: &str) -> Option<Self> {
        const BILLION: i128 = 1_000_000_000;
        let (billionths, unit) = (Number::parse(count)?.floor(9), Unit::named(unit)?);
        let (Unit::Months(factor) | Unit::Nanos(factor)) = unit;
        let product = billionths.key.checked_mul(key(factor))?.to_i128()?;
        let whole = (billionths.exact && product % BILLION == 0).then_some(product / BILLION)?;
        Some(match unit {
            Unit::Months(_) => Self { months: whole.try_into().ok()?, nanos: 0 },
            Unit::Nanos(_) => Self { months: 0, nanos: whole },
        })
    }

    /// Compared with a duration, a month is 30 days.
    pub fn total_nanos(self) -> i128 {
        i128::from(self.months) * 30 * i128::from(NANOS_PER_DAY) + self.nanos
    }
}
