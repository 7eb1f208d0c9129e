//! SQL over the table, held to DataFusion's answers on the same rows in memory.

use std::path::Path;
use std::sync::Arc;

use datafusion::arrow::array::*;
use datafusion::arrow::compute::{cast, concat_batches};
use datafusion::arrow::datatypes::{DataType, Int64Type};
use datafusion::arrow::util::pretty::pretty_format_batches;
use datafusion::catalog::TableProvider;
use datafusion::common::stats::Precision;
use datafusion::error::DataFusionError;
use datafusion::logical_expr::{ColumnarValue, Volatility, create_udf};
use datafusion::physical_plan::displayable;
use datafusion::prelude::{SessionConfig, SessionContext, col, lit};
use parquet::arrow::ArrowWriter;
use parquet::file::properties::WriterProperties;
use unionscan::{ErrorKind, Options, Scan, WarningKind};
use unionscan_datafusion::UnionscanTable;

mod optimizer;
mod random;

const FLIGHTS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../data/flights");

/// A session where the files are `files`, and `rows` is `memory`.
async fn session(path: impl AsRef<Path>, options: Options, rows: RecordBatch) -> SessionContext {
    let context = SessionContext::new_with_config(SessionConfig::new().with_target_partitions(3));
    context.register_table("files", Arc::new(UnionscanTable::open_with([path], options).await.unwrap())).unwrap();
    context.register_batch("memory", rows).unwrap();
    context
}

async fn flights(options: Options) -> SessionContext {
    let batches = Scan::with_options([FLIGHTS], options.clone()).run().unwrap();
    let (schema, batches) = (batches.schema(), batches.collect::<Result<Vec<_>, _>>().unwrap());
    session(FLIGHTS, options, concat_batches(&schema, &batches).unwrap()).await
}

async fn run(context: &SessionContext, sql: &str) -> Vec<RecordBatch> {
    let frame = context.sql(sql).await.unwrap_or_else(|error| panic!("{sql}: {error}"));
    frame.collect().await.unwrap_or_else(|error| panic!("{sql}: {error}"))
}

async fn plan(context: &SessionContext, sql: &str) -> String {
    let plan = context.sql(sql).await.unwrap().create_physical_plan().await.unwrap();
    displayable(plan.as_ref()).indent(true).to_string()
}

/// Asserts that `sql` answers the same over `files` as over `memory`, and returns the number of rows.
async fn agree(context: &SessionContext, sql: &str) -> usize {
    let (found, expected) = (run(context, sql).await, run(context, &sql.replace("files", "memory")).await);
    let rows = |batches: &[RecordBatch]| batches.iter().map(RecordBatch::num_rows).sum::<usize>();
    if rows(&found) + rows(&expected) > 0 {
        let text = |batches| pretty_format_batches(batches).unwrap().to_string();
        assert_eq!(text(&found), text(&expected), "{sql}");
    }
    rows(&found)
}

fn write(path: &Path, batch: &RecordBatch) {
    let properties = WriterProperties::builder().set_max_row_group_row_count(Some(2)).build();
    let mut writer =
        ArrowWriter::try_new(std::fs::File::create(path).unwrap(), batch.schema(), Some(properties)).unwrap();
    writer.write(batch).unwrap();
    writer.close().unwrap();
}

/// Values on which engines differ. The last row is NULL in all columns but `id`.
fn awkward_rows() -> RecordBatch {
    fn with_null<T>(values: [T; 7]) -> Vec<Option<T>> {
        values.into_iter().map(Some).chain([None]).collect()
    }
    let floats = Float64Array::from(with_null([-0.0, 0.0, f64::NAN, -f64::NAN, 0.1, f64::NEG_INFINITY, 2.5]));
    let singles = Float32Array::from(with_null([-0.0, 0.0, f32::NAN, -f32::NAN, 0.1, f32::INFINITY, 2.5]));
    let ticks = with_null([-1, 0, 1, 999, 1000, 3_600_000, 86_400_000]);
    let text = StringViewArray::from(with_null(["", "a%", "a\\b", "ab", "a\nb", "İ", "ſ"]));
    let decimals = Decimal128Array::from(with_null([-150, 0, 1, 149, 150, 151, 99_999]));
    let columns: [(&str, ArrayRef); 13] = [
        ("id", Arc::new(Int64Array::from_iter_values(0..8))),
        ("f64", Arc::new(floats)),
        ("f32", Arc::new(singles)),
        ("mixed", Arc::new(Float64Array::from(with_null([-1.0, 0.0, 5.0, 9007199254740992.0, 5.5, 6.0, 1e300])))),
        ("big", Arc::new(Int64Array::from(with_null([i64::MIN, 0, 5, 6, 1 << 53, (1 << 53) + 1, i64::MAX])))),
        ("Small", Arc::new(Int16Array::from(with_null([i16::MIN, -1, 0, 5, 6, 7, i16::MAX])))),
        ("small", Arc::new(Int16Array::from(with_null([7, 6, 5, 4, 3, 2, 1])))),
        ("price", Arc::new(decimals.with_precision_and_scale(5, 2).unwrap())),
        ("text", Arc::new(text)),
        ("flag", Arc::new(BooleanArray::from(with_null([true, false, true, false, true, true, false])))),
        ("day", Arc::new(Date32Array::from(with_null([-1, 0, 1, 2, 365, 20_000, 2_932_896])))),
        ("wall", Arc::new(TimestampMillisecondArray::from(ticks.clone()))),
        ("zoned", Arc::new(TimestampMillisecondArray::from(ticks).with_timezone("+01:00"))),
    ];
    RecordBatch::try_from_iter_with_nullable(columns.map(|(name, column)| (name, column, true))).unwrap()
}

