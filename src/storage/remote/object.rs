//! Reading one version of a remote object.

use std::ops::Range;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};

use bytes::{Bytes, BytesMut};
use futures::future::try_join_all;

use super::address::{Address, Service};
use super::answer::Answer;
use super::bucket::Bucket;
use super::failure::{Cause, Failure};
use super::providers::Client;
use super::ranges::Held;
use super::request::{Get, Part};
use super::retry::Attempts;
use super::tails::Share;
use super::transport::Outcome;
use super::{runtime, store, web};
use crate::error::{Error, ErrorKind, Result};
use crate::storage::counters::IoCounters;
use crate::storage::errors::changed;
use crate::storage::saved::{ObjectVersion, SavedLocation, UrlCredentials};
use crate::storage::version::Version;

/// Enough for most footers, with the page indexes before them.
const TAIL: u64 = 64 << 10;
/// An object of up to this size is fetched whole with its footer.
const SMALL_OBJECT: u64 = 256 << 10;
/// Ranges at most this far apart share a request.
const MAX_GAP: u64 = 256 << 10;
/// One connection carries some 50 to 100 MB/s, so longer ranges are shared among several.
const MAX_REQUEST: u64 = 8 << 20;

pub(in crate::storage) struct RemoteSource {
    bucket: Arc<Bucket>,
    key: Box<str>,
    credentials: Option<Box<UrlCredentials>>,
    version: OnceLock<ObjectVersion>,
    /// Known once an answer has come.
    content: OnceLock<Content>,
    tail: OnceLock<(Bytes, Share)>,
    ignores_ranges: AtomicBool,
}

/// The file that an object holds.
#[derive(Clone, Copy)]
struct Content {
    len: u64,
    /// The object is a compressed form of the file, so ranges of one mean nothing to the other.
    is_compressed: bool,
}

impl RemoteSource {
    pub(super) fn new(bucket: Arc<Bucket>, address: &Address, key: &str) -> Self {
        let credentials = (!address.credentials.is_empty()).then(|| Box::new(address.credentials.clone()));
        let (version, content, tail, ignores_ranges) = Default::default();
        Self { bucket, key: key.into(), credentials, version, content, tail, ignores_ranges }
    }

    pub(super) fn pinned(self, version: ObjectVersion) -> Self {
        Self { version: version.into(), ..self }
    }

    /// The bucket, the key and, on the web, the query, which may be what chooses the file.
    pub fn identity(&self) -> (&str, &str, Option<&str>) {
        let credentials = self.credentials.as_ref().filter(|_| self.bucket.is_web());
        (&self.bucket.root, &self.key, credentials.and_then(|credentials| credentials.query.as_deref()))
    }

