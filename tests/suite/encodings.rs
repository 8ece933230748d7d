//! The encoding is the byte order mark's, or the one that is named, or else UTF-8.

use crate::harness::*;
use crate::packing::gzip;

const COLUMNS: &str = "n Int64|v Utf8";

fn encoded(label: &str, text: &str) -> Vec<u8> {
    encoding_rs::Encoding::for_label(label.as_bytes()).unwrap().encode(text).0.into()
}

#[test]
fn a_legacy_encoding_is_an_error_whose_hint_shows_the_line() {
    let cases = [
        ("windows-1252", "£3.50"),
        ("windows-1252", "µg/L"),
        ("windows-1251", "Привет всем друзьям"),
        ("shift_jis", "ポイント表示のソフトです"),
    ];
    for (label, value) in cases {
        let bytes = encoded(label, &format!("n,v\n1,{value}\n"));
        import(&bytes, &[])
            .fails(1, "line 2, column 2 \"v\": these bytes are not valid UTF-8")
            .says("--encoding windows-1252 if")
            .says(&format!("--encoding {label} if the line should read \"1,{value}\""));
        import(&bytes, &["--encoding", label]).is(COLUMNS, &[&format!("1|{value}")]).has_no_warning();
    }
    import(b"n,caf\xe9\n1,a\n", &[]).fails(1, "--encoding windows-1252 if the line should read \"n,café\"");
    let long = encoded("latin1", &format!("n,v\n1,{} é\n", "a".repeat(99)));
    import(long, &[]).fails(1, "aaa é\"");
}

#[test]
fn skipping_does_not_drop_all_the_accented_rows_of_another_encoding() {
    let filler = format!("1,{}\n", "a".repeat(200)).repeat(60);
    let legacy = encoded("latin1", &format!("n,v\n{filler}2,crème\n{filler}"));
    for flag in ["--on-error=skip", "--max-errors=5", "--rejects=@bad.csv"] {
        import(&legacy, &[flag]).fails(1, "line 62").says("so none is skipped").says("--encoding utf-8");
    }
    import(&legacy, &["--on-error=skip", "--encoding=utf-8"]).says("120 written, 1 skipped");
    assert!(command("validate", [&legacy[..], b"3,th\xe9\n"].concat(), &[]).stdout.contains("2 invalid_encoding"));

    // Valid text anywhere in the same input shows that the bytes are damage.
    let damaged = [&legacy[..], "3,thé\n".as_bytes()].concat();
    for bytes in [gzip(&damaged), damaged.clone()] {
        import(bytes, &["--on-error=skip"]).says("121 written, 1 skipped");
    }
    let folder = Folder::with(&[("a.csv", &damaged), ("b.csv", &legacy)]);
    folder.import(&["@a.csv", "@b.csv", "--on-error=skip"]).fails(1, "b.csv, line 62");
}

#[test]
fn one_bad_byte_among_good_ones_is_called_damage() {
    import(b"n,v\n1,\xc3\x85re\n2,Malm\xc3\n", &[]).fails(1, "line 3, column 2").says("other lines are valid UTF-8");
}

#[test]
fn a_byte_order_mark_decides_and_utf16_without_one_must_be_named() {
    import("\u{feff}n,v\n1,é\n", &["--encoding=latin1"]).is(COLUMNS, &["1|é"]).has_no_warning();
    for (label, order) in ["utf-16le", "utf-16be"].into_iter().zip([u16::to_le_bytes, u16::to_be_bytes]) {
        let utf16 = |text: &str| text.encode_utf16().flat_map(order).collect::<Vec<_>>();
        import(utf16("\u{feff}n,v\n1,é\n"), &[]).is(COLUMNS, &["1|é"]).has_no_warning();
        import(utf16("n,v\n1,é\n"), &["--encoding", label]).is(COLUMNS, &["1|é"]).has_no_warning();
        for text in ["n,v\n1,a\n", "n,v\r\n1,é\r\n", "имя,год\nИра,1\n", "n,v"] {
            import(utf16(text), &[]).fails(1, &format!("--encoding {label}"));
        }
    }
}
