//! Putting what a file has shredded back into one value for each row.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, BinaryViewArray, BinaryViewBuilder, StructArray};
use arrow::buffer::NullBuffer;
use arrow::datatypes::DataType;
use parquet_variant::{
    BuilderSpecificState, ListBuilder, ListState, ObjectBuilder, ObjectState, ParentState, ValueBuilder, Variant,
    VariantMetadata,
};

use super::encoded::{Encoded, LatestNames, build, check, check_depth, invalid};
use super::names::Names;
use super::shredded::{Fields, Group, Shredded, Typed, items_of};
use crate::error::{Error, Result, unexpected};
use crate::schema::file::FileField;
use crate::schema::values::Values;
use crate::schema::variant::variant_type;

/// Every row is checked, so whoever takes the result may trust it.
pub fn unshred(variant: &FileField, values: &Values) -> Result<ArrayRef> {
    let shredded = Shredded::new(variant, values)?;
    if let (None, Some(metadata), Some(whole)) = (&shredded.root.typed, &shredded.metadata, &shredded.root.remainder)
        && whole.null_count() == values.null_count()
    {
        let mut latest = LatestNames::default();
        for row in (0..shredded.rows).filter(|&row| !shredded.is_null(row)) {
            check(whole.value(row), latest.of(shredded.metadata_at(row)?)?.0, 0)?;
        }
        return variants_of(metadata.clone(), whole.clone(), shredded.nulls);
    }
    let (mut latest, mut names) = (LatestNames::default(), Names::default());
    let (mut encoded, mut ends, mut new_metadata) =
        (ValueBuilder::new(), Vec::with_capacity(shredded.rows), Vec::new());
    for row in 0..shredded.rows {
        if !shredded.is_null(row) {
            let (metadata, is_new) = latest.of(shredded.metadata_at(row)?)?;
            if is_new {
                names.change_to(metadata);
            }
            let whole = &mut Whole { encoded: &mut encoded, names: &mut names };
            Builder { metadata, depth: 0 }.add_or_null(&shredded.root, row, whole)?;
            new_metadata.extend(names.end_row()?.map(|bytes| (row, bytes)));
        }
        ends.push(encoded.offset());
    }
    variants_of(with_replaced(&shredded, new_metadata), cut_at(encoded, &ends)?, shredded.nulls.clone())
}

/// Some readers refuse a NULL in either part, even in a row that is NULL itself.
pub fn variants_of(metadata: BinaryViewArray, value: BinaryViewArray, nulls: Option<NullBuffer>) -> Result<ArrayRef> {
    let DataType::Struct(fields) = variant_type() else { unreachable!("a variant is a struct") };
    let filled = |part: BinaryViewArray| -> ArrayRef {
        Arc::new(if part.null_count() == 0 { part } else { part.iter().map(|own| own.or(Some(&[]))).collect() })
    };
    Ok(Arc::new(StructArray::try_new(fields, vec![filled(metadata), filled(value)], nulls).map_err(unexpected)?))
}

/// The values that were added to `encoded`, one after the other.
pub fn cut_at(encoded: ValueBuilder, ends: &[usize]) -> Result<BinaryViewArray> {
    u32::try_from(encoded.offset()).map_err(Error::internal)?;
    let (mut values, mut start) = (BinaryViewBuilder::with_capacity(ends.len()), 0);
    let block = values.append_block(encoded.into_inner().into());
    for &end in ends {
        values.try_append_view(block, start as u32, (end - start) as u32).map_err(unexpected)?;
        start = end;
    }
    Ok(values.finish())
}

/// The metadata, with other bytes in some rows.
fn with_replaced(shredded: &Shredded<'_>, replaced: Vec<(usize, Vec<u8>)>) -> BinaryViewArray {
    if let Some(stored) = shredded.metadata.as_ref().filter(|_| replaced.is_empty()) {
        return stored.clone();
    }
    let (mut metadata, mut replaced) =
        (BinaryViewBuilder::new().with_deduplicate_strings(), replaced.iter().peekable());
    for row in 0..shredded.rows {
        match replaced.next_if(|(own, _)| *own == row) {
            Some((_, bytes)) => metadata.append_value(bytes),
            None => metadata.append_value(shredded.metadata_at(row).unwrap_or_default()),
        }
    }
    metadata.finish()
}

/// Where a value goes. The library's own trait would decode an object or an array that only needs copying.
trait Place {
    type State<'a>: BuilderSpecificState
    where
        Self: 'a;

    fn put(&mut self, value: Variant<'_, '_>);
    fn object(&mut self) -> ObjectBuilder<'_, Self::State<'_>>;
    fn array(&mut self) -> ListBuilder<'_, Self::State<'_>>;
}

