//! One attempt to bring an index up to date.

use std::ops::Range;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use super::facts::FactReader;
use super::publish::Publisher;
use super::report::IndexReport;
use super::survey::{Site, Survey, Unknown};
use super::values::ChosenColumns;
use crate::catalog::{Catalog, Opener};
use crate::error::{Error, ErrorKind, Result};
use crate::format::rules_of_trust;
use crate::index::{Content, Draft, FileFacts, MANIFEST, Manifest, SegmentInfo, StoredIndex};
use crate::options::Options;
use crate::runtime::{Executor, Position};
use crate::schema::Wanted;
use crate::stats::Counters;
use crate::storage::{INDEX_FOLDER, Source, Storage, Version, max_open_files};

/// A draft that takes this much memory becomes a segment.
const DRAFT_BYTES: u64 = 128 << 20;
/// A new segment takes in those with at most this many times its files. So there are few, and a file is seldom rewritten.
const MERGE_FACTOR: usize = 4;
/// About what the facts of the files that are read together take.
const WAVE_BYTES: usize = 2 << 20;

pub(super) type OnProgress = Arc<dyn Fn(u64, u64) + Send + Sync>;

pub(super) struct Request {
    pub path: PathBuf,
    pub options: Options,
    pub columns: Vec<String>,
    /// Those of them that are one name of several, so that no file need have them.
    pub renamed: Vec<String>,
    pub on_progress: OnProgress,
}

pub(super) enum Attempt {
    Done(IndexReport),
    /// Another update is under way.
    Locked,
    /// Another update ended first.
    Overtaken,
}

pub(super) async fn status(request: Request, executor: Arc<Executor>) -> Result<IndexReport> {
    let (opener, counters) = (Opener::new(request.options, Wanted::All)?, Counters::default());
    let site = Site::list(&opener, &request.path, &counters).await?;
    let Some(manifest) = site.manifest(&opener, &counters).await? else {
        let error =
            Error::new(ErrorKind::NotFound, "there is no index here").with_fix("Make one with `unionscan index`");
        return Err(error.in_file(site.home.shown()));
    };
    let index = site.sound_part(&opener, &manifest, &counters).await?;
    let mut report = Survey::new(&site, &index, &executor).await?.report;
    manifest.iter().for_each(|manifest| report.describe(manifest));
    Ok(IndexReport { warnings: counters.warnings.grouped(), ..report })
}

pub(super) async fn attempt(request: Request, executor: Arc<Executor>) -> Result<Attempt> {
    let (opener, counters) = (Opener::new(request.options.clone(), Wanted::All)?, Arc::<Counters>::default());
    let mut site = Site::list(&opener, &request.path, &counters).await?;
    if !request.columns.is_empty() {
        let before = site.manifest(&opener, &counters).await?.and_then(Result::ok);
        check_columns(&request, &further_columns(&request, before.as_ref()), &executor).await?;
    }
    let Some(claim) = site.home.claim(MANIFEST, &counters.io).await? else { return Ok(Attempt::Locked) };
    let stored = site.manifest(&opener, &counters).await?;
    let before = stored.as_ref().and_then(|manifest| manifest.as_ref().ok());
    let further = further_columns(&request, before);
    let index = match &stored {
        Some(manifest) if further.is_empty() => site.sound_part(&opener, manifest, &counters).await?,
        _ => StoredIndex::default(),
    };
    let mut survey = Survey::new(&site, &index, &executor).await?;
    if survey.report.files_removed > 0 {
        // Or else they are newer than the listing, and another update has added them since.
        site = Site::list(&opener, &request.path, &Counters::default()).await?;
        survey = Survey::new(&site, &index, &executor).await?;
    }
    let is_in_usual_place = site.home.identity() == site.table.child(INDEX_FOLDER).identity();
    let mut update = Update {
        survey,
        manifest: Manifest {
            rules_of_trust: rules_of_trust(),
            table: (!is_in_usual_place).then(|| site.table.identity()),
            raw_files: request.options.raw_files,
            columns: before.iter().flat_map(|manifest| manifest.columns.clone()).chain(further).collect(),
            segments: Vec::new(),
        },
        publisher: Publisher::new(&site.home, claim, before, &counters.io),
        draft: Draft::default(),
        site: &site,
        counters: &counters,
    };
    let published = async {
        update.read_files(&request, &opener, &executor).await?;
        if let Err(error) = update.take_over(&index).await {
            // An update that ends first removes the segments that it has merged.
            let latest = site.manifest(&opener, &counters).await?.and_then(Result::ok);
            return if latest.as_ref() == before { Err(error) } else { Ok(false) };
        }
        Ok(Some(&update.manifest) == before || update.publisher.publish(&update.manifest).await?)
    };
    let published: Result<bool> = published.await;
    let Update { survey: Survey { mut report, .. }, manifest, publisher, .. } = update;
    report.describe(&manifest);
    report.bytes_written = publisher.bytes_written;
    publisher.sweep(request.options.limits).await;
    let report = IndexReport { warnings: counters.warnings.grouped(), ..report };
    Ok(if published? { Attempt::Done(report) } else { Attempt::Overtaken })
}

