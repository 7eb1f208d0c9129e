//! Finding the way through an encoded variant, whatever its bytes.
//!
//! `parquet-variant` reads the names and the primitives, but not the objects and arrays. Its quick way through those panics
//! on damage, and its checked way takes forever on fields that share their bytes, and refuses fields in Java's order.

use std::fmt::Display;

use parquet_variant::{MAX_NESTING_DEPTH, Variant, VariantMetadata};

use super::primitive::Primitive;
use crate::error::{Error, ErrorKind, Result};

/// A value names its fields by number. Spelled out, they may take this many times its bytes.
const MOST_GROWTH: usize = 100;

pub fn invalid(cause: impl Display) -> Error {
    Error::corrupt(format_args!("a variant is not valid ({cause})"))
}

fn ends_early() -> Error {
    invalid("it ends early")
}

pub fn parse_names(metadata: &[u8]) -> Result<VariantMetadata<'_>> {
    VariantMetadata::try_new(metadata).map_err(invalid)
}

/// Spares parsing the names again where a row has those of the row before.
#[derive(Default)]
pub struct LatestNames<'a>(Option<(&'a [u8], VariantMetadata<'a>)>);

impl<'a> LatestNames<'a> {
    /// With whether they are new.
    pub fn of(&mut self, metadata: &'a [u8]) -> Result<(&VariantMetadata<'a>, bool)> {
        let known = self.0.take().filter(|(known, _)| std::ptr::eq(*known, metadata) || *known == metadata);
        let is_new = known.is_none();
        let names = known.map_or_else(|| parse_names(metadata), |(_, names)| Ok(names))?;
        Ok((&self.0.insert((metadata, names)).1, is_new))
    }
}

pub enum Encoded<'a> {
    Primitive(Primitive<'a>),
    Object(Container<'a>),
    Array(Container<'a>),
}

/// The fields of an object, or the items of an array.
pub struct Container<'a> {
    pub len: usize,
    ids: Numbers<'a>,
    offsets: Numbers<'a>,
    children: &'a [u8],
    /// With its header.
    size: usize,
}

/// Little-endian, and all of one width.
struct Numbers<'a> {
    bytes: &'a [u8],
    width: usize,
}

impl<'a> Numbers<'a> {
    fn take(rest: &mut &'a [u8], count: usize, width: u8) -> Result<Self> {
        let bytes = count.checked_mul(width.into()).and_then(|len| rest.split_off(..len));
        Ok(Self { bytes: bytes.ok_or_else(ends_early)?, width: width.into() })
    }

    fn get(&self, index: usize) -> usize {
        self.bytes[index * self.width..][..self.width].iter().rfold(0, |high, &low| high << 8 | usize::from(low))
    }
}

impl<'a> Encoded<'a> {
    /// The value that `bytes` start with. What lies inside it is not looked at.
    pub fn parse(bytes: &'a [u8]) -> Result<Self> {
        const OBJECT: u8 = 2;
        const ARRAY: u8 = 3;
        let header = *bytes.first().ok_or_else(ends_early)?;
        let width = |shift: u8| (header >> shift & 3) + 1;
        match header & 3 {
            OBJECT => Container::parse(bytes, header & 0x40 != 0, width(4), width(2)).map(Self::Object),
            ARRAY => match Container::parse(bytes, header & 0x10 != 0, 0, width(2))? {
                items if items.offsets.get(0) == 0 => Ok(Self::Array(items)),
                _ => Err(invalid("an array does not start with its first item")),
            },
            _ => Primitive::parse(bytes).map(Self::Primitive).map_err(invalid),
        }
    }

    /// No more than the bytes that it takes.
    fn least_size(&self) -> usize {
        match self {
            Self::Object(container) | Self::Array(container) => container.size,
            Self::Primitive(value) => 1 + value.binary().or(value.text().map(str::as_bytes)).map_or(0, <[u8]>::len),
        }
    }
}

