//! The language of `--derive` and `--where`.

use crate::harness::*;
use arrow::array::AsArray;
use arrow::datatypes::Float64Type;

const CSV: &str = "\
n,x,big,name,day,at,ok
7,2.5,100000000000000000000.25,Zoë,2024-02-29,2024-02-29 23:59:59,true
-7,-0.5,-0.75,\"\",1969-12-31,1969-12-31 00:30:00.5,false
,,,,,,
0,1e300,0,a_b%,0001-03-01,2000-01-01,true
";

/// Each case is an expression, then its type and its value in each row. They all run in one import.
#[track_caller]
pub fn check(csv: &str, flags: &[&str], cases: &[(&str, &str)]) {
    let derives: Vec<_> =
        cases.iter().enumerate().map(|(index, (text, _))| format!("--derive=e{index} = {text}")).collect();
    let imported = import(csv, &[flags, &derives.iter().map(String::as_str).collect::<Vec<_>>()].concat());
    let (table, rows) = (imported.table(), cells(imported.table()));
    for (column, (text, expected)) in (table.num_columns() - cases.len()..).zip(cases) {
        let values: Vec<_> = rows.iter().map(|row| row[column].as_str()).collect();
        assert_eq!(format!("{}: {}", table.column(column).data_type(), values.join("|")), *expected, "{text}");
    }
}

#[test]
fn arithmetic_keeps_integers_and_decimals_exact() {
    check(
        CSV,
        &[],
        &[
            ("1 + n * 2 - 3", "Int64: 12|-16|∅|-2"),
            ("-n", "Int64: -7|7|∅|0"),
            ("n / 2", "Float64: 3.5|-3.5|∅|0.0"),
            ("14 / n", "Float64: 2.0|-2.0|∅|∅"),
            ("n % 4", "Int64: 3|-3|∅|0"),
            ("9%-n", "Int64: 2|2|∅|∅"),
            ("x % 2", "Float64: 0.5|-0.5|∅|0.0"),
            ("n * 0.5", "Float64: 3.5|-3.5|∅|0.0"),
            ("x * x", "Float64: 6.25|0.25|∅|inf"),
            ("big + 0.001", "Decimal128(38, 3): 100000000000000000000.251|-0.749|∅|0.001"),
            ("big * n", "Decimal128(38, 2): 700000000000000000001.75|5.25|∅|0.00"),
            ("big * 0.5", "Decimal128(38, 3): 50000000000000000000.125|-0.375|∅|0.000"),
            ("big % 0.5", "Decimal128(38, 2): 0.25|-0.25|∅|0.00"),
            ("big / 2", "Float64: 5e19|-0.375|∅|0.0"),
            ("-9223372036854775808 + 0 * n", "Int64: -9223372036854775808|-9223372036854775808|∅|-9223372036854775808"),
            (
                "9223372036854775808 + n",
                "Decimal128(38, 0): 9223372036854775815|9223372036854775801|∅|9223372036854775808",
            ),
            ("day + 1", "Date32: 2024-03-01|1970-01-01|∅|0001-03-02"),
            ("day - DATE '1970-01-01'", "Int64: 19782|-1|∅|-719103"),
            ("e0 + e1", "Int64: 5|-9|∅|-2"),
        ],
    );
}

#[test]
fn logic_has_three_values() {
    check(
        CSV,
        &[],
        &[
            ("ok AND NULL", "Boolean: ∅|false|∅|∅"),
            ("ok OR NULL", "Boolean: true|∅|∅|true"),
            ("NOT ok", "Boolean: false|true|∅|false"),
            ("name IS NULL", "Boolean: false|false|true|false"),
            ("n + 1 IS NOT NULL", "Boolean: true|true|false|true"),
            ("n IN (7, 0.0)", "Boolean: true|false|∅|true"),
            ("n NOT IN (7, NULL)", "Boolean: false|∅|∅|∅"),
            ("n NOT BETWEEN -7 AND 0", "Boolean: true|false|∅|false"),
            ("n!=-7", "Boolean: true|false|∅|true"),
            ("CASE WHEN n > 0 THEN 'up' WHEN n < 0 THEN name END", "Utf8: up||∅|∅"),
            ("CASE n WHEN 7 THEN 1 WHEN 0 THEN 0.5 ELSE x END", "Float64: 1.0|-0.5|∅|0.5"),
            ("NULL", "Utf8: ∅|∅|∅|∅"),
        ],
    );
}

