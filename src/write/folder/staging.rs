//! A folder that appears whole or not at all.

use std::path::{Path, PathBuf};
use std::{fs, io};

use tempfile::TempDir;

use crate::error::{Error, Result};
use crate::write::file::{folder, hidden, local_name};
use crate::write::sink::{cannot_write, invalid};

/// A hidden folder beside the target, which takes its place once it is complete. Dropping it removes it.
pub struct Staging {
    hidden: TempDir,
    target: PathBuf,
    name: String,
}

impl Staging {
    pub fn new(path: &Path) -> Result<Self> {
        let (name, path) = (local_name(path)?, path.components().collect::<PathBuf>());
        let failed = |error| cannot_write(&name, &error);
        let existing = fs::metadata(&path).ok();
        if existing.as_ref().is_some_and(|own| !own.is_dir()) {
            return Err(invalid(format!("the output is a folder, and {name} is a file. Give --output another name")));
        }
        if existing.is_some() && fs::read_dir(&path).map_err(failed)?.next().is_some() {
            return Err(not_empty(&name));
        }
        // A link stays a link.
        let target = if existing.is_some() { fs::canonicalize(&path).map_err(failed)? } else { path };
        if std::env::current_dir().is_ok_and(|own| own == target) {
            return Err(invalid("the output would replace the working directory. Give --output a new folder in it"));
        }
        fs::create_dir_all(folder(&target)).map_err(failed)?;
        let hidden = hidden().tempdir_in(folder(&target)).map_err(failed)?;
        if let Some(metadata) = existing {
            fs::set_permissions(&hidden, metadata.permissions()).map_err(failed)?;
        }
        Ok(Self { hidden, target, name })
    }

    /// Where the files go for now.
    pub fn path(&self) -> &Path {
        self.hidden.path()
    }

    pub fn target(&self) -> &Path {
        &self.target
    }

    /// As messages have it.
    pub fn name(&self) -> &str {
        &self.name
    }

    pub fn commit(mut self) -> Result<()> {
        // Only Unix moves a folder over an empty one.
        if cfg!(not(unix)) {
            _ = fs::remove_dir(&self.target);
        }
        fs::rename(&self.hidden, &self.target).map_err(|error| match error.kind() {
            io::ErrorKind::DirectoryNotEmpty => not_empty(&self.name),
            io::ErrorKind::ResourceBusy | io::ErrorKind::CrossesDevices => {
                cannot_write(&self.name, &error).with_fix("A mount point cannot be replaced. Name a new folder in it")
            }
            _ => cannot_write(&self.name, &error),
        })?;
        self.hidden.disable_cleanup(true);
        Ok(())
    }
}

fn not_empty(name: &str) -> Error {
    invalid(format!("the folder {name} is not empty. Give --output a new one, or remove this one first"))
}
