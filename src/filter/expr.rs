//! The tree of a filter.

use std::ops::Range;
use std::sync::Arc;

use arrow::datatypes::DataType;

use super::value::{Value, ValueList};

/// Negated forms (`NOT IN`, `IS NOT NULL`…) are wrapped in `Not`, and `BETWEEN` is two comparisons.
/// `And` and `Or` are flat, so a long chain is not a deep tree.
#[derive(Clone, Debug)]
pub(crate) enum Expr {
    And(Vec<Expr>),
    Or(Vec<Expr>),
    Not(Box<Expr>),
    /// `IS TRUE` or `IS FALSE`, which are never UNKNOWN.
    Is(Box<Expr>, bool),
    /// A boolean alone.
    Truth(Operand),
    Compare(Operand, Op, Operand),
    /// `left op ANY(list)`
    Any(Operand, Op, Operand),
    Distinct(Operand, Operand),
    IsNull(Operand),
    In(Operand, Vec<Operand>),
    /// `pattern` must bind to a text literal or NULL.
    Like {
        value: Operand,
        pattern: Operand,
        escape: Option<char>,
        ignore_case: bool,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Op {
    Eq,
    NotEq,
    Lt,
    LtEq,
    Gt,
    GtEq,
}

#[derive(Clone, Debug)]
pub(crate) struct Operand {
    pub term: Term,
    pub place: Option<Place>,
}

#[derive(Clone, Debug)]
pub(crate) enum Term {
    /// The identifiers between the dots, unquoted.
    Column(Vec<String>),
    Literal(Value),
    Computed(Arc<Computation>),
}

#[derive(Debug)]
pub(crate) struct Computation {
    pub form: Form,
    pub operands: Vec<Operand>,
    size: Size,
}

#[derive(Clone, Debug)]
pub(crate) enum Form {
    Call(String),
    Infix(Infix),
    Negate,
    Cast {
        to: DataType,
        or_null: bool,
    },
    /// `list[i]` or `map[key]`
    Subscript,
    Field(String),
    /// The operands are each condition with its value, and lastly the `ELSE`.
    Case,
    /// A condition as a boolean value. It has no operands but its own.
    Condition(Arc<Expr>),
    /// Stands for an expression that is past the limits, so that no tree grows without bound. It cannot be bound.
    TooLarge,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Infix {
    Concat,
    Add,
    Subtract,
    Multiply,
    Divide,
    Remainder,
    AtTimeZone,
}

/// Where in the SQL text something stands.
#[derive(Clone, Debug)]
pub(crate) struct Place {
    pub sql: Arc<str>,
    pub bytes: Range<usize>,
}

/// A part that is shared, as the subject of a `BETWEEN` is, counts each time that it is met.
#[derive(Clone, Copy, Debug, Default)]
struct Size {
    depth: usize,
    parts: usize,
}

/// The most that one expression may have.
pub(crate) const MOST_LEVELS: usize = 200;
pub(crate) const MOST_PARTS: usize = 1_000_000;

impl Size {
    fn above(sizes: impl IntoIterator<Item = Self>) -> Self {
        let add = |whole: Self, part: Self| Self {
            depth: whole.depth.max(part.depth + 1),
            parts: whole.parts.saturating_add(part.parts),
        };
        sizes.into_iter().fold(Self { depth: 0, parts: 1 }, add)
    }
}

impl Op {
    /// The operator that gives the same answer with its sides swapped.
    pub fn flipped(self) -> Self {
        match self {
            Self::Lt => Self::Gt,
            Self::LtEq => Self::GtEq,
            Self::Gt => Self::Lt,
            Self::GtEq => Self::LtEq,
            same => same,
        }
    }

    /// Sound because the order is total: NaN has a place in it.
    pub fn negated(self) -> Self {
        match self {
            Self::Eq => Self::NotEq,
            Self::NotEq => Self::Eq,
            Self::Lt => Self::GtEq,
            Self::LtEq => Self::Gt,
            Self::Gt => Self::LtEq,
            Self::GtEq => Self::Lt,
        }
    }
}

impl Infix {
    /// The higher binds the tighter.
    pub fn precedence(self) -> u8 {
        match self {
            Self::Concat => 1,
            Self::Add | Self::Subtract => 2,
            Self::Multiply | Self::Divide | Self::Remainder => 3,
            Self::AtTimeZone => 4,
        }
    }

    pub fn symbol(self) -> &'static str {
        match self {
            Self::Concat => "||",
            Self::Add => "+",
            Self::Subtract => "-",
            Self::Multiply => "*",
            Self::Divide => "/",
            Self::Remainder => "%",
            Self::AtTimeZone => "AT TIME ZONE",
        }
    }
}

impl Expr {
    /// Its own, without those of the conditions below it.
    fn operands(&self) -> impl DoubleEndedIterator<Item = &Operand> {
        let (first, others) = match self {
            Self::And(_) | Self::Or(_) | Self::Not(_) | Self::Is(..) => (None, &[][..]),
            Self::Truth(operand) | Self::IsNull(operand) => (Some(operand), &[][..]),
            Self::Compare(left, _, right)
            | Self::Any(left, _, right)
            | Self::Distinct(left, right)
            | Self::Like { value: left, pattern: right, .. } => (Some(left), std::slice::from_ref(right)),
            Self::In(operand, list) => (Some(operand), &list[..]),
        };
        first.into_iter().chain(others)
    }

    pub(super) fn conditions(&self) -> &[Self] {
        match self {
            Self::And(parts) | Self::Or(parts) => parts,
            Self::Not(inner) | Self::Is(inner, _) => std::slice::from_ref(inner),
            _ => &[],
        }
    }

    fn size(&self) -> Size {
        Size::above(self.conditions().iter().map(Self::size).chain(self.operands().map(Operand::size)))
    }

    /// Calls `visit` on each operand, at any depth, in the order of its SQL.
    pub fn visit<'a>(&'a self, visit: &mut impl FnMut(&'a Operand)) {
        let mut pending = vec![self];
        while let Some(expr) = pending.pop() {
            pending.extend(expr.conditions().iter().rev());
            expr.operands().for_each(|operand| operand.visit(visit));
        }
    }

    /// The name of each column that it mentions, once.
    pub fn named_columns(&self) -> Vec<String> {
        let (mut names, mut seen) = (Vec::new(), foldhash::HashSet::default());
        self.visit(&mut |operand| names.extend(operand.column_name().filter(|name| seen.insert(name.clone()))));
        names
    }

    /// The long lists of values, in the order of its SQL.
    pub fn lists(&self) -> Vec<Arc<ValueList>> {
        let mut lists = Vec::new();
        self.visit(&mut |operand| {
            if let Term::Literal(Value::List(list)) = &operand.term {
                lists.push(list.clone());
            }
        });
        lists
    }
}

impl Operand {
    pub fn literal(value: Value) -> Self {
        Self { term: Term::Literal(value), place: None }
    }

    pub fn computed(form: Form, operands: Vec<Self>) -> Self {
        let size = match &form {
            // It is bound once for the rows where it is TRUE, and once for those where it is FALSE.
            Form::Condition(condition) => Size::above([condition.size(); 2]),
            // Each operand is both compared and returned.
            Form::Call(name) if name == "nullif" => {
                Size::above(operands.iter().flat_map(|operand| [operand.size(); 2]))
            }
            _ => Size::above(operands.iter().map(Self::size)),
        };
        let computation = if size.depth > MOST_LEVELS || size.parts > MOST_PARTS {
            Computation { form: Form::TooLarge, operands: Vec::new(), size: Size { depth: MOST_LEVELS, parts: 1 } }
        } else {
            Computation { form, operands, size }
        };
        Self { term: Term::Computed(Arc::new(computation)), place: None }
    }

    pub fn form(&self) -> Option<&Form> {
        if let Term::Computed(computation) = &self.term { Some(&computation.form) } else { None }
    }

    pub fn column_name(&self) -> Option<String> {
        if let Term::Column(parts) = &self.term { Some(parts.join(".")) } else { None }
    }

    fn size(&self) -> Size {
        if let Term::Computed(computation) = &self.term { computation.size } else { Size::above([]) }
    }

    /// Calls `visit` on itself and on each operand below it.
    pub fn visit<'a>(&'a self, visit: &mut impl FnMut(&'a Self)) {
        visit(self);
        let Term::Computed(computation) = &self.term else { return };
        if let Form::Condition(condition) = &computation.form {
            condition.visit(visit);
        }
        computation.operands.iter().for_each(|operand| operand.visit(visit));
    }
}
