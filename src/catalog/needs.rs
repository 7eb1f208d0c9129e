//! What one scan needs of the files, where a dataset needs everything.

use crate::filter::{Filter, OrderTerm, Selection};
use crate::predicate::names_the_clock;

#[derive(Clone)]
pub(crate) struct Needs {
    /// What chooses files by their paths.
    pub filter: Option<Filter>,
    /// What `now()` is in it.
    pub now: i64,
    /// A file has shown a column that is named like the clock, so that name cannot choose files.
    pub clock_is_hidden: bool,
    /// Whether it reads the columns that it does not name too.
    pub all_columns: bool,
    /// Whether folders that the filter rules out may stay unlisted.
    pub may_skip_folders: bool,
    named: Vec<Named>,
    /// What would make an expression a slip, if a column had such a name.
    hyphenated: Vec<String>,
}

/// A name in the filter or the order, or an item of the selection.
#[derive(Clone)]
struct Named {
    text: String,
    /// What it is if no column has that name.
    expression: Option<Expression>,
}

#[derive(Clone)]
struct Expression {
    columns: Vec<String>,
    /// Engines do call a column `a + 1`, but none calls it `a + 1 AS b` or `a.*`.
    is_no_name: bool,
}

impl Needs {
    pub fn new(filter: Option<Filter>, selected: &[String], all_columns: bool, now: i64) -> Self {
        let filtered = filter.iter().flat_map(|filter| filter.expr.named_columns());
        let mut hyphenated = Vec::new();
        if let Some(filter) = &filter {
            filter.expr.visit(&mut |operand| hyphenated.extend(operand.hyphenated_names().map(String::from)));
        }
        let mut item = |text: &String| {
            if let Some(above) = Selection::before_star(text) {
                let columns = Vec::from_iter(Some(above.into()).filter(|_| !above.is_empty()));
                return Named { text: text.clone(), expression: Some(Expression { columns, is_no_name: true }) };
            }
            let is_name = text.chars().all(|character| character.is_alphanumeric() || "_.".contains(character));
            let selection = if is_name { None } else { Selection::parse(text).ok() };
            hyphenated.extend(selection.iter().flat_map(Selection::hyphenated_names));
            let expression =
                selection.map(|own| Expression { columns: own.named_columns(), is_no_name: own.alias.is_some() });
            Named { text: text.clone(), expression }
        };
        let named =
            filtered.map(|text| Named { text, expression: None }).chain(selected.iter().map(&mut item)).collect();
        Self { may_skip_folders: filter.is_some(), filter, now, clock_is_hidden: false, all_columns, named, hyphenated }
    }

    /// With the names in an order.
    pub fn ordered_by(mut self, terms: &[OrderTerm]) -> Self {
        for term in terms {
            term.operand.visit(&mut |operand| {
                self.named.extend(operand.column_name().map(|text| Named { text, expression: None }));
                self.hyphenated.extend(operand.hyphenated_names().map(String::from));
            });
        }
        self
    }

    /// With the names of columns that are not read, and must exist too.
    pub fn mentioning(mut self, names: &[String]) -> Self {
        self.named.extend(names.iter().map(|text| Named { text: text.clone(), expression: None }));
        self
    }

    /// Every name that could be a column's.
    pub fn names(&self) -> impl Iterator<Item = &String> + Clone {
        let named = self
            .named
            .iter()
            .flat_map(|named| named.expression.iter().flat_map(|own| &own.columns).chain([&named.text]));
        named.chain(&self.hyphenated)
    }

    /// The names that are worth looking for in the files that were not chosen, given which the others have.
    pub fn lacking(&self, is_there: impl Fn(&str) -> bool) -> Vec<&String> {
        let mut names = Vec::new();
        for Named { text, expression } in self.named.iter().filter(|named| !is_there(&named.text)) {
            names.extend(Some(text).filter(|_| !expression.as_ref().is_some_and(|own| own.is_no_name)));
            names.extend(expression.iter().flat_map(|own| &own.columns).filter(|name| !is_there(name)));
        }
        names.retain(|name| self.clock_is_hidden || !names_the_clock(name));
        names
    }
}
