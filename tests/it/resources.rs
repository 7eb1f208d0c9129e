//! Threads, memory and cancellation.

use std::sync::{Arc, LazyLock};
use std::time::Duration;

use bytes::Bytes;
use parquet::file::properties::WriterProperties;
use unionscan::arrow::array::{
    Array, ArrayRef, AsArray, Int64Array, ListBuilder, MapBuilder, RecordBatch, StringArray, StringBuilder, StructArray,
};
use unionscan::arrow::datatypes::Int64Type;
use unionscan::rayon::ThreadPoolBuilder;
use unionscan::{Cancellation, Dataset, ErrorKind, Options, Scan};

use crate::support::orc::{Layout, Orc};
use crate::support::{Files, batches, one_thread, parquet_with, settle, spec, text_of};

const ROWS: i64 = 20_000;
const TEXT_BYTES: usize = 200;

/// The same rows in each format, in four row groups of a megabyte.
static FILES: LazyLock<[Bytes; 2]> = LazyLock::new(|| {
    let id: ArrayRef = Arc::new(Int64Array::from_iter_values(0..ROWS));
    let text: ArrayRef = Arc::new(StringArray::from_iter_values((0..ROWS).map(|id| format!("{id:>TEXT_BYTES$}"))));
    let batch = RecordBatch::try_from_iter([("id", id), ("text", text)]).unwrap();
    let properties = WriterProperties::builder().set_dictionary_enabled(false).set_max_row_group_row_count(Some(5000));
    let orc = Orc::laid_out(&batch, Layout { stripe_rows: 5000, ..Layout::default() });
    [parquet_with(&batch, properties).into(), orc.to_bytes().into()]
});

fn files(count: usize) -> Files {
    (0..count).fold(Files::default(), |files, number| files.and(&number.to_string(), FILES[number % 2].clone()))
}

/// Checks a scan of four files that keeps the ids which end in 7.
fn check_sevens(scan: Scan) {
    let batches = batches(&scan.filter("text LIKE '%7'".parse().unwrap()).select(["id"])).unwrap();
    let ids = batches.iter().flat_map(|batch| batch["id"].as_primitive::<Int64Type>().values()).copied();
    assert!(ids.eq((0..4).flat_map(|_| (7..ROWS).step_by(10))));
}

/// For what other threads do soon. It is long enough only to tell never from slowly.
#[track_caller]
fn eventually(mut holds: impl FnMut() -> bool) {
    assert!((0..6000).any(|_| holds() || (std::thread::sleep(Duration::from_millis(10)), false).1));
}

#[test]
fn many_threads_give_the_same_rows() {
    for memory in [1, 256 << 20] {
        check_sevens(files(4).with(|options| options.threads(64).memory_limit(memory)).scan());
    }
}

#[test]
fn sixteen_scans_at_once_give_the_same_rows() {
    let (files, dataset) = (files(4), files(4).dataset());
    std::thread::scope(|scope| {
        for scan in (0..8).flat_map(|_| [files.scan(), dataset.scan()]) {
            scope.spawn(|| check_sevens(scan));
        }
    });
}

#[test]
fn a_scan_can_run_from_inside_its_own_pool() {
    let pool = one_thread();
    let files = files(4).with(|options| options.thread_pool(pool.clone()).memory_limit(1));
    pool.install(|| unionscan::rayon::join(|| check_sevens(files.scan()), || check_sevens(files.dataset().scan())));
}

#[test]
fn scans_can_fill_every_thread_of_a_callers_pool() {
    let pool = Arc::new(ThreadPoolBuilder::new().num_threads(3).build().unwrap());
    for files in [files(4), files(4).with(|options| options.thread_pool(pool.clone()).memory_limit(1))] {
        pool.scope(|scope| (0..6).for_each(|_| scope.spawn(|_| check_sevens(files.scan()))));
    }
}

#[test]
#[cfg(target_os = "linux")]
fn a_dropped_scan_ends_its_own_threads() {
    // No other test asks for this many threads, so the names of the last ones are this scan's alone.
    let own_threads = || {
        let tasks = std::fs::read_dir("/proc/self/task").unwrap().flatten();
        let names = tasks.flat_map(|task| std::fs::read_to_string(task.path().join("comm")));
        let numbers = names.filter_map(|name| name.trim().strip_prefix("unionscan-")?.parse::<usize>().ok());
        numbers.filter(|number| (100..110).contains(number)).count()
    };
    let mut running = files(20).with(|options| options.threads(110).memory_limit(1)).scan().run().unwrap();
    let _kept = (running.progress(), running.next().unwrap().unwrap());
    eventually(|| own_threads() >= 10);
    drop(running);
    eventually(|| own_threads() == 0);
}

