//! The unified type is a function of the set of file types.

use std::collections::HashMap;
use std::sync::Arc;

use orc_rust::proto::r#type::Kind;
use unionscan::arrow::array::RecordBatch;
use unionscan::arrow::datatypes::{DataType, Field, Schema};
use unionscan::{WarningKind, parse_type, type_name};

use crate::property::types;
use crate::support::orc::Orc;
use crate::support::spec::{self, data_type};
use crate::support::{Files, assert_says, columns, parquet, rows};

fn empty(field: Field) -> RecordBatch {
    RecordBatch::new_empty(Arc::new(Schema::new(vec![field])))
}

/// The column of some files, which every rotation and reversal of them must agree on. `None` is a conflict.
fn unified_of(files: &[Vec<u8>]) -> Option<DataType> {
    let in_order = |order: &[usize]| {
        let files =
            order.iter().fold(Files::default(), |all, &index| all.and(&index.to_string(), files[index].clone()));
        files.with(|options| options.threads(1)).dataset().drift().columns()[0].data_type().cloned()
    };
    let mut order: Vec<_> = (0..files.len()).collect();
    let first = in_order(&order);
    // A struct's fields come in the order first seen.
    for _ in (0..files.len()).filter(|_| !matches!(first, Some(DataType::Struct(_)))) {
        order.rotate_left(1);
        assert_eq!(in_order(&order), first, "{order:?}");
        assert_eq!(in_order(&order.iter().rev().copied().collect::<Vec<_>>()), first, "{order:?} reversed");
    }
    first
}

fn file_of(data_type: &DataType) -> Vec<u8> {
    parquet(&empty(Field::new("x", data_type.clone(), true)))
}

pub fn unified(types: &[&str]) -> Option<DataType> {
    unified_of(&types.iter().map(|name| file_of(&data_type(name))).collect::<Vec<_>>())
}

#[test]
fn every_order_of_three_files_gives_the_models_type() {
    let (rng, families) = (&mut fastrand::Rng::with_seed(3), types::families());
    for case in 0..300 {
        let family = &families[[0, 0, 0, 1, 2, 2, 3, 4][case % 8]];
        let three = [(); 3].map(|()| rng.choice(family).unwrap().clone());
        assert_eq!(unified_of(&three.each_ref().map(file_of)), types::unified(&three), "{three:?}");
    }
}

#[test]
fn sets_that_a_fold_over_pairs_would_get_wrong() {
    assert_eq!(unified(&["uint64", "int8", "float32"]), Some(DataType::Float64));
    assert_eq!(unified(&["uint32", "int8", "decimal(2,1)"]), Some(DataType::Decimal128(11, 1)));
    assert_eq!(unified(&["decimal(76,0)", "decimal(2,1)"]), None);
}

#[test]
fn types_of_different_families_conflict() {
    let samples = ["int64", "string", "date", "time[us]", "duration[us]", "boolean", "list<int64>", "map<int8, int8>"];
    for (index, a) in samples.iter().enumerate() {
        samples[index + 1..].iter().for_each(|b| assert_eq!(unified(&[a, b]), None, "{a} and {b}"));
        assert_eq!(unified(&[a, "null"]), Some(data_type(&type_name(&data_type(a)))));
    }
}

#[test]
fn nested_values_convert_part_by_part() {
    let files = Files::of([
        "a.orc s: struct<a: int8, l: list<struct<n: int8>>> = [{'a': 1, 'l': [{'n': 2}, null]}, null]",
        "b.parquet S: struct<L: list<struct<z: string, N: float32>>, b: date> = [{'L': [{'z': 'z', 'N': 0.5}]}]",
    ]);
    assert_eq!(columns(&files.scan()), "s: struct<a: int8, l: list<struct<n: float64, z: string>>, b: date>");
    let expected = "{a: 1, l: [{n: 2.0, z: NULL}, NULL], b: NULL}, NULL, {a: NULL, l: [{n: 0.5, z: z}], b: NULL}";
    assert_eq!(rows(&files.scan()), expected);
    let layouts =
        Files::of(["a.parquet l: LargeList(Int8) = [[1]]", "b.parquet l: FixedSizeList(2 x Int64) = [[2, 3]]"]);
    assert_eq!((columns(&layouts.scan()), rows(&layouts.scan())), ("l: list<int64>".into(), "[1], [2, 3]".into()));
}

