//! The grammar of conditions and literals.
//!
//! `sqlparser` cuts the text into tokens. Its expression parser is not used: that builds one level of tree for each
//! `OR`, so a long filter would overflow the stack. This one reads a chain in a loop, and never goes back.

use std::str::FromStr;

use sqlparser::keywords::Keyword;
use sqlparser::tokenizer::Token;

use super::expr::{Expr, Op, Operand, Term};
use super::literal::Literal;
use super::tokens::{Tokens, plain_number};
use super::tree::{Connective, Filter};
use super::value::Value;
use crate::error::{Error, ErrorKind, Result};
use crate::limits::Limits;

impl Filter {
    /// Parses SQL whose placeholders stand for `params`: either `?` for each in turn, or `$1`, `$2`…
    ///
    /// A [list](Literal::list) is one parameter, as in `id IN ?`.
    ///
    /// ```
    /// use unionscan::{Filter, Limits};
    ///
    /// let filter = Filter::parse_with("name = ? AND age > ?", &["O'Hara".into(), 30.into()], &Limits::new())?;
    /// assert_eq!(filter.to_string(), "name = 'O''Hara' AND age > 30");
    /// # Ok::<(), unionscan::Error>(())
    /// ```
    pub fn parse_with(sql: &str, params: &[Literal], limits: &Limits) -> Result<Self> {
        parse(sql, params, limits)
    }
}

impl FromStr for Filter {
    type Err = Error;

    fn from_str(sql: &str) -> Result<Self> {
        Self::parse_with(sql, &[], &Limits::default())
    }
}

fn parse(sql: &str, params: &[Literal], limits: &Limits) -> Result<Filter> {
    let mut parser = Parser::new(sql, params, limits)?;
    let filter = parser.condition()?;
    parser.tokens.expect(&Token::EOF, &successors(&filter, "nothing more"))?;
    let used = parser.used.iter().filter(|&&used| used).count();
    if used < params.len() {
        let message = format!("the filter's placeholders use {used} of the {} parameters given", params.len());
        return Err(Error::new(ErrorKind::InvalidFilter, message));
    }
    Ok(filter)
}

pub(super) struct Parser<'a> {
    pub tokens: Tokens,
    /// How many operands enclose the next token.
    pub nesting: usize,
    limits: &'a Limits,
    params: &'a [Literal],
    used: Vec<bool>,
    placeholders: Option<Placeholders>,
}

#[derive(Clone, Copy)]
enum Placeholders {
    InTurn { next: usize },
    Numbered,
}

/// What has been read so far inside one pair of parentheses, or outside all.
#[derive(Default)]
struct Group {
    alternatives: Option<Filter>,
    conjuncts: Option<Filter>,
    /// The `NOT`s before the condition that is being read.
    negations: usize,
}

impl Group {
    fn is_empty(&self) -> bool {
        self.alternatives.is_none() && self.conjuncts.is_none() && self.negations == 0
    }
}

impl<'a> Parser<'a> {
    pub fn new(sql: &str, params: &'a [Literal], limits: &'a Limits) -> Result<Self> {
        let (tokens, used) = (Tokens::new(sql)?, vec![false; params.len()]);
        Ok(Self { tokens, nesting: 0, limits, params, used, placeholders: None })
    }

    /// Reads up to the first token that cannot continue it.
    pub fn condition(&mut self) -> Result<Filter> {
        // Each with the place of its opening parenthesis.
        let mut enclosing = Vec::new();
        let mut group = Group::default();
        loop {
            if self.tokens.take_keyword(Keyword::NOT) {
                group.negations += 1;
                self.limits.check_filter_depth(group.negations)?;
                continue;
            }
            if *self.tokens.peek() == Token::LParen {
                enclosing.push((std::mem::take(&mut group), self.tokens.bytes().start));
                self.tokens.take();
                continue;
            }
            let mut condition = Filter::leaf(Expr::Truth(self.operand()?));
            // Parentheses that add nothing to the tree still count as nesting, unless they only group a chain.
            let mut wrappings = 0;
            loop {
                wrappings = if group.is_empty() { self.limits.check_filter_depth(wrappings + 1)? } else { 0 };
                condition = self.completed(condition, &mut group)?;
                if self.tokens.take_keyword(Keyword::AND) {
                    group.conjuncts = Some(condition);
                    break;
                }
                condition = self.append(group.alternatives.take(), condition, Connective::Or)?;
                if self.tokens.take_keyword(Keyword::OR) {
                    group.alternatives = Some(condition);
                    break;
                }
                let Some((outer, start)) = enclosing.pop() else { return Ok(condition) };
                group = outer;
                condition = self.closed(condition, start)?;
            }
        }
    }