/// Two files, in the first of which `mixed` is an integer.
async fn awkward(folder: &Path) -> SessionContext {
    let rows = awkward_rows();
    let (schema, head) = (rows.schema(), rows.slice(0, 4));
    let drifted = schema.fields().iter().zip(head.columns()).map(|(field, column)| match field.name().as_str() {
        "mixed" => ("mixed", cast(column, &DataType::Int64).unwrap(), true),
        name => (name, column.clone(), true),
    });
    write(&folder.join("a.parquet"), &RecordBatch::try_from_iter_with_nullable(drifted).unwrap());
    write(&folder.join("b.parquet"), &rows.slice(4, 4));
    session(folder, Options::new(), rows).await
}

#[tokio::test]
async fn aggregates_and_joins_span_parquet_and_orc() {
    let context = flights(Options::new()).await;
    let aggregate = "SELECT origin, count(*), count(\"TailNum\") tails, sum(dep_delay) late, max(arr_delay) worst, \
                     min(scheduled) earliest FROM files WHERE distance > 500 AND carrier <> 'UA' \
                     GROUP BY origin ORDER BY origin";
    assert_eq!(agree(&context, aggregate).await, 3);
    // The left side is all ORC, and the right all Parquet.
    let join = "SELECT a.dest, count(*), sum(a.dep_delay - b.dep_delay) FROM files a JOIN files b USING (dest, carrier) \
                WHERE a.scheduled < '2013-07-01' AND b.scheduled >= '2013-07-01' \
                AND a.dep_delay > 300 AND b.dep_delay > 300 GROUP BY a.dest ORDER BY a.dest";
    assert!(agree(&context, join).await > 10);
}

#[tokio::test]
async fn pushes_down_columns_filters_and_limits() {
    let context = flights(Options::new().with_row_number("row")).await;
    let pushed = plan(&context, "SELECT dest FROM files WHERE dep_delay > 300").await;
    assert!(pushed.contains("splits=3, projection=[dest], filter=dep_delay > 300"), "{pushed}");
    assert!(!pushed.contains("FilterExec"), "{pushed}");

    let limited = "SELECT row, dest FROM files WHERE dep_delay > 300 LIMIT 5 OFFSET 2";
    assert!(plan(&context, limited).await.contains("limit=7"));
    let head = Scan::with_options([FLIGHTS], Options::new().with_row_number("row"))
        .filter("dep_delay > 300".parse().unwrap())
        .select(["row", "dest"]);
    let head: Vec<_> = head.run().unwrap().map(Result::unwrap).collect();
    let whole = |batches: &[RecordBatch]| concat_batches(&batches[0].schema(), batches).unwrap();
    assert_eq!(whole(&run(&context, limited).await), whole(&head).slice(2, 5));

    assert_eq!(agree(&context, "SELECT dest FROM files WHERE dep_delay > 100000").await, 0);
    assert_eq!(agree(&context, "SELECT count(*) FROM files WHERE arr_delay IS NULL").await, 1);
}

#[tokio::test]
async fn counts_from_statistics() {
    let table = UnionscanTable::open([FLIGHTS]).await.unwrap();
    assert_eq!(table.statistics().unwrap().num_rows, Precision::Exact(336_776));
    let context = SessionContext::new();
    context.register_table("files", Arc::new(table)).unwrap();
    let sql = "SELECT count(*) FROM files";
    assert!(!plan(&context, sql).await.contains("UnionscanExec"));
    assert_eq!(run(&context, sql).await[0].column(0).as_primitive::<Int64Type>().value(0), 336_776);
}

