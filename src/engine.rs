//! What the pipeline asks of an engine, and what it gets back.

use crate::abi::*;
use crate::dialect::Grammar;
use crate::fault::{Extent, Position};
use crate::pages::ColumnPages;
use crate::values::Rules;
use anyhow::{Result, anyhow};
use arrow::buffer::Buffer;
use crossbeam_channel::{Receiver, Sender};

/// A row group ends before the row that would take its Arrow data past this.
pub const GROUP_BYTES: usize = 64 << 20;

pub trait Engine {
    /// For the closing line.
    fn name(&self) -> String;

    /// How many row groups must be under way, between it and the sink, to keep it busy.
    fn groups_in_flight(&self) -> usize;

    /// Reads the job's inputs in order, telling `observe` of each chunk before its rows are written.
    fn run(&self, job: &Job, observe: &mut Observer) -> Result<()>;
}

/// What the user allows an engine. None of it changes the result.
#[derive(Clone, Copy, Debug)]
pub struct Settings {
    pub threads: usize,
    pub chunk_bytes: Option<usize>,
    pub gpu_memory: Option<usize>,
}

pub type Observer<'a> = dyn FnMut(Findings) -> Flow + 'a;

/// One pass over the inputs.
pub struct Job<'a> {
    pub scans: &'a [Scan<'a>],
    /// Whether findings list good records too.
    pub list_all: bool,
    pub target: Option<Target<'a>>,
}

impl Job<'_> {
    pub fn input_bytes(&self) -> usize {
        self.scans.iter().map(|scan| scan.text.len()).sum()
    }
}

/// The records of one input.
#[derive(Clone)]
pub struct Scan<'a> {
    /// The input, up to the end of its last record.
    pub text: &'a [u8],
    pub start: Position,
    pub grammar: &'a Grammar,
    pub shape: Shape,
    pub rules: Rules,
}

/// Where rows go.
pub struct Target<'a> {
    /// The output's columns, which are the first of each scan's rules.
    pub columns: &'a [Storage],
    pub form: Form,
    pub group_rows: usize,
    /// Takes the row groups in order. It is bounded, which holds the engine back when the sink is slow.
    pub groups: Sender<Receiver<Result<Group>>>,
}

impl Target<'_> {
    /// A row's Arrow data apart from its strings' bytes, with a bool counted as one byte.
    pub fn fixed_row_bytes(&self) -> usize {
        self.columns.iter().map(|column| if column.kind == Kind::Text { 4 } else { usize::from(column.width) }).sum()
    }

    /// Takes the next place in the output, to be filled through the sender. Fails if the sink has.
    pub fn reserve(&self) -> Result<Sender<Result<Group>>> {
        let (sender, receiver) = crossbeam_channel::bounded(1);
        self.groups.send(receiver).map(|()| sender).map_err(|_| anyhow!("the output has stopped"))
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Form {
    Arrow,
    Pages { snappy: bool },
}

/// A finished row group.
pub struct Group {
    pub rows: usize,
    pub columns: GroupColumns,
}

pub enum GroupColumns {
    Arrow(Vec<ArrowColumn>),
    Pages(Vec<ColumnPages>),
}

/// A column in Arrow's layout. Engines vouch that its offsets are in order and its text is UTF-8.
pub struct ArrowColumn {
    pub nulls: usize,
    pub validity: Buffer,
    /// The values, or the offsets and the bytes.
    pub buffers: Vec<Buffer>,
}

/// What an engine found in one chunk.
pub struct Findings {
    /// The index of the scan.
    pub input: usize,
    pub origin: Position,
    pub extent: Extent,
    /// Good records.
    pub rows: u64,
    /// The bad records, or all of them, in order. Nothing follows a record that is too long.
    pub records: Vec<Record>,
    /// One for each rule, over the good records.
    pub tallies: Vec<Tally>,
}

/// How an engine goes on after a chunk.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Flow {
    Write,
    /// Read on, but write no more.
    Read,
    Stop,
}
