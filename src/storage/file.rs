//! Opening a source, and reading ranges of that version of its file.

use std::ops::Range;
use std::sync::Arc;

use bytes::Bytes;

use super::counters::IoCounters;
use super::errors::not_as_indexed;
use super::local::LocalFile;
#[cfg(feature = "cloud")]
use super::remote::object::RemoteFile;
use super::source::{Location, Source};
use crate::error::{Error, ErrorKind, Result};

/// A second read of a local file is cheap, so its tail is just enough for a usual footer.
const LOCAL_TAIL: u64 = 4 << 10;

/// A view of a file. For a remote one it holds the bytes that were fetched, until its last clone drops.
#[derive(Clone)]
pub(crate) struct OpenFile {
    source: Arc<Source>,
    io: Arc<IoCounters>,
    content: Content,
    /// Bytes that have been read already, and where they start.
    held: (u64, Bytes),
}

#[derive(Clone)]
enum Content {
    Local(Arc<LocalFile>),
    Memory(Bytes),
    #[cfg(feature = "cloud")]
    Remote(RemoteFile),
}

impl Source {
    pub async fn open(self: &Arc<Self>, io: &Arc<IoCounters>) -> Result<OpenFile> {
        let content = match &self.location {
            Location::Local(local) => local.open().map(Content::Local),
            Location::Memory(bytes) => Ok(Content::Memory(bytes.clone())),
            #[cfg(feature = "cloud")]
            Location::Remote(remote) => remote.open(io).await.map(Content::Remote),
        };
        let content = content.map_err(|error| match error.kind() {
            ErrorKind::Changed if self.is_from_index() => not_as_indexed().in_file(self.path()),
            _ => error.in_file(self.path()),
        })?;
        Ok(OpenFile::new(self.clone(), io.clone(), content))
    }
}

impl OpenFile {
    fn new(source: Arc<Source>, io: Arc<IoCounters>, content: Content) -> Self {
        Self { source, io, content, held: Default::default() }
    }

    #[cfg(any(test, fuzzing))]
    pub fn of_bytes(bytes: &[u8]) -> Self {
        let bytes = Bytes::copy_from_slice(bytes);
        let source = Source::new("bytes".into(), true, Location::Memory(bytes.clone()));
        Self::new(Arc::new(source), Arc::default(), Content::Memory(bytes))
    }

    pub fn len(&self) -> u64 {
        match &self.content {
            Content::Local(file) => file.len(),
            Content::Memory(bytes) => bytes.len() as u64,
            #[cfg(feature = "cloud")]
            Content::Remote(file) => file.len(),
        }
    }

    pub fn is_on_disk(&self) -> bool {
        matches!(self.content, Content::Local(_))
    }

    pub fn is_remote(&self) -> bool {
        self.source.is_remote()
    }

    /// Whether reading parts of `range` takes no request.
    #[cfg_attr(not(feature = "cloud"), expect(unused_variables))]
    pub fn has_at_hand(&self, range: &Range<u64>) -> bool {
        match &self.content {
            #[cfg(feature = "cloud")]
            Content::Remote(file) => file.holds(range),
            _ => true,
        }
    }

    /// The last bytes, as many as are worth reading before the footer's size is known.
    pub async fn tail(&self) -> Result<Bytes> {
        #[cfg(feature = "cloud")]
        if let Content::Remote(file) = &self.content {
            return file.tail(&self.io).await.map_err(|error| error.in_file(self.source.path()));
        }
        self.read(self.len().saturating_sub(LOCAL_TAIL)..self.len())
    }

    /// Its first bytes, or all if there are no more.
    pub async fn start(&self, bytes: u64) -> Result<Bytes> {
        let range = 0..self.len().min(bytes);
        self.fetch(std::slice::from_ref(&range)).await?.read(range)
    }

    /// A view whose [`read`](Self::read) needs no request for `ranges`, nor for what this one holds.
    pub async fn fetch(&self, ranges: &[Range<u64>]) -> Result<OpenFile> {
        ranges.iter().try_for_each(|range| self.check_bounds(range))?;
        #[cfg(feature = "cloud")]
        if let Content::Remote(file) = &self.content {
            let file = file.fetch(ranges, &self.io).await.map_err(|error| error.in_file(self.source.path()))?;
            return Ok(Self::new(self.source.clone(), self.io.clone(), Content::Remote(file)));
        }
        Ok(self.clone())
    }

    /// A view that reads `range` now, and serves its parts from memory.
    pub fn holding(&self, range: Range<u64>) -> Result<OpenFile> {
        Ok(Self { held: (range.start, self.read(range)?), ..self.clone() })
    }

    /// Blocks on a request if the file is remote and the range was not fetched.
    pub fn read(&self, range: Range<u64>) -> Result<Bytes> {
        self.check_bounds(&range)?;
        if range.is_empty() {
            return Ok(Bytes::new());
        }
        let (start, held) = &self.held;
        if *start <= range.start && range.end - start <= held.len() as u64 {
            return Ok(held.slice((range.start - start) as usize..(range.end - start) as usize));
        }
        let bytes = match &self.content {
            Content::Local(file) => file.read(range, &self.io),
            Content::Memory(bytes) => {
                let bytes = bytes.slice(range.start as usize..range.end as usize);
                self.io.add(1, bytes.len());
                Ok(bytes)
            }
            #[cfg(feature = "cloud")]
            Content::Remote(file) => file.read(range, &self.io),
        };
        bytes.map_err(|error| error.in_file(self.source.path()))
    }

    /// Fails if what was read so far may come from two versions.
    pub fn check_unchanged(&self) -> Result<()> {
        self.source.check_unchanged()
    }

    /// Keeps a local file's handle for the source's next open, if the process can spare a descriptor.
    pub fn park(self) {
        if let (Location::Local(local), Content::Local(file)) = (&self.source.location, self.content) {
            local.park(file);
        }
    }

    fn check_bounds(&self, range: &Range<u64>) -> Result<()> {
        if range.start <= range.end && range.end <= self.len() {
            return Ok(());
        }
        let cause = format!("it refers to bytes {} to {}, but has only {}", range.start, range.end, self.len());
        Err(Error::corrupt(cause).in_file(self.source.path()))
    }
}
