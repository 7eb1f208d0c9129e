//! Reading one version of a remote object.

use std::ops::Range;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Arc, OnceLock};

use bytes::{Bytes, BytesMut};
use futures::future::try_join_all;

use super::address::{Address, Service};
use super::bucket::{Answer, Bucket, Get, Part};
use super::failure::{Cause, Failure};
use super::ranges::Held;
use super::retry::Attempts;
use super::runtime;
use super::transport::Outcome;
use crate::storage::saved::{ObjectVersion, SavedLocation, UrlCredentials};
use crate::storage::{IoCounters, changed};
use crate::{Error, ErrorKind, Result};

/// Enough for most footers, with the page indexes before them.
const TAIL: u64 = 64 << 10;
/// An object of up to this size is fetched whole with its footer.
const SMALL_OBJECT: u64 = 256 << 10;
const TAIL_BUDGET: usize = 128 << 20;
/// Ranges at most this far apart share a request.
const MAX_GAP: u64 = 256 << 10;
/// One connection carries some 50 to 100 MB/s, so longer ranges are shared among several.
const MAX_REQUEST: u64 = 8 << 20;

/// The bytes that the tails of one storage's objects take.
#[derive(Default)]
pub(super) struct TailBudget(AtomicUsize);

impl TailBudget {
    fn has_room(&self, bytes: usize) -> bool {
        self.0.load(Ordering::Relaxed).saturating_add(bytes) <= TAIL_BUDGET
    }
}

/// A share of a [`TailBudget`].
struct Share(Arc<TailBudget>, usize);

impl Share {
    fn grow(&mut self, bytes: usize) -> bool {
        let fit = |used: usize| Some(used + bytes).filter(|&used| used <= TAIL_BUDGET);
        let fits = self.0.0.fetch_update(Ordering::Relaxed, Ordering::Relaxed, fit).is_ok();
        self.1 += if fits { bytes } else { 0 };
        fits
    }
}

impl Drop for Share {
    fn drop(&mut self) {
        self.0.0.fetch_sub(self.1, Ordering::Relaxed);
    }
}

pub(in crate::storage) struct RemoteSource {
    bucket: Arc<Bucket>,
    key: Box<str>,
    credentials: Option<Box<UrlCredentials>>,
    version: OnceLock<ObjectVersion>,
    tail: OnceLock<(Bytes, Share)>,
    ignores_ranges: AtomicBool,
}

impl RemoteSource {
    pub(super) fn new(bucket: Arc<Bucket>, address: &Address, key: &str) -> Self {
        let credentials = (!address.credentials.is_empty()).then(|| Box::new(address.credentials.clone()));
        let (version, tail, ignores_ranges) = Default::default();
        Self { bucket, key: key.into(), credentials, version, tail, ignores_ranges }
    }

    pub(super) fn pinned(self, version: ObjectVersion) -> Self {
        Self { version: version.into(), ..self }
    }

    /// The bucket, the key and, on the web, the query, which may be what chooses the file.
    pub fn identity(&self) -> (&str, &str, Option<&str>) {
        let credentials = self.credentials.as_ref().filter(|_| self.bucket.is_web());
        (&self.bucket.root, &self.key, credentials.and_then(|credentials| credentials.query.as_deref()))
    }

    pub fn save(&self, url: &str) -> SavedLocation {
        SavedLocation::Remote {
            url: url.into(),
            version: self.version.get().cloned(),
            is_signed: self.bucket.is_web() && self.credentials.is_some(),
            credentials: self.credentials.as_deref().cloned().unwrap_or_default(),
        }
    }

    pub async fn open(self: &Arc<Self>, io: &Arc<IoCounters>) -> Result<RemoteFile> {
        let mut tail = None;
        if self.version.get().is_none() {
            let (source, io) = (self.clone(), io.clone());
            tail = runtime::spawn(async move { source.probe(&io).await.map_err(|failure| failure.error) })?.await?;
        }
        let tail = tail.or_else(|| self.tail.get().map(|(bytes, _)| bytes.clone()));
        let tail = Arc::new(tail.map_or_else(OnceLock::new, OnceLock::from));
        Ok(RemoteFile { source: self.clone(), len: self.size(), tail, held: Arc::default() })
    }

    pub(super) fn size(&self) -> u64 {
        self.version.get().map_or(0, |version| version.size)
    }

