//! A variant as JSON. Its times, binaries and odd floats are spelled as in the rest of JSON Lines.

use std::io::Write;
use std::sync::Arc;

use arrow::array::{ArrayRef, BinaryViewBuilder};
use parquet_variant::{Variant, VariantMetadata};

use super::encoded::{Encoded, LatestNames};
use super::primitive::{Primitive, TimeType};
use super::shredded::Shredded;
use crate::error::{Result, unexpected};
use crate::schema::keys::{Domain, Width, key};
use crate::schema::text::{format_float, format_key, format_uuid};
use crate::schema::variant::sort::Sort;

/// Appends a string with its quotes.
type Quote = fn(&str, &mut Vec<u8>);

/// Strings, from variants as a scan returns them. `room` is asked before each is kept.
pub fn as_json(variants: &ArrayRef, room: &dyn Fn(u64) -> Result<()>) -> Result<ArrayRef> {
    let (whole, mut texts, mut text) = (Shredded::of_whole(variants), BinaryViewBuilder::new(), Vec::new());
    let mut latest = LatestNames::default();
    for row in 0..whole.rows {
        let (_, Some(value)) =
            whole.root.at(row).map(|(typed, value)| (typed, value.filter(|_| !whole.is_null(row))))?
        else {
            texts.append_null();
            continue;
        };
        let (names, _) = latest.of(whole.metadata_at(row)?)?;
        text.clear();
        write(value, names, |own, out| serde_json::to_writer(out, own).expect("a vector takes any text"), &mut text)?;
        room(text.len() as u64)?;
        texts.try_append_value(&text).map_err(unexpected)?;
    }
    Ok(Arc::new(texts.finish().to_string_view().map_err(unexpected)?))
}

/// Of any bytes. It writes nothing unless they are valid.
#[cfg(any(feature = "write", test, fuzzing))]
pub fn write_json(metadata: &[u8], value: &[u8], quote: Quote, out: &mut Vec<u8>) -> Result<()> {
    let names = super::encoded::parse_names(metadata)?;
    super::encoded::check(value, &names, 0)?;
    write(value, &names, quote, out)
}

/// `bytes` have been checked.
fn write(bytes: &[u8], names: &VariantMetadata<'_>, quote: Quote, out: &mut Vec<u8>) -> Result<()> {
    let (container, is_object) = match Encoded::parse(bytes)? {
        Encoded::Object(fields) => (fields, true),
        Encoded::Array(items) => (items, false),
        Encoded::Primitive(value) => {
            write_primitive(&value, quote, out);
            return Ok(());
        }
    };
    out.push(if is_object { b'{' } else { b'[' });
    for index in 0..container.len {
        out.extend((index > 0).then_some(b','));
        if is_object {
            quote(container.name(index, names)?, out);
            out.push(b':');
        }
        write(container.child(index)?, names, quote, out)?;
    }
    out.push(if is_object { b'}' } else { b']' });
    Ok(())
}

fn write_primitive(value: &Primitive<'_>, quote: Quote, out: &mut Vec<u8>) {
    match value.key() {
        Some((_, integer, Domain::Decimal { scale: 0 })) => out.extend(itoa::Buffer::new().format(integer).bytes()),
        Some((Sort::Boolean | Sort::Exact, own, domain)) => out.extend(format_key(key(own), domain).bytes()),
        Some((_, own, domain)) => {
            let zone = if matches!(value, Primitive::Time(TimeType::ZonedMicros | TimeType::ZonedNanos, _)) {
                "Z"
            } else {
                ""
            };
            let text = format_key(key(own), domain).replace(' ', "T");
            let sign = if text.find('-').is_some_and(|year_digits| year_digits > 4) { "+" } else { "" };
            quote(&format!("{sign}{text}{zone}"), out);
        }
        None if let Some(text) = value.text() => quote(text, out),
        None if let Some(float) = value.float() => {
            let width =
                if matches!(value, Primitive::Other(Variant::Float(_))) { Width::Single } else { Width::Double };
            let text = format_float(float, width);
            if float.is_finite() { out.extend(text.bytes()) } else { quote(&text, out) }
        }
        None if let Some(uuid) = value.uuid() => quote(&format_uuid(&uuid), out),
        None if let Some(bytes) = value.binary() => {
            out.push(b'"');
            bytes.iter().for_each(|byte| _ = write!(out, "{byte:02x}"));
            out.push(b'"');
        }
        None => out.extend(b"null"),
    }
}
