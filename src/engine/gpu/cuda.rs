//! A real GPU.

use super::device::{Address, Device, Launch, Stream, StreamId};
use super::driver::DriverError;
use super::survey::{self, UPDATE_DRIVER, unavailable};
use anyhow::{Result, anyhow};
use cust::context::{Context, CurrentContext};
use cust::error::CudaResult;
use cust::module::Module;
use cust::stream::StreamFlags;
use cust::sys::{self, CUresult};

const LEAST_CAPABILITY: (i32, i32) = (7, 5);

/// The driver wants its images aligned.
#[repr(C, align(8))]
struct Aligned<T: ?Sized>(T);

static FATBIN: &Aligned<[u8]> = &Aligned(*include_bytes!(concat!(env!("OUT_DIR"), "/kernels.fatbin")));

/// A share in a card's primary context, which the driver destroys when the last share is released.
pub struct Cuda {
    name: String,
    /// Declared before the context, so that it is unloaded first.
    module: Module,
    context: Context,
}

fn failure(doing: &str, error: DriverError) -> anyhow::Error {
    match survey::diagnosed(error) {
        Some(unavailable) => unavailable.into(),
        None => anyhow!("the GPU failed while {doing}: {error}"),
    }
}

fn explained<T>(doing: &str, result: CudaResult<T>) -> Result<T> {
    result.map_err(|error| failure(doing, error.into()))
}

fn checked(doing: &str, status: CUresult) -> Result<()> {
    if status == CUresult::CUDA_SUCCESS { Ok(()) } else { Err(failure(doing, DriverError::last())) }
}

impl Cuda {
    /// Starts CUDA on a card, which takes a good part of a second.
    pub fn open(index: u32) -> Result<Cuda> {
        if let Some(missing) = survey::missing_parts().into_iter().next() {
            return Err(missing.into());
        }
        let card = survey::cards()?.into_iter().nth(index as usize);
        let card = card.ok_or_else(|| {
            unavailable(format!("there is no GPU {index}"), "csvgpu devices lists the values for ⟨device⟩")
        })?;
        if card.capability < LEAST_CAPABILITY {
            let problem = format!("{} is older than compute capability 7.5", card.name);
            return Err(unavailable(problem, "pass ⟨engine=cpu⟩").into());
        }
        let context = explained("starting", cust::device::Device::get_device(index).and_then(Context::new))?;
        let module = Module::from_fatbin(&FATBIN.0, &[]).map_err(|error| match DriverError::from(error) {
            DriverError::OUT_OF_MEMORY => {
                unavailable("the GPU has no memory to spare", "see what else is using it, with nvidia-smi")
            }
            other => unavailable(format!("the NVIDIA driver cannot load the kernels ({other})"), UPDATE_DRIVER),
        })?;
        Ok(Cuda { name: card.name, module, context })
    }

    /// Makes the context current. The thread may be new, or may have used another importer's card since its last call.
    fn enter(&self) -> Result<()> {
        explained("taking a new thread", CurrentContext::set_current(&self.context))
    }

    /// A failure here has been reported by the work that it stopped.
    fn settle(&self) {
        if self.enter().is_ok() {
            let _ = CurrentContext::synchronize();
        }
    }
}

impl Drop for Cuda {
    /// The module is unloaded from the current context. No kernel is running, since every buffer has been freed.
    fn drop(&mut self) {
        let _ = self.enter();
    }
}

impl Device for Cuda {
    fn name(&self) -> String {
        self.name.clone()
    }

    fn free_bytes(&self) -> Result<usize> {
        self.enter()?;
        explained("counting its memory", cust::memory::mem_get_info()).map(|(free, _)| free)
    }

    fn allocate(&self, bytes: usize) -> Result<Address> {
        self.enter()?;
        // SAFETY: the memory is only reached through its address, by kernels and copies.
        explained("allocating memory", unsafe { cust::memory::cuda_malloc::<u8>(bytes) })
            .map(|pointer| pointer.as_raw())
    }

    unsafe fn free(&self, address: Address, _: usize) {
        self.settle();
        // SAFETY: the caller guarantees the address, and queued work is done.
        unsafe { sys::cuMemFree_v2(address) };
    }

    unsafe fn pin(&self, memory: *mut u8, bytes: usize) -> Result<Address> {
        self.enter()?;
        let mut address = 0;
        // SAFETY: the caller keeps the memory mapped, and after a failure it is not left pinned.
        unsafe {
            let flags = sys::CU_MEMHOSTREGISTER_DEVICEMAP;
            checked("pinning host memory", sys::cuMemHostRegister_v2(memory.cast(), bytes, flags))?;
            checked("mapping host memory", sys::cuMemHostGetDevicePointer_v2(&mut address, memory.cast(), 0))
                .inspect_err(|_| self.unpin(memory))?;
        }
        Ok(address)
    }

    unsafe fn unpin(&self, memory: *mut u8) {
        self.settle();
        // SAFETY: the caller guarantees the memory, and queued work is done.
        unsafe { sys::cuMemHostUnregister(memory.cast()) };
    }

    unsafe fn read(&self, to: &mut [u8], from: Address) -> Result<()> {
        self.enter()?;
        // SAFETY: the caller guarantees `from`, and the copy is over when the call returns.
        checked("downloading", unsafe { sys::cuMemcpyDtoH_v2(to.as_mut_ptr().cast(), from, to.len()) })
    }

    fn stream(&self) -> Result<Box<dyn Stream + '_>> {
        self.enter()?;
        let stream = explained("making a stream", cust::stream::Stream::new(StreamFlags::NON_BLOCKING, None))?;
        Ok(Box::new(CudaStream { cuda: self, stream }))
    }
}

struct CudaStream<'a> {
    cuda: &'a Cuda,
    stream: cust::stream::Stream,
}

impl Stream for CudaStream<'_> {
    fn id(&self) -> StreamId {
        self.stream.as_inner().addr()
    }

    unsafe fn launch(&self, launch: &Launch) -> Result<()> {
        self.cuda.enter()?;
        let function = explained("finding a kernel", self.cuda.module.get_function(format!("run{}", launch.name)))?;
        // SAFETY: the caller guarantees the argument, which the driver only reads.
        let result = unsafe {
            self.stream.launch(&function, launch.blocks, launch.threads, 0, &[launch.argument.cast_mut().cast()])
        };
        explained("launching a kernel", result)
    }

    unsafe fn send(&self, to: Address, from: &[u8]) -> Result<()> {
        self.cuda.enter()?;
        // SAFETY: the caller guarantees both ends.
        checked("uploading", unsafe {
            sys::cuMemcpyHtoDAsync_v2(to, from.as_ptr().cast(), from.len(), self.stream.as_inner())
        })
    }

    unsafe fn receive(&self, to: &mut [u8], from: Address) -> Result<()> {
        self.cuda.enter()?;
        // SAFETY: the caller guarantees `from`, and `to` outlives the copy, which is waited for.
        checked("downloading", unsafe {
            sys::cuMemcpyDtoHAsync_v2(to.as_mut_ptr().cast(), from, to.len(), self.stream.as_inner())
        })?;
        self.finish()
    }

    fn finish(&self) -> Result<()> {
        self.cuda.enter()?;
        explained("running kernels", self.stream.synchronize())
    }
}
