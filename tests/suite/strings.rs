//! Functions of strings and times, regular expressions, `--set` and `--drop`.

use crate::expressions::check;
use crate::harness::*;

const CSV: &str = "s,n\n\" Ab-cd-É \",2\nİstanbul ẞ ǅ,-2\n\"\",0\n,\nabcdefghijKLMNOPQRSTUVWXYZ@[`{,11\n";

#[test]
fn case_and_positions_are_unicodes() {
    check(
        CSV,
        &[],
        &[
            ("lower(s)", "Utf8:  ab-cd-é |istanbul ß ǆ||∅|abcdefghijklmnopqrstuvwxyz@[`{"),
            ("upper(s)", "Utf8:  AB-CD-É |İSTANBUL ẞ Ǆ||∅|ABCDEFGHIJKLMNOPQRSTUVWXYZ@[`{"),
            ("upper('ɐß𐐨ŉ') || lower('ȺK')", "Utf8: Ɐẞ𐐀ŉⱥk|Ɐẞ𐐀ŉⱥk|Ɐẞ𐐀ŉⱥk|Ɐẞ𐐀ŉⱥk|Ɐẞ𐐀ŉⱥk"),
            ("left(s, n)", "Utf8:  A|İstanbul ẞ||∅|abcdefghijK"),
            ("right(s, n)", "Utf8: É |tanbul ẞ ǅ||∅|TUVWXYZ@[`{"),
            ("substr(s, n, 3)", "Utf8: Ab-| ǅ||∅|KLM"),
            ("substr(s, 10)", "Utf8: |ẞ ǅ||∅|jKLMNOPQRSTUVWXYZ@[`{"),
            ("substr(s, 4, -n)", "Utf8: Ab|an||∅|abc"),
            ("s ILIKE '%É_'", "Boolean: true|false|false|∅|false"),
            (
                "'Ab%' ILIKE 'aBA%' ESCAPE 'A' AND 'a\\' ILIKE 'a\\' ESCAPE 'A' AND 'abc' NOT ILIKE 'abA%' ESCAPE 'A'",
                "Boolean: true|true|true|true|true",
            ),
            ("s NOT ILIKE 'i%'", "Boolean: true|false|true|∅|true"),
        ],
    );
}

#[test]
fn strings_are_cut_joined_and_searched() {
    check(
        "s,n\n\"\u{a0} a--b--é \",2\naaa,-1\n\"\",1\n,\n",
        &["--keep-empty"],
        &[
            ("trim(s)", "Utf8: a--b--é|aaa||∅"),
            ("ltrim(s)", "Utf8: a--b--é |aaa||∅"),
            ("rtrim(s, ' é-a')", "Utf8: \u{a0} a--b|||∅"),
            ("split_part(s, '--', n)", "Utf8: b|aaa||∅"),
            ("split_part(s, 'aa', -1)", "Utf8: \u{a0} a--b--é |a||∅"),
            ("split_part(s, '', 3)", "Utf8: a|a||∅"),
            ("split_part(s, '-', 0) || split_part(s, '-', 9) || split_part(s, '-', -9)", "Utf8: |||∅"),
            ("replace(s, '--', '→')", "Utf8: \u{a0} a→b→é |aaa||∅"),
            ("replace(replace(s, 'aa', ''), '', 'x')", "Utf8: \u{a0} a--b--é |a||∅"),
            ("right(s, 1) || n", "Utf8:  2|a-1|1|∅"),
            ("concat(n, '/', left(s, 0), NULL, 1.50)", "Utf8: 2/1.50|-1/1.50|1/1.50|/1.50"),
            ("starts_with(s, 'aa')", "Boolean: false|true|false|∅"),
            ("ends_with(s, 'é ')", "Boolean: true|false|false|∅"),
            ("contains(s, '-b-') OR NOT contains(s, '')", "Boolean: true|false|false|∅"),
            ("nullif(s, '')", "Utf8: \u{a0} a--b--é |aaa|∅|∅"),
            ("nullif(n, -1)", "Int64: 2|∅|1|∅"),
        ],
    );
}

#[test]
fn times_are_taken_apart_and_cut() {
    check(
        "at,day\n2024-08-18 23:59:58.7654,2024-12-31\n1969-12-31 00:30:00,0001-01-07\n",
        &[],
        &[
            ("minute(at) * 100 + second(at)", "Int64: 5958|3000"),
            ("date_trunc('year', at)", "Timestamp(µs): 2024-01-01T00:00:00|1969-01-01T00:00:00"),
            ("date_trunc('QUARTER', at)", "Timestamp(µs): 2024-07-01T00:00:00|1969-10-01T00:00:00"),
            ("date_trunc('week', at)", "Timestamp(µs): 2024-08-12T00:00:00|1969-12-29T00:00:00"),
            ("date_trunc('minutes', at)", "Timestamp(µs): 2024-08-18T23:59:00|1969-12-31T00:30:00"),
            ("date_trunc('millisecond', at)", "Timestamp(µs): 2024-08-18T23:59:58.765|1969-12-31T00:30:00"),
            ("CAST(date_trunc('month', day) AS date)", "Date32: 2024-12-01|0001-01-01"),
        ],
    );
}

