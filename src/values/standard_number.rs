//! Numbers in the format of the Table Schema standard.

use super::number::{NumberSyntax, strip_minus};
use super::{Number, trimmed};
use crate::abi::*;

impl<'a> Number<'a> {
    /// `group` may stand between any two digits of the whole part. It is empty if nothing may.
    pub(super) fn scan_standard(text: &'a [u8], rule: &ColumnRule, group: &[u8]) -> Option<Self> {
        let is_integer = rule.flags & RULE_INTEGER != 0;
        let (negative, body) = match text {
            _ if rule.flags & RULE_STRIPS_TEXT != 0 && text.iter().any(u8::is_ascii_digit) => {
                strip_text(text, rule.style.mark)?
            }
            [b'-', rest @ ..] => (true, rest),
            [b'+', rest @ ..] => (false, rest),
            _ => (false, text),
        };
        let mut number = Number { negative, ..Number::default() };
        let mut at = number.take_digits(body);
        while at > 0 && !group.is_empty() && body[at..].starts_with(group) {
            let count = number.take_digits(&body[at + group.len()..]);
            if count == 0 {
                return None;
            }
            number.traits |= NUMBER_GROUPED;
            at += group.len() + count;
        }
        let mut has_digits = at > 0;
        if !is_integer && body.get(at) == Some(&rule.style.mark) {
            let count = number.take_digits(&body[at + 1..]);
            number.exponent = -(count as i64);
            has_digits |= count > 0;
            at += 1 + count;
        }
        if is_integer && (!has_digits || at < body.len()) {
            return None;
        }
        if !has_digits {
            return number.into_special(body);
        }
        number.digits = &body[..at];
        if at < body.len() {
            number.take_exponent(&body[at..], NumberSyntax::Usual)?;
        }
        let is_damaged = || number.is_rounded() || !number.is_in_float_range();
        if rule.flags & RULE_UNROUNDED != 0 && is_damaged() { None } else { Some(number) }
    }
}

/// Whether a number that has text around it is negative, and the number with no sign. `(5)` and `5-` are refused,
/// since stripping would lose what may be their sign.
fn strip_text(text: &[u8], mark: u8) -> Option<(bool, &[u8])> {
    let first = text.iter().position(u8::is_ascii_digit)?;
    let end = text.iter().rposition(u8::is_ascii_digit)? + 1;
    let start = match text[..first] {
        // The point of `Rs.5` is no decimal mark.
        [.., letter, _] if letter.is_ascii_alphabetic() => first,
        [.., last] if last == mark => first - 1,
        _ => first,
    };
    let before = trimmed(&text[..start]);
    let after = trimmed(&text[end..]);
    if before.contains(&b'(') || has_minus_at_an_end(after) {
        return None;
    }
    Some((has_minus_at_an_end(before), &text[start..end]))
}

fn has_minus_at_an_end(text: &[u8]) -> bool {
    strip_minus(text).is_some() || text.ends_with(b"-") || text.ends_with("\u{2212}".as_bytes())
}
