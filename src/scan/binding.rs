//! From a scan's description to its table and its query.

use std::sync::Arc;

use futures::future::OptionFuture;

use super::{Files, Scan};
use crate::catalog::{Catalog, Needs};
use crate::error::{Error, ErrorKind, Result};
use crate::filter::Filter;
use crate::options::Options;
use crate::plan::{Query, Request};
use crate::predicate::{names_the_clock, time_now};
use crate::report::{Explanation, FileList, Inventory};
use crate::runtime::Executor;
use crate::stats::Counters;
use crate::table_file;
use crate::warning::WarningKind;

impl Scan {
    pub(super) async fn bind(&self, executor: &Arc<Executor>, counters: Arc<Counters>) -> Result<Arc<Query>> {
        let now = self.request.now.unwrap_or_else(time_now);
        let request = &Request { now: Some(now), ..self.request.clone() };
        let is_split = matches!(self.files, Files::Split(..));
        let limits = if is_split { self.options().limits.max_filter_depth(usize::MAX) } else { self.options().limits };
        limits.check_filter_depth(request.filter.as_ref().map_or(0, Filter::depth))?;
        request.picking.check(request.limit)?;
        let order = request.picking.order_terms(&limits)?;
        if request.batch_size == Some(0) {
            return Err(Error::new(ErrorKind::InvalidArgument, "--batch-size must be at least 1"));
        }
        if !is_split && request.filter.as_ref().is_some_and(|filter| filter.expr.compares_with_null()) {
            let message = "a comparison with NULL holds for no row. Write IS NULL or IS NOT NULL";
            counters.warnings.add(WarningKind::ComparedWithNull, "", message);
        }
        let bind = |catalog| Query::bind(catalog, request.clone(), counters.clone()).map(Arc::new);
        let (paths, options) = match &self.files {
            Files::Paths(paths, options) => (paths, options),
            Files::Split(split, options) => {
                split.check_scans_as(request)?;
                return bind(Arc::new(split.catalog(options)?));
            }
            Files::Opened(catalog, warnings) => {
                counters.warnings.extend(warnings);
                return bind(catalog.clone());
            }
        };
        let described = table_file::expand(paths, options, &counters).await?;
        let (paths, options) = described.as_ref().map_or((&paths[..], &**options), |own| (&own.paths, &own.options));
        let selected = request.select.as_deref();
        let reads_all = !request.counts && selected.is_none_or(|items| items.iter().any(|item| item == "*"));
        let needs = Needs::new(request.filter.clone(), selected.unwrap_or_default(), reads_all, now);
        let mut needs = needs.ordered_by(&order).mentioning(&request.exclude).mentioning(&request.dictionaries);
        // Each round widens what is needed, so there are few.
        loop {
            let catalog = match Catalog::open(paths, options, Some(&needs), executor, &counters).await {
                Err(error) if error.kind() == ErrorKind::UnknownColumn && !needs.all_columns => {
                    needs.all_columns = true;
                    continue;
                }
                // The column may be in a folder that was not listed.
                Err(error) if error.kind() == ErrorKind::UnknownColumn && needs.may_skip_folders => {
                    needs.may_skip_folders = false;
                    continue;
                }
                catalog => Arc::new(catalog?),
            };
            let has_skipped_folders = !catalog.left_out.folders.is_empty();
            let has_chosen = has_skipped_folders || !catalog.left_out.by_path.is_empty();
            let is_clock_column = |name: &String| names_the_clock(name) && catalog.unified.table.find(name).is_some();
            if has_chosen && !needs.clock_is_hidden && needs.names().any(is_clock_column) {
                needs.clock_is_hidden = true;
                continue;
            }
            match bind(catalog) {
                // Those folders may have the column, or give a key another type.
                Err(_) if has_skipped_folders => needs.may_skip_folders = false,
                Err(error) if error.kind() != ErrorKind::UnknownColumn => return Err(error),
                // Suggesting the nearest name takes all of them.
                Err(_) if !needs.all_columns => needs.all_columns = true,
                // The field may be in the files that were not chosen.
                Err(_) if has_chosen && request.may_name_fields_of_items() => needs.filter = None,
                outcome => return outcome,
            }
        }
    }

    pub(super) async fn list_files(&self, column: Option<String>, executor: &Arc<Executor>) -> Result<FileList> {
        let (counters, now) = (Arc::<Counters>::default(), self.request.now.unwrap_or_else(time_now));
        let (filter, pushdown) = (self.request.filter.clone(), self.request.pushdown);
        let of_catalog = |catalog: &Catalog| (catalog.opener.clone(), catalog.files.clone());
        let mut table = self.files.clone();
        let (opener, entries) = match &self.files {
            Files::Paths(paths, options) => {
                let options = Options { skips_any_bad_file: true, ..Options::clone(options) };
                table = Files::Paths(paths.clone(), options.clone().into());
                let own = table_file::expanded(paths.to_vec(), options, &counters).await?;
                let needs = Needs::new(filter.clone(), &[], true, now);
                Catalog::list_chosen(&own.paths, &own.options, &needs, executor, &counters).await?
            }
            Files::Opened(catalog, _) => of_catalog(catalog),
            Files::Split(split, options) => of_catalog(&split.catalog(options)?),
        };
        let mut inventory = Inventory::of(entries, &opener, executor, &counters).await?;
        let has_filter = filter.is_some();
        // Excluding the column makes sure that there is one, whatever conflict it has.
        let (select, exclude) = (Some(Vec::new()), Vec::from_iter(column.clone()));
        let request = Request { filter, select, exclude, counts: true, pushdown, now: Some(now), ..Request::default() };
        let query = match (has_filter || column.is_some()) && inventory.has_a_table() {
            true => Some(Self { files: table, request, cancellation: None }.bind(executor, counters.clone()).await?),
            false => None,
        };
        if let Some(name) = &column {
            inventory.add_types(name, query.as_ref().map(|query| &*query.catalog));
        }
        if has_filter {
            let explanation = OptionFuture::from(query.map(|query| Explanation::new(query, executor))).await;
            inventory.keep_those_that_may_match(explanation.transpose()?.as_ref());
        }
        inventory.into_list(&counters)
    }
}
