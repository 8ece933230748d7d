//! Where an input's text comes from: the host's decoders, or a device that inflates it.

use super::Source;
use crate::input::{InflatedTexts, Opener, Piece, TextStream};
use anyhow::Result;

pub enum Pieces<'a> {
    Decoded(Box<TextStream>),
    /// `None` once the input has ended, since the next input's text follows.
    Inflated(Option<&'a mut dyn InflatedTexts>),
}

impl Pieces<'_> {
    pub fn open(source: &Source, opener: &mut Opener, keeps_originals: bool) -> Result<Self> {
        let text = TextStream::new(opener.open(&source.input)?, source.encoding, opener, keeps_originals);
        Ok(Pieces::Decoded(Box::new(text)))
    }

    pub fn next(&mut self) -> Result<Option<Piece>> {
        match self {
            Pieces::Decoded(text) => text.next(),
            Pieces::Inflated(None) => Ok(None),
            Pieces::Inflated(Some(texts)) => {
                let text = texts.next()?;
                if text.is_none() {
                    *self = Pieces::Inflated(None);
                }
                Ok(text.map(Piece::from))
            }
        }
    }

    pub fn has_ended(&self) -> bool {
        match self {
            Pieces::Decoded(text) => text.has_ended(),
            Pieces::Inflated(texts) => texts.is_none(),
        }
    }
}