    /// With what follows it, the `NOT`s before it, and the group's earlier conjuncts.
    fn completed(&mut self, condition: Filter, group: &mut Group) -> Result<Filter> {
        let condition = self.suffixes(condition)?;
        let condition = (0..std::mem::take(&mut group.negations)).fold(condition, |inner, _| !inner);
        self.append(group.conjuncts.take(), condition, Connective::And)
    }

    /// Reads the parenthesis that closes the one at `start`. What they enclose may turn out to begin an operand or a tuple.
    fn closed(&mut self, inner: Filter, start: usize) -> Result<Filter> {
        if self.tokens.take_if(&Token::Comma) {
            let first = self.as_operand(inner, start)?;
            return self.tuple_in(first);
        }
        self.tokens.expect(&Token::RParen, &successors(&inner, "a closing parenthesis"))?;
        let is_tested = [&[Keyword::IS][..], &[Keyword::IS, Keyword::NOT]].iter().any(|is| {
            [Keyword::NULL, Keyword::DISTINCT].iter().any(|&test| self.tokens.has_keywords(&[is, &[test][..]].concat()))
        });
        let is_compared = operator(self.tokens.peek()).is_some()
            || matches!(self.tokens.keyword(), Keyword::IN | Keyword::NOT | Keyword::BETWEEN);
        if !self.operand_goes_on() && !is_tested && !is_compared {
            return Ok(inner);
        }
        let mut enclosed = self.as_operand(inner, start)?;
        if self.operand_goes_on() {
            enclosed.place = Some(self.tokens.place_from(start));
        }
        Ok(Filter::leaf(Expr::Truth(self.operand_from(enclosed)?)))
    }

    /// `(a, b) IN ((1, 2), …)` is `a = 1 AND b = 2 OR …`, except that NULL counts as a value. The first comma has been
    /// read.
    fn tuple_in(&mut self, first: Operand) -> Result<Filter> {
        let subjects = [vec![first], self.values_to_close()?].concat();
        let negated = self.tokens.take_keyword(Keyword::NOT);
        self.tokens.expect_keyword(Keyword::IN, "IN")?;
        self.tokens.expect(&Token::LParen, "a list of tuples in parentheses")?;
        let mut alternatives = None;
        loop {
            self.tokens.expect(&Token::LParen, "a tuple in parentheses")?;
            let values = self.values_to_close()?;
            if values.len() != subjects.len() {
                let message = format!("this tuple has {} values, and needs {}", values.len(), subjects.len());
                return Err(values[0].error(ErrorKind::InvalidFilter, message));
            }
            let is_equal = |(subject, value): (&Operand, _)| !Filter::leaf(Expr::Distinct(subject.clone(), value));
            let all_equal = subjects.iter().zip(values).map(is_equal).reduce(Filter::and).expect("a tuple has values");
            let chain = self.append(alternatives, all_equal, Connective::Or)?;
            if !self.tokens.take_if(&Token::Comma) {
                self.tokens.expect(&Token::RParen, "a comma or a closing parenthesis")?;
                return Ok(if negated { !chain } else { chain });
            }
            alternatives = Some(chain);
        }
    }

    fn append(&self, chain: Option<Filter>, term: Filter, connective: Connective) -> Result<Filter> {
        let chain = match chain {
            Some(chain) => chain.join(term, connective),
            None => term,
        };
        self.limits.check_filter_depth(chain.depth())?;
        Ok(chain)
    }

    /// Reads what follows an operand or a closing parenthesis, up to the next `AND` or `OR`.
    fn suffixes(&mut self, mut condition: Filter) -> Result<Filter> {
        if let Expr::Truth(left) = &*condition.expr
            && let Some(comparison) = self.comparison(left)?
        {
            condition = comparison;
        }
        while self.tokens.take_keyword(Keyword::IS) {
            let negated = self.tokens.take_keyword(Keyword::NOT);
            let test = self.test(condition)?;
            condition = if negated { !test } else { test };
            self.limits.check_filter_depth(condition.depth())?;
        }
        Ok(condition)
    }

