//! Asking the library for the row that it has for a device.
//!
//! Only its C++ interface can tell, so the arguments are laid out here as libstdc++ does. The function's mangled name
//! includes that library's ABI, which has been stable since GCC 5. A build with another has no function of this name.

use std::collections::BTreeMap;
use std::ffi::c_int;
use std::ptr::{null, null_mut};
use std::slice;

use opencl3::error_codes::CL_SUCCESS;
use opencl3::types::cl_device_id;

use crate::space::{Row, Slot};

/// `clblast::RetrieveParameters(cl_device_id, const string &, Precision, unordered_map<string, size_t> &)`
const NAME: &str = "_ZN7clblast18RetrieveParametersEP13_cl_device_idRKNSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcE\
                    EENS_9PrecisionERSt13unordered_mapIS7_mSt4hashIS7_ESt8equal_toIS7_ESaISt4pairIS8_mEEE";

type Retrieve = unsafe extern "C" fn(cl_device_id, *const StdString, c_int, *mut UnorderedMap) -> c_int;

#[repr(C)]
struct StdString {
    start: *const u8,
    length: usize,
    /// Or the text itself, if that is short.
    capacity: [usize; 2],
}

#[repr(C)]
struct Node {
    next: *const Node,
    key: StdString,
    value: usize,
}

#[repr(C)]
struct UnorderedMap {
    buckets: *mut *const Node,
    bucket_count: usize,
    /// All nodes are one list.
    first: *const Node,
    length: usize,
    max_load_factor: f32,
    next_resize: usize,
    /// The one bucket of an empty map.
    single_bucket: *const Node,
}

/// The values by name. The library's few nodes are never freed.
fn call(retrieve: Retrieve, device: cl_device_id, slot: Slot) -> Option<BTreeMap<Vec<u8>, usize>> {
    let text = slot.family.kernel() + "\0";
    let length = text.len() - 1;
    let kernel = StdString { start: text.as_ptr(), length, capacity: [length, 0] };
    let mut storage = UnorderedMap {
        buckets: null_mut(),
        bucket_count: 1,
        first: null(),
        length: 0,
        max_load_factor: 1.0,
        next_resize: 0,
        single_bucket: null(),
    };
    let map = &raw mut storage;
    let mut values = BTreeMap::new();
    // SAFETY: the layouts are those that the function's name stands for, the string is only read, and the map stays in
    // its place while it points into itself.
    unsafe {
        (*map).buckets = &raw mut (*map).single_bucket;
        if retrieve(device, &kernel, slot.precision as c_int, map) != CL_SUCCESS {
            return None;
        }
        let mut next = (*map).first;
        while let Some(node) = next.as_ref() {
            values.insert(slice::from_raw_parts(node.key.start, node.key.length).to_vec(), node.value);
            next = node.next;
        }
    }
    Some(values)
}

/// The row that the loaded `library` would use now. `None` if it cannot be asked, or has other parameters.
pub(super) fn present_row(library: &libloading::Library, device: cl_device_id, slot: Slot) -> Option<Row> {
    // SAFETY: the type is the one that the name spells.
    let retrieve = *unsafe { library.get::<Retrieve>(NAME.as_bytes()) }.ok()?;
    let values = call(retrieve, device, slot)?;
    slot.family.names().map(|name| u32::try_from(*values.get(name.as_bytes())?).ok()).collect()
}
