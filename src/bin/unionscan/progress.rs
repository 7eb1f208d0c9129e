//! A line on stderr that shows how far a long scan or index has come.

use std::io;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use unicode_width::UnicodeWidthStr;
use unionscan::Progress;

use crate::terminal::{self, Screen, byte_size, clip, counted, grouped};

const QUIET_START: Duration = Duration::from_millis(500);
const TICK: Duration = Duration::from_millis(100);
const BAR_CELLS: usize = 20;
const CLEAR_LINE: &str = "\r\x1b[K";

enum Work {
    Scan(Progress),
    /// The files that have been read, and all that will be.
    Index(Arc<[AtomicU64; 2]>),
}

/// Draws only on a terminal, and erases its line when dropped.
pub struct ProgressBar(Option<(Sender<Work>, JoinHandle<()>)>);

impl ProgressBar {
    pub fn start() -> Self {
        let screen = Screen::of(&io::stderr());
        if !screen.is_terminal() || terminal::is_dumb() || terminal::is_quiet() {
            return Self(None);
        }
        let (sender, receiver) = mpsc::channel();
        Self(thread::Builder::new().spawn(move || draw(&receiver, screen)).ok().map(|thread| (sender, thread)))
    }

    /// Shows the time that passes while `work` runs.
    pub fn during<T>(work: impl FnOnce() -> T) -> T {
        let _bar = Self::start();
        work()
    }

    pub fn follow(&self, progress: Progress) {
        self.show(Work::Scan(progress));
    }

    /// Follows the counts that the result is called with.
    pub fn count_files(&self) -> impl Fn(u64, u64) + use<> {
        let counts = Arc::<[AtomicU64; 2]>::default();
        self.show(Work::Index(counts.clone()));
        move |done, files| counts.iter().zip([done, files]).for_each(|(count, new)| count.store(new, Relaxed))
    }

    fn show(&self, work: Work) {
        if let Some((sender, _)) = &self.0 {
            let _ = sender.send(work);
        }
    }
}

impl Drop for ProgressBar {
    fn drop(&mut self) {
        if let Some((sender, thread)) = self.0.take() {
            drop(sender);
            let _ = thread.join();
        }
    }
}

fn draw(updates: &Receiver<Work>, screen: Screen) {
    let started = Instant::now();
    let (mut progress, mut previous, mut drawn) = (None, String::new(), false);
    loop {
        match updates.recv_timeout(TICK) {
            Ok(update) => progress = Some(update),
            Err(RecvTimeoutError::Timeout) => {}
            Err(RecvTimeoutError::Disconnected) => break,
        }
        let line = progress.as_ref().and_then(|work| describe(work, screen));
        let line = line.unwrap_or_else(|| format!("reading… {:.1} s", started.elapsed().as_secs_f64()));
        // A scan that stands still may be waiting on a pager, whose screen is best left alone.
        if line != previous && started.elapsed() >= QUIET_START {
            terminal::to_stderr(&format!("{CLEAR_LINE}{line}"));
            drawn = true;
        }
        previous = line;
    }
    if drawn {
        terminal::to_stderr(CLEAR_LINE);
    }
}

/// `None` while there is nothing to count.
fn describe(work: &Work, screen: Screen) -> Option<String> {
    let (done, files, more) = match work {
        Work::Scan(progress) => {
            let stats = progress.stats();
            let (rows, bytes) = (counted(stats.rows_returned(), "row"), byte_size(stats.bytes_read()));
            (progress.files_done(), stats.files(), format!(", {bytes} read, {rows} returned"))
        }
        Work::Index(counts) => {
            let [done, files] = counts.each_ref().map(|count| count.load(Relaxed));
            (files > 0).then(|| (done, files, " indexed".into()))?
        }
    };
    let counts = format!("{} of {}{more}", grouped(done), counted(files, "file"));
    // A line that wraps could not be erased.
    let room = screen.width.unwrap_or(0).saturating_sub(1);
    Some(match counts.width() + BAR_CELLS < room {
        true => format!("{} {counts}", screen.bar(done, files, BAR_CELLS)),
        false => clip(&counts, room).into_owned(),
    })
}
