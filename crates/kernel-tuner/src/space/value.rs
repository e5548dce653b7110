//! The value of a tunable parameter, and how Python, JSON and C spell it.

use std::fmt;
use std::hash::{Hash, Hasher};
use std::sync::Arc;

use anyhow::{Result, ensure};
use serde::{Deserialize, Serialize};
use serde_json::Value as Json;

/// As in Python, `1`, `1.0` and `True` are equal. It displays as Python's `str` gives it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) enum Value {
    Bool(bool),
    Int(i64),
    Float(f64),
    Text(Arc<str>),
    /// The JSON of anything else, which is only a category.
    Other(Arc<str>),
    /// The JSON of a list that stands for a tuple, as do the lists in it. It is equal to that list.
    Tuple(Arc<str>),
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
    pub fn whole(&self) -> Option<i64> {
        match *self {
            Self::Bool(value) => Some(value.into()),
            Self::Int(value) => Some(value),
            _ => None,
        }
    }

    /// A real that is whole, as an integer.
    pub fn as_integer(&self) -> Option<Self> {
        let Self::Float(real) = *self else { return None };
        Some(Self::Int(real as i64)).filter(|integer| integer == self && real.abs() < i64::MAX as f64)
    }

    /// A list, as a tuple.
    pub fn as_tuple(&self) -> Option<Self> {
        let Self::Other(json) = self else { return None };
        json.starts_with('[').then(|| Self::Tuple(json.clone()))
    }

    /// As C reads it in a macro.
    pub fn in_c(&self) -> String {
        if let Self::Bool(value) = self { value.to_string() } else { self.to_string() }
    }

    pub fn json(&self) -> Json {
        match self {
            Self::Bool(value) => (*value).into(),
            Self::Int(value) => (*value).into(),
            Self::Float(value) => (*value).into(),
            Self::Text(text) => (**text).into(),
            Self::Other(json) | Self::Tuple(json) => serde_json::from_str(json).unwrap_or_default(),
        }
    }
}

impl From<&Json> for Value {
    fn from(json: &Json) -> Self {
        let number = json.as_i64().map(Self::Int).or_else(|| json.as_f64().map(Self::Float));
        match json {
            Json::Bool(value) => Self::Bool(*value),
            Json::String(text) => Self::Text(text.as_str().into()),
            _ => number.unwrap_or_else(|| Self::Other(json.to_string().into())),
        }
    }
}

impl PartialEq for Value {
    fn eq(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Int(a), Self::Int(b)) => a == b,
            (Self::Text(a), Self::Text(b)) => a == b,
            (Self::Other(a) | Self::Tuple(a), Self::Other(b) | Self::Tuple(b)) => a == b,
            _ => self.number().is_some() && self.number() == other.number(),
        }
    }
}

impl Eq for Value {}

impl Hash for Value {
    fn hash<H: Hasher>(&self, state: &mut H) {
        match self {
            Self::Text(text) | Self::Other(text) | Self::Tuple(text) => text.hash(state),
            // Adding zero turns -0.0 into 0.0.
            _ => self.number().map(|number| (number + 0.0).to_bits()).hash(state),
        }
    }
}

/// Python's `repr` of what `json.loads` gives, or of the same with tuples for its lists.
fn repr(json: &Json, has_tuples: bool) -> String {
    let repr = |json| repr(json, has_tuples);
    match json {
        Json::Null => "None".into(),
        Json::String(text) => format!("'{text}'"),
        Json::Array(items) => {
            let items: Vec<String> = items.iter().map(repr).collect();
            match &items[..] {
                _ if !has_tuples => format!("[{}]", items.join(", ")),
                [only] => format!("({only},)"),
                _ => format!("({})", items.join(", ")),
            }
        }
        Json::Object(members) => {
            let members: Vec<String> = members.iter().map(|(key, value)| format!("'{key}': {}", repr(value))).collect();
            format!("{{{}}}", members.join(", "))
        }
        Json::Bool(_) | Json::Number(_) => Value::from(json).to_string(),
    }
}

impl fmt::Display for Value {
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
            Self::Other(_) => f.write_str(&repr(&self.json(), false)),
            Self::Tuple(_) => f.write_str(&repr(&self.json(), true)),
        }
    }
}

/// Whether it can be part of a name in C.
pub(crate) fn is_identifier_letter(letter: char) -> bool {
    letter.is_ascii_alphanumeric() || letter == '_'
}

/// A parameter's value as the text of a macro. It is refused if it would reach beyond its line.
pub(crate) fn macro_text(name: &str, value: &Value) -> Result<String> {
    let is_identifier =
        name.chars().all(is_identifier_letter) && name.starts_with(|first: char| !first.is_ascii_digit());
    ensure!(is_identifier, "the parameter {name:?} cannot be the name of a macro");
    let text = value.in_c();
    let spills = text.contains(char::is_control) || text.contains("/*") || text.trim_end().ends_with('\\');
    ensure!(!spills, "the value {text:?} of {name} does not fit in a line of C");
    Ok(text)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn values_are_spelt_as_python_spells_them() {
        let values = json!([true, 2.0, 0.5, 0.0001, 0.00001, 1e16, "a,b", [1, "x", null], {}]);
        let spelt: Vec<String> = values.as_array().unwrap().iter().map(|json| Value::from(json).to_string()).collect();
        assert_eq!(spelt, ["True", "2.0", "0.5", "0.0001", "1e-05", "1e+16", "a,b", "[1, 'x', None]", "{}"]);
    }
}
