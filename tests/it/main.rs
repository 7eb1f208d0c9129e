//! The integration tests, as one binary.

#[cfg(feature = "cli")]
mod cli;
#[cfg(all(feature = "cli", target_os = "linux"))]
mod cli_terminal;
mod files;
mod fixtures;
#[cfg(feature = "cli")]
mod output;
mod parser;
#[cfg(feature = "cloud")]
mod remote;
#[cfg(feature = "cloud")]
mod s3;
