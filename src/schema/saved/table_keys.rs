//! A schema's `primaryKey` and `uniqueKeys`.

use super::keys::{Keys, wrong};
use crate::messages::quoted;
use crate::schema::Declaration;
use serde_json::Value;

/// Each key is the names of its fields.
#[derive(Clone, Debug, Default)]
pub struct TableKeys {
    pub(super) primary_key: Vec<String>,
    pub(super) unique_keys: Vec<Vec<String>>,
}

impl TableKeys {
    pub(super) fn read(schema: &mut Keys) -> Result<TableKeys, String> {
        let primary_key = schema.take("primaryKey").map(|key| names("primaryKey", key)).transpose()?;
        let listed = schema.list("uniqueKeys")?.unwrap_or_default();
        let unique_keys = listed.into_iter().map(|key| names("each of uniqueKeys", key)).collect::<Result<_, _>>()?;
        Ok(TableKeys { primary_key: primary_key.unwrap_or_default(), unique_keys })
    }

    /// Checks the names, and makes the primary key's fields required, as the standard says.
    pub(super) fn apply(&self, fields: &mut [(String, Declaration)]) -> Result<(), String> {
        for name in self.all().flatten() {
            let field = fields.iter_mut().find(|(own, _)| own == name);
            let (_, declaration) = field.ok_or_else(|| format!("a key names {}, which is no field", quoted(name)))?;
            declaration.constraints.required |= self.primary_key.contains(name);
        }
        Ok(())
    }

    pub fn all(&self) -> impl Iterator<Item = &Vec<String>> {
        [&self.primary_key].into_iter().chain(&self.unique_keys).filter(|key| !key.is_empty())
    }

    /// Without the keys that have other fields than these.
    pub fn among(&self, fields: &[&str]) -> TableKeys {
        let is_whole = |key: &&Vec<String>| key.iter().all(|name| fields.contains(&name.as_str()));
        TableKeys {
            primary_key: if is_whole(&&self.primary_key) { self.primary_key.clone() } else { Vec::new() },
            unique_keys: self.unique_keys.iter().filter(is_whole).cloned().collect(),
        }
    }
}

fn names(what: &str, key: Value) -> Result<Vec<String>, String> {
    let items = key.as_array().map_or(std::slice::from_ref(&key), Vec::as_slice);
    let names: Option<_> = items.iter().map(|item| item.as_str().map(String::from)).collect();
    let are_distinct = |names: &Vec<String>| (0..names.len()).all(|place| !names[..place].contains(&names[place]));
    names.filter(are_distinct).ok_or_else(|| wrong(what, "a field's name, or a list of different ones", &key))
}
