//! A share of a scan that runs alone, anywhere.
//!
//! Its bytes are JSON. Later releases must read them, so a field may be added, with a default, but never changed.

use std::sync::Arc;

use arrow::datatypes::{DataType, SchemaRef};
use serde::{Deserialize, Serialize};

use super::choice::{Choice, Chosen, ChosenFile};
use super::picking::Picking;
use super::query::Query;
use super::request::Request;
use crate::catalog::{Catalog, FileEntry, FooterBudget, Opener, Origin, PartitionKey, Partitions, Unified};
use crate::error::{Error, ErrorKind, Result};
use crate::filter::value::{Value, ValueList};
use crate::filter::{Filter, Literal};
use crate::limits::Limits;
use crate::options::Options;
use crate::predicate::Binder;
use crate::schema::{Column, Extension, Shape, Wanted, parse_type, type_name};
use crate::storage::SavedSource;

/// A split has the earliest version that can say what it does. 2 adds expressions, `now` and `lists`, and 3 `choices`
/// and `order`.
const BARE_VERSION: u32 = 1;
const EXPRESSIONS_VERSION: u32 = 2;
const LATEST_VERSION: u32 = 3;

/// A row group that the footers could not rule out.
#[derive(Clone)]
pub(crate) struct Unit {
    pub file: usize,
    pub row_group: usize,
    /// The most that it returns, and whether it returns just so many.
    pub rows: u64,
    pub is_exact: bool,
    pub bytes: u64,
    pub choice: Option<Arc<Choice>>,
}

/// Some row groups of a [`Plan`](crate::Plan), with the unified schema, the query, the value of `now()` and the version
/// of each file.
///
/// It holds no credentials. A file that has changed since it was planned is an error.
///
/// ```
/// use unionscan::{Options, Scan, Split};
///
/// let scan = Scan::new(["data/flights"]).filter("dep_delay > 300".parse()?);
/// let mut rows = 0;
/// for split in scan.plan()?.splits(4) {
///     let bytes = split.to_bytes(); // Send these to another machine.
///     rows += Split::from_bytes(&bytes)?.scan(Options::new()).count()?;
/// }
/// assert_eq!(rows, scan.count()?);
/// # Ok::<(), unionscan::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Split {
    saved: Arc<Saved>,
    unified: Arc<Unified>,
    pub(crate) request: Request,
    schema: SchemaRef,
}

#[derive(Debug, Serialize, Deserialize)]
struct Saved {
    version: u32,
    query: Arc<SavedQuery>,
    files: Vec<SavedFile>,
    bytes: u64,
    rows: u64,
    /// As [`Chosen::order`], with the places of `files`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    order: Option<Vec<(usize, u64)>>,
}

impl Saved {
    fn chosen(&self) -> Option<Arc<Chosen>> {
        let chosen = |(file, saved): (usize, &SavedFile)| ChosenFile { file, row_groups: saved.choices.clone() };
        (self.order.is_some() || self.files.iter().any(|file| !file.choices.is_empty())).then(|| {
            let (files, order) = (self.files.iter().enumerate().map(chosen).collect(), self.order.clone());
            Arc::new(Chosen { files, first_whole_file: self.files.len(), order, is_counted: false })
        })
    }

    fn has_valid_choices(&self) -> bool {
        let is_valid = |file: &SavedFile| {
            file.choices.is_sorted_by(|a, b| a.0 < b.0) && file.choices.iter().all(|(_, choice)| choice.is_valid())
        };
        self.files.iter().all(is_valid) && self.order.iter().flatten().all(|(file, _)| *file < self.files.len())
    }
}

#[derive(Debug, Serialize, Deserialize)]
struct SavedQuery {
    /// Each column is followed by those below it, so that depth costs the JSON none.
    columns: Vec<SavedColumn>,
    origins: Vec<Origin>,
    partition_keys: Vec<PartitionKey>,
    select: Vec<String>,
    /// With a `?` for each of `lists`.
    filter: Option<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    lists: Vec<Arc<ValueList>>,
    /// In microseconds since 1970.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    now: Option<i64>,
    limit: Option<u64>,
    pushdown: bool,
    ordered: bool,
    string_views: bool,
    case_sensitive: bool,
    raw_files: bool,
    skip_corrupt: bool,
}

#[derive(Debug, Serialize, Deserialize)]
struct SavedFile {
    source: SavedSource,
    row_groups: Vec<usize>,
    /// Of those that do not return all rows that pass, each after its number.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    choices: Vec<(usize, Arc<Choice>)>,
}

#[derive(Debug, Serialize, Deserialize)]
struct SavedColumn {
    name: String,
    #[serde(rename = "type")]
    type_name: String,
    children: usize,
    extension: Option<Extension>,
    exact_name: bool,
    cast: bool,
    /// Its strings compare as the values of its partition key.
    digits: bool,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    has_uuids: bool,
}

const NESTED: [(&str, Shape, std::ops::RangeInclusive<usize>); 4] = [
    ("struct", Shape::Struct, 0..=usize::MAX),
    ("list", Shape::List, 1..=1),
    ("map", Shape::Map, 2..=2),
    ("union", Shape::Union, 1..=128),
];

