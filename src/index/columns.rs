//! A segment's table of columns: a row for each field in each of its types, with the schemas that have it.
//!
//! The id of a field in these schemas is its row here, and not its number in any file.

use std::sync::Arc;

use arrow::array::{Array, AsArray, RecordBatch, StringArray, UInt8Array, UInt32Array, UInt64Array};
use arrow::datatypes::{UInt8Type, UInt32Type, UInt64Type};

use super::ipc::{Extent, batch, invalid, items_of, lists, structs};
use super::members::Block;
use super::saved_type::{is_in_doubt, may_have_children, restore_field};
use crate::error::Result;
use crate::limits::Limits;
use crate::schema::{FileField, Kind, Wanted};

#[derive(Default)]
pub(super) struct ColumnRow {
    /// It comes before its parts.
    pub parent: Option<u32>,
    pub name: String,
    pub saved_type: String,
    /// In order, each with the column's position among its siblings there.
    pub schemas: Vec<(u32, u32)>,
    /// Empty if nothing is known of its values.
    pub summaries: Extent,
    pub blocks: Vec<Block>,
}

pub(super) fn columns_batch(rows: &[ColumnRow]) -> RecordBatch {
    let (places, blocks) = (rows.iter().flat_map(|row| &row.schemas), rows.iter().flat_map(|row| &row.blocks));
    let places = structs([
        ("schema", Arc::new(UInt32Array::from_iter_values(places.clone().map(|(schema, _)| *schema)))),
        ("position", Arc::new(UInt32Array::from_iter_values(places.map(|(_, position)| *position)))),
    ]);
    let blocks = structs([
        ("bits", Arc::new(UInt8Array::from_iter_values(blocks.clone().map(|block| block.bits)))),
        ("first", Arc::new(UInt64Array::from_iter_values(blocks.clone().map(|block| block.first)))),
        ("batch", Extent::array(blocks.map(|block| block.extent))),
    ]);
    batch([
        ("parent", Arc::new(UInt32Array::from_iter(rows.iter().map(|row| row.parent)))),
        ("name", Arc::new(StringArray::from_iter_values(rows.iter().map(|row| &row.name)))),
        ("type", Arc::new(StringArray::from_iter_values(rows.iter().map(|row| &row.saved_type)))),
        ("schemas", lists(rows.iter().map(|row| row.schemas.len()), places)),
        ("summaries", Extent::array(rows.iter().map(|row| row.summaries))),
        ("members", lists(rows.iter().map(|row| row.blocks.len()), blocks)),
    ])
}

pub(super) struct Columns {
    batch: RecordBatch,
    /// Of the wanted columns, without their children.
    fields: foldhash::HashMap<usize, FileField>,
}

/// A column's place in one schema. They sort as the schema has them.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Place {
    schema: u32,
    parent: Option<u32>,
    position: u32,
    column: u32,
}

impl Columns {
    /// With the wanted fields of each of so many `schemas`. Those that nest too deeply, or that are [in doubt](is_in_doubt),
    /// have none.
    pub fn new(
        batch: RecordBatch,
        schemas: usize,
        wanted: &Wanted,
        limits: Limits,
    ) -> Result<(Self, Vec<Option<Vec<FileField>>>)> {
        let mut columns = Self { batch, fields: Default::default() };
        let mut places = columns.parse_wanted(wanted, limits)?;
        places.sort_unstable();
        let mut fields = vec![Some(Vec::new()); schemas];
        for places in places.chunk_by(|a, b| a.schema == b.schema) {
            if let Some(fields) = fields.get_mut(places[0].schema as usize) {
                *fields = columns.children_of(None, places, limits.schema_depth);
            }
        }
        Ok((columns, fields))
    }

