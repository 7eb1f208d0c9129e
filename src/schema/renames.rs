//! Old names of columns and fields, and the names that they have now.

use std::sync::atomic::{AtomicBool, Ordering};

use foldhash::{HashMap, HashSet};

use super::column::Shape;
use super::file::{FieldIndex, FileField, Kind, comparable, fold_case};
use super::table::Table;
use crate::error::{Error, ErrorKind, Result};

#[derive(Debug, Default)]
pub(crate) struct Renames {
    rules: Vec<Rename>,
    /// The rules' positions, by their old names and by those in lower case.
    by_spelling: HashMap<String, usize>,
    by_folded_name: HashMap<String, usize>,
    case_sensitive: bool,
    reaches_fields: bool,
}

/// Both names are whole, with dots.
#[derive(Debug)]
pub(crate) struct Rename {
    old: String,
    /// The structs above it have their new names.
    new: String,
    is_used: AtomicBool,
}

impl Renames {
    /// Of two pairs with one old name, the later counts.
    pub fn new(pairs: &[(String, String)], case_sensitive: bool) -> Result<Self> {
        let (mut renames, mut seen) = (Self { case_sensitive, ..Self::default() }, HashSet::default());
        let mut pairs: Vec<_> = pairs.iter().rev().filter(|(old, _)| seen.insert(old)).collect();
        pairs.reverse();
        // A field may be named under either name of its struct, so the structs come first.
        pairs.sort_by_key(|(old, _)| old.matches('.').count());
        for (old, new) in pairs {
            if old == new || new.is_empty() {
                return Err(invalid(old, "give it another name, as in --rename uid=user_id"));
            }
            let new = renames.under_new_parents(new);
            for name in [renames.under_new_parents(old), old.clone()] {
                renames.by_folded_name.insert(fold_case(&name).into(), renames.rules.len());
                renames.by_spelling.insert(name, renames.rules.len());
            }
            renames.reaches_fields |= old.contains('.');
            renames.rules.push(Rename { old: old.clone(), new, is_used: false.into() });
        }
        match renames.rules.iter().find(|rule| renames.chain(&rule.old, false).count() > renames.rules.len()) {
            Some(rule) => Err(invalid(&rule.old, "the renames lead in a circle. For swapped names, try --match-by id")),
            None => Ok(renames),
        }
    }

    pub fn is_empty(&self) -> bool {
        self.rules.is_empty()
    }

    /// Fails for one that matches nothing. Unless all names were seen, it is enough that `table` has the new one.
    pub fn check(&self, table: &Table, has_seen_all_names: bool) -> Result<()> {
        let is_typo = |rule: &&Rename| has_seen_all_names || table.find_part(self.latest(&rule.old)).is_none();
        if let Some(rule) = self.unused().find(is_typo) {
            return Err(Error::unknown_column(&rule.old, format!("cannot rename: {}", table.unknown_part(&rule.old))));
        }
        // It would be a column with a dot in its name, which hides the field.
        let enters_a_struct = |rule: &&Rename| {
            let parent = rule.new.rsplit_once('.').and_then(|(parent, _)| table.find_part(parent));
            let is_column = table.columns.find(&rule.new, table.case_sensitive).is_some();
            is_column && parent.is_some_and(|parent| table.at(&parent).shape == Shape::Struct)
        };
        match self.rules.iter().find(enters_a_struct) {
            Some(rule) => Err(invalid(&rule.old, "a column cannot move into a struct. Give it a name outside it")),
            None => Ok(()),
        }
    }

    /// Those whose old name no file or path has shown yet.
    pub fn unused(&self) -> impl Iterator<Item = &Rename> {
        self.rules.iter().filter(|rule| !rule.is_used.load(Ordering::Relaxed))
    }

    /// The name that a column of this name has in the table.
    pub fn latest<'a>(&'a self, name: &'a str) -> &'a str {
        self.chain(name, false).last().map_or(name, |rule| &rule.new)
    }

    /// Like [`Renames::latest`] for a name that a file or a path has, or `None` if it stays.
    pub fn apply_to(&self, name: &str, exactly: bool) -> Option<&str> {
        let used = self.chain(name, exactly).inspect(|rule| rule.is_used.store(true, Ordering::Relaxed));
        used.last().map(|rule| rule.new.as_str())
    }

