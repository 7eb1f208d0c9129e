//! Running futures on a rayon pool, the earliest in scan order first.
//!
//! A task that waits, for the network or for the consumer, gives its thread up. So workers never block, and local
//! files, whose futures are always ready, pay nothing for it.

use std::collections::BTreeMap;
use std::panic::AssertUnwindSafe;
use std::pin::pin;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};
use std::task::{Context, Poll, Wake, Waker};
use std::thread::Thread;
use std::time::Duration;

use async_task::{Runnable, Task};
use futures::FutureExt;
use rayon::ThreadPool;

use super::cancel::{Cancellation, Stop, Watch, check_cancelled};
use super::lock::lock;
use super::shared::Shared;
use super::trace::Trace;
use crate::error::{Error, Result};

/// A job's place in scan order.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Position {
    pub file: usize,
    /// From 1. The job that opens the file has 0.
    pub row_group: usize,
    pub piece: usize,
}

impl Position {
    pub fn start_of(file: usize) -> Self {
        Self { file, ..Self::default() }
    }
}

/// The tasks of one call.
pub(crate) struct Executor {
    pool: Arc<ThreadPool>,
    ready: Mutex<Ready>,
    stop: Arc<Stop>,
    shared: Arc<Shared>,
    trace: Trace,
}

impl Drop for Executor {
    fn drop(&mut self) {
        self.shared.note_use();
    }
}

#[derive(Default)]
struct Ready {
    tasks: BTreeMap<(Position, u64), Runnable>,
    arrivals: u64,
}

/// Turns a panic, ours or a dependency's, into an error.
pub(crate) async fn catching_panics<T>(future: impl Future<Output = Result<T>>) -> Result<T> {
    AssertUnwindSafe(future).catch_unwind().await.unwrap_or_else(|panic| {
        let message = panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref::<&str>().copied());
        Err(Error::internal(message.unwrap_or("panic")))
    })
}

impl Executor {
    /// On `pool`, or else on so many threads of its own. With 0, it takes those that scans share.
    pub fn new(pool: Option<Arc<ThreadPool>>, threads: usize, cancellation: Option<Cancellation>) -> Result<Arc<Self>> {
        let (shared, stop) = (Shared::get(), Arc::new(Stop { cancellation, is_abandoned: false.into() }));
        let pool = pool.map_or_else(|| shared.threads(threads), Ok)?;
        Ok(Arc::new(Self { pool, ready: Mutex::default(), stop, shared, trace: Trace::of_new_call() }))
    }

    /// For a caller that waits for the tasks, and must wake when they are cancelled.
    pub fn watch(&self) -> Option<Watch> {
        self.stop.cancellation.as_ref().map(Cancellation::watch)
    }

    /// Stops its tasks in the midst of their work.
    pub fn abandon(&self) {
        self.stop.is_abandoned.store(true, Ordering::Relaxed);
    }

    pub fn threads(&self) -> usize {
        self.pool.current_num_threads()
    }

    /// Dropping the task stops it at its next wait.
    pub fn spawn<T: Send + 'static>(
        self: &Arc<Self>,
        position: Position,
        future: impl Future<Output = T> + Send + 'static,
    ) -> Task<T> {
        let executor = self.clone();
        let (runnable, task) = async_task::spawn(future, move |runnable| executor.schedule(position, runnable));
        runnable.schedule();
        task
    }

    fn schedule(self: &Arc<Self>, position: Position, runnable: Runnable) {
        let mut ready = lock(&self.ready);
        ready.arrivals += 1;
        let place = (position, ready.arrivals);
        ready.tasks.insert(place, runnable);
        drop(ready);
        let executor = self.clone();
        self.pool.spawn(move || _ = executor.run_earliest());
    }

    fn run_earliest(&self) -> bool {
        let earliest = lock(&self.ready).tasks.pop_first();
        earliest.map(|(_, runnable)| self.trace.around(|| self.stop.governing(|| runnable.run()))).is_some()
    }

    /// Waits for `future`. A caller on one of the pool's own threads works meanwhile, as it may be the only one.
    pub fn block_on<T>(&self, future: impl Future<Output = T>) -> T {
        struct Unpark(Thread);
        impl Wake for Unpark {
            fn wake(self: Arc<Self>) {
                self.0.unpark();
            }
        }
        let (mut future, waker) = (pin!(future), Waker::from(Arc::new(Unpark(std::thread::current()))));
        loop {
            match future.as_mut().poll(&mut Context::from_waker(&waker)) {
                Poll::Ready(output) => return output,
                Poll::Pending if self.pool.current_thread_index().is_none() => std::thread::park(),
                Poll::Pending if self.run_earliest() => {}
                Poll::Pending => std::thread::park_timeout(Duration::from_millis(1)),
            }
        }
    }

    /// Runs `future` on the pool and waits for it, or for a cancellation.
    pub fn run<T: Send + 'static>(
        self: &Arc<Self>,
        future: impl Future<Output = Result<T>> + Send + 'static,
    ) -> Result<T> {
        self.block_on(self.run_async(future))
    }

    /// Like [`Executor::run`], on any runtime. Dropping it stops the work.
    pub async fn run_async<T: Send + 'static>(
        self: &Arc<Self>,
        future: impl Future<Output = Result<T>> + Send + 'static,
    ) -> Result<T> {
        struct AbandonOnDrop<'a>(&'a Executor);
        impl Drop for AbandonOnDrop<'_> {
            fn drop(&mut self) {
                self.0.abandon();
            }
        }
        let (watch, mut task) = (self.watch(), self.spawn(Position::default(), catching_panics(future)));
        let unless_finished = AbandonOnDrop(self);
        let outcome = std::future::poll_fn(|context| {
            watch.as_ref().map_or(Ok(()), |watch| watch.check(context))?;
            task.poll_unpin(context)
        })
        .await;
        std::mem::forget(unless_finished);
        outcome
    }

    /// `work` for each of `0..count`, at most `at_once` at a time. It fails with the earliest error.
    pub async fn map<T, F>(
        self: &Arc<Self>,
        count: usize,
        at_once: usize,
        work: impl Fn(usize) -> F + Send + Sync + 'static,
    ) -> Result<Vec<T>>
    where
        T: Send + 'static,
        F: Future<Output = Result<T>> + Send,
    {
        let shared = Arc::new((work, AtomicUsize::new(0)));
        let worker = |_| {
            let shared = shared.clone();
            self.spawn(Position::default(), async move {
                let ((work, next), mut results) = (&*shared, Vec::new());
                for index in
                    std::iter::repeat_with(|| next.fetch_add(1, Ordering::Relaxed)).take_while(|&index| index < count)
                {
                    let result = catching_panics(async {
                        check_cancelled()?;
                        work(index).await
                    })
                    .await;
                    if result.is_err() {
                        next.store(count, Ordering::Relaxed);
                    }
                    results.push((index, result));
                    if results.len() % 256 == 0 {
                        yield_now().await;
                    }
                }
                results
            })
        };
        let mut results = Vec::with_capacity(count);
        for worker in (0..at_once.clamp(1, count.max(1))).map(worker).collect::<Vec<_>>() {
            results.extend(worker.await);
        }
        results.sort_by_key(|(index, _)| *index);
        results.into_iter().map(|(_, result)| result).collect()
    }
}

/// Gives the other users of a shared pool a turn.
async fn yield_now() {
    let mut yielded = false;
    std::future::poll_fn(|context| {
        if std::mem::replace(&mut yielded, true) {
            return Poll::Ready(());
        }
        context.waker().wake_by_ref();
        Poll::Pending
    })
    .await
}
