//! The installed CLBlast, through its C interface, as `clblast_c.h` declares it.

use std::ffi::{CString, OsString, c_char, c_int};
use std::ptr::null_mut;

use anyhow::{Context, Result, bail};
use half::f16;
use opencl3::types::{cl_command_queue, cl_device_id, cl_event, cl_mem};

use super::problem::{ALPHA, BETA, Problem};
use crate::{Precision, Slot, Version};

/// Names the library's file, where the loader would not find it.
const VARIABLE: &str = "KERNELSEER_CLBLAST";
const ROW_MAJOR: c_int = 101;
const COLUMN_MAJOR: c_int = 102;
const PLAIN: c_int = 111;
const TRANSPOSED: c_int = 112;

/// Passed as `cl_float2` and `cl_double2` are.
#[repr(C)]
#[derive(Clone, Copy)]
struct Complex<T>(T, T);

fn succeeded(status: c_int) -> Result<()> {
    let cause = match status {
        0 => return Ok(()),
        -5 => "out of resources",
        -11 => "the kernel does not compile",
        -54 | -55 => "the work-group is too large",
        -2041 | -2047 => "this release has other kernels or parameters",
        -2046 => "too little local memory",
        _ => "see clblast_c.h",
    };
    bail!("CLBlast's status {status}: {cause}")
}

/// A loaded CLBlast.
pub struct Library(std::mem::ManuallyDrop<libloading::Library>);

impl Library {
    /// Loads it for good: unloading would run its destructors after those of the OpenCL driver.
    pub fn load() -> Result<Self> {
        let name = std::env::var_os(VARIABLE).unwrap_or_else(|| OsString::from("libclblast.so.1"));
        // SAFETY: loading runs the library's initialisers, which only fill its tables.
        let library = unsafe { libloading::Library::new(&name) }.with_context(|| {
            format!(
                "CLBlast cannot be loaded; install it (Debian, Ubuntu: apt install libclblast-dev), \
                 or name its file in {VARIABLE}"
            )
        })?;
        super::binaries::skip(&library, &name);
        let library = Self(std::mem::ManuallyDrop::new(library));
        library
            .function::<*const ()>("OverrideParameters")
            .with_context(|| format!("{} is not CLBlast", name.display()))?;
        Ok(library)
    }

    /// Its release, which only the name of its file tells.
    pub fn version(&self) -> Option<Version> {
        let maps = std::fs::read_to_string("/proc/self/maps").ok()?;
        maps.lines().find_map(|line| line.split_once("/libclblast.so.")?.1.parse().ok())
    }

    fn function<F: Copy>(&self, name: &str) -> Result<F> {
        // SAFETY: nothing is called here, and the library is never unloaded.
        Ok(*unsafe { self.0.get::<F>(format!("CLBlast{name}").as_bytes()) }?)
    }

    /// Makes later calls on the device use this row.
    pub(super) fn override_row(&self, device: cl_device_id, slot: Slot, row: &[u32]) -> Result<()> {
        type Override = unsafe extern "C" fn(
            cl_device_id,
            *const c_char,
            c_int,
            usize,
            *const *const c_char,
            *const usize,
        ) -> c_int;
        let (function, kernel) =
            (self.function::<Override>("OverrideParameters")?, CString::new(slot.family.kernel())?);
        let names = slot.family.names().map(CString::new).collect::<Result<Vec<_>, _>>()?;
        let (names, values): (Vec<_>, Vec<_>) =
            names.iter().zip(row).map(|(name, &value)| (name.as_ptr(), value as usize)).unzip();
        // SAFETY: both arrays have the length given, and the strings outlive the call.
        succeeded(unsafe {
            function(device, kernel.as_ptr(), slot.precision as c_int, names.len(), names.as_ptr(), values.as_ptr())
        })
    }

