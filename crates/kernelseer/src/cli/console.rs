//! Results go to standard output; notes and progress go to standard error.

use std::fmt::Display;
use std::io::{
    ErrorKind, Write, {self},
};

use anyhow::{Context, Result};
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use serde::Serialize;

/// Tells the user something beside the result.
pub fn note(text: impl Display) {
    let _ = writeln!(io::stderr(), "{text}");
}

/// Prints a result. A reader that has gone away, as `head` does, changes nothing about the exit code.
pub fn print(text: impl Display) -> Result<()> {
    match writeln!(io::stdout(), "{text}") {
        Err(error) if error.kind() == ErrorKind::BrokenPipe => Ok(()),
        written => written.context("cannot write to standard output"),
    }
}

/// Prints a summary as JSON, or as the lines that `text` gives.
pub fn summary(json: bool, summary: &impl Serialize, text: impl FnOnce() -> Vec<String>) -> Result<()> {
    print(if json { serde_json::to_string_pretty(summary)? } else { text().join("\n") })
}

/// A bar that shows only on a terminal, and leaves nothing behind.
pub fn bar(length: usize, what: &str) -> ProgressBar {
    styled_bar(length, &format!("{{bar:30}} {{human_pos}}/{{human_len}} {what}, {{eta}} left"))
}

/// As [`bar`], with its own template.
pub fn styled_bar(length: usize, template: &str) -> ProgressBar {
    let style = ProgressStyle::with_template(template).expect("the templates are fixed");
    ProgressBar::new(length as u64).with_style(style).with_finish(ProgressFinish::AndClear)
}

/// Rows of cells as lines, with each column as wide as its widest cell. Columns of numbers are
/// set to the right.
pub fn columns(rows: &[Vec<String>]) -> Vec<String> {
    let cells = |column: usize| rows.iter().filter_map(move |row| row.get(column));
    let layout = |column| {
        let width = cells(column).map(|cell| cell.chars().count()).max().unwrap_or(0);
        (width, cells(column).any(|cell| cell.parse::<f64>().is_ok()))
    };
    let layouts: Vec<(usize, bool)> = (0..rows.iter().map(Vec::len).max().unwrap_or(0)).map(layout).collect();
    let pad = |(cell, &(width, right)): (&String, &(usize, bool))| {
        if right { format!("{cell:>width$}") } else { format!("{cell:width$}") }
    };
    rows.iter().map(|row| row.iter().zip(&layouts).map(pad).collect::<Vec<_>>().join("  ").trim_end().into()).collect()
}
