//! Functions of one number: its sign, and rounding it.

use arrow::array::ArrayRef;
use arrow::datatypes::{DataType, i256};

use super::arithmetic::Exact;
use super::function::{Arguments, Function, Refusal};
use super::given::Given;
use super::numbers::map;
use crate::error::Result;
use crate::schema::decimal;
use crate::schema::keys::{Domain, Keys, power_of_ten, raw_values};

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Rounding {
    Down,
    Up,
    /// Halves away from zero.
    Nearest,
}

/// `abs` if `only_negatives`, and otherwise the minus sign.
pub(super) fn negate(value: &Given, only_negatives: bool) -> Option<Function> {
    fn exactly<T: Exact>(arguments: &Arguments<'_>, only_negatives: bool, result: &DataType) -> Result<ArrayRef> {
        let zero = T::default();
        let negated = |value: T| if only_negatives && value >= zero { Some(value) } else { zero.minus(value) };
        map(&raw_values::<T>(&arguments.arrays[0]), negated).finish(result, arguments)
    }
    let result =
        if matches!(value.data_type, DataType::Duration(_)) { value.data_type.clone() } else { value.number()? };
    let function = Function::new([result.clone()], result.clone(), move |arguments| match result.primitive_width() {
        _ if result.is_floating() && only_negatives => {
            map(&arguments.doubles(0)?, |value| Some(value.abs())).rounded(&result, arguments)
        }
        _ if result.is_floating() => map(&arguments.doubles(0)?, |value| Some(-value)).rounded(&result, arguments),
        Some(8) => exactly::<i64>(arguments, only_negatives, &result),
        Some(16) => exactly::<i128>(arguments, only_negatives, &result),
        _ => exactly::<i256>(arguments, only_negatives, &result),
    });
    Some(function.monotone().refusing(Refusal::Overflow))
}

/// `arguments` are a number, and perhaps how many digits to keep after its point.
pub(super) fn round(arguments: &[Given], rounding: Rounding) -> Option<Function> {
    let (own, digits) = match arguments {
        [value] => (value.number()?, 0),
        [value, digits] if rounding == Rounding::Nearest => {
            (value.number()?, digits.integer_constant()?.clamp(-400, 400))
        }
        _ => return None,
    };
    let parameters = [own.clone(), DataType::Int64][..arguments.len()].to_vec();
    let Domain::Decimal { scale } = Keys::of(&own)?.domain else {
        let kernel = move |arguments: &Arguments<'_>| round_floats(arguments, rounding, digits as i32);
        return Some(Function::new(parameters, own, kernel).monotone());
    };
    let (scale, kept) = (i64::from(scale), digits.clamp(0, scale.into()));
    let result = match own {
        DataType::Decimal128(precision, _) => decimal((i64::from(precision) - scale + kept + 1).min(38), kept)?,
        DataType::Decimal256(precision, _) => decimal((i64::from(precision) - scale + kept + 1).clamp(39, 76), kept)?,
        integer => integer,
    };
    // The digits that are dropped, and the zeros that take the place of those before the point.
    let (dropped, zeros) = ((scale - digits).max(0) as u32, (-digits).max(0) as u32);
    let function = Function::new(parameters, result.clone(), move |arguments| match result.primitive_width() {
        Some(8) => round_exactly::<i64>(arguments, rounding, [dropped, zeros], 18, &result),
        Some(16) => round_exactly::<i128>(arguments, rounding, [dropped, zeros], 38, &result),
        _ => round_exactly::<i256>(arguments, rounding, [dropped, zeros], 76, &result),
    });
    Some(function.monotone().refusing(Refusal::Overflow))
}

fn round_floats(arguments: &Arguments<'_>, rounding: Rounding, digits: i32) -> Result<ArrayRef> {
    let (values, factor) = (arguments.doubles(0)?, 10f64.powf(digits.abs().min(f64::MAX_10_EXP).into()));
    let finite_or = |rounded: f64, value| Some(if rounded.is_finite() { rounded } else { value });
    let column = match rounding {
        Rounding::Down => map(&values, |value| Some(value.floor())),
        Rounding::Up => map(&values, |value| Some(value.ceil())),
        Rounding::Nearest if digits >= 0 => map(&values, |value| finite_or((value * factor).round() / factor, value)),
        Rounding::Nearest => map(&values, |value| finite_or((value / factor).round() * factor, value)),
    };
    column.rounded(arguments.arrays[0].data_type(), arguments)
}

/// `T` holds the powers of ten up to `most_digits`.
fn round_exactly<T: Exact>(
    arguments: &Arguments<'_>,
    rounding: Rounding,
    [dropped, zeros]: [u32; 2],
    most_digits: u32,
    result: &DataType,
) -> Result<ArrayRef> {
    let values = raw_values::<T>(&arguments.arrays[0]);
    let [zero, one] = [i256::ZERO, i256::ONE].map(T::of_key);
    if dropped > most_digits {
        return map(&values, |_| Some(zero)).finish(result, arguments);
    }
    let (divisor, factor) = (T::of_key(power_of_ten(dropped)), T::of_key(power_of_ten(zeros)));
    let keys = Keys::of(result).expect("a number has keys");
    let fits = |value: &T| (T::of_key(keys.min)..=T::of_key(keys.max)).contains(value);
    let rounded = |value: T| {
        let (quotient, rest) = value.divided(divisor)?;
        let (is_down, is_up) = match rounding {
            Rounding::Down => (rest < zero, false),
            Rounding::Up => (false, rest > zero),
            Rounding::Nearest if rest < zero => (zero.minus(rest)? >= divisor.plus(rest)?, false),
            Rounding::Nearest => (false, rest >= divisor.minus(rest)?),
        };
        let whole = if is_down { quotient.minus(one)? } else { quotient.plus(if is_up { one } else { zero })? };
        whole.times(factor).filter(fits)
    };
    map(&values, rounded).finish(result, arguments)
}
