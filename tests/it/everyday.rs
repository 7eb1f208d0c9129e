//! The jobs around a scan: a clean copy, the odd files, a look at the rows, and hints.

mod copies;
mod hints;
mod looking;
mod odd_files;

use crate::cli::Folder;

fn stderr(folder: &Folder, arguments: &str) -> String {
    String::from_utf8(folder.run(arguments).stderr).unwrap()
}
