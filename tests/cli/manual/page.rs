//! The commands of a page, and what it says that they print.
//!
//! An `sh` block has commands. In a `console` block they start with `$`, and the lines below one are its standard output
//! and error together. There, `...` stands for anything, and blanks and line ends do not count.

use crate::support::*;

const NEEDS_A_GPU: &str = "# needs a GPU";
const ANYTHING: &str = "...";

pub struct Step {
    /// With continued lines joined.
    pub command: String,
    pub needs_a_gpu: bool,
    /// `None` in an `sh` block.
    pub shown: Option<String>,
}

impl Step {
    fn new(line: &str, shown: Option<String>) -> Self {
        let command = line.strip_suffix(NEEDS_A_GPU).unwrap_or(line);
        Self { command: command.trim().into(), needs_a_gpu: line.ends_with(NEEDS_A_GPU), shown }
    }

    /// Later steps may use the variable.
    pub fn is_assignment(&self) -> bool {
        self.command.split_once('=').is_some_and(|(name, _)| name.chars().all(|c| c.is_ascii_uppercase()))
    }
}

pub fn text_of(page: &str) -> String {
    std::fs::read_to_string(repository(page)).unwrap()
}

/// Each fenced block's language and contents.
pub fn blocks_of(page: &str) -> Vec<(String, String)> {
    let text = text_of(page);
    let fenced = text.split("```").skip(1).step_by(2).filter_map(|block| block.split_once('\n'));
    fenced.map(|(language, contents)| (language.into(), contents.into())).collect()
}

pub fn steps_of(page: &str) -> Vec<Step> {
    let mut steps: Vec<Step> = Vec::new();
    for (language, contents) in blocks_of(page) {
        for line in contents.replace("\\\n", " ").lines() {
            match (language.as_str(), line.strip_prefix("$ ")) {
                ("sh", _) => steps.push(Step::new(line, None)),
                ("console", Some(command)) => steps.push(Step::new(command, Some(String::new()))),
                ("console", None) => steps.last_mut().unwrap().shown.as_mut().unwrap().extend([line, "\n"]),
                _ => {}
            }
        }
    }
    steps
}

/// What takes the place of a GPU's output.
pub enum StandIn {
    /// Made by today's code from a recording of that very run.
    Recorded(String),
    /// Of a mock or another device, so with other numbers.
    Alike(String),
}

fn squeezed(text: &str) -> String {
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}

/// With each number as one `0`, also a bound such as `<0.1`.
fn without_numbers(text: &str) -> String {
    let mut masked = String::new();
    for character in text.chars() {
        if !character.is_ascii_digit() && !"<>".contains(character) {
            masked.push(character);
        } else if !masked.ends_with('0') {
            masked.push('0');
        }
    }
    masked
}

fn shows(shown: &str, printed: &str) -> bool {
    let printed = squeezed(printed);
    let pieces: Vec<String> = shown.split(ANYTHING).map(squeezed).collect();
    let Some(mut rest) = printed.strip_prefix(&pieces[0]) else { return false };
    let [_, middle @ .., last] = &pieces[..] else { return rest.is_empty() };
    for piece in middle {
        let Some((_, after)) = rest.split_once(piece) else { return false };
        rest = after;
    }
    rest.ends_with(last)
}

#[track_caller]
fn assert_shown(command: &str, shown: &str, printed: &str) {
    assert!(shows(shown, printed), "`{command}` is said to print\n{shown}\nbut prints\n{printed}");
}

/// Runs the steps that need no GPU. For each other one with an output, `stand_in` gets the command.
#[track_caller]
pub fn take(steps: impl IntoIterator<Item = Step>, scratch: &Scratch, stand_in: impl Fn(&str) -> StandIn) -> Done {
    let mut prelude = String::from("exec 2>&1\n");
    let mut printed = String::new();
    let mut has_run = false;
    for step in steps {
        let Step { command, needs_a_gpu, shown } = &step;
        if step.is_assignment() {
            prelude.extend([command, "\n"]);
        } else if !needs_a_gpu {
            let done = scratch.shell(&format!("{prelude}{command}")).succeeds();
            assert_shown(command, shown.as_deref().unwrap_or(ANYTHING), &done.stdout);
            printed += &done.stdout;
            has_run = true;
        } else if let Some(shown) = shown.as_ref().filter(|shown| !shown.is_empty()) {
            match stand_in(command) {
                StandIn::Recorded(text) => assert_shown(command, shown, &text),
                StandIn::Alike(text) => assert_shown(command, &without_numbers(shown), &without_numbers(&text)),
            }
        }
    }
    assert!(has_run, "nothing was run");
    Done { code: Some(0), stdout: printed, stderr: String::new() }
}

/// All steps of a page that shows no output of a GPU.
#[track_caller]
pub fn follow(page: &str, scratch: &Scratch) -> Done {
    take(steps_of(page), scratch, |command| panic!("nothing keeps the output of `{command}` true"))
}

#[test]
fn only_dots_excuse_a_difference() {
    let printed = "GPU: H100\n  3  entries\nNext, stop.\n";
    for shown in ["GPU: H100 3 entries\nNext, stop.", "...\n3 entries\n...", "GPU: ...stop.", "..."] {
        assert!(shows(shown, printed), "{shown}");
    }
    for shown in ["", "3 entries\n...", "...\n3 entries", "...\n4 entries\n...", "... Next ... GPU ..."] {
        assert!(!shows(shown, printed), "{shown}");
    }
    assert_eq!(without_numbers("<1.25 of 300"), "0.0 of 0");
}
