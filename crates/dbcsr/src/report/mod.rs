//! `report`: the evidence for a table, as one page that a maintainer attaches to a pull request.
//!
//! It opens with a verdict. Every figure says whether it is a measurement or an estimate, and timings of entries that
//! the table does not have are left out.

mod changes;
mod estimated;
mod facts;
mod inputs;
mod maps;
mod material;
mod measured;
mod model;
mod page;
mod plots;
mod runs;
mod svg;
mod verdict;

pub use page::{Options, Report};
