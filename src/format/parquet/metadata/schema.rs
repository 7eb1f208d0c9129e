//! From Parquet's schema elements to fields, with the levels that rebuild nested values.

use std::ops::Range;
use std::sync::Arc;

use arrow::datatypes::{DataType, TimeUnit};

use super::numbers::{
    converted_type, decimal_type, geography_type, int_type, logical_type, schema_element, time_type, time_unit,
};
use super::physical::Physical;
use crate::error::{Error, Result};
use crate::format::Annotation;
use crate::format::parquet::thrift::{self, Value};
use crate::limits::Limits;
use crate::schema::{Extension, FileField, FileSchema, Kind, Wanted};

const REPEATED: i64 = 2;
const OPTIONAL: i64 = 1;

/// The structure of the wanted columns. A field's id is an index into `nodes`.
#[derive(Debug)]
pub(crate) struct Tree {
    pub nodes: Vec<Node>,
    pub leaves: Vec<LeafColumn>,
    /// The number of leaves in the file, wanted or not.
    pub file_leaves: usize,
    /// Before anything in the file's key-value metadata is applied.
    pub schema: Arc<FileSchema>,
    /// For each of its fields, the position among all the file's columns.
    pub positions: Vec<usize>,
}

#[derive(Debug)]
pub(crate) struct Node {
    /// The definition level from which this field is not NULL.
    pub defined: u16,
    /// For a list or a map, the levels of its items.
    pub items: Levels,
    /// Its leaves in [`Tree::leaves`].
    pub leaves: Range<usize>,
}

#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Levels {
    pub definition: u16,
    pub repetition: u16,
}

#[derive(Debug)]
pub(crate) struct LeafColumn {
    /// Its position among the file's column chunks.
    pub column: usize,
    pub physical: Physical,
    pub max: Levels,
    /// Whether its annotation, which decides the order of its bounds, sorts as the type that it is read as.
    pub has_known_order: bool,
    /// Where neither its type nor its extension tells that.
    pub annotation: Option<Box<Annotation>>,
}

/// What an element's annotation means for reading it.
#[derive(Clone, Copy, Default, PartialEq)]
enum Meaning {
    #[default]
    None,
    Text,
    Json,
    Uuid,
    Map,
    /// Old writers put it on the map's outer group too.
    MapEntries,
    List,
    Decimal,
    Date,
    Time(TimeUnit),
    Timestamp(TimeUnit, bool),
    Integer(i64, bool),
    Null,
    Float16,
    Variant,
    /// One that is read as its physical type, but may sort in another way or in none, as `INTERVAL` does.
    Other,
}

#[derive(Default)]
struct Element<'a> {
    name: &'a [u8],
    physical: Option<i64>,
    length: i64,
    repetition: i64,
    children: usize,
    meaning: Meaning,
    annotation: Option<Box<Annotation>>,
    precision: i64,
    scale: i64,
    field_id: Option<u32>,
}

impl<'a> Element<'a> {
    fn parse(value: Value<'_, 'a>) -> Self {
        let (mut element, mut converted) = (Self::default(), None);
        value.fields(|id, value| match id {
            schema_element::TYPE => element.physical = value.integer(),
            schema_element::TYPE_LENGTH => element.length = value.integer().unwrap_or(0),
            schema_element::REPETITION_TYPE => element.repetition = value.integer().unwrap_or(0),
            schema_element::NAME => element.name = value.bytes().unwrap_or_default(),
            schema_element::NUM_CHILDREN => element.children = value.unsigned().unwrap_or(0) as usize,
            schema_element::CONVERTED_TYPE => converted = value.integer(),
            schema_element::SCALE => element.scale = value.integer().unwrap_or(0),
            schema_element::PRECISION => element.precision = value.integer().unwrap_or(0),
            // Some writers put -1 for none.
            schema_element::FIELD_ID => element.field_id = value.integer().and_then(|id| id.try_into().ok()),
            schema_element::LOGICAL_TYPE => value.fields(|id, value| element.logical_type(id, value)),
            _ => value.skip(),
        });
        if let (Meaning::None | Meaning::Other, Some(converted)) = (element.meaning, converted) {
            element.meaning = converted_meaning(converted);
        }
        match converted {
            Some(converted_type::INTERVAL) => element.annotation = Some(Annotation::Interval.into()),
            Some(converted_type::BSON) => element.annotation = Some(Annotation::Bson.into()),
            _ => {}
        }
        element
    }

