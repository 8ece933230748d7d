//! The real kernels on the host, for tests. See `cuda/emulator/`.

use super::args::SLACK_BYTES;
use super::device::{Address, Device, Launch, Stream};
use anyhow::{Result, bail};
use std::alloc::{self, Layout};
use std::ffi::{CStr, c_char};
use std::sync::Mutex;

const POISON: u8 = 0xcd;

/// The scheduler runs one launch at a time.
static SCHEDULER: Mutex<()> = Mutex::new(());

unsafe extern "C" {
    fn csvgpu_emulate(
        name: *const c_char,
        blocks: u32,
        threads: u32,
        argument: *const u8,
        bytes: usize,
        backwards: bool,
    ) -> *const c_char;
}

#[derive(Clone, Copy)]
pub struct Emulator {
    /// Whether blocks, warps and lanes run from the last to the first.
    pub backwards: bool,
    /// A kernel whose launch fails, for tests of what follows.
    pub broken_kernel: Option<&'static CStr>,
}

fn layout(bytes: usize) -> Layout {
    Layout::from_size_align(bytes, 256).expect("sizes are within the memory budget")
}

impl Device for Emulator {
    fn name(&self) -> String {
        "emulated GPU".into()
    }

    fn free_bytes(&self) -> Result<usize> {
        Ok(8 << 30)
    }

    fn allocates_slowly(&self) -> bool {
        false
    }

    fn allocate(&self, bytes: usize) -> Result<Address> {
        // SAFETY: every size includes the slack, so it is not zero, and the fill stays inside it.
        unsafe {
            let memory = alloc::alloc(layout(bytes));
            assert!(!memory.is_null(), "out of memory");
            memory.write_bytes(POISON, bytes);
            Ok(memory as Address)
        }
    }

    unsafe fn free(&self, address: Address, bytes: usize) {
        // SAFETY: the caller gives the address and size of an allocation, which was filled.
        unsafe {
            let slack = std::slice::from_raw_parts((address as *const u8).add(bytes - SLACK_BYTES), SLACK_BYTES);
            assert!(slack.iter().all(|&byte| byte == POISON), "a kernel wrote past the end of a buffer");
            alloc::dealloc(address as *mut u8, layout(bytes));
        }
    }

    unsafe fn pin(&self, memory: *mut u8, _: usize) -> Result<Address> {
        Ok(memory as Address)
    }

    unsafe fn unpin(&self, _: *mut u8) {}

    unsafe fn read(&self, to: &mut [u8], from: Address) -> Result<()> {
        // SAFETY: the contracts are the same.
        unsafe { self.receive(to, from) }
    }

    fn stream(&self) -> Result<Box<dyn Stream + '_>> {
        Ok(Box::new(*self))
    }
}

impl Stream for Emulator {
    unsafe fn launch(&self, launch: &Launch) -> Result<()> {
        let Launch { name, blocks, threads, argument, argument_bytes } = *launch;
        if self.broken_kernel == Some(name) {
            bail!("the GPU failed while launching {name:?}");
        }
        let _turn = SCHEDULER.lock().expect("no holder panics");
        // SAFETY: the caller vouches for the argument, the lock keeps launches apart, and a failure is a static string.
        unsafe {
            let failure = csvgpu_emulate(name.as_ptr(), blocks, threads, argument, argument_bytes, self.backwards);
            if !failure.is_null() {
                bail!("kernel {name:?}: {}", CStr::from_ptr(failure).to_string_lossy());
            }
        }
        Ok(())
    }

    unsafe fn send(&self, to: Address, from: &[u8]) -> Result<()> {
        // SAFETY: the caller vouches for the room, and device memory is no part of a slice.
        unsafe { from.as_ptr().copy_to_nonoverlapping(to as *mut u8, from.len()) };
        Ok(())
    }

    unsafe fn receive(&self, to: &mut [u8], from: Address) -> Result<()> {
        // SAFETY: as for `send`.
        unsafe { to.as_mut_ptr().copy_from_nonoverlapping(from as *const u8, to.len()) };
        Ok(())
    }

    fn finish(&self) -> Result<()> {
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn rotate(name: &'static CStr, backwards: bool, argument_bytes: usize) -> Result<Vec<u32>> {
        let mut out = vec![0u32; 256];
        let argument = [out.as_mut_ptr(); 2];
        let launch = Launch { name, blocks: 1, threads: 256, argument: argument.as_ptr().cast(), argument_bytes };
        // SAFETY: these kernels take one pointer, and write a word for each thread.
        unsafe { Emulator { backwards, broken_kernel: None }.launch(&launch) }?;
        Ok(out)
    }

    #[test]
    fn a_planted_missing_barrier_gives_wrong_results() {
        let rotated: Vec<u32> = (0..256).map(|thread| (thread + 255) % 256).collect();
        for backwards in [false, true] {
            assert_eq!(rotate(c"Rotate", backwards, 8).unwrap(), rotated);
            assert_ne!(rotate(c"RotateWithoutBarrier", backwards, 8).unwrap(), rotated);
        }
    }

    #[test]
    fn leaving_before_a_barrier_fails_the_launch() {
        let error = rotate(c"LeaveBeforeBarrier", false, 8).unwrap_err();
        assert!(error.to_string().contains("missed a barrier"), "{error}");
    }

    #[test]
    fn an_argument_of_another_layout_fails_the_launch() {
        let error = rotate(c"Rotate", false, 16).unwrap_err();
        assert!(error.to_string().contains("does not match"), "{error}");
    }
}
