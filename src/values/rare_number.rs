//! Numbers as ledgers and Fortran write them, which only declared columns read, and the signs that stand beside them.

use super::number::{Forms, strip_minus};
use super::{Number, trimmed};
use crate::abi::*;

const NO_BREAK_SPACES: [&str; 2] = ["\u{a0}", "\u{202f}"];

impl<'a> Number<'a> {
    /// Any number that a declared column reads. `affix` is its currency or percent sign, or empty.
    #[inline(always)]
    pub fn scan_declared(text: &'a [u8], style: NumberStyle, affix: &[u8]) -> Option<Self> {
        Number::scan_with_affix(text, style, affix).or_else(|| Number::scan_rare(text, style, affix))
    }

    /// Any number that inference reads.
    #[inline(always)]
    pub fn scan_inferred(text: &'a [u8], style: NumberStyle, spellings: &Spellings) -> Option<Self> {
        match Number::scan(text, style) {
            None if spellings.has_thousands_flag => Number::scan_lakhs(text, style),
            number => number,
        }
    }

    #[inline(never)]
    fn scan_lakhs(text: &'a [u8], style: NumberStyle) -> Option<Self> {
        Number::scan_forms(text, style, Forms::Lakhs)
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
    pub(super) fn scan_rare(text: &'a [u8], style: NumberStyle, affix: &[u8]) -> Option<Self> {
        let outside = strip_affix(text, affix);
        let signed = outside.unwrap_or(text);
        let Some(unsigned) = strip_negation(signed) else {
            return Number::scan_forms(signed, style, Forms::Declared);
        };
        let bare = if outside.is_some() { unsigned } else { strip_affix(unsigned, affix).unwrap_or(unsigned) };
        // A second sign, NaN and infinity are all refused here.
        if !bare.first().is_some_and(|&byte| byte.is_ascii_digit() || byte == style.mark) {
            return None;
        }
        let mut number = Number::scan_forms(bare, style, Forms::Declared)?;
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
