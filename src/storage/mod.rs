//! Listing files and reading ranges of them.
