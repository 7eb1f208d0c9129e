//! Leaving unlisted the folders that a filter rules out.
//!
//! A key's values are read by a guess from all of them, and a listing that is under way has not seen them all. So each folder is
//! judged by its own values, and the verdicts are checked once the listing is done.

use std::collections::hash_map::Entry;
use std::sync::{Arc, Mutex};

use foldhash::{HashMap, HashSet};

use super::choose::Chooser;
use super::entry::FileEntry;
use super::needs::Needs;
use super::opener::Opener;
use super::partitions::{PartitionKey, Partitions};
use super::path_keys::PathValue;
use crate::error::Result;
use crate::runtime::lock;
use crate::schema::{MatchBy, comparable};
use crate::storage::{Pruner, Rooted, Unlisted};

pub(super) struct FolderPruner {
    opener: Arc<Opener>,
    needs: Needs,
    /// The names that a cast or a given schema has a type for, as [`FolderPruner::comparable`] spells them.
    typed: HashSet<String>,
    /// Those of them that the filter has.
    deciding: HashSet<String>,
    choosers: Mutex<HashMap<Vec<PartitionKey>, Chooser>>,
}

impl FolderPruner {
    /// `None` if no folder could be ruled out.
    pub fn new(opener: &Arc<Opener>, needs: Option<&Needs>) -> Option<Arc<Self>> {
        let (options, needs) = (&opener.options, needs.filter(|needs| needs.may_skip_folders)?);
        // Any file may hold the name of another's column, and any key takes a given column out of the positions.
        let counts_positions = options.match_by == Some(MatchBy::Position) && options.stored_names.is_none();
        if opener.takes_names_from_files() || counts_positions || options.casts.is_empty() && options.schema.is_none() {
            return None;
        }
        let (typed, deciding, choosers) = Default::default();
        let mut pruner = Self { opener: opener.clone(), needs: needs.clone(), typed, deciding, choosers };
        let given = options.schema.iter().flat_map(|schema| schema.fields()).map(|field| field.name());
        let typed = options.casts.iter().map(|cast| &cast.column).chain(given);
        pruner.typed = typed.map(|name| pruner.comparable(name)).collect();
        let filtered = needs.filter.as_ref()?.expr.named_columns();
        pruner.deciding =
            filtered.iter().map(|name| pruner.comparable(name)).filter(|name| pruner.typed.contains(name)).collect();
        (!pruner.deciding.is_empty()).then(|| Arc::new(pruner))
    }

    fn comparable(&self, name: &str) -> String {
        comparable(name, self.opener.options.case_sensitive).into()
    }

    fn deciding_values(&self, path: Rooted<'_>) -> Vec<PathValue> {
        let mut values = self.opener.path_keys.of(path);
        values.retain(|value| value.depth > 0 && self.deciding.contains(&self.comparable(&value.key)));
        values
    }

    fn may_match(&self, folder: Rooted<'_>) -> Result<bool> {
        let Opener { options, path_keys, .. } = &*self.opener;
        let values = self.deciding_values(folder);
        if values.is_empty() {
            return Ok(true);
        }
        let own = Partitions::discover([(folder.path, values.clone())].into_iter(), path_keys, options)?;
        Ok(match lock(&self.choosers).entry(own.keys.clone()) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(room) => room.insert(Chooser::new(&self.needs, &own, options)?),
        }
        .may_match(&own.by_key(values)))
    }

    /// Whether a whole listing would have chosen the same files, and typed their keys alike, as far as these show.
    pub fn was_sound(&self, files: &[&FileEntry], unlisted: &[Unlisted], partitions: &Partitions) -> Result<bool> {
        let mut chooser = Chooser::new(&self.needs, partitions, &self.opener.options)?;
        let is_wanted =
            |folder: &Unlisted| chooser.may_match(&partitions.by_key(self.deciding_values(folder.rooted())));
        // The inner of two folders with one key wins, and may lie in any of those that were left out.
        let repeats_a_key = |file: &FileEntry| {
            let (values, mut seen) = (self.deciding_values(file.source.rooted()), HashSet::default());
            !values.iter().all(|value| seen.insert(self.comparable(&value.key)))
        };
        let mut distinct = files.chunk_by(|a, b| Arc::ptr_eq(&a.partition, &b.partition)).map(|alike| alike[0]);
        Ok(!unlisted.iter().any(is_wanted)
            && !distinct.any(repeats_a_key)
            && !(0..partitions.keys.len()).any(|key| self.may_be_padded_elsewhere(key, files, unlisted, partitions)))
    }

    /// Months 10 to 12 are integers, and would be strings beside the `01` of a year that was not listed.
    fn may_be_padded_elsewhere(
        &self,
        key: usize,
        files: &[&FileEntry],
        unlisted: &[Unlisted],
        all: &Partitions,
    ) -> bool {
        let own = &all.keys[key];
        let lacks_it = |folder: &Unlisted| all.values_of(folder.rooted()).iter().all(|(own, _)| *own != key);
        let mut lengths = files.iter().filter_map(|file| file.partition_value(key)?).map(str::len);
        own.is_integer()
            && !self.typed.contains(&self.comparable(&own.name))
            && lengths.next().is_some_and(|first| (2..=3).contains(&first) && lengths.all(|length| length == first))
            && unlisted.iter().any(lacks_it)
    }
}

impl Pruner for FolderPruner {
    /// Whatever is wrong with a value is for the whole table to report.
    fn rules_out(&self, folder: Rooted<'_>) -> bool {
        matches!(self.may_match(folder), Ok(false))
    }

    fn levels_above(&self, file: Rooted<'_>) -> usize {
        let folders = file.names().len().saturating_sub(1);
        let depths = self.deciding_values(file).into_iter().map(|value| value.depth);
        depths.filter(|&depth| depth <= folders).max().unwrap_or(0)
    }
}
