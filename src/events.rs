//! What a run has to tell while it works. The commands turn these into text.

pub enum Event {
    Warning(String),
    Note(String),
    /// For those who ask how the work went.
    Detail(String),
    /// A pass over the inputs has begun. Their text has so many bytes, if that is known.
    PassStarted {
        doing: &'static str,
        bytes: Option<usize>,
    },
    /// So many more bytes of text have been read.
    Progress(usize),
    PassEnded,
}

pub trait Listener: Sync {
    fn hear(&self, event: Event);
}
