//! The flags for a folder of part files.

use super::size;
use crate::error;
use crate::output::{DatasetOptions, Mode};
use anyhow::Result;
use clap::{Args, ValueEnum};

const DEFAULT_FILE_BYTES: usize = 512 << 20;
/// Even with every byte escaped, a part's name is then short enough.
const MAX_BATCH_BYTES: usize = 64;

#[derive(Args)]
#[command(next_help_heading = "When OUT is a folder")]
pub struct DatasetFlags {
    /// Give each value of these columns a folder, such as day=2024-01-31/
    #[arg(long, value_name = "COL,...")]
    pub partition_by: Option<String>,
    /// Refuse to write more partitions than this
    #[arg(long, value_name = "N", default_value_t = 10_000, value_parser = clap::value_parser!(u64).range(1..))]
    pub max_partitions: u64,
    /// What becomes of the parts that are there [default: create]
    #[arg(long, value_enum)]
    mode: Option<ModeFlag>,
    /// Append under this name, in place of any earlier parts that have it
    #[arg(long, value_name = "NAME", value_parser = batch_name)]
    batch: Option<String>,
    /// Let a load that adds to a dataset bring new columns
    #[arg(long)]
    pub add_columns: bool,
    /// Start another part file before one passes this size [default: 512MiB]
    #[arg(long, value_name = "SIZE", value_parser = size::between(1, 1 << 50))]
    max_file_size: Option<usize>,
}

#[derive(Clone, Copy, ValueEnum)]
enum ModeFlag {
    /// There must be none
    Create,
    /// They all go
    Replace,
    /// Those go whose partitions this run has rows for
    ReplacePartitions,
    /// They stay, and inputs that were appended before add nothing
    Append,
}

impl DatasetFlags {
    /// For an output that is no folder.
    pub fn refuse(&self) -> Result<()> {
        let uses = [
            (self.max_file_size.is_some(), "--max-file-size splits a table into"),
            (self.partition_by.is_some(), "--partition-by splits a table into"),
            (matches!(self.mode, Some(ModeFlag::ReplacePartitions | ModeFlag::Append)), "that --mode adds to"),
            (matches!(self.mode, Some(ModeFlag::Create)), "--mode create makes"),
            (self.batch.is_some(), "--batch adds to"),
        ];
        match uses.into_iter().find(|&(is_used, _)| is_used) {
            None => Ok(()),
            Some((_, what)) => {
                Err(error::usage(format!("{what} a folder of part files"), "end OUT with a slash, as in -o trips/"))
            }
        }
    }

    pub fn options(&self, threads: usize, fsync: bool) -> Result<DatasetOptions> {
        let mode = match (self.mode, &self.batch) {
            (None | Some(ModeFlag::Append), Some(name)) => Mode::Batch(name.clone()),
            (_, Some(_)) => {
                return Err(error::usage("--batch names an append", "pass --mode append, or leave out --batch"));
            }
            (None | Some(ModeFlag::Create), None) => Mode::Create,
            (Some(ModeFlag::Replace), None) => Mode::Replace,
            (Some(ModeFlag::ReplacePartitions), None) => Mode::ReplacePartitions,
            (Some(ModeFlag::Append), None) => Mode::Append,
        };
        let max_file_bytes = self.max_file_size.unwrap_or(DEFAULT_FILE_BYTES);
        // Every other mode deletes stored parts or records a load, and a crash must not leave that without the new rows.
        let durable = fsync || mode != Mode::Create;
        Ok(DatasetOptions { mode, is_partitioned: self.partition_by.is_some(), max_file_bytes, threads, durable })
    }
}

fn batch_name(text: &str) -> Result<String, String> {
    if (1..=MAX_BATCH_BYTES).contains(&text.len()) {
        Ok(text.into())
    } else {
        Err(format!("expected a name of 1 to {MAX_BATCH_BYTES} bytes"))
    }
}
