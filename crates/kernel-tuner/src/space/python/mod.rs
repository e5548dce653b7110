//! Python's expressions, as value lists and restrictions use them.
//!
//! Ruff's parser reads them, and they are evaluated here: no code is run, and nothing outside the
//! expression can be reached. Length, depth, the size of numbers and lists, and work are limited.

mod eval;
mod operators;
mod syntax;
#[cfg(test)]
mod tests;

use std::sync::Arc;

use anyhow::{Context, Result, bail};
use syntax::Node;

use crate::Value;

/// Evaluated once, so it may take as many steps as a long list needs.
const STEPS_ONCE: usize = 1_000_000;
/// Evaluated for each of up to millions of configurations.
const STEPS_OFTEN: usize = 2000;

/// What an expression gives. Tuples and sets are lists too.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Object {
    One(Value),
    List(Arc<[Object]>),
}

impl Object {
    pub fn list_of(values: impl IntoIterator<Item = Value>) -> Self {
        Self::List(values.into_iter().map(Self::One).collect())
    }

    fn is_true(&self) -> bool {
        match self {
            Self::One(Value::Text(text)) => !text.is_empty(),
            Self::One(value) => value.number() != Some(0.0),
            Self::List(items) => !items.is_empty(),
        }
    }
}

/// A parsed expression over parameters and constants.
#[derive(Clone, Debug)]
pub(crate) struct Expression {
    text: String,
    root: Node,
    /// The indices of the parameters that it reads.
    pub parameters: Vec<usize>,
}

/// As a message shows it.
fn quoted(text: &str) -> String {
    const LONGEST: usize = 200;
    let start: String = text.chars().take(LONGEST).collect();
    format!("`{start}{}`", if start.len() < text.len() { "..." } else { "" })
}

impl Expression {
    pub fn parse(text: &str, parameters: &[String], constants: &[(&str, Object)]) -> Result<Self> {
        let text = text.trim();
        let (root, parameters) = syntax::parse(text, parameters, constants).with_context(|| quoted(text))?;
        Ok(Self { text: text.into(), root, parameters })
    }

    pub fn quoted(&self) -> String {
        quoted(&self.text)
    }

    fn evaluate(&self, config: &[Value]) -> Result<Object> {
        let steps = if self.parameters.is_empty() { STEPS_ONCE } else { STEPS_OFTEN };
        eval::evaluate(&self.root, config, steps).with_context(|| self.quoted())
    }

    pub fn holds(&self, config: &[Value]) -> Result<bool> {
        Ok(self.evaluate(config)?.is_true())
    }

    pub fn number(&self, config: &[Value]) -> Result<f64> {
        let number = if let Object::One(value) = self.evaluate(config)? { value.number() } else { None };
        number.with_context(|| format!("{}: it is not a number", self.quoted()))
    }

    /// Cut to a whole number as Python's `int` does, which has to be positive.
    pub fn count(&self, config: &[Value]) -> Result<u64> {
        match self.number(config)? {
            number if number >= 1.0 => Ok(number as u64),
            number => bail!("{}: it is {number}, and has to be at least 1", self.quoted()),
        }
    }

    pub fn values(&self) -> Result<Vec<Value>> {
        let value = |item: &Object| if let Object::One(value) = item { Some(value.clone()) } else { None };
        let values =
            if let Object::List(items) = self.evaluate(&[])? { items.iter().map(value).collect() } else { None };
        values.with_context(|| format!("{}: it is not a list of numbers or strings", self.quoted()))
    }
}
