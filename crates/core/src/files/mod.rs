//! Reading, writing and storing files, whichever library they belong to. Every error names the file.

mod backup;
mod holdings;
mod input;
mod lines;
mod locked;
mod model;
mod name;
mod output;
mod place;
mod replacement;

pub use backup::is_backup;
pub use holdings::Holdings;
pub use input::{MAX_WHOLE_BYTES, open, read_whole, start_of};
pub(crate) use lines::refuse_merge_conflict;
pub use lines::{Line, Lines, MAX_LINE_BYTES, count_line_ends, with_line_feeds};
pub use locked::LockedFile;
pub use model::{ModelFormat, is_model};
#[cfg(feature = "slurm")]
pub(crate) use name::is_gzip_name;
pub use name::{file_name, plain_name};
pub use output::{check_output, create_whole, write_model, write_output};
pub use place::is_same_file;
