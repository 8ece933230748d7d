//! Finds a chunk's fields and records. Ordinary records are split with SIMD, and the scanner reads the rest.

mod masks;
mod split;

use crate::abi::*;
use crate::dialect::{BlankLineOptions, Extent, ScannedRecord, Scanner, Spaces, verdict};
use crate::engine::Scan;
use crate::engine::text::{Segment, segment_at};
use crate::values::Padded;
use masks::{BLOCK, Simd};
use split::{RecordBounds, Split};

/// In a record's first field: its fields are in `listed`, not between `separators`.
const LISTED: u32 = 1 << 31;
/// The number of bytes past the current record that are validated as UTF-8 in one call.
const UTF8_AHEAD: usize = 16 << 10;

/// A field whose value is not just the text between two separators.
#[derive(Clone, Copy)]
struct ListedField {
    span: Span,
    quoted: bool,
    /// The value is not as it stands in the text, so it is in the index's own buffer.
    is_rewritten: bool,
}

/// The part of a text that an index can see.
#[derive(Clone, Copy)]
pub struct Window<'a> {
    pub bytes: &'a [u8],
    /// Whether the text ends where the window does.
    pub is_last: bool,
    pub segments: &'a [Segment],
}

/// The records that start in one range of a window.
pub struct Index<'a> {
    scan: &'a Scan,
    window: Window<'a>,
    /// `None` leaves every record to the grammar.
    simd: Option<Simd>,
    /// From the start of the chunk.
    text: &'a [u8],
    /// Field `n` lies between separators `n` and `n + 1`. Those from `next_separator` on are not yet in use.
    separators: Vec<u32>,
    next_separator: usize,
    listed: Vec<ListedField>,
    rewritten: Vec<u8>,
    utf8_until: usize,
    /// The byte and record counts at which the index is full.
    room: (usize, usize),
    /// Ignored lines are left out.
    pub records: Vec<Record>,
    pub firsts: [Option<Record>; FIRST_KINDS],
    pub spanning_records: u64,
    pub extent: Extent,
}

/// An index's fields, in a form that stays in registers.
#[derive(Clone, Copy)]
pub struct Fields<'a> {
    index: &'a Index<'a>,
    text: &'a [u8],
    separators: &'a [u32],
    /// The quote character, or a value above 255 if there is none.
    quote: u16,
}

impl<'a> Fields<'a> {
    /// A field's value, and whether it was quoted. A field that the record lacks is empty.
    #[inline(always)]
    pub fn get(self, record: &Record, source: u32) -> (Padded<'a>, bool) {
        self.get_usual(record, source).unwrap_or_else(|| self.index.unusual_field(record, source))
    }

    /// The same, if the field lies between two separators.
    #[inline(always)]
    pub fn get_usual(self, record: &Record, source: u32) -> Option<(Padded<'a>, bool)> {
        if source >= record.columns {
            return None;
        }
        // A listed record's first field is past all the separators.
        self.between(record.first_field as usize + source as usize)
    }

    #[inline(always)]
    fn between(self, separator: usize) -> Option<(Padded<'a>, bool)> {
        let &[before, end] = self.separators.get(separator..separator + 2)? else { return None };
        let start = before.wrapping_add(1);
        let rest = self.text.get(start as usize..)?;
        let length = (end - start) as usize;
        if u16::from(*rest.first()?) == self.quote {
            return Some((Padded::new(&rest[1..], length - 2), true));
        }
        Some((Padded::new(rest, length), false))
    }
}

impl<'a> Index<'a> {
    pub fn new(scan: &'a Scan, window: Window<'a>) -> Self {
        let dialect = &scan.grammar.dialect;
        let is_simple = dialect.delimiter.len() == 1 && dialect.escape.is_none() && dialect.spaces == Spaces::Kept;
        Index {
            scan,
            window,
            simd: is_simple.then(Simd::best),
            text: &[],
            separators: Vec::new(),
            next_separator: 0,
            listed: Vec::new(),
            rewritten: Vec::new(),
            utf8_until: 0,
            room: (0, 0),
            records: Vec::new(),
            firsts: [None; FIRST_KINDS],
            spanning_records: 0,
            extent: Extent::default(),
        }
    }

