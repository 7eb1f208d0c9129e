//! VARIANT columns. `tests/fixtures/write_sealed.py` says what Spark's files hold, and `tests/oracle/variants.py` holds
//! random ones against a model.

use std::collections::HashMap;
use std::sync::Arc;

use unionscan::arrow::array::{
    Array, ArrayRef, BinaryArray, Date32Array, Float64Array, Int64Array, RecordBatch, StructArray, UInt32Array,
};
use unionscan::arrow::datatypes::{Field, Schema};
use unionscan::{ErrorKind, Index, MatchBy, Options, Rule, Scan, Split, ValueText, Verification, WriteOptions};

use crate::cli::Folder;
use crate::remote::mock::Mock;
use crate::support::{Files, assert_fails, batches, columns, rows, stats};

const SHREDDED: &[u8] = include_bytes!("../fixtures/variant/spark_shredded.parquet");
const BARE: &[u8] = include_bytes!("../fixtures/variant/spark_bare.parquet");
const NO_NAMES: &[u8] = &[1, 0, 0];
const ONLY_A: &[u8] = &[1, 1, 0, 1, b'a'];
const ROW_1: &str = r#"{"even":15838,"price":0.25,"tags":["a",1],"user":{"id":1,"name":"bo"}}"#;

fn shredded() -> Files {
    Files::one("shredded", SHREDDED)
}

fn json(scan: &Scan) -> Vec<String> {
    let of_batch = |batch: RecordBatch| {
        let text = ValueText::new(batch.schema_ref().field(0), batch.column(0), &WriteOptions::new()).unwrap();
        (0..batch.num_rows()).map(|row| text.json(row)).collect::<Vec<_>>()
    };
    batches(scan).unwrap().into_iter().flat_map(of_batch).collect()
}

fn bytes(value: Option<&[u8]>) -> ArrayRef {
    Arc::new(BinaryArray::from(vec![value]))
}

fn group(fields: Vec<(&str, ArrayRef)>) -> ArrayRef {
    Arc::new(StructArray::try_from(fields).unwrap())
}

/// One row of a column `v`.
fn one_row(metadata: &[u8], value: Option<&[u8]>, typed: Option<ArrayRef>) -> RecordBatch {
    let parts = [("metadata", bytes(Some(metadata))), ("value", bytes(value))];
    let variant = group(parts.into_iter().chain(typed.map(|typed| ("typed_value", typed))).collect());
    let mark = HashMap::from([("ARROW:extension:name".to_owned(), "arrow.parquet.variant".to_owned())]);
    let field = Field::new("v", variant.data_type().clone(), true).with_metadata(mark);
    RecordBatch::try_new(Arc::new(Schema::new(vec![field])), vec![variant]).unwrap()
}

fn file_of(metadata: &[u8], value: Option<&[u8]>, typed: Option<ArrayRef>) -> Files {
    Files::default().and_batch("a.parquet", &one_row(metadata, value, typed))
}

fn seven() -> ArrayRef {
    Arc::new(Int64Array::from(vec![7]))
}

#[test]
fn shredded_or_not_it_is_one_column() {
    let files = shredded().and("bare", BARE).and_batch("b.parquet", &one_row(NO_NAMES, None, Some(seven())));
    let files = files.and_batch("unmarked.orc", &one_row(NO_NAMES, Some(&[0x0c, 8]), None));
    assert_eq!(columns(&files.scan()), "id: int64, v: variant, items: list<variant>");
    let scan = files.filter("id IN (1, 1007) OR id IS NULL").select(["v"]);
    for scan in [scan.clone(), scan.clone().string_views(false), scan.batch_size(2)] {
        assert_eq!(json(&scan), [ROW_1, "null", ROW_1, "7", "8"]);
        assert_eq!(scan.run().unwrap().schema().field(0).extension_type_name(), Some("arrow.parquet.variant"));
    }
    assert_eq!(rows(&files.filter("variant_get(v, 'user.id', 'int64') = 2").select(["id"])), "2, 2");
    assert_eq!(rows(&files.filter("id IS NULL").select(["variant_get(v, '$', 'int8')"])), "7, 8");
    assert_eq!(files.filter("v IS NULL").count().unwrap(), 20);
    assert_eq!(rows(&files.cast("v", "string").filter("id IS NULL").select(["v"])), "7, 8");
}

