//! A field's `constraints` and `categories`.

use super::keys::{Keys, without_label};
use crate::abi::Kind;
use crate::messages::quoted;
use crate::schema::{Constraints, Standard, Type};
use crate::values::{Regex, RegexUse};
use serde_json::{Map, Value};

/// Adds the constraints that are not enforced to `ignored`.
pub fn read(
    field: &mut Keys,
    kind: Type,
    standard: Option<&Standard>,
    ignored: &mut Vec<String>,
) -> Result<Constraints, String> {
    let text = |value: Value| match (value, standard) {
        (Value::String(text), Some(standard)) if kind.is_number() => with_standard_marks(&text, standard),
        (Value::String(text), _) => text,
        (other, _) => other.to_string(),
    };
    let values = |keys: &mut Keys, key: &str| match keys.list(key)? {
        Some(items) if items.is_empty() => Err(format!("{key} cannot be empty")),
        items => Ok(items.unwrap_or_default().into_iter().map(without_label).map(text).collect::<Vec<_>>()),
    };
    let mut keys = field.object("constraints")?.unwrap_or_default();
    let mut limits = Constraints { required: keys.flag("required")? == Some(true), ..Constraints::default() };
    limits.unique = keys.flag("unique")? == Some(true);
    if kind.kind() == Kind::Text {
        let regex = |source: String| {
            Regex::new(&source, RegexUse::Whole)
                .map_err(|reason| format!("cannot use the pattern {}: {reason}", quoted(&source)))
        };
        limits.pattern = keys.text("pattern")?.map(regex).transpose()?;
        let length = |count: u64| u32::try_from(count).unwrap_or(u32::MAX);
        limits.min_length = keys.count("minLength")?.map(length);
        limits.max_length = keys.count("maxLength")?.map(length);
    } else {
        limits.minimum = keys.take("minimum").map(text);
        limits.maximum = keys.take("maximum").map(text);
    }
    limits.allowed = values(&mut keys, "enum")?;
    let categories = values(field, "categories")?;
    if limits.allowed.is_empty() {
        limits.allowed = categories;
    } else if !categories.is_empty() {
        let categories: foldhash::HashSet<_> = categories.iter().collect();
        if !limits.allowed.iter().all(|value| categories.contains(value)) {
            return Err("enum has a value that is not among the categories".into());
        }
    }
    ignored.extend(keys.rest(&[]));
    Ok(limits)
}

/// A number that is given as text is spelled as its field's values are.
fn with_standard_marks(text: &str, standard: &Standard) -> String {
    let ungrouped = text.replace(standard.group_char.as_deref().unwrap_or_default(), "");
    ungrouped.replace(char::from(standard.style().mark), ".")
}

/// `mark` is the decimal mark of a column of numbers.
pub fn write(limits: &Constraints, kind: Type, mark: Option<char>) -> Map<String, Value> {
    let spelled = |text: &String| match mark {
        Some(mark) if text.parse::<f64>().is_ok() => Value::from(text.replace('.', &mark.to_string())),
        _ => Value::from(text.as_str()),
    };
    let max_length = match kind {
        Type::Varchar(length) => Some(limits.max_length.map_or(length, |most| most.min(length))),
        _ => limits.max_length,
    };
    let entries = [
        ("required", limits.required.then_some(true.into())),
        ("unique", limits.unique.then_some(true.into())),
        ("pattern", limits.pattern.as_ref().map(|regex| regex.source.as_str().into())),
        ("minLength", limits.min_length.map(Value::from)),
        ("maxLength", max_length.map(Value::from)),
        ("minimum", limits.minimum.as_ref().map(spelled)),
        ("maximum", limits.maximum.as_ref().map(spelled)),
        ("enum", (!limits.allowed.is_empty()).then(|| limits.allowed.iter().map(spelled).collect())),
    ];
    entries.into_iter().filter_map(|(key, value)| Some((key.into(), value?))).collect()
}
