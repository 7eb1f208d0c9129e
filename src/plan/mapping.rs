//! Where one kind of file keeps what a query needs, and the filter adapted to it.

use std::sync::Arc;

use arrow::array::{ArrayRef, BinaryViewArray};
use arrow::datatypes::DataType;

use super::asked::{Asked, Extracted, Uses};
use crate::catalog::{Catalog, FileEntry, Origin, Partitions, warn_of_far_dates};
use crate::error::{Error, ErrorKind, Result};
use crate::format::{Extraction, Target};
use crate::predicate::{Bounds, BySlot, Predicate, Summary, Supplied};
use crate::schema::{
    Conversion, FieldIndex, FileField, FileSchema, FlatConversion, Kind, Shape, Values, cast_option, type_name,
};
use crate::warning::Warnings;

/// A column as one file supplies it.
pub(crate) struct Input {
    pub name: String,
    pub supply: Supply,
    /// To the unified type.
    pub conversion: Conversion,
}

pub(crate) enum Supply {
    Stored(Target),
    /// A nested column that a cast turns into text, before the filter sees it.
    Printed(Target),
    /// A leaf below a list or a map. Only its metadata is read, and only that of whole row groups.
    Items(Target),
    Partition(usize),
    /// One value, for a column that the file lacks.
    Default(ArrayRef),
    Filename,
    RowNumber,
}

pub(crate) struct Output {
    pub input: Input,
    /// Among the query's output columns.
    pub position: usize,
    /// The filter's column that holds the same values, if there is one.
    pub slot: Option<usize>,
}

/// It has nothing for the columns that the file lacks, which are NULL unless they have a default.
pub(crate) struct Mapping {
    pub predicate: Predicate,
    /// Of the filter and of the selected expressions.
    pub inputs: BySlot<Input>,
    /// The type in which the filter sees each.
    pub kinds: BySlot<Kind>,
    /// The slots of those that the expressions read, in order.
    pub computed_from: Vec<usize>,
    /// In order.
    pub outputs: Vec<Output>,
    /// About the memory that it takes.
    pub bytes: usize,
}

/// Finds the used columns that one file supplies.
struct Search<'a> {
    catalog: &'a Catalog,
    file: &'a FileEntry,
    filtered: Vec<(usize, (Input, Kind))>,
    computed_from: Vec<usize>,
    outputs: Vec<Output>,
}

