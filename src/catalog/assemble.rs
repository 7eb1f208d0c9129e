//! Making the table from the chosen files, and from as few of the others as it takes.

use std::path::PathBuf;
use std::sync::Arc;

use foldhash::HashMap;

use super::entry::FileEntry;
use super::footers::{Loader, Purpose};
use super::listed::LeftOut;
use super::needs::Needs;
use super::partitions::Partitions;
use super::table::{Unified, representatives};
use crate::error::{Error, ErrorKind, Result};
use crate::schema::{FieldIndex, MatchBy, NumberedNames, Resolver};
use crate::stats::Counters;
use crate::storage::{Source, Storage};
use crate::warning::WarningKind;

pub(super) struct Assembler<'a> {
    pub loader: Loader<'a>,
    pub paths: &'a [PathBuf],
    pub needs: Option<&'a Needs>,
    pub partitions: &'a Partitions,
    pub left_out: &'a LeftOut,
    pub counters: &'a Arc<Counters>,
}

pub(super) struct Assembled {
    /// Those of the chosen ones that are part of the table.
    pub files: Vec<FileEntry>,
    pub resolver: Arc<Resolver>,
    pub unified: Unified,
}

/// Runs of `items` that double in length. The answer is mostly in the first few, and else all are wanted at once.
pub(crate) fn waves<T>(mut items: &[T]) -> impl Iterator<Item = &[T]> {
    let mut length = 1;
    std::iter::from_fn(move || {
        let wave = items.split_off(..length.min(items.len()))?;
        length *= 2;
        Some(wave).filter(|wave| !wave.is_empty())
    })
}

