//! The cost of adapting one filter to one file.

use std::collections::HashMap;
use std::hint::black_box;

use criterion::{Criterion, criterion_group, criterion_main};
use unionscan::arrow::datatypes::{DataType, Field, Schema, TimeUnit};
use unionscan::{Filter, adapt_filter_for_file, adapt_filter_for_file_with_types};

fn adaptation(criterion: &mut Criterion) {
    let timestamp = |unit| DataType::Timestamp(unit, None);
    let unified = [("id", DataType::Int64), ("ts", timestamp(TimeUnit::Microsecond)), ("score", DataType::Int32)];
    let unified = Schema::new(unified.map(|(name, data_type)| Field::new(name, data_type, true)).to_vec());
    let names = ["id", "ts"];
    let types =
        HashMap::from([("id".to_owned(), DataType::Int32), ("ts".to_owned(), timestamp(TimeUnit::Millisecond))]);
    let thousand: Vec<_> = (0..1000u64).map(|step| (step * 5_000_000).to_string()).collect();
    let filters = [
        ("three_conjuncts", "id < 3e9 AND ts >= '2026-01-09 12:00:00' AND (score IS NULL OR score > 990)".to_owned()),
        ("in_list_of_1000", format!("id IN ({})", thousand.join(", "))),
    ];
    for (name, sql) in filters {
        let conjuncts = sql.parse::<Filter>().unwrap().bind(&unified).unwrap();
        let mut group = criterion.benchmark_group(format!("adaptation/{name}"));
        group.bench_function("names", |bencher| bencher.iter(|| adapt_filter_for_file(black_box(&conjuncts), &names)));
        group.bench_function("types", |bencher| {
            bencher.iter(|| adapt_filter_for_file_with_types(black_box(&conjuncts), &names, &types))
        });
    }
}

criterion_group!(benches, adaptation);
criterion_main!(benches);