    async fn get(&self, part: Part, attempts: &Attempts<'_>) -> Result<Answer, Failure> {
        let etag = self.version.get().and_then(|version| version.etag.as_deref());
        self.bucket.get(Get { key: &self.key, credentials: self.credentials.as_deref(), part, etag }, attempts).await
    }

    /// Learns the version of an object that no listing has described, and its tail with it where that is possible.
    pub(super) async fn probe(&self, io: &IoCounters) -> Result<Option<Bytes>, Failure> {
        let mut wants_tail = match self.bucket.service {
            Service::Web => true,
            Service::Azure => false,
            _ => self.bucket.shared.tails.has_room(TAIL as usize),
        };
        let mut attempts = Attempts::begin(&self.bucket, io).await?;
        loop {
            let part = if wants_tail { Part::Last(TAIL) } else { Part::Nothing };
            let failure = match self.get(part, &attempts).await {
                Ok(answer) => match self.take_probe(answer, &attempts).await {
                    Ok(tail) => return Ok(tail),
                    Err(failure) => failure,
                },
                // An empty object has no last bytes, and some servers take no such range. Each says so in its own way.
                Err(failure) if wants_tail && objects_to_range(&failure, &attempts) => {
                    wants_tail = false;
                    continue;
                }
                Err(failure) => failure,
            };
            attempts.retry(failure).await?;
        }
    }

    async fn take_probe(&self, mut answer: Answer, attempts: &Attempts<'_>) -> Result<Option<Bytes>, Failure> {
        let (mut tail, mut size) = (None, answer.size);
        if let Some(start) = answer.start {
            let (bytes, length) = self.read_to_end(&mut answer, attempts).await?;
            if *size.get_or_insert(start.saturating_add(length)) != start.saturating_add(length) {
                return Err(Failure::cut_short());
            }
            self.ignores_ranges.store(length > TAIL, Ordering::Relaxed);
            tail = Some(bytes);
        }
        let size = size.unwrap_or_default();
        let version = ObjectVersion { size, etag: answer.etag.clone(), modified_seconds: answer.modified_seconds };
        let pinned = self.version.get_or_init(|| version);
        if !answer.is_of(pinned) || pinned.size != size {
            return Err(changed().into());
        }
        Ok(tail.inspect(|tail| self.keep(tail)))
    }

    /// The body's last bytes and its length. A server that ignores `Range` sends everything, which is all kept if
    /// the budget has room.
    async fn read_to_end(&self, answer: &mut Answer, attempts: &Attempts<'_>) -> Result<(Bytes, u64), Failure> {
        let mut share = Some(Share(self.bucket.shared.tails.clone(), 0));
        let (mut kept, mut length) = (Vec::new(), 0);
        while let Some(chunk) = answer.next(attempts).await? {
            length += chunk.len() as u64;
            kept.extend_from_slice(&chunk);
            share.take_if(|share| !share.grow(chunk.len()));
            if share.is_none() && kept.len() > TAIL as usize {
                kept = kept[kept.len() - TAIL as usize..].to_vec();
            }
        }
        Ok((kept.into_boxed_slice().into(), length))
    }

    fn keep(&self, tail: &Bytes) {
        let mut share = Share(self.bucket.shared.tails.clone(), 0);
        if share.grow(tail.len()) {
            self.tail.get_or_init(|| (tail.clone(), share));
        }
    }

    /// Fills the empty `buffer` with `range`. After a failure it goes on from the bytes that it has.
    async fn download(
        self: Arc<Self>,
        range: Range<u64>,
        mut buffer: BytesMut,
        io: Arc<IoCounters>,
    ) -> Result<BytesMut> {
        let mut attempts = Attempts::begin(&self.bucket, &io).await?;
        loop {
            let before = buffer.len();
            match self.append(range.start + before as u64..range.end, &mut buffer, &attempts).await {
                Ok(()) => return Ok(buffer),
                Err(failure) => {
                    if buffer.len() > before {
                        attempts.note_progress();
                    }
                    attempts.retry(failure.of_pinned()).await.map_err(|failure| failure.error)?;
                }
            }
        }
    }