    /// The rules that lead on from `name`. In a circle it stops after one more than there are.
    fn chain(&self, name: &str, exactly: bool) -> impl Iterator<Item = &Rename> {
        let find = move |name: &str, exactly: bool| {
            let in_any_case =
                || self.by_folded_name.get(&*fold_case(name)).filter(|_| !exactly && !self.case_sensitive);
            self.by_spelling.get(name).or_else(in_any_case).copied()
        };
        // One that changes only the case finds itself again.
        let next = move |&last: &usize| find(&self.rules[last].new, false).filter(|&next| next != last);
        std::iter::successors(find(name, exactly), next).take(self.rules.len() + 1).map(|rule| &self.rules[rule])
    }

    fn under_new_parents(&self, name: &str) -> String {
        let mut parts = name.split('.');
        let first = parts.next().unwrap_or_default().to_owned();
        parts.fold(first, |parent, part| format!("{}.{part}", self.latest(&parent)))
    }

    /// Gives `fields` their new names, at every depth. `prefix` is how the table's names for them start.
    pub fn apply(&self, fields: &mut [FileField], prefix: &str) -> Result<()> {
        let index = FieldIndex::of(fields);
        let new_name = |field: &FileField| {
            let old = format!("{prefix}{}", field.name);
            let new = self.apply_to(&old, index.has_several_spellings(&field.name));
            new.map(|new| self.last_part(&old, new, prefix)).transpose()
        };
        let new_names = fields.iter().map(new_name).collect::<Result<Vec<_>>>()?;
        self.refuse_two_for_one(fields, &new_names, prefix)?;
        for (field, new_name) in fields.iter_mut().zip(new_names) {
            if let Some(new_name) = new_name {
                field.name = new_name.into();
            }
            if self.reaches_fields {
                let below = format!("{prefix}{}.", field.name);
                self.apply_below(field, &below)?;
            }
        }
        Ok(())
    }

    fn apply_below(&self, field: &mut FileField, prefix: &str) -> Result<()> {
        let parts: &[&str] = match field.kind {
            Kind::Struct if field.is_variant() => return self.refuse_to_rename_in(field, prefix),
            Kind::Struct => return self.apply(&mut field.children, prefix),
            Kind::List => &["item"],
            Kind::Map => &["key", "value"],
            _ => &[],
        };
        let mut children = field.children.iter_mut().zip(parts);
        children.try_for_each(|(child, part)| self.apply_below(child, &format!("{prefix}{part}.")))
    }

    /// It would change the values, and only in the files that shred them.
    fn refuse_to_rename_in(&self, variant: &FileField, prefix: &str) -> Result<()> {
        let mut renamed = variant.children.clone();
        self.apply(&mut renamed, prefix)?;
        if renamed == variant.children {
            return Ok(());
        }
        let message = "the parts of a variant cannot be renamed. Select them with AS instead";
        Err(Error::new(ErrorKind::InvalidArgument, message).in_column(prefix.trim_end_matches('.')))
    }

    fn last_part<'a>(&self, old: &str, new: &'a str, prefix: &str) -> Result<&'a str> {
        let part = new.splitn(prefix.matches('.').count() + 1, '.').last().unwrap_or(new);
        if self.comparable(&new[..new.len() - part.len()]) == self.comparable(prefix) && !part.is_empty() {
            return Ok(part);
        }
        Err(invalid(old, &format!("a field stays in its struct, so its new name must start with `{prefix}`")))
    }

    fn refuse_two_for_one(&self, fields: &[FileField], new_names: &[Option<&str>], prefix: &str) -> Result<()> {
        let mut feeders = HashMap::default();
        for (position, new_name) in new_names.iter().enumerate() {
            feeders.extend(new_name.map(|name| (self.comparable(name), position)));
        }
        for (position, (field, new_name)) in fields.iter().zip(new_names).enumerate() {
            let name = new_name.unwrap_or(&field.name);
            if let Some(&other) = feeders.get(&self.comparable(name)).filter(|&&other| other != position) {
                let [first, second, both] = [&fields[other].name, &field.name, name].map(|own| [prefix, own].concat());
                return Err(both_feed(&first, &second, &both));
            }
        }
        Ok(())
    }

    fn comparable(&self, name: &str) -> String {
        comparable(name, self.case_sensitive).into()
    }
}

fn invalid(old: &str, cause: &str) -> Error {
    Error::new(ErrorKind::InvalidArgument, format!("cannot rename {old}: {cause}"))
}

pub(crate) fn both_feed(first: &str, second: &str, column: &str) -> Error {
    Error::new(ErrorKind::TypeConflict, format!("it has both {first} and {second}, and only one can feed {column}"))
        .with_fix("Leave out this file, or the option that makes them one")
}