#[test]
fn comparisons_look_past_the_approximate_key() {
    let csv = "s,d,f\nabcdefgh1,18446744073709551617,NaN\nabcdefgh,18446744073709551616,-0.0\nabcdefgh2é,-18446744073709551617,inf\né,1,0.1\n";
    check(
        csv,
        &["--type=f=float32"],
        &[
            ("s > 'abcdefgh1'", "Boolean: false|false|true|true"),
            ("s = 'abcdefgh'", "Boolean: false|true|false|false"),
            ("d > 18446744073709551616", "Boolean: true|false|false|false"),
            ("d < 0.00000000000000000000000000000001", "Boolean: false|false|true|false"),
            ("f > 1e300", "Boolean: true|false|true|false"),
            ("f = f", "Boolean: true|true|true|true"),
            ("f IN (0, 0.1)", "Boolean: false|true|false|true"),
        ],
    );
}

#[test]
fn integers_are_compared_exactly_with_any_literal() {
    check(
        "a\n9007199254740993\n-9223372036854775808\n",
        &[],
        &[
            ("a = 9007199254740992.0", "Boolean: false|false"),
            ("a > 9007199254740992.5", "Boolean: true|false"),
            ("+a", "Int64: 9007199254740993|-9223372036854775808"),
        ],
    );
}

#[test]
fn a_decimal_becomes_the_nearest_float() {
    let mut roll = dice(6);
    let texts = (0..600).map(|n| match n % 3 {
        0 => format!("{}.{:02}", roll(100_000), roll(100)),
        1 => format!("-{}.{:018}", roll(u64::MAX) >> roll(64), roll(10u64.pow(18))),
        _ => format!("{}.{}", (1 << 53) + roll(64), ["0", "000000000000000001"][roll(2) as usize]),
    });
    let csv: String = texts.chain(["0".into()]).map(|text| format!("{text},{text}\n")).collect();
    import(
        format!("d,f\n{csv}"),
        &["--type=d=decimal(38,18)", "--type=f=float64", "--where=d / 1 <> f OR d <> f", "--select=f"],
    )
    .is("f Float64", &[]);
}

#[test]
fn long_lists_are_searched() {
    let list = |item: fn(i32) -> String| (-2000..2000).rev().step_by(2).map(item).collect::<Vec<_>>().join(", ");
    check(
        "n,s\n-1999,k-1999\n1999,k1999\n0,k0\n,\n2001,k\n",
        &[],
        &[
            (&format!("n IN ({})", list(|n| n.to_string())), "Boolean: true|true|false|∅|false"),
            (&format!("s NOT IN ({})", list(|n| format!("'k{n}'"))), "Boolean: false|false|true|∅|true"),
        ],
    );
}

#[test]
fn a_column_with_no_values_takes_any_type() {
    check(
        "n,v\n1,\n2,NA\n3,\"\"\n",
        &[],
        &[
            ("v + n", "Int64: ∅|∅|∅"),
            ("coalesce(v, 0.5)", "Float64: 0.5|0.5|0.5"),
            ("v > 2 OR v OR year(v) = -v", "Boolean: ∅|∅|∅"),
            ("v = 'NA' OR length(v) = 0", "Boolean: ∅|true|true"),
        ],
    );
    import("fare,at\n", &["--where=fare > 0 AND at > DATE '2024-01-01'"]).is("fare Utf8|at Utf8", &[]);
}

#[test]
fn a_clash_says_why_the_column_is_text() {
    import("a,b\n1,2\n2,#DIV/0!\n3,4\n4,5\n", &["--where=b > 2"])
        .says("because of \"#DIV/0!\" (line 3)")
        .fails(2, "expected a number, found string\n  1 | b > 2\n    | ^\n");
}

#[test]
fn dates_and_times_meet_their_literals() {
    check(
        CSV,
        &[],
        &[
            ("day >= '2024-02-29'", "Boolean: true|false|∅|false"),
            ("day < '2024-02-29 00:00:01'", "Boolean: true|true|∅|true"),
            ("at > day", "Boolean: true|true|∅|true"),
            ("at = TIMESTAMP '1969-12-31 00:30:00.5'", "Boolean: false|true|∅|false"),
            ("at < TIMESTAMP '2000-01-01 00:00:00.000000001'", "Boolean: false|true|∅|true"),
            ("year(day) * 10000 + month(day) * 100 + day(day)", "Int64: 20240229|19691231|∅|10301"),
            ("year(at) * 10000 + day(at) * 100 + hour(at)", "Int64: 20242923|19693100|∅|20000100"),
            ("least(day, at)", "Timestamp(µs): 2024-02-29T00:00:00|1969-12-31T00:00:00|∅|0001-03-01T00:00:00"),
        ],
    );
    check(
        "z,t\n2024-01-01T00:30:00+01:00,18:30\n",
        &[],
        &[
            ("year(z) + hour(z)", "Int64: 2046"),
            ("CAST(TIMESTAMPTZ '2024-01-01 00:00:00.123456789' AS string)", "Utf8: 2024-01-01 00:00:00.123456789+00"),
            ("z = '2023-12-31 23:30' AND z = TIMESTAMPTZ '2024-01-01 00:30+01:00'", "Boolean: true"),
            ("hour(t) = 18 AND t > '9:00' AND t < TIME '19:00'", "Boolean: true"),
        ],
    );
}

