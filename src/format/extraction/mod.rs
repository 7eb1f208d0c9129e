//! A path in a variant, made to look like a plain column of its file.
//!
//! Where the file shreds the path, and statistics show that no row keeps it in a *remainder* instead, it is that shredded
//! leaf, with its statistics, indexes, bloom filter and dictionary. Elsewhere nothing is known of it until it is read.

mod findings;
mod footer;
mod reader;
mod row_group;

use std::sync::Arc;

use super::Target;
use crate::error::Result;
use crate::predicate::{Bounds, Held, Summary};
use crate::schema::keys::{Domain, Keys};
use crate::schema::variant::{Route, VALUE, VariantGet};
use crate::schema::{FileField, FlatConversion};

pub(crate) use footer::Extracting;

/// Of the other leaves in a shredded object, only so many are asked whether it is in every row.
const MOST_WITNESSES: usize = 16;

/// One `variant_get` in the files of one schema.
#[derive(Debug)]
pub(crate) struct Extraction {
    get: Arc<VariantGet>,
    route: Route,
    /// The ids of the structs above the variant.
    parents: Vec<usize>,
    /// All that may have to be read.
    whole: Target,
    /// The shredded leaf, if it has a value for each row.
    pub leaf: Option<Target>,
    /// The columns whose statistics tell a row group's [`Source`].
    pub evidence: Vec<Target>,
}

/// Where the values are in one row group.
#[derive(Clone, Debug)]
pub(crate) enum Source {
    /// They are all NULL.
    Nowhere,
    Leaf,
    /// In these parts of the variant.
    Parts(Arc<Target>),
}

impl Extraction {
    /// The column that stands for `get` in `variant`. `None` if that has no place for such a value.
    pub fn target(get: &Arc<VariantGet>, variant: &FileField, parents: &[usize]) -> Result<Option<Target>> {
        let route = get.route(variant)?;
        let Some(whole) = route.field(get, |_| true) else { return Ok(None) };
        let whole = Target::new(parents.to_vec(), whole);
        let (mut leaf, mut evidence) = (None, Vec::new());
        if !route.enters_an_array() {
            let remainders = (0..route.levels()).filter_map(|level| route.remainder(level));
            let witnesses = (0..route.levels()).flat_map(|level| witnesses(&route, level));
            let mut ids: Vec<_> = remainders.chain(witnesses).chain(route.metadata()).map(|own| own.id).collect();
            ids.sort_unstable();
            visit(variant, &mut parents.to_vec(), &mut |parents, field| {
                let target = || Target::new(parents.to_vec(), field.clone());
                evidence.extend(ids.binary_search(&field.id).is_ok().then(target));
                if route.leaf().is_some_and(|own| own.id == field.id) {
                    leaf = Some(target());
                }
            });
        }
        let field = FileField::new(&variant.name, variant.id, get.kind(), Vec::new());
        let extraction = Self { get: get.clone(), route, parents: parents.to_vec(), whole, leaf, evidence };
        Ok(Some(Target { extraction: Some(Arc::new(extraction)), ..Target::new(parents.to_vec(), field) }))
    }

    /// About how many fields it keeps in memory.
    pub fn fields(&self) -> usize {
        self.evidence.len() + self.route.fields()
    }

    /// `summary_of` tells what is believed of a column of the [evidence](Extraction::evidence), by its id.
    pub fn source(&self, summary_of: &dyn Fn(usize) -> Option<Summary>) -> Source {
        let route = &self.route;
        let matters = |level: usize| {
            route.remainder(level).is_some_and(|remainder| {
                let is_empty = summary_of(remainder.id).is_some_and(|own| has_only_nulls(&own));
                !is_empty && !self.is_always_shredded(level, summary_of)
            })
        };
        let wanted: Vec<_> = (0..route.levels()).map(matters).collect();
        match (wanted.contains(&true), &self.leaf) {
            (false, Some(_)) => Source::Leaf,
            _ => route
                .field(&self.get, |level| wanted[level])
                .map_or(Source::Nowhere, |field| Source::Parts(Arc::new(Target::new(self.parents.clone(), field)))),
        }
    }

