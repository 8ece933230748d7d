//! A row group as text. The kernels are in `cuda/print/`.

use crate::abi::*;
use crate::engine::TextLayout;
use crate::engine::gpu::args::*;
use crate::engine::gpu::memory::Buffer;
use crate::engine::gpu::queue::Queue;
use crate::engine::gpu::rules::POWERS;
use anyhow::Result;
use bytes::Bytes;

/// The text that is on the device at a time, unless one block's cells have more.
const PIECE_BYTES: u64 = 16 << 20;

pub struct Printer {
    style: TextStyle,
    columns: Buffer<PrintedColumn>,
    prefixes: Buffer<u8>,
    powers: Buffer<Wide>,
}

/// Consecutive blocks whose text goes to one buffer.
#[derive(Default)]
struct Piece {
    first_block: usize,
    blocks: usize,
    bytes: u64,
}

impl Printer {
    pub fn upload(queue: &mut Queue, layout: &TextLayout) -> Result<Printer> {
        Ok(Printer {
            style: layout.style,
            columns: queue.upload(&layout.columns)?,
            prefixes: queue.upload(&layout.prefixes)?,
            powers: queue.upload(&POWERS)?,
        })
    }

    /// Each piece ends between two cells.
    pub fn print(&self, queue: &mut Queue, group: PagedGroups) -> Result<Vec<Bytes>> {
        let (columns, prefixes, powers) = (self.columns.ptr(), self.prefixes.ptr(), self.powers.ptr());
        let column_count = self.columns.len() as u32;
        let printed = PrintedGroup { group, columns, prefixes, powers, column_count, style: self.style };
        let lengths = queue.pool.buffer((group.table.rows as usize * self.columns.len()).div_ceil(BLOCK))?;
        // SAFETY: there is a length for each block, and the group has the layout's columns.
        unsafe { queue.launch(lengths.len(), MeasureCells { printed, lengths: lengths.ptr() }) }?;
        let (pieces, starts) = cut_pieces(&queue.read_all(&lengths)?);
        let starts = queue.upload(&starts)?;

        let print = |piece: Piece| {
            let out = queue.pool.buffer(piece.bytes as usize)?;
            let first_block = piece.first_block as u32;
            let cells = PrintCells { printed, starts: starts.ptr(), out: out.ptr(), first_block };
            // SAFETY: each block writes as much as it measured, from its own start.
            unsafe { queue.launch(piece.blocks, cells) }?;
            Ok(Bytes::from_owner(queue.download(&out)?))
        };
        pieces.into_iter().map(print).collect()
    }
}

/// Also gives each block's offset in its piece.
fn cut_pieces(lengths: &[u64]) -> (Vec<Piece>, Vec<u64>) {
    let (mut pieces, mut starts) = (Vec::new(), Vec::with_capacity(lengths.len()));
    let mut open = Piece::default();
    for (block, &length) in lengths.iter().enumerate() {
        if open.blocks > 0 && open.bytes + length > PIECE_BYTES {
            pieces.push(std::mem::replace(&mut open, Piece { first_block: block, ..Piece::default() }));
        }
        starts.push(open.bytes);
        open.blocks += 1;
        open.bytes += length;
    }
    pieces.push(open);
    (pieces, starts)
}
