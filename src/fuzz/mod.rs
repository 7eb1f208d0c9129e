//! A check for each parser that must hold on any bytes. `fuzz/run` drives them, and so does a seeded test.
//!
//! A check panics on a fault, and returns whether the parser accepted its input.

#[cfg(test)]
mod tests;

use std::collections::HashMap;

use arrow::datatypes::{Field, Schema};

use crate::filter::Filter;
use crate::format::{check_parquet_runs, check_thrift};
use crate::keyring::Keyring;
use crate::limits::Limits;
use crate::plan::Split;
use crate::predicate::adapt_filter_for_file_with_types;
use crate::schema::parse_type;

/// Parquet's footers, page headers and offset indexes.
pub fn thrift(input: &[u8]) -> bool {
    check_thrift(input)
}

/// What says how a Parquet file is encrypted, and then its footer and pages, under the key [`KEY`].
#[cfg(feature = "encryption")]
pub fn encrypted(input: &[u8]) -> bool {
    crate::format::check_encrypted(input, &Keyring::new().footer_key(*KEY).column_key("secret", *KEY))
}

/// That of the seeds.
pub const KEY: &[u8; 16] = b"sixteen byte key";

/// A key file is read, or refused by a message that has nothing of [`KEY`].
pub fn keys(input: &[u8]) -> bool {
    let outcome = Keyring::from_json(&String::from_utf8_lossy(input));
    assert!(!format!("{outcome:?}").contains("c2l4dGVlbiBieXRlIGtleQ"), "{outcome:?}");
    outcome.is_ok()
}

/// A variant's metadata, and then its value.
#[cfg(feature = "variant")]
pub fn variant(input: &[u8]) -> bool {
    crate::schema::variant::check_variant(input)
}

/// The run-length and delta encodings of both formats. The first three bytes say how to read the rest.
pub fn runs(input: &[u8]) -> bool {
    let &[shape, low, high, ref data @ ..] = input else { return false };
    let count = 1 + usize::from(u16::from_le_bytes([low, high])) % 2000;
    let is_accepted = check_parquet_runs(data, count, shape);
    #[cfg(feature = "orc")]
    let is_accepted = crate::format::check_orc_runs(data, count, shape) || is_accepted;
    is_accepted
}

/// A filter's SQL parses back to the same, and so does each part of it once it is bound and adapted.
pub fn filter(input: &[u8]) -> bool {
    // Each column, its unified type and its type in one file.
    const COLUMNS: [[&str; 3]; 6] = [
        ["i", "int64", "int8"],
        ["f", "float64", "float32"],
        ["d", "decimal(20,4)", "decimal(5,2)"],
        ["s", "string", "string"],
        ["t", "timestamp[us]", "date"],
        ["b", "bool", "bool"],
    ];
    let Some(filter) = str::from_utf8(input).ok().and_then(|sql| sql.parse::<Filter>().ok()) else { return false };
    let sql = filter.to_string();
    let deepest = Limits::new().max_filter_depth(Limits::DEEPEST);
    let parse = |sql: &str| Filter::parse_with(sql, &[], &deepest).unwrap_or_else(|error| panic!("{sql}: {error}"));
    assert_eq!(parse(&sql).to_string(), sql);

    let type_of = |name| parse_type(name).expect("the types are valid");
    let schema = Schema::new(COLUMNS.map(|[name, unified, _]| Field::new(name, type_of(unified), true)).to_vec());
    let own_types = HashMap::from(COLUMNS.map(|[name, _, own]| (name.to_owned(), type_of(own))));
    if let Ok(conjuncts) = filter.bind(&schema) {
        let adapted = adapt_filter_for_file_with_types(&conjuncts, &COLUMNS.map(|[name, ..]| name), &own_types);
        for conjunct in conjuncts.iter().chain(adapted.conjuncts()) {
            parse(&conjunct.to_string());
        }
    }
    true
}

/// A split that is read is written back whole. It is never scanned, as its paths could be any.
pub fn split(input: &[u8]) -> bool {
    let Ok(split) = Split::from_bytes(input) else { return false };
    let bytes = split.to_bytes();
    let again = Split::from_bytes(&bytes).expect("a split reads what it wrote");
    assert_eq!((again.to_bytes(), again.schema()), (bytes, split.schema()));
    true
}
