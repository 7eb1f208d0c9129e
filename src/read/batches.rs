//! A running scan, as an iterator or a stream.

use std::fmt;
use std::pin::Pin;
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::task::{Context, Poll, ready};

use arrow::array::{RecordBatch, RecordBatchIterator, RecordBatchReader};
use arrow::datatypes::SchemaRef;
use arrow::error::ArrowError;
use async_task::Task;
use futures::{FutureExt, Stream, StreamExt};

use super::delivery::Delivery;
use super::work;
use crate::error::{Error, Result};
use crate::plan::Query;
use crate::runtime::{Executor, Position, Watch, catching_panics};
use crate::stats::{Counters, Stats};
use crate::warning::Warning;

/// A running scan's batches, for async code. It ends after an error, and dropping it stops the work.
///
/// ```
/// use futures::TryStreamExt;
///
/// # async fn example() -> unionscan::Result<()> {
/// let mut stream = unionscan::Scan::new(["data/flights"]).limit(10).stream();
/// while let Some(batch) = stream.try_next().await? {
///     println!("{} rows", batch.num_rows());
/// }
/// # Ok(()) }
/// ```
pub struct BatchStream {
    phase: Phase,
    /// Once it has opened, or failed to.
    schema: Option<Result<SchemaRef>>,
    watch: Option<Watch>,
    counters: Arc<Counters>,
}

enum Phase {
    Opening(Arc<Executor>, Task<Result<Box<Delivery>>>),
    Running(Arc<Executor>, Box<Delivery>),
    Ended(Option<Error>),
}

impl BatchStream {
    /// `bind` lists the files and binds the request to their table.
    pub(crate) fn new<F: Future<Output = Result<Arc<Query>>> + Send>(
        executor: Result<Arc<Executor>>,
        bind: impl FnOnce(Arc<Executor>, Arc<Counters>) -> F + Send + 'static,
    ) -> Self {
        let counters = Arc::<Counters>::default();
        let watch = executor.as_ref().ok().and_then(|executor| executor.watch());
        let phase = match executor {
            Err(error) => Phase::Ended(Some(error)),
            Ok(executor) => {
                let (own, counters) = (executor.clone(), counters.clone());
                let open = async move {
                    let query = bind(own.clone(), counters).await?;
                    Ok(Box::new(Delivery::new(query.clone(), work::start(query, own).await?)))
                };
                Phase::Opening(executor.clone(), executor.spawn(Position::default(), catching_panics(open)))
            }
        };
        Self { phase, schema: None, watch, counters }
    }

    /// The schema of every batch, as soon as it is known. It takes no batch, and fails if the scan cannot start.
    pub async fn schema(&mut self) -> Result<SchemaRef> {
        if self.schema.is_none()
            && let Err(error) = std::future::poll_fn(|context| self.poll_open(context)).await
        {
            self.schema = Some(Err(error.clone()));
            self.phase = Phase::Ended(Some(error));
        }
        self.schema.clone().expect("it has opened or failed")
    }

    /// The counts so far.
    pub fn stats(&self) -> Stats {
        self.counters.stats()
    }

    /// The warnings so far, one for each kind.
    pub fn warnings(&self) -> Vec<Warning> {
        self.counters.warnings.grouped()
    }

    fn executor(&self) -> Option<Arc<Executor>> {
        if let Phase::Opening(executor, _) | Phase::Running(executor, ..) = &self.phase {
            Some(executor.clone())
        } else {
            None
        }
    }

    /// Ready once the scan runs, with its query unless it has ended.
    fn poll_open(&mut self, context: &mut Context<'_>) -> Poll<Result<Option<Arc<Query>>>> {
        if let Phase::Ended(error) = &mut self.phase {
            return Poll::Ready(error.take().map_or(Ok(None), Err));
        }
        self.watch.as_ref().map_or(Ok(()), |watch| watch.check(context))?;
        if let Phase::Opening(executor, task) = &mut self.phase {
            let delivery = ready!(task.poll_unpin(context))?;
            self.schema = Some(Ok(delivery.query().schema.clone()));
            self.phase = Phase::Running(executor.clone(), delivery);
        }
        Poll::Ready(Ok(if let Phase::Running(_, delivery) = &self.phase {
            Some(delivery.query().clone())
        } else {
            None
        }))
    }

    fn poll_batch(&mut self, context: &mut Context<'_>) -> Poll<Result<Option<RecordBatch>>> {
        ready!(self.poll_open(context))?;
        let Phase::Running(_, delivery) = &mut self.phase else { return Poll::Ready(Ok(None)) };
        let batch = ready!(delivery.poll_batch(context));
        if delivery.has_reached_limit() {
            self.phase = Phase::Ended(None);
        }
        Poll::Ready(batch)
    }
}

impl Drop for BatchStream {
    fn drop(&mut self) {
        self.executor().inspect(|executor| executor.abandon());
    }
}

impl Stream for BatchStream {
    type Item = Result<RecordBatch>;

