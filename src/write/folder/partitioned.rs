//! Sharing rows out to any number of partitions, in bounded memory.
//!
//! A few partitions have a *seat*, and are written as their rows come. The rows of all others wait on disk, in *shifts* of as
//! many partitions as there are seats, and each shift takes the seats in turn at the end. So even a partition whose rows
//! are scattered gets whole files, with its rows in scan order.

use std::cmp::Reverse;
use std::path::PathBuf;
use std::sync::Arc;

use arrow::array::{ArrayRef, AsArray, RecordBatch, UInt32Array};
use arrow::datatypes::{DataType, Field, Schema, UInt32Type};
use foldhash::HashMap;
use rayon::prelude::*;

use super::keys::{Keys, Placed};
use super::series::{Series, Shared};
use super::spill::Spill;
use crate::error::{Error, ErrorKind, Result, unexpected};
use crate::functions::take;
use crate::schema::concat;

const MOST_PARTITIONS: usize = 100_000;
/// There are as many seats as open files fit into the first. Their unfinished row groups may hold the second, which with
/// the spare room in their buffers comes to about twice that.
const OPEN_FILES_BYTES: usize = 128 << 20;
const HELD_BYTES: usize = 96 << 20;
/// Batches are shared out together, so that each partition gets many rows at a time. They wait until they have either.
const ROUND_BYTES: usize = 32 << 20;
const ROUND_BATCHES: usize = 256;

#[derive(Clone, Copy)]
enum Route {
    Seat(usize),
    /// It has had a seat, and has lost that to another when its rows stopped.
    Retired,
    /// Its number among those that wait, which tells its shift and its seat there.
    Waiting(usize),
}

struct Partition {
    folder: String,
    route: Route,
    /// How many it has finished.
    files: usize,
    last_round: u64,
}

struct Seat {
    partition: usize,
    series: Series,
}

#[derive(Default)]
struct Round {
    batches: Vec<RecordBatch>,
    bytes: usize,
}

impl Round {
    /// Returns whether it is full.
    fn add(&mut self, batch: RecordBatch, bytes: usize) -> bool {
        self.bytes += bytes;
        self.batches.push(batch);
        self.bytes >= ROUND_BYTES || self.batches.len() >= ROUND_BATCHES
    }
}

pub struct Partitioned {
    shared: Arc<Shared>,
    keys: Keys,
    round: Round,
    rounds: u64,
    numbers: HashMap<String, usize>,
    partitions: Vec<Partition>,
    seats: Vec<Option<Seat>>,
    /// The partitions that wait, in the order of their numbers.
    waiting: Vec<usize>,
    spill: Option<Spill>,
    /// For each shift, where its batches are in the spill. Their last column is each row's seat.
    shifts: Vec<Vec<u64>>,
    files: Vec<PathBuf>,
}

impl Partitioned {
    pub fn new(shared: Arc<Shared>, keys: Keys) -> Self {
        let seats = (0..(OPEN_FILES_BYTES / shared.encoder.bytes_per_file()).clamp(8, 64)).map(|_| None).collect();
        let (round, rounds, numbers, partitions, waiting, spill, shifts, files) = Default::default();
        Self { shared, keys, round, rounds, numbers, partitions, seats, waiting, spill, shifts, files }
    }

    pub fn some_file(&self) -> String {
        self.shared.file_name(&self.keys.some_folder(), 0)
    }

    pub fn write(&mut self, batch: RecordBatch) -> Result<()> {
        let bytes = batch.get_array_memory_size();
        if self.round.add(batch, bytes) { self.share_out() } else { Ok(()) }
    }

    fn on_workers<T: Send>(shared: &Shared, work: impl FnOnce() -> Result<T> + Send) -> Result<T> {
        shared.encoder.workers.pool().map_err(|error| shared.failed(&error))?.install(work)
    }

    fn share_out(&mut self) -> Result<()> {
        let batches = std::mem::take(&mut self.round).batches;
        if batches.is_empty() {
            return Ok(());
        }
        let keys = &self.keys;
        let (placed, whole) = Self::on_workers(&self.shared, || {
            let placed: Vec<_> = batches.par_iter().map(|batch| keys.place(batch)).collect::<Result<_>>()?;
            Ok((placed, joined(&batches, &keys.other_columns)?))
        })?;
        drop(batches);
        let routes = self.routes_of(&placed)?;
        let seats = self.seats.len();
        let (mut seated, mut unseated) = (vec![Vec::new(); seats], vec![(Vec::new(), Vec::new()); self.shifts.len()]);
        let of_rows =
            placed.iter().zip(&routes).flat_map(|(own, routes)| own.codes.iter().map(|&code| routes[code as usize]));
        for (route, row) in of_rows.zip(0..) {
            match route {
                Route::Seat(seat) => seated[seat].push(row),
                Route::Waiting(number) => {
                    unseated[number / seats].0.push(row);
                    unseated[number / seats].1.push((number % seats) as u32);
                }
                Route::Retired => unreachable!("a partition with rows has a place"),
            }
        }
        self.put_aside(&whole, unseated)?;
        self.deliver(&whole, &seated)
    }

