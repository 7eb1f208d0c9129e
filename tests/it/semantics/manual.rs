//! The examples of `docs/semantics.md` and `docs/functions.md`.

use unionscan::{ErrorKind, Filter, type_name};

use crate::support::spec::split_list;
use crate::support::{Files, batches, rows, text_of};
use crate::unify::unified;

const MANUAL: &str = concat!(include_str!("../../../docs/semantics.md"), include_str!("../../../docs/functions.md"));

/// Each row of the tables whose first heading is `heading`, with the files of the code block before its table.
fn examples(heading: &str) -> Vec<(Vec<&'static str>, Vec<&'static str>)> {
    let (mut files, mut found) = (Vec::new(), Vec::new());
    let mut lines = MANUAL.lines();
    while let Some(line) = lines.next() {
        if line == "```text" {
            files = lines.by_ref().take_while(|line| *line != "```").collect();
        } else if line.starts_with(&format!("| {heading} |")) {
            let cells = |line: &'static str| line[2..].split(" |").map(|cell| cell.trim().trim_matches('`')).collect();
            found.extend(
                lines.by_ref().skip(1).take_while(|line| !line.is_empty()).map(|line| (files.clone(), cells(line))),
            );
        }
    }
    assert!(found.len() > 10, "the manual has lost its tables of {heading}");
    found
}

#[test]
fn the_unified_types_are_as_listed() {
    for (_, cells) in examples("File types") {
        assert_eq!(
            unified(&split_list(cells[0])).map_or("conflict".into(), |own| type_name(&own)),
            cells[1],
            "{cells:?}"
        );
    }
}

#[test]
fn the_casts_give_what_is_listed() {
    for (_, cells) in examples("From") {
        let value = if cells[0] == "boolean" { cells[1].into() } else { format!("'{}'", cells[1]) };
        let files = Files::of([format!("a.parquet x: {} = [{value}]", cells[0])]).cast("x", cells[2]);
        match batches(&files.scan()) {
            Ok(batches) => assert_eq!(text_of(&batches), cells[3], "{cells:?}"),
            Err(error) => assert_eq!(("error", Some("a.parquet")), (cells[3], error.path()), "{cells:?}: {error}"),
        }
    }
}

#[test]
fn the_filters_return_the_rows_that_are_listed() {
    for (files, cells) in examples("Filter") {
        let scan = Files::of(files).scan().filter(cells[0].parse::<Filter>().unwrap()).select(["id"]);
        match cells[1] {
            "error" => {
                assert!(matches!(scan.run().unwrap_err().kind(), ErrorKind::InvalidFilter | ErrorKind::UnknownColumn))
            }
            "refused" => assert_eq!(batches(&scan).unwrap_err().kind(), ErrorKind::Conversion),
            expected => assert_eq!(rows(&scan), expected.replace("none", ""), "{cells:?}"),
        }
    }
}

#[test]
fn the_orders_return_the_rows_that_are_listed() {
    for (files, cells) in examples("Order") {
        let scan = Files::of(files).scan().select(["id"]).order_by(cells[0]).limit(4);
        assert_eq!(batches(&scan).map_or("error".into(), |_| rows(&scan)), cells[1], "{cells:?}");
    }
}

#[test]
fn the_expressions_give_what_is_listed() {
    for (files, cells) in examples("Expression") {
        let scan = Files::of(files).scan().select([format!("{} AS value", cells[0].replace("\\|", "|"))]);
        match batches(&scan) {
            Ok(batches) => assert_eq!(text_of(&batches), cells[1], "{cells:?}"),
            Err(error) => assert_eq!(("error", ErrorKind::Conversion), (cells[1], error.kind()), "{cells:?}: {error}"),
        }
    }
}

#[test]
fn the_conditions_become_what_is_listed() {
    for (files, cells) in examples("Condition") {
        assert_eq!(Files::of(files).filter(cells[0]).explain().unwrap().filter(), cells[1]);
    }
}
