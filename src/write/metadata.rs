//! How a table is written, and what its files say besides its rows.

use crate::commit::{Format, KEY_TYPES};
use crate::engine::{Form, GROUP_BYTES};
use crate::pages::Codec;
use crate::plan::OutputTable;
use arrow::datatypes::{Field, Schema, SchemaRef};

#[derive(Clone, Copy)]
pub struct WriteOptions {
    pub format: Format,
    pub codec: Codec,
    /// The most rows in a row group, and the most Arrow data.
    pub group_rows: usize,
    pub group_bytes: usize,
}

impl WriteOptions {
    /// For rows whose values are read on the host.
    pub const PLAIN_ARROW: WriteOptions =
        WriteOptions { format: Format::Arrow, codec: Codec::None, group_rows: 1 << 20, group_bytes: GROUP_BYTES };

    /// What an engine should make for this format and codec.
    pub fn form(self) -> Form<'static> {
        if self.format == Format::Parquet { Form::Pages(self.codec) } else { Form::Arrow(self.codec) }
    }
}

pub struct TableMetadata<'a> {
    pub writing: WriteOptions,
    pub schema: SchemaRef,
    pub table: &'a OutputTable,
}

impl<'a> TableMetadata<'a> {
    pub fn new(writing: WriteOptions, table: &'a OutputTable) -> Self {
        let fields: Vec<_> = table.fields.iter().map(|(name, kind)| Field::new(name, kind.arrow(), true)).collect();
        let mut schema = Schema::new(fields);
        if !table.partition_keys.is_empty() {
            let types: serde_json::Value = table.partition_keys.iter().map(|(_, kind)| kind.arrow_name()).collect();
            schema.metadata.insert(KEY_TYPES.into(), types.to_string());
        }
        TableMetadata { writing, schema: schema.into(), table }
    }
}
