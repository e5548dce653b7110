//! What is optimised, and in which direction.

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

/// A metric of the entries, and whether more of it is better.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Objective {
    /// Such as `time` or `GFLOP/s`.
    pub name: String,
    /// Whether it is maximised.
    pub higher_is_better: bool,
}

impl Objective {
    /// Milliseconds.
    pub fn time() -> Self {
        Self { name: "time".into(), higher_is_better: false }
    }

    /// With the given direction, or else the one that the name implies.
    pub fn new(name: &str, higher_is_better: Option<bool>) -> Result<Self> {
        let lower = name.to_lowercase();
        let has = |endings: &[&str]| endings.iter().any(|ending| lower.ends_with(ending));
        let implied =
            [(has(&["time", "energy", "cost", "loss"]), false), (has(&["/s", "/w", "/j", "flops", "fitness"]), true)];
        let direction = higher_is_better.or(implied.into_iter().find_map(|(fits, higher)| fits.then_some(higher)));
        let direction = direction.with_context(|| format!("say --maximize or --minimize for the objective {name}"))?;
        Ok(Self { name: name.into(), higher_is_better: direction })
    }

    /// A number that is the lower the better `value` is.
    pub fn cost(&self, value: f64) -> f64 {
        if self.higher_is_better { -value } else { value }
    }

    /// The scale on which the best of these values has a merit of 1.
    pub(crate) fn scale(&self, values: impl IntoIterator<Item = f64>) -> Option<Scale> {
        let mut values = Vec::from_iter(values);
        values.sort_by(|a, b| self.cost(*a).total_cmp(&self.cost(*b)));
        let (best, median) = (*values.first()?, values[values.len() / 2]);
        let unit = if median == best { 1.0 } else { (median - best).abs() };
        Some(Scale {
            best,
            unit: values.iter().any(|value| *value <= 0.0).then_some(unit),
            higher: self.higher_is_better,
        })
    }
}

/// Turns values into merits, which are comparable between GPUs and sizes: the share of the best speed.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Scale {
    pub best: f64,
    /// Values that are not all positive have no ratios. This far from the best, they have merit 1/2.
    pub unit: Option<f64>,
    higher: bool,
}

impl Scale {
    /// Keeps a stray value from upsetting a fit.
    const MERITS: (f64, f64) = (1e-3, 10.0);

    pub fn merit(&self, value: f64) -> f32 {
        let merit = match self.unit {
            Some(unit) => ((value - self.best) / if self.higher { unit } else { -unit }).exp2(),
            None if self.higher => value / self.best,
            None => self.best / value.max(0.0),
        };
        if merit.is_nan() { 1.0 } else { merit.clamp(Self::MERITS.0, Self::MERITS.1) as f32 }
    }

    /// The value that has this merit.
    pub fn value(&self, merit: f64) -> f64 {
        match self.unit {
            Some(unit) => self.best + merit.log2() * if self.higher { unit } else { -unit },
            None if self.higher => self.best * merit,
            None => self.best / merit,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn merits_fall_from_the_best_in_either_direction_and_below_zero() {
        for (name, values) in [("time", [1.0, 2.0, 4.0]), ("GFLOP/s", [8.0, 4.0, 2.0]), ("loss", [-5.0, -2.0, 1.0])] {
            let scale = Objective::new(name, None).unwrap().scale(values).unwrap();
            assert_eq!(values.map(|value| scale.merit(value)), [1.0, 0.5, 0.25]);
            assert_eq!([1.0, 0.5, 0.25].map(|merit| scale.value(merit)), values);
        }
        assert!(Objective::new("clock", None).unwrap_err().to_string().contains("--maximize"));
    }
}
