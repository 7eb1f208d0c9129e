//! `--where-in`: the values of a text file, or of a column of a table.

use std::fs::File;
use std::io::{self, BufRead, BufReader};
use std::path::Path;

use unionscan::{Dataset, ErrorKind, Literal, Options};

use crate::failure::{Failure, Outcome};
use crate::terminal;

/// `options` are those for reaching a file, without the scan's casts and schema.
pub fn values(column: &str, file: &Path, options: &Options) -> Outcome<Literal> {
    let is_pipe = file == "-" || file.metadata().is_ok_and(|own| !own.is_file() && !own.is_dir());
    if is_pipe || file.metadata().is_ok_and(|own| own.is_file() && own.len() == 0) {
        return lines(file);
    }
    let is_named_a_table = file
        .extension()
        .is_some_and(|own| ["parquet", "parq", "pq", "orc"].iter().any(|known| own.eq_ignore_ascii_case(known)));
    match Dataset::open_with([file], options.clone().partitions(!file.is_file())) {
        Ok(table) => of_table(column, &table, file),
        Err(error) if error.kind() == ErrorKind::Corrupt && file.is_file() && !is_named_a_table => lines(file),
        Err(error) => Err(Failure::WrongCall(format!("cannot read the values for --where-in: {error}"))),
    }
}

/// Of the column of that name, or else of the only one.
fn of_table(column: &str, table: &Dataset, file: &Path) -> Outcome<Literal> {
    let drift = table.drift();
    let names: Vec<_> = drift.columns().iter().filter(|own| own.depth() == 0).map(|own| own.name()).collect();
    let batches = match (table.scan().select([column]).ordered(false).run(), &names[..]) {
        (_, []) => return Ok(Literal::list([0; 0])),
        (Err(error), &[only]) if error.kind() == ErrorKind::UnknownColumn => table.scan().select([only]).run()?,
        (Err(error), _) if error.kind() == ErrorKind::UnknownColumn => {
            let file = file.display();
            return Err(Failure::WrongCall(format!(
                "--where-in needs {file} to have a column {column}, or only one column"
            )));
        }
        (batches, _) => batches?,
    };
    let mut outcome = Ok(());
    let batches = batches.map_while(|batch| batch.map_err(|error| outcome = Err(error)).ok());
    let list = Literal::list_of_arrays(batches.map(|batch| batch.column(0).clone()));
    Ok(outcome.and(list)?)
}

/// Each line is a value, without the spaces around it. An empty one is none.
fn lines(file: &Path) -> Outcome<Literal> {
    let unreadable = |error: io::Error| {
        let fix = if error.kind() == io::ErrorKind::InvalidData { ". Save it as UTF-8" } else { "" };
        Failure::WrongCall(format!("cannot read {} for --where-in: {error}{fix}", file.display()))
    };
    let reader: Box<dyn BufRead> = if file == "-" {
        Box::new(io::stdin().lock())
    } else {
        Box::new(BufReader::new(File::open(file).map_err(unreadable)?))
    };
    let (mut outcome, mut are_all_quoted) = (Ok(()), None);
    let lines = reader.lines().map_while(|line| line.map_err(|error| outcome = Err(error)).ok());
    // Some editors start a file with a byte order mark, and old ones end a line with a carriage return alone.
    let values = lines.flat_map(|line| {
        let values = line.trim_start_matches('\u{feff}').split('\r').map(str::trim).filter(|value| !value.is_empty());
        values.map(String::from).collect::<Vec<_>>()
    });
    let is_quoted = |value: &str| {
        value.len() > 1 && ['"', '\''].iter().any(|&quote| value.starts_with(quote) && value.ends_with(quote))
    };
    let list = Literal::list(values.inspect(|value| *are_all_quoted.get_or_insert(true) &= is_quoted(value)));
    outcome.map_err(unreadable)?;
    let doubt = match are_all_quoted {
        None => "it has no values, so no row passes --where-in",
        Some(true) => "every line is in quotes, which --where-in takes for a part of the value",
        Some(false) => return Ok(list),
    };
    terminal::warn(&format!("{}: {doubt}", file.display()));
    Ok(list)
}
