//! A column as Arrow buffers.

use crate::abi::Kind;
use crate::engine::ArrowColumn;
use crate::engine::cpu::column::Slice;
use crate::engine::cpu::group::Pieces;
use arrow::buffer::{BooleanBuffer, Buffer, MutableBuffer};

pub fn encode(column: &Pieces) -> ArrowColumn {
    let valid = column.slices().map(|slice| slice.valid).collect::<Vec<_>>().concat();
    let (rows, values) = (valid.len(), column.slices().flat_map(Slice::rows));
    let nulls = rows - column.slices().map(Slice::count).sum::<usize>();
    let buffers = match column.storage.kind {
        Kind::Bool => vec![BooleanBuffer::from_iter(values.map(|cell| cell == Some(&[1]))).into_inner()],
        Kind::Text => {
            let mut text = Vec::with_capacity(column.slices().map(Slice::text_bytes).sum());
            let mut offsets = Vec::with_capacity(rows + 1);
            offsets.push(0);
            values.for_each(|string| {
                text.extend_from_slice(string.unwrap_or_default());
                offsets.push(text.len() as i32);
            });
            vec![Buffer::from_vec(offsets), Buffer::from_vec(text)]
        }
        _ => {
            let width = usize::from(column.storage.width);
            let mut cells = MutableBuffer::with_capacity(rows * width);
            if nulls == 0 {
                column.slices().for_each(|slice| cells.extend_from_slice(slice.values));
            } else {
                values.for_each(|cell| cells.extend_from_slice(cell.unwrap_or(&[0; 16][..width])));
            }
            vec![cells.into()]
        }
    };
    ArrowColumn { nulls, validity: BooleanBuffer::collect_bool(rows, |row| valid[row]).into_inner(), buffers }
}
