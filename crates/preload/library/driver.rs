//! The few calls to CUDA's driver that the library makes. It uses the driver that the process has loaded.

use std::ffi::{CStr, CString, c_char, c_int, c_uint, c_void};
use std::ptr::{self, NonNull};
use std::sync::LazyLock;

use crate::linker::Scope;
use crate::protocol::{Card, Reason, Refusal};

pub type Result<T> = std::result::Result<T, Refusal>;

/// Of memory on the device.
pub type Address = u64;

/// `CU_STREAM_NON_BLOCKING`: work on the program's default stream does not wait for it.
const NON_BLOCKING: c_uint = 1;
/// `CU_EVENT_DISABLE_TIMING`.
const WITHOUT_TIMING: c_uint = 2;

macro_rules! handles {
    ($($name:ident),*) => {$(
        #[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
        #[repr(transparent)]
        pub struct $name(usize);
    )*};
}
handles!(Context, Stream, Event, Module, Function);

/// Defines each as in `cuda.h`, but for its result.
macro_rules! functions {
    ($($name:ident($($parameter:ident: $type:ty),*);)*) => {$(
        #[allow(non_snake_case, clippy::too_many_arguments)]
        unsafe fn $name($($parameter: $type),*) -> Result<()> {
            type Signature = unsafe extern "C" fn($($type),*) -> c_int;
            static FUNCTION: LazyLock<Option<Signature>> = LazyLock::new(|| {
                // SAFETY: the driver's symbol of this name has this signature.
                symbol(stringify!($name)).map(|symbol| unsafe { std::mem::transmute::<NonNull<c_void>, Signature>(symbol) })
            });
            let refusal = |what: String| Refusal::new(Reason::DriverError, format!("{} {what}", stringify!($name)));
            let function = FUNCTION.ok_or_else(|| refusal("is not in the driver".into()))?;
            // SAFETY: the caller's.
            match unsafe { function($($parameter),*) } {
                0 => Ok(()),
                code => Err(refusal(format!("gave the error {code}"))),
            }
        }
    )*};
}

functions! {
    cuCtxGetCurrent(context: &mut Context);
    cuCtxSetCurrent(context: Context);
    cuCtxGetId(context: Context, id: &mut u64);
    cuCtxGetDevice(device: &mut c_int);
    cuDeviceGetName(name: *mut c_char, length: c_int, device: c_int);
    cuDeviceGetAttribute(value: &mut c_int, attribute: c_int, device: c_int);
    cuModuleLoadData(module: &mut Module, image: *const u8);
    cuModuleGetFunction(function: &mut Function, module: Module, name: *const c_char);
    cuMemAlloc_v2(address: &mut Address, bytes: usize);
    cuMemFree_v2(address: Address);
    cuMemHostAlloc(memory: &mut *mut c_void, bytes: usize, flags: c_uint);
    cuMemFreeHost(memory: *mut c_void);
    cuMemcpyHtoDAsync_v2(to: Address, from: *const c_void, bytes: usize, stream: Stream);
    cuMemcpyDtoHAsync_v2(to: *mut c_void, from: Address, bytes: usize, stream: Stream);
    cuStreamCreate(stream: &mut Stream, flags: c_uint);
    cuStreamSynchronize(stream: Stream);
    cuEventCreate(event: &mut Event, flags: c_uint);
    cuEventRecord(event: Event, stream: Stream);
    cuEventSynchronize(event: Event);
    cuLaunchKernel(
        function: Function, blocks: c_uint, blocks_y: c_uint, blocks_z: c_uint, threads: c_uint, threads_y: c_uint,
        threads_z: c_uint, shared_bytes: c_uint, stream: Stream, arguments: *const *const c_void, extra: *const c_void
    );
}

fn symbol(name: &str) -> Option<NonNull<c_void>> {
    Scope::of_loaded(c"libcuda.so.1")?.symbol(&CString::new(name).ok()?)
}

/// The value that a call writes to its first argument.
fn written<T: Default>(call: impl FnOnce(&mut T) -> Result<()>) -> Result<T> {
    let mut value = T::default();
    call(&mut value)?;
    Ok(value)
}

impl Context {
    /// This thread's.
    pub fn current() -> Result<Self> {
        // SAFETY: it only writes the handle.
        written(|context| unsafe { cuCtxGetCurrent(context) })
    }

    /// A number that no other context has had. A handle is used again after the program resets the device.
    pub fn id(self) -> Result<u64> {
        // SAFETY: the handle is the driver's own.
        written(|id| unsafe { cuCtxGetId(self, id) })
    }

    pub fn make_current(self) -> Result<()> {
        // SAFETY: the handle is the driver's own.
        unsafe { cuCtxSetCurrent(self) }
    }
}

/// That of the current context.
pub fn current_card(attributes: &[i32]) -> Result<Card> {
    // SAFETY: it only writes the number.
    let device = written(|device| unsafe { cuCtxGetDevice(device) })?;
    let mut name = [0u8; 256];
    // SAFETY: the buffer is longer than the driver is told.
    unsafe { cuDeviceGetName(name.as_mut_ptr().cast(), name.len() as c_int - 1, device) }?;
    // SAFETY: it only writes the value.
    let value = |&attribute| written(|value| unsafe { cuDeviceGetAttribute(value, attribute, device) });
    Ok(Card {
        name: CStr::from_bytes_until_nul(&name).unwrap_or_default().to_string_lossy().into(),
        attributes: attributes.iter().map(value).collect::<Result<_>>()?,
    })
}

