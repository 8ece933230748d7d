//! Tells why a column's type may not be what the user expects, and which flag helps.

use super::placeholders::is_placeholder;
use super::{Findings, idle_options};
use crate::abi::*;
use crate::detect::{CUTS_EVERY_INPUT, Cell};
use crate::infer::{AmountStyle, Code, FirstMismatch, INPUTS_DIFFER, READ_APART, TypeWarning};
use crate::messages::{column_option, counted, quoted, shortened};
use crate::plan::Plan;
use crate::runtime::JobContext;
use crate::schema::Type;
use crate::values::{CENTURY_START, DateTime, affix_of, trimmed};

const COLUMNS_WARNED_OF: usize = 5;
const FAMILY_NAMES: [&str; FAMILIES] = ["true or false", "numbers", "times", "dates"];
const EITHER_MARK: &str = "⟨decimal_comma⟩, or ⟨thousands=,⟩";

pub enum Advice {
    Warning(String),
    Note(String),
}

/// What there is to say of one column, as the rest of a sentence that starts with its name.
pub fn advice(&Findings { plan, inferred, evidence }: &Findings, index: usize) -> Option<Advice> {
    let column = &plan.columns.all[index];
    if evidence.columns[index].summary.has(TRAIT_FORMULA) {
        let remedy = if column.declaration.is_none() { "; ⟨all_strings⟩ keeps them whole" } else { "" };
        let text = format!("has spreadsheet formulas (=\"...\"), and the text inside each is read{remedy}");
        return Some(Advice::Note(text));
    }
    let warning = inferred.decisions[index].warning.as_ref().filter(|_| column.declaration.is_none())?;
    Some(Explainer { plan, index, name: &column.name }.explain(warning))
}

struct Explainer<'a> {
    plan: &'a Plan,
    index: usize,
    name: &'a str,
}

