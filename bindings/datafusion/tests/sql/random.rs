//! Seeded random conditions on the awkward rows.

use fastrand::Rng;

use super::{agree, awkward, plan};

const NUMBERS: [&str; 8] = ["big", "\"Small\"", "small", "id", "f64", "f32", "price", "mixed"];
const CONSTANTS: [&str; 10] =
    ["0", "1", "-3", "5", "0.1", "2.5", "1e300", "32767", "CAST(2 AS SMALLINT)", "CAST(1.5 AS DECIMAL(3, 1))"];
const WORDS: [&str; 7] = ["'ab'", "'AB'", "''", "'a%'", "'i̇'", "'S'", "'b'"];
const MOMENTS: [&str; 3] = ["wall", "zoned", "day"];

fn pick(rng: &mut Rng, among: &[&str]) -> String {
    among[rng.usize(..among.len())].into()
}

fn number(rng: &mut Rng, depth: usize) -> String {
    match rng.u8(..if depth == 0 { 3 } else { 11 }) {
        0 => pick(rng, &CONSTANTS),
        1 | 2 => pick(rng, &NUMBERS),
        3..=5 => format!("({} {} {})", number(rng, depth - 1), pick(rng, &["+", "-", "*"]), number(rng, depth - 1)),
        6 => format!("{}({})", pick(rng, &["abs", "floor", "ceil"]), number(rng, depth - 1)),
        7 => format!("coalesce({}, {})", pick(rng, &NUMBERS), number(rng, depth - 1)),
        8 => format!("length({})", text(rng)),
        9 => format!("CAST({} AS {})", pick(rng, &NUMBERS), pick(rng, &["DOUBLE", "BIGINT", "DECIMAL(30, 4)"])),
        _ => {
            let part = pick(rng, &["year", "quarter", "month", "day", "hour", "minute", "second", "dow", "doy"]);
            format!("date_part('{part}', {})", pick(rng, &MOMENTS))
        }
    }
}

fn text(rng: &mut Rng) -> String {
    pick(rng, &["text", "lower(text)", "upper(text)", "coalesce(text, 'b')"])
}

fn condition(rng: &mut Rng, depth: usize) -> String {
    let sign = pick(rng, &["=", "!=", "<", "<=", ">", ">=", "IS DISTINCT FROM"]);
    let sql = match rng.u8(..if depth == 0 { 9 } else { 14 }) {
        0..=3 => format!("{} {sign} {}", number(rng, 2), number(rng, 1)),
        4 => format!("{} {sign} {}", text(rng), pick(rng, &WORDS)),
        5 => format!(
            "{}({}, {})",
            pick(rng, &["starts_with", "ends_with", "contains", "regexp_like"]),
            text(rng),
            pick(rng, &WORDS)
        ),
        6 => format!(
            "date_trunc('{}', {}) {sign} '1970-01-01'",
            pick(rng, &["week", "day", "second"]),
            pick(rng, &MOMENTS)
        ),
        7 => format!("CAST({} AS DATE) {sign} {}", pick(rng, &MOMENTS), pick(rng, &["day", "'1970-01-01'"])),
        8 => format!("{} {}", number(rng, 2), pick(rng, &["IS NULL", "IN (0, 1, 5, 6, 10)"])),
        9 => format!("NOT {}", condition(rng, depth - 1)),
        10 => format!("CASE WHEN flag THEN {} ELSE {} END", condition(rng, depth - 1), condition(rng, depth - 1)),
        11 => format!("{} IS NOT TRUE", condition(rng, depth - 1)),
        _ => format!("{} {} {}", condition(rng, depth - 1), pick(rng, &["AND", "OR"]), condition(rng, depth - 1)),
    };
    format!("({sql})")
}

#[tokio::test]
async fn random_conditions_keep_datafusions_answers() {
    let setting = |name, default| std::env::var(name).map_or(default, |text| text.parse().unwrap());
    let (rng, queries) = (&mut Rng::with_seed(setting("UNIONSCAN_SEED", 1)), setting("UNIONSCAN_QUERIES", 300));
    let (folder, mut pushed) = (tempfile::tempdir().unwrap(), 0);
    let context = awkward(folder.path()).await;
    for _ in 0..queries {
        let sql = format!("SELECT id FROM files WHERE {} ORDER BY id", condition(rng, 2));
        let in_memory = async { context.sql(&sql.replace("files", "memory")).await?.collect().await };
        if in_memory.await.is_ok() {
            agree(&context, &sql).await;
            pushed += u64::from(plan(&context, &sql).await.contains(", filter="));
        }
    }
    assert!(pushed > queries / 3, "only {pushed} were pushed down");
}
