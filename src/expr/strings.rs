//! What each operation on text does to one row. `cuda/shape/strings.cuh` mirrors it.

use super::format::{format_value, narrowed, to_exact};
use super::operations::{Cell, first_unknown};
use super::program::Program;
use crate::abi::*;
use crate::values::{CellReader, characters, find_group, matches, starts_character, trimmed};
use memchr::memmem;
use std::ops::Range;

/// The result of the instruction at `place`, which is on text. `None` if it is the string that was written to `made`,
/// which starts empty.
pub fn apply_to_text<'t>(
    (place, instruction): (usize, &Instruction),
    [a, b, c]: [Cell; 3],
    program: &Program,
    text: impl Fn(Cell) -> &'t [u8],
    made: &mut Vec<u8>,
) -> Option<Cell> {
    if let Some(unknown) = first_unknown([a, b, c]) {
        return Some(unknown);
    }
    let error = Cell::error(place);
    let rules = &program.rules;
    let detail = instruction.detail as usize;
    let part = |range: Range<usize>| {
        let (buffer, span) = a.span();
        Cell::text(buffer as u32, Span { start: span.start + range.start as u32, length: range.len() as u32 })
    };
    let length = || i128::from(characters(text(a)));
    Some(match instruction.op {
        Op::Substring => {
            let from = if b.bits < 0 { length() + b.bits } else { b.bits - 1 };
            part(between(text(a), from.min(from + c.bits), from.max(from + c.bits)))
        }
        Op::Left => part(between(text(a), 0, if b.bits < 0 { length() + b.bits } else { b.bits })),
        Op::Right => part(between(text(a), if b.bits < 0 { -b.bits } else { length() - b.bits }, i128::MAX)),
        Op::Trim => part(without(text(a), text(b), instruction.detail)),
        Op::SplitPart => part(split_part(text(a), text(b), c.bits).unwrap_or_default()),
        Op::StartsWith => Cell::exact(text(a).starts_with(text(b))),
        Op::EndsWith => Cell::exact(text(a).ends_with(text(b))),
        Op::Contains => Cell::exact(memmem::find(text(a), text(b)).is_some()),
        Op::Matches => Cell::exact(matches(&rules.tables[detail..], text(a))),
        Op::Extract => part(find_group(&rules.tables[detail..], text(a))),
        Op::OffsetAtInstant => Cell::exact(rules.offset_at_instant(&rules.columns[detail], a.bits as i64)),
        Op::OffsetAtLocal => rules.offset_at(&rules.columns[detail], a.bits as i64).map_or(error, Cell::exact),
        Op::Parse => {
            let rule = &rules.columns[detail];
            let as_cell = |bits| {
                if rule.kind == Kind::Float { Cell::float(f64::from_bits(bits as u64)) } else { Cell::exact(bits) }
            };
            CellReader::new(rules, rule).convert_declared(trimmed(text(a))).map_or(error, as_cell)
        }
        Op::ToExact => to_exact(a.as_float(), detail as u8, b.bits as i32).map_or(error, Cell::exact),
        Op::Narrow => narrowed(a.as_float()).map_or(error, Cell::float),
        op => {
            let most = program.max_string_bytes as usize;
            match op {
                Op::Format => {
                    format_value(&rules.columns[detail], a, b.bits as i32, made).expect("a vector takes any bytes")
                }
                Op::ChangeCase => {
                    let pairs = &rules.tables[b.bits as usize..].as_chunks().0[..c.bits as usize];
                    change_case(text(a), detail as u8, pairs, made);
                }
                Op::Concat => [a, b].into_iter().for_each(|cell| made.extend_from_slice(text(cell))),
                _ => replace(text(a), text(b), text(c), most, made),
            }
            return (made.len() > most).then_some(error);
        }
    })
}

/// Where a character starts, counted from 0, or the nearer end of the text.
fn offset_of(text: &[u8], character: i128) -> usize {
    if character >= text.len() as i128 {
        return text.len();
    }
    let character = character.max(0) as usize;
    if text[..text.len().min(character + 1)].is_ascii() {
        return character;
    }
    (0..text.len()).filter(|&at| starts_character(text[at])).nth(character).unwrap_or(text.len())
}

fn between(text: &[u8], from: i128, to: i128) -> Range<usize> {
    offset_of(text, from)..offset_of(text, to)
}

fn first_character(text: &[u8]) -> &[u8] {
    &text[..text.len().min(text.first().map_or(0, |byte| byte.leading_ones().max(1) as usize))]
}

fn without(text: &[u8], unwanted: &[u8], ends: u32) -> Range<usize> {
    let is_unwanted = |character: &[u8]| match character {
        [byte] => unwanted.contains(byte),
        _ => memmem::find(unwanted, character).is_some(),
    };
    let mut kept = 0..text.len();
    while ends & TRIM_START != 0 && !kept.is_empty() && is_unwanted(first_character(&text[kept.clone()])) {
        kept.start += first_character(&text[kept.clone()]).len();
    }
    while ends & TRIM_END != 0
        && let Some(last) = kept.clone().rfind(|&at| starts_character(text[at]))
        && is_unwanted(&text[last..kept.end])
    {
        kept.end = last;
    }
    kept
}

/// Parts count from 1, or back from -1. With no separator, each character is one.
fn split_part(text: &[u8], separator: &[u8], number: i128) -> Option<Range<usize>> {
    let index = match number {
        0.. => number - 1,
        _ if separator.is_empty() => i128::from(characters(text)) + number,
        _ => memmem::find_iter(text, separator).count() as i128 + 1 + number,
    };
    if separator.is_empty() {
        return Some(between(text, index, index + 1));
    }
    let mut ends = memmem::find_iter(text, separator);
    let start = if index == 0 { 0 } else { ends.nth((index - 1).try_into().ok()?)? + separator.len() };
    Some(start..ends.next().unwrap_or(text.len()))
}

/// Stops once the result is longer than `most`.
fn replace(text: &[u8], old: &[u8], new: &[u8], most: usize, made: &mut Vec<u8>) {
    if old.is_empty() {
        return made.extend_from_slice(text);
    }
    let mut from = 0;
    for at in memmem::find_iter(text, old) {
        if made.len() > most {
            return;
        }
        made.extend_from_slice(&text[from..at]);
        made.extend_from_slice(new);
        from = at + old.len();
    }
    made.extend_from_slice(&text[from..]);
}

fn change_case(text: &[u8], first_letter: u8, pairs: &[[u32; 2]], made: &mut Vec<u8>) {
    let changed = |byte: u8| byte ^ u8::from(byte.wrapping_sub(first_letter) < 26) << 5;
    if text.is_ascii() {
        return made.extend(text.iter().map(|&byte| changed(byte)));
    }
    for character in String::from_utf8_lossy(text).chars() {
        if character.is_ascii() {
            made.push(changed(character as u8));
            continue;
        }
        let found = pairs.binary_search_by_key(&u32::from(character), |&[from, _]| from).ok();
        let character = found.and_then(|index| char::from_u32(pairs[index][1])).unwrap_or(character);
        made.extend_from_slice(character.encode_utf8(&mut [0; 4]).as_bytes());
    }
}