    /// Finds a seat or a shift for each folder of each batch.
    fn routes_of(&mut self, placed: &[Placed]) -> Result<Vec<Vec<Route>>> {
        self.rounds += 1;
        let known = |folder| self.numbers.get(folder).copied();
        for number in placed.iter().flat_map(|own| &own.folders).filter_map(known) {
            self.partitions[number].last_round = self.rounds;
        }
        placed.iter().map(|own| own.folders.iter().map(|folder| self.route_of(folder)).collect()).collect()
    }

    fn route_of(&mut self, folder: &str) -> Result<Route> {
        if let Some(&number) = self.numbers.get(folder) {
            if matches!(self.partitions[number].route, Route::Retired) {
                self.make_wait(number);
            }
            return Ok(self.partitions[number].route);
        }
        let number = self.partitions.len();
        if number == MOST_PARTITIONS {
            let message = format!("--partition-by gives over {MOST_PARTITIONS} folders. Partition by fewer values");
            return Err(Error::new(ErrorKind::LimitExceeded, message));
        }
        self.numbers.insert(folder.into(), number);
        self.partitions.push(Partition {
            folder: folder.into(),
            route: Route::Retired,
            files: 0,
            last_round: self.rounds,
        });
        let is_idle = |seat: &Seat| self.partitions[seat.partition].last_round < self.rounds;
        let free = self.seats.iter().position(Option::is_none);
        match free.or_else(|| self.seats.iter().position(|seat| seat.as_ref().is_some_and(is_idle))) {
            Some(seat) => {
                self.retire(seat..seat + 1)?;
                self.give_seat(seat, number);
            }
            None => self.make_wait(number),
        }
        Ok(self.partitions[number].route)
    }

    fn give_seat(&mut self, seat: usize, partition: usize) {
        let Partition { folder, route, files, .. } = &mut self.partitions[partition];
        *route = Route::Seat(seat);
        self.seats[seat] = Some(Seat { partition, series: Series::new(self.shared.clone(), folder.clone(), *files) });
    }

    fn make_wait(&mut self, partition: usize) {
        self.partitions[partition].route = Route::Waiting(self.waiting.len());
        self.waiting.push(partition);
        self.shifts.resize_with(self.waiting.len().div_ceil(self.seats.len()), Vec::new);
    }

    /// Finishes the files of those that have these seats.
    fn retire(&mut self, seats: std::ops::Range<usize>) -> Result<()> {
        let leaving: Vec<_> = self.seats[seats].iter_mut().filter_map(Option::take).collect();
        let finish = |seat: Seat| Ok((seat.partition, seat.series.finish()?));
        let finished: Vec<_> = Self::on_workers(&self.shared, || leaving.into_par_iter().map(finish).collect())?;
        for (partition, mut files) in finished {
            self.partitions[partition].route = Route::Retired;
            self.partitions[partition].files += files.len();
            self.files.append(&mut files);
        }
        Ok(())
    }

    /// `by_shift` has some rows of `whole`, and the seat that each will have.
    fn put_aside(&mut self, whole: &RecordBatch, by_shift: Vec<(Vec<u32>, Vec<u32>)>) -> Result<()> {
        let failed = |error| self.shared.failed(&error);
        let spill = match &mut self.spill {
            _ if by_shift.is_empty() => return Ok(()),
            Some(spill) => &*spill,
            none => none.insert(Spill::new(&self.shared.root).map_err(failed)?),
        };
        let seat = Arc::new(Field::new("", DataType::UInt32, false));
        let schema = Arc::new(Schema::new([&whole.schema_ref().fields()[..], &[seat]].concat()));
        let put = |(starts, (rows, seats)): (&mut Vec<u64>, (Vec<u32>, Vec<u32>))| {
            let mut columns = rows_of(whole, &rows)?;
            columns.push(Arc::new(UInt32Array::from(seats)));
            starts
                .push(spill.put(&RecordBatch::try_new(schema.clone(), columns).map_err(unexpected)?).map_err(failed)?);
            Ok(())
        };
        let shifts = self.shifts.par_iter_mut().zip(by_shift).filter(|(_, (rows, _))| !rows.is_empty());
        Self::on_workers(&self.shared, || shifts.try_for_each(put))
    }

