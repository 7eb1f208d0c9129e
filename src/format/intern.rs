//! Parsing each distinct schema once, however many files have it.

use std::sync::{Arc, PoisonError, RwLock};

use foldhash::HashMap;

use crate::error::Result;

pub(super) struct Interner<T>(RwLock<HashMap<Vec<u8>, Arc<T>>>);

impl<T> Default for Interner<T> {
    fn default() -> Self {
        Self(RwLock::default())
    }
}

impl<T> Interner<T> {
    /// `key` holds all that `build` depends on.
    pub fn get(&self, key: &[u8], build: impl FnOnce() -> Result<T>) -> Result<Arc<T>> {
        if let Some(known) = self.0.read().unwrap_or_else(PoisonError::into_inner).get(key) {
            return Ok(known.clone());
        }
        let built = Arc::new(build()?);
        Ok(self.0.write().unwrap_or_else(PoisonError::into_inner).entry(key.to_vec()).or_insert(built).clone())
    }
}