#[test]
fn every_day_of_four_centuries_has_its_year_month_and_day() {
    let dates = (-150_000..0)
        .step_by(if is_sanitized() { 97 } else { 7 })
        .map(|day| arrow::temporal_conversions::date32_to_datetime(day + 30_000).unwrap().date().to_string());
    let csv: String = dates.map(|date| format!("{date},{}\n", date.replace('-', ""))).collect();
    import(format!("d,n\n{csv}"), &["--where", "year(d) * 10000 + month(d) * 100 + day(d) <> n"])
        .is("d Date32|n Int64", &[]);
}

#[test]
fn functions_follow_sql() {
    check(
        CSV,
        &[],
        &[
            ("abs(n)", "Int64: 7|7|∅|0"),
            ("abs(x)", "Float64: 2.5|0.5|∅|1e300"),
            ("round(x)", "Float64: 3.0|-1.0|∅|1e300"),
            ("round(x / 3, 2)", "Float64: 0.83|-0.17|∅|3.3333333333333335e299"),
            ("round(n, -1)", "Int64: 10|-10|∅|0"),
            ("round(big, 1)", "Decimal128(38, 1): 100000000000000000000.3|-0.8|∅|0.0"),
            ("floor(big)", "Decimal128(38, 0): 100000000000000000000|-1|∅|0"),
            ("CEIL(big)", "Decimal128(38, 0): 100000000000000000001|0|∅|0"),
            ("floor(x) + ceil(x)", "Float64: 5.0|-1.0|∅|2e300"),
            ("sqrt(n + 2)", "Float64: 3.0|NaN|∅|1.4142135623730951"),
            ("radians(180 * n / n)", "Float64: 3.141592653589793|3.141592653589793|∅|∅"),
            ("least(n, 1, x)", "Float64: 1.0|-7.0|1.0|0.0"),
            ("greatest(name, 'a')", "Utf8: a|a|a|a_b%"),
            ("coalesce(NULL, n, 99)", "Int64: 7|-7|99|0"),
            ("length(name)", "Int64: 3|0|∅|4"),
        ],
    );
}

#[test]
fn like_counts_characters_and_backtracks() {
    check(
        "s\nZoë\naab\na_b%\n\"\"\nxaxaab\n",
        &[],
        &[
            ("s LIKE '___'", "Boolean: true|true|false|false|false"),
            ("s LIKE '%ab'", "Boolean: false|true|false|false|true"),
            ("s LIKE '%a%a_'", "Boolean: false|true|false|false|true"),
            ("s LIKE '%%'", "Boolean: true|true|true|true|true"),
            ("s NOT LIKE ''", "Boolean: true|true|true|false|true"),
            ("s LIKE 'zo%'", "Boolean: false|false|false|false|false"),
            ("s LIKE '%!_b!%' ESCAPE '!'", "Boolean: false|false|true|false|false"),
            ("'aab' LIKE s", "Boolean: false|true|true|false|false"),
        ],
    );
}

