//! Table Schemas: other tools', which mean what the standard says, and our own.

use crate::harness::*;
use serde_json::{Value, json};
use std::path::Path;

fn import_with(schema: impl ToString, csv: impl AsRef<[u8]>, flags: &[&str]) -> Imported {
    Folder::with(&[("in.csv", csv.as_ref()), ("schema", schema.to_string().as_bytes())])
        .import(&[&["@in.csv", "--schema", "@schema"], flags].concat())
}

/// Checks what a field `v` makes of each text: a cell, `∅` for null, or `!` for an error.
#[track_caller]
fn reads_with(mut field: Value, flags: &[&str], cases: &[(&str, &str)]) {
    field["name"] = "v".into();
    let schema = json!({"dialect": {"delimiter": "|"}, "fields": [{"name": "case", "type": "integer"}, field]});
    let records: String = cases.iter().enumerate().map(|(case, (text, _))| format!("{case}|{text}\n")).collect();
    let imported = import_with(schema, format!("case|v\n{records}"), &[flags, &["--on-error=skip"]].concat());
    let mut found: Vec<_> = cases.iter().map(|&(text, _)| (text, "!")).collect();
    let rows = cells(imported.table());
    for row in &rows {
        found[row[0].parse::<usize>().unwrap()].1 = &row[1];
    }
    assert_eq!(found, cases);
}

#[track_caller]
fn reads(field: Value, cases: &[(&str, &str)]) {
    reads_with(field, &[], cases);
}

#[test]
fn an_integer_is_a_sign_and_digits() {
    let refused =
        ["N/A", "\\N", "null", "$5", "5%", "1,000", "1 000", "5.0", "1e3", "(5)", "5-", "−5", "-", " ", "NaN"];
    let mut cases = vec![("5", "5"), ("-007", "-7"), ("+12345678", "12345678"), (" 5 ", "5"), ("", "∅"), ("\"\"", "∅")];
    cases.extend(refused.map(|text| (text, "!")));
    cases.extend([("9223372036854775807", "9223372036854775807"), ("9223372036854775808", "!")]);
    reads(json!({"type": "integer"}), &cases);
    reads(json!({"type": "integer", "groupChar": "."}), &[("1.250", "1250"), ("1,5", "!"), ("1.", "!"), (".1", "!")]);
}

#[test]
fn a_number_has_only_the_marks_that_its_field_gives() {
    let plain =
        [("1.250", "1.25"), (".5", "0.5"), ("5.", "5.0"), ("-1E3", "-1000.0"), ("NaN", "NaN"), ("-INF", "-inf")];
    let refused = [("1,5", "!"), ("1,250", "!"), ("1 250", "!"), ("1D3", "!"), (".", "!"), ("1e", "!"), ("NA", "!")];
    reads(json!({"type": "number"}), &[&plain[..], &refused].concat());
    reads(json!({"type": "number", "groupChar": ""}), &[("1.5", "1.5"), ("1,500", "!")]);
    reads(json!({"type": "number", "decimalChar": ","}), &[("1,5", "1.5"), ("1.5", "!"), ("1.250,5", "!")]);
    reads(json!({"type": "number", "groupChar": ","}), &[("12,34,567.5", "1234567.5"), ("1,,2", "!"), ("1 234", "!")]);
    reads(
        json!({"type": "number", "decimalChar": "*", "groupChar": "\u{a0}"}),
        &[("1\u{a0}234*5", "1234.5"), ("2*5", "2.5"), ("0*30000000000000004", "0.30000000000000004"), ("1 234", "!")],
    );
    let schema =
        json!({"fields": [{"name": "x", "type": "number"}, {"name": "y", "type": "number", "decimalChar": ","}]});
    import_with(schema, "x;y\n1.250;1,5\n", &[]).is("x Float64|y Float64", &["1.25|1.5"]).has_no_warning();
}

