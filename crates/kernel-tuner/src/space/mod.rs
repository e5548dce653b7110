//! Parameters, their values, and the configurations that restrictions allow.

mod candidates;
pub(crate) mod python;
mod restricted;
mod value;

pub use candidates::Candidates;
pub use restricted::{Space, thread_objection};
pub(crate) use restricted::{THREAD_LIMIT, block_axis, check_names, order_of, values_in};
pub use value::{Config, Size, Value, describe, object};