    /// Enqueues a problem on the two inputs and the output of its `Data`.
    pub(super) fn call(
        &self,
        problem: Problem,
        precision: Precision,
        buffers: [cl_mem; 3],
        queue: cl_command_queue,
    ) -> Result<()> {
        let factors = [ALPHA, BETA];
        match precision {
            Precision::Half => self.typed("H", problem, factors.map(|x| f16::from_f32(x).to_bits()), buffers, queue),
            Precision::Single => self.typed("S", problem, factors, buffers, queue),
            Precision::Double => self.typed("D", problem, factors.map(f64::from), buffers, queue),
            Precision::ComplexSingle => self.typed("C", problem, factors.map(|x| Complex(x, 0.0)), buffers, queue),
            Precision::ComplexDouble => {
                self.typed("Z", problem, factors.map(|x| Complex(f64::from(x), 0.0)), buffers, queue)
            }
        }
    }

    fn typed<T: Copy>(
        &self,
        prefix: &str,
        problem: Problem,
        [alpha, beta]: [T; 2],
        [a, b, out]: [cl_mem; 3],
        mut queue: cl_command_queue,
    ) -> Result<()> {
        /// Calls a routine with these typed arguments, then the queue and no event.
        macro_rules! routine {
            ($name:expr, $($value:expr => $kind:ty),*) => {{
                let function: unsafe extern "C" fn($($kind,)* *mut cl_command_queue, *mut cl_event) -> c_int =
                    self.function(&format!("{prefix}{}", $name))?;
                // SAFETY: the types are the header's, and the library checks the sizes of the buffers.
                succeeded(unsafe { function($($value,)* &mut queue, null_mut()) })
            }};
        }
        let unconjugated = if "CZ".contains(prefix) { "u" } else { "" };
        let layout = |row_major| if row_major { ROW_MAJOR } else { COLUMN_MAJOR };
        match problem {
            Problem::Axpy { n } => routine!("axpy", n => usize, alpha => T,
                a => cl_mem, 0 => usize, 1 => usize, out => cl_mem, 0 => usize, 1 => usize),
            Problem::Dot { n } => routine!(format!("dot{unconjugated}"), n => usize, out => cl_mem, 0 => usize,
                a => cl_mem, 0 => usize, 1 => usize, b => cl_mem, 0 => usize, 1 => usize),
            Problem::Ger { m, n } => routine!(format!("ger{unconjugated}"), COLUMN_MAJOR => c_int,
                m => usize, n => usize, alpha => T, a => cl_mem, 0 => usize, 1 => usize,
                b => cl_mem, 0 => usize, 1 => usize, out => cl_mem, 0 => usize, m => usize),
            Problem::Gemv { m, n, row_major, offset } => {
                let lead = if row_major { n } else { m };
                routine!("gemv", layout(row_major) => c_int, PLAIN => c_int, m => usize, n => usize, alpha => T,
                    a => cl_mem, offset => usize, lead => usize, b => cl_mem, 0 => usize, 1 => usize,
                    beta => T, out => cl_mem, 0 => usize, 1 => usize)
            }
            Problem::Gemm { m, n, k, row_major } => {
                let leads = if row_major { [k, n, n] } else { [m, k, m] };
                routine!("gemm", layout(row_major) => c_int, PLAIN => c_int, PLAIN => c_int,
                    m => usize, n => usize, k => usize, alpha => T, a => cl_mem, 0 => usize, leads[0] => usize,
                    b => cl_mem, 0 => usize, leads[1] => usize, beta => T, out => cl_mem, 0 => usize, leads[2] => usize)
            }
            Problem::Copy { m, n, transpose, offset } => {
                let (operation, lead) = if transpose { (TRANSPOSED, n) } else { (PLAIN, m) };
                routine!("omatcopy", COLUMN_MAJOR => c_int, operation => c_int, m => usize, n => usize, alpha => T,
                    a => cl_mem, offset => usize, m => usize, out => cl_mem, 0 => usize, lead => usize)
            }
        }
    }
}