#[test]
fn text_round_a_number_is_stripped_but_never_a_sign() {
    let stripped =
        [("EUR 95", "95.0"), ("€95", "95.0"), ("9.5 %", "9.5"), ("$.5", "0.5"), ("Rs.5", "5.0"), ("7", "7.0")];
    let signed = [("-$5", "-5.0"), ("$-5", "-5.0"), ("−5 kg", "-5.0"), ("(5)", "!"), ("5-", "!"), ("5 €-", "!")];
    let others = [("5 to 6", "!"), ("none", "!"), ("NaN", "NaN")];
    reads(json!({"type": "number", "bareNumber": false}), &[&stripped[..], &signed, &others].concat());
    reads(
        json!({"type": "integer", "bareNumber": false}),
        &[("No. 5", "5"), ("5th", "5"), ("$5.50", "!"), ("$.5", "!")],
    );
}

#[test]
fn a_number_is_rounded_only_by_request() {
    let damaged = ["9007199254740993", "9007199254740993.0", "0.123456789012345678", "1.23456789012345678e5", "1e-999"];
    let mut cases = vec![
        ("9007199254740992", "9007199254740992.0"),
        ("100000000000000000000", "1e20"),
        ("1.50000000000000000000", "1.5"),
        ("1.2345678901234567e30", "1.2345678901234567e30"),
    ];
    cases.extend(damaged.map(|text| (text, "!")));
    reads(json!({"type": "number"}), &cases);
    let rounded = [("9007199254740993", "9007199254740992.0"), ("$5", "!")];
    reads(json!({"type": "number", "floatNumber": true}), &rounded);
    reads_with(json!({"type": "number"}), &["--type=v=float64"], &rounded);
    let exact = [("9007199254740993,5", "9007199254740993.5")];
    reads_with(json!({"type": "number", "decimalChar": ","}), &["--type=v=decimal(38,1)"], &exact);
}

#[test]
fn a_boolean_is_one_of_its_listed_words() {
    let usual = [("true", "true"), ("TRUE", "true"), ("0", "false"), ("tRue", "!"), ("yes", "!"), ("t", "!")];
    reads(json!({"type": "boolean"}), &usual);
    let inverted = [("0", "true"), ("1", "false"), ("true", "!"), ("false", "!")];
    reads(json!({"type": "boolean", "trueValues": ["0"], "falseValues": ["1"]}), &inverted);
    reads(json!({"type": "boolean", "trueValues": ["0"]}), &[("0", "true"), ("false", "false"), ("1", "!")]);
    let only_true =
        json!({"type": "boolean", "trueValues": ["0"], "falseValues": ["1"], "constraints": {"enum": ["0"]}});
    reads(only_true, &[("0", "true"), ("1", "!")]);
}

#[test]
fn default_dates_and_times_are_iso() {
    let dates = [("2024-01-31", "2024-01-31"), ("31/01/2024", "!"), ("2024/01/31", "!"), ("2024-01-31 10:00", "!")];
    reads(json!({"type": "date"}), &dates);
    reads(json!({"type": "date", "format": "default"}), &[("31/01/2024", "!"), ("NA", "!"), ("", "∅")]);
    reads(
        json!({"type": "time"}),
        &[("06:45:00", "06:45:00"), ("06:45", "!"), ("06:45:00 PM", "!"), ("06:45:00Z", "!")],
    );
    let moments = [
        ("2024-01-26T15:00:00", "2024-01-26T15:00:00"),
        ("2024-01-26T15:00:00.300-05:00", "2024-01-26T20:00:00.300"),
        ("2024-01-26T24:00:00Z", "2024-01-27T00:00:00"),
        ("2024-01-26", "!"),
        ("2024-01-26T15:00", "!"),
        ("2024-01-26T15:00:00 CET", "!"),
    ];
    reads(json!({"type": "datetime"}), &moments);
    reads(json!({"type": "date", "format": "fmt:%d/%m/%Y"}), &[("01/02/2024", "2024-02-01"), ("2024-02-01", "!")]);
}

