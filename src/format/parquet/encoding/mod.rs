//! From a page's bytes to its values.

pub(super) mod collector;
pub(super) mod delta;
pub(super) mod gradual;
pub(super) mod hybrid;
pub(super) mod levels;
pub(super) mod page;
pub(super) mod stock;
pub(super) mod values;