/// Those that are asked for and that the index lacks, each once.
fn further_columns(request: &Request, manifest: Option<&Manifest>) -> Vec<String> {
    let present = manifest.iter().flat_map(|manifest| &manifest.columns);
    let mut seen: foldhash::HashSet<_> = present.map(|name| name.to_lowercase()).collect();
    request.columns.iter().filter(|name| seen.insert(name.to_lowercase())).cloned().collect()
}

/// Fails before any value is read, if no file has values for one of `names`.
async fn check_columns(request: &Request, names: &[String], executor: &Arc<Executor>) -> Result<()> {
    if names.is_empty() {
        return Ok(());
    }
    let (paths, options) = ([request.path.clone()], request.options.clone().skip_corrupt(true));
    let catalog = match Catalog::open(&paths, &options, None, executor, &Arc::default()).await {
        // The update leaves that file out, and it may be the one with the column.
        Err(error) if error.is_about_content() => return Ok(()),
        opened => opened?,
    };
    for name in names.iter().filter(|name| !request.renamed.iter().any(|own| own.eq_ignore_ascii_case(name))) {
        let chosen = ChosenColumns::new(std::slice::from_ref(name));
        let mut schemas = catalog.files.iter().flat_map(|file| &file.known).map(|known| &known.schema);
        if schemas.any(|schema| !chosen.among(&schema.fields).is_empty()) {
            continue;
        }
        let error = match (catalog.partitions.position(name), catalog.unified.table.find_part(name)) {
            (None, None) => Error::unknown_column(name, catalog.unified.table.unknown(name)),
            (Some(_), _) => {
                let message = format!("{name} is a partition, which chooses files without an index. Leave it out");
                Error::new(ErrorKind::InvalidArgument, message)
            }
            (None, Some(_)) => Error::new(
                ErrorKind::InvalidArgument,
                format!("{name} has no values that can be looked up. Leave it out"),
            ),
        };
        return Err(error.in_file(&Storage::display(&request.path)));
    }
    Ok(())
}

/// A file system's clock moves in steps, and a second write within one leaves a file's stamp as it was. So a file is read only
/// once the step in which its stamp was taken has passed.
fn wait_for_the_clock<'a>(sources: impl Iterator<Item = &'a Arc<Source>>) {
    const SECOND: i64 = 1_000_000_000;
    /// A server's clock may be behind ours.
    const RECENT: i64 = 60 * SECOND;
    let now = SystemTime::now().duration_since(UNIX_EPOCH).map_or(0, |since| since.as_nanos() as i64);
    let step = |source: &Arc<Source>| match source.version() {
        Ok(Some(Version::OnDisk(stamp))) if stamp.changed_nanos > now - RECENT => {
            Some(Duration::from_millis(if stamp.changed_nanos % SECOND == 0 { 2000 } else { 20 }))
        }
        _ => None,
    };
    std::thread::sleep(sources.filter_map(step).max().unwrap_or_default());
}

struct Update<'a> {
    site: &'a Site,
    counters: &'a Arc<Counters>,
    survey: Survey,
    publisher: Publisher<'a>,
    draft: Draft,
    /// It grows by each segment.
    manifest: Manifest,
}

