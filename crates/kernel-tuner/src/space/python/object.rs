//! What an expression gives, and the constants that it may name.

use std::sync::Arc;

use anyhow::{Context, Result, bail};

use crate::space::value::Value;

/// Tuples and sets are lists too.
#[derive(Clone, Debug, PartialEq)]
pub(super) enum Object {
    Scalar(Value),
    List(Arc<[Object]>),
}

impl Object {
    pub fn list_of(values: impl IntoIterator<Item = Value>) -> Self {
        Self::List(values.into_iter().map(Self::Scalar).collect())
    }

    /// Python's `bool`.
    pub fn is_true(&self) -> bool {
        match self {
            Self::Scalar(Value::Text(text)) => !text.is_empty(),
            Self::Scalar(value) => value.number() != Some(0.0),
            Self::List(items) => !items.is_empty(),
        }
    }

    pub fn scalar(&self) -> Option<&Value> {
        if let Self::Scalar(value) = self { Some(value) } else { None }
    }

    /// Where only a list will do.
    pub fn items(&self) -> Result<&[Object]> {
        if let Self::List(items) = self { Ok(items) } else { bail!("a list is needed in place of a single value") }
    }

    /// Where only a whole number will do.
    pub fn whole(&self) -> Result<i64> {
        self.scalar().and_then(Value::whole).context("a whole number is needed")
    }
}

/// A name that is no parameter.
pub(crate) struct Constant {
    pub(super) name: String,
    pub(super) value: Object,
}

impl Constant {
    pub fn list(name: &str, values: impl IntoIterator<Item = Value>) -> Self {
        Self { name: name.into(), value: Object::list_of(values) }
    }
}
