//! Reading one row group without the help of any index, and holding its metadata against the values.

use std::collections::BTreeSet;
use std::ops::Range;
use std::sync::Arc;

use foldhash::HashSet;

use super::column::Checked;
use super::findings::{Claim, Findings, Metadata, Subject};
use super::mismatch::{are_same, show};
use crate::error::{ErrorKind, Result};
use crate::format::{BloomFilters, Fault, Footer, NativePredicate, Part, RowGroup, WholeColumn};
use crate::plan::Fetched;
use crate::predicate::{Point, Points, Seen, Summary, nan_of};
use crate::runtime::check_cancelled;
use crate::schema::Values;
use crate::storage::OpenFile;

/// How many rows are read again from each position of an index.
const PROBED_ROWS: u64 = 64;

pub(super) struct RowGroupCheck<'a> {
    footer: &'a dyn Footer,
    /// With a slot for each checked column.
    native: &'a dyn NativePredicate,
    number: usize,
    rows: u64,
    /// The row group as it is read without its indexes, and as it is read by them.
    plain: Arc<dyn RowGroup>,
    indexed: Arc<dyn RowGroup>,
}

/// What one column's metadata states in one row group, and how far the values have been held against it.
struct Statements<'a> {
    column: &'a Checked,
    /// The pages that have not ended yet, last first.
    pages: Vec<Page>,
    in_page: Seen,
    in_row_group: Seen,
    bloom_filters: Option<Box<dyn BloomFilters>>,
    dictionary: Option<Points>,
}

struct Page {
    rows: Range<u64>,
    stated: Summary,
    believed: Summary,
}

impl<'a> RowGroupCheck<'a> {
    pub fn open(
        footer: &'a Arc<dyn Footer>,
        native: &'a dyn NativePredicate,
        file: &OpenFile,
        number: usize,
    ) -> Result<Self> {
        let plain = footer.clone().open(file, number, false)?;
        let indexed = footer.clone().open(file, number, true)?;
        Ok(Self { footer: &**footer, native, number, rows: footer.row_counts()[number], plain, indexed })
    }

    /// `family` is a top-level column and the fields below it. Returns what was seen of each.
    pub async fn column(&self, fetched: &Fetched, family: &[Checked], findings: &mut Findings) -> Result<Vec<Seen>> {
        let (footer, top) = (self.footer, &family[0]);
        top.target.field.check_readable()?;
        footer.check_readable(&top.target)?;
        let mut ranges = Vec::new();
        for part in [Part::Data, Part::Positions, Part::Statistics, Part::BloomFilter] {
            ranges.extend(fetched.ranges(&*self.indexed, &[&top.target], part)?);
        }
        let file = &fetched.with(ranges, None).await?.file;

        let positions = self.positions(file, top, findings)?;
        let mut statements = Vec::new();
        for column in family {
            statements.push(self.statements(file, column, findings)?);
        }
        // A window lies within one page, and within the rows of one bloom filter.
        let mut cuts = positions.clone();
        cuts.insert(self.rows);
        for statements in &statements {
            cuts.extend(statements.pages.iter().map(|page| page.rows.end));
            let step = statements.bloom_filters.as_ref().map_or(self.rows, |filters| filters.rows_each());
            cuts.extend((0..self.rows).step_by(step as usize));
        }

        let mut reader = WholeColumn::new(self.plain.clone().reader(&top.target, 0..self.rows)?, footer.limits());
        let mut probe =
            Some(WholeColumn::new(self.indexed.clone().reader(&top.target, 0..self.rows)?, footer.limits()));
        let mut start = 0;
        while let Some(&cut) = cuts.range(start + 1..).next().filter(|_| start < self.rows) {
            let values = reader.read(file, start..cut)?;
            top.target.field.check_variants(&values)?;
            let end = start + values.len() as u64;
            if start > 0 && positions.contains(&start) {
                self.probe(file, &mut probe, top, (start, &values), findings)?;
            }
            for statements in &mut statements {
                self.window(file, statements, start..end, statements.column.values_in(&values), findings)?;
            }
            start = end;
            check_cancelled()?;
        }

        let place = format!("row group {}", self.number);
        for Statements { column, in_row_group, .. } in &statements {
            let stated = footer.stated_summary(&column.target, self.number);
            let believed = &column.believed.row_groups[self.number];
            column.compare(in_row_group, &stated, believed, (Metadata::RowGroupStatistics, &place), findings);
        }
        Ok(statements.into_iter().map(|statements| statements.in_row_group).collect())
    }

    /// `read`, or else a finding if it fails because the metadata is damaged.
    fn or_finding<T>(
        &self,
        read: Result<T>,
        column: &Checked,
        subject: Subject,
        findings: &mut Findings,
    ) -> Result<Option<T>> {
        match read {
            Err(error) if error.kind() == ErrorKind::Corrupt => {
                findings.add(&column.label, subject, || format!("in row group {}, {}", self.number, error.damage()));
                Ok(None)
            }
            read => read.map(Some),
        }
    }

    fn positions(&self, file: &OpenFile, top: &Checked, findings: &mut Findings) -> Result<BTreeSet<u64>> {
        let stated = self.indexed.stated_positions(file, &top.target);
        // It can mislead only if it passes the checks that scans make whatever they read.
        let is_believed = stated.is_err()
            && self.footer.writer().has_right_positions()
            && self.indexed.index_holds_for(file, &top.target, &[])? != Some(false)
            && self.indexed.seek_step(file, &top.target)?.is_some();
        let subject = Subject { metadata: Metadata::OffsetIndex, claim: Claim::Positions, is_believed };
        Ok(self.or_finding(stated, top, subject, findings)?.into_iter().flatten().collect())
    }

