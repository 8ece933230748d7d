use crate::harness::*;
use crate::packing::*;

const CSV: &str = "n,v\n1,crème\n2,thé\n";
const COLUMNS: &str = "n Int64|v Utf8";
const ROWS: [&str; 2] = ["1|crème", "2|thé"];

/// In two members, where the format has them.
fn compressed() -> Vec<Vec<u8>> {
    let (front, back) = CSV.as_bytes().split_at(9);
    let members = [gzip, zstd, bzip2, xz].map(|pack| [pack(front), pack(back)].concat());
    members.into_iter().chain([zip(&[("a.csv", CSV.as_bytes())])]).collect()
}

#[test]
fn compression_is_known_by_content() {
    for bytes in compressed() {
        import(bytes, &[]).is(COLUMNS, &ROWS);
    }
}

#[test]
fn a_cut_stream_fails_even_when_skipping() {
    for bytes in compressed() {
        import(&bytes[..bytes.len() - 3], &["--on-error", "skip"]).fails(1, "cut short");
    }
}

#[test]
fn binary_files_are_refused_by_name() {
    import(zip(&[("[Content_Types].xml", b""), ("xl/workbook.xml", b"")]), &[]).fails(1, "workbook");
    import(zip(&[("m/a.csv", b"n\n1\n"), ("xl/a.csv", b"n\n2\n")]), &[]).is("n Int64", &["1", "2"]);
    import(b"PAR1\x15\x00\x15", &[]).fails(1, "Parquet");
    import((0..=255).collect::<Vec<u8>>().repeat(4), &[]).fails(1, "binary");
}

#[test]
fn utf16_needs_no_byte_order_mark() {
    for text in [CSV.to_owned(), format!("\u{feff}{CSV}")] {
        for order in [u16::to_le_bytes, u16::to_be_bytes] {
            import(text.encode_utf16().flat_map(order).collect::<Vec<_>>(), &[]).is(COLUMNS, &ROWS).has_no_warning();
        }
    }
}

#[test]
fn a_legacy_encoding_is_guessed_aloud() {
    let bytes = encoding_rs::WINDOWS_1252.encode(CSV).0;
    import(&bytes, &[]).is(COLUMNS, &ROWS).says("windows-1252").says("--encoding");
    import(&bytes, &["--encoding", "latin1"]).is(COLUMNS, &ROWS).has_no_warning();
    import(&bytes, &["--encoding", "utf-8"]).fails(1, "line 2");
    import(encoding_rs::SHIFT_JIS.encode("n|v\n1|ポイント表示のソフトです\n").0, &[])
        .is(COLUMNS, &["1|ポイント表示のソフトです"]);
}

#[test]
fn the_first_byte_beyond_ascii_may_come_late() {
    let csv = [b"n,v\n", format!("1,{}\n", "a".repeat(200)).repeat(5500).as_bytes(), b"2,caf\xe9 cr\xe8me\n"].concat();
    assert_eq!(cells(import(csv, &[]).says("--encoding").table())[5500], ["2", "café crème"]);
}

#[test]
fn one_bad_byte_among_good_ones_is_a_fault() {
    import(b"n,v\n1,\xc3\x85re\n2,K\xc3\xb6ln\n3,Malm\xc3\n", &[]).fails(1, "line 4, column 2");
}

#[test]
fn several_inputs_are_matched_by_name() {
    let folder = Folder::with(&[("a.csv", b"n,v\n1,x\n"), ("b.csv", b"w\tn\ntrue\t2.5\n")]);
    folder
        .import(&["@a.csv", "@b.csv"])
        .is("n Float64|v Utf8|w Boolean", &["1.0|x|∅", "2.5|∅|true"])
        .says("a.csv lacks \"w\"");
    let named = folder.import(&["@a.csv", "@b.csv", "--source-column", "file", "--select", "n", "--limit", "2"]);
    assert_eq!(
        cells(named.table()),
        [["1.0", folder.path("a.csv").to_str().unwrap()], ["2.5", folder.path("b.csv").to_str().unwrap()]]
    );
}
