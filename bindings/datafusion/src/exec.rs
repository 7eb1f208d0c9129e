//! A planned scan as a node of DataFusion's plan, and what its optimizer can push into that.

use std::fmt;
use std::sync::Arc;

use datafusion::common::config::ConfigOptions;
use datafusion::common::stats::Precision;
use datafusion::common::tree_node::{TreeNodeIterator, TreeNodeRecursion};
use datafusion::common::{ColumnStatistics, Statistics, internal_datafusion_err};
use datafusion::error::Result;
use datafusion::execution::{SendableRecordBatchStream, TaskContext};
use datafusion::physical_expr::{EquivalenceProperties, PhysicalExpr, PhysicalSortExpr};
use datafusion::physical_plan::execution_plan::{Boundedness, EmissionType};
use datafusion::physical_plan::filter_pushdown::{ChildPushdownResult, FilterPushdownPhase, FilterPushdownPropagation};
use datafusion::physical_plan::metrics::{ExecutionPlanMetricsSet, MetricsSet};
use datafusion::physical_plan::projection::ProjectionExec;
use datafusion::physical_plan::statistics::StatisticsArgs;
use datafusion::physical_plan::stream::RecordBatchStreamAdapter;
use datafusion::physical_plan::{
    DisplayAs, DisplayFormatType, ExecutionPlan, Partitioning, PlanProperties, SortOrderPushdownResult,
};
use unionscan::{Filter, Plan, Split};

use crate::physical::logical;
use crate::statistics::{Proven, row_count};
use crate::stream::{PartitionStream, Reading};

/// Under a dynamic filter, a partition has up to this many splits, so that the later ones gain from a tighter one.
const SPLITS_UNDER_DYNAMIC_FILTER: usize = 8;

/// What the table has planned. It already holds `filter` and `limit`.
#[derive(Debug)]
pub(crate) struct Planned {
    pub plan: Plan,
    pub proven: Proven,
    pub filter: Option<Filter>,
    pub limit: Option<usize>,
}

#[derive(Clone, Debug)]
pub(crate) struct UnionscanExec {
    planned: Arc<Planned>,
    partitions: Vec<Vec<Split>>,
    reading: Arc<Reading>,
    /// Each partition starts at its last split.
    is_backwards: bool,
    properties: Arc<PlanProperties>,
    metrics: ExecutionPlanMetricsSet,
}

impl UnionscanExec {
    /// With a partition for each split.
    pub fn new(planned: Planned, splits: Vec<Split>, reading: Reading) -> Self {
        Self {
            planned: Arc::new(planned),
            properties: properties(&reading, splits.len()),
            partitions: splits.into_iter().map(|split| vec![split]).collect(),
            reading: Arc::new(reading),
            is_backwards: false,
            metrics: ExecutionPlanMetricsSet::new(),
        }
    }

    fn with_reading(&self, reading: Reading) -> Self {
        Self { properties: properties(&reading, self.partitions.len()), reading: Arc::new(reading), ..self.clone() }
    }

    fn splits(&self, partition: usize) -> Result<&[Split]> {
        let splits = self.partitions.get(partition).map(Vec::as_slice);
        splits.ok_or_else(|| internal_datafusion_err!("the scan has no partition {partition}"))
    }
}

fn properties(reading: &Reading, partitions: usize) -> Arc<PlanProperties> {
    Arc::new(PlanProperties::new(
        EquivalenceProperties::new(reading.schema.clone()),
        Partitioning::UnknownPartitioning(partitions),
        EmissionType::Incremental,
        Boundedness::Bounded,
    ))
}