#[test]
fn dropping_scans_does_not_stop_another_on_the_shared_threads() {
    let files = files(4);
    std::thread::scope(|scope| {
        scope.spawn(|| (0..30).for_each(|_| drop(files.scan().run().unwrap().next())));
        (0..3).for_each(|_| check_sevens(files.scan()));
    });
}

#[test]
fn batches_that_are_kept_do_not_change_while_memory_is_used_again() {
    let kept = batches(&files(2).scan()).unwrap();
    let before = text_of(&kept);
    (0..3).for_each(|_| check_sevens(files(4).scan()));
    assert!(text_of(&kept) == before);
}

#[test]
fn cancelling_ends_a_running_scan_and_refuses_later_ones() {
    let cancellation = Cancellation::new();
    let scan = files(4).scan().cancel_on(cancellation.clone());
    let mut running = scan.run().unwrap();
    running.next().unwrap().unwrap();
    cancellation.cancel();
    assert_eq!(running.next().unwrap().unwrap_err().kind(), ErrorKind::Cancelled);
    assert!(running.next().is_none());
    let errors = [scan.run().err(), scan.count().err(), scan.plan().err(), scan.explain().err()];
    assert_eq!(errors.map(|error| error.unwrap().kind()), [ErrorKind::Cancelled; 4]);
}

#[test]
fn cancelling_stops_the_opening_of_a_dataset_but_not_its_scans() {
    let cancellation = Cancellation::new();
    let open = || Dataset::open_cancellable(["0"], files(1).options, cancellation.clone());
    let opened = open().unwrap();
    cancellation.cancel();
    assert_eq!(open().unwrap_err().kind(), ErrorKind::Cancelled);
    assert_eq!(opened.scan().count().unwrap(), ROWS as u64);
}

#[test]
fn cancelling_stops_a_scan_that_nobody_is_waiting_for() {
    let (pool, cancellation) = (one_thread(), Cancellation::new());
    let (release, held) = std::sync::mpsc::channel::<()>();
    pool.spawn(move || _ = held.recv());
    let stream =
        files(4).with(|options| options.thread_pool(pool.clone())).scan().cancel_on(cancellation.clone()).stream();
    cancellation.cancel();
    drop(release);
    settle(&pool);
    assert_eq!((stream.stats().bytes_read(), stream.stats().rows_scanned()), (0, 0));
}

#[test]
fn public_types_cross_threads() {
    use unionscan as u;
    fn shared<T: Send + Sync + Unpin + std::fmt::Debug + 'static>() {}
    shared::<(Scan, Options, u::Limits, Dataset, u::Plan, u::Split, Cancellation, u::Error, u::Warning)>();
    shared::<(u::Filter, u::Column, u::Comparand, u::Literal, u::Conjunct, u::AdaptedFilter)>();
    shared::<(u::Batches, u::BatchStream, u::Progress, u::Count, u::Stats, u::Explanation, u::DriftReport)>();
}

#[test]
fn cancelling_wakes_a_caller_that_waits() {
    let (pool, cancellation) = (one_thread(), Cancellation::new());
    let (release, held) = std::sync::mpsc::channel::<()>();
    pool.spawn(move || _ = held.recv());
    let scan = files(1).with(|options| options.thread_pool(pool.clone())).scan().cancel_on(cancellation.clone());
    let caller = std::thread::spawn(move || scan.count());
    // The scan holds the pool once more as soon as it has started.
    eventually(|| Arc::strong_count(&pool) > 2);
    cancellation.cancel();
    assert_eq!(caller.join().unwrap().unwrap_err().kind(), ErrorKind::Cancelled);
    drop(release);
}

#[test]
fn a_dropped_scan_lets_go_of_its_pool_and_its_files() {
    let directory = tempfile::tempdir().unwrap();
    (0..6).for_each(|number| std::fs::write(directory.path().join(number.to_string()), &FILES[number % 2]).unwrap());
    let open_files = || {
        let links = std::fs::read_dir("/proc/self/fd")
            .into_iter()
            .flatten()
            .flatten()
            .flat_map(|entry| entry.path().read_link());
        links.filter(|target| target.starts_with(directory.path())).count()
    };
    let pool = Arc::new(ThreadPoolBuilder::new().num_threads(3).build().unwrap());
    let options = Options::new().thread_pool(pool.clone()).memory_limit(1);
    let mut running = Scan::with_options([directory.path()], options).run().unwrap();
    let (progress, _kept) = (running.progress(), running.next().unwrap().unwrap());
    assert!(open_files() > 0 || !cfg!(target_os = "linux"));
    drop(running);
    eventually(|| Arc::strong_count(&pool) == 1 && open_files() == 0);
    assert!(progress.stats().rows_scanned() < 6 * ROWS as u64);
}

