//! Names for the inputs' contents, by which a dataset knows what it already has. Datasets store them, so they must not change.

use super::body::Pieces;
use super::{Source, Sources, batches, parallel_map};
use crate::input::{Input, Opener, TextBytes};
use crate::runtime::JobContext;
use anyhow::Result;
use std::sync::OnceLock;

/// The bytes that are hashed between checks for cancellation.
pub(super) const STEP_BYTES: usize = 64 << 20;
/// Less than this is not worth sharing among the threads.
const SHARED_BYTES: usize = 4 << 20;
const DIGEST_DIGITS: usize = 32;
pub const HEAD_BYTES: usize = 4 << 10;

/// What tells an input's text from any other, however it is compressed or encoded.
#[derive(Clone, PartialEq, Eq)]
pub struct TextDigest {
    pub digest: String,
    pub length: usize,
}

/// A checksum of a text's first bytes, if that many are known. Texts that differ in it need not be read to be told apart.
pub(super) fn head_of(start: &[u8], is_whole: bool) -> Option<u32> {
    start.get(..HEAD_BYTES).or(is_whole.then_some(start)).map(crc32fast::hash)
}

/// Hashes a text as it goes by.
pub struct Digester<'a> {
    hasher: blake3::Hasher,
    /// Room for text that is not on the host.
    fetched: Vec<u8>,
    context: &'a JobContext,
}

impl<'a> Digester<'a> {
    pub(super) fn new(context: &'a JobContext) -> Self {
        Digester { hasher: blake3::Hasher::new(), fetched: Vec::new(), context }
    }

    pub(super) fn add(&mut self, text: &TextBytes) -> Result<()> {
        let mut rest = text.clone();
        while !rest.is_empty() {
            self.context.cancel.check()?;
            let step = rest.split_to(rest.len().min(STEP_BYTES));
            if step.len() < SHARED_BYTES {
                self.hasher.update(&step.fetch()?);
            } else {
                self.context.workers.pool()?.install(|| self.add_in_parallel(&step))?;
            }
        }
        Ok(())
    }

    fn add_in_parallel(&mut self, text: &TextBytes) -> Result<()> {
        if let TextBytes::Host(bytes) = text {
            self.hasher.update_rayon(bytes);
        } else {
            self.fetched.resize(text.len(), 0);
            text.copy_in_parallel(&mut self.fetched)?;
            self.hasher.update_rayon(&self.fetched);
        }
        Ok(())
    }

    /// Of the text so far.
    pub(super) fn digest(&self) -> TextDigest {
        TextDigest { digest: shortened(self.hasher.finalize()), length: self.hasher.count() as usize }
    }

    pub(super) fn finish(&self, slot: &OnceLock<TextDigest>) {
        slot.get_or_init(|| self.digest());
    }
}

fn shortened(hash: blake3::Hash) -> String {
    hash.to_hex()[..DIGEST_DIGITS].into()
}

impl Source {
    /// Reads the input, unless a pass has read all of it.
    pub fn find_digest(&self, opener: &mut Opener, context: &JobContext) -> Result<()> {
        if self.digest.get().is_none() {
            let mut pieces = Pieces::open(self, opener, false)?.digested(self, context);
            while pieces.next()?.is_some() {}
        }
        Ok(())
    }
}

impl Sources {
    /// Has `read` read the inputs that are wanted, in parallel, and gives each one's result.
    pub fn read_each<T: Send>(
        &self,
        is_wanted: impl Fn(usize) -> bool,
        read: impl Fn(usize, &mut Opener) -> Result<T> + Sync,
        context: &JobContext,
    ) -> Result<Vec<(usize, Result<T>)>> {
        let wanted: Vec<usize> = (0..self.all.len()).filter(|&input| is_wanted(input)).collect();
        let read_all = |inputs: &[usize], mut opener: Opener| -> Vec<_> {
            inputs.iter().map(|&input| (input, read(input, &mut opener))).collect()
        };
        let batches = batches(wanted.iter().map(|&input| &self.all[input]));
        let results = if batches.len() > 1 {
            let read_batch = |batch| Ok(read_all(&wanted[batch], Opener::default()));
            parallel_map(&context.workers, batches, read_batch)?.into_iter().flatten().collect()
        } else {
            read_all(&wanted, Opener::with_workers(context.workers.clone()))
        };
        context.cancel.check()?;
        Ok(results)
    }

    /// The digests that name the parts of appends from before there was a record: that of all the inputs, and that of each.
    pub fn append_digests(&self, context: &JobContext) -> Result<(String, Vec<String>)> {
        let hash = |input: usize, opener: &mut Opener| stored_hash(&self.all[input].input, opener, context);
        let hashes = self.read_each(|_| true, hash, context)?.into_iter().map(|(_, hash)| hash);
        let mut hashes = hashes.collect::<Result<Vec<_>>>()?;
        let each = hashes.iter().map(|hash| shortened(blake3::hash(hash))).collect();
        hashes.sort_unstable();
        Ok((shortened(blake3::hash(hashes.as_flattened())), each))
    }
}

/// BLAKE3 of an input's bytes, before they are decompressed.
fn stored_hash(input: &Input, opener: &mut Opener, context: &JobContext) -> Result<[u8; 32]> {
    let (mut stream, mut digester) = (opener.open_stored(input)?, Digester::new(context));
    loop {
        let bytes = stream.next(STEP_BYTES)?;
        if bytes.is_empty() {
            return Ok(digester.hasher.finalize().into());
        }
        digester.add(&bytes.into())?;
    }
}
