//! Loaded kernels, and how each is launched. The constants are those of `../kernels/`.

use crate::driver::{Address, Function, Module, Result, Stream, argument};
use crate::protocol::{Kernel, Sides};

/// The integers of an entry on the device: the offsets of A, B and C.
pub const UNIFORM_WIDTH: usize = 3;
/// In a mixed stack, its sides follow them.
pub const MIXED_WIDTH: usize = 4;

const GROUPING_THREADS: u32 = 1024;
/// The entries that are grouped together.
pub const GROUPING_CHUNK: usize = 32_768;
/// Those that one thread block moves. That takes about as long as counting a full stack.
const GROUPING_PART: usize = 4096;

const GENERAL_WARPS: usize = 4;
/// A stack is spread over about as many warps as an H100 holds of the general kernel.
const GENERAL_SPREAD: usize = 2048;
/// Each lane holds one.
const MOST_ENTRIES_PER_WARP: usize = 32;

/// On the device.
#[derive(Clone, Copy)]
pub struct Matrices {
    pub a: Address,
    pub b: Address,
    pub c: Address,
}

/// A stack on the device, with at least one entry.
#[derive(Clone, Copy)]
pub struct Stack {
    pub address: Address,
    pub size: usize,
    /// `None` if each entry has its own.
    pub sides: Option<Sides>,
    /// The elements of its smallest C block.
    pub least_c_length: u32,
}

/// Sides in one integer, as the general kernel reads them.
pub fn packed([m, n, k]: [u32; 3]) -> i32 {
    (m | n << 8 | k << 16).cast_signed()
}

impl Stack {
    pub fn uniform(address: Address, size: usize, sides: Sides) -> Self {
        Self { address, size, sides: Some(sides), least_c_length: sides.m * sides.n }
    }

    pub fn width(&self) -> usize {
        if self.sides.is_some() { UNIFORM_WIDTH } else { MIXED_WIDTH }
    }

    pub fn integers(&self) -> usize {
        self.size * self.width()
    }
}

/// The kernel that orders a stack by C block.
#[derive(Clone, Copy)]
pub struct Grouping(Function);

impl Grouping {
    pub fn of(module: Module) -> Result<Self> {
        module.function("group_by_c").map(Self)
    }

    /// Returns the stack that will be at `to`.
    ///
    /// # Safety
    /// The stack is on the device once the stream gets there, and there is room for it at `to`.
    pub unsafe fn launch(self, stream: Stream, stack: Stack, to: Address) -> Result<Stack> {
        let size = stack.size as i32;
        let width = stack.width() as i32;
        let parts = stack.size.min(GROUPING_CHUNK).div_ceil(GROUPING_PART).next_power_of_two();
        let blocks = parts * stack.size.div_ceil(GROUPING_CHUNK);
        let parts = parts as i32;
        let arguments = [
            argument(&stack.address),
            argument(&size),
            argument(&width),
            argument(&stack.least_c_length),
            argument(&parts),
            argument(&to),
        ];
        // SAFETY: the caller's, and these are the kernel's arguments.
        unsafe { stream.launch(self.0, blocks, GROUPING_THREADS, &arguments) }?;
        Ok(Stack { address: to, ..stack })
    }
}

/// A kernel that adds a stack's products to C.
#[derive(Clone, Copy)]
pub enum Multiplier {
    General(Function),
    Specialised { function: Function, threads: u32, grouping: usize },
}

impl Multiplier {
    pub fn general(module: Module) -> Result<Self> {
        module.function("multiply_any").map(Self::General)
    }

    pub fn specialised(kernel: &Kernel) -> Result<Self> {
        let function = Module::load(&kernel.image)?.function(&kernel.symbol)?;
        Ok(Self::Specialised { function, threads: kernel.threads, grouping: kernel.grouping as usize })
    }

    /// # Safety
    /// The stack and its blocks are on the device once the stream gets there. A specialised kernel is for its shape.
    pub unsafe fn launch(self, stream: Stream, stack: Stack, matrices: Matrices) -> Result<()> {
        let size = stack.size as i32;
        let of_stack = [argument(&stack.address), argument(&size)];
        let of_matrices = [argument(&matrices.a), argument(&matrices.b), argument(&matrices.c)];
        match self {
            Self::General(function) => {
                let per_warp = stack.size.div_ceil(GENERAL_SPREAD).min(MOST_ENTRIES_PER_WARP);
                let sides = stack.sides.map_or(0, |Sides { m, n, k }| packed([m, n, k]));
                let layout = [stack.width() as i32, sides, per_warp as i32];
                let arguments = [&of_stack[..], &layout.each_ref().map(argument), &of_matrices].concat();
                let blocks = stack.size.div_ceil(GENERAL_WARPS * per_warp);
                // SAFETY: the caller's, and these are the kernel's arguments.
                unsafe { stream.launch(function, blocks, 32 * GENERAL_WARPS as u32, &arguments) }
            }
            Self::Specialised { function, threads, grouping } => {
                let arguments = [&of_stack[..], &of_matrices].concat();
                // SAFETY: the caller's, and these are the kernel's arguments.
                unsafe { stream.launch(function, stack.size.div_ceil(grouping), threads, &arguments) }
            }
        }
    }
}