impl Search<'_> {
    fn add_from_path(&mut self, asked: &Asked) -> Result<()> {
        let catalog = self.catalog;
        for &(key, _) in self.file.partition.iter() {
            for &position in asked.by_key.get(&key).into_iter().flatten() {
                let field = catalog.partitions.keys[key].field();
                self.add(&[position], &asked.uses.parts[&position], &field, &|| Supply::Partition(key))?;
            }
        }
        for &position in &asked.provenance {
            let is_name = catalog.unified.origins[position] == Origin::Filename;
            let data_type = if is_name { DataType::Utf8View } else { DataType::Int64 };
            let field = FileField::new("", 0, Kind::Flat(data_type), Vec::new());
            let supply = || if is_name { Supply::Filename } else { Supply::RowNumber };
            self.add(&[position], &asked.uses.parts[&position], &field, &supply)?;
        }
        Ok(())
    }

    fn add_defaults(&mut self, fields: &[FileField], asked: &Asked) -> Result<()> {
        if asked.defaulted.is_empty() {
            return Ok(());
        }
        let (unified, stored) = (&self.catalog.unified, FieldIndex::of(fields));
        for &position in &asked.defaulted {
            let column = &unified.table.columns[position];
            let is_in_path =
                matches!(unified.origins[position], Origin::Partition(key) if self.file.partition_value(key).is_some());
            if !is_in_path && stored.find(&column.name, column.exact_name).is_none() {
                let supply = || Supply::Default(unified.defaults[&position].array.clone());
                self.add(&[position], &asked.uses.parts[&position], &column.as_file_field(), &supply)?;
            }
        }
        Ok(())
    }

    /// `fields` are the file's at `above`, a path of the table, and `parents` the ids of the structs along that.
    fn add_stored(&mut self, fields: &[FileField], uses: &Uses, above: &[usize], parents: &[usize]) -> Result<()> {
        let (table, origins) = (&self.catalog.unified.table, &self.catalog.unified.origins);
        let columns = if above.is_empty() { &table.columns } else { &table.at(above).children };
        for (position, field) in columns.supplied_by(fields) {
            let (Some(uses), column, field) = (uses.parts.get(&position), &columns[position], &fields[field]) else {
                continue;
            };
            let path = [above, &[position]].concat();
            let is_overridden = match origins[path[0]] {
                Origin::Files => false,
                Origin::Partition(key) => above.is_empty() && self.file.partition_value(key).is_some(),
                Origin::Filename | Origin::RowNumber | Origin::Elsewhere => continue,
            };
            if !is_overridden && !field.kind.is_null() && (uses.slot.is_some() || uses.output.is_some()) {
                let field = field.suited_to(column);
                self.add(&path, uses, &field, &|| Supply::Stored(Target::new(parents.to_vec(), field.clone())))?;
            }
            if !is_overridden && field.kind.is_typed() && !uses.extracted.is_empty() {
                self.add_extracted(field, uses, &path, parents)?;
            }
            match (uses.parts.is_empty(), &field.kind) {
                (true, _) => {}
                (false, Kind::Struct) => {
                    self.add_stored(&field.children, uses, &path, &[parents, &[field.id]].concat())?
                }
                (false, _) if column.shape != Shape::Struct => self.add_items(field, uses, &path, parents),
                // Under a given schema, the file may have something else where a struct should be.
                (false, _) => _ = Conversion::plan(field, column, &table.name_of(&path))?,
            }
        }
        Ok(())
    }

    /// `field` feeds the variant at `path`.
    fn add_extracted(&mut self, field: &FileField, uses: &Uses, path: &[usize], parents: &[usize]) -> Result<()> {
        let table = &self.catalog.unified.table;
        let name = table.name_of(path);
        if !field.may_be_variant() {
            return Conversion::plan(field, table.at(path), &name).map(drop);
        }
        for Extracted { slot, get, is_computed_from } in &uses.extracted {
            let target = Extraction::target(get, field, parents).map_err(|error| error.in_column(&name))?;
            let Some(target) = target else { continue };
            let conversion = Conversion::plan(&target.field, &get.result, &name)?;
            let input = Input { name: name.clone(), supply: Supply::Stored(target), conversion };
            self.filtered.push((*slot, (input, get.kind())));
            self.computed_from.extend(is_computed_from.then_some(*slot));
        }
        Ok(())
    }

    /// `field` is the list or map at `path`, or a part of one.
    fn add_items(&mut self, field: &FileField, uses: &Uses, path: &[usize], parents: &[usize]) {
        let table = &self.catalog.unified.table;
        let parents = [parents, &[field.id]].concat();
        for (position, child) in field.parts_beside(table.at(path)).into_iter().flatten() {
            let (Some(uses), path) = (uses.parts.get(&position), [path, &[position]].concat()) else { continue };
            let child = field.children[child].suited_to(table.at(&path));
            self.add_items(&child, uses, &path, &parents);
            if let Some(slot) = uses.slot {
                let (kind, supply) = (child.kind.clone(), Supply::Items(Target::new(parents.clone(), child)));
                let input = Input { name: table.name_of(&path), supply, conversion: Conversion::Null(DataType::Null) };
                self.filtered.push((slot, (input, kind)));
            }
        }
    }

    fn add(&mut self, path: &[usize], uses: &Uses, field: &FileField, supply: &dyn Fn() -> Supply) -> Result<()> {
        if let Some(slot) = uses.slot {
            self.filtered.push((slot, self.filter_input(path, uses, field, supply())?));
            self.computed_from.extend(uses.is_computed_from.then_some(slot));
        }
        if let Some(position) = uses.output {
            let slot = uses.slot.filter(|_| !field.kind.is_nested());
            self.outputs.push(Output { input: self.input(path, field, supply())?, position, slot });
        }
        Ok(())
    }

    fn input(&self, path: &[usize], field: &FileField, supply: Supply) -> Result<Input> {
        let unified = &self.catalog.unified;
        let name = unified.table.name_of(path);
        let conversion = Conversion::plan(field, unified.table.at(path), &name)?;
        if let (Supply::Stored(_), Origin::Partition(_), Conversion::Flat(flat)) =
            (&supply, unified.origins[path[0]], &conversion)
        {
            refuse_unasked_rounding(self.catalog, path, flat)?;
        }
        Ok(Input { name, supply, conversion })
    }

    /// With the type in which the filter sees it.
    fn filter_input(&self, path: &[usize], uses: &Uses, field: &FileField, supply: Supply) -> Result<(Input, Kind)> {
        let table = &self.catalog.unified.table;
        Ok(match (supply, &table.at(path).shape) {
            (Supply::Stored(target), Shape::Flat(text)) if field.kind.is_nested() => {
                (self.input(path, field, Supply::Printed(target))?, Kind::Flat(text.clone()))
            }
            (Supply::Stored(target), _) if field.kind.is_nested() => {
                let name = table.name_of(path);
                let (needed, conversion) = match &uses.reached {
                    Some(parts) => parts.plan(field, table.at(path), &name)?,
                    // Without an expression, the filter can only ask whether it is NULL.
                    None => (field.skeleton(), Conversion::Null(DataType::Null)),
                };
                let supply = Supply::Stored(Target { field: needed, ..target });
                (Input { name, supply, conversion }, field.kind.clone())
            }
            (supply, _) => (self.input(path, field, supply)?, field.kind.clone()),
        })
    }
}