impl Explainer<'_> {
    /// A sampled value that has a digit and one of some marks. It only illustrates what the whole input has shown.
    fn example(&self, marks: &[u8]) -> String {
        let shows = |text: &&[u8]| text.iter().any(u8::is_ascii_digit) && text.iter().any(|byte| marks.contains(byte));
        self.plan.sample(self.index).map(Cell::text).find(shows).map_or("its values".into(), quoted)
    }

    /// A sampled value that two patterns read.
    fn example_of_both(&self, patterns: [u8; 2]) -> String {
        let all = self.plan.columns.patterns.spellings(Default::default(), false).patterns;
        let shows =
            |text: &&[u8]| patterns.iter().all(|&pattern| DateTime::parse(text, &all[usize::from(pattern)]).is_some());
        self.plan.sample(self.index).map(Cell::text).find(shows).map_or("some of its values".into(), quoted)
    }

    fn typed(&self, kind: impl ToString) -> String {
        column_option("type", self.name, &kind.to_string())
    }

    fn dated(&self, pattern: u8) -> String {
        column_option("date_format", self.name, self.plan.columns.patterns.format(pattern))
    }

    /// A column that is plainly text gets a note, and one that may have been meant otherwise a warning.
    fn explain(&self, warning: &TypeWarning) -> Advice {
        let because = |cause: String, remedy: String| Advice::Note(format!("stays text because of {cause}; {remedy}"));
        let date = || self.example(b"/-. ");
        let (cause, remedy) = match *warning {
            TypeWarning::Mismatch { family, kind, ref first, count } => {
                return Advice::Warning(self.mismatch(family, kind, first, count));
            }
            TypeWarning::Code(ref code, kind) => return Advice::Note(self.code(code, kind)),
            TypeWarning::CompactDates(ref first) => {
                let flag = column_option("date_format", self.name, "%Y%m%d");
                return Advice::Note(format!("is int64; if {} is a date, pass {flag}", quoted(first)));
            }
            TypeWarning::CommaAmongCommas { has_fraction: true } => {
                let remedy = "if it is a decimal comma, pass ⟨decimal_comma⟩";
                return because(format!("the comma in {}", self.example(b",")), remedy.into());
            }
            TypeWarning::CommaAmongCommas { has_fraction: false } => {
                let remedy = "if they are for thousands, pass ⟨thousands=.⟩";
                return because(format!("the points in {}", self.example(b".")), remedy.into());
            }
            TypeWarning::Amounts(ref first, style) => {
                let cause = if affix_of(first.as_bytes()).is_some() { "sign in" } else { "format of" };
                let mark = match style {
                    AmountStyle::Evident => String::new(),
                    AmountStyle::DecimalComma => " ⟨decimal_comma⟩".into(),
                    AmountStyle::Either => format!(" with {EITHER_MARK}"),
                };
                let remedy = format!("to read the numbers, pass {}{mark}", self.typed("float64"));
                return because(format!("the {cause} {}", quoted(first)), remedy);
            }
            TypeWarning::WithWords(ref first) => {
                let remedy = "regexp_extract in an expression can take the number and the word apart";
                return because(format!("the word in {}", quoted(first)), remedy.into());
            }
            TypeWarning::PointOrThousands => (
                format!("the point in {} could be for thousands", self.example(b".")),
                "if it is, pass ⟨thousands=.⟩ and if not, ⟨thousands=,⟩".into(),
            ),
            TypeWarning::NumberStyle => (
                format!("the mark in {} could be decimal or for thousands", self.example(b",")),
                format!("pass {EITHER_MARK}"),
            ),
            TypeWarning::InputsDiffer => (INPUTS_DIFFER.into(), READ_APART.into()),
            TypeWarning::Addresses => (
                format!("{} looks like an IP address", self.example(b".")),
                format!("for numbers, pass {} ⟨thousands=.⟩", self.typed("int64")),
            ),
            TypeWarning::SpacedDigits => {
                (format!("{} could be a code", self.example(b" ")), "for numbers, pass ⟨thousands=space⟩".into())
            }
            TypeWarning::DateOrder(one, other) => (
                format!("{} could be day or month first", self.example_of_both([one, other])),
                format!("pass {} or {}", self.dated(one), self.dated(other)),
            ),
            TypeWarning::ShortYears(patterns) => {
                let patterns = (0..MAX_PATTERNS as u8).filter(|index| patterns >> index & 1 == 1);
                let flags: Vec<_> = patterns.map(|pattern| self.dated(pattern)).collect();
                let order = if flags.len() > 1 { ", and could be day or month first" } else { "" };
                let first = self.plan.options.types.century_start.unwrap_or(CENTURY_START);
                let years = format!("for {first} to {}, or add ⟨century_start=YEAR⟩", first + 99);
                (format!("{} has no century{order}", date()), format!("pass {} {years}", flags.join(" or ")))
            }
            TypeWarning::MixedSpellings { family: FAMILY_NUMBER } => (
                "its numbers have several formats".into(),
                format!("validate with {} to find the odd ones", self.typed("float64")),
            ),
            TypeWarning::MixedSpellings { .. } => (
                "its dates have several formats".into(),
                format!("pass {} for each, in the order to try them", column_option("date_format", self.name, "FMT")),
            ),
            TypeWarning::MixedZones => (
                "only some of its times have a zone".into(),
                format!(
                    "pass ⟨timezone=ZONE⟩ to say where the rest were taken, or {} to take them as UTC",
                    self.typed("timestamptz")
                ),
            ),
            TypeWarning::NanosOutOfRange => (
                "it needs nanoseconds, which only reach from 1677 to 2262".into(),
                "to cut them, pass ⟨timestamp_unit=us⟩".into(),
            ),
        };
        Advice::Warning(format!("stays text, since {cause}; {remedy}"))
    }

    fn code(&self, code: &Code, kind: Type) -> String {
        let cause = match code {
            Code::Versions(shorter) => format!("\"{shorter}\" and \"{shorter}0\" would be one number"),
            Code::Exponents => format!("{} could be a code", self.example(b"eE")),
            Code::Pluses => "every value has a plus, as dialling codes do".into(),
            Code::NoDigits => "no value has a digit".into(),
            Code::TooManyDigits if kind == Type::String => {
                return "stays text, since no type of number holds it".into();
            }
            Code::TooManyDigits => {
                let cause = "neither a float nor a decimal keeps all its digits";
                return format!("stays text, since {cause}; to round them, pass {}", self.typed(kind));
            }
            Code::UnlikelyDates => {
                let cause = "some values are more like codes than dates";
                return format!("stays text, since {cause}; for dates, pass {}", self.typed(kind));
            }
        };
        format!("stays text, since {cause}; for numbers, pass {}", self.typed(kind))
    }

    /// A flag that drops data is offered only for what looks like no data.
    fn mismatch(&self, family: usize, kind: Type, first: &FirstMismatch, count: u64) -> String {
        let has_several_inputs = self.plan.has_several_inputs();
        let text = &self.plan.options.text;
        let value = trimmed(first.value.as_bytes());
        let remedy = if count == 1 && first.may_be_footer {
            let reach = if has_several_inputs { CUTS_EVERY_INPUT } else { "" };
            format!("pass ⟨skip_footer={}⟩{reach} if that row is a footer", text.footer_records() + 1)
        } else if is_placeholder(value) {
            format!("pass {} if it means no value", column_option("null", self.name, &shortened(value)))
        } else if count <= first.heading_rows {
            let rows = first.heading_rows as usize;
            let those = if rows == 1 { "that row holds" } else { "those rows hold" };
            let skip =
                format!("pass ⟨skip_after_header={}⟩ if {those} units or labels", text.records_after_header() + rows);
            match self.plan.sources.all[0].detected.first.line {
                _ if text.records_after_header() > 0 || text.header_rows.is_some() => skip,
                1 => format!("{skip}, or ⟨header_rows={}⟩ if names", rows + 1),
                line => format!("{skip}, or ⟨skip_rows={}⟩ ⟨header_rows={}⟩ if names", line - 1, rows + 1),
            }
        } else {
            format!(
                "pass {} if text is right, or validate with {} to list such values",
                self.typed("string"),
                self.typed(kind)
            )
        };
        let file = if has_several_inputs { format!("{}, ", first.file) } else { String::new() };
        let others = if count > 1 { format!(" and {}", counted(count - 1, "other value")) } else { String::new() };
        let cause = format!("{} ({file}line {}){others}", quoted(&first.value), first.line);
        format!("holds {}, but stays text because of {cause}; {remedy}", FAMILY_NAMES[family])
    }
}

