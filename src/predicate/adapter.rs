//! Adapting one predicate to many schemas, each at the cost of the terms on columns that it has.

use std::sync::Mutex;

use super::adapt::adapt;
use super::slots::BySlot;
use super::tree::Predicate;
use crate::runtime::lock;
use crate::schema::Kind;

/// A predicate or a part of one, with what it has become so far.
pub(crate) struct Adapter {
    /// Its outcome in a file that has none of its columns.
    passes_without_columns: bool,
    node: Node,
}

enum Node {
    /// A leaf, a comparison or a constant, with the slots that it reads.
    Term {
        predicate: Predicate,
        slots: Vec<usize>,
        adapted: Mutex<Vec<Adapted>>,
    },
    Junction(Junction),
}

/// A term for files with these types in its columns. They share it, with its set of values and the lookup for that.
struct Adapted {
    kinds: Vec<Option<Kind>>,
    predicate: Predicate,
}

struct Junction {
    /// AND, or else OR.
    all: bool,
    parts: Vec<Adapter>,
    /// Each slot with each part that reads it, sorted.
    readers: Vec<(usize, usize)>,
    /// How many parts decide the whole in a file that has none of their columns.
    deciding: usize,
}

impl Adapter {
    pub fn new(predicate: &Predicate) -> Self {
        let (Predicate::And(parts) | Predicate::Or(parts)) = predicate else {
            let slots = predicate.columns().iter().map(|column| column.slot).collect();
            return Self {
                passes_without_columns: adapt(predicate, &|_| None).as_constant() == Some(true),
                node: Node::Term { predicate: predicate.clone(), slots, adapted: Mutex::default() },
            };
        };
        let all = matches!(predicate, Predicate::And(_));
        let parts: Vec<Self> = parts.iter().map(Self::new).collect();
        let mut readers = Vec::new();
        for (position, part) in parts.iter().enumerate() {
            match &part.node {
                Node::Term { slots, .. } => readers.extend(slots.iter().map(|&slot| (slot, position))),
                Node::Junction(inner) => readers.extend(inner.readers.iter().map(|&(slot, _)| (slot, position))),
            }
        }
        readers.sort_unstable();
        readers.dedup();
        readers.shrink_to_fit();
        let deciding = parts.iter().filter(|part| part.passes_without_columns != all).count();
        Self {
            passes_without_columns: (deciding == 0) == all,
            node: Node::Junction(Junction { all, parts, readers, deciding }),
        }
    }

    /// What [`adapt`] gives for a file that has these columns.
    pub fn to(&self, kinds: &BySlot<Kind>) -> Predicate {
        match &self.node {
            Node::Junction(junction) => junction.to(kinds),
            Node::Term { predicate, slots, adapted } => {
                let own = || slots.iter().map(|&slot| kinds.get(slot).cloned());
                let mut adapted = lock(adapted);
                if let Some(known) = adapted.iter().find(|known| known.kinds.iter().cloned().eq(own())) {
                    return known.predicate.clone();
                }
                let predicate = adapt(predicate, &|column| kinds.get(column.slot).cloned());
                adapted.reserve_exact(1);
                adapted.push(Adapted { kinds: own().collect(), predicate: predicate.clone() });
                predicate
            }
        }
    }
}

impl Junction {
    fn to(&self, kinds: &BySlot<Kind>) -> Predicate {
        let Self { all, parts, readers, deciding } = self;
        if parts.len() <= kinds.iter().len() {
            return Predicate::junction(*all, parts.iter().map(|part| part.to(kinds)));
        }
        let mut touched = Vec::new();
        for (slot, _) in kinds.iter() {
            let from_slot = &readers[readers.partition_point(|&(own, _)| own < slot)..];
            touched.extend(from_slot.iter().take_while(|&&(own, _)| own == slot).map(|&(_, position)| position));
        }
        touched.sort_unstable();
        touched.dedup();
        let touched = touched.iter().map(|&position| &parts[position]);
        if touched.clone().filter(|part| part.passes_without_columns != *all).count() < *deciding {
            return Predicate::Constant(!all);
        }
        Predicate::junction(*all, touched.map(|part| part.to(kinds)))
    }
}
