//! Choosing files by their paths and their times, before any is opened.

use std::sync::Arc;

use foldhash::{HashMap, HashSet};

use super::entry::FileEntry;
use super::needs::Needs;
use super::partitions::{PartitionValues, Partitions};
use super::table::{Origin, Unified};
use crate::error::{Error, ErrorKind, Result};
use crate::options::Options;
use crate::predicate::{Binder, BoundColumn, BySlot, Partly, Predicate, Supplied, adapt};
use crate::runtime::{Executor, check_cancelled};
use crate::schema::text::nanos_since_1970;
use crate::schema::{Conversion, Values};
use crate::storage::Source;
use crate::warning::Warnings;

/// Tries a filter on the values that paths have.
pub(super) struct Chooser {
    needs: Needs,
    partitions: Partitions,
    unified: Unified,
    filtered_keys: HashSet<usize>,
    /// By those of `filtered_keys` that a path has.
    adapted: HashMap<Vec<usize>, Adapted>,
}

struct Adapted {
    predicate: Predicate,
    /// The key in each slot, and its conversion if there is one.
    keys: BySlot<(usize, Option<Conversion>)>,
}

impl Chooser {
    pub fn new(needs: &Needs, partitions: &Partitions, options: &Options) -> Result<Self> {
        let mut unified = Unified::new(&[], partitions, options, &Warnings::default())?;
        // The other casts are for columns that only footers can show.
        _ = unified.apply_casts(&options.casts);
        let names = needs.filter.iter().flat_map(|filter| filter.expr.named_columns());
        let filtered_keys = names.filter_map(|name| key_at(&unified, unified.table.find(&name)?[0])).collect();
        Ok(Self {
            needs: needs.clone(),
            partitions: partitions.clone(),
            unified,
            filtered_keys,
            adapted: HashMap::default(),
        })
    }

    pub fn may_match(&mut self, values: &PartitionValues) -> bool {
        let keys: Vec<_> = values.iter().map(|(key, _)| *key).filter(|key| self.filtered_keys.contains(key)).collect();
        if !self.adapted.contains_key(&keys) {
            self.adapted.insert(keys.clone(), self.adapted_to(&keys));
        }
        let Adapted { predicate, keys } = &self.adapted[&keys];
        let values = keys.filter_map(|(key, conversion)| {
            let (_, value) = values.iter().find(|(own, _)| own == key)?;
            let value = Values::Plain(self.partitions.keys[*key].array(value.as_deref()));
            Some(Supplied::new(value, Some(conversion.as_ref()?)))
        });
        predicate.given(&values).as_constant() != Some(false)
    }

    /// Only a key that a file's path has says anything about it. The file's own columns may be of any wider type.
    fn adapted_to(&self, keys: &[usize]) -> Adapted {
        let Self { needs, partitions, unified, .. } = self;
        let is_known = |position| key_at(unified, position).is_some_and(|key| keys.binary_search(&key).is_ok());
        let key_of = |column: &BoundColumn| key_at(unified, column.path[0]);
        let partly = Partly { is_known: &is_known, clock_is_hidden: needs.clock_is_hidden };
        let bound = needs.filter.as_ref().map_or(Predicate::Constant(true), |filter| {
            Binder::bind_partly(&unified.table, needs.now, partly, &filter.expr).with_guards()
        });
        let supply = |column: &BoundColumn| {
            let key = key_of(column)?;
            let conversion = Conversion::plan(&partitions.keys[key].field(), &column.column, &column.name());
            Some((column.slot, (key, conversion.ok())))
        };
        let keys = bound.columns().iter().filter_map(|column| supply(column)).collect();
        Adapted { predicate: adapt(&bound, &|column| Some(partitions.keys[key_of(column)?].field().kind)), keys }
    }
}

fn key_at(unified: &Unified, position: usize) -> Option<usize> {
    match unified.origins[position] {
        Origin::Partition(key) if !unified.table.columns[position].data_type().is_null() => Some(key),
        _ => None,
    }
}

/// Takes out of `files` those whose paths cannot satisfy the filter, and returns them.
pub(super) fn take_ruled_out(
    files: &mut Vec<FileEntry>,
    needs: Option<&Needs>,
    partitions: &Partitions,
    options: &Options,
) -> Result<Vec<FileEntry>> {
    let Some(needs) = needs.filter(|needs| needs.filter.is_some() && !partitions.keys.is_empty()) else {
        return Ok(Vec::new());
    };
    let mut chooser = Chooser::new(needs, partitions, options)?;
    let mut last: Option<(PartitionValues, bool)> = None;
    let mut is_ruled_out = |file: &mut FileEntry| {
        let known = last.take().filter(|(values, _)| Arc::ptr_eq(values, &file.partition) || *values == file.partition);
        let decide = || (file.partition.clone(), check_cancelled().is_ok() && chooser.may_match(&file.partition));
        !last.insert(known.unwrap_or_else(decide)).1
    };
    let others = files.extract_if(.., &mut is_ruled_out).collect();
    check_cancelled().map(|()| others)
}

/// Takes out of `files` those that were modified too early or too late, and returns them.
pub(super) async fn take_untimely(
    files: &mut Vec<FileEntry>,
    options: &Options,
    executor: &Arc<Executor>,
) -> Result<Vec<FileEntry>> {
    let window = match (options.modified_after.map(nanos_since_1970), options.modified_before.map(nanos_since_1970)) {
        (None, None) => return Ok(Vec::new()),
        (start, end) => start.unwrap_or(i128::MIN)..end.unwrap_or(i128::MAX),
    };
    if window.start > window.end {
        let message = "--modified-after is later than --modified-before, so no file could be chosen. Swap them";
        return Err(Error::new(ErrorKind::InvalidArgument, message));
    }
    Source::fix_versions(files.iter().map(|file| file.source.clone()).collect(), executor).await?;
    let mut untimely = Vec::new();
    for file in std::mem::take(files) {
        let modified = file.source.modified()?.ok_or_else(|| {
            Error::new(ErrorKind::InvalidArgument, "no listing has told when this file was modified")
                .with_fix("Name its directory, or leave out --modified-after and --modified-before")
                .in_file(file.source.path())
        })?;
        if window.contains(&modified) { files.push(file) } else { untimely.push(file) }
    }
    Ok(untimely)
}
