//! What ends a line.

/// The number of bytes compared at a time when measuring a run of line ends.
const RUN_STEP: usize = 32;

/// What ends a record.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum LineEnd {
    /// LF, CRLF or CR, in any mix.
    #[default]
    Any,
    /// A lone CR is text.
    LfOrCrLf,
    /// A lone CR or LF is text.
    CrLf,
    /// One ASCII byte.
    Byte(u8),
}

impl LineEnd {
    /// One line end, which means the same whatever comes before it.
    pub(crate) fn bytes(self) -> Vec<u8> {
        match self {
            LineEnd::Any => b"\n".to_vec(),
            LineEnd::LfOrCrLf | LineEnd::CrLf => b"\r\n".to_vec(),
            LineEnd::Byte(byte) => vec![byte],
        }
    }

    /// Whether CR and then LF make one line end.
    #[inline]
    pub(crate) fn pairs(self) -> bool {
        !matches!(self, LineEnd::Byte(_))
    }

    /// The position after the line end at `at`, or the end of the text.
    #[inline]
    pub(crate) fn after(self, text: &[u8], at: usize) -> usize {
        let is_pair = text.get(at) == Some(&b'\r') && text.get(at + 1) == Some(&b'\n') && self.pairs();
        text.len().min(at + 1 + usize::from(is_pair))
    }

    /// The positions where a text's line ends start, from either end.
    pub(crate) fn places(self, text: &[u8]) -> impl DoubleEndedIterator<Item = usize> {
        let (one, other) = if let LineEnd::Byte(byte) = self { (byte, byte) } else { (b'\r', b'\n') };
        memchr::memchr2_iter(one, other, text).filter(move |&at| {
            let starts_pair = text[at..].starts_with(b"\r\n");
            let is_lone_feed = text[at] == b'\n' && !text[..at].ends_with(b"\r");
            match self {
                LineEnd::Any => text[at] == b'\r' || is_lone_feed,
                LineEnd::LfOrCrLf => starts_pair || is_lone_feed,
                LineEnd::CrLf => starts_pair,
                LineEnd::Byte(_) => true,
            }
        })
    }

    /// The start of each line but the first. The last may be the end of the text.
    pub(crate) fn line_starts(self, text: &[u8]) -> impl DoubleEndedIterator<Item = usize> {
        self.places(text).map(move |at| self.after(text, at))
    }

    /// The start of the line after the one that holds `at`, or the end of the text.
    pub(crate) fn next_line(self, text: &[u8], at: usize) -> usize {
        self.line_starts(&text[at..]).next().map_or(text.len(), |start| at + start)
    }

    /// The length and the count of a run of identical line ends at the start of a text. At least one more follows the
    /// run.
    pub(crate) fn run_at_start(self, text: &[u8]) -> (usize, usize) {
        let width = self.after(text, 0);
        let pairs = text.chunks_exact(RUN_STEP).zip(text[width..].chunks_exact(RUN_STEP));
        let bytes = pairs.take_while(|(own, shifted)| own == shifted).count() * RUN_STEP;
        (bytes, bytes / width)
    }

    /// Trims most of a run of identical line ends from the end of a text, keeping at least one.
    pub(crate) fn without_run_at_end(self, text: &[u8]) -> &[u8] {
        if !self.ends(text) {
            return text;
        }
        let width = if self.pairs() && text.ends_with(b"\r\n") { 2 } else { 1 };
        let pairs = text.rchunks_exact(RUN_STEP).zip(text[..text.len() - width].rchunks_exact(RUN_STEP));
        &text[..text.len() - pairs.take_while(|(own, shifted)| own == shifted).count() * RUN_STEP]
    }

    pub(crate) fn count(self, text: &[u8]) -> u64 {
        self.places(text).count() as u64
    }

    pub(crate) fn ends(self, text: &[u8]) -> bool {
        let last = &text[text.len().saturating_sub(2)..];
        self.line_starts(last).next_back() == Some(last.len())
    }
}
