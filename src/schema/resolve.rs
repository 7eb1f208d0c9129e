//! Which column of a file feeds which column of the table.
//!
//! It gives a file's fields the table's names. Everything after that matches by name alone.

use std::sync::{Arc, Mutex};

use foldhash::HashMap;

use super::column::Siblings;
use super::file::{FileField, FileSchema, Kind, is_placeholder};
use super::numbered::NumberedNames;
use super::renames::Renames;
use crate::error::Result;
use crate::runtime::lock;

#[derive(Default)]
pub(crate) struct Resolver {
    /// Unless columns are matched by name. The renames apply after these.
    pub numbered: Option<Arc<NumberedNames>>,
    pub renames: Arc<Renames>,
    /// By the address of a file's own schema.
    resolved: Mutex<HashMap<usize, Resolved>>,
}

struct Resolved {
    /// It is kept so that no other gets its address.
    _own: Arc<FileSchema>,
    outcome: Result<Arc<FileSchema>>,
}

impl Resolver {
    pub fn new(numbered: Option<Arc<NumberedNames>>, renames: Arc<Renames>) -> Self {
        Self { numbered, renames, resolved: Mutex::default() }
    }

    pub fn changes_nothing(&self) -> bool {
        self.numbered.is_none() && self.renames.is_empty()
    }

    /// Files that share `own` share the result.
    pub fn resolve(&self, own: &Arc<FileSchema>) -> Result<Arc<FileSchema>> {
        if self.changes_nothing() {
            return Ok(own.clone());
        }
        let anew = || Resolved { _own: own.clone(), outcome: self.with_table_names(own) };
        lock(&self.resolved).entry(Arc::as_ptr(own).addr()).or_insert_with(anew).outcome.clone()
    }

    fn with_table_names(&self, own: &Arc<FileSchema>) -> Result<Arc<FileSchema>> {
        let mut fields = own.fields.clone();
        if let Some(numbered) = &self.numbered {
            numbered.apply(&mut fields)?;
        }
        self.renames.apply(&mut fields, "")?;
        let unnamed = own.unnamed && self.numbered.is_none() && fields.iter().all(|field| is_placeholder(&field.name));
        let schema = FileSchema { fields, unnamed };
        Ok(if schema == **own { own.clone() } else { Arc::new(schema) })
    }
}

impl Renames {
    /// For a given schema, which may be as old as any file.
    pub fn apply_to_columns(&self, columns: &mut Siblings) -> Result<()> {
        fn copy_names(fields: &[FileField], columns: &mut Siblings, are_named: bool) {
            for (field, column) in fields.iter().zip(columns.iter_mut()) {
                if are_named {
                    column.name.clone_from(&field.name);
                }
                copy_names(&field.children, &mut column.children, field.kind == Kind::Struct);
            }
        }
        if !self.is_empty() {
            let mut fields: Vec<_> = columns.iter().map(|column| column.as_file_field()).collect();
            self.apply(&mut fields, "")?;
            copy_names(&fields, columns, true);
        }
        Ok(())
    }
}
