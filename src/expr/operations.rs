//! What each operation does to one row. `cuda/shape/operations.cuh` mirrors it.

use super::random::uniform;
use crate::abi::*;
use crate::values::starts_character;
use std::cmp::Ordering;

/// A `Value` on the host.
#[derive(Clone, Copy, Debug)]
pub struct Cell {
    pub bits: i128,
    pub status: Status,
}

impl From<&Cell> for Value {
    fn from(cell: &Cell) -> Value {
        Value { bits: cell.bits.into(), status: cell.status }
    }
}

impl Cell {
    pub const NULL: Cell = Cell { bits: 0, status: Status::Null };

    pub fn exact(value: impl Into<i128>) -> Cell {
        Cell { bits: value.into(), status: Status::Valid }
    }

    /// Processors differ in the NaNs that they make, so all become the same one.
    pub fn float(value: f64) -> Cell {
        Cell::exact(if value.is_nan() { QUIET_NAN } else { value.to_bits() })
    }

    pub fn text(buffer: u32, span: Span) -> Cell {
        Cell::exact(i128::from(buffer) << 64 | i128::from(span.length) << 32 | i128::from(span.start))
    }

    /// A cell of any kind but text.
    #[inline(always)]
    pub fn load(storage: Storage, cell: &[u8]) -> Cell {
        match (storage.kind, <[u8; 8]>::try_from(cell)) {
            (Kind::Float, Ok(word)) => Cell::float(f64::from_le_bytes(word)),
            (Kind::Float, Err(_)) => Cell::float(bytemuck::pod_read_unaligned::<f32>(cell).into()),
            (Kind::Unsigned, Ok(word)) => Cell::exact(u64::from_le_bytes(word)),
            (_, Ok(word)) => Cell::exact(i64::from_le_bytes(word)),
            _ => Cell::exact(storage.widen(cell)),
        }
    }

    /// A string's buffer, and its position there.
    pub fn span(self) -> (usize, Span) {
        ((self.bits >> 64) as usize, Span { start: self.bits as u32, length: (self.bits >> 32) as u32 })
    }

    pub fn as_float(self) -> f64 {
        f64::from_bits(self.bits as u64)
    }

    /// An overflow or another error, raised by the instruction at index `place`.
    pub fn error(place: usize) -> Cell {
        Cell { bits: place as i128, status: Status::Mismatch }
    }

    pub fn is(self, truth: bool) -> bool {
        self.status == Status::Valid && self.bits == i128::from(truth)
    }
}

/// An integer that compares as SQL's floats do: the zeros are equal, and NaN is the greatest.
pub fn float_key(value: f64) -> i64 {
    let size = value.abs().to_bits() as i64;
    if value.is_nan() {
        QUIET_NAN as i64
    } else if value < 0.0 {
        -size
    } else {
        size
    }
}

/// What a cell of any kind but text is ordered by.
#[inline(always)]
pub fn comparable(storage: Storage, cell: &[u8]) -> i128 {
    let cell = Cell::load(storage, cell);
    if storage.kind == Kind::Float { float_key(cell.as_float()).into() } else { cell.bits }
}

pub fn float_of_key(key: i64) -> f64 {
    f64::from_bits(key.unsigned_abs()).copysign(key as f64)
}

/// The first error among some operands, or else the first null.
#[inline(always)]
pub fn first_unknown(operands: [Cell; 3]) -> Option<Cell> {
    let first_with = |status| operands.into_iter().find(|cell| cell.status == status);
    first_with(Status::Mismatch).or_else(|| first_with(Status::Null))
}

