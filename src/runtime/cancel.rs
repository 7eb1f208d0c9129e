//! Stopping a scan from another thread.

use std::cell::RefCell;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, Weak};
use std::task::Context;

use futures::task::AtomicWaker;

use super::lock::lock;
use crate::error::{Error, ErrorKind, Result};

/// Stops scans from another thread, also while they list files or wait for a batch. Clones share one state.
///
/// Dropping a scan's [`Batches`](crate::Batches) stops it too, so this is only for calls that block.
///
/// ```
/// use unionscan::{Cancellation, ErrorKind, Scan};
///
/// let cancellation = Cancellation::new();
/// let scan = Scan::new(["data/flights"]).cancel_on(cancellation.clone());
/// cancellation.cancel(); // From any thread, at any time.
/// assert_eq!(scan.count().unwrap_err().kind(), ErrorKind::Cancelled);
/// ```
#[derive(Clone, Debug, Default)]
pub struct Cancellation(Arc<State>);

#[derive(Debug, Default)]
struct State {
    cancelled: AtomicBool,
    waiting: Mutex<Vec<Weak<AtomicWaker>>>,
}

impl Cancellation {
    /// One that is not cancelled yet.
    pub fn new() -> Self {
        Self::default()
    }

    /// Makes every call that was given this fail with [`ErrorKind::Cancelled`], now or whenever it starts.
    pub fn cancel(&self) {
        self.0.cancelled.store(true, Ordering::SeqCst);
        lock(&self.0.waiting).iter().filter_map(Weak::upgrade).for_each(|waker| waker.wake());
    }

    pub(super) fn watch(&self) -> Watch {
        let (waker, mut waiting) = (Arc::new(AtomicWaker::new()), lock(&self.0.waiting));
        waiting.retain(|waker| waker.strong_count() > 0);
        waiting.push(Arc::downgrade(&waker));
        Watch { state: self.0.clone(), waker }
    }
}

pub(crate) struct Watch {
    state: Arc<State>,
    waker: Arc<AtomicWaker>,
}

impl Watch {
    /// Fails if the scan is cancelled, and otherwise wakes the caller once it is.
    pub fn check(&self, context: &Context<'_>) -> Result<()> {
        self.waker.register(context.waker());
        if self.state.cancelled.load(Ordering::SeqCst) { Err(cancelled()) } else { Ok(()) }
    }
}

/// Why the tasks of one call should stop: its caller has cancelled it, or has gone.
pub(super) struct Stop {
    pub cancellation: Option<Cancellation>,
    pub is_abandoned: AtomicBool,
}

thread_local! {
    /// Of the task that this thread is running.
    static CURRENT: RefCell<Option<Arc<Stop>>> = const { RefCell::new(None) };
}

impl Stop {
    /// Runs `task` so that [`check_cancelled`] within it hears of this.
    pub fn governing<T>(self: &Arc<Self>, task: impl FnOnce() -> T) -> T {
        let outer = CURRENT.replace(Some(self.clone()));
        let outcome = task();
        CURRENT.set(outer);
        outcome
    }

    fn is_due(&self) -> bool {
        self.is_abandoned.load(Ordering::Relaxed)
            || self.cancellation.as_ref().is_some_and(|own| own.0.cancelled.load(Ordering::Relaxed))
    }
}

/// Makes `work` a part of the running task, although another thread may run it in the midst of another scan's.
pub(crate) fn on_any_thread<A, T>(work: impl Fn(A) -> T) -> impl Fn(A) -> T {
    let stop = CURRENT.with_borrow(Clone::clone);
    move |argument| match &stop {
        Some(stop) => stop.governing(|| work(argument)),
        None => work(argument),
    }
}

/// Fails if nobody wants the outcome of the running task any more. Every loop that grows with the input calls it, as a
/// task that never waits cannot be stopped in any other way.
pub(crate) fn check_cancelled() -> Result<()> {
    if CURRENT.with_borrow(|stop| stop.as_ref().is_some_and(|stop| stop.is_due())) { Err(cancelled()) } else { Ok(()) }
}

fn cancelled() -> Error {
    Error::new(ErrorKind::Cancelled, "the scan was cancelled")
}

#[cfg(test)]
mod tests {
    use std::sync::mpsc::channel;

    use super::*;
    use crate::runtime::{Executor, Position};

    #[test]
    fn a_task_that_never_waits_hears_that_it_is_cancelled_or_abandoned() {
        for is_cancelled in [true, false] {
            let (cancellation, (started, has_started)) = (Cancellation::new(), channel());
            let executor = Executor::new(None, 1, Some(cancellation.clone())).unwrap();
            let task = executor.spawn(Position::default(), async move {
                started.send(check_cancelled().is_ok()).unwrap();
                std::iter::repeat_with(check_cancelled).find_map(Result::err)
            });
            assert!(has_started.recv().unwrap());
            if is_cancelled {
                cancellation.cancel()
            } else {
                executor.abandon()
            }
            assert_eq!(executor.block_on(task).unwrap().kind(), ErrorKind::Cancelled);
            assert!(check_cancelled().is_ok());
        }
    }
}
