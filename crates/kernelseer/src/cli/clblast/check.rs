//! `check`.

use std::path::PathBuf;

use anyhow::Result;
use clap::Args;
use kernelseer_clblast::{Copies, Corpus, Finding, Limits, Restrictions, Version};

use super::flags::RestrictionFlags;
use crate::cli::console::summary;
use crate::cli::flags::Common;

#[derive(Args)]
pub struct Check {
    /// Table headers, tuner files, and folders of either
    #[arg(required = true, value_name = "PATH")]
    paths: Vec<PathBuf>,
    #[command(flatten)]
    restrictions: RestrictionFlags,
}

impl Check {
    /// Copies are reported, but they are legal, and may be meant.
    pub fn run(self, common: Common) -> Result<bool> {
        let restrictions = Restrictions::from(self.restrictions);
        let (limits, version) = (restrictions.limits_or(Limits::NONE), restrictions.version);
        let check = kernelseer_clblast::Check::new(
            &Corpus::from_paths(&self.paths)?,
            limits,
            version.unwrap_or(Version::NEWEST),
        );
        summary(common.json, &check, || {
            let mut lines = Vec::new();
            for (kind, findings) in [("illegal", &check.illegal), ("duplicate", &check.duplicates)] {
                lines.extend(findings.iter().map(|Finding { file, line, device, reason }| {
                    format!(
                        "{file}{}: {kind}: {device}: {reason}",
                        line.map_or(String::new(), |line| format!(":{line}"))
                    )
                }));
            }
            lines.extend(check.copies.iter().map(|Copies { devices: [one, other], shared, equal }| {
                format!("copies: {one} and {other} have the same row in {equal} of {shared} tables")
            }));
            lines.push(format!(
                "{} tables with {} device rows ({} predicted) and {} default rows, and {} tuner files: \
                 {} illegal, {} duplicates, {} pairs of copies.",
                check.tables,
                check.device_rows,
                check.predicted_rows,
                check.default_rows,
                check.tuner_files,
                check.illegal.len(),
                check.duplicates.len(),
                check.copies.len()
            ));
            lines
        })?;
        Ok(check.illegal.is_empty() && check.duplicates.is_empty())
    }
}
