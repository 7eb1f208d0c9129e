//! Finding the indexes that cover a scan's paths.

use std::path::PathBuf;
use std::sync::Arc;

use foldhash::{HashMap, HashSet};
use futures::future::{join_all, try_join};

use super::manifest::Manifest;
use super::segment::Segment;
use super::stored::{Cursor, StoredIndex, warn_of_unusable};
use crate::error::{Error, ErrorKind, Result};
use crate::options::Options;
use crate::runtime::{Executor, check_cancelled};
use crate::schema::Wanted;
use crate::stats::Counters;
use crate::storage::{
    Folder, INDEX_FOLDER, ListOptions, Listing, Pruner, Reach, Source, Storage, could_be_listed, splits_of,
};

/// By the prefix of each folder in which a path looks for files. `None` where the index is of no use.
#[derive(Default)]
pub(crate) struct Indexes(HashMap<String, Option<Scope>>);

/// An index, as one folder of its table sees it.
#[derive(Clone)]
struct Scope {
    index: Arc<StoredIndex>,
    /// How the names of that folder's files start in the index.
    under: String,
}

/// Looks up one listed file after another.
pub(crate) struct Lookup<'a> {
    indexes: &'a Indexes,
    /// The last file's directory, with its scope and the length of that scope's prefix.
    last: Option<(String, Option<(&'a Scope, usize)>)>,
    name: String,
    cursor: Cursor,
}

impl Indexes {
    pub fn is_empty(&self) -> bool {
        self.0.values().all(Option::is_none)
    }

    pub fn lookup(&self) -> Lookup<'_> {
        Lookup { indexes: self, last: None, name: String::new(), cursor: Cursor::default() }
    }
}

impl<'a> Lookup<'a> {
    /// The segment that has this very version of the file, and the file's number there.
    pub fn entry_of(&mut self, source: &Source) -> Option<(&'a Arc<Segment>, usize)> {
        let (path, directory) = (source.path(), source.directory());
        let scope_of = |(prefix, _): (&str, _)| Some((self.indexes.0.get(prefix)?.as_ref()?, prefix.len()));
        let known = self.last.take().filter(|(last, _)| last == directory);
        let known = known.unwrap_or_else(|| (directory.into(), splits_of(path).find_map(scope_of)));
        let scope = self.last.insert(known).1;
        let (Scope { index, under }, prefix) = scope?;
        self.name.clear();
        self.name.extend([under, &path[prefix..]]);
        let (segment, file) = index.at(index.position_of(&self.name, &mut self.cursor)?);
        let (segment, version) = (&index.segments[segment], source.version().ok()??);
        (version.is_certain() && version == segment.version(file)).then_some((segment, file))
    }
}

/// The files that `paths` name, and the indexes that may know them.
pub(crate) async fn list_with_indexes(
    storage: &Storage,
    paths: &[PathBuf],
    options: &Options,
    wanted: &Wanted,
    pruner: Option<Arc<dyn Pruner>>,
    executor: &Arc<Executor>,
    counters: &Counters,
) -> Result<(Listing, Indexes)> {
    let how = ListOptions { pruner, ..options.for_listing() };
    let list = |known| storage.list(paths, known, how.clone(), &counters.io, &counters.warnings);
    match (options.use_index, options.trust_index) {
        (false, true) => {
            return Err(Error::new(ErrorKind::InvalidArgument, "give either --trust-index or --no-index, not both"));
        }
        (false, false) => return Ok((list(HashMap::default()).await?, Indexes::default())),
        (true, _) => {}
    }
    let (reaches, mut seen) = (storage.reach(paths), HashSet::default());
    let folders = reaches.iter().flatten().map(|reach| &*reach.folder);
    let folders: Vec<_> = folders.filter(|folder| seen.insert(folder.prefix())).collect();
    let given = options.storage.index.as_deref().map(|path| storage.folder(path)).transpose()?;
    let mut finder = Finder { options, wanted, counters, opened: HashMap::default(), indexes: Indexes::default() };
    let finding = async {
        match &given {
            Some(home) => finder.open_given(home, &folders).await,
            None => finder.find(&folders, |folder| tables_around(folder, options.trust_index)).await,
        }
    };
    if options.trust_index {
        finding.await?;
        let mut known = HashMap::default();
        for (position, reach) in reaches.iter().enumerate() {
            let Some(reach) = reach.as_ref().filter(|reach| !reach.is_one_file()) else { continue };
            let scope = finder.indexes.0.get(reach.folder.prefix()).ok_or_else(|| nothing_to_trust(&reach.folder))?;
            let Some(scope) = scope else { continue };
            match scope.files(reach, executor).await {
                Ok(files) if files.is_empty() => {}
                Ok(files) => _ = known.insert(position, files),
                Err(error) => warn_of_unusable(scope.index.segments[0].home(), error, &counters.warnings)?,
            }
        }
        return Ok((list(known).await?, finder.indexes));
    }
    let (listing, ()) = try_join(list(HashMap::default()), finding).await?;
    let has_own = |folder: &&Folder| given.is_none() && listing.indexed.contains(folder.prefix());
    let with_own: Vec<_> = folders.iter().copied().filter(has_own).collect();
    finder.find(&with_own, |folder| vec![folder.clone()]).await?;
    Ok((listing, finder.indexes))
}

