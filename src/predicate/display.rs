//! Predicates as SQL, for people.

use arrow::datatypes::i256;

use super::column::BoundColumn;
use super::compare::Comparison;
use super::condition::Test;
use super::judge::single_value;
use super::leaf::Leaf;
use super::members::Members;
use super::set::RangeSet;
use super::tree::Predicate;
use crate::filter::{quote_identifier, sql_type_name};
use crate::schema::keys::{Clock, Domain, NANOS_PER_DAY, REAL_GAP, Width, key};
use crate::schema::text::format_key;

/// How loosely a piece of SQL binds, which decides on parentheses.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub(super) enum Binding {
    Atom,
    And,
    Or,
}

pub(super) type Sql = (String, Binding);

pub(super) fn join(binding: Binding, mut parts: Vec<Sql>) -> Sql {
    if parts.len() == 1 {
        return parts.remove(0);
    }
    let wrap = |(text, inner): Sql| if inner == Binding::Atom || inner == binding { text } else { format!("({text})") };
    (
        parts.into_iter().map(wrap).collect::<Vec<_>>().join(if binding == Binding::And { " AND " } else { " OR " }),
        binding,
    )
}

pub(super) fn atom(text: String) -> Sql {
    (text, Binding::Atom)
}

impl BoundColumn {
    pub fn sql(&self) -> String {
        let name = self.names.iter().map(|name| quote_identifier(name)).collect::<Vec<_>>().join(".");
        self.get.as_ref().map_or_else(|| name.clone(), |get| format!("variant_get({name}, {get})"))
    }
}

pub(super) struct Writer<'a> {
    /// How a column is written.
    pub name: &'a dyn Fn(&BoundColumn) -> String,
    /// How many more terms and values may be written.
    room: usize,
    /// How many values of a long list are.
    listed: usize,
}

const FEW_LISTED: usize = 20;

impl Predicate {
    pub fn sql(&self) -> String {
        self.render(&mut Writer { name: &BoundColumn::sql, room: usize::MAX, listed: usize::MAX }).0
    }

    /// With only the start of each list that was given whole.
    pub fn sql_without_long_lists(&self) -> String {
        self.render(&mut Writer { name: &BoundColumn::sql, room: usize::MAX, listed: FEW_LISTED }).0
    }

    /// With each column written by `name`, and cut short if it is long, as each of many files has its own.
    pub fn brief_sql_with(&self, name: &dyn Fn(&BoundColumn) -> String) -> String {
        self.render(&mut Writer::brief(name)).0
    }

    fn render(&self, writer: &mut Writer<'_>) -> Sql {
        match self {
            Self::Constant(passes) => constant(*passes),
            Self::And(parts) | Self::Or(parts) => {
                let mut shown = Vec::new();
                while writer.room > 0 && shown.len() < parts.len() {
                    shown.push(parts[shown.len()].render(writer));
                }
                let left_out = parts.len() - shown.len();
                shown.extend((left_out > 0).then(|| atom(format!("… {left_out} more"))));
                join(if matches!(self, Self::And(_)) { Binding::And } else { Binding::Or }, shown)
            }
            Self::Leaf(leaf) => writer.leaf(leaf, &(writer.name)(&leaf.column)),
            Self::Compare(comparison) => {
                writer.room -= 1;
                comparison.render(comparison.columns().map(|column| (writer.name)(column)))
            }
            Self::Computed(computed) => computed.render(writer),
        }
    }
}

impl Comparison {
    pub(super) fn render(&self, [left, right]: [String; 2]) -> Sql {
        let text = format!("{left} {} {right}", self.op);
        atom(if self.null_passes { format!("({text}) IS NOT FALSE") } else { text })
    }
}

fn constant(passes: bool) -> Sql {
    atom(if passes { "TRUE" } else { "FALSE" }.into())
}

impl<'a> Writer<'a> {
    pub fn brief(name: &'a dyn Fn(&BoundColumn) -> String) -> Self {
        const TERMS_AND_VALUES: usize = 200;
        Self { name, room: TERMS_AND_VALUES, listed: FEW_LISTED }
    }

