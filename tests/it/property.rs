//! Any scan equals a naive evaluation, row by row. `UNIONSCAN_SEED` picks other cases.

mod choosing;
mod expressions;
mod filters;
mod table;
pub mod types;

use std::sync::{Arc, LazyLock};

use fastrand::Rng;
use unionscan::arrow::datatypes::DataType;
use unionscan::rayon::{ThreadPool, ThreadPoolBuilder};
use unionscan::{
    AdaptedFilter, ErrorKind, Filter, Literal, Options, Result, Scan, Split, adapt_filter_for_file_with_types, col,
};

use self::filters::{Column, Condition, Generator};
use self::table::{Returned, Table};
use self::types::{converted, families, unified};
use crate::support::value::{Value, array_of, rows_of, values_of};
use crate::support::{Files, batches, number_from_environment, text_of};

static POOLS: LazyLock<[Arc<ThreadPool>; 3]> =
    LazyLock::new(|| [1, 2, 5].map(|threads| Arc::new(ThreadPoolBuilder::new().num_threads(threads).build().unwrap())));

/// The ways to run a scan that must not change its rows.
#[derive(Debug)]
struct Way {
    pool: usize,
    tiny_memory: bool,
    pushdown: bool,
    string_views: bool,
    ordered: bool,
    limit: Option<usize>,
    splits: Option<usize>,
    source: Source,
    /// The seed for an index that is fresh, stale or partial.
    index: Option<u64>,
}

#[derive(Clone, Copy, Debug)]
enum Source {
    Paths,
    Dataset,
    GivenSchema,
}

impl Way {
    fn random(rng: &mut Rng, matching: usize) -> Self {
        let special = rng.u8(..8);
        Self {
            pool: rng.usize(..3),
            tiny_memory: rng.u8(..3) == 0,
            pushdown: rng.u8(..6) > 0,
            string_views: rng.u8(..4) > 0,
            ordered: special != 0,
            limit: (special == 1 || special == 2).then(|| rng.usize(..matching + 2)),
            splits: (special == 3).then(|| rng.usize(1..6)),
            source: rng.choice([Source::Paths, Source::Paths, Source::Dataset, Source::GivenSchema]).unwrap(),
            index: (rng.u8(..3) == 0).then(|| rng.u64(..)),
        }
    }

    fn scans(&self, files: &Files, filter: Filter, select: &[&str]) -> Vec<Scan> {
        let (scan, options) = self.whole_scan(files, filter, select);
        let sent = |split: &Split| Split::from_bytes(&split.to_bytes()).unwrap().scan(options.clone());
        self.splits.map_or(vec![scan.clone()], |count| scan.plan().unwrap().splits(count).iter().map(sent).collect())
    }

    /// With the options that its splits need.
    fn whole_scan(&self, files: &Files, filter: Filter, select: &[&str]) -> (Scan, Options) {
        let memory = if self.tiny_memory { 1 } else { 256 << 20 };
        let files = files.with(|options| options.thread_pool(POOLS[self.pool].clone()).memory_limit(memory));
        let files = self.index.into_iter().fold(files, indexed);
        let scan = match self.source {
            Source::Paths => files.scan(),
            Source::Dataset => files.dataset().scan(),
            Source::GivenSchema => files.with(|options| options.schema(files.dataset().schema().unwrap())).scan(),
        };
        let scan = scan.filter(filter).select(select.to_vec()).pushdown(self.pushdown).ordered(self.ordered);
        let scan = self.limit.iter().fold(scan.string_views(self.string_views), |scan, &rows| scan.limit(rows as u64));
        (scan, files.options)
    }
}

#[cfg(not(feature = "cloud"))]
fn indexed(files: Files, _: u64) -> Files {
    files
}

/// The same files in a store, where some came or changed after the index was made, and may have been added to it.
#[cfg(feature = "cloud")]
fn indexed(files: Files, seed: u64) -> Files {
    use crate::index::stores::Bucket;

    let (bucket, rng) = (Bucket::default(), &mut Rng::with_seed(seed));
    let name = |file: usize| format!("{file:03}/{}", files.paths[file]);
    let late: Vec<_> = (1..files.paths.len()).filter(|_| rng.u8(..4) == 0).collect();
    for file in 0..files.paths.len() {
        if !late.contains(&file) || rng.bool() {
            bucket.put(&name(file), files.contents[if late.contains(&file) { file - 1 } else { file }].clone());
        }
    }
    let first = Files { paths: vec![Bucket::TABLE.into()], ..files.with(|options| bucket.reached_by(options)) };
    let drift = first.dataset().drift();
    let stored = drift.columns().iter().filter(|column| !column.is_partition() && column.name().len() == 1);
    let chosen = stored.filter(|column| column.data_type().is_some_and(|own| !own.is_null()) && rng.u8(..4) > 0);
    chosen.fold(bucket.index(), |index, column| index.column(column.name())).update().unwrap();
    late.iter().for_each(|&file| bucket.put(&name(file), files.contents[file].clone()));
    if rng.bool() {
        bucket.index().update().unwrap();
    }
    first
}

