//! Numbers, dates and times as text, read and written exactly.

use std::time::{Duration, SystemTime, UNIX_EPOCH};

use arrow::datatypes::i256;

use super::calendar::{civil_from_days, days_from_civil, write_clock, write_date, write_fraction};
use super::keys::{Clock, Converted, Domain, NANOS_PER_DAY, NANOS_PER_SECOND, REAL_GAP, Width, key};
use super::number::{Number, is_digits};
use crate::error::{Error, ErrorKind, Result};

/// NaN and the infinities.
pub(crate) fn parse_non_finite(text: &str) -> Option<f64> {
    text.parse().ok().filter(|_| !text.bytes().any(|byte| byte.is_ascii_digit()))
}

pub(crate) fn parse_boolean(text: &str) -> Option<bool> {
    match text.to_ascii_lowercase().as_str() {
        "true" | "t" | "1" => Some(true),
        "false" | "f" | "0" => Some(false),
        _ => None,
    }
}

fn field(text: &str, most_digits: usize) -> Option<i64> {
    (is_digits(text) && text.len() <= most_digits).then(|| text.parse().ok())?
}

/// `YYYY-MM-DD`, as days since 1970.
pub(crate) fn parse_date(text: &str) -> Option<i64> {
    let mut parts = text.strip_prefix(['-', '+']).unwrap_or(text).splitn(3, '-');
    let year = field(parts.next().filter(|year| year.len() >= 4)?, 12)? * if text.starts_with('-') { -1 } else { 1 };
    let (month, day) = (field(parts.next()?, 2)?, field(parts.next()?, 2)?);
    let days = days_from_civil(year, month, day);
    (civil_from_days(days) == (year, month, day)).then_some(days)
}

/// `YYYYMM`, and perhaps `DD`, `HH`, `MM` and `SS` after it, as seconds since 1970.
pub(crate) fn parse_compact_time(text: &str) -> Option<i64> {
    if !is_digits(text) || !matches!(text.len(), 6 | 8 | 10 | 12 | 14) {
        return None;
    }
    let part =
        |start: usize, absent: i64| text.get(start..start + 2).map_or(Some(absent), |digits| digits.parse().ok());
    let (year, month, day) = (text[..4].parse().ok()?, part(4, 1)?, part(6, 1)?);
    let (hour, minute, second) = (part(8, 0)?, part(10, 0)?, part(12, 0)?);
    let days = days_from_civil(year, month, day);
    // In any other length, a far year is more likely a count of some unit.
    let is_likely = text.len() == 8 || (1900..2200).contains(&year);
    let is_valid = civil_from_days(days) == (year, month, day) && hour < 24 && minute < 60 && second < 60;
    (is_likely && is_valid).then_some(days * 86_400 + hour * 3600 + minute * 60 + second)
}

/// Thirty-two hex digits in either case, with or without dashes.
pub(crate) fn parse_uuid(text: &str) -> Option<[u8; 16]> {
    let digits = text.replace('-', "");
    let is_valid = digits.len() == 32 && digits.bytes().all(|byte| byte.is_ascii_hexdigit());
    u128::from_str_radix(&digits, 16).ok().filter(|_| is_valid).map(u128::to_be_bytes)
}

pub(crate) fn format_uuid(bytes: &[u8; 16]) -> String {
    let digits = format!("{:032x}", u128::from_be_bytes(*bytes));
    [&digits[..8], &digits[8..12], &digits[12..16], &digits[16..20], &digits[20..]].join("-")
}

/// `HH:MM[:SS[.fraction]]`, as the nanoseconds not above it.
fn parse_clock(text: &str, hour_digits: usize) -> Option<Converted> {
    let mut parts = text.splitn(3, ':');
    let (hour, minute, seconds) =
        (field(parts.next()?, hour_digits)?, field(parts.next()?, 2)?, parts.next().unwrap_or("0"));
    let (second, fraction) = seconds.split_once('.').unwrap_or((seconds, "0"));
    let second = field(second, 2).filter(|&second| second < 60 && minute < 60 && is_digits(fraction))?;
    let nanos = Number::parse(&format!("0.{fraction}"))?.floor(9);
    Some(Converted { key: key(hour * 3600 + minute * 60 + second) * key(NANOS_PER_SECOND) + nanos.key, ..nanos })
}

fn parse_time_of_day(text: &str) -> Option<Converted> {
    parse_clock(text, 2).filter(|time| time.key <= key(NANOS_PER_DAY))
}

