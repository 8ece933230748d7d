//! Leaves nothing behind when a signal ends the run.

use rustix::fs::{self, AtFlags, Mode, OFlags, RawDir};
use std::ffi::{CStr, CString, c_char, c_int};
use std::io;
use std::mem::MaybeUninit;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::ptr::null_mut;
use std::sync::atomic::{AtomicPtr, Ordering::SeqCst};

/// Temporary files and folders that have names: the output, two of its parts, the rejects and the report.
static DOOMED: [AtomicPtr<c_char>; 8] = [const { AtomicPtr::new(null_mut()) }; 8];

/// While this lives, a fatal signal removes a file, or a folder of files.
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
fn remove_folder(path: &CStr) {
    for _ in 0..8 {
        let Ok(folder) = fs::open(path, OFlags::DIRECTORY | OFlags::NOFOLLOW, Mode::empty()) else { return };
        let mut buffer = [MaybeUninit::uninit(); 2048];
        let mut entries = RawDir::new(&folder, &mut buffer);
        // What cannot be removed shows in the next try, or cannot be helped.
        while let Some(Ok(entry)) = entries.next() {
            let _ = fs::unlinkat(&folder, entry.file_name(), AtFlags::empty());
        }
        let _ = fs::rmdir(path);
    }
}

/// For a process that is about to end without unwinding. Allocates nothing, and is fit for a signal handler.
pub fn remove_temporary_files() {
    for name in DOOMED.iter().map(|slot| slot.load(SeqCst)).filter(|name| !name.is_null()) {
        // SAFETY: a slot holds only C strings, which are never freed.
        let name = unsafe { CStr::from_ptr(name) };
        if fs::unlink(name).is_err() {
            remove_folder(name);
        }
    }
}

extern "C" fn on_signal(signal: c_int) {
    const SHRANK: &[u8] = b"error: an input was cut short, or its disk failed, while it was being read\n  hint: run again once nothing is writing to it\n";
    // SAFETY: these calls are all allowed in a signal handler, and the names are never freed.
    unsafe {
        for name in DOOMED.iter().map(|slot| slot.load(SeqCst)).filter(|name| !name.is_null()) {
            if libc::unlink(name) != 0 {
                remove_folder(CStr::from_ptr(name));
            }
        }
        if signal == libc::SIGBUS {
            libc::write(libc::STDERR_FILENO, SHRANK.as_ptr().cast(), SHRANK.len());
            libc::_exit(3);
        }
        libc::signal(signal, libc::SIG_DFL);
        libc::raise(signal);
    }
}

pub fn install() {
    // SAFETY: the handler is fit for any thread at any time.
    unsafe {
        for signal in [libc::SIGINT, libc::SIGTERM, libc::SIGHUP, libc::SIGQUIT, libc::SIGBUS] {
            // A signal that the parent has us ignore, as nohup does, stays ignored.
            if libc::signal(signal, on_signal as *const () as libc::sighandler_t) == libc::SIG_IGN {
                libc::signal(signal, libc::SIG_IGN);
            }
        }
        // A file size limit then fails the write, like a full disk.
        libc::signal(libc::SIGXFSZ, libc::SIG_IGN);
    }
}
