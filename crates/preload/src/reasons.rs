//! How the reasons for passing a stack on are spelt.

use std::fmt;

use crate::protocol::{Reason, Refusal};

impl Reason {
    /// In JSON.
    pub fn key(self) -> &'static str {
        self.spellings().0
    }

    /// In a sentence, after "since".
    pub fn cause(self) -> &'static str {
        self.spellings().1
    }

    fn spellings(self) -> (&'static str, &'static str) {
        match self {
            Self::OtherType => ("other_type", "the numbers are not real ones in double precision"),
            Self::LargeBlocks => ("large_blocks", "a block has a side above 80"),
            Self::OtherBackEnd => ("other_back_end", "this DBCSR is not a CUDA build"),
            Self::OtherRelease => {
                ("other_release", "this release of DBCSR has other arguments than 2.3 and later ones")
            }
            Self::InternalCall => ("internal_call", "this DBCSR calls its own function directly"),
            Self::NoCompiler => ("no_compiler", "there is no NVRTC for this GPU"),
            Self::NoGain => ("no_gain", "no gain is expected on this GPU"),
            Self::FailedCompile => ("failed_compile", "a kernel did not compile"),
            Self::FailedCheck => ("failed_check", "a kernel failed its check"),
            Self::DriverError => ("driver_error", "the CUDA driver refused a call"),
            Self::InternalError => ("internal_error", "kernelseer has failed"),
        }
    }
}

impl fmt::Display for Refusal {
    /// On one line, though the detail may be a compiler's log.
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} ({})", self.reason.cause(), self.detail.lines().next().unwrap_or_default())
    }
}
