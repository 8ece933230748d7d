//! The arguments of the kernels in `cuda/print/`.

use super::*;
use crate::abi::*;

/// A row group, whose cells are numbered row by row.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct PrintedGroup {
    pub group: PagedGroups,
    pub columns: Ptr<PrintedColumn>,
    pub prefixes: Ptr<u8>,
    pub powers: Ptr<Wide>,
    pub column_count: u32,
    pub style: TextStyle,
}

#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct MeasureCells {
    pub printed: PrintedGroup,
    /// For each block, the length of its cells' text.
    pub lengths: Ptr<u64>,
}

#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct PrintCells {
    pub printed: PrintedGroup,
    /// For each block of `MeasureCells`, the offset of its text in the buffer that it goes to.
    pub starts: Ptr<u64>,
    pub out: Ptr<u8>,
    pub first_block: u32,
}
