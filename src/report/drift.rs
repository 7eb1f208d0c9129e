//! How the files' columns differ, from footers alone.

use arrow::datatypes::DataType;

use super::suggestions::{SuggestedRename, suggest_renames};
use super::tally::{SeenType, Tally};
use crate::catalog::{Catalog, Origin};
use crate::schema::{Column, Kind, Shape, cast_option, type_name};
use crate::table_file::Hint;
use crate::warning::Warning;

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
    renames: Vec<SuggestedRename>,
    /// Each column or part whose types conflict, with a type that holds them all.
    conflicts: Vec<(String, &'static str)>,
    pub(super) warnings: Vec<Warning>,
}

/// One column or struct field of a [`DriftReport`].
#[derive(Clone, Debug)]
pub struct ColumnDrift {
    name: String,
    depth: usize,
    data_type: Option<DataType>,
    is_partition: bool,
    types: Vec<SeenType>,
    has_drifted: bool,
    other_spellings: Vec<String>,
    fix: Option<String>,
}

impl DriftReport {
    pub(crate) fn new(catalog: &Catalog, warnings: Vec<Warning>) -> Self {
        let tally = Tally::of_table(catalog);
        let rows =
            catalog.files.iter().flat_map(|file| &file.known).fold(0, |sum: u64, own| sum.saturating_add(own.rows));
        let (files, renames) = (catalog.files.len() as u64, suggest_renames(catalog, &tally));
        let mut report = Self { files, rows, columns: Vec::new(), renames, conflicts: Vec::new(), warnings };
        for (position, (column, origin)) in
            catalog.unified.table.columns.iter().zip(&catalog.unified.origins).enumerate()
        {
            if matches!(origin, Origin::Files | Origin::Partition(_)) {
                report.add_column(column, tally.part(position), "", 0, *origin != Origin::Files);
            }
        }
        report
    }

    fn add_column(&mut self, column: &Column, tally: Option<&Tally>, prefix: &str, depth: usize, is_partition: bool) {
        let (name, mut parts) = (format!("{prefix}{}", column.name), Vec::new());
        if column.has_conflict() {
            column.conflicts(&name, &mut parts);
        }
        let mend = |(name, part): (String, &Column)| {
            if let Shape::Conflict { fix, .. } = part.shape { Some((name, fix)) } else { None }
        };
        let conflicts: Vec<_> = parts.into_iter().filter_map(mend).collect();
        let fixes: Vec<_> = conflicts.iter().map(|(name, fix)| cast_option(name, fix)).collect();
        let fix = (!fixes.is_empty()).then(|| fixes.join(" "));
        self.conflicts.extend(conflicts.into_iter().filter(|_| depth == 0));
        let (types, other_spellings) = tally.map(|own| (own.types.clone(), own.spellings.clone())).unwrap_or_default();
        let has_drifted = match &types[..] {
            // Any other name is short for the unified type, unless a cast has changed that.
            [only] if matches!(only.kind, Kind::Flat(_)) || column.cast => {
                only.name() != type_name(&column.data_type())
            }
            all => all.len() > 1,
        };
        let (below, data_type) = (format!("{name}."), fix.is_none().then(|| column.data_type()));
        self.columns.push(ColumnDrift {
            name,
            depth,
            data_type,
            is_partition,
            types,
            has_drifted,
            other_spellings,
            fix,
        });
        if column.shape == Shape::Struct && !column.is_variant {
            for (position, field) in column.children.iter().enumerate() {
                self.add_column(field, tally.and_then(|tally| tally.part(position)), &below, depth + 1, false);
            }
        }
    }

    /// What it suggests, for a table file's comments.
    pub(crate) fn hints(&self) -> Vec<Hint> {
        let renames = self.renames.iter().map(|own| Hint {
            section: "rename",
            name: own.old_name().into(),
            value: own.new_name().into(),
            reason: format!("One ends where the other begins ({})", own.reason()),
        });
        let casts = self.conflicts.iter().map(|(name, fix)| Hint {
            section: "cast",
            name: name.clone(),
            value: (*fix).into(),
            reason: "Its types conflict".into(),
        });
        renames.chain(casts).collect()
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

    /// The columns and fields that seem to have been renamed. None is applied unless it is asked for.
    pub fn renames(&self) -> &[SuggestedRename] {
        &self.renames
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
        self.types.iter().fold(0, |sum, seen| sum.saturating_add(seen.rows()))
    }

    /// Its types, in the order first seen.
    pub fn types(&self) -> &[SeenType] {
        &self.types
    }

    /// Whether its files differ in its type, from each other or from the table.
    pub fn has_drifted(&self) -> bool {
        self.has_drifted
    }

    /// Its own name, without those of the structs above it, as some files have it in another case.
    pub fn other_spellings(&self) -> &[String] {
        &self.other_spellings
    }

    /// For a conflict, the options that resolve it, such as `--cast code=string`.
    pub fn fix(&self) -> Option<&str> {
        self.fix.as_deref()
    }
}
