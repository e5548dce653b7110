//! A model that is loaded for choices at run time, each within a millisecond.

use anyhow::{Result, ensure};

use crate::model::{Model, Prior, Shortlist};
use crate::prediction::Prediction;
use crate::space::Size;

/// Chooses as `predict` does without a problem, among the best few thousand configurations that were seen to run.
pub struct Chooser {
    model: Model,
    shortlist: Shortlist,
}

impl Chooser {
    /// Does all the slow work.
    pub fn new(model: Model) -> Result<Self> {
        Ok(Self { shortlist: Shortlist::new(&model)?, model })
    }

    /// The best configuration for a GPU and size, with the `top` best in their order.
    pub fn choose(&self, device: &str, size: &Size, top: usize) -> Result<Prediction> {
        let prior = Prior::new(&self.model, device, size);
        let choices = prior.choose_from(&self.shortlist, top.max(1));
        ensure!(!choices.is_empty(), "no recorded configuration satisfies the thread limit");
        Ok(Prediction::new(&prior, &choices, top))
    }
}

#[cfg(test)]
mod tests {
    use rand::{Rng, SeedableRng};
    use rand_pcg::Pcg64Mcg;

    use super::*;
    use crate::results::Objective;
    use crate::space::Candidates;
    use crate::testing::{failed, results, run, timed};

    #[test]
    fn it_chooses_as_the_search_of_all_that_ran_does() {
        let mut random = Pcg64Mcg::seed_from_u64(1);
        let mut entries = |_| {
            let entry =
                |x| if random.random_ratio(1, 5) { failed(&[x]) } else { timed(&[x], random.random_range(1.0..2.0)) };
            (1..40).map(entry).collect()
        };
        let runs = [("A100", 10), ("A100", 80), ("V100", 20)].map(|(device, size)| run(device, size, entries(size)));
        let model = Model::train(&results(runs.into()), &Objective::time(), 0).unwrap();
        let candidates = Candidates::listed(&model.about.parameters, model.seen_to_run());
        let chooser = Chooser::new(model.clone()).unwrap();
        for device in ["A100", "V100", "MI250"] {
            for size in [5, 10, 20, 50, 200].map(|size| Size::from([size])) {
                let prior = Prior::new(&model, device, &size);
                let searched = Prediction::new(&prior, &prior.choose(&candidates, 5, 0).unwrap(), 5);
                let chosen = chooser.choose(device, &size, 5).unwrap();
                assert_eq!(serde_json::to_value(chosen).unwrap(), serde_json::to_value(searched).unwrap());
            }
        }
    }
}
