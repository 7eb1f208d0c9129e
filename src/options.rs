//! How files are opened.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::SystemTime;

use arrow::datatypes::{DataType, SchemaRef};
use bytes::Bytes;
use rayon::ThreadPool;

use crate::error::Result;
use crate::format::FooterReader;
use crate::keyring::Keyring;
use crate::limits::Limits;
use crate::runtime::{Cancellation, Executor};
use crate::schema::{Cast, MatchBy, Wanted};
use crate::storage::{ListOptions, StorageOptions};

/// How files are found, unified and read. What to read from them is up to a [`Scan`](crate::Scan).
///
/// ```
/// use unionscan::arrow::datatypes::DataType;
/// use unionscan::{Options, Scan};
///
/// let options = Options::new().cast("dep_delay", DataType::Utf8).with_filename("filename").threads(2);
/// let rows = Scan::with_options(["data/flights"], options).filter("dep_delay LIKE '15%'".parse()?).count()?;
/// assert!(rows > 0);
/// # Ok::<(), unionscan::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Options {
    pub(crate) case_sensitive: bool,
    pub(crate) partitions: bool,
    pub(crate) raw_files: bool,
    pub(crate) skip_corrupt: bool,
    /// Whatever is wrong with a file, it is skipped as if it were damaged.
    pub(crate) skips_any_bad_file: bool,
    pub(crate) allow_empty: bool,
    pub(crate) exclude_files: Vec<String>,
    pub(crate) use_index: bool,
    pub(crate) trust_index: bool,
    pub(crate) casts: Vec<Cast>,
    pub(crate) renames: Vec<(String, String)>,
    /// `None` leaves it to a table file.
    pub(crate) match_by: Option<MatchBy>,
    pub(crate) defaults: Vec<(String, String)>,
    pub(crate) path_pattern: Option<String>,
    pub(crate) modified_after: Option<SystemTime>,
    pub(crate) modified_before: Option<SystemTime>,
    pub(crate) schema: Option<SchemaRef>,
    pub(crate) schema_from: Option<PathBuf>,
    /// The columns of that file in its own order, once it has been read.
    pub(crate) stored_names: Option<Vec<String>>,
    pub(crate) filename: Option<String>,
    pub(crate) row_number: Option<String>,
    pub(crate) threads: usize,
    pub(crate) pool: Option<Arc<ThreadPool>>,
    pub(crate) memory_limit: usize,
    pub(crate) limits: Limits,
    pub(crate) storage: StorageOptions,
    pub(crate) keys: Keyring,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            case_sensitive: false,
            partitions: true,
            raw_files: false,
            skip_corrupt: false,
            skips_any_bad_file: false,
            allow_empty: false,
            exclude_files: Vec::new(),
            use_index: true,
            trust_index: false,
            casts: Vec::new(),
            renames: Vec::new(),
            match_by: None,
            defaults: Vec::new(),
            path_pattern: None,
            modified_after: None,
            modified_before: None,
            schema: None,
            schema_from: None,
            stored_names: None,
            filename: None,
            row_number: None,
            threads: 0,
            pool: None,
            memory_limit: 256 << 20,
            limits: Limits::default(),
            storage: StorageOptions::default(),
            keys: Keyring::default(),
        }
    }
}

impl Options {
    pub(crate) fn executor(&self, cancellation: Option<Cancellation>) -> Result<Arc<Executor>> {
        Executor::new(self.pool.clone(), self.threads, cancellation)
    }

    /// How much is kept of footers, and again of the ends of remote files, so as not to read them twice.
    pub(crate) fn kept_bytes(&self) -> usize {
        (self.memory_limit / 2).max(8 << 20)
    }

    /// Only those that say how files are reached and read, and not which table they make.
    pub(crate) fn for_reading(&self) -> Self {
        let Self { raw_files, use_index, memory_limit, limits, ref storage, ref keys, .. } = *self;
        Self {
            raw_files,
            use_index,
            memory_limit,
            limits,
            storage: storage.clone(),
            keys: keys.clone(),
            ..Self::default()
        }
    }

    pub(crate) fn footer_reader(&self, wanted: Wanted) -> FooterReader {
        FooterReader::new(wanted, self.limits, self.raw_files).with_keys(self.keys.clone())
    }

    pub(crate) fn for_listing(&self) -> ListOptions {
        let keeps_broken_links = self.skips_any_bad_file || !self.exclude_files.is_empty();
        ListOptions { allows_empty: self.allow_empty, keeps_broken_links, ..ListOptions::whole(self.raw_files) }
    }

