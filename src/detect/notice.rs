//! What the user should know of how an input was read, such as signs that it was meant to be read another way.

use super::header::{Evidence, evidence, is_year};
use super::sample::{Cell, CellKind, Row, rows};
use crate::dialect::{Dialect, ESCAPED_LETTERS, Grammar};
use crate::messages::quoted;

const ROWS_EXAMINED: usize = 10;

/// What a notice is about. Each topic is reported once, however many inputs have it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Topic {
    Encoding,
    SepLine,
    OneColumn,
    Spaces,
    Titles,
    NoHeader,
    CommentedNames,
    BorrowedNames,
    TextHeader,
    ShortHeader,
    TrailingDelimiter,
    BareRows,
    TotalRow,
    RowCount,
    EndPadding,
    Underline,
    QuotedRecords,
    SecondHeader,
    SingleQuotes,
    SharedName,
    DatabaseEscapes,
}

#[derive(Clone, Debug)]
pub struct Notice {
    pub topic: Topic,
    pub is_warning: bool,
    pub text: String,
}

impl Notice {
    pub fn note(topic: Topic, text: impl Into<String>) -> Notice {
        Notice { topic, is_warning: false, text: text.into() }
    }

    pub fn warning(topic: Topic, text: impl Into<String>) -> Notice {
        Notice { topic, is_warning: true, text: text.into() }
    }
}

/// A spreadsheet that opened a file as one column saves each of its lines as one quoted field.
pub fn quoted_records(header: &[Row], data: &[Row]) -> Option<Notice> {
    let lines = || header.iter().chain(data).take(ROWS_EXAMINED);
    if lines().count() < 2 || !lines().all(|row| row.filled() == 1 && row.cells[0].quoted) {
        return None;
    }
    [",", ";", "\t", "|"].into_iter().find_map(|delimiter| {
        let grammar = Grammar::new(Dialect { delimiter: delimiter.into(), ..Dialect::default() });
        let records: Vec<Row> =
            lines().map(|row| rows(&row.cells[0].value, &grammar, 0, usize::MAX).next()).collect::<Option<_>>()?;
        let width = records[0].width;
        // As in: "Smith, J" and "12,5"
        let is_value = records.iter().all(|record| record.cells.iter().skip(1).all(|cell| cell.after_space))
            || lines().all(|row| row.cells[0].kind().is_typed());
        if is_value || records.iter().any(|record| record.width != width) {
            return None;
        }
        let text = format!(
            "each line is one quoted record, with {width} fields parted by {}, and is read as one column; to split them, remove the outer quotes or export the file again",
            quoted(delimiter)
        );
        Some(Notice::warning(Topic::QuotedRecords, text))
    })
}

/// Merged cells leave blank or repeated names, which a second row tells apart. `line` is the header's.
pub fn second_header(header: &Row, data: &[Row], line: u64) -> Option<Notice> {
    let data = &data[..data.len().min(ROWS_EXAMINED)];
    let [second, below @ ..] = data else { return None };
    let name = |column: usize| header.cells[column].text();
    let is_filled = |row: &Row, column: usize| row.cells.get(column).is_some_and(|cell| !cell.text().is_empty());
    let is_spanned = |column: usize| name(column).is_empty() || name(column) == name(column - 1);
    let has_subheading = (1..header.cells.len()).any(|column| is_spanned(column) && is_filled(second, column));
    if !has_subheading || below.is_empty() || second.cells.iter().any(|cell| cell.kind().is_typed() && !is_year(cell)) {
        return None;
    }
    let has_gap = |column: usize| !is_filled(second, column) && below.iter().all(|row| is_filled(row, column));
    if evidence(data) != Evidence::Header && !has_gap(0) {
        return None;
    }
    let skip = if line > 1 { format!("⟨skip_rows={}⟩ ", line - 1) } else { String::new() };
    let text = format!(
        "the first row looks like a second row of names, and is kept as data; to join the two, pass {skip}⟨header_rows=2⟩"
    );
    Some(Notice::warning(Topic::SecondHeader, text))
}

/// The text has tabs or `\N`, as databases write, and each of its backslashes starts one of their escapes.
pub fn database_escapes(data: &[Row], dialect: &Dialect) -> Option<Notice> {
    let cells = || data.iter().flat_map(|row| &row.cells).filter(|cell| cell.value.contains(&b'\\'));
    let is_null = |cell: &&Cell| cell.value == b"\\N";
    let example = cells().find(|cell| !is_null(cell))?;
    let is_all_escapes = |cell: &Cell| {
        let mut bytes = cell.value.iter();
        while bytes.any(|&byte| byte == b'\\') {
            if !bytes.next().is_some_and(|&next| next == b'\\' || ESCAPED_LETTERS.iter().any(|pair| pair.0 == next)) {
                return false;
            }
        }
        true
    };
    let is_from_database = dialect.delimiter == b"\t" || cells().any(|cell| is_null(&cell));
    if !is_from_database || !cells().filter(|cell| !is_null(cell)).all(is_all_escapes) {
        return None;
    }
    let text = format!(
        "kept the backslashes in values such as {}; if PostgreSQL or MySQL wrote them, pass ⟨unescape⟩",
        quoted(example.text())
    );
    Some(Notice::warning(Topic::DatabaseEscapes, text))
}

/// The last control byte that is no delimiter, in a text that has one and has no line end but perhaps one after it.
pub fn own_line_end(text: &[u8], is_whole: bool, delimiter: &[u8]) -> Option<u8> {
    const SEARCHED_BYTES: usize = 1 << 20;
    /// Control-Z is among them because it ends a file from DOS, not a record.
    const KNOWN_CONTROLS: &[u8] = b"\t\r\n\x1a";
    let start = &text[..text.len().min(SEARCHED_BYTES)];
    let is_control = |byte: &u8| byte.is_ascii_control() && !KNOWN_CONTROLS.contains(byte) && !delimiter.contains(byte);
    match memchr::memchr2(b'\r', b'\n', start) {
        None if is_whole || start.len() < text.len() => start.iter().copied().rfind(is_control),
        Some(end) if is_whole && text[end..].trim_ascii().is_empty() => start[..end].last().copied().filter(is_control),
        _ => None,
    }
}

/// Every value of some column is in single quotes, and no field is in double ones.
pub fn single_quotes(data: &[Row]) -> Option<Notice> {
    let is_wrapped = |cell: &Cell| matches!(cell.text(), [b'\'', .., b'\'']);
    let is_wrapped_column = |column: usize| {
        let mut cells = data.iter().filter_map(|row| row.cells.get(column));
        cells.all(|cell| is_wrapped(cell) || matches!(cell.kind(), CellKind::Empty | CellKind::Null))
    };
    let first = data.iter().take(ROWS_EXAMINED).find(|row| row.cells.iter().any(is_wrapped))?;
    let (_, example) =
        first.cells.iter().enumerate().find(|(column, cell)| is_wrapped(cell) && is_wrapped_column(*column))?;
    if data.iter().any(Row::has_quoted_cell) {
        return None;
    }
    let text = format!(
        "kept the single quotes in values such as {}; if they quote the text, pass ⟨quote='⟩",
        quoted(example.text())
    );
    Some(Notice::note(Topic::SingleQuotes, text))
}
