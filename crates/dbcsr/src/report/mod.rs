//! `report`: the evidence for a table, as one page that a maintainer attaches to a pull request.
//!
//! Every section says whether it shows measurements or estimates.

mod estimated;
mod inputs;
mod maps;
mod material;
mod measured;
mod page;
mod plots;
mod svg;

pub use page::{Options, Report};
