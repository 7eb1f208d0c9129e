//! Writes a filter as SQL that parses back to the same tree.

use std::borrow::Cow;
use std::fmt::{self, Display, Formatter};

use arrow::datatypes::DataType;

use super::expr::{Computation, Expr, Form, Op, Operand, Term};
use super::tokens::{continues_name, starts_name};
use super::value::Value;
use crate::schema::type_name;

/// The words that the parser may not read as a column.
const RESERVED: [&str; 7] = ["and", "or", "not", "null", "true", "false", "case"];

/// The name as a filter spells it: in double quotes unless it is a plain word.
pub(crate) fn quote_identifier(name: &str) -> Cow<'_, str> {
    let plain = name.starts_with(starts_name)
        && name.chars().all(continues_name)
        && !RESERVED.iter().any(|word| word.eq_ignore_ascii_case(name));
    if plain { name.into() } else { format!("\"{}\"", name.replace('"', "\"\"")).into() }
}

/// A type as `CAST` reads it back. There, `int8` has eight bytes.
pub(crate) fn sql_type_name(data_type: &DataType) -> String {
    let name = type_name(data_type);
    match data_type {
        DataType::Int8 => "tinyint".into(),
        _ if data_type.is_nested() || matches!(data_type, DataType::Timestamp(_, Some(_))) => {
            quote_identifier(&name).into()
        }
        _ => name,
    }
}

pub(super) struct Sql<'a> {
    pub expr: &'a Expr,
    pub lists_as_placeholders: bool,
}

impl Display for Sql<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        // The flag reaches each literal as the formatter's `#`.
        let expr = fmt::from_fn(|f| write_expr(f, self.expr));
        if self.lists_as_placeholders { write!(f, "{expr:#}") } else { write!(f, "{expr}") }
    }
}

fn write_expr(f: &mut Formatter<'_>, expr: &Expr) -> fmt::Result {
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
        Expr::Compare(left, op, right) => write_all(f, &[left, &" ", op, &" ", right]),
        Expr::Any(left, op, list) => write_all(f, &[left, &" ", op, &" ANY(", list, &")"]),
        test => write_test(f, test, ""),
    }
}

/// Unlike `write!`, it hands the formatter's flags on.
fn write_all(f: &mut Formatter<'_>, parts: &[&dyn Display]) -> fmt::Result {
    parts.iter().try_for_each(|part| part.fmt(f))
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
        Expr::Distinct(left, right) => write_all(f, &[left, &" IS ", &not, &"DISTINCT FROM ", right]),
        Expr::IsNull(operand) => write_all(f, &[operand, &" IS ", &not, &"NULL"]),
        Expr::In(operand, values) => {
            write_all(f, &[operand, &" ", &not, &"IN ("])?;
            write_separated(f, values, ", ")?;
            f.write_str(")")
        }
        Expr::Like { value, pattern, escape, ignore_case } => {
            write_all(f, &[value, &" ", &not, &if *ignore_case { "ILIKE " } else { "LIKE " }, pattern])?;
            escape.map_or(Ok(()), |escape| write!(f, " ESCAPE {}", Value::Text(escape.into())))
        }
        _ => unreachable!("write_expr writes the other forms"),
    }
}

fn write_separated(f: &mut Formatter<'_>, items: impl IntoIterator<Item: Display>, separator: &str) -> fmt::Result {
    let write = |(index, item)| write_all(f, &[&if index > 0 { separator } else { "" }, &item]);
    items.into_iter().enumerate().try_for_each(write)
}

impl Display for Operand {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match &self.term {
            Term::Column(path) => write_separated(f, path.iter().map(|name| quote_identifier(name)), "."),
            Term::Literal(value) => value.fmt(f),
            Term::Computed(computation) => computation.fmt(f),
        }
    }
}

