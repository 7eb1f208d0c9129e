//! The keys of the paths as typed columns.

use std::sync::Arc;

use arrow::array::{ArrayRef, BinaryViewArray, Date32Array, Int64Array, NullArray, TimestampSecondArray};
use arrow::datatypes::{DataType, TimeUnit};
use serde::{Deserialize, Serialize};

use super::path_keys::{PathKeys, PathValue};
use crate::error::{Error, ErrorKind, Result};
use crate::options::Options;
use crate::runtime::check_cancelled;
use crate::schema::keys::{Clock, Domain, Width, power_of_ten};
use crate::schema::number::{Number, is_digits};
use crate::schema::text::{parse_compact_time, parse_date, parse_non_finite, parse_temporal};
use crate::schema::{Cast, FileField, Kind, cast_option, comparable};
use crate::storage::Rooted;

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) struct PartitionKey {
    pub name: String,
    #[serde(rename = "type")]
    value_type: ValueType,
}

/// What all of a key's values are. Splits store these names.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum ValueType {
    Integer,
    Date,
    /// Such as `20180101`, where a cast asks for a date or a timestamp.
    CompactTime,
    // The others are strings. Writers spell one value in several ways, so all but text also compare by value.
    Digits,
    Decimal,
    Float,
    Boolean,
    Timestamp,
    Time,
    Text,
}

/// Half of the digits that a key has room for lie after the point.
const DECIMAL_SCALE: i8 = 38;

impl ValueType {
    /// A key has the first that suits all of its values.
    const GUESSES: [Self; 9] = [
        Self::Integer,
        Self::Date,
        Self::Digits,
        Self::Decimal,
        Self::Float,
        Self::Boolean,
        Self::Timestamp,
        Self::Time,
        Self::Text,
    ];

    fn suits(self, value: &str) -> bool {
        match self {
            Self::Integer => value.parse::<i64>().is_ok_and(|number| number.to_string() == value),
            Self::Date => value.len() == 10 && value.as_bytes()[4] == b'-' && parse_date(value).is_some(),
            Self::CompactTime => parse_compact_time(value).is_some(),
            Self::Digits => is_digits(value),
            Self::Decimal => Number::parse(value)
                .map(|number| number.floor(DECIMAL_SCALE))
                .is_some_and(|floor| floor.exact && floor.key.wrapping_abs() < power_of_ten(76)),
            // Digits that a double does not keep would make two values one.
            Self::Float => {
                Number::parse(value).is_some_and(|number| number.is_kept_by_a_double())
                    || parse_non_finite(value).is_some()
            }
            Self::Boolean => value.eq_ignore_ascii_case("true") || value.eq_ignore_ascii_case("false"),
            Self::Timestamp => parse_temporal(value, Clock::Instant, 1).is_some(),
            Self::Time => parse_temporal(value, Clock::TimeOfDay, 1).is_some(),
            Self::Text => true,
        }
    }
}

/// DuckDB up to 1.4 spells NULL in the first way, and Iceberg in the second. Beside other text, they may be text too.
fn is_null_word(value: &str) -> bool {
    matches!(value, "NULL" | "null")
}

/// One file's value for each key that its path has, by the key's position. `None` is NULL.
pub(crate) type PartitionValues = Arc<[(usize, Option<String>)]>;

#[derive(Clone, Debug, Default)]
pub(crate) struct Partitions {
    pub keys: Vec<PartitionKey>,
    pub path_keys: Arc<PathKeys>,
    case_sensitive: bool,
    /// By the name, in lower case unless case counts.
    positions: foldhash::HashMap<String, usize>,
}

/// What the listed paths have for one key.
#[derive(Default)]
struct Seen<'a> {
    /// Each value that is not NULL, with the first path that has it.
    values: foldhash::HashMap<String, &'a str>,
}

impl Partitions {
    pub fn of_keys(keys: Vec<PartitionKey>, case_sensitive: bool) -> Self {
        let mut partitions = Self { case_sensitive, ..Self::default() };
        keys.into_iter().for_each(|key| partitions.push(key));
        partitions
    }

    fn push(&mut self, key: PartitionKey) {
        self.positions.entry(comparable(&key.name, self.case_sensitive).into_owned()).or_insert(self.keys.len());
        self.keys.push(key);
    }

    /// The keys of all `paths`, typed by all their values. Each comes with what [`PathKeys::of`] has found in it.
    pub fn discover<'a>(
        paths: impl Iterator<Item = (&'a str, Vec<PathValue>)>,
        path_keys: &Arc<PathKeys>,
        options: &Options,
    ) -> Result<Self> {
        let mut found = Self { path_keys: path_keys.clone(), ..Self::of_keys(Vec::new(), options.case_sensitive) };
        let mut seen: Vec<Seen<'_>> = Vec::new();
        for (path, values) in paths {
            check_cancelled()?;
            for PathValue { key: name, value, .. } in values {
                let key = found.position(&name).unwrap_or_else(|| {
                    found.push(PartitionKey { name, value_type: ValueType::Text });
                    seen.push(Seen::default());
                    seen.len() - 1
                });
                if let Some(value) = value.filter(|value| !is_null_word(value)) {
                    seen[key].values.entry(value).or_insert(path);
                }
            }
        }
        for (position, seen) in seen.iter().enumerate() {
            let cast = options.casts.iter().rfind(|cast| found.position(&cast.column) == Some(position));
            let key = &mut found.keys[position];
            key.value_type = seen.value_type(&key.name, cast)?;
        }
        Ok(found)
    }

