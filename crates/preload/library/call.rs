//! The arguments of `libsmm_acc_process`, as DBCSR passes them from its release 2.3 on.

use std::ffi::c_int;

use crate::driver::{Address, Stream};
use crate::kernels::Matrices;
use crate::protocol::Sides;

/// DBCSR's function. Each argument is an integer or a pointer, so each takes one register or one slot of the stack.
#[rustfmt::skip]
pub type Process = unsafe extern "C" fn(
    usize, usize, usize, usize, usize, usize, usize, usize, usize, usize, usize, usize, usize, usize, usize,
) -> c_int;

/// DBCSR's numbers of float, double and the two complex types.
const DATA_TYPES: [c_int; 4] = [1, DOUBLE, 5, 7];
const DOUBLE: c_int = 3;
/// What the kernels take.
const MAX_SIDE: u32 = 80;

/// As they came. The last is beyond those of today's releases.
#[derive(Clone, Copy)]
pub struct Arguments(pub [usize; 15]);

/// An entry of the host's stack.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct HostEntry {
    pub sides: [u32; 3],
    /// Of A, B and C, from 1.
    pub offsets: [i32; 3],
    pub c_block: i32,
}

/// What the entries of a stack have in common.
#[derive(Clone, Copy)]
pub enum Entries<'a> {
    /// Their shape. The host's stack is not read: DBCSR's benchmarks give it another layout, or none.
    Uniform(Sides),
    /// Nothing. Only the host has their sides.
    Mixed(&'a [HostEntry]),
}

/// A call whose arguments are understood.
pub struct Call<'a> {
    pub entries: Entries<'a>,
    pub device_stack: Address,
    pub size: usize,
    pub is_double: bool,
    pub matrices: Matrices,
    /// The longest side that can be taken. DBCSR has not transposed a block of B with a longer one.
    pub max_side: u32,
    /// Points to a stream only in a CUDA build.
    stream: *const Stream,
}

impl Arguments {
    /// `None` if they are those of another release.
    ///
    /// # Safety
    /// They are those of DBCSR 2.2 or newer, and the call lasts as long as the result.
    pub unsafe fn read(&self) -> Option<Call<'_>> {
        let [host_stack, device_stack, size, data_type, a, b, c, m, n, k, max_side, uniform, stream, ..] = self.0;
        // The upper half of an integer's place may hold anything.
        let integer = |argument: usize| argument as c_int;
        let count = |argument: usize| u32::try_from(integer(argument)).ok();

        // Release 2.2 has one more integer before the type. That then stands in the place of A, whose address is even.
        let has_later_type = DATA_TYPES.contains(&integer(a));
        if has_later_type || !DATA_TYPES.contains(&integer(data_type)) || stream == 0 {
            return None;
        }
        let size = count(size)? as usize;
        let entries = match integer(uniform) {
            1 => Entries::Uniform(Sides { m: count(m)?, n: count(n)?, k: count(k)? }),
            // SAFETY: the host's stack of a mixed call has so many entries.
            0 if host_stack != 0 => Entries::Mixed(unsafe { std::slice::from_raw_parts(host_stack as _, size) }),
            _ => return None,
        };
        Some(Call {
            entries,
            device_stack: device_stack as Address,
            size,
            is_double: integer(data_type) == DOUBLE,
            matrices: Matrices { a: a as Address, b: b as Address, c: c as Address },
            max_side: count(max_side)?.min(MAX_SIDE),
            stream: stream as _,
        })
    }

    /// With another stack in the place of the device's, if there is one.
    pub fn with_device_stack(mut self, other: Option<Address>) -> Self {
        let [_, device_stack, ..] = &mut self.0;
        *device_stack = other.map_or(*device_stack, |address| address as usize);
        self
    }

    /// # Safety
    /// They are what this function takes.
    pub unsafe fn call(self, process: Process) -> c_int {
        let [p0, p1, p2, p3, p4, p5, p6, p7, p8, p9, p10, p11, p12, p13, p14] = self.0;
        // SAFETY: the caller's.
        unsafe { process(p0, p1, p2, p3, p4, p5, p6, p7, p8, p9, p10, p11, p12, p13, p14) }
    }
}

/// Of one product.
pub fn flops([m, n, k]: [u32; 3]) -> u64 {
    2 * u64::from(m) * u64::from(n) * u64::from(k)
}

impl Call<'_> {
    /// The stack's stream.
    ///
    /// # Safety
    /// The call is one of a CUDA build.
    pub unsafe fn stream(&self) -> Stream {
        // SAFETY: the caller's.
        unsafe { *self.stream }
    }

    /// Of the whole stack.
    pub fn flops(&self) -> u64 {
        match self.entries {
            Entries::Uniform(Sides { m, n, k }) => flops([m, n, k]) * self.size as u64,
            Entries::Mixed(entries) => entries.iter().map(|entry| flops(entry.sides)).sum(),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const A: usize = 0x7f00_0000_0200;

    #[test]
    fn the_upper_half_of_an_integer_does_not_count() {
        let dirty = |integer: usize| 0xdead_beef_0000_0000 | integer;
        let [size, double, m, n, k, limit, uniform] = [100, 3, 5, 13, 23, 80, 1].map(dirty);
        let arguments = Arguments([0, 8, size, double, A, A, A, m, n, k, limit, uniform, 8, 8, 0]);
        // SAFETY: no pointer of a uniform stack is followed.
        let call = unsafe { arguments.read() }.unwrap();
        assert_eq!((call.is_double, call.max_side, call.flops()), (true, 80, 100 * 2 * 5 * 13 * 23));
    }

    #[test]
    fn the_older_arguments_are_told_from_a_complex_stack() {
        let older = Arguments([8, 8, 100, 7, 3, A, A, A, 5, 13, 1, 1, 1, 8, 8]);
        let complex = Arguments([8, 8, 100, 7, A, A, A, 5, 13, 23, 80, 1, 8, 8, 0]);
        // SAFETY: no pointer of a uniform stack is followed.
        let [older, complex] = [&older, &complex].map(|arguments| unsafe { arguments.read() });
        assert!(older.is_none());
        assert!(!complex.unwrap().is_double);
    }
}
