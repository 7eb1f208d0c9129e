//! The chunks of a stream in which one piece of a stripe ends and the next begins, so that each is decompressed once.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex};

use arrow::buffer::Buffer;

use crate::runtime::lock;

/// Of each kind.
const KEPT: usize = 2;

/// Each after its offset in the file, the latest first.
type Chunks = VecDeque<(u64, Buffer)>;

/// Clones share them.
#[derive(Clone, Default)]
pub(crate) struct SharedChunks(Arc<Mutex<[Chunks; 2]>>);

impl SharedChunks {
    /// The bytes of the chunk at `offset`.
    pub fn get(&self, offset: u64) -> Option<Buffer> {
        lock(&self.0).iter().flatten().find(|(start, _)| *start == offset).map(|(_, bytes)| bytes.clone())
    }

    /// A reader's first chunk is kept apart, as the piece before needs it only at its end.
    pub fn keep(&self, offset: u64, bytes: Buffer, is_first: bool) {
        let kept = &mut lock(&self.0)[usize::from(is_first)];
        kept.push_front((offset, bytes));
        kept.truncate(KEPT);
    }
}
