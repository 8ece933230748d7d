//! Detects one input's layout, from as little of it as will do.

use super::Source;
use super::excerpts::Excerpts;
use crate::abi::RecordShape;
use crate::detect::diagnosis;
use crate::detect::{self, Detected, KnownText, MAX_COLUMNS, Notice, Topic, Unreadable};
use crate::dialect::TextOptions;
use crate::dialect::charset::{CharsetSigns, Encoding, has_utf8_line};
use crate::error::DataErrorKind;
use crate::error::{self, Error};
use crate::input::{self, Input, PIECE_BYTES, Stream, TextStream};
use crate::messages::counted;
use anyhow::Result;
use bytes::Bytes;
use indicatif::HumanBytes;
use std::ops::Range;
use std::time::{Duration, Instant};

/// So much of a stream's start is sampled, or more if its first records need it.
pub const START_BYTES: usize = 2 << 20;
/// The start grows no further than this, the skipped lines and the longest record.
const MAX_START_BYTES: usize = 32 << 20;
/// So much data is looked at to confirm that an input is laid out as the last one.
const CONFIRMING_BYTES: usize = 16 << 10;
/// Where the first records are all that is wanted, a pipe gets this long to send more than those.
const PATIENCE: Duration = Duration::from_millis(300);

/// The start of an input, as UTF-8.
pub struct Start {
    text: Bytes,
    pub is_whole: bool,
}

impl Start {
    fn of(stream: &Stream, encoding: Encoding) -> Start {
        Start::decoded(stream.front(), stream.is_whole(), encoding, START_BYTES)
    }

    /// A mapped file of UTF-8 is whole at no cost. Of other text, it decodes at most `most_bytes`.
    fn decoded(bytes: &Bytes, is_whole: bool, encoding: Encoding, most_bytes: usize) -> Start {
        let length = if encoding == Encoding::UTF_8 || !is_whole { bytes.len() } else { bytes.len().min(most_bytes) };
        let is_whole = is_whole && length == bytes.len();
        Start { text: TextStream::decode_start(&bytes.slice(..length), encoding, is_whole), is_whole }
    }

    /// Detects from the start, excerpts from further on, and a record at an offset, whose text may be given.
    pub fn detect(
        &self,
        options: &TextOptions,
        excerpts: Option<&Excerpts>,
        suspect: Option<(usize, &[u8])>,
    ) -> Result<Detected, Unreadable> {
        let mut known = KnownText::of_start(&self.text, self.is_whole);
        let mut bytes = Vec::new();
        let mut append = |excerpt: &[u8]| -> Range<usize> {
            if bytes.is_empty() {
                bytes.extend_from_slice(&self.text);
            }
            bytes.extend_from_slice(excerpt);
            bytes.len() - excerpt.len()..bytes.len()
        };
        let ranges: Vec<_> =
            excerpts.iter().flat_map(|excerpts| &excerpts.windows).map(|window| append(window)).collect();
        let suspect = suspect.map(|(offset, record)| match record {
            [_, ..] if !self.is_whole => append(record),
            _ => offset.min(self.text.len())..self.text.len(),
        });
        known.length = excerpts.map_or(known.length, |excerpts| excerpts.seen);
        known.excerpts = &ranges;
        known.suspect = suspect.as_ref();
        if !bytes.is_empty() {
            known.bytes = &bytes;
        }
        detect::detect(known, options)
    }

    /// `None` if more of the start is needed.
    fn settle(&self, options: &TextOptions) -> Option<Result<Detected, Unreadable>> {
        match self.detect(options, None, None) {
            Ok(Detected { is_short: true, .. }) | Err(Unreadable::Empty) if !self.is_whole => None,
            result => Some(result),
        }
    }
}

/// One input, which is open at its start.
pub struct Probe<'a> {
    pub input: Input,
    pub stream: Stream,
    pub options: &'a TextOptions,
}

