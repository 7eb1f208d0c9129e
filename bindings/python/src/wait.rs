//! Waiting without the GIL, and without missing Ctrl-C.

use std::pin::pin;
use std::sync::Arc;
use std::task::{Context, Poll, Wake, Waker};
use std::thread::{self, JoinHandle, Thread};
use std::time::{Duration, Instant};

use futures::channel::oneshot;
use pyo3::exceptions::PyRuntimeError;
use pyo3::prelude::*;
use unionscan::Cancellation;

use crate::report::exception;

const SIGNAL_INTERVAL: Duration = Duration::from_millis(50);

/// The library's own threads have as much, for the deepest schema and filter.
const STACK_SIZE: usize = 32 << 20;

struct Unpark(Thread);

impl Wake for Unpark {
    fn wake(self: Arc<Self>) {
        self.0.unpark();
    }
}

/// Fails with whatever a signal handler raises.
pub fn wait<T: Send>(py: Python<'_>, future: impl Future<Output = T> + Send) -> PyResult<T> {
    let (mut future, waker) = (pin!(future), Waker::from(Arc::new(Unpark(thread::current()))));
    loop {
        py.check_signals()?;
        let deadline = Instant::now() + SIGNAL_INTERVAL;
        let poll = py.detach(|| {
            loop {
                let poll = future.as_mut().poll(&mut Context::from_waker(&waker));
                match deadline.checked_duration_since(Instant::now()) {
                    Some(time_left) if poll.is_pending() => thread::park_timeout(time_left),
                    _ => return poll,
                }
            }
        });
        if let Poll::Ready(output) = poll {
            return Ok(output);
        }
    }
}

/// Makes a blocking call on a thread of its own, since only the caller's may run signal handlers.
pub fn call<T: Send + 'static>(
    py: Python<'_>,
    blocking: impl FnOnce(Cancellation) -> unionscan::Result<T> + Send + 'static,
) -> PyResult<T> {
    call_then(py, blocking, drop)
}

/// Like [`call`]. After Ctrl-C it waits for the call to stop, which has files to remove.
pub fn call_to_its_end<T: Send + 'static>(
    py: Python<'_>,
    blocking: impl FnOnce(Cancellation) -> unionscan::Result<T> + Send + 'static,
) -> PyResult<T> {
    call_then(py, blocking, |thread| py.detach(|| drop(thread.join())))
}

fn call_then<T: Send + 'static>(
    py: Python<'_>,
    blocking: impl FnOnce(Cancellation) -> unionscan::Result<T> + Send + 'static,
    once_cancelled: impl FnOnce(JoinHandle<()>),
) -> PyResult<T> {
    let ((sender, receiver), cancellation) = (oneshot::channel(), Cancellation::new());
    let given = cancellation.clone();
    let thread = thread::Builder::new().stack_size(STACK_SIZE).spawn(move || drop(sender.send(blocking(given))))?;
    let outcome = wait(py, receiver).inspect_err(|_| {
        cancellation.cancel();
        once_cancelled(thread);
    })?;
    outcome.map_err(|_| PyRuntimeError::new_err("unionscan failed unexpectedly"))?.map_err(exception)
}
