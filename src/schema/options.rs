//! What the user says about types.

use super::Type;
use crate::abi::{NumberStyle, STYLES};
use std::path::PathBuf;

#[derive(Clone, Debug, Default, clap::Args)]
#[command(next_help_heading = "Columns and types")]
pub struct TypeOptions {
    /// Keep only these columns, in this order
    #[arg(long, value_name = "A,B")]
    pub select: Option<String>,
    /// Add a column that names each row's input
    #[arg(long, value_name = "NAME")]
    pub source_column: Option<String>,
    /// Declare a column's type; a value that does not fit is a fault
    #[arg(long = "type", value_name = "COL=TYPE", value_parser = declaration)]
    pub types: Vec<(String, Type)>,
    /// Take types and constraints from a Table Schema, as `schema --format json` prints
    #[arg(long, value_name = "FILE")]
    pub schema: Option<PathBuf>,
    /// Keep each field's text, unless its column's type is declared
    #[arg(long)]
    pub all_strings: bool,
    /// A word that means null in every column
    #[arg(long = "null", value_name = "TEXT", allow_hyphen_values = true)]
    pub nulls: Vec<String>,
    /// Numbers have a decimal comma, as in 12,5
    #[arg(long)]
    pub decimal_comma: bool,
    /// The character between thousands
    #[arg(long, value_name = "C", value_parser = thousands)]
    pub thousands: Option<u8>,
    /// How dates are spelled, in strftime
    #[arg(long, value_name = "[COL=]FMT")]
    pub date_format: Vec<String>,
    /// How timestamps are spelled, in strftime
    #[arg(long, value_name = "[COL=]FMT")]
    pub timestamp_format: Vec<String>,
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

fn declaration(text: &str) -> Result<(String, Type), String> {
    let (column, kind) = text.rsplit_once('=').ok_or("expected COL=TYPE, as in qty=int32")?;
    Ok((column.into(), kind.parse()?))
}

fn thousands(text: &str) -> Result<u8, String> {
    match text {
        "," | "." | " " | "'" | "_" => Ok(text.as_bytes()[0]),
        "\u{2019}" => Ok(b'\''),
        "space" | "\u{a0}" | "\u{202f}" => Ok(b' '),
        _ => Err("expected one of , . ' _ or a space".into()),
    }
}
