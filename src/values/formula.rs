//! `="0041"`, which programs write so that a spreadsheet keeps a code's zeros.

use crate::abi::{ColumnRule, RULE_FORMULAS};

/// The text between the quotes. With more quotes inside, as in `="a"&"b"`, the field is no such formula.
#[inline(always)]
pub fn formula_text(field: &[u8]) -> Option<&[u8]> {
    match field {
        [b'=', b'"', text @ .., b'"'] if !text.contains(&b'"') => Some(text),
        _ => None,
    }
}

impl ColumnRule {
    /// The text of a formula, if the field is one and this column reads such.
    #[inline(always)]
    pub fn formula_text<'a>(&self, field: &'a [u8]) -> Option<&'a [u8]> {
        if self.flags & RULE_FORMULAS == 0 { None } else { formula_text(field) }
    }
}
