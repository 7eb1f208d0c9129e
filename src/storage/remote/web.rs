//! Requests to a plain web server.
//!
//! `object_store`'s own HTTP store re-encodes the URL, which breaks a signature, and refuses a server that ignores
//! `Range`. This uses its client directly.

use base64::Engine;
use futures::{StreamExt, TryStreamExt};
use http::header::{ACCEPT_RANGES, AUTHORIZATION, CONTENT_LENGTH, CONTENT_RANGE, ETAG, IF_MATCH, LAST_MODIFIED, RANGE};
use http::{Request, StatusCode};
use object_store::client::{HttpClient, HttpRequest, HttpRequestBody};

use super::address::Service;
use super::bucket::{Answer, Get, Part};
use super::failure::{Cause, Failure};
use super::retry::Attempts;
use super::transport::Outcome;
use crate::storage::names;
use crate::{Error, ErrorKind};

/// Up to this size, reading an unwanted whole file is quicker than asking again.
const CHEAP_DOWNLOAD: u64 = 1 << 20;

pub(super) async fn get(client: &HttpClient, get: &Get<'_>, attempts: &Attempts<'_>) -> Result<Answer, Failure> {
    let mut request = request(&attempts.bucket.root, get)
        .ok_or_else(|| Error::new(ErrorKind::InvalidArgument, "this is not a valid URL"))?;
    *request.extensions_mut() = attempts.trace.extensions();
    let (head, body) = attempts.send(client.execute(request)).await?.into_parts();
    if let Outcome::Refused(refusal) = attempts.trace.outcome() {
        return Err(Failure::of_refusal(&refusal, &Service::Web));
    }
    let header = |name| head.headers.get(name).and_then(|value| value.to_str().ok());
    let (start, size) = if head.status == StatusCode::PARTIAL_CONTENT {
        let unusable = || Failure::new(Cause::Lasting, ErrorKind::Io, "the server sent no usable Content-Range");
        let (start, size) = header(CONTENT_RANGE).and_then(parse_content_range).ok_or_else(unusable)?;
        (Some(start), size)
    } else {
        let size = header(CONTENT_LENGTH).and_then(|length| length.parse().ok());
        // Some servers, Azure's for one, serve every range but the last bytes.
        let can_ask_again = header(ACCEPT_RANGES) == Some("bytes") && !matches!(get.part, Part::Range(_));
        (if can_ask_again && size > Some(CHEAP_DOWNLOAD) { None } else { Some(0) }, size)
    };
    let modified = header(LAST_MODIFIED).and_then(|time| jiff::fmt::rfc2822::parse(time).ok());
    let modified_seconds = modified.map(|time| time.timestamp().as_second());
    let (etag, body) = (header(ETAG).map(String::from), body.bytes_stream().err_into().boxed());
    Ok(Answer { size, etag, modified_seconds, start, body })
}

/// Always a GET, as a signed URL allows no other method.
fn request(root: &str, Get { key, credentials, part, etag }: &Get<'_>) -> Option<HttpRequest> {
    let mut url = url::Url::parse(&format!("{root}/{key}")).ok()?;
    url.set_query(credentials.and_then(|credentials| credentials.query.as_deref()));
    let mut request = Request::get(url.as_str());
    if let Some(user) = credentials.and_then(|credentials| credentials.user.as_deref()) {
        let pair = names::decode(user) + if user.contains(':') { "" } else { ":" };
        request = request.header(AUTHORIZATION, format!("Basic {}", base64::prelude::BASE64_STANDARD.encode(pair)));
    }
    match part {
        Part::Range(range) => request = request.header(RANGE, format!("bytes={}-{}", range.start, range.end - 1)),
        Part::Last(count) => request = request.header(RANGE, format!("bytes=-{count}")),
        Part::Nothing => {}
    }
    if let Some(etag) = etag {
        request = request.header(IF_MATCH, *etag);
    }
    request.body(HttpRequestBody::empty()).ok()
}

/// The start and the file's size in `bytes 10-19/100`.
fn parse_content_range(text: &str) -> Option<(u64, Option<u64>)> {
    let (range, size) = text.trim().strip_prefix("bytes ")?.split_once('/')?;
    Some((range.split_once('-')?.0.parse().ok()?, size.parse().ok()))
}