fn passing(condition: &Condition) -> impl Iterator<Item = usize> {
    (0..condition.rows.len()).filter(|&row| condition.rows[row] == Some(true))
}

fn check_scan(rng: &mut Rng, table: &Table, condition: &Condition, case: &str) {
    let way = Way::random(rng, passing(condition).count());
    let selected: Vec<_> = table.returned.iter().filter(|(name, _)| *name == "id" || rng.bool()).collect();
    check_way(rng, table, condition, &way, &selected, case);
}

fn check_way(rng: &mut Rng, table: &Table, condition: &Condition, way: &Way, selected: &[&Returned], case: &str) {
    let select: Vec<_> = selected.iter().map(|(name, _)| *name).collect();
    let case = format!("{case}: {select:?} where {} by {way:?}", condition.sql);

    let wanted: Vec<_> = passing(condition).take(way.limit.unwrap_or(usize::MAX)).collect();
    let expected: Option<Vec<Vec<Value>>> =
        wanted.iter().map(|&row| selected.iter().map(|(_, values)| values[row].clone()).collect()).collect();
    let scans = way.scans(&table.files, condition.sql.parse().expect(&case), &select);
    match (scans.iter().map(batches).collect::<Result<Vec<_>>>(), expected) {
        (Ok(batches), Some(expected)) => {
            let mut rows: Vec<_> = batches.iter().flatten().flat_map(rows_of).collect();
            if !way.ordered {
                rows.sort_by_key(|row| row[0].steps(&DataType::Int64));
            }
            let difference = (0..rows.len().max(expected.len())).find(|&row| rows.get(row) != expected.get(row));
            assert_eq!(difference.map(|row| (rows.get(row), expected.get(row))), None, "{case}");
        }
        (Err(error), None) => assert_eq!(error.kind(), ErrorKind::Conversion, "{case}: {error}"),
        (Err(error), Some(_)) => panic!("{case}: {error}"),
        (Ok(_), None) => panic!("{case}: a value that its column cannot hold came back"),
    }
    if rng.u8(..3) == 0 {
        assert_eq!(scans.iter().map(|scan| scan.count().unwrap()).sum::<u64>(), wanted.len() as u64, "{case}");
    }
}

/// The SQL that adaptation gives for a file, run on that file alone, passes the same rows.
fn check_adaptation(table: &Table, condition: &Condition, case: &str) {
    let files = table.files.with(|options| options.thread_pool(POOLS[0].clone()));
    let conjuncts = condition.sql.parse::<Filter>().unwrap().bind(&files.dataset().schema().unwrap()).unwrap();
    for (path, (rows, types)) in files.paths.iter().zip(&table.parts) {
        let adapted = adapt_filter_for_file_with_types(&conjuncts, &types.keys().collect::<Vec<_>>(), types);
        let case = format!("{case}: {} became {adapted:?} for {path}", condition.sql);
        let alone = Scan::with_options([path], files.options.clone());
        let count = match &adapted {
            AdaptedFilter::NoRows => 0,
            _ => adapted
                .conjuncts()
                .iter()
                .fold(alone, |scan, own| scan.filter(own.to_string().parse().expect(&case)))
                .count()
                .expect(&case),
        };
        assert_eq!(count as usize, passing(condition).filter(|row| rows.contains(row)).count(), "{case}");
    }
}

fn check_table(rng: &mut Rng, family: &[DataType], x: [DataType; 2], most_rows: usize, filters: usize) {
    let mut random_pair = || [(); 2].map(|()| rng.choice(family).unwrap().clone());
    let y = std::iter::repeat_with(&mut random_pair).find(|y| unified(y).is_some()).unwrap();
    let (table, case) = (Table::random(rng, &x, &y, most_rows), format!("x of {x:?} and y of {y:?}"));
    let schema = table.files.dataset().schema().unwrap();
    for column in &table.filtered[..2] {
        assert_eq!(schema.field_with_name(column.name).unwrap().data_type(), &column.unified, "{case}");
    }
    for number in 0..filters {
        // Two columns compare by their unified types, which a file alone does not have.
        let compares_columns = number % 4 > 0;
        let condition = Generator { rng, columns: &table.filtered, family, compares_columns }.condition(number % 3);
        check_scan(rng, &table, &condition, &case);
        if !compares_columns {
            check_adaptation(&table, &condition, &case);
        }
    }
}

