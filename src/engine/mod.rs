//! What a run asks of an engine, and what it gets back.

pub mod cpu;
pub mod gpu;
mod marks;
mod sorting;
pub mod text;

pub use marks::{LineSet, Marks};
pub use sorting::{SpillError, allow_partitions};

use crate::abi::*;
use crate::dialect::{Extent, Grammar};
use crate::expr::Program;
use crate::input::Inflater;
use crate::pages::{Body, Codec, ColumnPages};
use crate::runtime::Event;
use crate::stats::{ColumnMeasures, Sketches};
use crate::values::Rules;
use anyhow::{Context, Result, anyhow};
use bytes::Bytes;
use crossbeam_channel::{Receiver, Sender};
use std::sync::Arc;
use text::Text;

pub const GROUP_BYTES: usize = 64 << 20;
/// Their sketches take about 200 MiB of the host's memory.
const MAX_PROFILED_COLUMNS: usize = 2048;

pub trait Engine {
    /// `gpu` or `cpu`.
    fn name(&self) -> &'static str;

    /// The card, or the number of threads.
    fn hardware(&self) -> String;

    /// How many row groups must be under way, between it and the sink, to keep it busy.
    fn groups_in_flight(&self) -> usize;

    /// How many columns it has room to profile in one pass.
    fn profiled_columns(&self) -> usize {
        MAX_PROFILED_COLUMNS
    }

    /// Its own way to inflate inputs, if it has one. Only this engine can read the text that comes of it.
    fn inflater(&self) -> Option<Box<dyn Inflater + '_>> {
        None
    }

    /// Sets itself up for a job, and reads each text that the pass gives it.
    fn run(&self, job: &Job, pass: &mut dyn Pass) -> Result<()>;
}

/// The loop over the inputs, which both engines share.
pub trait Pass {
    /// Has `read` take each text in turn. Tells whether the rows that it was told to write are a whole table.
    fn for_each_text(&mut self, read: &mut dyn FnMut(&mut dyn ChunkSource) -> Result<()>) -> Result<bool>;

    /// Tells of the work that is left once the texts have been read.
    fn emit(&self, event: Event);
}

/// One text as it arrives. An engine cuts it into chunks of whole records, and reports on them in order.
pub trait ChunkSource {
    fn scan(&self) -> &Arc<Scan>;

    fn text(&self) -> &Text;

    /// The records, in all the inputs, that have been reported. Fences do not count.
    fn records_before(&self) -> u64;

    /// The same for lines, which count those of fences too.
    fn lines_before(&self) -> u64;

    /// Takes in what has arrived, until the text reaches `wanted`.
    fn poll(&mut self, wanted: usize);

    /// Waits until the text reaches `wanted` or is complete. If it is slow to come, `least` will do.
    fn wait(&mut self, least: usize, wanted: usize);

    /// Takes the findings of the next chunk, before its rows are written, and frees its text.
    fn report(&mut self, findings: Findings) -> Flow;
}

/// What the user allows an engine. None of it changes the result.
#[derive(Clone, Copy, Debug, Default)]
pub struct Settings {
    pub threads: usize,
    pub maps_files: bool,
    pub chunk_bytes: Option<usize>,
    pub gpu_memory: Option<usize>,
    pub host_memory: Option<usize>,
    /// Whether some job will sort a whole table, or look for repeated keys.
    pub holds_rows: bool,
    /// For tests: the memory for the rows that such a job holds.
    pub hold_bytes: Option<usize>,
}

/// One pass over the inputs.
pub struct Job<'a> {
    /// The texts together are no longer than this.
    pub max_bytes: usize,
    /// The most bytes that one input's labels have.
    pub max_label_bytes: usize,
    /// Whether findings list good records too.
    pub list_all: bool,
    /// Whether the engine's inflater is at work too.
    pub is_inflating: bool,
    pub target: Option<Target<'a>>,
}

