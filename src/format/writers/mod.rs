//! Which writers have earned trust, and what each is known to get wrong.
//!
//! `tests/writers/matrix.py` tries real releases and decides most of this table. A rule marked † comes from a writer's
//! source or from its bug reports instead. A test holds `docs/formats.md` to the same table.

use std::ops::Range;

use Stored::*;

use super::trust::{Fault, Trust};
use crate::format::trust::Fault::*;

/// Major, minor and patch. A file that states none counts as the earliest.
pub(super) type Version = [u32; 3];

const FIRST: Version = [0; 3];
const LATER: Version = [u32::MAX; 3];
const EVERY_VERSION: Range<Version> = FIRST..LATER;

/// A column's type as it is stored, in as much detail as writers' faults call for.
#[derive(Clone, Copy, Debug, PartialEq)]
#[cfg_attr(not(feature = "orc"), allow(dead_code))]
pub(super) enum Stored {
    Boolean,
    Int8,
    /// Wider than 8 bits.
    Signed,
    Unsigned,
    Float16,
    Float32,
    Float64,
    /// In Parquet's integers, or of up to 18 digits in ORC.
    ShortDecimal,
    /// In Parquet's bytes of a fixed length, or of more digits in ORC.
    LongDecimal,
    VariableDecimal,
    /// A string or a binary of any length.
    Text,
    /// Bytes of a fixed length, such as a UUID.
    Fixed,
    Date,
    /// A time of day or a duration.
    Time,
    Timestamp,
    /// A pandas categorical of any type.
    Category,
    Nested,
}

/// Stands for every type.
const ANY_TYPE: &[Stored] = &[];
const FLOATS: &[Stored] = &[Float16, Float32, Float64];
const BYTE_DECIMALS: &[Stored] = &[LongDecimal, VariableDecimal];
const ALL_BOUNDS: &[Fault] = &[Bounds, PageBounds];
const NULL_COUNTS: &[Fault] = &[TooFewNulls, TooManyNulls];

/// Some metadata that is not believed.
struct Rule {
    versions: Range<Version>,
    types: &'static [Stored],
    faults: &'static [Fault],
    #[cfg_attr(not(test), expect(dead_code, reason = "it is for readers, here and in the docs"))]
    cause: &'static str,
}

const fn rule(
    versions: Range<Version>,
    types: &'static [Stored],
    faults: &'static [Fault],
    cause: &'static str,
) -> Rule {
    Rule { versions, types, faults, cause }
}

#[derive(Debug)]
enum Standing {
    /// From this version on, it may prove that every row passes. Earlier versions are doubted.
    Vouched(Version),
    /// It may only skip rows, under its own rules.
    Limited,
    /// It may only skip rows, under its own rules and those of an unknown writer.
    Doubted,
}

pub(super) struct Software {
    #[cfg_attr(not(test), expect(dead_code, reason = "it is for readers, here and in the docs"))]
    title: &'static str,
    /// What it calls itself in Parquet's `created_by`, before the version.
    applications: &'static [&'static str],
    standing: Standing,
    rules: &'static [Rule],
}

pub(super) static UNKNOWN: Software = Software {
    title: "Any other",
    applications: &[],
    standing: Standing::Limited,
    rules: &[
        rule(
            EVERY_VERSION,
            &[Unsigned, Float16, Float32, Float64, LongDecimal, VariableDecimal, Fixed],
            ALL_BOUNDS,
            "Many writers have had them wrong, and a file seldom shows it",
        ),
        rule(EVERY_VERSION, ANY_TYPE, &[Positions, BloomFilter], "The same"),
    ],
};

