//! Asks for memory before it is needed. A processor does that by itself only within a page.

const LINE_BYTES: usize = 64;
const AHEAD_BYTES: usize = 4 << 10;

/// Starts fetching what lies a page after these bytes, for a loop that goes through them in order.
#[inline(always)]
pub fn page_after(bytes: &[u8]) {
    for offset in (0..bytes.len()).step_by(LINE_BYTES) {
        fetch(bytes.as_ptr().wrapping_add(offset + AHEAD_BYTES));
    }
}

#[cfg(target_arch = "x86_64")]
#[inline(always)]
#[allow(unused_unsafe, reason = "it is a safe function only in later versions of Rust")]
fn fetch(address: *const u8) {
    use std::arch::x86_64::{_MM_HINT_T0, _mm_prefetch};
    // SAFETY: it is only a hint, which is ignored where there is no memory.
    unsafe { _mm_prefetch::<_MM_HINT_T0>(address.cast()) }
}

#[cfg(not(target_arch = "x86_64"))]
fn fetch(_: *const u8) {}
