//! One step of a path into a variant.

#[derive(Debug)]
#[cfg_attr(not(feature = "variant"), expect(dead_code))]
pub(super) enum Step {
    Field(String),
    Item(usize),
}
