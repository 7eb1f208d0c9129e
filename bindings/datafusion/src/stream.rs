//! Reading one partition's splits, each under the dynamic filters as they are when it starts.

use std::collections::HashMap;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, ready};

use datafusion::arrow::array::{RecordBatch, RecordBatchOptions};
use datafusion::arrow::datatypes::SchemaRef;
use datafusion::error::Result;
use datafusion::logical_expr::Expr;
use datafusion::physical_expr::PhysicalExpr;
use datafusion::physical_expr_common::physical_expr::snapshot_physical_expr;
use datafusion::physical_plan::metrics::{BaselineMetrics, Count, ExecutionPlanMetricsSet, MetricBuilder};
use futures::{Stream, StreamExt};
use unionscan::{BatchStream, Options, Scan, Split};

use crate::external;
use crate::operand::Columns;
use crate::physical::logical;
use crate::warnings::WarningLog;

/// What all partitions of one scan share.
#[derive(Clone, Debug)]
pub(crate) struct Reading {
    pub table: Arc<Columns>,
    pub options: Options,
    pub warnings: Arc<WarningLog>,
    pub schema: SchemaRef,
    /// The column or struct field that each column of `schema` is.
    pub outputs: Vec<Expr>,
    /// Those of joins and of top-N, which only spare work: their rows are tested again.
    pub dynamic_filters: Vec<Arc<dyn PhysicalExpr>>,
}

impl Reading {
    /// unionscan's name for each output.
    pub fn names(&self) -> Vec<String> {
        self.outputs.iter().filter_map(|output| self.table.path(output)).map(|(name, _)| name).collect()
    }

    fn scan(&self, split: &Split) -> Result<Scan> {
        let mut scan = split.scan(self.options.clone()).select(self.names());
        for filter in &self.dynamic_filters {
            let by_now = logical(&snapshot_physical_expr(filter.clone())?, &self.outputs, 0);
            scan = self.table.translate(&by_now).into_iter().fold(scan, |scan, pushed| scan.filter(pushed.filter));
        }
        Ok(scan)
    }
}

pub(crate) struct PartitionStream {
    reading: Arc<Reading>,
    /// Where in a scanned batch each output is, as a scan returns a repeated column once.
    positions: Vec<usize>,
    splits: std::vec::IntoIter<Split>,
    running: Option<BatchStream>,
    baseline: BaselineMetrics,
    bytes_read: Count,
    rows_scanned: Count,
}

impl PartitionStream {
    /// Nothing is read before it is polled, by when a join has made its filter.
    pub fn new(reading: Arc<Reading>, splits: Vec<Split>, metrics: &ExecutionPlanMetricsSet, partition: usize) -> Self {
        let mut scanned = HashMap::new();
        let position = |name| {
            let next = scanned.len();
            *scanned.entry(name).or_insert(next)
        };
        let counter = |name| MetricBuilder::new(metrics).counter(name, partition);
        Self {
            positions: reading.names().into_iter().map(position).collect(),
            reading,
            splits: splits.into_iter(),
            running: None,
            baseline: BaselineMetrics::new(metrics, partition),
            bytes_read: counter("bytes_read"),
            rows_scanned: counter("rows_scanned"),
        }
    }

    fn end_split(&mut self) {
        let Some(ended) = self.running.take() else { return };
        self.bytes_read.add(ended.stats().bytes_read() as usize);
        self.rows_scanned.add(ended.stats().rows_scanned() as usize);
        self.reading.warnings.add(ended.warnings());
    }

    fn poll_batch(&mut self, context: &mut Context<'_>) -> Poll<Option<Result<RecordBatch>>> {
        loop {
            let running = match &mut self.running {
                Some(running) => running,
                unset => match self.splits.next() {
                    Some(split) => unset.insert(self.reading.scan(&split)?.stream()),
                    None => return Poll::Ready(None),
                },
            };
            let Some(batch) = ready!(running.poll_next_unpin(context)).transpose().map_err(external)? else {
                self.end_split();
                continue;
            };
            let columns = self.positions.iter().map(|&position| batch.column(position).clone()).collect();
            let rows = RecordBatchOptions::new().with_row_count(Some(batch.num_rows()));
            return Poll::Ready(Some(Ok(RecordBatch::try_new_with_options(
                self.reading.schema.clone(),
                columns,
                &rows,
            )?)));
        }
    }
}

impl Stream for PartitionStream {
    type Item = Result<RecordBatch>;

    fn poll_next(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Option<Self::Item>> {
        let polled = self.poll_batch(context);
        self.baseline.record_poll(polled)
    }
}

impl Drop for PartitionStream {
    /// A `LIMIT` above drops the stream before its end.
    fn drop(&mut self) {
        self.end_split();
    }
}
