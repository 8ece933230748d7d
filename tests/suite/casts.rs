//! `CAST` and `TRY_CAST`.

use crate::expressions::check;
use crate::harness::*;

#[test]
fn text_is_read_as_any_type() {
    check(
        "s\n\" 12 \"\n1.50\n300\n-1e2\nyes\nNA\n\"\"\n0.12345678901234567890\n",
        &["--all-strings"],
        &[
            ("TRY_CAST(s AS int8)", "Int8: 12|∅|∅|-100|∅|∅|∅|∅"),
            ("TRY_CAST(s AS uint16)", "UInt16: 12|∅|300|∅|∅|∅|∅|∅"),
            ("TRY_CAST(s AS decimal(4,1))", "Decimal128(4, 1): 12.0|1.5|300.0|-100.0|∅|∅|∅|∅"),
            ("TRY_CAST(s AS DOUBLE)", "Float64: 12.0|1.5|300.0|-100.0|∅|∅|∅|∅"),
            ("TRY_CAST(s AS float32)", "Float32: 12.0|1.5|300.0|-100.0|∅|∅|∅|∅"),
            ("TRY_CAST(s AS BOOLEAN)", "Boolean: ∅|∅|∅|∅|true|∅|∅|∅"),
            ("TRY_CAST(s AS varchar(3))", "Utf8: ∅|∅|300|∅|yes|NA||∅"),
        ],
    );
    check(
        "s\n2024-02-29\n2024-02-29 18:30:00.1234\n2024-02-29T18:30+02:00\n18:30\n2023-02-29\n",
        &["--all-strings"],
        &[
            ("TRY_CAST(s AS date)", "Date32: 2024-02-29|∅|∅|∅|∅"),
            ("TRY_CAST(s AS time)", "Time64(µs): ∅|∅|∅|18:30:00|∅"),
            ("TRY_CAST(s AS timestamp)", "Timestamp(µs): 2024-02-29T00:00:00|2024-02-29T18:30:00.123400|∅|∅|∅"),
            ("TRY_CAST(s AS timestamptz_ms)::string", "Utf8: 2024-02-29 00:00:00+00|∅|2024-02-29 16:30:00+00|∅|∅"),
        ],
    );
}

#[test]
fn no_cast_rounds() {
    check(
        "x,n,d\n0.1,9007199254740993,0.10\n-3.0,-128,2.00\n16777217,128,12345678901234567.89\nNaN,1,\n1e30,0,-0.05\n",
        &["--type=d=decimal(20,2)"],
        &[
            ("TRY_CAST(x AS int32)", "Int32: ∅|-3|16777217|∅|∅"),
            ("TRY_CAST(x AS decimal(12,3))", "Decimal128(12, 3): 0.100|-3.000|16777217.000|∅|∅"),
            ("TRY_CAST(x AS float32)", "Float32: 0.1|-3.0|∅|NaN|1e30"),
            ("TRY_CAST(n AS float64)", "Float64: ∅|-128.0|128.0|1.0|0.0"),
            ("TRY_CAST(n AS TINYINT)", "Int8: ∅|-128|∅|1|0"),
            ("TRY_CAST(n AS uint64)", "UInt64: 9007199254740993|∅|128|1|0"),
            ("TRY_CAST(n AS bool)", "Boolean: ∅|∅|∅|true|false"),
            ("TRY_CAST(d AS float64)", "Float64: 0.1|2.0|∅|∅|-0.05"),
            ("TRY_CAST(d AS decimal(3,1))", "Decimal128(3, 1): 0.1|2.0|∅|∅|∅"),
            ("TRY_CAST(round(d) AS int64)", "Int64: 0|2|12345678901234568|∅|0"),
            ("CAST(n > 0 AS int8) + CAST(NULL AS int8)", "Int64: ∅|∅|∅|∅|∅"),
        ],
    );
    check(
        "at\n1969-12-31 23:59:59.0005\n2300-01-01 06:00:00\n",
        &[],
        &[
            ("CAST(at AS date)", "Date32: 1969-12-31|2300-01-01"),
            ("CAST(at AS time)", "Time64(µs): 23:59:59.000500|06:00:00"),
            ("TRY_CAST(at AS timestamp_ms)", "Timestamp(ms): ∅|2300-01-01T06:00:00"),
            ("TRY_CAST(at AS timestamp_ns)", "Timestamp(ns): 1969-12-31T23:59:59.000500|∅"),
        ],
    );
}

#[test]
fn a_value_that_does_not_fit_is_an_error_of_its_record() {
    let csv = "id,s\n1,7\n2,7.5\n3,\n";
    let flags = ["--set=s = CAST(s AS int32)"];
    import(csv, &flags).fails(1, "line 3: a value does not fit int32 in --set 's = CAST(s AS int32)'").says("TRY_CAST");
    import(csv, &[flags[0], "--on-error=skip"]).is("id Int64|s Int32", &["1|7", "3|∅"]).says("1 type_mismatch");
    import("n\n9223372036854775807\n", &["--derive=m = TRY_CAST(n + 1 AS int8)"]).fails(1, "overflow in --derive");
    import(csv, &["--derive=d = CAST(id AS date)"]).fails(2, "cannot cast int64 to date");
    import(csv, &["--derive=d = CAST(id AS money)"]).fails(2, "there is no type \"money\"");
}

#[test]
fn any_value_is_spelled_as_text() {
    check(
        "x,f,d,b,day,at,t\n1e16,0.1,-0.05,true,0001-01-01,1969-12-31 23:59:59.120,06:00\n\
         -0.00001234,1e15,120,false,9999-12-31,2024-02-29 00:00:00,23:59:59.000001\n\
         -inf,NaN,,,,,\n-0.0,0.0001,99999999999999999999999999999999999.999,,,,\n",
        &["--type=f=float32", "--type=d=decimal(38,3)"],
        &[
            ("x || ' ' || f", "Utf8: 1e+16 0.1|-1.234e-05 1000000000000000.0|-inf nan|-0.0 0.0001"),
            ("d::string", "Utf8: -0.050|120.000|∅|99999999999999999999999999999999999.999"),
            ("b || ' ' || day", "Utf8: true 0001-01-01|false 9999-12-31|∅|∅"),
            ("at || ' ' || t", "Utf8: 1969-12-31 23:59:59.12 06:00:00|2024-02-29 00:00:00 23:59:59.000001|∅|∅"),
        ],
    );
}

#[test]
fn a_float_is_spelled_with_the_fewest_digits_that_read_back() {
    let mut roll = dice(16);
    let powers = (0..2047).map(|exponent| (exponent << 52, (exponent % 255) << 23));
    let small = (1..200).map(|bits| (bits, bits));
    let random = (0..4000).map(|_| (roll(2047 << 52), roll(255 << 23)));
    let floats: Vec<_> =
        powers.chain(small).chain(random).map(|(x, f)| (f64::from_bits(x), f32::from_bits(f as u32))).collect();
    let csv = floats.iter().fold("x,f\n".to_string(), |csv, (x, f)| csv + &format!("{x:e},{f:e}\n"));
    let imported = import(csv, &["--type=x=float64", "--type=f=float32", "--set=x = x::string", "--set=f = f::string"]);
    let digits = |text: &str| text.split('e').next().unwrap().replace('.', "").trim_matches('0').len();
    for (row, (x, f)) in cells(imported.table()).iter().zip(floats) {
        assert_eq!((row[0].parse(), digits(&row[0])), (Ok(x), digits(&format!("{x:e}"))));
        assert_eq!((row[1].parse(), digits(&row[1])), (Ok(f), digits(&format!("{f:e}"))));
    }
}