    /// Reads the start of a window again, this time by seeking to it. Gives up after the first finding.
    fn probe(
        &self,
        file: &OpenFile,
        probe: &mut Option<WholeColumn>,
        top: &Checked,
        (start, values): (u64, &Values),
        findings: &mut Findings,
    ) -> Result<()> {
        let Some(mut reader) = probe.take() else { return Ok(()) };
        // Fewer than all, or the reader would be at the next position without seeking.
        let rows = (values.len() as u64 / 2).clamp(1, PROBED_ROWS);
        let subject = Subject { metadata: Metadata::OffsetIndex, claim: Claim::Positions, is_believed: false };
        let read = reader.read(file, start..start + rows);
        let Some(sought) = self.or_finding(read, top, subject, findings)? else { return Ok(()) };
        if are_same(&sought, &values.head(sought.len())?)? {
            *probe = Some(reader);
        } else {
            let subject = Subject { is_believed: self.footer.writer().has_right_positions(), ..subject };
            let example = || format!("in row group {}, the position of row {start} leads to other values", self.number);
            findings.add(&top.label, subject, example);
        }
        Ok(())
    }

    fn statements<'c>(&self, file: &OpenFile, column: &'c Checked, findings: &mut Findings) -> Result<Statements<'c>> {
        let target = &column.target;
        let mut bloom_filters = None;
        if self.plain.has_bloom_filters(target) && !column.is_in_items {
            let subject = Subject { metadata: Metadata::BloomFilter, claim: Claim::Values, is_believed: false };
            bloom_filters =
                self.or_finding(self.plain.bloom_filters(file, target, usize::MAX), column, subject, findings)?;
        }
        let whole = self.plain.whole_dictionary(file, target, u64::MAX)?;
        let dictionary = whole.map(|whole| Points::of(&Values::Plain(whole.dictionary.entries.clone()), target.keys()));
        Ok(Statements {
            column,
            pages: if column.is_in_items { Vec::new() } else { self.pages(file, column, findings)? },
            in_page: Seen::default(),
            in_row_group: Seen::default(),
            bloom_filters,
            dictionary: dictionary.transpose()?,
        })
    }

    /// Last first.
    fn pages(&self, file: &OpenFile, column: &Checked, findings: &mut Findings) -> Result<Vec<Page>> {
        let (footer, target) = (self.footer, &column.target);
        let subject = Subject { metadata: Metadata::PageIndex, claim: Claim::Positions, is_believed: false };
        let stated = self.indexed.stated_page_summaries(file, target);
        let Some(stated) = self.or_finding(stated, column, subject, findings)? else { return Ok(Vec::new()) };
        let scanned = if footer.writer().has_right_positions() { &self.indexed } else { &self.plain };
        let is_used = !scanned.stated_page_summaries(file, target)?.is_empty()
            && scanned.index_holds_for(file, target, &[0..self.rows; 1])? != Some(false);
        let whole = footer.stated_summary(target, self.number);
        let believed = column.believed.trust.sift_pages(whole, stated.clone(), target.keys());
        let (mut pages, mut start) = (Vec::new(), 0);
        for (stated, believed) in stated.into_iter().zip(believed).filter(|(stated, _)| stated.rows > 0) {
            let believed = if is_used { believed } else { Summary::unknown(stated.rows) };
            let rows = start..start + stated.rows;
            start = rows.end;
            pages.push(Page { rows, stated, believed });
        }
        pages.reverse();
        Ok(pages)
    }

    fn window(
        &self,
        file: &OpenFile,
        statements: &mut Statements<'_>,
        rows: Range<u64>,
        values: &Values,
        findings: &mut Findings,
    ) -> Result<()> {
        let column = statements.column;
        let (keys, trust) = (column.target.keys(), column.believed.trust);
        let points = Points::of(values, keys)?;
        let seen = Seen::of(values, keys)?;
        statements.in_row_group.add(&seen);
        statements.in_page.add(&seen);
        if let Some(page) = statements.pages.pop_if(|page| page.rows.end == rows.end) {
            let place = format!("rows {} to {} of row group {}", page.rows.start, page.rows.end - 1, self.number);
            let seen = std::mem::take(&mut statements.in_page);
            column.compare(&seen, &page.stated, &page.believed, (Metadata::PageIndex, &place), findings);
        }
        let mut lacks = |metadata, fault, point: &Point<'_>| {
            let subject = Subject { metadata, claim: Claim::Values, is_believed: !trust.suspects(fault) };
            let example = || format!("in row group {}, it lacks the value {}", self.number, show(point, keys));
            findings.add(&column.label, subject, example);
        };
        if let Some(filters) = &statements.bloom_filters {
            let filter = (rows.start / filters.rows_each()) as usize;
            // No scan looks for NaN, which has many encodings.
            let nan = nan_of(keys).map(Point::Key);
            for point in points.iter().filter(|point| Some(point) != nan.as_ref()) {
                let hashes = self.native.bloom_hashes(column.label.position, std::slice::from_ref(&point));
                if !hashes.map_or(Ok(true), |hashes| filters.may_hold_any(file, filter, &hashes))? {
                    lacks(Metadata::BloomFilter, Fault::BloomFilter, &point);
                }
            }
        }
        // Codes come from the dictionary by their nature.
        if let (Some(dictionary), Values::Plain(_), Some(_)) = (&statements.dictionary, values, points.iter().next()) {
            let entries: HashSet<_> = dictionary.iter().collect();
            for point in points.iter().filter(|point| !entries.contains(point)) {
                lacks(Metadata::Dictionary, Fault::Dictionary, &point);
            }
        }
        Ok(())
    }
}
