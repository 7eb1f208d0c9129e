//! The one table that a set of files makes: their columns, partition keys, casts and added columns.

use std::borrow::Cow;
use std::cell::LazyCell;
use std::collections::BTreeMap;
use std::sync::Arc;

use arrow::datatypes::DataType;
use serde::{Deserialize, Serialize};

use super::entry::FileEntry;
use super::partitions::Partitions;
use crate::error::{Error, ErrorKind, Result};
use crate::options::Options;
use crate::runtime::check_cancelled;
use crate::schema::keys::{Domain, Keys};
use crate::schema::text::{parse_key, quoted, would_round};
use crate::schema::{
    Cast, Column, Conversion, DefaultValue, FieldIndex, FileField, Kind, Shape, Table, Values, cast_option, is_bytes,
    type_name, unify,
};
use crate::warning::{Stretch, WarningKind, Warnings};

/// Where a top-level column's values come from.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Origin {
    Files,
    /// The path's value for this key, or else the file's own column.
    Partition(usize),
    Filename,
    RowNumber,
    /// Only files that the filter did not choose have it.
    Elsewhere,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Unified {
    pub table: Table,
    /// One for each of the table's columns.
    pub origins: Vec<Origin>,
    /// By the positions of their columns.
    pub defaults: BTreeMap<usize, DefaultValue>,
}

/// One file for each combination of schema and partition keys, in the order first seen.
pub(crate) fn representatives(files: &[FileEntry]) -> Vec<&FileEntry> {
    let mut seen = foldhash::HashSet::default();
    files
        .iter()
        .filter(|file| file.known.as_ref().is_some_and(|known| seen.insert(file.layout(&known.schema))))
        .collect()
}

/// For each key, the files whose paths have it.
fn holders<'a>(files: impl IntoIterator<Item = &'a FileEntry>, partitions: &Partitions) -> Vec<Vec<&'a FileEntry>> {
    let mut holders = vec![Vec::new(); partitions.keys.len()];
    for file in files {
        file.partition.iter().for_each(|(key, _)| holders[*key].push(file));
    }
    holders
}

/// A file's own columns, less those that its path overrides. Of names that differ only in case, the key's own spelling
/// stays, with the key's type, so that they remain apart.
pub(crate) fn own_fields<'a>(file: &'a FileEntry, partitions: &Partitions) -> Cow<'a, [FileField]> {
    let fields = file.known.as_ref().map_or(&[][..], |known| &known.schema.fields);
    let key_over =
        |field: &FileField| partitions.position(&field.name).filter(|&key| file.partition_value(key).is_some());
    if fields.iter().all(|field| key_over(field).is_none()) {
        return fields.into();
    }
    let index = FieldIndex::of(fields);
    let kept = |field: &FileField| match key_over(field) {
        Some(_) if !index.has_several_spellings(&field.name) => None,
        Some(key) if partitions.keys[key].name == field.name => Some(partitions.keys[key].field()),
        _ => Some(field.clone()),
    };
    fields.iter().filter_map(kept).collect()
}

impl Unified {
    /// The union of `files`, whose footers have been read, or the given schema. Partition columns come last.
    pub fn new(files: &[FileEntry], partitions: &Partitions, options: &Options, warnings: &Warnings) -> Result<Self> {
        let key_of = |column: &Column| {
            partitions
                .position(&column.name)
                .filter(|&key| !column.exact_name || partitions.keys[key].name == column.name)
        };
        let origin = |column: &Column| key_of(column).map_or(Origin::Files, Origin::Partition);
        if let Some(schema) = &options.schema {
            let mut table = Table::from_arrow(schema, options.case_sensitive);
            // They were asked for, and a file that gave the schema does not have them.
            for key in partitions.path_keys.of_pattern().filter_map(|name| partitions.position(name)) {
                let FileField { name, kind, .. } = partitions.keys[key].field();
                if let (None, Kind::Flat(guessed)) = (table.find(&name), kind) {
                    table.columns.push(Column::new(name, Shape::Flat(guessed), Vec::new()));
                }
            }
            let origins: Vec<_> = table.columns.iter().map(origin).collect();
            for (column, origin) in table.columns.iter_mut().zip(&origins) {
                // A path holds only text, whose type was a guess.
                column.cast = *origin != Origin::Files;
                if let (Origin::Partition(key), Shape::Flat(DataType::Utf8View)) = (origin, &column.shape) {
                    column.compares_as = partitions.keys[*key].compares_as();
                }
            }
            return Ok(Self { table, origins, defaults: BTreeMap::new() });
        }
        let files = representatives(files);
        warn_of_unnamed_columns(&files, warnings);
        let (own, keys): (Vec<_>, Vec<_>) = (
            files.iter().map(|file| own_fields(file, partitions)).collect(),
            partitions.keys.iter().map(|key| key.field()).collect(),
        );
        let mut seen: Vec<(&[FileField], &str)> =
            own.iter().zip(&files).map(|(fields, file)| (&fields[..], file.source.path())).collect();
        for (field, holders) in keys.iter().zip(holders(files.iter().copied(), partitions)) {
            seen.push((std::slice::from_ref(field), holders.first().map_or("the paths", |file| file.source.path())));
        }
        let mut assumed_utc = |column: &str, path: &str| {
            warnings.add(
                WarningKind::AssumedUtc,
                path,
                format!("column {column} has no time zone here but has one in other files, so it is read as UTC"),
            );
        };
        let mut columns = unify(&seen, options.case_sensitive, &mut assumed_utc)?;
        columns.sort_by_key(key_of);
        let origins: Vec<_> = columns.iter().map(origin).collect();
        let mut table = Table { columns: columns.into(), case_sensitive: options.case_sensitive };
        let mut is_in_a_file = vec![false; origins.len()];
        if partitions.keys.iter().any(|key| key.compares_as().is_some_and(|domain| is_numeric(&domain))) {
            for fields in &own {
                for (column, field) in table.columns.supplied_by(fields) {
                    is_in_a_file[column] |= !fields[field].kind.is_null();
                }
            }
        }
        for ((column, origin), is_in_a_file) in table.columns.iter_mut().zip(&origins).zip(is_in_a_file) {
            if let Origin::Partition(key) = origin {
                // A number does not suit a file's own strings. A quoted literal must mean the same whichever files
                // the filter has chosen.
                let compares_as = partitions.keys[*key].compares_as().filter(|_| is_bytes(&column.data_type()));
                column.compares_as = compares_as.filter(|domain| !is_numeric(domain) || !is_in_a_file);
            }
        }
        Ok(Self { table, origins, defaults: BTreeMap::new() })
    }