impl Mapping {
    pub(super) fn new(catalog: &Catalog, asked: &Asked, file: &FileEntry, schema: &FileSchema) -> Result<Self> {
        /// An input, or a field below one, with its names and its conversion.
        const FIELD_BYTES: usize = 400;
        let mut search = Search { catalog, file, filtered: Vec::new(), computed_from: Vec::new(), outputs: Vec::new() };
        search.add_stored(&schema.fields, &asked.uses, &[], &[])?;
        search.add_from_path(asked)?;
        search.add_defaults(&schema.fields, asked)?;
        let Search { filtered, mut computed_from, mut outputs, .. } = search;
        computed_from.sort_unstable();
        outputs.sort_by_key(|output| output.position);
        outputs.shrink_to_fit();
        let kinds = filtered.iter().map(|(slot, (_, kind))| (*slot, kind.clone())).collect();
        let inputs: BySlot<_> = filtered.into_iter().map(|(slot, (input, _))| (slot, input)).collect();
        let defaults = inputs.filter_map(|input| Some(input.supplied(input.default_value()?)));
        let predicate = asked.adapter.to(&kinds).given(&defaults);
        let mut bytes = size_of::<Self>() + predicate.own_bytes();
        for input in inputs.values().chain(outputs.iter().map(|output| &output.input)) {
            match input.target() {
                Some(Target { extraction: Some(extraction), .. }) => bytes += extraction.fields() * FIELD_BYTES,
                Some(target) => target.field.walk(&mut |_| bytes += FIELD_BYTES),
                None => bytes += FIELD_BYTES,
            }
        }
        Ok(Self { predicate, inputs, kinds, computed_from, outputs, bytes })
    }

    /// What a file's path leaves of the predicate.
    pub fn predicate_for(&self, file: &FileEntry, partitions: &Partitions) -> Predicate {
        self.predicate.given(&self.inputs.filter_map(|input| Some(input.supplied(input.constant(file, partitions)?))))
    }

    /// How many parts of the predicate are worth judging to spare so many `rows`. Beyond that, it is quicker to test the
    /// rows, which visits only the branches of a long chain that they reach.
    pub fn effort(&self, rows: u64) -> u64 {
        rows.saturating_add(1024 + 16 * self.inputs.iter().len() as u64)
    }

    /// The stored columns that `predicate` reads.
    pub fn filtered(&self, predicate: &Predicate) -> Vec<&Target> {
        predicate.columns().iter().filter_map(|column| self.inputs[column.slot].target()).collect()
    }

