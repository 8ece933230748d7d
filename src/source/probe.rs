//! Detects one input's encoding and layout, from as little of it as will do.

use super::excerpts::Excerpts;
use super::{Source, TextEncoding};
use crate::abi::Shape;
use crate::charset::Encoding;
use crate::detect::{self, Detected, KnownText, MAX_COLUMNS, Remark, Topic, Unreadable};
use crate::diagnosis;
use crate::dialect::TextOptions;
use crate::display::counted;
use crate::error::{self, Failure};
use crate::fault::{Fault, FaultKind};
use crate::input::{self, Input, Opener, PIECE_BYTES, Stream, TextStream};
use anyhow::Result;
use bytes::Bytes;
use indicatif::HumanBytes;
use std::ops::Range;
use std::time::{Duration, Instant};

/// So much of a stream's start is sampled, or more if its first records need it.
pub const START_BYTES: usize = 2 << 20;
/// The start grows no further than this, the skipped lines and the longest record.
const MAX_START_BYTES: usize = 32 << 20;
/// Invalid UTF-8 this near the start has the encoding weighed before any pass.
const ENCODING_CHECK_BYTES: usize = 1 << 20;
/// So much data is looked at to confirm that an input is laid out as the last one.
const CONFIRMING_BYTES: usize = 16 << 10;
/// Where the first records are all that is wanted, a pipe gets this long to send more than those.
const PATIENCE: Duration = Duration::from_millis(300);

/// The first record is malformed, so there is no table to read.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct BadHeader(pub Fault);

/// The start of an input, as UTF-8.
pub struct Start {
    text: Bytes,
    pub is_whole: bool,
}

impl Start {
    fn of(stream: &Stream, encoding: TextEncoding) -> Start {
        Start::decoded(stream.front(), stream.is_whole(), encoding, START_BYTES)
    }

    /// A mapped file of UTF-8 is whole at no cost. Of other text, it decodes at most `most_bytes`.
    fn decoded(bytes: &Bytes, is_whole: bool, encoding: TextEncoding, most_bytes: usize) -> Start {
        let length =
            if encoding.get() == Encoding::UTF_8 || !is_whole { bytes.len() } else { bytes.len().min(most_bytes) };
        let is_whole = is_whole && length == bytes.len();
        Start { text: TextStream::decode_start(&bytes.slice(..length), encoding.get(), is_whole), is_whole }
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

fn has_invalid_utf8(start: &[u8], is_whole: bool) -> bool {
    let checked = &start[..start.len().min(ENCODING_CHECK_BYTES)];
    let may_be_cut = !is_whole || checked.len() < start.len();
    simdutf8::compat::from_utf8(checked).is_err_and(|error| error.error_len().is_some() || !may_be_cut)
}

/// Whether a text that is said to be in a legacy encoding has UTF-8's characters, and no other bytes beyond ASCII.
fn seems_misnamed(start: &[u8], encoding: TextEncoding) -> bool {
    let is_legacy = ![Encoding::UTF_8, Encoding::UTF_16LE, Encoding::UTF_16BE].contains(&encoding.get());
    let checked = &start[..start.len().min(ENCODING_CHECK_BYTES)];
    // The pairs of an Asian encoding are often valid by chance, but its characters take three bytes in UTF-8.
    let least_bytes = if encoding.get().is_single_byte() { 2 } else { 3 };
    let has_telling =
        |text: &str| !text.is_ascii() && text.chars().any(|character| character.len_utf8() >= least_bytes);
    is_legacy && !has_invalid_utf8(checked, false) && checked.utf8_chunks().any(|chunk| has_telling(chunk.valid()))
}

/// One input, which is open at its start.
pub struct Probe<'a> {
    pub input: Input,
    pub stream: Stream,
    pub options: &'a TextOptions,
}

impl Probe<'_> {
    /// The encoding, as far as the user and the first bytes tell. Refuses a file that is not text.
    pub fn first_encoding(&mut self) -> Result<TextEncoding> {
        let signature = self.stream.signature()?;
        let stated =
            self.options.encoding.or_else(|| input::marked_encoding(signature)).or(self.options.saved_encoding);
        match stated.or_else(|| input::evident_encoding(signature)) {
            Some(encoding) => Ok(TextEncoding::Stated(encoding)),
            None => input::refuse_binary(signature, &self.input.name()).map(|()| TextEncoding::Assumed),
        }
    }

    /// The source, if a few lines show that it is laid out as another is.
    pub fn confirm(&mut self, encoding: TextEncoding, like: &Source) -> Result<Option<Source>> {
        if encoding != like.encoding || self.input.pipe().is_some() {
            return Ok(None);
        }
        let wanted = like.detected.data.offset + CONFIRMING_BYTES;
        let bytes = self.stream.peek(CONFIRMING_BYTES.max(wanted - CONFIRMING_BYTES / 2))?.clone();
        let start = Start::decoded(&bytes, self.stream.is_whole(), encoding, 2 * wanted);
        let checked = &bytes[..bytes.len().min(wanted)];
        if (encoding == TextEncoding::Assumed && has_invalid_utf8(checked, false)) || seems_misnamed(checked, encoding)
        {
            return Ok(None);
        }
        let detected = detect::confirm(&start.text, start.is_whole, self.options, &like.detected);
        Ok(detected.map(|detected| Source {
            is_sampled_throughout: false,
            ..Source::new(self.input.clone(), encoding, &start, detected)
        }))
    }