fn save_column(column: &Column, saved: &mut Vec<SavedColumn>) {
    let Column { name, shape, children, extension, exact_name, cast, compares_as, has_uuids } = column.clone();
    let digits = compares_as.is_some();
    // A conflict is in a part that the query does not use, and is saved as the null type.
    let type_name = NESTED
        .iter()
        .find(|(_, known, _)| *known == shape)
        .map_or_else(|| type_name(&column.data_type()), |(name, ..)| (*name).into());
    saved.push(SavedColumn {
        name,
        type_name,
        children: children.len(),
        extension,
        exact_name,
        cast,
        digits,
        has_uuids,
    });
    children.iter().for_each(|child| save_column(child, saved));
}

fn restore_column(
    saved: &mut std::slice::Iter<'_, SavedColumn>,
    key: Option<&PartitionKey>,
    depth: usize,
) -> Option<Column> {
    let SavedColumn { name, type_name, children, extension, exact_name, cast, digits, has_uuids } =
        saved.next().filter(|_| depth <= Limits::DEEPEST)?;
    let shape = match NESTED.iter().find(|(known, ..)| known == type_name) {
        Some((_, shape, arity)) => arity.contains(children).then(|| shape.clone())?,
        None => Shape::Flat(
            parse_type(type_name).ok().filter(|data_type: &DataType| *children == 0 && !data_type.is_nested())?,
        ),
    };
    let children = (0..*children).map(|_| restore_column(saved, None, depth + 1)).collect::<Option<Vec<_>>>()?.into();
    Some(Column {
        name: name.clone(),
        shape,
        children,
        extension: extension.clone(),
        exact_name: *exact_name,
        cast: *cast,
        compares_as: key.and_then(PartitionKey::compares_as).filter(|_| *digits),
        has_uuids: *has_uuids,
    })
}

impl Split {
    /// A split of no files, with only the columns that `query` uses.
    pub(crate) fn template(query: &Query) -> Self {
        let (catalog, request) = (&query.catalog, &query.request);
        let (whole, options) = (&catalog.unified, &catalog.opener.options);
        let (mut unified, mut columns) = (Unified::default(), Vec::new());
        unified.table.case_sensitive = options.case_sensitive;
        for index in query.used_columns() {
            unified.push(whole.table.columns[index].clone(), whole.origins[index]);
            save_column(&whole.table.columns[index], &mut columns);
        }
        let select: Vec<_> = query.selected.iter().map(|output| output.text(&whole.table)).collect();
        let saved = SavedQuery {
            columns,
            origins: unified.origins.clone(),
            partition_keys: catalog.partitions.keys.clone(),
            select: select.clone(),
            filter: request.filter.as_ref().map(Filter::sql_without_lists),
            lists: request.filter.iter().flat_map(|filter| filter.expr.lists()).collect(),
            now: request.now.filter(|_| !query.is_bare),
            limit: request.limit,
            pushdown: request.pushdown,
            ordered: request.ordered,
            string_views: request.string_views,
            case_sensitive: options.case_sensitive,
            raw_files: options.raw_files,
            skip_corrupt: options.skip_corrupt,
        };
        let version = if query.is_bare { BARE_VERSION } else { EXPRESSIONS_VERSION };
        let saved =
            Arc::new(Saved { version, query: Arc::new(saved), files: Vec::new(), bytes: 0, rows: 0, order: None });
        let request =
            Request { select: Some(select), adds_provenance: false, picking: Picking::default(), ..request.clone() };
        Self { saved, unified: Arc::new(unified), request, schema: query.schema.clone() }
    }

