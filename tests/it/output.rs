//! Each output format keeps each type exact.

use std::fs::File;
use std::sync::Arc;

use parquet::arrow::arrow_reader::ParquetRecordBatchReaderBuilder;
use unionscan::arrow::array::*;
use unionscan::arrow::compute::cast;
use unionscan::arrow::datatypes::{DataType, Field, Int32Type, i256};
use unionscan::arrow::ipc::reader::{FileReader, StreamReader};

use crate::cli::{Folder, integers};

fn shared(array: impl Array + 'static) -> ArrayRef {
    Arc::new(array)
}

/// Arrays, with their values in CSV and in JSON, separated by `|`.
fn samples() -> Vec<(ArrayRef, &'static str, &'static str)> {
    let far = 9_089_380_393_200_000_000;
    let huge = i256::from_string(&format!("-{}", "9".repeat(45))).unwrap();
    let mut names = MapBuilder::new(None, StringBuilder::new(), Float64Builder::new());
    names.keys().append_value("a");
    names.values().append_value(f64::NAN);
    names.append(true).unwrap();
    let mut codes = MapBuilder::new(None, Int32Builder::new(), BooleanBuilder::new());
    codes.keys().append_value(1);
    codes.values().append_null();
    codes.append(true).unwrap();
    let day = (Arc::new(Field::new("day", DataType::Date32, true)), shared(Date32Array::from(vec![0])));
    vec![
        (shared(NullArray::new(1)), "", "null"),
        (shared(BooleanArray::from(vec![Some(true), None])), "true|", "true|null"),
        (shared(Int64Array::from(vec![i64::MIN])), "-9223372036854775808", "-9223372036854775808"),
        (shared(UInt64Array::from(vec![u64::MAX])), "18446744073709551615", "18446744073709551615"),
        (shared(Float16Array::from(vec![half::f16::from_f32(1.5)])), "1.5", "1.5"),
        (shared(Float32Array::from(vec![0.1, -0.0])), "0.1|-0.0", "0.1|-0.0"),
        (
            shared(Float64Array::from(vec![5e-324, f64::NAN, f64::NEG_INFINITY])),
            "5e-324|NaN|-Infinity",
            r#"5e-324|"NaN"|"-Infinity""#,
        ),
        (
            shared(Decimal128Array::from(vec![-5, 0, 12_340]).with_precision_and_scale(9, 3).unwrap()),
            "-0.005|0.000|12.340",
            r#""-0.005"|"0.000"|"12.340""#,
        ),
        (
            shared(Decimal256Array::from(vec![huge]).with_precision_and_scale(50, 0).unwrap()),
            "-999999999999999999999999999999999999999999999",
            r#""-999999999999999999999999999999999999999999999""#,
        ),
        (
            shared(StringArray::from(vec![None, Some(""), Some("é \\"), Some("a,\"b\"\n")])),
            "|\"\"|é \\|\"a,\"\"b\"\"\n\"",
            r#"null|""|"é \\"|"a,\"b\"\n""#,
        ),
        (shared(BinaryArray::from(vec![&b"\x00\xff"[..], b""])), "00ff|\"\"", r#""00ff"|"""#),
        (shared(FixedSizeBinaryArray::try_from_iter([b"ab"].into_iter()).unwrap()), "6162", r#""6162""#),
        (shared(Date32Array::from(vec![-1, 2_932_897])), "1969-12-31|+10000-01-01", r#""1969-12-31"|"+10000-01-01""#),
        (shared(Time32MillisecondArray::from(vec![3_600_500])), "01:00:00.500", r#""01:00:00.500""#),
        (shared(DurationMillisecondArray::from(vec![-1500, 0])), "-PT1.500S|PT0S", r#""-PT1.500S"|"PT0S""#),
        (shared(TimestampMicrosecondArray::from(vec![far])), "+290000-12-30T23:00:00", r#""+290000-12-30T23:00:00""#),
        (
            shared(TimestampNanosecondArray::from(vec![-1]).with_timezone("Asia/Tokyo")),
            "1969-12-31T23:59:59.999999999Z",
            r#""1969-12-31T23:59:59.999999999Z""#,
        ),
        (
            shared(ListArray::from_iter_primitive::<Int32Type, _, _>([Some(vec![Some(1), None]), Some(vec![]), None])),
            "\"[1,null]\"|[]|",
            "[1,null]|[]|null",
        ),
        (shared(StructArray::from(vec![day])), r#""{""day"":""1970-01-01""}""#, r#"{"day":"1970-01-01"}"#),
        (shared(names.finish()), r#""{""a"":""NaN""}""#, r#"{"a":"NaN"}"#),
        (shared(codes.finish()), r#""[{""key"":1,""value"":null}]""#, r#"[{"key":1,"value":null}]"#),
    ]
}

#[test]
fn text_formats_keep_every_type_exact() {
    let folder = Folder::new();
    for (array, csv, json) in samples() {
        folder.write("a.parquet", [("x", array)]);
        assert_eq!(folder.stdout("scan a.parquet"), format!("x\n{}\n", csv.replace('|', "\n")));
        let lines = format!("{{\"x\":{}}}\n", json.replace('|', "}\n{\"x\":"));
        assert_eq!(folder.stdout("scan a.parquet --format jsonl"), lines);
    }
}

#[test]
fn binary_formats_read_back_as_the_scan() {
    let folder = Folder::new();
    for (array, ..) in samples() {
        folder.write("a.parquet", [("x", array)]);
        let scan = unionscan::Scan::new([folder.path().join("a.parquet")]).string_views(false);
        let expected = scan.run().unwrap().next().unwrap().unwrap();
        let written = |name: &str| {
            folder.run(&format!("scan a.parquet --no-string-views -o {name}"));
            File::open(folder.path().join(name)).unwrap()
        };
        let batches = [
            StreamReader::try_new(written("b.arrows"), None).unwrap().next(),
            FileReader::try_new(written("b.arrow"), None).unwrap().next(),
            ParquetRecordBatchReaderBuilder::try_new(written("b.parquet")).unwrap().build().unwrap().next(),
        ];
        for batch in batches.map(|batch| batch.unwrap().unwrap()) {
            assert_eq!(batch.num_columns(), expected.num_columns());
            for (own, expected) in batch.columns().iter().zip(expected.columns()) {
                // Parquet has its own names for the parts of lists and maps.
                assert!(own.data_type().equals_datatype(expected.data_type()));
                assert_eq!(&cast(own, expected.data_type()).unwrap(), expected);
            }
        }
    }
}

#[test]
fn no_rows_still_give_the_columns() {
    let folder = Folder::new();
    folder.write("a.parquet", [("id", integers(0..0))]);
    assert_eq!(folder.stdout("scan a.parquet --format jsonl"), "");
    assert_eq!(
        folder.stdout("scan a.parquet -f table"),
        "┌───────┐\n│    id │\n│ int64 │\n├───────┤\n└───────┘\n0 rows\n"
    );
    let stream = folder.run("scan a.parquet --format arrow").stdout;
    assert_eq!(StreamReader::try_new(&stream[..], None).unwrap().schema().field(0).name(), "id");
    folder.run("scan a.parquet -o b.parquet");
    assert_eq!(folder.stdout("scan b.parquet"), "id\n");
}

#[test]
fn long_output_keeps_every_row_in_order() {
    let folder = Folder::new();
    folder.write("a.parquet", [("id", integers(0..50_000)), ("same", integers(0..50_000))]);
    let csv = folder.stdout("scan a.parquet --threads 3");
    assert!(csv.lines().skip(1).eq((0..50_000).map(|id| format!("{id},{id}"))));
    let table = folder.stdout("scan a.parquet --select id --format table --limit 2500");
    assert!(table.lines().filter_map(|line| line.trim_matches(['│', ' ']).parse::<i32>().ok()).eq(0..2500));
}

#[test]
fn formulas_are_escaped_only_in_text_and_on_request() {
    let folder = Folder::new();
    let text = shared(StringArray::from(vec!["=1+1", "@a,b", " -x", "a=b"]));
    folder.write("a.parquet", [("+name", text), ("n", integers(-4..0))]);
    assert_eq!(
        folder.stdout("scan a.parquet --escape-formulas"),
        "'+name,n\n'=1+1,-4\n\"'@a,b\",-3\n' -x,-2\na=b,-1\n"
    );
    assert_eq!(folder.stdout("scan a.parquet --limit 1"), "+name,n\n=1+1,-4\n");
}

#[test]
fn an_arrow_stream_holds_only_the_strings_of_its_rows() {
    let folder = Folder::new();
    let text = shared(StringArray::from_iter_values((0..2000).map(|row| format!("{row:0100}"))));
    let nested = StructArray::from(vec![(Arc::new(Field::new("text", DataType::Utf8, true)), text.clone())]);
    folder.write("a.parquet", [("id", integers(0..2000)), ("text", text), ("nested", shared(nested))]);
    let stream = folder.run("scan a.parquet --where id>=1400 --format arrow").stdout;
    assert!(stream.len() < 600 * 300, "{} bytes", stream.len());
    let batch = StreamReader::try_new(&stream[..], None).unwrap().next().unwrap().unwrap();
    assert_eq!(batch["nested"].as_struct()["text"].as_string_view().value(0), format!("{:0100}", 1400));
}

#[cfg(feature = "orc")]
#[test]
fn a_union_names_its_variant_and_is_refused_by_parquet() {
    let folder = Folder::new();
    std::fs::write(folder.path().join("a.orc"), include_bytes!("../fixtures/pyarrow/nested.orc")).unwrap();
    let lines = folder.stdout("scan a.orc --select choice --limit 2 --format jsonl");
    let rows: Vec<serde_json::Value> = lines.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    let variants: Vec<_> = rows.iter().flat_map(|row| row["choice"].as_object().unwrap()).collect();
    assert_ne!(variants[0].0, variants[1].0);
    assert_eq!((variants[0].1, variants[1].1), (&0.into(), &"u1".into()));
    assert!(
        StreamReader::try_new(&folder.run("scan a.orc -f arrow").stdout[..], None).unwrap().all(|batch| batch.is_ok())
    );
    folder.fails("scan a.orc -o b.parquet", 1, &["choice", "--exclude"]);
}

#[test]
fn a_wide_table_is_written_whole_to_parquet() {
    let samples = samples().into_iter().map(|(array, ..)| array.slice(0, 1));
    let samples: Vec<_> = samples.filter(|array| array.data_type().is_nested()).collect();
    let columns = std::iter::repeat_n(integers(7..8), 200).chain(samples).enumerate();
    let columns: Vec<_> = columns.map(|(number, array)| (format!("c{number}"), array)).collect();
    let folder = Folder::new();
    folder.write("t/a.parquet", columns.iter().map(|(name, array)| (name.as_str(), array.clone())));
    folder.write("t/b.parquet", [("c150", integers(0..1000))]);
    folder.run("scan t -o copy.parquet");
    assert_eq!(folder.stdout("scan copy.parquet --format jsonl"), folder.stdout("scan t --format jsonl"));
}

#[test]
fn lines_that_grow_far_longer_than_those_before_keep_their_order() {
    let text: Vec<_> =
        (0..3000).map(|row| format!("{}{row}", "x".repeat(if row % 1000 > 900 { 40_000 } else { 1 }))).collect();
    let folder = Folder::new();
    folder.write("a.parquet", [("s", shared(StringArray::from(text.clone())))]);
    assert!(folder.stdout("scan a.parquet --threads 2").lines().skip(1).eq(&text));
}
