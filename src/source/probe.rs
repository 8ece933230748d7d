//! Detects one input's layout, from as little of it as will do.

use super::Source;
use super::digest::head_of;
use super::excerpts::Excerpts;
use crate::abi::RecordShape;
use crate::detect::diagnosis::BadRecord;
use crate::detect::{self, DetectError, Detected, KnownText, MAX_COLUMNS, Notice, Topic};
use crate::dialect::charset::{Encoding, EncodingHints, has_utf8_line};
use crate::dialect::{Grammar, Position, TextOptions};
use crate::error::{self, DataErrorKind, Error};
use crate::input::{self, Input, PIECE_BYTES, Stream, TextStream};
use crate::messages::counted;
use anyhow::Result;
use bytes::Bytes;
use indicatif::HumanBytes;
use std::ops::Range;
use std::sync::OnceLock;
use std::time::{Duration, Instant};

/// The bytes sampled from a stream's start, unless its first records need more.
pub const START_BYTES: usize = 2 << 20;
/// The start grows no further than this, the skipped lines and the longest record.
const MAX_START_BYTES: usize = 32 << 20;
/// The bytes of data that are read to confirm that an input is laid out as the last one.
const CONFIRMING_BYTES: usize = 16 << 10;
/// Where the first records are all that is wanted, a pipe gets this long to send more than those.
const PIPE_TIMEOUT: Duration = Duration::from_millis(300);

/// The start of an input, decoded to UTF-8.
pub struct TextPrefix {
    text: Bytes,
    pub is_whole: bool,
    /// From the rest of a file that is not mapped.
    pub excerpts: Option<Excerpts>,
    is_tsv: bool,
}

impl TextPrefix {
    /// Of the stream's front. A mapped file of UTF-8 is whole at no cost; of another, at most `max_bytes` are decoded.
    fn of(input: &Input, stream: &Stream, encoding: Encoding, max_bytes: usize) -> TextPrefix {
        let bytes = stream.front();
        let is_limited = encoding != Encoding::UTF_8 && stream.is_whole();
        let length = if is_limited { bytes.len().min(max_bytes) } else { bytes.len() };
        let is_whole = stream.is_whole() && length == bytes.len();
        TextPrefix {
            text: TextStream::decode_start(&bytes.slice(..length), encoding, is_whole),
            is_whole,
            excerpts: None,
            is_tsv: input.is_tsv(),
        }
    }

    fn known(&self) -> KnownText<'_> {
        KnownText { is_tsv: self.is_tsv, ..KnownText::of_start(&self.text, self.is_whole) }
    }

    /// Detects from the start, excerpts from further on, and a record at an offset, whose text may be given.
    pub fn detect(
        &self,
        options: &TextOptions,
        excerpts: Option<&Excerpts>,
        suspect: Option<(usize, &[u8])>,
    ) -> Result<Detected, DetectError> {
        let (mut known, excerpts) = (self.known(), self.excerpts.as_ref().or(excerpts));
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
    fn try_detect(&self, options: &TextOptions) -> Option<Result<Detected, DetectError>> {
        match self.detect(options, None, None) {
            Ok(Detected { is_short: true, .. }) | Err(DetectError::Empty) if !self.is_whole => None,
            result => Some(result),
        }
    }
}

/// One input, which is open at its start.
pub struct Probe<'a> {
    pub input: Input,
    pub stream: Stream,
    pub encoding: Encoding,
    pub options: &'a TextOptions,
}

impl<'a> Probe<'a> {
    /// Takes the byte order mark's encoding, or the one that was named, or else UTF-8. Refuses a file that is not text.
    pub fn new(input: Input, mut stream: Stream, options: &'a TextOptions) -> Result<Self> {
        let signature = stream.signature()?;
        let stated = Encoding::for_mark(signature).or(options.encoding);
        input::refuse_binary(signature, stated, &input.name())?;
        Ok(Probe { input, stream, encoding: stated.unwrap_or(Encoding::UTF_8), options })
    }

    /// A warning, if the input is said to be in a legacy encoding and starts with valid UTF-8 beyond ASCII.
    fn encoding_warning(&self) -> Option<Notice> {
        let start = &self.stream.front()[..self.stream.front().len().min(CONFIRMING_BYTES)];
        if !(self.encoding.is_single_byte() && input::is_utf8(start) && has_utf8_line(start)) {
            return None;
        }
        let name = self.encoding.name();
        let text = format!("looks like UTF-8, but was read as {name}; if that is wrong, pass ⟨encoding=utf-8⟩");
        Some(Notice::warning(Topic::Encoding, text))
    }

    /// The source, if a few lines show that it is laid out as another is.
    pub fn confirm(&mut self, like: &Source) -> Result<Option<Source>> {
        if self.encoding != like.encoding || self.input.pipe().is_some() {
            return Ok(None);
        }
        let wanted = like.detected.data.offset + CONFIRMING_BYTES;
        self.stream.peek(CONFIRMING_BYTES.max(wanted - CONFIRMING_BYTES / 2))?;
        if self.encoding_warning().is_some() {
            return Ok(None);
        }
        let start = TextPrefix::of(&self.input, &self.stream, self.encoding, 2 * wanted);
        let detected = detect::confirm(start.known(), self.options, &like.detected);
        Ok(detected.map(|detected| Source {
            is_sampled_throughout: false,
            ..Source::new(self.input.clone(), self.encoding, &start, detected)
        }))
    }

