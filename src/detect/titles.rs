//! Finds where the table starts, below any titles, export details and comments.

use super::header::{Evidence, evidence};
use super::sample::{Cell, CellKind, Row, Sample, usual_width};

const MAX_PADDED_TITLES: usize = 50;
/// There is a table if the delimiter splits at least one record in this number.
const RECORDS_PER_SPLIT: usize = 3;
/// The rows, and the values in each, at which lines above the table are more than export details.
const TABLE_ROWS: usize = 3;
const TABLE_VALUES: usize = 3;

/// The index, in the head, of the table's first record.
pub fn table_start(text: &[u8], sample: &Sample) -> usize {
    let comments = comments(text, &sample.head);
    let rows = &sample.head[comments..];
    if sample.later.is_empty()
        && let Some(first) = below_prose(rows)
    {
        return comments + first + padded_titles(&rows[first..]);
    }
    let Some(width) = table_width(rows, &sample.later) else { return comments };
    let first = first_of_width(rows, width);
    let first = first - (0..first).rev().take_while(|&above| is_ragged(rows, above)).count();
    // What looks like a table is for the user to skip.
    let first = (0..first).find(|&at| starts_table(&rows[at..first])).unwrap_or(first);
    comments + first + padded_titles(&rows[first..])
}

/// How many records of one field stand directly above the last of `rows`, and are no comments or labelled details.
pub fn lone_records(text: &[u8], rows: &[Row]) -> usize {
    let is_lone = |pair: &&[Row]| {
        let line = pair[0].source(text).trim_ascii();
        let is_detail = line.ends_with(b":") || line.windows(2).any(|pair| pair == b": ") || line.contains(&b'=');
        let is_remark = line.first().is_some_and(|first| b"#%!*/[;".contains(first));
        pair[0].width == 1 && pair[1].follows(&pair[0]) && !is_detail && !is_remark
    };
    rows.windows(2).rev().take_while(is_lone).count()
}

/// How many of the first records are a saved HTTP response's headers, or `#` comments.
pub fn comments(text: &[u8], rows: &[Row]) -> usize {
    let headers = http_headers(text, rows);
    headers + hash_comments(text, &rows[headers..])
}

/// Each response, of several if there were redirects, is a status line and then lines of `Name: value`.
fn http_headers(text: &[u8], rows: &[Row]) -> usize {
    let is_status = |row: &Row| row.source(text).starts_with(b"HTTP/");
    let is_field = |row: &Row| {
        let line = row.source(text);
        let name = line.iter().take_while(|&&byte| byte.is_ascii_alphanumeric() || byte == b'-').count();
        name > 0 && line.get(name) == Some(&b':')
    };
    if !rows.first().is_some_and(is_status) {
        return 0;
    }
    let continues = |pair: &&[Row]| is_status(&pair[1]) || (is_field(&pair[1]) && pair[1].follows(&pair[0]));
    let count = 1 + rows.windows(2).take_while(continues).count();
    if count < rows.len() && rows[..count].iter().any(is_field) { count } else { 0 }
}

/// A `#` line that reads as a remark, and not as a row whose first value starts so.
pub fn is_heading(text: &[u8], row: &Row) -> bool {
    match row.source(text) {
        [b'#', b' ' | b'#' | b'-' | b'=', ..] => true,
        [b'#', ..] => row.width == 1,
        _ => false,
    }
}

/// Where most records start with `#`, they are data, unless they head the sections of a table.
fn hash_comments(text: &[u8], rows: &[Row]) -> usize {
    let is_comment = |row: &&Row| row.source(text).starts_with(b"#");
    let leading = rows.iter().take_while(is_comment).count();
    // Above a table with no header, a line that has its width and types is a row.
    let is_data = |at: usize| evidence(&rows[at..]) == Evidence::Data;
    let is_row = |&at: &usize| {
        rows.get(at + 1).is_some_and(|next| next.width == rows[at].width) && is_data(at + 1) && is_data(at)
    };
    let leading = leading - (0..leading).rev().take_while(is_row).count();
    let rest = &rows[leading..];
    let is_split = rest.first().is_some_and(|row| row.width > 1);
    let like_comments = rest.iter().filter(is_comment).filter(|row| !(is_split && is_heading(text, row))).count();
    if 2 * like_comments >= rest.len() { 0 } else { leading }
}

/// Prose has a space after each mark that might be a delimiter.
fn is_prose(row: &Row) -> bool {
    row.cells.iter().skip(1).all(|cell| cell.after_space && !cell.quoted)
}

