//! Orders, offsets, samples, positions and summaries equal sorting, cutting and counting the model's rows.

use std::cmp::Ordering;

use fastrand::Rng;
use unionscan::arrow::datatypes::DataType;
use unionscan::{ErrorKind, Result, Scan, Split};

use super::filters::{Column, Condition, Generator};
use super::table::{Returned, Table};
use super::types::{converted, families, unified};
use super::{Way, expressions, passing, seeded};
use crate::support::batches;
use crate::support::value::{Value, rows_of, values_of};

struct Case<'a> {
    table: &'a Table,
    /// It sets no limit, and keeps the order.
    way: Way,
    condition: Condition,
    name: String,
}

/// A column, whether it descends, and whether NULL comes first.
type Term<'a> = (&'a Column, bool, bool);

/// Its rows, and what draws them.
type Sample<'a> = (&'a [usize], &'a dyn Fn(Scan) -> Scan);

fn compare(terms: &[Term<'_>], a: usize, b: usize) -> Ordering {
    let by_term = |&(column, descends, nulls_first): &Term<'_>| match (&column.values[a], &column.values[b]) {
        (Value::Null, Value::Null) => Ordering::Equal,
        (Value::Null, _) => false.cmp(&nulls_first).then(Ordering::Greater),
        (_, Value::Null) => nulls_first.cmp(&false).then(Ordering::Less),
        (a, b) if descends => b.compare(a).unwrap(),
        (a, b) => a.compare(b).unwrap(),
    };
    terms.iter().map(by_term).find(|order| order.is_ne()).unwrap_or(a.cmp(&b))
}

