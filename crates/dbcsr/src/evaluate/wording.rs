//! Findings in words and cells, the same on a terminal and in a report.

use super::{Evidence, Finding, Score, Split};

impl Split {
    /// As the command line spells it.
    pub fn name(self) -> &'static str {
        ["shape", "region", "device"][self as usize]
    }
}

impl Evidence {
    /// What winners cannot show.
    pub const UNKNOWABLE: &str = "A table holds only winners, so how fast a choice is beside the autotuned entry \
        cannot be known without a GPU, and neither can rank correlation. `kernelseer validate --against` measures it.";

    /// What the columns of a finding mean.
    pub fn legend(self) -> &'static str {
        match self {
            Self::Measurements => {
                "first N: the measured speed of the best of a method's first N choices among a shape's measured \
                 configurations, over the best known (geometric mean). The fallback and the nearest shape name one \
                 configuration, so only shapes where it was measured count; \"estimated\" fills the rest with the \
                 model's estimates."
            }
            Self::Winners => {
                "in first N: how often the table's entry is among a method's first N of about 100 of the autotuner's \
                 candidates, half of them near the entry. same tile: how often the method's own entry has its \
                 algorithm and tile."
            }
        }
    }
}

fn percent(share: Option<f64>) -> String {
    share.map_or("-".into(), |share| format!("{:.1}%", 100.0 * share))
}

impl Finding {
    /// What was held out, and what was learnt from.
    pub fn title(&self) -> String {
        let Self { device, split, shapes, trained_on, evidence, .. } = self;
        let known = ["measured", "tuned"][*evidence as usize];
        format!("{device} by {}: {shapes} {known} shapes held out; trained on {trained_on}", split.name())
    }

    /// A header, and a row for each method.
    pub fn table(&self) -> Vec<Vec<String>> {
        let header: &[&str] = match self.evidence {
            Evidence::Measurements => &["first 1", "first 3", "first 8", "rank correlation", "first 1, estimated"],
            Evidence::Winners => &["in first 1", "in first 3", "in first 8", "same tile"],
        };
        let row = |score: &Score| {
            let figures = match self.evidence {
                Evidence::Measurements => {
                    vec![score.first_1, score.first_3, score.first_8, score.rank_correlation, score.first_1_estimated]
                }
                Evidence::Winners => {
                    (0..3).map(|place| Some(score.winner_in_first?[place])).chain([score.same_tile]).collect()
                }
            };
            let cells = figures.into_iter().map(|figure| figure.map_or("-".into(), |figure| format!("{figure:.3}")));
            [score.method.clone(), score.shapes.to_string()].into_iter().chain(cells).collect()
        };
        let header = ["method", "shapes"].iter().chain(header).map(|name| name.to_string()).collect();
        [header].into_iter().chain(self.scores.iter().map(row)).collect()
    }

    /// How near the model's estimates came.
    pub fn accuracy(&self) -> String {
        format!(
            "Of {} {}, {} lie inside the model's 90% interval; its median error is {}.",
            self.times,
            ["measured times", "recorded speeds"][self.evidence as usize],
            percent(self.coverage),
            percent(self.time_error)
        )
    }
}
