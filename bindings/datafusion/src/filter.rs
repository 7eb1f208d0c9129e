//! DataFusion's filters as unionscan's. A translation never drops a row that DataFusion would keep.

use datafusion::arrow::datatypes::DataType;
use datafusion::logical_expr::expr::{InList, ScalarFunction};
use datafusion::logical_expr::expr_rewriter::unnormalize_col;
use datafusion::logical_expr::utils::split_binary;
use datafusion::logical_expr::{Between, BinaryExpr, Case, Expr, Like, Operator};
use unionscan::{Comparand, Expression, Filter, call, lit};

use crate::literal::literal;
use crate::operand::{Columns, MAX_DEPTH, Operand, built_in, text};

pub(crate) struct Pushed {
    pub filter: Filter,
    /// Otherwise it may pass more rows than the expression does.
    pub exact: bool,
}

impl Pushed {
    /// The rows where `filter`, which means just what the expression does, has the value `truth`.
    fn exactly(filter: Filter, truth: bool) -> Self {
        Self { filter: if truth { filter } else { !filter }, exact: true }
    }

    /// With the rows in doubt, for DataFusion to test.
    fn or_in_doubt(self, doubts: Vec<Filter>) -> Self {
        Self { exact: self.exact && doubts.is_empty(), filter: doubts.into_iter().fold(self.filter, Filter::or) }
    }
}

impl Columns {
    /// `None` if no part of `expr` can be pushed down.
    pub fn translate(&self, expr: &Expr) -> Option<Pushed> {
        // Our schema does not know what the query calls the table.
        self.rows_where(&unnormalize_col(expr.clone()), true, 0)
            .filter(|pushed| pushed.filter.bind(self.schema.as_arrow()).is_ok())
    }

    /// At least the rows where `expr` has the value `truth`. Negating a superset would lose rows, so `NOT` moves down.
    fn rows_where(&self, expr: &Expr, truth: bool, depth: usize) -> Option<Pushed> {
        if depth > MAX_DEPTH {
            return None;
        }
        let is = |inner, value, truth| {
            let pushed = self.rows_where(inner, value, depth + 1)?;
            if truth { Some(pushed) } else { pushed.exact.then(|| Pushed::exactly(pushed.filter.is_true(), false)) }
        };
        let test = |inner: &Expr, truth, condition: &dyn Fn(&Operand) -> Option<Filter>| {
            let operand = self.operand(inner, depth)?;
            Some(Pushed::exactly(condition(&operand)?, truth).or_in_doubt(operand.doubts))
        };
        let search = |inner, truth, function: &str, sought: &Expr| {
            test(inner, truth, &|operand| {
                let arguments = [operand.value.clone(), lit(text(sought)?)];
                operand.stored.is_string().then(|| call(function, arguments).into())
            })
        };
        match expr {
            Expr::BinaryExpr(BinaryExpr { op: op @ (Operator::And | Operator::Or), .. }) => {
                let parts = split_binary(expr, *op).into_iter().map(|part| self.rows_where(part, truth, depth + 1));
                join((*op == Operator::And) == truth, parts)
            }
            // Both use the `regex` crate.
            Expr::BinaryExpr(BinaryExpr { left, op: op @ (Operator::RegexMatch | Operator::RegexNotMatch), right }) => {
                search(left, truth == (*op == Operator::RegexMatch), "regexp_matches", right)
            }
            Expr::BinaryExpr(BinaryExpr { left, op, right }) => {
                let op = if truth { *op } else { op.negate()? };
                self.compare(left, op, right, depth)
            }
            Expr::Between(Between { expr, negated, low, high }) => {
                let inside = truth != *negated;
                let ops = if inside { [Operator::GtEq, Operator::LtEq] } else { [Operator::Lt, Operator::Gt] };
                join(inside, [self.compare(expr, ops[0], low, depth), self.compare(expr, ops[1], high, depth)])
            }
            Expr::InList(InList { expr, list, negated }) if !list.is_empty() => {
                test(expr, truth != *negated, &|operand| {
                    Some(
                        operand.value.is_in(list.iter().map(|item| operand.literal(item)).collect::<Option<Vec<_>>>()?),
                    )
                })
            }
            Expr::Like(like) => test(&like.expr, truth != like.negated, &|operand| plain_like(like, operand)),
            Expr::ScalarFunction(ScalarFunction { func, args })
                if let ("starts_with" | "ends_with" | "contains", [inner, sought]) = (built_in(func)?, &args[..]) =>
            {
                search(inner, truth, func.name(), sought)
            }
            // A join that is shared out by hash has a branch for each share.
            Expr::Case(Case { when_then_expr, else_expr, .. }) => {
                let branches = when_then_expr.iter().map(|(_, then)| then).chain(else_expr);
                let any = join(false, branches.map(|branch| self.rows_where(branch, truth, depth + 1)))?;
                Some(Pushed { exact: false, ..any })
            }
            Expr::Literal(..) => Some(Pushed::exactly(lit(literal(expr.as_literal()?)?).into(), truth)),
            Expr::Not(inner) => self.rows_where(inner, !truth, depth + 1),
            Expr::IsTrue(inner) => is(inner, true, truth),
            Expr::IsFalse(inner) => is(inner, false, truth),
            Expr::IsNotTrue(inner) => is(inner, true, !truth),
            Expr::IsNotFalse(inner) => is(inner, false, !truth),
            Expr::IsNull(inner) => test(inner, truth, &is_null),
            Expr::IsNotNull(inner) => test(inner, !truth, &is_null),
            _ => test(expr, truth, &|operand| {
                (operand.stored == DataType::Boolean).then(|| operand.value.clone().into())
            }),
        }
    }

