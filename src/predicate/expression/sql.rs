//! Bound expressions as SQL, for people.

use super::computed::Computed;
use super::scalar::{Operation, Role, Scalar};
use crate::filter::expr::Infix;
use crate::filter::value::Value;
use crate::filter::{quote_identifier, sql_type_name, value_at};
use crate::predicate::column::BoundColumn;
use crate::predicate::display::{Binding, Sql, Writer, atom, join};

impl Computed {
    pub(in crate::predicate) fn render(&self, writer: &mut Writer<'_>) -> Sql {
        self.condition.render_condition(writer)
    }
}

impl Scalar {
    /// Its start, for a message.
    pub(super) fn excerpt(&self) -> String {
        const CHARACTERS: usize = 120;
        let sql = self.render(&mut Writer::brief(&BoundColumn::sql));
        sql.char_indices().nth(CHARACTERS).map_or_else(|| sql.clone(), |(cut, _)| format!("{}…", &sql[..cut]))
    }

    fn render_condition(&self, writer: &mut Writer<'_>) -> Sql {
        match (&self.operation, &self.arguments[..]) {
            (Operation::Passes(leaf), [value]) => {
                let sql = value.render(writer);
                let is_condition = matches!(value.role(), Some(Role::Any(_)));
                writer.leaf(leaf, &if is_condition { format!("({sql})") } else { sql })
            }
            (Operation::Compares(comparison), [left, right]) => {
                comparison.render([left, right].map(|side| side.render_above(0, writer)))
            }
            (Operation::Junction { all }, parts) => {
                let parts = parts.iter().map(|part| part.render_condition(writer)).collect();
                join(if *all { Binding::And } else { Binding::Or }, parts)
            }
            _ => atom(self.render(writer)),
        }
    }

    /// How tightly its SQL holds together.
    fn precedence(&self) -> u8 {
        match self.role() {
            Some(Role::Implicit) => self.arguments[0].precedence(),
            Some(Role::Any(_)) => 0,
            Some(Role::Infix(infix)) => infix.precedence(),
            Some(Role::Negate) => Infix::AtTimeZone.precedence() + 1,
            None if self.as_constant().is_some() => Infix::AtTimeZone.precedence() + 1,
            _ => u8::MAX,
        }
    }

    /// In parentheses, unless it holds tighter than `floor`.
    fn render_above(&self, floor: u8, writer: &mut Writer<'_>) -> String {
        let sql = self.render(writer);
        if self.precedence() > floor { sql } else { format!("({sql})") }
    }

    fn render(&self, writer: &mut Writer<'_>) -> String {
        let arguments = &self.arguments;
        let tight = |writer: &mut Writer<'_>| arguments[0].render_above(u8::MAX - 1, writer);
        let call = |name: &str, writer: &mut Writer<'_>| {
            format!(
                "{name}({})",
                arguments.iter().map(|argument| argument.render(writer)).collect::<Vec<_>>().join(", ")
            )
        };
        match &self.operation {
            Operation::Input(bound) => (writer.name)(bound),
            Operation::Constant(value) => match value_at(value, 0) {
                // Only the exponent tells a float from a decimal.
                Some(Value::Double(value)) if value.is_finite() && !format!("{value:?}").contains('e') => {
                    format!("{value:?}e0")
                }
                value => value.unwrap_or(Value::Null).to_string(),
            },
            Operation::Coalesce => call("coalesce", writer),
            Operation::Case => {
                let branch = |branch: &[std::sync::Arc<Self>]| match branch {
                    [condition, value] => {
                        format!("WHEN {} THEN {} ", condition.render_condition(writer).0, value.render(writer))
                    }
                    _ => format!("ELSE {} ", branch[0].render(writer)),
                };
                format!("CASE {}END", arguments.chunks(2).map(branch).collect::<String>())
            }
            Operation::Call(_, role) => match role {
                Role::Implicit => arguments[0].render(writer),
                Role::Named(name) => call(name, writer),
                Role::ListContains => call("list_contains", writer),
                Role::MapContains => call("map_contains", writer),
                Role::Infix(infix) => {
                    let left = arguments[0].render_above(infix.precedence() - 1, writer);
                    format!("{left} {} {}", infix.symbol(), arguments[1].render_above(infix.precedence(), writer))
                }
                Role::Negate => format!("-{}", tight(writer)),
                Role::Cast { or_null } => {
                    let keyword = if *or_null { "TRY_CAST" } else { "CAST" };
                    format!("{keyword}({} AS {})", arguments[0].render(writer), sql_type_name(&self.data_type()))
                }
                Role::Field { name, .. } => format!("{}.{}", tight(writer), quote_identifier(name)),
                Role::Item | Role::Entry => format!("{}[{}]", tight(writer), arguments[1].render(writer)),
                Role::Any(op) => {
                    format!("{} {op} ANY({})", arguments[1].render_above(0, writer), arguments[0].render(writer))
                }
            },
            Operation::Passes(_) | Operation::Compares(_) | Operation::Junction { .. } => {
                format!("({})", self.render_condition(writer).0)
            }
        }
    }
}
