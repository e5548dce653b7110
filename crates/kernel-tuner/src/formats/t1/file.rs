//! A T1 file as it is written, with its expressions not yet evaluated.

use anyhow::{Result, ensure};
use serde::Deserialize;
use serde_json::Value as Json;

use super::specification::{Specification, source_of};
use crate::space::python::{Constant, Expression};
use crate::space::{Value, distinct};

#[derive(Clone, Debug, Deserialize)]
#[serde(rename_all = "PascalCase")]
pub(super) struct File {
    pub configuration_space: ConfigurationSpace,
    #[serde(default)]
    pub kernel_specification: Specification,
    #[serde(default)]
    pub budget: Vec<StatedBudget>,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(rename_all = "PascalCase")]
pub(super) struct ConfigurationSpace {
    pub tuning_parameters: Vec<Parameter>,
    #[serde(default)]
    pub conditions: Vec<Condition>,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(rename_all = "PascalCase")]
pub(super) struct Parameter {
    pub name: String,
    /// A list, or an expression that gives one.
    values: Json,
    default: Option<Json>,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(rename_all = "PascalCase")]
pub(super) struct Condition {
    pub expression: String,
}

#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(tag = "Type", content = "BudgetValue")]
pub(super) enum StatedBudget {
    /// In seconds.
    TuningDuration(f64),
    ConfigurationCount(f64),
    ConfigurationFraction(f64),
}

impl Parameter {
    /// Each once, and at least one.
    pub fn values(&self, constants: &[Constant]) -> Result<Vec<Value>> {
        let values = match &self.values {
            Json::Array(values) => values.iter().map(Value::from).collect(),
            text => Expression::parse(&source_of(text), &[], constants)?.values()?,
        };
        ensure!(!values.is_empty(), "the list is empty");
        Ok(distinct(values))
    }

    /// The stated default, also if it is written as Python text or as a list of one, or else the first value.
    pub fn default(&self, values: &[Value]) -> Value {
        let Some(stated) = &self.default else { return values[0].clone() };
        let stated = Value::from(stated.get(0).unwrap_or(stated));
        let listed = values.iter().find(|value| **value == stated || value.to_string() == stated.to_string());
        listed.cloned().unwrap_or(stated)
    }
}
