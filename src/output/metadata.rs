//! What a table's files say besides its rows.

use super::Format;
use crate::engine::{Form, Recipe};
use crate::pages::Codec;
use crate::schema::Type;
use arrow::datatypes::{Field, Schema, SchemaRef};

/// Names, in the Arrow schema's metadata, a JSON list of the Arrow types of the partition keys. Stored parts have it.
const KEY_TYPES: &str = "csvgpu.partition_types";

/// How a table is written.
#[derive(Clone, Copy)]
pub struct WriteOptions {
    pub format: Format,
    pub codec: Codec,
    pub group_rows: usize,
}

impl WriteOptions {
    /// For rows whose values are read on the host.
    pub fn plain_arrow(group_rows: usize) -> Self {
        WriteOptions { format: Format::Arrow, codec: Codec::None, group_rows }
    }

    /// What an engine should make for this format and codec.
    pub fn form(self) -> Form<'static> {
        if self.format == Format::Parquet { Form::Pages(self.codec) } else { Form::Arrow(self.codec) }
    }
}

pub struct TableMetadata<'a> {
    pub writing: WriteOptions,
    pub schema: SchemaRef,
    pub partition_keys: &'a [(String, Type)],
    pub recipe: &'a Recipe,
}

impl<'a> TableMetadata<'a> {
    pub fn new(
        writing: WriteOptions,
        fields: &[(String, Type)],
        partition_keys: &'a [(String, Type)],
        recipe: &'a Recipe,
    ) -> Self {
        let fields: Vec<_> = fields.iter().map(|(name, kind)| Field::new(name, kind.arrow(), true)).collect();
        let mut schema = Schema::new(fields);
        if !partition_keys.is_empty() {
            let types: serde_json::Value = partition_keys.iter().map(|(_, kind)| kind.arrow_name()).collect();
            schema.metadata.insert(KEY_TYPES.into(), types.to_string());
        }
        TableMetadata { writing, schema: schema.into(), partition_keys, recipe }
    }
}

/// The types of a part's partition keys, if it gives them.
pub fn key_types(schema: &Schema) -> Option<Vec<Type>> {
    let names: Vec<String> = serde_json::from_str(schema.metadata.get(KEY_TYPES)?).ok()?;
    names.iter().map(|name| Type::from_arrow_name(name)).collect()
}
