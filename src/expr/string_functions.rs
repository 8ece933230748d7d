//! The functions of strings.

use super::case::Case;
use super::program::ProgramBuilder;
use super::terms::Term;
use super::tree::ExprError;
use crate::abi::*;
use crate::schema::Type;
use crate::values::{Regex, RegexUse, group_table};

/// Unicode's space separators.
const SPACES: &str = " \u{a0}\u{1680}\u{2000}\u{2001}\u{2002}\u{2003}\u{2004}\u{2005}\u{2006}\u{2007}\u{2008}\u{2009}\u{200a}\u{202f}\u{205f}\u{3000}";
/// More characters than any string has.
const ALL_CHARACTERS: i128 = 1 << 64;

#[derive(Clone, Copy)]
pub enum StringFunction {
    ChangeCase(Case),
    /// Holds the `TRIM_` bits.
    Trim(u32),
    Substring,
    /// Takes a string and a count.
    End(Op),
    SplitPart,
    Replace,
    Concat,
    /// Takes two strings, and returns a bool.
    Test(Op),
    Matches,
    Extract,
}

impl ProgramBuilder {
    /// There are as many terms as the function takes.
    pub(super) fn call_on_strings(
        &mut self,
        function: StringFunction,
        terms: &[Term],
    ) -> Result<(u32, Type), ExprError> {
        let text = || terms[0].string();
        let operand = match function {
            StringFunction::ChangeCase(case) => self.change_case(case, text()?),
            StringFunction::Trim(ends) => {
                let operands = [text()?, terms.get(1).map_or_else(|| Ok(self.text(SPACES)), Term::string)?];
                self.emit_with(Op::Trim, ends, &operands)
            }
            StringFunction::Substring => {
                let count = terms.get(2).map_or_else(|| Ok(self.exact(ALL_CHARACTERS)), Term::integer);
                self.emit(Op::Substring, &[text()?, terms[1].integer()?, count?])
            }
            StringFunction::End(op) => self.emit(op, &[text()?, terms[1].integer()?]),
            StringFunction::SplitPart => self.emit(Op::SplitPart, &[text()?, terms[1].string()?, terms[2].integer()?]),
            StringFunction::Replace => self.emit(Op::Replace, &[text()?, terms[1].string()?, terms[2].string()?]),
            StringFunction::Concat => {
                let empty = self.text("");
                terms.iter().fold(empty, |joined, term| {
                    let as_text = self.as_text(term);
                    let part = self.emit(Op::Coalesce, &[as_text, empty]);
                    if joined == empty { part } else { self.emit(Op::Concat, &[joined, part]) }
                })
            }
            StringFunction::Test(op) => self.emit(op, &[text()?, terms[1].string()?]),
            StringFunction::Matches => {
                let operand = text()?;
                let regex = compiled(&terms[1], terms.get(2), |source| Regex::new(source, RegexUse::Search))?;
                let table = self.program.rules.add_table(&regex.table);
                self.emit_with(Op::Matches, table, &[operand])
            }
            StringFunction::Extract => {
                let operand = text()?;
                let group = terms.get(2).map_or(Ok(0), |group| match group.exactly() {
                    Some((number @ 0..=9, 0)) => Ok(number as usize),
                    _ => Err(ExprError::new(
                        &group.at,
                        "expected a group's number, from 0 to 9",
                        "as in regexp_extract(code, '-(\\d+)', 1)",
                    )),
                })?;
                let table = compiled(&terms[1], terms.get(3), |source| group_table(source, group))?;
                let table = self.program.rules.add_table(&table);
                self.emit_with(Op::Extract, table, &[operand])
            }
        };
        let is_test = matches!(function, StringFunction::Test(_) | StringFunction::Matches);
        Ok((operand, if is_test { Type::Bool } else { Type::String }))
    }

    pub(super) fn like(&mut self, terms: &[Term; 2], mut escape: Option<u8>, any_case: bool) -> Result<u32, ExprError> {
        let mut operands = [terms[0].string()?, terms[1].string()?];
        if any_case {
            // In lower case, a letter that escapes could not be told from its other case.
            if let Some(letter) = escape.filter(u8::is_ascii_alphabetic) {
                let pattern = terms[1].text_literal("s ILIKE '5X%' ESCAPE 'X'")?;
                operands[1] = self.text(&with_backslash_escapes(pattern, letter.into()));
                escape = Some(b'\\');
            }
            operands = operands.map(|operand| self.change_case(Case::Lower, operand));
        }
        Ok(self.emit_with(Op::Like, escape.map_or(u32::MAX, u32::from), &operands))
    }
}

/// The same `LIKE` pattern, with a backslash as its escape.
fn with_backslash_escapes(pattern: &str, escape: char) -> String {
    let mut rewritten = String::new();
    let mut characters = pattern.chars();
    while let Some(character) = characters.next() {
        match character {
            _ if character == escape => rewritten.extend(['\\', characters.next().unwrap_or(escape)]),
            '\\' => rewritten.push_str("\\\\"),
            _ => rewritten.push(character),
        }
    }
    rewritten
}

fn compiled<T>(
    pattern: &Term,
    options: Option<&Term>,
    compile: impl Fn(&str) -> Result<T, String>,
) -> Result<T, ExprError> {
    const EXAMPLE: &str = "regexp_matches(code, '^[a-z]+$', 'i')";
    let mut source = String::new();
    for option in options.map_or(Ok(""), |options| options.text_literal(EXAMPLE))?.chars() {
        source += match option {
            'i' => "(?i)",
            'c' => "(?-i)",
            's' => "(?s)",
            _ => {
                let at = options.map_or(&pattern.at, |options| &options.at);
                return Err(ExprError::new(at, "the options are i, c and s", format!("as in {EXAMPLE}")));
            }
        };
    }
    source += pattern.text_literal(EXAMPLE)?;
    compile(&source).map_err(|reason| {
        let hint = "a pattern takes one step for each byte, so it cannot look ahead, look behind or refer back";
        ExprError::new(&pattern.at, format!("cannot use this pattern: {reason}"), hint)
    })
}
