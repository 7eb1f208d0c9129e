//! Leaves, comparisons and conditions on expressions, joined by AND and OR.

use std::ops::Deref;
use std::sync::{Arc, OnceLock};

use super::column::BoundColumn;
use super::compare::Comparison;
use super::condition::Test;
use super::expression::Computed;
use super::leaf::Leaf;
use super::set::RangeSet;

/// Clones are cheap.
#[derive(Clone, Debug)]
pub(crate) enum Predicate {
    Constant(bool),
    Leaf(Arc<Leaf>),
    Compare(Arc<Comparison>),
    Computed(Arc<Computed>),
    /// Two or more parts, none of them a constant or of the same kind.
    And(Arc<Parts>),
    Or(Arc<Parts>),
}

#[derive(Debug)]
pub(crate) struct Parts {
    parts: Box<[Predicate]>,
    /// Kept, as the plans of many files share a long junction and each asks for them.
    columns: OnceLock<Box<[Arc<BoundColumn>]>>,
}

impl Deref for Parts {
    type Target = [Predicate];

    fn deref(&self) -> &[Predicate] {
        &self.parts
    }
}

impl Predicate {
    pub(super) fn leaf(column: &Arc<BoundColumn>, test: Test, null_passes: bool) -> Self {
        match Leaf::new(column, test, null_passes) {
            Leaf { test: Test::Every(passes), .. } if passes == null_passes => Self::Constant(passes),
            leaf => Self::Leaf(Arc::new(leaf)),
        }
    }

    pub fn as_constant(&self) -> Option<bool> {
        if let Self::Constant(passes) = self { Some(*passes) } else { None }
    }

    pub fn and(&self, other: Self) -> Self {
        Self::junction(true, [self.clone(), other])
    }

    /// AND if `all`, else OR. Constants fold, and nested junctions of the same kind flatten.
    pub(super) fn junction(all: bool, parts: impl IntoIterator<Item = Self>) -> Self {
        let mut flat = Vec::new();
        for part in parts {
            match part {
                Self::Constant(passes) if passes == all => {}
                Self::Constant(passes) => return Self::Constant(passes),
                Self::And(inner) if all => flat.extend_from_slice(&inner),
                Self::Or(inner) if !all => flat.extend_from_slice(&inner),
                other => flat.push(other),
            }
        }
        if flat.len() <= 1 {
            return flat.pop().unwrap_or(Self::Constant(all));
        }
        let parts = Arc::new(Parts { parts: flat.into(), columns: OnceLock::new() });
        if all { Self::And(parts) } else { Self::Or(parts) }
    }

    /// Like [`Predicate::junction`], and the sets of each column merge into one leaf.
    pub(super) fn merged(all: bool, parts: impl IntoIterator<Item = Self>) -> Self {
        let parts = match (Self::junction(all, parts), all) {
            (Self::And(parts), true) | (Self::Or(parts), false) => parts,
            (single, _) => return single,
        };
        let (mut groups, mut positions) = (Vec::<Vec<Self>>::new(), foldhash::HashMap::default());
        for part in parts.iter().cloned() {
            let position = match &part {
                Self::Leaf(leaf)
                    if leaf.after_cast.is_none() && !matches!(leaf.test, Test::Like { .. } | Test::Among { .. }) =>
                {
                    *positions
                        .entry((leaf.column.slot, matches!(leaf.test, Test::Spelled { .. })))
                        .or_insert(groups.len())
                }
                _ => groups.len(),
            };
            groups.resize_with(groups.len().max(position + 1), Vec::new);
            groups[position].push(part);
        }
        Self::junction(
            all,
            groups
                .into_iter()
                .map(|mut group| if group.len() == 1 { group.remove(0) } else { merge_leaves(all, &group) }),
        )
    }

    /// The rows that `self` does not return.
    pub(super) fn complement(&self) -> Self {
        match self {
            Self::Constant(passes) => Self::Constant(!passes),
            Self::Leaf(leaf) => Self::leaf(&leaf.column, leaf.test.complement(), !leaf.null_passes),
            Self::Compare(comparison) => Self::Compare(Arc::new(comparison.complement())),
            Self::Computed(computed) => Self::Computed(Arc::new(computed.complement())),
            Self::And(parts) => Self::junction(false, parts.iter().map(Self::complement)),
            Self::Or(parts) => Self::junction(true, parts.iter().map(Self::complement)),
        }
    }

    /// Replaces each term that is no junction, and folds the result. Parts after a deciding one are not visited, and
    /// what does not change is shared.
    pub fn rewrite(&self, replace: &mut impl FnMut(&Self) -> Self) -> Self {
        self.rewrite_where(&mut |_| true, replace)
    }

