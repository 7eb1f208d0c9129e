//! Text that is valid SQL, but seldom what was meant.

use super::expr::{Expr, Form, Operand, Term};
use super::tokens::continues_name;
use super::value::Value;

impl Operand {
    /// As it was typed.
    fn text(&self) -> Option<&str> {
        self.place.as_ref().map(|place| &place.sql[place.bytes.clone()])
    }

    /// For a name in double quotes that stands where a value would, the same as a string.
    pub(crate) fn as_string_literal(&self) -> Option<String> {
        let Term::Column(parts) = &self.term else { return None };
        let before = self.place.as_ref().map(|place| place.sql[..place.bytes.start].trim_end())?;
        let follows_like = before.as_bytes().last_chunk::<4>().is_some_and(|word| word.eq_ignore_ascii_case(b"like"));
        let is_value =
            follows_like || before.ends_with(['=', '<', '>', ',']) || before.strip_suffix('(').is_some_and(ends_in_in);
        (is_value && parts.len() == 1 && self.text()?.starts_with('"'))
            .then(|| format!("'{}'", parts[0].replace('\'', "''")))
    }

    /// For a column that a `-` follows at once, the longer names that it may be the start of: `x-id` and `x-id-2`.
    pub(crate) fn hyphenated_names(&self) -> impl Iterator<Item = &str> {
        const LONGEST: usize = 256;
        let place = self.place.as_ref().filter(|_| matches!(self.term, Term::Column(_)));
        let place = place.filter(|place| place.sql[place.bytes.end..].starts_with('-'));
        let (rest, own) = place.map_or(("", 0), |place| (&place.sql[place.bytes.start..], place.bytes.len()));
        let is_part = |character| continues_name(character) || character == '-' || character == '.';
        let reach = &rest[..rest.floor_char_boundary(LONGEST)];
        let run = reach.split(|character| !is_part(character)).next().unwrap_or_default();
        let ends = run.match_indices(['-', '.']).map(|(end, _)| end).chain([run.len()]);
        ends.filter(move |&end| end > own + 1).map(move |end| &run[..end])
    }
}

fn ends_in_in(sql: &str) -> bool {
    sql.split_whitespace().next_back().is_some_and(|word| word.eq_ignore_ascii_case("in"))
}

impl Expr {
    /// Whether the word NULL is a side of a comparison or in a list, where it never matches.
    pub(crate) fn compares_with_null(&self) -> bool {
        let is_typed_null = |operand: &Operand| {
            matches!(operand.term, Term::Literal(Value::Null))
                && operand.text().is_some_and(|text| text.eq_ignore_ascii_case("null"))
        };
        let mut pending = vec![self];
        self.visit(&mut |operand| {
            if let Some(Form::Condition(inner)) = operand.form() {
                pending.push(inner);
            }
        });
        while let Some(expr) = pending.pop() {
            if matches!(expr, Self::Compare(left, _, right) if is_typed_null(left) || is_typed_null(right))
                || matches!(expr, Self::In(_, list) if list.iter().any(is_typed_null))
            {
                return true;
            }
            pending.extend(expr.conditions());
        }
        false
    }
}

/// The date that `text` starts with, without quotes, which SQL would work out as a difference or a quotient.
pub(super) fn unquoted_date(text: &str) -> Option<&str> {
    let len = text.bytes().take(11).take_while(|byte| byte.is_ascii_digit() || b"-/".contains(byte)).count();
    let date = text[..len].trim_end_matches(['-', '/']);
    let separator = date.chars().find(|character| !character.is_ascii_digit())?;
    let is_year = |part: &str| part.len() == 4 && ("1900".."2200").contains(&part);
    let is_up_to =
        |part: &str, most| part.len() <= 2 && part.parse().is_ok_and(|number: u8| (1..=most).contains(&number));
    let is_date = match date.split(separator).collect::<Vec<_>>()[..] {
        [year, month] => separator == '-' && is_year(year) && month.len() == 2 && is_up_to(month, 12),
        [first, second, last] => {
            is_up_to(second, 31) && (is_year(first) && is_up_to(last, 31) || is_up_to(first, 31) && is_year(last))
        }
        _ => false,
    };
    is_date.then_some(date)
}