#[test]
fn regular_expressions_match_anywhere_with_asciis_classes() {
    check(
        "s,n\nAB-123,1\nxé٣,2\n\"a\nb\",3\n\"\",4\n,5\n",
        &[],
        &[
            (r"regexp_matches(s, '^[A-Z]{2}-\d+$')", "Boolean: true|false|false|false|∅"),
            (r"regexp_matches(s, '\d')", "Boolean: true|false|false|false|∅"),
            (r"regexp_matches(s, '^x.[^\w]$')", "Boolean: false|true|false|false|∅"),
            (r"regexp_matches(s, 'É|\bab\b', 'i')", "Boolean: true|true|false|false|∅"),
            (r"regexp_matches(s, 'a.b')", "Boolean: false|false|false|false|∅"),
            (r"regexp_matches(s, 'a.b', 's')", "Boolean: false|false|true|false|∅"),
            (r"regexp_matches(s, '')", "Boolean: true|true|true|true|∅"),
        ],
    );
    // A matcher that backtracks would never finish.
    check(&format!("s\n{}!\n", "a".repeat(5000)), &[], &[("regexp_matches(s, '^(a+)+$')", "Boolean: false")]);
}

#[test]
fn mistakes_are_usage_errors() {
    let cases = [
        (r"regexp_matches(s, '(a)\1')", "backreferences are not supported"),
        ("regexp_matches(s, 'a(?=b)')", "look-around"),
        ("regexp_matches(s, '(a')", "unclosed group"),
        ("regexp_matches(s, '((a{100}){100}){100}')", "it is too large"),
        ("regexp_matches(s, s)", "expected text in 'single quotes'"),
        ("regexp_matches(s, 'a', 'g')", "the options are"),
        ("lower(n) = ''", "expected string, found int64"),
        ("left(s, 1.5) = ''", "expected a whole number"),
        ("date_trunc('era', NULL) IS NULL", "the periods are year,"),
    ];
    for (condition, words) in cases {
        import("s,n\na,1\n", &["--where", condition]).fails(2, words);
    }
}

#[test]
fn a_string_that_grows_past_the_record_limit_is_an_error() {
    let flags = ["--set=s = replace(s, 'a', 'aaaaaaaaaa')", "--max-record-size=100"];
    let csv = "n,s\n1,aaaaaaaaaa\n2,aaaaaaaaaab\n3,b\n";
    import(csv, &flags).fails(1, "line 3: a string grows past the record limit in --set");
    import(csv, &[&flags[..], &["--on-error=skip", "--select=n"]].concat()).is("n Int64", &["1", "2", "3"]);
    import(csv, &[&flags[..], &["--on-error=skip", "--derive=l = length(s)", "--drop=s"]].concat())
        .is("n Int64|l Int64", &["1|100", "3|1"]);
}

#[test]
fn strings_may_outgrow_the_room_that_a_chunk_has_for_them() {
    let csv = (0..120).fold("n,s\n".to_string(), |csv, n| csv + &format!("{n},{}\n", "a".repeat(n % 40)));
    let set = format!("--set=s = upper(replace(s, 'a', '{}'))", "é".repeat(500));
    let rows = cells(import(csv, &[&set]).table());
    let expected =
        |n: usize| vec![n.to_string(), if n.is_multiple_of(40) { "∅".into() } else { "É".repeat(n % 40 * 500) }];
    assert!(rows == (0..120).map(expected).collect::<Vec<_>>());
}

#[test]
fn set_replaces_a_column_in_its_place_and_in_the_order_given() {
    let csv = "id,Email,code\n1, A@B.c ,x-7\n";
    let flags = [
        "--derive=before = email",
        "--set=email = lower(trim(email))",
        "--derive=after = email",
        "--set=code = CAST(split_part(code, '-', 2) AS int16)",
        "--set=code = code + 1",
        "--set=before = length(before)",
        "--where=code = 8",
    ];
    import(csv, &flags).is("id Int64|Email Utf8|code Int64|before Int64|after Utf8", &["1|a@b.c|8|7|a@b.c"]);
    import(csv, &["--set=id = -id", "--select=code,id"]).is("code Utf8|id Int64", &["x-7|-1"]);
    import(csv, &["--set=coed = 1"]).fails(2, "--set: there is no column \"coed\"\n  hint: did you mean \"code\"?");
    import(csv, &["--derive=id = 1"]).fails(2, "replace the column with --set");
}

#[test]
fn drop_leaves_out_columns_that_other_flags_may_still_use() {
    let csv = "a,b,c\n2,x,1\n1,y,1\n";
    import(csv, &["--drop=a,c", "--sort-by=a", "--where=c = 1"]).is("b Utf8", &["y", "x"]);
    import(csv, &["--select=c,a", "--drop=c"]).is("a Int64", &["2", "1"]);
    import(csv, &["--drop=a,b,c"]).fails(2, "--drop leaves no column");
    import(csv, &["--drop=d"]).fails(2, "--drop: there is no column \"d\"");
}

#[test]
fn the_new_keywords_are_still_names() {
    import("as,cast,ilike\n1,2,x\n", &["--where=as + cast = 3 AND ilike ILIKE 'X' AND CAST(as AS bool)"])
        .is("as Int64|cast Int64|ilike Utf8", &["1|2|x"]);
}
