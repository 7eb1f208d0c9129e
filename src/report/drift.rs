//! How the files' columns differ, from footers alone.

use arrow::datatypes::DataType;
use foldhash::HashMap;

use crate::catalog::{Catalog, FileEntry, Origin, own_fields};
use crate::schema::{Column, FileField, Kind, Shape, Siblings, cast_option};

/// Each column of a [`Dataset`](crate::Dataset), with the types that its files give it.
///
/// ```
/// let report = unionscan::Dataset::open(["data/flights"])?.drift();
/// let delay = report.columns().iter().find(|column| column.name() == "dep_delay").unwrap();
/// assert!(delay.types().iter().map(|seen| seen.name()).eq(["int16", "int32", "int64"]));
/// # Ok::<(), unionscan::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct DriftReport {
    files: u64,
    rows: u64,
    columns: Vec<ColumnDrift>,
}

/// One column or struct field of a [`DriftReport`].
#[derive(Clone, Debug)]
pub struct ColumnDrift {
    name: String,
    depth: usize,
    data_type: Option<DataType>,
    is_partition: bool,
    types: Vec<SeenType>,
    fix: Option<String>,
}

/// The files in which a column has one type.
#[derive(Clone, Debug)]
pub struct SeenType {
    name: String,
    files: u64,
    rows: u64,
    /// Each with its position in scan order.
    first: (usize, String),
    last: (usize, String),
}

/// What files have shown of a column and its fields, or of a table and its columns.
#[derive(Default)]
struct Tally {
    types: Vec<SeenType>,
    /// By position.
    parts: HashMap<usize, Tally>,
}

impl Tally {
    /// `seen` counts the files that have these `fields`.
    fn add_parts(&mut self, parts: &Siblings, fields: &[FileField], seen: &SeenType) {
        for (position, field) in parts.supplied_by(fields) {
            let (tally, field) = (self.parts.entry(position).or_default(), &fields[field]);
            let name = field.type_name();
            match tally.types.iter_mut().find(|known| known.name == name) {
                Some(known) => known.add(seen),
                None => tally.types.push(SeenType { name, ..seen.clone() }),
            }
            if field.kind == Kind::Struct {
                tally.add_parts(&parts[position].children, &field.children, seen);
            }
        }
    }

    fn take_part(&mut self, position: usize) -> Self {
        self.parts.remove(&position).unwrap_or_default()
    }
}

impl SeenType {
    fn of_file(position: usize, file: &FileEntry) -> Self {
        let place = (position, file.source.path().to_owned());
        Self {
            name: String::new(),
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

impl DriftReport {
    pub(crate) fn new(catalog: &Catalog) -> Self {
        let (mut alike, mut positions) = (Vec::<(&FileEntry, SeenType)>::new(), HashMap::default());
        for (position, file) in catalog.files.iter().enumerate() {
            let Some(known) = &file.known else { continue };
            let index = *positions.entry(file.layout(&known.schema)).or_insert(alike.len());
            match alike.get_mut(index) {
                Some((_, seen)) => seen.add(&SeenType::of_file(position, file)),
                None => alike.push((file, SeenType::of_file(position, file))),
            }
        }
        let columns = &catalog.unified.table.columns;
        let mut tally = Tally::default();
        for (file, seen) in &alike {
            let mut fields = own_fields(file, &catalog.partitions);
            for (key, _) in file.partition.iter() {
                fields.to_mut().push(catalog.partitions.keys[*key].field());
            }
            tally.add_parts(columns, &fields, seen);
        }
        let rows = alike.iter().fold(0, |sum: u64, (_, seen)| sum.saturating_add(seen.rows));
        let mut report = Self { files: catalog.files.len() as u64, rows, columns: Vec::new() };
        for (position, (column, origin)) in columns.iter().zip(&catalog.unified.origins).enumerate() {
            if matches!(origin, Origin::Files | Origin::Partition(_)) {
                report.add_column(column, tally.take_part(position), "", 0, *origin != Origin::Files);
            }
        }
        report
    }

    fn add_column(&mut self, column: &Column, mut tally: Tally, prefix: &str, depth: usize, is_partition: bool) {
        let (name, mut conflicts) = (format!("{prefix}{}", column.name), Vec::new());
        if column.has_conflict() {
            column.conflicts(&name, &mut conflicts);
        }
        let fixes = conflicts.iter().filter_map(|(name, part)| {
            if let Shape::Conflict { fix, .. } = part.shape { Some(cast_option(name, fix)) } else { None }
        });
        let fix = Some(fixes.collect::<Vec<_>>().join(" ")).filter(|fix| !fix.is_empty());
        let (data_type, types) = (fix.is_none().then(|| column.data_type()), std::mem::take(&mut tally.types));
        let below = format!("{name}.");
        self.columns.push(ColumnDrift { name, depth, data_type, is_partition, types, fix });
        if column.shape == Shape::Struct {
            for (position, field) in column.children.iter().enumerate() {
                self.add_column(field, tally.take_part(position), &below, depth + 1, false);
            }
        }
    }

    /// The number of files.
    pub fn files(&self) -> u64 {
        self.files
    }

    /// The number of rows in all of them.
    pub fn rows(&self) -> u64 {
        self.rows
    }

    /// The columns in order, each struct followed by its fields.
    pub fn columns(&self) -> &[ColumnDrift] {
        &self.columns
    }
}

impl ColumnDrift {
    /// Its name, with dots for a struct's field.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// How many structs lie above it.
    pub fn depth(&self) -> usize {
        self.depth
    }

    /// The unified type, or `None` if there is a conflict in or below it.
    pub fn data_type(&self) -> Option<&DataType> {
        self.data_type.as_ref()
    }

    /// Whether it is a key of the paths.
    pub fn is_partition(&self) -> bool {
        self.is_partition
    }

    /// How many files have it.
    pub fn files(&self) -> u64 {
        self.types.iter().map(SeenType::files).sum()
    }

    /// How many rows those files have.
    pub fn rows(&self) -> u64 {
        self.types.iter().fold(0, |sum, seen| sum.saturating_add(seen.rows))
    }

    /// Its types, in the order first seen.
    pub fn types(&self) -> &[SeenType] {
        &self.types
    }

    /// For a conflict, the options that resolve it, such as `--cast code=string`.
    pub fn fix(&self) -> Option<&str> {
        self.fix.as_deref()
    }
}
