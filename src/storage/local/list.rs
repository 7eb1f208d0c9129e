//! Finding the local files that a path names.

use std::ffi::OsStr;
use std::fs::{self, FileType};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use foldhash::{HashMap, HashSet};

use super::folder::as_prefix;
use super::{LocalFolder, LocalSource, failure, is_missing};
use crate::error::{Error, ErrorKind, Result};
use crate::runtime::check_cancelled;
use crate::storage::errors::no_match;
use crate::storage::folder::{self, Choice, Folder};
use crate::storage::hive;
use crate::storage::layout::{Found, Layouts, ListOptions};
use crate::storage::names::{self, TableFormat};
use crate::storage::pattern::{Pattern, Progress};
use crate::storage::pruner::Unlisted;
use crate::storage::source::{Location, Source};
use crate::storage::spark::{self, Sink};

/// Lists the paths of one scan.
#[derive(Default)]
pub(in crate::storage) struct Lister {
    /// Resolving links costs a system call for each name in a path, so files share their directory's result.
    real_directories: HashMap<PathBuf, PathBuf>,
}

/// A file or directory, by the path that led to it and by the one without links.
#[derive(Clone)]
struct Place {
    given: PathBuf,
    real: PathBuf,
}

impl Place {
    fn child(&self, name: &OsStr) -> Place {
        let join = |directory: &Path| {
            let mut path = PathBuf::with_capacity(directory.as_os_str().len() + 1 + name.len());
            path.push(directory);
            path.push(name);
            path
        };
        Place { given: join(&self.given), real: join(&self.real) }
    }

    fn shown(&self) -> String {
        if self.given.as_os_str().is_empty() { ".".into() } else { self.given.to_string_lossy().into() }
    }

    /// How the paths of the files in this directory start.
    fn as_prefix(&self) -> String {
        as_prefix(&self.given)
    }

    fn into_source(self, named_directly: bool) -> Source {
        let path = self.given.into_os_string().into_string().unwrap_or_else(|path| path.to_string_lossy().into());
        Source::new(path, named_directly, Location::Local(LocalSource::new(self.real, None)))
    }
}

impl Lister {
    /// The files in scan order. Only a directory may have none.
    pub fn list(&mut self, path: &Path, how: &ListOptions) -> Result<Found> {
        let decoded = from_file_url(path)?;
        let path = decoded.as_deref().unwrap_or(path);
        self.list_path(path, how).map_err(|error| error.in_file(&path.to_string_lossy()))
    }

    fn list_path(&mut self, path: &Path, how: &ListOptions) -> Result<Found> {
        check_cancelled()?;
        if path.as_os_str().is_empty() {
            return Err(Error::new(ErrorKind::InvalidArgument, "a path is empty").in_file("\"\""));
        }
        let (file_type, real) = match fs::symlink_metadata(path) {
            Ok(metadata) if metadata.is_file() => (metadata.file_type(), self.real_file(path)?),
            Ok(metadata) if metadata.is_dir() => (metadata.file_type(), resolve(path)?),
            Ok(_) => (follow(path)?, resolve(path)?),
            Err(error) => {
                let glob = path.to_string_lossy();
                return match Pattern::parse(&glob)? {
                    Some((directory, pattern)) => self.list_glob(path, directory, pattern, how),
                    None if how.allows_empty && is_missing(&error) => Ok(Found::default()),
                    None => Err(failure("open the path", &error)),
                };
            }
        };
        let place = Place { given: path.into(), real };
        if file_type.is_dir() {
            Walk::under(&place, Pattern::everything().into(), how)
        } else if file_type.is_file() {
            Ok(place.into_source(true).into())
        } else {
            Err(Error::new(ErrorKind::InvalidArgument, "this is a pipe, socket or device")
                .with_fix("Parquet and ORC are read from their end, so save the data to a file first"))
        }
    }

    fn list_glob(&self, glob: &Path, directory: &str, pattern: Pattern, how: &ListOptions) -> Result<Found> {
        let real = match fs::canonicalize(Path::new(".").join(directory)) {
            Ok(real) => real,
            Err(error) if is_missing(&error) => return Err(no_match(&glob.to_string_lossy())),
            Err(error) => return Err(failure("open the path", &error)),
        };
        let found = Walk::under(&Place { given: directory.into(), real }, pattern.into(), how)?;
        if found.sources.is_empty() && found.unlisted.is_empty() {
            Err(no_match(&glob.to_string_lossy()))
        } else {
            Ok(found)
        }
    }

    fn real_file(&mut self, path: &Path) -> Result<PathBuf> {
        let (Some(directory), Some(name)) = (path.parent(), path.file_name()) else { return resolve(path) };
        if !self.real_directories.contains_key(directory) {
            self.real_directories.insert(directory.into(), resolve(&Path::new(".").join(directory))?);
        }
        Ok(self.real_directories[directory].join(name))
    }
}

