//! Ending in good order at Ctrl-C, for work that would leave files behind.

use unionscan::Cancellation;

#[cfg(unix)]
pub use unix::Interrupt;

#[cfg(unix)]
mod unix {
    use std::sync::Arc;
    use std::sync::atomic::{AtomicUsize, Ordering};
    use std::thread;
    use std::time::Duration;

    use signal_hook::consts::{SIGINT, SIGTERM};

    use super::Cancellation;

    /// Holds the signal that has come, or 0.
    pub struct Interrupt(Arc<AtomicUsize>);

    impl Interrupt {
        pub fn cancelling(cancellation: Cancellation) -> Self {
            let caught = Arc::<AtomicUsize>::default();
            let watched = caught.clone();
            let watch = move || {
                while watched.load(Ordering::Relaxed) == 0 {
                    thread::sleep(Duration::from_millis(50));
                }
                cancellation.cancel();
            };
            if thread::Builder::new().spawn(watch).is_ok() {
                for signal in [SIGINT, SIGTERM] {
                    _ = signal_hook::flag::register_usize(signal, caught.clone(), signal as usize);
                }
            }
            Self(caught)
        }

        /// Ends the process as the signal would have, if one has come.
        pub fn pass_on(self) {
            if let signal @ 1.. = self.0.load(Ordering::Relaxed) {
                _ = signal_hook::low_level::emulate_default_handler(signal as i32);
            }
        }
    }
}

#[cfg(not(unix))]
pub struct Interrupt;

#[cfg(not(unix))]
impl Interrupt {
    pub fn cancelling(_: Cancellation) -> Self {
        Self
    }

    pub fn pass_on(self) {}
}
