//! Columns that hold no value give way where their type would cause a conflict or fail a cast.
//!
//! A writer must give some type to a column of only NULLs, and to each column of a file without rows. That type was
//! a guess. Statistics can show that a column has values, but only reading it shows that it has none.

use std::sync::{Arc, Mutex};

use foldhash::HashMap;

use crate::error::Result;
use crate::format::{Footer, Part, RowGroup, Target, WholeColumn};
use crate::index::Entry;
use crate::limits::Limits;
use crate::predicate::Summary;
use crate::runtime::{check_cancelled, lock};
use crate::schema::{Column, Conversion, FileField, FileSchema, Kind, Shape, Siblings, Values};
use crate::storage::{IoCounters, OpenFile, Source};

/// Schemas in which some fields have been given the null type, shared by the files that are alike in that.
#[derive(Default)]
pub(crate) struct YieldedSchemas(Mutex<HashMap<Yield, Yielded>>);

struct Yielded {
    /// It is kept so that no other gets its address.
    _before: Arc<FileSchema>,
    after: Arc<FileSchema>,
}

#[derive(PartialEq, Eq, Hash)]
struct Yield {
    schema_address: usize,
    ids: Vec<usize>,
}

/// A column or struct field, with those parts of it that do not convert to the table's.
struct Misfit {
    target: Target,
    ids: Vec<usize>,
}

/// One file, whose footer has been read.
pub(crate) struct Suspect<'a> {
    pub source: &'a Arc<Source>,
    pub footer: &'a Arc<dyn Footer>,
    pub schema: &'a Arc<FileSchema>,
}

impl YieldedSchemas {
    /// The file's schema, with the null type for each field that does not suit `columns` and holds no value. `None` if
    /// it has no such field.
    pub async fn of(
        &self,
        suspect: Suspect<'_>,
        columns: &Siblings,
        io: &Arc<IoCounters>,
    ) -> Result<Option<Arc<FileSchema>>> {
        let mut misfits = Vec::new();
        find_misfits(&suspect.schema.fields, columns, &[], &mut |target, parts| {
            let unproven = parts.iter().filter(|part| !states_values(&**suspect.footer, part));
            misfits.push(Misfit { target, ids: unproven.map(|part| part.id).collect() });
        });
        misfits.retain(|misfit| !misfit.ids.is_empty());
        if misfits.is_empty() {
            return Ok(None);
        }
        let file = suspect.source.open(io).await?;
        let ids = match valueless_parts(suspect.footer, &file, misfits).await {
            Err(error) if error.is_about_content() => Vec::new(),
            outcome => outcome?,
        };
        file.check_unchanged()?;
        if ids.is_empty() {
            return Ok(None);
        }
        let key = Yield { schema_address: Arc::as_ptr(suspect.schema).addr(), ids };
        let anew = |key: &Yield| Yielded {
            _before: suspect.schema.clone(),
            after: suspect.schema.with_null_type(&key.ids).into(),
        };
        Ok(Some(lock(&self.0).entry(key).or_insert_with_key(anew).after.clone()))
    }
}

/// Whether an index shows values in all of its file that does not suit `columns`, so that nothing there gives way.
pub(super) async fn index_shows_values(
    entry: &Entry,
    schema: &FileSchema,
    columns: &Siblings,
    io: &Arc<IoCounters>,
) -> bool {
    let (mut misfits, row_counts) = (Vec::new(), entry.segment.row_counts(entry.file));
    find_misfits(&schema.fields, columns, &[], &mut |_, parts| misfits.extend(parts));
    for misfit in misfits {
        let (mut parts, mut any) = (Vec::new(), false);
        misfit.walk(&mut |part| parts.push(part));
        for part in parts {
            let Ok(Some(column)) = entry.segment.column(part, io).await else { continue };
            let rows = column.rows_of(entry.file, row_counts.len()).unwrap_or_default();
            any = any || rows.zip(row_counts).any(|(row, &count)| shows_values(&column.summary(row, count)));
        }
        if !any {
            return false;
        }
    }
    true
}

