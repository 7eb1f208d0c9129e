//! Days and clock times as text, over the whole range of a 64-bit count, where date libraries stop at year 9999.
//!
//! The command's output includes this file too, so it imports nothing of the library.

/// The Gregorian calendar repeats every 400 years.
const DAYS_IN_CYCLE: i64 = 146_097;
/// From March 1 of year 0 to 1970. Years start in March here, so that the leap day comes last.
const DAYS_BEFORE_1970: i64 = 719_468;

/// Days since 1970 in the proleptic Gregorian calendar. A day past its month's end runs on into the next.
pub(crate) const fn days_from_civil(year: i64, month: i64, day: i64) -> i64 {
    let (year, month) = if month > 2 { (year, month - 3) } else { (year - 1, month + 9) };
    let leap_days = year.div_euclid(4) - year.div_euclid(100) + year.div_euclid(400);
    year * 365 + leap_days + days_before(month) + day - 1 - DAYS_BEFORE_1970
}

/// `month` counts from March, which is 0. Each five months have 153 days.
const fn days_before(month: i64) -> i64 {
    (153 * month + 2) / 5
}

/// The year, month and day.
#[inline]
pub(crate) fn civil_from_days(days: i64) -> (i64, i64, i64) {
    let days = days + DAYS_BEFORE_1970;
    // Unsigned 32-bit divisions are the quickest.
    let (cycles, day, cycle) =
        (days.div_euclid(DAYS_IN_CYCLE), days.rem_euclid(DAYS_IN_CYCLE) as u32, DAYS_IN_CYCLE as u32);
    // Counted in quarters of a day, all centuries of a cycle are as long, and so are all years of a century.
    let (centuries, day) = ((4 * day + 3) / cycle, (4 * day + 3) % cycle / 4);
    let (years, day) = ((4 * day + 3) / 1461, (4 * day + 3) % 1461 / 4);
    let month = i64::from((5 * day + 2) / 153);
    let (year, day) = (400 * cycles + i64::from(100 * centuries + years), i64::from(day) - days_before(month) + 1);
    if month < 10 { (year, month + 3, day) } else { (year + 1, month - 9, day) }
}

/// `YYYY-MM-DD`, with a minus before year 0.
pub(crate) fn write_date(days: i64, out: &mut Vec<u8>) {
    let (year, month, day) = civil_from_days(days);
    out.extend((year < 0).then_some(b'-'));
    write_digits(year.unsigned_abs(), 4, out);
    write_two_digits(b'-', month as u8, out);
    write_two_digits(b'-', day as u8, out);
}

/// `HH:MM:SS`, where the hours go on past a day.
pub(crate) fn write_clock(hours: impl itoa::Integer, seconds_in_hour: u16, out: &mut Vec<u8>) {
    write_digits(hours, 2, out);
    write_two_digits(b':', (seconds_in_hour / 60) as u8, out);
    write_two_digits(b':', (seconds_in_hour % 60) as u8, out);
}

/// Nothing, or a point and the fewest digits that are exact, in groups of `GROUP`.
pub(crate) fn write_fraction<const GROUP: usize>(nanoseconds: u32, out: &mut Vec<u8>) {
    if nanoseconds > 0 {
        out.push(b'.');
        write_digits(nanoseconds, 9, out);
        while out.ends_with(&[b'0'; GROUP]) {
            out.truncate(out.len() - GROUP);
        }
    }
}

fn write_digits(number: impl itoa::Integer, at_least: usize, out: &mut Vec<u8>) {
    let mut buffer = itoa::Buffer::new();
    let text = buffer.format(number);
    out.resize(out.len() + at_least.saturating_sub(text.len()), b'0');
    out.extend_from_slice(text.as_bytes());
}

fn write_two_digits(separator: u8, number: u8, out: &mut Vec<u8>) {
    out.extend_from_slice(&[separator, b'0' + number / 10, b'0' + number % 10]);
}
