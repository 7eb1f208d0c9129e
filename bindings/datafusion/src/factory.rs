//! `CREATE EXTERNAL TABLE … STORED AS UNIONSCAN`.

use std::sync::Arc;

use async_trait::async_trait;
use datafusion::catalog::{Session, TableProvider, TableProviderFactory};
use datafusion::common::{plan_datafusion_err, plan_err};
use datafusion::error::Result;
use datafusion::logical_expr::CreateExternalTable;
use datafusion::prelude::SessionContext;
use unionscan::{Keyring, Options, parse_time, parse_type};

use crate::external;
use crate::table::UnionscanTable;

/// Makes the tables that are `STORED AS UNIONSCAN`. A list of columns is the table's given schema.
///
/// ```
/// # #[tokio::main]
/// # async fn main() -> datafusion::error::Result<()> {
/// # std::env::set_current_dir("../..")?;
/// let context = datafusion::prelude::SessionContext::new();
/// unionscan_datafusion::UnionscanFactory::default().register(&context);
/// context.sql("CREATE EXTERNAL TABLE flights STORED AS UNIONSCAN LOCATION 'data/flights'").await?;
/// # Ok(()) }
/// ```
#[derive(Debug, Default)]
pub struct UnionscanFactory {
    options: Options,
}

impl UnionscanFactory {
    /// Its tables have these options, and those of their own `OPTIONS`.
    pub fn with_options(options: Options) -> Self {
        Self { options }
    }

    /// Makes it the context's factory for `UNIONSCAN`.
    pub fn register(self, context: &SessionContext) {
        context.state_ref().write().table_factories_mut().insert("UNIONSCAN".into(), Arc::new(self));
    }
}

#[async_trait]
impl TableProviderFactory for UnionscanFactory {
    async fn create(&self, session: &dyn Session, command: &CreateExternalTable) -> Result<Arc<dyn TableProvider>> {
        let mut given: Vec<_> = command.options.iter().collect();
        given.sort();
        let mut options =
            given.into_iter().try_fold(self.options.clone(), |options, (key, value)| set(options, key, value))?;
        if !command.schema.fields().is_empty() {
            options = options.schema(command.schema.inner().clone());
        }
        Ok(Arc::new(UnionscanTable::open_in(session, &command.locations, options).await?))
    }
}

/// DataFusion has put `key` in lower case, and `format.` before it unless it has a dot.
fn set(options: Options, key: &str, value: &str) -> Result<Options> {
    let name = key.strip_prefix("format.").unwrap_or(key);
    let switch = || {
        value
            .to_lowercase()
            .parse()
            .map_err(|_| plan_datafusion_err!("the option {name} takes true or false, not '{value}'"))
    };
    Ok(match name.split_once('.').unwrap_or((name, "")) {
        ("allow_empty", "") => options.allow_empty(switch()?),
        ("case_sensitive", "") => options.case_sensitive(switch()?),
        ("partitions", "") => options.partitions(switch()?),
        ("raw_files", "") => options.raw_files(switch()?),
        ("skip_corrupt", "") => options.skip_corrupt(switch()?),
        ("trust_index", "") => options.trust_index(switch()?),
        ("use_index", "") => options.use_index(switch()?),
        ("exclude_files", "") => options.exclude_files(value),
        ("index", "") => options.index(value),
        ("key_file", "") => options.keys(Keyring::from_file(value).map_err(external)?),
        ("match_by", "") => options.match_by(value.parse().map_err(external)?),
        ("modified_after", "") => options.modified_after(parse_time(value).map_err(external)?),
        ("modified_before", "") => options.modified_before(parse_time(value).map_err(external)?),
        ("path_pattern", "") => options.path_pattern(value),
        ("schema_from", "") => options.schema_from(value),
        ("with_filename", "") => options.with_filename(value),
        ("with_row_number", "") => options.with_row_number(value),
        ("cast", column) => options.cast(column, parse_type(value).map_err(external)?),
        ("try_cast", column) => options.try_cast(column, parse_type(value).map_err(external)?),
        ("rename", old) => options.rename(old, value),
        ("default", column) => options.default_value(column, value),
        #[cfg(feature = "cloud")]
        ("anonymous", "") => options.anonymous(switch()?),
        #[cfg(feature = "cloud")]
        ("storage", setting) => options.storage_option(setting, value),
        _ => {
            return plan_err!(
                "a UNIONSCAN table has no option {name}. They are named like the methods of unionscan's Options, as in \
                 'skip_corrupt' 'true', 'cast.code' 'string' or 'storage.region' 'eu-west-1'"
            );
        }
    })
}
