//! Where every library's `report` goes.

use std::path::PathBuf;

use anyhow::{Result, ensure};
use clap::Args;
use kernelseer_core::files::check_output;
use kernelseer_core::page::Page;
use serde_json::json;

use super::console;
use super::flags::Common;
use super::next::{Ending, Next};

#[derive(Args)]
pub struct ReportOutputs {
    /// The page to write, or the Markdown summary if it ends in .md [default: that summary, on standard output]
    #[arg(short, long, value_name = "REPORT")]
    output: Option<PathBuf>,
    /// Also write the Markdown summary to this file
    #[arg(long, value_name = "FILE")]
    markdown: Option<PathBuf>,
}

impl ReportOutputs {
    fn paths(&self) -> impl Iterator<Item = &PathBuf> {
        self.output.iter().chain(&self.markdown)
    }

    /// Refuses them before any work, if they cannot be written or are among the files that are `used`.
    pub fn check<'a>(&'a self, mut used: Vec<&'a PathBuf>, common: Common) -> Result<()> {
        for output in self.paths() {
            check_output(output, &used)?;
            used.push(output);
        }
        ensure!(self.output.is_some() || !common.json, "--json prints what was written, so the report needs -o");
        Ok(())
    }

    /// `is_measured` says whether any of the page was run on a device.
    pub fn deliver(&self, page: &Page, is_measured: bool, common: Common) -> Result<Ending> {
        page.write(self.output.as_deref(), self.markdown.as_deref())?;
        if self.output.is_none() {
            console::print(page.markdown().trim_end())?;
            return Ok(Ending::done(None));
        }
        let wrote: Vec<String> = self.paths().map(|path| path.display().to_string()).collect();
        let summary = json!({"wrote": wrote, "measured": is_measured});
        let lines = page.headlines().map(String::from).chain([format!("Wrote {}", wrote.join(" and "))]);
        console::summary(common.json, &summary, || lines.collect())?;
        Ok(Ending::done(Next::advice(if is_measured {
            "read the evidence there, and pass it on to whoever takes the change"
        } else {
            "run `kernelseer validate --json > validation.json` on the GPU, and add that file to this command"
        })))
    }
}

/// The flags of a report that is made of validations alone.
#[derive(Args)]
pub struct ValidationFlags {
    /// What `validate --json` printed
    #[arg(required = true, value_name = "FILE")]
    files: Vec<PathBuf>,
    #[command(flatten)]
    outputs: ReportOutputs,
}

pub fn of_validations(
    flags: ValidationFlags,
    common: Common,
    report: fn(&[PathBuf]) -> Result<Page>,
) -> Result<Ending> {
    flags.outputs.check(flags.files.iter().collect(), common)?;
    flags.outputs.deliver(&report(&flags.files)?, true, common)
}
