//! What is chosen for one GPU and size, as JSON and the terminal show it.

use serde::Serialize;

use crate::figure::figure;
use crate::model::{Choice, Outside, Prior};
use crate::space::{NamedConfig, Size};

/// A choice that is more likely than this to fail gets a warning. The trees give most configurations near a failure
/// some risk, and a warning for each of those would soon be ignored.
const RISKY: f32 = 0.25;

/// A configuration, and what is expected of it.
#[derive(Debug, Serialize)]
struct Candidate {
    configuration: NamedConfig,
    /// Whether the value is an estimate; else the model holds it, from a run of this GPU and size.
    predicted: bool,
    value: Option<f64>,
    failure_risk: f32,
}

impl Candidate {
    fn cells(&self) -> [String; 3] {
        let kind = if self.predicted { "estimated" } else { "measured" };
        [self.value.map_or("-".into(), figure), kind.into(), self.configuration.to_string()]
    }
}

/// The configuration for one GPU and size.
#[derive(Debug, Serialize)]
pub struct Prediction {
    device: String,
    size: Size,
    #[serde(flatten)]
    best: Candidate,
    outside: Vec<Outside>,
    /// The best and those after it, if a list was asked for.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    top: Vec<Candidate>,
}

impl Prediction {
    /// Of at least one choice for the prior's GPU and size. It lists the `top` first ones.
    pub(crate) fn new(prior: &Prior, choices: &[Choice], top: usize) -> Self {
        let about = prior.about();
        let names = about.parameters.as_slice().into();
        let candidate = |choice: &Choice| Candidate {
            configuration: NamedConfig::with_shared(&names, &choice.config),
            predicted: !choice.is_measured,
            value: choice.value,
            failure_risk: choice.risk,
        };
        Self {
            device: prior.device().into(),
            size: prior.size().clone(),
            best: candidate(&choices[0]),
            outside: Outside::of(&about.runs, prior.device(), prior.size()),
            top: choices.iter().take(top).map(candidate).collect(),
        }
    }

    /// Tells the user what speaks against it.
    pub(crate) fn announce_doubts(&self) {
        let Self { device, size, .. } = self;
        if self.best.failure_risk > RISKY {
            log::warn!("{device}, {size}: configurations like this one have failed; validate it.");
        }
        let marks: Vec<String> = self.outside.iter().map(Outside::to_string).collect();
        if !marks.is_empty() {
            log::info!("{device}, {size}: the model extrapolates to this {}.", marks.join(" and "));
        }
    }

    /// A row for each configuration that it lists, or else for the best.
    pub(crate) fn rows(&self) -> impl Iterator<Item = Vec<String>> {
        let shown = if self.top.is_empty() { std::slice::from_ref(&self.best) } else { &self.top };
        let place = [self.device.clone(), self.size.to_string()];
        shown.iter().map(move |candidate| place.iter().cloned().chain(candidate.cells()).collect())
    }
}
