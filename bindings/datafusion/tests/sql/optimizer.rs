//! What DataFusion's optimizer pushes into a planned scan, and tables that SQL makes.

use std::sync::Arc;

use datafusion::arrow::array::{ArrayRef, Int64Array, RecordBatch, StringViewArray, StructArray};
use datafusion::physical_plan::{ExecutionPlan, collect};
use datafusion::prelude::SessionContext;
use unionscan::Options;
use unionscan_datafusion::UnionscanFactory;

use super::{FLIGHTS, agree, flights, plan, run, session, write};

/// The rows that all scans of a query have read.
async fn rows_scanned(context: &SessionContext, sql: &str) -> usize {
    fn sum(plan: &dyn ExecutionPlan) -> usize {
        let own = plan.metrics().and_then(|metrics| metrics.sum_by_name("rows_scanned"));
        own.map_or(0, |rows| rows.as_usize()) + plan.children().iter().map(|child| sum(child.as_ref())).sum::<usize>()
    }
    let plan = context.sql(sql).await.unwrap().create_physical_plan().await.unwrap();
    collect(plan.clone(), context.task_ctx()).await.unwrap();
    sum(plan.as_ref())
}

#[tokio::test]
async fn struct_fields_are_filtered_and_read_alone() {
    let ages = Arc::new(Int64Array::from(vec![Some(1), Some(2), None, Some(4)])) as ArrayRef;
    let names = Arc::new(StringViewArray::from(vec![Some("a"), None, Some("c"), Some("d")])) as ArrayRef;
    let home = Arc::new(StructArray::try_from(vec![("name", names)]).unwrap()) as ArrayRef;
    let who = Arc::new(StructArray::try_from(vec![("age", ages), ("home", home)]).unwrap()) as ArrayRef;
    let (folder, rows) = (tempfile::tempdir().unwrap(), RecordBatch::try_from_iter([("who", who)]).unwrap());
    write(&folder.path().join("a.parquet"), &rows);
    let context = session(folder.path(), Options::new(), rows).await;
    for (sql, pushed) in [
        ("SELECT who.home.name n FROM files WHERE who.age > 3", "projection=[who.home.name], filter="),
        ("SELECT sum(who.age + 1) n FROM files", "projection=[who.age]"),
        ("SELECT who.age a, who.age b, who FROM files WHERE who.home.name = 'd'", "filter="),
    ] {
        assert_eq!(agree(&context, sql).await, 1);
        let plan = plan(&context, sql).await;
        assert!(plan.contains(pushed) && !plan.contains("FilterExec"), "{plan}");
    }
    assert_eq!(rows_scanned(&context, "SELECT 1 FROM files WHERE who.age > 3").await, 2);
}

#[tokio::test]
async fn joins_and_top_rows_skip_by_their_dynamic_filters() {
    let context = flights(Options::new()).await;
    for sql in [
        "SELECT dest FROM files JOIN (VALUES (1301), (1137)) worst(delay) ON dep_delay = delay ORDER BY dest",
        "SELECT scheduled FROM files ORDER BY scheduled DESC LIMIT 3",
        "SELECT scheduled, dest FROM files WHERE origin = 'JFK' ORDER BY scheduled, dest LIMIT 3",
    ] {
        assert!(agree(&context, sql).await > 0);
        let rows = rows_scanned(&context, sql).await;
        assert!(rows < 336_776 / 3, "{rows} rows for {}", plan(&context, sql).await);
    }
    // These must keep the rows that match nothing, NULLs, and all that is below a limit.
    for sql in [
        "SELECT count(*), count(delay) FROM files LEFT JOIN (VALUES (1301)) worst(delay) ON dep_delay = delay",
        "SELECT count(*) FROM (VALUES (1301), (NULL)) worst(delay) JOIN files ON dep_delay IS NOT DISTINCT FROM delay",
        "SELECT arr_delay FROM files ORDER BY arr_delay DESC LIMIT 3",
        "SELECT distance FROM files ORDER BY distance DESC NULLS LAST LIMIT 3",
        "SELECT max(distance) a, min(dest) b FROM files WHERE dep_delay > 5",
        "SELECT count(*) FROM (SELECT origin FROM files LIMIT 50) JOIN (VALUES ('JFK'), ('EWR'), ('LGA')) v(o) ON origin = o",
    ] {
        assert!(agree(&context, sql).await > 0);
    }
}