    /// Like [`Predicate::rewrite`], but any part of which `may_change` does not hold stays as it is.
    pub(super) fn rewrite_where(
        &self,
        may_change: &mut impl FnMut(&Self) -> bool,
        replace: &mut impl FnMut(&Self) -> Self,
    ) -> Self {
        match self {
            _ if self.as_constant().is_some() || !may_change(self) => self.clone(),
            Self::And(parts) | Self::Or(parts) => {
                let mut rest = parts.iter().map(|part| part.rewrite_where(may_change, replace));
                let Some((same, changed)) = rest.by_ref().enumerate().find(|(index, new)| !new.is(&parts[*index]))
                else {
                    return self.clone();
                };
                Self::junction(matches!(self, Self::And(_)), parts[..same].iter().cloned().chain([changed]).chain(rest))
            }
            _ => replace(self),
        }
    }

    /// Whether one is a clone of the other.
    fn is(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Constant(a), Self::Constant(b)) => a == b,
            (Self::Leaf(a), Self::Leaf(b)) => Arc::ptr_eq(a, b),
            (Self::Compare(a), Self::Compare(b)) => Arc::ptr_eq(a, b),
            (Self::Computed(a), Self::Computed(b)) => Arc::ptr_eq(a, b),
            (Self::And(a), Self::And(b)) | (Self::Or(a), Self::Or(b)) => Arc::ptr_eq(a, b),
            _ => false,
        }
    }

    /// About the memory that it takes, beyond what it shares with other predicates.
    pub fn own_bytes(&self) -> usize {
        match self {
            Self::And(parts) | Self::Or(parts) if Arc::strong_count(parts) == 1 => {
                parts.iter().map(|part| size_of::<Self>() + part.own_bytes()).sum()
            }
            Self::Leaf(leaf) if Arc::strong_count(leaf) == 1 => leaf.bytes(),
            Self::Computed(computed) if Arc::strong_count(computed) == 1 => {
                size_of::<Computed>() + computed.screens.iter().map(|screen| screen.bytes()).sum::<usize>()
            }
            _ => 0,
        }
    }

    fn visit<'a>(&'a self, visit: &mut impl FnMut(&'a Self)) {
        match self {
            Self::And(parts) | Self::Or(parts) => parts.iter().for_each(|part| part.visit(visit)),
            _ => visit(self),
        }
    }

    pub fn leaves(&self) -> Vec<&Arc<Leaf>> {
        let mut leaves = Vec::new();
        self.visit(&mut |part| leaves.extend(if let Self::Leaf(leaf) = part { Some(leaf) } else { None }));
        leaves
    }

    /// Those of all its terms.
    pub fn all_screens(&self) -> Vec<&Arc<Leaf>> {
        let mut screens = Vec::new();
        self.visit(&mut |part| screens.extend(part.screens()));
        screens
    }

    /// Of a single term: the leaves that a row must have a value in, to pass.
    pub fn screens(&self) -> &[Arc<Leaf>] {
        if let Self::Computed(computed) = self { &computed.screens } else { &[] }
    }

    /// The columns that it reads, each once, in the order of their slots.
    pub fn columns(&self) -> Vec<&Arc<BoundColumn>> {
        fn distinct(mut columns: Vec<&Arc<BoundColumn>>) -> Vec<&Arc<BoundColumn>> {
            columns.sort_by_key(|column| column.slot);
            columns.dedup_by_key(|column| column.slot);
            columns
        }
        match self {
            Self::Constant(_) => Vec::new(),
            Self::Leaf(leaf) => vec![&leaf.column],
            Self::Compare(comparison) => distinct(comparison.columns().into()),
            Self::Computed(computed) => computed.columns.iter().collect(),
            Self::And(parts) | Self::Or(parts) => {
                let gather = || distinct(parts.iter().flat_map(Self::columns).collect()).into_iter().cloned().collect();
                parts.columns.get_or_init(gather).iter().collect()
            }
        }
    }
}

/// `group` is leaves on one column, whose sets are of one kind.
fn merge_leaves(all: bool, group: &[Predicate]) -> Predicate {
    let leaves: Vec<_> = group.iter().flat_map(Predicate::leaves).collect();
    let tests = || leaves.iter().map(|leaf| &leaf.test);
    let keys = || {
        let sets = tests().filter_map(|test| match test {
            Test::Keys(_, set) | Test::Spelled { by_value: set, .. } => Some(set),
            _ => None,
        });
        RangeSet::combine(all, sets)
    };
    let bytes = || {
        let sets = tests().filter_map(|test| match test {
            Test::Bytes(set) | Test::Spelled { by_text: set, .. } => Some(set),
            _ => None,
        });
        RangeSet::combine(all, sets)
    };
    let decided = tests().any(|test| matches!(test, Test::Every(passes) if *passes != all));
    let test = match tests().find(|test| !matches!(test, Test::Every(_))) {
        _ if decided => Test::Every(!all),
        Some(Test::Keys(range, _)) => Test::Keys(*range, keys()),
        Some(&Test::Spelled { domain, .. }) => Test::Spelled { domain, by_value: keys(), by_text: bytes() },
        Some(_) => Test::Bytes(bytes()),
        None => Test::Every(all),
    };
    let null_passes =
        if all { leaves.iter().all(|leaf| leaf.null_passes) } else { leaves.iter().any(|leaf| leaf.null_passes) };
    Predicate::leaf(&leaves[0].column, test, null_passes)
}