    /// What follows `IS` or `IS NOT`.
    fn test(&mut self, subject: Filter) -> Result<Filter> {
        if self.tokens.take_keyword(Keyword::TRUE) {
            return Ok(subject.is_true());
        }
        if self.tokens.take_keyword(Keyword::FALSE) {
            return Ok(subject.is_false());
        }
        let Expr::Truth(left) = &*subject.expr else {
            return Err(self.tokens.expected("TRUE or FALSE"));
        };
        if self.tokens.take_keyword(Keyword::NULL) {
            return Ok(Filter::leaf(Expr::IsNull(left.clone())));
        }
        self.tokens.expect_keyword(Keyword::DISTINCT, "NULL, TRUE, FALSE or DISTINCT FROM")?;
        self.tokens.expect_keyword(Keyword::FROM, "FROM")?;
        Ok(Filter::leaf(Expr::Distinct(left.clone(), self.operand()?)))
    }

    fn comparison(&mut self, left: &Operand) -> Result<Option<Filter>> {
        if let Some(op) = operator(self.tokens.peek()) {
            self.tokens.take();
            return self.quantified(left, op).map(Some);
        }
        let negated = self.tokens.take_keyword(Keyword::NOT);
        let comparison = if self.tokens.take_keyword(Keyword::BETWEEN) {
            let low = self.compare(left, Op::GtEq)?;
            self.tokens.expect_keyword(Keyword::AND, "the AND of its BETWEEN")?;
            low.and(self.compare(left, Op::LtEq)?)
        } else if self.tokens.take_keyword(Keyword::IN) {
            Filter::is_in(left.clone(), self.list()?)
        } else if self.tokens.take_keyword(Keyword::LIKE) {
            self.like(left, false)?
        } else if self.tokens.take_keyword(Keyword::ILIKE) {
            self.like(left, true)?
        } else if negated {
            return Err(self.tokens.expected("BETWEEN, IN, LIKE or ILIKE"));
        } else {
            return Ok(None);
        };
        Ok(Some(if negated { !comparison } else { comparison }))
    }

    fn compare(&mut self, left: &Operand, op: Op) -> Result<Filter> {
        Ok(Filter::leaf(Expr::Compare(left.clone(), op, self.operand()?)))
    }

    /// Like [`Parser::compare`], also with `ANY(list)` or `ALL(list)`.
    fn quantified(&mut self, left: &Operand, op: Op) -> Result<Filter> {
        let quantifier = self.tokens.keyword();
        if !matches!(quantifier, Keyword::ANY | Keyword::SOME | Keyword::ALL)
            || *self.tokens.peek_past(1) != Token::LParen
        {
            return self.compare(left, op);
        }
        self.tokens.skip(2);
        let list = self.list_item()?;
        self.tokens.expect(&Token::RParen, "a closing parenthesis")?;
        let is_all = quantifier == Keyword::ALL;
        let any = Filter::any(left.clone(), if is_all { op.negated() } else { op }, list);
        Ok(if is_all { !any } else { any })
    }

    fn list(&mut self) -> Result<Vec<Operand>> {
        if matches!(self.tokens.peek(), Token::Placeholder(_)) {
            let parameter = self.list_item()?;
            return match parameter.term {
                Term::Literal(Value::List(_)) => Ok(vec![parameter]),
                _ => Err(parameter.error(ErrorKind::InvalidFilter, "IN needs a list, and this parameter is one value")),
            };
        }
        self.tokens.expect(&Token::LParen, "a list in parentheses")?;
        let mut values = vec![self.list_item()?];
        while self.tokens.take_if(&Token::Comma) {
            values.push(self.list_item()?);
        }
        self.tokens.expect(&Token::RParen, "a comma or a closing parenthesis")?;
        Ok(values)
    }

    /// An operand, or a parameter that is a list.
    fn list_item(&mut self) -> Result<Operand> {
        if !matches!(self.tokens.peek(), Token::Placeholder(_)) {
            return self.operand();
        }
        let (start, value) = (self.tokens.bytes().start, self.parameter()?);
        self.tokens.take();
        let is_list = matches!(value, Value::List(_));
        let parameter = Operand { term: Term::Literal(value), place: Some(self.tokens.place_from(start)) };
        if is_list { Ok(parameter) } else { self.operand_from(parameter) }
    }

