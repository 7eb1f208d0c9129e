//! What a query asks of every file, arranged so that a file's own columns lead to it.

use std::sync::{Arc, OnceLock};

use foldhash::HashMap;

use super::request::Selected;
use crate::catalog::{Origin, Unified};
use crate::predicate::{Adapter, Predicate, Slots};
use crate::schema::variant::VariantGet;
use crate::schema::{Parts, Siblings, Table};

pub(super) struct Asked {
    pub adapter: Adapter,
    /// Of the table as a whole, whose parts are its columns.
    pub uses: Uses,
    /// The positions of the used columns that each partition key supplies.
    pub by_key: HashMap<usize, Vec<usize>>,
    /// Those of the file name and the row number.
    pub provenance: Vec<usize>,
    /// Those that have a default.
    pub defaulted: Vec<usize>,
    columns: OnceLock<Siblings>,
}

/// What a column or a struct field is needed for.
#[derive(Default)]
pub(super) struct Uses {
    /// Its position among the columns of the filter and the expressions, and among those of the output.
    pub slot: Option<usize>,
    pub output: Option<usize>,
    /// Whether a selected expression reads it.
    pub is_computed_from: bool,
    /// What expressions need of it, if it is nested.
    pub reached: Option<Parts>,
    /// The paths that are taken out of it, if it is a variant.
    pub extracted: Vec<Extracted>,
    /// Those of its parts that are used by themselves, by position.
    pub parts: HashMap<usize, Uses>,
}

pub(super) struct Extracted {
    pub slot: usize,
    pub get: Arc<VariantGet>,
    pub is_computed_from: bool,
}

impl Uses {
    fn at(&mut self, path: &[usize]) -> &mut Self {
        path.iter().fold(self, |uses, &position| uses.parts.entry(position).or_default())
    }
}

impl Asked {
    pub fn new(unified: &Unified, predicate: &Predicate, mut slots: Slots, selected: &[Selected]) -> Self {
        let mut uses = Uses::default();
        for column in &slots.columns {
            let own = uses.at(&column.path);
            if let Some(get) = column.get.clone() {
                own.extracted.push(Extracted { slot: column.slot, get, is_computed_from: false });
                continue;
            }
            own.slot = Some(column.slot);
            own.reached = slots.parts.remove(&column.slot);
        }
        for (position, output) in selected.iter().enumerate() {
            match output {
                Selected::Column(path) => uses.at(path).output = Some(position),
                Selected::Computed { value, .. } => {
                    for column in value.columns() {
                        let own = uses.at(&column.path);
                        match own.extracted.binary_search_by_key(&column.slot, |extracted| extracted.slot) {
                            Ok(place) => own.extracted[place].is_computed_from = true,
                            Err(_) => own.is_computed_from = true,
                        }
                    }
                }
            }
        }
        let (mut by_key, mut provenance) = (HashMap::<_, Vec<_>>::default(), Vec::new());
        for (position, origin) in unified.origins.iter().enumerate() {
            match *origin {
                _ if !uses.parts.contains_key(&position) => {}
                Origin::Partition(key) => by_key.entry(key).or_default().push(position),
                Origin::Filename | Origin::RowNumber => provenance.push(position),
                Origin::Files | Origin::Elsewhere => {}
            }
        }
        let defaulted = unified.defaults.keys().copied().filter(|position| uses.parts.contains_key(position)).collect();
        Self {
            adapter: Adapter::new(&predicate.with_guards()),
            uses,
            by_key,
            provenance,
            defaulted,
            columns: OnceLock::new(),
        }
    }

    /// The top-level columns that are used, in whole or in part. Only a file that does not convert needs them.
    pub fn columns(&self, table: &Table) -> &Siblings {
        self.columns.get_or_init(|| {
            let used = table.columns.iter().enumerate().filter(|(position, _)| self.uses.parts.contains_key(position));
            used.map(|(_, column)| column.clone()).collect::<Vec<_>>().into()
        })
    }
}
