//! What the user says about the text. Each flag overrides what would be detected.

use super::{LineEnd, Spaces};
use crate::charset::Encoding;

/// A flag's character, which the user may switch off.
#[derive(Clone, Copy, Debug)]
pub struct Character(pub Option<u8>);

#[derive(Clone, Debug, Default)]
pub struct TextOptions {
    pub encoding: Option<Encoding>,
    /// A schema's, which a byte order mark overrides.
    pub saved_encoding: Option<Encoding>,
    pub delimiter: Option<String>,
    pub quote: Option<Character>,
    pub escape: Option<Character>,
    pub comment: Option<Character>,
    pub spaces: Option<Spaces>,
    pub line_end: Option<LineEnd>,
    pub unescape: bool,
    /// Lines to skip first. With it, no titles are looked for.
    pub skip_rows: Option<usize>,
    pub has_header: Option<bool>,
    pub names: Option<Vec<String>>,
    pub header_rows: Option<u8>,
    pub clean_names: bool,
    /// Each old name, and its new one.
    pub renames: Vec<(String, String)>,
    pub skip_after_header: usize,
    pub skip_footer: usize,
    pub keep_empty: bool,
    pub keep_repeated_headers: bool,
    pub columns: Option<u16>,
    pub pad_short: bool,
    pub max_record_size: usize,
    /// Only so many good records are read.
    pub limit: Option<u64>,
    /// Only so many records decide the dialect and the types.
    pub infer_rows: Option<u64>,
}

impl TextOptions {
    /// Fails, with the reason, if the escape or the line end clashes with another option.
    pub fn check(&self) -> Result<(), String> {
        if self.unescape && self.escape.is_some_and(|escape| escape.0.is_none()) {
            return Err("--unescape needs an escape character".into());
        }
        let Some(LineEnd::Byte(byte)) = self.line_end else { return Ok(()) };
        let is_in_delimiter =
            self.delimiter.as_ref().map_or(byte == b',', |delimiter| delimiter.as_bytes().contains(&byte));
        if is_in_delimiter || self.is_character(byte) || (self.unescape && byte == b'\\') {
            return Err("--line-end is also the delimiter, the quote, the escape or the comment character".into());
        }
        Ok(())
    }

    /// Whether the user has made a byte the quote, the escape or the comment character.
    pub fn is_character(&self, byte: u8) -> bool {
        [self.quote, self.escape, self.comment].iter().flatten().any(|character| character.0 == Some(byte))
    }

    /// How many records have a say in the layout, if not all do.
    pub fn horizon(&self) -> Option<u64> {
        self.limit.into_iter().chain(self.infer_rows).min()
    }
}

pub fn parse_encoding(label: &str) -> Result<Encoding, String> {
    Encoding::for_label(label).ok_or("expected a label such as utf-8, utf-16le, windows-1252, cp932 or cp850".into())
}

pub fn parse_delimiter(text: &str) -> Result<String, String> {
    let delimiter = match text {
        "\\t" | "tab" => "\t".into(),
        "space" => " ".into(),
        _ => {
            String::from_utf8(unescaped(text)).map_err(|_| "expected UTF-8; type a character beyond ASCII as it is")?
        }
    };
    if !(1..=4).contains(&delimiter.len()) || delimiter.contains(['\r', '\n']) {
        return Err("expected one to four bytes, with no line end".into());
    }
    Ok(delimiter)
}

pub fn parse_character(text: &str) -> Result<Character, String> {
    match &unescaped(text)[..] {
        b"none" | b"" => Ok(Character(None)),
        &[byte] if byte.is_ascii() && !b"\r\n ".contains(&byte) => Ok(Character(Some(byte))),
        _ => Err("expected one ASCII character, or \\xNN, or none".into()),
    }
}

pub fn parse_line_end(text: &str) -> Result<LineEnd, String> {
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
