//! Saved schemas, which are Frictionless Table Schemas.

use super::{Constraints, Declaration, Reading, Type};
use crate::abi::{Kind, NumberStyle};
use crate::dialect::{Dialect, Spaces};
use crate::display::{escaped, quoted};
use crate::values::Patterns;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

/// Raised when an older csvgpu would misread a newer file.
const VERSION: u32 = 1;

#[derive(Debug, Default, Deserialize, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Saved {
    #[serde(default)]
    pub csvgpu_version: u32,
    #[serde(default)]
    pub dialect: SavedDialect,
    pub encoding: Option<String>,
    pub missing_values: Option<Vec<String>>,
    pub fields: Vec<SavedField>,
    #[serde(flatten)]
    others: Map<String, Value>,
}

#[derive(Debug, Default, Deserialize, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct SavedDialect {
    pub delimiter: Option<String>,
    /// Empty for no quoting.
    pub quote_char: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub escape_char: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub comment_char: Option<String>,
    pub skip_initial_space: Option<bool>,
    pub trim: Option<bool>,
    pub header: Option<bool>,
}

#[derive(Debug, Default, Deserialize, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct SavedField {
    pub name: String,
    #[serde(rename = "type")]
    kind: Option<String>,
    arrow_type: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    format: Option<String>,
    /// The spelling of a timestamp's date, which Table Schema cannot give apart from its time's.
    #[serde(skip_serializing_if = "Option::is_none")]
    date_format: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    decimal_char: Option<char>,
    #[serde(skip_serializing_if = "Option::is_none")]
    group_char: Option<char>,
    #[serde(skip_serializing_if = "Option::is_none")]
    bare_number: Option<bool>,
    #[serde(skip_serializing_if = "Option::is_none")]
    verbatim: Option<bool>,
    #[serde(default, skip_serializing_if = "Map::is_empty")]
    constraints: Map<String, Value>,
    /// Why the type may not be what the user expects.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub note: Option<String>,
}

impl Saved {
    pub fn new(
        dialect: &Dialect,
        header: bool,
        encoding: &str,
        null_words: &[String],
        fields: Vec<SavedField>,
    ) -> Self {
        let text = |byte: Option<u8>| byte.map(|byte| char::from(byte).to_string());
        let dialect = SavedDialect {
            delimiter: Some(String::from_utf8_lossy(&dialect.delimiter).into()),
            quote_char: Some(text(dialect.quote).unwrap_or_default()),
            escape_char: text(dialect.escape),
            comment_char: text(dialect.comment),
            skip_initial_space: Some(dialect.spaces != Spaces::Kept),
            trim: Some(dialect.spaces == Spaces::Trimmed),
            header: Some(header),
        };
        let missing_values = Some([&[String::new()], null_words].concat());
        Saved {
            csvgpu_version: VERSION,
            dialect,
            encoding: Some(encoding.to_lowercase()),
            missing_values,
            fields,
            others: Map::new(),
        }
    }

    pub fn parse(json: &[u8]) -> Result<Saved, String> {
        let saved: Saved = serde_json::from_slice(json.strip_prefix("\u{feff}".as_bytes()).unwrap_or(json))
            .map_err(|error| escaped(error.to_string()))?;
        if saved.csvgpu_version > VERSION { Err("it was saved by a newer csvgpu".into()) } else { Ok(saved) }
    }

    /// Adds what cannot be enforced to `unenforced`.
    pub fn declarations(&self, unenforced: &mut Vec<String>) -> Result<Vec<(String, Declaration)>, String> {
        unenforced.extend(
            ["primaryKey", "uniqueKeys", "foreignKeys"]
                .into_iter()
                .filter(|key| self.others.contains_key(*key))
                .map(String::from),
        );
        let declare = |field: &SavedField| match field.declaration(unenforced) {
            Ok(declaration) => Ok((field.name.clone(), declaration)),
            Err(reason) => Err(format!("field {}: {reason}", quoted(&field.name))),
        };
        self.fields.iter().map(declare).collect()
    }
}