impl Assembler<'_> {
    /// `in_order` is as [`Listed`](super::listed::Listed) has it.
    pub async fn assemble(&self, chosen: Vec<FileEntry>, in_order: &[Arc<Source>]) -> Result<Assembled> {
        let (Self { loader, partitions, counters, .. }, opener) = (self, self.loader.opener);
        let resolver_of = |numbered: Option<_>| Arc::new(Resolver::new(numbered.map(Arc::new), opener.renames.clone()));
        if opener.options.schema.is_some() && self.needs.is_some() && !opener.takes_names_from_files() {
            let (mut files, resolver) = (loader.recall(chosen, counters).await?, resolver_of(self.given_positions()));
            // Any other fails when its turn comes.
            for file in files.iter_mut().filter(|_| !resolver.changes_nothing()) {
                if file.resolve(&resolver).is_err() {
                    file.known = None;
                }
            }
            let unified = Unified::new(&[], partitions, &opener.options, &counters.warnings)?;
            return Ok(Assembled { files, resolver, unified });
        }
        let mut files = self.load_chosen(chosen).await?;
        let mut stand_in = if files.is_empty() { self.first_left_out().await? } else { Vec::new() };
        let shaping = if files.is_empty() { &mut stand_in } else { &mut files };
        let resolver = resolver_of(match opener.options.match_by.filter(|_| opener.takes_names_from_files()) {
            Some(by) => Some(self.names_from_files(by, shaping, in_order).await?),
            None => self.given_positions(),
        });
        let mut unified = loader.unify(shaping, partitions, &resolver, counters).await?;
        if self.left_out.has_files() && opener.options.schema.is_none() {
            self.complete_from_left_out(&mut unified, &resolver).await?;
        }
        Ok(Assembled { files, resolver, unified })
    }

    async fn load_chosen(&self, chosen: Vec<FileEntry>) -> Result<Vec<FileEntry>> {
        let (count, purpose) = (chosen.len(), if self.needs.is_some() { Purpose::Scan } else { Purpose::Dataset });
        let files = self.loader.load(chosen, purpose, self.counters).await?;
        let foreign = || {
            let warnings = self.counters.warnings.grouped();
            warnings.iter().filter(|own| own.kind() == WarningKind::UnknownFormat).map(|own| own.count()).sum::<usize>()
        };
        let is_nothing = files.is_empty() && self.left_out.is_empty();
        if is_nothing && count > 0 && foreign() == count {
            return Err(Storage::no_table_among(&self.paths[0]));
        }
        Ok(files)
    }

    /// What is wrong with files that will not be scanned is worth no warning.
    fn aside(&self) -> Arc<Counters> {
        Arc::new(Counters { io: self.counters.io.clone(), ..Counters::default() })
    }

    async fn look_at(&self, files: Vec<FileEntry>) -> Result<Vec<FileEntry>> {
        self.loader.load(files, Purpose::Lookup, &self.aside()).await
    }

    async fn first_left_out(&self) -> Result<Vec<FileEntry>> {
        for file in self.left_out.files() {
            let first = self.look_at(vec![file.clone()]).await?;
            if !first.is_empty() {
                return Ok(first);
            }
        }
        Ok(Vec::new())
    }

    /// As in Hive, the files have no place for the partition keys.
    fn given_positions(&self) -> Option<NumberedNames> {
        let options = &self.loader.opener.options;
        let schema = options.schema.as_ref().filter(|_| options.match_by == Some(MatchBy::Position))?;
        let names = schema.fields().iter().map(|field| field.name().clone());
        let stored = || names.filter(|name| self.partitions.position(name).is_none()).collect();
        Some(NumberedNames::of_positions(options.stored_names.clone().unwrap_or_else(stored).into_iter()))
    }

    /// Goes back from the last file, chosen or not, so that no filter changes what a name means.
    async fn names_from_files(&self, by: MatchBy, files: &[FileEntry], all: &[Arc<Source>]) -> Result<NumberedNames> {
        let by_source: HashMap<_, _> = files.iter().map(|file| (Arc::as_ptr(&file.source).addr(), file)).collect();
        let left_out: HashMap<_, _> =
            self.left_out.files().map(|file| (Arc::as_ptr(&file.source).addr(), file)).collect();
        let backwards: Vec<_> = all.iter().rev().map(|source| Arc::as_ptr(source).addr()).collect();
        let (mut names, mut nameless, mut seen) = (NumberedNames::new(by), representatives(files), HashMap::default());
        for wave in waves(&backwards) {
            let unread = wave.iter().filter(|own| !by_source.contains_key(own)).filter_map(|own| left_out.get(own));
            let read = self.look_at(unread.map(|&file| file.clone()).collect()).await?;
            let read: HashMap<_, _> = read.iter().map(|file| (Arc::as_ptr(&file.source).addr(), file)).collect();
            for known in wave.iter().filter_map(|own| by_source.get(own).or(read.get(own))?.known.as_ref()) {
                if seen.insert(Arc::as_ptr(&known.own_schema).addr(), known.own_schema.clone()).is_none() {
                    names.add_earlier_file(&known.own_schema.fields);
                }
            }
            nameless.retain(|file| file.known.as_ref().is_some_and(|known| !names.covers(&known.own_schema.fields)));
            if nameless.is_empty() && !names.is_empty() {
                return Ok(names);
            }
        }
        match files.first() {
            Some(first) if names.is_empty() && by == MatchBy::Id => {
                Err(Error::new(ErrorKind::InvalidArgument, "neither this file nor any other has field ids")
                    .with_fix("Match by name or by position, or use --rename")
                    .in_file(first.source.path()))
            }
            _ => Ok(names),
        }
    }

    /// Adds the columns that the query or an option names, and that only other files have.
    async fn complete_from_left_out(&self, unified: &mut Unified, resolver: &Resolver) -> Result<()> {
        let (opener, table) = (self.loader.opener, &unified.table);
        let options = &opener.options;
        let added = FieldIndex::new(options.filename.iter().chain(&options.row_number).map(String::as_str));
        let is_there = |name: &str| {
            added.find(name, options.case_sensitive).is_some()
                || table.find_part(name).is_some()
                || table.find_start(name).is_some()
        };
        let mut lacking = self.needs.map(|needs| needs.lacking(is_there)).unwrap_or_default();
        lacking.extend(options.shaped_columns().filter(|name| !is_there(name)));
        let (left_out, mut others): (Vec<_>, _) = (self.left_out.files().collect(), Vec::new());
        // A column's type takes all of them, but one file with an old name is enough to show that a rename is no typo.
        let waves: Vec<_> = if lacking.is_empty() { waves(&left_out).collect() } else { vec![&left_out] };
        for wave in waves {
            if lacking.is_empty() && opener.renames.unused().next().is_none() {
                break;
            }
            let mut read = self.look_at(wave.iter().map(|&file| file.clone()).collect()).await?;
            read.retain_mut(|file| file.resolve(resolver).is_ok());
            others.append(&mut read);
        }
        if !lacking.is_empty() {
            let theirs = Unified::new(&others, self.partitions, options, &self.aside().warnings)?;
            unified.add_from_elsewhere(&lacking, &theirs.table);
        }
        Ok(())
    }
}
