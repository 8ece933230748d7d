//! Short work that a signal must not cut in half.

use std::ffi::c_int;
use std::sync::atomic::{AtomicI32, Ordering::SeqCst};
use std::sync::{Mutex, PoisonError};

const DEFERRED: [c_int; 4] = [libc::SIGINT, libc::SIGTERM, libc::SIGHUP, libc::SIGQUIT];

/// Handlers belong to the whole process, so one piece of work runs at a time.
static TURN: Mutex<()> = Mutex::new(());
/// A bit for each signal that has arrived.
static PENDING: AtomicI32 = AtomicI32::new(0);

extern "C" fn remember(signal: c_int) {
    PENDING.fetch_or(1 << signal, SeqCst);
}

/// A signal that asks the process to end takes effect after the work. Blocking it would not do: another thread would
/// take it.
pub fn run<T>(work: impl FnOnce() -> T) -> T {
    let _turn = TURN.lock().unwrap_or_else(PoisonError::into_inner);
    // SAFETY: `remember` only changes an atomic, which a handler may do.
    let handlers = DEFERRED.map(|signal| unsafe { libc::signal(signal, remember as *const () as libc::sighandler_t) });
    let result = work();
    for (signal, handler) in DEFERRED.into_iter().zip(handlers) {
        // SAFETY: the handler is the one that this signal had before.
        unsafe { libc::signal(signal, handler) };
    }
    let pending = PENDING.swap(0, SeqCst);
    for signal in DEFERRED {
        if pending & 1 << signal != 0 {
            // SAFETY: the call takes no memory, and the signal's own handler is back.
            unsafe { libc::raise(signal) };
        }
    }
    result
}

/// For a process that is ending: waits for any such work that is under way, and lets no more begin.
#[cfg_attr(not(feature = "cloud"), allow(dead_code))]
pub fn forbid() {
    std::mem::forget(TURN.lock());
}
