//! The spans of the feature `tracing`.

use std::cell::RefCell;
use std::sync::{Arc, Mutex};

use tracing::span::{Attributes, Id, Record};
use tracing::{Event, Metadata, Subscriber};

use crate::support::{Files, batches};

/// Each span's name, after those of the spans that it is in.
#[derive(Clone, Default)]
struct Paths(Arc<Mutex<Vec<String>>>);

thread_local! {
    static ENTERED: RefCell<Vec<u64>> = const { RefCell::new(Vec::new()) };
}

impl Subscriber for Paths {
    fn new_span(&self, span: &Attributes<'_>) -> Id {
        let mut paths = self.0.lock().unwrap();
        let above = ENTERED.with_borrow(|ids| ids.last().map(|&id| paths[id as usize - 1].clone()));
        paths.push(format!("{}/{}", above.unwrap_or_default(), span.metadata().name()));
        Id::from_u64(paths.len() as u64)
    }

    fn enter(&self, span: &Id) {
        ENTERED.with_borrow_mut(|ids| ids.push(span.into_u64()));
    }

    fn exit(&self, _: &Id) {
        ENTERED.with_borrow_mut(Vec::pop);
    }

    fn enabled(&self, _: &Metadata<'_>) -> bool {
        true
    }

    fn record(&self, _: &Id, _: &Record<'_>) {}
    fn record_follows_from(&self, _: &Id, _: &Id) {}
    fn event(&self, _: &Event<'_>) {}
}

#[test]
fn the_work_of_other_threads_lies_below_the_callers_span() {
    let (files, paths) = (Files::of(["a.parquet id: int8 = [1]", "b.orc id: int64 = [2]"]), Paths::default());
    // With just one subscriber, `tracing` would let the other tests' threads decide which spans are wanted.
    let _second = tracing::Dispatch::new(Paths::default());
    tracing::subscriber::with_default(paths.clone(), || {
        tracing::info_span!("request").in_scope(|| batches(&files.scan()).unwrap());
    });
    let below = ["", "/list", "/footers", "/row_group", "/row_group"].map(|name| format!("/request/unionscan{name}"));
    assert_eq!(paths.0.lock().unwrap()[1..], below);
}
