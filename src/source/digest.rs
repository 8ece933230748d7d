//! A name for the inputs' contents, by which a dataset knows a load that it already has.

use super::{Sources, batches, parallel_map};
use crate::input::{Input, Opener};
use crate::runtime::{CancelToken, JobContext};
use anyhow::Result;

/// The bytes of a mapped input that are hashed between checks for cancellation.
const STEP_BYTES: usize = 256 << 20;
const DIGEST_DIGITS: usize = 32;

/// BLAKE3 of an input's stored bytes.
pub type InputHash = [u8; 32];

/// Call it on a worker thread, or `update_rayon` would start rayon's global pool.
fn hash(input: &Input, opener: &mut Opener, cancel: &CancelToken) -> Result<InputHash> {
    let mut stream = opener.open_stored(input)?;
    let mut hasher = blake3::Hasher::new();
    loop {
        cancel.check()?;
        let bytes = stream.next(if stream.is_whole() { STEP_BYTES } else { opener.piece_bytes })?;
        if bytes.is_empty() {
            return Ok(hasher.finalize().into());
        }
        hasher.update_rayon(&bytes);
    }
}

impl Sources {
    /// Reads all the inputs.
    pub fn hashes(&self, context: &JobContext) -> Result<Vec<InputHash>> {
        let hashes: Vec<Vec<_>> = parallel_map(&context.workers, batches(&self.all), |batch| {
            let mut opener = Opener::default();
            self.all[batch].iter().map(|source| hash(&source.input, &mut opener, &context.cancel)).collect()
        })?;
        Ok(hashes.concat())
    }
}

/// The same bytes in another `key=value` folder are other rows. Stored parts are named by this, so it must never change.
pub fn with_folder_values(hash: InputHash, values: &[(&str, String)]) -> InputHash {
    let mix = |hash, text: &str| *blake3::keyed_hash(&hash, text.as_bytes()).as_bytes();
    values.iter().fold(hash, |hash, (name, value)| mix(mix(hash, name), value))
}

/// BLAKE3 of the sorted hashes, so it does not depend on the inputs' names or order.
/// Stored parts are named by it, so it must never change.
pub fn digest_of(mut hashes: Vec<InputHash>) -> String {
    hashes.sort_unstable();
    blake3::hash(hashes.as_flattened()).to_hex()[..DIGEST_DIGITS].into()
}