    /// A given schema reads a path's values as a cast does, but may not round them, nor take `20260109` for a count of
    /// days because the key's type was guessed to be an integer.
    pub fn check_partition_values(&self, files: &[FileEntry], partitions: &Partitions, casts: &[Cast]) -> Result<()> {
        let holders = holders(files, partitions);
        let cast_paths: foldhash::HashSet<_> = casts.iter().filter_map(|cast| self.table.find(&cast.column)).collect();
        for (position, (column, origin)) in self.table.columns.iter().zip(&self.origins).enumerate() {
            let (&Origin::Partition(key), Some(keys)) = (origin, Keys::of(&column.data_type())) else { continue };
            if cast_paths.contains(&vec![position]) {
                continue;
            }
            let (to, guessed) = (type_name(&column.data_type()), partitions.keys[key].field().kind);
            let is_text = guessed == Kind::Flat(DataType::Utf8View);
            for file in &holders[key] {
                check_cancelled()?;
                let Some(value) = file.partition_value(key).flatten() else { continue };
                let message = if would_round(value, keys.domain) {
                    let fix = cast_option(&column.name, &to);
                    format!("the value {value} cannot be held exactly by {to}. Allow rounding with {fix}")
                } else if !is_text && parse_key(value, keys.domain).is_none() {
                    let fix = cast_option(&column.name, &guessed.name());
                    format!("the value {value} cannot be read as {to}. Choose another type, as with {fix}")
                } else {
                    continue;
                };
                let error = Error::new(ErrorKind::Conversion, message);
                return Err(error.in_column(&column.name).in_file(file.source.path()));
            }
        }
        Ok(())
    }

    /// Of far dates, and of values that become NULL. It looks at every path, as a filter may well choose none of those.
    pub fn warn_of_cast_partitions(
        &self,
        files: &[FileEntry],
        partitions: &Partitions,
        warnings: &Warnings,
    ) -> Result<()> {
        let holders = LazyCell::new(|| holders(files, partitions));
        for (column, origin) in self.table.columns.iter().zip(&self.origins).filter(|(column, _)| column.cast) {
            let &Origin::Partition(key) = origin else { continue };
            let Ok(conversion) = Conversion::plan(&partitions.keys[key].field(), column, &column.name) else {
                continue;
            };
            for file in &holders[key] {
                check_cancelled()?;
                let value = file.partition_value(key).flatten();
                let values = Values::Plain(partitions.keys[key].array(value));
                if conversion.gives_far_dates(&values) {
                    warn_of_far_dates(&column.name, file, warnings);
                }
                if let (Conversion::Flat(flat), Some(value), true) = (&conversion, value, column.or_null)
                    && flat.apply(&values).is_ok_and(|converted| converted.logical_null_count() > 0)
                {
                    let (whole_file, example) =
                        (Stretch { is_visit: false, first_row: 0 }, flat.made_null(&quoted(value.as_bytes())));
                    warnings.add_made_null(file.source.path(), &column.name, whole_file, 1, example);
                }
            }
        }
        Ok(())
    }

