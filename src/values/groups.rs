//! Finds where a group of a regular expression matches, in one step for each byte. `cuda/primitives/regex.cuh` runs the
//! same tables.
//!
//! A state is a list of the NFA's threads, in order of priority. A move says which thread each new one goes on from, so a
//! run has only to carry one position for each thread.

use super::regex::{MAX_NFA_BYTES, MAX_TABLE_BYTES, RegexUse, parse, too_large};
use crate::abi::*;
use foldhash::{HashMap, HashSet};
use regex_automata::nfa::thompson::{self, NFA, State};
use regex_automata::util::primitives::StateID;
use std::ops::Range;

/// The threads, and a byte of the same kind as the one before them.
type Threads = (Vec<StateID>, Option<u8>);

/// Fails with the reason. Group 0 is the whole match.
pub fn group_table(source: &str, group: usize) -> Result<Vec<u32>, String> {
    let hir = parse(source, RegexUse::Search)?;
    if group > hir.properties().explicit_captures_len() {
        return Err(format!("it has no group {group}"));
    }
    let config = thompson::Config::new().nfa_size_limit(Some(MAX_NFA_BYTES));
    let nfa = thompson::Compiler::new().configure(config).build_from_hir(&hir).map_err(|_| too_large())?;
    table_of(&nfa, group).ok_or_else(too_large)
}

/// `table` starts with a group's. The range is empty if the group is in no match.
pub fn find_group(table: &[u32], text: &[u8]) -> Range<usize> {
    find_bound(table, text, STEP_OPENS)..find_bound(table, text, STEP_CLOSES)
}

fn find_bound(table: &[u32], text: &[u8], bound: u32) -> usize {
    let (mut places, mut next_places) = (&mut [0; MAX_THREADS], &mut [0; MAX_THREADS]);
    let (mut state, mut found) = (table[REGEX_START], 0);
    for (at, class) in (0u32..).zip(text.iter().map(|&byte| usize::from(byte)).chain([REGEX_END_CLASS])) {
        let [next, ending, count, steps @ ..] = &table[table[(state + table[class]) as usize] as usize..] else {
            break;
        };
        let place_after = |step: u32| if step & bound != 0 { at } else { places[(step & STEP_THREAD) as usize] };
        if *ending != NO_STEP {
            found = place_after(*ending);
        }
        if *count == 0 {
            break;
        }
        next_places.iter_mut().zip(&steps[..*count as usize]).for_each(|(place, &step)| *place = place_after(step));
        std::mem::swap(&mut places, &mut next_places);
        state = *next;
    }
    found as usize
}

/// `None` if it would be too large.
fn table_of(nfa: &NFA, group: usize) -> Option<Vec<u32>> {
    let classes = nfa.byte_classes();
    let examples: Vec<Option<u8>> = classes.representatives(..).map(|unit| unit.as_u8()).collect();
    let mut table: Vec<u32> = (0..=u8::MAX).map(|byte| classes.get(byte).into()).collect();
    table.extend([examples.len() as u32 - 1, REGEX_START as u32 + 1]);
    let mut rows: HashMap<Threads, usize> = HashMap::default();
    let mut waiting: Vec<(Threads, usize)> = vec![((vec![nfa.start_unanchored()], None), table.len())];
    table.resize(table.len() + examples.len(), 0);
    while let Some((threads, row)) = waiting.pop() {
        for (class, &byte) in examples.iter().enumerate() {
            let (ending, next) = advance(nfa, group, &threads, byte);
            if next.len() > MAX_THREADS || size_of_val(&table[..]) > MAX_TABLE_BYTES {
                return None;
            }
            let (states, steps): (Vec<_>, Vec<_>) = next.into_iter().unzip();
            let next_row = *rows.entry((states, byte.map(|byte| kind_of(nfa, byte)))).or_insert_with_key(|threads| {
                waiting.push((threads.clone(), table.len()));
                table.resize(table.len() + examples.len(), 0);
                table.len() - examples.len()
            });
            table[row + class] = table.len() as u32;
            table.extend([next_row as u32, ending, steps.len() as u32]);
            table.extend(steps);
        }
    }
    Some(table)
}

/// One byte stands for all that the pattern's assertions cannot tell apart.
fn kind_of(nfa: &NFA, byte: u8) -> u8 {
    match byte {
        _ if nfa.look_set_any().is_empty() => b' ',
        b'\r' | b'\n' => byte,
        _ if byte.is_ascii_alphanumeric() || byte == b'_' => b'a',
        _ => b' ',
    }
}

/// The step that ends a match before a byte, if one does, and the threads that outrank it after that byte.
fn advance(nfa: &NFA, group: usize, (threads, before): &Threads, byte: Option<u8>) -> (u32, Vec<(StateID, u32)>) {
    let around: Vec<u8> = before.iter().copied().chain(byte).collect();
    let mut next: Vec<(StateID, u32)> = Vec::new();
    let mut seen = HashSet::default();
    let mut stack: Vec<(StateID, u32)> = threads.iter().copied().zip(0..threads.len() as u32).rev().collect();
    while let Some((id, step)) = stack.pop() {
        if !seen.insert(id) {
            continue;
        }
        let mut target = None;
        match nfa.state(id) {
            State::Match { .. } => return (step, next),
            State::ByteRange { trans } => target = byte.filter(|&byte| trans.matches_byte(byte)).map(|_| trans.next),
            State::Sparse(ranges) => target = byte.and_then(|byte| ranges.matches_byte(byte)),
            State::Dense(ranges) => target = byte.and_then(|byte| ranges.matches_byte(byte)),
            State::Look { look, next } if nfa.look_matcher().matches(*look, &around, before.iter().len()) => {
                stack.push((*next, step))
            }
            State::Union { alternates } => stack.extend(alternates.iter().rev().map(|&next| (next, step))),
            State::BinaryUnion { alt1, alt2 } => stack.extend([(*alt2, step), (*alt1, step)]),
            State::Capture { next, group_index, slot, .. } if group_index.as_usize() == group => {
                stack.push((*next, step | if slot.as_usize() % 2 == 0 { STEP_OPENS } else { STEP_CLOSES }));
            }
            State::Capture { next, .. } => stack.push((*next, step)),
            State::Look { .. } | State::Fail => {}
        }
        next.extend(target.filter(|target| next.iter().all(|(known, _)| known != target)).map(|target| (target, step)));
    }
    (NO_STEP, next)
}
