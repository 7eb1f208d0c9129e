//! Making a table's index, and keeping it up to date.
//!
//! A [`survey`] holds the listing against the index. An [`update`] reads the [`facts`] of the files that differ, and the
//! [`values`] of the chosen columns, and then has the result [`publish`]ed.

mod facts;
mod publish;
mod report;
mod survey;
mod update;
mod values;

use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use crate::error::{Error, ErrorKind, Result};
use crate::options::Options;
use crate::runtime::{Cancellation, Executor};
use crate::schema::{Renames, fold_case};
use crate::stats::Counters;
use crate::storage::Storage;
use crate::table_file;
use update::{Attempt, OnProgress, Request};

pub use report::IndexReport;

/// The index of one table: what its files' footers say, stored beside them, so that a scan opens only those that matter.
///
/// Scans find it by themselves, and it never changes their rows. A file that has changed since is read as without it.
///
/// ```
/// use unionscan::{Index, Options, Scan};
///
/// let folder = tempfile::tempdir().unwrap();
/// let options = Options::new().index(folder.path()); // Or else it goes to `data/flights/_unionscan`.
/// let report = Index::with_options("data/flights", options.clone()).column("dest").update()?;
/// assert_eq!(report.files(), 12);
///
/// let count = Scan::with_options(["data/flights"], options).filter("dest = 'LEX'".parse()?).count_with_stats()?;
/// assert_eq!((count.rows(), count.stats().footers_read()), (1, 1));
/// # Ok::<(), unionscan::Error>(())
/// ```
#[derive(Clone)]
pub struct Index {
    path: PathBuf,
    options: Options,
    columns: Vec<String>,
    cancellation: Option<Cancellation>,
    on_progress: OnProgress,
}

impl Index {
    /// That of a directory, of a prefix in a bucket, or of a table file's one path. This does no I/O.
    pub fn new(path: impl AsRef<Path>) -> Self {
        Self::with_options(path, Options::new())
    }

    /// Of `options`, only [`Options::index`], storage, threads, limits and `raw_files` count, and the renames of
    /// a [column](Index::column). An index has the files' own facts, so it serves scans with any others.
    pub fn with_options(path: impl AsRef<Path>, options: Options) -> Self {
        let (path, on_progress) = (path.as_ref().into(), Arc::new(|_, _| ()));
        Self { path, options, columns: Vec::new(), cancellation: None, on_progress }
    }

    /// Also reads the values of this column, struct field or list, for their true bounds and for a filter that finds the row
    /// groups with some value. The index keeps the columns that it was given before.
    pub fn column(mut self, name: impl Into<String>) -> Self {
        self.columns.push(name.into());
        self
    }

    /// Lets another thread stop the work. The index then stays as it was.
    pub fn cancel_on(self, cancellation: Cancellation) -> Self {
        Self { cancellation: Some(cancellation), ..self }
    }

    /// Calls `report`, from any thread, with the files that an update has read so far and all that it has to read.
    pub fn on_progress(self, report: impl Fn(u64, u64) + Send + Sync + 'static) -> Self {
        Self { on_progress: Arc::new(report), ..self }
    }

    /// Makes the index, or brings it up to date by reading the new and the changed files. It waits for another update of
    /// the same index. A file that cannot be read gets a warning, and is left for scans to open.
    pub fn update(&self) -> Result<IndexReport> {
        const MOST_RACES_LOST: u32 = 8;
        let executor = self.options.executor(self.cancellation.clone())?;
        let (mut pause, mut races_lost) = (Duration::from_millis(20), 0);
        while races_lost < MOST_RACES_LOST {
            match executor.run(update::attempt(self.request(&executor)?, executor.clone()))? {
                Attempt::Done(report) => return Ok(report),
                Attempt::Locked => {}
                Attempt::Overtaken => races_lost += 1,
            }
            // Not on the pool, whose threads the other update may need.
            std::thread::sleep(pause);
            pause = Duration::from_secs(1).min(pause * 2);
        }
        let error =
            Error::new(ErrorKind::Changed, "other updates keep replacing the index").with_fix("Run one at a time");
        Err(error.in_file(&Storage::display(&self.path)))
    }

    /// How the files differ from the index. It lists them and checks the index's checksums, and opens no data file. It fails
    /// if there is no index.
    pub fn status(&self) -> Result<IndexReport> {
        let executor = self.options.executor(self.cancellation.clone())?;
        executor.run(update::status(self.request(&executor)?, executor.clone()))
    }

    fn request(&self, executor: &Arc<Executor>) -> Result<Request> {
        let (paths, options) = (vec![self.path.clone()], self.options.clone());
        let table = executor.run(async move { table_file::expanded(paths, options, &Counters::default()).await })?;
        let Ok([path]) = <[_; 1]>::try_from(table.paths) else {
            let message = "an index is of one directory, and this table file has several paths. Index each of them";
            return Err(Error::new(ErrorKind::InvalidArgument, message).in_file(&Storage::display(&self.path)));
        };
        // An index knows a column by its name in each file.
        let renames = Renames::new(&table.options.renames, false)?;
        let old_names = table.options.renames.iter().map(|(old, _)| old);
        let is_asked_for = |name: &str| self.columns.iter().any(|own| fold_case(own) == fold_case(name));
        let renamed: Vec<String> = old_names
            .filter(|old| is_asked_for(renames.latest(old)))
            .flat_map(|old| [old.clone(), renames.latest(old).into()])
            .collect();
        Ok(Request {
            path,
            options: table.options.for_reading().use_index(true),
            columns: [&self.columns[..], &renamed].concat(),
            renamed,
            on_progress: self.on_progress.clone(),
        })
    }
}

impl fmt::Debug for Index {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let path = Storage::display(&self.path);
        f.debug_struct("Index").field("path", &path).field("columns", &self.columns).finish_non_exhaustive()
    }
}