impl Module {
    /// Loads what NVRTC has compiled into the current context, for good.
    pub fn load(image: &[u8]) -> Result<Self> {
        // SAFETY: the helper sends only whole images.
        written(|module| unsafe { cuModuleLoadData(module, image.as_ptr()) })
    }

    pub fn function(self, symbol: &str) -> Result<Function> {
        let symbol = CString::new(symbol).unwrap_or_default();
        // SAFETY: the module is loaded, and the name ends in zero.
        written(|function| unsafe { cuModuleGetFunction(function, self, symbol.as_ptr()) })
    }
}

/// A kernel's argument, as a launch takes it.
pub fn argument<T>(value: &T) -> *const c_void {
    ptr::from_ref(value).cast()
}

impl Stream {
    /// One in the current context that neither waits for the program's nor holds them up.
    pub fn independent() -> Result<Self> {
        // SAFETY: it only writes the handle.
        written(|stream| unsafe { cuStreamCreate(stream, NON_BLOCKING) })
    }

    pub fn wait(self) -> Result<()> {
        // SAFETY: the handle is the driver's own.
        unsafe { cuStreamSynchronize(self) }
    }

    /// Queues a kernel. If this fails, nothing of it runs.
    ///
    /// # Safety
    /// The arguments are the kernel's, and the memory that it reaches lasts until it has run.
    pub unsafe fn launch(
        self,
        kernel: Function,
        blocks: usize,
        threads: u32,
        arguments: &[*const c_void],
    ) -> Result<()> {
        // SAFETY: the caller's.
        unsafe { cuLaunchKernel(kernel, blocks as u32, 1, 1, threads, 1, 1, 0, self, arguments.as_ptr(), ptr::null()) }
    }

    /// Queues a copy to the device.
    ///
    /// # Safety
    /// There is room for the values. If they are in [`Pinned`] memory, they stay as they are until the copy has run.
    pub unsafe fn upload<T>(self, values: &[T], to: Address) -> Result<()> {
        // SAFETY: the caller's.
        unsafe { cuMemcpyHtoDAsync_v2(to, values.as_ptr().cast(), size_of_val(values), self) }
    }

    /// Waits for the stream, and returns numbers from the device.
    ///
    /// # Safety
    /// There are so many, and any bits are a `T`.
    pub unsafe fn download<T: Clone + Default>(self, from: Address, count: usize) -> Result<Vec<T>> {
        let mut values = vec![T::default(); count];
        // SAFETY: the caller's, and the vector has room.
        unsafe { cuMemcpyDtoHAsync_v2(values.as_mut_ptr().cast(), from, size_of_val(&values[..]), self) }?;
        self.wait()?;
        Ok(values)
    }
}

impl Event {
    pub fn new() -> Result<Self> {
        // SAFETY: it only writes the handle.
        written(|event| unsafe { cuEventCreate(event, WITHOUT_TIMING) })
    }

    pub fn record(self, stream: Stream) -> Result<()> {
        // SAFETY: both handles are the driver's own.
        unsafe { cuEventRecord(self, stream) }
    }

    /// Returns at once if it was never recorded.
    pub fn wait(self) -> Result<()> {
        // SAFETY: the handle is the driver's own.
        unsafe { cuEventSynchronize(self) }
    }
}

/// Memory on the device. Freeing it makes all streams wait, so it is kept.
pub struct Buffer {
    pub address: Address,
    pub bytes: usize,
}

impl Buffer {
    pub fn new(bytes: usize) -> Result<Self> {
        // SAFETY: it only writes the address.
        Ok(Self { address: written(|address| unsafe { cuMemAlloc_v2(address, bytes) })?, bytes })
    }
}

impl Drop for Buffer {
    fn drop(&mut self) {
        // SAFETY: it was allocated, and is freed only here.
        let _ = unsafe { cuMemFree_v2(self.address) };
    }
}

/// Integers on the host, from which the device copies without holding up the thread.
pub struct Pinned {
    start: *mut c_void,
    length: usize,
}

// SAFETY: it owns its memory, which any thread may use.
unsafe impl Send for Pinned {}

impl Pinned {
    pub fn new(length: usize) -> Result<Self> {
        // SAFETY: it only writes the pointer.
        let start = written(|start| unsafe { cuMemHostAlloc(start, length * size_of::<i32>(), 0) })?;
        // SAFETY: there is room for so many.
        unsafe { start.cast::<i32>().write_bytes(0, length) };
        Ok(Self { start, length })
    }

    pub fn integers(&mut self) -> &mut [i32] {
        // SAFETY: there are so many, and they were set.
        unsafe { std::slice::from_raw_parts_mut(self.start.cast(), self.length) }
    }
}

impl Drop for Pinned {
    fn drop(&mut self) {
        // SAFETY: it was allocated, and is freed only here.
        let _ = unsafe { cuMemFreeHost(self.start) };
    }
}
