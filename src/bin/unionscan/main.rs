//! The `unionscan` command. It uses only the library's public API, and one small file of its source.

#![forbid(unsafe_code)]

mod args;
mod columns;
mod commands;
mod failure;
mod interrupt;
mod listed;
mod output;
#[path = "../../write/text/printable.rs"]
mod printable;
mod progress;
mod query;
mod report;
mod slips;
mod terminal;
mod values;

use std::process::ExitCode;
use std::sync::atomic::Ordering;
use std::sync::{Mutex, PoisonError};
use std::{panic, thread};

use args::{Args, Command};
use failure::{Failure, Outcome};

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// Enough to write the deepest schema that the limits allow.
const STACK_BYTES: usize = 64 << 20;

static LAST_PANIC: Mutex<String> = Mutex::new(String::new());

fn main() -> ExitCode {
    #[cfg(unix)]
    survive_the_file_size_limit();
    // The library turns a panic on its own threads into an error that names the file, so a panic is news only if it
    // gets this far.
    panic::set_hook(Box::new(|panic| *LAST_PANIC.lock().unwrap_or_else(PoisonError::into_inner) = panic.to_string()));
    let outcome = panic::catch_unwind(|| run(slips::parse_arguments()?)).unwrap_or_else(|_| {
        let panic = LAST_PANIC.lock().unwrap_or_else(PoisonError::into_inner);
        Err(Failure::Failed(format!("this is a bug in unionscan, which {panic}")))
    });
    outcome.map_or_else(Failure::report, |()| ExitCode::SUCCESS)
}

fn run(Args { command, quiet }: Args) -> Outcome {
    terminal::QUIET.store(quiet, Ordering::Relaxed);
    match command {
        // The main thread's stack has room for the default depth, and another thread slows a short scan.
        Command::Scan(args) if args.files.limits.max_schema_depth.is_some() => {
            on_a_large_stack(move || commands::scan(&args))
        }
        Command::Scan(args) => commands::scan(&args),
        Command::Count(args) => commands::count(&args),
        Command::Files(args) => commands::files(&args),
        Command::Summary(args) => commands::summary(&args),
        Command::Schema(args) => commands::schema(&args),
        Command::Explain(args) => commands::explain(&args),
        Command::Verify(args) => commands::verify(&args),
        Command::Index(args) => commands::index(&args),
        Command::Completions { shell } => commands::completions(shell),
    }
}

fn on_a_large_stack(command: impl FnOnce() -> Outcome + Send + 'static) -> Outcome {
    let running = thread::Builder::new().stack_size(STACK_BYTES).spawn(command);
    let running = running.map_err(|error| Failure::Failed(format!("cannot start a thread: {error}")))?;
    running.join().unwrap_or_else(|panic| panic::resume_unwind(panic))
}

/// Once its signal is handled, a write past `ulimit -f` fails with an error that can be reported.
#[cfg(unix)]
fn survive_the_file_size_limit() {
    let unread = std::sync::Arc::new(std::sync::atomic::AtomicBool::new(false));
    _ = signal_hook::flag::register(signal_hook::consts::SIGXFSZ, unread);
}
