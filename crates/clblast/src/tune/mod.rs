//! `tune`: CLBlast's strategy for the one loop, its journal and its final, live, replayed, or through the
//! library's benchmark clients.
//!
//! Each table is a run of its own, with its own tuner file.

mod background;
mod clients;
mod earlier;
mod finals;
mod gemm_chooser;
mod journal;
mod live;
mod measurement;
mod options;
mod plan;
mod ranked_chooser;
mod replay;
mod schedule;
mod search;
mod summary;
mod table_format;
mod threshold;

pub use clients::{import, propose, read_client_runs};
pub use live::tune;
pub use options::Options;
pub use replay::replay;
pub(crate) use replay::replay_unattended;
pub use summary::Summary;