    /// The selected columns that it stores, each after its position.
    pub fn stored_outputs(&self) -> impl Iterator<Item = (usize, &Target)> {
        self.outputs.iter().filter_map(|output| Some((output.position, output.input.target()?)))
    }

    /// The stored columns that `predicate` does not read, of those in `slots` or else of those that the output needs.
    pub fn unfiltered(&self, predicate: &Predicate, slots: Option<&[usize]>) -> Vec<&Target> {
        let read: Vec<usize> = predicate.columns().iter().map(|column| column.slot).collect();
        let is_unread = |slot: &usize| read.binary_search(slot).is_err();
        if let Some(slots) = slots {
            return slots
                .iter()
                .filter(|slot| is_unread(slot))
                .filter_map(|&slot| self.inputs[slot].target())
                .collect();
        }
        let is_its_own = |slot| is_unread(&slot) && self.computed_from.binary_search(&slot).is_err();
        let outputs =
            self.outputs.iter().filter(|output| output.slot.is_none_or(is_its_own)).map(|output| &output.input);
        let operands = self.computed_from.iter().filter(|slot| is_unread(slot)).map(|&slot| &self.inputs[slot]);
        outputs.chain(operands).filter_map(Input::target).collect()
    }
}

/// A given schema reads a partition key as a cast does, which must not round a file's own column of that name.
fn refuse_unasked_rounding(catalog: &Catalog, path: &[usize], conversion: &FlatConversion) -> Result<()> {
    let (table, options) = (&catalog.unified.table, &catalog.opener.options);
    let was_asked = || options.casts.iter().any(|cast| table.find(&cast.column).as_deref() == Some(path));
    if options.schema.is_none() || conversion.is_lossless() || was_asked() {
        return Ok(());
    }
    let (name, to) = (table.name_of(path), type_name(&table.at(path).data_type()));
    let message =
        format!("{to} may not hold this file's values exactly. Allow rounding with {}", cast_option(&name, &to));
    Err(Error::new(ErrorKind::TypeConflict, message).in_column(&name))
}

impl Input {
    pub fn target(&self) -> Option<&Target> {
        if let Supply::Stored(target) | Supply::Printed(target) = &self.supply { Some(target) } else { None }
    }

    /// The column whose statistics and dictionary describe the values that the filter sees.
    pub fn summarized(&self) -> Option<&Target> {
        if let Supply::Stored(target) | Supply::Items(target) = &self.supply { Some(target) } else { None }
    }

    /// Its values as they were read, for an expression.
    pub fn supplied(&self, values: Values) -> Supplied<'_> {
        Supplied::new(values, Some(&self.conversion).filter(|_| !matches!(self.supply, Supply::Printed(_))))
    }

    /// Whether a summary shows a count that a cast makes a far date of. A filter may skip its row unread.
    pub fn has_far_dates_in(&self, summary: &Summary) -> bool {
        let Conversion::Flat(conversion) = &self.conversion else { return false };
        let Some(first_far) = conversion.first_far_count() else { return false };
        summary.held.greatest && matches!(summary.bounds, Some(Bounds::Keys(_, max)) if max >= first_far)
    }

    pub fn warn_of_far_dates(&self, file: &FileEntry, warnings: &Warnings) {
        warn_of_far_dates(&self.name, file, warnings);
    }

    fn default_value(&self) -> Option<Values> {
        if let Supply::Default(value) = &self.supply { Some(Values::Plain(value.clone())) } else { None }
    }

    /// The value that all of the file's rows have, if its path or a default gives one.
    pub fn constant(&self, file: &FileEntry, partitions: &Partitions) -> Option<Values> {
        match self.supply {
            Supply::Partition(key) => Some(Values::Plain(partitions.keys[key].array(file.partition_value(key)?))),
            Supply::Filename => {
                Some(Values::Plain(Arc::new(BinaryViewArray::from(vec![file.source.path().as_bytes()]))))
            }
            _ => self.default_value(),
        }
    }
}