    async fn append(&self, range: Range<u64>, buffer: &mut BytesMut, attempts: &Attempts<'_>) -> Result<(), Failure> {
        let mut answer = self.get(Part::Range(range.clone()), attempts).await?;
        if self.version.get().is_some_and(|version| !answer.is_of(version)) {
            return Err(changed().into());
        }
        let other_range = || Error::new(ErrorKind::Io, "the server sent other bytes than were asked for");
        let mut at = answer.start.filter(|&start| start <= range.start).ok_or_else(other_range)?;
        if at < range.start {
            self.ignores_ranges.store(true, Ordering::Relaxed);
        }
        while at < range.end {
            let chunk = answer.next(attempts).await?.ok_or_else(Failure::cut_short)?;
            let clip = |offset: u64| offset.saturating_sub(at).min(chunk.len() as u64) as usize;
            buffer.extend_from_slice(&chunk[clip(range.start)..clip(range.end)]);
            at += chunk.len() as u64;
        }
        Ok(())
    }

    /// Requests `range` in equal pieces at once, each into its own part of one allocation.
    async fn download_in_pieces(self: Arc<Self>, range: Range<u64>, io: Arc<IoCounters>) -> Result<(u64, Bytes)> {
        let length = range.end - range.start;
        let count = if self.ignores_ranges.load(Ordering::Relaxed) { 1 } else { length.div_ceil(MAX_REQUEST) };
        let step = length.div_ceil(count);
        let mut space = allocate(length)?;
        let mut pieces = Vec::new();
        for start in range.clone().step_by(step as usize) {
            let piece = start..range.end.min(start + step);
            let rest = space.split_off((piece.end - piece.start) as usize);
            pieces.push(runtime::spawn(self.clone().download(piece, std::mem::replace(&mut space, rest), io.clone()))?);
        }
        let mut whole = BytesMut::new();
        try_join_all(pieces).await?.into_iter().for_each(|piece| whole.unsplit(piece));
        Ok((range.start, whole.freeze()))
    }
}

fn objects_to_range(failure: &Failure, attempts: &Attempts<'_>) -> bool {
    let is_unusable_answer = matches!(attempts.trace.outcome(), Outcome::Accepted);
    failure.error.kind() == ErrorKind::Io
        && (is_unusable_answer || matches!(failure.cause, Cause::Range | Cause::Lasting))
}

/// A server may claim any size, so running out of memory must be an error.
fn allocate(length: u64) -> Result<BytesMut> {
    let mut space = Vec::new();
    space
        .try_reserve_exact(usize::try_from(length).unwrap_or(usize::MAX))
        .map_err(|_| Error::new(ErrorKind::Io, format!("there is no memory for {length} bytes of the file")))?;
    Ok(Bytes::from(space).into())
}

/// A view of an object, with the bytes that were fetched for it.
#[derive(Clone)]
pub(in crate::storage) struct RemoteFile {
    source: Arc<RemoteSource>,
    len: u64,
    /// Shared by all views of one open, as the source may have had no room for it.
    tail: Arc<OnceLock<Bytes>>,
    held: Arc<Held>,
}

impl RemoteFile {
    pub fn len(&self) -> u64 {
        self.len
    }

    pub async fn tail(&self, io: &Arc<IoCounters>) -> Result<Bytes> {
        if let Some(tail) = self.tail.get() {
            return Ok(tail.clone());
        }
        if self.len == 0 {
            return Ok(Bytes::new());
        }
        let start = if self.len <= SMALL_OBJECT { 0 } else { self.len - TAIL };
        let (_, tail) = self.source.clone().download_in_pieces(start..self.len, io.clone()).await?;
        self.source.keep(&tail);
        Ok(self.tail.get_or_init(|| tail).clone())
    }

    pub async fn fetch(&self, ranges: &[Range<u64>], io: &Arc<IoCounters>) -> Result<RemoteFile> {
        let held = self.held_with_tail();
        // Where each request starts at the file's first byte, one is enough.
        let max_gap = if self.source.ignores_ranges.load(Ordering::Relaxed) { u64::MAX } else { MAX_GAP };
        let download = |range| self.source.clone().download_in_pieces(range, io.clone());
        let parts = try_join_all(held.missing(ranges, max_gap).into_iter().map(download)).await?;
        Ok(RemoteFile { held: Arc::new(held.with(parts)), ..self.clone() })
    }

    pub fn read(&self, range: Range<u64>, io: &Arc<IoCounters>) -> Result<Bytes> {
        if let Some(bytes) = self.held.get(&range).or_else(|| self.held_with_tail().get(&range)) {
            return Ok(bytes);
        }
        Ok(runtime::block_on(self.source.clone().download_in_pieces(range, io.clone()))?.1)
    }

    fn held_with_tail(&self) -> Held {
        self.held.with(self.tail.get().map(|tail| (self.len - tail.len() as u64, tail.clone())))
    }
}
