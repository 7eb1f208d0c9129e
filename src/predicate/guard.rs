//! Arranging a long chain such as `a = 1 AND b = 2 OR a = 3 AND b = 4 OR …` so that few of its terms are visited.
//!
//! The terms are sorted by one column and put into a tree. Each branch stands behind a *guard*, the leaf that all of its
//! terms' leaves on that column merge to. A guard follows from its branch, so it changes no answer, but where it fails
//! for a summary or for some rows, the branch is passed over. The same holds with AND and OR swapped.

use std::collections::BTreeMap;
use std::sync::Arc;

use arrow::datatypes::i256;
use foldhash::{HashMap, HashSet};

use super::condition::Test;
use super::leaf::Leaf;
use super::tree::Predicate;

const BRANCHES: usize = 16;
/// A shorter chain is left as it is.
const LONG: usize = 4 * BRANCHES;

/// Where a leaf's set first flips.
#[derive(PartialEq, Eq, PartialOrd, Ord, Hash)]
enum Start<'a> {
    Key(i256),
    Bytes(&'a [u8]),
}

/// A term or a branch, with the leaf that guards it.
#[derive(Clone)]
struct Guarded {
    guard: Predicate,
    whole: Predicate,
}

impl Predicate {
    /// The same predicate, with each long chain as a tree.
    pub fn with_guards(&self) -> Self {
        let (Self::And(parts) | Self::Or(parts)) = self else { return self.clone() };
        let (all, parts): (_, Vec<_>) = (matches!(self, Self::And(_)), parts.iter().map(Self::with_guards).collect());
        if parts.len() < LONG {
            return shortest_first(all, parts);
        }
        let mut starts = HashMap::<usize, HashSet<Start<'_>>>::default();
        for (leaf, start) in parts.iter().flat_map(|part| possible_guards(part, all)) {
            starts.entry(leaf.column.slot).or_default().insert(start);
        }
        // Each term goes by that one of its columns which tells the most terms apart.
        let (mut by_slot, mut arranged) = (BTreeMap::<usize, Vec<_>>::new(), Vec::new());
        for part in &parts {
            match possible_guards(part, all).max_by_key(|(leaf, _)| (starts[&leaf.column.slot].len(), leaf.column.slot))
            {
                Some((leaf, start)) => {
                    let term = Guarded { guard: Self::Leaf(leaf.clone()), whole: part.clone() };
                    by_slot.entry(leaf.column.slot).or_default().push((start, term));
                }
                None => arranged.push(part.clone()),
            }
        }
        for mut terms in by_slot.into_values() {
            terms.sort_by(|a, b| a.0.cmp(&b.0));
            let mut level: Vec<_> = terms.into_iter().map(|(_, term)| term).collect();
            while level.len() > 1 {
                level = level.chunks(BRANCHES).map(|terms| branch(all, terms)).collect();
            }
            arranged.extend(level.into_iter().map(|root| root.whole));
        }
        shortest_first(all, arranged)
    }
}

/// Judging gives up after some effort, which a long chain must not use up before the terms beside it have their turn.
fn shortest_first(all: bool, parts: Vec<Predicate>) -> Predicate {
    let joined = Predicate::junction(all, parts);
    let (Predicate::And(parts) | Predicate::Or(parts)) = &joined else { return joined };
    let mut parts = parts.to_vec();
    parts.sort_by_cached_key(|part| part.leaves().len() / LONG);
    Predicate::junction(matches!(joined, Predicate::And(_)), parts)
}

/// Those leaves of a term that decide it alone, and merge with others on their column. `all` is the chain's kind.
fn possible_guards(term: &Predicate, all: bool) -> impl Iterator<Item = (&Arc<Leaf>, Start<'_>)> {
    let parts =
        if let (Predicate::And(parts), false) | (Predicate::Or(parts), true) = (term, all) { &parts[..] } else { &[] };
    parts.iter().filter_map(|part| {
        let Predicate::Leaf(leaf) = part else { return None };
        match &leaf.test {
            Test::Keys(_, set) => Some((leaf, Start::Key(*set.first_flip()?))),
            Test::Bytes(set) => Some((leaf, Start::Bytes(set.first_flip()?))),
            _ => None,
        }
    })
}

fn branch(all: bool, terms: &[Guarded]) -> Guarded {
    let guard = Predicate::merged(all, terms.iter().map(|term| term.guard.clone()));
    let chain = Predicate::junction(all, terms.iter().map(|term| term.whole.clone()));
    Guarded { whole: Predicate::junction(!all, [guard.clone(), chain]), guard }
}