struct Whole<'a, 'n> {
    encoded: &'a mut ValueBuilder,
    names: &'a mut Names<'n>,
}

struct Member<'a, 'o, S: BuilderSpecificState> {
    object: &'a mut ObjectBuilder<'o, S>,
    name: &'a str,
}

impl Place for Whole<'_, '_> {
    type State<'a>
        = ()
    where
        Self: 'a;

    fn put(&mut self, value: Variant<'_, '_>) {
        ValueBuilder::append_variant_bytes(ParentState::variant(self.encoded, self.names), value);
    }

    fn object(&mut self) -> ObjectBuilder<'_, ()> {
        ObjectBuilder::new(ParentState::variant(self.encoded, self.names), false)
    }

    fn array(&mut self) -> ListBuilder<'_, ()> {
        ListBuilder::new(ParentState::variant(self.encoded, self.names), false)
    }
}

impl<S: BuilderSpecificState> Place for Member<'_, '_, S> {
    type State<'a>
        = ObjectState<'a>
    where
        Self: 'a;

    fn put(&mut self, value: Variant<'_, '_>) {
        self.object.insert_bytes(self.name, value);
    }

    fn object(&mut self) -> ObjectBuilder<'_, ObjectState<'_>> {
        self.object.new_object(self.name)
    }

    fn array(&mut self) -> ListBuilder<'_, ObjectState<'_>> {
        self.object.new_list(self.name)
    }
}

impl<S: BuilderSpecificState> Place for ListBuilder<'_, S> {
    type State<'a>
        = ListState<'a>
    where
        Self: 'a;

    fn put(&mut self, value: Variant<'_, '_>) {
        self.append_value_bytes(value);
    }

    fn object(&mut self) -> ObjectBuilder<'_, ListState<'_>> {
        self.new_object()
    }

    fn array(&mut self) -> ListBuilder<'_, ListState<'_>> {
        self.new_list()
    }
}

/// Builds the values at one depth of one row.
#[derive(Clone, Copy)]
struct Builder<'a> {
    metadata: &'a VariantMetadata<'a>,
    depth: usize,
}

impl Builder<'_> {
    /// For where a value cannot be absent.
    fn add_or_null(self, group: &Group<'_>, row: usize, place: &mut impl Place) -> Result<()> {
        self.add(group, row, place).map(|is_there| {
            if !is_there {
                place.put(Variant::Null);
            }
        })
    }

    /// Returns whether there was a value.
    fn add(self, group: &Group<'_>, row: usize, place: &mut impl Place) -> Result<bool> {
        let (typed, remainder) = group.at(row)?;
        remainder.map_or(Ok(()), |bytes| check(bytes, self.metadata, self.depth))?;
        match (typed, remainder) {
            (None, None) => return Ok(false),
            (None, Some(bytes)) => build(bytes, self.metadata, |value| place.put(value))?,
            (Some(Typed::Primitive(values)), _) => values.get(row)?.build(|value| place.put(value)),
            (Some(Typed::Object(fields)), _) => self.add_object(fields, remainder, row, place.object())?,
            (Some(Typed::Array(starts, items)), _) => {
                let (inner, mut array) = (self.deeper()?, place.array());
                items_of(starts, row).try_for_each(|item| inner.add_or_null(items, item, &mut array))?;
                array.finish();
            }
        }
        Ok(true)
    }

    fn add_object(
        self,
        fields: &Fields<'_>,
        remainder: Option<&[u8]>,
        row: usize,
        mut object: ObjectBuilder<'_, impl BuilderSpecificState>,
    ) -> Result<()> {
        let inner = self.deeper()?;
        for (name, group) in &fields.in_order {
            inner.add(group, row, &mut Member { object: &mut object, name })?;
        }
        if let Some(bytes) = remainder {
            let Encoded::Object(others) = Encoded::parse(bytes)? else {
                return Err(invalid("it has shredded fields, but is no object"));
            };
            for index in 0..others.len {
                let name = others.name(index, self.metadata)?;
                match fields.get(name).map(|group| group.at(row)).transpose()? {
                    None => build(others.child(index)?, self.metadata, |value| object.insert_bytes(name, value))?,
                    // A path to it would find nothing.
                    Some((None, None)) => {
                        return Err(invalid("a field that is shredded lies among those that are not"));
                    }
                    Some(_) => {}
                }
            }
        }
        object.finish();
        Ok(())
    }

    fn deeper(self) -> Result<Self> {
        check_depth(self.depth).map(|()| Self { depth: self.depth + 1, ..self })
    }
}
