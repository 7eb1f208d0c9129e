//! What the scanned files say beyond their values, and agree on: field ids, Parquet's annotations and metadata.
//!
//! A scan has no use for these, so they are gathered only for a copy, from as few footers as will settle them.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use arrow::datatypes::{DataType, Field, FieldRef, Schema, SchemaRef};
use parquet::arrow::PARQUET_FIELD_ID_META_KEY;
use serde_json::Value as Json;

use super::geo::{self, Geo};
use crate::catalog::{FileEntry, Origin, waves};
use crate::error::{ErrorKind, Result};
use crate::format::{Annotation, Footer, FooterReader, Opened};
use crate::plan::{Query, Selected};
use crate::runtime::Executor;
use crate::schema::{Column, FileField, Shape, Wanted};

/// Holds a field's [`Annotation`] as JSON, on its way to the Parquet writer.
pub const ANNOTATION_KEY: &str = "unionscan:annotation";
/// How the keys start that tell how a writer has stored its values, which is not how a copy does.
const OF_THE_WRITER: [&str; 5] = ["ARROW:", "org.apache.spark.", "writer.", "hive.", "orc."];
const PANDAS: &str = "pandas";
/// The keys that describe all columns, and would mislead beside any others.
const OF_ALL_COLUMNS: [&str; 7] = [
    PANDAS,
    "huggingface",
    "iceberg.schema",
    "delta.schema",
    "avro.schema",
    "parquet.avro.schema",
    "parquet.proto.descriptor",
];

/// What the files that have a column, or a part of one, agree on.
#[derive(Default)]
struct Agreed {
    is_seen: bool,
    id: Option<u32>,
    annotation: Option<Annotation>,
    /// Its entry in GeoParquet's metadata.
    geo: Option<Json>,
    parts: Vec<Agreed>,
}

impl Agreed {
    fn for_column(column: &Column) -> Self {
        Self { parts: column.returned_parts().iter().map(Self::for_column).collect(), ..Self::default() }
    }

    fn add(&mut self, column: &Column, field: &FileField, footer: &dyn Footer, geo: Option<Json>) {
        if !field.kind.is_typed() {
            return;
        }
        let is_as_stored = matches!(&column.shape, Shape::Flat(own) if field.kind.flat_type().as_ref() == Some(own));
        let annotation = footer.annotation(field).filter(|own| {
            is_as_stored
                && Some(own) != Annotation::of_extension(column.extension.as_ref().map(|own| &*own.name)).as_ref()
        });
        if !self.is_seen {
            (self.is_seen, self.id, self.annotation, self.geo) =
                (true, field.field_id, annotation.clone(), geo.clone());
        }
        self.geo.take_if(|own| Some(&*own) != geo.as_ref());
        self.id.take_if(|id| Some(*id) != field.field_id);
        self.annotation.take_if(|own| Some(&*own) != annotation.as_ref());
        for (part, child) in field.parts_beside(column).into_iter().flatten() {
            self.parts[part].add(&column.children[part], &field.children[child], footer, None);
        }
    }

    fn any(&self, test: fn(&Self) -> bool) -> bool {
        test(self) || self.parts.iter().any(|part| part.any(test))
    }

    fn count_ids(&self, counts: &mut HashMap<u32, usize>) {
        self.id.iter().for_each(|&id| *counts.entry(id).or_default() += 1);
        self.parts.iter().for_each(|part| part.count_ids(counts));
    }

    /// An id that several columns have would make them one, so it is left out.
    fn describe(&self, field: &Field, id_counts: &HashMap<u32, usize>) -> FieldRef {
        let each = |fields: &[FieldRef]| -> Vec<_> {
            fields.iter().zip(&self.parts).map(|(field, part)| part.describe(field, id_counts)).collect()
        };
        let data_type = match field.data_type() {
            _ if self.parts.is_empty() => field.data_type().clone(),
            DataType::Struct(fields) => DataType::Struct(each(fields).into()),
            DataType::List(item) => DataType::List(self.parts[0].describe(item, id_counts)),
            DataType::FixedSizeList(item, size) => {
                DataType::FixedSizeList(self.parts[0].describe(item, id_counts), *size)
            }
            DataType::Map(entries, sorted) if let DataType::Struct(pair) = entries.data_type() => {
                DataType::Map(Field::new_struct(entries.name(), each(pair), false).into(), *sorted)
            }
            other => other.clone(),
        };
        let mut metadata = field.metadata().clone();
        if let Some(id) = self.id.filter(|id| id_counts[id] == 1) {
            metadata.insert(PARQUET_FIELD_ID_META_KEY.to_owned(), id.to_string());
        }
        if let Some(annotation) = &self.annotation {
            metadata.insert(ANNOTATION_KEY.to_owned(), serde_json::to_string(annotation).expect("it has no map"));
        }
        Arc::new(field.clone().with_data_type(data_type).with_metadata(metadata))
    }
}

