//! What the user says about the text. Each flag overrides what would be detected.

use super::{LineEnd, Spaces};
use crate::dialect::charset::Encoding;
use std::str::FromStr;

/// An ASCII character that has a role in the text, or `None` for no character in that role.
#[derive(Clone, Copy, Debug)]
pub struct Character(pub Option<u8>);

/// How the text is laid out. Whatever is `None` is detected.
#[derive(Clone, Debug, Default)]
pub struct TextOptions {
    /// The encoding of an input that has no byte order mark. The default is UTF-8.
    pub encoding: Option<Encoding>,
    /// Up to 4 bytes, with no line end.
    pub delimiter: Option<String>,
    /// What quotes a field.
    pub quote: Option<Character>,
    /// What makes a quote, a delimiter or a line end literal.
    pub escape: Option<Character>,
    /// What starts a line that is skipped.
    pub comment: Option<Character>,
    /// What becomes of the spaces around a field.
    pub spaces: Option<Spaces>,
    /// What ends a record.
    pub line_end: Option<LineEnd>,
    /// Whether the escapes that PostgreSQL and MySQL write are decoded.
    pub unescape: bool,
    /// The lines to skip first. With it, no titles are looked for.
    pub skip_rows: Option<usize>,
    /// Whether the first row holds names.
    pub has_header: Option<bool>,
    /// Names for the columns, in place of any header's.
    pub names: Option<Vec<String>>,
    /// The rows that the names take.
    pub header_rows: Option<u8>,
    /// Whether names are made snake_case.
    pub clean_names: bool,
    /// Each old name, and its new one.
    pub renames: Vec<(String, String)>,
    /// The records to skip below the header.
    pub skip_after_header: Option<usize>,
    /// The records to skip at the end of each input.
    pub skip_footer: Option<usize>,
    /// Whether empty last rows and columns are kept.
    pub keep_empty: bool,
    /// Whether records that repeat the header are kept.
    pub keep_repeated_headers: bool,
    /// The number of fields that every record should have.
    pub columns: Option<u16>,
    /// Whether missing trailing fields are null, and not an error.
    pub pad_short: bool,
    /// The longest record, in bytes. The default is 64 MiB.
    pub max_record_size: Option<usize>,
    /// The most good records that are read or, with a filter, kept.
    pub limit: Option<u64>,
    /// The number of records that decide the layout and the types, if not all do.
    pub infer_rows: Option<u64>,
}

impl TextOptions {
    /// Fails, with the reason, if a character cannot have its role, or has two.
    pub(crate) fn check(&self) -> Result<(), String> {
        if let Some(delimiter) = &self.delimiter {
            check_delimiter(delimiter)?;
        }
        if !self.characters().all(is_mark) {
            let reason = "the quote, the escape and the comment character must be ASCII, and no space or line end";
            return Err(reason.into());
        }
        if self.unescape && self.escape.is_some_and(|escape| escape.0.is_none()) {
            return Err("⟨unescape⟩ needs an escape character".into());
        }
        let Some(LineEnd::Byte(byte)) = self.line_end else { return Ok(()) };
        let is_in_delimiter =
            self.delimiter.as_ref().map_or(byte == b',', |delimiter| delimiter.as_bytes().contains(&byte));
        let is_taken = self.characters().any(|own| own == byte);
        if !byte.is_ascii() || is_in_delimiter || is_taken || (self.unescape && byte == b'\\') {
            let reason =
                "⟨line_end⟩ is not ASCII, or is also the delimiter, the quote, the escape or the comment character";
            return Err(reason.into());
        }
        Ok(())
    }

    /// The quote, the escape and the comment character, where the user has given them.
    pub(crate) fn characters(&self) -> impl Iterator<Item = u8> {
        [self.quote, self.escape, self.comment].into_iter().flatten().filter_map(|character| character.0)
    }

    pub(crate) fn records_after_header(&self) -> usize {
        self.skip_after_header.unwrap_or(0)
    }

    pub(crate) fn footer_records(&self) -> usize {
        self.skip_footer.unwrap_or(0)
    }

    pub(crate) fn max_record_bytes(&self) -> usize {
        self.max_record_size.unwrap_or(64 << 20)
    }

    /// The number of records that decide the layout, if not all do.
    pub(crate) fn horizon(&self) -> Option<u64> {
        self.limit.into_iter().chain(self.infer_rows).min()
    }
}

impl FromStr for Encoding {
    type Err = String;

    fn from_str(label: &str) -> Result<Encoding, String> {
        Encoding::for_label(label)
            .ok_or("expected a label such as utf-8, utf-16le, windows-1252, cp932 or cp850".into())
    }
}

/// As a flag or a saved schema spells one, such as `tab` or `\x1f`.
pub fn parse_delimiter(text: &str) -> Result<String, String> {
    let delimiter = match text {
        "\\t" | "tab" => "\t".into(),
        "space" => " ".into(),
        _ => {
            String::from_utf8(unescaped(text)).map_err(|_| "expected UTF-8; type a character beyond ASCII as it is")?
        }
    };
    check_delimiter(&delimiter).map(|()| delimiter)
}

fn check_delimiter(delimiter: &str) -> Result<(), String> {
    let is_usable = (1..=4).contains(&delimiter.len()) && !delimiter.contains(['\r', '\n']);
    if is_usable { Ok(()) } else { Err("expected one to four bytes, with no line end, as the delimiter".into()) }
}

fn is_mark(byte: u8) -> bool {
    byte.is_ascii() && !b"\r\n ".contains(&byte)
}

impl FromStr for Character {
    type Err = String;

    fn from_str(text: &str) -> Result<Character, String> {
        match &unescaped(text)[..] {
            b"none" | b"" => Ok(Character(None)),
            &[byte] if is_mark(byte) => Ok(Character(Some(byte))),
            _ => Err("expected one ASCII character, or \\xNN, or none".into()),
        }
    }
}

impl FromStr for LineEnd {
    type Err = String;

    fn from_str(text: &str) -> Result<LineEnd, String> {
        match &unescaped(text)[..] {
            b"any" => Ok(LineEnd::Any),
            b"lf" | b"\\n" => Ok(LineEnd::Byte(b'\n')),
            b"cr" | b"\\r" => Ok(LineEnd::Byte(b'\r')),
            b"crlf" | b"\\r\\n" | b"\r\n" => Ok(LineEnd::CrLf),
            &[byte] if byte.is_ascii() && !byte.is_ascii_alphanumeric() && byte != b' ' && byte != b'"' => {
                Ok(LineEnd::Byte(byte))
            }
            _ => Err("expected any, lf, crlf, cr, one ASCII mark, or \\xNN".into()),
        }
    }
}

/// Makes each `\xNN` the byte that it names. Any other backslash stays.
fn unescaped(text: &str) -> Vec<u8> {
    let digit = |byte: u8| char::from(byte).to_digit(16);
    let mut bytes = Vec::new();
    let mut rest = text.as_bytes();
    while let [first, after_first @ ..] = rest {
        if let [b'\\', b'x', high, low, after_escape @ ..] = rest
            && let (Some(high), Some(low)) = (digit(*high), digit(*low))
        {
            bytes.push((16 * high + low) as u8);
            rest = after_escape;
        } else {
            bytes.push(*first);
            rest = after_first;
        }
    }
    bytes
}
