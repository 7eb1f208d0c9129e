//! Finding the columns that seem to have been renamed: one ends where another of a fitting type begins.

use std::sync::Arc;

use foldhash::HashSet;

use super::tally::Tally;
use crate::catalog::{Catalog, FileEntry, Origin};
use crate::schema::{Column, FileField, Shape, Siblings, is_placeholder, shell_option, unify};

/// Where more columns than this end at once, or begin, the files are of different tables.
const MOST_CHANGES: usize = 200;

/// A column or field of a [`DriftReport`](crate::DriftReport) that may go on under another name.
#[derive(Clone, Debug)]
pub struct SuggestedRename {
    old_name: String,
    new_name: String,
    evidence: Evidence,
}

/// From the strongest on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Evidence {
    SameId,
    CloseName,
    SamePosition,
}

impl SuggestedRename {
    /// The name that ends, with dots for a field.
    pub fn old_name(&self) -> &str {
        &self.old_name
    }

    /// The name that begins.
    pub fn new_name(&self) -> &str {
        &self.new_name
    }

    /// What speaks for it: `same id`, `close name` or `same position`.
    pub fn reason(&self) -> &'static str {
        match self.evidence {
            Evidence::SameId => "same id",
            Evidence::CloseName => "close name",
            Evidence::SamePosition => "same position",
        }
    }

    /// The command's option for it, such as `--rename uid=user_id`.
    pub fn fix(&self) -> String {
        shell_option("rename", &self.old_name, &self.new_name)
    }
}

pub(super) fn suggest_renames(catalog: &Catalog, tally: &Tally) -> Vec<SuggestedRename> {
    let (mut seen, mut schemas) = (HashSet::default(), Vec::new());
    for (position, file) in catalog.files.iter().enumerate() {
        if file.known.as_ref().is_some_and(|known| seen.insert(Arc::as_ptr(&known.schema).addr())) {
            schemas.push((position, fields_of(file)));
        }
    }
    let mut search = Search { catalog, schemas: &schemas, at: 0, found: Vec::new(), ended: HashSet::default() };
    for &(position, fields) in schemas.iter().filter(|(position, _)| *position > 0) {
        search.at = position;
        search.compare([fields_of(&catalog.files[position - 1]), fields], &catalog.unified.table.columns, tally, &[]);
    }
    search.found
}

fn fields_of(file: &FileEntry) -> &[FileField] {
    file.known.as_ref().map_or(&[], |known| &known.schema.fields)
}

struct Search<'a> {
    catalog: &'a Catalog,
    /// Each after the position of its first file.
    schemas: &'a [(usize, &'a [FileField])],
    /// The position of the file that is being compared with the one before it.
    at: usize,
    found: Vec<SuggestedRename>,
    /// The paths of the old names in `found`.
    ended: HashSet<Vec<usize>>,
}

/// A column as one file has it.
#[derive(Clone, Copy)]
struct Placed<'a> {
    column: usize,
    position: usize,
    field: &'a FileField,
    tally: &'a Tally,
}