    /// Adds those of `names` that `others`, the table of the files that were not chosen, has.
    pub fn add_from_elsewhere(&mut self, names: &[&String], others: &Table) {
        // They are NULL in every chosen file, so a conflict among the others does not matter.
        fn without_conflicts(column: &mut Column) {
            if matches!(column.shape, Shape::Conflict { .. }) {
                column.shape = Shape::Flat(DataType::Null);
            }
            column.children.iter_mut().for_each(without_conflicts);
        }
        let mut paths: Vec<_> = names.iter().filter_map(|name| others.find_part(name)).collect();
        // A part comes with its whole, so that a cast of the one shows in the other.
        paths.sort();
        paths.dedup_by(|later, earlier| later.starts_with(earlier));
        for path in paths {
            let mut column = Column { name: others.name_of(&path), ..others.at(&path).clone() };
            without_conflicts(&mut column);
            self.push(column, Origin::Elsewhere);
        }
    }

    /// For a table without files: whatever is asked for is there, and has no values.
    pub fn add_as_null(&mut self, names: &[&String]) {
        for name in names {
            if self.table.find(name).is_none() {
                self.push(Column::new(*name, Shape::Flat(DataType::Null), Vec::new()), Origin::Elsewhere);
            }
        }
    }

    pub fn push(&mut self, column: Column, origin: Origin) {
        self.table.columns.push(column);
        self.origins.push(origin);
    }

    /// Adds the file name and the row number, if they were asked for.
    pub fn add_provenance(&mut self, options: &Options) -> Result<()> {
        let added = [
            (&options.filename, Origin::Filename, DataType::Utf8View, "filename"),
            (&options.row_number, Origin::RowNumber, DataType::Int64, "row-number"),
        ];
        for (name, origin, data_type, flag) in added {
            let Some(name) = name else { continue };
            if self.table.find(name).is_some() {
                let message =
                    format!("the table already has a column {name}. Choose another name with --with-{flag}=NAME");
                return Err(Error::new(ErrorKind::InvalidArgument, message));
            }
            self.push(Column::new(name, Shape::Flat(data_type), Vec::new()), origin);
        }
        Ok(())
    }

    /// Applies each cast whose column is there, and then fails for the first whose column is not.
    pub fn apply_casts(&mut self, casts: &[Cast]) -> Result<()> {
        let mut outcome = Ok(());
        for cast in casts {
            match self.table.find_part(&cast.column) {
                Some(path) => self.table.cast(&path, cast),
                None => {
                    let message = format!("cannot cast: {}", self.table.unknown(&cast.column));
                    outcome = outcome.and(Err(Error::unknown_column(&cast.column, message)));
                }
            }
        }
        outcome
    }

    /// After the casts, which decide how the texts are read.
    pub fn apply_defaults(&mut self, defaults: &[(String, String)]) -> Result<()> {
        for (name, text) in defaults {
            let unknown =
                || Error::unknown_column(name, format!("cannot give a default: {}", self.table.unknown(name)));
            let path = self.table.find_part(name).ok_or_else(unknown)?;
            let (position, origin) = (path[0], self.origins[path[0]]);
            let column = self.table.columns.keeping_name(position);
            match origin {
                Origin::Filename | Origin::RowNumber => return Err(DefaultValue::refusal(name, "no file lacks it")),
                _ if path.len() > 1 || origin == Origin::Elsewhere && column.name.contains('.') => {
                    let cause = "only a whole column takes one. For a field, select or filter on coalesce(…)";
                    return Err(DefaultValue::refusal(name, cause));
                }
                // All chosen files lack it, so all have its default.
                Origin::Elsewhere => self.origins[position] = Origin::Files,
                Origin::Files | Origin::Partition(_) => {}
            }
            column.compares_as.take_if(|domain| is_numeric(domain) && parse_key(text, *domain).is_none());
            self.defaults.insert(position, DefaultValue::new(text, column)?);
        }
        Ok(())
    }
}

fn is_numeric(domain: &Domain) -> bool {
    matches!(domain, Domain::Decimal { .. } | Domain::Float(_))
}

pub(crate) fn warn_of_far_dates(column: &str, file: &FileEntry, warnings: &Warnings) {
    let message = format!(
        "the cast of column {column} gives dates past the year 9999, because it takes each integer for a count of the \
         type's unit since 1970. If they count a finer unit, cast to that"
    );
    warnings.add(WarningKind::FarDates, file.source.path(), message);
}

fn warn_of_unnamed_columns(files: &[&FileEntry], warnings: &Warnings) {
    let is_unnamed =
        |file: &&&FileEntry| file.known.as_ref().map(|known| Arc::as_ref(&known.schema).unnamed) == Some(true);
    if files.iter().any(|file| !is_unnamed(&file)) {
        for file in files.iter().filter(is_unnamed) {
            let message = "its columns are only _col0, _col1…, whose real names are in a metastore, so they do not line up with those of the other files. To line them up, use --match-by position";
            warnings.add(WarningKind::UnnamedColumns, file.source.path(), message);
        }
    }
}