#[test]
fn any_format_reads_each_value_that_has_one_meaning() {
    let any = json!({"type": "date", "format": "any"});
    let iso = [("2024-01-31", "2024-01-31"), ("2024-01-30", "2024-01-30"), ("2024-01-29", "2024-01-29")];
    let others = [("31 Jan 2024", "2024-01-31"), ("31/01/2024", "2024-01-31"), ("01/02/2024", "!"), ("soon", "!")];
    reads(any.clone(), &[&iso[..], &others].concat());
    let day_first = [("31/01/2024", "2024-01-31"), ("30/01/2024", "2024-01-30"), ("01/02/2024", "2024-02-01")];
    reads(any, &[&day_first[..], &[("01/31/2024", "!")]].concat());
    reads(json!({"type": "time", "format": "any"}), &[("6:45 PM", "18:45:00")]);
}

#[test]
fn only_the_listed_fields_are_missing() {
    reads(json!({"type": "string"}), &[("", "∅"), ("\"\"", "∅"), ("\\N", "\\N"), ("NA", "NA"), (" ", " ")]);
    reads(json!({"type": "string", "missingValues": []}), &[("", ""), ("\"\"", ""), ("a", "a")]);
    reads(
        json!({"type": "string", "missingValues": ["NA"]}),
        &[("NA", "∅"), ("\"NA\"", "∅"), (" NA", " NA"), ("", "")],
    );
    let labelled = json!({"type": "number", "missingValues": [{"value": "-99", "label": "refused"}]});
    reads(labelled, &[("-99", "∅"), ("-99.0", "-99.0"), ("", "!")]);
    reads(json!({"type": "string", "constraints": {"required": true}}), &[("a", "a"), ("", "!"), ("\"\"", "!")]);

    let schema = json!({"missingValues": ["", "NA"], "fields": [{"name": "a"}, {"name": "b", "missingValues": ["-"]}]});
    import_with(schema, "a,b,c\nNA,NA,NA\n-,-,-\n,,x\n", &["--header"])
        .is("a Utf8|b Utf8|c Utf8", &["∅|NA|∅", "-|∅|-", "∅||x"]);
}

#[test]
fn a_field_that_a_record_lacks_is_null_whatever_is_listed() {
    let schema = json!({"missingValues": [], "fields": [{"name": "a", "type": "integer"}, {"name": "b"}]});
    import_with(&schema, "a\n1\n", &["--allow-missing"]).is("a Int64|b Utf8", &["1|∅"]);
    import_with(&schema, "a,b\n1,x\n2\n", &["--pad-short"]).is("a Int64|b Utf8", &["1|x", "2|∅"]);
}

#[test]
fn categories_and_bounds_are_constraints() {
    reads(json!({"type": "string", "categories": ["a", "b"]}), &[("a", "a"), ("c", "!"), ("", "∅")]);
    reads(json!({"type": "integer", "categories": [{"value": 1, "label": "one"}]}), &[("01", "1"), ("2", "!")]);
    let limits = json!({"minimum": 1.5, "maximum": "1.000"});
    let bounded = json!({"type": "number", "decimalChar": ",", "groupChar": ".", "constraints": limits});
    reads(bounded, &[("1,4", "!"), ("1,5", "1.5"), ("1.000", "1000.0"), ("1.001", "!")]);
}

#[test]
fn flags_speak_where_a_standard_schema_is_silent() {
    reads_with(json!({"type": "number"}), &["--decimal-comma", "--thousands=."], &[("1.250,5", "1250.5")]);
    reads_with(json!({"type": "number"}), &["--null=-99", "--null=v=?"], &[("-99.0", "∅"), ("?", "∅"), ("NA", "!")]);
    reads_with(json!({"type": "date"}), &["--date-format=%d/%m/%Y"], &[("01/02/2024", "2024-02-01")]);
    reads_with(json!({"type": "date"}), &["--date-format=v=%m/%d/%Y"], &[("01/02/2024", "2024-01-02")]);
    reads_with(json!({"missingValues": ["-"]}), &["--type=v=int8"], &[("$5", "5"), ("-", "∅")]);
}

