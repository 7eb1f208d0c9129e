//! Something for some of a filter's columns.

use std::ops::{Index, IndexMut};

/// By slot. A filter may name thousands of columns, and this costs only those that one file has.
#[derive(Clone, Debug)]
pub(crate) struct BySlot<T>(Vec<(usize, T)>);

impl<T> BySlot<T> {
    fn place(&self, slot: usize) -> Option<usize> {
        self.0.binary_search_by_key(&slot, |(own, _)| *own).ok()
    }

    pub fn get(&self, slot: usize) -> Option<&T> {
        Some(&self.0[self.place(slot)?].1)
    }

    /// In the order of their slots.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = (usize, &T)> {
        self.0.iter().map(|(slot, item)| (*slot, item))
    }

    pub fn iter_mut(&mut self) -> impl Iterator<Item = (usize, &mut T)> {
        self.0.iter_mut().map(|(slot, item)| (*slot, item))
    }

    pub fn values(&self) -> impl Iterator<Item = &T> {
        self.0.iter().map(|(_, item)| item)
    }

    pub fn map<'a, U>(&'a self, mut change: impl FnMut(&'a T) -> U) -> BySlot<U> {
        BySlot(self.0.iter().map(|(slot, item)| (*slot, change(item))).collect())
    }

    pub fn filter_map<'a, U>(&'a self, mut change: impl FnMut(&'a T) -> Option<U>) -> BySlot<U> {
        BySlot(self.0.iter().filter_map(|(slot, item)| Some((*slot, change(item)?))).collect())
    }
}

impl<T> Default for BySlot<T> {
    fn default() -> Self {
        Self(Vec::new())
    }
}

impl<T> FromIterator<(usize, T)> for BySlot<T> {
    fn from_iter<I: IntoIterator<Item = (usize, T)>>(items: I) -> Self {
        let mut items: Vec<_> = items.into_iter().collect();
        items.sort_by_key(|(slot, _)| *slot);
        Self(items)
    }
}

const ADAPTED: &str = "an adapted predicate reads only the columns that its file has";

impl<T> Index<usize> for BySlot<T> {
    type Output = T;

    fn index(&self, slot: usize) -> &T {
        self.get(slot).expect(ADAPTED)
    }
}

impl<T> IndexMut<usize> for BySlot<T> {
    fn index_mut(&mut self, slot: usize) -> &mut T {
        let place = self.place(slot).expect(ADAPTED);
        &mut self.0[place].1
    }
}
