//! Reading the chosen columns whole, for their true summaries and their membership filters.

use std::sync::Arc;

use crate::error::Result;
use crate::format::{Footer, Part, Target, WholeColumn};
use crate::index::{ColumnFacts, Fingerprints, hash_of};
use crate::plan::Fetched;
use crate::predicate::{Held, Points, Seen, Summary};
use crate::runtime::{Executor, check_cancelled};
use crate::schema::keys::Keys;
use crate::schema::{FileField, Kind, Values, is_bytes};
use crate::storage::OpenFile;

/// In lower case. A name chooses each spelling of a column, and every leaf below it.
pub(super) struct ChosenColumns(Vec<String>);

/// A leaf of one file.
#[derive(Clone)]
pub(super) struct Chosen {
    /// Among all of the file's fields, each of which comes before its parts.
    position: usize,
    /// The leaf, or the outermost list or map above it.
    target: Target,
    /// From there to the leaf.
    path: Vec<usize>,
    keys: Option<Keys>,
}

/// The way to a field.
#[derive(Clone, Default)]
struct Way {
    /// With the `item` of each list, and without. Each ends in a dot.
    names: [String; 2],
    is_chosen: bool,
    parents: Vec<usize>,
    from_list: Option<(Arc<Target>, Vec<usize>)>,
}

impl ChosenColumns {
    pub fn new(names: &[String]) -> Self {
        Self(names.iter().map(|name| name.to_lowercase() + ".").collect())
    }

    pub fn among(&self, fields: &[FileField]) -> Vec<Chosen> {
        let mut chosen = Vec::new();
        if !self.0.is_empty() {
            self.search(fields, &Kind::Struct, &Way::default(), &mut 0, &mut chosen);
        }
        chosen
    }

    /// `fields` are the parts of a `parent`. `position` counts the fields that have been passed.
    fn search(&self, fields: &[FileField], parent: &Kind, above: &Way, position: &mut usize, chosen: &mut Vec<Chosen>) {
        for (part, field) in fields.iter().enumerate() {
            let step = match parent {
                Kind::List => "item.".into(),
                Kind::Map => ["key.", "value."][part].into(),
                _ => field.name.to_lowercase() + ".",
            };
            let [long, short] = &above.names;
            let names = [format!("{long}{step}"), format!("{short}{}", if *parent == Kind::List { "" } else { &step })];
            let is_chosen = above.is_chosen || names.iter().any(|name| self.0.contains(name));
            let is_on_the_way = |name: &String| self.0.iter().any(|wanted| wanted.starts_with(name));
            if field.kind == Kind::Union || !is_chosen && !names.iter().any(is_on_the_way) {
                field.walk(&mut |_| *position += 1);
                continue;
            }
            let (target, path) = match &above.from_list {
                Some((target, path)) => (target.clone(), [&path[..], &[part]].concat()),
                None => (Arc::new(Target::new(above.parents.clone(), field.clone())), Vec::new()),
            };
            let keys = Keys::of_kind(&field.kind);
            if is_chosen && (keys.is_some() || field.kind.flat_type().is_some_and(|flat| is_bytes(&flat))) {
                chosen.push(Chosen { position: *position, target: Target::clone(&target), path: path.clone(), keys });
            }
            *position += 1;
            let from_list = (field.kind != Kind::Struct || !path.is_empty()).then_some((target, path));
            let way = Way { names, is_chosen, parents: [&above.parents[..], &[field.id]].concat(), from_list };
            self.search(&field.children, &field.kind, &way, position, chosen);
        }
    }
}

impl Chosen {
    /// The facts of each, after its position.
    pub async fn read_all(
        chosen: Vec<Self>,
        file: &OpenFile,
        footer: &Arc<dyn Footer>,
        executor: &Arc<Executor>,
        at_once: usize,
    ) -> Result<Vec<(usize, ColumnFacts)>> {
        let mut columns: Vec<_> = chosen.iter().map(|leaf| (leaf.position, ColumnFacts::default())).collect();
        let shared = Arc::new((chosen, file.clone(), footer.clone()));
        let read = move |number| {
            let shared = shared.clone();
            async move { read_row_group(&shared.0, &shared.1, &shared.2, number).await }
        };
        for row_group in executor.map(footer.row_counts().len(), at_once, read).await? {
            for ((_, facts), (summary, filter)) in columns.iter_mut().zip(row_group) {
                facts.summaries.push(summary);
                facts.filters.push(filter);
            }
        }
        Ok(columns)
    }

    fn read(&self, mut reader: WholeColumn, file: &OpenFile, rows: u64) -> Result<(Summary, Fingerprints)> {
        /// Repeats are dropped once there are this many new hashes, and as many as old ones.
        const FEWEST_TO_SORT: usize = 1 << 20;
        let (mut seen, mut hashes, mut distinct, mut start) = (Seen::default(), Vec::new(), 0, 0);
        while start < rows {
            check_cancelled()?;
            let top = reader.read(file, start..rows)?;
            start += top.len() as u64;
            let values = self.path.iter().fold(&top, |values, &part| match values {
                Values::Nested(nested) => &nested.children[part],
                flat => flat,
            });
            let points = Points::of(values, self.keys)?;
            seen.add(&Seen::of(values, self.keys)?);
            hashes.extend(points.iter().map(|point| hash_of(&point)));
            if start >= rows || hashes.len() - distinct >= FEWEST_TO_SORT.max(distinct) {
                hashes.sort_unstable();
                hashes.dedup();
                distinct = hashes.len();
            }
        }
        // Of items, a scan asks only whether there is any value.
        let nulls = if self.path.is_empty() { Some(seen.nulls) } else { hashes.is_empty().then_some(rows) };
        let (held, nans) = (Held::both_if(seen.bounds.is_some()), Some(seen.nans));
        let summary = Summary { bounds: seen.bounds, held, nulls, nans, is_vouched: true, ..Summary::unknown(rows) };
        Ok((summary, Fingerprints::of(hashes)))
    }
}

async fn read_row_group(
    chosen: &[Chosen],
    file: &OpenFile,
    footer: &Arc<dyn Footer>,
    number: usize,
) -> Result<Vec<(Summary, Fingerprints)>> {
    let rows = footer.row_counts()[number];
    if rows == 0 {
        return Ok(vec![(Summary::unknown(0), Fingerprints::default()); chosen.len()]);
    }
    let (fetched, row_group) = Fetched::open(file.clone(), footer, number, false, None).await?;
    let targets: Vec<_> = chosen.iter().map(|leaf| &leaf.target).collect();
    let file = fetched.with(fetched.ranges(&*row_group, &targets, Part::Data)?, None).await?.file;
    let read = |leaf: &Chosen| {
        let reader = row_group.clone().reader(&leaf.target, 0..rows);
        let read = reader.and_then(|reader| leaf.read(WholeColumn::new(reader, footer.limits()), &file, rows));
        read.map_err(|error| error.in_column(&leaf.target.field.name))
    };
    chosen.iter().map(read).collect()
}