    fn parse_wanted(&mut self, wanted: &Wanted, limits: Limits) -> Result<Vec<Place>> {
        let parents = self.batch["parent"].as_primitive::<UInt32Type>();
        let [names, types] = ["name", "type"].map(|column| self.batch[column].as_string::<i32>());
        let lists = self.batch["schemas"].as_list();
        let [schemas, positions] =
            [0, 1].map(|part| lists.values().as_struct().column(part).as_primitive::<UInt32Type>().values());
        let (mut places, mut bytes) = (Vec::new(), 0u64);
        for column in 0..self.batch.num_rows() {
            let (name, parent) = (names.value(column), parents.is_valid(column).then(|| parents.value(column)));
            let is_wanted = match parent {
                Some(parent) => self.fields.contains_key(&(parent as usize)),
                None => wanted.includes(name),
            };
            if !is_wanted {
                continue;
            }
            let (saved_type, own) = (types.value(column), items_of(lists, column));
            let each = size_of::<FileField>() + name.len() + saved_type.len();
            bytes = bytes.saturating_add(each as u64 * own.len() as u64);
            limits.check_parsed(1, bytes, || bytes)?;
            if !schemas[own.clone()].is_sorted_by(|a, b| a < b) {
                return Err(invalid());
            }
            self.fields.insert(column, restore_field(name, column, saved_type).ok_or_else(invalid)?);
            let column = column as u32;
            places.extend(own.map(|item| Place { schema: schemas[item], parent, position: positions[item], column }));
        }
        Ok(places)
    }

    /// `places` are those of one schema.
    fn children_of(&self, parent: Option<u32>, places: &[Place], levels: usize) -> Option<Vec<FileField>> {
        let from_first = &places[places.partition_point(|place| place.parent < parent)..];
        let child = |place: &Place| {
            let field = &self.fields[&(place.column as usize)];
            let children = self.children_of(Some(place.column), places, levels.checked_sub(1)?)?;
            let whole =
                may_have_children(&field.kind, children.len()).then(|| FileField { children, ..field.clone() })?;
            let saved = || self.batch["type"].as_string::<i32>().value(place.column as usize);
            (whole.kind != Kind::Struct || !is_in_doubt(&whole, saved())).then_some(whole)
        };
        from_first.iter().take_while(|place| place.parent == parent).map(child).collect()
    }

    pub fn kind(&self, column: usize) -> &Kind {
        &self.fields[&column].kind
    }

    pub fn summaries(&self, column: usize) -> Option<Extent> {
        Some(Extent::at(&self.batch["summaries"], column)).filter(|extent| extent.length > 0)
    }

    pub fn blocks(&self, column: usize) -> Vec<Block> {
        let lists = self.batch["members"].as_list();
        let parts = lists.values().as_struct().columns();
        let block = |item| Block {
            bits: parts[0].as_primitive::<UInt8Type>().value(item),
            first: parts[1].as_primitive::<UInt64Type>().value(item),
            extent: Extent::at(&parts[2], item),
        };
        items_of(lists, column).map(block).collect()
    }
}

#[cfg(all(test, feature = "variant"))]
mod tests {
    use super::*;

    #[test]
    fn a_struct_that_may_be_a_variant_is_left_to_its_footer_unless_the_index_tells() {
        let is_variant = |saved_type: &str| {
            let row = |parent, name: &str, saved_type: &str| ColumnRow {
                parent,
                name: name.into(),
                saved_type: saved_type.into(),
                schemas: vec![(0, 0)],
                ..Default::default()
            };
            let rows = [row(None, "v", saved_type), row(Some(0), "metadata", r#"{"kind":{"flat":"binary"}}"#)];
            let (_, schemas) = Columns::new(columns_batch(&rows), 1, &Wanted::All, Limits::new()).unwrap();
            schemas[0].as_ref().map(|fields| fields[0].is_variant())
        };
        assert_eq!(is_variant(r#"{"kind":"struct"}"#), None);
        assert_eq!(is_variant(r#"{"kind":"struct","not_variant":true}"#), Some(false));
        assert_eq!(is_variant(r#"{"kind":"struct","extension":{"name":"arrow.parquet.variant"}}"#), Some(true));
    }
}
