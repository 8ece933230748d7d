//! A column as Arrow buffers.

use crate::abi::Kind;
use crate::cpu::column::Slice;
use crate::engine::ArrowColumn;
use arrow::buffer::{BooleanBuffer, Buffer, MutableBuffer};

pub fn encode(column: Slice) -> ArrowColumn {
    let rows = column.valid.len();
    let nulls = rows - column.count();
    let buffers = match column.storage.kind {
        Kind::Bool => {
            vec![BooleanBuffer::from_iter(by_row(column, column.cells()).map(|cell| cell == [1])).into_inner()]
        }
        Kind::Text => {
            let (mut offsets, mut text) = (Vec::with_capacity(rows + 1), Vec::with_capacity(column.values.len()));
            offsets.push(0);
            for string in by_row(column, column.strings()) {
                text.extend_from_slice(string);
                offsets.push(text.len() as i32);
            }
            vec![Buffer::from_vec(offsets), Buffer::from_vec(text)]
        }
        _ if nulls == 0 => vec![Buffer::from_slice_ref(column.values)],
        _ => {
            let width = usize::from(column.storage.width);
            let mut cells = MutableBuffer::from_len_zeroed(rows * width);
            cells
                .chunks_exact_mut(width)
                .zip(by_row(column, column.cells()))
                .for_each(|(cell, value)| cell[..value.len()].copy_from_slice(value));
            vec![cells.into()]
        }
    };
    ArrowColumn { nulls, validity: BooleanBuffer::from(column.valid).into_inner(), buffers }
}

/// Each row's value, with nothing for a null.
fn by_row<'a>(column: Slice<'a>, mut values: impl Iterator<Item = &'a [u8]>) -> impl Iterator<Item = &'a [u8]> {
    column.valid.iter().map(move |&valid| if valid { values.next().unwrap_or_default() } else { &[] })
}
