//! An estimated speed, with how far to trust it.

use serde::Serialize;
use strum::IntoStaticStr;

/// In what way an estimate lies outside the model's data.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, IntoStaticStr)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Outside {
    /// The model has no data of this GPU.
    Device,
    /// It has none of a shape like this.
    Shape,
    /// It has none of a workload like this.
    Workload,
    /// It knows only the autotuner's candidates on this GPU, and this is none.
    Configuration,
}

impl Outside {
    /// As files spell it.
    pub fn name(self) -> &'static str {
        self.into()
    }

    /// What the mark says of an estimate.
    pub fn meaning(self) -> &'static str {
        match self {
            Self::Device => "carried over from another GPU",
            Self::Shape => "no shape like it is in the model's data",
            Self::Workload => "the model's data have no such workload",
            Self::Configuration => "DBCSR's autotuner never tries this configuration, so only the prior speaks for it",
        }
    }
}

/// An estimated speed in GFLOP/s.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Speed {
    /// The estimate.
    pub gflops: f64,
    /// Its lower and upper end, meant to hold nine measurements in ten.
    pub interval: [f64; 2],
    /// Empty if the estimate lies within the model's data.
    pub outside: Vec<Outside>,
}

impl Speed {
    /// Whether the interval holds this speed.
    pub fn covers(&self, gflops: f64) -> bool {
        let [low, high] = self.interval;
        (low..=high).contains(&gflops)
    }

    /// The marks, joined by `+`.
    pub fn marks(&self) -> String {
        let names: Vec<&str> = self.outside.iter().map(|mark| mark.name()).collect();
        names.join("+")
    }

    /// Half the interval's width, on a logarithmic scale.
    pub(crate) fn log_half_width(&self) -> f64 {
        let [_, high] = self.interval;
        (high / self.gflops).ln()
    }
}
