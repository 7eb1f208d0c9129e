//! Choosing files by their paths, before any is opened.

use super::entry::FileEntry;
use super::partitions::{PartitionValues, Partitions};
use super::table::{Origin, Unified};
use crate::error::Result;
use crate::filter::Filter;
use crate::options::Options;
use crate::predicate::{Binder, BoundColumn, adapt, named_columns};
use crate::runtime::check_cancelled;
use crate::schema::Values;
use crate::warning::Warnings;

/// Parts the files into those whose paths may satisfy the filter, and the rest.
pub(super) fn choose(
    files: Vec<FileEntry>,
    filter: Option<&Filter>,
    partitions: &Partitions,
    options: &Options,
) -> Result<(Vec<FileEntry>, Vec<FileEntry>)> {
    let Some(filter) = filter.filter(|_| !partitions.keys.is_empty()) else { return Ok((files, Vec::new())) };
    let mut unified = Unified::new(&[], partitions, options, &Warnings::default())?;
    // The other casts are for columns that only footers can show.
    _ = unified.apply_casts(&options.casts);
    let key_at = |position: usize| match unified.origins[position] {
        Origin::Partition(key) if !unified.table.columns[position].data_type().is_null() => Some(key),
        _ => None,
    };
    // Only a key that a file's path has says anything about it. The file's own columns may be of any wider type.
    let predicate_on = |keys: &Vec<usize>| {
        let is_known = |position| key_at(position).is_some_and(|key| keys.binary_search(&key).is_ok());
        let kind_of = |column: &BoundColumn| Some(partitions.keys[key_at(column.path[0])?].field().kind);
        adapt(&Binder::bind_partly(&unified.table, &is_known, &filter.expr), &kind_of)
    };
    let names = unified.table.names();
    let filtered_keys: foldhash::HashSet<usize> =
        named_columns(&filter.expr).iter().filter_map(|name| key_at(names.find(name)?[0])).collect();
    let mut predicates = foldhash::HashMap::default();
    let mut may_match = |file: &FileEntry| {
        let value_of = |column: &BoundColumn| {
            let key = key_at(column.path[0])?;
            Some(Values::Plain(partitions.keys[key].array(file.partition_value(key)?)))
        };
        let keys = file.keys().into_iter().filter(|key| filtered_keys.contains(key)).collect();
        predicates.entry(keys).or_insert_with_key(predicate_on).given(&value_of).as_constant() != Some(false)
    };
    let mut last: Option<(PartitionValues, bool)> = None;
    let (mut chosen, mut others) = (Vec::new(), Vec::new());
    for file in files {
        check_cancelled()?;
        let known = last.take().filter(|(values, _)| *values == file.partition);
        let (_, matches) = last.insert(known.unwrap_or_else(|| (file.partition.clone(), may_match(&file))));
        if *matches { chosen.push(file) } else { others.push(file) }
    }
    Ok((chosen, others))
}