#[tokio::test]
async fn pushed_filters_keep_datafusions_answers() {
    let folder = tempfile::tempdir().unwrap();
    let context = awkward(folder.path()).await;
    let floats = ["0.0", "-0.0", "0.1", "2.5", "CAST(0.1 AS REAL)", "CAST('NaN' AS DOUBLE)", "CAST('-inf' AS DOUBLE)"];
    let moments = ["'1970-01-01T01:00:00'", "TIMESTAMP '1970-01-01 00:00:00.0005'", "'1970-01-01T02:00:00+01:00'"];
    let comparisons: [(&str, &[&str]); 10] = [
        ("f64", &floats),
        ("f32", &floats),
        ("mixed", &["5", "5.5", "9007199254740993"]),
        ("big", &["5", "5.5", "9007199254740992.0", "9223372036854775807", "NULL"]),
        ("\"Small\"", &["5", "5.5", "100000", "small"]),
        ("price", &["1.5", "1", "CAST(1.495 AS DECIMAL(6, 3))", "CAST(1.5 AS DECIMAL(5, 2))"]),
        ("text", &["'ab'", "''"]),
        ("day", &["'1970-01-02'", "DATE '9999-12-31'"]),
        ("wall", &moments),
        ("zoned", &moments),
    ];
    let mut conditions: Vec<String> = [
        "big IN (0, 5, 6, 7, NULL)",
        "big IN (0, 5, 6, 7, 8)",
        "f64 IN (0.0, 0.1, 1.0, 2.0, 3.0)",
        "f32 IN (-0.0, 0.1, 2.5, 3.0, 4.0)",
        "f64 BETWEEN 0.0 AND 1.0",
        "5 < small",
        "text LIKE 'a_b'",
        "text LIKE 'a%'",
        "text LIKE 'a\\%'",
        "text LIKE 'a\\\\b'",
        "text LIKE '_'",
        "text ILIKE 's%'",
        "text ILIKE 'i%'",
        "text IS NULL",
        "flag",
        "flag IS NOT FALSE",
        "(f64 > 0.0) IS NOT TRUE",
        "(small > 3 AND flag) IS FALSE",
        "small > 3 AND id % 2 = 0 OR text = 'ſ'",
        "f64 < 0.0 OR small = 1",
        "CAST(price AS INT) = 1",
        "CAST(wall AS DATE) = '1970-01-01'",
        "TRY_CAST(big AS SMALLINT) IS NULL",
        "CASE WHEN big > -1000 THEN abs(big) > 5 ELSE false END",
        "CASE WHEN big BETWEEN 0 AND 999 THEN CAST(big AS DECIMAL(5, 0)) * 2 > 10 ELSE false END",
        "CAST(big AS DECIMAL(30, 4)) + small > 5",
    ]
    .map(String::from)
    .into();
    for (column, values) in comparisons {
        for value in values {
            conditions.extend(["=", "<", "<=", "IS DISTINCT FROM"].map(|op| format!("{column} {op} {value}")));
        }
    }
    for condition in conditions {
        for not in ["", "NOT"] {
            agree(&context, &format!("SELECT id FROM files WHERE {not} ({condition}) ORDER BY id")).await;
        }
    }
}

#[tokio::test]
async fn filters_are_exact_only_where_the_meanings_agree() {
    let folder = tempfile::tempdir().unwrap();
    let context = awkward(folder.path()).await;
    let cases = [
        ("big > 5.5", "exact"),
        ("f64 = 0.0", "exact"),
        ("text LIKE 'a_b'", "exact"),
        ("price > CAST(1.5 AS DECIMAL(5, 2))", "exact"),
        ("day >= '1970-01-02'", "exact"),
        ("zoned < '1970-01-01T02:00:00+01:00'", "exact"),
        ("wall > TIMESTAMP '1970-01-01 00:00:01'", "exact"),
        ("small NOT IN (1, 2, 3, 4, 5)", "exact"),
        ("f64 < 1.0", "rechecked"),
        ("small > 3 AND id % 2 = 0 OR flag", "rechecked"),
        ("big > small", "exact"),
        ("coalesce(big, 0) < 5", "exact"),
        ("length(text) = 2 AND ends_with(text, 'b')", "exact"),
        ("text ~ 'a.b'", "exact"),
        ("price * small > 5", "exact"),
        ("f64 > f32", "rechecked"),
        ("big * 2 > id", "rechecked"),
        ("lower(text) = 'ab'", "rechecked"),
        ("date_part('month', wall) = 1", "rechecked"),
        ("date_part('month', zoned) = 1", "kept"),
        ("f64 = CAST('NaN' AS DOUBLE)", "kept"),
        ("big = 9007199254740992.0", "kept"),
        ("text ILIKE 's%'", "kept"),
        ("text LIKE '_\\%'", "kept"),
    ];
    for (condition, expected) in cases {
        let plan = plan(&context, &format!("SELECT id FROM files WHERE {condition} LIMIT 1")).await;
        let found = match (plan.contains(", filter="), plan.contains("FilterExec")) {
            (true, false) => "exact",
            (true, true) => "rechecked",
            (false, _) => "kept",
        };
        assert_eq!((found, plan.contains(", limit=1")), (expected, expected == "exact"), "{condition}\n{plan}");
    }
}

