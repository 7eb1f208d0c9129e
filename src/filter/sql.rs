//! Writes a filter as SQL that parses back to the same tree.

use std::borrow::Cow;
use std::fmt::{self, Display, Formatter};

use super::expr::{Expr, Op, Operand, Term, Value};
use super::tokens::{continues_name, starts_name};

/// The words that the parser does not read as a column.
const RESERVED: [&str; 6] = ["and", "or", "not", "null", "true", "false"];

/// The name as a filter spells it: in double quotes unless it is a plain word.
pub(crate) fn quote_identifier(name: &str) -> Cow<'_, str> {
    let plain = name.starts_with(starts_name)
        && name.chars().all(continues_name)
        && !RESERVED.iter().any(|word| word.eq_ignore_ascii_case(name));
    if plain { name.into() } else { format!("\"{}\"", name.replace('"', "\"\"")).into() }
}

pub(super) fn write_expr(f: &mut Formatter<'_>, expr: &Expr) -> fmt::Result {
    match expr {
        Expr::And(terms) => write_chain(f, terms, " AND "),
        Expr::Or(terms) => write_chain(f, terms, " OR "),
        Expr::Not(inner) => match **inner {
            Expr::Is(..) | Expr::Distinct(..) | Expr::IsNull(_) | Expr::In(..) | Expr::Like { .. } => {
                write_test(f, inner, "NOT ")
            }
            _ => f.write_str("NOT ").and_then(|()| write_enclosed(f, inner, !matches!(**inner, Expr::Truth(_)))),
        },
        Expr::Truth(operand) => operand.fmt(f),
        Expr::Compare(left, op, right) => write!(f, "{left} {op} {right}"),
        test => write_test(f, test, ""),
    }
}

fn write_chain(f: &mut Formatter<'_>, terms: &[Expr], connective: &str) -> fmt::Result {
    for (index, term) in terms.iter().enumerate() {
        f.write_str(if index > 0 { connective } else { "" })?;
        write_enclosed(f, term, matches!(term, Expr::And(_) | Expr::Or(_)))?;
    }
    Ok(())
}

fn write_enclosed(f: &mut Formatter<'_>, expr: &Expr, parentheses: bool) -> fmt::Result {
    let (open, close) = if parentheses { ("(", ")") } else { ("", "") };
    f.write_str(open)?;
    write_expr(f, expr)?;
    f.write_str(close)
}

/// Writes one of the forms that hold their own `NOT`.
fn write_test(f: &mut Formatter<'_>, test: &Expr, not: &str) -> fmt::Result {
    match test {
        Expr::Is(inner, truth) => {
            write_enclosed(f, inner, !matches!(**inner, Expr::Truth(_)))?;
            write!(f, " IS {not}{}", Value::Boolean(*truth))
        }
        Expr::Distinct(left, right) => write!(f, "{left} IS {not}DISTINCT FROM {right}"),
        Expr::IsNull(operand) => write!(f, "{operand} IS {not}NULL"),
        Expr::In(operand, values) => {
            write!(f, "{operand} {not}IN (")?;
            write_separated(f, values, ", ")?;
            f.write_str(")")
        }
        Expr::Like { value, pattern, escape, ignore_case } => {
            write!(f, "{value} {not}{} {pattern}", if *ignore_case { "ILIKE" } else { "LIKE" })?;
            escape.map_or(Ok(()), |escape| write!(f, " ESCAPE {}", Value::Text(escape.into())))
        }
        _ => unreachable!("write_expr writes the other forms"),
    }
}

fn write_separated(f: &mut Formatter<'_>, items: impl IntoIterator<Item: Display>, separator: &str) -> fmt::Result {
    let write = |(index, item)| write!(f, "{}{item}", if index > 0 { separator } else { "" });
    items.into_iter().enumerate().try_for_each(write)
}

impl Display for Operand {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match &self.term {
            Term::Column(path) => write_separated(f, path.iter().map(|name| quote_identifier(name)), "."),
            Term::Literal(value) => value.fmt(f),
        }
    }
}

impl Display for Op {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Eq => "=",
            Self::NotEq => "!=",
            Self::Lt => "<",
            Self::LtEq => "<=",
            Self::Gt => ">",
            Self::GtEq => ">=",
        })
    }
}

impl Display for Value {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let (prefix, text) = match self {
            Self::Null => return f.write_str("NULL"),
            Self::Boolean(truth) => return f.write_str(if *truth { "TRUE" } else { "FALSE" }),
            Self::Number(digits) => return f.write_str(digits),
            Self::Bytes(bytes) => {
                f.write_str("X'")?;
                bytes.iter().try_for_each(|byte| write!(f, "{byte:02x}"))?;
                return f.write_str("'");
            }
            Self::Text(text) => ("", text),
            Self::Date(text) => ("DATE ", text),
            Self::Time(text) => ("TIME ", text),
            Self::Timestamp(text) => ("TIMESTAMP ", text),
        };
        write!(f, "{prefix}'{}'", text.replace('\'', "''"))
    }
}
