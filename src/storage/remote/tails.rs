//! The memory for keeping the ends of objects between reading their footers and their data.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

/// The bytes that the tails of one storage's objects take.
pub(super) struct TailBudget {
    used: AtomicUsize,
    most: usize,
}

impl TailBudget {
    pub fn new(most: usize) -> Self {
        Self { used: 0.into(), most }
    }

    pub fn has_room(&self, bytes: usize) -> bool {
        self.used.load(Ordering::Relaxed).saturating_add(bytes) <= self.most
    }
}

/// A share of a [`TailBudget`].
pub(super) struct Share(Arc<TailBudget>, usize);

impl Share {
    pub fn empty(budget: &Arc<TailBudget>) -> Self {
        Self(budget.clone(), 0)
    }

    pub fn grow(&mut self, bytes: usize) -> bool {
        let fit = |used: usize| Some(used + bytes).filter(|&used| used <= self.0.most);
        let fits = self.0.used.fetch_update(Ordering::Relaxed, Ordering::Relaxed, fit).is_ok();
        self.1 += if fits { bytes } else { 0 };
        fits
    }
}

impl Drop for Share {
    fn drop(&mut self) {
        self.0.used.fetch_sub(self.1, Ordering::Relaxed);
    }
}