impl<'a> Container<'a> {
    fn parse(bytes: &'a [u8], is_large: bool, id_width: u8, offset_width: u8) -> Result<Self> {
        let mut rest = &bytes[1..];
        let len = Numbers::take(&mut rest, 1, if is_large { 4 } else { 1 })?.get(0);
        let ids = Numbers::take(&mut rest, len, id_width)?;
        let offsets = Numbers::take(&mut rest, len.saturating_add(1), offset_width)?;
        let children = rest.split_off(..offsets.get(len)).ok_or_else(ends_early)?;
        Ok(Self { len, ids, offsets, children, size: bytes.len() - rest.len() })
    }

    /// The bytes from one of its children on.
    pub fn child(&self, index: usize) -> Result<&'a [u8]> {
        self.children.get(self.offsets.get(index)..).ok_or_else(ends_early)
    }

    /// Of one of an object's fields.
    pub fn name<'m>(&self, index: usize, names: &VariantMetadata<'m>) -> Result<&'m str> {
        let id =
            Some(self.ids.get(index)).filter(|&id| id < names.len()).ok_or_else(|| invalid("a field has no name"))?;
        names.get(id).map_err(invalid)
    }

    /// Writers do not agree on the order of fields, so it looks at each.
    pub fn field(&self, name: &str, names: &VariantMetadata<'_>) -> Result<Option<&'a [u8]>> {
        for index in 0..self.len {
            if self.name(index, names)? == name {
                return self.child(index).map(Some);
            }
        }
        Ok(None)
    }
}

pub fn check_depth(depth: usize) -> Result<()> {
    if depth < MAX_NESTING_DEPTH {
        return Ok(());
    }
    Err(over_a_limit(format_args!("nests more than {MAX_NESTING_DEPTH} levels deep")))
}

fn over_a_limit(what: impl Display) -> Error {
    Error::new(ErrorKind::LimitExceeded, format!("a variant {what}. Take the parts that you need with variant_get"))
}

/// Shows `add` what a builder must copy of `bytes`, which have passed [`check`]. The library panics on any others.
pub fn build(bytes: &[u8], names: &VariantMetadata<'_>, add: impl FnOnce(Variant<'_, '_>)) -> Result<()> {
    match Encoded::parse(bytes)? {
        Encoded::Primitive(value) => value.build(add),
        _ => add(Variant::new_with_metadata(names.clone(), bytes)),
    }
    Ok(())
}

/// Checks all of a value that lies within so many objects and arrays, in a time that is linear in its bytes.
pub fn check(bytes: &[u8], names: &VariantMetadata<'_>, depth: usize) -> Result<()> {
    let mut room_for_names = bytes.len().saturating_mul(MOST_GROWTH).saturating_add(names.size());
    check_inside(&Encoded::parse(bytes)?, names, depth, &mut room_for_names)
}

fn check_inside(
    value: &Encoded<'_>,
    names: &VariantMetadata<'_>,
    depth: usize,
    room_for_names: &mut usize,
) -> Result<()> {
    let (Encoded::Object(container) | Encoded::Array(container)) = value else { return Ok(()) };
    check_depth(depth)?;
    let mut room = container.children.len();
    for index in 0..container.len {
        let bytes = if let Encoded::Object(_) = value {
            *room_for_names = room_for_names.checked_sub(container.name(index, names)?.len()).ok_or_else(|| {
                over_a_limit(format_args!("grows more than {MOST_GROWTH} times when its fields' names are spelled out"))
            })?;
            container.child(index)?
        } else {
            let [start, end] = [index, index + 1].map(|own| container.offsets.get(own));
            container.children.get(start..end).ok_or_else(ends_early)?
        };
        let child = Encoded::parse(bytes)?;
        room = room.checked_sub(child.least_size()).ok_or_else(|| invalid("its fields overlap"))?;
        check_inside(&child, names, depth + 1, room_for_names)?;
    }
    Ok(())
}
