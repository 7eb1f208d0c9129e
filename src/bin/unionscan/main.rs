//! The `unionscan` command. It uses only the library's public API.

#![forbid(unsafe_code)]

mod args;
mod commands;
mod destination;
mod failure;
mod output;
mod progress;
mod query;
mod report;
mod terminal;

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
    // Once it is handled, a write past `ulimit -f` fails with an error that can be reported.
    #[cfg(unix)]
    let _ = signal_hook::flag::register(
        signal_hook::consts::SIGXFSZ,
        std::sync::Arc::new(std::sync::atomic::AtomicBool::new(false)),
    );
    // The library turns a panic on its own threads into an error that names the file, so a panic is news only if it
    // gets this far.
    panic::set_hook(Box::new(|panic| *LAST_PANIC.lock().unwrap_or_else(PoisonError::into_inner) = panic.to_string()));
    let outcome = match thread::Builder::new().stack_size(output::STACK_BYTES).spawn(|| run(Args::parse().command)) {
        Ok(running) => running.join(),
        Err(error) => Ok(Err(Failure::Failed(format!("cannot start a thread: {error}")))),
    };
    let outcome = outcome.unwrap_or_else(|_| {
        let panic = LAST_PANIC.lock().unwrap_or_else(PoisonError::into_inner);
        Err(Failure::Failed(format!("this is a bug in unionscan, which {panic}")))
    });
    outcome.map_or_else(Failure::report, |()| ExitCode::SUCCESS)
}

fn run(command: Command) -> Outcome {
    match command {
        Command::Scan(args) => commands::scan(&args),
        Command::Count(args) => commands::count(&args),
        Command::Schema(args) => commands::schema(&args),
        Command::Explain(args) => commands::explain(&args),
        Command::Verify(args) => commands::verify(&args),
        Command::Completions { shell } => commands::completions(shell),
    }
}
