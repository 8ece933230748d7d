//! Leaves nothing behind when a signal ends the run.

use crate::{message, uninterrupted};
use rustix::fs::{self, AtFlags, Mode, OFlags, RawDir};
use std::ffi::{CStr, CString, c_char, c_int, c_void};
use std::io::{self, Read};
use std::mem::MaybeUninit;
use std::ops::Range;
use std::os::fd::{AsFd, BorrowedFd, IntoRawFd};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::ptr::null_mut;
use std::sync::atomic::{AtomicI32, AtomicPtr, Ordering::SeqCst};
use std::sync::{Mutex, PoisonError};

/// Temporary files and folders that have names: the output, a few of its parts, the rejects and the report.
static DOOMED: [AtomicPtr<c_char>; 16] = [const { AtomicPtr::new(null_mut()) }; 16];

/// While this lives, a fatal signal removes a file, or a folder and all that is in it.
pub struct RemovedOnSignal(Option<&'static AtomicPtr<c_char>>);

impl RemovedOnSignal {
    pub fn new(path: &Path) -> io::Result<Self> {
        // The name is never freed, since a handler may be reading it.
        let name = CString::new(path.as_os_str().as_bytes())?.into_raw();
        Ok(RemovedOnSignal(DOOMED.iter().find(|slot| slot.compare_exchange(null_mut(), name, SeqCst, SeqCst).is_ok())))
    }
}

impl Drop for RemovedOnSignal {
    fn drop(&mut self) {
        self.0.inspect(|slot| slot.store(null_mut(), SeqCst));
    }
}

/// Allocates nothing. Other threads may still be adding files, so it tries a few times.
fn remove(parent: BorrowedFd, name: &CStr) {
    if fs::unlinkat(parent, name, AtFlags::empty()).is_ok() {
        return;
    }
    for _ in 0..8 {
        let Ok(folder) = fs::openat(parent, name, OFlags::DIRECTORY | OFlags::NOFOLLOW, Mode::empty()) else { return };
        let mut buffer = [MaybeUninit::uninit(); 1024];
        let mut entries = RawDir::new(&folder, &mut buffer);
        // What cannot be removed shows in the next try, or cannot be helped.
        while let Some(Ok(entry)) = entries.next() {
            if ![c".", c".."].contains(&entry.file_name()) {
                remove(folder.as_fd(), entry.file_name());
            }
        }
        let _ = fs::unlinkat(parent, name, AtFlags::REMOVEDIR);
    }
}

/// For a process that is about to end without unwinding. Allocates nothing, and is fit for a signal handler.
pub fn remove_temporary_files() {
    for name in DOOMED.iter().map(|slot| slot.load(SeqCst)).filter(|name| !name.is_null()) {
        // SAFETY: a slot holds only C strings, which are never freed.
        remove(fs::CWD, unsafe { CStr::from_ptr(name) });
    }
}

/// A pipe to the thread that `clean_up_first` starts, until a signal has been sent down it.
static HANDOVER: AtomicI32 = AtomicI32::new(-1);

/// Has the first signal that asks the process to end wait for work that no handler could do. A second one does not wait.
#[cfg_attr(not(feature = "cloud"), expect(dead_code))]
pub fn clean_up_first(clean_up: fn()) -> io::Result<()> {
    let (mut reader, writer) = io::pipe()?;
    std::thread::Builder::new().spawn(move || {
        let mut signal = [0];
        if reader.read_exact(&mut signal).is_ok() {
            uninterrupted::forbid();
            clean_up();
            // SAFETY: the call takes no memory.
            unsafe { libc::raise(signal[0].into()) };
        }
    })?;
    HANDOVER.store(writer.into_raw_fd(), SeqCst);
    Ok(())
}

/// Tells whether a thread has taken the signal over.
fn hand_over(signal: c_int) -> bool {
    let pipe = HANDOVER.swap(-1, SeqCst);
    // SAFETY: the descriptor is never closed.
    pipe >= 0 && rustix::io::write(unsafe { BorrowedFd::borrow_raw(pipe) }, &[signal as u8]).is_ok()
}

extern "C" fn on_signal(signal: c_int, info: *mut libc::siginfo_t, _: *mut c_void) {
    if signal != libc::SIGBUS && hand_over(signal) {
        return;
    }
    remove_temporary_files();
    // SAFETY: these calls are all allowed in a signal handler, and the system gives `info`.
    unsafe {
        if signal == libc::SIGBUS {
            report_fault((*info).si_addr().addr());
            libc::_exit(3);
        }
        libc::signal(signal, libc::SIG_DFL);
        libc::raise(signal);
    }
}

/// Each mapped input's addresses and name.
static MAPPED: Mutex<Vec<(Range<usize>, String)>> = Mutex::new(Vec::new());

/// While this lives, a fault in a mapping is reported with its file's name.
pub struct NamedOnFault(usize);

impl NamedOnFault {
    pub fn new(mapping: &[u8], name: &str) -> Self {
        let start = mapping.as_ptr().addr();
        MAPPED.lock().expect("no holder panics").push((start..start + mapping.len(), name.into()));
        NamedOnFault(start)
    }
}

impl Drop for NamedOnFault {
    fn drop(&mut self) {
        MAPPED.lock().expect("no holder panics").retain(|(addresses, _)| addresses.start != self.0);
    }
}

/// Allocates nothing. A thread that faults is reading a mapping, so it does not hold the lock. The lock is then
/// kept, so that of several threads that fault only one speaks.
fn report_fault(address: usize) {
    let mapped = MAPPED.lock().unwrap_or_else(PoisonError::into_inner);
    let name = mapped.iter().find(|(addresses, _)| addresses.contains(&address)).map_or("a file", |(_, name)| name);
    message::say_last_words(
        format_args!("{name} was cut short, or its disk failed, while it was being read"),
        crate::error::CHANGED_HINT,
    );
    std::mem::forget(mapped);
}

pub fn install() {
    // SAFETY: all zeros is a valid `sigaction`, and the handler is fit for any thread at any time.
    unsafe {
        let mut action: libc::sigaction = std::mem::zeroed();
        action.sa_sigaction = on_signal as *const () as libc::sighandler_t;
        action.sa_flags = libc::SA_SIGINFO | libc::SA_RESTART;
        for signal in [libc::SIGINT, libc::SIGTERM, libc::SIGHUP, libc::SIGQUIT, libc::SIGBUS] {
            let mut before: libc::sigaction = std::mem::zeroed();
            libc::sigaction(signal, std::ptr::null(), &raw mut before);
            // A signal that the parent has us ignore, as nohup does, stays ignored.
            if before.sa_sigaction != libc::SIG_IGN {
                libc::sigaction(signal, &raw const action, null_mut());
            }
        }
        // A file size limit then fails the write, like a full disk.
        libc::signal(libc::SIGXFSZ, libc::SIG_IGN);
    }
}
