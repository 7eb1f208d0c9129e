//! Taking the value at a path out of each row. Only the bytes on the way to it are looked at.

use std::sync::Arc;

use arrow::array::{ArrayRef, AsArray, BinaryViewArray, FixedSizeBinaryArray, Float32Array, Float64Array};
use arrow::datatypes::{DataType, i256};
use parquet_variant::{ParentState, ValueBuilder, VariantPath, VariantPathElement};

use super::encoded::{Encoded, LatestNames, build, check};
use super::names::Names;
use super::primitive::Primitive;
use super::shredded::{Shredded, Typed, items_of};
use super::unshred::{cut_at, variants_of};
use crate::error::{Error, ErrorKind, Result, unexpected};
use crate::schema::file::{FileField, Kind};
use crate::schema::keys::{Domain, Keys, Width, array_of, key};
use crate::schema::layouts::is_variant_type;
use crate::schema::text::quoted;
use crate::schema::values::Values;
use crate::schema::variant::sort::Sort;
use crate::schema::variant::step::Step;

/// As in `user.tags[0]` or `$['odd.name']`.
pub fn parse_path(path: &str) -> Result<Vec<Step>> {
    let wrong = || {
        let message = format!("{} is no path. Write one like user.tags[0] or [\"odd.name\"]", quoted(path.as_bytes()));
        Error::new(ErrorKind::InvalidFilter, message)
    };
    let below_root = match path.strip_prefix('$') {
        Some(rest) if rest.is_empty() || rest.starts_with('[') => rest,
        Some(rest) => rest.strip_prefix('.').filter(|rest| !rest.is_empty()).unwrap_or(path),
        None => path,
    };
    let step = |element: &VariantPathElement<'_>| match element {
        VariantPathElement::Field { name } => Ok(Step::Field(name.to_string())),
        VariantPathElement::Index { index } => Ok(Step::Item(*index)),
        _ => Err(wrong()),
    };
    VariantPath::try_from(below_root).map_err(|_| wrong())?.iter().map(step).collect()
}

enum Found<'a> {
    Shredded(Primitive<'a>),
    Encoded(&'a [u8]),
}

struct Finder<'a> {
    shredded: &'a Shredded<'a>,
    steps: &'a [Step],
    names: LatestNames<'a>,
}

impl<'a> Finder<'a> {
    fn new(shredded: &'a Shredded<'a>, steps: &'a [Step]) -> Self {
        Self { shredded, steps, names: LatestNames::default() }
    }

    /// `None` too for an object or an array that is shredded.
    fn find(&mut self, row: usize) -> Result<Option<Found<'a>>> {
        if self.shredded.is_null(row) {
            return Ok(None);
        }
        let (mut group, mut place, mut steps) = (&self.shredded.root, row, self.steps);
        loop {
            let (typed, remainder) = group.at(place)?;
            (group, place) = match (typed, steps.first()) {
                (Some(Typed::Primitive(values)), None) => return Ok(Some(Found::Shredded(values.get(place)?))),
                (Some(Typed::Object(fields)), Some(Step::Field(name))) if let Some(field) = fields.get(name) => {
                    (field, place)
                }
                (Some(Typed::Array(starts, items)), Some(&Step::Item(index))) => {
                    let Some(item) = items_of(starts, place).nth(index) else { return Ok(None) };
                    (&**items, item)
                }
                _ => return remainder.map_or(Ok(None), |bytes| self.find_in(bytes, steps, row)),
            };
            steps = &steps[1..];
        }
    }

    fn find_in(&mut self, mut bytes: &'a [u8], steps: &[Step], row: usize) -> Result<Option<Found<'a>>> {
        for step in steps {
            let inside = match (Encoded::parse(bytes)?, step) {
                (Encoded::Object(fields), Step::Field(name)) => {
                    fields.field(name, self.names.of(self.shredded.metadata_at(row)?)?.0)?
                }
                (Encoded::Array(items), &Step::Item(index)) if index < items.len => Some(items.child(index)?),
                _ => None,
            };
            let Some(inside) = inside else { return Ok(None) };
            bytes = inside;
        }
        Ok(Some(Found::Encoded(bytes)))
    }

    fn primitive(&mut self, row: usize) -> Result<Option<Primitive<'a>>> {
        Ok(match self.find(row)? {
            Some(Found::Shredded(value)) => Some(value),
            Some(Found::Encoded(bytes)) if let Encoded::Primitive(value) = Encoded::parse(bytes)? => Some(value),
            _ => None,
        })
    }

    /// What `take` makes of each row's primitive.
    fn each<T, A: FromIterator<Option<T>>>(mut self, take: impl Fn(Primitive<'a>) -> Option<T>) -> Result<A> {
        let rows: Vec<_> =
            (0..self.shredded.rows).map(|row| Ok(self.primitive(row)?.and_then(&take))).collect::<Result<_>>()?;
        Ok(rows.into_iter().collect())
    }
}