impl Search<'_> {
    /// `fields` are what the two files have for `columns`, which lie at `path`.
    fn compare(&mut self, fields: [&[FileField]; 2], columns: &Siblings, tally: &Tally, path: &[usize]) {
        let origins = &self.catalog.unified.origins;
        let [before, after] = fields.map(|fields| {
            let pairs = columns.supplied_by(fields).into_iter();
            let stored = pairs.filter(|(column, _)| !path.is_empty() || origins[*column] == Origin::Files);
            let placed = |(column, position)| {
                Some(Placed { column, position, field: &fields[position], tally: tally.part(column)? })
            };
            stored.filter_map(placed).collect::<Vec<_>>()
        });
        let mut gone = Vec::new();
        for old in &before {
            match after.binary_search_by_key(&old.column, |new| new.column) {
                Ok(same) => {
                    let below = [path, &[old.column]].concat();
                    self.descend([old.field, after[same].field], &columns[old.column], old.tally, &below);
                }
                Err(_) if !is_placeholder(&old.field.name) => gone.push(*old),
                Err(_) => {}
            }
        }
        let begins = |new: &&Placed<'_>| new.tally.span().0 == self.at && !is_placeholder(&new.field.name);
        let begun: Vec<_> = after.iter().filter(begins).collect();
        if gone.len().max(begun.len()) <= MOST_CHANGES {
            self.pair_up(&gone, &begun, path);
        }
    }

    fn descend(&mut self, fields: [&FileField; 2], column: &Column, tally: &Tally, path: &[usize]) {
        match column.shape {
            _ if column.is_variant => {}
            _ if fields.iter().any(|field| field.children.is_empty()) || fields[0].kind != fields[1].kind => {}
            Shape::Struct => self.compare(fields.map(|field| &field.children[..]), &column.children, tally, path),
            Shape::List | Shape::Map => {
                let parts = fields[0].children.iter().zip(&fields[1].children).zip(column.children.iter());
                for (position, ((before, after), part)) in parts.enumerate() {
                    let Some(tally) = tally.part(position) else { continue };
                    self.descend([before, after], part, tally, &[path, &[position]].concat());
                }
            }
            _ => {}
        }
    }

    fn pair_up(&mut self, gone: &[Placed<'_>], begun: &[&Placed<'_>], path: &[usize]) {
        let pairs = gone.iter().flat_map(|old| begun.iter().map(move |&new| (old, new)));
        let mut pairs: Vec<_> = pairs.filter_map(|(old, new)| Some((evidence_for(old, new)?, old, new))).collect();
        pairs.sort_by_key(|(evidence, old, new)| (*evidence, old.position.abs_diff(new.position)));
        let (table, mut taken) = (&self.catalog.unified.table, HashSet::default());
        for (evidence, old, new) in pairs {
            let paths = [old, new].map(|own| [path, &[own.column]].concat());
            let is_free = !self.ended.contains(&paths[0]) && !taken.contains(&new.column);
            if is_free && types_fit(old.field, new.field) && self.takes_over(old.tally, new.tally, &paths) {
                let [old_name, new_name] = paths.each_ref().map(|own| table.name_of(own));
                self.found.push(SuggestedRename { old_name, new_name, evidence });
                let [old_path, _] = paths;
                self.ended.insert(old_path);
                taken.insert(new.column);
            }
        }
    }

    /// The old one ends here. Or, as each partition may go through the change, all files have just one of the two.
    fn takes_over(&self, old: &Tally, new: &Tally, paths: &[Vec<usize>; 2]) -> bool {
        let ((first, old_last), (_, new_last)) = (old.span(), new.span());
        let has = |fields, path| self.catalog.unified.table.field_at(path, fields).is_some();
        old_last < self.at
            || old.files() + new.files() == (old_last.max(new_last) - first + 1) as u64
                && !self.schemas.iter().any(|(_, fields)| paths.iter().all(|path| has(fields, path)))
    }
}

fn evidence_for(old: &Placed<'_>, new: &Placed<'_>) -> Option<Evidence> {
    match (old.field.field_id, new.field.field_id) {
        // Other ids tell that one was dropped and the other added.
        (Some(old), Some(new)) => (old == new).then_some(Evidence::SameId),
        _ if are_close(&old.field.name, &new.field.name) => Some(Evidence::CloseName),
        _ => (old.position == new.position).then_some(Evidence::SamePosition),
    }
}

fn are_close(a: &str, b: &str) -> bool {
    let letters =
        |name: &str| name.chars().filter(|own| own.is_alphanumeric()).take(100).collect::<String>().to_lowercase();
    let (a, b) = (letters(a), letters(b));
    let is_within = |part: &str, whole: &str| part.len() >= 3 && whole.contains(part);
    is_within(&a, &b) || is_within(&b, &a) || strsim::normalized_damerau_levenshtein(&a, &b) >= 0.7
}

fn types_fit(old: &FileField, new: &FileField) -> bool {
    let old = [FileField { name: new.name.clone(), ..old.clone() }];
    let unified = unify(&[(&old, ""), (std::slice::from_ref(new), "")], false, &mut |_, _| ());
    unified.is_ok_and(|columns| !columns.iter().any(Column::has_conflict))
}