/// A date, perhaps with a time and an offset from UTC.
fn parse_instant(text: &str) -> Option<Converted> {
    let (date, rest) = text.split_once([' ', 'T', 't']).unwrap_or((text, "00:00"));
    let (time, zone) = rest.split_at(rest.find(['+', '-', 'Z', 'z', 'U']).unwrap_or(rest.len()));
    let offset = match zone {
        "" | "Z" | "z" | "UTC" => 0,
        _ => {
            let digits = zone.strip_prefix(['+', '-'])?;
            let (hours, minutes) = match digits.split_once(':') {
                Some(parts) => parts,
                None if digits.len() <= 2 => (digits, "0"),
                None => digits.split_at_checked(digits.len() - 2)?,
            };
            let (hours, minutes) =
                (field(hours, 2).filter(|&hours| hours < 24)?, field(minutes, 2).filter(|&minutes| minutes < 60)?);
            (hours * 60 + minutes) * if zone.starts_with('-') { -60 } else { 60 }
        }
    };
    let time = parse_time_of_day(time.trim())?;
    Some(Converted {
        key: key(parse_date(date)?) * key(NANOS_PER_DAY) + time.key - key(offset * NANOS_PER_SECOND),
        ..time
    })
}

/// Reads a date or a timestamp as a filter does. Without an offset it is in UTC.
///
/// ```
/// use std::time::{Duration, UNIX_EPOCH};
///
/// assert_eq!(unionscan::parse_time("1970-01-01 02:00:05+02:00")?, UNIX_EPOCH + Duration::from_secs(5));
/// # Ok::<(), unionscan::Error>(())
/// ```
pub fn parse_time(text: &str) -> Result<SystemTime> {
    let parse = || {
        let nanos = parse_instant(text.trim())?.key.to_i128()?;
        let (seconds, rest) = (nanos.unsigned_abs() / 1_000_000_000, nanos.unsigned_abs() % 1_000_000_000);
        let span = Duration::new(seconds.try_into().ok()?, rest as u32);
        if nanos < 0 { UNIX_EPOCH.checked_sub(span) } else { UNIX_EPOCH.checked_add(span) }
    };
    parse().ok_or_else(|| {
        let known = "2026-01-09, 2026-01-09T14:30:00 or 2026-01-09T14:30:00+02:00";
        Error::new(ErrorKind::InvalidArgument, format!("{text:?} is not a time. Times are written like {known}"))
    })
}

pub(crate) fn nanos_since_1970(time: SystemTime) -> i128 {
    time.duration_since(UNIX_EPOCH)
        .map_or_else(|before| -(before.duration().as_nanos() as i128), |after| after.as_nanos() as i128)
}

/// `1.5s`, `20ms`, `3h` or `[-]HH:MM:SS`. A bare number counts units of `unit` nanoseconds.
fn parse_duration(text: &str, unit: i64) -> Option<Converted> {
    if text.contains(':') {
        let Some(length) = text.strip_prefix('-') else { return parse_clock(text, 12) };
        return parse_clock(length, 12).map(|length| Converted { key: -length.key - key(!length.exact), ..length });
    }
    let (count, suffix) = text.split_at(text.trim_end_matches(char::is_alphabetic).len());
    let (scale, factor) = match suffix {
        "" => (unit.ilog10() as i8, 1),
        "ns" => (0, 1),
        "us" => (3, 1),
        "ms" => (6, 1),
        "s" => (9, 1),
        "min" => (9, 60),
        "h" => (9, 3600),
        "d" => (9, 86_400),
        _ => return None,
    };
    let count = Number::parse(count.trim())?.floor(scale);
    Some(Converted { key: count.key.checked_mul(key(factor)).filter(|_| count.exact || factor == 1)?, ..count })
}

/// The nanoseconds not above what `text` says. `unit` is what a bare duration counts.
pub(crate) fn parse_temporal(text: &str, clock: Clock, unit: i64) -> Option<Converted> {
    match clock {
        Clock::Instant => parse_instant(text.trim()),
        Clock::TimeOfDay => parse_time_of_day(text.trim()),
        Clock::Duration => parse_duration(text.trim(), unit),
    }
}

/// Reads text as an explicit cast does, rounding like [`Domain::convert`].
pub(crate) fn parse_key(text: &str, domain: Domain) -> Option<i256> {
    let text = text.trim();
    Some(match domain {
        Domain::Boolean => key(parse_boolean(text)?),
        Domain::Decimal { scale } => Number::parse(text)?.round(scale).key,
        Domain::Float(width) => match parse_non_finite(text) {
            Some(value) => key(width.key_of(value)),
            None => Number::parse(text)?.to_float(width).key,
        },
        Domain::Temporal(clock, unit) => {
            Domain::Temporal(clock, 1).convert(parse_temporal(text, clock, unit)?.key, domain).key
        }
        Domain::Real => return None,
    })
}

