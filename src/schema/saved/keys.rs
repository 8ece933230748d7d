//! An object whose keys are taken as they are understood, so that those left over can be named.

use crate::messages::shortened;
use serde_json::{Map, Value};

#[derive(Default)]
pub struct Keys(pub Map<String, Value>);

pub fn wrong(key: &str, expected: &str, found: &Value) -> String {
    format!("{key} must be {expected}, not {}", shortened(found.to_string()))
}

/// An item of `missingValues` or `categories` may be an object that also has a label.
pub fn without_label(item: Value) -> Value {
    item.get("value").cloned().unwrap_or(item)
}

/// Other values are refused, since YAML has by now turned `1.50` into 1.5 and `NULL` into null.
fn all_text(key: &str, items: impl IntoIterator<Item = Value>) -> Result<Vec<String>, String> {
    let text = |item| match item {
        Value::String(text) => Ok(text),
        other => Err(wrong(&format!("each of {key}"), "text in quotes", &other)),
    };
    items.into_iter().map(text).collect()
}

impl Keys {
    pub fn new(value: Value) -> Result<Keys, String> {
        match value {
            Value::Object(map) => Ok(Keys(map)),
            other => Err(wrong("it", "an object", &other)),
        }
    }

    /// A null is as good as no key.
    pub fn take(&mut self, key: &str) -> Option<Value> {
        self.0.shift_remove(key).filter(|value| !value.is_null())
    }

    fn typed<T>(&mut self, key: &str, expected: &str, read: fn(&Value) -> Option<T>) -> Result<Option<T>, String> {
        self.take(key).map(|value| read(&value).ok_or_else(|| wrong(key, expected, &value))).transpose()
    }

    pub fn text(&mut self, key: &str) -> Result<Option<String>, String> {
        self.typed(key, "text in quotes", |value| value.as_str().map(String::from))
    }

    pub fn flag(&mut self, key: &str) -> Result<Option<bool>, String> {
        self.typed(key, "true or false", Value::as_bool)
    }

    pub fn count(&mut self, key: &str) -> Result<Option<u64>, String> {
        self.typed(key, "a whole number", Value::as_u64)
    }

    pub fn counts(&mut self, key: &str) -> Result<Option<Vec<u64>>, String> {
        self.typed(key, "a list of whole numbers", |value| value.as_array()?.iter().map(Value::as_u64).collect())
    }

    pub fn list(&mut self, key: &str) -> Result<Option<Vec<Value>>, String> {
        self.typed(key, "a list", |value| value.as_array().cloned())
    }

    pub fn object(&mut self, key: &str) -> Result<Option<Keys>, String> {
        self.typed(key, "an object", |value| value.as_object().cloned().map(Keys))
    }

    pub fn words(&mut self, key: &str) -> Result<Option<Vec<String>>, String> {
        self.list(key)?.map(|items| all_text(key, items)).transpose()
    }

    pub fn missing_values(&mut self) -> Result<Option<Vec<String>>, String> {
        let items = self.list("missingValues")?;
        items.map(|items| all_text("missingValues", items.into_iter().map(without_label))).transpose()
    }

    /// The keys that were not taken, but for those that only describe and those that ask for nothing.
    pub fn rest(self, descriptive: &[&str]) -> Vec<String> {
        let asks_nothing = |value: &Value| value.is_null() || *value == false || *value == Value::Array(Vec::new());
        let asking = self.0.iter().filter(|(key, value)| !descriptive.contains(&key.as_str()) && !asks_nothing(value));
        asking.map(|(key, _)| shortened(key)).collect()
    }
}
