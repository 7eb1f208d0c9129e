//! A directory on disk or a prefix in a store, whose files are reached by name and without a listing.
//!
//! This is the only way in which the library writes.

use std::ops::Range;
use std::sync::Arc;

use bytes::Bytes;

use super::counters::IoCounters;
use super::local::{self, LocalFolder};
use super::names;
use super::pattern::Pattern;
#[cfg(feature = "cloud")]
use super::remote::folder::{Precondition, RemoteFolder};
use super::source::{Location, Source};
use super::version::Version;
use crate::error::{ErrorKind, Result};

#[derive(Clone)]
pub(crate) struct Folder {
    /// As the paths of its files start. It is empty, or ends in a separator.
    prefix: String,
    place: Place,
}

#[derive(Clone)]
pub(super) enum Place {
    Local(LocalFolder),
    #[cfg(feature = "cloud")]
    Remote(RemoteFolder),
}

/// The folder in which a path looks for its files.
#[derive(Clone)]
pub(crate) struct Reach {
    pub folder: Arc<Folder>,
    pub(super) choice: Choice,
}

#[derive(Clone)]
pub(super) enum Choice {
    /// Without a request, a URL that names one object cannot be told from this.
    Everything,
    Glob(Arc<Pattern>),
    OneFile,
}

impl Reach {
    pub fn is_whole_folder(&self) -> bool {
        matches!(self.choice, Choice::Everything)
    }

    pub fn is_one_file(&self) -> bool {
        matches!(self.choice, Choice::OneFile)
    }

    /// Tells whether a listing would give the file of some name in the folder.
    pub fn chooser(&self) -> impl Fn(&str) -> bool {
        let glob = if let Choice::Glob(pattern) = &self.choice { Some((pattern, pattern.start())) } else { None };
        move |name| glob.as_ref().map_or(self.is_whole_folder(), |(pattern, start)| pattern.chooses(start, name))
    }
}

/// The right to replace one file of a folder, unless somebody else does so first.
pub(crate) struct Claim {
    name: &'static str,
    /// On a disk that has locks, nobody else writes in the folder while this is held.
    lock: Option<local::Lock>,
    #[cfg(feature = "cloud")]
    precondition: Option<Precondition>,
}

impl Claim {
    pub fn is_exclusive(&self) -> bool {
        self.lock.as_ref().is_some_and(local::Lock::is_held)
    }
}

impl Folder {
    pub(super) fn new(prefix: String, place: Place) -> Self {
        Self { prefix, place }
    }

    pub fn prefix(&self) -> &str {
        &self.prefix
    }

    /// For a message.
    pub fn shown(&self) -> &str {
        match self.prefix.strip_suffix(std::path::is_separator) {
            None => ".",
            Some("") => &self.prefix,
            Some(trimmed) => trimmed,
        }
    }

    pub fn is_remote(&self) -> bool {
        !matches!(self.place, Place::Local(_))
    }

    /// The same for all of its spellings. It ends in a separator, and those of the folders below it start with it.
    pub fn identity(&self) -> String {
        match &self.place {
            Place::Local(folder) => folder.prefix(),
            #[cfg(feature = "cloud")]
            Place::Remote(folder) => folder.identity(),
        }
    }

    pub fn child(&self, name: &str) -> Self {
        let place = match &self.place {
            Place::Local(folder) => Place::Local(folder.child(name)),
            #[cfg(feature = "cloud")]
            Place::Remote(folder) => Place::Remote(folder.child(name)),
        };
        Self { prefix: format!("{}{name}/", self.prefix), place }
    }

    pub fn parent(&self) -> Option<Self> {
        match &self.place {
            Place::Local(folder) => folder.parent().map(|parent| Self::new(parent.prefix(), Place::Local(parent))),
            #[cfg(feature = "cloud")]
            Place::Remote(folder) => folder.parent().map(|parent| Self::new(parent.url(), Place::Remote(parent))),
        }
    }

    pub fn is_partition(&self) -> bool {
        let last = self.prefix.rsplit(std::path::is_separator).nth(1);
        last.and_then(names::split_partition).is_some()
    }

    /// False if it is not there, or if it belongs to a user who has no say over `other`.
    pub fn may_speak_for(&self, other: &Self) -> bool {
        match (&self.place, &other.place) {
            (Place::Local(own), Place::Local(other)) => own.may_speak_for(other),
            #[cfg(feature = "cloud")]
            _ => true,
        }
    }

