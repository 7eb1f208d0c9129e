//! What a query asks of every file, arranged so that a file's own columns lead to it.

use std::sync::{Arc, OnceLock};

use foldhash::HashMap;

use crate::catalog::{Origin, Unified};
use crate::predicate::{Adapter, BoundColumn, Predicate};
use crate::schema::{Siblings, Table};

pub(super) struct Asked {
    pub adapter: Adapter,
    /// Of the table as a whole, whose parts are its columns.
    pub uses: Uses,
    /// The positions of the used columns that each partition key supplies.
    pub by_key: HashMap<usize, Vec<usize>>,
    /// Those of the file name and the row number.
    pub provenance: Vec<usize>,
    columns: OnceLock<Siblings>,
}

/// What a column or a struct field is needed for.
#[derive(Default)]
pub(super) struct Uses {
    /// Its position among the filter's columns, and among the output's.
    pub slot: Option<usize>,
    pub output: Option<usize>,
    /// Those of its fields that are used by themselves, by position.
    pub parts: HashMap<usize, Uses>,
}

impl Uses {
    fn at(&mut self, path: &[usize]) -> &mut Self {
        path.iter().fold(self, |uses, &position| uses.parts.entry(position).or_default())
    }
}

impl Asked {
    pub fn new(
        unified: &Unified,
        predicate: &Predicate,
        filtered: &[Arc<BoundColumn>],
        outputs: &[Vec<usize>],
    ) -> Self {
        let mut uses = Uses::default();
        filtered.iter().for_each(|column| uses.at(&column.path).slot = Some(column.slot));
        outputs.iter().enumerate().for_each(|(position, path)| uses.at(path).output = Some(position));
        let (mut by_key, mut provenance) = (HashMap::<_, Vec<_>>::default(), Vec::new());
        for (position, origin) in unified.origins.iter().enumerate() {
            match *origin {
                _ if !uses.parts.contains_key(&position) => {}
                Origin::Partition(key) => by_key.entry(key).or_default().push(position),
                Origin::Filename | Origin::RowNumber => provenance.push(position),
                Origin::Files | Origin::Elsewhere => {}
            }
        }
        Self { adapter: Adapter::new(&predicate.with_guards()), uses, by_key, provenance, columns: OnceLock::new() }
    }

    /// The top-level columns that are used, in whole or in part. Only a file that does not convert needs them.
    pub fn columns(&self, table: &Table) -> &Siblings {
        self.columns.get_or_init(|| {
            let used = table.columns.iter().enumerate().filter(|(position, _)| self.uses.parts.contains_key(position));
            used.map(|(_, column)| column.clone()).collect::<Vec<_>>().into()
        })
    }
}
