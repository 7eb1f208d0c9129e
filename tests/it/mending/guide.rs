//! The examples of `docs/mending.md`.

use std::fs;

use super::folder_of;
use crate::cli::Folder;
use crate::support::assert_says;

/// An argument with spaces is in double quotes.
fn arguments(command: &str) -> String {
    let parts = command.split('"').enumerate();
    parts.map(|(position, part)| if position % 2 == 1 { part.replace(' ', "~") } else { part.into() }).collect()
}

/// `prints` has the rows after the header, or after a `…` some parts of all that is printed.
fn check(folder: &Folder, command: &str, prints: &str) {
    if let Some((command, file)) = command.split_once(" > ").filter(|_| prints.is_empty()) {
        return fs::write(folder.path().join(file), folder.stdout(command)).unwrap();
    }
    let expected: Vec<_> = prints.split('`').skip(1).step_by(2).collect();
    if prints.starts_with('…') {
        let output = folder.command(&arguments(command)).output().unwrap();
        return assert_says(&String::from_utf8([output.stdout, output.stderr].concat()).unwrap(), &expected);
    }
    let printed = folder.stdout(&arguments(command));
    let rows: Vec<_> = printed.lines().skip(command.starts_with("scan").into()).collect();
    assert_eq!(rows, expected, "{command}");
}

#[test]
fn the_commands_print_what_is_listed() {
    let (mut folder, mut table_file, mut checked) = (Folder::new(), Vec::new(), 0);
    let mut lines = include_str!("../../../docs/mending.md").lines();
    while let Some(line) = lines.next() {
        match line {
            "```toml" => table_file = lines.by_ref().take_while(|line| *line != "```").collect(),
            "```text" => {
                folder = folder_of(lines.by_ref().take_while(|line| *line != "```"));
                fs::write(folder.path().join("orders.toml"), table_file.join("\n")).unwrap();
            }
            "| Command | Prints |" => {
                for row in lines.by_ref().skip(1).take_while(|line| !line.is_empty()) {
                    let cells: Vec<_> = row.split('|').map(str::trim).collect();
                    check(&folder, cells[1].trim_matches('`'), cells[2]);
                    checked += 1;
                }
            }
            _ => {}
        }
    }
    assert!(checked > 20, "the guide has lost its examples");
}
