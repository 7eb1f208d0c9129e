//! Row-group and stripe skipping over a widened column and over one that half of the files lack.

mod support;

use criterion::{BenchmarkId, Criterion, criterion_group, criterion_main};

fn skipping(criterion: &mut Criterion) {
    for format in ["parquet", "orc"] {
        let files = support::inputs(&format!("drift_{format}"));
        for (drift, column, rows) in [("widened", "id", 2_000_000), ("missing", "added", 1_000_000)] {
            let mut group = criterion.benchmark_group(format!("skipping/{format}/{drift}"));
            for (percent, one_in) in [("0.01%", 10_000), ("1%", 100), ("10%", 10), ("100%", 1)] {
                let below = Some((column, rows / one_in));
                let readers: [(&str, &dyn Fn() -> usize); 3] = [
                    ("unionscan", &support::unionscan(&files, below, true)),
                    ("no_pushdown", &support::unionscan(&files, below, false)),
                    ("stock", &|| files.iter().map(|file| support::stock(file, below)).sum()),
                ];
                for (name, read) in readers {
                    let expected = (rows / one_in) as usize;
                    group.bench_function(BenchmarkId::new(name, percent), |bencher| {
                        bencher.iter(|| assert_eq!(read(), expected))
                    });
                }
            }
        }
    }
}

criterion_group! { name = benches; config = support::criterion(); targets = skipping }
criterion_main!(benches);