    fn logical_type(&mut self, variant: i16, value: Value<'_, 'a>) {
        use logical_type::*;
        let (mut is_utc, mut unit) = (false, None);
        let (mut bits, mut is_signed) = (0, false);
        let (mut scale, mut precision) = (0, 0);
        let (mut crs, mut edges) = (None, None);
        value.fields(|id, value| match (variant, id) {
            (TIME | TIMESTAMP, time_type::IS_ADJUSTED_TO_UTC) => is_utc = value.boolean().unwrap_or(false),
            (TIME | TIMESTAMP, time_type::UNIT) => unit = value.variant().and_then(unit_of),
            (INTEGER, int_type::BIT_WIDTH) => bits = value.integer().unwrap_or(0),
            (INTEGER, int_type::IS_SIGNED) => is_signed = value.boolean().unwrap_or(false),
            (DECIMAL, decimal_type::SCALE) => scale = value.integer().unwrap_or(0),
            (DECIMAL, decimal_type::PRECISION) => precision = value.integer().unwrap_or(0),
            (GEOMETRY | GEOGRAPHY, geography_type::CRS) => {
                crs = value.bytes().map(|own| String::from_utf8_lossy(own).into())
            }
            (GEOGRAPHY, geography_type::ALGORITHM) => edges = value.integer().map(|number| number as u32),
            _ => value.skip(),
        });
        self.annotation = match variant {
            BSON => Some(Annotation::Bson.into()),
            TIME if is_utc => Some(Annotation::UtcTime.into()),
            GEOMETRY => Some(Annotation::Geometry { crs }.into()),
            GEOGRAPHY => Some(Annotation::Geography { crs, edges }.into()),
            _ => None,
        };
        self.meaning = match (variant, unit) {
            (STRING | ENUM, _) => Meaning::Text,
            (MAP, _) => Meaning::Map,
            (LIST, _) => Meaning::List,
            (DECIMAL, _) => {
                self.scale = scale;
                self.precision = precision;
                Meaning::Decimal
            }
            (DATE, _) => Meaning::Date,
            (TIME, Some(unit)) => Meaning::Time(unit),
            (TIMESTAMP, Some(unit)) => Meaning::Timestamp(unit, is_utc),
            (INTEGER, _) => Meaning::Integer(bits, is_signed),
            (UNKNOWN, _) => Meaning::Null,
            (JSON, _) => Meaning::Json,
            (BSON, _) => Meaning::None,
            (UUID, _) => Meaning::Uuid,
            (FLOAT16, _) => Meaning::Float16,
            (VARIANT, _) => Meaning::Variant,
            _ => Meaning::Other,
        };
    }

    fn is_leaf(&self) -> bool {
        self.children == 0 && self.physical.is_some()
    }

    /// An annotation that does not suit its physical type is ignored.
    fn leaf_kind(&self, physical: Physical) -> Kind {
        use {DataType as T, Meaning as M, Physical as P};
        Kind::Flat(match (physical, self.meaning) {
            (_, M::Null) => T::Null,
            (P::Int32 | P::Int64 | P::Bytes | P::Fixed(_), M::Decimal) => {
                return Kind::of_decimal(self.precision, self.scale, 76);
            }
            (P::Boolean, _) => T::Boolean,
            (P::Int32, M::Integer(8, signed)) => {
                if signed {
                    T::Int8
                } else {
                    T::UInt8
                }
            }
            (P::Int32, M::Integer(16, signed)) => {
                if signed {
                    T::Int16
                } else {
                    T::UInt16
                }
            }
            (P::Int32, M::Integer(_, false)) => T::UInt32,
            (P::Int32, M::Date) => T::Date32,
            (P::Int32, M::Time(unit @ TimeUnit::Millisecond)) => T::Time32(unit),
            (P::Int32, _) => T::Int32,
            (P::Int64, M::Integer(_, false)) => T::UInt64,
            (P::Int64, M::Time(unit @ (TimeUnit::Microsecond | TimeUnit::Nanosecond))) => T::Time64(unit),
            (P::Int64, M::Timestamp(unit, zoned)) => T::Timestamp(unit, zoned.then(|| "UTC".into())),
            (P::Int64, _) => T::Int64,
            (P::Int96, _) => return Kind::Wide { zoned: false, by_spark: false, beyond_nanos: false },
            (P::Float, _) => T::Float32,
            (P::Double, _) => T::Float64,
            (P::Bytes, M::Text | M::Json) => T::Utf8View,
            (P::Bytes, _) => T::BinaryView,
            (P::Fixed(2), M::Float16) => T::Float16,
            (P::Fixed(16), M::Uuid) => return Kind::Uuid,
            (P::Fixed(width), _) => T::FixedSizeBinary(width as i32),
        })
    }
}

