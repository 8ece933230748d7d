//! What the user says about types.

use super::{TimeOptions, Type};
use crate::abi::{NumberStyle, STYLES};
use std::path::PathBuf;

/// Which columns there are, and what their values mean. A list of columns has commas between its names.
#[derive(Clone, Debug, Default)]
pub struct TypeOptions {
    /// The columns to keep, in order.
    pub select: Option<String>,
    /// The name of a column to add, which has the name of each row's input.
    pub source_column: Option<String>,
    /// Whether folders named `key=value` give no columns.
    pub no_folder_columns: bool,
    /// Declared types, by column. A value that does not fit is an error.
    pub types: Vec<(String, Type)>,
    /// The file of a Table Schema.
    pub schema: Option<PathBuf>,
    /// Whether a schema's field that no input has is a column of nulls.
    pub allow_missing: bool,
    /// Whether it is an error that a schema has a key that is not enforced, or lacks a column.
    pub strict: bool,
    /// Whether every column that is not declared is text.
    pub all_strings: bool,
    /// Words that mean null, each as `TEXT` or `COL=TEXT`.
    pub nulls: Vec<String>,
    /// Whether numbers have a decimal comma.
    pub decimal_comma: bool,
    /// What separates thousands: one of `,.'_` or a space.
    pub thousands: Option<u8>,
    /// Formats of dates in strftime, each as `FMT` or `COL=FMT`. Those of one column are tried in order.
    pub date_format: Vec<String>,
    /// The same for timestamps.
    pub timestamp_format: Vec<String>,
    /// The first of the hundred years that `%y` can stand for. The default is 1969.
    pub century_start: Option<u16>,
    /// How timestamps are stored.
    pub times: TimeOptions,
}

impl TypeOptions {
    /// The number styles to weigh.
    pub(crate) fn styles(&self) -> [NumberStyle; STYLES] {
        let has_comma = self.decimal_comma || self.thousands == Some(b'.');
        let has_point = !has_comma && self.thousands == Some(b',');
        let style = |is_used: bool, mark, group| {
            if is_used { NumberStyle { mark, group: self.thousands.unwrap_or(group) } } else { NumberStyle::default() }
        };
        [style(!has_comma, b'.', b','), style(!has_point, b',', b'.')]
    }
}