impl Case<'_> {
    fn scan(&self, select: &[&str]) -> Scan {
        self.way.whole_scan(&self.table.files, self.condition.sql.parse().unwrap(), select).0
    }

    /// `choose` must give the model's `rows`, also by its count, its splits and its explanation.
    fn check(&self, rng: &mut Rng, what: &str, rows: &[usize], choose: impl Fn(Scan) -> Scan) {
        let case = format!("{}: {what} where {} by {:?}", self.name, self.condition.sql, self.way);
        let selected: Vec<&Returned> =
            self.table.returned.iter().filter(|(name, _)| *name == "id" || rng.bool()).collect();
        let select: Vec<_> = selected.iter().map(|(name, _)| *name).collect();
        let (scan, options) = self.way.whole_scan(&self.table.files, self.condition.sql.parse().unwrap(), &select);
        let expected: Option<Vec<Vec<Value>>> =
            rows.iter().map(|&row| selected.iter().map(|(_, values)| values[row].clone()).collect()).collect();
        let scan = choose(scan);
        let read = |scan: &Scan| -> Result<Vec<_>> { Ok(batches(scan)?.iter().flat_map(rows_of).collect()) };
        match (read(&scan), expected) {
            (Err(error), None) => assert_eq!(error.kind(), ErrorKind::Conversion, "{case}: {error}"),
            (Err(error), Some(_)) => panic!("{case}: {error}"),
            (Ok(_), None) => panic!("{case}: a value that its column cannot hold came back"),
            (Ok(actual), Some(expected)) => {
                assert_eq!(actual, expected, "{case}");
                let mut of_splits = Vec::new();
                for split in scan.plan().expect(&case).splits(rng.usize(1..4)) {
                    let rest = Split::from_bytes(&split.to_bytes()).unwrap().scan(options.clone());
                    let rest = rest.limit((rows.len() - of_splits.len()) as u64);
                    of_splits.extend(read(&rest).expect(&case));
                }
                assert_eq!(of_splits, expected, "{case}, in splits");
            }
        }
        assert_eq!(scan.count().expect(&case), rows.len() as u64, "{case}");
        let stats = scan.explain().expect(&case).stats();
        let skipped: u64 = unionscan::Rule::ALL.iter().map(|&rule| stats.skipped(rule).rows()).sum();
        assert_eq!(skipped + stats.rows_scanned(), stats.rows(), "{case}: {stats:?}");
    }

    fn check_order(&self, rng: &mut Rng, columns: &[Column], sample: Option<Sample<'_>>) {
        let terms: Vec<Term<'_>> =
            (0..rng.usize(1..3)).map(|_| (rng.choice(columns).unwrap(), rng.bool(), rng.bool())).collect();
        let sql = |&(column, descends, nulls_first): &Term<'_>| {
            format!(
                "{}{}{}",
                column.name,
                if descends { " DESC" } else { "" },
                if nulls_first { " NULLS FIRST" } else { "" }
            )
        };
        let sql = terms.iter().map(sql).collect::<Vec<_>>().join(", ");
        let mut rows = sample.map_or_else(|| passing(&self.condition).collect(), |(rows, _)| rows.to_vec());
        rows.sort_by(|&a, &b| compare(&terms, a, b));
        let most = rng.choice([3, 20, rows.len() + 2]).unwrap();
        let (offset, limit) = (rng.usize(..most) * usize::from(rng.bool()), rng.usize(1..=most));
        let rows: Vec<_> = rows.into_iter().skip(offset).take(limit).collect();
        let choose = |scan: Scan| {
            let scan = sample.iter().fold(scan, |scan, (_, draw)| draw(scan));
            scan.order_by(&sql).offset(offset as u64).limit(limit as u64)
        };
        self.check(rng, &format!("{limit} after {offset} by {sql}"), &rows, choose);
    }

    fn check_positions(&self, rng: &mut Rng) {
        let all: Vec<_> = passing(&self.condition).collect();
        let (offset, limit) = (rng.usize(..all.len() + 2), rng.usize(1..all.len() + 2));
        let rest: Vec<_> = all.iter().copied().skip(offset).take(limit).collect();
        self.check(rng, &format!("{limit} after {offset}"), &rest, |scan| {
            scan.offset(offset as u64).limit(limit as u64)
        });

        let places: Vec<_> = (0..rng.usize(..30)).filter(|_| !all.is_empty()).map(|_| rng.usize(..all.len())).collect();
        let taken: Vec<_> = places.iter().map(|&place| all[place]).collect();
        self.check(rng, &format!("{places:?}"), &taken, |scan| scan.take(places.iter().map(|&place| place as u64)));

        // Any sample will do, as long as the plainest way draws the same.
        let (size, seed) = (rng.usize(..all.len() + 2), rng.u64(..));
        let draw = |scan: Scan| scan.sample(size as u64).seed(seed);
        let plain = self.table.files.filter(&self.condition.sql).select(["id"]).pushdown(false);
        let ids = batches(&draw(plain)).unwrap().into_iter().flat_map(|batch| values_of(&batch["id"]));
        let drawn: Vec<_> = ids.map(|id| id.steps(&DataType::Int64).as_i128() as usize).collect();
        assert!(drawn.len() == size.min(all.len()) && drawn.is_sorted_by(|a, b| a < b), "{}: {drawn:?}", self.name);
        assert!(drawn.iter().all(|row| all.binary_search(row).is_ok()), "{}: {drawn:?}", self.name);
        let offset = rng.usize(..=drawn.len()) * usize::from(rng.bool());
        self.check(rng, &format!("a sample of {size}"), &drawn[offset..], |scan| draw(scan).offset(offset as u64));
        self.check_order(rng, &self.table.filtered, Some((&drawn, &draw)));
    }

    fn check_summary(&self, columns: &[Column]) {
        let case = format!("{}: the summary where {} by {:?}", self.name, self.condition.sql, self.way);
        let expected = |column: &Column| {
            let values =
                || passing(&self.condition).map(|row| &column.values[row]).filter(|value| **value != Value::Null);
            let by_value = |a: &&Value, b: &&Value| a.compare(b).unwrap();
            let ends = [values().min_by(by_value), values().max_by(by_value)];
            let [min, max] = ends.map(|end| converted(end.unwrap_or(&Value::Null), &column.unified));
            Some((min?, max?, (passing(&self.condition).count() - values().count()) as u64))
        };
        for column in columns {
            match (self.scan(&[column.name]).summary(), expected(column)) {
                (Err(error), None) => assert_eq!(error.kind(), ErrorKind::Conversion, "{case}: {error}"),
                (Ok(summary), Some((min, max, nulls))) => {
                    let own = &summary.columns()[0];
                    // The two zeros are equal.
                    let is = |actual: &Value, wanted: &Value| {
                        actual == wanted || actual.compare(wanted) == Some(Ordering::Equal)
                    };
                    let ends = [own.min(), own.max()].map(|end| values_of(&end).remove(0));
                    assert!(
                        is(&ends[0], &min) && is(&ends[1], &max),
                        "{case}: {} is {ends:?}, not {min:?} to {max:?}",
                        column.name
                    );
                    assert_eq!(
                        (summary.rows(), own.nulls()),
                        (passing(&self.condition).count() as u64, nulls),
                        "{case}"
                    );
                }
                (actual, expected) => panic!("{case}: {} is {actual:?}, not {expected:?}", column.name),
            }
        }
        let nested = self.table.returned.iter().filter(|(name, _)| ["s", "l", "m"].contains(name));
        for (name, values) in nested {
            let nulls = passing(&self.condition).filter(|&row| values[row] == Some(Value::Null)).count();
            assert_eq!(self.scan(&[name]).summary().expect(&case).columns()[0].nulls(), nulls as u64, "{case}: {name}");
        }
    }
}

