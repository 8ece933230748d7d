//! Text that may be in a GPU's memory, from where the host fetches only the little that it looks at.

use super::Input;
use anyhow::Result;
use bytes::Bytes;
use std::ops::Range;
use std::sync::Arc;

/// Marks a failure of the device, as opposed to one of the data or of a file.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct DeviceFailure(#[source] pub anyhow::Error);

/// A buffer of text on a device.
pub trait RemoteBuffer: Send + Sync {
    fn address(&self) -> u64;

    fn fetch(&self, range: Range<usize>) -> Result<Bytes, DeviceFailure>;
}

/// Bytes on the host or on a device. Clones and slices share them.
#[derive(Clone)]
pub enum TextBytes {
    Host(Bytes),
    Remote(Arc<dyn RemoteBuffer>, Range<usize>),
}

impl Default for TextBytes {
    fn default() -> Self {
        TextBytes::Host(Bytes::new())
    }
}

impl From<Bytes> for TextBytes {
    fn from(bytes: Bytes) -> Self {
        TextBytes::Host(bytes)
    }
}

impl TextBytes {
    pub fn len(&self) -> usize {
        match self {
            TextBytes::Host(bytes) => bytes.len(),
            TextBytes::Remote(_, range) => range.len(),
        }
    }

    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    pub fn slice(&self, part: Range<usize>) -> TextBytes {
        assert!(part.start <= part.end && part.end <= self.len(), "a range outside its text");
        match self {
            TextBytes::Host(bytes) => TextBytes::Host(bytes.slice(part)),
            TextBytes::Remote(..) if part.is_empty() => TextBytes::default(),
            TextBytes::Remote(buffer, range) => {
                TextBytes::Remote(buffer.clone(), range.start + part.start..range.start + part.end)
            }
        }
    }

    /// Takes the first bytes.
    pub fn split_to(&mut self, length: usize) -> TextBytes {
        let first = self.slice(0..length);
        *self = self.slice(length..self.len());
        first
    }

    /// Its first `length` bytes, or all if it is shorter.
    pub fn first(&self, length: usize) -> TextBytes {
        self.slice(0..length.min(self.len()))
    }

    /// Its last `length` bytes, or all if it is shorter.
    pub fn last(&self, length: usize) -> TextBytes {
        self.slice(self.len().saturating_sub(length)..self.len())
    }

    /// On the host. That takes no copy if they are there already.
    pub fn fetch(&self) -> Result<Bytes> {
        match self {
            TextBytes::Host(bytes) => Ok(bytes.clone()),
            TextBytes::Remote(buffer, range) => Ok(buffer.fetch(range.clone())?),
        }
    }

    /// Several parts, end to end, on the host.
    pub fn fetch_all<'a>(parts: impl IntoIterator<Item = &'a TextBytes>) -> Result<Bytes> {
        let parts = parts.into_iter().map(TextBytes::fetch).collect::<Result<Vec<_>>>()?;
        Ok(if let [only] = &parts[..] { only.clone() } else { parts.concat().into() })
    }
}

/// Something other than the host's threads that inflates inputs.
pub trait Inflater: Sync {
    /// Has `read` take the text of some inputs, each of which has a `deflate_framing`.
    fn inflate(&self, inputs: &[&Input], read: &mut dyn FnMut(&mut dyn InflatedTexts) -> Result<()>) -> Result<()>;
}

/// The text of one input after another.
pub trait InflatedTexts {
    /// `None` at the end of each input.
    fn next(&mut self) -> Result<Option<TextBytes>>;
}
