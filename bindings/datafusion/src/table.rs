//! The table, and planning a scan of it.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use async_trait::async_trait;
use datafusion::arrow::datatypes::SchemaRef;
use datafusion::catalog::{Session, TableProvider};
use datafusion::common::Statistics;
use datafusion::common::runtime::SpawnedTask;
use datafusion::common::stats::Precision;
use datafusion::error::{DataFusionError, Result};
use datafusion::logical_expr::{Expr, TableProviderFilterPushDown, TableType, ident};
use datafusion::physical_plan::ExecutionPlan;
use datafusion::physical_plan::empty::EmptyExec;
use unionscan::{Cancellation, Dataset, Filter, Options, Warning};

use crate::exec::{Planned, UnionscanExec};
use crate::external;
use crate::filter::Pushed;
use crate::operand::Columns;
use crate::statistics::{Proven, proven_columns, row_count};
use crate::stream::Reading;
use crate::warnings::WarningLog;

/// Parquet and ORC files as one table, with projection, filter and limit pushdown.
///
/// It sees the files as they were when it was opened: one that has changed since is an error. A
/// [`unionscan::Error`] comes as [`DataFusionError::External`].
#[derive(Debug)]
pub struct UnionscanTable {
    dataset: Dataset,
    options: Options,
    columns: Arc<Columns>,
    rows: Precision<usize>,
    warnings: Arc<WarningLog>,
}

impl UnionscanTable {
    /// Lists files, directories, globs or URLs, and reads each footer. Dropping the future stops that.
    ///
    /// A column whose types conflict is an error, which [`Options::cast`] mends.
    pub async fn open(paths: impl IntoIterator<Item = impl AsRef<Path>>) -> Result<Self> {
        Self::open_with(paths, Options::new()).await
    }

    /// Like [`UnionscanTable::open`], with options. Queries take their number of threads from the session's
    /// `target_partitions`, and the memory limit holds for each partition.
    pub async fn open_with(paths: impl IntoIterator<Item = impl AsRef<Path>>, options: Options) -> Result<Self> {
        let dataset = Dataset::open_async(paths, options.clone()).await.map_err(external)?;
        let plan = dataset.scan().select([""; 0]).plan_async().await.map_err(external)?;
        let warnings = Arc::<WarningLog>::default();
        warnings.add(dataset.warnings());
        let (schema, drift) = (dataset.schema().map_err(external)?.try_into()?, dataset.drift());
        let keys = drift.columns().iter().filter(|column| column.is_partition());
        let columns =
            Arc::new(Columns { schema, partition_keys: keys.map(|column| column.name().to_owned()).collect() });
        Ok(Self { dataset, options, columns, rows: row_count(&plan), warnings })
    }

    /// Like [`UnionscanTable::open_with`], and reads each URL from the session's object store for it, if there is one.
    pub async fn open_in(
        session: &dyn Session,
        paths: impl IntoIterator<Item = impl AsRef<Path>>,
        options: Options,
    ) -> Result<Self> {
        let paths: Vec<PathBuf> = paths.into_iter().map(|path| path.as_ref().into()).collect();
        let options = paths.iter().fold(options, |options, path| with_store_for(path, session, options));
        Self::open_with(paths, options).await
    }

    /// The warnings from opening the table and from the queries that have ended since.
    pub fn warnings(&self) -> Vec<Warning> {
        self.warnings.all()
    }
}

#[async_trait]
impl TableProvider for UnionscanTable {
    fn schema(&self) -> SchemaRef {
        self.columns.schema.inner().clone()
    }

    fn table_type(&self) -> TableType {
        TableType::Base
    }

    fn statistics(&self) -> Option<Statistics> {
        Some(Statistics::new_unknown(&self.schema()).with_num_rows(self.rows))
    }