/// Calls `found` with each column or struct field that does not convert, and the parts of it that are to blame.
fn find_misfits<'a>(
    fields: &'a [FileField],
    columns: &Siblings,
    parents: &[usize],
    found: &mut impl FnMut(Target, Vec<&'a FileField>),
) {
    for (column, field) in columns.supplied_by(fields) {
        let (column, field) = (&columns[column], &fields[field]);
        if field.kind == Kind::Struct && column.shape == Shape::Struct && !column.is_variant {
            let parents = [parents, &[field.id]].concat();
            find_misfits(&field.children, &column.children, &parents, found);
            continue;
        }
        let mut parts = Vec::new();
        misfit_parts(field, column, &mut parts);
        if !parts.is_empty() {
            found(Target::new(parents.to_vec(), field.clone()), parts);
        }
    }
}

fn misfit_parts<'a>(field: &'a FileField, column: &Column, found: &mut Vec<&'a FileField>) {
    let pairs = field.parts_beside(column).unwrap_or_default();
    if pairs.is_empty() && Conversion::plan(&field.suited_to(column), column, "").is_err() {
        found.push(field);
    }
    for (part, child) in pairs {
        misfit_parts(&field.children[child], &column.children[part], found);
    }
}

fn shows_values(summary: &Summary) -> bool {
    summary.rows > 0 && !summary.is_all_null() && (summary.bounds.is_some() || summary.nulls.is_some())
}

/// Statistics that are wrong about this can only leave a conflict standing, so any writer's will do.
fn states_values(footer: &dyn Footer, field: &FileField) -> bool {
    let mut any = false;
    field.walk(&mut |part| {
        let target = Target::new(Vec::new(), part.clone());
        any = any || footer.stated_summaries(&target, 0..footer.row_counts().len()).iter().any(shows_values);
    });
    any
}

/// Reads until each of the parts has shown a value, and returns those that never do. What cannot be read keeps its type,
/// and fails only a scan that needs it.
async fn valueless_parts(footer: &Arc<dyn Footer>, file: &OpenFile, mut misfits: Vec<Misfit>) -> Result<Vec<usize>> {
    misfits.retain(|misfit| misfit.target.field.check_readable().and(footer.check_readable(&misfit.target)).is_ok());
    for (number, &rows) in footer.row_counts().iter().enumerate() {
        if rows == 0 || misfits.is_empty() {
            continue;
        }
        let file = file.fetch(footer.bytes_to_open(number).as_slice()).await?;
        let row_group = footer.clone().open(&file, number, false)?;
        let mut ranges = Vec::new();
        for misfit in &misfits {
            ranges.extend(row_group.bytes_of(&file, &misfit.target, Part::Data)?);
        }
        let file = file.fetch(&ranges).await?;
        for misfit in &mut misfits {
            match misfit.look_for_values(&row_group, &file, rows, footer.limits()) {
                Err(error) if error.is_about_content() => misfit.ids.clear(),
                outcome => outcome?,
            }
        }
        misfits.retain(|misfit| !misfit.ids.is_empty());
    }
    Ok(misfits.into_iter().flat_map(|misfit| misfit.ids).collect())
}

impl Misfit {
    /// Drops the ids of the parts that have a value in this row group.
    fn look_for_values(
        &mut self,
        row_group: &Arc<dyn RowGroup>,
        file: &OpenFile,
        rows: u64,
        limits: Limits,
    ) -> Result<()> {
        let mut reader = WholeColumn::new(row_group.clone().reader(&self.target, 0..rows)?, limits);
        let mut start = 0;
        while start < rows && !self.ids.is_empty() {
            check_cancelled()?;
            let values = reader.read(file, start..rows)?;
            keep_valueless(&self.target.field, &values, &mut self.ids);
            start += values.len() as u64;
        }
        Ok(())
    }
}

fn keep_valueless(field: &FileField, values: &Values, ids: &mut Vec<usize>) {
    if values.null_count() < values.len() {
        ids.retain(|&id| id != field.id);
    }
    if let Values::Nested(nested) = values {
        for (part, values) in field.children.iter().zip(&nested.children) {
            keep_valueless(part, values, ids);
        }
    }
}
