//! Partition keys from names without `key=`, as in `{year}/{month}/events-{day:date}.parquet`.

use arrow::datatypes::DataType;
use regex_automata::meta::Regex;

use crate::error::{Error, ErrorKind, Result};
use crate::schema::{Cast, fold_case, parse_type};
use crate::storage::{Rooted, split_partition};

#[derive(Clone, Debug)]
pub(crate) struct PathPattern {
    pub text: String,
    pub keys: Vec<PatternKey>,
    levels: Vec<Level>,
}

#[derive(Clone, Debug)]
pub(crate) struct PatternKey {
    pub name: String,
    data_type: Option<DataType>,
}

/// What lies between two slashes.
#[derive(Clone, Debug)]
enum Level {
    /// `*`.
    Any,
    /// A key alone, which takes a folder's whole name.
    Folder,
    /// A name with text around its keys, of a folder or a file. It has a group for each key.
    Name { regex: Regex, has_equals_sign: bool },
}

enum Piece<'a> {
    Text(&'a str),
    Wildcard,
    Key(PatternKey),
}

/// How far a path follows a pattern.
#[derive(Default)]
pub(crate) struct Match {
    /// Of the first keys, each with how many names lead to it.
    pub values: Vec<(String, usize)>,
    pub is_whole: bool,
}

impl PathPattern {
    pub fn parse(text: &str) -> Result<Self> {
        let invalid = |cause: &str| {
            Error::new(ErrorKind::InvalidArgument, format!("the path pattern {text} is not valid: {cause}"))
        };
        let mut pattern = Self { text: text.into(), keys: Vec::new(), levels: Vec::new() };
        for pieces in pieces_by_level(text).map_err(|cause| invalid(&cause))? {
            pattern.levels.push(Level::of(&pieces).map_err(invalid)?);
            for piece in pieces {
                let Piece::Key(key) = piece else { continue };
                if pattern.keys.iter().any(|earlier| fold_case(&earlier.name) == fold_case(&key.name)) {
                    return Err(invalid(&format!("it has {} twice", key.name)));
                }
                pattern.keys.push(key);
            }
        }
        if pattern.keys.is_empty() {
            return Err(invalid("it makes no column. Name each in braces, as in {year}/{month}"));
        }
        Ok(pattern)
    }

    /// A key's type is a cast of its column.
    pub fn casts(&self) -> impl Iterator<Item = Cast> {
        let cast =
            |key: &PatternKey| Some(Cast { column: key.name.clone(), to: key.data_type.clone()?, or_null: false });
        self.keys.iter().filter_map(cast)
    }

    /// Whether two files of one folder can differ in their values.
    pub fn reads_file_names(&self) -> bool {
        self.levels.iter().any(|level| matches!(level, Level::Name { .. }))
    }

    /// From the root down. A file that was named directly has none, so the match ends as near to it as can be.
    pub fn apply(&self, path: Rooted<'_>) -> Match {
        let names = path.names();
        let folders = names.len().saturating_sub((!path.is_folder()).into());
        if path.root.is_some() {
            return self.apply_from(0, &names, folders);
        }
        let mut matches = (0..names.len()).rev().map(|start| self.apply_from(start, &names, folders));
        matches.find(|found| found.is_whole).unwrap_or_default()
    }

    /// The first of `names` are `folders`.
    fn apply_from(&self, start: usize, names: &[String], folders: usize) -> Match {
        let (mut found, mut names) = (Match::default(), names.iter().enumerate().skip(start));
        for level in &self.levels {
            // A `key=value` folder speaks for itself.
            let is_passed_over = |depth: usize, name: &str| {
                depth < folders && split_partition(name).is_some() && level.passes_over_partitions()
            };
            let next = names.find(|(depth, name)| !is_passed_over(*depth, name));
            let Some((depth, name)) = next else { return found };
            let Some(values) = level.values_in(name, depth < folders) else { return found };
            found.values.extend(values.into_iter().map(|value| (value.into(), depth + 1)));
        }
        Match { is_whole: true, ..found }
    }
}

impl Level {
    fn of(pieces: &[Piece<'_>]) -> Result<Self, &'static str> {
        let is_open = |piece: &Piece<'_>| !matches!(piece, Piece::Text(_));
        match pieces {
            [Piece::Wildcard] => return Ok(Self::Any),
            [Piece::Key(_)] => return Ok(Self::Folder),
            [Piece::Wildcard, Piece::Wildcard] => return Err("** has no fixed depth. Write one * for each level"),
            _ if pieces.windows(2).any(|pair| pair.iter().all(is_open)) => {
                return Err("nothing tells where one part ends and the next begins. Write the text between them");
            }
            _ => {}
        }
        let expression = |piece: &Piece<'_>| match piece {
            Piece::Text(text) => regex_syntax::escape(text),
            Piece::Wildcard => ".*?".into(),
            // The text after it may be a dash, which these have too.
            Piece::Key(PatternKey { data_type: Some(DataType::Date32), .. }) => {
                "([0-9]{4}-[0-9]{2}-[0-9]{2}|.+?)".into()
            }
            Piece::Key(_) => "(.+?)".into(),
        };
        let regex = Regex::new(&format!("(?s)^{}$", pieces.iter().map(expression).collect::<String>()));
        let has_equals_sign = pieces.iter().any(|piece| matches!(piece, Piece::Text(text) if text.contains('=')));
        Ok(Self::Name { regex: regex.map_err(|_| "it is too long")?, has_equals_sign })
    }

    fn passes_over_partitions(&self) -> bool {
        matches!(self, Self::Folder | Self::Name { has_equals_sign: false, .. })
    }

    fn values_in<'a>(&self, name: &'a str, is_folder: bool) -> Option<Vec<&'a str>> {
        match self {
            Self::Any => Some(Vec::new()),
            Self::Folder => is_folder.then(|| vec![name]),
            Self::Name { regex, .. } => {
                let mut groups = regex.create_captures();
                regex.captures(name, &mut groups);
                groups.is_match().then(|| groups.iter().skip(1).flatten().map(|span| &name[span]).collect())
            }
        }
    }
}

/// A type may have a slash, as in a time zone, so the braces are read first.
fn pieces_by_level(mut rest: &str) -> Result<Vec<Vec<Piece<'_>>>, String> {
    let (mut levels, mut level) = (Vec::new(), Vec::new());
    while let Some(at) = rest.find(['/', '*', '{', '}']) {
        let (text, mark) = (&rest[..at], &rest[at..=at]);
        level.extend((!text.is_empty()).then_some(Piece::Text(text)));
        rest = &rest[at + 1..];
        match (mark, rest.split_once('}')) {
            ("/", _) => levels.push(std::mem::take(&mut level)),
            ("*", _) => level.push(Piece::Wildcard),
            ("{", Some((inside, after))) if !inside.contains('{') => {
                level.push(Piece::Key(key_of(inside)?));
                rest = after;
            }
            _ => return Err("its braces do not pair up".into()),
        }
    }
    level.extend((!rest.is_empty()).then_some(Piece::Text(rest)));
    levels.push(level);
    levels.retain(|level| !matches!(level[..], [] | [Piece::Text(".")]));
    Ok(levels)
}

fn key_of(inside: &str) -> Result<PatternKey, String> {
    let (name, data_type) = match inside.split_once(':') {
        Some((name, data_type)) => (name, Some(parse_type(data_type).map_err(|error| error.to_string())?)),
        None => (inside, None),
    };
    match name.trim() {
        "" => Err("a part has no name. To pass over a level, write *".into()),
        name => Ok(PatternKey { name: name.into(), data_type }),
    }
}
