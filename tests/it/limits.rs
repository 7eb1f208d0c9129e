//! Large inputs work below the limits, and above them are refused with the option that raises each.

use std::sync::Arc;

use unionscan::ErrorKind::{Conversion, LimitExceeded};
use unionscan::arrow::array::{ArrayRef, AsArray, BinaryArray, Int8Array, RecordBatch, StringArray};
use unionscan::arrow::datatypes::{DataType, Field};
use unionscan::{Filter, Limits, Options, Split};

use crate::support::orc::{Layout, Orc};
use crate::support::value::Value;
use crate::support::{Files, assert_error, assert_fails, batches, parquet, rows, spec};

fn in_both_formats(batch: &RecordBatch) -> [Files; 2] {
    ["a.parquet", "a.orc"].map(|path| Files::default().and_batch(path, batch))
}

#[test]
fn long_lists_and_long_chains_of_or_work() {
    let files = Files::of([
        "a.parquet x: int32 = [1, 7, 699993]; s: string = ['7', '8', null]",
        "b.orc x: int64 = [14, 700000]",
    ]);
    let terms =
        |count, term: fn(u32) -> String, joint| (0..count).map(|index| term(index * 7)).collect::<Vec<_>>().join(joint);
    for (filter, expected) in [
        (format!("x IN ({})", terms(100_000, |value| value.to_string(), ",")), 3),
        (format!("s NOT IN ({})", terms(10_000, |value| format!("'{value}'"), ",")), 1),
        (terms(10_000, |value| format!("x = {value}"), " OR "), 2),
        (terms(10_000, |value| format!("x = 1 AND s = '{value}'"), " OR "), 1),
    ] {
        assert_eq!(files.filter(&filter).count().unwrap(), expected);
    }
}

#[test]
fn twenty_thousand_columns_work() {
    let value: ArrayRef = Arc::new(Int8Array::from(vec![7]));
    let batch = RecordBatch::try_from_iter((0..20_000).map(|index| (format!("c{index}"), value.clone()))).unwrap();
    for files in in_both_formats(&batch) {
        let batches = batches(&files.filter("c19999 = 7")).unwrap();
        assert_eq!((batches.len(), batches[0].columns()), (1, batch.columns()));
    }
}

#[test]
fn a_string_of_100_megabytes_works() {
    let text = "x".repeat(100 << 20) + "end";
    let column: ArrayRef = Arc::new(StringArray::from(vec![text.as_str(), "short"]));
    let batch = RecordBatch::try_from_iter([("s", column)]).unwrap();
    let properties = parquet::file::properties::WriterProperties::builder().set_dictionary_enabled(false);
    let mut orc = Orc::of(&batch);
    orc.change_statistics(1, |own| own.string_statistics = None);
    for file in [crate::support::parquet_with(&batch, properties), orc.to_bytes()] {
        let batches = batches(&Files::one("long", file).filter("s LIKE '%end'")).unwrap();
        assert!(batches[0]["s"].as_string_view().iter().eq([Some(text.as_str())]));
    }
}