    #[inline(always)]
    pub fn fields(&self) -> Fields<'_> {
        let quote = self.scan.grammar.dialect.quote.map_or(u16::MAX, u16::from);
        Fields { index: self, text: self.text, separators: &self.separators, quote }
    }

    #[inline(never)]
    fn unusual_field(&self, record: &Record, source: u32) -> (Padded<'_>, bool) {
        if let Some(label) = label_of(source) {
            let Window { bytes, segments, .. } = self.window;
            let offset = bytes.len() - self.text.len() + record.start as usize;
            return (segments[segment_at(segments, offset)].labels[label].as_bytes().into(), false);
        }
        if source >= record.columns {
            return ([].as_slice().into(), false);
        }
        let field = self.listed[(record.first_field - LISTED + source) as usize];
        let buffer = if field.is_rewritten { &self.rewritten } else { self.text };
        (Padded::new(&buffer[field.span.start as usize..], field.span.length as usize), field.quoted)
    }

    /// Reads from `start`, a record start, until a record starts at `until` or later, or there are `most`.
    /// It stops short of a record that may go on past the window.
    pub fn build(&mut self, start: usize, until: usize, most: usize) {
        let scan = self.scan;
        self.text = &self.window.bytes[start..];
        self.room = (until - start, most);
        self.next_separator = 0;
        self.utf8_until = 0;
        self.extent = Extent::default();
        self.firsts = [None; FIRST_KINDS];
        self.spanning_records = 0;
        self.listed.clear();
        self.rewritten.clear();
        self.records.clear();
        // Reserve generously: growing would copy, and unused capacity costs nothing.
        let likely_fields = ((until - start) / 4).min(most.saturating_mul(scan.shape.columns as usize));
        self.records.reserve(likely_fields / scan.shape.columns.max(1) as usize);
        self.separators.reserve(likely_fields.saturating_sub(self.separators.len()));

        let mut scanner = Scanner::new(&scan.grammar, scan.shape.max_record_bytes as usize);
        loop {
            if let Some(simd) = self.simd
                && (simd.run(Split(self)) || self.skip_blanks())
            {
                continue;
            }
            if self.is_full() {
                return;
            }
            let scanned = scanner.scan(self.text, self.extent.bytes);
            if scanned.is_near_end && !self.window.is_last {
                return;
            }
            let first_field = self.listed.len() as u32 | LISTED;
            let record = self.judge(&scanner, &scanned);
            if record.verdict == VERDICT_ROW {
                scanner.fields().iter().for_each(|field| self.list_rewritten([scanner.value(field)], field.quoted));
            }
            self.push(Record { first_field, ..record }, scanned.next, scanned.lines);
            if self.is_full() {
                return;
            }
        }
    }

    /// Skips blank lines. Returns whether it skipped any and the index is not yet full.
    fn skip_blanks(&mut self) -> bool {
        if self.is_full() {
            return false;
        }
        let Scan { grammar, shape, header, .. } = self.scan;
        let header_is_comment = grammar.dialect.comment.is_some_and(|comment| header.starts_with(&[comment]));
        let comment_bytes = if header_is_comment { 0 } else { shape.max_record_bytes as usize };
        let blanks = BlankLineOptions { empty_lines: shape.columns != 1, comment_bytes };
        let (bytes, lines) = grammar.skip_blanks(self.text, self.extent.bytes..self.room.0, blanks);
        self.extent = Extent { bytes, lines: self.extent.lines + lines, ..self.extent };
        lines > 0 && !self.is_full()
    }

    /// Classifies the record that the scanner has just read, and notes it if it is the first of a kind.
    fn judge(&mut self, scanner: &Scanner, scanned: &ScannedRecord) -> Record {
        let Scan { shape, header, .. } = self.scan;
        let mut record = scanner.judge(shape, scanned);
        if scanned.too_long {
            return record;
        }
        let (padding, content) = self.text[scanned.start..scanned.end].split_at(scanned.padding);
        if !header.is_empty() && content == header {
            record.verdict = VERDICT_HEADER;
        }
        if padding.contains(&0) {
            self.note_first(FIRST_NUL);
        }
        if record.verdict == VERDICT_ROW {
            self.note_row(scanner.field_count() as u32, scanner.ends_empty(), scanned.lines);
        }
        record
    }

    /// Notes the next record, unless an earlier one is of that kind.
    #[inline(always)]
    fn note_first(&mut self, kind: usize) {
        let Extent { bytes, lines, .. } = self.extent;
        self.firsts[kind].get_or_insert(Record { start: bytes as u32, line: lines as u32, ..Record::default() });
    }

    /// The next record is a row.
    #[inline(always)]
    fn note_row(&mut self, fields: u32, ends_empty: bool, lines: u32) {
        let shape = &self.scan.shape;
        if ends_empty && shape.drops_empty_extras && fields >= shape.columns.max(2) {
            self.note_first(if fields > shape.columns { FIRST_EXTRA_FIELDS } else { FIRST_EMPTY_LAST });
        }
        if lines > 1 {
            self.note_first(FIRST_SPANNING);
            self.spanning_records += 1;
        }
    }

    #[inline(always)]
    fn is_full(&self) -> bool {
        self.extent.bytes >= self.room.0 || self.records.len() >= self.room.1
    }

    /// Puts a separator before the next record, and returns the count of those in use.
    fn open_run(&mut self) -> usize {
        self.next_separator += 1;
        self.separators_from(self.next_separator)[0] = (self.extent.bytes as u32).wrapping_sub(1);
        self.next_separator + 1
    }

    /// Room for one block's separators.
    #[inline(always)]
    fn separators_from(&mut self, first: usize) -> &mut [u32; BLOCK] {
        if first + BLOCK > self.separators.len() {
            self.separators.resize(first + 16 * BLOCK, 0);
        }
        self.separators[first..].first_chunk_mut().expect("resized above")
    }

    /// Adds the next record, or returns false if it is a special case that the scanner must read.
    #[inline(always)]
    fn accept(&mut self, found: RecordBounds) -> bool {
        let Scan { grammar, shape, header, .. } = self.scan;
        let text = self.text;
        let start = self.extent.bytes;
        let first = self.next_separator;
        let fields = (found.last - first) as u32;
        let bytes = &text[start..found.end];
        let may_be_blank = fields == 1 && (bytes.is_empty() || text[start] == b' ');
        let may_be_cut_crlf = found.end + 1 == text.len() && text[found.end] == b'\r';
        let has_extras = fields > shape.columns && shape.drops_empty_extras;
        let has_usual_extra = has_extras && shape.trailing_delimiter && fields == shape.columns + 1;
        if may_be_blank
            || may_be_cut_crlf
            || (has_extras && !has_usual_extra)
            || grammar.dialect.comment == Some(text[start])
            || grammar.padding(bytes) > 0
            || bytes == header
            || bytes.len() > shape.max_record_bytes as usize
            || (found.end > self.utf8_until && !self.is_utf8(start, found.end))
        {
            return false;
        }
        let ends_empty = self.fields().between(found.last - 1).is_some_and(|(last, _)| last.length == 0);
        let (verdict, columns) = verdict(shape, 0, fields, has_usual_extra && ends_empty);
        if verdict == VERDICT_ROW {
            self.note_row(fields, ends_empty, found.quoted_lines + 1);
        }
        let first_field = if found.has_pairs { self.list_unpaired(first..found.last) } else { first as u32 };
        let next = grammar.dialect.line_end.after(text, found.end);
        // Both bytes of a CRLF are separators.
        self.next_separator = found.last + (next - found.end - 1);
        let record = Record { length: (found.end - start) as u32, first_field, columns, verdict, ..Record::default() };
        self.push(record, next, found.quoted_lines + 1);
        true
    }

    /// Adds the next record as an unclosed quote, if a field of several lines has text after its closing quote, at
    /// `stray`. That quote belongs to a later record, so this one ends with the field's first line. The field would end
    /// at separator `last`. Returns whether it added the record and the index is not yet full.
    fn accept_unclosed(&mut self, last: usize, stray: usize) -> bool {
        let Scan { grammar, shape, header, .. } = self.scan;
        let text = self.text;
        let start = self.extent.bytes;
        let columns = (last - self.next_separator) as u32;
        if stray + LOOKAHEAD > text.len()
            || stray - start > shape.max_record_bytes as usize
            || grammar.class_at(&text[stray..]) == Class::Space
            || columns > shape.columns
            || grammar.dialect.comment == Some(text[start])
            || grammar.padding(&text[start..stray]) > 0
        {
            return false;
        }
        let line_end = grammar.dialect.line_end;
        let field_start = self.separators[last - 1].wrapping_add(1) as usize;
        let mut line_ends = (1..).zip(line_end.places(&text[start..stray]));
        let Some((lines, length)) = line_ends.find(|&(_, at)| start + at > field_start) else { return false };
        if text[start..start + length] == header[..] {
            return false;
        }
        let record = Record { length: length as u32, columns, verdict: VERDICT_UNCLOSED_QUOTE, ..Record::default() };
        self.push(record, line_end.after(text, start + length), lines);
        !self.is_full()
    }

    #[inline(always)]
    fn push(&mut self, record: Record, next: usize, lines: u32) {
        let Extent { bytes: start, lines: line, records: ordinal } = self.extent;
        if record.verdict != VERDICT_IGNORED {
            self.records.push(Record { start: start as u32, line: line as u32, ordinal: ordinal as u32, ..record });
        }
        self.extent = Extent { bytes: next, lines: line + u64::from(lines), records: self.records.len() as u64 };
    }

    fn is_utf8(&mut self, start: usize, end: usize) -> bool {
        let ahead = &self.text[start..self.text.len().min(end + UTF8_AHEAD)];
        self.utf8_until = start + simdutf8::compat::from_utf8(ahead).map_or_else(|error| error.valid_up_to(), str::len);
        end <= self.utf8_until
    }

    /// Lists the fields that follow these separators, with doubled quotes unescaped. Returns the first field.
    fn list_unpaired(&mut self, separators: std::ops::Range<usize>) -> u32 {
        let first_field = self.listed.len() as u32 | LISTED;
        let text = self.text;
        for separator in separators {
            let (field, quoted) = self.fields().between(separator).expect("the record has been split");
            let start = self.separators[separator].wrapping_add(1) + u32::from(quoted);
            let span = Span { start, length: field.length as u32 };
            let value = &text[span.range()];
            let quotes = quoted.then(|| memchr::memchr_iter(text[span.start as usize - 1], value));
            // Each part ends with the first quote of a pair, and the second is skipped.
            let mut ends = quotes.into_iter().flatten().step_by(2).map(|at| at + 1).peekable();
            if ends.peek().is_none() {
                self.listed.push(ListedField { span, quoted, is_rewritten: false });
                continue;
            }
            let mut from = 0;
            let parts = ends.chain([value.len()]).map(|end| &value[std::mem::replace(&mut from, end + 1)..end]);
            self.list_rewritten(parts, true);
        }
        first_field
    }

    fn list_rewritten<'b>(&mut self, parts: impl IntoIterator<Item = &'b [u8]>, quoted: bool) {
        let start = self.rewritten.len();
        parts.into_iter().for_each(|part| self.rewritten.extend_from_slice(part));
        let span = Span { start: start as u32, length: (self.rewritten.len() - start) as u32 };
        self.listed.push(ListedField { span, quoted, is_rewritten: true });
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::dialect::{Dialect, Grammar, LineEnd};
    use crate::values::{Patterns, Rules};
    use proptest::prelude::*;

    const PARTS: [&[u8]; 23] = [
        b"=",
        b",=\"",
        &[b'\n'; 70],
        &[b'\r'; 65],
        const { &[*b"\r\n"; 40] }.as_flattened(),
        b",",
        b",",
        b"\n",
        b"\r\n",
        b"\r",
        b"\"",
        b"\"\"",
        b",\"a,\r\n\"\"b\"",
        b",\"\"",
        b"x",
        b"3\" nail",
        b" ",
        b"#",
        b"\0",
        b"\xef\xbb\xbf",
        b"\xc3",
        b"a,b,c\n",
        b"a field that fills the better part of a block of bytes",
    ];

    fn described(scan: &Scan, bytes: &[u8], simd: Option<Simd>) -> String {
        let mut index = Index { simd, ..Index::new(scan, Window { bytes, is_last: true, segments: &[] }) };
        index.build(0, bytes.len(), usize::MAX);
        let describe = |record: &Record| {
            let sources = (0..record.columns).filter(|_| record.verdict == VERDICT_ROW);
            let fields = sources.map(|source| index.fields().get(record, source));
            (
                Record { first_field: 0, ..*record },
                fields.map(|(value, quoted)| (value.bytes(), quoted)).collect::<Vec<_>>(),
            )
        };
        let records: Vec<_> = index.records.iter().map(describe).collect();
        format!("{:?} {:?} {} {records:?}", index.extent, index.firsts, index.spanning_records)
    }

    proptest! {
        #![proptest_config(ProptestConfig { cases: 3000, failure_persistence: None, ..ProptestConfig::default() })]

        #[test]
        fn every_instruction_set_reads_what_the_grammar_does(
            parts in prop::collection::vec(prop::sample::select(&PARTS[..]), 1..80),
            columns in 1..5u32,
            max_record_bytes in prop::sample::select(&[100, 1 << 20][..]),
            [pad_short, drops_empty_extras, trailing_delimiter, has_quote, has_comment] in any::<[bool; 5]>(),
            line_end in prop::sample::select(&[LineEnd::Any, LineEnd::LfOrCrLf, LineEnd::CrLf, LineEnd::Byte(b'\r'), LineEnd::Byte(0)][..]),
        ) {
            let dialect = Dialect { quote: has_quote.then_some(b'"'), comment: has_comment.then_some(b'#'), line_end, ..Dialect::default() };
            let scan = Scan {
                grammar: Grammar::new(dialect),
                shape: RecordShape { columns, max_record_bytes, pad_short, drops_empty_extras, trailing_delimiter },
                header: b"a,b,c".to_vec(),
                rules: Rules::new(Patterns::default().spellings(Default::default(), false), &[]),
            };
            for simd in Simd::available() {
                prop_assert_eq!(described(&scan, &parts.concat(), Some(simd)), described(&scan, &parts.concat(), None), "{:?}", simd);
            }
        }
    }
}