fn seeded() -> Rng {
    let seed = number_from_environment("UNIONSCAN_SEED", 1);
    // Only a failing test's output is shown.
    println!("to repeat this, set UNIONSCAN_SEED={seed}");
    Rng::with_seed(seed)
}

fn check_every_pair(family: &[DataType], filters: usize) {
    let rng = &mut seeded();
    for (index, a) in family.iter().enumerate() {
        for b in &family[index..] {
            let mut pair = [a.clone(), b.clone()];
            rng.shuffle(&mut pair);
            if unified(&pair).is_some() {
                check_table(rng, family, pair, 120, filters);
            }
        }
    }
}

#[test]
fn every_pair_of_number_types_scans_like_the_model() {
    check_every_pair(&families()[0], 9);
}

#[test]
fn every_pair_of_other_types_scans_like_the_model() {
    families()[1..].iter().for_each(|family| check_every_pair(family, (120 / family.len()).min(60)));
}

/// Few pairs have only types that ORC has, so those get tables of their own.
#[test]
fn the_types_of_orc_scan_like_the_model() {
    for mut family in families() {
        family.retain(|own| crate::support::orc::kind_of(own).is_some());
        check_every_pair(&family, 9);
    }
}

/// Under a cast, a filter is held to the values that the same scan returns without one.
#[test]
fn a_filter_sees_the_values_that_a_cast_returns() {
    let (rng, families, mut checked) = (&mut seeded(), families(), 0);
    for case in 0..90 {
        let family = &families[[0, 0, 0, 2, 2, 3][case % 6]];
        let [own, to] = [(); 2].map(|()| rng.choice(family).unwrap().clone());
        let pair = [own.clone(), own];
        let files = Table::random(rng, &pair, &pair, 90).files;
        let files = files.with(|options| options.cast("x", to.clone()).thread_pool(POOLS[1].clone()));
        let returned = |scan: Scan| -> Result<Vec<Value>> {
            Ok(batches(&scan.select(["x"]))?.iter().flat_map(|batch| values_of(&batch["x"])).collect())
        };
        let values = match returned(files.scan()) {
            Err(error) if error.kind() == ErrorKind::Conversion => continue,
            values => values.unwrap(),
        };
        let columns = &[Column { name: "x", unified: to.clone(), values }];
        for depth in [0, 0, 0, 0, 1, 1] {
            let condition = Generator { rng, columns, family, compares_columns: true }.condition(depth);
            let expected: Vec<_> = passing(&condition).map(|row| columns[0].values[row].clone()).collect();
            assert_eq!(
                returned(files.filter(&condition.sql)).unwrap(),
                expected,
                "{} as {to}: {}",
                pair[0],
                condition.sql
            );
        }
        checked += 1;
    }
    assert!(checked > 30, "most casts failed");
}

/// Conditions on expressions, and the expressions themselves, in the rows where none is refused.
fn check_expressions(rng: &mut Rng, family: &[DataType], x: [DataType; 2]) {
    let mut random_pair = || [(); 2].map(|()| rng.choice(family).unwrap().clone());
    let y = std::iter::repeat_with(&mut random_pair).find(|y| unified(y).is_some()).unwrap();
    let (table, case) = (Table::random(rng, &x, &y, 120), format!("x of {x:?} and y of {y:?}"));
    for number in 0..8 {
        let derived = expressions::random(rng, &table.filtered[..2], 1 + number % 3);
        let (guard, columns) = (derived.guard(), [derived.column]);
        let family = [columns[0].unified.clone()];
        let condition =
            Generator { rng, columns: &columns, family: &family, compares_columns: false }.condition(number % 2);
        let outcome = |pushdown| {
            let scan = table.files.filter(&condition.sql).select(["id"]).pushdown(pushdown);
            batches(&scan).map(|batches| text_of(&batches)).map_err(|error| (error.kind(), error.to_string()))
        };
        assert_eq!(outcome(true), outcome(false), "{case}: {}", condition.sql);
        let selected = format!("{} AS value", columns[0].name).leak();
        let returned = (&*selected, columns[0].values.iter().cloned().map(Some).collect());
        let guarded = if rng.bool() { guard.join(false, condition) } else { condition.join(false, guard) };
        let way = Way::random(rng, passing(&guarded).count());
        check_way(rng, &table, &guarded, &way, &[&table.returned[0], &returned], &case);
    }
}