    /// Whether every variant has its object at `level` shredded, so that the remainder there has only other fields.
    fn is_always_shredded(&self, level: usize, summary_of: &dyn Fn(usize) -> Option<Summary>) -> bool {
        let nulls_in = |field: &FileField| summary_of(field.id)?.nulls;
        let null_rows = || self.route.metadata().and_then(nulls_in);
        witnesses(&self.route, level)
            .into_iter()
            .filter_map(nulls_in)
            .any(|nulls| nulls == 0 || Some(nulls) == null_rows())
    }

    /// From the leaf. `None` if it is needed row by row.
    fn conversion(&self) -> Option<FlatConversion> {
        self.get.conversion_from(&self.leaf.as_ref()?.field.kind)
    }

    /// Whether a value has the same key, or the same bytes, in the leaf as in the result.
    pub fn keeps_keys(&self) -> bool {
        let domain = |keys: Option<Keys>| keys.map(|keys| keys.domain);
        self.leaf.as_ref().is_some_and(|leaf| domain(leaf.keys()) == domain(Keys::of_kind(&self.get.kind())))
    }

    /// What is believed of some rows, given that of their leaf.
    pub fn summary(&self, source: &Source, rows: u64, of_leaf: impl FnOnce() -> Option<Summary>) -> Summary {
        match source {
            Source::Nowhere => Summary { nulls: Some(rows), ..Summary::unknown(rows) },
            Source::Leaf if let Some(own) = of_leaf() => self.converted(own),
            _ => Summary::unknown(rows),
        }
    }

    /// Every conversion keeps the order of the values that it does not make NULL.
    fn converted(&self, summary: Summary) -> Summary {
        let keys = self.leaf.as_ref().and_then(Target::keys).zip(Keys::of_kind(&self.get.kind()));
        let Some((from, to)) = keys.filter(|(from, to)| from != to) else { return summary };
        let convert = |end| from.domain.convert(end, to.domain).key;
        let bounds = match summary.bounds {
            Some(Bounds::Keys(min, max)) => Some([min, max].map(convert)),
            _ => None,
        };
        // Out of range, a float's key would pass for NaN.
        let bounds = match to.domain {
            Domain::Float(_) => bounds.filter(|ends| ends.iter().all(|&end| to.contains(end))),
            _ => bounds.map(|ends| ends.map(|end| end.clamp(to.min, to.max))),
        };
        let is_lossless = self.conversion().is_some_and(|conversion| conversion.is_lossless());
        let is_float = matches!(from.domain, Domain::Float(_));
        Summary {
            bounds: bounds.map(|[min, max]| Bounds::Keys(min, max)),
            held: if is_lossless { summary.held } else { Held::NEITHER },
            nulls: summary.nulls.filter(|_| is_lossless || summary.is_all_null()),
            nans: if is_float { summary.nans } else { Some(0) },
            ..summary
        }
    }
}

/// Of SQL, or of the variant's own, which is one zero byte.
fn has_only_nulls(remainder: &Summary) -> bool {
    remainder.is_all_null()
        || matches!(&remainder.bounds, Some(Bounds::Bytes(min, max)) if **min == [0] && **max == [0])
}

/// Leaves that have a value only where the object at `level` is shredded, starting with the one that is asked for.
fn witnesses(route: &Route, level: usize) -> Vec<&FileField> {
    let Some(object) = route.shredded(level) else { return Vec::new() };
    let leaves = object.children.iter().flat_map(|group| &group.children).filter(|own| own.kind.flat_type().is_some());
    let typed = leaves.filter(|own| own.name != VALUE);
    route.leaf().into_iter().chain(typed.take(MOST_WITNESSES)).collect()
}

/// Shows `field` and all below it, each after the ids of those above it.
fn visit(field: &FileField, parents: &mut Vec<usize>, see: &mut impl FnMut(&[usize], &FileField)) {
    see(parents, field);
    parents.push(field.id);
    field.children.iter().for_each(|child| visit(child, parents, see));
    parents.pop();
}