    /// `by_seat` has some rows of `whole`.
    fn deliver(&mut self, whole: &RecordBatch, by_seat: &[Vec<u32>]) -> Result<()> {
        let seats = self.seats.iter_mut().zip(by_seat).filter(|(_, rows)| !rows.is_empty());
        let mut served: Vec<_> = seats.filter_map(|(seat, rows)| Some((&mut seat.as_mut()?.series, rows))).collect();
        let serve = |(series, rows): &mut (&mut Series, &Vec<u32>)| {
            series.write(&RecordBatch::try_new(whole.schema(), rows_of(whole, rows)?).map_err(unexpected)?)?;
            series.flush()
        };
        match &mut served[..] {
            // From outside the workers, one file can have them all.
            [only] => serve(only)?,
            several => Self::on_workers(&self.shared, || several.par_iter_mut().with_max_len(1).try_for_each(serve))?,
        }
        self.release_some(by_seat)
    }

    /// Ends row groups until the others fit the memory: first those that got no rows, as no more may come, then the largest.
    fn release_some(&mut self, by_seat: &[Vec<u32>]) -> Result<()> {
        let seats = self.seats.iter_mut().zip(by_seat);
        let mut all: Vec<_> =
            seats.filter_map(|(seat, rows)| Some((&mut seat.as_mut()?.series, !rows.is_empty()))).collect();
        all.sort_by_cached_key(|(series, got_rows)| (*got_rows, Reverse(series.held())));
        let mut held: usize = all.iter().map(|(series, _)| series.held()).sum();
        all.retain(|(series, _)| (held > HELD_BYTES).then(|| held -= series.held()).is_some());
        Self::on_workers(&self.shared, || all.into_par_iter().try_for_each(|(series, _)| series.release()))
    }

    /// Delivers batches that have waited.
    fn deliver_late(&mut self, batches: &[RecordBatch]) -> Result<()> {
        let Some(last) = batches.first().map(|batch| batch.num_columns() - 1) else { return Ok(()) };
        let whole = Self::on_workers(&self.shared, || joined(batches, &Vec::from_iter(0..last)))?;
        let mut by_seat = vec![Vec::new(); self.seats.len()];
        let seats = batches.iter().flat_map(|batch| batch.column(last).as_primitive::<UInt32Type>().values());
        seats.zip(0..).for_each(|(&seat, row)| by_seat[seat as usize].push(row));
        self.deliver(&whole, &by_seat)
    }

    pub fn finish(mut self, go_on: &dyn Fn() -> Result<()>) -> Result<Vec<PathBuf>> {
        let seats = self.seats.len();
        self.share_out()?;
        self.retire(0..seats)?;
        let Some(spill) = self.spill.take() else { return Ok(self.files) };
        let (waiting, shifts) = (std::mem::take(&mut self.waiting), std::mem::take(&mut self.shifts));
        for (partitions, starts) in waiting.chunks(seats).zip(shifts) {
            partitions.iter().enumerate().for_each(|(seat, &partition)| self.give_seat(seat, partition));
            let mut round = Round::default();
            for start in starts {
                go_on()?;
                let (batch, bytes) = spill.take(start).map_err(|error| self.shared.failed(&error))?;
                if round.add(batch, bytes) {
                    self.deliver_late(&std::mem::take(&mut round).batches)?;
                }
            }
            self.deliver_late(&round.batches)?;
            self.retire(0..seats)?;
        }
        Ok(self.files)
    }
}

/// Some columns of `batches`, of which there is at least one, as one batch.
fn joined(batches: &[RecordBatch], columns: &[usize]) -> Result<RecordBatch> {
    let join = |&column: &usize| concat(&batches.iter().map(|batch| batch.column(column).clone()).collect::<Vec<_>>());
    let arrays = columns.par_iter().map(join).collect::<Result<_, _>>().map_err(unexpected)?;
    let schema = batches[0].schema_ref().project(columns).map_err(unexpected)?;
    RecordBatch::try_new(schema.into(), arrays).map_err(unexpected)
}

fn rows_of(whole: &RecordBatch, rows: &[u32]) -> Result<Vec<ArrayRef>> {
    if rows.len() == whole.num_rows() {
        return Ok(whole.columns().to_vec());
    }
    whole.columns().iter().map(|column| take(column, rows, None)).collect()
}
