//! Scans the sample flights for the longest delays: `cargo run --example scan`.

use unionscan::arrow::array::AsArray;
use unionscan::arrow::datatypes::Int64Type;
use unionscan::{Scan, col};

fn main() -> unionscan::Result<()> {
    let mut batches = Scan::new(["data/flights"])
        .filter(col("dep_delay").gt(900).and(col("origin").eq("JFK")))
        .select(["carrier", "dep_delay"])
        .run()?;
    for batch in &mut batches {
        // The files hold the delay as int16, int32 and int64. Every batch has the unified type.
        let batch = batch?;
        let (carriers, delays) = (batch.column(0).as_string_view(), batch.column(1).as_primitive::<Int64Type>());
        for (carrier, delay) in carriers.iter().zip(delays.values()) {
            println!("{} left {delay} minutes late", carrier.unwrap_or("An unknown carrier"));
        }
    }
    let stats = batches.stats();
    println!("Decoded {} of {} rows", stats.rows_scanned(), stats.rows());
    Ok(())
}
