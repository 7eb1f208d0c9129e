//! Physical expressions as logical ones, so that one translation serves both.

use std::sync::Arc;

use datafusion::logical_expr::{Case, Expr, binary_expr, cast, lit, placeholder};
use datafusion::physical_expr::expressions::{
    BinaryExpr, CaseExpr, CastExpr, Column, InListExpr, IsNotNullExpr, IsNullExpr, Literal, NotExpr,
};
use datafusion::physical_expr::{PhysicalExpr, ScalarFunctionExpr};

use crate::operand::MAX_DEPTH;

/// `columns` says what each column that `expr` names by its position is. A part that is not known becomes a placeholder, which
/// nothing translates.
pub(crate) fn logical(expr: &Arc<dyn PhysicalExpr>, columns: &[Expr], depth: usize) -> Expr {
    let inner = |expr| logical(expr, columns, depth + 1);
    let known = if depth > MAX_DEPTH {
        None
    } else if let Some(column) = expr.downcast_ref::<Column>() {
        columns.get(column.index()).cloned()
    } else if let Some(literal) = expr.downcast_ref::<Literal>() {
        Some(lit(literal.value().clone()))
    } else if let Some(pair) = expr.downcast_ref::<BinaryExpr>() {
        Some(binary_expr(inner(pair.left()), *pair.op(), inner(pair.right())))
    } else if let Some(listed) = expr.downcast_ref::<InListExpr>() {
        Some(inner(listed.expr()).in_list(listed.list().iter().map(inner).collect(), listed.negated()))
    } else if let Some(test) = expr.downcast_ref::<IsNullExpr>() {
        Some(inner(test.arg()).is_null())
    } else if let Some(test) = expr.downcast_ref::<IsNotNullExpr>() {
        Some(inner(test.arg()).is_not_null())
    } else if let Some(not) = expr.downcast_ref::<NotExpr>() {
        Some(!inner(not.arg()))
    } else if let Some(own) = expr.downcast_ref::<CastExpr>() {
        // One that makes NULL of what does not fit is another matter.
        (!own.cast_options().safe).then(|| cast(inner(own.expr()), own.cast_type().clone()))
    } else if let Some(function) = expr.downcast_ref::<ScalarFunctionExpr>() {
        Some(function.fun().call(function.args().iter().map(inner).collect()))
    } else {
        expr.downcast_ref::<CaseExpr>().map(|case| {
            let boxed = |expr| Box::new(inner(expr));
            let branches = case.when_then_expr().iter().map(|(when, then)| (boxed(when), boxed(then))).collect();
            Expr::Case(Case::new(case.expr().map(boxed), branches, case.else_expr().map(boxed)))
        })
    };
    known.unwrap_or_else(|| placeholder("$unknown"))
}
