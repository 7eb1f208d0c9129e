//! Knowing a file without opening it, because an index or an earlier reading has this very version.

use std::sync::Arc;

use foldhash::HashMap;

use super::entry::{Basis, FileEntry, FooterBudget, Known};
use super::opener::{warn_of_empty, warn_of_foreign};
use crate::error::Result;
use crate::index::{Content, Entry, Indexes};
use crate::runtime::Executor;
use crate::storage::Source;
use crate::warning::Warnings;

/// Takes out the files that are known to have no part in the table.
pub(super) async fn recognize(
    files: &mut Vec<FileEntry>,
    indexes: &Indexes,
    executor: &Arc<Executor>,
    warnings: &Warnings,
) -> Result<()> {
    if indexes.is_empty() {
        return Ok(());
    }
    fix_versions(files, executor).await?;
    let mut lookup = indexes.lookup();
    files.retain_mut(|file| {
        let Some((segment, number)) = lookup.entry_of(&file.source) else { return true };
        match (segment.content(number), segment.schema(number)) {
            (Content::Empty, _) => warn_of_empty(&file.source, warnings),
            (Content::Foreign, _) if !file.source.named_directly() => warn_of_foreign(&file.source, warnings),
            (Content::Table, Some(schema)) => {
                let basis = Basis::Index(Entry { segment: segment.clone(), file: number });
                file.known = Some(Known::new(schema.clone(), segment.rows(number), basis));
                return true;
            }
            _ => return true,
        }
        false
    });
    Ok(())
}

/// Gives the files that have not changed what was read of them `earlier`.
pub(super) async fn carry_over(
    files: &mut [FileEntry],
    earlier: &[FileEntry],
    budget: &FooterBudget,
    executor: &Arc<Executor>,
) -> Result<()> {
    if earlier.is_empty() {
        return Ok(());
    }
    fix_versions(files, executor).await?;
    let by_path: HashMap<_, _> = earlier.iter().map(|file| (file.source.path(), file)).collect();
    for file in files {
        let before = by_path.get(file.source.path()).filter(|before| is_same_version(&before.source, &file.source));
        let Some(before) = before.and_then(|before| before.known.as_ref()) else { continue };
        if file.known.is_none() {
            // The index may be gone.
            let from_footer = (!matches!(before.basis, Basis::Index(_))).then_some(&before.own_schema);
            let schema = before.footer.get().map(|footer| footer.schema()).or(from_footer);
            file.known = schema.map(|schema| Known::new(schema.clone(), before.rows, Basis::Footer));
        }
        if let (Some(known), Some(footer)) = (&file.known, before.footer.get()) {
            budget.offer(footer, &known.footer);
        }
    }
    Ok(())
}

fn is_same_version(before: &Source, now: &Source) -> bool {
    matches!((before.version(), now.version()), (Ok(Some(before)), Ok(Some(now))) if now.is_certain() && now == before)
}

async fn fix_versions(files: &[FileEntry], executor: &Arc<Executor>) -> Result<()> {
    let unfixed = files.iter().map(|file| &file.source).filter(|source| !source.is_from_index());
    Source::fix_versions(unfixed.cloned().collect(), executor).await
}
