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
use super::saved_columns::SavedColumn;
use crate::catalog::{
    Catalog, FileEntry, FooterBudget, LeftOut, Opener, Origin, PartitionKey, PartitionValues, Partitions, Unified,
};
use crate::error::{Error, ErrorKind, Result};
use crate::filter::value::{Value, ValueList};
use crate::filter::{Filter, Literal};
use crate::limits::Limits;
use crate::options::Options;
use crate::predicate::Binder;
use crate::schema::{NumberedNames, Resolver};
use crate::storage::SavedSource;

/// A split has the earliest version that can say what it does. 2 adds expressions, `now` and `lists`, 3 `choices`
/// and `order`, 4 `renames`, `numbered`, `or_null`, `default` and `partition`, 5 `dictionaries` and `batch_size`, and
/// 6 `variant`.
const BARE_VERSION: u32 = 1;
const EXPRESSIONS_VERSION: u32 = 2;
const CHOICES_VERSION: u32 = 3;
const MENDED_VERSION: u32 = 4;
const BATCHES_VERSION: u32 = 5;
const LATEST_VERSION: u32 = 6;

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

    fn has_valid_partitions(&self) -> bool {
        self.files.iter().flat_map(|file| &file.partition).all(|values| {
            values.is_sorted_by(|a, b| a.0 < b.0)
                && values.iter().all(|(key, _)| *key < self.query.partition_keys.len())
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
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    renames: Vec<(String, String)>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    numbered: Option<Arc<NumberedNames>>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    dictionaries: Vec<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    batch_size: Option<usize>,
}

#[derive(Debug, Serialize, Deserialize)]
struct SavedFile {
    source: SavedSource,
    row_groups: Vec<usize>,
    /// Of those that do not return all rows that pass, each after its number.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    choices: Vec<(usize, Arc<Choice>)>,
    /// Unless its path alone tells them.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    partition: Option<PartitionValues>,
}

impl Split {
    /// A split of no files, with only the columns that `query` uses.
    pub(crate) fn template(query: &Query) -> Self {
        let (catalog, request) = (&query.catalog, &query.request);
        let (whole, options) = (&catalog.unified, &catalog.opener.options);
        let mut unified = Unified::default();
        unified.table.case_sensitive = options.case_sensitive;
        for index in query.used_columns() {
            unified.defaults.extend(whole.defaults.get(&index).map(|own| (unified.origins.len(), own.clone())));
            unified.push(whole.table.columns[index].clone(), whole.origins[index]);
        }
        let select: Vec<_> = query.selected.iter().map(|output| output.text(&whole.table)).collect();
        let coded = query.schema.fields().iter().filter(|field| matches!(field.data_type(), DataType::Dictionary(..)));
        let dictionaries: Vec<_> = coded.map(|field| field.name().clone()).collect();
        let saved = SavedQuery {
            columns: SavedColumn::all(&unified),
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
            renames: options.renames.clone(),
            numbered: catalog.resolver.numbered.clone(),
            dictionaries: dictionaries.clone(),
            batch_size: request.batch_size,
        };
        let is_mended = !catalog.resolver.changes_nothing()
            || !catalog.partitions.path_keys.are_plain()
            || saved.columns.iter().any(SavedColumn::is_mended);
        let version = match (is_mended, query.is_bare) {
            _ if saved.columns.iter().any(|column| column.variant) => LATEST_VERSION,
            _ if !dictionaries.is_empty() || request.batch_size.is_some() => BATCHES_VERSION,
            (true, _) => MENDED_VERSION,
            (false, false) => EXPRESSIONS_VERSION,
            (false, true) => BARE_VERSION,
        };
        let saved =
            Arc::new(Saved { version, query: Arc::new(saved), files: Vec::new(), bytes: 0, rows: 0, order: None });
        let request = Request {
            select: Some(select),
            exclude: Vec::new(),
            dictionaries,
            adds_provenance: false,
            picking: Picking::default(),
            ..request.clone()
        };
        Self { saved, unified: Arc::new(unified), request, schema: query.schema.clone() }
    }

    pub(crate) fn with_units<'a>(&self, query: &Query, units: impl Iterator<Item = &'a Unit>) -> Self {
        let units: Vec<_> = units.collect();
        let partitions = &query.catalog.partitions;
        let file = |same: &[&Unit]| {
            let FileEntry { source, partition, .. } = &query.catalog.files[same[0].file];
            // A split that is planned again has its values, but no longer the pattern or the renames that gave them.
            let path_tells =
                partitions.path_keys.are_plain() && FileEntry::new(source.clone(), partitions).partition == *partition;
            SavedFile {
                source: source.save(),
                row_groups: same.iter().map(|unit| unit.row_group).collect(),
                choices: same.iter().filter_map(|unit| Some((unit.row_group, unit.choice.clone()?))).collect(),
                partition: (!path_tells).then(|| partition.clone()),
            }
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
            saved.version = saved.version.max(CHOICES_VERSION);
        }
        if saved.files.iter().any(|file| file.partition.is_some()) {
            saved.version = saved.version.max(MENDED_VERSION);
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
        let query = &saved.query;
        let unified = SavedColumn::restore_all(&query.columns, &query.origins, &query.partition_keys);
        let mut unified =
            unified.filter(|_| saved.has_valid_partitions()).ok_or_else(|| invalid(&"its schema is not valid"))?;
        unified.table.case_sensitive = query.case_sensitive;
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
            dictionaries: query.dictionaries.clone(),
            batch_size: query.batch_size,
            now: query.now,
            ..Request::default()
        };
        let selected = request.selected(&unified, &mut Binder::new(&unified.table, query.now.unwrap_or_default()))?;
        let schema = request.output_schema(&unified.table, &selected)?;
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
        let SavedQuery { case_sensitive, raw_files, skip_corrupt, ref renames, ref numbered, .. } = *self.saved.query;
        let (renames, match_by) = (renames.clone(), numbered.as_ref().map(|names| names.by()));
        let options = Options {
            case_sensitive,
            raw_files,
            skip_corrupt,
            renames,
            match_by,
            path_pattern: None,
            ..options.clone()
        };
        let wanted = options.wanted(self.unified.table.columns.iter().map(|column| &column.name));
        let opener = Opener::new(options, wanted)?;
        let partitions = Partitions::of_keys(self.saved.query.partition_keys.clone(), case_sensitive);
        let entry = |file: &SavedFile| {
            let entry = FileEntry::new(opener.storage.restore(&file.source)?, &partitions);
            let partition = file.partition.clone().unwrap_or(entry.partition);
            Ok(FileEntry { only: Some(file.row_groups.clone()), partition, ..entry })
        };
        let files = self.saved.files.iter().map(entry).collect::<Result<_>>()?;
        Ok(Catalog {
            paths: Arc::default(),
            footer_budget: FooterBudget::new(opener.options.kept_bytes()),
            resolver: Arc::new(Resolver::new(numbered.clone(), opener.renames.clone())),
            opener,
            files,
            left_out: LeftOut::default(),
            partitions,
            unified: (*self.unified).clone(),
            is_reused: false,
        })
    }
}