    fn supports_filters_pushdown(&self, filters: &[&Expr]) -> Result<Vec<TableProviderFilterPushDown>> {
        let support = |filter: &&Expr| match self.columns.translate(filter) {
            Some(Pushed { exact: true, .. }) => TableProviderFilterPushDown::Exact,
            Some(_) => TableProviderFilterPushDown::Inexact,
            None => TableProviderFilterPushDown::Unsupported,
        };
        Ok(filters.iter().map(support).collect())
    }

    async fn scan(
        &self,
        session: &dyn Session,
        projection: Option<&[usize]>,
        filters: &[Expr],
        limit: Option<usize>,
    ) -> Result<Arc<dyn ExecutionPlan>> {
        let schema = match projection {
            Some(columns) => Arc::new(self.schema().project(columns)?),
            None => self.schema(),
        };
        let pushed: Vec<_> = filters.iter().map(|filter| self.columns.translate(filter)).collect();
        // Rows that DataFusion has yet to drop must not count towards the limit.
        let limit = limit.filter(|_| pushed.iter().all(|pushed| pushed.as_ref().is_some_and(|pushed| pushed.exact)));
        let filter = pushed.into_iter().flatten().map(|pushed| pushed.filter).reduce(Filter::and);

        let mut scan = self.dataset.scan().select(schema.fields().iter().map(|field| field.name()));
        if let Some(filter) = &filter {
            scan = scan.filter(filter.clone());
        }
        if let Some(rows) = limit {
            scan = scan.limit(rows as u64);
        }
        let threads = session.config().target_partitions().max(1);
        // Each split would read up to the limit.
        let partitions = if limit.is_some() { 1 } else { threads };
        let (plan, splits, proven) = off_the_runtime(move |cancellation| {
            let scan = scan.cancel_on(cancellation);
            let plan = scan.plan()?;
            let proven = if plan.exact_rows().is_some() { proven_columns(&scan) } else { Proven::new() };
            let splits = plan.splits(partitions);
            Ok((plan, splits, proven))
        })
        .await?;
        self.warnings.add(plan.warnings());
        if splits.is_empty() {
            return Ok(Arc::new(EmptyExec::new(schema)));
        }
        let reading = Reading {
            table: self.columns.clone(),
            options: self.options.clone().threads(threads.div_ceil(splits.len())),
            warnings: self.warnings.clone(),
            outputs: schema.fields().iter().map(|field| ident(field.name())).collect(),
            schema,
            dynamic_filters: Vec::new(),
        };
        Ok(Arc::new(UnionscanExec::new(Planned { plan, proven, filter, limit }, splits, reading)))
    }
}

#[cfg(feature = "cloud")]
fn with_store_for(path: &Path, session: &dyn Session, options: Options) -> Options {
    let url = path.to_str().and_then(|url| url.split_once("://")).filter(|(scheme, _)| *scheme != "file");
    let Some((scheme, rest)) = url else { return options };
    let root = format!("{scheme}://{}", rest.split('/').next().unwrap_or_default());
    let store = datafusion::execution::object_store::ObjectStoreUrl::parse(&root);
    store
        .and_then(|url| session.runtime_env().object_store(url))
        .into_iter()
        .fold(options, |options, store| options.object_store(&root, store))
}

#[cfg(not(feature = "cloud"))]
fn with_store_for(_: &Path, _: &dyn Session, options: Options) -> Options {
    options
}

/// Dropping the future cancels the work, as a blocking task cannot be aborted.
async fn off_the_runtime<T: Send + 'static>(
    work: impl FnOnce(Cancellation) -> unionscan::Result<T> + Send + 'static,
) -> Result<T> {
    struct CancelOnDrop(Cancellation);
    impl Drop for CancelOnDrop {
        fn drop(&mut self) {
            self.0.cancel();
        }
    }
    let cancellation = Cancellation::new();
    let _guard = CancelOnDrop(cancellation.clone());
    let outcome = SpawnedTask::spawn_blocking(move || work(cancellation)).join_unwind().await;
    outcome.map_err(|error| DataFusionError::ExecutionJoin(Box::new(error)))?.map_err(external)
}
