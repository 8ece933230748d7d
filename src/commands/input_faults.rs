//! The report of a run that its data ended before a pass could give an account.

use crate::error::{self, Failure};
use crate::message;
use crate::plan::SchemaMismatch;
use crate::run::{Ledger, Policy};
use crate::source::BadHeader;
use serde_json::{Value, json};
use std::io;

const SCHEMA_MISMATCH: &str = "schema_mismatch";
const UNREADABLE_INPUT: &str = "unreadable_input";

/// `None` if the data is not to blame. `only_input` is the run's input, if it has just one.
pub fn ledger_of(error: &anyhow::Error, policy: Policy, only_input: Option<&str>) -> io::Result<Option<Ledger>> {
    if let Some(BadHeader(fault)) = error.downcast_ref() {
        return Ledger::of_header_fault(policy, fault).map(Some);
    }
    if !matches!(error.downcast_ref(), Some(Failure::Data(_))) {
        return Ok(None);
    }
    let mut ledger = Ledger::new(policy);
    if let Some(SchemaMismatch(columns)) = error.downcast_ref() {
        for column in columns {
            let mut entry = entry(SCHEMA_MISMATCH, Some(&column.file), &column.message, &column.hint);
            entry["column"] = column.number.into();
            entry["column_name"] = column.name.as_str().into();
            ledger.enter_input_fault(SCHEMA_MISMATCH, &entry)?;
        }
    } else {
        let text = error::message(error);
        let (what, hint) = message::split_hint(&text);
        ledger.enter_input_fault(UNREADABLE_INPUT, &entry(UNREADABLE_INPUT, only_input, what, hint.unwrap_or("")))?;
    }
    Ok(Some(ledger))
}

/// It has the keys of a record's fault.
fn entry(kind: &str, file: Option<&str>, message: &str, hint: &str) -> Value {
    json!({
        "file": file, "line": null, "record": null, "offset": null, "column": null, "column_name": null,
        "kind": kind, "message": message, "hint": hint,
    })
}
