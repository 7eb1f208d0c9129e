//! What each subcommand does.

use std::io::{self, Write};
use std::path::Path;
use std::time::Instant;

use clap::CommandFactory;
use unionscan::arrow::array::{AsArray, RecordBatch};
use unionscan::{Batches, Cancellation, Dataset, RowWriter, Scan, Stats, Verification, Warning, WriteOptions};

use crate::args::{
    Args, CountArgs, ExplainArgs, FilesArgs, IndexArgs, QueryArgs, ReportFormat, ScanArgs, SchemaArgs, SchemaFormat,
    SummaryArgs, VerifyArgs,
};
use crate::columns::names;
use crate::failure::{Failure, Outcome};
use crate::interrupt::Interrupt;
use crate::output::Output;
use crate::progress::ProgressBar;
use crate::terminal::{self, Screen, counted};
use crate::{query, report};

pub fn scan(args: &ScanArgs) -> Outcome {
    let (started, options) = (Instant::now(), args.write_options());
    let scan = || -> Outcome<Scan> {
        let scan = query::some_rows(query::scan(&args.query, &args.files)?, &args.rows)?;
        let scan = args.batch_size.into_iter().map(usize::from).fold(scan, Scan::batch_size);
        Ok(scan.ordered(!args.unordered).string_views(!args.no_string_views).dictionaries(names(&args.dictionary)))
    };
    let batches = match args.output.path().filter(|path| options.makes_folder(path)) {
        Some(folder) => scan_into_folder(scan()?, folder, &options, args)?,
        None => {
            // A preview's own limit must not stand in for the one that an order needs.
            let output =
                Output::open(&args.output, options, args.rows.limit.is_none() && args.rows.order_by.is_empty())?;
            scan_into(scan()?, output, args)?
        }
    };
    print_stats(&args.query, &batches.stats(), &batches.warnings(), started);
    // The process is about to end, which frees everything faster.
    std::mem::forget(batches);
    Ok(())
}

fn scan_into_folder(scan: Scan, folder: &Path, options: &WriteOptions, args: &ScanArgs) -> Outcome<Batches> {
    if args.output.format.is_some_and(|format| format.for_programs().is_none()) {
        return Err(Failure::WrongCall("this --format makes no folder. Choose another, or name a file".into()));
    }
    let (cancellation, bar) = (Cancellation::new(), ProgressBar::start());
    let mut batches = scan.cancel_on(cancellation.clone()).run()?;
    bar.follow(batches.progress());
    let interrupt = Interrupt::cancelling(cancellation);
    let written = batches.write(folder, options);
    drop(bar);
    interrupt.pass_on();
    warn(&batches.warnings());
    written?;
    Ok(batches)
}

fn scan_into(scan: Scan, output: Output, args: &ScanArgs) -> Outcome<Batches> {
    // One row more than is shown tells whether there are more.
    let scan = output.preview_rows.into_iter().fold(scan, |scan, rows| scan.limit(rows as u64 + 1));
    let bar = ProgressBar::start();
    let mut batches = scan.run()?;
    if let Some(file) = output.as_file() {
        file.check_against(&batches, &output.options)?;
        file.refuse_to_replace(query::option_files(&args.query.filter, &args.rows.take, &args.files))?;
    }
    bar.follow(batches.progress());
    let written = write_rows(&mut batches, &output, bar).and_then(|()| output.commit());
    if !matches!(written, Err(Failure::ClosedPipe)) {
        warn(&batches.warnings());
    }
    written.map(|()| batches)
}

fn write_rows(batches: &mut Batches, output: &Output, bar: ProgressBar) -> Outcome {
    let failed = |error: io::Error| output.failure(&error);
    let mut sink = output.sink(&batches.schema(), |out| batches.writer(out, &output.options))?;
    let mut bar = Some(bar);
    for batch in batches {
        // The rows before an error are written.
        let batch = batch.inspect_err(|_| _ = sink.flush())?;
        if output.prints_on_screen_as_it_goes() {
            bar = None;
        }
        sink.write(&batch).map_err(failed)?;
        if bar.is_none() {
            sink.flush().map_err(failed)?;
        }
    }
    drop(bar);
    sink.finish().map_err(failed)
}

