//! Skips runs of empty lines and comments, far faster than the scanner would.

use super::Grammar;
use crate::abi::{Class, LOOKAHEAD};
use std::ops::Range;

/// Which lines are skipped.
#[derive(Clone, Copy)]
pub struct BlankLineOptions {
    pub empty_lines: bool,
    /// The longest comment, which is 0 for none.
    pub comment_bytes: usize,
}

impl Grammar {
    /// Skips blank lines that start in a range, from its start, and returns the position after them and their count.
    /// It may leave some, and always leaves one that more text could change.
    pub fn skip_blanks(&self, text: &[u8], range: Range<usize>, blanks: BlankLineOptions) -> (usize, u64) {
        let line_end = self.dialect.line_end;
        let mut at = range.start;
        let mut lines = 0;
        while at < range.end && at + LOOKAHEAD <= text.len() {
            let length = match self.class_at(&text[at..]) {
                Class::Cr | Class::Lf if blanks.empty_lines => {
                    let (bytes, count) = line_end.run_at_start(&text[at..range.end.min(text.len())]);
                    if count > 0 {
                        at += bytes;
                        lines += count as u64;
                        continue;
                    }
                    Some(0)
                }
                Class::Comment => {
                    let rest = &text[at..];
                    line_end.places(&rest[..rest.len().min(blanks.comment_bytes)]).next()
                }
                _ => None,
            };
            let Some(length) = length.filter(|length| at + length + LOOKAHEAD <= text.len()) else { break };
            at = line_end.after(text, at + length);
            lines += 1;
        }
        (at, lines)
    }
}