#[test]
fn its_stored_fields_can_still_be_selected() {
    let files =
        file_of(NO_NAMES, Some(&[0x0c, 8]), None).and_batch("b.parquet", &one_row(NO_NAMES, None, Some(seven())));
    assert_eq!(
        rows(&files.scan().select(["v.metadata", "v.value", "v.typed_value"])),
        "010000|0c08|NULL, 010000|NULL|7"
    );
    assert_eq!(columns(&files.scan().select(["v.*"])), "v.metadata: binary, v.value: binary, v.typed_value: int64");
    assert_eq!(files.filter("v.value IS NULL").count().unwrap(), 1);
    let both = ["v.typed_value.user.typed_value.name.typed_value", "variant_get(v, 'user.name', 'string')"];
    assert_eq!(rows(&shredded().cast(both[0], "binary").scan().select(both).limit(2)), "616e6e|ann, 626f|bo");
    assert_fails(&shredded().filter("v.user.id = 1"), ErrorKind::UnknownColumn, &["variant_get(v, 'user.id'"]);
}

#[test]
fn it_casts_to_json_and_conflicts_with_other_types() {
    let files = shredded().and_batch("b.orc", &crate::support::spec::batch("id: int64 = [1]; v: string = ['old']"));
    assert_fails(&files.scan(), ErrorKind::TypeConflict, &["variant in shredded", "--cast v=string"]);
    assert_eq!(
        rows(&files.cast("v", "string").filter("id = 1 AND v LIKE '%o%'").select(["v"])),
        format!("{ROW_1}, old")
    );
    assert_eq!(rows(&shredded().filter("id = 1").select(["CAST(v AS string)"])), ROW_1);
    let in_list = Files::one("bare", BARE).filter("id = 1");
    assert_eq!(
        rows(&in_list.clone().select(["variant_get(items[1], '[0]', 'float64')", "items[2] IS NULL"])),
        "1.5|true"
    );
    assert_eq!(rows(&in_list.select(["items[1].metadata", "items.metadata"])), "010000|[010000, NULL]");
    assert_eq!(
        rows(&Files::one("bare", BARE).cast("items", "string").scan().select(["items"]).limit(1)),
        "[[1.50,null], NULL]"
    );
}

