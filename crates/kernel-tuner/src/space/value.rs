//! The value of a tunable parameter, and the size of a problem.

use std::fmt::{self, Display};
use std::hash::{Hash, Hasher};
use std::str::FromStr;
use std::sync::Arc;

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};
use serde_json::Value as Json;

/// A value for each parameter, in the order of their names.
pub type Config = Arc<[Value]>;

/// As in Python, `1`, `1.0` and `True` are equal. It displays as Python's `str` gives it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Value {
    /// `True` or `False`.
    Bool(bool),
    /// A whole number.
    Int(i64),
    /// Any other number.
    Float(f64),
    /// A string.
    Text(Arc<str>),
    /// The JSON of anything else, which is only a category.
    Other(Arc<str>),
}

impl Value {
    /// As a number, if it is one.
    pub fn number(&self) -> Option<f64> {
        match *self {
            Self::Float(value) => Some(value),
            _ => self.whole().map(|value| value as f64),
        }
    }

    /// As an integer, if it is one or a truth value.
    pub(crate) fn whole(&self) -> Option<i64> {
        match *self {
            Self::Bool(value) => Some(value.into()),
            Self::Int(value) => Some(value),
            _ => None,
        }
    }

    /// As C reads it in a macro.
    pub(crate) fn in_c(&self) -> String {
        if let Self::Bool(value) = self { value.to_string() } else { self.to_string() }
    }

    /// As JSON.
    pub fn json(&self) -> Json {
        match self {
            Self::Bool(value) => (*value).into(),
            Self::Int(value) => (*value).into(),
            Self::Float(value) => (*value).into(),
            Self::Text(text) => (**text).into(),
            Self::Other(json) => serde_json::from_str(json).unwrap_or_default(),
        }
    }
}

impl From<&Json> for Value {
    fn from(json: &Json) -> Self {
        match json {
            Json::Bool(value) => Self::Bool(*value),
            Json::String(text) => Self::Text(text.as_str().into()),
            _ => (json.as_i64().map(Self::Int))
                .or(json.as_f64().map(Self::Float))
                .unwrap_or_else(|| Self::Other(json.to_string().into())),
        }
    }
}

impl PartialEq for Value {
    fn eq(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Int(a), Self::Int(b)) => a == b,
            (Self::Text(a), Self::Text(b)) | (Self::Other(a), Self::Other(b)) => a == b,
            _ => self.number().is_some() && self.number() == other.number(),
        }
    }
}

impl Eq for Value {}

impl Hash for Value {
    fn hash<H: Hasher>(&self, state: &mut H) {
        match self {
            Self::Text(text) | Self::Other(text) => text.hash(state),
            // Adding zero turns -0.0 into 0.0.
            _ => self.number().map(|number| (number + 0.0).to_bits()).hash(state),
        }
    }
}

/// Python's `repr` of what `json.loads` gives.
fn repr(json: &Json) -> String {
    let quoted = |text: &str| format!("'{text}'");
    match json {
        Json::Null => "None".into(),
        Json::String(text) => quoted(text),
        Json::Array(items) => format!("[{}]", Vec::from_iter(items.iter().map(repr)).join(", ")),
        Json::Object(items) => {
            let items = items.iter().map(|(key, value)| format!("{}: {}", quoted(key), repr(value)));
            format!("{{{}}}", Vec::from_iter(items).join(", "))
        }
        _ => Value::from(json).to_string(),
    }
}

impl Display for Value {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Bool(value) => f.write_str(if *value { "True" } else { "False" }),
            Self::Int(value) => write!(f, "{value}"),
            // Rust turns to an exponent where Python does, but writes it without a sign and padding.
            Self::Float(value) => match format!("{value:?}").split_once('e') {
                Some((digits, exponent)) => write!(f, "{digits}e{:+03}", exponent.parse().unwrap_or(0)),
                None => write!(f, "{value:?}"),
            },
            Self::Text(text) => f.write_str(text),
            Self::Other(_) => f.write_str(&repr(&self.json())),
        }
    }
}

