//! Ends the run cleanly when the machine refuses memory or a thread.
//!
//! Rust aborts when an allocation fails, and panics when a thread cannot start, after which other threads may wait for
//! ever. Neither can be returned as an error, so both end the process from the thread that met them.

use crate::{message, signals};
use mimalloc::MiMalloc;
use std::alloc::{GlobalAlloc, Layout};
use std::ffi::c_int;
use std::io;
use std::panic;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::time::Duration;

/// What has run out, and the remedy.
type Shortage = (&'static str, &'static str);

const NO_MEMORY: Shortage = (
    "out of memory",
    "raise the limit on memory (ulimit -d, ulimit -v), or pass a smaller --threads or --row-group-rows",
);
const NO_THREAD: Shortage = (
    "cannot start a thread",
    "raise the limit on memory or processes (ulimit -d, -v, -u), or pass a smaller --threads",
);

/// What the standard library and rayon say when they panic for want of a thread, or of memory to set one up.
const THREAD_PANICS: [&str; 4] = [
    "failed to spawn thread",
    "failed to allocate an alternative stack",
    "failed to set up alternative stack guard page",
    "The global thread pool has not been initialized",
];

/// The system's allocator hands large buffers back after each use, and then pays for their pages again.
#[global_allocator]
static ALLOCATOR: Checked = Checked(MiMalloc);

/// An allocator that ends the run rather than fail.
struct Checked(MiMalloc);

#[inline(always)]
fn granted(memory: *mut u8) -> *mut u8 {
    if memory.is_null() {
        give_up(NO_MEMORY);
    }
    memory
}

// SAFETY: every call goes to mimalloc as it came, and `give_up` does not unwind.
unsafe impl GlobalAlloc for Checked {
    #[inline]
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        // SAFETY: the caller keeps the same method's contract.
        granted(unsafe { self.0.alloc(layout) })
    }

    #[inline]
    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        // SAFETY: the caller keeps the same method's contract.
        granted(unsafe { self.0.alloc_zeroed(layout) })
    }

    #[inline]
    unsafe fn realloc(&self, memory: *mut u8, layout: Layout, new_size: usize) -> *mut u8 {
        // SAFETY: the caller keeps the same method's contract.
        granted(unsafe { self.0.realloc(memory, layout, new_size) })
    }

    #[inline]
    unsafe fn dealloc(&self, memory: *mut u8, layout: Layout) {
        // SAFETY: the caller keeps the same method's contract.
        unsafe { self.0.dealloc(memory, layout) }
    }
}

/// Allocates nothing and takes no lock, since any thread may come here from anywhere.
#[cold]
fn give_up((what, hint): Shortage) -> ! {
    static IS_ENDING: AtomicBool = AtomicBool::new(false);
    if IS_ENDING.swap(true, SeqCst) {
        // The first thread to fail is cleaning up, and will end this one too.
        loop {
            std::thread::sleep(Duration::from_secs(1));
        }
    }
    signals::remove_temporary_files();
    message::say_last_words(format_args!("{what}"), hint);
    // SAFETY: `_exit` runs none of the process's code, so any thread may call it at any time.
    unsafe { libc::_exit(3) }
}

/// The C library aborts when it has no memory for a new thread's variables. Any other abort goes on when this returns.
extern "C" fn on_abort(_: c_int) {
    if io::Error::last_os_error().raw_os_error() == Some(libc::ENOMEM) {
        give_up(NO_MEMORY);
    }
    signals::remove_temporary_files();
    // SAFETY: both calls are allowed in a signal handler.
    unsafe {
        libc::signal(libc::SIGABRT, libc::SIG_DFL);
        libc::raise(libc::SIGABRT);
    }
}

pub fn install() {
    let report_bug = panic::take_hook();
    panic::set_hook(Box::new(move |panic| {
        let message = panic.payload().downcast_ref::<String>().map_or("", String::as_str);
        if THREAD_PANICS.iter().any(|start| message.starts_with(start)) {
            give_up(NO_THREAD);
        }
        report_bug(panic);
    }));
    // SAFETY: the handler allocates nothing and takes no lock.
    unsafe { libc::signal(libc::SIGABRT, on_abort as *const () as libc::sighandler_t) };
}