impl<'a> Job<'a> {
    /// The physical plan, if there is more to it than passing on the columns that are read.
    pub fn program(&self) -> Option<&'a PhysicalPlan> {
        let is_plain = |physical: &PhysicalPlan| {
            physical.program.instructions.is_empty() && (0..).zip(&physical.sources).all(|(own, &source)| own == source)
        };
        self.target.as_ref().map(|target| target.physical).filter(|physical| !is_plain(physical))
    }

    /// The target, if its rows are all held until the last has come.
    pub fn holding(&self) -> Option<&Target<'a>> {
        self.target.as_ref().filter(|target| target.physical.sorts_table)
    }

    /// The target and its form, if its rows go into row groups.
    pub fn grouping(&self) -> Option<(&Target<'a>, Form<'a>)> {
        self.target.as_ref().and_then(|target| Some((target, target.form?)))
    }

    /// How many derived columns are strings. Each may repeat a record's text.
    pub fn derived_strings(&self) -> usize {
        self.program().map_or(0, |physical| physical.program.derived_strings())
    }

    /// The most that a row holds which is not from its record: its input's labels, derived cells and literals.
    pub fn added_row_bytes(&self) -> usize {
        let (cells, literals) =
            self.program().map_or((0, 0), |physical| (physical.program.derived.len(), physical.program.longest_text));
        let labels = self.max_label_bytes;
        labels + cells * size_of::<Wide>() + self.derived_strings() * labels.max(literals)
    }
}

/// How the records of one text are read.
pub struct Scan {
    pub grammar: Grammar,
    pub shape: RecordShape,
    /// A record with just these bytes, padding aside, repeats the header. Empty if none does.
    pub header: Vec<u8>,
    pub rules: Rules,
}

/// How the columns that are read become a table.
pub struct PhysicalPlan {
    /// The first of each scan's rules. The others only check or weigh their columns.
    pub read: Vec<Storage>,
    pub program: Program,
    /// The number that the program is told for the first input's first record.
    pub first_record: u64,
    /// The columns that come of it, and each one's place among those read and then those derived.
    pub columns: Vec<Storage>,
    pub sources: Vec<u32>,
    /// The most rows.
    pub limit: u64,
    /// How the rows are sorted, if at all, and whether that is the whole table or each row group.
    pub order: Vec<SortKey>,
    pub sorts_table: bool,
    /// The number of leading sort keys that are partition keys, and the most partitions. No row group spans two.
    pub partition_keys: usize,
    pub max_partitions: u64,
    /// The number of leading columns that go on to the sink. The rest are there to sort by.
    pub written: usize,
}

impl PhysicalPlan {
    /// The columns that go into row groups.
    pub fn grouped(&self) -> &[Storage] {
        if self.sorts_table { &self.columns[..self.written] } else { &self.columns }
    }

    pub fn sorts_groups(&self) -> bool {
        !self.sorts_table && !self.order.is_empty()
    }
}

/// A place in the output, which gets one or more row groups when they are finished.
pub type Place = Receiver<Result<Vec<Group>>>;

/// Waits for a place's row groups.
pub fn groups_of(place: Place) -> Vec<Result<Group>> {
    match place.recv().context("a row group was lost").flatten() {
        Ok(groups) => groups.into_iter().map(Ok).collect(),
        Err(error) => vec![Err(error)],
    }
}

/// Where rows go.
pub struct Target<'a> {
    pub physical: &'a PhysicalPlan,
    pub marks: &'a Marks,
    /// With none, only the rows whose sort keys are equal are wanted. The physical plan's last column is then their lines.
    pub form: Option<Form<'a>>,
    pub group_rows: usize,
    /// A row group ends before the row that would take its Arrow data past this, which is at most `GROUP_BYTES`.
    pub group_bytes: usize,
    /// Takes the row groups in order. It is bounded, which holds the engine back when the sink is slow.
    pub groups: Sender<Place>,
}

