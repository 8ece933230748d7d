//! What the user says about types.

use super::{TimeOptions, TimestampUnit, Type};
use crate::abi::{NumberStyle, STYLES};
use std::path::PathBuf;

#[derive(Clone, Debug, Default)]
pub struct TypeOptions {
    /// The columns to keep, between commas.
    pub select: Option<String>,
    pub source_column: Option<String>,
    pub types: Vec<(String, Type)>,
    pub schema: Option<PathBuf>,
    /// A schema's field that no input has is a column of nulls.
    pub allow_missing: bool,
    /// A schema's key that is not honoured is an error, and so is a column that the schema lacks.
    pub strict: bool,
    /// The schema itself makes such a column an error.
    pub forbids_other_columns: bool,
    /// The saved schema's.
    pub keys: super::saved::TableKeys,
    /// If the rows are added to one.
    pub dataset: Option<super::DatasetSchema>,
    pub all_strings: bool,
    /// Each is `TEXT` or `COL=TEXT`.
    pub nulls: Vec<String>,
    /// A saved schema's null words, which match only by their text.
    pub exact_nulls: Vec<String>,
    pub decimal_comma: bool,
    pub thousands: Option<u8>,
    /// Each is `FMT` or `COL=FMT`.
    pub date_format: Vec<String>,
    pub timestamp_format: Vec<String>,
    pub times: TimeOptions,
}

impl TypeOptions {
    /// The number styles to weigh. Where commas part the fields, they are decimal marks only by flag.
    pub fn styles(&self, is_comma_delimited: bool) -> [NumberStyle; STYLES] {
        let has_comma = self.decimal_comma || self.thousands == Some(b'.');
        let has_point = !has_comma && (is_comma_delimited || self.thousands == Some(b','));
        let style = |is_used: bool, mark, group| {
            if is_used { NumberStyle { mark, group: self.thousands.unwrap_or(group) } } else { NumberStyle::default() }
        };
        [style(!has_comma, b'.', b','), style(!has_point, b',', b'.')]
    }
}

pub fn parse_declaration(text: &str) -> Result<(String, Type), String> {
    let (column, kind) = text.rsplit_once('=').ok_or("expected COL=TYPE, as in qty=int32")?;
    Ok((column.into(), kind.parse()?))
}

pub fn parse_timestamp_unit(text: &str) -> Result<TimestampUnit, String> {
    let units = [TimestampUnit::Millis, TimestampUnit::Micros];
    units.into_iter().find(|unit| unit.name() == text).ok_or("expected ms or us".into())
}

pub fn parse_thousands(text: &str) -> Result<u8, String> {
    match text {
        "," | "." | " " | "'" | "_" => Ok(text.as_bytes()[0]),
        "\u{2019}" => Ok(b'\''),
        "space" | "\u{a0}" | "\u{202f}" => Ok(b' '),
        _ => Err("expected one of , . ' _ or a space".into()),
    }
}
