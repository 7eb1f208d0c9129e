//! Numbers as text. Most have few digits, which are worked out and appended eight at a time.

const EIGHT_DIGITS: u64 = 100_000_000;
const ZEROS: u64 = u64::from_ne_bytes([b'0'; 8]);

/// Those of a number below [`EIGHT_DIGITS`], one in each byte from 0 to 9, the first in the lowest.
#[inline(always)]
fn digits(number: u64) -> u64 {
    // Each step halves every group of digits. The factors and shifts divide by 100 and by 10.
    let fours = (number / 10_000) | (number % 10_000) << 32;
    let high = (fours * 10_486) >> 20 & 0x7f_0000_007f;
    let twos = high | (fours - high * 100) << 16;
    let high = (twos * 103) >> 10 & 0x000f_000f_000f_000f;
    high | (twos - high * 10) << 8
}

#[inline(always)]
fn append_first(digits: u64, count: usize, out: &mut Vec<u8>) {
    let end = out.len() + count;
    out.extend_from_slice(&(digits | ZEROS).to_le_bytes());
    out.truncate(end);
}

#[inline(always)]
fn append_short(number: u64, out: &mut Vec<u8>) {
    let digits = digits(number);
    let zeros = (digits.trailing_zeros() as usize / 8).min(7);
    append_first(digits >> (8 * zeros), 8 - zeros, out);
}

#[inline(always)]
pub fn unsigned(number: u64, out: &mut Vec<u8>) {
    match number / EIGHT_DIGITS {
        0 => append_short(number, out),
        high @ ..EIGHT_DIGITS => {
            append_short(high, out);
            append_first(digits(number % EIGHT_DIGITS), 8, out);
        }
        _ => out.extend_from_slice(itoa::Buffer::new().format(number).as_bytes()),
    }
}

#[inline(always)]
pub fn signed(number: i64, out: &mut Vec<u8>) {
    if number < 0 {
        out.push(b'-');
    }
    unsigned(number.unsigned_abs(), out);
}

/// Eight digits, with zeros in front, as text.
#[inline(always)]
pub fn eight_digits(number: u64) -> [u8; 8] {
    (digits(number) | ZEROS).to_le_bytes()
}

/// The shortest digits that read back as the same double.
#[inline(always)]
pub fn double(value: f64, out: &mut Vec<u8>) {
    const MILLION: u64 = 1_000_000;
    // No two numbers of up to 15 digits are the same double, so one that reads back is the shortest.
    let (size, millionths) = (value.abs(), (value.abs() * MILLION as f64 + 0.5) as i64);
    if !(millionths as f64 / MILLION as f64 == size && ((1e-4..1e8).contains(&size) || size == 0.0)) {
        return float(value, out);
    }
    if value.is_sign_negative() {
        out.push(b'-');
    }
    append_short(millionths as u64 / MILLION, out);
    out.push(b'.');
    let fraction = digits(millionths as u64 % MILLION * 100);
    append_first(fraction, (8 - fraction.leading_zeros() as usize / 8).max(1), out);
}

/// The shortest digits that read back as the same float.
pub fn float(value: impl zmij::Float, out: &mut Vec<u8>) {
    let mut buffer = zmij::Buffer::new();
    match buffer.format(value).as_bytes() {
        b"inf" => out.extend_from_slice(b"Infinity"),
        b"-inf" => out.extend_from_slice(b"-Infinity"),
        text @ ([.., b'+', _, _] | [.., b'+', _, _, _]) => out.extend(text.iter().filter(|&&byte| byte != b'+')),
        text => out.extend_from_slice(text),
    }
}

/// With its whole scale.
#[inline(always)]
pub fn decimal(unscaled: i128, scale: i8, out: &mut Vec<u8>) {
    const POWERS: [u64; 9] = [1, 10, 100, 1_000, 10_000, 100_000, 1_000_000, 10_000_000, EIGHT_DIGITS];
    let (Ok(size), places @ 1..=8) = (u64::try_from(unscaled.unsigned_abs()), scale as usize) else {
        return long_decimal(itoa::Buffer::new().format(unscaled), scale, out);
    };
    if unscaled < 0 {
        out.push(b'-');
    }
    unsigned(size / POWERS[places], out);
    out.push(b'.');
    append_first(digits(size % POWERS[places] * POWERS[8 - places]), places, out);
}

/// Unlike Arrow's formatter, keeps the digits of a value that is longer than its type's precision.
pub fn long_decimal(unscaled: &str, scale: i8, out: &mut Vec<u8>) {
    let places = usize::from(scale.unsigned_abs());
    let (sign, digits) = unscaled.as_bytes().split_at(usize::from(unscaled.starts_with('-')));
    out.extend_from_slice(sign);
    if scale > 0 {
        out.resize(out.len() + (places + 1).saturating_sub(digits.len()), b'0');
        out.extend_from_slice(digits);
        out.insert(out.len() - places, b'.');
    } else {
        out.extend_from_slice(digits);
        out.resize(out.len() + if digits == b"0" { 0 } else { places }, b'0');
    }
}

#[cfg(test)]
mod tests {
    use arrow::datatypes::{Decimal128Type, DecimalType};

    use super::*;

    fn text(write: impl FnOnce(&mut Vec<u8>)) -> String {
        let mut out = Vec::new();
        write(&mut out);
        String::from_utf8(out).unwrap()
    }

    #[test]
    fn numbers_agree_with_other_formatters() {
        let rng = &mut fastrand::Rng::with_seed(0);
        for _ in 0..200_000 {
            let (integer, scale) = (rng.i64(..) >> rng.u32(..64), rng.i8(0..12));
            assert_eq!(text(|out| signed(integer, out)), integer.to_string());
            let expected = Decimal128Type::format_decimal(integer.into(), 38, scale);
            assert_eq!(text(|out| decimal(integer.into(), scale, out)), expected);
            let round = integer as f64 / 10f64.powi(rng.i32(-3..12));
            for value in [round, -round, round.next_up(), f64::from_bits(rng.u64(..))] {
                if value.is_finite() {
                    assert_eq!(text(|out| double(value, out)), ryu::Buffer::new().format(value));
                }
                if (value as f32).is_finite() {
                    assert_eq!(text(|out| float(value as f32, out)), ryu::Buffer::new().format(value as f32));
                }
            }
        }
    }
}