/// The start of a report's one table, if all else is prose, a blank line comes before it, and it has a clear header.
pub fn below_prose(rows: &[Row]) -> Option<usize> {
    let first = rows.iter().position(|row| !is_prose(row))?;
    let (above, rest) = rows.split_at(first);
    if rest[0].follows(above.last()?) {
        return None;
    }
    let table = blocks(rest).next()?;
    let is_quoted_text = table[0].cells.iter().all(|cell| cell.quoted) && table[0].is_all_text();
    let has_header = match evidence(table) {
        Evidence::Header => true,
        // The header of a table with no rows.
        Evidence::None if table.len() == 1 => {
            let is_name = |cell: &Cell| cell.kind() == CellKind::Text && !cell.after_space;
            table[0].width >= TABLE_VALUES
                && table[0].cells.iter().all(is_name)
                && rest.len() == 1
                && above.len() < TABLE_ROWS
        }
        Evidence::None => is_quoted_text,
        Evidence::Data => false,
    };
    let is_alone = rest[table.len()..].iter().all(is_prose) && !has_table(&rest[table.len()..]);
    (has_header && is_alone && !has_table(above)).then_some(first)
}

/// Whether some of the records are a table with typed columns.
fn has_table(rows: &[Row]) -> bool {
    blocks(rows).any(|block| block[0].width > 1 && block.len() >= 2 && evidence(block) != Evidence::None)
}

/// The commonest width above one, if enough records are split or the text ends with a table.
fn table_width(head: &[Row], later: &[Row]) -> Option<usize> {
    let split = || head.iter().chain(later).filter(|row| row.width > 1);
    let usual = usual_width(split())?;
    if later.is_empty()
        && let Some(width) = last_table_width(head)
    {
        return Some(usual.max(width));
    }
    if RECORDS_PER_SPLIT * split().count() >= head.len() + later.len() {
        return Some(usual);
    }
    quoted_table_width(head)
}

/// A table of text has no types to show its header, but below unsplit lines its quotes show it.
fn quoted_table_width(rows: &[Row]) -> Option<usize> {
    let table = blocks(rows).find(|block| block[0].width > 1)?;
    let is_quoted = table.iter().all(|row| row.cells.iter().all(|cell| cell.quoted) && !row.has_quote_error());
    (rows[0].width == 1 && table.len() >= 2 && is_quoted).then_some(table[0].width)
}

/// A preamble can have more lines than a short table, which comes last and has a header.
fn last_table_width(rows: &[Row]) -> Option<usize> {
    let run = rows.chunk_by(|above, below| above.width == below.width).next_back()?;
    (run.len() >= 2 && evidence(run) == Evidence::Header).then_some(run[0].width)
}

/// A title may have the table's width by chance. It then stands alone, and a blank line comes before the header.
fn first_of_width(rows: &[Row], width: usize) -> usize {
    let first = rows.iter().position(|row| row.width == width).unwrap_or(0);
    let pair = rows.windows(2).position(|pair| pair.iter().all(|row| row.width == width));
    match pair {
        Some(at) if at > first && !rows[at].follows(&rows[at - 1]) && evidence(&rows[at..]) == Evidence::Header => at,
        _ => first,
    }
}

fn is_labelled(row: &Row) -> bool {
    row.cells.first().is_some_and(|cell| cell.text().ends_with(b":"))
}

