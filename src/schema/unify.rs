//! The unified type: a function of the set of file types, so the order of files cannot change it.

use arrow::datatypes::{DataType, TimeUnit};
use foldhash::{HashMap, HashSet};

use super::column::{Column, Shape};
use super::file::{Extension, FieldIndex, FileField, Kind, fold_case};
use super::keys::{Keys, nanos_in};
use super::names::{decimal, time};
use super::values::is_bytes;
use crate::error::Result;
use crate::runtime::check_cancelled;

/// Sibling fields, or one field, with a file that has them.
type Seen<'a, T> = (&'a T, &'a str);

/// The union of several files' fields. `assumed_utc` hears of each column that mixes timestamps with and without a
/// zone, and of one file that has none.
pub(crate) fn unify(
    files: &[Seen<'_, [FileField]>],
    case_sensitive: bool,
    assumed_utc: &mut dyn FnMut(&str, &str),
) -> Result<Vec<Column>> {
    Unifier { case_sensitive, assumed_utc }.fields(files, "")
}

struct Unifier<'a> {
    case_sensitive: bool,
    assumed_utc: &'a mut dyn FnMut(&str, &str),
}

impl Unifier<'_> {
    fn fields(&mut self, files: &[Seen<'_, [FileField]>], prefix: &str) -> Result<Vec<Column>> {
        let mut ambiguous = HashSet::default();
        for (fields, _) in files {
            check_cancelled()?;
            let index = FieldIndex::of(fields);
            ambiguous.extend(
                fields
                    .iter()
                    .filter(|field| index.has_several_spellings(&field.name))
                    .map(|field| fold_case(&field.name)),
            );
        }
        let (mut positions, mut groups) = (HashMap::default(), Vec::<(bool, Vec<Seen<'_, FileField>>)>::new());
        for (field, path) in files.iter().flat_map(|(fields, path)| fields.iter().map(move |field| (field, *path))) {
            check_cancelled()?;
            let folded = fold_case(&field.name);
            let exact_name = self.case_sensitive || ambiguous.contains(&folded);
            let position =
                *positions.entry(if exact_name { field.name.as_str().into() } else { folded }).or_insert(groups.len());
            if position == groups.len() {
                groups.push((exact_name, Vec::new()));
            }
            groups[position].1.push((field, path));
        }
        groups
            .iter()
            .map(|(exact_name, seen)| {
                Ok(Column { exact_name: *exact_name, ..self.column(&seen[0].0.name, seen, prefix)? })
            })
            .collect()
    }

    fn column(&mut self, name: &str, seen: &[Seen<'_, FileField>], prefix: &str) -> Result<Column> {
        check_cancelled()?;
        let typed: Vec<_> = seen.iter().copied().filter(|(field, _)| field.kind.is_typed()).collect();
        let Some(&(first, _)) = typed.first() else {
            return Ok(Column::new(name, Shape::Flat(DataType::Null), Vec::new()));
        };
        let is_variant = typed.iter().any(|(field, _)| field.is_variant());
        if is_variant && typed.iter().all(|(field, _)| field.may_be_variant()) {
            // How each file shreds it is nothing to warn of.
            let mut quiet = Unifier { case_sensitive: self.case_sensitive, assumed_utc: &mut |_, _| {} };
            let stored: Vec<_> = typed.iter().map(|(field, path)| (&field.children[..], *path)).collect();
            return Ok(Column { is_variant, ..Column::new(name, Shape::Struct, quiet.fields(&stored, "")?) });
        }
        let alike = !is_variant && typed.iter().all(|(field, _)| field.kind == first.kind);
        let below = format!("{prefix}{name}.");
        let mut parts = |names: &mut dyn Iterator<Item = &str>| -> Result<Vec<Column>> {
            let part = |(index, name)| {
                self.column(
                    name,
                    &typed.iter().map(|(field, path)| (&field.children[index], *path)).collect::<Vec<_>>(),
                    &below,
                )
            };
            names.enumerate().map(part).collect()
        };
        let (shape, children) = match first.kind {
            Kind::List if alike => (Shape::List, parts(&mut ["item"].into_iter())?),
            Kind::Map if alike => (Shape::Map, parts(&mut ["key", "value"].into_iter())?),
            Kind::Union if typed.iter().all(|(field, _)| field.type_name() == first.type_name()) => {
                (Shape::Union, parts(&mut first.children.iter().map(|member| member.name.as_str()))?)
            }
            Kind::Struct if alike => (
                Shape::Struct,
                self.fields(
                    &typed.iter().map(|(field, path)| (&field.children[..], *path)).collect::<Vec<_>>(),
                    &below,
                )?,
            ),
            _ => (self.flat(&typed, &format!("{prefix}{name}")), Vec::new()),
        };
        let agree = typed.iter().all(|(field, _)| field.extension == first.extension && field.kind == first.kind);
        let is_binary = matches!(shape, Shape::Flat(DataType::BinaryView | DataType::FixedSizeBinary(_)));
        Ok(Column {
            extension: first.extension.as_deref().filter(|own| agree && own.name != Extension::VARIANT).cloned(),
            has_uuids: is_binary && !agree && typed.iter().any(|(field, _)| field.kind == Kind::Uuid),
            ..Column::new(name, shape, children)
        })
    }

    fn flat(&mut self, seen: &[Seen<'_, FileField>], name: &str) -> Shape {
        let wide = || {
            seen.iter().filter_map(|(field, _)| match field.kind {
                Kind::Wide { by_spark, beyond_nanos, .. } => Some((by_spark, beyond_nanos)),
                _ => None,
            })
        };
        let micros = wide().all(|(by_spark, _)| by_spark) || wide().any(|(_, beyond_nanos)| beyond_nanos);
        let has_text = seen.iter().any(|(field, _)| field.kind == Kind::Flat(DataType::Utf8View));
        let type_of = |field: &FileField| match (field.kind.flat_type()?, &field.kind) {
            (_, Kind::Uuid) if has_text => Some(DataType::Utf8View),
            (DataType::Timestamp(_, zone), Kind::Wide { .. }) if micros => {
                Some(DataType::Timestamp(TimeUnit::Microsecond, zone))
            }
            (data_type, _) => Some(data_type),
        };
        let types: Option<Vec<_>> = seen.iter().map(|(field, _)| type_of(field)).collect();
        let Some(unified) = types.as_deref().and_then(unify_flat) else { return conflict(seen) };
        let zoneless =
            seen.iter().find(|(field, _)| matches!(field.kind.flat_type(), Some(DataType::Timestamp(_, None))));
        if let (DataType::Timestamp(_, Some(_)), Some((_, path))) = (&unified, zoneless) {
            (self.assumed_utc)(name, path);
        }
        Shape::Flat(unified)
    }
}

fn conflict(fields: &[Seen<'_, FileField>]) -> Shape {
    let mut seen: Vec<(String, String)> = Vec::new();
    for (name, path) in fields.iter().map(|(field, path)| (field.type_name(), path)) {
        if !seen.iter().any(|(known, _)| *known == name) {
            seen.push((name, (*path).to_owned()));
        }
    }
    let types = || fields.iter().map(|(field, _)| field.kind.flat_type());
    let fix = match () {
        _ if types().all(|data_type| data_type.is_some_and(|data_type| data_type.is_numeric())) => "float64",
        _ if fields.iter().any(|(field, _)| {
            matches!(field.kind, Kind::Flat(DataType::BinaryView | DataType::FixedSizeBinary(_)))
        }) =>
        {
            "binary"
        }
        _ => "string",
    };
    Shape::Conflict { seen, fix }
}

/// `types` is not empty, and has no null type.
pub(crate) fn unify_flat(types: &[DataType]) -> Option<DataType> {
    use DataType::*;
    let all = |test: fn(&DataType) -> bool| types.iter().all(test);
    let units = types.iter().filter_map(|data_type| match data_type {
        Timestamp(unit, _) | Time32(unit) | Time64(unit) | Duration(unit) => Some(*unit),
        _ => None,
    });
    let finest = units.min_by_key(|&unit| nanos_in(unit));
    if types.iter().all(|data_type| *data_type == types[0]) {
        Some(types[0].clone())
    } else if all(DataType::is_integer) {
        let holds = |wide: &DataType, narrow| {
            Keys::of(wide).zip(Keys::of(narrow)).is_some_and(|(w, n)| w.contains(n.min) && w.contains(n.max))
        };
        let widths = [UInt8, Int8, UInt16, Int16, UInt32, Int32, UInt64, Int64];
        widths.into_iter().find(|wide| types.iter().all(|narrow| holds(wide, narrow))).or_else(|| decimal(20, 0))
    } else if all(DataType::is_floating) {
        types.iter().max_by_key(|data_type| data_type.primitive_width()).cloned()
    } else if all(|data_type| data_type.is_floating() || data_type.is_integer()) {
        Some(Float64)
    } else if all(|data_type| data_type.is_numeric() && !data_type.is_floating()) {
        let digits = |data_type: &DataType| match data_type {
            Decimal128(precision, scale) | Decimal256(precision, scale) => {
                (i64::from(*precision) - i64::from(*scale), i64::from(*scale))
            }
            integer => (Keys::of(integer).map_or(0, |keys| keys.max.to_string().len() as i64), 0),
        };
        let (whole, scale) = types.iter().map(digits).reduce(|a, b| (a.0.max(b.0), a.1.max(b.1)))?;
        decimal(whole + scale, scale)
    } else if all(is_bytes) {
        Some(BinaryView)
    } else if all(|data_type| matches!(data_type, Timestamp(..) | Date32 | Date64)) {
        let zones = types
            .iter()
            .filter_map(|data_type| if let Timestamp(_, zone) = data_type { Some(zone.clone()) } else { None });
        let zone = zones.reduce(|a, b| if a == b { a } else { Some("UTC".into()) });
        Some(finest.map_or(Date64, |unit| Timestamp(unit, zone.flatten())))
    } else if all(|data_type| matches!(data_type, Time32(_) | Time64(_))) {
        finest.map(time)
    } else if all(|data_type| matches!(data_type, Duration(_))) {
        finest.map(Duration)
    } else {
        None
    }
}