fn check_table(rng: &mut Rng, family: &[DataType], x: [DataType; 2], most_rows: usize, cases: usize) {
    let mut random_pair = || [(); 2].map(|()| rng.choice(family).unwrap().clone());
    let y = std::iter::repeat_with(&mut random_pair).find(|y| unified(y).is_some()).unwrap();
    let table = Table::random(rng, &x, &y, most_rows);
    for is_filtered in (0..cases).map(|_| rng.bool()).collect::<Vec<_>>() {
        let mut condition = Generator { rng, columns: &table.filtered, family, compares_columns: true }.condition(0);
        if !is_filtered {
            condition.sql = "TRUE".into();
            condition.rows.fill(Some(true));
        }
        let way = Way { ordered: true, limit: None, ..Way::random(rng, 0) };
        let mut case = Case { table: &table, way, condition, name: format!("x of {x:?} and y of {y:?}") };
        case.check_order(rng, &table.filtered, None);
        case.check_summary(&table.filtered);
        if rng.u8(..3) == 0 {
            case.check_positions(rng);
        }
        if x.iter().chain(&y).all(expressions::is_modelled) && !x.iter().any(DataType::is_null) {
            let derived = expressions::random(rng, &table.filtered[..2], 1 + usize::from(is_filtered));
            case.condition = derived.guard().join(false, case.condition);
            let columns = [derived.column];
            if case.scan(&[]).order_by(columns[0].name).limit(0).run().is_ok() {
                case.check_order(rng, &columns, None);
            }
        }
    }
}

#[test]
fn every_pair_of_types_is_chosen_from_like_the_model() {
    let rng = &mut seeded();
    for family in families() {
        for (index, a) in family.iter().enumerate() {
            for b in family[index..].iter().filter(|&b| unified(&[a.clone(), b.clone()]).is_some()) {
                check_table(rng, &family, [a.clone(), b.clone()], 120, 1);
            }
        }
    }
}

#[test]
fn large_files_are_chosen_from_like_the_model() {
    let rng = &mut seeded();
    for pair in
        [[DataType::Int32, DataType::Int64], [DataType::Utf8, DataType::Utf8], [DataType::Float32, DataType::Float64]]
    {
        check_table(rng, &pair, pair.clone(), 5000, 4);
    }
}
