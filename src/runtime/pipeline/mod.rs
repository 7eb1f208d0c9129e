//! Putting the batches of parallel jobs in order, under a memory budget.
//!
//! Jobs start in scan order while there is room. One that gets too far ahead of the consumer is put to sleep, not
//! blocked. The earliest job is always let through, so a scan cannot stall however small its budget.

use std::collections::{BTreeMap, VecDeque};
use std::sync::{Arc, Mutex, MutexGuard, Weak};
use std::task::{Context, Poll, Waker};
use std::time::Instant;

use arrow::array::ArrayRef;
use async_task::Task;
use futures::future::BoxFuture;

use super::cancel::check_cancelled;
use super::executor::{Executor, Position, catching_panics};
use super::lock::lock;
use crate::error::Result;

pub(crate) type Job = Box<dyn FnOnce(Outlet) -> BoxFuture<'static, Result<()>> + Send>;

/// Rows on their way to the consumer.
pub(crate) struct Parcel {
    pub rows: usize,
    /// Each with its position in the output, in order. Those that are left out are NULL.
    pub columns: Vec<(usize, ArrayRef)>,
    /// What it counts against the budget.
    pub bytes: usize,
}

pub(crate) struct Budget {
    /// For decoded batches, and again for fetched bytes. Sharing one would let fetches starve the decoders.
    pub bytes: usize,
    pub jobs: usize,
    /// No more rows than this are wanted.
    pub rows: Option<u64>,
}

/// The consumer's end. Dropping it stops every job.
pub(crate) struct Pipeline(Arc<Shared>);

struct Shared {
    executor: Arc<Executor>,
    budget: Budget,
    ordered: bool,
    /// The executor has no other use, so all of its tasks can be stopped with the jobs.
    is_last_work: bool,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    waiting: BTreeMap<Position, Job>,
    started: BTreeMap<Position, Slot>,
    /// Jobs that have started and not finished, and how many of those there may be by now.
    running: usize,
    allowed: usize,
    /// Jobs that have finished, and those that have found rows to read.
    finished: usize,
    fruitful: usize,
    batches: usize,
    queued_bytes: usize,
    queued_rows: u64,
    fetched_bytes: usize,
    sleepers: BTreeMap<Position, Waker>,
    consumer: Option<Waker>,
    /// From then on, the end of any job wakes the consumer.
    deadline: Option<Instant>,
}

struct Slot {
    queue: VecDeque<Result<Parcel>>,
    /// `None` once the job has finished.
    task: Option<Task<()>>,
}

/// Where a job hands over its batches and adds further jobs, and waits while the consumer is behind.
pub(crate) struct Outlet {
    shared: Arc<Shared>,
    pub position: Position,
}

/// Fetched bytes that count against the budget until this is dropped.
pub(crate) struct Reservation {
    shared: Weak<Shared>,
    bytes: usize,
}

impl State {
    fn earliest(&self) -> Option<Position> {
        self.started.keys().next().into_iter().chain(self.waiting.keys().next()).min().copied()
    }

    fn wake_consumer(&mut self) {
        if let Some(consumer) = self.consumer.take() {
            consumer.wake();
        }
    }
}

impl Shared {
    fn has_room(&self, state: &State) -> bool {
        state.queued_bytes < self.budget.bytes && self.budget.rows.is_none_or(|rows| state.queued_rows < rows)
    }

    /// Starts and wakes whatever may now go on.
    fn advance(self: &Arc<Self>, state: &mut State) {
        let (earliest, has_room) = (state.earliest(), self.has_room(state));
        if has_room {
            std::mem::take(&mut state.sleepers).into_values().for_each(Waker::wake);
        } else if let Some(sleeper) = earliest.and_then(|position| state.sleepers.remove(&position)) {
            sleeper.wake();
        }
        while let Some(entry) = state
            .waiting
            .first_entry()
            .filter(|entry| Some(*entry.key()) == earliest || has_room && state.running < state.allowed)
        {
            let ((position, job), shared) = (entry.remove_entry(), self.clone());
            let task = self.executor.spawn(position, async move {
                let outlet = Outlet { shared: shared.clone(), position };
                let outcome = catching_panics(async {
                    check_cancelled()?;
                    job(outlet).await
                })
                .await;
                shared.finish(position, outcome);
            });
            state.started.insert(position, Slot { queue: VecDeque::new(), task: Some(task) });
            state.running += 1;
        }
    }

