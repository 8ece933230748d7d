//! The encodings that can be read, their labels, and what to suggest for bytes that are not UTF-8.

use oem_cp::code_table::DECODING_TABLE_CP_MAP;
use oem_cp::code_table_type::TableType;

/// The DOS code pages that the WHATWG standard lacks.
const DOS_PAGES: [&str; 14] = [
    "cp437", "cp720", "cp737", "cp775", "cp850", "cp852", "cp855", "cp857", "cp858", "cp860", "cp861", "cp862",
    "cp863", "cp865",
];
/// What may come before a code page's number.
const PAGE_PREFIXES: [&str; 5] = ["cp", "windows", "ms", "ibm", "dos"];

/// A text encoding. Parse one from a WHATWG label or a code page, such as `windows-1252` or `cp850`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Encoding {
    #[doc(hidden)]
    #[non_exhaustive]
    Whatwg(&'static encoding_rs::Encoding),
    /// By its name, such as `cp850`.
    #[doc(hidden)]
    #[non_exhaustive]
    Dos(&'static str),
}

impl Encoding {
    pub(crate) const UTF_8: Encoding = Encoding::Whatwg(encoding_rs::UTF_8);
    pub(crate) const UTF_16LE: Encoding = Encoding::Whatwg(encoding_rs::UTF_16LE);
    pub(crate) const UTF_16BE: Encoding = Encoding::Whatwg(encoding_rs::UTF_16BE);

    /// A WHATWG label, or a Windows or DOS code page. Case, hyphens and underscores do not matter.
    pub(crate) fn for_label(label: &str) -> Option<Encoding> {
        let whatwg = |label: &str| encoding_rs::Encoding::for_label_no_replacement(label.as_bytes());
        let bare = label.to_ascii_lowercase().replace(['-', '_'], "");
        if let Some(encoding) = whatwg(label).or_else(|| whatwg(&bare)) {
            return Some(Encoding::Whatwg(encoding));
        }
        let number = PAGE_PREFIXES.iter().find_map(|prefix| bare.strip_prefix(prefix))?.parse().ok()?;
        let dos = DOS_PAGES.into_iter().find(|name| page_number(name) == Some(number));
        dos.map(Encoding::Dos).or_else(|| codepage::to_encoding_no_replacement(number).map(Encoding::Whatwg))
    }

    /// The one that a byte order mark names.
    pub(crate) fn for_mark(start: &[u8]) -> Option<Encoding> {
        encoding_rs::Encoding::for_bom(start).map(|(encoding, _)| Encoding::Whatwg(encoding))
    }

    pub(crate) fn name(self) -> &'static str {
        match self {
            Encoding::Whatwg(encoding) => encoding.name(),
            Encoding::Dos(name) => name,
        }
    }

    pub(crate) fn is_single_byte(self) -> bool {
        match self {
            Encoding::Whatwg(encoding) => encoding.is_single_byte(),
            Encoding::Dos(_) => true,
        }
    }

    pub(crate) fn is_utf16(self) -> bool {
        self == Encoding::UTF_16LE || self == Encoding::UTF_16BE
    }
}

/// What the start of an input that is read as UTF-8 shows. It chooses hints, and never how the input is read.
#[derive(Clone, Copy, Default)]
pub struct EncodingHints {
    pub has_utf8_line: bool,
    /// The likeliest legacy encoding, if the start is not UTF-8.
    pub guess: Option<&'static encoding_rs::Encoding>,
}

impl EncodingHints {
    const EXAMINED_BYTES: usize = 8 << 10;

    pub fn of(start: &[u8]) -> EncodingHints {
        let start = &start[..start.len().min(Self::EXAMINED_BYTES)];
        let is_invalid = str::from_utf8(start).is_err_and(|error| error.error_len().is_some());
        EncodingHints { has_utf8_line: has_utf8_line(start), guess: is_invalid.then(|| guess_encoding(start)) }
    }
}

pub fn guess_encoding(bytes: &[u8]) -> &'static encoding_rs::Encoding {
    let mut detector = chardetng::EncodingDetector::new();
    detector.feed(bytes, false);
    detector.guess(None, false)
}

/// Whether some line is valid UTF-8 and not just ASCII. Less than a line proves little: legacy text has valid pairs.
pub fn has_utf8_line(text: &[u8]) -> bool {
    let mut lines = text.split(|byte| b"\r\n".contains(byte));
    !text.is_ascii() && lines.any(|line| !line.is_ascii() && str::from_utf8(line).is_ok())
}

fn page_number(name: &str) -> Option<u16> {
    name.strip_prefix("cp")?.parse().ok()
}

pub fn dos_table(name: &str) -> &'static TableType {
    page_number(name).and_then(|number| DECODING_TABLE_CP_MAP.get(&number)).expect("each DOS page has a table")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn code_pages_are_known_by_their_numbers() {
        let cases = [
            ("cp932", "Shift_JIS"),
            ("CP936", "GBK"),
            ("cp949", "EUC-KR"),
            ("ms950", "Big5"),
            ("cp65001", "UTF-8"),
            ("cp866", "IBM866"),
            ("IBM-437", "cp437"),
            ("latin_1", "windows-1252"),
        ];
        for (label, name) in cases {
            assert_eq!(Encoding::for_label(label).map(Encoding::name), Some(name));
        }
        assert_eq!(["cp", "cp1", "cp99999", "850"].map(Encoding::for_label), [None; 4]);
    }

    #[test]
    fn every_dos_page_has_a_table() {
        for name in DOS_PAGES {
            assert!((128..=255).any(|byte| dos_table(name).decode_char_checked(byte).is_some()), "{name}");
        }
    }
}
