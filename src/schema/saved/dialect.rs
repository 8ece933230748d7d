//! What a schema says of the text.

use super::SavedSchema;
use super::keys::Keys;
use crate::dialect::charset::Encoding;
use crate::dialect::options::{Character, parse_delimiter};
use crate::dialect::{LineEnd, Spaces, TextOptions};
use crate::messages::quoted;

/// The keys that say nothing of how to read the text.
const DESCRIPTIVE: [&str; 6] = ["$schema", "name", "title", "description", "type", "csvddfVersion"];

#[derive(Debug, Default)]
pub struct SavedDialect {
    delimiter: Option<String>,
    /// Empty for no quoting.
    quote_char: Option<String>,
    escape_char: Option<String>,
    comment_char: Option<String>,
    skip_initial_space: Option<bool>,
    trim: Option<bool>,
    header: Option<bool>,
    /// As `--line-end` takes it.
    line_end: Option<String>,
    unescape: Option<bool>,
    pub null_sequence: Option<String>,
    /// How many rows there are before the header, in it, and between it and the data.
    skip_rows: Option<usize>,
    header_rows: Option<u8>,
    skip_after_header: usize,
}

impl SavedDialect {
    pub fn read(mut keys: Keys, unhonoured: &mut Vec<String>) -> Result<SavedDialect, String> {
        // The frictionless package nests these keys, which then win.
        if let Some(nested) = keys.object("csv")? {
            keys.0.extend(nested.0);
        }
        let mut dialect = SavedDialect {
            delimiter: keys.text("delimiter")?,
            quote_char: keys.text("quoteChar")?,
            escape_char: keys.text("escapeChar")?,
            comment_char: keys.text("commentChar")?,
            skip_initial_space: keys.flag("skipInitialSpace")?,
            trim: keys.flag("trim")?,
            header: keys.flag("header")?,
            line_end: keys.text("lineEnd")?,
            unescape: keys.flag("unescape")?,
            null_sequence: keys.text("nullSequence")?,
            ..SavedDialect::default()
        };
        let mut ignored = Vec::new();
        dialect.read_rows(&mut keys, &mut ignored)?;
        if dialect.comment_char.take_if(|text| text.parse::<Character>().is_err()).is_some() {
            ignored.push("commentChar");
        }
        // Tools write the usual line ends here whatever the file has, and read any of them.
        match keys.text("lineTerminator")? {
            Some(text) if ["\r\n", "\n", "\r"].contains(&text.as_str()) => {}
            Some(text) if text.len() == 1 && text.parse::<LineEnd>().is_ok() => dialect.line_end = Some(text),
            Some(_) => ignored.push("lineTerminator"),
            None => {}
        }
        if keys.flag("doubleQuote")? == Some(false) && dialect.escape_char.is_none() {
            ignored.push("doubleQuote");
        }
        if keys.text("headerJoin")?.is_some_and(|text| text != " ") {
            ignored.push("headerJoin");
        }
        for key in ["caseSensitiveHeader", "headerCase"] {
            if keys.flag(key)? == Some(false) {
                ignored.push(key);
            }
        }
        let ignored = ignored.into_iter().map(String::from).chain(keys.rest(&DESCRIPTIVE));
        unhonoured.extend(ignored.map(|key| format!("{key} of the dialect")));
        Ok(dialect)
    }

    /// Header rows must follow one another, and comment rows must come before the data.
    fn read_rows(&mut self, keys: &mut Keys, ignored: &mut Vec<&str>) -> Result<(), String> {
        let header_rows = keys.counts("headerRows")?;
        let mut comment_rows = keys.counts("commentRows")?.unwrap_or_default();
        if header_rows.is_none() && comment_rows.is_empty() {
            return Ok(());
        }
        let header_rows = if self.header == Some(false) { Vec::new() } else { header_rows.unwrap_or(vec![1]) };
        let first = header_rows.first().copied().unwrap_or(1);
        let is_run = (1..=u32::MAX.into()).contains(&first)
            && header_rows.iter().zip(first..).all(|(&row, expected)| row == expected)
            && !header_rows.iter().any(|row| comment_rows.contains(row));
        let header = match u8::try_from(header_rows.len()) {
            Ok(count) if is_run => count,
            _ => return Err("headerRows must be up to 255 rows that follow one another, none of them a comment".into()),
        };
        comment_rows.retain(|&row| row >= first);
        comment_rows.sort_unstable();
        comment_rows.dedup();
        let following = comment_rows.iter().zip(first + u64::from(header)..);
        let after = following.take_while(|&(&row, expected)| row == expected).count();
        if after < comment_rows.len() {
            ignored.push("commentRows");
        }
        self.header = Some(header > 0);
        if header == 0 {
            self.skip_rows = Some(after);
        } else {
            self.skip_rows = Some(first as usize - 1);
            self.header_rows = Some(header);
            self.skip_after_header = after;
        }
        Ok(())
    }

    /// Gives the keys that are absent the standard's defaults, so that nothing is detected.
    pub fn fill_defaults(&mut self, is_tsv: bool) {
        self.delimiter.get_or_insert(if is_tsv { "\t" } else { "," }.into());
        self.quote_char.get_or_insert("\"".into());
        self.escape_char.get_or_insert_default();
        self.comment_char.get_or_insert_default();
        self.skip_initial_space.get_or_insert(false);
        self.header.get_or_insert(true);
    }
}

impl TextOptions {
    /// Takes a saved schema's word for what no flag says.
    pub fn fill_from(&mut self, saved: &SavedSchema) -> Result<(), String> {
        let dialect = &saved.dialect;
        // Python calls UTF-8 with a byte order mark utf-8-sig.
        let mut encoding = None;
        fill(&mut encoding, &saved.encoding, |label| label.trim_end_matches("-sig").parse())?;
        // Every saved schema names UTF-8 unless it knows better, so that is no assurance about this input.
        self.encoding = self.encoding.or(encoding.filter(|&encoding| encoding != Encoding::UTF_8));
        fill(&mut self.delimiter, &dialect.delimiter, parse_delimiter)?;
        fill(&mut self.quote, &dialect.quote_char, str::parse)?;
        if !self.unescape {
            fill(&mut self.escape, &dialect.escape_char, str::parse)?;
        }
        fill(&mut self.comment, &dialect.comment_char, str::parse)?;
        fill(&mut self.line_end, &dialect.line_end, str::parse)?;
        self.unescape |= dialect.unescape == Some(true);
        let after_delimiter =
            dialect.skip_initial_space.map(|skips| if skips { Spaces::AfterDelimiter } else { Spaces::Kept });
        let saved_spaces = if dialect.trim == Some(true) { Some(Spaces::Trimmed) } else { after_delimiter };
        self.spaces = self.spaces.or(saved_spaces);
        self.has_header = self.has_header.or(dialect.header);
        self.skip_rows = self.skip_rows.or(dialect.skip_rows);
        if self.has_header == Some(true) {
            self.header_rows = self.header_rows.or(dialect.header_rows);
        }
        self.skip_after_header = self.skip_after_header.or(Some(dialect.skip_after_header));
        Ok(())
    }
}

fn fill<T>(flag: &mut Option<T>, saved: &Option<String>, parse: fn(&str) -> Result<T, String>) -> Result<(), String> {
    if let (None, Some(text)) = (&flag, saved) {
        *flag = Some(parse(text).map_err(|reason| format!("{}: {reason}", quoted(text)))?);
    }
    Ok(())
}
