//! Writes the text of a batch of spans, and computes its checksums.

use crate::abi::{Span, WINDOW_BYTES};
use crate::engine::gpu::args::*;
use crate::engine::gpu::memory::Ptr;
use crate::engine::gpu::queue::Queue;
use anyhow::Result;

/// Spans of one slab, whose text goes end to end.
#[derive(Default)]
pub struct SpanBatch {
    spans: Vec<PlacedSpan>,
    /// The parts of the text that each get a CRC. None crosses the end of a member.
    parts: Vec<Span>,
    pub text_bytes: usize,
    summed_bytes: usize,
}

impl SpanBatch {
    pub fn add(&mut self, span: BlockSpan) {
        self.spans.push(PlacedSpan { span, text_start: self.text_bytes as u32 });
        self.text_bytes += span.text_bytes as usize;
    }

    /// Cuts the text since the last call into parts, and returns their lengths.
    pub fn cut_parts(&mut self) -> impl Iterator<Item = usize> {
        let first = self.parts.len();
        for start in (self.summed_bytes..self.text_bytes).step_by(SUM_BYTES) {
            self.parts.push(Span { start: start as u32, length: SUM_BYTES.min(self.text_bytes - start) as u32 });
        }
        self.summed_bytes = self.text_bytes;
        self.parts[first..].iter().map(|part| part.length as usize)
    }

    /// Writes the text that follows a window, and returns the CRC of each part. The queue has then finished.
    ///
    /// # Safety
    /// The spans were measured in `input`, and `text` has room for them.
    pub unsafe fn write(
        &self,
        queue: &mut Queue,
        input: DeflateInput,
        window: &[u8],
        text: Ptr<u8>,
    ) -> Result<Vec<u32>> {
        let tiles = self.text_bytes.div_ceil(TILE_SYMBOLS);
        let stretches = self.text_bytes.div_ceil(STRETCH_SYMBOLS);
        let all = queue.filled::<u16>(WINDOW_BYTES + tiles * TILE_SYMBOLS, 0)?;
        let window: Vec<u16> = window.iter().map(|&byte| byte.into()).collect();
        queue.write(&all, WINDOW_BYTES - window.len(), &window)?;
        let symbols = Symbols { all: all.ptr(), text_bytes: self.text_bytes as u32 };
        let spans = queue.upload(&self.spans)?;
        let parts = queue.upload(&self.parts)?;
        let crcs = queue.pool.buffer(parts.len())?;

        let tokens = WriteTokens { input, spans: spans.ptr(), count: spans.len() as u32, symbols };
        // SAFETY: each span writes no more than was measured, at its own position. No match reaches further back than a
        // window, there is a window for each stretch, and each part is inside the text.
        unsafe {
            queue.launch(spans.len().div_ceil(SPANS_PER_BLOCK), tokens)?;
            queue.launch(stretches, CopyMatches { symbols })?;
            for (first, step) in scan_rounds(stretches) {
                let windows = (first..stretches).step_by(2 * step).count();
                let join = JoinWindows { symbols, first: first as u32, step: step as u32 };
                queue.launch(windows * (WINDOW_BYTES / TILE_SYMBOLS), join)?;
            }
            queue.launch(tiles, WriteText { symbols, text })?;
            queue.launch(parts.len(), SumText { text, parts: parts.ptr(), crcs: crcs.ptr() })?;
        }
        let crcs = queue.read_all(&crcs)?;
        queue.finish()?;
        Ok(crcs)
    }
}

/// The rounds of a Brent-Kung scan over `items` items, each as its first item and its step.
fn scan_rounds(items: usize) -> impl Iterator<Item = (usize, usize)> {
    let steps = (0..items.max(1).ilog2()).map(|level| 1 << level);
    let up = steps.clone().map(|step| (2 * step - 1, step));
    up.chain(steps.rev().map(|step| (3 * step - 1, step)))
}
