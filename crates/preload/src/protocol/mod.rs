//! What the preloaded library and its helper say to each other. Both compile this module.
//!
//! The library asks, over a socket on the helper's standard input, and each [`Request`] gets one [`Reply`].

mod wire;

use wire::{Wire, messages};
pub use wire::{receive, send};

/// The variable through which `run` reaches both: the path of this program, the [`SEPARATOR`], and the settings.
pub const VARIABLE: &str = "KERNELSEER_RUN";
/// No canonical path has it.
pub const SEPARATOR: &str = "//";
/// The argument that makes this program the helper.
pub const HELPER_ARGUMENT: &str = "--internal-helper";

messages! {
    /// The sides of a product.
    #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
    pub struct Sides {
        pub m: u32,
        pub n: u32,
        pub k: u32,
    }

    /// The classes of stack size, each of which has kernels of its own.
    #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
    pub enum Length {
        Short,
        Medium,
        Full,
    }

    /// Why a stack goes to DBCSR's own function.
    #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
    pub enum Reason {
        OtherType,
        LargeBlocks,
        OtherBackEnd,
        OtherRelease,
        InternalCall,
        NoCompiler,
        NoGain,
        FailedCompile,
        FailedCheck,
        DriverError,
        InternalError,
    }

    /// A reason, with what is known of this case.
    #[derive(Clone, Debug, PartialEq)]
    pub struct Refusal {
        pub reason: Reason,
        pub detail: String,
    }

    /// Where a stack went.
    #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
    pub enum Route {
        /// To the kernel that was predicted for its shape.
        Specialised,
        General,
        PassedOn { reason: Reason },
    }

    /// All stacks of one shape that went one way.
    #[derive(Clone, Debug, PartialEq)]
    pub struct Tally {
        /// `None` for mixed stacks, and for calls whose arguments are unknown.
        pub sides: Option<Sides>,
        pub route: Route,
        pub stacks: u64,
        /// Those that were grouped on the GPU.
        pub grouped: u64,
        pub flops: u64,
        /// What the library took of the calling threads' time.
        pub nanoseconds: u64,
    }

    /// A stack as a kernel got it.
    #[derive(Clone, Debug, PartialEq)]
    pub struct Sample {
        pub sides: Sides,
        /// The one-based offsets of A, B and C of each entry.
        pub offsets: Vec<i32>,
    }

    /// A card, as the driver describes it.
    #[derive(Clone, Debug, PartialEq)]
    pub struct Card {
        pub name: String,
        /// The value of each attribute that [`Reply::Welcome`] asks for.
        pub attributes: Vec<i32>,
    }

    /// A kernel for one shape.
    #[derive(Clone, Debug, PartialEq)]
    pub struct Kernel {
        pub image: Vec<u8>,
        pub symbol: String,
        pub threads: u32,
        /// The entries of a thread block.
        pub grouping: u32,
    }

    /// From the library.
    #[derive(Debug, PartialEq)]
    pub enum Request {
        /// The first, with the paths of the files that hold DBCSR's function and the process's NVRTC.
        Hello { dbcsr: Vec<u8>, nvrtc: Option<Vec<u8>> },
        /// For the kernels that every stack on a card may need.
        Common { card: Card },
        /// `is_last` if no other is wanted for now.
        Specialised { card: Card, sides: Sides, length: Length, is_last: bool },
        /// The library has found a fault that the user should hear of.
        Warn { refusal: Refusal },
        /// The process is exiting.
        Finish { tallies: Vec<Tally>, samples: Vec<Sample> },
    }

    /// From the helper.
    #[derive(Debug, PartialEq)]
    pub enum Reply {
        /// This DBCSR can be served. `attributes` are numbers of the driver's `CUdevice_attribute`.
        Welcome { attributes: Vec<i32>, wants_samples: bool },
        /// The grouping kernel, and unless no gain is expected the general one.
        Common { image: Vec<u8>, expects_gain: bool },
        Specialised { kernel: Kernel },
        /// The helper has told the user why.
        Refused { reason: Reason },
        Done,
    }
}

impl Refusal {
    pub fn new(reason: Reason, detail: impl ToString) -> Self {
        Self { reason, detail: detail.to_string() }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_message_arrives_whole_or_not_at_all() {
        let sides = Sides { m: 5, n: 13, k: 80 };
        let route = Route::PassedOn { reason: Reason::FailedCheck };
        let tally = |sides| Tally { sides, route, stacks: 2, grouped: 1, flops: 1 << 40, nanoseconds: 9 };
        let samples = vec![Sample { sides, offsets: vec![1, 66, i32::MAX] }];
        let request = Request::Finish { tallies: vec![tally(Some(sides)), tally(None)], samples };
        let mut bytes = Vec::new();
        send(&mut bytes, &request).unwrap();
        assert_eq!(receive::<Request>(&bytes[..]).unwrap(), request);
        assert!((0..bytes.len()).all(|length| receive::<Request>(&bytes[..length]).is_err()));
    }
}
