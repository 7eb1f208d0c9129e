//! Bounds on what one input may cost.

use crate::error::{Error, ErrorKind, Result};

/// Bounds that keep a damaged or hostile input from exhausting memory or the stack.
///
/// ```
/// use unionscan::{ErrorKind, Limits, Options, Scan};
///
/// let options = Options::new().limits(Limits::new().max_footer_size(100));
/// let error = Scan::with_options(["data/flights"], options).count().unwrap_err();
/// assert_eq!(error.kind(), ErrorKind::LimitExceeded);
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Limits {
    pub(crate) footer_size: usize,
    pub(crate) page_size: usize,
    pub(crate) schema_depth: usize,
    pub(crate) filter_depth: usize,
}

impl Default for Limits {
    fn default() -> Self {
        Self { footer_size: 256 << 20, page_size: 512 << 20, schema_depth: 100, filter_depth: 200 }
    }
}

impl Limits {
    /// The most that either depth can be raised to: deeper recursion would not fit a thread's stack.
    pub(crate) const DEEPEST: usize = 1000;

    /// The default limits.
    pub fn new() -> Self {
        Self::default()
    }

    /// The most bytes in one footer or index, once decompressed and again once parsed. The default is 256 MiB.
    pub fn max_footer_size(mut self, bytes: usize) -> Self {
        self.footer_size = bytes;
        self
    }

    /// The most bytes in one page, chunk, dictionary or row of a column, once decoded. The default is 512 MiB, and values
    /// above 2 GiB count as 2 GiB.
    pub fn max_page_size(mut self, bytes: usize) -> Self {
        // Arrow's string views address a buffer with 31 bits.
        self.page_size = bytes.min(i32::MAX as usize);
        self
    }

    /// The most levels of nesting in a file's schema. The default is 100, and values above 1,000 count as 1,000.
    pub fn max_schema_depth(mut self, levels: usize) -> Self {
        self.schema_depth = levels.min(Self::DEEPEST);
        self
    }

    /// The most levels of nesting in a filter. The default is 200, and values above 1,000 count as 1,000.
    pub fn max_filter_depth(mut self, levels: usize) -> Self {
        self.filter_depth = levels.min(Self::DEEPEST);
        self
    }

    pub(crate) fn check_footer(&self, bytes: u64) -> Result<usize> {
        check(bytes, self.footer_size, "a footer or index takes", "bytes", "max-footer-size")
    }

    /// Fails if a footer or index of `len` bytes would take more than the limit once parsed. `parsed` measures that, and
    /// is called only if it could be so, where each byte becomes `most_growth`.
    pub(crate) fn check_parsed(&self, len: usize, most_growth: u64, parsed: impl FnOnce() -> u64) -> Result<()> {
        /// Under a very low limit, it is still the stored size that decides.
        const ALWAYS_ALLOWED: usize = 1 << 20;
        let allowed = self.footer_size.max(ALWAYS_ALLOWED) as u64;
        match (len as u64 * most_growth > allowed).then(parsed) {
            Some(bytes) if bytes > allowed => self.check_footer(bytes).map(drop),
            _ => Ok(()),
        }
    }

    pub(crate) fn check_page(&self, bytes: u64) -> Result<usize> {
        check(bytes, self.page_size, "a page, chunk or row takes", "bytes", "max-page-size")
    }

    pub(crate) fn check_schema_depth(&self, levels: usize) -> Result<usize> {
        check(levels as u64, self.schema_depth, "the schema nests", "levels", "max-schema-depth")
    }

    pub(crate) fn check_filter_depth(&self, levels: usize) -> Result<usize> {
        check(levels as u64, self.filter_depth, "the filter nests", "levels", "max-filter-depth")
    }
}

fn check(amount: u64, limit: usize, subject: &str, unit: &str, option: &str) -> Result<usize> {
    if amount <= limit as u64 {
        return Ok(amount as usize);
    }
    let message = format!("{subject} at least {amount} {unit}, over the limit of {limit}. Raise it with --{option}");
    Err(Error::new(ErrorKind::LimitExceeded, message))
}
