//! Packs batches into blocks, whose rows allow random access.

use crate::abi::*;
use crate::engine::cpu::column::ColumnSlice;
use crate::engine::sorting::{Block, BlockColumn, BlockLayout};
use anyhow::{Result, ensure};
use foldhash::HashMap;

pub struct HostBlock {
    pub block: Block,
    /// Whether each column has a null.
    pub has_nulls: Vec<bool>,
    /// The most string bytes in any row.
    pub most_text: usize,
}

impl HostBlock {
    pub fn new(layout: &BlockLayout, block: Block) -> HostBlock {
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

    /// `columns` has the slices of each column in the layout.
    ///
    /// With partition keys, each column is one slice, and the rows of each partition are packed together, in their
    /// order. That is quick while they are in the cache, and they can then be sorted and gathered as runs.
    pub fn pack(layout: &BlockLayout, keys: &[SortKey], rows: usize, columns: &[Vec<ColumnSlice>]) -> Result<Block> {
        let capacity = Block::capacity(rows);
        let text_bytes: usize = columns.iter().flatten().map(|slice| slice.text_bytes()).sum();
        ensure!(
            text_bytes <= u32::MAX as usize,
            crate::error::system("one chunk of the input makes over 4 GiB of text", "pass a smaller ⟨chunk_size⟩")
        );
        let key_columns = keys.iter().map(|key| columns[key.column as usize][0]);
        let places = (!keys.is_empty()).then(|| grouped_places(rows, key_columns));
        let mut bytes = vec![0; layout.fixed_bytes * capacity + text_bytes];
        let (fixed, text) = bytes.split_at_mut(layout.fixed_bytes * capacity);
        let mut packer = Packer { fixed, text, capacity, text_used: 0 };
        for (slices, &column) in columns.iter().zip(&layout.columns) {
            let mut first_row = 0;
            for &slice in slices {
                match &places {
                    Some(places) => packer.scatter(column, places, slice),
                    None => packer.put(column, first_row, slice),
                }
                first_row += slice.valid.len();
            }
        }
        Ok(Block { rows, bytes: bytes.into() })
    }
}

/// Each row's position after a stable grouping by key.
fn grouped_places<'a>(rows: usize, keys: impl Iterator<Item = ColumnSlice<'a>>) -> Vec<u32> {
    let mut groups = vec![0u32; rows];
    let mut numbers = HashMap::default();
    for key in keys {
        numbers.clear();
        for (group, value) in groups.iter_mut().zip(key.rows()) {
            let unused = numbers.len() as u32;
            *group = *numbers.entry((*group, value)).or_insert(unused);
        }
    }
    let mut next = vec![0; numbers.len() + 1];
    for &group in &groups {
        next[group as usize + 1] += 1;
    }
    for group in 1..next.len() {
        next[group] += next[group - 1];
    }
    let place = |group: u32| {
        next[group as usize] += 1;
        next[group as usize] - 1
    };
    groups.into_iter().map(place).collect()
}

struct Packer<'a> {
    fixed: &'a mut [u8],
    text: &'a mut [u8],
    capacity: usize,
    text_used: usize,
}

impl Packer<'_> {
    fn put(&mut self, column: BlockColumn, first_row: usize, slice: ColumnSlice) {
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

    /// Like `put`, with a position for each of the block's rows.
    fn scatter(&mut self, column: BlockColumn, places: &[u32], slice: ColumnSlice) {
        let statuses = &mut self.fixed[column.statuses_at * self.capacity..];
        for (&place, &is_valid) in places.iter().zip(slice.valid) {
            statuses[place as usize] = if is_valid { Status::Valid } else { Status::Null } as u8;
        }
        let cells = &mut self.fixed[column.cells_at * self.capacity..];
        let present =
            places.iter().zip(slice.valid).filter_map(|(&place, &is_valid)| is_valid.then_some(place as usize));
        match column.storage.width {
            _ if column.storage.kind == Kind::Text => {
                let mut spans = vec![Span::default(); places.len()];
                for (place, string) in present.clone().zip(slice.strings()) {
                    spans[place].length = string.length as u32;
                }
                for span in &mut spans {
                    span.start = self.text_used as u32;
                    self.text_used += span.length as usize;
                }
                for (place, string) in present.zip(slice.strings()) {
                    self.text[spans[place].range()].copy_from_slice(string.bytes());
                }
                cells[..size_of_val(&spans[..])].copy_from_slice(bytemuck::cast_slice(&spans));
            }
            1 => scatter_cells::<1>(cells, present, slice.values),
            2 => scatter_cells::<2>(cells, present, slice.values),
            4 => scatter_cells::<4>(cells, present, slice.values),
            8 => scatter_cells::<8>(cells, present, slice.values),
            _ => scatter_cells::<16>(cells, present, slice.values),
        }
    }
}

fn scatter_cells<const WIDTH: usize>(cells: &mut [u8], places: impl Iterator<Item = usize>, values: &[u8]) {
    let (cells, _) = cells.as_chunks_mut::<WIDTH>();
    for (place, value) in places.zip(values.as_chunks().0) {
        cells[place] = *value;
    }
}
