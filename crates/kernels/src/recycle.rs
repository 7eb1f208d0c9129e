//! Large vectors that are used again once their last user drops them.
//!
//! The system's allocator gives freed memory back to the kernel, and touching it anew costs more than decoding into it.

use std::any::{Any, TypeId};
use std::collections::{TryReserveError, VecDeque};
use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering};

use arrow_buffer::{ArrowNativeType, Buffer, ScalarBuffer, ToByteSlice};
use bytes::Bytes;

/// Every allocator reuses less than this by itself.
const LEAST_BYTES: usize = 16 << 10;
const MOST_BYTES: usize = 128 << 20;
/// The allocator can grow a larger vector without holding it twice.
const LARGEST_COPIED: usize = 4 << 20;
const MOST_VECTORS: usize = 2048;
/// Beyond this many spare bytes, a new vector takes the place of old ones that did not fit.
const UNFITTING_BYTES: usize = 16 << 20;

/// Nobody waits for this lock: a busy one only means one more allocation. So a fork cannot leave a process stuck on it.
static SPARES: Mutex<Spares> = Mutex::new(Spares { vectors: VecDeque::new(), bytes: 0 });
static KEEPERS: AtomicUsize = AtomicUsize::new(0);
/// The bytes of the vectors that are shared now, and the most that they have been. Spare ones only fill the gap.
static LENT: AtomicUsize = AtomicUsize::new(0);
static MOST_LENT: AtomicUsize = AtomicUsize::new(0);

struct Spares {
    /// The latest come last, and are the likeliest to be in the cache.
    vectors: VecDeque<Spare>,
    bytes: usize,
}

struct Spare {
    vector: Box<dyn Any + Send>,
    item: TypeId,
    bytes: usize,
}

/// Vectors are kept only while one of these lives.
pub struct Keeper(());

impl Keeper {
    pub fn start() -> Self {
        KEEPERS.fetch_add(1, Ordering::SeqCst);
        Self(())
    }
}

impl Drop for Keeper {
    fn drop(&mut self) {
        if KEEPERS.fetch_sub(1, Ordering::SeqCst) == 1
            && let Ok(mut spares) = SPARES.lock()
        {
            spares.shrink_to(0);
            MOST_LENT.store(0, Ordering::Relaxed);
        }
    }
}

impl Spares {
    /// Takes the oldest out, for the caller to drop once it has let go of the lock.
    fn shrink_to(&mut self, bytes: usize) -> Vec<Spare> {
        let mut removed = Vec::new();
        while (self.bytes > bytes || self.vectors.len() > MOST_VECTORS)
            && let Some(oldest) = self.vectors.pop_front()
        {
            self.bytes -= oldest.bytes;
            removed.push(oldest);
        }
        removed
    }
}

fn take(item: TypeId, bytes: usize) -> Option<Box<dyn Any + Send>> {
    let mut spares = SPARES.try_lock().ok()?;
    let fits = |spare: &Spare| spare.item == item && (bytes..=bytes.saturating_add(bytes / 2)).contains(&spare.bytes);
    if let Some(spare) = spares.vectors.iter().rposition(fits).and_then(|index| spares.vectors.remove(index)) {
        spares.bytes -= spare.bytes;
        return Some(spare.vector);
    }
    let left = spares.bytes.saturating_sub(bytes).max(UNFITTING_BYTES);
    let _removed = spares.shrink_to(left);
    drop(spares);
    None
}

fn give(spare: Spare) {
    let (lent, most) =
        (LENT.fetch_sub(spare.bytes, Ordering::Relaxed) - spare.bytes, MOST_LENT.load(Ordering::Relaxed));
    let Ok(mut spares) = SPARES.try_lock() else { return };
    if KEEPERS.load(Ordering::SeqCst) > 0 {
        spares.bytes += spare.bytes;
        spares.vectors.push_back(spare);
    }
    let _removed = spares.shrink_to((most + most / 4).saturating_sub(lent).min(MOST_BYTES));
    drop(spares);
}

/// A vector with room for `capacity` items. It still holds what its last user left in it.
fn used<T: Send + 'static>(capacity: usize) -> Result<Vec<T>, TryReserveError> {
    let bytes = capacity.saturating_mul(size_of::<T>());
    let spare = (bytes >= LEAST_BYTES).then(|| take(TypeId::of::<T>(), bytes)?.downcast().ok()).flatten();
    if let Some(vector) = spare {
        return Ok(*vector);
    }
    // The next pages and batches are about as large, and some are larger.
    let margin = if bytes >= LEAST_BYTES { capacity / 16 } else { 0 };
    let mut vector = Vec::new();
    vector.try_reserve_exact(capacity.saturating_add(margin)).map(|()| vector)
}