pub fn files(args: &FilesArgs) -> Outcome {
    let output = Output::open(&args.output, args.output.options(), false)?;
    let scan = query::filtered(&args.filter, &args.files)?;
    let list = ProgressBar::during(|| scan.files(args.column.as_deref()))?;
    let batch = list.batch();
    if let Some(file) = output.as_file() {
        file.refuse_to_replace(query::option_files(&args.filter, &None, &args.files))?;
        // The filter may have left a file of the table out of the list.
        let has_filter = !args.filter.filters.is_empty() || !args.filter.where_in.is_empty();
        let all = match has_filter && args.output.path().is_some_and(Path::exists) {
            true => query::unfiltered(&args.files)?.files(None)?.batch(),
            false => batch.clone(),
        };
        let paths = all["path"].as_string::<i32>().iter().flatten();
        file.refuse_to_replace(paths.map(|path| path.strip_prefix("file://").unwrap_or(path)))?;
    }
    warn(&list.warnings());
    let batch = if output.may_cut_columns() { telling_columns_first(&batch) } else { batch };
    let mut sink = output.sink(batch.schema_ref(), |out| RowWriter::new(out, batch.schema(), &output.options))?;
    sink.write(&batch).and_then(|()| sink.finish()).map_err(|error| output.failure(&error))?;
    output.commit()
}

fn telling_columns_first(list: &RecordBatch) -> RecordBatch {
    let mut order = Vec::from_iter(0..list.num_columns());
    order.sort_by_key(|&column| !["path", "error", "type"].contains(&list.schema_ref().field(column).name().as_str()));
    list.project(&order).expect("these are its own columns")
}

pub fn count(args: &CountArgs) -> Outcome {
    let started = Instant::now();
    let scan = query::some_rows(query::scan(&args.query, &args.files)?, &args.rows)?;
    let count = ProgressBar::during(|| scan.count_with_stats())?;
    warn(&count.warnings());
    print(format!("{}\n", count.rows()))?;
    print_stats(&args.query, &count.stats(), &count.warnings(), started);
    Ok(())
}

pub fn summary(args: &SummaryArgs) -> Outcome {
    let (started, scan) = (Instant::now(), query::scan(&args.query, &args.files)?);
    let (warnings, stats, text) = if args.layout {
        let layout = ProgressBar::during(|| scan.layout())?;
        let text = match args.format {
            ReportFormat::Text => report::layout::text(&layout, Screen::of_stdout()),
            ReportFormat::Json => report::layout::json(&layout),
        };
        (layout.warnings(), layout.stats(), text)
    } else {
        let summary = ProgressBar::during(|| scan.summary())?;
        let text = match args.format {
            ReportFormat::Text => report::summary::text(&summary, Screen::of_stdout()),
            ReportFormat::Json => report::summary::json(&summary),
        };
        (summary.warnings(), summary.stats(), text?)
    };
    warn(&warnings);
    print(text)?;
    print_stats(&args.query, &stats, &warnings, started);
    Ok(())
}

