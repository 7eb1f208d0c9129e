//! Counting reads, for a scan's statistics.

use std::sync::atomic::{AtomicU64, Ordering};

/// What was really read. A positional read of a local file counts as a request.
#[derive(Default, Debug)]
pub(crate) struct IoCounters {
    pub bytes: AtomicU64,
    pub requests: AtomicU64,
    pub footers: AtomicU64,
}

impl IoCounters {
    pub(super) fn add(&self, requests: u64, bytes: usize) {
        self.requests.fetch_add(requests, Ordering::Relaxed);
        self.bytes.fetch_add(bytes as u64, Ordering::Relaxed);
    }
}
