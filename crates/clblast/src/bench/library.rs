//! The installed CLBlast, through its C interface, as `clblast_c.h` declares it.

use std::ffi::{CString, OsString, c_char, c_int};
use std::mem::ManuallyDrop;
use std::ptr::null_mut;

use anyhow::{Context, Result, bail};
use half::f16;
use opencl3::error_codes::{
    CL_BUILD_PROGRAM_FAILURE, CL_INVALID_WORK_GROUP_SIZE, CL_INVALID_WORK_ITEM_SIZE, CL_OUT_OF_RESOURCES, CL_SUCCESS,
};
use opencl3::types::{cl_command_queue, cl_device_id, cl_event, cl_mem};

use super::problem::{ALPHA, BETA, Problem};
use super::{binaries, retrieval};
use crate::space::{GemmSize, Layout, Precision, Row, Slot, Version};

/// Names the library's file, where the loader would not find it.
const VARIABLE: &str = "KERNELSEER_CLBLAST";
/// `CLBlastLayoutRowMajor`.
const ROW_MAJOR: c_int = 101;
/// `CLBlastLayoutColMajor`.
const COLUMN_MAJOR: c_int = 102;
/// `CLBlastTransposeNo`.
const NOT_TRANSPOSED: c_int = 111;
/// `CLBlastTransposeYes`.
const TRANSPOSED: c_int = 112;
/// `CLBlastDatabaseError`, which an override of an unknown kernel gives.
const DATABASE_ERROR: c_int = -2041;
/// `CLBlastInvalidLocalMemUsage`.
const INVALID_LOCAL_MEMORY_USAGE: c_int = -2046;
/// `CLBlastMissingOverrideParameter`.
const MISSING_OVERRIDE_PARAMETER: c_int = -2047;

/// Passed as `cl_float2` and `cl_double2` are.
#[repr(C)]
#[derive(Clone, Copy)]
struct Complex<T> {
    real: T,
    imaginary: T,
}

/// A problem whose buffers are on a device.
#[derive(Clone, Copy)]
pub(super) struct Call {
    pub problem: Problem,
    pub precision: Precision,
    pub a: cl_mem,
    pub b: cl_mem,
    pub output: cl_mem,
    pub queue: cl_command_queue,
}

fn succeeded(status: c_int) -> Result<()> {
    let cause = match status {
        CL_SUCCESS => return Ok(()),
        CL_OUT_OF_RESOURCES => "out of resources",
        CL_BUILD_PROGRAM_FAILURE => "the kernel does not compile",
        CL_INVALID_WORK_GROUP_SIZE | CL_INVALID_WORK_ITEM_SIZE => "the work-group is too large",
        DATABASE_ERROR | MISSING_OVERRIDE_PARAMETER => "this release has other kernels or parameters",
        INVALID_LOCAL_MEMORY_USAGE => "too little local memory",
        _ => "see clblast_c.h",
    };
    bail!("CLBlast's status {status}: {cause}")
}

/// The library's number for a layout.
pub(crate) fn layout_code(layout: Layout) -> c_int {
    match layout {
        Layout::RowMajor => ROW_MAJOR,
        Layout::ColumnMajor => COLUMN_MAJOR,
    }
}

/// The same for whether a matrix is transposed.
pub(crate) fn transpose_code(is_transposed: bool) -> c_int {
    if is_transposed { TRANSPOSED } else { NOT_TRANSPOSED }
}

/// A loaded CLBlast.
pub struct Library {
    /// It is never unloaded, which would run its destructors after those of the OpenCL driver.
    handle: ManuallyDrop<libloading::Library>,
    /// What it was loaded by.
    name: OsString,
}

impl Library {
    /// Loads it for good.
    pub fn load() -> Result<Self> {
        let name = std::env::var_os(VARIABLE).unwrap_or_else(|| "libclblast.so.1".into());
        // SAFETY: loading runs the library's initialisers, which only fill its tables.
        let handle = unsafe { libloading::Library::new(&name) }.with_context(|| {
            format!(
                "CLBlast cannot be loaded; install it (Debian, Ubuntu: apt install libclblast-dev), \
                 or name its file in {VARIABLE}"
            )
        })?;
        let library = Self { handle: ManuallyDrop::new(handle), name };
        let known_function = library.function::<*const ()>("OverrideParameters");
        known_function.with_context(|| format!("{} is not CLBlast", library.name.display()))?;
        Ok(library)
    }

    /// Its release, which only the name of its file tells.
    pub fn version(&self) -> Option<Version> {
        let mapped_files = std::fs::read_to_string("/proc/self/maps").ok()?;
        mapped_files.lines().find_map(|line| {
            let (_, release) = line.split_once("/libclblast.so.")?;
            release.parse().ok()
        })
    }

    fn function<F: Copy>(&self, name: &str) -> Result<F> {
        // SAFETY: nothing is called here, and the library is never unloaded.
        Ok(*unsafe { self.handle.get::<F>(format!("CLBlast{name}").as_bytes()) }?)
    }

    /// See [`binaries`].
    pub(super) fn skip_binaries(&self) {
        binaries::skip(&self.handle, &self.name);
    }

    /// The row that a call on the device would use now, if the library can be asked.
    pub(super) fn present_row(&self, device: cl_device_id, slot: Slot) -> Option<Row> {
        retrieval::present_row(&self.handle, device, slot)
    }