impl Operand {
    /// Without the parentheses that a condition needs beside an operator.
    pub(crate) fn alone(&self) -> impl Display {
        fmt::from_fn(|f| match self.form() {
            Some(Form::Condition(condition)) => write_expr(f, condition),
            _ => self.fmt(f),
        })
    }

    fn enclosed_if(&self, is_enclosed: bool) -> impl Display {
        fmt::from_fn(move |f| if is_enclosed { write_all(f, &[&"(", self, &")"]) } else { self.fmt(f) })
    }

    /// As it stands after a minus, or before a subscript or a field.
    fn tight(&self) -> impl Display {
        self.enclosed_if(
            matches!(self.term, Term::Literal(_)) || matches!(self.form(), Some(Form::Infix(_) | Form::Negate)),
        )
    }
}

impl Display for Computation {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let operands = &self.operands;
        match &self.form {
            Form::Call(name) => {
                // Quotes keep the parser from taking a name for its own syntax.
                let is_syntax =
                    ["cast", "try_cast", "extract", "interval", "any", "some", "all"].contains(&name.as_str());
                write!(f, "{}(", if is_syntax { format!("\"{name}\"").into() } else { quote_identifier(name) })?;
                write_separated(f, operands.iter().map(Operand::alone), ", ")?;
                f.write_str(")")
            }
            Form::Infix(infix) => {
                let binds_below = |operand: &Operand, precedence| matches!(operand.form(), Some(Form::Infix(inner)) if inner.precedence() < precedence);
                let left = operands[0].enclosed_if(binds_below(&operands[0], infix.precedence()));
                let right = operands[1].enclosed_if(binds_below(&operands[1], infix.precedence() + 1));
                write_all(f, &[&left, &" ", &infix.symbol(), &" ", &right])
            }
            Form::Negate => write_all(f, &[&"-", &operands[0].tight()]),
            Form::Cast { to, or_null } => {
                let keyword = if *or_null { "TRY_CAST(" } else { "CAST(" };
                write_all(f, &[&keyword, &operands[0].alone(), &" AS ", &sql_type_name(to), &")"])
            }
            Form::Subscript => write_all(f, &[&operands[0].tight(), &"[", &operands[1].alone(), &"]"]),
            // A dot after a column would be a part of its name.
            Form::Field(name) if matches!(operands[0].term, Term::Column(_)) => {
                write_all(f, &[&"(", &operands[0], &").", &quote_identifier(name)])
            }
            Form::Field(name) => write_all(f, &[&operands[0].tight(), &".", &quote_identifier(name)]),
            Form::Case => {
                f.write_str("CASE")?;
                for branch in operands.chunks(2) {
                    match branch {
                        [condition, value] => {
                            write_all(f, &[&" WHEN ", &condition.alone(), &" THEN ", &value.alone()])?
                        }
                        _ => write_all(f, &[&" ELSE ", &branch[0].alone()])?,
                    }
                }
                f.write_str(" END")
            }
            Form::Condition(condition) => write_enclosed(f, condition, true),
            Form::TooLarge => f.write_str("…"),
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
            Self::Double(value) if value.is_finite() => return write!(f, "{value:e}"),
            Self::Double(value) => return write!(f, "CAST({} AS float64)", Self::of_float(*value)),
            Self::List(_) if f.alternate() => return f.write_str("?"),
            Self::List(list) => return write_separated(f, list.values(), ", "),
            Self::Bytes(bytes) => {
                f.write_str("X'")?;
                bytes.iter().try_for_each(|byte| write!(f, "{byte:02x}"))?;
                return f.write_str("'");
            }
            Self::Text(text) => ("", text),
            Self::Date(text) => ("DATE ", text),
            Self::Time(text) => ("TIME ", text),
            Self::Timestamp(text) => ("TIMESTAMP ", text),
            Self::Interval(text) => ("INTERVAL ", text),
        };
        write!(f, "{prefix}'{}'", text.replace('\'', "''"))
    }
}
