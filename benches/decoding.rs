//! Each decoder and codec beside the stock reader's: all rows, and one row in a hundred.

mod support;

use criterion::{BenchmarkId, Criterion, criterion_group, criterion_main};

fn decoding(criterion: &mut Criterion) {
    for format in ["parquet", "orc"] {
        for file in support::inputs(format) {
            let mut group =
                criterion.benchmark_group(format!("decoding/{format}/{}", file.file_stem().unwrap().display()));
            for (rows, below) in [("all", None), ("1%", Some(("pick", 1)))] {
                let (ours, stock) =
                    (support::unionscan(std::slice::from_ref(&file), below, true), || support::stock(&file, below));
                assert_eq!(ours(), stock());
                group.bench_function(BenchmarkId::new("unionscan", rows), |bencher| bencher.iter(&ours));
                group.bench_function(BenchmarkId::new("stock", rows), |bencher| bencher.iter(stock));
            }
        }
    }
}

criterion_group! { name = benches; config = support::criterion(); targets = decoding }
criterion_main!(benches);
