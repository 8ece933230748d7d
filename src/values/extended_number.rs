//! Numbers as ledgers and Fortran write them, which only declared columns read, and the signs that stand beside them.

use super::number::{NumberSyntax, strip_minus};
use super::{Number, trimmed};
use crate::abi::*;

const NO_BREAK_SPACES: [&str; 2] = ["\u{a0}", "\u{202f}"];

impl<'a> Number<'a> {
    /// Any number that a declared column reads. `affix` is its currency or percent sign, or empty.
    #[inline(always)]
    pub fn scan_declared(text: &'a [u8], style: NumberStyle, affix: &[u8]) -> Option<Self> {
        Number::scan_with_affix(text, style, affix).or_else(|| Number::scan_extended(text, style, affix))
    }

    /// Any number that inference reads.
    #[inline(always)]
    pub fn scan_inferred(text: &'a [u8], style: NumberStyle, spellings: &ParseOptions) -> Option<Self> {
        match Number::scan(text, style) {
            None if spellings.has_thousands_flag => Number::scan_lakhs(text, style),
            number => number,
        }
    }

    #[inline(never)]
    fn scan_lakhs(text: &'a [u8], style: NumberStyle) -> Option<Self> {
        Number::scan_syntax(text, style, NumberSyntax::Lakhs)
    }

    /// Like `scan`, with the affix allowed before or after the digits.
    #[inline(always)]
    fn scan_with_affix(text: &'a [u8], style: NumberStyle, affix: &[u8]) -> Option<Self> {
        let (bare, has_minus) = if affix.is_empty() { (text, false) } else { strip_usual_affix(text, affix) };
        let mut number = Number::scan(bare, style)?;
        if has_minus && number.negative {
            return None;
        }
        number.negative |= has_minus;
        Some(number)
    }

    /// The affix may stand inside or outside what makes the number negative: `($5)`, `$(5)`, `5- €`, `5 €-`.
    #[inline(never)]
    pub(super) fn scan_extended(text: &'a [u8], style: NumberStyle, affix: &[u8]) -> Option<Self> {
        let outside = strip_affix(text, affix);
        let signed = outside.unwrap_or(text);
        let Some(unsigned) = strip_negation(signed) else {
            return Number::scan_syntax(signed, style, NumberSyntax::Declared);
        };
        let bare = if outside.is_some() { unsigned } else { strip_affix(unsigned, affix).unwrap_or(unsigned) };
        // A second sign, NaN and infinity are all refused here.
        if !bare.first().is_some_and(|&byte| byte.is_ascii_digit() || byte == style.mark) {
            return None;
        }
        let mut number = Number::scan_syntax(bare, style, NumberSyntax::Declared)?;
        number.negative = true;
        Some(number)
    }
}

/// The text without its affix, and whether a minus went with that, as in `-$5`.
fn strip_usual_affix<'a>(text: &'a [u8], affix: &[u8]) -> (&'a [u8], bool) {
    if let Some(rest) = text.strip_suffix(affix) {
        return (rest.strip_suffix("\u{a0}".as_bytes()).unwrap_or(trimmed(rest)), false);
    }
    let has_minus = text.first() == Some(&b'-');
    match text[usize::from(has_minus)..].strip_prefix(affix) {
        Some(rest) if affix != b"%" => (trimmed(rest), has_minus),
        _ => (text, false),
    }
}

/// The text without its affix and the spaces beside that, if it has the affix.
fn strip_affix<'a>(text: &'a [u8], affix: &[u8]) -> Option<&'a [u8]> {
    if affix.is_empty() {
        return None;
    }
    let spaces = NO_BREAK_SPACES.map(str::as_bytes);
    if let Some(rest) = text.strip_suffix(affix) {
        return Some(spaces.iter().find_map(|space| rest.strip_suffix(*space)).unwrap_or(trimmed(rest)));
    }
    if affix == b"%" {
        return None;
    }
    let rest = text.strip_prefix(affix)?;
    Some(spaces.iter().find_map(|space| rest.strip_prefix(*space)).unwrap_or(trimmed(rest)))
}

/// The text without its brackets, or the minus at either end, if it has them.
fn strip_negation(text: &[u8]) -> Option<&[u8]> {
    match text {
        [b'(', inside @ .., b')'] => Some(trimmed(inside)),
        [rest @ .., b'-'] | [rest @ .., 0xe2, 0x88, 0x92] => Some(rest),
        _ => strip_minus(text),
    }
}

/// The currency or percent sign of a value that is otherwise a number.
pub fn affix_of(value: &[u8]) -> Option<char> {
    let is_sign = |c: &char| matches!(c, '%' | '$' | '¢'..='¥' | '฿' | '\u{20a0}'..='\u{20c0}');
    let sign = str::from_utf8(value).ok()?.chars().find(is_sign)?;
    let affix = sign.to_string();
    let is_read = |style| Number::scan_declared(trimmed(value), style, affix.as_bytes()).is_some();
    NumberStyle::USUAL.into_iter().any(is_read).then_some(sign)
}

/// Whether a column declared float64 would read the value as a number, with a decimal point or a decimal comma.
pub fn reads_if_declared(text: &[u8]) -> bool {
    let affix = affix_of(text).map(String::from).unwrap_or_default();
    let read = |style| Number::scan_declared(trimmed(text), style, affix.as_bytes())?.to_f64();
    NumberStyle::USUAL.into_iter().any(|style| read(style).is_some())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::values::Patterns;

    #[test]
    fn a_value_is_known_to_need_a_declaration() {
        for text in ["7,00-", " (12.75) ", "($12.75)", "1,23,456.50", "2’480.15", "1.25D+03", "14.1%", "5"] {
            assert!(reads_if_declared(text.as_bytes()), "{text}");
        }
        for text in ["", "NA", "(a)", "65+", "1-2", "$", "1e999", "$5%"] {
            assert!(!reads_if_declared(text.as_bytes()), "{text}");
        }
    }

    #[test]
    fn lakhs_are_inferred_only_with_the_thousands_flag() {
        let mut spellings = Patterns::default().spellings(NumberStyle::USUAL, false);
        let read = |spellings: &ParseOptions| {
            Number::scan_inferred(b"12,34,567.5", NumberStyle::DECIMAL_POINT, spellings)?.to_f64()
        };
        assert_eq!(read(&spellings), None);
        spellings.has_thousands_flag = true;
        assert_eq!(read(&spellings), Some(1_234_567.5));
    }
}
