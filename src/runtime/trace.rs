//! Spans for the `tracing` crate. Without that feature they are nothing.

/// Runs a future in a span: `traced!(future, DEBUG, "name", field = value)`.
macro_rules! traced {
    ($future:expr, $level:ident, $($span:tt)+) => {{
        #[cfg(feature = "tracing")]
        let span = tracing::span!(target: "unionscan", tracing::Level::$level, $($span)+);
        let future = $future;
        #[cfg(feature = "tracing")]
        let future = tracing::Instrument::instrument(future, span);
        future
    }};
}

pub(crate) use traced;

/// Puts the tasks of one call below its caller's span, on whichever thread they run.
pub(super) struct Trace {
    #[cfg(feature = "tracing")]
    of_caller: (tracing::Dispatch, tracing::Span),
}

impl Trace {
    pub fn of_new_call() -> Self {
        Self {
            #[cfg(feature = "tracing")]
            of_caller: (
                tracing::dispatcher::get_default(Clone::clone),
                tracing::info_span!(target: "unionscan", "unionscan"),
            ),
        }
    }

    pub fn around<T>(&self, task: impl FnOnce() -> T) -> T {
        #[cfg(feature = "tracing")]
        let _entered = (tracing::dispatcher::set_default(&self.of_caller.0), self.of_caller.1.enter());
        task()
    }
}
