//! What a summary says beyond what a scan needs, held against real writers' files.

use std::sync::Arc;

use futures::FutureExt;

use super::column::Checked;
use crate::format::{Allowance, Footer, FooterReader, Opened, Picks};
use crate::limits::Limits;
use crate::predicate::Bounds;
use crate::predicate::Seen;
use crate::schema::Wanted;
use crate::storage::OpenFile;

fn real_bounds(footer: &Arc<dyn Footer>, file: &OpenFile, column: &Checked, row_group: usize) -> Option<Bounds> {
    let rows = footer.row_counts()[row_group];
    let mut reader = footer.clone().open(file, row_group, false).unwrap().reader(&column.target, 0..rows).unwrap();
    let allowance = Allowance::new(rows as usize, u64::MAX, Limits::new());
    let values = reader.read(file, 0, &Picks::all(rows as usize), &mut allowance.meter()).unwrap();
    let keys = column.target.keys();
    Seen::of(&values, keys).unwrap().bounds
}

#[test]
fn a_vouched_bound_that_is_said_to_be_held_is_a_value_of_the_column() {
    let extension = if cfg!(feature = "orc") { "[po][ar]*" } else { "parquet" };
    let mut held = 0;
    for path in glob::glob(&format!("tests/fixtures/*/*.{extension}")).unwrap().map(Result::unwrap) {
        if path.starts_with("tests/fixtures/encrypted") {
            continue;
        }
        let file = OpenFile::of_bytes(&std::fs::read(&path).unwrap());
        let reader = FooterReader::new(Wanted::All, Limits::new(), false);
        let Some(Ok(Opened::Table(footer))) = reader.read(&file, "").now_or_never() else { panic!("{path:?}") };
        for column in Checked::all_of(&*footer).iter().filter(|column| column.is_top_level()) {
            for (number, summary) in column.believed.row_groups.iter().enumerate() {
                let Some(stated) = summary.bounds.as_ref().filter(|_| summary.is_vouched) else { continue };
                let are_values = match (stated, real_bounds(&footer, &file, column, number)) {
                    (Bounds::Keys(min, max), Some(Bounds::Keys(least, greatest))) => [*min == least, *max == greatest],
                    (Bounds::Bytes(min, max), Some(Bounds::Bytes(least, greatest))) => {
                        [*min == least, *max == greatest]
                    }
                    _ => [false; 2],
                };
                for (is_held, is_value) in [summary.held.least, summary.held.greatest].into_iter().zip(are_values) {
                    assert!(is_value || !is_held, "{path:?}, {}, row group {number}", column.label.name);
                    held += usize::from(is_held);
                }
            }
        }
    }
    assert!(held > 500, "only {held} bounds are held");
}
