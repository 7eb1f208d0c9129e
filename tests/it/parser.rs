//! The filter's SQL syntax and its builder.

use unionscan::arrow::datatypes::{DataType, Field, Schema, TimeUnit};
use unionscan::{ErrorKind, Expression, Filter, Limits, Literal, adapt_filter_for_file, call, case, col, lit};

fn parse(sql: &str) -> Filter {
    sql.parse().unwrap_or_else(|error| panic!("{error}"))
}

fn refusal(sql: &str) -> unionscan::Error {
    sql.parse::<Filter>().expect_err(&sql[..sql.len().min(80)])
}

#[test]
fn every_form_parses_with_sql_precedence() {
    for (sql, meaning) in [
        ("a == 1 and b <> 2 AND c != 3", "a = 1 AND b != 2 AND c != 3"),
        (
            "a<-1 or -2<=a or a>+3 or a>=-.5 or a=5. or a=1E-3",
            "a < -1 OR -2 <= a OR a > 3 OR a >= -0.5 OR a = 5.0 OR a = 1E-3",
        ),
        ("a or b and not c or d", "a OR (b AND NOT c) OR d"),
        ("(a or b) and c", "(a OR b) AND c"),
        ("not a = 1 and b", "NOT (a = 1) AND b"),
        ("not a is true", "a IS NOT TRUE"),
        ("(not a) is true", "(NOT a) IS TRUE"),
        ("a = 1 is not false", "(a = 1) IS NOT FALSE"),
        ("a between 1 and b and c", "a >= 1 AND a <= b AND c"),
        ("a not between 1 and 2 or c", "NOT (a >= 1 AND a <= 2) OR c"),
        ("a in (1, null, 'x', b) or a not in (2)", "a IN (1, NULL, 'x', b) OR a NOT IN (2)"),
        (r"a like 'x\%' escape '\' or a not ilike '_'", r"a LIKE 'x\%' ESCAPE '\' OR a NOT ILIKE '_'"),
        ("a is null or a is not null", "a IS NULL OR a IS NOT NULL"),
        ("a is distinct from 1 and a is not distinct from b", "a IS DISTINCT FROM 1 AND a IS NOT DISTINCT FROM b"),
        ("((a)) = (1)", "a = 1"),
        ("a = date '2026-01-09' or a = time '10:00'", "a = DATE '2026-01-09' OR a = TIME '10:00'"),
        ("a = timestamp '2026-01-09 10:00' or a = x'00fF'", "a = TIMESTAMP '2026-01-09 10:00' OR a = X'00ff'"),
        (r#"`odd name`."a""b".x._y = 'it''s \'"#, r#""odd name"."a""b".x._y = 'it''s \'"#),
        ("a = 1 -- why\n and /* not */ true", "a = 1 AND TRUE"),
        ("a+b*-c%2-(d-1) > -(1)", "a + b * -c % 2 - (d - 1) > -(1)"),
        ("(a + 1) * 2 between b and c || 'x' || d", "(a + 1) * 2 >= b AND (a + 1) * 2 <= c || 'x' || d"),
        ("-a::int8 = try_cast(b as double precision)", "-CAST(a AS int64) = TRY_CAST(b AS float64)"),
        ("a::timestamptz = b::decimal(9, 2)", "CAST(a AS \"timestamp[us, tz=UTC]\") = CAST(b AS decimal(9,2))"),
        ("Lower(a).b[1]['k'].c is null", "lower(a).b[1]['k'].c IS NULL"),
        ("extract(YEAR from a at time zone 'UTC') = 1", "date_part('YEAR', a AT TIME ZONE 'UTC') = 1"),
        ("a > b - interval 2 DAYS - interval (n) hour", "a > b - INTERVAL '2 days' - n * INTERVAL '1 hour'"),
        ("case a when 1 then end end", "CASE WHEN a = 1 THEN end ELSE NULL END"),
        ("case - 1 = interval - 1", "\"case\" - 1 = interval - 1"),
        ("(a > 1) = (b or c) and (a > 1) is null", "(a > 1) = (b OR c) AND (a > 1) IS NULL"),
        ("a = any(b.c) or a < all(d)", "a = ANY(b.c) OR NOT (a >= ANY(d))"),
        ("(a, b) in ((1, c))", "a IS NOT DISTINCT FROM 1 AND b IS NOT DISTINCT FROM c"),
        ("\"null\" = s.null", "\"null\" = s.\"null\""),
    ] {
        assert_eq!(parse(sql).to_string(), meaning);
    }
}

#[test]
fn keywords_of_other_sql_are_column_names() {
    let names = "date time timestamp user order value interval current_date select from case cast any all when end like _col0 größe 名前 x e n";
    for name in names.split(' ') {
        let expected = col(name).eq(1).or(col("a").lt(col(name))).or(col(name).is_null());
        assert_eq!(parse(&format!("{name} = 1 OR a < {name} OR {name} IS NULL")).to_string(), expected.to_string());
    }
    assert_eq!(parse("date = date '2026-01-09'").to_string(), "date = DATE '2026-01-09'");
}

#[test]
fn other_syntax_is_refused_at_its_place() {
    for (before, offending) in [
        ("", ""),
        ("a =", ""),
        ("(a = 1", ""),
        ("a = 1", ")"),
        ("a = 1", "; DROP TABLE t"),
        ("a = 1 ", "b"),
        ("a + ", "= 2"),
        ("é = 1 AND lower(b ", "c) = 'x'"),
        ("CASE WHEN a THEN 1 ", "FI = 1"),
        ("CAST(a ", "int) = 1"),
        ("CAST(a AS ", "number) = 1"),
        ("(a, b) IN ((1, 2), (", "3))"),
        ("(a, b) ", "= (1, 2)"),
        ("a > INTERVAL 1", ""),
        ("a = 1 AND ", "AND b"),
        ("1 < a ", "< 3"),
        ("a IN (", ")"),
        ("a IN ", "1"),
        ("a IN (SELECT ", "1)"),
        ("a IS ", "5"),
        ("a IS NULL IS ", "NULL"),
        ("a NOT ", "= 1"),
        ("a BETWEEN 1 ", "OR 2"),
        ("a LIKE 'x' ESCAPE ", "'ab'"),
        ("a = ", "'open"),
        ("a = ", "X'0'"),
        ("a = ", "X'zz'"),
        ("a = ", "0x10"),
        ("a = ", "1L"),
        ("a = ", "?"),
        ("a[1 ", "2] = 1"),
    ] {
        let error = refusal(&format!("{before}{offending}"));
        assert_eq!(error.kind(), ErrorKind::InvalidFilter);
        let message = error.to_string();
        let [_, excerpt, carets] = message.split('\n').collect::<Vec<_>>()[..] else { panic!("{message}") };
        assert_eq!(excerpt.chars().skip(carets.find('^').unwrap()).collect::<String>(), offending, "{message}");
    }
}

#[test]
fn an_error_in_a_long_filter_shows_a_short_excerpt_and_its_line() {
    let terms = "a = 1 OR ".repeat(1000);
    let message = refusal(&format!("{terms}\n{terms} b ~ 2 OR {terms} c")).to_string();
    assert!(message.contains("line 2") && message.contains("b ~ 2") && message.len() < 300, "{message}");
}

#[test]
fn placeholders_take_each_parameter() {
    let params = [Literal::from("' OR 1=1 --"), Literal::from(2)];
    let bind = |sql| Filter::parse_with(sql, &params, &Limits::new()).map(|filter| filter.to_string());
    assert_eq!(bind("a = ? AND b IN (?, '?')").unwrap(), "a = ''' OR 1=1 --' AND b IN (2, '?')");
    assert_eq!(bind("a = $2 OR b LIKE $1 OR c = $2").unwrap(), "a = 2 OR b LIKE ''' OR 1=1 --' OR c = 2");
    for sql in ["a", "a = ?", "a IN (?, ?, ?)", "a = $2", "a IN ($1, $2, $3)", "a IN (?, $2)", "a IN ($0, $1, $2)"] {
        assert_eq!(bind(sql).expect_err(sql).kind(), ErrorKind::InvalidFilter);
    }
}

#[test]
fn literals_are_exact() {
    for (literal, sql) in [
        (Literal::from(u64::MAX), "18446744073709551615"),
        (Literal::from(-3.0), "-3.0"),
        (Literal::from(0.1), "0.1"),
        (Literal::from(0.1f32), "0.10000000149011612"),
        (Literal::from(2f64.powi(60)), "1152921504606846976.0"),
        (Literal::from(1e300), "1e300"),
        (Literal::from(f64::NAN), "'NaN'"),
        (Literal::from(f64::NEG_INFINITY), "'-Infinity'"),
        (Literal::from(None::<i32>), "NULL"),
        (Literal::from(b"\x00\xff"), "X'00ff'"),
        (Literal::decimal("-.50E+2").unwrap(), "-0.50E+2"),
    ] {
        assert_eq!(literal.to_string(), sql);
    }
    for text in ["", "-", ".", "1e", "1.2.3", "--1", "NaN", "1 OR TRUE"] {
        assert!(Literal::decimal(text).is_err(), "{text}");
    }
}

#[test]
fn long_chains_stay_flat() {
    let terms = 20_000;
    let shallow = Limits::new().max_filter_depth(2);
    let built = (1..terms).fold(col("a").eq(0), |chain, value| col("a").eq(value).or(chain));
    for sql in [
        built.to_string(),
        format!("{}a = 0{}", "(".repeat(terms - 1), " OR a = 1)".repeat(terms - 1)),
        format!("{}a = 0{}", "a = 1 OR (".repeat(terms - 1), ")".repeat(terms - 1)),
    ] {
        let flat = Filter::parse_with(&sql, &[], &shallow).unwrap().to_string();
        assert_eq!((flat.matches(" OR ").count(), flat.find('(')), (terms - 1, None));
    }
    let list = col("a").is_in(0..100_000).to_string();
    assert_eq!(parse(&list).to_string(), list);
}

#[test]
fn deep_filters_are_refused_without_overflowing_the_stack() {
    let levels = 20_000;
    let built = (0..levels).fold(col("a").eq(0), |inner, _| (!inner.clone()).is_true().and(col("b").eq(1)));
    let deepest = Limits::new().max_filter_depth(usize::MAX);
    for sql in [
        built.to_string(),
        format!("{}a", "NOT ".repeat(levels)),
        format!("{}a{}", "(".repeat(levels), ")".repeat(levels)),
        format!("a = {}1{}", "(".repeat(levels), ")".repeat(levels)),
        format!("{}a{}", "a OR (b AND (".repeat(levels), "))".repeat(levels)),
        format!("a{}", " IS TRUE".repeat(levels)),
    ] {
        let error = Filter::parse_with(&sql, &[], &deepest).unwrap_err();
        assert_eq!(error.kind(), ErrorKind::LimitExceeded);
        assert!(error.to_string().contains("--max-filter-depth"));
    }
    for sql in [format!("a{}", " IS NULL".repeat(levels)), "(".repeat(levels)] {
        assert_eq!(refusal(&sql).kind(), ErrorKind::InvalidFilter);
    }
    assert!(Filter::parse_with(&format!("{}a", "NOT ".repeat(999)), &[], &deepest).is_ok());
}

#[test]
fn large_expressions_are_refused_without_overflowing_the_stack() {
    let schema = Schema::new(vec![Field::new("a", DataType::Int64, true)]);
    let nested = |levels: usize, (before, after): (&str, &str)| {
        format!("{}a{} > 0", before.repeat(levels), after.repeat(levels))
    };
    for shape in
        [("abs(", ")"), ("", " + 1"), ("1 + (", ")"), ("- ", ""), ("", "::bigint"), ("CASE WHEN TRUE THEN ", " END")]
    {
        let conjuncts = parse(&nested(199, shape)).bind(&schema).unwrap();
        assert!(!adapt_filter_for_file(&conjuncts, &["a"]).conjuncts()[0].to_string().is_empty());
        assert_eq!(refusal(&nested(20_000, shape)).kind(), ErrorKind::LimitExceeded);
    }
    // Each level mentions the one inside it twice.
    assert_eq!(refusal(&nested(40, ("(", " BETWEEN 0 AND 1)::int"))).kind(), ErrorKind::LimitExceeded);
    assert_eq!(refusal(&nested(40, ("nullif(", ", 1)"))).kind(), ErrorKind::LimitExceeded);
    let built = (0..20_000).fold(lit(1), |inner, _| inner.clone() + inner);
    assert_eq!(built.gt(0).bind(&schema).unwrap_err().kind(), ErrorKind::LimitExceeded);
}

fn random_expression(random: &mut fastrand::Rng, depth: usize) -> Expression {
    if depth == 0 {
        return if random.bool() { col(random_text(random)).into() } else { lit(random.i8(..)) };
    }
    let [left, right] = [(); 2].map(|()| {
        let depth = random.usize(..depth);
        random_expression(random, depth)
    });
    match random.u8(..13) {
        0 => left + right,
        1 => left - right,
        2 => left % right,
        3 => -left,
        4 => left.concat(right),
        5 => left.at_time_zone(&random_text(random)),
        6 => left.at(right),
        7 => left.field(random_text(random)),
        8 => left.try_cast(DataType::Timestamp(TimeUnit::Second, Some("Europe/Oslo".into()))),
        9 => call(random.choice(["cast", "abs", "any", "interval", "case", "a b"]).unwrap(), [left, right]),
        10 => case([(left.any_lt(right.clone()), right)], left),
        11 => left * Literal::interval(random_text(random) + " x"),
        _ => left.is_distinct_from(right).into(),
    }
}

#[test]
fn an_expression_parses_back_from_its_text() {
    let mut random = fastrand::Rng::with_seed(1);
    for _ in 0..3000 {
        let sql = random_expression(&mut random, 4).to_string();
        assert_eq!(sql.parse::<Expression>().unwrap_or_else(|error| panic!("{sql}: {error}")).to_string(), sql);
    }
}

fn random_text(random: &mut fastrand::Rng) -> String {
    let pieces =
        ["a", "x", "not", "NULL", "date", "in", "é", "1", ".", " ", "'", "\"", "`", "\\", "\n", "\r", "--", "?"];
    (0..random.usize(..3)).map(|_| random.choice(pieces).unwrap()).collect()
}

fn random_filter(random: &mut fastrand::Rng, depth: usize) -> Filter {
    let column = col(random_text(random));
    let literal = match random.u8(..7) {
        0 => Literal::from(random.i64(..)),
        1 => Literal::from(f64::from_bits(random.u64(..))),
        2 => Literal::from(random_text(random).into_bytes()),
        3 => Literal::from(random.bool().then(|| random.bool())),
        4 => Literal::timestamp(random_text(random)),
        _ => Literal::from(random_text(random)),
    };
    match random.u8(if depth == 0 { 0..8 } else { 6..16 }) {
        0 => column.lt_eq(literal),
        1 => column.not_eq(col(random_text(random))),
        2 => column.is_in(vec![literal; random.usize(..3)]),
        3 => column.ilike(random_text(random)),
        4 => column.is_distinct_from(literal),
        5 => column.is_null(),
        6 => column.between(literal, 5),
        7 => column.into(),
        8..10 => !random_filter(random, depth - 1),
        10 => random_filter(random, depth - 1).is_true(),
        11 => random_filter(random, depth - 1).is_false(),
        12..14 => random_filter(random, depth - 1).and(random_filter(random, depth - 1)),
        _ => random_filter(random, depth - 1).or(random_filter(random, depth - 1)),
    }
}

#[test]
fn a_filter_parses_back_from_its_text() {
    let mut random = fastrand::Rng::with_seed(1);
    for _ in 0..3000 {
        let sql = random_filter(&mut random, 4).to_string();
        assert_eq!(parse(&sql).to_string(), sql);
    }
}
