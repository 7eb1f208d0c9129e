//! Literals as they were written. Text is read once its column's type is known.

use std::sync::Arc;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Value {
    Null,
    Boolean(bool),
    /// An optional minus, digits, and perhaps a point and an exponent.
    Number(String),
    /// What a constant expression came to. Unlike digits, it does not round to a narrower float.
    Double(f64),
    Text(String),
    Bytes(Vec<u8>),
    Date(String),
    Time(String),
    Timestamp(String),
    Interval(String),
    /// It can only stand after `IN`.
    List(Arc<ValueList>),
}

impl Value {
    /// The literal that a program's float stands for.
    pub fn of_float(value: f64) -> Self {
        const BEYOND_EVERY_DECIMAL: f64 = 1e77;
        if value.is_nan() {
            Self::Text("NaN".into())
        } else if value.is_infinite() {
            Self::Text(if value > 0.0 { "Infinity" } else { "-Infinity" }.into())
        } else if value.fract() == 0.0 && value.abs() < BEYOND_EVERY_DECIMAL {
            // Integer columns compare exactly, and the shortest digits of 2^60 are another integer.
            Self::Number(format!("{value:.1}"))
        } else {
            Self::Number(format!("{value:?}"))
        }
    }
}

/// Values for `IN`, in about the memory that they take in a file. Their order is not kept.
///
/// It is a part of a serialized split, so a field may be added but never changed.
#[derive(Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct ValueList {
    /// Sorted and distinct, so that a scan can search them where they lie.
    pub integers: Arc<Vec<i64>>,
    /// Likewise, for texts that are the usual spelling of an integer. Empty if any other text was given.
    pub digits: Arc<Vec<i64>>,
    pub others: Arc<Packed>,
    pub has_null: bool,
}

/// Values back to back: for each a [tag](tags), its length in four bytes, and its spelling.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(into = "String", try_from = "String")]
pub(crate) struct Packed(Vec<u8>);

mod tags {
    pub const BOOLEAN: u8 = b'b';
    pub const NUMBER: u8 = b'n';
    pub const TEXT: u8 = b's';
    pub const BYTES: u8 = b'x';
    pub const DATE: u8 = b'd';
    pub const TIME: u8 = b't';
    pub const TIMESTAMP: u8 = b'p';
    pub const INTERVAL: u8 = b'i';
}

const HEADER: usize = 5;

impl Packed {
    pub fn push_bytes(&mut self, bytes: &[u8]) {
        self.push(tags::BYTES, bytes);
    }

    fn push(&mut self, tag: u8, spelling: &[u8]) {
        self.0.push(tag);
        self.0.extend((spelling.len() as u32).to_le_bytes());
        self.0.extend_from_slice(spelling);
    }

    /// Where each value starts.
    pub fn offsets(&self) -> impl Iterator<Item = usize> + Clone {
        let next = |&offset: &usize| Some(offset + HEADER + self.try_spelling(offset)?.len());
        std::iter::successors(Some(0), next).take_while(|&offset| offset < self.0.len())
    }

    pub fn spelling(&self, offset: usize) -> &[u8] {
        self.try_spelling(offset).unwrap_or_default()
    }

    fn try_spelling(&self, offset: usize) -> Option<&[u8]> {
        let (length, rest) = self.0.get(offset + 1..)?.split_first_chunk()?;
        rest.get(..u32::from_le_bytes(*length) as usize)
    }

    /// Whether each value's spelling is the very bytes that it compares as.
    pub fn is_all_bytes(&self) -> bool {
        self.offsets().all(|offset| matches!(self.0[offset], tags::TEXT | tags::BYTES))
    }