/// Such as `block_size_x=32, tile=2`.
pub fn describe(names: &[String], config: &[Value]) -> String {
    Vec::from_iter(names.iter().zip(config).map(|(name, value)| format!("{name}={value}"))).join(", ")
}

/// A configuration as a JSON object.
pub fn object(names: &[String], config: &[Value]) -> serde_json::Map<String, Json> {
    names.iter().cloned().zip(config.iter().map(Value::json)).collect()
}

/// The extent of a problem along each axis; none if it is unknown. Last axes of 1 change nothing.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Size(pub Vec<u64>);

impl Size {
    /// Whether it says anything.
    pub fn is_known(&self) -> bool {
        !self.0.is_empty()
    }

    /// Unknown for expressions and for `"callable"`.
    pub(crate) fn from_json(json: &Json) -> Self {
        let axis = |json: &Json| {
            let number = json.as_f64().or_else(|| json.as_str()?.parse().ok());
            number.filter(|extent| *extent >= 1.0 && extent.fract() == 0.0).map(|extent| extent as u64)
        };
        let axes = match json {
            Json::Array(axes) => axes.iter().map(axis).collect(),
            Json::String(text) => text.parse().ok().map(|size: Self| size.0),
            _ => axis(json).map(|extent| vec![extent]),
        };
        Self(axes.unwrap_or_default())
    }

    /// The logarithm of the number of points.
    pub(crate) fn log_volume(&self) -> f64 {
        self.0.iter().map(|&extent| (extent as f64).ln()).sum()
    }

    /// The sum over the axes of the logarithm of the ratio; 0 if either is unknown.
    pub(crate) fn distance(&self, other: &Self) -> f64 {
        let log = |size: &Self, axis: usize| size.0.get(axis).map_or(0.0, |&extent| (extent as f64).ln());
        let axes = if self.is_known() && other.is_known() { self.0.len().max(other.0.len()) } else { 0 };
        (0..axes).map(|axis| (log(self, axis) - log(other, axis)).abs()).sum()
    }
}

impl PartialEq for Size {
    fn eq(&self, other: &Self) -> bool {
        self.is_known() == other.is_known() && self.distance(other) == 0.0
    }
}

impl FromStr for Size {
    type Err = anyhow::Error;

    fn from_str(text: &str) -> Result<Self> {
        let axes = text.split(['x', 'X']).map(|axis| axis.trim().parse().ok().filter(|extent| *extent > 0));
        let axes = axes.collect::<Option<Vec<u64>>>().filter(|axes| axes.len() <= 3);
        axes.map(Self).context("write one to three positive numbers, such as 4096x4096")
    }
}

impl Display for Size {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let axes = Vec::from_iter(self.0.iter().map(u64::to_string));
        f.write_str(&if self.is_known() { axes.join("x") } else { "unknown".into() })
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn values_are_spelt_as_python_spells_them() {
        let spelt = json!([true, 2.0, 0.5, 0.0001, 0.00001, 1e16, "a,b", [1, "x", null], {}]);
        let spelt = Vec::from_iter(spelt.as_array().unwrap().iter().map(|json| Value::from(json).to_string()));
        assert_eq!(spelt, ["True", "2.0", "0.5", "0.0001", "1e-05", "1e+16", "a,b", "[1, 'x', None]", "{}"]);
    }

    #[test]
    fn a_size_is_the_same_however_it_is_written() {
        for json in [json!(64), json!([64.0]), json!([64, 1]), json!("64x1x1"), json!(["64"])] {
            assert_eq!(Size::from_json(&json), Size(vec![64]));
        }
        assert!(!Size::from_json(&json!("callable")).is_known() && !Size::from_json(&json!([64, "n"])).is_known());
    }
}
