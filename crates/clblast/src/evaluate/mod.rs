//! `evaluate`: how well devices that the model never saw are predicted, beside two simple rules.

mod cases;
mod leave_out;
mod summary;

pub use leave_out::{Options, evaluate};
pub use summary::Summary;
