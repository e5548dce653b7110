//! Keeps the library from asking PoCL for each program's binary. No other driver's calls are touched.
//!
//! CLBlast stores that binary for the sake of other contexts, and a worker has none. To produce it,
//! PoCL generates code for every kernel in the program and not only for the one that is run, which
//! is most of the time that a candidate takes. The kernels that do run are the same either way.

use std::ffi::{OsStr, c_void};
use std::sync::OnceLock;

use opencl3::error_codes::{CL_INVALID_OPERATION, CL_SUCCESS};
use opencl3::program::{CL_PROGRAM_BINARIES, CL_PROGRAM_BINARY_SIZES};
use opencl3::types::{cl_int, cl_program, cl_uint};

/// The call that is redirected.
const NAME: &str = "clGetProgramInfo";

type Query = unsafe extern "C" fn(cl_program, cl_uint, usize, *mut c_void, *mut usize) -> cl_int;

/// The driver's own function.
static REAL: OnceLock<Query> = OnceLock::new();

/// Says that the one device's binary has one byte, since the library mishandles none, and leaves it unfilled.
unsafe extern "C" fn query(
    program: cl_program,
    what: cl_uint,
    size: usize,
    value: *mut c_void,
    used: *mut usize,
) -> cl_int {
    let is_for_one_device = size == size_of::<usize>() && !value.is_null() && used.is_null();
    match what {
        // SAFETY: the caller says that `value` has room for a size.
        CL_PROGRAM_BINARY_SIZES if is_for_one_device => unsafe { value.cast::<usize>().write(1) },
        CL_PROGRAM_BINARIES if is_for_one_device => {}
        // SAFETY: the arguments are the caller's own.
        _ => return REAL.get().map_or(CL_INVALID_OPERATION, |real| unsafe { real(program, what, size, value, used) }),
    }
    CL_SUCCESS
}

/// Redirects the calls of the loaded library `file`, in a worker whose driver is PoCL. If that fails, measuring is only
/// slower.
pub(super) fn skip(library: &libloading::Library, file: &OsStr) -> Option<()> {
    // SAFETY: the type is that of OpenCL's header, and the library, which links to OpenCL, stays loaded.
    let real = unsafe { library.get::<Query>(NAME.as_bytes()) }.ok()?;
    REAL.set(*real).ok()?;
    let object = plthook::ObjectFile::open_file(file).ok()?;
    // SAFETY: the replacement has the same type, and no other thread is in the library yet.
    let mut replacement = unsafe { object.replace(NAME, query as Query as *const c_void) }.ok()?;
    // Dropping it would put the real function back.
    replacement.discard();
    Some(())
}
