//! Folders of files, and the options of text.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::Read;
use std::path::Path;
use std::sync::Arc;

use parquet::arrow::arrow_reader::ParquetRecordBatchReaderBuilder;
use unionscan::arrow::array::{ArrayRef, AsArray, Int64Array, StringArray};
use unionscan::arrow::datatypes::Int64Type;
use unionscan::{Cancellation, ErrorKind, OutputFormat, Scan, WriteOptions};

use super::stderr;
use crate::cli::{Folder, integers};
use crate::mending::folder_of;
use crate::support::{Files, assert_error, assert_says, rows};

fn reader(path: &Path) -> ParquetRecordBatchReaderBuilder<File> {
    ParquetRecordBatchReaderBuilder::try_new(File::open(path).unwrap()).unwrap()
}

/// Those of the first column, as the `parquet` crate reads them.
fn ids_in(path: &Path) -> Vec<i64> {
    let batches = reader(path).build().unwrap().map(Result::unwrap);
    batches.flat_map(|batch| batch.column(0).as_primitive::<Int64Type>().values().to_vec()).collect()
}

#[test]
fn each_partition_has_its_rows_in_order_however_they_are_spread() {
    let rng = &mut fastrand::Rng::with_seed(0);
    // In order, then scattered over more partitions than are open at once, with some that come back.
    let keys: Vec<i64> = (0..90_000).map(|row| if row < 80_000 { row / 800 } else { rng.i64(0..300) }).collect();
    let folder = Folder::new();
    for (number, part) in keys.chunks(300).enumerate() {
        let ids = integers(300 * number as i64..300 * (number as i64 + 1));
        folder
            .write(&format!("t/{number:03}.parquet"), [("id", ids), ("k", Arc::new(Int64Array::from(part.to_vec())))]);
    }
    let out = folder.path().join("out");
    let written = Scan::new([folder.path().join("t")]).write(&out, &WriteOptions::new().partition_by(["K"])).unwrap();
    let (mut found, mut expected) = (BTreeMap::<_, Vec<i64>>::new(), BTreeMap::<_, Vec<i64>>::new());
    written
        .files()
        .iter()
        .for_each(|file| found.entry(file.parent().unwrap().to_owned()).or_default().extend(ids_in(file)));
    keys.iter().zip(0..).for_each(|(key, id)| expected.entry(out.join(format!("k={key}"))).or_default().push(id));
    assert!(found == expected);
    assert!(written.files().len() <= 2 * expected.len());
    assert_eq!((written.rows(), folder.names()), (90_000, vec!["out".into(), "t".into()]));
}

#[test]
fn no_value_leads_out_of_the_folder_or_changes() {
    let folder = folder_of([
        "t/a.orc id: int64 = [1, 2, 3, 4, 5, 6]; k: string = ['../../x', '', null, '/', '__HIVE_DEFAULT_PARTITION__', '%2F']",
    ]);
    let out = folder.path().join("out");
    let written = Scan::new([folder.path().join("t")]).write(&out, &WriteOptions::new().partition_by(["k"])).unwrap();
    assert!(
        written
            .files()
            .iter()
            .all(|file| file.canonicalize().unwrap().ancestors().nth(2) == out.canonicalize().ok().as_deref())
    );
    let in_order = Scan::new([out]).order_by("id").limit(9);
    assert_eq!(rows(&in_order), rows(&Scan::new([folder.path().join("t")])));
}

#[test]
fn files_and_row_groups_end_where_they_are_told() {
    let (folder, rng) = (Folder::new(), &mut fastrand::Rng::with_seed(0));
    let noise = StringArray::from_iter_values((0..60_000).map(|_| rng.u64(..).to_string()));
    folder.write("a.parquet", [("id", integers(0..60_000)), ("noise", Arc::new(noise) as ArrayRef)]);
    let scan = Scan::new([folder.path().join("a.parquet")]).string_views(false);
    for format in [OutputFormat::Parquet, OutputFormat::JsonLines, OutputFormat::ArrowFile] {
        let options = WriteOptions::new().format(format).file_size(100_000);
        let written = scan.write(folder.path().join(format!("{format:?}")), &options).unwrap();
        let sizes: Vec<_> = written.files().iter().map(|file| fs::metadata(file).unwrap().len()).collect();
        assert!(
            sizes.len() > 4 && sizes.iter().rev().skip(1).all(|size| (75_000..125_000).contains(size)),
            "{sizes:?}"
        );
        if format == OutputFormat::Parquet {
            assert!(written.files().iter().flat_map(|file| ids_in(file)).eq(0..60_000));
        }
    }
    folder.run("scan a.parquet -o groups/ --row-group-rows 25000 --bloom-filter noise");
    let footer = reader(&folder.path().join("groups/part-000000.parquet")).metadata().clone();
    assert!(footer.row_groups().iter().map(|group| group.num_rows()).eq([25_000, 25_000, 10_000]));
    assert!(footer.row_group(0).columns().iter().map(|own| own.bloom_filter_offset().is_some()).eq([false, true]));
    folder.run("verify groups");
}