    fn finish(self: &Arc<Self>, position: Position, outcome: Result<()>) {
        let state = &mut *lock(&self.state);
        let was_earliest = state.earliest() == Some(position);
        let Some(slot) = state.started.get_mut(&position) else { return };
        slot.task.take().into_iter().for_each(Task::detach);
        slot.queue.extend(outcome.err().map(Err));
        if slot.queue.is_empty() {
            state.started.remove(&position);
        }
        state.running -= 1;
        state.finished += 1;
        state.allowed = self.budget.jobs.min(state.allowed + 1);
        self.advance(state);
        let has_news = |position| state.started.get(&position).is_some_and(|slot| !slot.queue.is_empty());
        let is_awaited = has_news(position) || state.earliest().is_none_or(has_news);
        if (was_earliest || !self.ordered) && is_awaited || state.deadline.is_some_and(|end| Instant::now() >= end) {
            state.wake_consumer();
        }
    }
}

impl Pipeline {
    pub fn start(executor: Arc<Executor>, jobs: Vec<(Position, Job)>, budget: Budget, ordered: bool) -> Self {
        Self::new(executor, jobs, budget, ordered, true)
    }

    /// For a task of the same executor, which takes the parcels in order and goes on after the last.
    pub fn start_within_task(executor: Arc<Executor>, jobs: Vec<(Position, Job)>, budget: Budget) -> Self {
        Self::new(executor, jobs, budget, true, false)
    }

    fn new(
        executor: Arc<Executor>,
        jobs: Vec<(Position, Job)>,
        budget: Budget,
        ordered: bool,
        is_last_work: bool,
    ) -> Self {
        // Under a limit the first few jobs are often enough, so the others start only as those prove too few.
        let allowed = if budget.rows.is_some() { budget.jobs.min(executor.threads()).min(2) } else { budget.jobs };
        let state = Mutex::new(State { waiting: jobs.into_iter().collect(), allowed, ..State::default() });
        let shared = Arc::new(Shared { executor, budget, ordered, is_last_work, state });
        shared.advance(&mut lock(&shared.state));
        Self(shared)
    }

    /// The next parcel or error, with the job that it comes from. The first job that ends after `deadline` wakes the
    /// caller, with or without one.
    pub fn poll_next(
        &self,
        context: &Context<'_>,
        deadline: Option<Instant>,
    ) -> Poll<Option<(Position, Result<Parcel>)>> {
        let state = &mut *lock(&self.0.state);
        let Some(earliest) = state.earliest() else { return Poll::Ready(None) };
        let mut eligible =
            state.started.iter_mut().take_while(|(position, _)| !self.0.ordered || **position == earliest);
        let Some((position, item, is_last)) = eligible.find_map(|(position, slot)| {
            slot.queue.pop_front().map(|item| (*position, item, slot.queue.is_empty() && slot.task.is_none()))
        }) else {
            state.consumer = Some(context.waker().clone());
            state.deadline = deadline;
            return Poll::Pending;
        };
        if is_last {
            state.started.remove(&position);
        }
        if let Ok(parcel) = &item {
            state.queued_bytes -= parcel.bytes;
            state.queued_rows -= parcel.rows as u64;
        }
        self.0.advance(state);
        Poll::Ready(Some((position, item)))
    }

    /// Gives up on the rest of a file.
    pub fn abandon(&self, file: usize) {
        let mut state = lock(&self.0.state);
        let positions = Position::start_of(file)..Position::start_of(file + 1);
        let waiting: Vec<_> = state.waiting.extract_if(positions.clone(), |_, _| true).collect();
        let started: Vec<_> = state.started.extract_if(positions, |_, _| true).collect();
        for (_, slot) in &started {
            state.running -= usize::from(slot.task.is_some());
            for parcel in slot.queue.iter().flatten() {
                state.queued_bytes -= parcel.bytes;
                state.queued_rows -= parcel.rows as u64;
            }
        }
        self.0.advance(&mut state);
        // Jobs hold reservations, which take the lock as they are dropped.
        drop(state);
        drop((waiting, started));
    }
}

