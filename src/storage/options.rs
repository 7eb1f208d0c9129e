//! What the caller says about reaching files.

use std::fmt;
use std::path::PathBuf;
#[cfg(feature = "cloud")]
use std::sync::Arc;

use bytes::Bytes;

use super::names;

/// Where files come from, and how to reach them.
#[derive(Clone, Default)]
pub(crate) struct StorageOptions {
    pub memory: Vec<(String, Bytes)>,
    pub index: Option<PathBuf>,
    #[cfg(feature = "cloud")]
    pub anonymous: bool,
    #[cfg(feature = "cloud")]
    pub options: Vec<(String, String)>,
    #[cfg(feature = "cloud")]
    pub max_requests: Option<usize>,
    #[cfg(feature = "cloud")]
    pub stores: Vec<(String, Arc<dyn object_store::ObjectStore>)>,
}

/// Shows names only, as any value may be a secret.
impl fmt::Debug for StorageOptions {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fn keys<T>(pairs: &[(String, T)]) -> Vec<String> {
            pairs.iter().map(|(key, _)| names::without_secrets(key)).collect()
        }
        let mut fields = f.debug_struct("StorageOptions");
        fields.field("memory", &keys(&self.memory));
        fields.field("index", &self.index.as_ref().map(|path| names::without_secrets(&path.to_string_lossy())));
        #[cfg(feature = "cloud")]
        fields
            .field("anonymous", &self.anonymous)
            .field("options", &keys(&self.options))
            .field("max_requests", &self.max_requests)
            .field("stores", &keys(&self.stores));
        fields.finish()
    }
}
