//! The functions of dates and times.

use super::program::{ErrorCause, ProgramBuilder};
use super::terms::{INT, Term, units};
use super::tree::ExprError;
use super::zones::START_OF_DAY;
use crate::abi::*;
use crate::schema::{ColumnFormat, TimestampUnit, Type};
use crate::values::CENTURY_START;

/// 1970 began three days after a Monday.
const DAYS_SINCE_MONDAY: i128 = 3;

#[derive(Clone, Copy)]
pub enum TimeFunction {
    Civil(Op),
    /// A clock field, with its count in a day and in the next larger field.
    Clock {
        per_day: i128,
        per_larger: i128,
    },
    Truncate,
    /// `strptime`, or with `is_try` the form that makes a null of an error.
    Parse {
        is_try: bool,
    },
}

#[derive(Clone, Copy)]
enum Period {
    Months(i128),
    Week,
    /// Holds the number of such periods in a day.
    OfDay(i128),
}

const PERIODS: [(&str, Period); 9] = [
    ("year", Period::Months(12)),
    ("quarter", Period::Months(3)),
    ("month", Period::Months(1)),
    ("week", Period::Week),
    ("day", Period::OfDay(1)),
    ("hour", Period::OfDay(24)),
    ("minute", Period::OfDay(1440)),
    ("second", Period::OfDay(86_400)),
    ("millisecond", Period::OfDay(86_400_000)),
];

fn expect_dated(term: &Term) -> Result<(), ExprError> {
    term.expect("a date or timestamp", |kind| kind.is_temporal() && kind != Type::Time)
}

impl ProgramBuilder {
    /// There are as many terms as the function takes.
    pub(super) fn call_on_times(&mut self, function: TimeFunction, terms: &[Term]) -> Result<(u32, Type), ExprError> {
        let term = terms[terms.len() - 1].typed();
        let day = term.kind.map_or(1, units);
        let (local, _) = self.local_time(term.operand, term.kind.unwrap_or(INT));
        match function {
            TimeFunction::Parse { is_try } => self.strptime(&terms[0], &terms[1], is_try),
            TimeFunction::Civil(op) => {
                expect_dated(&term)?;
                let days = self.by_constant(Op::DivideDown, local, day);
                Ok((self.emit(op, &[days]), INT))
            }
            TimeFunction::Clock { per_day, per_larger } => {
                term.expect("a time or timestamp", Type::is_temporal)?;
                let since_midnight = self.past_multiple(local, day);
                let count = self.by_constant(Op::DivideDown, since_midnight, (day / per_day).max(1));
                Ok((self.by_constant(Op::Remainder, count, per_larger), INT))
            }
            TimeFunction::Truncate => {
                let period = period_of(&terms[0])?;
                expect_dated(&term)?;
                let of_dates = Type::Timestamp { zoned: false, unit: TimestampUnit::Micros };
                let kind = term.kind.filter(|&kind| kind != Type::Date).unwrap_or(of_dates);
                let datetime = self.cast(&term, kind);
                let (local, offset) = self.local_time(datetime, kind);
                let start = self.start_of(period, local, units(kind));
                // The two passes of a repeated hour stay apart.
                let start = match period {
                    Period::OfDay(2..) => self.shift(Op::Subtract, start, offset, kind),
                    _ => self.instant(start, kind, START_OF_DAY),
                };
                Ok((self.fitted(start, Some(kind), &term.at).operand, kind))
            }
        }
    }

    /// As in DuckDB, it gives a timestamp, which has a zone if the format has; and a format with no year is of 1900.
    fn strptime(&mut self, text: &Term, format: &Term, is_try: bool) -> Result<(u32, Type), ExprError> {
        const EXAMPLE: &str = "strptime(day, '%d/%m/%Y')";
        let century_start = self.options.century_start.unwrap_or(CENTURY_START);
        let refusal = |reason| {
            ExprError::new(&format.at, format!("cannot use this format: {reason}"), format!("as in {EXAMPLE}"))
        };
        let (mut text, format) = (text.string()?, format.text_literal(EXAMPLE)?);
        let (pattern, has_year) = self.patterns.add_strict(format, century_start).map_err(refusal)?;
        if !has_year {
            let operands = [self.text("1900 "), text];
            text = self.emit(Op::Concat, &operands);
        }
        let zoned = self.patterns.with(OP_ZONE) >> pattern & 1 == 1;
        let kind = Type::Timestamp { zoned, unit: TimestampUnit::Micros };
        let rule = ColumnFormat { pattern, ..ColumnFormat::of(kind) }.rule(0, 0);
        let rule = self.rule(ColumnRule { flags: rule.flags | RULE_DECLARED, ..rule });
        let parsed = self.emit_with(Op::Parse, rule, &[text]);
        self.set_cause(parsed as usize, ErrorCause::Format);
        Ok((if is_try { self.emit(Op::Try, &[parsed, text]) } else { parsed }, kind))
    }

    /// `day` is the number of the timestamp's units in a day.
    fn start_of(&mut self, period: Period, datetime: u32, day: i128) -> u32 {
        let step = if let Period::OfDay(count) = period { day / count } else { day };
        let steps = self.by_constant(Op::DivideDown, datetime, step);
        let first = match period {
            Period::Months(months) => {
                let months = self.exact(months);
                self.emit(Op::MonthStart, &[steps, months])
            }
            Period::Week => {
                let since_monday = self.by_constant(Op::Add, steps, DAYS_SINCE_MONDAY);
                let weekday = self.past_multiple(since_monday, 7);
                self.emit(Op::Subtract, &[steps, weekday])
            }
            Period::OfDay(_) => steps,
        };
        self.by_constant(Op::Multiply, first, step)
    }
}

fn period_of(term: &Term) -> Result<Period, ExprError> {
    let name = term.text_literal("date_trunc('month', pickup)")?.to_lowercase();
    let found = PERIODS.into_iter().find(|(own, _)| *own == name.strip_suffix('s').unwrap_or(&name));
    let Some((_, period)) = found else {
        let hint = format!("the periods are {}", PERIODS.map(|(name, _)| name).join(", "));
        return Err(ExprError::new(&term.at, "there is no such period", hint));
    };
    Ok(period)
}
