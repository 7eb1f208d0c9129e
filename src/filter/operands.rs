//! The grammar of an operand: columns, literals, operators and functions.
//!
//! Unlike that of conditions it is recursive, up to the depth that an expression may have.

use sqlparser::keywords::Keyword;
use sqlparser::tokenizer::Token;

use super::expr::{Expr, Form, Infix, MOST_LEVELS, Op, Operand, Term};
use super::parser::Parser;
use super::tree::Filter;
use super::types::parse_sql_type;
use super::value::Value;
use crate::error::{ErrorKind, Result};

impl Parser<'_> {
    /// All that binds tighter than a comparison.
    pub(super) fn operand(&mut self) -> Result<Operand> {
        let first = self.signed()?;
        self.operators_after(first, 0)
    }

    /// The operand that begins with something in parentheses, which has been read.
    pub(super) fn operand_from(&mut self, enclosed: Operand) -> Result<Operand> {
        let first = self.postfixes(enclosed)?;
        self.operators_after(first, 0)
    }

    /// Whether the next token would make an operand longer.
    pub(super) fn operand_goes_on(&self) -> bool {
        self.infix().is_some() || matches!(self.tokens.peek(), Token::DoubleColon | Token::LBracket | Token::Period)
    }

    /// An operand, or a condition as a boolean value.
    pub(super) fn value(&mut self) -> Result<Operand> {
        let (start, condition) = (self.tokens.bytes().start, self.nested_condition()?);
        self.as_operand(condition, start)
    }

    pub(super) fn as_operand(&self, condition: Filter, start: usize) -> Result<Operand> {
        match &*condition.expr {
            Expr::Truth(operand) => Ok(operand.clone()),
            _ => self.computed(Form::Condition(condition.expr), Vec::new(), start),
        }
    }

    fn nested_condition(&mut self) -> Result<Filter> {
        self.nesting += 1;
        if self.nesting > MOST_LEVELS {
            return Err(self.tokens.too_large());
        }
        let condition = self.condition()?;
        self.nesting -= 1;
        Ok(condition)
    }

    /// It stands from `start` to the last token taken.
    fn computed(&self, form: Form, operands: Vec<Operand>, start: usize) -> Result<Operand> {
        let operand = Operand { place: Some(self.tokens.place_from(start)), ..Operand::computed(form, operands) };
        if matches!(operand.form(), Some(Form::TooLarge)) { Err(operand.too_large()) } else { Ok(operand) }
    }

    fn infix(&self) -> Option<Infix> {
        Some(match self.tokens.peek() {
            Token::StringConcat => Infix::Concat,
            Token::Plus => Infix::Add,
            Token::Minus => Infix::Subtract,
            Token::Mul => Infix::Multiply,
            Token::Div => Infix::Divide,
            Token::Mod => Infix::Remainder,
            _ if self.tokens.has_keywords(&[Keyword::AT, Keyword::TIME, Keyword::ZONE]) => Infix::AtTimeZone,
            _ => return None,
        })
    }

    /// Takes the operators that bind tighter than `floor`.
    fn operators_after(&mut self, mut left: Operand, floor: u8) -> Result<Operand> {
        while let Some(infix) = self.infix().filter(|infix| infix.precedence() > floor) {
            self.tokens.skip(infix.symbol().split(' ').count());
            let right = self.signed()?;
            let right = self.operators_after(right, infix.precedence())?;
            let start = start_of(&left);
            left = self.computed(Form::Infix(infix), vec![left, right], start)?;
        }
        Ok(left)
    }

    fn signed(&mut self) -> Result<Operand> {
        let mut minuses = Vec::new();
        // The sign just before a number is a part of that literal.
        while matches!(self.tokens.peek(), Token::Plus | Token::Minus)
            && !matches!(self.tokens.peek_past(1), Token::Number(..))
        {
            let start = self.tokens.bytes().start;
            minuses.extend((self.tokens.take() == Token::Minus).then_some(start));
        }
        let primary = self.primary()?;
        let operand = self.postfixes(primary)?;
        minuses.into_iter().try_rfold(operand, |operand, start| self.computed(Form::Negate, vec![operand], start))
    }

    fn postfixes(&mut self, mut operand: Operand) -> Result<Operand> {
        let start = start_of(&operand);
        loop {
            operand = if self.tokens.take_if(&Token::DoubleColon) {
                self.cast_of(operand, false, start)?
            } else if self.tokens.take_if(&Token::LBracket) {
                let index = self.value()?;
                self.tokens.expect(&Token::RBracket, "a closing bracket")?;
                self.computed(Form::Subscript, vec![operand, index], start)?
            } else if self.tokens.take_if(&Token::Period) {
                let field = self.tokens.take_word("a field")?;
                self.computed(Form::Field(field), vec![operand], start)?
            } else {
                return Ok(operand);
            };
        }
    }

    fn primary(&mut self) -> Result<Operand> {
        let (start, keyword) = (self.tokens.bytes().start, self.tokens.keyword());
        let placed = |term, parser: &Self| Operand { term, place: Some(parser.tokens.place_from(start)) };
        self.tokens.refuse_unquoted_date()?;
        if let Some(value) = self.literal()? {
            let operand = placed(Term::Literal(value), self);
            return match operand.term {
                Term::Literal(Value::List(_)) => Err(operand.error(ErrorKind::InvalidFilter, LIST_OUT_OF_PLACE)),
                _ => Ok(operand),
            };
        }
        match (keyword, self.tokens.peek(), self.tokens.peek_past(1)) {
            (_, Token::LParen, _) => self.enclosed(),
            (Keyword::AND | Keyword::OR | Keyword::NOT, ..) => Err(self.tokens.expected("a column or a literal")),
            (Keyword::CASE, _, next) if starts_operand(next) => self.case(start),
            (Keyword::INTERVAL, _, next) if starts_operand(next) && !matches!(next, Token::Word(_)) => {
                self.interval(start)
            }
            (Keyword::TIMESTAMPTZ, _, Token::SingleQuotedString(_)) => {
                self.tokens.take();
                let text = self.primary()?;
                self.computed(Form::Cast { to: parse_sql_type("timestamptz")?, or_null: false }, vec![text], start)
            }
            (Keyword::CAST | Keyword::TRY_CAST, _, Token::LParen) => self.cast(keyword == Keyword::TRY_CAST, start),
            (Keyword::EXTRACT, _, Token::LParen) => self.extract(start),
            (_, Token::Word(_), Token::LParen) => self.call(start),
            _ => Ok(placed(Term::Column(self.column()?), self)),
        }
    }

    fn enclosed(&mut self) -> Result<Operand> {
        self.tokens.take();
        let value = self.value()?;
        self.tokens.expect(&Token::RParen, "a closing parenthesis")?;
        Ok(value)
    }

    fn column(&mut self) -> Result<Vec<String>> {
        let mut path = vec![self.tokens.take_word("a column or a literal")?];
        while self.tokens.take_if(&Token::Period) {
            path.push(self.tokens.take_word("a field")?);
        }
        Ok(path)
    }

    fn call(&mut self, start: usize) -> Result<Operand> {
        let name = self.tokens.take_word("a function")?;
        self.tokens.take();
        let arguments = if self.tokens.take_if(&Token::RParen) { Vec::new() } else { self.values_to_close()? };
        self.computed(Form::Call(name.to_lowercase()), arguments, start)
    }

    /// One or more, and the closing parenthesis.
    pub(super) fn values_to_close(&mut self) -> Result<Vec<Operand>> {
        let mut values = vec![self.value()?];
        while self.tokens.take_if(&Token::Comma) {
            values.push(self.value()?);
        }
        self.tokens.expect(&Token::RParen, "a comma or a closing parenthesis")?;
        Ok(values)
    }

    fn cast(&mut self, or_null: bool, start: usize) -> Result<Operand> {
        self.tokens.skip(2);
        let value = self.value()?;
        self.tokens.expect_keyword(Keyword::AS, "AS and a type")?;
        let cast = self.cast_of(value, or_null, start)?;
        self.tokens.expect(&Token::RParen, "a closing parenthesis")?;
        Ok(Operand { place: Some(self.tokens.place_from(start)), ..cast })
    }

    /// Reads the type.
    fn cast_of(&mut self, value: Operand, or_null: bool, start: usize) -> Result<Operand> {
        use Keyword::{PRECISION, TIME, WITH, WITHOUT, ZONE};
        let type_start = self.tokens.bytes().start;
        let name = self.tokens.take_word("a type")?;
        let name_end = self.tokens.place_from(type_start).bytes.end;
        let ending = [&[PRECISION][..], &[WITH, TIME, ZONE], &[WITHOUT, TIME, ZONE]];
        self.tokens.skip(ending.iter().find(|words| self.tokens.has_keywords(words)).map_or(0, |words| words.len()));
        let closing = match self.tokens.peek() {
            Token::LParen => Some(Token::RParen),
            Token::LBracket => Some(Token::RBracket),
            _ => None,
        };
        while closing.as_ref().is_some_and(|closing| ![closing, &Token::EOF].contains(&&self.tokens.take())) {}
        let place = self.tokens.place_from(type_start);
        let name = name + &place.sql[name_end..place.bytes.end];
        match (parse_sql_type(&name), &value.term) {
            (Ok(to), _) => self.computed(Form::Cast { to, or_null }, vec![value], start),
            (_, Term::Literal(Value::Text(text))) if name.eq_ignore_ascii_case("interval") && !or_null => {
                Ok(Operand { term: Term::Literal(Value::Interval(text.clone())), ..value })
            }
            (Err(error), _) => Err(Operand { place: Some(place), ..value }.error(ErrorKind::InvalidFilter, error)),
        }
    }

    /// `EXTRACT(year FROM x)` is `date_part('year', x)`.
    fn extract(&mut self, start: usize) -> Result<Operand> {
        self.tokens.skip(2);
        let part = match self.tokens.peek() {
            Token::SingleQuotedString(_) => self.primary()?,
            _ => Operand::literal(Value::Text(self.tokens.take_word("a part, such as year")?)),
        };
        self.tokens.expect_keyword(Keyword::FROM, "FROM")?;
        let value = self.value()?;
        self.tokens.expect(&Token::RParen, "a closing parenthesis")?;
        self.computed(Form::Call("date_part".into()), vec![part, value], start)
    }

    /// `INTERVAL '1 hour'`, `INTERVAL 1 HOUR`, `INTERVAL '1' HOUR` or `INTERVAL (n) HOUR`.
    fn interval(&mut self, start: usize) -> Result<Operand> {
        self.tokens.take();
        let count = self.primary()?;
        let literal = |text, parser: &Self| Operand {
            term: Term::Literal(Value::Interval(text)),
            place: Some(parser.tokens.place_from(start)),
        };
        if let Term::Literal(Value::Text(text)) = &count.term
            && text.trim().parse::<f64>().is_err()
        {
            return Ok(literal(text.clone(), self));
        }
        let unit = self.tokens.take_word("a unit, such as DAY")?.to_lowercase();
        match &count.term {
            Term::Literal(Value::Number(count) | Value::Text(count)) => Ok(literal(format!("{count} {unit}"), self)),
            _ => self.computed(Form::Infix(Infix::Multiply), vec![count, literal(format!("1 {unit}"), self)], start),
        }
    }

    /// `CASE x WHEN 1 …` is `CASE WHEN x = 1 …`.
    fn case(&mut self, start: usize) -> Result<Operand> {
        self.tokens.take();
        let subject = if self.tokens.keyword() == Keyword::WHEN { None } else { Some(self.value()?) };
        let mut operands = Vec::new();
        self.tokens.expect_keyword(Keyword::WHEN, "WHEN")?;
        loop {
            let (when_start, mut condition) = (self.tokens.bytes().start, self.value()?);
            if let Some(subject) = &subject {
                let is_equal = Filter::leaf(Expr::Compare(subject.clone(), Op::Eq, condition));
                condition = self.as_operand(is_equal, when_start)?;
            }
            self.tokens.expect_keyword(Keyword::THEN, "THEN")?;
            operands.extend([condition, self.value()?]);
            if !self.tokens.take_keyword(Keyword::WHEN) {
                break;
            }
        }
        let has_else = self.tokens.take_keyword(Keyword::ELSE);
        operands.push(if has_else { self.value()? } else { Operand::literal(Value::Null) });
        self.tokens.expect_keyword(Keyword::END, if has_else { "END" } else { "WHEN, ELSE or END" })?;
        self.computed(Form::Case, operands, start)
    }
}

pub(crate) const LIST_OUT_OF_PLACE: &str = "a list of values can only follow IN";

fn start_of(operand: &Operand) -> usize {
    operand.place.as_ref().map_or(0, |place| place.bytes.start)
}

/// `case` and `interval` are columns unless such a token follows them.
fn starts_operand(token: &Token) -> bool {
    use Keyword::{AND, AS, AT, BETWEEN, ELSE, END, ESCAPE, ILIKE, IN, IS, LIKE, NOT, OR, THEN};
    match token {
        Token::Word(word) => {
            ![AND, AS, AT, BETWEEN, ELSE, END, ESCAPE, ILIKE, IN, IS, LIKE, NOT, OR, THEN].contains(&word.keyword)
        }
        _ => matches!(token, Token::Number(..) | Token::SingleQuotedString(_) | Token::Placeholder(_) | Token::LParen),
    }
}