/// Like `Vec::try_reserve`.
pub fn try_reserve<T: Send + 'static>(vector: &mut Vec<T>, additional: usize) -> Result<(), TryReserveError> {
    if vector.capacity() - vector.len() >= additional {
        return Ok(());
    }
    let capacity = vector.len().saturating_add(additional).max(vector.capacity() * 2);
    if !(LEAST_BYTES..=LARGEST_COPIED).contains(&capacity.saturating_mul(size_of::<T>())) && vector.capacity() > 0 {
        return vector.try_reserve(additional);
    }
    let mut larger = used(capacity)?;
    larger.clear();
    larger.append(vector);
    *vector = larger;
    Ok(())
}

/// Like `Vec::reserve`.
pub fn reserve<T: Send + 'static>(vector: &mut Vec<T>, additional: usize) {
    try_reserve(vector, additional).unwrap_or_else(|_| vector.reserve(additional));
}

/// Like `Vec::with_capacity`.
pub fn with_capacity<T: Send + 'static>(capacity: usize) -> Vec<T> {
    let mut vector = Vec::new();
    reserve(&mut vector, capacity);
    vector
}

/// Like `Iterator::collect`.
#[inline(always)]
pub fn collect<T: Send + 'static>(items: impl ExactSizeIterator<Item = T>) -> Vec<T> {
    let mut vector = with_capacity(items.len());
    vector.extend(items);
    vector
}

/// At least `len` bytes of any value, for a caller that overwrites them.
pub fn bytes_to_overwrite(len: usize) -> Result<Vec<u8>, TryReserveError> {
    let mut bytes = used(len)?;
    bytes.resize(len.max(bytes.len()), 0);
    Ok(bytes)
}

struct Lent<T: ArrowNativeType>(Vec<T>);

impl<T: ArrowNativeType> Lent<T> {
    fn share(vector: Vec<T>) -> Bytes {
        let bytes = capacity_bytes(&vector);
        MOST_LENT.fetch_max(LENT.fetch_add(bytes, Ordering::Relaxed) + bytes, Ordering::Relaxed);
        Bytes::from_owner(Self(vector))
    }
}

impl<T: ArrowNativeType> AsRef<[u8]> for Lent<T> {
    fn as_ref(&self) -> &[u8] {
        self.0.to_byte_slice()
    }
}

impl<T: ArrowNativeType> Drop for Lent<T> {
    fn drop(&mut self) {
        let vector = std::mem::take(&mut self.0);
        give(Spare { item: TypeId::of::<T>(), bytes: capacity_bytes(&vector), vector: Box::new(vector) });
    }
}

fn capacity_bytes<T>(vector: &Vec<T>) -> usize {
    vector.capacity() * size_of::<T>()
}

/// Shares the first `len` bytes of `vector`, which is kept for another use after their last clone is dropped.
pub fn shared_bytes(vector: Vec<u8>, len: usize) -> Bytes {
    let mut bytes = if vector.capacity() < LEAST_BYTES { vector.into() } else { Lent::share(vector) };
    bytes.truncate(len);
    bytes
}

/// Like [`shared_bytes`], for all of it.
pub fn buffer<T: ArrowNativeType>(mut vector: Vec<T>) -> Buffer {
    // Its users count only its length, and the rest of it may be in memory too.
    if vector.len() < vector.capacity() / 4 {
        vector.shrink_to_fit();
    }
    if capacity_bytes(&vector) < LEAST_BYTES { Buffer::from_vec(vector) } else { Lent::share(vector).into() }
}

/// Like [`buffer`].
pub fn scalars<T: ArrowNativeType>(vector: Vec<T>) -> ScalarBuffer<T> {
    buffer(vector).into()
}

#[cfg(test)]
mod tests {
    use super::*;

    /// No other test has vectors of this type, or a keeper.
    fn leaves_its_values(value: i16) -> bool {
        let shared = buffer(vec![value; LEAST_BYTES]);
        let part = shared.slice(2);
        drop(shared);
        assert!(used::<i16>(LEAST_BYTES).unwrap().is_empty(), "a part of it is still in use");
        drop(part);
        used::<i16>(LEAST_BYTES).unwrap().first() == Some(&value)
    }

    #[test]
    fn a_vector_is_used_again_after_its_last_part_is_dropped_and_only_under_a_keeper() {
        assert!(!leaves_its_values(-1));
        let keeper = Keeper::start();
        // Another test may hold the lock just then, and its vector is not kept.
        assert!((0..100).any(|value| {
            SPARES.lock().unwrap().shrink_to(0);
            leaves_its_values(value)
        }));
        (0..1000).for_each(|_| drop(buffer(vec![1i16; LEAST_BYTES])));
        assert!(SPARES.lock().unwrap().bytes < 100 * LEAST_BYTES, "vectors that nobody takes pile up");
        drop(keeper);
        assert_eq!(SPARES.lock().unwrap().bytes, 0);
    }
}
