//! Values that a program puts in a filter.

use std::fmt;

use super::expr::Value;
use super::tokens::plain_number;
use crate::error::{Error, ErrorKind, Result};

/// A value in a [`Filter`](crate::Filter). It displays as SQL.
///
/// Booleans, numbers, strings and bytes convert with `From`, and so does an `Option` of them, where `None` is NULL.
/// A string is read as its column's type, like a quoted literal in SQL.
///
/// ```
/// use unionscan::{Literal, col};
///
/// let filter = col("price").lt(Literal::decimal("19.99")?).and(col("day").eq(Literal::date("2026-01-09")));
/// assert_eq!(filter.to_string(), "price < 19.99 AND day = DATE '2026-01-09'");
/// # Ok::<(), unionscan::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Literal(pub(super) Value);

impl Literal {
    /// NULL.
    pub fn null() -> Self {
        Self(Value::Null)
    }

    /// An exact number of any size, such as `-19.99` or `15e-3`. Any other text is an error.
    pub fn decimal(text: &str) -> Result<Self> {
        let number = plain_number(text.starts_with('-'), text.strip_prefix(['-', '+']).unwrap_or(text));
        let invalid = || Error::new(ErrorKind::InvalidFilter, format!("{text:?} is not a decimal number"));
        number.map(Self).ok_or_else(invalid)
    }

    /// A date, such as `2026-01-09`. The text is checked when the filter meets a schema.
    pub fn date(text: impl Into<String>) -> Self {
        Self(Value::Date(text.into()))
    }

    /// A time of day, such as `12:30:00.25`. The text is checked when the filter meets a schema.
    pub fn time(text: impl Into<String>) -> Self {
        Self(Value::Time(text.into()))
    }

    /// A timestamp, such as `2026-01-09 12:30:00` or `2026-01-09T12:30:00.25+02:00`. The text is checked when the
    /// filter meets a schema.
    pub fn timestamp(text: impl Into<String>) -> Self {
        Self(Value::Timestamp(text.into()))
    }
}

impl fmt::Display for Literal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

macro_rules! convert {
    ($($source:ty),+ => |$value:ident| $converted:expr) => {$(
        impl From<$source> for Literal {
            fn from($value: $source) -> Self {
                Self($converted)
            }
        }
    )+};
}

convert!(bool => |value| Value::Boolean(value));
convert!(i8, i16, i32, i64, i128, isize, u8, u16, u32, u64, u128, usize => |value| Value::Number(value.to_string()));
convert!(f32 => |value| float(value.into()));
convert!(f64 => |value| float(value));
convert!(char, &str, &String => |value| Value::Text(value.into()));
convert!(String => |value| Value::Text(value));
convert!(&[u8] => |value| Value::Bytes(value.into()));
convert!(Vec<u8> => |value| Value::Bytes(value));

impl<const N: usize> From<&[u8; N]> for Literal {
    fn from(value: &[u8; N]) -> Self {
        value.as_slice().into()
    }
}

impl<T: Into<Literal>> From<Option<T>> for Literal {
    fn from(value: Option<T>) -> Self {
        value.map_or_else(Self::null, Into::into)
    }
}

fn float(value: f64) -> Value {
    const BEYOND_EVERY_DECIMAL: f64 = 1e77;
    if value.is_nan() {
        Value::Text("NaN".into())
    } else if value.is_infinite() {
        Value::Text(if value > 0.0 { "Infinity" } else { "-Infinity" }.into())
    } else if value.fract() == 0.0 && value.abs() < BEYOND_EVERY_DECIMAL {
        // Integer columns compare exactly, and the shortest digits of 2^60 are another integer.
        Value::Number(format!("{value:.1}"))
    } else {
        Value::Number(format!("{value:?}"))
    }
}
