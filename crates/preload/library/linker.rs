//! Questions to the dynamic linker.

use std::ffi::{CStr, CString, c_char, c_int, c_void};
use std::ptr::{self, NonNull};

use crate::call::Process;

/// The values of `dlfcn.h`.
const RTLD_DEFAULT: *mut c_void = ptr::null_mut();
const RTLD_NEXT: *mut c_void = usize::MAX as _;
const RTLD_LAZY: c_int = 1;
const RTLD_NOLOAD: c_int = 4;

const PROCESS: &CStr = c"libsmm_acc_process";

/// `Dl_info`.
#[repr(C)]
struct Origin {
    file: *const c_char,
    others: [usize; 3],
}

/// The start of `dl_phdr_info`.
#[repr(C)]
struct Object {
    base: usize,
    file: *const c_char,
}

type Visit = unsafe extern "C" fn(*const Object, usize, *mut c_void) -> c_int;

unsafe extern "C" {
    fn dlopen(file: *const c_char, flags: c_int) -> *mut c_void;
    fn dlsym(handle: *mut c_void, name: *const c_char) -> *mut c_void;
    safe fn dlerror() -> *const c_char;
    fn dladdr(address: *const c_void, origin: *mut Origin) -> c_int;
    fn dl_iterate_phdr(visit: Visit, files: *mut c_void) -> c_int;
}

/// Clears the error of a failed call, which the program might take for one of its own.
fn found(result: *mut c_void) -> Option<NonNull<c_void>> {
    if result.is_null() {
        dlerror();
    }
    NonNull::new(result)
}

/// Where symbols are looked up.
#[derive(Clone, Copy)]
pub struct Scope(*mut c_void);

impl Scope {
    /// The whole program.
    pub const GLOBAL: Self = Self(RTLD_DEFAULT);

    /// A library that is loaded already, with those that it needs. It then stays.
    pub fn of_loaded(file: &CStr) -> Option<Self> {
        // SAFETY: the name ends in zero, and nothing new is loaded.
        found(unsafe { dlopen(file.as_ptr(), RTLD_LAZY | RTLD_NOLOAD) }).map(|handle| Self(handle.as_ptr()))
    }

    pub fn symbol(self, name: &CStr) -> Option<NonNull<c_void>> {
        // SAFETY: the handle is the linker's, and the name ends in zero.
        found(unsafe { dlsym(self.0, name.as_ptr()) })
    }

    fn process(self) -> Option<Process> {
        // SAFETY: the symbol of this name is that function.
        self.symbol(PROCESS).map(|symbol| unsafe { std::mem::transmute::<NonNull<c_void>, Process>(symbol) })
    }
}

/// The path of the library that holds an address. For the program itself, it is whatever name that was started by.
pub fn file_of(address: *const c_void) -> Option<CString> {
    let mut origin = Origin { file: ptr::null(), others: [0; 3] };
    // SAFETY: the address is only compared, and a name that the linker returns ends in zero.
    unsafe { (dladdr(address, &mut origin) != 0 && !origin.file.is_null()).then(|| CStr::from_ptr(origin.file).into()) }
}

/// The paths of the loaded libraries, in their order. The program's own is empty.
pub fn loaded_files() -> Vec<CString> {
    unsafe extern "C" fn add(object: *const Object, _: usize, files: *mut c_void) -> c_int {
        // SAFETY: the linker passes an object with a name, and the vector below.
        unsafe { (*files.cast::<Vec<CString>>()).push(CStr::from_ptr((*object).file).into()) };
        0
    }
    let mut files: Vec<CString> = Vec::new();
    // SAFETY: the vector outlives the call.
    unsafe { dl_iterate_phdr(add, (&raw mut files).cast()) };
    files
}

/// The function that this library hides.
pub fn next_process() -> Option<Process> {
    Scope(RTLD_NEXT).process()
}

/// The same in a library that the program has opened, perhaps for itself alone, as Python does.
pub fn opened_process() -> Option<Process> {
    let own = file_of(opened_process as _)?;
    let later = loaded_files().into_iter().skip_while(|file| *file != own).skip(1);
    later.filter_map(|file| Scope::of_loaded(&file)).find_map(Scope::process)
}