    fn compare(&self, left: &Expr, op: Operator, right: &Expr, depth: usize) -> Option<Pushed> {
        if left.as_literal().is_some() && right.as_literal().is_none() {
            return self.compare(right, op.swap()?, left, depth);
        }
        let operand = self.operand(left, depth)?;
        if right.as_literal().is_none() {
            return compare_operands(operand, op, self.operand(right, depth)?);
        }
        let filter = comparison(&operand.value, op, operand.literal(right)?.into())?;
        // DataFusion puts a NaN whose sign bit is set below all numbers, and unionscan puts every NaN above them.
        let pushed = match (operand.stored.is_floating(), op) {
            (true, Operator::Lt | Operator::LtEq) => {
                Pushed { filter: filter.or(operand.value.eq(f64::NAN)), exact: false }
            }
            (true, Operator::Gt | Operator::GtEq) => Pushed { filter, exact: false },
            _ => Pushed { filter, exact: true },
        };
        Some(pushed.or_in_doubt(operand.doubts))
    }
}

fn compare_operands(left: Operand, op: Operator, right: Operand) -> Option<Pushed> {
    let (is_float, mut doubts) = (left.compared.is_floating(), Vec::new());
    (left.compared == right.compared).then_some(())?;
    let sides = [left.into_value(&mut doubts), right.into_value(&mut doubts)];
    doubts.extend(sides.iter().filter(|_| is_float).map(|side| side.eq(f64::NAN)));
    let [left, right] = sides;
    Some(Pushed::exactly(comparison(&left, op, right.into())?, true).or_in_doubt(doubts))
}

fn comparison(value: &Expression, op: Operator, other: Comparand) -> Option<Filter> {
    Some(match op {
        Operator::Eq => value.eq(other),
        Operator::NotEq => value.not_eq(other),
        Operator::IsDistinctFrom => value.is_distinct_from(other),
        Operator::IsNotDistinctFrom => !value.is_distinct_from(other),
        Operator::Lt => value.lt(other),
        Operator::LtEq => value.lt_eq(other),
        Operator::Gt => value.gt(other),
        Operator::GtEq => value.gt_eq(other),
        _ => return None,
    })
}

/// The two fold case differently, and only DataFusion escapes with a backslash by default.
fn plain_like(like: &Like, operand: &Operand) -> Option<Filter> {
    let pattern = text(&like.pattern)?;
    let is_plain = !like.case_insensitive && !pattern.contains(['\\', like.escape_char.unwrap_or('\\')]);
    (is_plain && operand.stored.is_string()).then(|| operand.value.like(pattern))
}

/// In Arrow, a union is also NULL where its variant is.
fn is_null(operand: &Operand) -> Option<Filter> {
    (!matches!(operand.stored, DataType::Union(..))).then(|| operand.value.is_null())
}

/// The rows in `all` of the parts, or else in any. A part that is `None` may hold any row.
fn join(all: bool, parts: impl IntoIterator<Item = Option<Pushed>>) -> Option<Pushed> {
    let parts: Vec<_> = parts.into_iter().collect();
    if !all && parts.iter().any(Option::is_none) {
        return None;
    }
    let exact = parts.iter().all(|part| part.as_ref().is_some_and(|part| part.exact));
    let connect = if all { Filter::and } else { Filter::or };
    Some(Pushed { filter: parts.into_iter().flatten().map(|part| part.filter).reduce(connect)?, exact })
}