    /// `name` is what the leaf tests.
    pub fn leaf(&mut self, leaf: &Leaf, name: &str) -> Sql {
        /// An expression is written again for each range, and one that has conditions would grow with their product.
        const LONGEST_REPEATED: usize = 1 << 16;
        if let Some((cast, exact)) = &leaf.after_cast {
            let function = if cast.makes_nulls() { "TRY_CAST" } else { "CAST" };
            return self
                .leaf(exact, &format!("{function}({name} AS {})", sql_type_name(&leaf.column.column.data_type())));
        }
        self.room = self.room.saturating_sub(1);
        let room = if name.len() > LONGEST_REPEATED { &mut 0 } else { &mut self.room };
        let not = |negated: bool| if negated { "NOT " } else { "" };
        let values = match &leaf.test {
            Test::Every(passes) if *passes == leaf.null_passes => return constant(*passes),
            Test::Every(passes) => return atom(format!("{name} IS {}NULL", not(*passes))),
            Test::Like { pattern, negated } => atom(format!("{name} {}{}", not(*negated), pattern.sql)),
            Test::Among { members, negated } => match render_members(members, self.listed) {
                Some(values) => atom(format!("{name} {}IN ({values})", not(*negated))),
                None if *negated => atom(format!("{name} IS NOT NULL")),
                None => constant(false),
            },
            Test::Keys(keys, set) => render_set(name, set, room, &|start, end| key_span(keys.domain, start, end)),
            Test::Spelled { by_value, by_text, .. } if by_value.as_constant().is_some() => {
                render_set(name, by_text, room, &bytes_span)
            }
            Test::Spelled { domain, by_value, .. } => {
                render_set(name, by_value, room, &|start, end| key_span(*domain, start, end))
            }
            Test::Bytes(set) => render_set(name, set, room, &bytes_span),
        };
        if leaf.null_passes { join(Binding::Or, vec![values, atom(format!("{name} IS NULL"))]) } else { values }
    }
}

/// `None` if there are none.
fn render_members(members: &Members, most: usize) -> Option<String> {
    let (mut shown, count): (Vec<_>, _) = match members {
        Members::Keys(list) => (
            list.values().take(most).map(|value| key_literal(value, list.keys.domain)).collect(),
            list.values().count(),
        ),
        Members::Bytes(list) => (list.values().take(most).map(bytes_literal).collect(), list.values().count()),
    };
    shown.extend((count > most).then(|| format!("… {} more", count - most)));
    (count > 0).then(|| shown.join(", "))
}

