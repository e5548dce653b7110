//! Notes and progress bars on standard error. Nothing shows until a front end calls [`attach`].

use std::io::{self, Write};
use std::sync::LazyLock;

pub use indicatif::ProgressBar;
use indicatif::{MultiProgress, ProgressDrawTarget, ProgressFinish, ProgressStyle};
use log::{Level, LevelFilter, Log, Metadata, Record};

/// Every bar is one of these, so that a note can be printed above them.
static BARS: LazyLock<MultiProgress> = LazyLock::new(|| MultiProgress::with_draw_target(ProgressDrawTarget::hidden()));

struct Notes;

impl Log for Notes {
    fn enabled(&self, metadata: &Metadata) -> bool {
        // What our dependencies log is not meant for our users.
        metadata.target().starts_with("kernelseer")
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
        // There is nowhere to report that standard error is closed.
        let _ = BARS.suspend(|| writeln!(io::stderr(), "{prefix}{}", record.args()));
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
