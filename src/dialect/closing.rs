//! Finds, for every position at once, whether a quoted field that is open there would close properly.
//!
//! The answer depends only on the text that follows, so a state machine finds it by reading
//! backwards. Its state is the set of the grammar's in-quote states from which the field fails.

use super::grammar::{ALL_CLASSES, Grammar, ParserState};
use crate::abi::*;

/// Bit `i` of a backward state stands for the `i`th of these. The kernels test bit 0.
const IN_QUOTES: [ParserState; 4] =
    [ParserState::Quoted, ParserState::QuotedEscape, ParserState::QuoteSeen, ParserState::Closed];

/// The backward state machine of a grammar.
pub struct ClosingAutomaton(pub Automaton);

impl ClosingAutomaton {
    /// The state at the end of the input, where an open field has failed.
    pub const AT_END: u32 = 0b0011;
    /// The state at the end of any other chunk, where an open field may yet close.
    pub const UNDECIDED: u32 = 0;

    pub fn of(grammar: &Grammar) -> Self {
        let mut steps = [[0; STATES]; STATES];
        for class in ALL_CLASSES {
            for (failing_after, failing_before) in steps[class as usize].iter_mut().enumerate() {
                for (bit, state) in IN_QUOTES.into_iter().enumerate() {
                    let step = grammar.step(state as u16, class);
                    let fails = match IN_QUOTES.iter().position(|&next| next as u16 == step & STEP_STATE) {
                        Some(next) => failing_after >> next & 1 == 1,
                        None => step & MARK_TEXT_AFTER_QUOTE != 0,
                    };
                    *failing_before |= u16::from(fails) << bit;
                }
            }
        }
        ClosingAutomaton(Automaton { steps, ..grammar.automaton })
    }
}
