//! The library's files: table headers, tuner files and override code, and the output of `clinfo`.

mod clinfo;
mod code;
mod corpus;
mod literal;
mod origin;
mod reading;
mod recognise;
mod table;
mod timings;
mod tuner_file;

pub use clinfo::Clinfo;
pub(crate) use code::{DeviceRows, Language};
pub use corpus::Corpus;
pub(crate) use literal::quote;
pub(crate) use origin::ChosenRow;
pub use origin::Origin;
pub(crate) use recognise::has_library_files;
pub(crate) use table::{Entry, LookupStep};
pub use table::{Found, Table};
pub(crate) use timings::{Timings, lowest_times};
pub(crate) use tuner_file::{
    COMPUTE_UNITS_KEY, Cause, DEFAULT_KEPT_KEY, Document, Draft, Exclusion, Members, Object, REJECTED_KEY, SIZES_KEY,
    Screening, UNFINISHED_KEY, as_json, fastest,
};
pub use tuner_file::{Timing, TunerFile};