#[test]
fn a_path_gives_only_values_of_its_own_kind() {
    let of_row_2500 = |path: &str, to: &str| {
        rows(&shredded().filter("id = 2500").select([format!("variant_get(v, '{path}', '{to}')")]))
    };
    let cases = [
        ("user.id", "int64", "NULL"),
        ("user.id", "string", "unknown"),
        ("User.id", "string", "NULL"),
        ("user", "string", "NULL"),
        ("$.even", "int16", "7308"),
        ("even", "int8", "NULL"),
        ("even", "string", "NULL"),
        ("even", "decimal(6,1)", "7308.0"),
        ("price", "float64", "625.25"),
        ("price", "int64", "NULL"),
        ("price", "decimal(9,1)", "NULL"),
        ("[\"late\"]", "boolean", "true"),
        ("tags[0]", "string", "a"),
        ("tags[1]", "int32", "0"),
        ("tags[2]", "int32", "NULL"),
    ];
    for (path, to, expected) in cases {
        assert_eq!(of_row_2500(path, to), expected, "{path} as {to}");
    }
    assert_eq!(json(&shredded().filter("id = 1").select(["variant_get(v, 'user')"])), [r#"{"id":1,"name":"bo"}"#]);
    let wrong_calls =
        [("id, 'a', 'int64'", "int64"), ("v, 'a..b', 'int64'", "no path"), ("v, 'a[*]', 'int64'", "no path")];
    for (arguments, words) in
        wrong_calls.into_iter().chain([("v, 'a', 'integr'", "not a type"), ("v, id", "constant path")])
    {
        assert_fails(
            &shredded().filter(&format!("variant_get({arguments}) IS NULL")),
            ErrorKind::InvalidFilter,
            &[words],
        );
    }
}

#[test]
fn a_narrowed_zero_keeps_its_sign_shredded_or_not() {
    let encoded = [&[0x1c][..], &(-0f64).to_le_bytes()].concat();
    let typed = one_row(NO_NAMES, None, Some(Arc::new(Float64Array::from(vec![-0.0]))));
    let files = file_of(NO_NAMES, Some(&encoded), None).and_batch("b.parquet", &typed);
    for to in ["float16", "float32", "float64"] {
        let as_text = format!("CAST(variant_get(v, '$', '{to}') AS string)");
        assert_eq!(rows(&files.scan().select([as_text])), "-0.0, -0.0", "{to}");
    }
}

#[test]
fn a_shredded_path_skips_only_where_no_remainder_may_hold_it() {
    let scan = |filter: &str| shredded().filter(&format!("variant_get(v, {filter}")).select(["id"]);
    let skipped = |filter, rule| stats(&scan(filter)).skipped(rule).rows();
    // The last row group has a string there, and the second has NULLs and other fields.
    assert_eq!(rows(&scan("'user.id', 'int64') = 1500")), "1500");
    assert_eq!(skipped("'user.id', 'int64') = 1500", Rule::RowGroupStatistics), 1000);
    assert_eq!(skipped("'user.id', 'int64') = 1500", Rule::PageIndex), 750);
    assert_eq!(skipped("'user.id', 'float64') < 0", Rule::RowGroupStatistics), 2000);
    assert_eq!(rows(&scan("'user.id', 'string') = 'unknown'")), "2500");
    assert_eq!(skipped("'user.id', 'string') = 'unknown'", Rule::RowGroupStatistics), 2000);
    assert_eq!(skipped("'late', 'boolean')", Rule::RowGroupStatistics), 1000);
    assert_eq!(skipped("'user.name', 'string') = 'carl'", Rule::Dictionary), 3000);
    assert_eq!(skipped("'even', 'int32') = 10001", Rule::BloomFilter), 3000);
    assert_eq!(rows(&scan("'even', 'int32') = 382")), "1500");
}

#[test]
fn a_shredded_path_reads_no_more_than_its_leaf() {
    let bytes_for = |item: &str| stats(&shredded().scan().select([item])).bytes_read();
    assert_eq!(bytes_for("variant_get(v, 'price', 'decimal(9,2)')"), bytes_for("v.typed_value.price.typed_value"));
}

#[test]
fn an_index_rules_files_out_by_a_shredded_path() {
    let folder = Folder::new();
    std::fs::write(folder.path().join("a.parquet"), SHREDDED).unwrap();
    Index::new(folder.path()).column("v.typed_value.user.typed_value.id.typed_value").update().unwrap();
    let scan = |filter: &str| Scan::new([folder.path()]).filter(filter.parse().unwrap()).select(["id"]);
    assert_eq!(stats(&scan("variant_get(v, 'price', 'float64') > 800")).footers_read(), 0);
    assert_eq!(stats(&scan("variant_get(v, 'user.id', 'int64') = 1007")).skipped(Rule::Index).rows(), 2000);
    assert_eq!(rows(&scan("variant_get(v, 'user.id', 'int64') = 2501")), "2501");
    assert_eq!(rows(&scan("variant_get(v, 'user.id', 'string') IS NOT NULL")), "2500");
}

#[test]
fn a_store_orders_and_summaries_see_the_same_values() {
    let mock = Mock::new([("a.parquet", SHREDDED.to_vec())]);
    let (scan, user) = (mock.scan("s3://lake/a.parquet"), "variant_get(v, 'user.id', 'int64')");
    assert_eq!(rows(&scan.clone().order_by(format!("{user} DESC")).limit(2).select(["id"])), "2999, 2998");
    let summary = scan.select([user, "v"]).summary().unwrap();
    assert_eq!(summary.columns().iter().map(|column| column.nulls()).collect::<Vec<_>>(), [21, 20]);
    assert_eq!(crate::support::text_of(&[summary.extremes()]), "0|NULL, 2999|NULL");
}

#[test]
fn a_copy_and_a_saved_schema_keep_it_a_variant() {
    let folder = Folder::new();
    std::fs::write(folder.path().join("a.parquet"), BARE).unwrap();
    folder.run("scan a.parquet -o b.parquet");
    let copy = parquet::file::reader::SerializedFileReader::try_from(&*folder.path().join("b.parquet")).unwrap();
    let mut printed = Vec::new();
    let metadata = parquet::file::reader::FileReader::metadata(&copy);
    parquet::schema::printer::print_schema(&mut printed, metadata.file_metadata().schema());
    assert_eq!(String::from_utf8(printed).unwrap().matches("VARIANT").count(), 2);
    std::fs::write(folder.path().join("saved.json"), folder.stdout("schema a.parquet -f json")).unwrap();
    folder.run("schema b.parquet --check --against saved.json");
    for table in ["b.parquet", "a.parquet --schema-from saved.json", "a.parquet --schema-from b.parquet"] {
        let expected = format!("{{\"id\":1,\"v\":{ROW_1},\"items\":[[1.50,null],null]}}\n");
        assert_eq!(folder.stdout(&format!("scan {table} -w id=1 -f jsonl")), expected);
    }
}

/// Never rewrite this fixture: every later release must run it.
#[test]
fn a_split_keeps_a_variant_and_an_older_one_its_struct() {
    let scan = shredded().filter("variant_get(v, 'user.id', 'int64') = 1").select(["v"]);
    let planned = scan.plan().unwrap().splits(1)[0].to_bytes();
    let read = |stored: &[u8]| Split::from_bytes(stored).unwrap().scan(Options::new().in_memory("shredded", SHREDDED));
    for stored in [&planned[..], include_bytes!("../fixtures/split_v6.json")] {
        assert!(stored.starts_with(b"{\"version\":6"));
        assert_eq!(json(&read(stored)), [ROW_1]);
    }
    let whole = shredded().filter("id = 1").select(["v"]).plan().unwrap().splits(1)[0].to_bytes();
    let older =
        String::from_utf8(whole).unwrap().replace(",\"variant\":true", "").replace("\"version\":6", "\"version\":1");
    assert!(json(&read(older.as_bytes()))[0].contains(r#""value":null,"typed_value":{"#));
}

#[test]
fn a_name_that_only_the_schema_has_is_added() {
    let object = group(vec![("b", group(vec![("typed_value", seven())]))]);
    let files = file_of(ONLY_A, Some(&[0x02, 1, 0, 0, 1, 0x04]), Some(object));
    assert_eq!(json(&files.scan()), [r#"{"a":true,"b":7}"#]);
}

#[test]
fn its_keys_are_no_fields_to_rename() {
    for (old, new) in [("v.value", "v.other"), ("v.typed_value.even", "v.typed_value.odd")] {
        let scan = shredded().with(|options| options.rename(old, new)).scan();
        assert_fails(&scan, ErrorKind::InvalidArgument, &["cannot be renamed"]);
    }
    let renamed = shredded().with(|options| options.rename("v", "event"));
    assert_eq!(rows(&renamed.filter("variant_get(event, 'even', 'int64') = 382").select(["id"])), "1500");

    // Writers number the fields of their shredding as they come.
    let with_id = |field: Field, id: u8| {
        let metadata = field.metadata().clone().into_iter().chain([("PARQUET:field_id".into(), id.to_string())]);
        field.with_metadata(metadata.collect::<HashMap<_, _>>())
    };
    let shredding = |name: &str| {
        let own = group(vec![("typed_value", seven())]);
        let typed =
            StructArray::from(vec![(Arc::new(with_id(Field::new(name, own.data_type().clone(), true), 2)), own)]);
        let batch = one_row(NO_NAMES, None, Some(Arc::new(typed)));
        let schema = Schema::new(vec![with_id(batch.schema().field(0).clone(), 1)]);
        RecordBatch::try_new(Arc::new(schema), batch.columns().into()).unwrap()
    };
    let files = Files::default().and_batch("a.parquet", &shredding("a")).and_batch("b.parquet", &shredding("b"));
    assert_eq!(json(&files.with(|options| options.match_by(MatchBy::Id)).scan()), [r#"{"a":7}"#, r#"{"b":7}"#]);
}

#[test]
fn a_date_may_have_any_year() {
    let unshredded = one_row(NO_NAMES, Some(&[0x2c, 0xff, 0xff, 0xff, 0x7f]), None);
    let files =
        file_of(NO_NAMES, None, Some(Arc::new(Date32Array::from(vec![i32::MAX])))).and_batch("b.parquet", &unshredded);
    assert_eq!(json(&files.scan()), [r#""+5881580-07-11""#; 2]);
    assert_eq!(rows(&files.scan().select(["variant_get(v, '', 'date')::int32"])), "2147483647, 2147483647");
    assert_eq!(files.filter("variant_get(v, '', 'int64') IS NULL").count().unwrap(), 2);
}

#[test]
fn bytes_that_are_not_valid_are_an_error() {
    let object = || Some(group(vec![("a", group(vec![("value", bytes(None))]))]));
    let cases = [
        (file_of(NO_NAMES, Some(&[0x18, 1]), None), ErrorKind::Corrupt, "not valid"),
        (file_of(&[2, 0, 0], Some(&[0]), None), ErrorKind::Corrupt, "version"),
        (file_of(NO_NAMES, Some(&[0x05, 0xff]), None), ErrorKind::Corrupt, "not valid"),
        (file_of(NO_NAMES, Some(&[0x02, 1, 0, 0, 1, 0]), None), ErrorKind::Corrupt, "no name"),
        (file_of(NO_NAMES, Some(&[0x0c, 8]), Some(seven())), ErrorKind::Corrupt, "both shredded and not"),
        (file_of(ONLY_A, Some(&[0x0c, 8]), object()), ErrorKind::Corrupt, "no object"),
        (file_of(ONLY_A, Some(&[0x02, 1, 0, 0, 1, 0]), object()), ErrorKind::Corrupt, "lies among"),
        (file_of(NO_NAMES, None, Some(Arc::new(UInt32Array::from(vec![1])))), ErrorKind::Unsupported, "uint32"),
    ];
    for (files, kind, words) in cases {
        assert_fails(&files.scan(), kind, &["a.parquet", "column v", words]);
        assert_eq!(Verification::run(&files.paths, files.options).unwrap().failed(), 1);
    }
}

#[test]
fn depth_and_growth_are_limited() {
    /// Each level has `fields` fields called `a`, which all are the one level below.
    fn nested(levels: usize, fields: u8) -> Vec<u8> {
        (0..levels).fold(vec![0], |inner, _| {
            let zeros = vec![0; 3 * usize::from(fields)];
            [&[0x06, fields], &zeros[..], &(inner.len() as u16).to_le_bytes(), &inner].concat()
        })
    }
    assert_eq!(json(&file_of(ONLY_A, Some(&nested(128, 1)), None).scan())[0].len(), 128 * 6 + 4);
    let too_deep = file_of(ONLY_A, Some(&nested(5000, 1)), None);
    assert_fails(&too_deep.scan(), ErrorKind::LimitExceeded, &["a.parquet", "128 levels"]);
    assert_eq!(rows(&too_deep.scan().select(["variant_get(v, 'a.a', 'int64')"])), "NULL");
    assert_fails(&file_of(ONLY_A, Some(&nested(100, 2)), None).scan(), ErrorKind::Corrupt, &["overlap"]);

    let long_name = [&[0x41, 1, 0, 0, 0, 0, 0x40][..], &[b'a'; 0x4000]].concat();
    let again_and_again = [&[0x02, 200][..], &[0; 200], &Vec::from_iter(0..=200), &[0; 200]].concat();
    assert_fails(&file_of(&long_name, Some(&again_and_again), None).scan(), ErrorKind::LimitExceeded, &["100 times"]);
}
