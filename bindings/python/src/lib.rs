//! `unionscan._native`, on which the Python package is built. `_native.pyi` gives its types.

mod dataset;
mod index;
mod ipc;
mod options;
mod reader;
mod report;
mod scan;
mod verify;
mod wait;
mod write;

/// It takes huge pages, which a result that is kept, such as a table, fills at a fraction of the cost.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

#[pyo3::pymodule]
mod _native {
    #[pymodule_export]
    use crate::dataset::Dataset;
    #[pymodule_export]
    use crate::index::index_json;
    #[pymodule_export]
    use crate::ipc::metadata_pairs;
    #[pymodule_export]
    use crate::options::Options;
    #[pymodule_export]
    use crate::reader::{Chunk, Reader};
    #[pymodule_export]
    use crate::scan::{Plan, Scan};
    #[pymodule_export]
    use crate::verify::verify_json;

    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");
}