#[test]
#[cfg(all(feature = "cli", unix))]
fn sixty_four_descriptors_are_enough() {
    let directory = tempfile::tempdir().unwrap();
    for number in 0..300 {
        let file = crate::support::parquet(&spec::batch(&format!("x: int32 = [{number}]")));
        std::fs::write(directory.path().join(format!("{number:03}")), file).unwrap();
    }
    let script = "ulimit -n 64; exec \"$0\" scan \"$1\" --threads 64";
    let mut command = std::process::Command::new("sh");
    let output = command.args(["-c", script, env!("CARGO_BIN_EXE_unionscan")]).arg(directory.path()).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    let printed = String::from_utf8(output.stdout).unwrap();
    assert!(printed.lines().skip(1).eq((0..300).map(|number| number.to_string())), "{printed}");
}

#[test]
fn a_scan_reads_only_so_far_ahead_of_its_consumer() {
    let pool = one_thread();
    let mut running =
        files(20).with(|options| options.thread_pool(pool.clone()).memory_limit(2 << 20)).scan().run().unwrap();
    running.next().unwrap().unwrap();
    settle(&pool);
    assert!(running.stats().rows_scanned() < 2 * ROWS as u64, "{:?}", running.stats());
    assert!(running.map(|batch| batch.unwrap().num_rows()).sum::<usize>() > 19 * ROWS as usize);
}

#[test]
fn batches_are_bounded_in_bytes() {
    let limited = files(2).with(|options| options.memory_limit(1 << 20));
    assert!(batches(&limited.scan()).unwrap().iter().all(|batch| batch.num_rows() * TEXT_BYTES <= 1 << 19));

    // NULLs take their type's full width, though the file that lacks the column stores nothing for them.
    let wide = limited.and_batch("wide.parquet", &spec::batch("wide: binary(4096) = [null]"));
    assert!(
        batches(&wide.scan().select(["id", "wide"])).unwrap().iter().all(|batch| batch.num_rows() * 4096 <= 1 << 19)
    );
}

#[test]
fn batches_are_bounded_in_rows() {
    let id: ArrayRef = Arc::new(Int64Array::from_iter_values(0..400_000));
    let files = Files::default().and_batch("a", &RecordBatch::try_from_iter([("id", id)]).unwrap());
    let batches = batches(&files.filter("id > 200000").pushdown(false)).unwrap();
    assert!(batches.len() > 1 && batches.iter().all(|batch| batch.num_rows() <= 32_768));
}

#[test]
fn a_few_kept_rows_do_not_pin_their_pages() {
    let batches = batches(&files(2).filter("text LIKE '%777'")).unwrap();
    assert_eq!(batches.iter().map(RecordBatch::num_rows).sum::<usize>(), 40);
    for batch in batches {
        assert!(batch["text"].get_buffer_memory_size() < 16 << 10, "{}", batch["text"].get_buffer_memory_size());
    }
}

#[test]
fn offsets_copy_a_repeated_value_a_little_at_a_time() {
    let long = "x".repeat(16 << 10);
    let text: ArrayRef = Arc::new(StringArray::from_iter_values((0..1000).map(|_| &long)));
    let file = parquet_with(&RecordBatch::try_from_iter([("text", text)]).unwrap(), WriterProperties::builder());
    let scan = Files::default().and("a", file).with(|options| options.memory_limit(1 << 20)).scan();
    let batches = batches(&scan.string_views(false)).unwrap();
    assert_eq!(batches.iter().map(RecordBatch::num_rows).sum::<usize>(), 1000);
    assert!(batches.iter().all(|batch| batch["text"].as_string::<i32>().values().len() <= 1 << 20));
}

#[test]
fn offsets_copy_nested_text_a_little_at_a_time() {
    let (long, mut lists) = ("x".repeat(16 << 10), ListBuilder::new(StringBuilder::new()));
    let mut maps = MapBuilder::new(None, StringBuilder::new(), StringBuilder::new());
    for row in 0..600 {
        lists.append_option((row % 7 > 0).then(|| (0..row % 3).map(|_| Some(&long))));
        maps.keys().append_value(row.to_string());
        maps.values().append_value(&long);
        maps.append(true).unwrap();
    }
    let inner = RecordBatch::try_from_iter([("map", Arc::new(maps.finish()) as ArrayRef)]).unwrap();
    for column in [Arc::new(lists.finish()) as ArrayRef, Arc::new(StructArray::from(inner))] {
        let batch = RecordBatch::try_from_iter([("nested", column)]).unwrap();
        let files = Files::default().and_batch("a", &batch).with(|options| options.memory_limit(1 << 20));
        let batches = batches(&files.scan().string_views(false)).unwrap();
        assert!(batches.iter().all(|batch| batch.get_array_memory_size() <= 1 << 20));
        assert!(text_of(&batches) == text_of(&[batch]));
    }
}
