//! Inputs, and the stock readers that unionscan is measured against. Everything runs on one thread.

use std::fs::File;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Arc;
use std::time::Duration;

use criterion::Criterion;
use parquet::arrow::ProjectionMask;
use parquet::arrow::arrow_reader::{ArrowPredicateFn, ArrowReaderOptions, ParquetRecordBatchReaderBuilder, RowFilter};
use parquet::file::metadata::PageIndexPolicy;
use parquet::file::statistics::Statistics;
use unionscan::arrow::array::{Int32Array, Int64Array};
use unionscan::arrow::compute::kernels::cmp::lt;
use unionscan::arrow::datatypes::{DataType, Schema};
use unionscan::{Options, Scan, col};

/// One allocator for every reader alike.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// Rows whose column is below a value.
pub type Below = Option<(&'static str, i32)>;

pub fn criterion() -> Criterion {
    Criterion::default()
        .sample_size(10)
        .warm_up_time(Duration::from_millis(200))
        .measurement_time(Duration::from_secs(1))
}

/// The files in one folder of the inputs, which are written on first use by `PYTHON`, or else `python3`.
pub fn inputs(folder: &str) -> Vec<PathBuf> {
    let root = Path::new(env!("CARGO_TARGET_TMPDIR")).join("inputs");
    if !root.exists() {
        let (python, partial) =
            (std::env::var_os("PYTHON").unwrap_or("python3".into()), root.with_extension("partial"));
        let script = concat!(env!("CARGO_MANIFEST_DIR"), "/benches/write_inputs.py");
        let status = Command::new(python).arg(script).arg(&partial).status();
        assert!(status.is_ok_and(|status| status.success()), "writing the inputs needs Python with pyarrow and numpy");
        std::fs::rename(partial, &root).unwrap();
    }
    let mut files: Vec<_> = std::fs::read_dir(root.join(folder)).unwrap().map(|entry| entry.unwrap().path()).collect();
    files.sort();
    files
}

/// Returns a function that scans and counts. It runs inside its pool, so that no second thread takes the batches.
pub fn unionscan(files: &[PathBuf], below: Below, pushdown: bool) -> impl Fn() -> usize + use<> {
    let pool = Arc::new(unionscan::rayon::ThreadPoolBuilder::new().num_threads(1).build().unwrap());
    let scan = Scan::with_options(files, Options::new().thread_pool(pool.clone())).pushdown(pushdown);
    let scan = below.into_iter().fold(scan, |scan, (column, value)| scan.filter(col(column).lt(value)));
    move || pool.install(|| scan.run().unwrap().map(|batch| batch.unwrap().num_rows()).sum())
}

/// The stock reader of the file's format, driven as well as its API allows. A file without the column is not read.
pub fn stock(path: &Path, below: Below) -> usize {
    if path.extension().is_some_and(|extension| extension == "orc") {
        orc_rust(path, below)
    } else {
        parquet(path, below)
    }
}

/// With string views, row groups pruned by statistics, the page index and a row filter.
fn parquet(path: &Path, below: Below) -> usize {
    let own = ParquetRecordBatchReaderBuilder::try_new(File::open(path).unwrap()).unwrap().schema().clone();
    let viewed = own.fields().iter().map(|field| match field.data_type() {
        DataType::Utf8 => Arc::new(field.as_ref().clone().with_data_type(DataType::Utf8View)),
        _ => field.clone(),
    });
    let options = ArrowReaderOptions::new().with_schema(Arc::new(Schema::new(viewed.collect::<Vec<_>>())));
    let options = options.with_page_index_policy(PageIndexPolicy::Optional);
    let mut builder =
        ParquetRecordBatchReaderBuilder::try_new_with_options(File::open(path).unwrap(), options).unwrap();
    if let Some((column, value)) = below {
        let Ok(index) = own.index_of(column) else { return 0 };
        let may_match = |&group: &usize| match builder.metadata().row_group(group).column(index).statistics() {
            Some(Statistics::Int32(bounds)) => bounds.min_opt() < Some(&value),
            Some(Statistics::Int64(bounds)) => bounds.min_opt() < Some(&value.into()),
            _ => true,
        };
        let groups = (0..builder.metadata().num_row_groups()).filter(may_match).collect();
        let test = ArrowPredicateFn::new(ProjectionMask::roots(builder.parquet_schema(), [index]), move |batch| {
            match batch.column(0).data_type() {
                DataType::Int32 => lt(batch.column(0), &Int32Array::new_scalar(value)),
                _ => lt(batch.column(0), &Int64Array::new_scalar(value.into())),
            }
        });
        builder = builder.with_row_groups(groups).with_row_filter(RowFilter::new(vec![Box::new(test)]));
    }
    builder.with_batch_size(32 << 10).build().unwrap().map(|batch| batch.unwrap().num_rows()).sum()
}

/// With its own predicate pushdown. The matching rows are only counted, not taken out of their batches.
fn orc_rust(path: &Path, below: Below) -> usize {
    let builder = orc_rust::ArrowReaderBuilder::try_new(File::open(path).unwrap()).unwrap().with_batch_size(32 << 10);
    let Some((column, value)) = below else { return builder.build().map(|batch| batch.unwrap().num_rows()).sum() };
    let Ok(index) = builder.schema().index_of(column) else { return 0 };
    let predicate = orc_rust::Predicate::lt(column, orc_rust::PredicateValue::Int64(Some(value.into())));
    let matching = builder.with_predicate(predicate).build().map(|batch| {
        let data = batch.unwrap().column(index).to_data();
        match data.data_type().primitive_width() {
            Some(4) => data.buffer::<i32>(0)[..data.len()].iter().filter(|&&own| own < value).count(),
            _ => data.buffer::<i64>(0)[..data.len()].iter().filter(|&&own| own < value.into()).count(),
        }
    });
    matching.sum()
}
