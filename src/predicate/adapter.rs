//! Adapting one predicate to many schemas, each at the cost of the terms on columns that it has.

use std::sync::Mutex;

use super::adapt::adapt;
use super::slots::BySlot;
use super::tree::Predicate;
use crate::runtime::lock;
use crate::schema::Kind;

/// A junction of more columns than this is put together anew for each schema, as it could meet too many sets of types.
/// One of fewer is kept for so many such sets.
const FEW_SLOTS: usize = 8;
const KEPT_JUNCTIONS: usize = 16;

/// A predicate or a part of one, with what it has become so far.
pub(crate) struct Adapter {
    /// Its outcome in a file that has none of its columns. `None` if an expression is refused there.
    passes_without_columns: Option<bool>,
    node: Node,
    /// Those that it reads, sorted.
    slots: Vec<usize>,
    adapted: Mutex<Vec<Adapted>>,
}

enum Node {
    /// Anything but a junction.
    Term(Predicate),
    Junction(Box<Junction>),
}

/// For the files with these types in its columns. They share it, with its sets of values and the lookups for those.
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
    /// The parts that are no constant even there.
    undecided: Vec<usize>,
}

impl Adapter {
    pub fn new(predicate: &Predicate) -> Self {
        let (Predicate::And(parts) | Predicate::Or(parts)) = predicate else {
            let screened = predicate.screens().iter().map(|screen| &screen.column);
            let mut slots: Vec<_> = predicate.columns().into_iter().chain(screened).map(|column| column.slot).collect();
            slots.sort_unstable();
            return Self {
                passes_without_columns: adapt(predicate, &|_| None).as_constant(),
                node: Node::Term(predicate.clone()),
                slots,
                adapted: Mutex::default(),
            };
        };
        let all = matches!(predicate, Predicate::And(_));
        let parts: Vec<Self> = parts.iter().map(Self::new).collect();
        let mut readers = Vec::new();
        for (position, part) in parts.iter().enumerate() {
            readers.extend(part.slots.iter().map(|&slot| (slot, position)));
        }
        readers.sort_unstable();
        let deciding = parts.iter().filter(|part| part.passes_without_columns == Some(!all)).count();
        let undecided: Vec<_> = (0..parts.len()).filter(|&part| parts[part].passes_without_columns.is_none()).collect();
        Self {
            passes_without_columns: if deciding > 0 { Some(!all) } else { undecided.is_empty().then_some(all) },
            slots: readers.chunk_by(|a, b| a.0 == b.0).map(|same| same[0].0).collect(),
            node: Node::Junction(Box::new(Junction { all, parts, readers, deciding, undecided })),
            adapted: Mutex::default(),
        }
    }

    /// What [`adapt`] gives for a file that has these columns.
    pub fn to(&self, kinds: &BySlot<Kind>) -> Predicate {
        let anew = || match &self.node {
            Node::Term(predicate) => adapt(predicate, &|column| kinds.get(column.slot).cloned()),
            Node::Junction(junction) => junction.to(kinds),
        };
        if self.slots.len() > FEW_SLOTS {
            return anew();
        }
        let own: Vec<_> = self.slots.iter().map(|&slot| kinds.get(slot).cloned()).collect();
        let mut adapted = lock(&self.adapted);
        if let Some(known) = adapted.iter().find(|known| known.kinds == own) {
            return known.predicate.clone();
        }
        let predicate = anew();
        if matches!(self.node, Node::Term(_)) || adapted.len() < KEPT_JUNCTIONS {
            adapted.reserve_exact(1);
            adapted.push(Adapted { kinds: own, predicate: predicate.clone() });
        }
        predicate
    }
}

impl Junction {
    fn to(&self, kinds: &BySlot<Kind>) -> Predicate {
        let Self { all, parts, readers, deciding, undecided } = self;
        if parts.len() <= kinds.iter().len() {
            return Predicate::junction(*all, parts.iter().map(|part| part.to(kinds)));
        }
        let mut touched = undecided.clone();
        for (slot, _) in kinds.iter() {
            let from_slot = &readers[readers.partition_point(|&(own, _)| own < slot)..];
            touched.extend(from_slot.iter().take_while(|&&(own, _)| own == slot).map(|&(_, position)| position));
        }
        touched.sort_unstable();
        touched.dedup();
        let touched = touched.iter().map(|&position| &parts[position]);
        if touched.clone().filter(|part| part.passes_without_columns == Some(!all)).count() < *deciding {
            return Predicate::Constant(!all);
        }
        Predicate::junction(*all, touched.map(|part| part.to(kinds)))
    }
}
