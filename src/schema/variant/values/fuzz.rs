//! Holds our way through a variant against that of `parquet-variant`, on any bytes.

use parquet_variant::{Variant, VariantMetadata};

use super::encoded::{Encoded, check, parse_names};
use super::json::write_json;

/// `input` is a variant's metadata and then its value. Returns whether they were accepted.
pub fn check_variant(input: &[u8]) -> bool {
    let Ok(names) = parse_names(input) else { return false };
    let (metadata, value) = input.split_at(names.size());
    if check(value, &names, 0).is_err() {
        return false;
    }
    compare(value, &Variant::new_with_metadata(names.clone(), value), &names);
    let mut json = Vec::new();
    write_json(metadata, value, |text, out| serde_json::to_writer(out, text).unwrap(), &mut json).unwrap();
    serde_json::from_slice::<serde::de::IgnoredAny>(&json).expect("it is JSON");
    true
}

fn compare(bytes: &[u8], theirs: &Variant<'_, '_>, names: &VariantMetadata<'_>) {
    match (Encoded::parse(bytes).unwrap(), theirs) {
        (Encoded::Object(ours), Variant::Object(theirs)) => {
            assert_eq!(ours.len, theirs.len());
            for (index, (name, field)) in theirs.iter().enumerate() {
                assert_eq!(ours.name(index, names).unwrap(), name);
                compare(ours.child(index).unwrap(), &field, names);
            }
        }
        (Encoded::Array(ours), Variant::List(theirs)) => {
            assert_eq!(ours.len, theirs.len());
            theirs.iter().enumerate().for_each(|(index, item)| compare(ours.child(index).unwrap(), &item, names));
        }
        (Encoded::Primitive(ours), _) => assert_eq!(format!("{ours:?}"), format!("{theirs:?}")),
        _ => panic!("an object or an array is something else to the library"),
    }
}
