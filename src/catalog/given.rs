//! What the options give the table before any of its files is read: a schema, and the types in a path pattern.

use std::path::Path;
use std::sync::Arc;

use arrow::datatypes::Schema;

use super::assemble::{Assembled, Assembler};
use super::entry::FooterBudget;
use super::footers::Loader;
use super::listed::Lister;
use super::opener::Opener;
use super::path_pattern::PathPattern;
use super::table::{Origin, Unified};
use crate::error::{Error, ErrorKind, Result};
use crate::options::Options;
use crate::runtime::Executor;
use crate::schema::{Cast, Column, Renames, SavedPart, Table, Wanted};
use crate::storage::Storage;

/// `options` with all that in their schema and their casts, under the table's names.
pub(super) async fn settled(options: &Options, executor: &Arc<Executor>) -> Result<Options> {
    let mut options = options.clone();
    if let Some(path) = options.schema_from.take() {
        let (table, stored_names) =
            match saved_table(&path, &options).await.map_err(|error| error.in_file(&Storage::display(&path)))? {
                Some(table) => (table, None),
                None => table_at(&path, &options, executor).await?,
            };
        (options.schema, options.stored_names) = (Some(Schema::new(table.columns.fields()).into()), stored_names);
    }
    let pattern = options.path_pattern.as_deref().map(PathPattern::parse).transpose()?;
    let renames = Renames::new(&options.renames, options.case_sensitive)?;
    let renamed = |cast: Cast| Cast { column: renames.latest(&cast.column).into(), ..cast };
    options.casts.splice(..0, pattern.iter().flat_map(PathPattern::casts).map(renamed));
    if let Some(schema) = options.schema.as_ref().filter(|_| !renames.is_empty()) {
        let mut table = Table::from_arrow(schema, options.case_sensitive);
        renames.apply_to_columns(&mut table.columns)?;
        options.schema = Some(Schema::new(table.columns.fields()).into());
    }
    Ok(options)
}

/// `None` unless `path` has the JSON of a drift report.
async fn saved_table(path: &Path, options: &Options) -> Result<Option<Table>> {
    let has_extension = |own: &&str| path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case(own));
    if ["parquet", "orc"].iter().any(has_extension) {
        return Ok(None);
    }
    let Some(file) = Storage::new(&options.storage, 0)?.open_named(path, &Arc::default()).await? else {
        return Ok(None);
    };
    let start = file.start(64).await?;
    if !has_extension(&"json")
        && !String::from_utf8_lossy(&start).trim_start_matches('\u{feff}').trim_start().starts_with('{')
    {
        return Ok(None);
    }
    options.limits.check_footer(file.len())?;
    let not_text = |_| Error::new(ErrorKind::InvalidArgument, "a saved schema must be UTF-8. Save it as that");
    let (json, name) =
        (String::from_utf8(file.start(u64::MAX).await?.into()).map_err(not_text)?, Storage::display(path));
    let mut unified = Unified::default();
    unified.table.case_sensitive = options.case_sensitive;
    for saved in SavedPart::columns_in(&json)? {
        unified.push(saved.to_column(&name, 0)?, Origin::Files);
    }
    cast_without_conflicts(unified, options).map(Some)
}

fn cast_without_conflicts(mut unified: Unified, options: &Options) -> Result<Table> {
    _ = unified.apply_casts(&options.casts);
    let mut conflicts = Vec::new();
    unified.table.columns.iter().for_each(|column| column.conflicts(&column.name, &mut conflicts));
    Column::report_conflicts(&conflicts)?;
    Ok(unified.table)
}

/// With the names of its last file's own columns. An option need not name any column of it.
async fn table_at(path: &Path, options: &Options, executor: &Arc<Executor>) -> Result<(Table, Option<Vec<String>>)> {
    let Options { case_sensitive, partitions, casts, renames, .. } = options.clone();
    let mut own = Options { case_sensitive, partitions, casts, renames, ..options.for_reading() };
    own.storage.index = None;
    let (opener, paths, counters) = (&Opener::new(own, Wanted::All)?, &[path.to_owned()], &Arc::default());
    let listed = Lister { opener, paths, needs: None, executor, counters }.list().await?;
    let loader =
        Loader { opener, executor, indexes: listed.indexes.into(), earlier: &[], budget: FooterBudget::new(0) };
    let (partitions, left_out) = (&listed.partitions, &listed.left_out);
    let assembler = Assembler { loader, paths, needs: None, partitions, left_out, counters };
    let Assembled { files, unified, .. } = assembler.assemble(listed.chosen, &[]).await?;
    let last = files.last().and_then(|file| file.known.as_ref());
    Ok((
        cast_without_conflicts(unified, options)?,
        last.map(|known| known.own_schema.fields.iter().map(|field| field.name.clone()).collect()),
    ))
}
