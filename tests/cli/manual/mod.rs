//! The manual is true: its commands run, print what it shows, and its links lead somewhere.
//!
//! A reference page that needs a library's fixtures is followed by that library's tests.

mod guides;
mod page;
mod reference;
mod whole;

pub use page::{follow, steps_of, text_of};

use crate::support::*;

/// With links to these folders of the repository, as if it were its root.
fn with_links(scratch: Scratch, folders: &[&str]) -> Scratch {
    for folder in folders {
        std::os::unix::fs::symlink(repository(folder), scratch.path(folder)).unwrap();
    }
    scratch
}