#[test]
fn a_schema_may_be_yaml_or_in_a_resource() {
    let yaml = "fields:\n  - name: no\n    type: boolean\n    trueValues: [yes]\n  - {name: n, type: integer}\n";
    import_with(yaml, "no,n\nyes,007\n", &[]).is("no Boolean|n Int64", &["true|7"]).has_no_warning();

    let schema = json!({"fields": [{"name": "a"}, {"name": "n", "type": "integer"}]});
    let resource = json!({"name": "t", "path": "in.csv", "encoding": "latin1", "dialect": {"csv": {"delimiter": ";"}}, "schema": schema});
    for document in [&resource, &json!({"resources": [{"path": "notes.pdf"}, resource]})] {
        import_with(document, b"a;n\n\xe9,;1\n", &["--strict"]).is("a Utf8|n Int64", &["é,|1"]);
    }
    Folder::with(&[
        ("in.csv", b"a,n\nx,1\n"),
        ("r.yaml", b"schema: s.json"),
        ("s.json", schema.to_string().as_bytes()),
    ])
    .import(&["@in.csv", "--schema=@r.yaml"])
    .is("a Utf8|n Int64", &["x|1"]);
}

#[test]
fn a_dialect_is_followed_with_its_defaults() {
    let with = |dialect: Value| json!({"dialect": dialect, "schema": {"fields": [{"name": "a b"}, {"name": "c d"}]}});
    let columns = "a b Utf8|c d Utf8";
    import_with(with(json!({})), "a b,c d\nx, y\nz, w\n", &[]).is(columns, &["x| y", "z| w"]);
    import_with(with(json!({"header": false, "nullSequence": "nil"})), "x,y\nnil,1\n", &[])
        .is(columns, &["x|y", "∅|1"]);
    let rows = json!({"headerRows": [2, 3], "commentRows": [1, 4], "lineTerminator": "\n"});
    import_with(with(rows), "t,t\na,c\nb,d\nkg,m\n1,2\n", &["--strict"]).is(columns, &["1|2"]);
    let marks = json!({"quoteChar": "'", "escapeChar": "\\", "doubleQuote": false, "commentChar": "#"});
    import_with(with(marks), "a b,c d\n#no\n'x,\\'',y\n", &["--strict"]).is(columns, &["x,'|y"]);
}

#[test]
fn keys_that_are_not_honoured_are_named() {
    let field = json!({"name": "a", "title": "A", "format": "email", "trueValues": ["y"], "constraints": {"odd": 1}});
    let schema =
        json!({"dialect": {"headerJoin": "/"}, "foreignKeys": [{}], "missingvalues": ["-"], "fields": [field]});
    let named = "does not enforce headerJoin of the dialect, foreignKeys, missingvalues, \
                 format email of \"a\", odd of \"a\", trueValues of \"a\"";
    import_with(&schema, "a\nx\n", &[]).is("a Utf8", &["x"]).says(named);
    import_with(&schema, "a\nx\n", &["--strict"]).fails(2, named);
}

#[test]
fn strict_and_fields_match_decide_which_columns_may_differ() {
    let with = |rule: Value| json!({"fieldsMatch": rule, "fields": [{"name": "a", "type": "integer"}, {"name": "b"}]});
    let more = "a,b,c\n1,x,2\n";
    let extra = "the schema has no field for column \"c\" of in.csv";
    import_with(with(Value::Null), more, &[]).says("the schema says nothing of \"c\"");
    import_with(with(Value::Null), more, &["--strict"]).fails(1, extra);
    import_with(with("equal".into()), more, &[]).fails(1, extra);
    import_with(with("subset".into()), "a\n1\n", &[]).fails(1, "there is no column \"b\"");
    import_with(with("superset".into()), "a\n1\n", &[]).is("a Int64|b Utf8", &["1|∅"]);
}

