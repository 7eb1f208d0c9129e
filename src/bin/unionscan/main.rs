//! The `unionscan` command. It uses only the library's public API.

#![forbid(unsafe_code)]

mod args;
mod columns;
mod commands;
mod destination;
mod failure;
mod listed;
mod output;
mod progress;
mod query;
mod report;
mod terminal;
mod values;

use std::process::ExitCode;
use std::sync::{Mutex, PoisonError};
use std::{panic, thread};

use args::{Args, Command};
use clap::Parser;
use failure::{Failure, Outcome};

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

static LAST_PANIC: Mutex<String> = Mutex::new(String::new());

fn main() -> ExitCode {
    #[cfg(unix)]
    survive_the_file_size_limit();
    // The library turns a panic on its own threads into an error that names the file, so a panic is news only if it
    // gets this far.
    panic::set_hook(Box::new(|panic| *LAST_PANIC.lock().unwrap_or_else(PoisonError::into_inner) = panic.to_string()));
    let outcome = panic::catch_unwind(|| run(Args::parse().command)).unwrap_or_else(|_| {
        let panic = LAST_PANIC.lock().unwrap_or_else(PoisonError::into_inner);
        Err(Failure::Failed(format!("this is a bug in unionscan, which {panic}")))
    });
    outcome.map_or_else(Failure::report, |()| ExitCode::SUCCESS)
}

fn run(command: Command) -> Outcome {
    match command {
        // The main thread's stack has room for the default depth, and another thread slows a short scan.
        Command::Scan(args) if args.files.limits.max_schema_depth.is_some() => {
            on_a_large_stack(move || commands::scan(&args))
        }
        Command::Scan(args) => commands::scan(&args),
        Command::Count(args) => commands::count(&args),
        Command::Summary(args) => commands::summary(&args),
        Command::Schema(args) => commands::schema(&args),
        Command::Explain(args) => commands::explain(&args),
        Command::Verify(args) => commands::verify(&args),
        Command::Index(args) => commands::index(&args),
        Command::Completions { shell } => commands::completions(shell),
    }
}

fn on_a_large_stack(command: impl FnOnce() -> Outcome + Send + 'static) -> Outcome {
    let running = thread::Builder::new().stack_size(output::STACK_BYTES).spawn(command);
    let running = running.map_err(|error| Failure::Failed(format!("cannot start a thread: {error}")))?;
    running.join().unwrap_or_else(|panic| panic::resume_unwind(panic))
}

/// Once its signal is handled, a write past `ulimit -f` fails with an error that can be reported.
#[cfg(unix)]
fn survive_the_file_size_limit() {
    let unread = std::sync::Arc::new(std::sync::atomic::AtomicBool::new(false));
    _ = signal_hook::flag::register(signal_hook::consts::SIGXFSZ, unread);
}