pub fn schema(args: &SchemaArgs) -> Outcome {
    let (paths, options) = (query::paths(&args.files.paths)?, query::options(&args.files)?);
    if args.against.is_some() && args.format == SchemaFormat::Toml {
        return Err(Failure::WrongCall("a table file has no place for changes. Leave out --against".into()));
    }
    let saved = args.against.as_deref().map(|file| query::read_text(file, "--against")).transpose()?;
    let dataset = ProgressBar::during(|| Dataset::open_with(paths, options))?;
    let compare = |(json, file): (String, &Path)| {
        dataset.changes_since(&json).map_err(|error| Failure::WrongCall(format!("{}: {error}", file.display())))
    };
    let (drift, changes) = (dataset.drift(), saved.zip(args.against.as_deref()).map(compare).transpose()?);
    warn(&dataset.warnings());
    let screen = Screen::of_stdout();
    let printed = print(match args.format {
        SchemaFormat::Text => {
            let changes = changes.as_ref().map(|changes| report::drift::changes_text(changes, screen));
            report::drift::text(&drift, screen) + &changes.unwrap_or_default()
        }
        SchemaFormat::Json => report::drift::json(&drift, changes.as_deref()),
        SchemaFormat::Toml => dataset.to_toml()?,
    });
    // The verdict stands even if nobody read the report.
    let breaking = changes.iter().flatten().filter(|change| change.breaks_readers()).count();
    match (breaking as u64, report::drift::conflicts(&drift).count() as u64) {
        (1.., _) if args.check => {
            Err(Failure::Failed(format!("{} would break a reader", counted(breaking as u64, "change"))))
        }
        (_, conflicts @ 1..) if args.check => {
            Err(Failure::Failed(format!("types conflict in {}", counted(conflicts, "column"))))
        }
        _ => printed,
    }
}

pub fn explain(args: &ExplainArgs) -> Outcome {
    let started = Instant::now();
    let scan = query::some_rows(query::scan(&args.query, &args.files)?, &args.rows)?;
    let explanation = ProgressBar::during(|| scan.explain())?;
    warn(&explanation.warnings());
    print(match args.format {
        ReportFormat::Text => report::explain::text(&explanation, args.all_files, Screen::of_stdout()),
        ReportFormat::Json => report::explain::json(&explanation),
    })?;
    print_stats(&args.query, &explanation.stats(), &explanation.warnings(), started);
    Ok(())
}

pub fn verify(args: &VerifyArgs) -> Outcome {
    let (paths, options) = (query::paths(&args.paths)?, query::verify_options(args)?);
    let verification = ProgressBar::during(|| Verification::run(paths, options))?;
    warn(&verification.warnings());
    let printed = print(match args.format {
        ReportFormat::Text => report::verify::text(&verification, args.all, Screen::of_stdout()),
        ReportFormat::Json => report::verify::json(&verification),
    });
    // The verdict stands even if nobody read the report.
    match verification.failed() {
        0 => printed,
        failed => Err(Failure::Failed(format!("{} failed verification", counted(failed as u64, "file")))),
    }
}

pub fn index(args: &IndexArgs) -> Outcome {
    let (index, bar) = (query::index(args)?, ProgressBar::start());
    let index = index.on_progress(bar.count_files());
    let outcome = if args.status { index.status() } else { index.update() };
    drop(bar);
    let outcome = outcome?;
    warn(&outcome.warnings());
    print(match args.format {
        ReportFormat::Text => report::index::text(&outcome, args.status),
        ReportFormat::Json => report::index::json(&outcome),
    })
}

pub fn completions(shell: clap_complete::Shell) -> Outcome {
    // The generator panics if its writer fails, as on a closed pipe.
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Args::command(), "unionscan", &mut script);
    print(script)
}

fn print(text: impl AsRef<[u8]>) -> Outcome {
    let mut stdout = io::stdout().lock();
    let written = stdout.write_all(text.as_ref()).and_then(|()| stdout.flush());
    written.map_err(|error| Failure::writing("the output", &error))
}

fn warn(warnings: &[Warning]) {
    warnings.iter().for_each(|warning| terminal::warn(&warning.to_string()));
}

fn print_stats(query: &QueryArgs, stats: &Stats, warnings: &[Warning], started: Instant) {
    match query.stats {
        Some(ReportFormat::Text) => terminal::to_stderr(&report::stats::text(stats, started.elapsed())),
        Some(ReportFormat::Json) => terminal::to_stderr(&report::stats::json(stats, warnings, started.elapsed())),
        None => {}
    }
}
