//! The size of a problem.

use std::fmt;
use std::str::FromStr;

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};
use serde_json::Value as Json;

use super::block::Axis;

/// The extent of a problem along each axis; none if it is unknown. Last axes of 1 change nothing.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Size {
    pub(crate) extents: Vec<u64>,
}

/// A positive whole number, which may be written as a real or as a string.
fn extent(json: &Json) -> Option<u64> {
    let number = json.as_f64().or_else(|| json.as_str()?.parse().ok())?;
    (number >= 1.0 && number.fract() == 0.0).then_some(number as u64)
}

impl Size {
    /// Whether it says anything.
    pub(crate) fn is_known(&self) -> bool {
        !self.extents.is_empty()
    }

    /// Without the last axes of 1, unless that is all.
    pub(crate) fn significant_extents(&self) -> &[u64] {
        let last = self.extents.iter().rposition(|extent| *extent != 1).unwrap_or(0);
        self.extents.get(..=last).unwrap_or_default()
    }

    /// Unknown for expressions and for `"callable"`.
    pub(crate) fn from_json(json: &Json) -> Self {
        let extents = match json {
            Json::String(text) => return text.parse().unwrap_or_default(),
            Json::Array(items) => items.iter().map(extent).collect(),
            _ => extent(json).map(|extent| vec![extent]),
        };
        Self { extents: extents.unwrap_or_default() }
    }

    /// The logarithm of the number of points.
    pub(crate) fn log_volume(&self) -> f64 {
        self.extents.iter().map(|&extent| (extent as f64).ln()).sum()
    }

    fn log_extent(&self, axis: usize) -> f64 {
        self.extents.get(axis).map_or(0.0, |&extent| (extent as f64).ln())
    }

    /// Whether, along each axis, one of the known `others` is no larger and one is no smaller.
    pub(crate) fn lies_among(&self, others: &[&Self]) -> bool {
        let known = others.iter().filter(|other| other.is_known());
        (0..Axis::ALL.len()).all(|axis| {
            let own = self.log_extent(axis);
            let theirs = known.clone().map(|other| other.log_extent(axis));
            theirs.clone().any(|extent| extent <= own) && theirs.clone().any(|extent| extent >= own)
        })
    }

    /// The sum over the axes of the logarithm of the ratio; 0 if either is unknown.
    pub(crate) fn distance(&self, other: &Self) -> f64 {
        if !self.is_known() || !other.is_known() {
            return 0.0;
        }
        let axes = self.extents.len().max(other.extents.len());
        (0..axes).map(|axis| (self.log_extent(axis) - other.log_extent(axis)).abs()).sum()
    }
}

impl<const AXES: usize> From<[u64; AXES]> for Size {
    fn from(extents: [u64; AXES]) -> Self {
        Self { extents: extents.into() }
    }
}

impl PartialEq for Size {
    fn eq(&self, other: &Self) -> bool {
        self.significant_extents() == other.significant_extents()
    }
}

impl FromStr for Size {
    type Err = anyhow::Error;

    fn from_str(text: &str) -> Result<Self> {
        let positive = |text: &str| text.trim().parse().ok().filter(|extent| *extent > 0);
        let extents: Option<Vec<u64>> = text.split(['x', 'X']).map(positive).collect();
        let extents = extents.filter(|extents| extents.len() <= Axis::ALL.len());
        Ok(Self { extents: extents.context("write one to three positive numbers, such as 4096x4096")? })
    }
}

impl fmt::Display for Size {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        if !self.is_known() {
            return f.write_str("unknown");
        }
        let extents: Vec<String> = self.extents.iter().map(u64::to_string).collect();
        f.write_str(&extents.join("x"))
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_size_is_the_same_however_it_is_written() {
        for json in [json!(64), json!([64.0]), json!([64, 1]), json!("64x1x1"), json!(["64"])] {
            assert_eq!(Size::from_json(&json), Size::from([64]));
        }
        assert!(!Size::from_json(&json!("callable")).is_known());
        assert!(!Size::from_json(&json!([64, "n"])).is_known());
    }
}
