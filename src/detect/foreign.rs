//! Text that is in some other format, and would make a table of nonsense.

use crate::dialect::BYTE_ORDER_MARK;
use serde::de::IgnoredAny;

const EXAMINED_BYTES: usize = 16 << 10;
const HTML_OPENINGS: [&str; 8] =
    ["<!doctype html", "<html", "<head>", "<title>", "<body", "<h1>", "<table ", "<table>"];
const XML_OPENINGS: [&str; 2] = ["<?xml", "<error><"];
const SQL_OPENINGS: [&str; 12] = [
    "CREATE TABLE ",
    "CREATE DATABASE ",
    "CREATE SCHEMA ",
    "DROP TABLE ",
    "INSERT INTO ",
    "SET ",
    "USE ",
    "BEGIN",
    "PRAGMA ",
    "START TRANSACTION",
    "create table ",
    "insert into ",
];

/// The format's name, as in "it is JSON".
pub fn format_of(text: &[u8]) -> Option<&'static str> {
    let text = text.strip_prefix(BYTE_ORDER_MARK).unwrap_or(text);
    let start = text[..text.len().min(EXAMINED_BYTES)].trim_ascii_start();
    if is_json(start) {
        Some("JSON")
    } else if starts_with_any(start, &HTML_OPENINGS) {
        Some("an HTML page")
    } else if starts_with_any(start, &XML_OPENINGS) {
        Some("XML")
    } else {
        is_sql(start).then_some("an SQL dump")
    }
}

fn starts_with_any(text: &[u8], openings: &[&str]) -> bool {
    openings
        .iter()
        .any(|opening| text.get(..opening.len()).is_some_and(|start| start.eq_ignore_ascii_case(opening.as_bytes())))
}

/// An object or an array that has nothing after it on its last line, or that goes on past what is examined.
fn is_json(start: &[u8]) -> bool {
    if !matches!(start, [b'{' | b'[', ..]) {
        return false;
    }
    let mut values = serde_json::Deserializer::from_slice(start).into_iter::<IgnoredAny>();
    match values.next() {
        Some(Ok(_)) => {
            start[values.byte_offset()..].iter().find(|&&byte| byte != b' ').is_none_or(|byte| b"\r\n".contains(byte))
        }
        Some(Err(error)) => error.is_eof(),
        None => false,
    }
}

/// Judged by the first line that is no comment, which must be a whole statement or have a list in it.
fn is_sql(start: &[u8]) -> bool {
    let is_comment = |line: &[u8]| matches!(line, [] | [b'-', b'-', ..] | [b'/', b'*', ..] | [b'*' | b'#' | b'\\', ..]);
    start.split(|&byte| byte == b'\n').map(<[u8]>::trim_ascii).find(|line| !is_comment(line)).is_some_and(|line| {
        let is_statement = line.iter().position(|&byte| byte == b';') == Some(line.len() - 1);
        let has_list = line.ends_with(b"(") || line.ends_with(b"),") || line.ends_with(b"VALUES");
        (is_statement || has_list) && SQL_OPENINGS.iter().any(|opening| line.starts_with(opening.as_bytes()))
    })
}