pub(super) static ARROW_CPP: Software = Software {
    title: "Arrow C++, pyarrow",
    applications: &["parquet-cpp", "parquet-cpp-arrow"],
    // It called itself 1.5.1 up to Arrow 3.
    standing: Standing::Vouched([1, 5, 1]),
    rules: &[
        rule(FIRST..[4, 0, 0], BYTE_DECIMALS, ALL_BOUNDS, "Compared as signed bytes (PARQUET-1655)"),
        rule(FIRST..[11, 0, 0], &[Text], &[TooFewNulls], "Miscounted for Arrow dictionaries"),
        rule([6, 0, 0]..[11, 0, 0], &[Text], ALL_BOUNDS, "Only of the first array that has a dictionary (GH-15042)"),
    ],
};

pub(super) static FASTPARQUET: Software = Software {
    title: "fastparquet",
    applications: &["fastparquet-python"],
    standing: Standing::Limited,
    rules: &[
        rule(EVERY_VERSION, &[Category], ALL_BOUNDS, "In the order of the categories"),
        rule(EVERY_VERSION, &[Timestamp], ALL_BOUNDS, "In another unit than the values"),
    ],
};

static PARQUET_WRITERS: &[&Software] = &[
    &ARROW_CPP,
    &Software {
        title: "parquet-mr: Spark, Hive",
        applications: &["parquet-mr"],
        standing: Standing::Vouched([1, 8, 0]),
        rules: &[rule(FIRST..[1, 10, 0], FLOATS, ALL_BOUNDS, "Without the pages that start with NaN (PARQUET-1222)")],
    },
    &Software {
        title: "parquet-rs",
        applications: &["parquet-rs"],
        standing: Standing::Vouched([13, 0, 0]),
        rules: &[
            rule(FIRST..[6, 0, 0], &[Text], ALL_BOUNDS, "Ordered by length first †"),
            rule(EVERY_VERSION, &[VariableDecimal], ALL_BOUNDS, "Wrong where lengths differ †"),
        ],
    },
    &Software {
        title: "DataFusion",
        applications: &["datafusion"],
        standing: Standing::Vouched([33, 0, 0]),
        rules: &[rule(EVERY_VERSION, &[VariableDecimal], ALL_BOUNDS, "As parquet-rs")],
    },
    &Software {
        title: "DuckDB",
        applications: &["DuckDB"],
        standing: Standing::Vouched(FIRST),
        // It states no version before 1.1.
        rules: &[
            rule(FIRST..[1, 1, 0], ANY_TYPE, &[TooManyNulls], "A running total over the row groups"),
            rule([1, 3, 0]..[1, 4, 0], &[Timestamp], ALL_BOUNDS, "In another unit than the values of `TIMESTAMP_S`"),
            rule(FIRST..[2, 0, 0], &[Text], &[HeldBounds], "Of all members of an `ENUM`, used or not †"),
        ],
    },
    &Software {
        title: "Polars",
        applications: &["Polars", "Polars (python)"],
        standing: Standing::Vouched(FIRST),
        // It states no version before 2.0.
        rules: &[
            rule(FIRST..[2, 0, 0], &[Unsigned], ALL_BOUNDS, "In signed order"),
            rule(EVERY_VERSION, &[Fixed], ALL_BOUNDS, "Those of 128-bit integers, in another byte order"),
            rule(FIRST..[2, 0, 0], FLOATS, ALL_BOUNDS, "Spoiled by NaN"),
            rule(FIRST..[2, 0, 0], &[LongDecimal, VariableDecimal, Text], &[Bounds], "The pages' were merged wrongly"),
            rule(FIRST..[2, 0, 0], &[Text], &[TooFewNulls], "0 for dictionary-encoded pages"),
            rule(FIRST..[2, 0, 0], ANY_TYPE, &[TooManyNulls], "Each dictionary-encoded page counted the NULLs of all"),
            rule([2, 0, 0]..[2, 1, 0], &[Unsigned], &[Bounds], "The pages' were merged in signed order"),
            rule([2, 0, 0]..[2, 1, 0], FLOATS, &[Bounds], "Without the pages that hold a NaN"),
        ],
    },
    &Software {
        title: "Arrow2, Polars up to 0.19",
        applications: &["Arrow2 - Native Rust implementation of Arrow"],
        standing: Standing::Doubted,
        rules: &[
            rule(EVERY_VERSION, ANY_TYPE, &[Bounds], "Only of the first page"),
            rule(EVERY_VERSION, ANY_TYPE, &[TooFewNulls], "Miscounted for dictionaries"),
        ],
    },
    &Software {
        title: "ClickHouse",
        applications: &["ClickHouse"],
        standing: Standing::Vouched([24, 8, 0]),
        rules: &[
            rule(FIRST..[25, 8, 0], BYTE_DECIMALS, ALL_BOUNDS, "Compared as unsigned bytes"),
            rule(FIRST..[26, 11, 0], &[Text], &[PageBounds], "Empty where a value is long"),
        ],
    },
    &FASTPARQUET,
    &Software {
        title: "parquetjs and its forks",
        applications: &["parquet.js", "@dsnp/parquetjs", "parquets"],
        standing: Standing::Doubted,
        rules: &[rule(EVERY_VERSION, &[Text], ALL_BOUNDS, "In the order of UTF-16")],
    },
    &Software {
        title: "hyparquet-writer",
        applications: &["hyparquet"],
        standing: Standing::Doubted,
        rules: &[rule(EVERY_VERSION, &[Signed, ShortDecimal], ALL_BOUNDS, "Of the values before they wrapped")],
    },
    &Software {
        title: "Parquet.Net",
        applications: &["Parquet.Net"],
        standing: Standing::Doubted,
        rules: &[
            rule(EVERY_VERSION, &[Text], ALL_BOUNDS, "In the order of the locale or of UTF-16 †"),
            rule(EVERY_VERSION, &[Timestamp], ALL_BOUNDS, "In another unit than the values †"),
        ],
    },
    &Software {
        title: "The Go libraries",
        applications: &["parquet-go", "github.com/parquet-go/parquet-go", "github.com/segmentio/parquet-go"],
        standing: Standing::Doubted,
        rules: &[
            rule(EVERY_VERSION, &[Text], ALL_BOUNDS, "Overwritten in a reused buffer †"),
            rule(EVERY_VERSION, ANY_TYPE, &[PageBounds], "Empty where none were computed †"),
            rule(FIRST..[1, 0, 0], ANY_TYPE, NULL_COUNTS, "Miscounted †"),
        ],
    },
    &Software {
        title: "cuDF",
        applications: &["cudf"],
        standing: Standing::Doubted,
        rules: &[rule(FIRST..[24, 6, 0], &[ShortDecimal], ALL_BOUNDS, "Always 0 †")],
    },
];