fn unit_of(variant: i16) -> Option<TimeUnit> {
    match variant {
        time_unit::MILLIS => Some(TimeUnit::Millisecond),
        time_unit::MICROS => Some(TimeUnit::Microsecond),
        time_unit::NANOS => Some(TimeUnit::Nanosecond),
        _ => None,
    }
}

fn converted_meaning(code: i64) -> Meaning {
    use converted_type::*;
    match code {
        UTF8 | ENUM => Meaning::Text,
        MAP => Meaning::Map,
        MAP_KEY_VALUE => Meaning::MapEntries,
        LIST => Meaning::List,
        DECIMAL => Meaning::Decimal,
        DATE => Meaning::Date,
        TIME_MILLIS => Meaning::Time(TimeUnit::Millisecond),
        TIME_MICROS => Meaning::Time(TimeUnit::Microsecond),
        TIMESTAMP_MILLIS => Meaning::Timestamp(TimeUnit::Millisecond, true),
        TIMESTAMP_MICROS => Meaning::Timestamp(TimeUnit::Microsecond, true),
        UINT_8..=UINT_64 => Meaning::Integer(8 << (code - UINT_8), false),
        INT_8..=INT_64 => Meaning::Integer(8 << (code - INT_8), true),
        JSON => Meaning::Json,
        BSON => Meaning::None,
        _ => Meaning::Other,
    }
}

struct Builder<'a> {
    elements: &'a [Element<'a>],
    next: usize,
    limits: &'a Limits,
    nodes: Vec<Node>,
    leaves: Vec<LeafColumn>,
    file_leaves: usize,
}

impl Tree {
    /// `raw` is the footer's list of schema elements.
    pub fn parse(raw: &[u8], wanted: &Wanted, limits: &Limits) -> Result<Self> {
        /// An element with the field, the node and the leaf that it becomes. It may be stored in one byte.
        const ELEMENT_BYTES: u64 = 256;
        limits.check_parsed(raw.len(), ELEMENT_BYTES, || thrift::count_items(raw) * ELEMENT_BYTES)?;
        let mut elements = Vec::new();
        thrift::items(raw, |value| elements.push(Element::parse(value)));
        let mut builder =
            Builder { elements: &elements, next: 0, limits, nodes: Vec::new(), leaves: Vec::new(), file_leaves: 0 };
        let (mut fields, mut positions, mut names) = (Vec::new(), Vec::new(), Vec::new());
        for position in 0..builder.take()?.children {
            let name = String::from_utf8_lossy(builder.peek()?.name);
            if wanted.includes(&name) {
                fields.push(builder.field(Levels::default(), 1).map_err(|error| error.in_column(&name))?);
                positions.push(position);
            } else {
                builder.pass_over()?;
            }
            names.push(name);
        }
        if builder.next != elements.len() {
            return Err(Error::corrupt("its schema has elements that belong to no column"));
        }
        // Hive gives Parquet columns their real names.
        let schema =
            Arc::new(FileSchema { unnamed: false, ..FileSchema::new(fields, names.iter().map(AsRef::as_ref)) });
        builder.nodes.shrink_to_fit();
        builder.leaves.shrink_to_fit();
        positions.shrink_to_fit();
        Ok(Self { nodes: builder.nodes, leaves: builder.leaves, file_leaves: builder.file_leaves, schema, positions })
    }

    /// The leaf that holds a flat field.
    pub fn leaf_of(&self, field: &FileField) -> Option<usize> {
        self.nodes[field.id].leaves.clone().next().filter(|_| !field.kind.is_nested())
    }

    /// Each flat field in or below `field`, with its leaf.
    pub fn leaves_of<'a>(&self, field: &'a FileField) -> Vec<(usize, &'a FileField)> {
        let mut leaves = Vec::new();
        field.walk(&mut |field| leaves.extend(self.leaf_of(field).map(|leaf| (leaf, field))));
        leaves
    }
}

impl<'a> Builder<'a> {
    fn peek(&self) -> Result<&'a Element<'a>> {
        self.elements.get(self.next).ok_or_else(|| Error::corrupt("its schema ends early"))
    }

    fn take(&mut self) -> Result<&'a Element<'a>> {
        let element = self.peek()?;
        self.next += 1;
        Ok(element)
    }

