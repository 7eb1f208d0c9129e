//! `Scan` in a warm process with the system allocator, for `speed.py`.
//!
//! Each line of input is a query in JSON. Each line of output is that query's number of rows.

use serde::Deserialize;
use unionscan::{Options, Scan};

#[derive(Deserialize)]
struct Query {
    folder: String,
    filter: Option<String>,
    select: Vec<String>,
    index: Option<String>,
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    for line in std::io::stdin().lines() {
        let query: Query = serde_json::from_str(&line?)?;
        let mut scan = Scan::with_options([query.folder], query.index.iter().fold(Options::new(), Options::index));
        if let Some(filter) = query.filter {
            scan = scan.filter(filter.parse()?);
        }
        if !query.select.is_empty() {
            scan = scan.select(query.select);
        }
        let mut rows = 0;
        for batch in scan.run()? {
            rows += batch?.num_rows();
        }
        println!("{rows}");
    }
    Ok(())
}