/// Its versions are the numbers that it writes in the postscript.
pub(super) static ORC_JAVA: Software = Software {
    title: "ORC Java: Spark, Hive",
    applications: &[],
    standing: Standing::Vouched([1, 0, 0]),
    rules: &[
        rule(
            FIRST..[1, 0, 0],
            ANY_TYPE,
            &[Bounds, PageBounds, TooFewNulls, TooManyNulls],
            "Merged wrongly (HIVE-8732) †",
        ),
        rule(FIRST..[6, 0, 0], &[Timestamp], ALL_BOUNDS, "In the writer's zone (ORC-135) †"),
        rule([6, 0, 0]..[7, 0, 0], &[ShortDecimal], ALL_BOUNDS, "They start from 0 (ORC-517) †"),
    ],
};

pub(super) static ORC_CPP: Software = Software {
    title: "ORC C++: pyarrow, pyorc, ClickHouse",
    applications: &[],
    standing: Standing::Vouched(FIRST),
    rules: &[
        rule(FIRST..[1, 7, 5], &[Timestamp], ALL_BOUNDS, "In UTC, where the values are in the writer's zone"),
        rule(FIRST..[1, 6, 12], ANY_TYPE, &[BloomFilter], "Hashed with the wrong shifts (ORC-1024)"),
        rule([1, 7, 0]..[1, 7, 1], ANY_TYPE, &[BloomFilter], "The same"),
        rule(EVERY_VERSION, &[Int8], &[BloomFilter], "Hashed after they were packed in place"),
        rule(EVERY_VERSION, &[Float32], &[BloomFilter], "Hashed before they were rounded"),
    ],
};