    fn like(&mut self, value: &Operand, ignore_case: bool) -> Result<Filter> {
        let pattern = self.operand()?;
        let mut escape = None;
        if self.tokens.take_keyword(Keyword::ESCAPE) {
            let operand = self.operand()?;
            match &operand.term {
                Term::Literal(Value::Text(text)) if text.chars().count() == 1 => escape = text.chars().next(),
                _ => return Err(operand.error(ErrorKind::InvalidFilter, "ESCAPE takes one character in single quotes")),
            }
        }
        Ok(Filter::leaf(Expr::Like { value: value.clone(), pattern, escape, ignore_case }))
    }

    pub fn literal(&mut self) -> Result<Option<Value>> {
        // A sign or a type's name comes before the token that holds the value.
        let (value, length) = match (self.tokens.peek(), self.tokens.peek_past(1)) {
            (Token::Number(digits, false), _) => (plain_number(false, digits), 1),
            (Token::Plus, Token::Number(digits, false)) => (plain_number(false, digits), 2),
            (Token::Minus, Token::Number(digits, false)) => (plain_number(true, digits), 2),
            (Token::SingleQuotedString(text), _) => (Some(Value::Text(text.clone())), 1),
            (Token::HexStringLiteral(_), _) => (Some(self.bytes()?), 1),
            (Token::Placeholder(_), _) => (Some(self.parameter()?), 1),
            (Token::Word(word), following) => match (word.keyword, following) {
                (_, Token::Period) => (None, 0),
                (Keyword::NULL, _) => (Some(Value::Null), 1),
                (Keyword::TRUE, _) => (Some(Value::Boolean(true)), 1),
                (Keyword::FALSE, _) => (Some(Value::Boolean(false)), 1),
                (Keyword::DATE, Token::SingleQuotedString(text)) => (Some(Value::Date(text.clone())), 2),
                (Keyword::TIME, Token::SingleQuotedString(text)) => (Some(Value::Time(text.clone())), 2),
                (Keyword::TIMESTAMP, Token::SingleQuotedString(text)) => (Some(Value::Timestamp(text.clone())), 2),
                _ => (None, 0),
            },
            _ => (None, 0),
        };
        if value.is_some() {
            self.tokens.skip(length);
        }
        Ok(value)
    }

    /// Reads the text as typed, since the tokenizer also takes `0x1f`, which may be meant as a number, and escapes.
    fn bytes(&self) -> Result<Value> {
        let byte = |pair: &[u8]| match pair {
            &[high, low] => Some((char::from(high).to_digit(16)? * 16 + char::from(low).to_digit(16)?) as u8),
            _ => None,
        };
        let digits = self.tokens.text()[1..].strip_prefix('\'').and_then(|rest| rest.strip_suffix('\''));
        let bytes = digits.and_then(|digits| digits.as_bytes().chunks(2).map(byte).collect());
        bytes.map(Value::Bytes).ok_or_else(|| self.tokens.error("bytes are written as pairs of hex digits: X'00ff'"))
    }

    fn parameter(&mut self) -> Result<Value> {
        let text = self.tokens.text();
        let number = text.strip_prefix('$').and_then(|digits| digits.parse::<usize>().ok()?.checked_sub(1));
        let (index, placeholders) = match (text, number, self.placeholders) {
            ("?", _, None) => (0, Placeholders::InTurn { next: 1 }),
            ("?", _, Some(Placeholders::InTurn { next })) => (next, Placeholders::InTurn { next: next + 1 }),
            (_, Some(index), None | Some(Placeholders::Numbered)) => (index, Placeholders::Numbered),
            _ => return Err(self.tokens.error("a filter's placeholders are either all ? or all of $1, $2 and so on")),
        };
        let Some(param) = self.params.get(index) else {
            let given = self.params.len();
            return Err(self.tokens.error(format!("this placeholder needs parameter {}, of {given} given", index + 1)));
        };
        self.placeholders = Some(placeholders);
        self.used[index] = true;
        Ok(param.0.clone())
    }
}

fn operator(token: &Token) -> Option<Op> {
    match token {
        Token::Eq | Token::DoubleEq => Some(Op::Eq),
        Token::Neq => Some(Op::NotEq),
        Token::Lt => Some(Op::Lt),
        Token::LtEq => Some(Op::LtEq),
        Token::Gt => Some(Op::Gt),
        Token::GtEq => Some(Op::GtEq),
        _ => None,
    }
}

/// What may follow `condition`, for a message.
fn successors(condition: &Filter, ending: &str) -> String {
    let comparison = if matches!(*condition.expr, Expr::Truth(_)) { "a comparison, " } else { "" };
    format!("{comparison}AND, OR or {ending}")
}
