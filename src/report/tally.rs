//! Which files have each column, and in which types.

use foldhash::HashMap;

use crate::catalog::{Catalog, FileEntry, own_fields};
use crate::schema::{Column, FileField, Kind, fold_case};

/// The files in which a column has one type.
#[derive(Clone, Debug)]
pub struct SeenType {
    name: String,
    pub(super) kind: Kind,
    files: u64,
    rows: u64,
    /// Each with its position in scan order.
    pub(super) first: (usize, String),
    pub(super) last: (usize, String),
}

/// What files have shown of a column and its parts, or of a table and its columns.
#[derive(Default)]
pub(super) struct Tally {
    /// In the order first seen.
    pub types: Vec<SeenType>,
    /// The other ways in which files spell its name, in the order first seen.
    pub spellings: Vec<String>,
    /// By position.
    parts: HashMap<usize, Tally>,
}

impl Tally {
    pub fn of_table(catalog: &Catalog) -> Self {
        let (mut alike, mut positions) = (Vec::<(&FileEntry, SeenType)>::new(), HashMap::default());
        for (position, file) in catalog.files.iter().enumerate() {
            let Some(known) = &file.known else { continue };
            let index = *positions.entry(file.layout(&known.schema)).or_insert(alike.len());
            match alike.get_mut(index) {
                Some((_, seen)) => seen.add(&SeenType::of_file(position, file)),
                None => alike.push((file, SeenType::of_file(position, file))),
            }
        }
        let (columns, mut tally) = (&catalog.unified.table.columns, Self::default());
        for (file, seen) in &alike {
            let mut fields = own_fields(file, &catalog.partitions);
            for (key, _) in file.partition.iter() {
                fields.to_mut().push(catalog.partitions.keys[*key].field());
            }
            for (position, field) in columns.supplied_by(&fields) {
                tally.parts.entry(position).or_default().add(&columns[position], &fields[field], seen);
            }
        }
        tally
    }

    /// `seen` counts the files that have `field` for `column`.
    fn add(&mut self, column: &Column, field: &FileField, seen: &SeenType) {
        if fold_case(&field.name) == fold_case(&column.name)
            && field.name != column.name
            && !self.spellings.contains(&field.name)
        {
            self.spellings.push(field.name.clone());
        }
        let name = field.type_name();
        match self.types.iter_mut().find(|known| known.name == name) {
            Some(known) => known.add(seen),
            None => self.types.push(SeenType { name, kind: field.kind.clone(), ..seen.clone() }),
        }
        for (position, child) in field.parts_beside(column).into_iter().flatten() {
            self.parts.entry(position).or_default().add(&column.children[position], &field.children[child], seen);
        }
    }

    /// `None` if no file has it.
    pub fn part(&self, position: usize) -> Option<&Self> {
        self.parts.get(&position)
    }

    pub fn files(&self) -> u64 {
        self.types.iter().map(SeenType::files).sum()
    }

    /// The positions in scan order of the first file that has it, and of the last.
    pub fn span(&self) -> (usize, usize) {
        let last = self.types.iter().map(|seen| seen.last.0).max();
        (self.types.first().map_or(0, |seen| seen.first.0), last.unwrap_or(0))
    }
}

impl SeenType {
    fn of_file(position: usize, file: &FileEntry) -> Self {
        let place = (position, file.source.path().to_owned());
        Self {
            name: String::new(),
            kind: Kind::Struct,
            files: 1,
            rows: file.known.as_ref().map_or(0, |known| known.rows),
            first: place.clone(),
            last: place,
        }
    }

    /// `other` starts later.
    fn add(&mut self, other: &Self) {
        (self.files, self.rows) = (self.files + other.files, self.rows.saturating_add(other.rows));
        if other.last.0 > self.last.0 {
            self.last = other.last.clone();
        }
    }

    /// The type, as the files have it. An ORC timestamp or a Parquet INT96 has no unit.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// How many files have this type.
    pub fn files(&self) -> u64 {
        self.files
    }

    /// How many rows those files have.
    pub fn rows(&self) -> u64 {
        self.rows
    }

    /// The first of them in scan order.
    pub fn first_file(&self) -> &str {
        &self.first.1
    }

    /// The last of them in scan order.
    pub fn last_file(&self) -> &str {
        &self.last.1
    }
}
