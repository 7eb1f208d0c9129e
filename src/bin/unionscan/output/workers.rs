//! The threads that format and encode. Turning values into text or pages costs more than decoding them.

use std::cell::OnceCell;
use std::io;
use std::num::NonZeroUsize;

use rayon::{ThreadPool, ThreadPoolBuilder};

use super::sink::STACK_BYTES;

pub struct Workers {
    pub count: usize,
    /// Started by the first work, which a short output does not have.
    pool: OnceCell<ThreadPool>,
}

impl Workers {
    pub fn new(threads: Option<NonZeroUsize>) -> Self {
        let count = threads.or_else(|| std::thread::available_parallelism().ok()).map_or(1, usize::from).min(1024);
        Self { count, pool: OnceCell::new() }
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
