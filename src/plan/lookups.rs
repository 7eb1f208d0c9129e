//! What an index's membership filters say of a query's leaves.

use std::sync::{Arc, Mutex};

use foldhash::HashMap;

use crate::error::Result;
use crate::index::{IndexedColumn, Segment, hash_of};
use crate::predicate::Leaf;
use crate::runtime::lock;
use crate::storage::IoCounters;

/// By the address of a leaf: the rows of its column whose filters have one of its values, in order.
pub(super) type Holders = HashMap<usize, Arc<[usize]>>;

/// By the address of a column. Many schemas share their leaves, and each is looked up once.
#[derive(Default)]
pub(super) struct Lookups(Mutex<HashMap<usize, Arc<futures::lock::Mutex<Answers>>>>);

/// By the address of a leaf, which is kept so that no other gets it.
type Answers = HashMap<usize, (Arc<Leaf>, Option<Arc<[usize]>>)>;

pub(super) fn address_of<T>(shared: &Arc<T>) -> usize {
    Arc::as_ptr(shared).addr()
}

impl Lookups {
    /// Of those of `leaves` whose values can be listed. All test `column`.
    pub async fn holders(
        &self,
        segment: &Segment,
        column: &Arc<IndexedColumn>,
        leaves: Vec<&Arc<Leaf>>,
        io: &Arc<IoCounters>,
    ) -> Result<Holders> {
        let answers = lock(&self.0).entry(address_of(column)).or_default().clone();
        let mut answers = answers.lock().await;
        let mut asked = Vec::new();
        for &leaf in &leaves {
            // It stays without an answer if the lookup fails.
            answers.entry(address_of(leaf)).or_insert_with(|| {
                asked.extend(leaf.listed_points().map(|points| (leaf, points.iter().map(hash_of).collect::<Vec<_>>())));
                (leaf.clone(), None)
            });
        }
        if !asked.is_empty() {
            let all: Vec<_> = asked.iter().flat_map(|(_, hashes)| hashes).copied().collect();
            let found = segment.look_up(column, all, io).await?;
            let rows_of = |hash: u64| {
                let from_first = &found[found.partition_point(|(other, _)| *other < hash)..];
                from_first.iter().take_while(move |(other, _)| *other == hash).map(|(_, row)| *row)
            };
            for (leaf, hashes) in asked {
                let mut rows: Vec<_> = hashes.into_iter().flat_map(rows_of).collect();
                rows.sort_unstable();
                rows.dedup();
                answers.insert(address_of(leaf), (leaf.clone(), Some(rows.into())));
            }
        }
        let answer = |leaf: &Arc<Leaf>| Some((address_of(leaf), answers[&address_of(leaf)].1.clone()?));
        Ok(leaves.into_iter().filter_map(answer).collect())
    }
}
