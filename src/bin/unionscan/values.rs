//! Reading the values of options.

use std::path::PathBuf;

use unionscan::arrow::datatypes::DataType;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Sample {
    Rows(u64),
    Share(f64),
}

/// What follows the first `=` is the value, which may be empty.
pub fn pair(text: &str, form: &str) -> Result<(String, String), String> {
    let parts = text.split_once('=').filter(|(name, _)| !name.is_empty());
    parts.map(|(name, value)| (name.into(), value.into())).ok_or_else(|| format!("it must be {form}"))
}

/// A path may hold `=`, as that of a partition does.
pub fn column_and_file(text: &str) -> Result<(String, PathBuf), String> {
    let parts = text.split_once('=').filter(|(column, file)| !column.is_empty() && !file.is_empty());
    parts
        .map(|(column, file)| (column.into(), file.into()))
        .ok_or_else(|| "it must be COLUMN=FILE, as in id=ids.txt".into())
}

/// The name is taken as typed, which is how error messages offer it. Both it and the type may hold `=`.
pub fn cast(text: &str) -> Result<(String, DataType), String> {
    let mut first_error = None;
    for (at, _) in text.match_indices('=') {
        match unionscan::parse_type(&text[at + 1..]) {
            Ok(data_type) => return Ok((text[..at].to_owned(), data_type)),
            Err(error) => first_error.get_or_insert(error.to_string()),
        };
    }
    Err(first_error.unwrap_or_else(|| "it must be NAME=TYPE, as in code=string".into()))
}

pub fn delimiter(text: &str) -> Result<char, String> {
    if text == r"\t" || text.eq_ignore_ascii_case("tab") {
        return Ok('\t');
    }
    text.parse().map_err(|_| "it must be one character, or tab".into())
}

pub fn sample(text: &str) -> Result<Sample, String> {
    let parsed = match text.trim().strip_suffix('%') {
        Some(percent) => percent
            .trim()
            .parse()
            .ok()
            .filter(|own| (0.0..=100.0).contains(own))
            .map(|own: f64| Sample::Share(own / 100.0)),
        None => text.trim().parse().ok().map(Sample::Rows),
    };
    parsed.ok_or_else(|| "it must be a number of rows or a share up to 100%, as in 1000 or 0.5%".into())
}

pub fn size(text: &str) -> Result<usize, String> {
    let (number, unit) = text.split_at(text.find(char::is_alphabetic).unwrap_or(text.len()));
    let unit = unit.to_ascii_lowercase();
    let factor = match unit.as_str() {
        "" | "b" => Some(1.0),
        _ => ["k", "m", "g", "t"].iter().zip(1..).find_map(|(prefix, power)| match unit.strip_prefix(prefix)? {
            "b" => Some(1000f64.powi(power)),
            "" | "ib" => Some(1024f64.powi(power)),
            _ => None,
        }),
    };
    match (number.trim().parse::<f64>(), factor) {
        (Ok(number), Some(factor)) if number * factor >= 1.0 => Ok((number * factor) as usize),
        _ => Err("it must be a size above zero, as in 4096, 64MiB or 1.5GB".into()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::columns::column_list;

    #[test]
    fn sizes_take_decimal_and_binary_units() {
        for (text, bytes) in
            [("4096", 4096), ("2 kB", 2000), ("64MiB", 64 << 20), ("1g", 1 << 30), ("1.5GB", 15e8 as _)]
        {
            assert_eq!(size(text), Ok(bytes));
        }
        for text in ["", "0", "-1", "MB", "1 parsec", "nan", "1kk"] {
            assert!(size(text).is_err(), "{text}");
        }
    }

    #[test]
    fn a_cast_may_hold_more_equals_signs() {
        let (name, data_type) = cast("a=b=timestamp[us, tz=UTC]").unwrap();
        assert_eq!((name.as_str(), unionscan::type_name(&data_type).as_str()), ("a=b", "timestamp[us, tz=UTC]"));
    }

    #[test]
    fn names_in_a_list_may_be_quoted() {
        let names = column_list(r#"a, b.c ,"x,y",`p q`."r""s",5" pipe,"""#).unwrap().0;
        assert_eq!(names, ["a", "b.c", "x,y", "p q.r\"s", "5\" pipe", ""]);
        for text in ["", "a,", "a,,b", "\"a"] {
            assert!(column_list(text).is_err(), "{text}");
        }
    }
}