#[test]
fn a_wrong_schema_is_refused_with_its_cause() {
    let levels: String = (1..30).map(|n| format!("a{n}: &a{n} [*a{0}, *a{0}, *a{0}]\n", n - 1)).collect();
    let cases: [(String, &str); 9] = [
        ("{\"fields\": [".into(), "EOF while parsing"),
        ("fields: [{type: date}]".into(), "field 1: it has no name"),
        ("fields: [{name: a, missingValues: [1.50]}]".into(), "each of missingValues must be text in quotes"),
        ("fields: [{name: a, type: number, groupChar: .}]".into(), "groupChar cannot be"),
        ("fields: [{name: a, type: boolean, trueValues: [x], falseValues: [x]}]".into(), "\"x\" is among both"),
        ("schema: ../elsewhere.json".into(), "only a file in or below"),
        ("{\"csvgpuVersion\": 4, \"fields\": []}".into(), "saved by a newer csvgpu"),
        ("[".repeat(100_000), "is not a usable Table Schema"),
        (format!("a0: &a0 x\n{levels}fields: []"), "is not a usable Table Schema"),
    ];
    for (schema, cause) in cases {
        import_with(schema, "a\n1\n", &[]).fails(2, cause);
    }
}

/// Saves a schema under the flags, checks that it gives the same table without them, and gives it.
#[track_caller]
fn saved(csv: &str, flags: &[&str], columns: &str, rows: &[&str]) -> Value {
    let schema = command("schema", csv, &[flags, &["--format=json"]].concat()).stdout;
    import(csv, flags).is(columns, rows);
    import_with(&schema, csv, &["--strict"]).is(columns, rows).has_no_warning();
    serde_json::from_str(&schema).unwrap()
}

#[test]
fn a_saved_schema_keeps_the_null_flags() {
    let csv = "a,b,s\n-99,-99,-99\n-99.0,1.5,\"\"\n7,-99.0,-99.0\n";
    let columns = "a Int64|b Float64|s Utf8";
    let own = saved(
        csv,
        &["--null=a=-99", "--null=s=", "--type=s=string"],
        columns,
        &["∅|-99.0|-99", "∅|1.5|∅", "7|-99.0|-99.0"],
    );
    assert_eq!(own["csvgpuVersion"], 2);
    import_with(own, "a,b,s\n-9.9e1,-99,x\n", &[]).is(columns, &["∅|-99.0|x"]);
    saved(csv, &["--null=-99", "--type=s=string"], columns, &["∅|∅|∅", "∅|1.5|", "7|∅|-99.0"]);
    let commas =
        saved("a,b\n\"-9,5\",1\n2,1\n", &["--decimal-comma", "--null=-9,5"], "a Int64|b Int64", &["∅|1", "2|1"]);
    import_with(commas, "a,b\n\"-9,50\",1\n", &[]).is("a Int64|b Int64", &["∅|1"]);
    saved("a,b\n\\N,\\N\n\"\\N\",\"\\N\"\n", &["--header", "--null=a=\\N"], "a Utf8|b Utf8", &["∅|∅", "∅|\\N"]);
}

#[test]
fn a_saved_schema_is_of_version_1_if_that_says_it_all() {
    let csv = "n,ok,s,at\n1,true,NA,1/31/2024 10:00\n?,tRUE,\"\",1/2/2024\n";
    let rows = ["1|true|NA|2024-01-31T10:00:00", "∅|true||2024-01-02T00:00:00"];
    let schema = saved(csv, &["--null=?"], "n Int64|ok Boolean|s Utf8|at Timestamp(µs)", &rows);
    assert_eq!(schema["csvgpuVersion"], 1);
    assert_eq!(schema["fields"][2]["missingValues"], json!(["", "\\N", "?"]));
    assert_eq!(
        (&schema["fields"][3]["format"], &schema["fields"][3]["dateFormat"]),
        (&json!("any"), &json!("%m/%d/%Y"))
    );
}

#[test]
fn edits_to_a_saved_schema_are_honoured() {
    let csv = "ok,at\n0,13/01/2024 10:00\n1,01/02/2024\n";
    let columns = "ok Boolean|at Timestamp(µs)";
    let mut schema =
        saved(csv, &["--type=ok=bool"], columns, &["false|2024-01-13T10:00:00", "true|2024-02-01T00:00:00"]);
    assert_eq!(schema["fields"][1]["format"], "%d/%m/%Y %H:%M");
    schema["fields"][0]["trueValues"] = json!(["0"]);
    schema["fields"][0]["falseValues"] = json!(["1"]);
    schema["fields"][1]["format"] = "%m/%d/%Y %H:%M".into();
    schema["fields"][1]["missingValues"] = json!(["never"]);
    import_with(schema, "ok,at\n0,01/02/2024 10:00\n1,never\n", &[])
        .is(columns, &["true|2024-01-02T10:00:00", "false|∅"]);
}