    fn poll_next(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Option<Self::Item>> {
        let item = ready!(self.poll_batch(context)).transpose();
        if let Some(Err(error)) = &item {
            self.schema.get_or_insert_with(|| Err(error.clone()));
        }
        if !matches!(item, Some(Ok(_))) {
            self.phase = Phase::Ended(None);
        }
        Poll::Ready(item)
    }
}

/// A running scan's batches. None is empty. It ends after an error, and dropping it stops the work.
pub struct Batches {
    stream: BatchStream,
    query: Arc<Query>,
}

/// Blocks on a stream, which has no executor left only once it is always ready.
fn block_on<T>(stream: &mut BatchStream, mut poll: impl FnMut(&mut BatchStream, &mut Context<'_>) -> Poll<T>) -> T {
    let executor = stream.executor();
    let future = std::future::poll_fn(|context| poll(stream, context));
    match executor {
        Some(executor) => executor.block_on(future),
        None => future.now_or_never().expect("an ended stream is ready"),
    }
}

impl Batches {
    pub(crate) fn start(mut stream: BatchStream) -> Result<Self> {
        let query = block_on(&mut stream, BatchStream::poll_open)?.expect("a new stream has not ended");
        Ok(Self { stream, query })
    }

    /// The schema of every batch.
    pub fn schema(&self) -> SchemaRef {
        self.query.schema.clone()
    }

    /// The counts so far.
    pub fn stats(&self) -> Stats {
        self.stream.stats()
    }

    /// The warnings so far, one for each kind.
    pub fn warnings(&self) -> Vec<Warning> {
        self.stream.warnings()
    }

    /// A live view of the counts, for another thread.
    pub fn progress(&self) -> Progress {
        Progress(self.stream.counters.clone())
    }

    /// The path of each file that was listed, whether or not the filter lets it be read.
    pub fn paths(&self) -> impl Iterator<Item = &str> {
        self.query.catalog.files.iter().chain(self.query.catalog.left_out.files()).map(|file| file.source.path())
    }

    /// The remaining batches as a stream, for a caller that needs the schema first and then must not block.
    pub fn into_stream(self) -> BatchStream {
        self.stream
    }

    /// The same batches for Arrow's own consumers. An [`Error`] comes as `ArrowError::ExternalError`.
    pub fn into_reader(self) -> impl RecordBatchReader + Send {
        let schema = self.schema();
        RecordBatchIterator::new(
            self.map(|batch| batch.map_err(|error| ArrowError::ExternalError(error.into()))),
            schema,
        )
    }
}

#[cfg(feature = "write")]
impl Batches {
    pub(crate) fn query(&self) -> &Arc<Query> {
        &self.query
    }

    /// The directories that the filter ruled out by their names. Their files are not among [`Batches::paths`].
    pub(crate) fn skipped_folders(&self) -> impl Iterator<Item = &str> {
        self.query.catalog.left_out.folders.iter().map(|folder| folder.rooted().path)
    }

    /// For work beside the scan, which stops with it.
    pub(crate) fn executor(&self) -> Result<Arc<Executor>> {
        self.stream.executor().map_or_else(|| self.query.catalog.opener.options.executor(None), Ok)
    }

    /// It holds after the last batch too.
    pub(crate) fn check_cancelled(&self) -> Result<()> {
        self.stream.watch.as_ref().map_or(Ok(()), |watch| watch.check(&Context::from_waker(std::task::Waker::noop())))
    }
}

impl Iterator for Batches {
    type Item = Result<RecordBatch>;

    fn next(&mut self) -> Option<Self::Item> {
        block_on(&mut self.stream, StreamExt::poll_next_unpin)
    }
}

impl std::iter::FusedIterator for Batches {}

/// How far a scan has come. It does not keep the scan running.
#[derive(Clone, Debug)]
pub struct Progress(Arc<Counters>);

impl Progress {
    /// How many of the [`Stats::files`] have been skipped or read.
    pub fn files_done(&self) -> u64 {
        self.0.files_done.load(Ordering::Relaxed)
    }

    /// The counts so far.
    pub fn stats(&self) -> Stats {
        self.0.stats()
    }
}

/// A number of rows, with what counting them took.
#[derive(Clone, Debug)]
pub struct Count {
    stats: Stats,
    warnings: Vec<Warning>,
}

impl Count {
    pub(crate) fn of(mut batches: Batches) -> Result<Self> {
        batches.try_for_each(|batch| batch.map(drop))?;
        Ok(Self { stats: batches.stats(), warnings: batches.warnings() })
    }

    /// The rows that match.
    pub fn rows(&self) -> u64 {
        self.stats.rows_returned()
    }

    /// What was read and skipped.
    pub fn stats(&self) -> Stats {
        self.stats.clone()
    }

    /// The warnings, one for each kind.
    pub fn warnings(&self) -> Vec<Warning> {
        self.warnings.clone()
    }
}

impl fmt::Debug for BatchStream {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("BatchStream").field("stats", &self.stats()).finish_non_exhaustive()
    }
}

impl fmt::Debug for Batches {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Batches").field("stats", &self.stats()).finish_non_exhaustive()
    }
}
