//! What the user should know of how an input was read.

/// What a notice is about. Each topic is reported once, however many inputs have it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Topic {
    Encoding,
    SepLine,
    OneColumn,
    Spaces,
    Titles,
    NoHeader,
    TextHeader,
    ShortHeader,
    TrailingDelimiter,
    BareRows,
    TotalRow,
    RowCount,
    EndPadding,
    Underline,
    QuotedRecords,
    SecondHeader,
    SingleQuotes,
    SharedName,
    DatabaseEscapes,
}

#[derive(Clone, Debug)]
pub struct Notice {
    pub topic: Topic,
    pub is_warning: bool,
    pub text: String,
}

impl Notice {
    pub fn note(topic: Topic, text: impl Into<String>) -> Notice {
        Notice { topic, is_warning: false, text: text.into() }
    }

    pub fn warning(topic: Topic, text: impl Into<String>) -> Notice {
        Notice { topic, is_warning: true, text: text.into() }
    }
}
