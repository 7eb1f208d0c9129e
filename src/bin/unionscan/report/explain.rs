//! What a scan would do: the filter as each file sees it, and what each level of pruning leaves.

use std::collections::HashMap;

use unionscan::{Explanation, FileExplanation, Rule, Stats};

use super::stats::savings;
use super::{Grid, json_line};
use crate::terminal::{Screen, Tone, clip, counted, grouped, printable};

const FILES_LISTED: usize = 8;
const LONGEST_PREDICATE: usize = 500;
const BAR_CELLS: usize = 20;

pub fn text(explanation: &Explanation, all_files: bool, screen: Screen) -> String {
    let shown = |predicate: &str| clip(&printable(predicate), LONGEST_PREDICATE).into_owned();
    let mut text = format!("{} {}\n", screen.paint(Tone::Strong, "filter:"), shown(explanation.filter()));
    for mut files in sharing_a_plan(explanation.files()) {
        let noun = files[0].format().map_or("unopened file".to_owned(), |format| format!("{format} file"));
        let heading = screen.paint(Tone::Strong, &format!("{}:", counted(files.len() as u64, &noun)));
        text += &format!("\n{heading} {}\n", shown(files[0].predicate()));
        let mut unlisted = Vec::new();
        if !all_files && files.len() > FILES_LISTED + 1 {
            // The files that will be read are the ones to see.
            files.sort_by_key(|file| file.stats().files_skipped());
            unlisted = files.split_off(FILES_LISTED);
        }
        let mut grid = Grid::new([false, false]);
        for file in files {
            let tone = if file.stats().files_skipped() > 0 { Tone::Faint } else { Tone::Plain };
            grid.add([(&format!("  {}", file.path()), tone), (&outcome(&file.stats()), tone)]);
        }
        if !unlisted.is_empty() {
            let skipped = grouped(unlisted.iter().map(|file| file.stats().files_skipped()).sum());
            let more = format!("  and {} more", grouped(unlisted.len() as u64));
            grid.add([(&more, Tone::Faint), (&format!("{skipped} of them skipped; see --all-files"), Tone::Faint)]);
        }
        text += &grid.render(screen);
    }
    if let folders @ 1.. = explanation.stats().folders_skipped() {
        text += &format!("\n{} skipped by partition, and not listed\n", counted(folders, "folder"));
    }
    text + "\n" + &levels(&explanation.stats(), screen)
}

/// In the order of each plan's first file.
fn sharing_a_plan(files: &[FileExplanation]) -> Vec<Vec<&FileExplanation>> {
    let mut groups: Vec<Vec<&FileExplanation>> = Vec::new();
    let mut positions = HashMap::new();
    for file in files {
        let position = *positions.entry((file.format(), file.predicate())).or_insert(groups.len());
        groups.resize_with(groups.len().max(position + 1), Vec::new);
        groups[position].push(file);
    }
    groups
}

fn outcome(stats: &Stats) -> String {
    let rules: Vec<String> = savings(stats).map(|(rule, _)| rule.to_string()).collect();
    let by = if rules.is_empty() { String::new() } else { format!(" by {}", rules.join(", ")) };
    match (stats.files_skipped(), rules.len()) {
        (1.., _) => format!("skipped{by}"),
        (0, 0) => format!("reads all {}", counted(stats.rows(), "row")),
        _ => format!("reads {} of {}, cut{by}", grouped(stats.rows_scanned()), counted(stats.rows(), "row")),
    }
}

/// A bar for each level, of the rows that are left after it. Files that are never opened have no known rows, so the
/// first level counts files.
fn levels(stats: &Stats, screen: Screen) -> String {
    let saved: HashMap<Rule, String> = savings(stats).collect();
    let mut rows = stats.rows();
    let mut lines = Vec::new();
    for &rule in Rule::ALL.iter().filter(|&rule| *rule != Rule::Position || saved.contains_key(rule)) {
        rows = rows.saturating_sub(stats.skipped(rule).rows());
        let (kept, whole, noun) = match rule {
            Rule::Partition => (stats.files().saturating_sub(stats.skipped(rule).files()), stats.files(), "file"),
            _ => (rows, stats.rows(), "row"),
        };
        lines.push((rule, screen.bar(kept, whole, BAR_CELLS), counted(kept, noun)));
    }
    let mut grid = Grid::new([false, true, false]);
    grid.add(["level", "kept", "skipped"].map(|heading| (heading, Tone::Strong)));
    for (rule, _, kept) in &lines {
        let skipped = saved.get(rule).map_or("", String::as_str);
        grid.add([(&rule.to_string(), Tone::Plain), (kept, Tone::Plain), (skipped, Tone::Plain)]);
    }
    let bars = std::iter::once(" ".repeat(BAR_CELLS)).chain(lines.into_iter().map(|(_, bar, _)| bar));
    let text: String = bars.zip(grid.render(screen).lines()).map(|(bar, line)| format!("{bar}  {line}\n")).collect();
    let share =
        |skipped: u64, all: u64, noun| format!("{} of {}", grouped(all.saturating_sub(skipped)), counted(all, noun));
    format!(
        "{text}\nA scan reads {}, {} and {} of {}.\n",
        share(stats.files_skipped(), stats.files(), "file"),
        share(stats.row_groups_skipped(), stats.row_groups(), "row group"),
        grouped(stats.rows_scanned()),
        counted(stats.rows(), "row"),
    )
}

pub fn json(explanation: &Explanation) -> String {
    json_line(&explanation.to_json())
}
