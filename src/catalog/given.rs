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
use crate::error::Result;
use crate::options::Options;
use crate::runtime::Executor;
use crate::schema::{Cast, Column, Renames, Table, Wanted};

/// `options` with all that in their schema and their casts, under the table's names.
pub(super) async fn settled(options: &Options, executor: &Arc<Executor>) -> Result<Options> {
    let mut options = options.clone();
    if let Some(path) = options.schema_from.take() {
        let (table, stored_names) = table_at(&path, &options, executor).await?;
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
    let Assembled { files, mut unified, .. } = assembler.assemble(listed.chosen, &[]).await?;
    _ = unified.apply_casts(&options.casts);
    let mut conflicts = Vec::new();
    unified.table.columns.iter().for_each(|column| column.conflicts(&column.name, &mut conflicts));
    Column::report_conflicts(&conflicts)?;
    let last = files.last().and_then(|file| file.known.as_ref());
    Ok((unified.table, last.map(|known| known.own_schema.fields.iter().map(|field| field.name.clone()).collect())))
}
