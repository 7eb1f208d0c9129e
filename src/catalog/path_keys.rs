//! The partition keys and values that a path has.

use std::sync::Arc;

use super::path_pattern::PathPattern;
use crate::error::{Error, ErrorKind, Result};
use crate::options::Options;
use crate::schema::{Renames, both_feed, fold_case};
use crate::storage::{HIVE_NULL, Rooted, Source};
use crate::warning::{WarningKind, Warnings};

#[derive(Debug)]
pub(crate) struct PathKeys {
    /// Whether `key=value` directories count.
    has_named_keys: bool,
    pattern: Option<PathPattern>,
    renames: Arc<Renames>,
}

#[derive(Clone)]
pub(crate) struct PathValue {
    /// Under its name in the table.
    pub key: String,
    /// `None` is NULL.
    pub value: Option<String>,
    /// How many names lead to it from the root. It is 0 in the part of the path that was given.
    pub depth: usize,
}

impl Default for PathKeys {
    fn default() -> Self {
        Self { has_named_keys: true, pattern: None, renames: Arc::default() }
    }
}

impl PathKeys {
    pub fn new(options: &Options, renames: Arc<Renames>) -> Result<Self> {
        let pattern = options.path_pattern.as_deref().map(PathPattern::parse).transpose()?;
        Ok(Self { has_named_keys: options.partitions, pattern, renames })
    }

    /// Each key as the path or the pattern names it, with its value and its depth.
    fn before_renames(&self, path: Rooted<'_>) -> Vec<(String, Option<String>, usize)> {
        let mut found = if self.has_named_keys { path.keys_and_values() } else { Vec::new() };
        if let Some(pattern) = &self.pattern {
            let values = pattern.keys.iter().zip(pattern.apply(path).values);
            found.extend(values.map(|(key, (value, depth))| {
                (key.name.clone(), Some(value).filter(|value| value != HIVE_NULL), depth)
            }));
        }
        found
    }

    /// Of two with one key, the later counts.
    pub fn of(&self, path: Rooted<'_>) -> Vec<PathValue> {
        let renamed = |(key, value, depth): (String, _, _)| {
            let new_name = if self.renames.is_empty() { None } else { self.renames.apply_to(&key, false) };
            PathValue { key: new_name.map_or(key, String::from), value, depth }
        };
        self.before_renames(path).into_iter().map(renamed).collect()
    }

    fn refuse_merged_keys(&self, path: Rooted<'_>) -> Result<()> {
        let keys: Vec<_> = self.before_renames(path).into_iter().map(|(key, ..)| key).collect();
        for (position, first) in keys.iter().enumerate() {
            let name = self.renames.latest(first);
            let merges = |second: &&String| {
                fold_case(second) != fold_case(first) && fold_case(self.renames.latest(second)) == fold_case(name)
            };
            if let Some(second) = keys[position + 1..].iter().find(merges) {
                return Err(both_feed(first, second, name).in_file(path.path));
            }
        }
        Ok(())
    }

    /// Those of the pattern, under their names in the table.
    pub fn of_pattern(&self) -> impl Iterator<Item = &str> {
        self.pattern.iter().flat_map(|pattern| &pattern.keys).map(|key| self.renames.latest(&key.name))
    }

    /// Whether their paths must give the same values.
    pub fn are_alike(&self, a: &Source, b: &Source) -> bool {
        let suits = |pattern: &PathPattern| !pattern.reads_file_names() && a.rooted().root == b.rooted().root;
        a.directory() == b.directory() && self.pattern.as_ref().is_none_or(suits)
    }

    /// Whether the values can be told from the path's text alone.
    pub fn are_plain(&self) -> bool {
        self.pattern.is_none() && self.renames.is_empty()
    }

    /// Warns of the files that do not follow the pattern. It is an error if none does, or if renames make two keys one.
    pub fn check(&self, sources: &[Arc<Source>], warnings: &Warnings) -> Result<()> {
        if !self.renames.is_empty() {
            let mut alike = sources.chunk_by(|a, b| self.are_alike(a, b));
            alike.try_for_each(|alike| self.refuse_merged_keys(alike[0].rooted()))?;
        }
        let Some(pattern) = &self.pattern else { return Ok(()) };
        let alike = sources.chunk_by(|a, b| self.are_alike(a, b));
        let strays: Vec<_> = alike.filter(|alike| !pattern.apply(alike[0].rooted()).is_whole).flatten().collect();
        if let Some(first) = strays.first().filter(|_| strays.len() == sources.len()) {
            let message = format!("neither this path nor any other follows the pattern {}", pattern.text);
            let error = Error::new(ErrorKind::InvalidArgument, message);
            return Err(error.with_fix("A pattern starts just below each path that is given").in_file(first.path()));
        }
        for stray in strays {
            let message = format!("the path does not follow {} to its end, so it may lack some keys", pattern.text);
            warnings.add(WarningKind::UnmatchedPath, stray.path(), message);
        }
        Ok(())
    }
}
