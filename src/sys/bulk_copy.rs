//! Copies bytes that are not in the cache.

const LINE: usize = 64;
const PAGE: usize = 4 << 10;
const STRIDE: usize = 8 * PAGE;

/// Like `copy_from_slice`. A processor fetches ahead only within a page, so this copies from several in turn, which
/// keeps more reads under way.
pub fn copy(to: &mut [u8], from: &[u8]) {
    assert_eq!(to.len(), from.len());
    let (to_strides, to_rest) = to.as_chunks_mut::<STRIDE>();
    let (from_strides, from_rest) = from.as_chunks::<STRIDE>();
    for (to, from) in to_strides.iter_mut().zip(from_strides) {
        for line in 0..PAGE / LINE {
            for page in 0..STRIDE / PAGE {
                let at = page * PAGE + line * LINE;
                to[at..at + LINE].copy_from_slice(&from[at..at + LINE]);
            }
        }
    }
    to_rest.copy_from_slice(from_rest);
}