struct Agreement<'a> {
    query: &'a Query,
    keeps_all_columns: bool,
    /// For each column of the output.
    columns: Vec<Agreed>,
    /// `None` before the first file.
    metadata: Option<BTreeMap<String, String>>,
    geo: geo::Gathered,
}

impl<'a> Agreement<'a> {
    fn new(query: &'a Query, keeps_all_columns: bool) -> Self {
        let unified = &query.catalog.unified;
        let start = |output: &Selected| match output.path() {
            Some(path) if unified.origins[path[0]] == Origin::Files => Agreed::for_column(unified.table.at(path)),
            _ => Agreed { is_seen: true, ..Agreed::default() },
        };
        Self {
            query,
            keeps_all_columns,
            columns: query.selected.iter().map(start).collect(),
            metadata: None,
            geo: Default::default(),
        }
    }

    /// Whether any file could still refute something.
    fn has_claims(&self) -> bool {
        self.metadata.as_ref().is_none_or(|metadata| !metadata.is_empty())
            || self
                .columns
                .iter()
                .any(|column| column.any(|part| part.id.is_some() || part.annotation.is_some() || part.geo.is_some()))
    }

    fn has_unseen_columns(&self) -> bool {
        self.columns.iter().any(|column| column.any(|part| !part.is_seen))
    }

    fn add(&mut self, footer: &dyn Footer) -> Result<()> {
        let (table, schema) =
            (&self.query.catalog.unified.table, self.query.catalog.resolver.resolve(footer.schema())?);
        let supplied: HashMap<_, _> = table.columns.supplied_by(&schema.fields).into_iter().collect();
        let geo = footer.metadata().iter().find(|(key, _)| key == geo::KEY).and_then(|(_, text)| Geo::parse(text));
        if let Some(version) = geo.as_ref().and_then(Geo::version).filter(|&own| own > &*self.geo.version) {
            self.geo.version = version.into();
        }
        for (output, agreed) in self.query.selected.iter().zip(&mut self.columns) {
            let Some(path) = output.path().filter(|path| self.query.catalog.unified.origins[path[0]] == Origin::Files)
            else {
                continue;
            };
            let names = table.along(path).skip(1).map(|column| (column.name.as_str(), column.exact_name));
            let along = supplied.get(&path[0]).map(|&field| schema.fields[field].descend(names)).unwrap_or_default();
            if let Some(field) = along.get(path.len() - 1) {
                // That metadata goes by the file's own names.
                let stored = || footer.schema().fields.iter().find(|own| own.id == field.id);
                let of_column = geo.as_ref().filter(|_| !table.at(path).cast).and_then(|geo| {
                    let name = &stored()?.name;
                    if geo.is_primary(name) {
                        self.geo.primary.get_or_insert_with(|| output.name(table));
                    }
                    geo.of_column(name, |name| self.query.schema.index_of(name).is_ok())
                });
                agreed.add(table.at(path), field, footer, of_column);
            }
        }
        let stays_true = |key: &str| {
            key != geo::KEY
                && !OF_THE_WRITER.iter().any(|start| key.starts_with(start))
                && (!OF_ALL_COLUMNS.contains(&key) || self.has_the_columns_of(footer))
        };
        let mut own: BTreeMap<_, _> = footer.metadata().iter().filter(|(key, _)| stays_true(key)).cloned().collect();
        let Query { catalog, request, .. } = self.query;
        if let Some(pandas) =
            own.get_mut(PANDAS).filter(|_| catalog.files.len() > 1 || request.picking.is_any() || !request.ordered)
        {
            *pandas = without_range_index(pandas);
        }
        self.metadata.get_or_insert_with(|| own.clone()).retain(|key, value| own.get(key) == Some(value));
        Ok(())
    }

