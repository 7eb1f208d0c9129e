//! Dates, times and durations as ISO 8601 text.

use std::io::Write;

use arrow::datatypes::TimeUnit;
use jiff::Timestamp;

use super::numbers::eight_digits;
use super::style::Style;
use crate::schema::calendar::{civil_from_days, days_from_civil, write_clock, write_date, write_fraction};

const SECONDS_PER_DAY: i64 = 86_400;
const FIRST_DAY_OF_YEAR_ZERO: i64 = days_from_civil(0, 1, 1);
const FIRST_DAY_OF_FIVE_DIGITS: i64 = days_from_civil(10_000, 1, 1);

#[inline(always)]
pub fn date(days: i64, out: &mut Vec<u8>) {
    if (FIRST_DAY_OF_YEAR_ZERO..FIRST_DAY_OF_FIVE_DIGITS).contains(&days) {
        let (year, month, day) = civil_from_days(days);
        let [a, b, c, d, e, f, g, h] = eight_digits((year * 10_000 + month * 100 + day) as u64);
        return out.extend_from_slice(&[a, b, c, d, b'-', e, f, b'-', g, h]);
    }
    out.extend((days >= FIRST_DAY_OF_FIVE_DIGITS).then_some(b'+'));
    write_date(days, out);
}

#[inline(always)]
pub fn timestamp(count: i64, unit: TimeUnit, out: &mut Vec<u8>) {
    let per_day = SECONDS_PER_DAY * per_second(unit) as i64;
    date(count.div_euclid(per_day), out);
    out.push(b'T');
    time(count.rem_euclid(per_day), unit, out);
}

/// A timestamp with the digits, and in the zone, that were asked for.
pub fn styled(count: i64, unit: TimeUnit, is_zoned: bool, style: &Style, out: &mut Vec<u8>) {
    let per_second = per_second(unit) as i64;
    let (second, part) = (count.div_euclid(per_second), count.rem_euclid(per_second));
    // Beyond the years that zones are known for, it stays in UTC.
    let zone = style.zone.as_ref().filter(|_| is_zoned).zip(Timestamp::from_second(second).ok());
    let offset = zone.map(|(zone, instant)| i64::from(zone.to_offset(instant).seconds()));
    timestamp(second + offset.unwrap_or(0), TimeUnit::Second, out);
    match style.digits.map(u32::from) {
        None => fraction(part, unit, out),
        Some(0) => {}
        Some(digits) => {
            let shown = part * (1_000_000_000 / per_second) / 10i64.pow(9 - digits);
            _ = write!(out, ".{shown:0width$}", width = digits as usize);
        }
    }
    match offset {
        Some(offset) => {
            out.push(if offset < 0 { b'-' } else { b'+' });
            time(offset.abs(), TimeUnit::Second, out);
            out.truncate(out.len() - if offset % 60 == 0 { ":00".len() } else { 0 });
        }
        None => out.extend(is_zoned.then_some(b'Z')),
    }
}

#[inline(always)]
pub fn time(count: i64, unit: TimeUnit, out: &mut Vec<u8>) {
    let seconds = signed_seconds(count, unit, out);
    if seconds < SECONDS_PER_DAY as u64 {
        let mut text = eight_digits(seconds / 3600 * 1_000_000 + seconds / 60 % 60 * 1000 + seconds % 60);
        (text[2], text[5]) = (b':', b':');
        out.extend_from_slice(&text);
    } else {
        write_clock(seconds / 3600, (seconds % 3600) as u16, out);
    }
    fraction(count, unit, out);
}

pub fn duration(count: i64, unit: TimeUnit, out: &mut Vec<u8>) {
    let seconds = signed_seconds(count, unit, out);
    out.extend_from_slice(b"PT");
    out.extend_from_slice(itoa::Buffer::new().format(seconds).as_bytes());
    fraction(count, unit, out);
    out.push(b'S');
}

/// Writes any minus sign, and returns the whole seconds.
#[inline(always)]
fn signed_seconds(count: i64, unit: TimeUnit, out: &mut Vec<u8>) -> u64 {
    out.extend((count < 0).then_some(b'-'));
    count.unsigned_abs() / per_second(unit)
}

/// Nothing, or the fewest of 3, 6 and 9 digits that are exact.
#[inline(always)]
fn fraction(count: i64, unit: TimeUnit, out: &mut Vec<u8>) {
    let nanoseconds = count.unsigned_abs() % per_second(unit) * (1_000_000_000 / per_second(unit));
    if nanoseconds == 0 || !nanoseconds.is_multiple_of(1000) {
        return write_fraction::<3>(nanoseconds as u32, out);
    }
    let mut text = eight_digits(nanoseconds / 100);
    text[0] = b'.';
    let end = out.len() + if nanoseconds.is_multiple_of(1_000_000) { ".123".len() } else { ".123456".len() };
    out.extend_from_slice(&text);
    out.truncate(end);
}

#[inline(always)]
fn per_second(unit: TimeUnit) -> u64 {
    match unit {
        TimeUnit::Second => 1,
        TimeUnit::Millisecond => 1_000,
        TimeUnit::Microsecond => 1_000_000,
        TimeUnit::Nanosecond => 1_000_000_000,
    }
}

#[cfg(test)]
mod tests {
    use arrow::temporal_conversions::date32_to_datetime;

    #[test]
    fn dates_agree_with_arrow() {
        for days in (-1000..150_000).chain((-90_000_000..90_000_000).step_by(9973)) {
            let mut text = Vec::new();
            super::date(days.into(), &mut text);
            assert_eq!(String::from_utf8(text).unwrap(), date32_to_datetime(days).unwrap().date().to_string());
        }
    }
}
