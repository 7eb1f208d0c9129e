//! Batches of a given size, and columns as dictionaries. Neither changes a row.

use std::collections::HashSet;
use std::sync::Arc;

use parquet::file::properties::WriterProperties;
use unionscan::arrow::array::{Array, ArrayRef, AsArray, Int64Array, RecordBatch, StringArray};
use unionscan::arrow::datatypes::DataType;
use unionscan::arrow::ipc::reader::StreamReader;
use unionscan::{ErrorKind, Options, Scan, Split, WriteOptions};

use crate::cli::{Folder, integers};
use crate::support::{Files, assert_fails, batches, parquet_with, rows, spec, text_of};

fn lengths(scan: &Scan) -> Vec<usize> {
    batches(scan).unwrap().iter().map(RecordBatch::num_rows).collect()
}

fn nested() -> Files {
    Files::of([
        "a.parquet id: int8 = [0, 1, 2]; l: list<string> = [['a'], null, ['b', null]]",
        "b.orc id: int64 = [3, 4, 5, 6, 7]; s: struct<x: int8> = [{'x': 1}, null, {'x': 3}, {'x': 4}, {'x': 5}]",
    ])
}

#[test]
fn every_batch_but_the_last_has_the_size_asked_for() {
    for (size, expected) in [(1, vec![1; 8]), (2, vec![2; 4]), (5, vec![5, 3]), (usize::MAX, vec![8])] {
        let sized = nested().scan().batch_size(size);
        assert_eq!((lengths(&sized), rows(&sized)), (expected, rows(&nested().scan())), "{size}");
        assert_eq!(sized.count().unwrap(), 8);
    }
    assert_eq!(lengths(&nested().filter("id != 1").limit(5).batch_size(2)), [2, 2, 1]);
    assert_eq!(lengths(&nested().scan().select([""; 0]).batch_size(3)), [3, 3, 2]);
    assert_eq!(rows(&nested().scan().select(["id"]).order_by("id DESC").limit(3).batch_size(2)), "7, 6, 5");
    assert_fails(&nested().scan().batch_size(0), ErrorKind::InvalidArgument, &["--batch-size"]);
}

#[test]
fn a_batch_stays_within_the_memory_limit() {
    let scan = Scan::with_options(["data/flights"], Options::new().memory_limit(4 << 20)).batch_size(1_000_000);
    let lengths = lengths(&scan);
    assert_eq!(lengths.iter().sum::<usize>(), 336_776);
    // A row has four views and four numbers.
    assert!(lengths.iter().all(|rows| rows * 96 <= 4 << 20), "{lengths:?}");
}

/// With a dictionary, without one, as numbers under a cast, without the column, and in ORC.
fn words() -> Files {
    let batch = |first: i64| {
        let words = (0..600).map(|row| (row % 7 > 0).then(|| format!("a word that is long enough, {}", row % 5)));
        let ids = Arc::new(Int64Array::from_iter_values(first..first + 600)) as ArrayRef;
        RecordBatch::try_from_iter([("id", ids), ("word", Arc::new(words.collect::<StringArray>()) as _)]).unwrap()
    };
    Files::one("k=a/1.parquet", parquet_with(&batch(0), WriterProperties::builder()))
        .and("k=a/2.parquet", parquet_with(&batch(600), WriterProperties::builder().set_dictionary_enabled(false)))
        .and_batch("k=b/3.parquet", &spec::batch("id: int64 = [1200, 1201]; word: float64 = ['-0.0', 1.5]"))
        .and_batch("k=b/4.parquet", &spec::batch("id: int64 = [1202]"))
        .and_batch("k=c/5.orc", &batch(1203))
        .cast("word", "string")
}

