//! Why a row cannot be used.

use std::fmt::{self, Display};

use serde::{Deserialize, Serialize};
use strum::IntoStaticStr;

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, IntoStaticStr)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub(crate) enum FaultKind {
    /// It breaks a rule or a limit, and was not run.
    Illegal,
    /// Its result differs from the CPU's.
    Wrong,
    /// The library refused it, or it crashed or hung.
    Failed,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Fault {
    pub kind: FaultKind,
    pub reason: String,
}

impl Fault {
    pub fn illegal(reason: String) -> Self {
        Self { kind: FaultKind::Illegal, reason }
    }
}

impl Display for Fault {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let kind: &str = self.kind.into();
        write!(out, "{}: {}", kind.to_uppercase(), self.reason)
    }
}