/// The directory in which `path` looks for files, as it was typed. `None` for a path that a listing refuses.
pub(in crate::storage) fn reach(path: &Path) -> Option<(PathBuf, Choice)> {
    let decoded = from_file_url(path).ok()?;
    let path = decoded.as_deref().unwrap_or(path);
    match fs::metadata(path) {
        Ok(metadata) if metadata.is_dir() => Some((path.into(), Choice::Everything)),
        Ok(_) => Some((path.parent()?.into(), Choice::OneFile)),
        Err(_) => {
            let (directory, pattern) = Pattern::parse(path.to_str()?).ok()??;
            Some((directory.into(), Choice::Glob(Arc::new(pattern))))
        }
    }
}

/// It need not exist.
pub(in crate::storage) fn folder_at(directory: &Path) -> Result<Folder> {
    let decoded = from_file_url(directory)?;
    let directory = decoded.as_deref().unwrap_or(directory);
    let whole = Path::new(".").join(directory);
    let existing = whole.ancestors().find(|ancestor| ancestor.exists()).unwrap_or(&whole);
    let mut real = resolve(existing)?;
    real.extend(whole.strip_prefix(existing).into_iter().flatten());
    Ok(Folder::new(as_prefix(directory), folder::Place::Local(LocalFolder(real))))
}

/// The path of a `file://` URL. It is percent-decoded, unless it exists as typed.
fn from_file_url(path: &Path) -> Result<Option<PathBuf>> {
    let Some((_, rest)) = path.to_str().and_then(names::split_scheme) else { return Ok(None) };
    let rest = rest.strip_prefix("localhost").unwrap_or(rest);
    if !rest.starts_with('/') {
        return Err(Error::new(ErrorKind::InvalidArgument, "a file URL cannot name a host or a relative path")
            .with_fix("Write file:///absolute/path, with three slashes")
            .in_file(&names::without_secrets(&path.to_string_lossy())));
    }
    let rest = if cfg!(windows) { &rest[1..] } else { rest };
    Ok(Some(if Path::new(rest).exists() { rest.into() } else { names::decode(rest).into() }))
}

fn follow(link: &Path) -> Result<FileType> {
    fs::metadata(link).map(|metadata| metadata.file_type()).map_err(|error| failure("follow the link", &error))
}

/// Some paths that open have no form without links, such as `/dev/fd/3` for a file in memory.
fn resolve(path: &Path) -> Result<PathBuf> {
    fs::canonicalize(path).or_else(|_| std::path::absolute(path)).map_err(|error| failure("open the path", &error))
}

/// Something to visit.
struct Entry {
    place: Place,
    progress: Progress,
    /// The error to give if a file is chosen here, inside a table format's directory.
    refusal: Option<Arc<Error>>,
}

/// A walk under one directory.
struct Walk {
    pattern: Arc<Pattern>,
    how: ListOptions,
    /// The length of the first directory's prefix.
    root: usize,
    unlisted: Vec<Unlisted>,
    directories: Vec<Entry>,
    /// Links wait until all else is found, so that `current -> day=5` does not take the place of its partition.
    links: Vec<Entry>,
    entered: HashSet<(PathBuf, Progress)>,
    files: Vec<Place>,
    layouts: Layouts,
}

impl Walk {
    fn under(root: &Place, pattern: Arc<Pattern>, how: &ListOptions) -> Result<Found> {
        let directories = vec![Entry { place: root.clone(), progress: pattern.start(), refusal: None }];
        let (unlisted, links, entered, files, layouts) = Default::default();
        let (how, prefix) = (how.clone(), root.as_prefix().len());
        let mut walk = Self { pattern, how, root: prefix, unlisted, directories, links, entered, files, layouts };
        walk.enter_directories()?;
        if !walk.links.is_empty() {
            // A link may lead into a folder that was ruled out, and would then take its place.
            if !walk.unlisted.is_empty() {
                return Self::under(root, walk.pattern, &ListOptions { pruner: None, ..walk.how });
            }
            walk.how.pruner = None;
            walk.follow_links()?;
        }
        walk.files.sort_unstable_by(|a, b| a.given.as_os_str().cmp(b.given.as_os_str()));
        let sources = walk.files.into_iter().map(|file| file.into_source(false).below(prefix)).collect();
        Ok(Found { sources, layouts: walk.layouts, unlisted: walk.unlisted })
    }

    fn enter_directories(&mut self) -> Result<()> {
        while let Some(directory) = self.directories.pop() {
            if self.entered.insert((directory.place.real.clone(), directory.progress.clone())) {
                self.enter(&directory).map_err(|error| error.in_file(&directory.place.shown()))?;
            }
        }
        Ok(())
    }

