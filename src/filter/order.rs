//! The terms of an `ORDER BY`.

use std::cmp::Ordering;

use sqlparser::keywords::Keyword;
use sqlparser::tokenizer::Token;

use super::expr::Operand;
use super::parser::Parser;
use crate::error::Result;
use crate::limits::Limits;

/// `expression [ASC | DESC] [NULLS FIRST | NULLS LAST]`
pub(crate) struct OrderTerm {
    pub operand: Operand,
    pub direction: Direction,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Direction {
    pub descending: bool,
    pub nulls_first: bool,
}

impl OrderTerm {
    /// One or more, with commas between them.
    pub fn parse_all(sql: &str, limits: &Limits) -> Result<Vec<Self>> {
        let (mut parser, mut terms) = (Parser::new(sql, &[], limits)?, Vec::new());
        loop {
            let (operand, tokens) = (parser.value()?, &mut parser.tokens);
            let descending = !tokens.take_keyword(Keyword::ASC) && tokens.take_keyword(Keyword::DESC);
            let places_nulls = tokens.take_keyword(Keyword::NULLS);
            let nulls_first = places_nulls && tokens.take_keyword(Keyword::FIRST);
            if places_nulls && !nulls_first {
                tokens.expect_keyword(Keyword::LAST, "FIRST or LAST")?;
            }
            terms.push(Self { operand, direction: Direction { descending, nulls_first } });
            if !tokens.take_if(&Token::Comma) {
                tokens.expect(&Token::EOF, "ASC, DESC, NULLS FIRST, NULLS LAST, a comma or nothing more")?;
                return Ok(terms);
            }
        }
    }
}

impl Direction {
    /// `Less` if `a` comes first. `None` is NULL.
    pub fn compare<T: Ord>(self, a: Option<T>, b: Option<T>) -> Ordering {
        match (a, b) {
            (Some(a), Some(b)) if self.descending => b.cmp(&a),
            (Some(a), Some(b)) => a.cmp(&b),
            (a, b) if self.nulls_first => a.is_some().cmp(&b.is_some()),
            (a, b) => a.is_none().cmp(&b.is_none()),
        }
    }
}
