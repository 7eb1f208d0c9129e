//! The threads that format and encode. Turning values into text or pages costs more than decoding them.

use std::io;
use std::sync::{Arc, OnceLock};

use rayon::{ThreadPool, ThreadPoolBuilder};

/// The stack that a thread needs to write the deepest schema that the limits allow.
const STACK_BYTES: usize = 64 << 20;

/// Clones share the threads.
#[derive(Clone)]
pub struct Workers {
    pub count: usize,
    /// Started by the first work, which a short output does not have.
    pool: Arc<OnceLock<ThreadPool>>,
}

impl Workers {
    /// With 0, one for each core.
    pub fn new(threads: usize) -> Self {
        let count = if threads > 0 { threads } else { std::thread::available_parallelism().map_or(1, usize::from) };
        Self { count: count.min(1024), pool: Arc::default() }
    }

    /// Whether the caller is one of them, and so must not wait for the others.
    pub fn include_caller(&self) -> bool {
        self.pool.get().is_some_and(|pool| pool.current_thread_index().is_some())
    }

    pub fn pool(&self) -> io::Result<&ThreadPool> {
        if let Some(pool) = self.pool.get() {
            return Ok(pool);
        }
        let pool =
            ThreadPoolBuilder::new().num_threads(self.count).stack_size(STACK_BYTES).build().map_err(|error| {
                io::Error::other(format!("cannot start {} threads: {error}. Ask for fewer with --threads", self.count))
            })?;
        Ok(self.pool.get_or_init(|| pool))
    }
}