#[test]
fn a_standard_schema_keeps_its_meaning_when_saved() {
    let fields = json!([
        {"name": "ok", "type": "boolean", "trueValues": ["0"], "falseValues": ["1"]},
        {"name": "x", "type": "number", "decimalChar": ",", "bareNumber": false, "constraints": {"minimum": 1.5}},
        {"name": "s", "missingValues": ["-"]},
        {"name": "d", "type": "date"},
    ]);
    let csv = "ok;x;s;d\n0;EUR 1,5;\\N;2024-01-31\n1;2 kg;;\n";
    let folder =
        Folder::with(&[("in.csv", csv.as_bytes()), ("s.json", json!({"fields": fields}).to_string().as_bytes())]);
    let (run, ()) = folder.agreed(&["schema", "@in.csv", "--schema=@s.json", "--format=json"], |_| ());
    import_with(&run.stdout, format!("{csv}0;2;-;NA\n0;1,4;-;\n"), &["--strict", "--on-error=skip"])
        .is("ok Boolean|x Float64|s Utf8|d Date32", &["true|1.5|\\N|2024-01-31", "false|2.0||∅"])
        .says("1 type_mismatch, 1 constraint");
}

/// The schemas in `tests/data/version-1/` were saved by csvgpu 0.1.0, and these are the tables that it made with them.
#[track_caller]
fn version_1(schema: &str, csv: &str, columns: &str, rows: &[&str]) {
    let folder = Path::new("tests/data/version-1");
    let schema = std::fs::read_to_string(folder.join(format!("{schema}.schema.json"))).unwrap();
    import_with(schema, std::fs::read(folder.join(csv)).unwrap(), &["--strict"]).is(columns, rows).has_no_warning();
}

#[test]
fn version_1_schemas_of_the_samples_give_the_tables_that_they_gave() {
    version_1(
        "european",
        "../../../sample_data/european.csv",
        "Datum Date32|Konto Utf8|Text Utf8|Betrag Float64",
        &["2024-01-02|0042|Miete|-1250.0", "2024-01-15|0042|Bücher|-38.9", "2024-01-31|0107|Gehalt|3410.55"],
    );
    version_1(
        "orders",
        "../../../sample_data/orders.csv",
        "order_id Int64|placed_at Timestamp(µs)|postcode Utf8|item Utf8|qty Int64|unit_price Float64|gift Boolean|note Utf8",
        &[
            "1001|2024-03-01T09:15:00|00501|lamp|2|24.5|false|∅",
            "1002|2024-03-01T10:02:31|60614|desk, oak|1|310.0|true|leave at the \"blue\" door",
            "1003|2024-03-02T16:40:09|04101|3\" nails|200|0.04|false|two lines:\nring first",
            "1004|2024-03-02T18:00:00|97201|crème kettle|∅|41.95|∅|fragile",
            "1005|2024-03-04T07:59:59|30301|rope|12|1.25|false|∅",
        ],
    );
    version_1(
        "trips",
        "../../../sample_data/trips.csv",
        "pickup Timestamp(µs)|payment Utf8|fare Float64|tip Float64|\
         pickup_lon Float64|pickup_lat Float64|dropoff_lon Float64|dropoff_lat Float64",
        &[
            "2024-03-01T07:12:40|card|14.5|3.1|-73.9857|40.7484|-73.968|40.7851",
            "2024-03-01T07:55:02|cash|7.0|∅|-74.006|40.7128|-73.9973|40.7308",
            "2024-03-01T09:30:15|card|52.0|11.25|-73.7781|40.6413|-73.9855|40.758",
            "2024-03-01T13:04:59|card|9.5|2.0|-73.9772|40.7527|-73.9903|40.7359",
            "2024-03-01T17:41:23|cash|31.0|∅|-73.874|40.7769|-73.9712|40.7644",
            "2024-03-01T18:20:00|card|12.0|0.0|-73.9969|40.7061|-73.9571|40.7081",
            "2024-03-01T22:48:37|∅|6.5|∅|-73.9442|40.8116|-73.9626|40.8075",
            "2024-03-02T00:15:11|card|24.0|5.0|-74.0048|40.748|-73.9496|40.6782",
        ],
    );
}

