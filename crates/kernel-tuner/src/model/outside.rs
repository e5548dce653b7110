//! The ways in which a GPU and size can lie beyond a model's runs.

use serde::Serialize;
use strum::Display;

use super::about::TrainingRun;
use crate::results::Similarity;
use crate::space::Size;

/// What a prediction extrapolates to.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Display, Serialize)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub(crate) enum Outside {
    /// No run is of this card.
    Device,
    /// Along some axis it is smaller or larger than all runs of this card, or of all cards if this one has none.
    Size,
}

impl Outside {
    /// All that hold. A size that is unknown lies outside nothing.
    pub fn of(runs: &[TrainingRun], device: &str, size: &Size) -> Vec<Self> {
        let ran = runs.iter().filter(|run| run.best.is_some());
        let is_this_card = |run: &&TrainingRun| Similarity::of(&run.device, device) == Similarity::SameCard;
        let mut sizes: Vec<&Size> = ran.clone().filter(is_this_card).map(|run| &run.size).collect();
        let mut outside = Vec::new();
        if sizes.is_empty() {
            outside.push(Self::Device);
            sizes.extend(ran.map(|run| &run.size));
        }
        if size.is_known() && !size.lies_among(&sizes) {
            outside.push(Self::Size);
        }
        outside
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_size_is_held_against_the_runs_of_its_own_card() {
        let run = |device: &str, size: [u64; 2]| TrainingRun {
            device: device.into(),
            size: size.into(),
            measurements: 1,
            failures: 0,
            winners_only: false,
            best: Some(1.0),
        };
        let runs = [run("NVIDIA A100", [10, 10]), run("NVIDIA A100", [40, 20]), run("MI250", [90, 90])];
        let outside = |device, size: &str| Outside::of(&runs, device, &size.parse().unwrap());
        assert_eq!(outside("A100", "20x20"), []);
        for size in ["20x21", "9x10", "20", "20x20x2"] {
            assert_eq!(outside("A100", size), [Outside::Size], "{size}");
        }
        assert_eq!(outside("H100", "50x50"), [Outside::Device]);
        assert_eq!(outside("H100", "50x91"), [Outside::Device, Outside::Size]);
    }
}
