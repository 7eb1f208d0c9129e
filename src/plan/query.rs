//! A request, bound to a catalog's table.

use std::sync::atomic::AtomicU64;
use std::sync::{Arc, OnceLock, PoisonError, RwLock};

use arrow::datatypes::SchemaRef;
use foldhash::HashMap;

use super::asked::Asked;
use super::choice::Chosen;
use super::costs::Costs;
use super::lookups::Lookups;
use super::mapping::Mapping;
use super::request::{Request, Selected};
use crate::catalog::{Basis, Catalog, FileEntry, FileLayout, Suspect};
use crate::error::{ErrorKind, Result};
use crate::filter::Direction;
use crate::format::Footer;
use crate::predicate::{Binder, Predicate, Watched, time_now};
use crate::schema::{Column, FileSchema, Nulls, slot_bytes};
use crate::stats::Counters;

/// Making a mapping again costs about as much as parsing a footer, so they are kept only up to this many bytes.
const KEPT_MAPPINGS: usize = 8 << 20;

pub(crate) struct Query {
    pub catalog: Arc<Catalog>,
    pub request: Request,
    pub counters: Arc<Counters>,
    pub schema: SchemaRef,
    /// One for each column of `schema`.
    pub selected: Vec<Selected>,
    /// The positions there of the expressions.
    computed: Vec<usize>,
    /// It has nothing but columns and plain literals.
    pub is_bare: bool,
    /// What a row of `schema` takes, apart from long text and the items of lists.
    pub row_width: u64,
    /// What a row of the latest window took. Metadata does not tell how long a dictionary's values are.
    pub latest_row_bytes: AtomicU64,
    /// The levels of its deepest column.
    pub depth: usize,
    /// For the columns that a file lacks.
    pub nulls: Nulls,
    pub predicate: Predicate,
    /// The terms of its order, or for a summary the selected columns.
    pub watched: Vec<Watched>,
    /// One for each term.
    pub directions: Vec<Direction>,
    /// Set before any row is built, if only some of those that pass are wanted.
    pub chosen: OnceLock<Arc<Chosen>>,
    pub costs: Costs,
    pub(super) lookups: Lookups,
    asked: Asked,
    mappings: RwLock<Mappings>,
}

#[derive(Default)]
struct Mappings {
    by_layout: HashMap<FileLayout, Result<Arc<Mapping>>>,
    bytes: usize,
}

impl Query {
    pub fn bind(catalog: Arc<Catalog>, request: Request, counters: Arc<Counters>) -> Result<Self> {
        let table = &catalog.unified.table;
        let mut binder = Binder::new(table, request.now.unwrap_or_else(time_now));
        let mut selected = request.selected(&catalog.unified, &mut binder)?;
        let expressions: Vec<_> = selected.iter().filter_map(Selected::as_expression).collect();
        let (mut watched, directions) =
            request.picking.bind_order(&expressions, &mut binder, &catalog.opener.options.limits)?;
        if request.counts {
            selected.clear();
        }
        let (mut conflicts, mut to_leave_out) = (Vec::new(), Vec::new());
        for path in selected.iter().filter_map(Selected::path).filter(|path| table.at(path).has_conflict()) {
            let name = table.name_of(path);
            table.at(path).conflicts(&name, &mut conflicts);
            to_leave_out.push(name);
        }
        let in_selection = conflicts.len();
        for path in request
            .filtered_names()
            .iter()
            .filter_map(|name| table.find(name))
            .filter(|path| table.at(path).children.is_empty())
        {
            table.at(&path).conflicts(&table.name_of(&path), &mut conflicts);
        }
        Column::report_conflicts_in(&conflicts, if conflicts.len() == in_selection { &to_leave_out } else { &[] })?;
        if request.summarizes {
            watched = selected.iter().map(|output| output.watched(table, &mut binder)).collect();
        }

        let predicate =
            request.filter.as_ref().map_or(Ok(Predicate::Constant(true)), |filter| binder.bind(&filter.expr))?;
        let (is_bare, slots) = (binder.is_bare, binder.into_slots());
        let schema = request.output_schema(table, &selected)?;
        let widths = schema.fields().iter().map(|field| slot_bytes(field.data_type()) as u64);
        catalog.announce(&counters);
        Ok(Self {
            costs: Costs::new(slots.columns.len()),
            asked: Asked::new(&catalog.unified, &predicate, slots, &selected),
            row_width: widths.fold(0, u64::saturating_add),
            depth: selected.iter().map(|output| output.column(table).depth()).max().unwrap_or(0),
            computed: (0..selected.len()).filter(|&position| selected[position].path().is_none()).collect(),
            chosen: request.chosen.clone().map_or_else(OnceLock::new, OnceLock::from),
            watched,
            directions,
            catalog,
            request,
            counters,
            schema,
            selected,
            is_bare,
            latest_row_bytes: 0.into(),
            nulls: Nulls::default(),
            predicate,
            lookups: Lookups::default(),
            mappings: RwLock::default(),
        })
    }

    /// The selected expressions, each after its position.
    pub fn computed(&self) -> impl ExactSizeIterator<Item = (usize, &Selected)> {
        self.computed.iter().map(|&position| (position, &self.selected[position]))
    }

    /// The positions of the table's columns that it uses, in whole or in part.
    pub fn used_columns(&self) -> Vec<usize> {
        let mut used: Vec<_> = self.asked.uses.parts.keys().copied().collect();
        used.sort_unstable();
        used
    }

    /// How to read a file. Those of its columns that do not convert and hold no value count as missing.
    pub async fn mapping(&self, file: &FileEntry, footer: &Arc<dyn Footer>) -> Result<Arc<Mapping>> {
        let known = file.known.as_ref().filter(|known| !matches!(known.basis, Basis::Index(_)));
        let schema = &match known {
            Some(known) => known.schema.clone(),
            None => self.catalog.resolver.resolve(footer.schema())?,
        };
        let conflict = match self.mapping_of_schema(file, schema) {
            Err(error) if error.kind() == ErrorKind::TypeConflict => error,
            outcome => return outcome,
        };
        let suspect = Suspect { source: &file.source, footer, schema };
        let columns = self.asked.columns(&self.catalog.unified.table);
        let yielded = self.catalog.opener.yielded.of(suspect, columns, &self.counters.io).await?;
        self.mapping_of_schema(file, &yielded.ok_or(conflict)?)
    }

    /// Shared by the files that are alike.
    pub(super) fn mapping_of_schema(&self, file: &FileEntry, schema: &Arc<FileSchema>) -> Result<Arc<Mapping>> {
        const ERROR_BYTES: usize = 512;
        let layout = file.layout(schema);
        if let Some(known) = self.mappings.read().unwrap_or_else(PoisonError::into_inner).by_layout.get(&layout) {
            return known.clone();
        }
        let mapping = Mapping::new(&self.catalog, &self.asked, file, schema).map(Arc::new);
        let mut kept = self.mappings.write().unwrap_or_else(PoisonError::into_inner);
        if let Some(known) = kept.by_layout.get(&layout) {
            return known.clone();
        }
        if kept.bytes > KEPT_MAPPINGS {
            *kept = Mappings::default();
        }
        kept.bytes += mapping.as_ref().map_or(ERROR_BYTES, |mapping| mapping.bytes);
        kept.by_layout.insert(layout, mapping.clone());
        mapping
    }
}