    fn value(&self, offset: usize) -> Option<Value> {
        let spelling = self.try_spelling(offset)?;
        let text = || String::from_utf8(spelling.to_vec()).ok();
        Some(match self.0[offset] {
            tags::BOOLEAN => Value::Boolean(!spelling.is_empty()),
            tags::NUMBER => Value::Number(text()?),
            tags::TEXT => Value::Text(text()?),
            tags::BYTES => Value::Bytes(spelling.to_vec()),
            tags::DATE => Value::Date(text()?),
            tags::TIME => Value::Time(text()?),
            tags::TIMESTAMP => Value::Timestamp(text()?),
            tags::INTERVAL => Value::Interval(text()?),
            _ => return None,
        })
    }
}

impl From<Packed> for String {
    fn from(packed: Packed) -> Self {
        BASE64_STANDARD.encode(packed.0)
    }
}

impl TryFrom<String> for Packed {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        let is_whole = |packed: &Self| packed.offsets().all(|offset| packed.value(offset).is_some());
        BASE64_STANDARD.decode(text).ok().map(Self).filter(is_whole).ok_or("a list of values is damaged")
    }
}

/// A [`ValueList`] that still grows.
#[derive(Default)]
pub(crate) struct ListBuilder {
    pub integers: Vec<i64>,
    digits: Vec<i64>,
    others: Packed,
    has_other_text: bool,
    has_null: bool,
}

impl ListBuilder {
    pub fn push(&mut self, value: Value) {
        match value {
            Value::Null => self.has_null = true,
            Value::Boolean(truth) => self.others.push(tags::BOOLEAN, if truth { b"t" } else { b"" }),
            Value::Number(text) => match as_integer(&text) {
                Some(integer) => self.integers.push(integer),
                None => self.others.push(tags::NUMBER, text.as_bytes()),
            },
            Value::Double(value) => self.push(Value::of_float(value)),
            Value::Text(text) => self.push_text(&text),
            Value::Bytes(bytes) => self.others.push_bytes(&bytes),
            Value::Date(text) => self.others.push(tags::DATE, text.as_bytes()),
            Value::Time(text) => self.others.push(tags::TIME, text.as_bytes()),
            Value::Timestamp(text) => self.others.push(tags::TIMESTAMP, text.as_bytes()),
            Value::Interval(text) => self.others.push(tags::INTERVAL, text.as_bytes()),
            Value::List(list) => list.values().for_each(|value| self.push(value)),
        }
    }

    fn push_text(&mut self, text: &str) {
        if let Some(integer) = as_integer(text).filter(|_| !self.has_other_text) {
            return self.digits.push(integer);
        }
        self.has_other_text = true;
        for integer in std::mem::take(&mut self.digits) {
            self.others.push(tags::TEXT, itoa::Buffer::new().format(integer).as_bytes());
        }
        self.others.push(tags::TEXT, text.as_bytes());
    }

    pub fn finish(self) -> ValueList {
        let distinct = |mut integers: Vec<i64>| {
            integers.sort_unstable();
            integers.dedup();
            Arc::new(integers)
        };
        ValueList {
            integers: distinct(self.integers),
            digits: distinct(self.digits),
            others: Arc::new(self.others),
            has_null: self.has_null,
        }
    }
}

/// `None` unless the integer would be spelled just so.
fn as_integer(text: &str) -> Option<i64> {
    text.parse().ok().filter(|&integer: &i64| itoa::Buffer::new().format(integer) == text)
}

impl ValueList {
    pub fn values(&self) -> impl Iterator<Item = Value> {
        let integers = self.integers.iter().map(|integer| Value::Number(integer.to_string()));
        let digits = self.digits.iter().map(|integer| Value::Text(integer.to_string()));
        integers.chain(digits).chain(self.other_values()).chain(self.has_null.then_some(Value::Null))
    }

    pub fn other_values(&self) -> impl Iterator<Item = Value> {
        self.others.offsets().filter_map(|offset| self.others.value(offset))
    }

    /// Whether it is as [`ListBuilder::finish`] leaves it.
    pub fn is_sorted(&self) -> bool {
        [&self.integers, &self.digits].iter().all(|integers| integers.is_sorted_by(|a, b| a < b))
    }
}
