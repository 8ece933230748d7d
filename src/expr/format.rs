//! Values as text, and floats as decimal digits. `cuda/shape/format.cuh` mirrors it.

use super::operations::{Cell, civil};
use crate::abi::*;
use std::io::{self, Write};

const SECONDS_PER_DAY: i128 = crate::values::DAY_SECONDS as i128;
/// 2 to the power of 127.
const PAST_EXACT: f64 = i128::MAX as f64;

/// The shortest digits that round-trip the magnitude of a finite float of `width` bytes, and their power of ten.
fn shortest(value: f64, width: u8) -> (u64, i32) {
    let mut buffer = ryu::Buffer::new();
    let text = if width == 4 { buffer.format_finite(value.abs() as f32) } else { buffer.format_finite(value.abs()) };
    let (mantissa, exponent) = text.split_once('e').unwrap_or((text, "0"));
    let places = mantissa.split_once('.').map_or(0, |(_, fraction)| fraction.len() as i32);
    let mut digits =
        mantissa.bytes().filter(u8::is_ascii_digit).fold(0, |sum, digit| 10 * sum + u64::from(digit - b'0'));
    let mut exponent = exponent.parse::<i32>().expect("an exponent is an integer") - places;
    if digits == 0 {
        return (0, 0);
    }
    while digits % 10 == 0 {
        digits /= 10;
        exponent += 1;
    }
    (digits, exponent)
}

/// A float as a decimal with `places` fractional digits, if that loses none of its shortest digits.
pub fn to_exact(value: f64, width: u8, places: i32) -> Option<i128> {
    let size = value.abs();
    if size.is_nan() || size >= PAST_EXACT {
        return None;
    }
    let (digits, exponent) = if size.floor() == size {
        (size as i128, 0)
    } else {
        let (digits, exponent) = shortest(size, width);
        (digits.into(), exponent)
    };
    let exact = digits.checked_mul(10i128.checked_pow((exponent + places).try_into().ok()?)?)?;
    Some(if value < 0.0 { -exact } else { exact })
}

/// The float32 that is the value, or has its shortest digits.
pub fn narrowed(value: f64) -> Option<f64> {
    let narrow = f64::from(value as f32);
    let is_same =
        value.is_nan() || narrow == value || (narrow.is_finite() && shortest(narrow, 4) == shortest(value, 8));
    is_same.then_some(narrow)
}

/// A timestamp with a zone is a local time, `offset` seconds east of UTC.
pub fn format_value(rule: &ColumnRule, cell: Cell, offset: i32, out: &mut Vec<u8>) -> io::Result<()> {
    match rule.kind {
        Kind::Bool => write!(out, "{}", cell.bits != 0),
        Kind::Float => format_float(cell.as_float(), rule.width, out),
        Kind::Date => format_date(cell.bits, out),
        Kind::Time => format_clock(cell.bits, 1_000_000, out),
        Kind::Timestamp => {
            let per_second = i128::from(rule.units_per_second());
            format_date(cell.bits.div_euclid(per_second * SECONDS_PER_DAY), out)?;
            out.push(b' ');
            format_clock(cell.bits.rem_euclid(per_second * SECONDS_PER_DAY), per_second, out)?;
            if rule.flags & RULE_ZONED != 0 { format_offset(offset, out) } else { Ok(()) }
        }
        _ => {
            out.extend((cell.bits < 0).then_some(b'-'));
            format_decimal(cell.bits.unsigned_abs(), rule.scale.into(), out)
        }
    }
}

fn format_offset(offset: i32, out: &mut Vec<u8>) -> io::Result<()> {
    let seconds = offset.unsigned_abs();
    write!(out, "{}{:02}", if offset < 0 { '-' } else { '+' }, seconds / 3600)?;
    if !seconds.is_multiple_of(3600) {
        write!(out, ":{:02}", seconds / 60 % 60)?;
    }
    if !seconds.is_multiple_of(60) {
        write!(out, ":{:02}", seconds % 60)?;
    }
    Ok(())
}

fn format_decimal(digits: u128, places: u32, out: &mut Vec<u8>) -> io::Result<()> {
    write!(out, "{digits:0width$}", width = places as usize + 1)?;
    if places > 0 {
        out.insert(out.len() - places as usize, b'.');
    }
    Ok(())
}

fn format_float(value: f64, width: u8, out: &mut Vec<u8>) -> io::Result<()> {
    out.extend(value.is_sign_negative().then_some(b'-'));
    if !value.is_finite() {
        return out.write_all(if value.is_nan() { b"nan" } else { b"inf" });
    }
    let (digits, exponent) = shortest(value, width);
    let places = digits.checked_ilog10().unwrap_or(0);
    let leading = exponent + places as i32;
    if !(LEAST_PLAIN_EXPONENT..=GREATEST_PLAIN_EXPONENT).contains(&leading) {
        format_decimal(digits.into(), places, out)?;
        write!(out, "e{leading:+03}")
    } else if exponent < 0 {
        format_decimal(digits.into(), exponent.unsigned_abs(), out)
    } else {
        format_decimal(u128::from(digits) * 10u128.pow(exponent as u32 + 1), 1, out)
    }
}

fn format_date(days: i128, out: &mut Vec<u8>) -> io::Result<()> {
    let [year, month, day] = civil(days as i64);
    write!(out, "{year:04}-{month:02}-{day:02}")
}

fn format_clock(since_midnight: i128, per_second: i128, out: &mut Vec<u8>) -> io::Result<()> {
    let seconds = since_midnight / per_second;
    write!(out, "{:02}:{:02}:{:02}", seconds / 3600, seconds / 60 % 60, seconds % 60)?;
    let fraction = since_midnight % per_second;
    if fraction > 0 {
        write!(out, ".{fraction:0width$}", width = per_second.ilog10() as usize)?;
        while out.pop_if(|digit| *digit == b'0').is_some() {}
    }
    Ok(())
}