impl Drop for Pipeline {
    fn drop(&mut self) {
        if self.0.is_last_work {
            self.0.executor.abandon();
        }
        let state = std::mem::take(&mut *lock(&self.0.state));
        drop(state);
    }
}

impl Outlet {
    fn state(&self) -> MutexGuard<'_, State> {
        lock(&self.shared.state)
    }

    pub fn threads(&self) -> usize {
        self.shared.executor.threads()
    }

    /// Whether some thread has nothing to do.
    pub fn has_idle_threads(&self) -> bool {
        let state = self.state();
        state.running + state.waiting.len() < self.threads()
    }

    /// Notes that this job has found rows to read. Returns whether so few jobs do that threads will soon be idle.
    pub fn found_rare_rows(&self) -> bool {
        let mut state = self.state();
        state.fruitful += 1;
        state.fruitful * 8 <= state.finished
    }

    /// How many batches the scan has made.
    pub fn batches(&self) -> usize {
        self.state().batches
    }

    /// Adds jobs that come right after this one.
    pub fn add(&self, jobs: Vec<(Position, Job)>) {
        let mut state = self.state();
        if state.started.contains_key(&self.position) {
            state.waiting.extend(jobs);
            self.shared.advance(&mut state);
        }
    }

    /// Sleeps until `may_go_on` holds. It also hears whether this is the earliest job.
    async fn wait(&self, mut may_go_on: impl FnMut(&mut State, bool) -> bool) {
        std::future::poll_fn(|context| {
            let state = &mut *self.state();
            if !state.started.contains_key(&self.position) {
                // The job was given up, and is about to be dropped.
                return Poll::Pending;
            }
            if may_go_on(state, state.earliest() == Some(self.position)) {
                return Poll::Ready(());
            }
            state.sleepers.insert(self.position, context.waker().clone());
            Poll::Pending
        })
        .await
    }

    /// Hands a parcel over, then waits for room for the next.
    pub async fn send(&self, parcel: Parcel) {
        let (mut unsent, mut consumer_lags) = (Some(parcel), false);
        self.wait(|state, is_earliest| {
            let Some(slot) = state.started.get_mut(&self.position) else { return false };
            let size = unsent.as_ref().map(|parcel| (parcel.rows, parcel.bytes));
            slot.queue.extend(unsent.take().map(Ok));
            let queued = slot.queue.len();
            if let Some((rows, bytes)) = size {
                state.queued_bytes += bytes;
                state.queued_rows += rows as u64;
                state.batches += 1;
                consumer_lags = is_earliest && queued == 2;
                if is_earliest || !self.shared.ordered {
                    state.wake_consumer();
                }
            }
            self.shared.has_room(state) || is_earliest && queued < 2
        })
        .await;
        // With every core at work, a woken consumer can wait milliseconds for one, while batches pile up in new memory.
        if consumer_lags {
            std::thread::yield_now();
        }
    }

    /// For a job that has waited for something else, while others may have filled the room that it started with.
    pub async fn room(&self) {
        self.wait(|state, is_earliest| is_earliest || self.shared.has_room(state)).await;
    }

    pub async fn reserve(&self, bytes: usize) -> Reservation {
        self.wait(|state, is_earliest| {
            let fits = is_earliest || state.fetched_bytes.saturating_add(bytes) <= self.shared.budget.bytes;
            state.fetched_bytes += if fits { bytes } else { 0 };
            fits
        })
        .await;
        Reservation { shared: Arc::downgrade(&self.shared), bytes }
    }
}

impl Drop for Reservation {
    fn drop(&mut self) {
        if let Some(shared) = self.shared.upgrade() {
            let state = &mut *lock(&shared.state);
            state.fetched_bytes = state.fetched_bytes.saturating_sub(self.bytes);
            shared.advance(state);
        }
    }
}

#[cfg(test)]
mod tests;