    fn enter(&mut self, directory: &Entry) -> Result<()> {
        let unreadable = |error| failure("read the directory", &error);
        let mut refusal = directory.refusal.clone();
        let mut children = Vec::new();
        for child in fs::read_dir(&directory.place.real).map_err(unreadable)? {
            check_cancelled()?;
            let child = child.map_err(unreadable)?;
            let (file_name, file_type) = (child.file_name(), child.file_type().map_err(unreadable)?);
            let name = file_name.to_string_lossy();
            if !self.how.raw_files && !file_type.is_file() {
                if let Some(format) = TableFormat::marked_by(&name, |test| holds(&child.path(), test)) {
                    refusal = Some(Arc::new(format.refusal(&directory.place.shown())));
                }
                self.note_layout(directory, &name, file_type)?;
            }
            if !names::is_hidden(&name, !file_type.is_file())
                && let Some(progress) = self.pattern.advance(&directory.progress, &name)
            {
                children.push((directory.place.child(&file_name), progress, file_type));
            }
        }
        for (place, progress, file_type) in children {
            self.visit(Entry { place, progress, refusal: refusal.clone() }, file_type)?;
        }
        Ok(())
    }

    /// Notes the entry `name` of `directory`, if it has a say in which of the files there count.
    fn note_layout(&mut self, directory: &Entry, name: &str, file_type: FileType) -> Result<()> {
        let is_log = name == spark::LOG_DIRECTORY;
        if !is_log && !hive::is_transaction(name) {
            return Ok(());
        }
        let place = directory.place.child(name.as_ref());
        if !file_type.is_dir() && !follow(&place.real).map_err(|error| error.in_file(&place.shown()))?.is_dir() {
            return Ok(());
        }
        if is_log {
            let log_files = entries_of(&place).map_err(|error| error.in_file(&place.shown()))?;
            let sink = Sink { log_files, pattern: self.pattern.clone(), progress: directory.progress.clone() };
            self.layouts.sinks.insert(directory.place.as_prefix(), sink);
        } else {
            self.layouts.transactions.entry(directory.place.as_prefix()).or_default().insert(name.into());
        }
        Ok(())
    }

    /// Pipes, sockets and devices hold no stored data, so they are passed over.
    fn visit(&mut self, entry: Entry, file_type: FileType) -> Result<()> {
        if file_type.is_symlink() {
            self.links.push(entry);
        } else if file_type.is_dir() {
            let ruled_out = self.how.pruner.as_ref().and_then(|pruner| {
                let folder = Unlisted { path: entry.place.as_prefix(), root: self.root };
                pruner.rules_out(folder.rooted()).then_some(folder)
            });
            match ruled_out {
                Some(folder) => self.unlisted.push(folder),
                None => self.directories.push(entry),
            }
        } else if file_type.is_file() && entry.progress == Progress::Matched {
            if let Some(refusal) = entry.refusal {
                return Err(Error::clone(&refusal));
            }
            self.files.push(entry.place);
        }
        Ok(())
    }

    fn follow_links(&mut self) -> Result<()> {
        while !self.links.is_empty() {
            // Sorted, so that the same one of two links to a place wins on every run.
            let mut links = std::mem::take(&mut self.links);
            links.sort_unstable_by(|a, b| a.place.given.as_os_str().cmp(b.place.given.as_os_str()));
            for link in links {
                check_cancelled()?;
                let shown = link.place.shown();
                self.follow_link(link).map_err(|error| error.in_file(&shown))?;
            }
        }
        let mut seen = HashSet::default();
        self.files.retain(|file| seen.insert(file.real.clone()));
        Ok(())
    }

    fn follow_link(&mut self, mut link: Entry) -> Result<()> {
        let file_type = match follow(&link.place.real) {
            Err(error) if link.progress != Progress::Matched && error.kind() == ErrorKind::NotFound => return Ok(()),
            Err(_) if self.how.keeps_broken_links => {
                self.files.push(link.place);
                return Ok(());
            }
            result => result.map_err(|error| error.with_fix("Mend or remove the link"))?,
        };
        let name = link.place.given.file_name().unwrap_or_default().to_string_lossy();
        if names::is_hidden(&name, file_type.is_dir()) {
            return Ok(());
        }
        link.place.real = resolve(&link.place.real)?;
        self.visit(link, file_type)?;
        self.enter_directories()
    }
}

fn entries_of(directory: &Place) -> Result<Vec<Source>> {
    let unreadable = |error| failure("read the directory", &error);
    let source = |entry: fs::DirEntry| directory.child(&entry.file_name()).into_source(false);
    fs::read_dir(&directory.real).map_err(unreadable)?.map(|entry| entry.map(source).map_err(unreadable)).collect()
}

fn holds(directory: &Path, test: fn(&str) -> bool) -> bool {
    let mut entries = fs::read_dir(directory).into_iter().flatten().flatten();
    entries.any(|entry| test(&entry.file_name().to_string_lossy()))
}
