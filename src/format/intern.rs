//! Parsing each distinct schema once, and keeping it once, however many files have it.

use std::sync::{Arc, Mutex, PoisonError, RwLock};

use foldhash::{HashMap, HashSet};

use crate::error::Result;
use crate::runtime::lock;
use crate::schema::FileSchema;

pub(super) struct Interner<T>(RwLock<Known<T>>);

struct Known<T> {
    by_key: HashMap<Box<[u8]>, Arc<T>>,
    key_bytes: usize,
}

impl<T> Default for Interner<T> {
    fn default() -> Self {
        Self(RwLock::new(Known { by_key: HashMap::default(), key_bytes: 0 }))
    }
}

impl<T> Interner<T> {
    /// `key` holds all that `build` depends on.
    pub fn get(&self, key: &[u8], build: impl FnOnce() -> Result<T>) -> Result<Arc<T>> {
        self.get_within(usize::MAX, key, || build().map(Arc::new))
    }

    /// Forgets all that it knows once the keys take more than `most_bytes`.
    fn get_within(&self, most_bytes: usize, key: &[u8], build: impl FnOnce() -> Result<Arc<T>>) -> Result<Arc<T>> {
        if let Some(known) = self.0.read().unwrap_or_else(PoisonError::into_inner).by_key.get(key) {
            return Ok(known.clone());
        }
        let built = build()?;
        let mut known = self.0.write().unwrap_or_else(PoisonError::into_inner);
        if known.key_bytes > most_bytes {
            known.by_key.clear();
            known.key_bytes = 0;
        }
        known.key_bytes += key.len();
        Ok(known.by_key.entry(key.into()).or_insert(built).clone())
    }
}

/// Schemas with what the rest of a footer adds to them. That rest can differ from file to file where the outcome does
/// not, as pandas' metadata does, so equal outcomes are one schema, and only recent keys are kept.
#[derive(Default)]
pub(super) struct RefinedSchemas {
    recent: Interner<FileSchema>,
    distinct: Mutex<HashSet<Arc<FileSchema>>>,
}

impl RefinedSchemas {
    /// `plain` is the schema that `refine` starts from, which most often it leaves as it is.
    pub fn get(
        &self,
        key: &[u8],
        plain: &Arc<FileSchema>,
        refine: impl FnOnce() -> FileSchema,
    ) -> Result<Arc<FileSchema>> {
        const RECENT_BYTES: usize = 4 << 20;
        self.recent.get_within(RECENT_BYTES, key, || {
            let refined = refine();
            if refined == **plain {
                return Ok(plain.clone());
            }
            let mut distinct = lock(&self.distinct);
            let schema = distinct.get(&refined).cloned().unwrap_or_else(|| Arc::new(refined));
            distinct.insert(schema.clone());
            Ok(schema)
        })
    }
}
