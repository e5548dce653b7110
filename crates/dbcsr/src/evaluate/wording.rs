//! Findings in words and cells, the same on a terminal and in a report.

use super::finding::{Evidence, Finding, Score, Split};
use crate::kernel::generic::in_words;

impl Split {
    /// As the command line spells it.
    pub fn name(self) -> &'static str {
        self.into()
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
                 configurations, over the best known (geometric mean). The generic kernel and the nearest shape name \
                 one configuration, so only shapes where it was measured count; \"estimated\" fills the rest with the \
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

/// What stands for a figure that cannot be given.
const MISSING: &str = "-";

fn percent(fraction: Option<f64>) -> String {
    fraction.map_or(MISSING.into(), |fraction| format!("{:.1}%", 100.0 * fraction))
}

fn header(evidence: Evidence) -> Vec<String> {
    let figures: &[&str] = match evidence {
        Evidence::Measurements => &["first 1", "first 3", "first 8", "rank correlation", "first 1, estimated"],
        Evidence::Winners => &["in first 1", "in first 3", "in first 8", "same tile"],
    };
    ["method", "shapes"].iter().chain(figures).map(|name| name.to_string()).collect()
}

fn row(evidence: Evidence, score: &Score) -> Vec<String> {
    let figures = match evidence {
        Evidence::Measurements => {
            vec![score.first_1, score.first_3, score.first_8, score.rank_correlation, score.first_1_estimated]
        }
        Evidence::Winners => {
            let [in_first_1, in_first_3, in_first_8] = score.winner_in_first.map_or([None; 3], |all| all.map(Some));
            vec![in_first_1, in_first_3, in_first_8, score.same_tile]
        }
    };
    let mut cells = vec![in_words(&score.method).into(), score.shapes.to_string()];
    cells.extend(figures.into_iter().map(|figure| figure.map_or(MISSING.into(), |figure| format!("{figure:.3}"))));
    cells
}

impl Finding {
    /// What was held out, and what was learnt from.
    pub fn title(&self) -> String {
        let Self { device, split, shapes, trained_on, .. } = self;
        let known = match self.evidence {
            Evidence::Measurements => "measured",
            Evidence::Winners => "tuned",
        };
        format!("{device} by {}: {shapes} {known} shapes held out; trained on {trained_on}", split.name())
    }

    /// A header, and a row for each method.
    pub fn table(&self) -> Vec<Vec<String>> {
        let mut rows = vec![header(self.evidence)];
        rows.extend(self.scores.iter().map(|score| row(self.evidence, score)));
        rows
    }

    /// How near the model's estimates came.
    pub fn accuracy(&self) -> String {
        let truths = match self.evidence {
            Evidence::Measurements => "measured times",
            Evidence::Winners => "recorded speeds",
        };
        format!(
            "Of {} {truths}, {} lie inside the model's 90% interval; its median error is {}.",
            self.times,
            percent(self.coverage),
            percent(self.time_error)
        )
    }
}
