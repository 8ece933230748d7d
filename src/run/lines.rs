//! Lines as a pass counts them: from 0, and on through all its inputs and fences.

/// Where each input's data starts, as far as the pass has got.
#[derive(Default)]
pub struct PassLines {
    starts: Vec<Start>,
}

struct Start {
    line: u64,
    input: usize,
    own_line: u64,
}

impl PassLines {
    /// An input's own line is at that line of the pass. Inputs must be added in order.
    pub fn add(&mut self, line: u64, input: usize, own_line: u64) {
        self.starts.push(Start { line, input, own_line });
    }

    /// The input that holds a line of the pass, and its own number for that line.
    pub fn find(&self, line: u64) -> (usize, u64) {
        let start = &self.starts[self.starts.partition_point(|start| start.line <= line) - 1];
        (start.input, start.own_line + (line - start.line))
    }
}