#[test]
fn awkward_version_1_schemas_give_the_tables_that_they_gave() {
    let rows = ["1|∅|NA|∅", "2|-999.0||x", "∅|12.5|∅|\\N"];
    version_1("nulls", "nulls.csv", "id Int64|depth Float64|code Utf8|note Utf8", &rows);
    let rows = ["1|-999|NA|\\N", "2|-999.0||x", "NA|12.5|-999|\\N"];
    version_1("strings", "nulls.csv", "id Utf8|depth Utf8|code Utf8|note Utf8", &rows);
    version_1(
        "declared",
        "declared.csv",
        "price Decimal128(9, 2)|share Float32|ok Boolean|n UInt8|code Utf8",
        &["1200.50|14.1|true|7|ab", "-3.00|2.0|false|12|abc"],
    );
    version_1(
        "times",
        "times.csv",
        "day Date32|at Timestamp(µs)|zoned Timestamp(ns, \"UTC\")|clock Time64(µs)|short Date32",
        &[
            "2024-01-31|2024-01-31T10:00:00|2024-01-31T09:00:00.123456789|18:45:00|2021-06-05",
            "2024-02-01|2024-02-01T00:00:00|2024-02-01T00:00:00|07:00:01|2021-05-06",
        ],
    );
    version_1(
        "dialect",
        "dialect.csv",
        "column_1 Int64|column_2 Utf8|column_3 Float64|column_4 Decimal128(38, 0)",
        &["1|café; bar|1234.5|∅", "2|b|7.25|12345678901234567890"],
    );
}

#[test]
fn repeated_names_are_numbered_as_in_a_header() {
    let fields =
        json!([{"name": "a", "type": "string"}, {"name": "a", "type": "integer"}, {"name": "a_2", "type": "string"}]);
    import_with(json!({"fields": fields}), "a,a,a_2\np,x,q\n", &[]).fails(1, "\"a_3\": expected");
}

#[test]
fn a_later_file_in_utf8_is_not_garbled_in_silence() {
    let schema = json!({"csvgpuVersion": 1, "encoding": "windows-1252", "fields": [{"name": "a"}, {"name": "b"}]});
    let warning = "looks like UTF-8, but was read as windows-1252";
    import_with(&schema, b"a;b\n1;M\xfcller\n", &["--select=b"]).is("b Utf8", &["Müller"]).has_no_warning();
    import_with(&schema, "a;b\n1;Miller\n", &[]).has_no_warning();
    import_with(&schema, "\u{feff}a;b\n1;Müller\n", &["--select=b"]).is("b Utf8", &["Müller"]).has_no_warning();
    import_with(&schema, "a;b\n1;Müller\n", &[]).says(warning);
    import_with(&schema, "a;b\n1;Müller\n", &["--select=b", "--encoding=utf-8"]).is("b Utf8", &["Müller"]);
    import("a;b\n1;Müller\n", &["--encoding=latin1"]).says(warning);
    import("a;b\n1;女\n", &["--encoding=gbk"]).fails(1, "not valid GBK");
    import(b"a;b\n1;\xc5\xae\n", &["--encoding=gbk", "--select=b"]).is("b Utf8", &["女"]).has_no_warning();
}

#[test]
fn messages_use_the_schemas_names() {
    let schema = json!({"csvgpuVersion": 1, "fields": [{"name": "order_id", "type": "integer"}, {"name": "v"}]});
    import_with(&schema, "1,a\nx,b\n", &["--no-header"]).fails(1, "column 1 \"order_id\"");
    import_with(&schema, "Order ID,V\n1,a\n", &[]).fails(1, "pass --clean-names");
    import_with(&schema, "Order ID,V\n1,a\n", &["--clean-names"]).is("order_id Int64|v Utf8", &["1|a"]);
}
