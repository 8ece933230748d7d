//! One field of a schema, as a declaration.

use super::keys::Keys;
use super::{constraints, strptime};
use crate::abi::{Kind, NumberStyle};
use crate::messages::{quoted, shortened};
use crate::schema::{Declaration, NullWords, Standard, TimeFormat, TimeOptions, TimestampUnit, Type};
use crate::values::{CENTURY_STARTS, Number, is_null_word, parse_declared_bool, trimmed};

/// The keys that say nothing of how to read a value.
const DESCRIPTIVE: [&str; 8] =
    ["title", "description", "example", "examples", "rdfType", "categoriesOrdered", "note", "$schema"];
const TRUE_VALUES: [&str; 4] = ["true", "True", "TRUE", "1"];
const FALSE_VALUES: [&str; 4] = ["false", "False", "FALSE", "0"];

/// What a field takes from its schema.
pub struct FieldDefaults {
    pub version: Option<u64>,
    pub missing_values: Vec<String>,
    pub null_sequence: Option<String>,
}

/// The Table Schema type that holds one of ours.
pub fn type_name(kind: Type) -> &'static str {
    match kind.kind() {
        Kind::Text => "string",
        Kind::Bool => "boolean",
        Kind::Signed | Kind::Unsigned => "integer",
        Kind::Float | Kind::Decimal => "number",
        Kind::Date => "date",
        Kind::Time => "time",
        Kind::Timestamp => "datetime",
    }
}

/// Adds the keys that are not honoured to `ignored`.
pub fn read(mut keys: Keys, defaults: &FieldDefaults, ignored: &mut Vec<String>) -> Result<Declaration, String> {
    let format = keys.text("format")?.map(|format| format.strip_prefix("fmt:").unwrap_or(&format).to_owned());
    let kind = read_type(&mut keys, format.as_deref(), ignored)?;
    let is_any = format.as_deref() == Some("any");
    let mut format = format.filter(|format| format != "default" && format != "any");
    if !kind.is_temporal()
        && let Some(format) = format.take()
    {
        ignored.push(format!("format {}", shortened(format)));
    }
    if let Some(own) = keys.text("dateFormat")?
        && kind.is_temporal()
    {
        // From version 2, `format` may only be the nearest that other readers have to `dateFormat`.
        let is_derived = |format: &String| defaults.version > Some(1) && strptime::is_derived(format, &own);
        if format.as_ref().is_none_or(is_derived) {
            format = Some(own);
        }
    }
    let mut formats = Vec::from_iter(format);
    let mut century_start = None;
    if defaults.version.is_some() {
        formats.extend(keys.words("laterFormats")?.unwrap_or_default());
        let year =
            keys.count("centuryStart")?.map(|year| year.try_into().ok().filter(|year| CENTURY_STARTS.contains(year)));
        century_start = year.map(|year| year.ok_or("centuryStart is a year from 1 to 9900")).transpose()?;
    }
    let time_format = match formats.first() {
        Some(_) => TimeFormat::Given,
        None if is_any => TimeFormat::Any,
        None => TimeFormat::Default,
    };
    let own_missing = keys.missing_values()?;
    let mut missing = own_missing.clone().unwrap_or_else(|| defaults.missing_values.clone());
    missing.extend(defaults.null_sequence.clone());
    let is_integer = type_name(kind) == "integer";
    let mut standard = Standard { missing, is_integer, is_bare: true, time_format, ..Standard::default() };
    // A saved field keeps these keys when someone edits its type.
    if kind.is_number() || defaults.version.is_some() {
        read_number_keys(&mut keys, &mut standard)?;
    }
    if kind == Type::Bool || defaults.version.is_some() {
        read_bool_keys(&mut keys, &mut standard)?;
    }

    let mut declaration =
        Declaration { formats, century_start, verbatim: keys.flag("verbatim")? == Some(true), ..kind.into() };
    declaration.nulls = read_null_keys(&mut keys)?;
    declaration.reads_formulas = false;
    if defaults.version.is_some() {
        declaration.reads_formulas = keys.flag("formulas")? == Some(true);
        declaration.times = read_time_keys(&mut keys, kind)?;
    }
    let is_marked_standard = keys.flag("standard")? == Some(true);
    if defaults.version.is_none() || is_marked_standard || (kind == Type::Bool && !has_usual_bools(&standard)) {
        declaration.standard = Some(standard);
    } else {
        declaration.style = saved_style(&standard)?;
        let added = added_nulls(&own_missing.unwrap_or_default(), &declaration);
        declaration.nulls.exact.extend(added);
    }
    declaration.constraints = constraints::read(&mut keys, kind, declaration.standard.as_ref(), ignored)?;
    ignored.extend(keys.rest(&DESCRIPTIVE));
    Ok(declaration)
}

fn read_type(keys: &mut Keys, format: Option<&str>, ignored: &mut Vec<String>) -> Result<Type, String> {
    let name = keys.text("type")?;
    let stated = match name.as_deref().unwrap_or("any") {
        "string" | "any" => Type::String,
        "boolean" => Type::Bool,
        "integer" | "year" => Type::Int(8),
        "number" => Type::Float(8),
        "date" => Type::Date,
        "time" => Type::Time,
        "datetime" => {
            // In Table Schema, a datetime is in UTC unless it says otherwise.
            let has_zone = |format: &str| format.to_lowercase().contains("%z") || format.ends_with('Z');
            let zoned = format.is_none_or(|format| !format.contains('%') || has_zone(format));
            Type::Timestamp { zoned, unit: TimestampUnit::Micros }
        }
        other => {
            ignored.push(format!("type {}", shortened(other)));
            Type::String
        }
    };
    let Some(arrow_name) = keys.text("arrowType")? else { return Ok(stated) };
    let exact =
        Type::from_arrow_name(&arrow_name).ok_or_else(|| format!("unknown arrowType {}", quoted(arrow_name)))?;
    // Someone who edits "type" alone means it.
    Ok(if name.is_none_or(|name| name == type_name(exact)) { exact } else { stated })
}

