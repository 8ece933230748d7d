//! Users' text and figures, made fit for a terminal.

mod options;

pub use options::{OptionNames, plain_name, render};

use options::{OPTION_END, OPTION_START};

const MAX_QUOTED_CHARS: usize = 40;
const SHORTEST_MISTYPED_WORD: usize = 4;

fn is_unsafe(c: char) -> bool {
    c.is_control() || matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// Escapes control characters, those that reorder text or mark an option, and bytes that are not UTF-8.
pub fn escaped(text: impl AsRef<[u8]>) -> String {
    let mut shown = String::new();
    for chunk in text.as_ref().utf8_chunks() {
        for c in chunk.valid().chars() {
            if is_unsafe(c) || c == OPTION_START || c == OPTION_END {
                shown.extend(c.escape_default());
            } else {
                shown.push(c);
            }
        }
        shown.extend(chunk.invalid().iter().map(|byte| format!("\\x{byte:02x}")));
    }
    shown
}

pub fn path_name(path: &std::path::Path) -> String {
    escaped(path.as_os_str().as_encoded_bytes())
}

/// An input's path as messages show it.
pub fn input_name(path: impl AsRef<[u8]>) -> String {
    if path.as_ref() == b"-" { "stdin".into() } else { escaped(path) }
}

/// Escaped, and cut to a length that suits a message.
pub fn shortened(text: impl AsRef<[u8]>) -> String {
    let text = text.as_ref();
    let shown = escaped(&text[..text.len().min(4 * MAX_QUOTED_CHARS + 4)]);
    match shown.char_indices().nth(MAX_QUOTED_CHARS) {
        Some((cut, _)) => format!("{}…", &shown[..cut]),
        None => shown,
    }
}

pub fn quoted(text: impl AsRef<[u8]>) -> String {
    format!("\"{}\"", shortened(text))
}

/// JSON, with the control characters that JSON itself allows escaped too.
pub fn json(value: &impl serde::Serialize, pretty: bool) -> String {
    let text = if pretty { serde_json::to_string_pretty(value) } else { serde_json::to_string(value) };
    without_controls(text.expect("our values have only strings for keys"))
}

/// Keeps lines and tabs, and escapes as JSON does all else that could steer a terminal.
pub fn without_controls(text: String) -> String {
    let needs_escape = |c: char| c != '\n' && c != '\t' && is_unsafe(c);
    let escape = |c: char| if needs_escape(c) { format!("\\u{:04x}", u32::from(c)) } else { c.into() };
    if text.contains(needs_escape) { text.chars().map(escape).collect() } else { text }
}

/// `1 row`, `12,000 rows`.
pub fn counted(count: u64, noun: &str) -> String {
    format!("{} {noun}{}", indicatif::HumanCount(count), if count == 1 { "" } else { "s" })
}

/// The first few items, then how many more there are.
pub fn listed(items: impl IntoIterator<Item = String>, most: usize) -> String {
    let mut items = items.into_iter();
    let shown = items.by_ref().take(most).collect::<Vec<_>>().join(", ");
    match items.count() {
        0 => shown,
        more => format!("{shown} and {more} more"),
    }
}

/// The name that a mistyped one means. A user will take the suggestion, so there is none unless just one name
/// differs only in case and punctuation, or else just one differs by a slip of the fingers.
pub fn nearest<'a>(name: &str, names: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let typed = words(name);
    let mut restyled = Vec::new();
    let mut mistyped = Vec::new();
    for candidate in names {
        let meant = words(candidate);
        if typed.concat() == meant.concat() {
            restyled.push(candidate);
        } else if typed.len() == meant.len() {
            let mut differing = typed.iter().zip(&meant).filter(|(typed, meant)| typed != meant);
            if differing.next().is_some_and(|(typed, meant)| is_slip(typed, meant)) && differing.next().is_none() {
                mistyped.push(candidate);
            }
        }
    }
    let candidates = if restyled.is_empty() { mistyped } else { restyled };
    if let [only] = candidates[..] { Some(only) } else { None }
}

fn words(name: &str) -> Vec<String> {
    name.split([' ', '_', '-']).filter(|word| !word.is_empty()).map(str::to_lowercase).collect()
}

/// Whether one letter is added, dropped, changed or swapped with the next. A change to a digit or a sign, to the first
/// letter or to a short word more likely makes another word: `q1` and `q2`, `lower` and `power`, `lat` and `lot`.
fn is_slip(typed: &str, meant: &str) -> bool {
    let signs = |word: &str| word.replace(char::is_alphabetic, "");
    let is_long = typed.chars().count().max(meant.chars().count()) >= SHORTEST_MISTYPED_WORD;
    let starts_alike = typed.chars().next() == meant.chars().next();
    is_long && starts_alike && signs(typed) == signs(meant) && strsim::osa_distance(typed, meant) == 1
}

/// An option whose value is `COL=VALUE`.
pub fn column_option(option: &str, column: &str, value: &str) -> String {
    format!("⟨{option}={}={}⟩", escaped(column), escaped(value))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn nothing_reaches_the_terminal_unescaped() {
        assert_eq!(escaped(b"a\x1b[2J\n\xff\xc2\x9b\xc3\xa9"), "a\\u{1b}[2J\\n\\xff\\u{9b}é");
    }

    #[test]
    fn only_a_slip_gets_a_suggestion() {
        let names =
            ["Unit Price", "name", "tip", "sales_2023", "min_fare", "start_x", "power", "rate", "race", "share%"];
        for (typed, meant) in [
            ("unit_price", "Unit Price"),
            ("unitprice", "Unit Price"),
            ("unit_prce", "Unit Price"),
            ("nmae", "name"),
            ("tips", "tip"),
            ("RATE", "rate"),
        ] {
            assert_eq!(nearest(typed, names), Some(meant), "{typed}");
        }
        for typed in ["sales_2024", "max_fare", "start_y", "lower", "top", "rake", "name2", "surname", "share", ""] {
            assert_eq!(nearest(typed, names), None, "{typed}");
        }
    }

    #[test]
    fn long_text_is_cut() {
        assert_eq!(quoted("é".repeat(500)), format!("\"{}…\"", "é".repeat(40)));
    }
}
