//! What the scans of a process share: a thread for each core, and memory that is used again. Both are let go once no
//! scan has wanted them for a while.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, OnceLock, Weak};
use std::time::Duration;

use rayon::{ThreadPool, ThreadPoolBuilder};
use unionscan_kernels::recycle::Keeper;

use crate::error::{Error, ErrorKind, Result};

/// They go when the scans leave them alone from one look to the next.
const BETWEEN_LOOKS: Duration = Duration::from_secs(5);

static LATEST: Mutex<Weak<Shared>> = Mutex::new(Weak::new());

pub(super) struct Shared {
    /// The child of a fork has none of its parent's threads.
    process: u32,
    threads: OnceLock<Arc<ThreadPool>>,
    was_used: AtomicBool,
    _memory: Keeper,
}

impl Shared {
    pub fn get() -> Arc<Self> {
        // In the child of a fork, a thread that is gone may hold the lock for good. So a scan only tries a few times.
        let mut latest = (0..100).find_map(|_| LATEST.try_lock().inspect_err(|_| std::thread::yield_now()).ok());
        let process = std::process::id();
        if let Some(shared) = latest.as_deref().and_then(Weak::upgrade).filter(|shared| shared.process == process) {
            return shared;
        }
        let shared =
            Arc::new(Self { process, threads: OnceLock::new(), was_used: true.into(), _memory: Keeper::start() });
        if let Some(latest) = &mut latest {
            **latest = Arc::downgrade(&shared);
            let kept = shared.clone();
            // Without this thread, they only last as long as the scans that use them.
            _ = std::thread::Builder::new().name("unionscan-idle".into()).spawn(|| kept.keep_until_idle());
        }
        shared
    }

    fn keep_until_idle(self: Arc<Self>) {
        while self.was_used.swap(false, Ordering::Relaxed) || Arc::strong_count(&self) > 1 {
            std::thread::sleep(BETWEEN_LOOKS);
        }
    }

    /// A scan's own threads or, for 0, the shared ones.
    pub fn threads(&self, count: usize) -> Result<Arc<ThreadPool>> {
        if count > 0 {
            return start(count);
        }
        if let Some(threads) = self.threads.get() {
            return Ok(threads.clone());
        }
        let started = start(std::thread::available_parallelism().map_or(1, usize::from))?;
        Ok(self.threads.get_or_init(|| started).clone())
    }

    /// When a scan ends.
    pub fn note_use(&self) {
        self.was_used.store(true, Ordering::Relaxed);
    }
}

fn start(threads: usize) -> Result<Arc<ThreadPool>> {
    // The stack has room for the deepest schema and filter that the limits allow.
    let builder = ThreadPoolBuilder::new().num_threads(threads.min(1024)).stack_size(32 << 20);
    let failed = |error| {
        Error::new(ErrorKind::Io, format!("cannot start {threads} threads: {error}. Ask for fewer with --threads"))
    };
    builder.thread_name(|index| format!("unionscan-{index}")).build().map(Arc::new).map_err(failed)
}
