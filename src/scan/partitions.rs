//! `key=value` directories as typed columns.

use std::borrow::Cow;
use std::sync::Arc;

use arrow::array::{ArrayRef, BinaryViewArray, Date32Array, Int64Array, NullArray};
use arrow::datatypes::DataType;
use serde::{Deserialize, Serialize};

use crate::schema::text::{is_digits, parse_date};
use crate::schema::{FileField, Kind};
use crate::storage::Source;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct PartitionKey {
    pub name: String,
    #[serde(rename = "type")]
    value_type: ValueType,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum ValueType {
    Integer,
    Date,
    /// Strings that also compare as numbers, such as `01`.
    Digits,
    Text,
}

/// One file's value for each key that its path has, by the key's position. `None` is NULL.
pub(super) type PartitionValues = Vec<(usize, Option<String>)>;

#[derive(Clone, Debug, Default)]
pub(super) struct Partitions {
    pub keys: Vec<PartitionKey>,
    case_sensitive: bool,
    /// By the name, in lower case unless case counts.
    positions: foldhash::HashMap<String, usize>,
}

impl Partitions {
    pub fn of_keys(keys: Vec<PartitionKey>, case_sensitive: bool) -> Self {
        let mut partitions = Self { case_sensitive, ..Self::default() };
        keys.into_iter().for_each(|key| partitions.push(key));
        partitions
    }

    fn push(&mut self, key: PartitionKey) {
        self.positions.entry(self.folded(&key.name).into_owned()).or_insert(self.keys.len());
        self.keys.push(key);
    }

    fn folded<'a>(&self, name: &'a str) -> Cow<'a, str> {
        if self.case_sensitive { name.into() } else { name.to_lowercase().into() }
    }

    /// The keys of all of `sources`, typed by all their values.
    pub fn discover(sources: &[Arc<Source>], case_sensitive: bool) -> Self {
        let mut found = Self::of_keys(Vec::new(), case_sensitive);
        // For each key, whether it has a value, and whether all are integers, dates and digits.
        let mut seen: Vec<[bool; 4]> = Vec::new();
        for (name, value) in sources.iter().flat_map(|source| source.partitions()) {
            let key = found.position(&name).unwrap_or_else(|| {
                found.push(PartitionKey { name, value_type: ValueType::Text });
                seen.push([false, true, true, true]);
                seen.len() - 1
            });
            if let (Some(value), [any, integers, dates, digits]) = (value, &mut seen[key]) {
                *any = true;
                *integers &= value.parse::<i64>().is_ok_and(|number| number.to_string() == value);
                *dates &= value.len() == 10 && value.as_bytes()[4] == b'-' && parse_date(&value).is_some();
                *digits &= is_digits(&value);
            }
        }
        for (key, seen) in found.keys.iter_mut().zip(seen) {
            key.value_type = match seen {
                [true, true, ..] => ValueType::Integer,
                [true, _, true, _] => ValueType::Date,
                [.., true] => ValueType::Digits,
                _ => ValueType::Text,
            };
        }
        found
    }

    pub fn position(&self, name: &str) -> Option<usize> {
        if self.keys.is_empty() { None } else { self.positions.get(&*self.folded(name)).copied() }
    }

    /// Of a key that a path repeats, the innermost value counts.
    pub fn values_of(&self, source: &Source) -> PartitionValues {
        if self.keys.is_empty() {
            return Vec::new();
        }
        let mut values: Vec<_> = source
            .partitions()
            .into_iter()
            .rev()
            .filter_map(|(name, value)| Some((self.position(&name)?, value)))
            .collect();
        values.sort_by_key(|(key, _)| *key);
        values.dedup_by_key(|(key, _)| *key);
        values
    }
}

impl PartitionKey {
    pub fn is_digits(&self) -> bool {
        self.value_type == ValueType::Digits
    }

    pub fn field(&self) -> FileField {
        let data_type = match self.value_type {
            ValueType::Integer => DataType::Int64,
            ValueType::Date => DataType::Date32,
            ValueType::Digits | ValueType::Text => DataType::Utf8View,
        };
        FileField::new(&self.name, 0, Kind::Flat(data_type), Vec::new())
    }

    /// One value, laid out as a decoder would.
    pub fn array(&self, value: Option<&str>) -> ArrayRef {
        match (value, self.value_type) {
            (None, _) => Arc::new(NullArray::new(1)),
            (Some(value), ValueType::Integer) => Arc::new(Int64Array::from(vec![value.parse().ok()])),
            (Some(value), ValueType::Date) => {
                Arc::new(Date32Array::from(vec![parse_date(value).map(|day| day as i32)]))
            }
            (Some(value), _) => Arc::new(BinaryViewArray::from(vec![value.as_bytes()])),
        }
    }
}