#[tokio::test]
async fn a_function_of_the_sessions_own_is_not_taken_for_datafusions() {
    let folder = tempfile::tempdir().unwrap();
    let context = awkward(folder.path()).await;
    let always = Arc::new(|_: &[ColumnarValue]| Ok(ColumnarValue::Scalar(true.into())));
    let texts = vec![DataType::Utf8View, DataType::Utf8View];
    context.register_udf(create_udf("contains", texts, DataType::Boolean, Volatility::Immutable, always));
    assert_eq!(agree(&context, "SELECT id FROM files WHERE contains(text, 'zz') ORDER BY id").await, 8);
}

#[tokio::test]
async fn a_far_date_that_the_query_leaves_out_fails_no_cast() {
    let folder = tempfile::tempdir().unwrap();
    let context = awkward(folder.path()).await;
    let first = "SELECT id, day, wall FROM files ORDER BY day LIMIT 2";
    let sql = format!("SELECT id FROM ({first}) WHERE CAST(day AS TIMESTAMP) <= CAST(wall AS TIMESTAMP) ORDER BY id");
    assert_eq!(agree(&context, &sql).await, 2);
}

#[tokio::test]
async fn a_limit_beside_an_inexact_filter_is_not_applied() {
    let table = UnionscanTable::open([FLIGHTS]).await.unwrap();
    let state = SessionContext::new().state();
    let plan = table.scan(&state, Some(&[1, 1]), &[col("distance").gt(lit(4000.0))], Some(1)).await.unwrap();
    let batches = datafusion::physical_plan::collect(plan, state.task_ctx()).await.unwrap();
    assert!(batches.iter().map(RecordBatch::num_rows).sum::<usize>() > 1);
    assert_eq!(batches[0].column(0), batches[0].column(1));
}

#[tokio::test]
async fn a_partition_key_of_timestamps_compares_as_the_text_that_it_is() {
    let folder = tempfile::tempdir().unwrap();
    for key in ["at=2026-01-09T12%3A00%3A00", "at=2026-01-09T12%3A00%3A00.000"] {
        std::fs::create_dir(folder.path().join(key)).unwrap();
        write(&folder.path().join(key).join("a.parquet"), &awkward_rows().slice(0, 1));
    }
    let batches: Vec<_> = Scan::new([folder.path()]).run().unwrap().map(Result::unwrap).collect();
    let context = session(folder.path(), Options::new(), concat_batches(&batches[0].schema(), &batches).unwrap()).await;
    for op in ["=", "!=", ">"] {
        let sql = format!("SELECT \"at\" FROM files WHERE \"at\" {op} '2026-01-09T12:00:00'");
        assert_eq!(agree(&context, &sql).await, 1, "{sql}");
    }
}

#[tokio::test]
async fn reports_warnings_and_errors() {
    let folder = tempfile::tempdir().unwrap();
    write(&folder.path().join("a.parquet"), &awkward_rows());
    std::fs::write(folder.path().join("b.parquet"), "").unwrap();
    let table = Arc::new(UnionscanTable::open([folder.path()]).await.unwrap());
    let context = SessionContext::new();
    context.register_table("files", table.clone()).unwrap();
    run(&context, "SELECT id FROM files").await;
    assert_eq!(table.warnings().iter().map(|warning| warning.kind()).collect::<Vec<_>>(), [WarningKind::EmptyFile]);

    write(&folder.path().join("a.parquet"), &awkward_rows().slice(0, 1));
    let error = context.sql("SELECT id FROM files").await.unwrap().collect().await.unwrap_err();
    let cause = std::iter::successors(Some(&error as &dyn std::error::Error), |error| error.source())
        .find_map(|error| error.downcast_ref::<unionscan::Error>());
    assert_eq!(cause.map(unionscan::Error::kind), Some(ErrorKind::Changed), "{error}");

    let missing = UnionscanTable::open([folder.path().join("nothing")]).await.unwrap_err();
    assert!(matches!(missing, DataFusionError::External(_)) && missing.to_string().contains("nothing"));
}
