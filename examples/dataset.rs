//! Reads the footers once and scans twice: `cargo run --example dataset`.

use unionscan::{Dataset, col, type_name};

fn main() -> unionscan::Result<()> {
    let flights = Dataset::open(["data/flights"])?;
    for field in flights.schema()?.fields() {
        println!("{}: {}", field.name(), type_name(field.data_type()));
    }
    let late = flights.scan().filter(col("dep_delay").gt(60)).count()?;
    println!("{late} flights left over an hour late");
    // The files before September lack this column, so they count without being read.
    let unknown = flights.scan().filter("tailnum IS NULL".parse()?).count()?;
    println!("{unknown} flights have no tail number");
    Ok(())
}