fn read_number_keys(keys: &mut Keys, standard: &mut Standard) -> Result<(), String> {
    standard.decimal_char = match keys.text("decimalChar")?.as_deref().map(str::as_bytes) {
        None => None,
        Some(&[mark]) if mark.is_ascii_punctuation() && !b"+-".contains(&mark) => Some(mark),
        Some(_) => return Err("decimalChar must be one ASCII punctuation mark, and no sign".into()),
    };
    standard.group_char = keys.text("groupChar")?;
    standard.is_bare = keys.flag("bareNumber")? != Some(false);
    standard.may_round = keys.flag("floatNumber")? == Some(true);
    let group = standard.group_char.as_deref().unwrap_or_default();
    if standard.is_integer && standard.decimal_char.is_none() && group == "." {
        standard.decimal_char = Some(b',');
    }
    if group.bytes().any(|byte| byte.is_ascii_digit() || byte == standard.style().mark) {
        return Err("groupChar cannot be a digit or the decimalChar, which is a point unless it is given".into());
    }
    Ok(())
}

fn read_bool_keys(keys: &mut Keys, standard: &mut Standard) -> Result<(), String> {
    let true_words = keys.words("trueValues")?;
    let false_words = keys.words("falseValues")?;
    // A word that the schema lists is taken out of the other side's defaults.
    let defaults = |words: [&str; 4], listed: &Option<Vec<String>>| {
        let is_free = |word: &String| !listed.iter().flatten().any(|other| other == word);
        words.into_iter().map(String::from).filter(is_free).collect()
    };
    standard.true_words = true_words.clone().unwrap_or_else(|| defaults(TRUE_VALUES, &false_words));
    standard.false_words = false_words.unwrap_or_else(|| defaults(FALSE_VALUES, &true_words));
    let false_words: foldhash::HashSet<_> = standard.false_words.iter().collect();
    match standard.true_words.iter().find(|word| false_words.contains(word)) {
        Some(word) => Err(format!("{} is among both trueValues and falseValues", quoted(word))),
        None => Ok(()),
    }
}

/// Whether a column declared `bool` reads each word as the schema does.
fn has_usual_bools(standard: &Standard) -> bool {
    let all_mean = |words: &[String], value: bool| {
        words.iter().all(|word| parse_declared_bool(trimmed(word.as_bytes())) == Some(value))
    };
    all_mean(&standard.true_words, true) && all_mean(&standard.false_words, false)
}

/// What `--timezone`, `--dst` and `--timestamp-unit` said when the field was saved.
fn read_time_keys(keys: &mut Keys, kind: Type) -> Result<TimeOptions, String> {
    let zone = keys.text("timezone")?.map(|name| name.parse().map_err(|reason| format!("timezone: {reason}")));
    let dst = keys.text("dst")?.map(|name| name.parse().map_err(|reason| format!("dst: {reason}")));
    let cuts = keys.flag("cutsDigits")? == Some(true);
    let unit = match kind {
        Type::Timestamp { unit, .. } if cuts => Some(unit),
        _ => None,
    };
    Ok(TimeOptions { zone: zone.transpose()?, dst: dst.transpose()?, unit })
}

/// The nulls of which the standard cannot speak.
fn read_null_keys(keys: &mut Keys) -> Result<NullWords, String> {
    let exact = keys.words("missingIfQuoted")?.unwrap_or_default();
    let numbers = keys.words("missingNumbers")?.unwrap_or_default();
    match numbers.iter().find(|text| Number::scan(text.as_bytes(), NumberStyle::STANDARD).is_none()) {
        Some(text) => Err(format!("{} in missingNumbers is not a number", quoted(text))),
        None => Ok(NullWords { exact, numbers }),
    }
}

/// The words of a saved field's `missingValues` that would not be null anyway.
fn added_nulls(words: &[String], declaration: &Declaration) -> Vec<String> {
    let is_implied = |word: &str| match word {
        "" => true,
        "\\N" => !declaration.verbatim,
        _ => declaration.kind.kind() != Kind::Text && is_null_word(word.as_bytes()),
    };
    words.iter().filter(|word| !is_implied(word.trim_matches([' ', '\t']))).cloned().collect()
}

/// The style of a saved field, if it gives one.
fn saved_style(standard: &Standard) -> Result<Option<NumberStyle>, String> {
    if standard.decimal_char.is_none() && standard.group_char.is_none() {
        return Ok(None);
    }
    let group = match standard.group_char.as_deref().unwrap_or_default().chars().collect::<Vec<_>>()[..] {
        [] => Some(0),
        ['\u{2019}'] => Some(b'\''),
        [space] if space.is_whitespace() => Some(b' '),
        [mark] => u8::try_from(mark).ok().filter(u8::is_ascii_punctuation),
        _ => None,
    };
    match (standard.style().mark, group) {
        (mark @ (b'.' | b','), Some(group)) => Ok(Some(NumberStyle { mark, group })),
        _ => Err("decimalChar is . or , and groupChar is another punctuation mark".into()),
    }
}
