//! `tune`.

use std::path::PathBuf;
use std::time::Instant;

use anyhow::{Result, ensure};
use clap::Args;
use kernelseer_clblast::live::Tuning;
use kernelseer_clblast::{Corpus, Origin, Precision, Predictor, Run, Version};
use serde_json::json;

use super::emit::Outputs;
use super::flags::{Knowledge, Live, Selection};
use super::validate::Judged;
use crate::cli::console::{note, summary};
use crate::cli::flags::Common;

#[derive(Args)]
#[command(after_help = "Without --precisions, only precision 32 is tuned, as by CLBlast's own tuners.")]
pub struct Tune {
    #[command(flatten)]
    knowledge: Knowledge,
    /// The candidates to measure for each family and precision
    #[arg(long, default_value_t = 10, value_name = "N", value_parser = clap::value_parser!(u16).range(1..))]
    budget: u16,
    #[command(flatten)]
    selection: Selection,
    #[command(flatten)]
    live: Live,
    /// Avoid the rows that this release gets wrong, beside those that the installed one does
    #[arg(long, value_name = "VERSION")]
    clblast_version: Option<Version>,
    /// Write the timings into this folder, as tuner files, each as soon as it is complete
    #[arg(short, long, value_name = "FOLDER")]
    output: PathBuf,
    /// Write the updated headers into this folder
    #[arg(long, value_name = "FOLDER")]
    table: Option<PathBuf>,
    /// Write override code, in the language of the name's ending: .c, .h, .cpp, .hpp or .py; may be repeated
    #[arg(long, value_name = "FILE")]
    code: Vec<PathBuf>,
}

impl Tune {
    /// Whether a correct row was found for every table.
    pub fn run(mut self, common: Common) -> Result<bool> {
        if self.selection.precisions.is_empty() {
            self.selection.precisions.push(Precision::Single);
        }
        let (mut rig, installed) = self.live.open(common.seed)?;
        let (slots, device) = (self.selection.runnable(&rig.local)?, &rig.local.device.clone());
        let (model, tables) = self.knowledge.load(Corpus::default(), common.seed)?;
        let (headers, tuner_files) = (self.table.as_deref(), Some(&*self.output));
        let outputs = Outputs { device, headers, tuner_files, code: &self.code, tables: &tables, read: &model.corpus };
        for path in slots.iter().map(|&slot| self.output.join(Run::file_name(slot))) {
            ensure!(
                !path.exists(),
                "{}: it holds earlier timings; name another folder, or other --families",
                path.display()
            );
        }
        outputs.prepare(&slots)?;
        let mut predictor = Predictor::new(&model, device);
        let wanted = self.clblast_version.or(outputs.old_release()).unwrap_or(Version::NEWEST);
        (predictor.limits, predictor.version) =
            (rig.local.limits, installed.unwrap_or(Version::LAST_FAULTY).min(wanted));

        let (mut judged, mut reports, mut rows) = (Vec::new(), Vec::new(), Vec::new());
        for slot in slots {
            let start = Instant::now();
            let Tuning { trials, faults, verdict } = rig.tune(&predictor, slot, self.budget.into())?;
            let (measured, seconds) = (trials.len() + faults.len(), start.elapsed().as_secs_f64());
            note(format!("{slot}: measured {measured} rows in {seconds:.1} s"));
            faults.iter().for_each(|(row, fault)| note(format!("  {}: {fault}", slot.family.spell(row))));
            let row = trials.first().map_or_else(|| faults[0].0.clone(), |(row, _)| row.clone());
            let loses = verdict.comparison.as_ref().is_some_and(|comparison| comparison.quartiles[1] < 1.0);
            if loses {
                note("  the library's own row is faster, so the headers and the code leave it in place");
            } else if !trials.is_empty() {
                rows.push((slot, row.clone(), Origin::Measured));
            }
            if !trials.is_empty() {
                outputs.write_run(slot, &Run::new(slot, device, row.clone(), trials))?;
            }
            let one = Judged { slot, row, verdict };
            let mut report = one.json();
            (report["measured"], report["rejected"], report["seconds"]) =
                (measured.into(), faults.len().into(), seconds.into());
            report["default_kept"] = loses.into();
            reports.push(report);
            judged.push(one);
        }
        outputs.write(&rows)?;
        let json = json!({"device": device, "clblast_version": installed, "speedup": Judged::speedup(&judged), "rows": reports});
        summary(common.json, &json, || Judged::lines(&judged, "default"))?;
        Ok(judged.iter().all(|one| one.verdict.fault.is_none()))
    }
}
