use super::*;

fn version_text(version: Version) -> String {
    let shown = version.iter().rposition(|&number| number > 0).map_or(1, |last| last + 1);
    version[..shown].iter().map(u32::to_string).collect::<Vec<_>>().join(".")
}

fn versions_text(versions: &Range<Version>) -> String {
    match (versions.start, versions.end) {
        (FIRST, LATER) => "all".into(),
        (FIRST, end) => format!("before {}", version_text(end)),
        (start, LATER) => format!("from {}", version_text(start)),
        (start, end) => format!("from {}, before {}", version_text(start), version_text(end)),
    }
}

fn types_text(types: &[Stored]) -> String {
    let name = |stored: &Stored| match stored {
        Boolean => "booleans",
        Int8 => "int8",
        Signed => "int16 to int64",
        Unsigned => "unsigned",
        Float16 => "float16",
        Float32 => "float32",
        Float64 => "float64",
        ShortDecimal => "short decimals",
        LongDecimal => "long decimals",
        VariableDecimal => "variable decimals",
        Text => "text",
        Fixed => "fixed bytes",
        Date => "dates",
        Time => "times",
        Timestamp => "timestamps",
        Category => "categoricals",
        Nested => "nested",
    };
    let names = types.iter().map(name).collect::<Vec<_>>().join(", ");
    if types.is_empty() { "all".into() } else { names.replace("float16, float32, float64", "floats") }
}

fn faults_text(faults: &[Fault]) -> String {
    let name = |fault: &Fault| match fault {
        Bounds => "row-group bounds",
        PageBounds => "page bounds",
        HeldBounds => "that bounds are values",
        TooFewNulls => "that none is NULL",
        TooManyNulls => "that all are NULL",
        Positions => "positions",
        BloomFilter => "bloom filters",
        Dictionary => "dictionaries",
    };
    let names = faults.iter().map(name).collect::<Vec<_>>().join(", ");
    names
        .replace("row-group bounds, page bounds", "bounds")
        .replace("that none is NULL, that all are NULL", "NULL counts")
}

fn table() -> String {
    let mut table =
        "| Writer | Vouched for | Versions | Columns | Not believed | Why |\n|---|---|---|---|---|---|\n".to_owned();
    for software in PARQUET_WRITERS.iter().copied().chain([&ORC_JAVA, &ORC_CPP, &ORC_TRINO, &UNKNOWN]) {
        let standing = match software.standing {
            Standing::Vouched(FIRST) => "yes".into(),
            Standing::Vouched(earliest) => format!("from {}", version_text(earliest)),
            Standing::Limited => "no".into(),
            Standing::Doubted => "no ‡".into(),
        };
        let mut writer = format!("| {} | {standing} |", software.title);
        if software.rules.is_empty() {
            table += &format!("{writer} | | | |\n");
        }
        for Rule { versions, types, faults, cause } in software.rules {
            let (versions, types, faults) = (versions_text(versions), types_text(types), faults_text(faults));
            table += &format!("{writer} {versions} | {types} | {faults} | {cause} |\n");
            writer = "| | |".into();
        }
    }
    table
}

#[test]
fn the_manual_shows_this_table() {
    let table = table();
    assert!(include_str!("../../../docs/formats.md").contains(&table), "docs/formats.md must have:\n\n{table}");
}

#[test]
fn a_writer_is_told_by_its_whole_name_and_its_version() {
    for (created_by, is_vouched, version) in [
        ("parquet-mr version 1.12.3-databricks-0002 (build abc)", true, [1, 12, 3]),
        ("parquet-mr version 1.6.0rc3", false, [1, 6, 0]),
        ("parquet-mr version (build abc)", false, FIRST),
        ("parquet-mr-trino version 483 (build n/a)", false, [483, 0, 0]),
        ("parquet-cpp version 1.5.1-SNAPSHOT", true, [1, 5, 1]),
        ("DuckDB version v1.4.2 (build abc)", true, [1, 4, 2]),
        ("ClickHouse v25.8.2.1-lts", true, [25, 8, 2]),
        ("Polars", true, FIRST),
        ("Polars (python) version 2.1.0 (build abc)", true, [2, 1, 0]),
        ("", false, FIRST),
    ] {
        let writer = Writer::of_created_by(created_by.as_bytes());
        assert_eq!((writer.is_vouched(), writer.version), (is_vouched, version), "{created_by}");
    }
}