#[test]
fn unions_unify_only_with_their_equals() {
    let union = |members: &str| {
        let mut file = Orc::of(&empty(Field::new("x", data_type(members), true)));
        file.footer.types[1].set_kind(Kind::Union);
        file.to_bytes()
    };
    let (narrow, wide) = (union("struct<a: int32, b: string>"), union("struct<a: int64, b: string>"));
    assert_eq!(type_name(&unified_of(&[narrow.clone(), narrow.clone()]).unwrap()), "union<int32, string>");
    assert_eq!(unified_of(&[narrow, wide]), None);
}

#[test]
fn timestamps_without_a_zone_beside_zoned_ones_are_utc_with_a_warning() {
    let files = Files::of(["a.parquet t: timestamp[s, tz=+02:00] = [0]", "b.parquet t: timestamp[s] = [3600]"]);
    assert_eq!(rows(&files.scan()), "1970-01-01T00:00:00, 1970-01-01T01:00:00");
    let warnings = files.scan().run().unwrap().warnings();
    assert_eq!(warnings.iter().map(|warning| warning.kind()).collect::<Vec<_>>(), [WarningKind::AssumedUtc]);
    assert_says(&warnings[0].to_string(), &["b.parquet", "column t", "UTC"]);
}

#[test]
fn wide_timestamps_are_microseconds_from_spark_or_beyond_nanoseconds() {
    let plain = Orc::of(&spec::batch("t: timestamp[ns] = [1001]"));
    let (mut spark, mut far) = (plain.clone(), plain.clone());
    spark
        .footer
        .metadata
        .push(orc_rust::proto::UserMetadataItem { name: Some("org.apache.spark.version".into()), value: None });
    far.change_statistics(1, |own| own.timestamp_statistics.as_mut().unwrap().maximum_utc = Some(1 << 47));
    for (files, unit) in
        [([&plain, &plain], "ns"), ([&spark, &spark], "us"), ([&spark, &plain], "ns"), ([&plain, &far], "us")]
    {
        assert_eq!(unified_of(&files.map(Orc::to_bytes)), parse_type(&format!("timestamp[{unit}]")).ok());
    }
    let files = Files::one("spark.orc", spark.to_bytes());
    crate::support::assert_fails(
        &files.scan(),
        unionscan::ErrorKind::Conversion,
        &["spark.orc", "--cast 't=timestamp[ns]'"],
    );
    assert_eq!(rows(&files.cast("t", "timestamp[ns]").scan()), "1970-01-01T00:00:00.000001001");
}

#[test]
fn an_extension_type_is_kept_where_all_files_agree() {
    let plain = Field::new("x", DataType::Int64, true);
    let marked =
        |name: &str| plain.clone().with_metadata(HashMap::from([("ARROW:extension:name".to_owned(), name.to_owned())]));
    let extension = |other: Field| {
        let files = Files::default().and_batch("a", &empty(marked("acme.id"))).and_batch("b", &empty(other));
        files.dataset().schema().unwrap().field(0).extension_type_name().map(String::from)
    };
    assert_eq!(extension(marked("acme.id")).as_deref(), Some("acme.id"));
    assert_eq!(extension(plain.clone().with_name("y")).as_deref(), Some("acme.id"));
    assert_eq!((extension(marked("acme.key")), extension(plain.clone())), (None, None));
}

#[test]
fn type_names_read_back() {
    for own in types::families().concat().into_iter().chain([DataType::FixedSizeBinary(100_000)]) {
        assert_eq!(type_name(&parse_type(&type_name(&own)).unwrap()), type_name(&own));
    }
    for wrong in ["", "int128", "decimal(77,0)", "decimal(2,3)", "timestamp[day]", "binary(0)", "list<>"] {
        assert_eq!(parse_type(wrong).unwrap_err().kind(), unionscan::ErrorKind::InvalidArgument, "{wrong}");
    }
}
