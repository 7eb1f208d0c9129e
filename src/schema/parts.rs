//! Reading only those parts of a nested column that an expression names.

use std::collections::BTreeMap;

use super::column::{Column, Shape};
use super::convert::{Conversion, Part};
use super::file::{FileField, Kind};
use crate::error::Result;

/// What is needed of a column. By default that is its shape: which rows are NULL, and how long its lists are.
#[derive(Clone, Debug, Default)]
pub(crate) struct Parts {
    is_whole: bool,
    /// By position.
    below: BTreeMap<usize, Parts>,
}

impl Parts {
    /// Adds the part at `path`: its values if `is_whole`, and otherwise its shape.
    pub fn add(&mut self, path: &[usize], is_whole: bool) {
        let part = path.iter().fold(self, |parts, &position| parts.below.entry(position).or_default());
        part.is_whole |= is_whole;
    }

    /// As little of `from` as holds these parts of `to`, and its conversion. The other parts come out NULL.
    pub fn plan(&self, from: &FileField, to: &Column, name: &str) -> Result<(FileField, Conversion)> {
        let is_leaf = to.is_variant || matches!(to.shape, Shape::Flat(_) | Shape::Conflict { .. } | Shape::Union);
        if is_leaf && !self.is_whole {
            return Ok((from.skeleton(), Conversion::Null(to.data_type())));
        }
        let Some(pairs) = from.parts_beside(to).filter(|_| !self.is_whole) else {
            return Ok((from.clone(), Conversion::plan(from, to, name)?));
        };
        let (whole, shape) = (Self { is_whole: true, ..Self::default() }, Self::default());
        let (mut children, mut parts) = (Vec::new(), Vec::new());
        for (position, child) in pairs {
            let (child, column) = (&from.children[child], &to.children[position]);
            let needed = match (&from.kind, self.below.get(&position)) {
                // Arrow has no map without its keys.
                (Kind::Map, _) if position == 0 => &whole,
                (Kind::Struct, _) if child.kind.is_null() => continue,
                (_, Some(needed)) => needed,
                (Kind::List, None) => &shape,
                (_, None) => continue,
            };
            let (child, conversion) = needed.plan(child, column, &format!("{name}.{}", column.name))?;
            parts.push(Part { position, child: children.len(), conversion });
            children.push(child);
        }
        let field = if children.is_empty() {
            from.skeleton()
        } else {
            FileField::new(&from.name, from.id, from.kind.clone(), children)
        };
        Ok((field, Conversion::Nested { name: name.into(), to: to.data_type(), parts }))
    }
}