#[test]
fn a_dictionary_has_the_same_values_and_each_entry_once() {
    let all = words().scan().select(["id", "word", "k", "upper(word) AS loud", "word::BLOB AS raw"]);
    let variants = [
        all.clone(),
        all.clone().string_views(false),
        all.clone().batch_size(1000),
        all.clone().filter("id % 100 = 1 OR id = 1202".parse().unwrap()),
        all.clone().order_by("word DESC, id").limit(700),
        all.clone().take([1300, 5, 1202, 5]),
    ];
    for plain in variants {
        let coded = plain.clone().dictionaries(["WORD", "k", "loud", "raw"]);
        assert_eq!(rows(&coded), rows(&plain));
        for batch in batches(&coded).unwrap() {
            for column in &batch.columns()[1..4] {
                column.to_data().validate_full().unwrap();
                let entries = column.as_any_dictionary().values().as_string::<i32>();
                assert_eq!(entries.iter().flatten().collect::<HashSet<_>>().len(), entries.len());
            }
            assert_eq!(batch["raw"].as_any_dictionary().values().data_type(), &DataType::Binary);
        }
    }
}

#[test]
fn a_files_batches_share_its_dictionary() {
    let batches =
        batches(&Scan::new(["data/flights/2013-09.parquet"]).select(["origin"]).dictionaries(["origin"])).unwrap();
    let entries = |batch: &RecordBatch| batch.column(0).as_any_dictionary().values().clone();
    assert!(batches.windows(2).any(|pair| Arc::ptr_eq(&entries(&pair[0]), &entries(&pair[1]))));
}

#[test]
fn only_strings_and_binaries_of_the_table_can_be_dictionaries() {
    assert_fails(&words().scan().dictionaries(["id"]), ErrorKind::InvalidArgument, &["id", "int64"]);
    assert_fails(&words().scan().dictionaries(["wrod"]), ErrorKind::UnknownColumn, &["word"]);
    let unselected = words().scan().select(["id"]).dictionaries(["word"]);
    assert_eq!((rows(&unselected.clone().limit(2)), unselected.count().unwrap()), ("0, 1".into(), 1803));
}

#[test]
fn only_an_arrow_stream_is_written_with_dictionaries() {
    let folder = Folder::new();
    folder
        .write("a.parquet", [("id", integers(0..3)), ("word", Arc::new(StringArray::from(vec!["a", "b", "a"])) as _)]);
    let stream = folder.run("scan a.parquet --dictionary word --batch-size 2 --format arrow").stdout;
    let read: Vec<_> = StreamReader::try_new(&stream[..], None).unwrap().map(Result::unwrap).collect();
    assert_eq!((read.len(), text_of(&read)), (2, "0|a, 1|b, 2|a".into()));
    assert!(matches!(read[0]["word"].data_type(), DataType::Dictionary(..)));
    folder.fails("scan a.parquet --dictionary word -o b.parquet", 2, &["--dictionary", "Arrow stream"]);
    assert!(folder.stdout("scan a.parquet --dictionary word --format table").contains(" b"));

    let copy = folder.path().join("b.csv");
    Scan::new([folder.path().join("a.parquet")]).dictionaries(["word"]).write(&copy, &WriteOptions::new()).unwrap();
    assert_eq!(std::fs::read_to_string(copy).unwrap(), "id,word\n0,a\n1,b\n2,a\n");
}

/// Never rewrite this fixture: every later release must run it.
#[test]
fn a_split_keeps_its_dictionaries_and_its_batch_size() {
    let options = Options::new().in_memory("k=01/a.orc", &include_bytes!("../fixtures/split_v1.orc")[..]);
    let scan =
        Scan::with_options(["k=01/a.orc"], options.clone()).select(["id", "k"]).dictionaries(["k"]).batch_size(3);
    let planned = scan.plan().unwrap().splits(1)[0].to_bytes();
    for stored in [&planned[..], include_bytes!("../fixtures/split_v5.json")] {
        assert!(stored.starts_with(b"{\"version\":5"));
        let split = Split::from_bytes(stored).unwrap();
        let scan = split.scan(options.clone());
        assert_eq!((lengths(&scan), rows(&scan)), (vec![3, 1], "1|01, 2|01, 3|01, 4|01".into()));
        assert!(matches!(split.schema().field(1).data_type(), DataType::Dictionary(..)));
    }
}
