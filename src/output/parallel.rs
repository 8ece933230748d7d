//! Writes one file from several threads.
//!
//! `pwrite` takes the file's lock, so threads gain nothing by it. Copies into a mapping do run side by
//! side. Space is allocated and pages are faulted in by calls that report failure, so a full disk is an
//! error and never a SIGBUS; wherever those calls fail, `pwrite` takes over.

use bytes::Bytes;
use crossbeam_channel::{Receiver, Sender};
use memmap2::{Advice, MmapOptions, MmapRaw};
use std::fs::File;
use std::io;
use std::mem::MaybeUninit;
use std::os::fd::AsRawFd;
use std::os::unix::fs::FileExt;
use std::sync::Arc;
use std::thread::{self, JoinHandle};

/// Jobs are whole huge pages, so no two threads share one.
pub const BATCH_BYTES: usize = 4 << 20;
const WINDOW_BYTES: usize = 32 * BATCH_BYTES;

/// Consecutive bytes of the file.
pub struct WriteBatch {
    pub offset: usize,
    pub parts: Vec<Bytes>,
}

impl WriteBatch {
    pub fn write_plainly(&self, file: &File) -> io::Result<()> {
        file.write_all_at(&self.parts.concat(), self.offset as u64)
    }

    /// The job is `BATCH_BYTES` long, and inside the window.
    fn write_mapped(&self, window: &MmapRaw) -> io::Result<()> {
        let mut at = self.offset % WINDOW_BYTES;
        window.advise_range(Advice::PopulateWrite, at, BATCH_BYTES)?;
        for part in &self.parts {
            assert!(at + part.len() <= window.len());
            // SAFETY: the range is inside the mapping, as just checked, and belongs to this job alone.
            unsafe { window.as_mut_ptr().add(at).copy_from_nonoverlapping(part.as_ptr(), part.len()) };
            at += part.len();
        }
        Ok(())
    }
}

/// Whether allocated space stays allocated when it is written. On copy-on-write file systems it may not.
fn writes_in_place(file: &File) -> bool {
    let mut system = MaybeUninit::<libc::statfs>::uninit();
    // SAFETY: the call fills the struct when it succeeds, and only then is it read.
    unsafe {
        libc::fstatfs(file.as_raw_fd(), system.as_mut_ptr()) == 0
            && [libc::EXT4_SUPER_MAGIC, libc::XFS_SUPER_MAGIC, libc::TMPFS_MAGIC].contains(&system.assume_init().f_type)
    }
}

fn map_window(file: &File, offset: usize) -> Option<Arc<MmapRaw>> {
    // SAFETY: the call takes no memory.
    if unsafe { libc::fallocate(file.as_raw_fd(), 0, offset as libc::off_t, WINDOW_BYTES as libc::off_t) } != 0 {
        return None;
    }
    let window = MmapOptions::new().offset(offset as u64).len(WINDOW_BYTES).map_raw(file).ok()?;
    // Only a hint.
    let _ = window.advise(Advice::HugePage);
    Some(Arc::new(window))
}

/// The writing threads. The file may be left longer than what was written.
pub struct ParallelWriter {
    file: Arc<File>,
    may_map: bool,
    /// The current window, and its number.
    window: (Option<Arc<MmapRaw>>, usize),
    jobs: Option<Sender<(WriteBatch, Option<Arc<MmapRaw>>)>>,
    failures: Receiver<io::Error>,
    threads: Vec<JoinHandle<()>>,
}

impl ParallelWriter {
    pub fn start(file: Arc<File>, threads: usize) -> Self {
        let (sender, jobs) = crossbeam_channel::bounded::<(WriteBatch, Option<Arc<MmapRaw>>)>(2 * threads);
        let (fail, failures) = crossbeam_channel::unbounded();
        let spawn = |_| {
            let (file, jobs, fail) = (file.clone(), jobs.clone(), fail.clone());
            thread::spawn(move || {
                for (job, window) in jobs {
                    let is_done = window.is_some_and(|window| job.write_mapped(&window).is_ok());
                    if let Err(error) = if is_done { Ok(()) } else { job.write_plainly(&file) } {
                        // The receiver outlives the threads.
                        let _ = fail.send(error);
                    }
                }
            })
        };
        let threads = (0..threads).map(spawn).collect();
        ParallelWriter {
            may_map: writes_in_place(&file),
            file,
            window: (None, usize::MAX),
            jobs: Some(sender),
            failures,
            threads,
        }
    }

    /// Queues a whole job. Fails if an earlier one has.
    pub fn write(&mut self, job: WriteBatch) -> io::Result<()> {
        let number = job.offset / WINDOW_BYTES;
        if self.may_map && self.window.1 != number {
            self.window = (map_window(&self.file, number * WINDOW_BYTES), number);
        }
        let sent = self.jobs.as_ref().is_some_and(|jobs| jobs.send((job, self.window.0.clone())).is_ok());
        self.failure().and(if sent { Ok(()) } else { Err(io::Error::other("the writing threads have stopped")) })
    }

    /// Waits for all the jobs.
    pub fn finish(&mut self) -> io::Result<()> {
        self.jobs = None;
        self.window.0 = None;
        self.threads
            .drain(..)
            .try_for_each(|thread| thread.join().map_err(|_| io::Error::other("a writing thread failed")))?;
        self.failure()
    }

    fn failure(&self) -> io::Result<()> {
        self.failures.try_recv().map_or(Ok(()), Err)
    }
}

impl Drop for ParallelWriter {
    fn drop(&mut self) {
        // The file is being given up, so its failures no longer matter.
        let _ = self.finish();
    }
}
