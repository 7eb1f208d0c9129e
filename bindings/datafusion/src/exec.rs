//! Running a planned scan, one split to a partition.

use std::fmt;
use std::pin::Pin;
use std::sync::{Arc, Mutex, PoisonError};
use std::task::{Context, Poll, ready};

use datafusion::arrow::array::RecordBatch;
use datafusion::arrow::datatypes::SchemaRef;
use datafusion::common::stats::Precision;
use datafusion::common::tree_node::TreeNodeRecursion;
use datafusion::common::{Statistics, internal_datafusion_err};
use datafusion::error::Result;
use datafusion::execution::{SendableRecordBatchStream, TaskContext};
use datafusion::physical_expr::{EquivalenceProperties, PhysicalExpr};
use datafusion::physical_plan::execution_plan::{Boundedness, EmissionType};
use datafusion::physical_plan::metrics::{BaselineMetrics, Count, ExecutionPlanMetricsSet, MetricBuilder, MetricsSet};
use datafusion::physical_plan::statistics::StatisticsArgs;
use datafusion::physical_plan::stream::RecordBatchStreamAdapter;
use datafusion::physical_plan::{DisplayAs, DisplayFormatType, ExecutionPlan, Partitioning, PlanProperties};
use futures::{Stream, StreamExt};
use unionscan::{BatchStream, Filter, Options, Split, Warning};

use crate::external;

/// A table's warnings, without repeats.
#[derive(Debug, Default)]
pub(crate) struct WarningLog(Mutex<Vec<Warning>>);

impl WarningLog {
    pub fn add(&self, mut warnings: Vec<Warning>) {
        let mut known = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        warnings.retain(|warning| !known.contains(warning));
        known.append(&mut warnings);
    }

    pub fn all(&self) -> Vec<Warning> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner).clone()
    }
}

/// What all partitions of one scan share.
#[derive(Debug)]
pub(crate) struct SplitReader {
    pub options: Options,
    /// Where in a scanned batch each output column is.
    pub columns: Vec<usize>,
    pub warnings: Arc<WarningLog>,
}

#[derive(Debug)]
pub(crate) struct UnionscanExec {
    splits: Vec<Split>,
    reader: Arc<SplitReader>,
    rows: Precision<usize>,
    filter: Option<Filter>,
    limit: Option<usize>,
    properties: Arc<PlanProperties>,
    metrics: ExecutionPlanMetricsSet,
}

impl UnionscanExec {
    /// The splits already hold `filter` and `limit`, which are here for `EXPLAIN`.
    pub fn new(
        schema: SchemaRef,
        splits: Vec<Split>,
        reader: SplitReader,
        rows: Precision<usize>,
        filter: Option<Filter>,
        limit: Option<usize>,
    ) -> Self {
        let properties = Arc::new(PlanProperties::new(
            EquivalenceProperties::new(schema),
            Partitioning::UnknownPartitioning(splits.len()),
            EmissionType::Incremental,
            Boundedness::Bounded,
        ));
        let metrics = ExecutionPlanMetricsSet::new();
        Self { splits, reader: Arc::new(reader), rows, filter, limit, properties, metrics }
    }

    fn split(&self, partition: usize) -> Result<&Split> {
        self.splits.get(partition).ok_or_else(|| internal_datafusion_err!("the scan has no partition {partition}"))
    }
}

impl DisplayAs for UnionscanExec {
    fn fmt_as(&self, format: DisplayFormatType, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let schema = self.schema();
        let names: Vec<_> = schema.fields().iter().map(|field| field.name().as_str()).collect();
        let mut parts = vec![format!("splits={}", self.splits.len()), format!("projection=[{}]", names.join(", "))];
        parts.extend(self.filter.iter().map(|filter| format!("filter={filter}")));
        parts.extend(self.limit.iter().map(|rows| format!("limit={rows}")));
        match format {
            DisplayFormatType::TreeRender => f.write_str(&parts.join("\n")),
            _ => write!(f, "{}: {}", self.name(), parts.join(", ")),
        }
    }
}

impl ExecutionPlan for UnionscanExec {
    fn name(&self) -> &str {
        "UnionscanExec"
    }

    fn properties(&self) -> &Arc<PlanProperties> {
        &self.properties
    }

    fn children(&self) -> Vec<&Arc<dyn ExecutionPlan>> {
        Vec::new()
    }

    fn apply_expressions(
        &self,
        _: &mut dyn FnMut(&Arc<dyn PhysicalExpr>) -> Result<TreeNodeRecursion>,
    ) -> Result<TreeNodeRecursion> {
        Ok(TreeNodeRecursion::Continue)
    }

    fn with_new_children(self: Arc<Self>, _: Vec<Arc<dyn ExecutionPlan>>) -> Result<Arc<dyn ExecutionPlan>> {
        Ok(self)
    }

    fn execute(&self, partition: usize, _: Arc<TaskContext>) -> Result<SendableRecordBatchStream> {
        let counter = |name| MetricBuilder::new(&self.metrics).counter(name, partition);
        let stream = SplitStream {
            batches: self.split(partition)?.scan(self.reader.options.clone()).stream(),
            reader: self.reader.clone(),
            baseline: BaselineMetrics::new(&self.metrics, partition),
            bytes_read: counter("bytes_read"),
            rows_scanned: counter("rows_scanned"),
        };
        Ok(Box::pin(RecordBatchStreamAdapter::new(self.schema(), stream)))
    }

    fn metrics(&self) -> Option<MetricsSet> {
        Some(self.metrics.clone_inner())
    }

    fn statistics_from_inputs(&self, _: &[Arc<Statistics>], args: &StatisticsArgs) -> Result<Arc<Statistics>> {
        let rows = match args.partition() {
            None => self.rows,
            Some(partition) => match (self.rows, self.split(partition)?.max_rows() as usize) {
                (Precision::Exact(_), rows) => Precision::Exact(rows),
                (_, rows) => Precision::Inexact(rows),
            },
        };
        Ok(Arc::new(Statistics::new_unknown(&self.schema()).with_num_rows(rows)))
    }
}

struct SplitStream {
    batches: BatchStream,
    reader: Arc<SplitReader>,
    baseline: BaselineMetrics,
    bytes_read: Count,
    rows_scanned: Count,
}

impl SplitStream {
    /// It may be called again.
    fn report(&self) {
        let stats = self.batches.stats();
        for (metric, total) in [(&self.bytes_read, stats.bytes_read()), (&self.rows_scanned, stats.rows_scanned())] {
            metric.add((total as usize).saturating_sub(metric.value()));
        }
        self.reader.warnings.add(self.batches.warnings());
    }
}

impl Stream for SplitStream {
    type Item = Result<RecordBatch>;

    fn poll_next(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Option<Self::Item>> {
        let batch = ready!(self.batches.poll_next_unpin(context));
        if batch.is_none() {
            self.report();
        }
        let batch = batch.map(|batch| Ok(batch.map_err(external)?.project(&self.reader.columns)?));
        self.baseline.record_poll(Poll::Ready(batch))
    }
}

impl Drop for SplitStream {
    /// A `LIMIT` above drops the stream before its end.
    fn drop(&mut self) {
        self.report();
    }
}
