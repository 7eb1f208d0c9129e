//! The pool has one thread and the test is the consumer, so nothing here depends on timing.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use arrow::array::{ArrayRef, AsArray, UInt64Array};
use arrow::datatypes::UInt64Type;
use futures::FutureExt;
use futures::channel::oneshot;

use super::{Budget, Job, Outlet, Parcel, Pipeline};
use crate::error::{ErrorKind, Result};
use crate::runtime::executor::{Executor, Position};

const BATCH_BYTES: usize = 100;

fn job<F>(work: impl FnOnce(Outlet) -> F + Send + 'static) -> Job
where
    F: Future<Output = ()> + Send + 'static,
{
    Box::new(|outlet| work(outlet).map(Ok).boxed())
}

async fn send(outlet: &Outlet, number: u64) {
    let column: ArrayRef = Arc::new(UInt64Array::from(vec![number]));
    outlet.send(Parcel { rows: 1, columns: vec![(0, column)], bytes: BATCH_BYTES }).await;
}

/// Sends a batch for each number, and counts it in `made` first.
fn sender(numbers: std::ops::Range<u64>, made: &Arc<AtomicUsize>) -> Job {
    let made = made.clone();
    job(|outlet| async move {
        for number in numbers {
            made.fetch_add(1, Ordering::SeqCst);
            send(&outlet, number).await;
        }
    })
}

struct Run {
    executor: Arc<Executor>,
    pipeline: Pipeline,
}

impl Run {
    /// Each job is a file of its own.
    fn start(jobs: Vec<Job>, bytes: usize, ordered: bool) -> Self {
        let executor = Executor::new(None, 1, None).unwrap();
        let jobs = jobs.into_iter().enumerate().map(|(file, job)| (Position::start_of(file), job)).collect();
        let pipeline = Pipeline::start(executor.clone(), jobs, Budget { bytes, jobs: 4, rows: None }, ordered);
        Self { executor, pipeline }
    }

    fn next(&self) -> Option<Result<u64>> {
        let (_, batch) =
            self.executor.block_on(std::future::poll_fn(|context| self.pipeline.poll_next(context, None)))?;
        Some(batch.map(|batch| batch.columns[0].1.as_primitive::<UInt64Type>().value(0)))
    }

    fn rest(&self) -> Vec<u64> {
        std::iter::from_fn(|| self.next()).map(Result::unwrap).collect()
    }
}

/// Returns once every job has finished or sleeps: the task that comes last in scan order runs only then.
fn settle(executor: &Arc<Executor>) {
    executor.block_on(executor.spawn(Position::start_of(usize::MAX), async {}));
}

/// The first job sends 0 only once `gate` opens, and the second sends 1 at once.
fn late_and_early(gate: oneshot::Receiver<()>) -> Vec<Job> {
    let late = job(|outlet| async move {
        gate.await.unwrap();
        send(&outlet, 0).await;
    });
    vec![late, sender(1..2, &Arc::default())]
}

#[test]
fn batches_come_in_scan_order_whichever_job_ends_first() {
    let (open, gate) = oneshot::channel();
    let run = Run::start(late_and_early(gate), usize::MAX, true);
    settle(&run.executor);
    let waiting = std::future::poll_fn(|context| run.pipeline.poll_next(context, None));
    assert!(waiting.now_or_never().is_none());
    open.send(()).unwrap();
    assert_eq!(run.rest(), [0, 1]);
}

#[test]
fn without_order_a_late_job_holds_nothing_up() {
    let (open, gate) = oneshot::channel();
    let run = Run::start(late_and_early(gate), usize::MAX, false);
    assert_eq!(run.next().unwrap().unwrap(), 1);
    open.send(()).unwrap();
    assert_eq!(run.rest(), [0]);
}

#[test]
fn added_jobs_come_before_the_next_file() {
    let opener = job(|outlet| async move {
        let row_group = |row_group| Position { row_group, ..outlet.position };
        outlet.add(vec![(row_group(2), sender(2..4, &Arc::default())), (row_group(1), sender(0..2, &Arc::default()))]);
    });
    assert_eq!(Run::start(vec![opener, sender(4..6, &Arc::default())], usize::MAX, true).rest(), [0, 1, 2, 3, 4, 5]);
}

#[test]
fn jobs_stay_within_the_budget_of_a_slow_consumer_and_never_stall() {
    for batches_in_budget in [0, 1, 10] {
        let made = Arc::default();
        let jobs = (0..6).map(|file| sender(file * 30..(file + 1) * 30, &made)).collect();
        let run = Run::start(jobs, batches_in_budget * BATCH_BYTES, true);
        for taken in 0..180 {
            settle(&run.executor);
            // Each of the four running jobs may hand one over before it sleeps, and the earliest one more.
            assert!(made.load(Ordering::SeqCst) <= taken + batches_in_budget + 5);
            assert_eq!(run.next().unwrap().unwrap(), taken as u64);
        }
        assert!(run.next().is_none());
    }
}

#[test]
fn a_fetch_waits_for_room_unless_it_is_the_earliest() {
    let (open, gate) = oneshot::channel::<()>();
    let fetched = Arc::new(AtomicUsize::new(0));
    let fetcher = |bytes, gate: Option<oneshot::Receiver<()>>| {
        let fetched = fetched.clone();
        job(move |outlet| async move {
            let _reservation = outlet.reserve(bytes).await;
            fetched.fetch_add(bytes, Ordering::SeqCst);
            if let Some(gate) = gate {
                gate.await.unwrap();
            }
        })
    };
    let run = Run::start(vec![fetcher(5000, Some(gate)), fetcher(1, None)], 1000, true);
    settle(&run.executor);
    assert_eq!(fetched.load(Ordering::SeqCst), 5000);
    open.send(()).unwrap();
    assert!(run.next().is_none());
    assert_eq!(fetched.load(Ordering::SeqCst), 5001);
}

#[test]
fn dropping_the_pipeline_drops_every_job() {
    let made = Arc::default();
    let Run { executor, pipeline } = Run::start((0..8).map(|_| sender(0..u64::MAX, &made)).collect(), 1000, true);
    settle(&executor);
    assert_eq!(Arc::strong_count(&made), 9);
    drop(pipeline);
    settle(&executor);
    assert_eq!(Arc::strong_count(&made), 1);
}

#[test]
fn an_abandoned_file_gives_its_room_to_the_next() {
    let run = Run::start(vec![sender(100..u64::MAX, &Arc::default()), sender(0..20, &Arc::default())], 500, true);
    assert_eq!(run.next().unwrap().unwrap(), 100);
    settle(&run.executor);
    run.pipeline.abandon(0);
    assert_eq!(run.rest(), Vec::from_iter(0..20));
}

#[test]
fn a_panic_is_an_error_after_the_batches_before_it() {
    let failing = job(|outlet| async move {
        send(&outlet, 7).await;
        panic!("out of order");
    });
    let run = Run::start(vec![failing], usize::MAX, true);
    assert_eq!(run.next().unwrap().unwrap(), 7);
    assert_eq!(run.next().unwrap().unwrap_err().kind(), ErrorKind::Internal);
}
