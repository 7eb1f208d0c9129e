//! Pages whose compressed bytes are read a part at a time.

use std::sync::Arc;

use parquet::basic::Compression;
use parquet::file::properties::WriterProperties;
use unionscan::Scan;
use unionscan::arrow::array::{ArrayRef, AsArray, RecordBatch, StringArray};

use crate::support::{batches, parquet_with};

#[test]
fn a_page_too_long_to_read_at_once_comes_back_whole() {
    let rng = &mut fastrand::Rng::with_seed(0);
    let text = |_| (rng.u8(..9) > 0).then(|| (0..30).map(|_| format!("{:x} and ", rng.u64(..))).collect::<String>());
    let expected: StringArray = (0..25_000).map(text).collect();
    let batch = RecordBatch::try_from_iter([("s", Arc::new(expected.clone()) as ArrayRef)]).unwrap();
    for codec in [Compression::SNAPPY, Compression::ZSTD(Default::default())] {
        let one_page =
            WriterProperties::builder().set_data_page_size_limit(1 << 30).set_data_page_row_count_limit(1 << 30);
        let (bytes, file) = (
            parquet_with(&batch, one_page.set_dictionary_enabled(false).set_compression(codec)),
            tempfile::NamedTempFile::new().unwrap(),
        );
        assert!(bytes.len() > 5 << 20);
        std::fs::write(&file, bytes).unwrap();
        let read = batches(&Scan::new([file.path()])).unwrap();
        assert!(read.iter().flat_map(|batch| batch["s"].as_string_view()).eq(&expected));
    }
}
