//! `evaluate`.

use std::path::PathBuf;

use anyhow::Result;
use clap::Args;
use kernelseer_clblast::{Corpus, Device, Evaluation, LeftOut, Model, Score, Trial};
use serde_json::json;

use super::flags::SelectionFlags;
use crate::cli::console::{columns, summary};
use crate::cli::flags::Common;

#[derive(Args)]
pub struct Evaluate {
    /// Table headers, tuner files, and folders of either
    #[arg(value_name = "PATH", required_unless_present = "model")]
    paths: Vec<PathBuf>,
    /// Also take the tables and timings that this model was trained on; its weights are fitted anew
    #[arg(long, value_name = "FILE")]
    model: Option<PathBuf>,
    /// Score only the devices whose name, vendor or architecture contains this
    #[arg(long, value_name = "TEXT")]
    only: Option<String>,
    #[command(flatten)]
    selection: SelectionFlags,
    /// The measurements that the replay of `tune` takes for each table
    #[arg(long, default_value_t = 10, value_name = "N", value_parser = clap::value_parser!(u16).range(1..))]
    budget: u16,
}

impl Evaluate {
    fn lines(&self, evaluation: &Evaluation) -> Vec<String> {
        let what = if evaluation.left_out == LeftOut::Device { "alone" } else { "with its whole architecture" };
        let number = |value: Option<f64>| value.map_or("-".into(), |value| format!("{value:.3}"));
        let cells = |score: &Score| {
            let method = match score.method {
                "fallback" => "the library's fallback".into(),
                "commonest" => "commonest among relatives".into(),
                "model" => "kernelseer".into(),
                _ => format!("after {} measurements, replayed", self.budget),
            };
            let [rows, illegal, unproven, timed, unmeasured] =
                [score.rows, score.illegal, score.unproven, score.timed, score.unmeasured]
                    .map(|count| count.to_string());
            let [exact, distance, speed, worst] =
                [score.exact, score.distance, score.speed, score.speed_at_worst].map(number);
            vec![method, rows, illegal, unproven, exact, distance, timed, unmeasured, speed, worst]
        };
        let head = ["", "rows", "illegal", "unproven", "exact", "distance", "timed", "unmeasured", "speed", "at worst"];
        let scores = evaluation.scores.iter().filter(|score| score.rows > 0).map(cells);
        let table = columns(&Vec::from_iter([head.map(String::from).into()].into_iter().chain(scores)));
        [vec![format!("Each of {} devices left out {what}:", evaluation.devices)], table, vec![String::new()]].concat()
    }

    pub fn run(self, common: Common) -> Result<()> {
        let mut corpus =
            self.model.as_deref().map(Model::read).transpose()?.map_or_else(Corpus::default, |model| model.corpus);
        corpus.extend(Corpus::from_paths(&self.paths)?);
        let only = self.only.as_deref().unwrap_or_default().to_lowercase();
        let trial = Trial {
            corpus: &corpus,
            slots: &kernelseer_clblast::Selection::from(self.selection.clone()).slots(),
            budget: self.budget.into(),
            seed: common.seed,
        };
        let evaluations = trial.run(|device: &Device| device.to_string().to_lowercase().contains(&only))?;
        summary(common.json, &json!({"budget": self.budget, "evaluations": evaluations}), || {
            let legend = [
                "unproven: needs a larger work-group or more local memory than any of the device's own rows.",
                "exact, distance: the share of rows equal to the tuned one, and the mean doublings by which a value is off.",
                "speed: the share of the best measured speed (geometric mean), in the tables that have timings. A row that",
                "the device never measured counts as its median row there, and in `at worst` as its slowest.",
            ];
            evaluations.iter().flat_map(|evaluation| self.lines(evaluation)).chain(legend.map(String::from)).collect()
        })
    }
}