/// The result of the instruction at `place`, which comes before `Load` and is not on text.
#[inline(always)]
pub fn apply<'t>(
    (place, instruction): (usize, &Instruction),
    [a, b, c]: [Cell; 3],
    record: u64,
    constants: &[Cell],
    text: impl Fn(Cell) -> &'t [u8],
) -> Cell {
    let overflow = Cell::error(place);
    let unknown = || first_unknown([a, b, c]);
    let accepts = |order: Ordering| Cell::exact(instruction.detail >> (order as i32 + 1) & 1);
    if (instruction.op as u8) < Op::And as u8 && [a, b, c].iter().any(|cell| cell.status != Status::Valid) {
        return unknown().unwrap_or(a);
    }
    let m = a.bits;
    let n = b.bits;
    let x = a.as_float();
    let y = b.as_float();
    match instruction.op {
        Op::Add => m.checked_add(n).map_or(overflow, Cell::exact),
        Op::Subtract => m.checked_sub(n).map_or(overflow, Cell::exact),
        Op::Multiply => m.checked_mul(n).map_or(overflow, Cell::exact),
        Op::Remainder => m.checked_rem(n).map_or(Cell::NULL, Cell::exact),
        Op::Rescale => Cell::exact(m.saturating_mul(n).max(-i128::MAX)),
        Op::DivideDown => Cell::exact(m.div_euclid(n)),
        Op::DivideToNearest => {
            Cell::exact((m.unsigned_abs().saturating_add(n as u128 / 2) / n as u128) as i128 * m.signum())
        }
        Op::Fit if (n..=c.bits).contains(&m) => a,
        Op::Fit => overflow,
        Op::ToFloat => Cell::float(quotient(m.unsigned_abs(), n as u128).copysign(m.signum() as i8 as f64)),
        Op::FloatAdd => Cell::float(x + y),
        Op::FloatSubtract => Cell::float(x - y),
        Op::FloatMultiply => Cell::float(x * y),
        Op::FloatDivide | Op::FloatRemainder if y == 0.0 => Cell::NULL,
        Op::FloatDivide => Cell::float(x / y),
        Op::FloatRemainder => Cell::float(x % y),
        Op::FloatAbs => Cell::float(x.abs()),
        Op::Round => Cell::float(rounded(x, y, c.as_float())),
        Op::Floor => Cell::float(x.floor()),
        Op::Ceil => Cell::float(x.ceil()),
        Op::Sqrt => Cell::float(x.sqrt()),
        // The system's functions vary between machines, and glibc's cosine is 8 ulp out at its worst argument.
        Op::Exp => Cell::float(libm::exp(x)),
        Op::Ln => Cell::float(libm::log(x)),
        Op::Pow => Cell::float(libm::pow(x, y)),
        Op::Sin => Cell::float(libm::sin(x)),
        Op::Cos => Cell::float(libm::cos(x)),
        Op::Asin => Cell::float(libm::asin(x)),
        Op::Atan2 => Cell::float(libm::atan2(x, y)),
        Op::Compare => accepts(m.cmp(&n)),
        Op::CompareFloats => accepts(float_key(x).cmp(&float_key(y))),
        Op::CompareTexts => accepts(text(a).cmp(text(b))),
        Op::Among => {
            let order =
                |&item: &Cell| if instruction.detail == 1 { text(item).cmp(text(a)) } else { item.bits.cmp(&m) };
            Cell::exact(constants[n as usize..][..c.bits as usize].binary_search_by(order).is_ok())
        }
        Op::Rank => {
            Cell::exact(constants[n as usize..][..c.bits as usize].partition_point(|item| item.bits <= m) as u64)
        }
        Op::Like => Cell::exact(is_like(text(a), text(b), instruction.detail)),
        Op::Length => Cell::exact(crate::values::characters(text(a))),
        Op::Year => Cell::exact(civil(m as i64)[0]),
        Op::Month => Cell::exact(civil(m as i64)[1]),
        Op::Day => Cell::exact(civil(m as i64)[2]),
        Op::Random => Cell::float(uniform(m as u64, record)),
        Op::MonthStart => Cell::exact(month_start(m as i64, n as i64)),
        Op::And | Op::Or => {
            let decisive = instruction.op == Op::Or;
            if a.is(decisive) || b.is(decisive) { Cell::exact(decisive) } else { unknown().unwrap_or(a) }
        }
        Op::IsNull | Op::Choose if a.status == Status::Mismatch => a,
        Op::IsNull => Cell::exact(a.status == Status::Null),
        Op::Choose if a.is(true) => b,
        Op::Choose => c,
        Op::Coalesce if a.status == Status::Null => b,
        Op::Try if a.status == Status::Mismatch && b.status != Status::Mismatch => Cell::NULL,
        Op::Coalesce | Op::Try => a,
        _ => unreachable!("the engines run the others elsewhere"),
    }
}

