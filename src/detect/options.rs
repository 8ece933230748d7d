//! What the user says about the text. Each flag overrides what would be detected.

use crate::dialect::Spaces;
use encoding_rs::Encoding;

/// A flag's character, which the user may switch off.
#[derive(Clone, Copy, Debug)]
pub struct Character(pub Option<u8>);

#[derive(Clone, Debug, Default)]
pub struct TextOptions {
    pub encoding: Option<&'static Encoding>,
    pub delimiter: Option<String>,
    pub quote: Option<Character>,
    pub escape: Option<Character>,
    pub comment: Option<Character>,
    pub spaces: Option<Spaces>,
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
    pub columns: Option<u16>,
    pub pad_short: bool,
    pub max_record_size: usize,
    /// Only so many good records are read.
    pub limit: Option<u64>,
    /// Only so many records decide the dialect and the types.
    pub infer_rows: Option<u64>,
}

impl TextOptions {
    /// How many records have a say in the layout, if not all do.
    pub fn horizon(&self) -> Option<u64> {
        self.limit.into_iter().chain(self.infer_rows).min()
    }
}

pub fn parse_encoding(label: &str) -> Result<&'static Encoding, String> {
    let known = |label: &str| Encoding::for_label_no_replacement(label.as_bytes());
    known(label)
        .or_else(|| known(&label.replace(['-', '_'], "")))
        .ok_or("expected a label such as utf-8, utf-16le, windows-1252 or shift_jis".into())
}

pub fn parse_delimiter(text: &str) -> Result<String, String> {
    match text {
        "\\t" | "tab" => Ok("\t".into()),
        "space" => Ok(" ".into()),
        _ if (1..=4).contains(&text.len()) && !text.contains(['\r', '\n']) => Ok(text.into()),
        _ => Err("expected one to four bytes, with no line end".into()),
    }
}

pub fn parse_character(text: &str) -> Result<Character, String> {
    match text.as_bytes() {
        b"none" | b"" => Ok(Character(None)),
        &[byte] if !b"\r\n ".contains(&byte) => Ok(Character(Some(byte))),
        _ => Err("expected one ASCII character, or none".into()),
    }
}
