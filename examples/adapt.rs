//! Adapts one filter to files of three schemas, with no I/O: `cargo run --example adapt`.

use std::collections::HashMap;

use unionscan::arrow::datatypes::DataType::{Int16, Int64, Utf8};
use unionscan::arrow::datatypes::{Field, Schema};
use unionscan::{AdaptedFilter, Filter, adapt_filter_for_file_with_types};

fn main() -> unionscan::Result<()> {
    let unified = Schema::new(vec![Field::new("id", Int64, true), Field::new("note", Utf8, true)]);
    let conjuncts = "id IN (7, 100000) AND note IS NULL".parse::<Filter>()?.bind(&unified)?;

    let files = [
        ("without id", vec![("note", Utf8)]),
        ("narrow id, without note", vec![("id", Int16)]),
        ("current", vec![("id", Int64), ("note", Utf8)]),
    ];
    for (file, columns) in files {
        let types: HashMap<_, _> = columns.into_iter().map(|(name, data_type)| (name.to_owned(), data_type)).collect();
        let names: Vec<_> = types.keys().collect();
        match adapt_filter_for_file_with_types(&conjuncts, &names, &types) {
            AdaptedFilter::NoRows => println!("{file}: skip it"),
            AdaptedFilter::AllRows => println!("{file}: take every row"),
            AdaptedFilter::Remaining(conjuncts) => {
                let conditions: Vec<_> = conjuncts.iter().map(ToString::to_string).collect();
                println!("{file}: test {}", conditions.join(" AND "));
            }
        }
    }
    Ok(())
}
