//! Words that stand for no value. They choose hints, and never types.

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
