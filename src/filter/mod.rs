//! What the user wrote: a filter or an expression that knows no column's type yet.

mod builder;
mod excerpt;
pub(crate) mod expr;
mod expression;
mod literal;
mod operands;
mod order;
mod parser;
mod selection;
mod slips;
mod sql;
mod tokens;
mod tree;
mod types;
pub(crate) mod value;

pub use builder::{Column, Comparand, Expression, col};
pub use expression::{call, case, lit};
pub use literal::Literal;
pub(crate) use literal::value_at;
pub(crate) use operands::LIST_OUT_OF_PLACE;
pub(crate) use order::{Direction, OrderTerm};
pub(crate) use selection::Selection;
pub(crate) use sql::{quote_identifier, sql_type_name};
pub use tree::Filter;