#[test]
fn a_folder_appears_whole_or_not_at_all() {
    let folder = folder_of(["t/a.orc k: int64 = [1]; s: string = ['7']", "t/b.orc k: int64 = [2]; s: string = ['x']"]);
    folder.fails("scan t --cast s=int8 -o out --partition-by k", 1, &["t/b.orc"]);
    let (cancellation, options) = (Cancellation::new(), WriteOptions::new().partition_by(["k"]));
    let mut batches = Scan::new([folder.path().join("t")]).cancel_on(cancellation.clone()).run().unwrap();
    cancellation.cancel();
    assert_error(&batches.write(folder.path().join("out"), &options).unwrap_err(), ErrorKind::Cancelled, &[]);
    assert_eq!(folder.names(), ["t"]);

    fs::create_dir(folder.path().join("empty")).unwrap();
    folder.run("scan t -o empty -w k=9");
    assert_eq!(folder.stdout("scan empty"), "k,s\n");
    folder.fails("scan t -o empty/", 2, &["not empty"]);
    folder.fails("scan t -o t/a.orc --partition-by k", 2, &["is a file"]);
}

#[test]
fn a_copy_inside_the_table_is_warned_of() {
    let folder = folder_of(["t/a.orc k: int64 = [1]; s: string = ['7']"]);
    for quiet in ["-o t/_copy/", "-o t/rows.csv", "-o t/x.parquet --exclude-files x.*", "-o tt/"] {
        assert_eq!(stderr(&folder, &format!("scan t {quiet} --exclude-files *.csv")), "", "{quiet}");
    }
    assert_eq!(stderr(&folder, "scan t/*.orc -o t/y.parquet"), "");
    for loud in ["-o t/clean --partition-by k", "-o ./t/../t/z.parquet"] {
        assert_says(&stderr(&folder, &format!("scan t --exclude-files *.csv {loud}")), &["rows twice"]);
    }
}

#[test]
fn options_that_cannot_hold_are_refused_at_once() {
    let folder = folder_of(["t/a.orc k: int64 = [1]; l: list<int8> = [[1]]"]);
    for (arguments, words) in [
        ("-o out --partition-by kk", "Did you mean k?"),
        ("-o out --partition-by l", "cannot hold"),
        ("-o out --partition-by k,k", "twice"),
        ("-s k -o out --partition-by k", "leaves none"),
        ("-s k,1~AS~K -o out --partition-by K", "another name"),
        ("-o - --partition-by k", "make a folder"),
        ("-o out --partition-by k --bloom-filter k", "no column k"),
        ("-o a.csv --row-group-rows 5", "is for Parquet"),
        ("-o a.csv --compression snappy", "is for Parquet"),
        ("-o a.csv.gz --compression zstd", "name a.csv.gz"),
        ("-o a.parquet.gz", "only text"),
        ("-o a.parquet --bom", "is for CSV"),
        ("-f table --no-header", "no use"),
        ("--delimiter .", "cannot be"),
        ("--time-zone Oslo", "Europe/Oslo"),
        ("-o s3://lake/out/", "local"),
    ] {
        folder.fails(&format!("scan t {arguments}"), 2, &[words]);
    }
    assert_eq!(folder.names(), ["t"]);
}

#[test]
fn text_follows_its_options() {
    let (folder, texts) = (Folder::new(), Arc::new(StringArray::from(vec!["a,b", "=c;d"])));
    folder.write("a.parquet", [("n", Arc::new(Int64Array::from(vec![Some(1), None])) as ArrayRef), ("s", texts)]);
    for (arguments, expected) in [
        ("-f tsv", "n\ts\n1\ta,b\n\t=c;d\n"),
        ("--delimiter ; --no-header --bom", "\u{feff}1;a,b\n;\"=c;d\"\n"),
        ("--delimiter tab --escape-formulas", "n\ts\n1\t\"a,b\"\n\t\"'=c;d\"\n"),
    ] {
        assert_eq!(folder.stdout(&format!("scan a.parquet {arguments}")), expected);
    }
    folder.run("scan a.parquet -s n -o out.CSV.ZST");
    assert_eq!(zstd::decode_all(File::open(folder.path().join("out.CSV.ZST")).unwrap()).unwrap(), b"n\n1\n\n");
    folder.run("scan a.parquet -s n -o out.jsonl.gz/");
    let (file, mut text) =
        (File::open(folder.path().join("out.jsonl.gz/part-000000.jsonl.gz")).unwrap(), String::new());
    flate2::read::GzDecoder::new(file).read_to_string(&mut text).unwrap();
    assert_eq!(text, "{\"n\":1}\n{\"n\":null}\n");
}

#[test]
fn timestamps_take_a_width_and_a_zone() {
    let files = Files::of([
        "a.parquet at: timestamp[us, tz=UTC] = [-1, 1782907200000000]; wall: list<timestamp[ms]> = [[1500], []]",
    ]);
    for (options, expected) in [
        (
            WriteOptions::new().timestamp_digits(0),
            r#"1969-12-31T23:59:59Z,"[""1970-01-01T00:00:01""]"|2026-07-01T12:00:00Z,[]|"#,
        ),
        (
            WriteOptions::new().timestamp_digits(4).time_zone("America/St_Johns"),
            r#"1969-12-31T20:29:59.9999-03:30,"[""1970-01-01T00:00:01.5000""]"|2026-07-01T09:30:00.0000-02:30,[]|"#,
        ),
    ] {
        let (batches, mut text) = (files.scan().run().unwrap(), Vec::new());
        let mut writer = batches.writer(&mut text, &options.header(false)).unwrap();
        batches.for_each(|batch| writer.write(&batch.unwrap()).unwrap());
        writer.finish().unwrap();
        assert_eq!(String::from_utf8(text).unwrap().replace('\n', "|"), expected);
    }
}