    /// Those that a cast or a default names.
    pub(crate) fn shaped_columns(&self) -> impl Iterator<Item = &String> {
        self.casts.iter().map(|cast| &cast.column).chain(self.defaults.iter().map(|(name, _)| name))
    }

    /// Those worth parsing in a footer, for a scan of the columns called `names`.
    pub(crate) fn wanted<'a>(&'a self, names: impl Iterator<Item = &'a String>) -> Wanted {
        if self.match_by.is_some_and(|by| by != MatchBy::Name) {
            return Wanted::All;
        }
        let renamed = self.renames.iter().flat_map(|(old, new)| [old, new]);
        let own = self.shaped_columns().chain(renamed).chain(&self.filename).chain(&self.row_number);
        Wanted::named(names.chain(own).map(String::as_str))
    }

    /// The default options.
    pub fn new() -> Self {
        Self::default()
    }

    /// Whether names that differ in case are different columns. By default they are one.
    pub fn case_sensitive(self, case_sensitive: bool) -> Self {
        Self { case_sensitive, ..self }
    }

    /// Whether `key=value` directories are columns, as they are by default.
    pub fn partitions(self, partitions: bool) -> Self {
        Self { partitions, ..self }
    }

    /// Scans every file of a Delta, Iceberg, Hudi, Hive transactional or Spark streaming table as it is, with deleted and
    /// repeated rows.
    pub fn raw_files(self, raw_files: bool) -> Self {
        Self { raw_files, ..self }
    }

    /// Turns a file that is damaged, or that lacks a right key, into a warning. Network and permission errors still fail the scan, and so
    /// does a bug.
    pub fn skip_corrupt(self, skip_corrupt: bool) -> Self {
        Self { skip_corrupt, ..self }
    }

    /// Leaves out the files that a glob such as `*.bak` or `staging/**` matches. One without a `/` is held against each name
    /// below the paths given, and any other against each part of the whole path. It adds to those given before.
    pub fn exclude_files(mut self, glob: impl Into<String>) -> Self {
        self.exclude_files.push(glob.into());
        self
    }

    /// Lets a path have no file, or not exist. A table without any file has no rows, and unless a schema is given, just the
    /// columns that are asked for, of the null type.
    pub fn allow_empty(self, allow_empty: bool) -> Self {
        Self { allow_empty, ..self }
    }

    /// Keeps the [`Index`](crate::Index) in this directory or under this URL, instead of the table's `_unionscan`.
    pub fn index(mut self, location: impl AsRef<Path>) -> Self {
        self.storage.index = Some(location.as_ref().into());
        self
    }

    /// Whether an [`Index`](crate::Index) that is found is used, as it is by default. The rows are the same.
    pub fn use_index(self, use_index: bool) -> Self {
        Self { use_index, ..self }
    }

    /// Lists nothing, and takes the table to be the files that were indexed. It is an error if there is no index, or if a
    /// file that must be read has changed.
    pub fn trust_index(self, trust_index: bool) -> Self {
        Self { trust_index, ..self }
    }

    /// Sets the unified type of a column, or of a part of one (`a.b`, `list.item`, `map.value`). Values may round, one
    /// that cannot convert is an error, and the filter sees the converted values.
    pub fn cast(mut self, column: impl Into<String>, data_type: DataType) -> Self {
        self.casts.push(Cast { column: column.into(), to: data_type, or_null: false });
        self
    }

    /// Like [`Options::cast`], but a value that cannot convert is NULL. A warning counts those that were read.
    pub fn try_cast(mut self, column: impl Into<String>, data_type: DataType) -> Self {
        self.casts.push(Cast { column: column.into(), to: data_type, or_null: true });
        self
    }

    /// Lets a column, a struct's field (`a.b`) or a partition key that is called `old` feed the one called `new`. A file
    /// that has both is an error. Every other option names the column by `new`.
    ///
    /// ```
    /// let options = unionscan::Options::new().rename("dest", "destination");
    /// let scan = unionscan::Scan::with_options(["data/flights"], options);
    /// assert_eq!(scan.filter("destination = 'LEX'".parse()?).count()?, 1);
    /// # Ok::<(), unionscan::Error>(())
    /// ```
    pub fn rename(mut self, old: impl Into<String>, new: impl Into<String>) -> Self {
        self.renames.push((old.into(), new.into()));
        self
    }

    /// Matches the files' columns by their field ids or their positions, instead of by their names.
    pub fn match_by(self, match_by: MatchBy) -> Self {
        Self { match_by: Some(match_by), ..self }
    }

    /// Gives a column this value in the files that lack it. A NULL that a file stores stays NULL. The value's text is read
    /// as the column's type, like a quoted literal in a filter.
    pub fn default_value(mut self, column: impl Into<String>, value: impl ToString) -> Self {
        self.defaults.push((column.into(), value.to_string()));
        self
    }

    /// Makes partition columns from the names below each path, as with `{year}/{month}/*/events-{day:date}.parquet`.
    pub fn path_pattern(self, pattern: impl Into<String>) -> Self {
        Self { path_pattern: Some(pattern.into()), ..self }
    }

    /// Takes only the files that were last modified at this time or later.
    pub fn modified_after(self, time: SystemTime) -> Self {
        Self { modified_after: Some(time), ..self }
    }

    /// Takes only the files that were last modified before this time.
    pub fn modified_before(self, time: SystemTime) -> Self {
        Self { modified_before: Some(time), ..self }
    }

    /// Gives the unified schema, so that a scan streams without waiting for all footers. Other columns are left out, and
    /// a value that its column cannot hold exactly is an error.
    pub fn schema(self, schema: SchemaRef) -> Self {
        Self { schema: Some(schema), schema_from: None, ..self }
    }

    /// Like [`Options::schema`], with the schema of the Parquet or ORC file at this path, or that of a
    /// [saved report](crate::DriftReport::to_json).
    pub fn schema_from(self, path: impl AsRef<Path>) -> Self {
        Self { schema: None, schema_from: Some(path.as_ref().into()), ..self }
    }

    /// Adds a column of this name with the path of each row's file.
    pub fn with_filename(self, column: impl Into<String>) -> Self {
        Self { filename: Some(column.into()), ..self }
    }

    /// Adds a column of this name with each row's position in its file, from 0.
    pub fn with_row_number(self, column: impl Into<String>) -> Self {
        Self { row_number: Some(column.into()), ..self }
    }

    /// How many threads a scan starts for itself. With the default, 0, scans share one for each core.
    pub fn threads(self, threads: usize) -> Self {
        Self { threads, pool: None, ..self }
    }

    /// Runs scans on this pool instead of starting threads. They may be called from inside it.
    pub fn thread_pool(self, pool: Arc<ThreadPool>) -> Self {
        Self { pool: Some(pool), ..self }
    }

    /// About how many bytes a scan holds ahead of its consumer. The default is 256 MiB. The sizes of batches and of
    /// the footers that are kept follow from it.
    pub fn memory_limit(self, bytes: usize) -> Self {
        Self { memory_limit: bytes, ..self }
    }

    /// Changes the bounds on what one input may cost.
    pub fn limits(self, limits: Limits) -> Self {
        Self { limits, ..self }
    }

    /// Opens encrypted Parquet files with these keys. A split holds none, so give them again where it is scanned.
    pub fn keys(self, keys: Keyring) -> Self {
        Self { keys, ..self }
    }

    /// Makes the path `name` read these bytes, which are not copied.
    pub fn in_memory(mut self, name: impl Into<String>, bytes: impl AsRef<[u8]> + Send + 'static) -> Self {
        self.storage.memory.push((name.into(), Bytes::from_owner(bytes)));
        self
    }
}

#[cfg(feature = "cloud")]
impl Options {
    /// Sends requests without credentials, for public buckets.
    pub fn anonymous(mut self, anonymous: bool) -> Self {
        self.storage.anonymous = anonymous;
        self
    }

    /// Sets one of `object_store`'s options, such as `aws_region`. An unknown key is an error when the scan starts.
    pub fn storage_option(mut self, key: impl Into<String>, value: impl Into<String>) -> Self {
        self.storage.options.push((key.into(), value.into()));
        self
    }

    /// The most requests in flight at once, at least 1. The default is 256, or fewer if few files may be open.
    pub fn max_requests(mut self, requests: usize) -> Self {
        self.storage.max_requests = Some(requests);
        self
    }

    /// Reads the URLs that start with `url_prefix` from `store`. The rest of such a URL is the object's key.
    pub fn object_store(mut self, url_prefix: impl Into<String>, store: Arc<dyn object_store::ObjectStore>) -> Self {
        self.storage.stores.push((url_prefix.into(), store));
        self
    }
}