/// To the nearest multiple of `down` over `up`, one of which is 1. It goes by the float's exact value, as DuckDB does.
fn rounded(value: f64, up: f64, down: f64) -> f64 {
    let scaled = value * up / down;
    // A float this large has no fraction, and scaling it back could only add error.
    if scaled.abs() >= WHOLE_FLOATS {
        return value;
    }
    // Scaling may have moved it onto a half.
    let excess = if up > 1.0 { value.mul_add(up, -scaled) } else { down.mul_add(-scaled, value) };
    let is_under_half = (scaled - scaled.trunc()).abs() == 0.5 && excess * scaled < 0.0;
    (if is_under_half { scaled.trunc() } else { scaled.round() }) * down / up
}

/// The correctly rounded quotient. Both operands are under 2^127.
fn quotient(size: u128, divisor: u128) -> f64 {
    if (size | divisor) >> 53 == 0 {
        return size as u64 as f64 / divisor as u64 as f64;
    }
    // Long division gives over 53 bits, and the last stands for all that follow.
    let size_shift = size.leading_zeros() - 1;
    let divisor_shift = divisor.leading_zeros() - 1;
    let mut rest = size << size_shift;
    let divisor = divisor << divisor_shift;
    let mut bits = 0;
    for _ in 0..64 {
        let goes = rest >= divisor;
        if goes {
            rest -= divisor;
        }
        rest <<= 1;
        bits = bits << 1 | u64::from(goes);
    }
    (bits | u64::from(rest != 0)) as f64 * f64::from_bits(u64::from(1023 - 63 + divisor_shift - size_shift) << 52)
}

/// After a mismatch, only the last `%` need take one more character, so time is at most the product of the lengths.
fn is_like(text: &[u8], pattern: &[u8], escape: u32) -> bool {
    let after_character = |at: usize| (at + 1..text.len()).find(|&at| starts_character(text[at])).unwrap_or(text.len());
    let mut at = 0;
    let mut step = 0;
    let mut retry = None;
    loop {
        let is_escaped = step + 1 < pattern.len() && u32::from(pattern[step]) == escape;
        step += usize::from(is_escaped);
        match (pattern.get(step), text.get(at)) {
            (Some(b'%'), _) if !is_escaped && step + 1 == pattern.len() => return true,
            (Some(b'%'), _) if !is_escaped => {
                step += 1;
                retry = Some((at, step));
            }
            (rest, None) => return rest.is_none(),
            (Some(b'_'), _) if !is_escaped => {
                at = after_character(at);
                step += 1;
            }
            (wanted, found) if wanted == found => {
                at += 1;
                step += 1;
            }
            _ => {
                let Some((from, resume)) = retry else { return false };
                at = after_character(from);
                step = resume;
                retry = Some((at, step));
            }
        }
    }
}

/// The first day of the period of `months` months that contains the given day.
fn month_start(mut days: i64, months: i64) -> i64 {
    loop {
        let [_, month, day] = civil(days);
        if (month - 1) % months == 0 {
            return days - day + 1;
        }
        days -= day;
    }
}

/// The year, month and day for a count of days since 1970. Years are counted from March, in cycles of 400.
pub fn civil(days: i64) -> [i64; 3] {
    let cycle = (days + 719_468).div_euclid(146_097);
    let day = (days + 719_468).rem_euclid(146_097);
    let year = (4 * day + 3) / 146_097 * 100 + (4 * ((4 * day + 3) % 146_097 / 4) + 3) / 1461;
    let in_year = day - (365 * year + year / 4 - year / 100);
    let month = (5 * in_year + 2) / 153;
    [400 * cycle + year + i64::from(month >= 10), (month + 2) % 12 + 1, in_year - (153 * month + 2) / 5 + 1]
}