pub(super) static ORC_TRINO: Software = Software {
    title: "ORC of Presto and Trino",
    applications: &[],
    standing: Standing::Limited,
    rules: &[rule(EVERY_VERSION, &[Float32, Float64], &[BloomFilter], "Not known to hash as Java does")],
};

/// Raise it with every change, outside the table above, to the schema or the summaries that some footer gives.
const READING_REVISION: u32 = 2;

/// Equal in two releases that believe the same of every file.
pub(crate) fn rules_of_trust() -> u32 {
    let mut text = READING_REVISION.to_string();
    for software in PARQUET_WRITERS.iter().chain(&[&UNKNOWN, &ORC_JAVA, &ORC_CPP, &ORC_TRINO]) {
        text += &format!("{:?}", (software.applications, &software.standing));
        for rule in software.rules {
            let numbers = [rule.versions.start, rule.versions.end];
            text += &format!("{:?}", (numbers, rule.types, rule.faults));
        }
    }
    // How tuples and lists are printed is not promised to last.
    text.retain(|character| character.is_alphanumeric() || ",[]".contains(character));
    crc32fast::hash(text.as_bytes())
}

/// Who wrote a file.
#[derive(Clone)]
pub(crate) struct Writer {
    /// As the file tells it. Empty if it does not.
    pub name: String,
    software: &'static Software,
    pub(super) version: Version,
}

impl Writer {
    pub(super) fn new(name: String, software: &'static Software, version: Version) -> Self {
        Self { name, software, version }
    }

    /// From Parquet's `APPLICATION version VERSION (build HASH)`, or ClickHouse's `APPLICATION vVERSION`. The application
    /// must match as a whole: Trino, Photon and Velox each begin with the name of a writer that they are not.
    pub(super) fn of_created_by(created_by: &[u8]) -> Self {
        let name = String::from_utf8_lossy(created_by).into_owned();
        let (application, version) = name.split_once(" version ").or(name.split_once(" v")).unwrap_or((&name, ""));
        let known = PARQUET_WRITERS.iter().find(|software| software.applications.contains(&application.trim()));
        let version = parse_version(version);
        Self::new(name, known.copied().unwrap_or(&UNKNOWN), version)
    }

    pub(super) fn is(&self, software: &'static Software) -> bool {
        std::ptr::eq(self.software, software)
    }

    pub fn is_vouched(&self) -> bool {
        matches!(self.software.standing, Standing::Vouched(earliest) if self.version >= earliest)
    }

    /// Whether readers may find their rows by the offset index or the row index.
    pub fn has_right_positions(&self) -> bool {
        !self.trust(Nested).suspects(Positions)
    }

    pub(super) fn trust(&self, stored: Stored) -> Trust {
        let is_vouched = self.is_vouched();
        let is_doubted = !is_vouched && !matches!(self.software.standing, Standing::Limited);
        let of_unknown = if is_doubted { UNKNOWN.rules } else { &[] };
        let mut trust = Trust::new(is_vouched);
        for rule in self.software.rules.iter().chain(of_unknown) {
            if rule.versions.contains(&self.version) && (rule.types.is_empty() || rule.types.contains(&stored)) {
                trust.suspect(rule.faults);
            }
        }
        trust
    }
}

/// The leading numbers of `1.12.3-databricks-0002` or `v1.5.0`.
pub(super) fn parse_version(text: &str) -> Version {
    let text = text.trim_start().trim_start_matches('v');
    let end = text.find(|character: char| character != '.' && !character.is_ascii_digit()).unwrap_or(text.len());
    let mut numbers = text[..end].split('.').map(|number| number.parse::<u16>().map_or(0, u32::from));
    FIRST.map(|_| numbers.next().unwrap_or(0))
}

#[cfg(all(test, feature = "orc"))]
mod tests;