/// One warning and one note at most of the written columns' types, and what the options did or failed to do.
pub fn advise(findings: &Findings, context: &JobContext) {
    let Findings { plan, inferred, evidence } = *findings;
    let (mut warnings, mut notes, mut cuts) = (Vec::new(), Vec::new(), Vec::new());
    for (index, format) in inferred.formats() {
        let name = quoted(&plan.columns.all[index].name);
        match advice(findings, index) {
            Some(Advice::Warning(text)) => warnings.push(format!("column {name} {text}")),
            Some(Advice::Note(text)) => notes.push(format!("column {name} {text}")),
            None => {}
        }
        if let (Type::Timestamp { unit, .. }, cut @ 1..) = (format.kind, evidence.columns[index].summary.cut) {
            cuts.push(format!("cut {} of column {name} to whole {}", counted(cut, "value"), unit.name()));
        }
    }
    idle_options(findings).into_iter().chain(gathered(warnings)).for_each(|warning| context.warn(warning));
    gathered(notes).into_iter().for_each(|note| context.note(note));
    if !cuts.is_empty() {
        context.note(cuts.join("\n  "));
    }
    if let dropped @ 1.. = plan.columns.needed.len() - inferred.output.len() {
        let columns = counted(dropped as u64, "last column");
        context.note(format!("dropped {columns} with no name and no values; ⟨keep_empty⟩ keeps such columns"));
    }
}

fn gathered(mut lines: Vec<String>) -> Option<String> {
    if let Some(more @ 1..) = lines.len().checked_sub(COLUMNS_WARNED_OF) {
        lines.truncate(COLUMNS_WARNED_OF);
        lines.push(format!("and {}; csvgpu schema lists them all", counted(more as u64, "more column")));
    }
    (!lines.is_empty()).then(|| lines.join("\n  "))
}
