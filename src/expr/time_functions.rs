//! The functions of dates and times.

use super::program::ProgramBuilder;
use super::terms::{INT, Term, units};
use super::tree::ExprError;
use crate::abi::*;
use crate::schema::{TimestampUnit, Type};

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
        match function {
            TimeFunction::Civil(op) => {
                expect_dated(&term)?;
                let days = self.by_constant(Op::DivideDown, term.operand, day);
                Ok((self.emit(op, &[days]), INT))
            }
            TimeFunction::Clock { per_day, per_larger } => {
                term.expect("a time or timestamp", Type::is_temporal)?;
                let since_midnight = self.past_multiple(term.operand, day);
                let count = self.by_constant(Op::DivideDown, since_midnight, (day / per_day).max(1));
                Ok((self.by_constant(Op::Remainder, count, per_larger), INT))
            }
            TimeFunction::Truncate => {
                let period = period_of(&terms[0])?;
                expect_dated(&term)?;
                let of_dates = Type::Timestamp { zoned: false, unit: TimestampUnit::Micros };
                let kind = term.kind.filter(|&kind| kind != Type::Date).unwrap_or(of_dates);
                let datetime = self.cast(&term, kind);
                let start = self.start_of(period, datetime, units(kind));
                Ok((self.fitted(start, Some(kind), &term.at).operand, kind))
            }
        }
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
