//! The names of columns that are matched by a number: their field id, or their position.

use std::collections::BTreeMap;
use std::str::FromStr;

use foldhash::HashSet;
use serde::{Deserialize, Serialize};

use super::file::{FileField, Kind, fold_case, is_placeholder};
use super::renames::both_feed;
use crate::error::{Error, ErrorKind, Result};

/// What tells that the columns of two files are one.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum MatchBy {
    /// Their name.
    #[default]
    Name,
    /// Parquet's field id or ORC's `iceberg.id`, at every depth. The name is that in the last file with the id.
    Id,
    /// Their position in the file. The name is that in the given schema, or else in the last file with real names.
    Position,
}

impl FromStr for MatchBy {
    type Err = Error;

    /// Reads `name`, `id` or `position`, in any case.
    fn from_str(text: &str) -> Result<Self> {
        match &*text.trim().to_ascii_lowercase() {
            "name" => Ok(Self::Name),
            "id" => Ok(Self::Id),
            "position" => Ok(Self::Position),
            _ => Err(Error::new(
                ErrorKind::InvalidArgument,
                format!("columns are matched by name, id or position, and not by {text:?}"),
            )),
        }
    }
}

/// Splits store it. So the levels lie side by side, and depth costs the JSON none.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct NumberedNames {
    by: MatchBy,
    /// The first is that of the columns.
    levels: Vec<Level>,
    /// A given schema has named them, and a file's further columns are no part of the table.
    is_complete: bool,
}

/// The columns, or the parts of one.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
struct Level {
    names: BTreeMap<u32, String>,
    /// The level of each one's parts, by its name in lower case, or in a list or a map by its position.
    below: BTreeMap<String, usize>,
    /// `names` in lower case.
    #[serde(skip)]
    taken: HashSet<String>,
}

impl NumberedNames {
    pub fn new(by: MatchBy) -> Self {
        Self { by, levels: vec![Level::default()], is_complete: false }
    }

    pub fn of_positions(names: impl Iterator<Item = String>) -> Self {
        let columns = Level { names: (0..).zip(names).collect(), ..Level::default() };
        Self { by: MatchBy::Position, levels: vec![columns], is_complete: true }
    }

    pub fn by(&self) -> MatchBy {
        self.by
    }

    pub fn is_empty(&self) -> bool {
        self.levels.iter().all(|level| level.names.is_empty())
    }

    fn number_of(&self, position: usize, field: &FileField) -> Option<u32> {
        if self.by == MatchBy::Position { position.try_into().ok() } else { field.field_id }
    }

    /// Whether a match goes on to the parts of `field`.
    fn descends_into(&self, field: &FileField) -> bool {
        self.by == MatchBy::Id && field.kind.is_nested() && !field.is_variant()
    }

    /// Takes the names that later files have not given. Those that they did give stay as they are.
    pub fn add_earlier_file(&mut self, fields: &[FileField]) {
        if self.by == MatchBy::Id || !fields.iter().all(|field| is_placeholder(&field.name)) {
            self.add(0, fields, true);
        }
    }

    /// The parts of a list or a map go by their places, and are not `named`.
    fn add(&mut self, level: usize, fields: &[FileField], are_named: bool) {
        // Two spellings in one file stay apart by themselves.
        let mut given_now = Vec::new();
        for (position, field) in fields.iter().enumerate() {
            let number = self.number_of(position, field).filter(|_| are_named);
            let (next_level, own) = (self.levels.len(), &mut self.levels[level]);
            if let Some(number) = number.filter(|number| !own.names.contains_key(number)) {
                let name = own.free_name(&field.name, fields);
                given_now.push(fold_case(&name).into_owned());
                own.names.insert(number, name);
            }
            if self.descends_into(field) {
                let own = &mut self.levels[level];
                let key = own.key_of(number, position, field, are_named);
                let below = *own.below.entry(key).or_insert(next_level);
                self.levels.resize_with(next_level.max(below + 1), Level::default);
                self.add(below, &field.children, field.kind == Kind::Struct);
            }
        }
        self.levels[level].taken.extend(given_now);
    }

    /// Whether no earlier file could name any of `fields`.
    pub fn covers(&self, fields: &[FileField]) -> bool {
        self.rename(Some(0), &mut fields.to_vec(), true)
    }

    /// Gives a file's columns the table's names.
    pub fn apply(&self, fields: &mut Vec<FileField>) -> Result<()> {
        if self.is_complete {
            fields.truncate(self.levels.first().map_or(0, |columns| columns.names.len()));
        }
        let before = fields.clone();
        self.rename(Some(0), fields, true);
        refuse_repeated_names(&before, fields)
    }

    /// Returns whether each that has a number has a name.
    fn rename(&self, level: Option<usize>, fields: &mut [FileField], are_named: bool) -> bool {
        let (level, mut all_have_names) = (level.and_then(|level| self.levels.get(level)), true);
        for (position, field) in fields.iter_mut().enumerate() {
            let number = self.number_of(position, field).filter(|_| are_named);
            match number.map(|number| level?.names.get(&number)) {
                Some(Some(name)) => field.name.clone_from(name),
                Some(None) => all_have_names = false,
                None => {}
            }
            if self.descends_into(field) {
                let below = level.and_then(|own| own.below.get(&own.key_of(number, position, field, are_named)));
                all_have_names &= self.rename(below.copied(), &mut field.children, field.kind == Kind::Struct);
            }
        }
        all_have_names
    }
}

impl Level {
    /// `name`, or `name:1` and so on if another column has had it since.
    fn free_name(&self, name: &str, siblings: &[FileField]) -> String {
        let is_free = |name: &str| !self.taken.contains(&*fold_case(name));
        if is_free(name) {
            return name.into();
        }
        let mut numbered = (1u64..).map(|number| format!("{name}:{number}"));
        let free = numbered.find(|name| is_free(name) && siblings.iter().all(|sibling| sibling.name != *name));
        free.expect("the numbers do not run out")
    }

    /// Of [`Level::below`].
    fn key_of(&self, number: Option<u32>, position: usize, field: &FileField, is_named: bool) -> String {
        let name = number.and_then(|number| self.names.get(&number)).unwrap_or(&field.name);
        if is_named { fold_case(name).into() } else { position.to_string() }
    }
}

/// Two fields can have one id, or one without an id the name that another's id has.
fn refuse_repeated_names(before: &[FileField], after: &[FileField]) -> Result<()> {
    let mut feeders = foldhash::HashMap::default();
    for (own, renamed) in before.iter().zip(after) {
        if let Some(other) = feeders.insert(&renamed.name, &own.name).filter(|&other| *other != own.name) {
            return Err(both_feed(other, &own.name, &renamed.name));
        }
        refuse_repeated_names(&own.children, &renamed.children)?;
    }
    Ok(())
}
