//! Holding a table's listing against its index.

use std::path::Path;
use std::sync::Arc;

use super::report::IndexReport;
use crate::catalog::Opener;
use crate::error::{Error, ErrorKind, Result};
use crate::index::{Content, Cursor, Manifest, Segment, StoredIndex};
use crate::runtime::Executor;
use crate::schema::Wanted;
use crate::stats::Counters;
use crate::storage::{Folder, INDEX_FOLDER, Source, Storage, could_be_listed};
use crate::warning::WarningKind;

/// A table, its files and the place of its index.
pub(super) struct Site {
    pub table: Arc<Folder>,
    pub home: Arc<Folder>,
    pub sources: Arc<[Arc<Source>]>,
}

impl Site {
    pub async fn list(opener: &Opener, path: &Path, counters: &Counters) -> Result<Self> {
        let (storage, paths) = (&opener.storage, [path.to_owned()]);
        let sources = opener.list(&paths, counters).await?;
        let is_folder = !sources.iter().any(|source| source.named_directly());
        let Some(reach) = storage.reach(&paths).pop().flatten().filter(|reach| is_folder && reach.is_whole_folder())
        else {
            let error = Error::new(ErrorKind::InvalidArgument, "only a whole directory can be indexed")
                .with_fix("Name the table's directory. Its index then serves any file or glob in it");
            return Err(error.in_file(&Storage::display(path)));
        };
        let given = opener.options.storage.index.as_deref().map(|path| storage.folder(path)).transpose()?;
        let home = given.unwrap_or_else(|| reach.folder.child(INDEX_FOLDER));
        if home
            .identity()
            .strip_prefix(&reach.folder.identity())
            .is_some_and(|at| could_be_listed(&format!("{at}file")))
        {
            let error = Error::new(ErrorKind::InvalidArgument, "scans would take an index here for part of the table")
                .with_fix("Keep it outside the table, or start its directory's name with `_`");
            return Err(error.in_file(home.shown()));
        }
        Ok(Self { table: reach.folder, home: Arc::new(home), sources: sources.into() })
    }

    pub fn name_of<'a>(&self, source: &'a Source) -> &'a str {
        source.path().strip_prefix(self.table.prefix()).unwrap_or(source.path())
    }

    /// `None` if there is no manifest. A damaged one is an error only if there is nothing to replace it with.
    pub async fn manifest(&self, opener: &Opener, counters: &Counters) -> Result<Option<Result<Manifest>>> {
        match Manifest::read(&self.home, opener.options.limits, &counters.io).await {
            Err(error) if error.kind() == ErrorKind::Corrupt => Ok(Some(Err(error))),
            Err(error) if error.kind() == ErrorKind::Unsupported => {
                Err(error.with_fix("Use that release, or remove the index").in_file(self.home.shown()))
            }
            read => Ok(read.map_err(|error| error.in_file(self.home.shown()))?.map(Ok)),
        }
    }

    /// The segments of `manifest` that are whole and can be believed.
    pub async fn sound_part(
        &self,
        opener: &Opener,
        manifest: &Result<Manifest>,
        counters: &Counters,
    ) -> Result<StoredIndex> {
        let warn = |error: &Error| {
            let message = format!("the index needs to be made anew, in whole or in part: {}", error.damage());
            counters.warnings.add(WarningKind::UnusableIndex, self.home.shown(), message);
        };
        let believed = manifest.clone().and_then(|manifest| manifest.check_rules().map(|()| manifest.segments));
        let mut segments = Vec::new();
        for info in believed.inspect_err(warn).unwrap_or_default() {
            let checked = async {
                let segment =
                    Segment::open(self.home.clone(), info, &Wanted::All, opener.options.limits, &counters.io).await?;
                segment.check(&counters.io).await.map(|()| segment)
            };
            match checked.await {
                Ok(segment) => segments.push(segment),
                Err(error) if error.is_about_content() => warn(&error),
                Err(error) => return Err(error),
            }
        }
        Ok(StoredIndex::new(segments))
    }
}

pub(super) struct Survey {
    /// For each file of each segment, whether it is still there and the same.
    pub is_current: Vec<Vec<bool>>,
    /// By position in the listing.
    pub to_read: Vec<Unknown>,
    /// With the counts of files and rows.
    pub report: IndexReport,
}

/// A file that the index does not cover.
#[derive(Clone, Copy)]
pub(super) struct Unknown {
    pub position: usize,
    /// Its segment and number, if this same version could not be read before.
    pub unread_as: Option<(usize, usize)>,
}

impl Survey {
    pub async fn new(site: &Site, index: &StoredIndex, executor: &Arc<Executor>) -> Result<Self> {
        Source::fix_versions(site.sources.clone(), executor).await?;
        let mut is_current: Vec<_> = index.segments.iter().map(|segment| vec![false; segment.file_count()]).collect();
        let mut report = IndexReport { location: site.home.shown().into(), ..IndexReport::default() };
        let (mut to_read, mut cursor, mut still_there) = (Vec::new(), Cursor::default(), 0);
        for (position, source) in site.sources.iter().enumerate() {
            let version = match source.version() {
                Err(error) if error.kind() == ErrorKind::Changed => continue,
                version => version?,
            };
            report.files += 1;
            let entry = index.position_of(site.name_of(source), &mut cursor).map(|position| index.at(position));
            still_there += usize::from(entry.is_some());
            let same = entry.filter(|&(segment, file)| version == Some(index.segments[segment].version(file)));
            match (entry, same) {
                (None, _) => report.files_new += 1,
                (_, None) => report.files_changed += 1,
                (_, Some((segment, file))) => {
                    is_current[segment][file] = true;
                    if index.segments[segment].content(file) != Content::Unread {
                        report.cover(index.segments[segment].rows(file));
                        continue;
                    }
                }
            }
            to_read.push(Unknown { position, unread_as: same });
        }
        report.files_removed = index.len().saturating_sub(still_there) as u64;
        report.is_current = report.files_new + report.files_changed + report.files_removed == 0;
        Ok(Self { is_current, to_read, report })
    }
}

impl IndexReport {
    pub(super) fn cover(&mut self, rows: u64) {
        self.files_covered += 1;
        self.rows_covered = self.rows_covered.saturating_add(rows);
    }

    pub(super) fn describe(&mut self, manifest: &Manifest) {
        let segments = manifest.segments.iter().map(|segment| segment.bytes());
        self.bytes = segments.fold(manifest.to_bytes().len() as u64, u64::saturating_add);
        self.columns = manifest.columns.clone();
    }
}