impl DisplayAs for UnionscanExec {
    fn fmt_as(&self, format: DisplayFormatType, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let splits: usize = self.partitions.iter().map(Vec::len).sum();
        let mut parts = vec![format!("splits={splits}"), format!("projection=[{}]", self.reading.names().join(", "))];
        parts.extend(self.planned.filter.iter().map(|filter| format!("filter={filter}")));
        parts.extend(self.planned.limit.iter().map(|rows| format!("limit={rows}")));
        parts.extend(self.reading.dynamic_filters.iter().map(|filter| format!("dynamic_filter={filter}")));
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

    /// A join makes its filter only if it finds it here.
    fn apply_expressions(
        &self,
        visit: &mut dyn FnMut(&Arc<dyn PhysicalExpr>) -> Result<TreeNodeRecursion>,
    ) -> Result<TreeNodeRecursion> {
        self.reading.dynamic_filters.iter().apply_until_stop(visit)
    }

    fn with_new_children(self: Arc<Self>, _: Vec<Arc<dyn ExecutionPlan>>) -> Result<Arc<dyn ExecutionPlan>> {
        Ok(self)
    }

    /// Takes over one that only picks columns and struct fields, so that the other fields are not read.
    fn try_swapping_with_projection(&self, projection: &ProjectionExec) -> Result<Option<Arc<dyn ExecutionPlan>>> {
        let reading = &*self.reading;
        let outputs: Vec<_> = projection.expr().iter().map(|own| logical(&own.expr, &reading.outputs, 0)).collect();
        if !reading.dynamic_filters.is_empty() || outputs.iter().any(|output| reading.table.path(output).is_none()) {
            return Ok(None);
        }
        Ok(Some(Arc::new(self.with_reading(Reading { schema: projection.schema(), outputs, ..reading.clone() }))))
    }

    /// The latest rows are mostly in the last files, and a top-N that meets them first rules the others out.
    fn try_pushdown_sort(&self, order: &[PhysicalSortExpr]) -> Result<SortOrderPushdownResult<Arc<dyn ExecutionPlan>>> {
        Ok(match order.first() {
            Some(first) if first.options.descending && !self.is_backwards => {
                SortOrderPushdownResult::Inexact { inner: Arc::new(Self { is_backwards: true, ..self.clone() }) }
            }
            _ => SortOrderPushdownResult::Unsupported,
        })
    }

    /// The filters that come after the plan is made are the dynamic ones. The table has seen the others.
    fn handle_child_pushdown_result(
        &self,
        phase: FilterPushdownPhase,
        offered: ChildPushdownResult,
        _: &ConfigOptions,
    ) -> Result<FilterPushdownPropagation<Arc<dyn ExecutionPlan>>> {
        let filters: Vec<_> = offered.parent_filters.iter().map(|own| own.filter.clone()).collect();
        let still_tested_above = FilterPushdownPropagation::all_unsupported(offered);
        if phase != FilterPushdownPhase::Post || filters.is_empty() || self.planned.limit.is_some() {
            return Ok(still_tested_above);
        }
        let dynamic_filters = [self.reading.dynamic_filters.clone(), filters].concat();
        let mut exec = self.with_reading(Reading { dynamic_filters, ..Reading::clone(&self.reading) });
        let count = self.partitions.len();
        exec.partitions = vec![Vec::new(); count];
        // In turns, so that all partitions start near the same end of the table.
        for (number, split) in self.planned.plan.splits(count * SPLITS_UNDER_DYNAMIC_FILTER).into_iter().enumerate() {
            exec.partitions[number % count].push(split);
        }
        Ok(still_tested_above.with_updated_node(Arc::new(exec) as _))
    }

    fn execute(&self, partition: usize, _: Arc<TaskContext>) -> Result<SendableRecordBatchStream> {
        let mut splits = self.splits(partition)?.to_vec();
        if self.is_backwards {
            splits.reverse();
        }
        let stream = PartitionStream::new(self.reading.clone(), splits, &self.metrics, partition);
        Ok(Box::pin(RecordBatchStreamAdapter::new(self.schema(), stream)))
    }

    fn metrics(&self) -> Option<MetricsSet> {
        Some(self.metrics.clone_inner())
    }

    fn statistics_from_inputs(&self, _: &[Arc<Statistics>], args: &StatisticsArgs) -> Result<Arc<Statistics>> {
        let mut statistics = Statistics::new_unknown(&self.schema()).with_num_rows(row_count(&self.planned.plan));
        match args.partition() {
            Some(partition) => {
                let rows = self.splits(partition)?.iter().map(|split| split.max_rows() as usize).sum();
                let is_exact = statistics.num_rows.is_exact() == Some(true);
                statistics.num_rows = if is_exact { Precision::Exact(rows) } else { Precision::Inexact(rows) };
            }
            None => {
                let proven =
                    |name| self.planned.proven.get(name).cloned().unwrap_or_else(ColumnStatistics::new_unknown);
                statistics.column_statistics = self.reading.names().iter().map(proven).collect();
            }
        }
        Ok(Arc::new(if self.reading.dynamic_filters.is_empty() { statistics } else { statistics.to_inexact() }))
    }
}
