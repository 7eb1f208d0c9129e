//! A quick, seeded run of each check, on valid inputs with a few bytes changed.

use std::path::Path;

use fastrand::Rng;

/// `UNIONSCAN_CORPUS` names a folder that gets the seeds, for a fuzzer to start from.
fn run(name: &str, check: fn(&[u8]) -> bool, seeds: &[Vec<u8>], cases: usize) {
    for (number, seed) in seeds.iter().enumerate() {
        assert!(check(seed), "seed {number} is refused");
        if let Some(corpus) = std::env::var_os("UNIONSCAN_CORPUS") {
            let folder = Path::new(&corpus).join(name);
            std::fs::create_dir_all(&folder).unwrap();
            std::fs::write(folder.join(format!("seed-{number}")), seed).unwrap();
        }
    }
    let seed = std::env::var("UNIONSCAN_SEED").map_or(1, |seed| seed.parse().unwrap());
    println!("to repeat this, set UNIONSCAN_SEED={seed}");
    let rng = &mut Rng::with_seed(seed);
    let accepted = (0..cases).filter(|case| check(&changed(rng, &seeds[case % seeds.len()]))).count();
    assert!((cases / 50..cases).contains(&accepted), "{accepted} of {cases} changed inputs were accepted");
}

fn changed(rng: &mut Rng, seed: &[u8]) -> Vec<u8> {
    let mut bytes = seed.to_vec();
    for _ in 0..rng.usize(1..=2) {
        let at = rng.usize(..bytes.len());
        match rng.u8(..4) {
            0 => bytes[at] ^= 1 << rng.u8(..8),
            1 => bytes[at] = seed[rng.usize(..seed.len())],
            2 => bytes.insert(at, rng.u8(..)),
            _ => _ = bytes.remove(at),
        }
    }
    bytes
}

#[test]
fn fuzzed_thrift() {
    let footer_of = |name: &str| {
        let file = std::fs::read(format!("tests/fixtures/{name}.parquet")).unwrap();
        let (rest, &[a, b, c, d, ..]) = file.split_last_chunk::<8>().unwrap();
        rest[rest.len() - u32::from_le_bytes([a, b, c, d]) as usize..].to_vec()
    };
    let files = ["pyarrow/nested", "pyarrow/codec_none", "spark/nested_legacy", "spark/ancient_int96_legacy"];
    run("thrift", super::thrift, &files.map(footer_of), 600);
}

#[test]
fn fuzzed_runs() {
    let seed = |shape: u8, count: u8, data: &[u8]| [&[shape, count - 1, 0], data].concat();
    // The examples of the two specifications.
    let seeds = [
        seed(3, 8, &[0x03, 0x88, 0xc6, 0xfa]),
        seed(1, 108, &[0xc8, 0x01, 0x01, 0x03, 0xa5]),
        seed(9, 5, &[0x80, 0x01, 0x04, 0x05, 0x02, 0x02, 0, 0, 0, 0]),
        seed(5, 8, &[0x80, 0x01, 0x04, 0x08, 0x0e, 0x03, 2, 0, 0, 0, 0xc0, 0x3f, 0, 0, 0, 0, 0, 0]),
        #[cfg(feature = "orc")]
        seed(6, 105, &[0x61, 0xff, 0x64, 0xfb, 0x02, 0x03, 0x06, 0x07, 0x0b]),
        #[cfg(feature = "orc")]
        seed(7, 9, &[0x0a, 0x27, 0x10, 0x5e, 0x03, 0x5c, 0xa1, 0xab, 0x1e, 0xde, 0xad, 0xbe, 0xef]),
        #[cfg(feature = "orc")]
        seed(8, 10, &[0xc6, 0x09, 0x02, 0x02, 0x22, 0x42, 0x42, 0x46]),
        #[cfg(feature = "orc")]
        seed(
            4,
            10,
            &[0x8e, 9, 0x2b, 0x21, 7, 0xd0, 0x1e, 0, 0x14, 0x70, 0x28, 0x32, 0x3c, 0x46, 0x50, 0x5a, 0xfc, 0xe8],
        ),
    ];
    run("runs", super::runs, &seeds, 4000);
}

#[test]
fn fuzzed_filter() {
    let seeds = [
        "i > 300 AND (f <= -1.5e3 OR NOT b)",
        "d BETWEEN 0.001 AND 999.99 OR i NOT IN (1, 2, NULL)",
        "s LIKE 'a!%_%' ESCAPE '!' AND s NOT ILIKE 'é''%'",
        "t >= TIMESTAMP '2024-02-29 12:00:00.5' AND t < DATE '2025-01-01'",
        "(i = f) IS NOT TRUE AND \"s\" IS DISTINCT FROM X'6162' AND a.b IS NULL",
        "abs(i * 3 - d) / 2 <= round(f, 1) OR -i % 7 = TRY_CAST(s AS INT)",
        "CASE WHEN b THEN left(s, 2) ELSE lower(s || i) END IN ('a', 'b') AND coalesce(i, 0) + 1 > 2",
        "year(t + INTERVAL 1 MONTH) = 2024 AND (t AT TIME ZONE 'CET')::DATE != '2024-03-31'",
        "regexp_matches(s, '^a[b-c]+') AND (i, s) NOT IN ((1, 'a'), (2, substr(s, -2, 1)))",
    ];
    run("filter", super::filter, &seeds.map(Vec::from), 4000);
}

#[test]
fn fuzzed_split() {
    run(
        "split",
        super::split,
        &[1, 2].map(|version| std::fs::read(format!("tests/fixtures/split_v{version}.json")).unwrap()),
        2000,
    );
}

#[test]
#[cfg(feature = "encryption")]
fn fuzzed_encrypted() {
    let file = |name| std::fs::read(format!("tests/fixtures/encrypted/{name}.parquet")).unwrap();
    run("encrypted", super::encrypted, &["duckdb", "pyarrow_ctr", "pyarrow_signed"].map(file), 1500);
}

#[test]
fn fuzzed_keys() {
    let json = r#"{"keys": {"a": "KEY"}, "footer": "KEY", "columns": {"b.c": "KEY"}, "aad_prefix": "d"}"#;
    run("keys", super::keys, &[json.replace("KEY", "c2l4dGVlbiBieXRlIGtleQ==").into()], 4000);
}

#[test]
#[cfg(feature = "variant")]
fn fuzzed_variant() {
    use parquet_variant::{Variant, VariantBuilder, VariantDecimal8};
    let mut builder = VariantBuilder::new();
    let mut object = builder.new_object().with_field("text", "é\"").with_field("float", f64::NAN);
    let mut items = object.new_list("items").with_value(()).with_value(&[1u8, 2][..]).with_value(1i64 << 40);
    items
        .new_object()
        .with_field("price", VariantDecimal8::try_new(-1234, 2).unwrap())
        .with_field("text", true)
        .finish();
    items.append_value(Variant::Date(Default::default()));
    items.append_value(Variant::TimestampNanos(Default::default()));
    items.new_list().with_value(Variant::String("long")).finish();
    items.finish();
    object.finish();
    let (metadata, value) = builder.finish();
    run("variant", super::variant, &[[metadata, value].concat()], 20_000);
}
