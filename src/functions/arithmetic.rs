//! `+`, `-`, `*`, `/` and `%` on numbers. Integers and decimals are exact, or else refused.

use arrow::array::ArrayRef;
use arrow::buffer::ScalarBuffer;
use arrow::datatypes::{ArrowNativeType, DataType, i256};

use super::function::{Arguments, Course, Function, Refusal};
use super::given::Given;
use super::numbers::{Column, in_full, zip};
use crate::error::Result;
use crate::filter::expr::Infix;
use crate::schema::keys::{Keys, raw_values};
use crate::schema::{decimal, small_integers};

/// The integers that exact arithmetic is done in.
pub(super) trait Exact: ArrowNativeType + Ord {
    fn of_key(key: i256) -> Self;
    fn plus(self, other: Self) -> Option<Self>;
    fn minus(self, other: Self) -> Option<Self>;
    fn times(self, other: Self) -> Option<Self>;
    /// Towards zero, with the remainder. `None` for a divisor of zero.
    fn divided(self, other: Self) -> Option<(Self, Self)>;
}

macro_rules! exact {
    ($($integer:ty: $of_key:expr),+) => {$(
        impl Exact for $integer {
            fn of_key(key: i256) -> Self {
                $of_key(key)
            }

            #[inline(always)]
            fn plus(self, other: Self) -> Option<Self> {
                self.checked_add(other)
            }

            #[inline(always)]
            fn minus(self, other: Self) -> Option<Self> {
                self.checked_sub(other)
            }

            #[inline(always)]
            fn times(self, other: Self) -> Option<Self> {
                self.checked_mul(other)
            }

            #[inline(always)]
            fn divided(self, other: Self) -> Option<(Self, Self)> {
                (other != Self::default()).then(|| (self.wrapping_div(other), self.wrapping_rem(other)))
            }
        }
    )+};
}

exact!(i64: |key: i256| key.as_i128() as i64, i128: i256::as_i128, i256: std::convert::identity);

pub(super) fn on_numbers(infix: Infix, left: &Given, right: &Given) -> Option<Function> {
    let types = [left.number()?, right.number()?];
    if infix == Infix::Divide || types.iter().any(DataType::is_floating) {
        let is_single = types.contains(&DataType::Float32) && !types.contains(&DataType::Float64);
        return Some(on_floats(infix, if is_single { DataType::Float32 } else { DataType::Float64 }));
    }
    if types == [DataType::Int64, DataType::Int64] {
        return Some(on_counts(infix, types, DataType::Int64));
    }
    let ((left_whole, left_scale), (right_whole, right_scale)) = (left.digits()?, right.digits()?);
    let (whole, scale) = match infix {
        Infix::Multiply => (left_whole + right_whole, left_scale + right_scale),
        Infix::Remainder => (left_whole.max(right_whole), left_scale.max(right_scale)),
        _ => (left_whole.max(right_whole) + 1, left_scale.max(right_scale)),
    };
    let is_long = scale > 38 || types.iter().any(|own| matches!(own, DataType::Decimal256(..)));
    let precision = if is_long { (whole + scale).clamp(39, 76) } else { (whole + scale).clamp(1, 38) };
    let result = decimal(precision, scale)?;
    // A side keeps its own type if that has the scale that is needed, and is as wide as the result's.
    let side = |own: &DataType, own_scale| {
        let needed = if infix == Infix::Multiply { own_scale } else { scale };
        let suits = own_scale == needed && own.primitive_width() == result.primitive_width();
        if suits { Some(own.clone()) } else { decimal(if is_long { 76 } else { 38 }, needed) }
    };
    let parameters = [side(&types[0], left_scale)?, side(&types[1], right_scale)?];
    Some(on_counts(infix, parameters, result))
}

fn course_of(infix: Infix) -> Course {
    if infix == Infix::Remainder { Course::Unknown } else { Course::Monotone }
}

fn on_floats(infix: Infix, result: DataType) -> Function {
    let function = Function::new([result.clone(), result.clone()], result.clone(), move |arguments| {
        let (left, right) = (arguments.doubles(0)?, arguments.doubles(1)?);
        let column = match infix {
            Infix::Add => zip(&left, &right, |a, b| Some(a + b)),
            Infix::Subtract => zip(&left, &right, |a, b| Some(a - b)),
            Infix::Multiply => zip(&left, &right, |a, b| Some(a * b)),
            Infix::Divide => zip(&left, &right, |a, b| (b != 0.0).then_some(a / b)),
            _ => zip(&left, &right, |a, b| (b != 0.0).then_some(a % b)),
        };
        column.rounded(&result, arguments)
    });
    function.with_course(course_of(infix))
}

/// On the integers that the values hold: the digits of decimals, or the counts of times. All three types are as wide.
pub(super) fn on_counts(infix: Infix, parameters: [DataType; 2], result: DataType) -> Function {
    let keys = Keys::of(&result).expect("exact arithmetic gives a type with keys");
    let function = Function::new(parameters, result.clone(), move |arguments| match result.primitive_width() {
        Some(8) => exactly(infix, [arguments.counts(0)?, arguments.counts(1)?], None).finish(&result, arguments),
        Some(16) => on_decimals(infix, arguments, &keys, &result),
        _ => {
            let sides = [0, 1].map(|side| raw_values::<i256>(&arguments.arrays[side]));
            exactly(infix, sides, Some(&keys)).finish(&result, arguments)
        }
    });
    let function = function.with_course(course_of(infix)).taking_short_decimals();
    // A remainder always fits, and by zero it is NULL.
    if infix == Infix::Remainder { function } else { function.refusing(Refusal::Overflow) }
}

/// Most decimals of 128 bits need only 64. Their type then has room for any result, which has at most 38 digits.
fn on_decimals(infix: Infix, arguments: &Arguments<'_>, keys: &Keys, result: &DataType) -> Result<ArrayRef> {
    let small = |side: usize| small_integers(&arguments.arrays[side]);
    if let Some((left, right)) = small(0).zip(small(1)) {
        if let Some(short) = exactly(infix, [left.clone(), right.clone()], None).short_decimals(result, arguments) {
            return short;
        }
        if infix == Infix::Multiply {
            return zip(&left, &right, |a, b| Some(i128::from(a) * i128::from(b))).finish(result, arguments);
        }
    }
    let full = |side: usize| Ok(raw_values::<i128>(&in_full(arguments.arrays[side].clone(), result)?));
    exactly(infix, [full(0)?, full(1)?], Some(keys)).finish(result, arguments)
}

/// `keys` are those of a result that holds less than `T` does.
fn exactly<T: Exact>(infix: Infix, [left, right]: [ScalarBuffer<T>; 2], keys: Option<&Keys>) -> Column<T> {
    let range = keys.map(|keys| T::of_key(keys.min)..=T::of_key(keys.max));
    let fits = |value: &T| size_of::<T>() == 8 || range.as_ref().is_none_or(|range| range.contains(value));
    match infix {
        Infix::Add => zip(&left, &right, |a, b| a.plus(b).filter(fits)),
        Infix::Subtract => zip(&left, &right, |a, b| a.minus(b).filter(fits)),
        Infix::Multiply => zip(&left, &right, |a, b| a.times(b).filter(fits)),
        _ => zip(&left, &right, |a, b| Some(a.divided(b)?.1)),
    }
}
