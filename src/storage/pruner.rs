//! Leaving folders out of a listing by their names.

use super::names;

/// The path of a file or a folder, with the part of it that was given.
#[derive(Clone, Copy, PartialEq)]
pub(crate) struct Rooted<'a> {
    /// A folder's ends in a separator.
    pub path: &'a str,
    /// Where the names that a listing found start. `None` for a file that was named directly.
    pub root: Option<usize>,
}

impl Rooted<'_> {
    pub fn is_folder(&self) -> bool {
        self.path.ends_with(std::path::is_separator)
    }

    /// Its `key=value` directories, decoded, from the outermost on. `None` is Hive's NULL. Each has its depth below
    /// the root, which is 0 in the part that was given.
    pub fn keys_and_values(&self) -> Vec<(String, Option<String>, usize)> {
        names::partitions(self.path, self.root.unwrap_or(self.path.len()))
    }

    /// The names below its root, or all if it has none, as their store has them.
    pub fn names(&self) -> Vec<String> {
        names::names_in(self.path, self.root.unwrap_or(0))
    }
}

pub(crate) trait Pruner: Send + Sync {
    /// Whether no file in or below `folder` is wanted.
    fn rules_out(&self, folder: Rooted<'_>) -> bool;

    /// How many levels of folders, from the root on the way to `file`, have a say in that.
    #[cfg_attr(not(feature = "cloud"), expect(dead_code))]
    fn levels_above(&self, file: Rooted<'_>) -> usize;
}

/// A folder that a [`Pruner`] has ruled out.
pub(crate) struct Unlisted {
    pub(super) path: String,
    pub(super) root: usize,
}

impl Unlisted {
    pub fn rooted(&self) -> Rooted<'_> {
        Rooted { path: &self.path, root: Some(self.root) }
    }
}
