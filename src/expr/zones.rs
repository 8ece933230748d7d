//! Converts between instants and the local times of the expressions' zone. With no zone, they are the same.

use super::program::{ErrorCause, ProgramBuilder};
use super::terms::units;
use crate::abi::*;
use crate::schema::{ColumnFormat, Dst, Type, Zone};
use crate::values::DAY_SECONDS;

/// The choices that give the first instant of a day.
pub const START_OF_DAY: u32 = RULE_SKIPPED_LATER | RULE_REPEATED_EARLIER;

pub fn is_zoned(kind: Type) -> bool {
    matches!(kind, Type::Timestamp { zoned: true, .. })
}

fn per_second(kind: Type) -> i128 {
    units(kind) / i128::from(DAY_SECONDS)
}

impl ProgramBuilder {
    /// What the user has chosen for the times that were skipped or repeated. An expression's values have no order.
    pub(super) fn dst_choices(&self) -> u32 {
        self.options.times.dst.filter(|&dst| dst != Dst::InOrder).map_or(0, Dst::flags)
    }

    /// Seconds east of UTC at a timestamp, by one of the two operations that give that.
    pub(super) fn offset(&mut self, op: Op, zone: &Zone, choices: u32, timestamp: u32, kind: Type) -> u32 {
        let mut rule = ColumnFormat::of(kind).rule(0, 0);
        zone.apply(choices, &mut rule, &mut self.program.rules);
        let (rule, seconds) = (self.rule(rule), self.by_constant(Op::DivideDown, timestamp, per_second(kind)));
        let offset = self.emit_with(op, rule, &[seconds]);
        self.set_cause(offset as usize, ErrorCause::LocalTime);
        offset
    }

    /// Adds some seconds to a timestamp, or subtracts them.
    pub(super) fn shift(&mut self, op: Op, timestamp: u32, seconds: u32, kind: Type) -> u32 {
        let amount = self.by_constant(Op::Multiply, seconds, per_second(kind));
        self.emit(op, &[timestamp, amount])
    }

    /// A value as the zone's clocks show it, and the seconds east of UTC that they then are.
    pub(super) fn local_time(&mut self, operand: u32, kind: Type) -> (u32, u32) {
        let Some(zone) = self.options.times.zone.clone().filter(|_| is_zoned(kind)) else {
            return (operand, self.exact(0));
        };
        let offset = self.offset(Op::OffsetAtInstant, &zone, 0, operand, kind);
        (self.shift(Op::Add, operand, offset, kind), offset)
    }

    /// The value of a type that a local time stands for.
    pub(super) fn instant(&mut self, local: u32, kind: Type, choices: u32) -> u32 {
        let Some(zone) = self.options.times.zone.clone().filter(|_| is_zoned(kind)) else { return local };
        let offset = self.offset(Op::OffsetAtLocal, &zone, choices, local, kind);
        self.shift(Op::Subtract, local, offset, kind)
    }

    /// A value of type `own`, which is already in the units of `kind`, as a value of that.
    pub(super) fn rezoned(&mut self, operand: u32, own: Type, kind: Type) -> u32 {
        match own {
            Type::Date => self.instant(operand, kind, START_OF_DAY),
            Type::Timestamp { zoned: false, .. } => self.instant(operand, kind, self.dst_choices()),
            _ => operand,
        }
    }
}
