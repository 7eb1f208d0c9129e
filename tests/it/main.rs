//! The integration tests, as one binary.

mod adaptation;
#[cfg(all(feature = "cli", feature = "orc"))]
mod batch_layouts;
#[cfg(all(feature = "cli", feature = "orc"))]
mod choosing;
#[cfg(feature = "cli")]
mod cli;
#[cfg(all(feature = "cli", target_os = "linux"))]
mod cli_terminal;
#[cfg(feature = "orc")]
mod comparing;
#[cfg(feature = "orc")]
mod damage;
#[cfg(feature = "orc")]
mod decoding;
#[cfg(all(feature = "cli", feature = "orc", feature = "cloud", feature = "encryption"))]
mod encrypted;
#[cfg(all(feature = "cli", feature = "orc"))]
mod everyday;
#[cfg(feature = "orc")]
mod expressions;
mod files;
mod fixtures;
#[cfg(feature = "orc")]
mod heavy_drift;
#[cfg(feature = "orc")]
mod index;
mod layers;
mod layouts;
#[cfg(feature = "orc")]
mod limits;
#[cfg(feature = "orc")]
mod long_pages;
#[cfg(all(feature = "cli", feature = "orc"))]
mod mending;
#[cfg(feature = "cli")]
mod output;
#[cfg(all(feature = "cli", feature = "orc"))]
mod output_parquet;
mod parser;
#[cfg(feature = "orc")]
mod property;
#[cfg(feature = "orc")]
mod provenance;
mod released_api;
#[cfg(feature = "cloud")]
mod remote;
#[cfg(feature = "orc")]
mod resources;
#[cfg(feature = "cloud")]
mod s3;
#[cfg(feature = "orc")]
mod semantics;
#[cfg(feature = "orc")]
mod service;
#[cfg(feature = "orc")]
mod splits;
#[cfg(feature = "orc")]
mod support;
#[cfg(all(feature = "orc", feature = "tracing"))]
mod tracing;
#[cfg(feature = "orc")]
mod traps;
#[cfg(feature = "orc")]
mod uneven;
#[cfg(feature = "orc")]
mod unify;
#[cfg(all(feature = "cli", feature = "orc", feature = "cloud", feature = "variant"))]
mod variants;
#[cfg(feature = "orc")]
mod verify;
#[cfg(feature = "orc")]
mod writers;
