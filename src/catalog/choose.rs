//! Choosing files by their paths, before any is opened.

use std::sync::Arc;

use super::entry::FileEntry;
use super::needs::Needs;
use super::partitions::{PartitionValues, Partitions};
use super::table::{Origin, Unified};
use crate::error::Result;
use crate::options::Options;
use crate::predicate::{Binder, BoundColumn, BySlot, Partly, Supplied, adapt};
use crate::runtime::check_cancelled;
use crate::schema::{Conversion, Values};
use crate::warning::Warnings;

/// Parts the files into those whose paths may satisfy the filter, and the rest.
pub(super) fn choose(
    mut files: Vec<FileEntry>,
    needs: Option<&Needs>,
    partitions: &Partitions,
    options: &Options,
) -> Result<(Vec<FileEntry>, Vec<FileEntry>)> {
    let Some(needs @ Needs { filter: Some(filter), .. }) = needs.filter(|_| !partitions.keys.is_empty()) else {
        return Ok((files, Vec::new()));
    };
    let mut unified = Unified::new(&[], partitions, options, &Warnings::default())?;
    // The other casts are for columns that only footers can show.
    _ = unified.apply_casts(&options.casts);
    let key_at = |position: usize| match unified.origins[position] {
        Origin::Partition(key) if !unified.table.columns[position].data_type().is_null() => Some(key),
        _ => None,
    };
    let filtered_keys: foldhash::HashSet<usize> =
        filter.expr.named_columns().iter().filter_map(|name| key_at(unified.table.find(name)?[0])).collect();
    // Only a key that a file's path has says anything about it. The file's own columns may be of any wider type.
    let predicate_on = |keys: &Vec<usize>| {
        let is_known = |position| key_at(position).is_some_and(|key| keys.binary_search(&key).is_ok());
        let key_of = |column: &BoundColumn| key_at(column.path[0]);
        let partly = Partly { is_known: &is_known, clock_is_hidden: needs.clock_is_hidden };
        let bound = Binder::bind_partly(&unified.table, needs.now, partly, &filter.expr).with_guards();
        let supply = |column: &BoundColumn| {
            let key = key_of(column)?;
            Some((
                column.slot,
                (key, Conversion::plan(&partitions.keys[key].field(), &column.column, &column.name()).ok()),
            ))
        };
        let keys: BySlot<_> = bound.columns().iter().filter_map(|column| supply(column)).collect();
        (adapt(&bound, &|column| Some(partitions.keys[key_of(column)?].field().kind)), keys)
    };
    let mut predicates = foldhash::HashMap::default();
    let mut may_match = |file: &FileEntry| {
        let keys = file.keys().into_iter().filter(|key| filtered_keys.contains(key)).collect();
        let (predicate, keys) = predicates.entry(keys).or_insert_with_key(predicate_on);
        let values = keys.filter_map(|(key, conversion)| {
            let value = Values::Plain(partitions.keys[*key].array(file.partition_value(*key)?));
            Some(Supplied::new(value, Some(conversion.as_ref()?)))
        });
        predicate.given(&values).as_constant() != Some(false)
    };
    let mut last: Option<(PartitionValues, bool)> = None;
    let mut is_ruled_out = |file: &mut FileEntry| {
        let known = last.take().filter(|(values, _)| Arc::ptr_eq(values, &file.partition) || *values == file.partition);
        let decide = || (file.partition.clone(), check_cancelled().is_ok() && may_match(file));
        !last.insert(known.unwrap_or_else(decide)).1
    };
    let others = files.extract_if(.., &mut is_ruled_out).collect();
    check_cancelled().map(|()| (files, others))
}