    fn pass_over(&mut self) -> Result<()> {
        let mut left = 1usize;
        while left > 0 {
            let element = self.take()?;
            self.file_leaves += usize::from(element.is_leaf());
            left = (left - 1).saturating_add(element.children);
        }
        Ok(())
    }

    fn node(
        &mut self,
        element: &Element<'_>,
        kind: Kind,
        children: Vec<FileField>,
        defined: u16,
        items: Levels,
        first_leaf: usize,
    ) -> FileField {
        self.nodes.push(Node { defined, items, leaves: first_leaf..self.leaves.len() });
        let field = FileField::new(String::from_utf8_lossy(element.name), self.nodes.len() - 1, kind, children);
        FileField { field_id: element.field_id, ..field }
    }

    fn field(&mut self, parent: Levels, depth: usize) -> Result<FileField> {
        let (element, first_leaf) = (self.take()?, self.leaves.len());
        if element.repetition != REPEATED {
            let levels = Levels { definition: parent.definition + u16::from(element.repetition == OPTIONAL), ..parent };
            return self.value(element, levels, depth);
        }
        // A repeated field outside a list is itself a list, which is never NULL.
        let item = self.value(element, repeated(parent), depth + 1)?;
        Ok(self.node(element, Kind::List, vec![item], parent.definition, repeated(parent), first_leaf))
    }

    /// `element` as a value, whose own repetition `levels` already counts.
    fn value(&mut self, element: &Element<'_>, levels: Levels, depth: usize) -> Result<FileField> {
        self.limits.check_schema_depth(depth)?;
        if element.is_leaf() {
            return self.leaf(element, levels);
        }
        let (first_leaf, items) = (self.leaves.len(), repeated(levels));
        let inner = self.peek().ok().filter(|inner| element.children == 1 && inner.repetition == REPEATED);
        let (kind, children) = match (element.meaning, inner) {
            (Meaning::Map | Meaning::MapEntries, Some(entries @ Element { children: 1 | 2, .. })) => {
                self.next += 1;
                (
                    if entries.children == 2 { Kind::Map } else { Kind::List },
                    self.fields(entries.children, items, depth)?,
                )
            }
            (Meaning::List, Some(inner)) => {
                self.next += 1;
                // In the older layouts, the repeated element is the item itself.
                let is_item = inner.children != 1
                    || inner.name == b"array"
                    || inner.name.strip_suffix(b"_tuple") == Some(element.name)
                    || self.peek()?.repetition == REPEATED;
                (
                    Kind::List,
                    vec![if is_item { self.value(inner, items, depth + 1)? } else { self.field(items, depth + 1)? }],
                )
            }
            _ => (Kind::Struct, self.fields(element.children, levels, depth)?),
        };
        if first_leaf == self.leaves.len() {
            // Nothing is stored for a group without leaves.
            return Ok(self.node(
                element,
                Kind::Flat(DataType::Null),
                Vec::new(),
                levels.definition,
                items,
                first_leaf,
            ));
        }
        let field = self.node(element, kind, children, levels.definition, items, first_leaf);
        Ok(if element.meaning == Meaning::Variant { field.marked_as_variant() } else { field })
    }

    fn fields(&mut self, count: usize, levels: Levels, depth: usize) -> Result<Vec<FileField>> {
        (0..count).map(|_| self.field(levels, depth + 1)).collect()
    }

    fn leaf(&mut self, element: &Element<'_>, max: Levels) -> Result<FileField> {
        let known = Physical::new(element.physical, element.length);
        let kind =
            known.map_or_else(|| Kind::damaged("its physical type is not valid"), |known| element.leaf_kind(known));
        let physical = known.unwrap_or(Physical::Bytes);
        let has_known_order = match element.meaning {
            Meaning::Other | Meaning::Variant => false,
            Meaning::Date | Meaning::Time(_) | Meaning::Timestamp(..) | Meaning::Integer(..) => {
                matches!(physical, Physical::Int32 | Physical::Int64)
            }
            _ => true,
        };
        let annotation = element.annotation.clone();
        self.leaves.push(LeafColumn { column: self.file_leaves, physical, max, has_known_order, annotation });
        self.file_leaves += 1;
        let mut field = self.node(element, kind, Vec::new(), max.definition, max, self.leaves.len() - 1);
        if (element.meaning, physical) == (Meaning::Json, Physical::Bytes) {
            field.extension = Some(Extension::named(Extension::JSON).into());
        }
        Ok(field)
    }
}

fn repeated(parent: Levels) -> Levels {
    Levels { definition: parent.definition + 1, repetition: parent.repetition + 1 }
}