    /// `None` if the input is empty.
    pub fn detect(mut self) -> Result<Option<Source>> {
        let (start, result) = self.read_start()?;
        let name = self.input.name();
        match result {
            Ok(mut detected) => {
                detected.notices.splice(..0, self.encoding_warning());
                Ok(Some(Source::new(self.input, self.encoding, &start, detected)))
            }
            Err(DetectError::Empty) => Ok(None),
            Err(DetectError::BadRecord(grammar, position)) => Err(self.header_error(&start.text, &grammar, position)),
            Err(DetectError::TooWide { line, columns }) => Err(error::data(
                format!("{name}, line {line}: the table has {columns} columns, past the limit of {MAX_COLUMNS}"),
                "check the file's line ends, and ⟨delimiter⟩",
            )),
            Err(DetectError::NoLineEnd(byte)) => Err(error::data(
                format!("{name} has the control byte \\x{byte:02x}, and no line end between its records"),
                format!(
                    "if that byte ends each record, pass ⟨line_end=\\x{byte:02x}⟩; if the file is one record, pass ⟨line_end=any⟩"
                ),
            )),
            Err(DetectError::Foreign(format)) => Err(error::data(
                format!("{name} is {format}, not CSV"),
                "check the step that made it; if it is CSV after all, pass ⟨quote=\"⟩",
            )),
            Err(DetectError::Names { columns }) => Err(error::usage(
                format!("{name} has {}, and ⟨names⟩ gives another number", counted(columns as u64, "column")),
                "name every column",
            )),
        }
    }

    /// Reads until the start is long enough to detect from. Returns it, and what was detected.
    pub fn read_start(&mut self) -> Result<(TextPrefix, Result<Detected, DetectError>)> {
        let Probe { input, stream, encoding, options } = self;
        // From a slow pipe it takes less than usual, if that holds all the records that decide the layout.
        let may_stop_early = options.horizon().is_some() && input.pipe().is_some();
        let began = Instant::now();
        while stream.front().len() < START_BYTES && !stream.is_whole() {
            let is_slow = may_stop_early && (began.elapsed() > PIPE_TIMEOUT || !stream.is_ready(PIPE_TIMEOUT));
            if is_slow && TextPrefix::of(input, stream, *encoding, START_BYTES).try_detect(options).is_some() {
                break;
            }
            stream.peek_more(PIECE_BYTES)?;
        }

        let is_unread = !stream.is_whole() && *encoding == Encoding::UTF_8;
        let unread = if is_unread { input.unread_text(PIECE_BYTES)? } else { None };
        let mut length = START_BYTES;
        loop {
            let mut start = TextPrefix::of(input, stream, *encoding, length);
            if let Some(text) = unread.as_ref().filter(|_| !start.is_whole) {
                start.excerpts = Some(Excerpts::spread_over(text, start.text.len())?);
            }
            if let Some(result) = start.try_detect(options) {
                return Ok((start, result));
            }
            let skipped = options.skip_rows.unwrap_or(0).saturating_add(options.records_after_header());
            let skipped_bytes = options.line_end.unwrap_or_default().places(&start.text).take(skipped).last();
            if length > skipped_bytes.unwrap_or(0) + MAX_START_BYTES + options.max_record_bytes() {
                let what = format!("{} has no table in its first {}", input.name(), HumanBytes(length as u64));
                let hint = "check the file's line ends, or pass ⟨skip_rows=N⟩ if a table starts later";
                return Err(error::data(what, hint));
            }
            length *= 2;
            stream.peek(length)?;
        }
    }

    /// Explains a malformed record that the layout depends on.
    fn header_error(&self, text: &[u8], grammar: &Grammar, position: Position) -> anyhow::Error {
        let shape = RecordShape {
            columns: u32::MAX - 1,
            max_record_bytes: self.options.max_record_bytes() as u32,
            pad_short: true,
            drops_empty_extras: false,
            trailing_delimiter: false,
        };
        let record = BadRecord {
            file: &self.input.path,
            grammar,
            shape,
            names: &[],
            position,
            text: &text[position.offset..],
            rest: None,
            is_broken: false,
            labels: &[],
            context: Default::default(),
            encoding: self.encoding,
            encoding_hints: EncodingHints::of(text),
        };
        let Some(mut error) = record.structure_error() else {
            let what = format!("{}, line {}: the header is malformed", self.input.name(), position.line);
            return error::data(what, "fix it, or pass ⟨skip_rows⟩");
        };
        if !matches!(error.kind, DataErrorKind::RecordTooLong | DataErrorKind::InvalidEncoding) {
            error.hint = "the header must be well formed: fix it, or see ⟨quote⟩ and ⟨skip_rows⟩".into();
        }
        Error::from(error).into()
    }
}

impl Source {
    pub(super) fn new(input: Input, encoding: Encoding, start: &TextPrefix, detected: Detected) -> Source {
        let text_bytes = start.is_whole.then_some(start.text.len());
        Source {
            input,
            encoding,
            encoding_hints: EncodingHints::of(&start.text),
            detected,
            head: head_of(&start.text, start.is_whole),
            digest: OnceLock::new(),
            slice: None,
            resume: None,
            text_bytes,
            is_sampled_throughout: start.is_whole || start.excerpts.is_some(),
            is_revised: false,
            is_redetected: false.into(),
        }
    }
}