#[test]
fn transcendental_functions_are_within_four_ulp_for_any_argument() {
    let mut roll = dice(9);
    // The last is the float that is nearest to a multiple of pi/2.
    let mut xs = vec![1e22, 1e300, f64::MAX, 0.0, 1.0, 6381956970095103.0 * 2f64.powi(797)];
    xs.extend((1..200).map(|k| f64::from(k * k * k) * std::f64::consts::FRAC_PI_2));
    xs.extend((0..200).map(|_| roll(1 << 53) as f64 * 2f64.powi(roll(70) as i32 - 70)));
    let folder =
        Folder::with(&[("in.csv", xs.iter().fold("x\n".to_string(), |csv, x| csv + &format!("{x:e}\n")).as_bytes())]);
    type Case = (&'static str, fn(f64) -> f64);
    let cases: [Case; 7] = [
        ("--derive=a=sin(x)", libm::sin),
        ("--derive=b=cos(x)", libm::cos),
        ("--derive=c=exp(-x)", |x| (-x).exp()),
        ("--derive=d=ln(x)", f64::ln),
        ("--derive=e=pow(x, 0.3)", |x| x.powf(0.3)),
        ("--derive=f=asin(x)", f64::asin),
        ("--derive=g=atan2(x, -3)", |x| x.atan2(-3.0)),
    ];
    for setup in [setups(0)[0], setups(0)[3]] {
        assert_eq!(
            folder
                .run(setup, &[&["import", "@in.csv", "-o", "@out.arrow"], &cases.map(|case| case.0)[..]].concat())
                .status,
            0
        );
        let table = read(&folder.path("out.arrow"));
        let values = |column: usize| table.column(column).as_primitive::<Float64Type>().values().to_vec();
        let is_near = |a: f64, b: f64| a.to_bits().abs_diff(b.to_bits()) <= 4 || (a.is_nan() && b.is_nan());
        for (index, (flag, exact)) in cases.iter().enumerate() {
            xs.iter()
                .zip(values(index + 1))
                .for_each(|(&x, found)| assert!(is_near(found, exact(x)), "{flag} at {x:e}: {found:e}"));
        }
        assert!(is_near(values(1)[0], -0.8522008497671888) && is_near(values(2)[5], -4.687165924254628e-19));
    }
}

#[test]
fn any_name_can_be_used() {
    let csv = "user,date,Order,größe,unit price,select\n1,2,3,4,5,6\n";
    check(csv, &[], &[("user + date + order + größe + \"unit price\" + select", "Int64: 21")]);
    import("a\n1\n", &["--derive", "\"b = c\" = 'it''s; --'"]).is("a Int64|b = c Utf8", &["1|it's; --"]);
}

#[test]
fn mistakes_point_into_the_expression() {
    import(CSV, &["--where", "n > 1 AND nmae = 'é'"]).fails(2, "error: --where: there is no column \"nmae\"\n  1 | n > 1 AND nmae = 'é'\n    |           ^^^^\n  hint: did you mean \"name\"?");
    import(CSV, &["--derive", "y = 'é' = name AND\nn + name > 0"])
        .fails(2, "expected a number, found string\n  2 | n + name > 0\n    |     ^^^^\n");
    let cases = [
        ("--where=n >", "expected an expression, found the end"),
        ("--where=CASE WHEN ok THEN ok", "expected END, found the end"),
        ("--where=n IS DISTINCT FROM 7", "expected NULL or NOT NULL"),
        ("--where=n 1", "expected an operator or the end, found \"1\""),
        ("--where=name = 'a", "Unterminated string"),
        ("--where=name = \"Zoë\"", "text goes in 'single quotes'"),
        ("--where=n", "expected true or false, found int64"),
        ("--where=n = '7'", "expected a number, found string"),
        ("--where=day > '2023-02-29'", "\"2023-02-29\" is not a date"),
        ("--where=at = '2024-01-01 10:00Z'", "one timestamp has a zone"),
        ("--where=sqr(n) > 0", "did you mean sqrt?"),
        ("--where=pow(n) > 0", "pow takes 2 arguments, not 1"),
        ("--where=round(x, n) > 0", "expected a whole number"),
        ("--where=n & n = 1", "there is no operator &"),
        ("--where=(n, x) = 1", "this is not supported"),
        ("--where=x < 1e999", "no type can hold this number"),
        ("--where=", "expected an expression"),
        ("--derive=n + 1", "expected NAME = EXPR"),
        ("--derive=n = 1", "there is already a column \"n\""),
        ("--derive=y = y", "there is no column \"y\""),
        ("--derive=y = CASE WHEN ok THEN n ELSE name END", "expected a number, found string"),
        ("--cluster-by=dya:desc", "there is no column \"dya\""),
        ("--sample=1.5", "--sample is no fraction"),
    ];
    cases.into_iter().for_each(|(flag, words)| drop(import(CSV, &[flag]).fails(2, words)));
}

#[test]
fn depth_has_a_limit_and_length_has_none() {
    let nested =
        |open: &str, close: &str, depth: usize| format!("--derive=y = {}n{}", open.repeat(depth), close.repeat(depth));
    for (open, close, value) in
        [("(", ")", "1"), ("1 + 1 * (", ")", "257"), ("abs(", ")", "1"), ("CASE WHEN TRUE THEN ", " END", "1")]
    {
        import("n\n1\n", &[&nested(open, close, 256), "--select=y"]).is("y Int64", &[value]);
        import("n\n1\n", &[&nested(open, close, 257)]).fails(2, "nested over 256 deep");
        import("n\n1\n", &[&nested(open, close, 20_000)]).fails(2, "nested over 256 deep");
        import("n\n1\n", &[&nested(open, "", 200)]).fails(2, "expected");
    }
    import("n\n1\n", &[&nested("", " + n", 20_000), "--select=y"]).is("y Int64", &["20001"]);
    import("n\n1\n", &[&nested("", " IS NULL", 20_000)]).fails(2, "nested over 256 deep");
}

/// A random expression of one of five types: integer, float, decimal, string or bool.
fn random_expression(roll: &mut dyn FnMut(u64) -> u64, kind: char, depth: u32) -> String {
    let forms: &[&str] = match (kind, depth) {
        ('I', 0) => &["i", "j", "3", "-2", "0", "year(t)", "hour(t)", "day(t)"],
        ('F', 0) => &["f", "g", "0.1", "1e-3", "random()"],
        ('D', 0) => &["d", "18446744073709551616"],
        ('S', 0) => &["s", "u", "'abcdefgh'", "''", "'%b_'"],
        (_, 0) => &["b", "TRUE", "NULL"],
        ('I', _) => &[
            "(I + I)",
            "(I - I)",
            "(I * I)",
            "(I % I)",
            "abs(I)",
            "length(S)",
            "round(I, -2)",
            "coalesce(I, I)",
            "case when B then I else I end",
        ],
        ('F', _) => &[
            "(F + I)",
            "(F * F)",
            "(I / I)",
            "(D / F)",
            "(F % F)",
            "sqrt(F)",
            "round(F, 2)",
            "floor(F)",
            "ceil(F)",
            "least(F, D, I)",
            "(- F)",
        ],
        ('D', _) => &["(D + I)", "(D - D)", "(D * I)", "(D % D)", "round(D, 1)", "ceil(D)", "greatest(D, D, 0.125)"],
        ('S', _) => &["least(S, S)", "coalesce(S, S)", "case I when I then S else S end"],
        _ => &[
            "(B and B)",
            "(B or B)",
            "(not B)",
            "(I < F)",
            "(D >= D)",
            "(S <= S)",
            "(S like S)",
            "(F is null)",
            "(I in (I, I))",
            "(F between F and D)",
        ],
    };
    let form = forms[roll(forms.len() as u64) as usize];
    let mut expand = |c: char| {
        let below = roll(depth.max(1).into()) as u32;
        if depth > 0 && "IFDSB".contains(c) { random_expression(roll, c, below) } else { c.into() }
    };
    form.chars().map(&mut expand).collect()
}

#[test]
fn random_expressions_give_the_same_on_both_engines() {
    let words = ["abcdefgh", "abcdefghi", "ab", "é%", "\"\"", "a_cdefg_"];
    let mut rows = 0;
    for seed in 0..if is_sanitized() { 3 } else { 30 } {
        let mut roll = dice(seed);
        let mut csv =
            String::from("i,j,f,g,d,s,u,b,t\n1,1,0.5,0.5,1000000000000000000000.001,a,a,true,2000-01-01 00:00:00\n");
        for _ in 0..300 {
            let cells = [
                (roll(21) as i64 - 10).to_string(),
                (roll(u64::MAX) as i64 >> roll(64)).to_string(),
                format!("{}e{}", roll(2001) as i64 - 1000, roll(40) as i64 - 20),
                ["NaN", "inf", "-0.0", "2.5", "-1.005"][roll(5) as usize].into(),
                format!("{}.{:03}", i128::from(roll(u64::MAX) as i64 >> roll(64)) << roll(45), roll(1000)),
                words[roll(6) as usize].into(),
                words[roll(6) as usize].into(),
                (roll(2) == 0).to_string(),
                format!("{}-0{}-2{} {}:30:00", 1900 + roll(200), 1 + roll(9), roll(9), roll(24)),
            ];
            csv += &(cells.map(|cell| if roll(8) == 0 { String::new() } else { cell }).join(",") + "\n");
        }
        let mut flags: Vec<_> = "IFDSBFB"
            .chars()
            .enumerate()
            .map(|(index, kind)| format!("--derive=e{index} = {}", random_expression(&mut roll, kind, 4)))
            .collect();
        flags.extend([
            format!("--where=e4 IS NULL OR {}", random_expression(&mut roll, 'B', 3)),
            format!("--cluster-by=e{}:desc,s", seed % 7),
        ]);
        flags.push("--on-error=skip".into());
        rows += import(csv, &flags.iter().map(String::as_str).collect::<Vec<_>>()).table().num_rows();
    }
    assert!(rows > 100, "{rows}");
}