#[test]
fn expressions_on_every_pair_of_types_scan_like_the_model() {
    let rng = &mut seeded();
    for mut family in families().into_iter().take(3) {
        family.retain(expressions::is_modelled);
        for (index, a) in family.iter().enumerate() {
            for b in family[index..].iter().filter(|&b| unified(&[a.clone(), b.clone()]).is_some()) {
                check_expressions(rng, &family, [a.clone(), b.clone()]);
            }
        }
    }
}

/// A list that is given whole is searched in another way than one that is written out.
#[test]
fn long_lists_pass_what_their_values_do() {
    let rng = &mut seeded();
    for family in families().iter().take(5).flat_map(|family| [family; 8]) {
        let mut random_pair = || [(); 2].map(|()| rng.choice(family).unwrap().clone());
        let pair = std::iter::repeat_with(&mut random_pair).find(|pair| unified(pair).is_some()).unwrap();
        let table = Table::random(rng, &pair, &pair, 200);
        let column = &table.filtered[0];
        let listed = (0..30).filter_map(|_| converted(rng.choice(&column.values)?, &column.unified));
        let listed: Vec<_> = listed.filter(|value| *value != Value::Null).collect();
        if listed.is_empty() {
            continue;
        }
        // Integers are kept once, and it takes a thousand distinct ones to make their list long.
        let padding = (0..2000).filter(|_| column.unified.is_numeric()).map(|step| Literal::from(7_000_001 + 3 * step));
        let arrays = vec![array_of(&column.unified, &listed); 1100 / listed.len() + 1];
        let list = Literal::list(padding.chain([Literal::list_of_arrays(arrays).unwrap()]));
        for negated in [false, true] {
            let filter = if negated { !col("x").is_in([list.clone()]) } else { col("x").is_in([list.clone()]) };
            let is_listed =
                |value: &Value| listed.iter().any(|item| value.compare(item).is_some_and(|order| order.is_eq()));
            let passes = |value: &Value| *value != Value::Null && is_listed(value) != negated;
            let count = |scan: Scan| scan.count().unwrap() as usize;
            let counted: usize = Way { limit: None, ..Way::random(rng, 0) }
                .scans(&table.files, filter, &["id"])
                .into_iter()
                .map(count)
                .sum();
            assert_eq!(counted, column.values.iter().filter(|value| passes(value)).count(), "{pair:?} in {listed:?}");
        }
    }
}

/// A long chain is arranged as a tree, and judged only in part.
#[test]
fn long_chains_scan_like_the_model() {
    let rng = &mut seeded();
    for pair in
        [[DataType::Int32, DataType::Int64], [DataType::Utf8, DataType::Utf8], [DataType::Float32, DataType::Float64]]
    {
        let table = Table::random(rng, &pair, &pair, 400);
        for (terms, any) in [64, 71, 300, 900].into_iter().flat_map(|terms| [(terms, true), (terms, false)]) {
            let mut generator = Generator { rng, columns: &table.filtered[..2], family: &pair, compares_columns: true };
            let mut condition = generator.chain(terms, any);
            if terms == 71 {
                // A chain of the other kind among the terms of this one.
                condition = condition.join(any, generator.chain(64, !any));
            }
            check_scan(rng, &table, &condition, &format!("{pair:?}"));
        }
    }
}

#[test]
fn large_files_scan_like_the_model() {
    let rng = &mut seeded();
    for pair in [[DataType::Int32, DataType::Int64], [DataType::Utf8, DataType::Utf8View]] {
        check_table(rng, &pair, pair.clone(), 20_000, 6);
    }
}

/// A row group is cut into pieces once it takes more than a thread's share of memory, and at least 1 MiB.
#[test]
fn row_groups_that_are_cut_scan_like_the_model() {
    let rng = &mut seeded();
    for pair in [[DataType::Int32, DataType::Int64], [DataType::Utf8, DataType::Utf8]] {
        let table = Table::random(rng, &pair, &pair, 60_000);
        for depth in [0, 0, 1, 1] {
            let condition =
                Generator { rng, columns: &table.filtered, family: &pair, compares_columns: true }.condition(depth);
            let way = Way { tiny_memory: true, limit: None, ..Way::random(rng, 0) };
            let selected = table.returned.iter().filter(|(name, values)| *name == "id" || !values.contains(&None));
            check_way(rng, &table, &condition, &way, &selected.collect::<Vec<_>>(), &format!("{pair:?}"));
        }
    }
}
