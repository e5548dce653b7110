//! A configuration, and how messages and JSON show it.

use std::collections::HashSet;
use std::fmt;
use std::hash::Hash;
use std::sync::Arc;

use serde::{Deserialize, Deserializer, Serialize, Serializer};
use serde_json::{Map, Value as Json};

use super::value::Value;

/// A value for each parameter, in the order of their names.
pub(crate) type Config = Arc<[Value]>;

/// Each configuration or value once, where it first stands.
pub(crate) fn distinct<T: Clone + Eq + Hash>(mut items: Vec<T>) -> Vec<T> {
    let mut seen = HashSet::new();
    items.retain(|item| seen.insert(item.clone()));
    items
}

/// Such as `block_size_x=32, tile=2`.
pub(crate) fn describe(names: &[String], config: &[Value]) -> String {
    let settings: Vec<String> = names.iter().zip(config).map(|(name, value)| format!("{name}={value}")).collect();
    settings.join(", ")
}

/// A configuration as a JSON object.
pub(crate) fn object(names: &[String], config: &[Value]) -> Map<String, Json> {
    names.iter().cloned().zip(config.iter().map(Value::json)).collect()
}

/// A configuration in a summary. It displays as [`describe`] and serialises as [`object`] gives it.
#[derive(Clone, Debug)]
pub(crate) struct NamedConfig {
    names: Arc<[String]>,
    config: Config,
}

impl NamedConfig {
    pub fn new(names: &[String], config: &Config) -> Self {
        Self::with_shared(&names.into(), config)
    }

    /// For one of very many.
    pub fn with_shared(names: &Arc<[String]>, config: &Config) -> Self {
        Self { names: names.clone(), config: config.clone() }
    }

    pub fn values(&self) -> &[Value] {
        &self.config
    }
}

impl fmt::Display for NamedConfig {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&describe(&self.names, &self.config))
    }
}

impl<'de> Deserialize<'de> for NamedConfig {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let object = Map::deserialize(deserializer)?;
        Ok(Self { names: object.keys().cloned().collect(), config: object.values().map(Value::from).collect() })
    }
}

impl Serialize for NamedConfig {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        object(&self.names, &self.config).serialize(serializer)
    }
}