#[test]
fn text_that_is_not_utf8_can_be_read_as_binary() {
    let column: ArrayRef = Arc::new(BinaryArray::from(vec![&b"fine"[..], b"caf\xe9"]));
    let batch = RecordBatch::try_from_iter([("name", column)]).unwrap();
    let (mut orc, mut thrift) = (Orc::of(&batch), crate::support::thrift::Parquet::parse(&parquet(&batch)));
    orc.footer.types[1].set_kind(orc_rust::proto::r#type::Kind::String);
    thrift.footer.at(&[2, 1]).set(6, crate::support::thrift::Thrift::Integer(5, 0));
    for files in [orc.to_bytes(), thrift.to_bytes()].map(|file| Files::one("latin1", file)) {
        assert_fails(&files.scan(), Conversion, &["latin1", "column name", "UTF-8", "--cast name=binary"]);
        assert_eq!(rows(&files.filter("name = 'fine'")), "fine");
        assert_eq!(rows(&files.cast("name", "binary").scan()), "66696e65, 636166e9");
    }
}

#[test]
fn each_limit_on_a_file_names_its_option() {
    let batch = spec::batch(&format!("l: list<list<string>> = [[['{}']]]", "x".repeat(300)));
    for files in in_both_formats(&batch) {
        assert_eq!(files.scan().count().unwrap(), 1);
        for (limits, words) in [
            (Limits::new().max_footer_size(20), ["limit of 20", "--max-footer-size"]),
            (Limits::new().max_page_size(200), ["limit of 200", "--max-page-size"]),
            (Limits::new().max_schema_depth(2), ["limit of 2", "--max-schema-depth"]),
        ] {
            let scan = files.with(|options| options.limits(limits).skip_corrupt(true)).scan();
            assert_fails(&scan, LimitExceeded, &[&files.paths[0], words[0], words[1]]);
        }
    }
}

#[test]
fn the_limits_have_their_stated_defaults_and_ceilings() {
    let of = |footer, page, schema, filter| {
        Limits::new().max_footer_size(footer).max_page_size(page).max_schema_depth(schema).max_filter_depth(filter)
    };
    assert_eq!(Limits::new(), of(256 << 20, 512 << 20, 100, 200));
    assert_eq!(of(1, usize::MAX, usize::MAX, usize::MAX), of(1, (2 << 30) - 1, 1000, 1000));
}

/// AND and OR in turn, so that nothing flattens.
fn nested_filter(levels: usize) -> String {
    (0..levels).fold("x = 1".into(), |inner, level| format!("{} ({inner})", ["y > 0 AND", "x = 2 OR"][level % 2]))
}

#[test]
fn a_filter_can_nest_as_deep_as_its_limit() {
    let deepest = Limits::new().max_filter_depth(usize::MAX);
    assert_error(&nested_filter(201).parse::<Filter>().unwrap_err(), LimitExceeded, &["200", "--max-filter-depth"]);
    assert_error(&Filter::parse_with(&nested_filter(3000), &[], &deepest).unwrap_err(), LimitExceeded, &["1000"]);

    let filter = Filter::parse_with(&nested_filter(999), &[], &deepest).unwrap();
    let files = Files::of(["a.parquet x: int8 = [1, 2, 3]; y: int8 = [1, 0, 1]"]);
    assert_fails(&files.scan().filter(filter.clone()), LimitExceeded, &["--max-filter-depth"]);
    let scan = files.with(|options| options.limits(deepest)).scan().filter(filter);
    assert_eq!(rows(&scan), "1|1");
    assert_eq!(scan.explain().unwrap().files().len(), 1);
    let split = Split::from_bytes(&scan.plan().unwrap().splits(1)[0].to_bytes()).unwrap();
    assert_eq!(split.scan(files.options).count().unwrap(), 1);
}

/// An ORC file of one row.
fn nested_structs(levels: usize) -> Vec<u8> {
    let write = move || {
        let wrap = |(inner, value), _| {
            (DataType::Struct(vec![Field::new("a", inner, true)].into()), Value::Parts(vec![value]))
        };
        let (root, row) = (0..levels).fold((DataType::Boolean, Value::Boolean(true)), wrap);
        Orc::of_rows(&[row], &root, Layout::default()).to_bytes()
    };
    std::thread::Builder::new().stack_size(64 << 20).spawn(write).unwrap().join().unwrap()
}

#[test]
fn a_schema_can_nest_as_deep_as_its_limit() {
    let files = Files::one("deep", nested_structs(1000));
    assert_fails(&files.scan(), LimitExceeded, &["deep", "100", "--max-schema-depth"]);
    let deepest = files.with(|options: Options| options.limits(Limits::new().max_schema_depth(1000)));
    let leaf = ["a"; 1000].join(".");
    assert_eq!(rows(&deepest.filter(&leaf).select([leaf])), "true");
    assert_eq!(batches(&deepest.scan()).unwrap()[0].num_rows(), 1);
    let beside_a_flat_file = deepest.and_batch("flat.orc", &spec::batch("x: int8 = [1]"));
    assert_eq!(batches(&beside_a_flat_file.scan()).unwrap().iter().map(RecordBatch::num_rows).sum::<usize>(), 2);
}

#[test]
fn a_footer_is_held_to_its_limit_once_parsed_too() {
    let batch = spec::batch("x: int8 = [1, 2, 3, 4]");
    let orc = Orc::laid_out(&batch, Layout { stripe_rows: 2, ..Layout::default() });
    let mut swollen = [orc.clone(), orc.clone(), orc.clone(), orc];
    swollen[0].stripes[0].statistics.resize(300_000, Default::default());
    swollen[1].footer.types[1].field_names.resize(300_000, String::new());
    swollen[2].stripes[0].indexes[1].entry[0].positions.resize(900_000, 0);
    swollen[3].stripes[0].footer.columns.resize(300_000, Default::default());
    let mut thrift = crate::support::thrift::Parquet::parse(&parquet(&batch));
    let crate::support::thrift::Thrift::List(_, elements) = thrift.footer.at(&[2]) else { panic!() };
    elements.resize(300_000, crate::support::thrift::Thrift::Struct(Vec::new()));
    for file in swollen.iter().map(Orc::to_bytes).chain([thrift.to_bytes()]) {
        assert!(file.len() < 1 << 20);
        let files = Files::one("swollen", file).with(|options| options.limits(Limits::new().max_footer_size(2 << 20)));
        assert_fails(&files.filter("x = 1"), LimitExceeded, &["swollen", "--max-footer-size"]);
    }
}

#[test]
#[cfg(feature = "cli")]
fn every_output_format_takes_the_deepest_schema() {
    let folder = crate::cli::Folder::new();
    std::fs::write(folder.path().join("deep"), nested_structs(1000)).unwrap();
    let scan = |rest: &str| folder.run(&format!("scan --max-schema-depth 1000 {rest}")).stdout;
    let expected = format!("{}true{}\n", "{\"a\":".repeat(1000), "}".repeat(1000));
    scan("deep -o copy.parquet");
    for file in ["deep", "copy.parquet"] {
        assert_eq!(scan(&format!("{file} --format jsonl")), expected.as_bytes());
    }
    for format in ["csv", "table", "arrow"] {
        assert!(scan(&format!("deep --format {format}")).len() > 5000);
    }
}