#[tokio::test]
async fn extremes_and_counts_come_from_the_footers() {
    let context = flights(Options::new()).await;
    let proven = "SELECT min(dep_delay) a, max(dep_delay) b, count(arr_delay) c, max(origin) d FROM files";
    assert_eq!(agree(&context, proven).await, 1);
    assert!(!plan(&context, proven).await.contains("UnionscanExec"));
    for read in ["SELECT max(distance) m FROM files", "SELECT min(dep_delay) m FROM files WHERE dest = 'LEX'"] {
        assert_eq!(agree(&context, read).await, 1);
        assert!(plan(&context, read).await.contains("UnionscanExec"));
    }
}

#[tokio::test]
async fn sql_makes_a_table_with_options_or_columns() {
    let context =
        flights(Options::new().rename("dest", "goal").cast("dep_delay", unionscan::parse_type("string").unwrap()))
            .await;
    UnionscanFactory::default().register(&context);
    let create =
        |rest: &str| format!("CREATE OR REPLACE EXTERNAL TABLE files {rest} STORED AS UNIONSCAN LOCATION '{FLIGHTS}'");
    run(&context, &(create("") + " OPTIONS ('rename.dest' 'goal', 'cast.dep_delay' 'string', skip_corrupt true)"))
        .await;
    assert_eq!(agree(&context, "SELECT goal FROM files WHERE dep_delay = '1301'").await, 1);
    run(&context, &create("(origin VARCHAR, arr_delay INT)")).await;
    assert_eq!(run(&context, "SELECT * FROM files WHERE arr_delay > 1000").await[0].num_columns(), 2);
    let error = context.sql(&(create("") + " OPTIONS (skip_corupt true)")).await.unwrap_err();
    assert!(error.to_string().contains("no option skip_corupt"), "{error}");
}

#[cfg(all(feature = "encryption", feature = "variant"))]
#[tokio::test]
async fn a_table_takes_a_key_file_and_the_fields_of_a_variant_are_those_that_come_back() {
    let (fixtures, folder) = (format!("{FLIGHTS}/../../tests/fixtures"), tempfile::tempdir().unwrap());
    let path = format!("{fixtures}/variant/spark_shredded.parquet");
    let batches = unionscan::Scan::new([&path]).batch_size(3000).run().unwrap().next().unwrap();
    let context = session(&path, Options::new(), batches.unwrap()).await;
    assert_eq!(agree(&context, "SELECT v.value AS x FROM files WHERE id = 1 AND v.value IS NOT NULL").await, 1);

    UnionscanFactory::default().register(&context);
    let keys = folder.path().join("keys.json");
    std::fs::write(&keys, r#"{"footer": "c2l4dGVlbiBieXRlIGtleQ=="}"#).unwrap();
    let place = format!("LOCATION '{fixtures}/encrypted/duckdb.parquet' OPTIONS ('key_file' '{}')", keys.display());
    run(&context, &format!("CREATE EXTERNAL TABLE sealed STORED AS UNIONSCAN {place}")).await;
    assert_eq!(run(&context, "SELECT id FROM sealed WHERE secret = 's0' AND id < 4").await[0].num_rows(), 2);
}

#[cfg(feature = "cloud")]
#[tokio::test]
async fn a_url_is_read_from_the_contexts_store() {
    use datafusion::execution::object_store::ObjectStoreUrl;
    use unionscan::object_store::ObjectStoreExt;
    use unionscan::object_store::memory::InMemory;

    let (context, store) = (flights(Options::new()).await, InMemory::new());
    store.put(&"t/a.orc".into(), std::fs::read(format!("{FLIGHTS}/2013-01.orc")).unwrap().into()).await.unwrap();
    context.register_object_store(ObjectStoreUrl::parse("lake://bucket").unwrap().as_ref(), Arc::new(store));
    UnionscanFactory::default().register(&context);
    run(&context, "CREATE OR REPLACE EXTERNAL TABLE files STORED AS UNIONSCAN LOCATION 'lake://bucket/t/'").await;
    assert_eq!(agree(&context, "SELECT dest FROM files WHERE dep_delay > 1200").await, 1);
}