fn output_stopped() -> anyhow::Error {
    anyhow!("the output has stopped")
}

impl Target<'_> {
    pub fn wants_repeats(&self) -> bool {
        self.form.is_none()
    }

    /// A row's Arrow data apart from its strings' bytes, with a bool counted as one byte; and in JSON, its keys.
    pub fn fixed_row_bytes(&self) -> usize {
        let bytes = |column: &Storage| if column.kind == Kind::Text { 4 } else { usize::from(column.width) };
        let key_bytes = match self.form {
            Some(Form::Text(layout)) if layout.style.is_json => layout.prefixes.len(),
            _ => 0,
        };
        key_bytes + self.physical.grouped().iter().map(bytes).sum::<usize>()
    }

    /// Takes the next place in the output, to be filled through the sender. Fails if the sink has.
    pub fn reserve(&self) -> Result<Sender<Result<Vec<Group>>>> {
        let (sender, receiver) = crossbeam_channel::bounded(1);
        self.groups.send(receiver).map(|()| sender).map_err(|_| output_stopped())
    }

    /// Passes on the repeats that were found among `rows` sorted rows.
    pub fn send_repeats(&self, rows: usize, repeats: Vec<Repeat>) -> Result<()> {
        let group = Group { rows, partition: Partition::default(), columns: GroupColumns::Repeats(repeats) };
        self.reserve()?.send(Ok(vec![group])).map_err(|_| output_stopped())
    }
}

#[derive(Clone, Copy)]
pub enum Form<'a> {
    Arrow(Codec),
    /// Arrow buffers that are not downloaded.
    OnDevice,
    Pages(Codec),
    /// The CPU engine gives plain Arrow buffers, which the sink formats.
    Text(&'a TextLayout),
    /// The sketches are complete when the job is.
    Measures(&'a Sketches),
}

/// How rows are written as CSV, TSV or JSON lines.
pub struct TextLayout {
    pub style: TextStyle,
    pub columns: Vec<PrintedColumn>,
    pub prefixes: Vec<u8>,
}

/// For each partition key, a string, a cell's bytes or null.
pub type Partition = Arc<[Option<Vec<u8>>]>;

/// A finished row group. Those of one partition come together.
pub struct Group {
    pub rows: usize,
    pub partition: Partition,
    pub columns: GroupColumns,
}

pub enum GroupColumns {
    Arrow(Vec<ArrowColumn>),
    OnDevice(gpu::RawBuffers),
    Pages(Vec<ColumnPages>),
    Text(Vec<Bytes>),
    Measures(Vec<ColumnMeasures>),
    /// Those of one key come together, and in order.
    Repeats(Vec<Repeat>),
}

/// A column in Arrow's layout. Engines vouch that its offsets are in order and its text is UTF-8.
pub struct ArrowColumn {
    pub nulls: usize,
    /// Whether the engine needs its buffers back, so that they must be copied to be kept.
    pub is_lent: bool,
    /// The validity, which is empty if there are no nulls. Then the values, or the offsets and the bytes.
    pub buffers: Vec<Body>,
}

/// What an engine found in one chunk.
pub struct Findings {
    /// Its offset in the text.
    pub start: usize,
    pub extent: Extent,
    /// Good records.
    pub rows: u64,
    /// The bad records, or all of them, in order. Nothing follows a record that is too long.
    pub records: Vec<Record>,
    /// The first record of each `FIRST_` kind. Only its start and its line are given.
    pub firsts: [Option<Record>; FIRST_KINDS],
    /// The number of well-formed records that have a line end inside them.
    pub spanning_records: u64,
    /// One for each rule, over the good records.
    pub tallies: Vec<Tally>,
}

/// How an engine goes on after a chunk.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Flow {
    Write,
    /// Read on, but write no more.
    Read,
    /// Write nothing of this chunk, and leave the text.
    Stop,
}