    pub(crate) fn with_units<'a>(&self, query: &Query, units: impl Iterator<Item = &'a Unit>) -> Self {
        let units: Vec<_> = units.collect();
        let file = |same: &[&Unit]| SavedFile {
            source: query.catalog.files[same[0].file].source.save(),
            row_groups: same.iter().map(|unit| unit.row_group).collect(),
            choices: same.iter().filter_map(|unit| Some((unit.row_group, unit.choice.clone()?))).collect(),
        };
        let sum = |of: fn(&Unit) -> u64| units.iter().fold(0, |sum: u64, unit| sum.saturating_add(of(unit)));
        let by_file: Vec<_> = units.chunk_by(|a, b| a.file == b.file).collect();
        let order = query.chosen.get().and_then(|chosen| {
            let place_of =
                |file: usize| by_file.binary_search_by_key(&chosen.files[file].file, |same| same[0].file).ok();
            Some(
                chosen
                    .order
                    .as_ref()?
                    .iter()
                    .filter_map(|&(file, row)| Some((place_of(file)?, row)))
                    .collect::<Vec<_>>(),
            )
        });
        let mut saved = Saved {
            version: self.saved.version,
            query: self.saved.query.clone(),
            files: by_file.into_iter().map(file).collect(),
            bytes: sum(|unit| unit.bytes),
            rows: order.as_ref().map_or(sum(|unit| unit.rows), |order| order.len() as u64),
            order,
        };
        let request = Request { chosen: saved.chosen(), ..self.request.clone() };
        if request.chosen.is_some() {
            saved.version = LATEST_VERSION;
        }
        Self { saved: Arc::new(saved), request, ..self.clone() }
    }

    /// The split as bytes, which this and every later release can read.
    pub fn to_bytes(&self) -> Vec<u8> {
        serde_json::to_vec(&*self.saved).expect("a split has only strings, numbers and lists")
    }

    /// Reads what [`Split::to_bytes`] wrote.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self> {
        #[derive(Deserialize)]
        struct Versioned {
            version: u32,
        }
        let invalid = |cause: &dyn std::fmt::Display| {
            Error::new(ErrorKind::InvalidArgument, format!("these bytes are not a split: {cause}. Plan the scan again"))
        };
        if serde_json::from_slice::<Versioned>(bytes).map_err(|error| invalid(&error))?.version > LATEST_VERSION {
            return Err(Error::new(
                ErrorKind::Unsupported,
                "the split was made by a later release of unionscan. Run the same release everywhere",
            ));
        }
        let saved: Saved = serde_json::from_slice(bytes).map_err(|error| invalid(&error))?;
        let (query, mut unified) = (&saved.query, Unified::default());
        unified.table.case_sensitive = query.case_sensitive;
        let mut columns = query.columns.iter();
        for &origin in &query.origins {
            let not_valid = || invalid(&"its schema is not valid");
            let key = match origin {
                Origin::Partition(key) => Some(query.partition_keys.get(key).ok_or_else(not_valid)?),
                _ => None,
            };
            unified.push(restore_column(&mut columns, key, 0).ok_or_else(not_valid)?, origin);
        }
        let deepest = Limits::new().max_filter_depth(Limits::DEEPEST);
        if !query.lists.iter().all(|list| list.is_sorted()) {
            return Err(invalid(&"a list of values is out of order"));
        }
        if !saved.has_valid_choices() {
            return Err(invalid(&"its choice of rows is not valid"));
        }
        let lists: Vec<_> = query.lists.iter().map(|list| Literal(Value::List(list.clone()))).collect();
        let request = Request {
            filter: query.filter.as_ref().map(|sql| Filter::parse_with(sql, &lists, &deepest)).transpose()?,
            select: Some(query.select.clone()),
            adds_provenance: false,
            chosen: saved.chosen(),
            limit: query.limit,
            pushdown: query.pushdown,
            ordered: query.ordered,
            string_views: query.string_views,
            now: query.now,
            ..Request::default()
        };
        let selected = request.selected(&unified, &mut Binder::new(&unified.table, query.now.unwrap_or_default()))?;
        let schema = request.output_schema(&unified.table, &selected);
        Ok(Self { saved: Arc::new(saved), unified: Arc::new(unified), request, schema })
    }

    /// The schema of its batches, the same for all splits of a plan.
    pub fn schema(&self) -> SchemaRef {
        self.schema.clone()
    }

    /// About how many bytes of its files it reads, before any pruning by indexes.
    pub fn stored_bytes(&self) -> u64 {
        self.saved.bytes
    }

    /// The most rows that it can return.
    pub fn max_rows(&self) -> u64 {
        self.saved.rows.min(self.request.limit.unwrap_or(u64::MAX))
    }

    /// Its choice of rows counts those that pass its own filter, so it can take no other.
    pub(crate) fn check_scans_as(&self, request: &Request) -> Result<()> {
        let sql = |request: &Request| request.filter.as_ref().map(Filter::sql_without_lists);
        if self.request.chosen.is_none() || !request.picking.is_any() && sql(request) == sql(&self.request) {
            return Ok(());
        }
        let message =
            "this split's rows were chosen by its plan. Give the filter, order or sample to the scan that is planned";
        Err(Error::new(ErrorKind::InvalidArgument, message))
    }

    pub(crate) fn catalog(&self, options: &Options) -> Result<Catalog> {
        let SavedQuery { case_sensitive, raw_files, skip_corrupt, ref partition_keys, .. } = *self.saved.query;
        let wanted = Wanted::named(self.unified.table.columns.iter().map(|column| column.name.as_str()));
        let opener = Opener::new(
            options.clone().case_sensitive(case_sensitive).raw_files(raw_files).skip_corrupt(skip_corrupt),
            wanted,
        )?;
        let partitions = Partitions::of_keys(partition_keys.clone(), case_sensitive);
        let entry = |file: &SavedFile| {
            Ok(FileEntry {
                only: Some(file.row_groups.clone()),
                ..FileEntry::new(opener.storage.restore(&file.source)?, &partitions)
            })
        };
        let files = self.saved.files.iter().map(entry).collect::<Result<_>>()?;
        Ok(Catalog {
            footer_budget: FooterBudget::new(options.kept_bytes()),
            opener,
            files,
            unchosen: Vec::new(),
            partitions,
            unified: (*self.unified).clone(),
            is_reused: false,
        })
    }
}
