//! Rows in the form in which any one can be reached at once.

use crate::abi::*;
use crate::engine::cpu::column::Slice;
use crate::engine::sorting::{Block, BlockColumn, Held, Layout};
use anyhow::{Result, ensure};

pub struct HostBlock {
    pub block: Block,
    /// For each column.
    pub has_nulls: Vec<bool>,
    /// No row has more text.
    pub most_text: usize,
}

impl HostBlock {
    pub fn new(layout: &Layout, block: Block) -> HostBlock {
        let has_nulls = |&column| block.statuses(column).contains(&(Status::Null as u8));
        let mut text_bytes = vec![0; block.rows];
        for &column in layout.columns.iter().filter(|column| column.storage.kind == Kind::Text) {
            for (row, bytes) in text_bytes.iter_mut().enumerate() {
                *bytes += block.string(column, row).len();
            }
        }
        let most_text = text_bytes.into_iter().max().unwrap_or(0);
        HostBlock { has_nulls: layout.columns.iter().map(has_nulls).collect(), most_text, block }
    }

    /// The columns are the layout's, each in parts.
    pub fn pack(layout: &Layout, rows: usize, columns: &[Vec<Slice>]) -> Result<Block> {
        let capacity = Block::capacity(rows);
        let text_bytes: usize = columns.iter().flatten().map(|part| part.text_bytes()).sum();
        ensure!(
            text_bytes <= u32::MAX as usize,
            "one chunk of the input makes over 4 GiB of text\n  hint: pass a smaller --chunk-size"
        );
        let mut bytes = vec![0; layout.fixed_bytes * capacity + text_bytes];
        let (fixed, text) = bytes.split_at_mut(layout.fixed_bytes * capacity);
        let mut packer = Packer { fixed, text, capacity, text_used: 0 };
        for (parts, &column) in columns.iter().zip(&layout.columns) {
            let mut first_row = 0;
            for &slice in parts {
                packer.put(column, first_row, slice);
                first_row += slice.valid.len();
            }
        }
        Ok(Block { rows, bytes: bytes.into() })
    }
}

impl Held for HostBlock {
    fn rows(&self) -> usize {
        self.block.rows
    }

    fn bytes(&self) -> usize {
        self.block.bytes.len()
    }
}

struct Packer<'a> {
    fixed: &'a mut [u8],
    text: &'a mut [u8],
    capacity: usize,
    text_used: usize,
}

impl Packer<'_> {
    fn put(&mut self, column: BlockColumn, first_row: usize, slice: Slice) {
        let statuses = &mut self.fixed[column.statuses_at * self.capacity + first_row..];
        for (status, &is_valid) in statuses.iter_mut().zip(slice.valid) {
            *status = if is_valid { Status::Valid } else { Status::Null } as u8;
        }
        let width = usize::from(column.storage.width);
        let cells = &mut self.fixed[column.cells_at * self.capacity + first_row * width..][..slice.valid.len() * width];
        if column.storage.kind == Kind::Text {
            for (cell, string) in cells.as_chunks_mut().0.iter_mut().zip(slice.rows()) {
                let string = string.unwrap_or_default();
                let span = Span { start: self.text_used as u32, length: string.len() as u32 };
                self.text[span.range()].copy_from_slice(string);
                self.text_used += string.len();
                *cell = bytemuck::cast::<Span, [u8; 8]>(span);
            }
        } else if cells.len() == slice.values.len() {
            cells.copy_from_slice(slice.values);
        } else {
            for (cell, value) in cells.chunks_exact_mut(width).zip(slice.rows()) {
                cell.copy_from_slice(value.unwrap_or(&[0; 16][..width]));
            }
        }
    }
}
