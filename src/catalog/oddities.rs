//! Files that are part of the table, though probably not as somebody meant.

use super::entry::FileEntry;
use super::partitions::Partitions;
use crate::format::Target;
use crate::predicate::{Bounds, Held, Summary};
use crate::schema::keys::Keys;
use crate::schema::text::{parse_compact_time, parse_key, parse_uuid};
use crate::schema::{FileField, Kind};
use crate::warning::{WarningKind, Warnings};

/// What editors, copies and downloads put after a name.
const LEFTOVER_ENDINGS: [&str; 13] = [
    ".bak",
    ".backup",
    ".old",
    ".orig",
    ".copy",
    "~",
    ".tmp",
    ".temp",
    ".part",
    ".partial",
    ".inprogress",
    ".crdownload",
    "._copying_",
];

pub(super) fn warn_of_leftovers(files: &[FileEntry], warnings: &Warnings) {
    for path in files.iter().filter(|file| !file.source.named_directly()).map(|file| file.source.path()) {
        let end_like = |ending: &str| {
            path.get(path.len().checked_sub(ending.len())?..).filter(|own| own.eq_ignore_ascii_case(ending))
        };
        if let Some(ending) = LEFTOVER_ENDINGS.into_iter().find_map(end_like) {
            let message = format!(
                "it looks like a leftover, and its rows are read. To leave it out, use --exclude-files '*{ending}'"
            );
            warnings.add(WarningKind::LeftoverFile, path, message);
        }
    }
}

/// It goes by the statistics of the footers that are at hand, and reads nothing.
pub(super) fn warn_of_hidden_columns(files: &[FileEntry], partitions: &Partitions, warnings: &Warnings) {
    // Most files share their schema with the one before, and most schemas hide nothing.
    let mut hidden: (usize, Vec<(usize, usize)>) = Default::default();
    for file in files.iter().filter(|file| !file.partition.is_empty() && file.indexed().is_none()) {
        let (Some(known), Some(footer)) = (&file.known, file.footer()) else { continue };
        let (fields, address) = (&known.schema.fields, std::sync::Arc::as_ptr(&known.schema).addr());
        if hidden.0 != address {
            let keys = fields
                .iter()
                .enumerate()
                .filter_map(|(position, own)| Some((position, partitions.position(&own.name)?)));
            hidden = (address, keys.collect());
        }
        for (field, key) in hidden.1.iter().map(|&(position, key)| (&fields[position], key)) {
            let Some(value) = file.partition_value(key).filter(|_| field.kind.is_typed()) else { continue };
            let summaries = footer.summaries(&Target::new(Vec::new(), field.clone())).row_groups;
            if field.kind.is_nested() || summaries.iter().any(|summary| differs(field, summary, value)) {
                let message = format!(
                    "its path gives {} another value than its own column has. The path wins, unless --no-partitions is given",
                    field.name
                );
                warnings.add(WarningKind::HiddenColumn, file.source.path(), message);
            }
        }
    }
}

/// Whether the summary proves that some row has something other than the path's `value`.
fn differs(field: &FileField, summary: &Summary, value: Option<&str>) -> bool {
    let Some(value) = value else {
        // Hive and Spark put the empty string there too.
        return summary
            .bounds
            .as_ref()
            .is_some_and(|bounds| !matches!(bounds, Bounds::Bytes(_, max) if max.is_empty()));
    };
    let held = summary.held;
    summary.nulls.is_some_and(|nulls| nulls > 0)
        || match (&summary.bounds, Keys::of_kind(&field.kind)) {
            (Some(Bounds::Bytes(min, max)), _) => {
                let uuid = parse_uuid(value).filter(|_| field.kind == Kind::Uuid);
                outside(uuid.as_ref().map_or(value.as_bytes(), |uuid| uuid), min, max, held)
            }
            (Some(Bounds::Keys(min, max)), Some(keys)) => match parse_key(value, keys.domain) {
                Some(key) => outside(&key, min, max, held),
                None => parse_compact_time(value).is_none(),
            },
            _ => false,
        }
}

fn outside<T: PartialOrd>(value: T, min: T, max: T, held: Held) -> bool {
    value < min || value > max || held.least && value != min || held.greatest && value != max
}
