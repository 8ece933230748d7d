//! What the user says about the text. Each flag overrides what would be detected.

use crate::dialect::Spaces;
use encoding_rs::Encoding;

/// A flag's character, which the user may switch off.
#[derive(Clone, Copy, Debug)]
pub struct Character(pub Option<u8>);

#[derive(Clone, Debug, Default, clap::Args)]
#[command(next_help_heading = "Reading the text")]
pub struct TextOptions {
    /// The text's encoding, by any WHATWG label
    #[arg(long, value_name = "LABEL", value_parser = encoding)]
    pub encoding: Option<&'static Encoding>,
    /// What parts the fields: up to 4 bytes, or \t, tab or space
    #[arg(long, short, value_name = "TEXT", value_parser = delimiter)]
    pub delimiter: Option<String>,
    /// The quote character
    #[arg(long, value_name = "C|none", value_parser = character)]
    pub quote: Option<Character>,
    /// The character that makes a quote, delimiter or line end literal
    #[arg(long, value_name = "C|none", value_parser = character)]
    pub escape: Option<Character>,
    /// Skip lines that start with this character
    #[arg(long, value_name = "C", value_parser = character)]
    pub comment: Option<Character>,
    /// Strip spaces round every field, outside quotes
    #[arg(long, conflicts_with = "no_trim")]
    pub trim: bool,
    /// Keep spaces after delimiters
    #[arg(long)]
    pub no_trim: bool,
    /// Skip this many lines first, and look for no titles
    #[arg(long, value_name = "N")]
    pub skip_rows: Option<usize>,
    /// The first row holds names
    #[arg(long, conflicts_with = "no_header")]
    pub header: bool,
    /// The first row is data
    #[arg(long, conflicts_with = "header_rows")]
    pub no_header: bool,
    /// Names for the columns, in place of any header's
    #[arg(long, value_name = "A,B", value_delimiter = ',', allow_hyphen_values = true)]
    pub names: Option<Vec<String>>,
    /// The names take this many rows, which are joined by a space
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u8).range(1..))]
    pub header_rows: Option<u8>,
    /// Skip this many records below the header
    #[arg(long, value_name = "N", default_value_t = 0, hide_default_value = true)]
    pub skip_after_header: usize,
    /// Skip this many records at the end
    #[arg(long, value_name = "N", default_value_t = 0, hide_default_value = true)]
    pub skip_footer: usize,
    /// Keep empty last columns and last rows
    #[arg(long)]
    pub keep_empty: bool,
    /// The number of columns that every record should have
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..))]
    pub columns: Option<u16>,
    /// Fill missing trailing fields with nulls
    #[arg(long)]
    pub pad_short: bool,
    /// Refuse a longer record
    #[arg(long, value_name = "SIZE", default_value = "64MiB", value_parser = crate::size::between(1, 512 << 20))]
    pub max_record_size: usize,
    /// Read only the first N good records; with --where or --sample, keep the first N that pass
    #[arg(long, value_name = "N")]
    pub limit: Option<u64>,
    /// What a saved schema says of spaces.
    #[arg(skip)]
    pub saved_spaces: Option<Spaces>,
}

impl TextOptions {
    pub fn spaces(&self) -> Option<Spaces> {
        self.trim.then_some(Spaces::Trimmed).or(self.no_trim.then_some(Spaces::Kept)).or(self.saved_spaces)
    }

    pub fn has_header(&self) -> Option<bool> {
        (self.header || self.no_header || self.header_rows.is_some()).then_some(!self.no_header)
    }

    /// Takes a saved schema's word for what no flag says.
    pub fn fill_from(&mut self, saved: &crate::schema::saved::Saved) -> Result<(), String> {
        fn fill<T>(
            flag: &mut Option<T>,
            saved: &Option<String>,
            parse: fn(&str) -> Result<T, String>,
        ) -> Result<(), String> {
            if let (None, Some(text)) = (&flag, saved) {
                *flag = Some(parse(text).map_err(|reason| format!("{}: {reason}", crate::display::quoted(text)))?);
            }
            Ok(())
        }
        let dialect = &saved.dialect;
        fill(&mut self.encoding, &saved.encoding, encoding)?;
        fill(&mut self.delimiter, &dialect.delimiter, delimiter)?;
        fill(&mut self.quote, &dialect.quote_char, character)?;
        fill(&mut self.escape, &dialect.escape_char, character)?;
        fill(&mut self.comment, &dialect.comment_char, character)?;
        let after_delimiter =
            dialect.skip_initial_space.map(|skips| if skips { Spaces::AfterDelimiter } else { Spaces::Kept });
        self.saved_spaces = if dialect.trim == Some(true) { Some(Spaces::Trimmed) } else { after_delimiter };
        if let (None, Some(header)) = (self.has_header(), dialect.header) {
            (self.header, self.no_header) = (header, !header);
        }
        Ok(())
    }
}

fn encoding(label: &str) -> Result<&'static Encoding, String> {
    let known = |label: &str| Encoding::for_label_no_replacement(label.as_bytes());
    known(label)
        .or_else(|| known(&label.replace(['-', '_'], "")))
        .ok_or("expected a label such as utf-8, utf-16le, windows-1252 or shift_jis".into())
}

fn delimiter(text: &str) -> Result<String, String> {
    match text {
        "\\t" | "tab" => Ok("\t".into()),
        "space" => Ok(" ".into()),
        _ if (1..=4).contains(&text.len()) && !text.contains(['\r', '\n']) => Ok(text.into()),
        _ => Err("expected one to four bytes, with no line end".into()),
    }
}

fn character(text: &str) -> Result<Character, String> {
    match text.as_bytes() {
        b"none" | b"" => Ok(Character(None)),
        &[byte] if !b"\r\n ".contains(&byte) => Ok(Character(Some(byte))),
        _ => Err("expected one ASCII character, or none".into()),
    }
}
