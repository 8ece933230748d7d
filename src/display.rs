//! Users' text and figures, made fit for a terminal.

const MAX_QUOTED_CHARS: usize = 40;

fn is_unsafe(c: char) -> bool {
    c.is_control() || matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// Escapes control characters, those that reorder text, and bytes that are not UTF-8.
pub fn escaped(text: impl AsRef<[u8]>) -> String {
    let mut shown = String::new();
    for chunk in text.as_ref().utf8_chunks() {
        for c in chunk.valid().chars() {
            if is_unsafe(c) {
                shown.extend(c.escape_default());
            } else {
                shown.push(c);
            }
        }
        shown.extend(chunk.invalid().iter().map(|byte| format!("\\x{byte:02x}")));
    }
    shown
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
    let escape = |c: char| if c != '\n' && is_unsafe(c) { format!("\\u{:04x}", u32::from(c)) } else { c.into() };
    let text = text.expect("our values have only strings for keys");
    if text.chars().any(|c| c != '\n' && is_unsafe(c)) { text.chars().map(escape).collect() } else { text }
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

/// The name that a mistyped one most likely means.
pub fn nearest<'a>(name: &str, names: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let likeness = |other: &str| (strsim::jaro_winkler(&other.to_lowercase(), &name.to_lowercase()) * 100.0) as u32;
    names.into_iter().filter(|other| likeness(other) >= 80).min_by_key(|other| 100 - likeness(other))
}

/// A word that can be pasted into a shell.
pub fn shell_word(word: &str) -> String {
    let word = escaped(word);
    if !word.is_empty() && word.chars().all(|c| c.is_alphanumeric() || "_-=./:%".contains(c)) {
        word
    } else {
        format!("'{}'", word.replace('\'', "'\\''"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn nothing_reaches_the_terminal_unescaped() {
        assert_eq!(escaped(b"a\x1b[2J\n\xff\xc2\x9b\xc3\xa9"), "a\\u{1b}[2J\\n\\xff\\u{9b}é");
    }

    #[test]
    fn long_text_is_cut() {
        assert_eq!(quoted("é".repeat(500)), format!("\"{}…\"", "é".repeat(40)));
    }
}