/// The result is of the type `to`, but text comes as bytes.
pub fn extract(steps: &[Step], to: &DataType, variant: &FileField, values: &Values) -> Result<ArrayRef> {
    primitives(Finder::new(&Shredded::new(variant, values)?, steps), to)
}

pub fn extract_from_whole(steps: &[Step], to: &DataType, variants: &ArrayRef) -> Result<ArrayRef> {
    let shredded = Shredded::of_whole(variants);
    let finder = Finder::new(&shredded, steps);
    match to {
        _ if is_variant_type(to) => parts(finder, variants.as_struct().column(0).as_binary_view()),
        DataType::Utf8View => {
            let bytes = primitives(finder, to)?.as_binary_view().clone();
            Ok(Arc::new(bytes.to_string_view().map_err(unexpected)?))
        }
        _ => primitives(finder, to),
    }
}

/// Variants of their own, with the same metadata.
fn parts(mut finder: Finder<'_>, metadata: &BinaryViewArray) -> Result<ArrayRef> {
    let (shredded, mut encoded, mut ends, mut valid) = (finder.shredded, ValueBuilder::new(), Vec::new(), Vec::new());
    for row in 0..shredded.rows {
        let found = finder.find(row)?;
        if let Some(Found::Encoded(bytes)) = found {
            let (names, _) = finder.names.of(shredded.metadata_at(row)?)?;
            check(bytes, names, 0)?;
            let mut unchanged = Names::default();
            build(bytes, names, |value| {
                ValueBuilder::append_variant_bytes(ParentState::variant(&mut encoded, &mut unchanged), value)
            })?;
        }
        valid.push(found.is_some());
        ends.push(encoded.offset());
    }
    variants_of(metadata.clone(), cut_at(encoded, &ends)?, Some(valid.into()))
}

fn primitives(finder: Finder<'_>, to: &DataType) -> Result<ArrayRef> {
    Ok(match (to, Keys::of(to)) {
        // As keys, the two zeros would be one.
        (DataType::Float64, _) => Arc::new(finder.each::<_, Float64Array>(|value| nearest(&value, Width::Double))?),
        (DataType::Float32, _) => {
            Arc::new(finder.each::<_, Float32Array>(|value| Some(nearest(&value, Width::Single)? as f32))?)
        }
        (DataType::Float16, _) => {
            let doubles: Float64Array = finder.each(|value| nearest(&value, Width::Half))?;
            arrow::compute::cast(&doubles, to).map_err(unexpected)?
        }
        (_, Some(keys)) => {
            let sort =
                Sort::of(&Kind::Flat(to.clone())).ok_or_else(|| Error::internal("variant_get has no such result"))?;
            let found: Vec<_> = finder.each(|value| key_in(&value, sort, keys))?;
            let own: Vec<_> = found.iter().map(|own| own.unwrap_or_default()).collect();
            array_of(&own, to, Some(found.iter().map(Option::is_some).collect()))?
        }
        (DataType::FixedSizeBinary(width), _) => {
            let found: Vec<_> = finder.each(|value| value.uuid())?;
            Arc::new(
                FixedSizeBinaryArray::try_from_sparse_iter_with_size(found.into_iter(), *width).map_err(unexpected)?,
            )
        }
        (DataType::Utf8View, _) => {
            Arc::new(finder.each::<_, BinaryViewArray>(|value| value.text().map(str::as_bytes))?)
        }
        _ => Arc::new(finder.each::<_, BinaryViewArray>(|value| value.binary())?),
    })
}

/// The nearest float of a width to any number, unless that would overflow.
fn nearest(value: &Primitive<'_>, width: Width) -> Option<f64> {
    let Some(float) = value.float() else {
        let (_, digits, domain) = value.key().filter(|(sort, ..)| *sort == Sort::Exact)?;
        let nearest = domain.convert(key(digits), Domain::Float(width)).key.to_i128()?;
        return (nearest.abs() < width.infinity().into()).then(|| width.value_of(nearest as i64));
    };
    (!float.is_finite() || width.key_of(float).abs() < width.infinity()).then_some(float)
}

fn key_in(value: &Primitive<'_>, sort: Sort, keys: Keys) -> Option<i256> {
    let (_, own, domain) = value.key().filter(|(own, ..)| sort.takes(*own))?;
    let converted = domain.convert(key(own), keys.domain);
    (keys.contains(converted.key) && (converted.exact || sort != Sort::Exact)).then_some(converted.key)
}
