//! What the user wrote: a filter that knows no types yet.

pub(crate) mod expr;

use std::sync::Arc;

use expr::Expr;

/// A condition on rows, parsed from SQL or built with [`col`].
#[derive(Clone, Debug)]
pub struct Filter {
    pub(crate) expr: Arc<Expr>,
}