impl Update<'_> {
    async fn read_files(&mut self, request: &Request, opener: &Opener, executor: &Arc<Executor>) -> Result<()> {
        let (to_read, sources) = (std::mem::take(&mut self.survey.to_read), &self.site.sources);
        wait_for_the_clock(to_read.iter().map(|file| &sources[file.position]));
        self.survey.report.is_current = true;
        let at_once = match (self.site.table.is_remote(), self.manifest.columns.is_empty()) {
            (true, true) => opener.storage.max_requests(),
            // Each holds a row group's chosen columns.
            (true, false) => 8 * executor.threads(),
            (false, _) => executor.threads().min(max_open_files()),
        };
        let chosen = ChosenColumns::new(&self.manifest.columns);
        let reader = FactReader::new(chosen, request.options.limits, self.counters.clone(), executor.clone());
        let shared = Arc::new((reader, sources.clone(), request.on_progress.clone(), AtomicU64::new(0)));
        let (mut rest, total) = (&to_read[..], to_read.len() as u64);
        let mut start_wave = |most: usize| {
            let wave = rest.split_off(..most.min(rest.len())).filter(|wave| !wave.is_empty())?;
            let (shared, files, row_groups_at_once) = (shared.clone(), wave.to_vec(), at_once.div_ceil(wave.len()));
            let read = move |index: usize| {
                let (shared, position) = (shared.clone(), files[index].position);
                async move {
                    let (reader, sources, on_progress, done) = &*shared;
                    let facts = reader.facts_of(&sources[position], row_groups_at_once).await;
                    on_progress(done.fetch_add(1, Ordering::Relaxed) + 1, total);
                    facts
                }
            };
            let (own, count) = (executor.clone(), wave.len());
            Some((wave, executor.spawn(Position::default(), async move { own.map(count, at_once, read).await })))
        };
        let mut next = start_wave(at_once);
        while let Some((wave, reading)) = next {
            let facts = reading.await?;
            let bytes: usize = facts.iter().flatten().map(FileFacts::bytes).sum();
            // The other threads read on while this one adds to the draft.
            next = start_wave((wave.len() * WAVE_BYTES / bytes.max(1)).clamp(at_once, at_once.max(4 * wave.len())));
            for (file, facts) in wave.iter().zip(facts) {
                self.add(file, facts).await?;
            }
        }
        Ok(())
    }

    async fn add(&mut self, file: &Unknown, facts: Option<FileFacts>) -> Result<()> {
        let source = &self.site.sources[file.position];
        let (Some(facts), Some(version)) = (facts, source.version()?) else {
            self.survey.report.is_current = false;
            return Ok(());
        };
        match (file.unread_as, facts.content) {
            (Some(_), Content::Unread) => return Ok(()),
            (None, Content::Unread) => {}
            (before, _) => {
                before.into_iter().for_each(|(segment, number)| self.survey.is_current[segment][number] = false);
                self.survey.report.cover(facts.row_counts.iter().fold(0, |sum, &rows| rows.saturating_add(sum)));
            }
        }
        self.draft.add(self.site.name_of(source), version, facts);
        if self.draft.bytes() >= DRAFT_BYTES { self.write_draft().await } else { Ok(()) }
    }

    async fn write_draft(&mut self) -> Result<()> {
        if self.draft.files() > 0 {
            self.manifest.segments.push(self.publisher.write(std::mem::take(&mut self.draft)).await?);
        }
        Ok(())
    }

    /// Keeps the old segments as they are, but for the small ones and those that are mostly out of date.
    async fn take_over(&mut self, index: &StoredIndex) -> Result<()> {
        let is_current = std::mem::take(&mut self.survey.is_current);
        let current = |flags: &[bool]| (0..flags.len()).filter(|&file| flags[file]).collect::<Vec<_>>();
        let mut old: Vec<_> = is_current.iter().enumerate().map(|(number, flags)| (number, current(flags))).collect();
        old.sort_by_key(|(_, files)| files.len());
        let mut kept = Vec::new();
        for (number, files) in old {
            let segment = &index.segments[number];
            let has_room = self.draft.bytes().saturating_add(segment.info().draft_bytes()) <= DRAFT_BYTES;
            if 2 * files.len() < segment.file_count() || has_room && files.len() <= MERGE_FACTOR * self.draft.files() {
                if !has_room {
                    self.write_draft().await?;
                }
                segment.copy_to(&mut self.draft, &files, &self.counters.io).await?;
            } else {
                kept.push((number, segment.info().without(unset_ranges(&is_current[number]))));
            }
        }
        self.write_draft().await?;
        kept.sort_by_key(|(number, _)| *number);
        let kept: Vec<SegmentInfo> = kept.into_iter().map(|(_, info)| info).collect();
        self.manifest.segments.splice(..0, kept);
        Ok(())
    }
}

fn unset_ranges(flags: &[bool]) -> Vec<Range<usize>> {
    let (mut ranges, mut start) = (Vec::new(), 0);
    for run in flags.chunk_by(|a, b| a == b) {
        ranges.extend((!run[0]).then_some(start..start + run.len()));
        start += run.len();
    }
    ranges
}
