//! Every command, flag, environment variable and JSON key of a release is still there, so users' scripts keep working.
//!
//! The files in `tests/fixtures/released/` list them. A line that starts with `$` is a shell command, and the lines
//! below it say what that command has to accept or to print. Whatever is not listed may come and go.
//!
//! A later release adds its surface by adding lines, and never changes or removes one. For a new command's JSON, add
//! the `$` line alone: the test then fails, and prints the keys to put below it.

mod command_line;
mod json;

use crate::support::*;

/// A `$` line of a fixture, and the lines below it.
struct Section {
    command: String,
    items: Vec<String>,
}

fn sections(fixture: &str) -> Vec<Section> {
    let text = std::fs::read_to_string(repository("tests/fixtures/released").join(fixture)).unwrap();
    let mut sections = Vec::new();
    for line in text.lines().filter(|line| !line.is_empty() && !line.starts_with('#')) {
        match line.strip_prefix("$ ") {
            Some(command) => sections.push(Section { command: command.into(), items: Vec::new() }),
            None => sections.last_mut().expect("a fixture starts with a command").items.push(line.into()),
        }
    }
    assert!(!sections.is_empty(), "{fixture} lists nothing");
    sections
}

/// Links the folders of the repository that the fixtures' commands read.
fn furnished(scratch: Scratch) -> Scratch {
    for (folder, link) in [("tests/fixtures", "fixtures"), ("training_data", "training_data")] {
        std::os::unix::fs::symlink(repository(folder), scratch.path(link)).unwrap();
    }
    scratch
}

#[track_caller]
fn assert_nothing_is_lost(lost: &[String]) {
    assert!(lost.is_empty(), "these were released, and are gone:\n{}", lost.join("\n"));
}