    fn source(&self, name: &str, version: Option<Version<'_>>) -> Source {
        let location = match &self.place {
            Place::Local(folder) => Location::Local(folder.file(name, version)),
            #[cfg(feature = "cloud")]
            Place::Remote(folder) => Location::Remote(Arc::new(folder.object(name, version))),
        };
        Source::new([&self.prefix, name].concat(), false, location)
    }

    /// The file that an index has under `name`. It opens only in that `version`.
    pub fn indexed_file(&self, name: &str, version: Version<'_>) -> Source {
        self.source(name, Some(version)).below(self.prefix.len()).taken_from_index()
    }

    /// `None` if there is no such file. `check` may refuse its length.
    pub async fn read_whole(
        &self,
        name: &str,
        check: impl FnOnce(u64) -> Result<usize>,
        io: &Arc<IoCounters>,
    ) -> Result<Option<Bytes>> {
        let file = match Arc::new(self.source(name, None)).open(io).await {
            Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::Changed) => return Ok(None),
            file => file?,
        };
        let all = 0..check(file.len())? as u64;
        file.fetch(std::slice::from_ref(&all)).await?.read(all).map(Some)
    }

    /// A part of a file that is never rewritten. In a store it takes a single request.
    pub async fn read(&self, name: &str, range: Range<u64>, io: &Arc<IoCounters>) -> Result<Bytes> {
        let source = Arc::new(self.source(name, None));
        #[cfg(feature = "cloud")]
        if let Location::Remote(object) = &source.location {
            return object.clone().read(range, io.clone()).await.map_err(|error| error.in_file(source.path()));
        }
        source.open(io).await?.read(range)
    }

    /// Makes the folder if it is missing. `None` while somebody else has it locked.
    #[cfg_attr(not(feature = "cloud"), expect(unused_variables))]
    pub async fn claim(&self, name: &'static str, io: &Arc<IoCounters>) -> Result<Option<Claim>> {
        let claim = match &self.place {
            Place::Local(folder) => folder.lock().map(|lock| {
                lock.map(|lock| Claim {
                    name,
                    lock: Some(lock),
                    #[cfg(feature = "cloud")]
                    precondition: None,
                })
            }),
            #[cfg(feature = "cloud")]
            Place::Remote(folder) => {
                let precondition = folder.precondition(name, io).await;
                precondition.map(|precondition| Some(Claim { name, lock: None, precondition: Some(precondition) }))
            }
        };
        claim.map_err(|error| error.in_file(self.shown()))
    }

    /// Writes a file that has a name of its own.
    #[cfg_attr(not(feature = "cloud"), expect(unused_variables))]
    pub async fn create(&self, name: &str, bytes: Bytes, io: &Arc<IoCounters>) -> Result<()> {
        let created = match &self.place {
            Place::Local(folder) => folder.create(name, &bytes),
            #[cfg(feature = "cloud")]
            Place::Remote(folder) => folder.put(name, bytes, None, io).await.map(drop),
        };
        created.map_err(|error| error.in_file(self.shown()))
    }

    /// Replaces the claimed file in one step, on disk by way of one called `temporary`. False if somebody else was first.
    #[cfg_attr(not(feature = "cloud"), expect(unused_variables))]
    pub async fn replace(&self, claim: &Claim, temporary: &str, bytes: Bytes, io: &Arc<IoCounters>) -> Result<bool> {
        let replaced = match &self.place {
            Place::Local(folder) => folder.replace(claim.name, temporary, &bytes).map(|()| true),
            #[cfg(feature = "cloud")]
            Place::Remote(folder) => folder.put(claim.name, bytes, claim.precondition.clone(), io).await,
        };
        replaced.map_err(|error| error.in_file(self.shown()))
    }

    /// The names of its own files, each with the second since 1970 in which it was written.
    #[cfg_attr(not(feature = "cloud"), expect(unused_variables))]
    pub async fn files(&self, io: &Arc<IoCounters>) -> Result<Vec<(String, Option<i64>)>> {
        match &self.place {
            Place::Local(folder) => folder.files(),
            #[cfg(feature = "cloud")]
            Place::Remote(folder) => folder.files(io).await,
        }
    }

    #[cfg_attr(not(feature = "cloud"), expect(unused_variables))]
    pub async fn remove(&self, name: &str, io: &Arc<IoCounters>) -> Result<()> {
        match &self.place {
            Place::Local(folder) => folder.remove(name),
            #[cfg(feature = "cloud")]
            Place::Remote(folder) => folder.remove(name, io).await,
        }
    }
}
