//! Every function by its name, with its signature.

use arrow::datatypes::DataType::Utf8View;

use super::constants::MONTHS;
use super::dates::{self, Part};
use super::function::Function;
use super::given::Given;
use super::rounding::{Rounding, negate, round};
use super::{arithmetic, lists, patterns, shifts, text};
use crate::error::{Error, ErrorKind, Result};
use crate::filter::expr::Infix;
use crate::schema::did_you_mean;
use crate::schema::interval::Unit;

/// The names of one function, and what it takes.
pub(crate) struct Entry {
    names: &'static [&'static str],
    parameters: &'static str,
}

const fn entry(names: &'static [&'static str], parameters: &'static str) -> Entry {
    Entry { names, parameters }
}

/// A function goes by its first name.
const ENTRIES: &[Entry] = &[
    entry(&["abs"], "number"),
    entry(&["round"], "number[, constant digits]"),
    entry(&["floor"], "number"),
    entry(&["ceil", "ceiling"], "number"),
    entry(&["greatest"], "value, value, …"),
    entry(&["least"], "value, value, …"),
    entry(&["coalesce", "ifnull"], "value, value, …"),
    entry(&["nullif"], "value, value"),
    entry(&["lower"], "string"),
    entry(&["upper"], "string"),
    entry(&["length", "len"], "string, binary, list or map"),
    entry(&["trim"], "string[, characters]"),
    entry(&["ltrim"], "string[, characters]"),
    entry(&["rtrim"], "string[, characters]"),
    entry(&["substr", "substring"], "string, start[, length]"),
    entry(&["left"], "string, count"),
    entry(&["right"], "string, count"),
    entry(&["replace"], "string, old string, new string"),
    entry(&["split_part"], "string, separator, number"),
    entry(&["starts_with"], "string, string"),
    entry(&["ends_with"], "string, string"),
    entry(&["contains"], "string or list, string or item"),
    entry(&["regexp_matches"], "string, constant pattern[, constant options]"),
    entry(&["regexp_extract"], "string, constant pattern[, constant group[, constant options]]"),
    entry(&["now", "current_timestamp"], ""),
    entry(&["current_date", "today"], ""),
    entry(&["date_trunc"], "constant unit, date or timestamp"),
    entry(&["date_part"], "constant part, date or timestamp"),
    entry(&["year"], "date or timestamp"),
    entry(&["quarter"], "date or timestamp"),
    entry(&["month"], "date or timestamp"),
    entry(&["week"], "date or timestamp"),
    entry(&["day", "dayofmonth"], "date or timestamp"),
    entry(&["dayofweek"], "date or timestamp"),
    entry(&["isodow"], "date or timestamp"),
    entry(&["dayofyear"], "date or timestamp"),
    entry(&["hour"], "timestamp or time"),
    entry(&["minute"], "timestamp or time"),
    entry(&["second"], "timestamp or time"),
    entry(&["epoch"], "date, timestamp, time or duration"),
    entry(&["make_date"], "year, month, day"),
    entry(&["epoch_ms"], "integer or timestamp"),
    entry(&["list_contains", "array_contains"], "list, item"),
    entry(&["map_contains"], "map, key"),
    entry(&["variant_get"], "variant, constant path[, constant type]"),
];

impl Entry {
    pub fn named(name: &str) -> Option<&'static Self> {
        ENTRIES.iter().find(|entry| entry.names.contains(&name))
    }

    pub fn name(&self) -> &'static str {
        self.names[0]
    }

    pub fn signature(&self) -> String {
        format!("{}({})", self.name(), self.parameters)
    }

    /// `None` if the arguments do not suit it. Those that compare or choose values are the binder's own.
    pub fn resolve(&self, arguments: &[Given]) -> Result<Option<Function>> {
        Ok(match (self.name(), arguments) {
            ("abs", [value]) => negate(value, true),
            ("round", _) => round(arguments, Rounding::Nearest),
            ("floor", _) => round(arguments, Rounding::Down),
            ("ceil", _) => round(arguments, Rounding::Up),
            (name @ ("lower" | "upper"), _) => text::change_case(arguments, name == "upper"),
            ("length", [value]) => text::length(value).or_else(|| lists::count_items(value)),
            (name @ ("trim" | "ltrim" | "rtrim"), _) => text::trim(arguments, name != "rtrim", name != "ltrim"),
            ("substr", _) => text::substring(arguments),
            (name @ ("left" | "right"), _) => text::end_of(arguments, name == "left"),
            ("replace", _) => text::replace(arguments),
            ("split_part", _) => text::split_part(arguments),
            ("starts_with", _) => text::search(arguments, |text, sought| text.starts_with(sought)),
            ("ends_with", _) => text::search(arguments, |text, sought| text.ends_with(sought)),
            ("contains", _) => text::search(arguments, |text, sought| text.contains(sought)),
            ("regexp_matches", _) => patterns::matches(arguments)?,
            ("regexp_extract", _) => patterns::extract(arguments)?,
            ("date_trunc", [unit, value]) if let Some(name) = unit.text_constant() => {
                dates::truncate(Unit::named(name).ok_or_else(|| unknown_unit(name, ""))?, value)
            }
            ("date_part", [part, value]) if let Some(name) = part.text_constant() => {
                let others = ", or dayofweek, isodow, dayofyear or epoch";
                dates::part(Part::named(name).ok_or_else(|| unknown_unit(name, others))?, &[Utf8View], value)
            }
            ("make_date", _) => dates::make_date(arguments),
            ("epoch_ms", [value]) => dates::epoch_ms(value),
            (name, [value]) => Part::named(name).and_then(|part| dates::part(part, &[], value)),
            _ => None,
        })
    }
}

fn unknown_unit(name: &str, others: &str) -> Error {
    let known = "year, quarter, month, week, day, hour, minute, second, millisecond or microsecond";
    Error::new(ErrorKind::InvalidFilter, format!("{name:?} is not a part of a time. Name {known}{others}"))
}

/// Says that `name` is unknown, and suggests the nearest one.
pub(crate) fn unknown_function(name: &str) -> String {
    let typed: String = name.chars().take(100).collect();
    let names = ENTRIES.iter().flat_map(|entry| entry.names);
    format!("there is no function {typed}{}", did_you_mean(&typed, names.copied()))
}

/// `None` if the sides do not suit the operator.
pub(crate) fn infix(infix: Infix, left: &Given, right: &Given) -> Result<Option<Function>> {
    Ok(match infix {
        Infix::Concat => text::concat(left, right),
        Infix::AtTimeZone => shifts::at_time_zone(left, right)?,
        _ => arithmetic::on_numbers(infix, left, right).or_else(|| shifts::on_times(infix, left, right)),
    })
}

pub(crate) fn negation(value: &Given) -> Option<Function> {
    if value.data_type == MONTHS { Some(shifts::negate_months()) } else { negate(value, false) }
}