/// One range: its values if they are few, or else an operator and a literal for each end.
enum Span {
    Values(Vec<String>),
    Ends(Vec<(&'static str, String)>),
}

type SpanOf<'a, T> = &'a dyn Fn(Option<&T>, Option<&T>) -> Span;

fn render_set<T: Ord + Clone>(name: &str, set: &RangeSet<T>, room: &mut usize, span: SpanOf<'_, T>) -> Sql {
    let ranges = set.range_count();
    let fitting = ranges.min(*room + 1);
    *room = (*room + 1).saturating_sub(fitting.max(1));
    if fitting == ranges {
        return render_whole_set(name, set, span);
    }
    let head = set.head(2 * fitting);
    atom(format!("({} … {} more)", render_whole_set(name, &head, span).0, ranges - head.range_count()))
}

fn render_whole_set<T: Ord + Clone>(name: &str, set: &RangeSet<T>, span: SpanOf<'_, T>) -> Sql {
    let split = |set: &RangeSet<T>| {
        let (mut values, mut ranges) = (Vec::new(), Vec::new());
        for (start, end) in set.ranges() {
            match span(start, end) {
                Span::Values(few) => values.extend(few),
                Span::Ends(ends) => ranges.push(join(
                    Binding::And,
                    ends.iter().map(|(op, value)| atom(format!("{name} {op} {value}"))).collect(),
                )),
            }
        }
        (values, ranges)
    };
    let list = |values: &[String], equal: &str, among: &str| match values {
        [one] => atom(format!("{name} {equal} {one}")),
        many => atom(format!("{name} {among} ({})", many.join(", "))),
    };
    match (split(set), split(&set.complement())) {
        ((_, ranges), (excluded, others)) if others.is_empty() && !ranges.is_empty() => list(&excluded, "!=", "NOT IN"),
        ((values, ranges), _) => join(
            Binding::Or,
            (!values.is_empty()).then(|| list(&values, "=", "IN")).into_iter().chain(ranges).collect(),
        ),
    }
}

fn key_literal(value: i256, domain: Domain) -> String {
    match (format_key(value, domain), domain) {
        (text, Domain::Boolean) => text.to_uppercase(),
        (text, Domain::Temporal(Clock::Instant, NANOS_PER_DAY)) => format!("DATE '{text}'"),
        (text, Domain::Temporal(Clock::Instant, _)) => format!("TIMESTAMP '{text}'"),
        (text, Domain::Temporal(Clock::TimeOfDay, _)) => format!("TIME '{text}'"),
        (text, Domain::Temporal(..)) => format!("'{text}'"),
        // More zeros than any column has would hide the number.
        (text, Domain::Decimal { scale: 38.. }) => text.trim_end_matches('0').trim_end_matches('.').into(),
        (text, _) if text.ends_with(char::is_alphabetic) => format!("'{text}'"),
        (text, _) => text,
    }
}

fn key_span(domain: Domain, start: Option<&i256>, end: Option<&i256>) -> Span {
    let literal = |value| key_literal(value, domain);
    // A flip is written as itself or as the key before it, whichever is shorter: that is the one that was typed.
    let end_at = |flip: i256, inclusive_op, exclusive_op, tie_is_before: bool| {
        let (at, before) = (literal(flip), literal(flip - i256::ONE));
        let past_nan = domain == Domain::Real && flip > key(i128::from(Width::Double.nan()) << REAL_GAP);
        let in_gap = domain == Domain::Real && flip.as_i128() & ((1 << REAL_GAP) - 1) != 0;
        let use_before =
            past_nan || in_gap || domain != Domain::Real && (before.len(), !tie_is_before) < (at.len(), true);
        if use_before { (exclusive_op, before) } else { (inclusive_op, at) }
    };
    match (start.copied(), end.copied(), domain) {
        (start, _, Domain::Boolean)
            if start.is_none() != end.is_none() && start.or(end.copied()) == Some(i256::ONE) =>
        {
            Span::Values(vec![literal(start.unwrap_or_default())])
        }
        (Some(start), Some(end), _) if end - start <= key(3) => {
            Span::Values((0..(end - start).as_i128()).map(|step| literal(start + key(step))).collect())
        }
        (start, end, _) => Span::Ends(
            start
                .map(|flip| end_at(flip, ">=", ">", false))
                .into_iter()
                .chain(end.map(|flip| end_at(flip, "<", "<=", true)))
                .collect(),
        ),
    }
}

fn bytes_literal(bytes: &[u8]) -> String {
    match str::from_utf8(bytes) {
        Ok(text) if !text.contains(char::is_control) => format!("'{}'", text.replace('\'', "''")),
        _ => format!("X'{}'", bytes.iter().map(|byte| format!("{byte:02x}")).collect::<String>()),
    }
}

fn bytes_span(start: Option<&Vec<u8>>, end: Option<&Vec<u8>>) -> Span {
    let literal = bytes_literal;
    let end_at = |flip: &[u8], at, after| {
        flip.strip_suffix(&[0]).map_or_else(|| (at, literal(flip)), |before| (after, literal(before)))
    };
    match single_value(start, end) {
        Some(value) => Span::Values(vec![literal(value)]),
        None => Span::Ends(
            start
                .map(|flip| end_at(flip, ">=", ">"))
                .into_iter()
                .chain(end.map(|flip| end_at(flip, "<", "<=")))
                .collect(),
        ),
    }
}
