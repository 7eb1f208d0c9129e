//! The unified schema, and finding its columns by name.

use arrow::datatypes::{DataType, Field, Schema};

use super::column::{Column, Shape, Siblings};
use super::file::{FieldIndex, FileField};
use super::nearest::did_you_mean;

/// The type that the user chose for a column, or for a part of one.
#[derive(Clone, Debug)]
pub(crate) struct Cast {
    pub column: String,
    pub to: DataType,
    /// A value that does not convert is NULL, and no error.
    pub or_null: bool,
}

/// The columns of a scan's one table.
#[derive(Clone, Debug, Default)]
pub(crate) struct Table {
    pub columns: Siblings,
    pub case_sensitive: bool,
}

impl Table {
    pub fn from_arrow(schema: &Schema, case_sensitive: bool) -> Self {
        Self { columns: Column::siblings(schema.fields(), case_sensitive).into(), case_sensitive }
    }

    /// The columns along `path`, from the top.
    pub fn along<'a>(&'a self, path: &[usize]) -> impl Iterator<Item = &'a Column> {
        path.iter().scan(&self.columns, |level, &index| {
            let column = &level[index];
            *level = &column.children;
            Some(column)
        })
    }

    pub fn at(&self, path: &[usize]) -> &Column {
        path[1..].iter().fold(&self.columns[path[0]], |column, &index| &column.children[index])
    }

    /// The one among a file's `fields`, or below them, that feeds the column at `path`.
    pub fn field_at<'a>(&self, path: &[usize], fields: &'a [FileField]) -> Option<&'a FileField> {
        let mut names = self.along(path).map(|column| (column.name.as_str(), column.exact_name));
        let top = names.next().and_then(|(name, exactly)| FieldIndex::of(fields).find(name, exactly))?;
        fields[top].descend(names).get(path.len() - 1).copied()
    }

    pub fn name_of(&self, path: &[usize]) -> String {
        self.along(path).map(|column| column.name.as_str()).collect::<Vec<_>>().join(".")
    }

    /// Sets the type of the column at `path`.
    pub fn cast(&mut self, path: &[usize], Cast { to, or_null, .. }: &Cast) {
        fn mark(column: &mut Column, or_null: bool) {
            (column.cast, column.or_null) = (true, or_null);
            column.children.iter_mut().for_each(|child| mark(child, or_null));
        }
        let column = path[1..]
            .iter()
            .fold(self.columns.keeping_name(path[0]), |column, &index| column.children.keeping_name(index));
        let cast = Column::from_arrow(&Field::new(&column.name, to.clone(), true), self.case_sensitive);
        *column =
            Column { exact_name: column.exact_name, was_variant: column.is_variant || column.was_variant, ..cast };
        mark(column, *or_null);
    }

    /// The column called `name`, or else the struct field that its dots lead to. A conflict on the way ends the path.
    pub fn find(&self, name: &str) -> Option<Vec<usize>> {
        self.find_among(&self.columns, name, false)
    }

    /// Like [`Table::find`], or else the list that the name starts with, and the names of the fields in its items.
    pub fn find_start<'a>(&self, name: &'a str) -> Option<(Vec<usize>, Vec<&'a str>)> {
        if let Some(path) = self.find(name) {
            return Some((path, Vec::new()));
        }
        name.rmatch_indices('.').find_map(|(dot, _)| {
            let path = self.find(&name[..dot]).filter(|path| self.at(path).shape == Shape::List)?;
            Some((path, name[dot + 1..].split('.').collect()))
        })
    }

    /// Like [`Table::find`], but also into lists (`item`) and maps (`key`, `value`).
    pub fn find_part(&self, name: &str) -> Option<Vec<usize>> {
        self.find_among(&self.columns, name, true)
    }

    fn find_among(&self, columns: &Siblings, name: &str, parts: bool) -> Option<Vec<usize>> {
        let find = |name| columns.find(name, self.case_sensitive);
        find(name).map(|position| vec![position]).or_else(|| {
            name.rmatch_indices('.').find_map(|(dot, _)| {
                let position = find(&name[..dot])?;
                let Column { shape, children, .. } = &columns[position];
                let below = match shape {
                    Shape::Conflict { .. } if !parts => Vec::new(),
                    _ if parts || *shape == Shape::Struct => self.find_among(children, &name[dot + 1..], parts)?,
                    _ => return None,
                };
                Some([vec![position], below].concat())
            })
        })
    }

    /// Says that `name` is unknown, and suggests one that is close.
    pub fn unknown(&self, name: &str) -> String {
        let is_variant = |start: &str| self.find(start).is_some_and(|path| self.at(&path).is_variant);
        if let Some((dot, _)) = name.match_indices('.').find(|&(dot, _)| is_variant(&name[..dot])) {
            let (variant, path) = (&name[..dot], &name[dot + 1..]);
            return format!(
                "no file has a column {name}. Reach into a variant as in variant_get({variant}, '{path}', 'string')"
            );
        }
        format!("no file has a column {name}{}", self.suggestion(name, false))
    }

    /// Like [`Table::unknown`], for what [`Table::find_part`] did not find.
    pub fn unknown_part(&self, name: &str) -> String {
        format!("no file has a column {name}{}", self.suggestion(name, true))
    }

    /// Like [`Table::unknown_part`], where the table is not that of the files.
    #[cfg_attr(not(feature = "write"), expect(dead_code))]
    pub fn unknown_in(&self, what: &str, name: &str) -> String {
        format!("{what} have no column {name}{}", self.suggestion(name, true))
    }

    fn suggestion(&self, name: &str, parts: bool) -> String {
        fn collect(columns: &[Column], prefix: &str, parts: bool, names: &mut Vec<String>) {
            for column in columns {
                names.push(format!("{prefix}{}", column.name));
                if parts || column.shape == Shape::Struct {
                    collect(&column.children, &format!("{prefix}{}.", column.name), parts, names);
                }
            }
        }
        let mut names = Vec::new();
        collect(&self.columns, "", parts, &mut names);
        did_you_mean(name, names.iter().map(String::as_str))
    }
}