    pub fn position(&self, name: &str) -> Option<usize> {
        if self.keys.is_empty() { None } else { self.positions.get(&*comparable(name, self.case_sensitive)).copied() }
    }

    pub fn values_of(&self, path: Rooted<'_>) -> PartitionValues {
        if self.keys.is_empty() { PartitionValues::default() } else { self.by_key(self.path_keys.of(path)) }
    }

    /// Of a key that a path repeats, the innermost value counts.
    pub fn by_key(&self, found: Vec<PathValue>) -> PartitionValues {
        let keyed = |PathValue { key, value, .. }| {
            let key = self.position(&key)?;
            let is_text = self.keys[key].value_type == ValueType::Text;
            Some((key, value.filter(|value| is_text || !is_null_word(value))))
        };
        let mut values: Vec<_> = found.into_iter().rev().filter_map(keyed).collect();
        values.sort_by_key(|(key, _)| *key);
        values.dedup_by_key(|(key, _)| *key);
        values.into()
    }
}

impl Seen<'_> {
    fn value_type(&self, name: &str, cast: Option<&Cast>) -> Result<ValueType> {
        let (or_null, cast) = (cast.is_some_and(|cast| cast.or_null), cast.map(|cast| &cast.to));
        if self.values.is_empty() {
            return Ok(if cast.is_some_and(DataType::is_string) { ValueType::Text } else { ValueType::Digits });
        }
        let suits_all = |guess: &ValueType| self.values.keys().all(|value| guess.suits(value));
        let guess = ValueType::GUESSES.into_iter().find(suits_all).unwrap_or(ValueType::Text);
        let is_compact = |value: &String| ValueType::CompactTime.suits(value);
        let is_spelled_out = |value: &String| ValueType::Timestamp.suits(value) && !is_compact(value);
        match (guess, cast) {
            // What is no date is to be NULL, and has no say in how the others are read.
            (_, Some(DataType::Date32))
                if or_null && self.values.keys().any(is_compact) && !self.values.keys().any(is_spelled_out) =>
            {
                Ok(ValueType::CompactTime)
            }
            (_, Some(DataType::Timestamp(..) | DataType::Date64))
                if or_null
                    && self.values.keys().any(is_compact)
                    && self
                        .values
                        .keys()
                        .all(|value| is_compact(value) || !is_digits(value) && !is_spelled_out(value)) =>
            {
                Ok(ValueType::CompactTime)
            }
            // Some counts of seconds look like a calendar's digits, so all must.
            (ValueType::Integer | ValueType::Digits, Some(DataType::Timestamp(..) | DataType::Date64))
                if self.values.keys().all(is_compact) =>
            {
                Ok(ValueType::CompactTime)
            }
            // No count of days does, so one is enough, and any other value is a mistake.
            (ValueType::Integer | ValueType::Digits, Some(DataType::Date32)) if self.values.keys().any(is_compact) => {
                let Some((value, path)) = self.values.iter().filter(|(value, _)| !is_compact(value)).min() else {
                    return Ok(ValueType::CompactTime);
                };
                let fix = cast_option(name, "string");
                let message = format!("the value {value} is no date, as the others are. Read it as text with {fix}");
                Err(Error::new(ErrorKind::Conversion, message).in_column(name).in_file(path))
            }
            _ => Ok(guess),
        }
    }
}

impl PartitionKey {
    pub fn is_integer(&self) -> bool {
        self.value_type == ValueType::Integer
    }

    /// What its strings stand for, if a filter compares them by that.
    pub fn compares_as(&self) -> Option<Domain> {
        match self.value_type {
            ValueType::Digits => Some(Domain::Decimal { scale: 0 }),
            ValueType::Decimal => Some(Domain::Decimal { scale: DECIMAL_SCALE }),
            ValueType::Float => Some(Domain::Float(Width::Double)),
            ValueType::Boolean => Some(Domain::Boolean),
            ValueType::Timestamp => Some(Domain::Temporal(Clock::Instant, 1)),
            ValueType::Time => Some(Domain::Temporal(Clock::TimeOfDay, 1)),
            ValueType::Integer | ValueType::Date | ValueType::CompactTime | ValueType::Text => None,
        }
    }

    pub fn field(&self) -> FileField {
        let data_type = match self.value_type {
            ValueType::Integer => DataType::Int64,
            ValueType::Date => DataType::Date32,
            ValueType::CompactTime => DataType::Timestamp(TimeUnit::Second, None),
            _ => DataType::Utf8View,
        };
        FileField::new(&self.name, 0, Kind::Flat(data_type), Vec::new())
    }

    /// One value, laid out as a decoder would.
    pub fn array(&self, value: Option<&str>) -> ArrayRef {
        let Some(value) = value else { return Arc::new(NullArray::new(1)) };
        match self.value_type {
            ValueType::Integer => Arc::new(Int64Array::from(vec![value.parse().ok()])),
            ValueType::Date => Arc::new(Date32Array::from(vec![parse_date(value).map(|day| day as i32)])),
            ValueType::CompactTime => Arc::new(TimestampSecondArray::from(vec![parse_compact_time(value)])),
            _ => Arc::new(BinaryViewArray::from(vec![value.as_bytes()])),
        }
    }
}