    /// `None` if the input is empty.
    pub fn detect(mut self, encoding: TextEncoding, opener: &mut Opener) -> Result<Option<Source>> {
        self.read_start(encoding)?;
        if encoding == TextEncoding::Assumed && has_invalid_utf8(self.stream.front(), self.stream.is_whole()) {
            return self.weigh(opener);
        }
        let (start, mut result) = self.settle(encoding)?;
        if let Ok(detected) = &mut result
            && seems_misnamed(self.stream.front(), encoding)
        {
            let name = encoding.get().name();
            let text = format!("looks like UTF-8, but was read as {name}; if that is wrong, pass --encoding utf-8");
            detected.remarks.insert(0, Remark::warning(Topic::Encoding(Encoding::UTF_8.name()), text));
        }
        conclude(self.input, encoding, &start, result, self.options)
    }

    /// Like `detect`, for an input in which some bytes are not UTF-8.
    pub fn weigh(mut self, opener: &mut Opener) -> Result<Option<Source>> {
        self.read_start(TextEncoding::Assumed)?;
        let Probe { input, stream, options } = self;
        let bytes = stream.front().clone();
        let is_whole = stream.is_whole();
        // Where reading stops early, what is not at hand has no say.
        let evidence = match (options.infer_rows, options.limit) {
            (Some(_), _) => Stream::whole(bytes.slice(..bytes.len().min(START_BYTES))),
            (_, Some(_)) if input.pipe().is_some() => Stream::whole(bytes.clone()),
            _ => stream,
        };
        let encoding = TextEncoding::Weighed(input::legacy_encoding(evidence)?.unwrap_or(Encoding::UTF_8));
        let start = Start::decoded(&bytes, is_whole, encoding, START_BYTES);
        let (start, result) = match start.settle(options) {
            Some(result) => (start, result),
            None => Probe { stream: opener.open(&input)?, input: input.clone(), options }.settle(encoding)?,
        };
        conclude(input, encoding, &start, result, options)
    }

    /// Reads the usual amount. From a slow pipe it takes less, if that holds all the records that have a say.
    pub fn read_start(&mut self, encoding: TextEncoding) -> Result<()> {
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
    pub fn settle(&mut self, encoding: TextEncoding) -> Result<(Start, Result<Detected, Unreadable>)> {
        let mut length = START_BYTES;
        loop {
            let start = Start::decoded(self.stream.front(), self.stream.is_whole(), encoding, length);
            if let Some(result) = start.settle(self.options) {
                return Ok((start, result));
            }
            let skipped = self.options.skip_rows.unwrap_or(0).saturating_add(self.options.skip_after_header);
            let skipped_bytes =
                self.options.line_end.unwrap_or_default().places(&start.text).take(skipped).last().unwrap_or(0);
            if length > skipped_bytes + MAX_START_BYTES + self.options.max_record_size {
                let what = format!("{} has no table in its first {}", self.input.name(), HumanBytes(length as u64));
                return Err(error::data(
                    what,
                    "check the file's line ends, or pass --skip-rows N if a table starts later",
                ));
            }
            length *= 2;
            self.stream.peek(length)?;
        }
    }
}

impl Source {
    pub(super) fn new(input: Input, encoding: TextEncoding, start: &Start, mut detected: Detected) -> Source {
        if let TextEncoding::Weighed(guess) = encoding
            && guess != Encoding::UTF_8
        {
            let text = format!("is not UTF-8, and was read as {}; if that is wrong, pass --encoding", guess.name());
            detected.remarks.insert(0, Remark::warning(Topic::Encoding(guess.name()), text));
        }
        let text_bytes = start.is_whole.then_some(start.text.len());
        Source {
            input,
            encoding,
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
    encoding: TextEncoding,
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
            "check the file's line ends, and --delimiter",
        )),
        Err(Unreadable::NoLineEnd(byte)) => Err(error::data(
            format!("{name} has the control byte \\x{byte:02x}, and no line end between its records"),
            format!(
                "if that byte ends each record, pass --line-end '\\x{byte:02x}'; if the file is one record, pass --line-end any"
            ),
        )),
        Err(Unreadable::Names { columns }) => Err(error::usage(
            format!("{name} has {}, and --names gives another number", counted(columns as u64, "column")),
            "name every column",
        )),
        Err(Unreadable::BadRecord(grammar, position)) => {
            let max_record_bytes = options.max_record_size as u32;
            let shape = Shape {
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
                encoding: encoding.get(),
            };
            let Some(mut fault) = record.structure_fault() else {
                return Err(error::data(
                    format!("{name}, line {}: the header is malformed", position.line),
                    "fix it, or pass --skip-rows",
                ));
            };
            if fault.kind != FaultKind::RecordTooLong {
                fault.hint =
                    "the header must be well formed: fix it, or see --quote, --encoding and --skip-rows".into();
            }
            let message = fault.to_string();
            Err(anyhow::Error::new(BadHeader(fault)).context(Failure::Data(message)))
        }
    }
}
