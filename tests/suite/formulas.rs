//! `="0041"`, as programs write codes for spreadsheets.

use crate::types::{column, stays_text};
use crate::zones::{with_saved_schema, with_schema};

const CSV: &str = "v,n\n=\"0041\",=\"7\"\nx,8\n";

#[test]
fn a_formula_is_its_text() {
    let values = ["=\"0041\"", "\"=\"\"a;b\"\"\"", "=\"\"", "=\"text\"", "=\"\\N\"", "7", ""];
    let cells = ["0041", "a;b", "", "text", "\\N", "7", "∅"];
    for more in ["--quote=\"", "--type=v=string", "--infer-rows=1"] {
        column(&values, &[more]).is("v Utf8", &cells).says("formulas (=\"...\")").has_no_warning();
    }
    column(&["1", "=\"10077\""], &[]).is("v Utf8", &["1", "10077"]).has_no_warning();
    column(&["1", "=\"10077\""], &["--infer-rows=1"]).fails(1, "as in the first records");
    stays_text(&["=", "=\"", "=1+2", "=\"a\"&\"b\"", "=\"a\"b", "x=\"a\"", "=\"a\"\"b\""]);
    column(&["=\"0041\""], &["--all-strings"]).is("v Utf8", &["=\"0041\""]);
}

#[test]
fn a_declared_type_reads_the_text_inside() {
    column(&["=\"0041\"", "=\"\"", "5"], &["--type=v=int32"]).is("v Int32", &["41", "∅", "5"]);
    column(&["=\"$1,5\""], &["--type=v=float64"]).is("v Float64", &["1.5"]);
    column(&["=\"01/13/2024\""], &["--type=v=date"]).is("v Date32", &["2024-01-13"]);
    column(&["=\"0041\"", "=\"00411\""], &["--type=v=varchar(4)", "--on-error=skip"]).is("v Utf8", &["0041"]);
}

#[test]
fn a_schema_reads_formulas_only_if_it_says_so() {
    with_saved_schema(CSV, &["--type=n=int64"]).is("v Utf8|n Int64", &["0041|7", "x|8"]);
    for version in ["", "\"csvgpuVersion\": 1,"] {
        let schema = format!(r#"{{{version} "fields": [{{"name": "v", "type": "string"}}, {{"name": "n"}}]}}"#);
        with_schema(CSV, &schema, &[]).is("v Utf8|n Utf8", &["=\"0041\"|=\"7\"", "x|8"]);
    }
}