    fn has_the_columns_of(&self, footer: &dyn Footer) -> bool {
        let (table, fields) = (&self.query.catalog.unified.table, &footer.schema().fields);
        let is_same = |(output, field): (&Selected, &FileField)| {
            output.path().is_some() && output.name(table) == field.name && is_unchanged(output.column(table), field)
        };
        self.keeps_all_columns
            && self.query.selected.len() == fields.len()
            && self.query.selected.iter().zip(fields).all(is_same)
    }

    fn into_schema(self) -> SchemaRef {
        let mut id_counts = HashMap::new();
        self.columns.iter().for_each(|column| column.count_ids(&mut id_counts));
        let fields = self.query.schema.fields().iter().zip(&self.columns);
        let shapes = fields.clone().filter_map(|(field, agreed)| Some((field.name().clone(), agreed.geo.clone()?)));
        let geo = self.geo.into_text(shapes.collect()).map(|text| (geo::KEY.to_owned(), text));
        let fields: Vec<_> = fields.map(|(field, agreed)| agreed.describe(field, &id_counts)).collect();
        Arc::new(
            Schema::new(fields)
                .with_metadata(self.metadata.into_iter().flatten().chain(geo).collect::<HashMap<_, _>>()),
        )
    }
}

/// pandas stores no column for an index that is a range, and would give its labels to whichever rows are there.
fn without_range_index(pandas: &str) -> String {
    let Ok(mut json) = serde_json::from_str::<Json>(pandas) else { return pandas.into() };
    if let Some(index) = json.get_mut("index_columns").and_then(Json::as_array_mut) {
        index.retain(Json::is_string);
    }
    json.to_string()
}

fn is_unchanged(column: &Column, field: &FileField) -> bool {
    match &column.shape {
        Shape::Flat(own) => field.kind.flat_type().as_ref() == Some(own),
        _ => {
            column.children.len() == field.children.len()
                && column.children.iter().zip(&field.children).all(|(column, field)| is_unchanged(column, field))
        }
    }
}

/// The query's schema with all that its files agree on. Unless the copy `keeps_all_columns`, some become folders.
pub async fn described(query: &Arc<Query>, keeps_all_columns: bool, executor: &Arc<Executor>) -> Result<SchemaRef> {
    const AT_A_TIME: usize = 256;
    let options = &query.catalog.opener.options;
    let reader = Arc::new(options.footer_reader(Wanted::All).keeping_metadata());
    let (mut agreement, mut schemas) = (Agreement::new(query, keeps_all_columns), foldhash::HashSet::default());
    for wave in waves(&query.catalog.files).flat_map(|wave| wave.chunks(AT_A_TIME)) {
        let (has_claims, has_unseen_columns) = (agreement.has_claims(), agreement.has_unseen_columns());
        if !has_claims && !has_unseen_columns {
            break;
        }
        let is_new =
            |file: &&FileEntry| file.known.as_ref().is_none_or(|own| schemas.insert(Arc::as_ptr(&own.schema).addr()));
        let (new, alike): (Vec<_>, Vec<_>) = wave.iter().partition(is_new);
        for footer in footers_of(new, &reader, query, executor).await? {
            agreement.add(&*footer)?;
        }
        if agreement.has_claims() {
            for footer in footers_of(alike, &reader, query, executor).await? {
                agreement.add(&*footer)?;
            }
        }
    }
    Ok(agreement.into_schema())
}

/// What is wrong with a file is for the scan to say.
async fn footers_of(
    files: Vec<&FileEntry>,
    reader: &Arc<FooterReader>,
    query: &Query,
    executor: &Arc<Executor>,
) -> Result<Vec<Arc<dyn Footer>>> {
    let files: Arc<[FileEntry]> = files.into_iter().cloned().collect();
    let (count, at_once) = (files.len(), query.catalog.opener.concurrency(&files, executor));
    let (reader, io) = (reader.clone(), query.counters.io.clone());
    let read = move |index: usize| {
        let (source, reader, io) = (files[index].source.clone(), reader.clone(), io.clone());
        async move {
            match reader.open(&source, &io).await {
                Ok((_, Opened::Table(footer))) => Ok(Some(footer)),
                Err(error) if !error.is_about_content() && error.kind() != ErrorKind::Changed => {
                    Err(error.in_file(source.path()))
                }
                _ => Ok(None),
            }
        }
    };
    Ok(executor.map(count, at_once, read).await?.into_iter().flatten().collect())
}
