//! Recognises the lines of a footer by their words.

use super::sample::{CellKind, Row, kind_of, rows};
use crate::dialect::Grammar;

/// A footer is recognised if it has no more lines than this, and none is longer than this.
pub const MAX_FOOTER_LINES: usize = 12;
pub const MAX_FOOTER_LINE_BYTES: usize = 2 << 10;
/// Follows a suggestion of `--skip-footer` if there are several inputs.
pub const CUTS_EVERY_INPUT: &str = " (which cuts every input, so read those that have no footer separately)";
/// The number of words that makes a lone cell a sentence, and not the first value of a row that was cut short.
const SENTENCE_WORDS: usize = 5;

const TOTALS: &str = "total|totals|grand total|sum|summe|gesamt|gesamtsumme|gesamtergebnis|insgesamt|\
    total général|totaux|somme|total general|totales|suma|suma total|total geral|totais|soma|totale|\
    totale complessivo|totale generale|totaal|eindtotaal|totalt|summa|totalsumma|i alt|yhteensä|razem|ogółem|\
    suma końcowa|celkem|spolu|összesen|toplam|genel toplam|ukupno|σύνολο|итого|всего|общий итог|разом|всього|\
    合計|総計|合计|总计|總計|합계|총계|المجموع|الإجمالي|סה\"כ|कुल|รวม|tổng cộng|jumlah";
/// Labels that only a last line has, whatever stands beside them.
const TRAILERS: &str = "subtotal|average|trailer|eof|end of file|end of report|record count|row count";
/// First words of a remark.
const OPENINGS: &str = "source|sources|note|notes|generated|printed|exported|created|downloaded|copyright|\
    confidential|end|page|total|quelle|stand|fuente|fonte|bron";

fn is_among(words: &str, label: &str) -> bool {
    words.split('|').any(|word| word == label)
}

fn normalized(label: &[u8]) -> String {
    String::from_utf8_lossy(label).to_lowercase().trim().trim_end_matches([':', '：']).trim_end().into()
}

pub fn is_total(label: &[u8]) -> bool {
    is_among(TOTALS, &normalized(label))
}

/// `(3 rows)` or `(3 rows affected)`, as psql and sqlcmd end their output.
pub fn is_row_count(line: &[u8]) -> bool {
    let Some(inside) = line.trim_ascii().strip_prefix(b"(").and_then(|rest| rest.strip_suffix(b")")) else {
        return false;
    };
    let (number, words) = inside.split_at(inside.iter().take_while(|byte| byte.is_ascii_digit()).count());
    let noun = words.strip_suffix(b" affected").unwrap_or(words);
    !number.is_empty() && matches!(noun, b" row" | b" rows" | b" row(s)")
}

/// Whether a row's cells are a total or a remark, so that `--skip-footer` would lose no data.
pub fn looks_like_footer(cells: &[&[u8]]) -> bool {
    let mut filled = cells.iter().filter(|cell| !cell.trim_ascii().is_empty());
    let Some(first) = filled.next() else { return false };
    let label = normalized(first);
    if is_among(TOTALS, &label) || is_among(TRAILERS, &label) {
        return true;
    }
    // A remark is one cell, or a sentence that its own commas have cut.
    let is_cut_sentence = |cell: &&[u8]| cell.starts_with(b" ") && kind_of(cell.trim_ascii()) == CellKind::Text;
    let is_label = first.trim_ascii().ends_with(b":");
    let is_alone = filled.clone().next().is_none();
    if !is_label && !filled.all(is_cut_sentence) {
        return false;
    }
    let words: Vec<&str> = label.split([' ', ':']).filter(|word| !word.is_empty()).collect();
    let is_count = words.len() >= 2
        && words[0].trim_start_matches('(').parse::<u64>().is_ok()
        && (label.starts_with('(') || words[1].starts_with("row") || words[1].starts_with("record"));
    let is_rule = label.len() >= 3 && label.bytes().all(|byte| b"-=_`+ ".contains(&byte));
    let is_sentence = is_alone && cells[0] == *first && (words.len() >= SENTENCE_WORDS || label.contains(": "));
    is_count
        || is_rule
        || is_sentence
        || label.starts_with(['©', '*'])
        || words.first().is_some_and(|word| is_among(OPENINGS, word))
}

/// A count of rows is judged as a line, since its spaces may be delimiters.
fn is_footer_row(text: &[u8], row: &Row) -> bool {
    is_row_count(row.source(text)) || looks_like_footer(&row.values())
}

/// Whether a record may be a footer's line. Below the first of them, any few words may be.
pub fn may_be_in_footer(text: &[u8], row: &Row) -> bool {
    let is_words = row.filled() == 1 && row.cells[0].text().contains(&b' ') && row.is_all_text();
    let is_one_line = !row.scanned.too_long && row.scanned.lines <= 1;
    is_one_line && (row.filled() == 0 || is_words || is_footer_row(text, row))
}

/// How many records a text has, if it is the end of an input and all of it looks like a footer. `is_unlike_rows` tells of
/// lines that are such by their table, whatever their words.
pub fn footer_length(text: &[u8], grammar: &Grammar, is_unlike_rows: impl Fn(&[&[u8]]) -> bool) -> Option<usize> {
    let lines: Vec<Row> = rows(text, grammar, 0, MAX_FOOTER_LINE_BYTES).take(MAX_FOOTER_LINES + 1).collect();
    let is_unlike = |row: &Row| row.width > 1 && is_unlike_rows(&row.values());
    let is_footer = lines.first().is_some_and(|first| is_footer_row(text, first) || is_unlike(first))
        && lines.len() <= MAX_FOOTER_LINES
        && lines.iter().all(|row| may_be_in_footer(text, row) || is_unlike(row));
    is_footer.then_some(lines.len())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn is_footer(line: &str) -> bool {
        looks_like_footer(&line.split(',').map(str::as_bytes).collect::<Vec<_>>())
    }

    #[test]
    fn totals_and_remarks_look_like_footers() {
        let footers = [
            "Total,3,-",
            ",Итого:,3",
            "TRAILER,120",
            "Source: the census,,",
            "Source:,census",
            "Printed on Monday, in June",
            "(3 Zeilen)",
            "12 rows selected.",
            "* provisional",
            "-----",
            "All amounts are net of tax",
        ];
        for line in footers {
            assert!(is_footer(line), "{line}");
        }
    }

    #[test]
    fn rows_do_not_look_like_footers() {
        for line in
            ["65+,12,-", "Total Recall,1990", "Note book,3", "New York City", "12 Oak Road", "3", "-,-", ",", ""]
        {
            assert!(!is_footer(line), "{line}");
        }
    }
}
