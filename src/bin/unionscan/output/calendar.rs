//! Dates, times and durations as ISO 8601 text, over the whole range of a 64-bit count.

use jiff::Timestamp;
use jiff::tz::Offset;
use unionscan::arrow::datatypes::TimeUnit;

const SECONDS_PER_DAY: i64 = 86_400;
/// The Gregorian calendar repeats every 400 years.
const DAYS_PER_CYCLE: i64 = 146_097;

pub fn date(days: i64, out: &mut Vec<u8>) {
    // The library stops at year 9999 and files hold later ones, so it is given only the day within a cycle.
    let (cycles, day) = (days.div_euclid(DAYS_PER_CYCLE), days.rem_euclid(DAYS_PER_CYCLE));
    let midnight = Timestamp::from_second(day * SECONDS_PER_DAY).expect("it lies between 1970 and 2370");
    let date = Offset::UTC.to_datetime(midnight).date();
    let year = 400 * cycles + i64::from(date.year());
    match year {
        ..0 => out.push(b'-'),
        10_000.. => out.push(b'+'),
        _ => {}
    }
    digits(year.unsigned_abs(), 4, out);
    two_digits(b'-', date.month() as u64, out);
    two_digits(b'-', date.day() as u64, out);
}

pub fn timestamp(count: i64, unit: TimeUnit, out: &mut Vec<u8>) {
    let per_day = SECONDS_PER_DAY * per_second(unit) as i64;
    date(count.div_euclid(per_day), out);
    out.push(b'T');
    time(count.rem_euclid(per_day), unit, out);
}

pub fn time(count: i64, unit: TimeUnit, out: &mut Vec<u8>) {
    let seconds = signed_seconds(count, unit, out);
    digits(seconds / 3600, 2, out);
    two_digits(b':', seconds / 60 % 60, out);
    two_digits(b':', seconds % 60, out);
    fraction(count, unit, out);
}

pub fn duration(count: i64, unit: TimeUnit, out: &mut Vec<u8>) {
    let seconds = signed_seconds(count, unit, out);
    out.extend_from_slice(b"PT");
    digits(seconds, 1, out);
    fraction(count, unit, out);
    out.push(b'S');
}

/// Writes any minus sign, and returns the whole seconds.
fn signed_seconds(count: i64, unit: TimeUnit, out: &mut Vec<u8>) -> u64 {
    out.extend((count < 0).then_some(b'-'));
    count.unsigned_abs() / per_second(unit)
}

/// Nothing, or the fewest of 3, 6 and 9 digits that are exact.
fn fraction(count: i64, unit: TimeUnit, out: &mut Vec<u8>) {
    let nanoseconds = count.unsigned_abs() % per_second(unit) * (1_000_000_000 / per_second(unit));
    if nanoseconds > 0 {
        out.push(b'.');
        digits(nanoseconds, 9, out);
        while out.ends_with(b"000") {
            out.truncate(out.len() - 3);
        }
    }
}

fn per_second(unit: TimeUnit) -> u64 {
    match unit {
        TimeUnit::Second => 1,
        TimeUnit::Millisecond => 1_000,
        TimeUnit::Microsecond => 1_000_000,
        TimeUnit::Nanosecond => 1_000_000_000,
    }
}

fn digits(number: u64, at_least: usize, out: &mut Vec<u8>) {
    let mut buffer = itoa::Buffer::new();
    let text = buffer.format(number);
    out.resize(out.len() + at_least.saturating_sub(text.len()), b'0');
    out.extend_from_slice(text.as_bytes());
}

fn two_digits(separator: u8, number: u64, out: &mut Vec<u8>) {
    out.extend_from_slice(&[separator, b'0' + (number / 10) as u8, b'0' + (number % 10) as u8]);
}

#[cfg(test)]
mod tests {
    use unionscan::arrow::temporal_conversions::date32_to_datetime;

    #[test]
    fn dates_agree_with_arrow() {
        for days in (-1000..150_000).chain((-90_000_000..90_000_000).step_by(9973)) {
            let mut text = Vec::new();
            super::date(days.into(), &mut text);
            assert_eq!(String::from_utf8(text).unwrap(), date32_to_datetime(days).unwrap().date().to_string());
        }
    }
}
