//! Reading, writing and storing files, whichever library they belong to. Every error names the file.

mod input;
mod locked;
mod model;
mod output;

pub use input::{Lines, file_name, open, read_whole, start_of};
pub use locked::LockedFile;
pub use model::{ModelFormat, is_model};
#[cfg(feature = "slurm")]
pub(crate) use output::is_gzip_name;
pub use output::{check_output, create_whole, write_atomically, write_whole};
