//! How long to wait for a request, and when to try it again.

use std::hash::{BuildHasher, RandomState};
use std::time::Duration;

use tokio::sync::OwnedSemaphorePermit;
use tokio::time::Instant;

use super::address::Service;
use super::bucket::Bucket;
use super::failure::{Cause, Failure};
use super::transport::Trace;
use crate::error::{Error, ErrorKind, Result};
use crate::storage::counters::IoCounters;

const FIRST_PAUSE: Duration = Duration::from_millis(25);
const LONGEST_PAUSE: Duration = Duration::from_secs(2);
/// The pauses between this many attempts add up to between 4 and 10 seconds.
const MAX_ATTEMPTS: u32 = 11;
const MAX_ATTEMPTS_WITHOUT_CREDENTIALS: u32 = 3;
/// How many seconds of silence end an attempt, after no stall, one stall and so on.
const SILENCE_SECONDS: [u64; 4] = [5, 7, 15, 30];
/// A caller's store may be retrying on its own behind the silence.
const GIVEN_STORE_SILENCE: Duration = Duration::from_secs(60);
/// An endpoint that has never answered is most likely wrong, and its user is waiting to hear so.
const FIRST_CONTACT: Duration = Duration::from_secs(13);

/// The attempts at one request. It holds one of the storage's turns throughout, so failures slow the others down.
pub(super) struct Attempts<'a> {
    pub bucket: &'a Bucket,
    pub io: &'a IoCounters,
    /// Of the current attempt.
    pub trace: Trace,
    /// Since the last progress.
    failures: u32,
    stalls: usize,
    /// All stalls so far, as a server that was slow once will be again.
    patience: usize,
    started: Instant,
    _turn: OwnedSemaphorePermit,
}

impl<'a> Attempts<'a> {
    pub async fn begin(bucket: &'a Bucket, io: &'a IoCounters) -> Result<Self> {
        let shared = &bucket.shared;
        let turns = shared.turns.get_or_make(|| Ok::<_, Error>(tokio::sync::Semaphore::new(shared.max_requests)))?;
        let turn = turns.acquire_owned().await.map_err(|error| Error::new(ErrorKind::Io, error.to_string()))?;
        Ok(Self {
            bucket,
            io,
            trace: Trace::default(),
            failures: 0,
            stalls: 0,
            patience: 0,
            started: Instant::now(),
            _turn: turn,
        })
    }

    /// Counts a request, and awaits the start of its answer.
    pub async fn send<T, E>(&self, request: impl Future<Output = Result<T, E>>) -> Result<T, Failure>
    where
        E: std::error::Error + 'static,
    {
        self.io.add(1, 0);
        let answer = self.wait(request).await?.map_err(|error| self.explain(&error))?;
        self.bucket.note_answer();
        Ok(answer)
    }

    /// Awaits one step of an answer.
    pub async fn wait<T>(&self, step: impl Future<Output = T>) -> Result<T, Failure> {
        self.wait_longer(Duration::ZERO, step).await
    }

    /// For a step that keeps the server silent for up to `more`.
    pub async fn wait_longer<T>(&self, more: Duration, step: impl Future<Output = T>) -> Result<T, Failure> {
        let silence = self.allowed_silence().saturating_add(more);
        tokio::time::timeout(silence, step).await.map_err(|_| Failure::stalled(self.trace.outcome()))
    }

    pub fn explain(&self, error: &(dyn std::error::Error + 'static)) -> Failure {
        Failure::of_request(&self.bucket.service, &self.bucket.shared.settings, error, self.trace.outcome())
    }

    /// Forgets the failures so far, as an attempt has brought bytes that need not be fetched again.
    pub fn note_progress(&mut self) {
        (self.failures, self.stalls) = (0, 0);
    }

    /// Returns when the next attempt is due, or gives the failure back if there is to be none.
    pub async fn retry(&mut self, failure: Failure) -> Result<(), Failure> {
        self.failures += 1;
        if failure.cause == Cause::Stalled {
            self.stalls += 1;
            self.patience = (self.patience + 1).min(SILENCE_SECONDS.len() - 1);
        }
        let pause = self.pause();
        let has_time = self.first_contact_left().is_none_or(|left| left > pause + Duration::from_secs(1));
        let goes_on = match &failure.cause {
            Cause::Passing | Cause::Stalled => self.failures < MAX_ATTEMPTS && self.stalls < SILENCE_SECONDS.len(),
            Cause::NoCredentials => self.failures < MAX_ATTEMPTS_WITHOUT_CREDENTIALS,
            Cause::WrongRegion(region) => self.failures < 3 && self.bucket.move_to_region(region)?,
            Cause::NoObject | Cause::Range | Cause::Lasting => false,
        };
        if !(goes_on && has_time) {
            return Err(failure);
        }
        tokio::time::sleep(pause).await;
        self.trace = Trace::default();
        Ok(())
    }

    /// Doubles with each failure. Its random part keeps requests that failed together from returning together.
    fn pause(&self) -> Duration {
        let full = FIRST_PAUSE.saturating_mul(1 << (self.failures - 1)).min(LONGEST_PAUSE);
        full.mul_f64(0.5 + (RandomState::new().hash_one(()) % 512) as f64 / 1024.0)
    }

    fn allowed_silence(&self) -> Duration {
        if let Some(chosen) = self.bucket.shared.settings.read_timeout {
            return chosen;
        }
        if matches!(self.bucket.service, Service::Given(_)) {
            return GIVEN_STORE_SILENCE;
        }
        let usual = Duration::from_secs(SILENCE_SECONDS[self.patience]);
        self.first_contact_left().map_or(usual, |left| left.min(usual))
    }

    fn first_contact_left(&self) -> Option<Duration> {
        let applies = !self.bucket.has_answered() && self.bucket.shared.settings.read_timeout.is_none();
        applies.then(|| FIRST_CONTACT.saturating_sub(self.started.elapsed()))
    }
}
