//! Notes and progress bars on standard error. Nothing shows until a front end calls [`attach`].

use std::cell::Cell;
use std::io::{self, Write};
use std::sync::LazyLock;

pub use indicatif::ProgressBar;
use indicatif::{MultiProgress, ProgressDrawTarget, ProgressFinish, ProgressStyle};
use log::{Level, LevelFilter, Log, Metadata, Record};

/// Every bar is one of these, so that a note can be printed above them.
static BARS: LazyLock<MultiProgress> = LazyLock::new(|| MultiProgress::with_draw_target(ProgressDrawTarget::hidden()));

thread_local! {
    static IS_SILENT: Cell<bool> = const { Cell::new(false) };
}

/// Does `work` without showing its notes and warnings.
pub fn silently<T>(work: impl FnOnce() -> T) -> T {
    let was_silent = IS_SILENT.replace(true);
    let result = work();
    IS_SILENT.set(was_silent);
    result
}

/// Whether a terminal would obey the character, or reorder a line for it, and not show it.
pub(crate) fn is_obeyed(character: char) -> bool {
    let is_directional = matches!(character, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    is_directional || (character.is_control() && !matches!(character, '\n' | '\t'))
}

/// Text in which a name from a file cannot command the terminal. Its escapes are JSON's, so that JSON keeps its value.
pub fn printable(text: &str) -> String {
    let mut shown = String::with_capacity(text.len());
    for character in text.chars() {
        if is_obeyed(character) {
            shown += &format!("\\u{:04x}", u32::from(character));
        } else {
            shown.push(character);
        }
    }
    shown
}

/// Whether a record is a note or a warning for the user. What our dependencies log is not.
pub fn is_for_user(metadata: &Metadata) -> bool {
    metadata.target().starts_with("kernelseer") && !IS_SILENT.get()
}

struct Notes;

impl Log for Notes {
    fn enabled(&self, metadata: &Metadata) -> bool {
        is_for_user(metadata)
    }

    fn log(&self, record: &Record) {
        if !self.enabled(record.metadata()) {
            return;
        }
        let prefix = match record.level() {
            Level::Error => "error: ",
            Level::Warn => "warning: ",
            Level::Info | Level::Debug | Level::Trace => "",
        };
        let message = printable(&record.args().to_string());
        // There is nowhere to report that standard error is closed.
        let _ = BARS.suspend(|| writeln!(io::stderr(), "{prefix}{message}"));
    }

    fn flush(&self) {}
}

/// From now on notes and warnings go to standard error, and so do progress bars if it is a terminal.
pub fn attach() {
    BARS.set_draw_target(ProgressDrawTarget::stderr());
    if log::set_logger(&Notes).is_ok() {
        log::set_max_level(LevelFilter::Info);
    }
}

/// A bar that counts `what` up to `length`, and leaves nothing behind when it is dropped.
pub fn bar(length: usize, what: &str) -> ProgressBar {
    styled_bar(length, &format!("{{bar:30}} {{human_pos}}/{{human_len}} {what}, {{eta}} left"))
}

/// As [`bar`], with a template of its own.
pub(crate) fn styled_bar(length: usize, template: &str) -> ProgressBar {
    let style = ProgressStyle::with_template(template).expect("the templates are fixed");
    let bar = ProgressBar::new(length as u64).with_style(style).with_finish(ProgressFinish::AndClear);
    BARS.add(bar)
}