    pub fn version(&self) -> Option<Version<'_>> {
        self.version.get().map(|version| Version::InStore { size: version.size, etag: version.etag.as_deref() })
    }

    pub fn modified_seconds(&self) -> Option<i64> {
        self.version.get()?.modified_seconds
    }

    /// Without asking first what the object is like.
    pub async fn read(self: Arc<Self>, range: Range<u64>, io: Arc<IoCounters>) -> Result<Bytes> {
        if range.is_empty() { Ok(Bytes::new()) } else { Ok(self.download_in_pieces(range, io).await?.1) }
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
        if self.content.get().is_none() {
            let (source, io) = (self.clone(), io.clone());
            tail = runtime::spawn(async move { source.probe(&io).await.map_err(|failure| failure.error) })?.await?;
        }
        let tail = tail.or_else(|| self.tail.get().map(|(bytes, _)| bytes.clone()));
        let tail = Arc::new(tail.map_or_else(OnceLock::new, OnceLock::from));
        Ok(RemoteFile { source: self.clone(), len: self.size(), tail, held: Arc::default() })
    }

    pub(super) fn size(&self) -> u64 {
        self.content.get().map_or(0, |content| content.len)
    }

    /// One attempt.
    async fn get(&self, part: Part, attempts: &Attempts<'_>) -> Result<Answer, Failure> {
        let etag = self.version.get().and_then(|version| version.etag.as_deref());
        // A weak tag never satisfies `If-Match`. The answer's tag is compared in any case.
        let etag = etag.filter(|etag| !etag.starts_with("W/") && http::HeaderValue::from_str(etag).is_ok());
        let get = Get { key: &self.key, credentials: self.credentials.as_deref(), part, etag };
        match self.bucket.client() {
            Client::Web(client) => web::get(&client, &get, attempts).await,
            Client::Paged(client, _) | Client::Given(client) => store::get(&*client, get, attempts).await,
        }
    }

    /// The first request. It learns the file's length, the version if no listing gave that, and the tail if it can.
    pub(super) async fn probe(&self, io: &IoCounters) -> Result<Option<Bytes>, Failure> {
        let listed_size = self.version.get().map(|version| version.size);
        if listed_size == Some(0) {
            self.content.get_or_init(|| Content { len: 0, is_compressed: false });
            return Ok(None);
        }
        let mut asks_for_last_bytes = match self.bucket.service {
            _ if listed_size.is_some() => false,
            Service::Web => true,
            Service::Azure => false,
            _ => self.bucket.shared.tails.has_room(TAIL as usize),
        };
        let mut attempts = Attempts::begin(&self.bucket, io).await?;
        loop {
            let part = match listed_size {
                Some(size) => Part::Range(tail_of(size)),
                None if asks_for_last_bytes => Part::Last(TAIL),
                None => Part::Nothing,
            };
            let failure = match self.get(part, &attempts).await {
                Ok(answer) => match self.take_probe(answer, &attempts).await {
                    Ok(tail) => return Ok(tail),
                    Err(failure) => failure,
                },
                // An empty object has no last bytes, and some servers take no such range. Each says so in its own way.
                Err(failure) if asks_for_last_bytes && objects_to_range(&failure, &attempts) => {
                    asks_for_last_bytes = false;
                    continue;
                }
                Err(failure) => failure,
            };
            attempts.retry(if listed_size.is_some() { failure.of_pinned() } else { failure }).await?;
        }
    }

    async fn take_probe(&self, first: Answer, attempts: &Attempts<'_>) -> Result<Option<Bytes>, Failure> {
        self.check_version(&first)?;
        let stored_size = first.size.or(self.version.get().map(|version| version.size));
        let mut answer = self.see_through_compression(first, attempts).await?;
        let mut len = if answer.may_be_compressed { answer.size } else { stored_size };
        let mut tail = None;
        if let Some(start) = answer.start {
            match self.read_to_end(&mut answer, attempts).await {
                Ok((bytes, length)) => {
                    let end = start.saturating_add(length);
                    if *len.get_or_insert(end) == end {
                        self.ignores_ranges.store(length > SMALL_OBJECT, Ordering::Relaxed);
                        tail = Some(bytes);
                    }
                }
                // With the length known, the tail is left to a download, which can be resumed.
                Err(failure) if failure.cause == Cause::Passing && len.is_some() => {}
                Err(failure) => return Err(failure),
            }
        }
        let len = len.ok_or_else(Failure::cut_short)?;
        let size = stored_size.unwrap_or(len);
        let version = ObjectVersion { size, ..answer.version() };
        if self.version.get_or_init(|| version).size != size {
            return Err(changed().into());
        }
        let is_compressed = answer.may_be_compressed && (answer.size.is_none() || len != size);
        if !is_compressed {
            self.check_version(&answer)?;
        }
        self.content.get_or_init(|| Content { len, is_compressed });
        Ok(tail.inspect(|tail| self.keep(tail)))
    }

    /// `first`, or in its place an answer with the whole file, if only that can tell the file's length.
    async fn see_through_compression(&self, mut first: Answer, attempts: &Attempts<'_>) -> Result<Answer, Failure> {
        let tells_nothing = first.start.is_none() && first.size.is_none();
        if first.start == Some(0) || !(first.may_be_compressed || tells_nothing) {
            first.decompress(attempts).await?;
            return Ok(first);
        }
        let mut whole = self.get(Part::All, attempts).await?;
        if !whole.has_tag_of(&first.version()) {
            return Err(changed().into());
        }
        whole.may_be_compressed |= first.may_be_compressed;
        whole.decompress(attempts).await?;
        let is_plain = whole.size.is_some() && whole.size == first.size;
        Ok(if is_plain { first } else { whole })
    }

    fn check_version(&self, answer: &Answer) -> Result<()> {
        if self.version.get().is_none_or(|version| answer.is_of(version)) { Ok(()) } else { Err(changed()) }
    }

    /// An answer whose body starts at or before `range` of the file.
    async fn get_range(&self, range: Range<u64>, attempts: &Attempts<'_>) -> Result<Answer, Failure> {
        if !self.is_compressed() {
            let answer = self.get(Part::Range(range), attempts).await?;
            self.check_version(&answer)?;
            return Ok(answer);
        }
        let mut answer = self.get(Part::All, attempts).await?;
        if self.version.get().is_some_and(|version| !answer.has_tag_of(version)) {
            return Err(changed().into());
        }
        answer.decompress(attempts).await?;
        Ok(answer)
    }

    fn is_compressed(&self) -> bool {
        self.content.get().is_some_and(|content| content.is_compressed)
    }

    /// Whether each request starts at the file's first byte, so that one is better than many.
    fn ignores_ranges(&self) -> bool {
        self.is_compressed() || self.ignores_ranges.load(Ordering::Relaxed)
    }

    /// The body's last bytes and its length. A server that ignores `Range` sends everything, which is all kept if
    /// the budget has room.
    async fn read_to_end(&self, answer: &mut Answer, attempts: &Attempts<'_>) -> Result<(Bytes, u64), Failure> {
        let mut share = Some(Share::empty(&self.bucket.shared.tails));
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
        let mut share = Share::empty(&self.bucket.shared.tails);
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
        let mut answer = self.get_range(range.clone(), attempts).await?;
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
        let count = if self.ignores_ranges() { 1 } else { length.div_ceil(MAX_REQUEST) };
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

fn tail_of(len: u64) -> Range<u64> {
    if len <= SMALL_OBJECT { 0..len } else { len - TAIL..len }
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
        let (_, tail) = self.source.clone().download_in_pieces(tail_of(self.len), io.clone()).await?;
        self.source.keep(&tail);
        Ok(self.tail.get_or_init(|| tail).clone())
    }

    pub async fn fetch(&self, ranges: &[Range<u64>], io: &Arc<IoCounters>) -> Result<RemoteFile> {
        let held = self.held_with_tail();
        let max_gap = if self.source.ignores_ranges() { u64::MAX } else { MAX_GAP };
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

    pub fn holds(&self, range: &Range<u64>) -> bool {
        self.held_with_tail().missing(std::slice::from_ref(range), 0).is_empty()
    }

    fn held_with_tail(&self) -> Held {
        self.held.with(self.tail.get().map(|tail| (self.len - tail.len() as u64, tail.clone())))
    }
}