    /// Makes later calls on the device use this row.
    pub(super) fn override_row(&self, device: cl_device_id, slot: Slot, row: &[u32]) -> Result<()> {
        type Override = unsafe extern "C" fn(
            device: cl_device_id,
            kernel: *const c_char,
            precision: c_int,
            count: usize,
            names: *const *const c_char,
            values: *const usize,
        ) -> c_int;
        let function: Override = self.function("OverrideParameters")?;
        let kernel = CString::new(slot.family.kernel())?;
        let names: Vec<CString> = slot.family.names().map(CString::new).collect::<Result<_, _>>()?;
        let pointers: Vec<*const c_char> = names.iter().map(|name| name.as_ptr()).collect();
        let values: Vec<usize> = row.iter().map(|&value| value as usize).collect();
        let count = pointers.len().min(values.len());
        // SAFETY: both arrays have that many items, and the strings outlive the call.
        succeeded(unsafe {
            function(device, kernel.as_ptr(), slot.precision as c_int, count, pointers.as_ptr(), values.as_ptr())
        })
    }

    /// Enqueues a call.
    pub(super) fn enqueue(&self, call: Call) -> Result<()> {
        match call.precision {
            Precision::Half => self.enqueue_as("H", call, |value| f16::from_f32(value).to_bits()),
            Precision::Single => self.enqueue_as("S", call, |value| value),
            Precision::Double => self.enqueue_as("D", call, f64::from),
            Precision::ComplexSingle => self.enqueue_as("C", call, |real| Complex { real, imaginary: 0.0 }),
            Precision::ComplexDouble => {
                self.enqueue_as("Z", call, |real| Complex { real: f64::from(real), imaginary: 0.0 })
            }
        }
    }

    /// The same for the routines whose names begin with `prefix`, and whose factors `scalar` makes.
    fn enqueue_as<T: Copy>(&self, prefix: &str, call: Call, scalar: fn(f32) -> T) -> Result<()> {
        let Call { problem, precision, a, b, output, mut queue } = call;
        /// Calls a routine with these typed arguments, then the queue and no event.
        macro_rules! routine {
            ($name:expr, $($value:expr => $kind:ty),*) => {{
                let function: unsafe extern "C" fn($($kind,)* *mut cl_command_queue, *mut cl_event) -> c_int =
                    self.function(&format!("{prefix}{}", $name))?;
                // SAFETY: the types are the header's, and the library checks the sizes of the buffers.
                succeeded(unsafe { function($($value,)* &mut queue, null_mut()) })
            }};
        }
        let alpha = scalar(ALPHA);
        let beta = scalar(BETA);
        let unconjugated = if precision.is_complex() { "u" } else { "" };
        // Each buffer is followed by its offset, and by its increment or leading dimension.
        match problem {
            Problem::Axpy { n } => routine!("axpy", n => usize, alpha => T,
                a => cl_mem, 0 => usize, 1 => usize,
                output => cl_mem, 0 => usize, 1 => usize),
            Problem::Dot { n } => routine!(format!("dot{unconjugated}"), n => usize,
                output => cl_mem, 0 => usize,
                a => cl_mem, 0 => usize, 1 => usize,
                b => cl_mem, 0 => usize, 1 => usize),
            Problem::Ger { m, n } => routine!(format!("ger{unconjugated}"),
                COLUMN_MAJOR => c_int, m => usize, n => usize, alpha => T,
                a => cl_mem, 0 => usize, 1 => usize,
                b => cl_mem, 0 => usize, 1 => usize,
                output => cl_mem, 0 => usize, m => usize),
            Problem::Gemv { m, n, layout, offset } => routine!("gemv",
                layout_code(layout) => c_int, NOT_TRANSPOSED => c_int, m => usize, n => usize, alpha => T,
                a => cl_mem, offset => usize, layout.stride(m, n) => usize,
                b => cl_mem, 0 => usize, 1 => usize,
                beta => T, output => cl_mem, 0 => usize, 1 => usize),
            Problem::Gemm { size: GemmSize { m, n, k }, layout, transposes } => routine!("gemm",
                layout_code(layout) => c_int,
                transpose_code(transposes.a) => c_int, transpose_code(transposes.b) => c_int,
                m => usize, n => usize, k => usize, alpha => T,
                a => cl_mem, 0 => usize, layout.of_operand(transposes.a).stride(m, k) => usize,
                b => cl_mem, 0 => usize, layout.of_operand(transposes.b).stride(k, n) => usize,
                beta => T, output => cl_mem, 0 => usize, layout.stride(m, n) => usize),
            Problem::Copy { m, n, offset } => routine!("omatcopy",
                COLUMN_MAJOR => c_int, NOT_TRANSPOSED => c_int, m => usize, n => usize, alpha => T,
                a => cl_mem, offset => usize, m => usize,
                output => cl_mem, 0 => usize, m => usize),
            Problem::Transpose { m, n, offset } => routine!("omatcopy",
                COLUMN_MAJOR => c_int, TRANSPOSED => c_int, m => usize, n => usize, alpha => T,
                a => cl_mem, offset => usize, m => usize,
                output => cl_mem, 0 => usize, n => usize),
        }
    }
}
