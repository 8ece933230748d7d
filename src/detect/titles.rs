//! Finds where the table starts, below any titles, export details and comments.

use super::header::{Evidence, evidence};
use super::sample::{Row, Sample, usual_width};

const MAX_PADDED_TITLES: usize = 50;

/// How many of the first records are `#` comments. Where nearly all start so, they are data.
pub fn remarks(text: &[u8], rows: &[Row]) -> usize {
    let is_remark = |row: &&Row| text[row.scanned.start] == b'#';
    let leading = rows.iter().take_while(is_remark).count();
    // Above a table with no header, a line that has its width and types is a row.
    let is_data = |at: usize| evidence(&rows[at..]) == Evidence::Data;
    let is_row = |&at: &usize| {
        rows.get(at + 1).is_some_and(|next| next.width == rows[at].width) && is_data(at + 1) && is_data(at)
    };
    let leading = leading - (0..leading).rev().take_while(is_row).count();
    let rest = &rows[leading..];
    if 2 * rest.iter().filter(is_remark).count() >= rest.len() { 0 } else { leading }
}

/// The index, in the head, of the table's first record.
pub fn table_start(text: &[u8], sample: &Sample) -> usize {
    let remarks = remarks(text, &sample.head);
    let rows = &sample.head[remarks..];
    let split = || rows.iter().chain(&sample.later).filter(|row| row.width > 1);
    // A preamble can have more lines than a short table, which comes last.
    let last_run = rows.iter().rev().take_while(|row| rows.last().is_some_and(|last| last.width == row.width)).count();
    let last_is_table =
        sample.later.is_empty() && last_run >= 2 && evidence(&rows[rows.len() - last_run..]) == Evidence::Header;
    let width = match usual_width(split()) {
        Some(usual) if last_is_table => usual.max(rows[rows.len() - 1].width),
        Some(usual) if 3 * split().count() >= rows.len() + sample.later.len() => usual,
        _ => return remarks,
    };
    let first = rows.iter().position(|row| row.width == width).unwrap_or(0);
    // A title may have the table's width by chance. It then stands alone, and a blank line comes before the header.
    let is_run = |at: &usize| rows[*at..].iter().take(2).filter(|row| row.width == width).count() == 2;
    let is_header =
        |at: &usize| rows[*at - 1].scanned.next < rows[*at].scanned.start && evidence(&rows[*at..]) == Evidence::Header;
    let first = (first..rows.len()).find(is_run).filter(|&at| at > first).filter(is_header).unwrap_or(first);
    let first = first - (0..first).rev().take_while(|&above| is_ragged(rows, above)).count();
    // What looks like a table, or is malformed, is for the user to skip.
    let first = (0..first).find(|&at| starts_table(&rows[at..first])).unwrap_or(first);
    remarks + first + padded_titles(&rows[first..])
}

/// Whether the record just above a table belongs to it, although its width differs.
fn is_ragged(rows: &[Row], at: usize) -> bool {
    let (above, table, is_first) = (&rows[at], &rows[at + 1..], at == 0);
    let (width, is_adjacent) = (table[0].width, above.scanned.next == table[0].scanned.start);
    let is_label = above.cells.first().is_some_and(|cell| cell.text().ends_with(b":"));
    match evidence(table) {
        Evidence::Header => false,
        _ if is_label => false,
        // A lone name above two columns is a title, unless they are data or are quoted as R does.
        found if above.width == 1 => {
            let is_quoted = above.cells[0].quoted && table[0].cells[0].quoted;
            above.has_quote_fault() || (width == 2 && is_adjacent && is_first && (is_quoted || found == Evidence::Data))
        }
        Evidence::Data => is_adjacent || above.is_all_text(),
        Evidence::None => {
            is_adjacent
                && above.is_all_text()
                && 2 * above.width > width
                && table.get(1).is_none_or(|next| next.width == width)
        }
    }
}

/// Whether some records, from the first, are a table in their own right. Pairs of a label and a value are not.
fn starts_table(rows: &[Row]) -> bool {
    let length = 1 + rows
        .windows(2)
        .take_while(|pair| pair[1].width == pair[0].width && pair[0].scanned.next == pair[1].scanned.start)
        .count();
    let run = &rows[..length];
    let is_labelled = run.iter().all(|row| row.cells.first().is_some_and(|cell| cell.text().ends_with(b":")));
    let is_full = |least: usize| run.iter().all(|row| row.filled() >= least);
    !is_labelled
        && match evidence(run) {
            // Export details may happen to start with text above a number, but they stand apart from the table.
            Evidence::Header => is_full(2) && (length >= 3 || is_full(3)),
            Evidence::Data | Evidence::None => {
                (is_full(3) && length >= 3)
                    || (is_full(2) && length >= 2 && run.iter().all(|row| row.cells[0].look().is_typed()))
            }
        }
}

/// How many records are titles padded with delimiters, above a fuller row of text.
fn padded_titles(rows: &[Row]) -> usize {
    let near = || rows.iter().take(2 * MAX_PADDED_TITLES).take_while(|row| row.width == rows[0].width);
    let fullest = near().map(Row::filled).max().unwrap_or(0);
    let is_title =
        |row: &&Row| match (row.filled(), row.cells.iter().take_while(|cell| !cell.text().is_empty()).count()) {
            (0, _) => fullest > 0,
            (1, leading) => fullest > 2 || (leading == 1 && fullest == 2),
            (2, leading) => leading == 2 && fullest > 3, // a label and a value
            _ => false,
        };
    let (titles, table) = rows.split_at(near().take_while(is_title).count());
    let Some(names) = table.first() else { return 0 };
    let is_header = match evidence(table) {
        Evidence::Header => true,
        Evidence::None => {
            names.is_all_text() && titles.iter().all(|row| row.filled() < 2 && row.filled() + 1 < fullest)
        }
        Evidence::Data => false,
    };
    if is_header { titles.len() } else { 0 }
}