impl Probe<'_> {
    /// The byte order mark's encoding, or the one that was named, or else UTF-8. Refuses a file that is not text.
    pub fn encoding(&mut self) -> Result<Encoding> {
        let signature = self.stream.signature()?;
        let stated = Encoding::for_mark(signature).or(self.options.encoding);
        input::refuse_binary(signature, stated, &self.input.name())?;
        Ok(stated.unwrap_or(Encoding::UTF_8))
    }

    /// A warning, if the input is said to be in a legacy encoding and starts with valid UTF-8 beyond ASCII.
    fn misnamed(&self, encoding: Encoding) -> Option<Notice> {
        let start = &self.stream.front()[..self.stream.front().len().min(CONFIRMING_BYTES)];
        let is_utf8 = encoding.is_single_byte() && input::is_utf8(start) && has_utf8_line(start);
        let text = || {
            format!("looks like UTF-8, but was read as {}; if that is wrong, pass ⟨encoding=utf-8⟩", encoding.name())
        };
        is_utf8.then(|| Notice::warning(Topic::Encoding, text()))
    }

    /// The source, if a few lines show that it is laid out as another is.
    pub fn confirm(&mut self, encoding: Encoding, like: &Source) -> Result<Option<Source>> {
        if encoding != like.encoding || self.input.pipe().is_some() {
            return Ok(None);
        }
        let wanted = like.detected.data.offset + CONFIRMING_BYTES;
        let bytes = self.stream.peek(CONFIRMING_BYTES.max(wanted - CONFIRMING_BYTES / 2))?.clone();
        let start = Start::decoded(&bytes, self.stream.is_whole(), encoding, 2 * wanted);
        if self.misnamed(encoding).is_some() {
            return Ok(None);
        }
        let detected = detect::confirm(&start.text, start.is_whole, self.options, &like.detected);
        Ok(detected.map(|detected| Source {
            is_sampled_throughout: false,
            ..Source::new(self.input.clone(), encoding, &start, detected)
        }))
    }

    /// `None` if the input is empty.
    pub fn detect(mut self, encoding: Encoding) -> Result<Option<Source>> {
        self.read_start(encoding)?;
        let (start, mut result) = self.settle(encoding)?;
        if let Ok(detected) = &mut result {
            detected.notices.splice(..0, self.misnamed(encoding));
        }
        conclude(self.input, encoding, &start, result, self.options)
    }

    /// Reads the usual amount. From a slow pipe it takes less, if that holds all the records that have a say.
    pub fn read_start(&mut self, encoding: Encoding) -> Result<()> {
        let may_stop_early = self.options.horizon().is_some() && self.input.pipe().is_some();
        let began = Instant::now();
        while self.stream.front().len() < START_BYTES && !self.stream.is_whole() {
            let is_slow = may_stop_early && (began.elapsed() > PATIENCE || !self.stream.is_ready(PATIENCE));
            if is_slow && Start::of(&self.stream, encoding).settle(self.options).is_some() {
                break;
            }
            self.stream.peek_more(PIECE_BYTES)?;
        }
        Ok(())
    }

    /// Reads on until the start is long enough to detect from.
    pub fn settle(&mut self, encoding: Encoding) -> Result<(Start, Result<Detected, Unreadable>)> {
        let mut length = START_BYTES;
        loop {
            let start = Start::decoded(self.stream.front(), self.stream.is_whole(), encoding, length);
            if let Some(result) = start.settle(self.options) {
                return Ok((start, result));
            }
            let skipped = self.options.skip_rows.unwrap_or(0).saturating_add(self.options.skip_after_header);
            let skipped_bytes =
                self.options.line_end.unwrap_or_default().places(&start.text).take(skipped).last().unwrap_or(0);
            if length > skipped_bytes + MAX_START_BYTES + self.options.max_record_bytes() {
                let what = format!("{} has no table in its first {}", self.input.name(), HumanBytes(length as u64));
                return Err(error::data(
                    what,
                    "check the file's line ends, or pass ⟨skip_rows=N⟩ if a table starts later",
                ));
            }
            length *= 2;
            self.stream.peek(length)?;
        }
    }
}

impl Source {
    pub(super) fn new(input: Input, encoding: Encoding, start: &Start, detected: Detected) -> Source {
        let text_bytes = start.is_whole.then_some(start.text.len());
        Source {
            input,
            encoding,
            charset_signs: CharsetSigns::of(&start.text),
            detected,
            slice: None,
            text_bytes,
            is_sampled_throughout: start.is_whole,
            is_reconsidered: false.into(),
        }
    }
}

fn conclude(
    input: Input,
    encoding: Encoding,
    start: &Start,
    result: Result<Detected, Unreadable>,
    options: &TextOptions,
) -> Result<Option<Source>> {
    let name = input.name();
    match result {
        Ok(detected) => Ok(Some(Source::new(input, encoding, start, detected))),
        Err(Unreadable::Empty) => Ok(None),
        Err(Unreadable::TooWide { line, columns }) => Err(error::data(
            format!("{name}, line {line}: the table has {columns} columns, past the limit of {MAX_COLUMNS}"),
            "check the file's line ends, and ⟨delimiter⟩",
        )),
        Err(Unreadable::NoLineEnd(byte)) => Err(error::data(
            format!("{name} has the control byte \\x{byte:02x}, and no line end between its records"),
            format!(
                "if that byte ends each record, pass ⟨line_end=\\x{byte:02x}⟩; if the file is one record, pass ⟨line_end=any⟩"
            ),
        )),
        Err(Unreadable::Names { columns }) => Err(error::usage(
            format!("{name} has {}, and ⟨names⟩ gives another number", counted(columns as u64, "column")),
            "name every column",
        )),
        Err(Unreadable::BadRecord(grammar, position)) => {
            let max_record_bytes = options.max_record_bytes() as u32;
            let shape = RecordShape {
                columns: u32::MAX - 1,
                max_record_bytes,
                pad_short: true,
                drops_empty_extras: false,
                trailing_delimiter: false,
            };
            let text = &start.text[position.offset..];
            let record = diagnosis::BadRecord {
                file: &input.path,
                grammar: &grammar,
                shape,
                names: &[],
                position,
                text,
                rest: None,
                context: Default::default(),
                encoding,
                charset_signs: CharsetSigns::of(&start.text),
            };
            let Some(mut error) = record.structure_error() else {
                return Err(error::data(
                    format!("{name}, line {}: the header is malformed", position.line),
                    "fix it, or pass ⟨skip_rows⟩",
                ));
            };
            if !matches!(error.kind, DataErrorKind::RecordTooLong | DataErrorKind::InvalidEncoding) {
                error.hint = "the header must be well formed: fix it, or see ⟨quote⟩ and ⟨skip_rows⟩".into();
            }
            Err(Error::from(error).into())
        }
    }
}