/// The value that a partition's string stands for.
pub(crate) fn spelled_key(text: &[u8], domain: Domain) -> Option<i256> {
    parse_key(str::from_utf8(text).ok()?, domain)
}

/// Whether [`parse_key`] would lose some of `text`. A fraction's nearest float counts as the fraction itself.
pub(crate) fn would_round(text: &str, domain: Domain) -> bool {
    let exact = match domain {
        Domain::Decimal { scale } => Number::parse(text).map(|number| number.floor(scale).exact),
        Domain::Float(width) => {
            Number::parse(text).filter(|number| number.exponent >= 0).map(|number| number.to_float(width).exact)
        }
        Domain::Temporal(clock, unit) => parse_temporal(text, clock, unit)
            .map(|nanos| nanos.exact && Domain::Temporal(clock, 1).convert(nanos.key, domain).exact),
        Domain::Boolean => Some(parse_boolean(text).is_some()),
        Domain::Real => None,
    };
    exact == Some(false)
}

pub(crate) fn format_float(value: f64, width: Width) -> String {
    match width {
        _ if value.is_infinite() => if value > 0.0 { "Infinity" } else { "-Infinity" }.into(),
        Width::Double => format!("{value:?}"),
        _ => format!("{:?}", value as f32),
    }
}

/// As SQL has it: a space before the time of day, and no zeros at the end of a fraction.
fn format_time(nanos: i128, clock: Clock, unit: i64) -> String {
    let mut text = Vec::new();
    if clock == Clock::Instant {
        write_date(nanos.div_euclid(NANOS_PER_DAY.into()).clamp(-1 << 55, 1 << 55) as i64, &mut text);
        if unit != NANOS_PER_DAY {
            text.push(b' ');
            write_nanos(nanos.rem_euclid(NANOS_PER_DAY.into()).unsigned_abs(), &mut text);
        }
    } else {
        text.extend((nanos < 0).then_some(b'-'));
        write_nanos(nanos.unsigned_abs(), &mut text);
    }
    String::from_utf8(text).expect("it is ASCII")
}

fn write_nanos(nanos: u128, out: &mut Vec<u8>) {
    let seconds = nanos / NANOS_PER_SECOND as u128;
    write_clock(seconds / 3600, (seconds % 3600) as u16, out);
    write_fraction::<1>((nanos % NANOS_PER_SECOND as u128) as u32, out);
}

/// A key's value, as text that reads back to it.
pub(crate) fn format_key(value: i256, domain: Domain) -> String {
    match domain {
        Domain::Boolean => (value != i256::ZERO).to_string(),
        Domain::Decimal { scale: 0 } => value.to_string(),
        Domain::Decimal { scale: scale @ ..0 } => format!("{value}e{}", -i32::from(scale)),
        Domain::Decimal { scale } => {
            let digits = format!("{:0>1$}", value.wrapping_abs().to_string(), scale as usize + 1);
            let (whole, fraction) = digits.split_at(digits.len() - scale as usize);
            format!("{}{whole}.{fraction}", if value.is_negative() { "-" } else { "" })
        }
        Domain::Float(width) => format_float(width.value_of(value.as_i128() as i64), width),
        Domain::Real => match (
            Width::Double.value_of((value.as_i128() >> REAL_GAP) as i64),
            value.as_i128() & ((1 << REAL_GAP) - 1),
        ) {
            (below, gap) if gap != 0 && (2f64.powi(53)..1e30).contains(&below.abs()) => {
                (below as i128 + gap).to_string()
            }
            (below, _) => format_float(below, Width::Double),
        },
        Domain::Temporal(clock, unit) => {
            let nanos = value.clamp(key(-1i128 << 101), key(1i128 << 101)).as_i128().saturating_mul(unit.into());
            format_time(nanos, clock, unit)
        }
    }
}

/// The start of a value, for a message.
pub(crate) fn quoted(value: &[u8]) -> String {
    let head = &value[..value.len().min(60)];
    let more = if head.len() < value.len() { "…" } else { "" };
    str::from_utf8(head).map_or_else(
        |_| format!("\"{}{more}\"", head.escape_ascii()),
        |text| format!("\"{}{more}\"", text.escape_debug()),
    )
}
