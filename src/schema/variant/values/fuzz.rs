//! Holds our way through a variant against that of `parquet-variant`, on any bytes.

use parquet_variant::{ParentState, ValueBuilder, Variant, VariantMetadata};

use super::encoded::{Encoded, check, parse_names};
use super::json::write_json;
use super::names::Names;

/// `input` is a variant's metadata and then its value. Returns whether they were accepted.
pub fn check_variant(input: &[u8]) -> bool {
    let Ok(names) = parse_names(input) else { return false };
    let (metadata, value) = input.split_at(names.size());
    if check(value, &names, 0).is_err() {
        return false;
    }
    compare(value, &names);
    let mut json = Vec::new();
    write_json(metadata, value, |text, out| serde_json::to_writer(out, text).unwrap(), &mut json).unwrap();
    serde_json::from_slice::<serde::de::IgnoredAny>(&json).expect("it is JSON");
    true
}

/// The library is asked only about one level at a time, as it panics on a time beyond its years.
fn compare(bytes: &[u8], names: &VariantMetadata<'_>) {
    let theirs = || Variant::new_with_metadata(names.clone(), bytes);
    let container = match Encoded::parse(bytes).unwrap() {
        Encoded::Object(ours) => {
            let Variant::Object(theirs) = theirs() else { panic!("an object is something else to the library") };
            assert_eq!(ours.len, theirs.len());
            (0..ours.len).for_each(|index| assert_eq!(ours.name(index, names).ok(), theirs.field_name(index)));
            ours
        }
        Encoded::Array(ours) => {
            assert!(matches!(theirs(), Variant::List(theirs) if theirs.len() == ours.len));
            ours
        }
        Encoded::Primitive(ours) => {
            let (mut built, mut unchanged) = (ValueBuilder::new(), Names::default());
            ours.build(|value| {
                ValueBuilder::append_variant_bytes(ParentState::variant(&mut built, &mut unchanged), value)
            });
            return assert!(bytes.starts_with(&built.into_inner()), "a primitive is built into other bytes");
        }
    };
    (0..container.len).for_each(|index| compare(container.child(index).unwrap(), names));
}