fn nothing_to_trust(folder: &Folder) -> Error {
    Error::new(ErrorKind::NotFound, "no index covers this path")
        .with_fix("Make one with `unionscan index`, or leave out --trust-index")
        .in_file(folder.shown())
}

/// The folders whose index could cover `folder`, nearest first.
fn tables_around(folder: &Folder, is_needed: bool) -> Vec<Folder> {
    let around = std::iter::successors(Some(folder.clone()), Folder::parent);
    if !folder.is_remote() {
        // Anybody could put an index into a shared directory above.
        let may_count =
            |(level, table): &(usize, Folder)| *level == 0 || table.child(INDEX_FOLDER).may_speak_for(folder);
        return around.enumerate().filter(may_count).map(|(_, table)| table).collect();
    }
    if is_needed {
        return around.collect();
    }
    // Each look costs a request. The listing shows the folder's own index, and only a partition is surely part of more.
    around.take_while(Folder::is_partition).filter_map(|partition| partition.parent()).collect()
}

struct Finder<'a> {
    options: &'a Options,
    wanted: &'a Wanted,
    counters: &'a Counters,
    /// By the identity of the index's folder.
    opened: HashMap<String, Option<Arc<StoredIndex>>>,
    indexes: Indexes,
}

impl Finder<'_> {
    async fn manifest(&self, home: &Folder) -> Result<Option<Manifest>> {
        Manifest::read(home, self.options.limits, &self.counters.io).await
    }

    /// Ties each of `folders` to the index of the first of its `tables` that has one.
    async fn find(&mut self, folders: &[&Folder], tables: impl Fn(&Folder) -> Vec<Folder>) -> Result<()> {
        const AT_A_TIME: usize = 256;
        for folders in folders.chunks(AT_A_TIME) {
            check_cancelled()?;
            let tables: Vec<_> = folders.iter().map(|folder| tables(folder)).collect();
            let homes: HashMap<_, _> =
                tables.iter().flatten().map(|table| (table.identity(), table.child(INDEX_FOLDER))).collect();
            let manifests = join_all(homes.values().map(|home| self.manifest(home))).await;
            let mut manifests: HashMap<_, _> = homes.keys().zip(manifests).collect();
            manifests.retain(|&table, read| match read {
                Ok(None) => false,
                // `--index` can put another table's index there.
                Ok(Some(manifest)) => manifest.table.as_ref().is_none_or(|own| own == table),
                // A user who may not look there gets no benefit from an index, and needs no word of it.
                Err(error) => error.kind() != ErrorKind::PermissionDenied,
            });
            for (folder, tables) in folders.iter().zip(&tables) {
                let nearest = tables.iter().map(Folder::identity).find(|table| manifests.contains_key(table));
                if let Some(table) = nearest {
                    self.tie(folder, &table, &homes[&table], &manifests[&table]).await?;
                }
            }
        }
        Ok(())
    }

    async fn open_given(&mut self, home: &Folder, folders: &[&Folder]) -> Result<()> {
        let manifest = self.manifest(home).await;
        let stated = manifest.as_ref().ok().and_then(|manifest| manifest.as_ref()?.table.clone());
        let around = home.parent().filter(|parent| parent.child(INDEX_FOLDER).identity() == home.identity());
        let table = stated.or(around.map(|parent| parent.identity()));
        for folder in folders {
            let covering = table.clone().filter(|table| folder.identity().starts_with(table));
            // Any other folder may be the table, moved. Only its files' versions can tell, and trust does not look at them.
            let is_nothing_to_trust = manifest.as_ref().is_ok_and(|manifest| manifest.is_none() || covering.is_none());
            if !(is_nothing_to_trust && self.options.trust_index) {
                self.tie(folder, &covering.unwrap_or_else(|| folder.identity()), home, &manifest).await?;
            }
        }
        Ok(())
    }

    /// `table` is the identity of the folder that was indexed.
    async fn tie(
        &mut self,
        folder: &Folder,
        table: &str,
        home: &Folder,
        manifest: &Result<Option<Manifest>>,
    ) -> Result<()> {
        if let Ok(Some(manifest)) = manifest
            && self.options.trust_index
            && manifest.raw_files != self.options.raw_files
        {
            let how = if manifest.raw_files { "with" } else { "without" };
            let message = format!("the index has the files that were listed {how} --raw-files. Scan it {how} that too");
            return Err(Error::new(ErrorKind::InvalidArgument, message).in_file(home.shown()));
        }
        if !self.opened.contains_key(&home.identity()) {
            let index = match self.open(home, manifest.clone()).await {
                Ok(index) => Some(Arc::new(index)),
                Err(error) => warn_of_unusable(home, error, &self.counters.warnings).map(|()| None)?,
            };
            self.opened.insert(home.identity(), index);
        }
        let under = folder.identity().strip_prefix(table).unwrap_or_default().to_owned();
        let scope = self.opened[&home.identity()].clone().map(|index| Scope { index, under });
        self.indexes.0.insert(folder.prefix().into(), scope);
        Ok(())
    }

    async fn open(&self, home: &Folder, manifest: Result<Option<Manifest>>) -> Result<StoredIndex> {
        let manifest = manifest?.ok_or_else(|| Error::new(ErrorKind::NotFound, "there is none here"))?;
        StoredIndex::open(&Arc::new(home.clone()), manifest, self.wanted, self.options.limits, &self.counters.io).await
    }
}

