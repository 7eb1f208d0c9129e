//! From the values of the partition columns to the names of their folders.

use std::fmt::Write;

use arrow::array::RecordBatch;
use arrow::datatypes::{DataType, FieldRef, Schema};
use foldhash::HashMap;

use crate::error::{Error, ErrorKind, Result, unexpected};
use crate::schema::text::quoted;
use crate::schema::{Extension, Table, fold_case, type_name};
use crate::storage::HIVE_NULL;
use crate::write::sink::{cannot_write, invalid};
use crate::write::text::{Style, cells_of_each};

/// What most file systems allow a name.
const LONGEST_NAME: usize = 255;
/// Bytes that no UTF-8 has.
const END_OF_VALUE: u8 = 0xff;
const NULL: u8 = 0xfe;

pub struct Keys {
    /// The positions of the partition columns, from the outermost folder on.
    pub columns: Vec<usize>,
    /// Those of the columns that the files hold.
    pub other_columns: Vec<usize>,
    names: Vec<String>,
}

/// The folders of one batch's rows.
pub struct Placed {
    /// Each once. They end in a slash.
    pub folders: Vec<String>,
    /// For each row, a position in those.
    pub codes: Vec<u32>,
}

impl Keys {
    pub fn new(schema: &Schema, names: &[String]) -> Result<Self> {
        let mut columns = Vec::new();
        for name in names {
            let position = position_of(name, schema)?;
            if columns.contains(&position) {
                return Err(invalid(format!("--partition-by names {name} twice. Keep one")));
            }
            columns.push(position);
        }
        let other_columns: Vec<_> = (0..schema.fields().len()).filter(|own| !columns.contains(own)).collect();
        if other_columns.is_empty() && !columns.is_empty() {
            return Err(invalid("--partition-by takes every column, which leaves none for the files. Select another"));
        }
        let names = columns.iter().map(|&column| schema.field(column).name().clone()).collect();
        Ok(Self { columns, other_columns, names })
    }

    pub fn place(&self, batch: &RecordBatch) -> Result<Placed> {
        let keys = batch.project(&self.columns).map_err(unexpected)?;
        let cells = cells_of_each(keys.schema_ref().fields(), keys.columns(), &Style::default().with_dashed_uuids())
            .map_err(|error| cannot_write("a partition's name", &error))?;
        let (mut folders, mut codes) = (Vec::new(), Vec::with_capacity(batch.num_rows()));
        let (mut known, mut values) = (HashMap::<Vec<u8>, u32>::default(), Vec::new());
        for row in 0..batch.num_rows() {
            values.clear();
            for column in &cells {
                if column.is_null(row) {
                    values.push(NULL)
                } else {
                    column.write(row, &mut values)
                }
                values.push(END_OF_VALUE);
            }
            codes.push(match known.get(&values) {
                Some(&code) => code,
                None => {
                    folders.push(self.folder_of(&values)?);
                    *known.entry(values.clone()).or_insert(folders.len() as u32 - 1)
                }
            });
        }
        Ok(Placed { folders, codes })
    }

    /// The folder of the rows in which all keys are NULL.
    pub fn some_folder(&self) -> String {
        self.folder_of(&[NULL, END_OF_VALUE].repeat(self.names.len())).unwrap_or_default()
    }

    fn folder_of(&self, values: &[u8]) -> Result<String> {
        let mut folder = String::new();
        for (name, value) in self.names.iter().zip(values.split(|&byte| byte == END_OF_VALUE)) {
            let start = folder.len();
            // pyarrow passes over a folder that starts so.
            escape(name, name.starts_with(['_', '.']), &mut folder);
            folder.push('=');
            if value == [NULL] {
                folder += HIVE_NULL
            } else {
                let text = String::from_utf8_lossy(value);
                // Readers would take these for NULL.
                escape(&text, text == HIVE_NULL || text.eq_ignore_ascii_case("null"), &mut folder);
            }
            if folder.len() - start > LONGEST_NAME {
                let message = format!("the value {} makes a folder's name of over {LONGEST_NAME} bytes", quoted(value));
                let error = Error::new(ErrorKind::LimitExceeded, message).in_column(name);
                return Err(error.with_fix("Partition by something shorter, such as left(…) of it"));
            }
            folder.push('/');
        }
        Ok(folder)
    }
}

fn position_of(name: &str, schema: &Schema) -> Result<usize> {
    let table = Table::from_arrow(schema, false);
    let position = match table.find(name).as_deref() {
        Some(&[position]) => position,
        Some(_) => return Err(invalid(format!("--partition-by takes whole columns. Add {name} to --select"))),
        None => {
            let message = format!("--partition-by: {}", table.unknown_in("the selected rows", name));
            return Err(Error::unknown_column(name, message));
        }
    };
    let (field, data_type) = (schema.field(position), schema.field(position).data_type());
    let is_alike = |other: &&FieldRef| fold_case(other.name()) == fold_case(field.name());
    if name.is_empty() || schema.fields().iter().filter(is_alike).count() > 1 {
        let message =
            format!("readers could not tell the folders of {name:?} from another column, or from plain folders");
        return Err(invalid(message).with_fix("Select it under another name, with AS"));
    }
    let is_binary = matches!(data_type, DataType::Binary | DataType::BinaryView | DataType::FixedSizeBinary(_));
    if data_type.is_nested() || is_binary && field.extension_type_name() != Some(Extension::UUID) {
        let message = format!("column {name} is {}, which a folder's name cannot hold", type_name(data_type));
        return Err(invalid(message).with_fix("Partition by another, or --cast it to a string"));
    }
    Ok(position)
}

/// Hive's `%XX`, which leaves no separator. Spark decodes each as one character, so only ASCII is escaped.
fn escape(text: &str, escapes_first: bool, out: &mut String) {
    for (at, character) in text.char_indices() {
        let is_plain = !character.is_ascii() || character.is_ascii_alphanumeric() || "-._".contains(character);
        if is_plain && !(at == 0 && escapes_first) {
            out.push(character);
        } else {
            _ = write!(out, "%{:02X}", character as u8);
        }
    }
}
