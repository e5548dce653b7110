//! Which rows there are, and which of them are legal on a device and in a release.

mod constraints;
mod family;
mod limits;
mod parameter;
mod precision;
mod rules;
mod slot;
mod stages;
mod version;
mod workload;

pub(crate) use constraints::Constraints;
pub use constraints::Restrictions;
pub(crate) use family::Rows;
pub use family::{Family, Row};
pub use limits::Limits;
pub use parameter::Dimension;
pub(crate) use parameter::Parameter;
pub use precision::Precision;
pub(crate) use rules::{is_legal, legal_stages};
pub use slot::Slot;
pub use version::Version;
pub(crate) use workload::GemmSize;
pub use workload::{Layout, Transposes, WeightedSize, Workload};