impl Scope {
    /// What a listing gave when the index was made.
    async fn files(&self, reach: &Reach, executor: &Arc<Executor>) -> Result<Vec<Arc<Source>>> {
        const AT_A_TIME: usize = 4096;
        let positions = self.index.positions_under(&self.under);
        let (parts, shared) = (positions.len().div_ceil(AT_A_TIME), Arc::new((self.clone(), reach.clone())));
        let files_of = move |part: usize| {
            let (shared, positions) = (shared.clone(), positions.clone().skip(part * AT_A_TIME).take(AT_A_TIME));
            async move { shared.0.files_at(positions, &shared.1) }
        };
        Ok(executor.map(parts, executor.threads(), files_of).await?.into_iter().flatten().collect())
    }

    fn files_at(&self, positions: impl Iterator<Item = usize>, reach: &Reach) -> Result<Vec<Arc<Source>>> {
        let (chooses, mut files) = (reach.chooser(), Vec::new());
        for (segment, file) in positions.map(|position| self.index.at(position)) {
            let segment = &self.index.segments[segment];
            let name = &segment.name(file)[self.under.len()..];
            if !could_be_listed(name) {
                return Err(Error::corrupt("it names a file outside its table"));
            }
            if !name.is_ascii() && name.contains(char::REPLACEMENT_CHARACTER) {
                return Err(Error::new(ErrorKind::InvalidArgument, "it cannot name a file whose path is not UTF-8"));
            }
            if chooses(name) {
                files.push(Arc::new(reach.folder.indexed_file(name, segment.version(file))));
            }
        }
        Ok(files)
    }
}
