//! An item of a selection, read as an expression.

use sqlparser::keywords::Keyword;
use sqlparser::tokenizer::Token;

use super::expr::{Operand, Term};
use super::parser::Parser;
use crate::error::Result;
use crate::limits::Limits;

/// `expression [AS name]`. It counts only where no column has the whole text for its name.
pub(crate) struct Selection {
    pub operand: Operand,
    pub alias: Option<String>,
}

impl Selection {
    pub fn parse(sql: &str) -> Result<Self> {
        let limits = Limits::new();
        let mut parser = Parser::new(sql, &[], &limits)?;
        let operand = parser.value()?;
        let has_alias = parser.tokens.take_keyword(Keyword::AS);
        let alias = has_alias.then(|| parser.tokens.take_word("a name")).transpose()?;
        parser
            .tokens
            .expect(&Token::EOF, if has_alias { "nothing more" } else { "an operator, AS or nothing more" })?;
        Ok(Self { operand, alias })
    }

    /// Whether text that names no column was probably meant to compute, going by what names seldom have.
    pub fn may_be_expression(text: &str) -> bool {
        text.contains(['(', '[', '+', '*', '/', '|', '\''])
            || [" as ", " - ", "::"].iter().any(|sign| text.to_lowercase().contains(sign))
    }

    /// The struct of `a.*`, which is empty for `*` alone.
    pub fn before_star(text: &str) -> Option<&str> {
        if text == "*" { Some("") } else { text.strip_suffix(".*").filter(|above| !above.is_empty()) }
    }

    /// Whether it is a literal alone, which is more likely the name of a column that is missing.
    pub fn is_lone_literal(&self) -> bool {
        self.alias.is_none() && matches!(self.operand.term, Term::Literal(_))
    }

    pub fn hyphenated_names(&self) -> Vec<String> {
        let mut names = Vec::new();
        self.operand.visit(&mut |operand| names.extend(operand.hyphenated_names().map(String::from)));
        names
    }

    pub fn named_columns(&self) -> Vec<String> {
        let mut names = Vec::new();
        self.operand.visit(&mut |operand| names.extend(operand.column_name()));
        names
    }
}