/// Whether the record just above a table belongs to it, although its width differs.
fn is_ragged(rows: &[Row], at: usize) -> bool {
    let above = &rows[at];
    let table = &rows[at + 1..];
    let width = table[0].width;
    let is_adjacent = table[0].follows(above);
    match evidence(table) {
        Evidence::Header => false,
        _ if is_labelled(above) => false,
        // A lone name above two columns is a title, unless they are data or are quoted as R does.
        found if above.width == 1 => {
            let is_quoted = above.cells[0].quoted && table[0].cells[0].quoted;
            above.has_quote_error() || (width == 2 && is_adjacent && at == 0 && (is_quoted || found == Evidence::Data))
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
    let Some(run) = blocks(rows).next() else { return false };
    let is_full = |least: usize| run.iter().all(|row| row.filled() >= least);
    if run.iter().all(is_labelled) || !is_full(2) {
        return false;
    }
    let is_long = run.len() >= TABLE_ROWS;
    let is_wide = is_full(TABLE_VALUES);
    match evidence(run) {
        // Export details may happen to start with text above a number.
        Evidence::Header => is_long || is_wide,
        Evidence::Data | Evidence::None => {
            let is_keyed = run.len() >= 2 && run.iter().all(|row| row.cells[0].kind().is_typed());
            (is_long && is_wide) || is_keyed
        }
    }
}

/// The runs of records that have one width, and no blank line between them.
pub fn blocks(rows: &[Row]) -> impl DoubleEndedIterator<Item = &[Row]> {
    rows.chunk_by(|above, below| above.width == below.width && below.follows(above))
}

/// How many records are titles padded with delimiters, above a fuller row of text.
fn padded_titles(rows: &[Row]) -> usize {
    let near = || rows.iter().take(2 * MAX_PADDED_TITLES).take_while(|row| row.width == rows[0].width);
    let fullest = near().map(Row::filled).max().unwrap_or(0);
    let (titles, table) = rows.split_at(near().take_while(|row| is_padded_title(row, fullest)).count());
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

/// `fullest` is the most values that a record near it has.
fn is_padded_title(row: &Row, fullest: usize) -> bool {
    let leading = row.cells.iter().take_while(|cell| !cell.text().is_empty()).count();
    match row.filled() {
        0 => fullest > 0,
        1 => fullest > 2 || (leading == 1 && fullest == 2),
        2 => leading == 2 && fullest > 3, // a label and a value
        _ => false,
    }
}

#[cfg(test)]
mod tests {
    use super::super::sample::rows_of;
    use super::*;

    #[test]
    fn first_lines_with_a_hash_are_comments_unless_they_are_like_the_rows() {
        for (text, count) in [("# a\n# b\nn,v\n1,a\n", 2), ("#f00,1\nred,2\nblue,3\nteal,4\n", 0), ("#a\n#b\n", 0)] {
            assert_eq!(comments(text.as_bytes(), &rows_of(text)), count, "{text:?}");
        }
    }

    #[test]
    fn the_width_is_that_of_a_third_of_the_records_or_of_a_last_table() {
        assert_eq!(table_width(&rows_of("a\nb,c\nd\n"), &[]), Some(2));
        assert_eq!(table_width(&rows_of("a\nb,c\nd\ne\n"), &[]), None);
        assert_eq!(table_width(&rows_of("a\nb\nc\nd\ne\n\"f\",\"g\"\n\"h\",\"i\"\n"), &[]), Some(2));
        assert_eq!(table_width(&rows_of("a,b\nc,d\ne,f\nx,y,z\n1,2,3\n"), &[]), Some(3));
    }

    #[test]
    fn a_lone_title_of_the_tables_width_is_passed_over() {
        assert_eq!(first_of_width(&rows_of("Lee, A\nReport\n\nn,v\n1,a\n"), 2), 2);
        assert_eq!(first_of_width(&rows_of("n,v\nshort\n1,a\n2,b\n"), 2), 0);
    }

    #[test]
    fn a_short_record_above_data_belongs_to_the_table() {
        assert!(is_ragged(&rows_of("a,b\n1,2,3\n4,5,6\n"), 0));
        assert!(!is_ragged(&rows_of("Owner:,b\n1,2,3\n4,5,6\n"), 0));
        assert!(!is_ragged(&rows_of("a,b\nx,y,z\n4,5,6\n"), 0));
    }

    #[test]
    fn export_details_are_no_table() {
        assert!(starts_table(&rows_of("a,b\n1,2\n3,4\n")));
        assert!(starts_table(&rows_of("1,a\n2,b\n")));
        assert!(!starts_table(&rows_of("Owner,Lee\nRows,12\n")));
        assert!(!starts_table(&rows_of("Owner:,Lee\nRows:,12\nPages:,1\n")));
    }

    #[test]
    fn padded_titles_need_a_header_below_them() {
        assert_eq!(padded_titles(&rows_of("Spend,,\n,,\na,b,c\n1,2,3\n")), 2);
        assert_eq!(padded_titles(&rows_of("1,,\n2,3,4\n5,6,7\n")), 0);
    }

    #[test]
    fn http_headers_need_a_status_line_and_a_field() {
        let cases = [
            ("HTTP/2 302\nlocation: /a\n\nHTTP/2 200\nDate: Mon, 3\n\nat: utc,n\n", 4),
            ("HTTP/1.1 200,5\nHTTP/1.1 404,2\nother,1\n", 0),
            ("Date: Mon\n\nn,v\n", 0),
        ];
        for (text, count) in cases {
            assert_eq!(comments(text.as_bytes(), &rows_of(text)), count, "{text:?}");
        }
    }

    #[test]
    fn a_table_below_prose_stands_apart_and_alone() {
        assert_eq!(below_prose(&rows_of("One, two\nThree\n\n\"a\",\"b\"\n\"c\",\"d\"\n\nEnd\n")), Some(2));
        assert_eq!(below_prose(&rows_of("One\n\nTwo, three,four, five\n")), None);
        assert_eq!(below_prose(&rows_of("One\n\na,b\nc,d\n")), None);
        assert_eq!(below_prose(&rows_of("One\n\nOwner,Lee\nRows,2\n\nx,y,z\n1,2,3\n")), None);
        assert_eq!(below_prose(&rows_of("n, v\n1, 2\n\nx,y\n1,2\n")), None);
    }
}