impl SavedField {
    pub fn new(name: &str, reading: &Reading, declaration: Option<&Declaration>, patterns: &Patterns) -> Self {
        let kind = match reading.kind.kind() {
            Kind::Text => "string",
            Kind::Bool => "boolean",
            Kind::Signed | Kind::Unsigned => "integer",
            Kind::Float | Kind::Decimal => "number",
            Kind::Date => "date",
            Kind::Time => "time",
            Kind::Timestamp => "datetime",
        };
        let mut field = SavedField {
            name: name.into(),
            kind: Some(kind.into()),
            arrow_type: Some(reading.kind.arrow_name()),
            ..SavedField::default()
        };
        let spelling = patterns.format(reading.pattern).to_owned();
        match reading.kind {
            Type::Date => field.format = Some(spelling),
            _ if reading.kind.is_temporal() && patterns.spells_time(reading.pattern) => field.format = Some(spelling),
            Type::Time => field.format = Some("any".into()),
            Type::Timestamp { .. } => (field.format, field.date_format) = (Some("any".into()), Some(spelling)),
            _ if reading.kind.is_number() => {
                (field.decimal_char, field.group_char) =
                    (Some(reading.style.mark.into()), (reading.style.group != 0).then_some(reading.style.group.into()));
                field.bare_number = reading.affix.map(|_| false);
            }
            _ => {}
        }
        if let Some(Declaration { kind, constraints: limits, verbatim, .. }) = declaration {
            let max_length = if let Type::Varchar(length) = kind {
                Some(limits.max_length.map_or(*length, |most| most.min(*length)))
            } else {
                limits.max_length
            };
            let entries = [
                ("required", limits.required.then_some(true.into())),
                ("minLength", limits.min_length.map(Value::from)),
                ("maxLength", max_length.map(Value::from)),
                ("minimum", limits.minimum.clone().map(Value::from)),
                ("maximum", limits.maximum.clone().map(Value::from)),
                ("enum", (!limits.allowed.is_empty()).then(|| limits.allowed.clone().into())),
            ];
            field.constraints = entries.into_iter().filter_map(|(key, value)| Some((key.into(), value?))).collect();
            field.verbatim = verbatim.then_some(true);
        }
        field
    }

    fn declaration(&self, unenforced: &mut Vec<String>) -> Result<Declaration, String> {
        let mut cannot_enforce = |what: &str| unenforced.push(format!("{} of {}", escaped(what), quoted(&self.name)));
        let stated = match self.kind.as_deref().unwrap_or("string") {
            "string" | "any" => Type::String,
            "boolean" => Type::Bool,
            "integer" | "year" => Type::Int(8),
            "number" => Type::Float(8),
            "date" => Type::Date,
            "time" => Type::Time,
            // In Table Schema, a datetime is in UTC unless it says otherwise.
            "datetime" => Type::Timestamp {
                zoned: self.format.as_ref().is_none_or(|format| {
                    !format.contains('%') || format.to_lowercase().contains("%z") || format.ends_with('Z')
                }),
                nanos: false,
            },
            other => {
                cannot_enforce(&format!("type {other}"));
                Type::String
            }
        };
        let exact = self
            .arrow_type
            .as_ref()
            .map(|name| Type::from_arrow_name(name).ok_or_else(|| format!("unknown arrowType {}", quoted(name))))
            .transpose()?;
        // Someone who edits "type" alone means it.
        let agrees = |exact: &Type| {
            self.kind.is_none()
                || SavedField::new("", &Reading::of(*exact), None, &Patterns::default()).kind == self.kind
        };
        let kind = exact.filter(agrees).unwrap_or(stated);

        let format = self.format.clone().filter(|format| format != "default" && format != "any");
        if let Some(format) = format.as_ref().filter(|_| !kind.is_temporal()) {
            cannot_enforce(&format!("format {format}"));
        }
        let ascii = |c: char| {
            u8::try_from(c).ok().filter(|byte| byte.is_ascii_punctuation()).or(c.is_whitespace().then_some(b' '))
        };
        let style = match (self.decimal_char, self.group_char) {
            (None, None) => None,
            (mark @ (None | Some('.' | ',')), group)
                if group != mark.or(Some('.')) && group.is_none_or(|group| ascii(group).is_some()) =>
            {
                Some(NumberStyle {
                    mark: mark.and_then(ascii).unwrap_or(b'.'),
                    group: group.and_then(ascii).unwrap_or(0),
                })
            }
            _ => return Err("decimalChar is . or , and groupChar is another punctuation mark".into()),
        };
        let constraints = self.read_constraints(kind, cannot_enforce)?;
        Ok(Declaration {
            kind,
            style,
            format: format.or(self.date_format.clone()).filter(|_| kind.is_temporal()),
            constraints,
            verbatim: self.verbatim == Some(true),
        })
    }

    fn read_constraints(&self, kind: Type, mut cannot_enforce: impl FnMut(&str)) -> Result<Constraints, String> {
        let text = |value: &Value| value.as_str().map_or_else(|| value.to_string(), String::from);
        let is_text = kind.kind() == Kind::Text;
        let mut limits = Constraints::default();
        for (key, value) in &self.constraints {
            let wrong = || format!("{} cannot be {}", escaped(key), quoted(text(value)));
            let length = || value.as_u64().map(|length| length.try_into().unwrap_or(u32::MAX)).ok_or_else(wrong);
            match key.as_str() {
                "required" => limits.required = value.as_bool().ok_or_else(wrong)?,
                "minLength" if is_text => limits.min_length = Some(length()?),
                "maxLength" if is_text => limits.max_length = Some(length()?),
                "minimum" if !is_text => limits.minimum = Some(text(value)),
                "maximum" if !is_text => limits.maximum = Some(text(value)),
                "enum" => {
                    limits.allowed = value
                        .as_array()
                        .filter(|values| !values.is_empty())
                        .ok_or_else(wrong)?
                        .iter()
                        .map(text)
                        .collect()
                }
                _ if *value == false => {}
                other => cannot_enforce(other),
            }
        }
        Ok(limits)
    }
}
