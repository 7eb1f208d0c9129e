//! The tokens of a filter, from `sqlparser`'s tokenizer, each with its place in the text.

use std::fmt::Display;
use std::ops::Range;
use std::sync::Arc;

use sqlparser::dialect::Dialect;
use sqlparser::keywords::Keyword;
use sqlparser::tokenizer::{Location, Token, Tokenizer};

use super::excerpt::{error_at, too_large};
use super::expr::Place;
use super::slips::unquoted_date;
use super::value::Value;
use crate::error::{Error, ErrorKind, Result};

/// Standard SQL: `"` and `` ` `` quote names, a backslash is an ordinary character, and names are in any script.
#[derive(Debug)]
struct FilterDialect;

impl Dialect for FilterDialect {
    fn is_identifier_start(&self, character: char) -> bool {
        starts_name(character)
    }

    fn is_identifier_part(&self, character: char) -> bool {
        continues_name(character)
    }
}

pub(super) fn starts_name(character: char) -> bool {
    character.is_alphabetic() || character == '_'
}

pub(super) fn continues_name(character: char) -> bool {
    let combining_accent = ('\u{300}'..='\u{36f}').contains(&character);
    character.is_alphanumeric() || character == '_' || combining_accent
}

/// A cursor over tokens, without spaces and comments.
pub(super) struct Tokens {
    sql: Arc<str>,
    /// In reverse, so that the next token is the last.
    ahead: Vec<(Token, Range<usize>)>,
    taken_to: usize,
}

impl Tokens {
    pub fn new(sql: &str) -> Result<Self> {
        let mut offsets = Offsets { sql, location: Location::new(1, 1), offset: 0 };
        let mut spanned = Vec::new();
        if Tokenizer::new(&FilterDialect, sql).tokenize_with_location_into_buf(&mut spanned).is_err() {
            let start = spanned.last().map_or(0, |token| offsets.advance_to(token.span.end));
            let cause = match sql[start..].chars().next() {
                Some('\'' | '"' | '`' | 'x' | 'X') => "a quote that is never closed",
                Some('/') => "a comment that is never closed",
                _ => "text that is not SQL",
            };
            return Err(error_at(ErrorKind::InvalidFilter, format!("the SQL has {cause}"), sql, start..sql.len()));
        }
        let mut ahead: Vec<_> = (spanned.into_iter())
            .filter(|spanned| !matches!(spanned.token, Token::Whitespace(_)))
            .map(|spanned| {
                (spanned.token, offsets.advance_to(spanned.span.start)..offsets.advance_to(spanned.span.end))
            })
            .collect();
        ahead.reverse();
        Ok(Self { sql: sql.into(), ahead, taken_to: 0 })
    }

    pub fn peek(&self) -> &Token {
        self.peek_past(0)
    }

    pub fn peek_past(&self, skipped: usize) -> &Token {
        static END: Token = Token::EOF;
        self.ahead.iter().nth_back(skipped).map_or(&END, |(token, _)| token)
    }

    /// `NoKeyword` for a quoted name and for anything but a word.
    pub fn keyword(&self) -> Keyword {
        match self.peek() {
            Token::Word(word) => word.keyword,
            _ => Keyword::NoKeyword,
        }
    }

    /// Whether the next tokens are these words.
    pub fn has_keywords(&self, keywords: &[Keyword]) -> bool {
        let is_at = |(skipped, keyword): (usize, &Keyword)| matches!(self.peek_past(skipped), Token::Word(word) if word.keyword == *keyword);
        keywords.iter().enumerate().all(is_at)
    }

    /// The next token as it was typed.
    pub fn text(&self) -> &str {
        &self.sql[self.bytes()]
    }

    /// Fails if the next tokens spell a date without quotes.
    pub fn refuse_unquoted_date(&self) -> Result<()> {
        let start = self.bytes().start;
        let number = matches!(self.peek(), Token::Number(..)).then(|| &self.sql[start..]);
        let Some(date) = number.and_then(unquoted_date) else { return Ok(()) };
        let example = if date.find('-') == Some(4) { date } else { "2026-03-01" };
        let message =
            format!("a date needs quotes, as in '{example}'. To subtract or divide, put spaces around the signs");
        Err(error_at(ErrorKind::InvalidFilter, message, &self.sql, start..start + date.len()))
    }

