//! What values look like. This chooses hints, and never types.

use crate::abi::NumberStyle;
use crate::values::Number;
use foldhash::HashSet;
use jiff::civil::Date;

/// In lower case, and without their points, slashes and spaces.
const PLACEHOLDERS: &str = "na nan nat nd nr nc nv ka nil none null missing unknown unk undefined empty blank void \
    tbd tba tbc nodata novalue notavailable notapplicable notreported";
const SPREADSHEET_ERRORS: [&str; 8] =
    ["#DIV/0!", "#VALUE!", "#REF!", "#NAME?", "#NUM!", "#NULL!", "#SPILL!", "#ERROR!"];
const ZERO_DATES: [&str; 3] = ["0000-00-00", "0000-00-00 00:00:00", "00.00.0000"];

/// Whether a value seems to stand for no value, so that `--null` would lose no data.
pub fn is_placeholder(value: &[u8]) -> bool {
    let text = String::from_utf8_lossy(value);
    let letters = text.replace(|character: char| !character.is_alphanumeric(), "").to_lowercase();
    let is_filler = |character: char| "-–—_.?*#/ ".contains(character);
    text.chars().all(is_filler)
        || PLACEHOLDERS.split(' ').any(|word| word == letters)
        || SPREADSHEET_ERRORS.contains(&&*text)
        || ZERO_DATES.contains(&&*text)
}

/// Whether inference reads it as a number, or as a code such as `007`.
pub fn is_plain_number(value: &[u8]) -> bool {
    NumberStyle::USUAL.into_iter().any(|style| Number::scan(value, style).is_some())
}

/// Whether it is like `192.168.001.010`.
pub fn is_address(value: &[u8]) -> bool {
    let groups = || value.split(|&byte| byte == b'.');
    groups().count() == 4 && groups().all(|group| whole_number(group).is_some_and(|number| number < 256))
}

/// A value that is a number only with a decimal comma, if with one they all are.
pub fn decimal_comma_example<'a>(values: &[&'a [u8]]) -> Option<&'a [u8]> {
    if values.iter().any(|value| Number::scan(value, NumberStyle::DECIMAL_COMMA).is_none()) {
        return None;
    }
    values.iter().copied().find(|value| Number::scan(value, NumberStyle::DECIMAL_POINT).is_none())
}

/// Whether it is like `20240131`, from 1900 to 2099.
pub fn is_compact_date(value: &[u8]) -> bool {
    let Some(number @ 19_000_000..21_000_000) = whole_number(value) else { return false };
    Date::new((number / 10_000) as i16, (number / 100 % 100) as i8, (number % 100) as i8).is_ok()
}

fn whole_number(digits: &[u8]) -> Option<u32> {
    if digits.iter().all(u8::is_ascii_digit) { str::from_utf8(digits).ok()?.parse().ok() } else { None }
}

/// Two values that are one number but seem to be two codes, as sections 2.1 and 2.10 are.
///
/// A code counts on after its point, so the first such pair is always .1 and .10. Any other, such as the prices
/// 1.5 and 1.50, needs more: a neighbour in the count (1.4 or 1.49), and no padded fraction (1.05) in the column.
pub fn colliding_codes<'a>(values: impl Iterator<Item = &'a [u8]>) -> Option<(String, String)> {
    let mut codes = Vec::new();
    let mut has_padding = false;
    for value in values {
        let Some(point) = value.iter().position(|&byte| byte == b'.') else { continue };
        let fraction = &value[point + 1..];
        if fraction.starts_with(b"0") {
            has_padding |= fraction.len() > 1;
        } else if let (Some(major), Some(minor)) = (whole_number(&value[..point]), whole_number(fraction)) {
            codes.push((major, u64::from(minor)));
        }
    }
    let known: HashSet<(u32, u64)> = codes.iter().copied().collect();
    let collides = |&(major, minor): &(u32, u64)| {
        let has = |minor: u64| known.contains(&(major, minor));
        let neighbours = [minor - 1, minor + 1, 10 * minor - 1, 10 * minor + 1];
        has(10 * minor) && (minor == 1 || (!has_padding && neighbours.into_iter().any(has)))
    };
    let (major, minor) = codes.into_iter().find(collides)?;
    Some((format!("{major}.{minor}"), format!("{major}.{minor}0")))
}