    /// Where the next token stands, or just past the last one.
    pub fn bytes(&self) -> Range<usize> {
        self.ahead.last().map_or(self.taken_to..self.taken_to, |(_, bytes)| bytes.clone())
    }

    pub fn take(&mut self) -> Token {
        let Some((token, bytes)) = self.ahead.pop() else { return Token::EOF };
        self.taken_to = bytes.end;
        token
    }

    pub fn skip(&mut self, count: usize) {
        (0..count).for_each(|_| drop(self.take()));
    }

    pub fn take_if(&mut self, token: &Token) -> bool {
        self.peek() == token && self.take() == *token
    }

    /// Any word, without its quotes.
    pub fn take_word(&mut self, description: &str) -> Result<String> {
        let Token::Word(word) = self.peek() else { return Err(self.expected(description)) };
        let value = word.value.clone();
        self.take();
        Ok(value)
    }

    pub fn take_keyword(&mut self, keyword: Keyword) -> bool {
        self.keyword() == keyword && self.take() != Token::EOF
    }

    pub fn expect(&mut self, token: &Token, description: &str) -> Result<()> {
        if self.take_if(token) { Ok(()) } else { Err(self.expected(description)) }
    }

    pub fn expect_keyword(&mut self, keyword: Keyword, description: &str) -> Result<()> {
        if self.take_keyword(keyword) { Ok(()) } else { Err(self.expected(description)) }
    }

    /// From `start` to the end of the last token taken.
    pub fn place_from(&self, start: usize) -> Place {
        Place { sql: self.sql.clone(), bytes: start..self.taken_to }
    }

    pub fn expected(&self, description: &str) -> Error {
        match self.peek() {
            Token::EOF => self.error(format!("the SQL ends where it needs {description}")),
            Token::Overlap => self.error("a filter joins conditions with AND and OR"),
            _ => self.error(format!("the SQL needs {description} here")),
        }
    }

    pub fn too_large(&self) -> Error {
        error_at(ErrorKind::LimitExceeded, too_large(), &self.sql, self.bytes())
    }

    /// An error that points at the next token.
    pub fn error(&self, message: impl Display) -> Error {
        error_at(ErrorKind::InvalidFilter, message, &self.sql, self.bytes())
    }
}

/// Turns rising lines and columns into byte offsets, in one pass over the text.
struct Offsets<'a> {
    sql: &'a str,
    location: Location,
    offset: usize,
}

impl Offsets<'_> {
    fn advance_to(&mut self, target: Location) -> usize {
        let mut characters = self.sql[self.offset..].chars();
        while self.location < target
            && let Some(character) = characters.next()
        {
            self.offset += character.len_utf8();
            self.location = match character {
                '\n' => Location::new(self.location.line + 1, 1),
                _ => Location::new(self.location.line, self.location.column + 1),
            };
        }
        self.offset
    }
}

/// The number with digits on both sides of any point, or `None` if `unsigned` is not a number.
pub(super) fn plain_number(negative: bool, unsigned: &str) -> Option<Value> {
    let digits = |text: &str| text.bytes().all(|byte| byte.is_ascii_digit());
    let (mantissa, exponent) = unsigned.split_at(unsigned.find(['e', 'E']).unwrap_or(unsigned.len()));
    let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
    let power = exponent.get(1..).map(|power| power.strip_prefix(['+', '-']).unwrap_or(power));
    let valid = digits(whole)
        && digits(fraction)
        && whole.len() + fraction.len() > 0
        && power.is_none_or(|power| !power.is_empty() && digits(power));
    let sign = if negative { "-" } else { "" };
    let leading = if whole.is_empty() { "0" } else { "" };
    let trailing = if mantissa.ends_with('.') { "0" } else { "" };
    valid.then(|| Value::Number([sign, leading, mantissa, trailing, exponent].concat()))
}
