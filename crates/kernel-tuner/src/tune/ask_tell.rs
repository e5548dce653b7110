//! The search without the loop, for a harness that measures by itself.
//!
//! A configuration crosses this boundary as the place of each of its values in that parameter's list, so that the
//! harness gets its own objects back.

use std::borrow::Cow;
use std::collections::HashMap;

use anyhow::{Context, Result, ensure};
use kernelseer_core::Shard;
use serde_json::Value as Json;

use super::optimiser::Optimiser;
use crate::model::{Model, Prior};
use crate::results::{Objective, Observation};
use crate::space::python::Expression;
use crate::space::{Candidates, Config, Size, Space, Value, check_names};

/// Which combinations of the values may be measured.
#[derive(Clone, Debug)]
pub enum Allowed {
    /// Those for which all these Python expressions hold.
    Where(Vec<String>),
    /// These configurations, one after the other.
    Listed(Vec<usize>),
}

/// What a harness says of its search.
#[derive(Clone, Debug)]
pub struct Task {
    /// The parameters.
    pub names: Vec<String>,
    /// The values of each.
    pub values: Vec<Vec<Json>>,
    /// The configurations.
    pub allowed: Allowed,
    /// The GPU, which may be empty.
    pub device: String,
    /// The problem's size, which may be unknown.
    pub size: Size,
    /// Whether the values that it is told are maximised.
    pub higher_is_better: bool,
    /// Fixes every random choice.
    pub seed: u64,
}

/// A parameter's values, and the place of each.
struct Values {
    list: Vec<Value>,
    places: HashMap<Value, usize>,
}

impl Values {
    fn new(name: &str, values: &[Json]) -> Result<Self> {
        let list: Vec<Value> = values.iter().map(Value::from).collect();
        ensure!(!list.is_empty(), "the parameter {name} has no value");
        let mut places = HashMap::new();
        for (place, value) in list.iter().enumerate() {
            ensure!(places.insert(value.clone(), place).is_none(), "two values of {name} are both spelt {value}");
        }
        Ok(Self { list, places })
    }
}

fn config_at(places: &[usize], values: &[Values]) -> Result<Config> {
    let value = |(&place, values): (&usize, &Values)| values.list.get(place).cloned();
    let config: Option<Config> = places.iter().zip(values).map(value).collect();
    config.filter(|_| places.len() == values.len()).context("this is no configuration of these parameters")
}

fn candidates(task: &Task, values: &[Values]) -> Result<Candidates> {
    match &task.allowed {
        Allowed::Where(texts) => {
            let parse = |text: &String| Expression::parse(text, &task.names, &[]).context("the restriction");
            Candidates::of(&Space {
                names: task.names.clone(),
                values: values.iter().map(|values| values.list.clone()).collect(),
                restrictions: texts.iter().map(parse).collect::<Result<_>>()?,
            })
        }
        Allowed::Listed(places) => {
            ensure!(!places.is_empty(), "the restrictions allow no configuration");
            let configs = places.chunks(values.len()).map(|places| config_at(places, values)).collect::<Result<_>>()?;
            Ok(Candidates::listed(&task.names, configs))
        }
    }
}

/// Proposes a configuration when it is asked, and learns from what it is told.
pub struct AskTell {
    optimiser: Optimiser<'static>,
    /// Those of each parameter.
    values: Vec<Values>,
}

impl AskTell {
    /// Without a model it starts from nothing.
    pub fn new(task: &Task, model: Option<&Model>) -> Result<Self> {
        check_names(&task.names).context("the search space")?;
        let named = task.names.iter().zip(&task.values);
        let values: Vec<Values> = named.map(|(name, values)| Values::new(name, values)).collect::<Result<_>>()?;
        let candidates = Cow::Owned(candidates(task, &values)?);
        let model = model.map(|model| model.clone().reordered(&task.names)).transpose()?;
        let prior = model.map(|model| Prior::owning(model, &task.device, &task.size));
        if let Some(prior) = &prior {
            prior.announce();
        }
        let objective = Objective { name: String::new(), higher_is_better: task.higher_is_better };
        Ok(Self { optimiser: Optimiser::new(candidates, prior, &objective, Shard::WHOLE, task.seed)?, values })
    }

    /// One that it has neither proposed nor been told of; `None` if there is none. It reckons with those whose outcome
    /// it still awaits.
    pub fn ask(&mut self) -> Result<Option<Vec<usize>>> {
        let places = |config: Config| config.iter().zip(&self.values).map(|(value, all)| all.places[value]).collect();
        Ok(self.optimiser.propose(1)?.pop().map(places))
    }

    /// Takes in the outcome of any configuration. One without a finite value has failed.
    pub fn tell(&mut self, places: &[usize], value: Option<f64>) -> Result<()> {
        let config = config_at(places, &self.values)?;
        self.optimiser.observe(Observation { config, value: value.filter(|value| value.is_finite()) });
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn task(allowed: Allowed) -> Task {
        Task {
            names: vec!["x".into(), "y".into()],
            values: vec![vec![1.into(), 2.into(), 3.into()], vec!["a".into(), "b".into()]],
            allowed,
            device: String::new(),
            size: Size::default(),
            higher_is_better: false,
            seed: 0,
        }
    }

    #[test]
    fn each_allowed_configuration_is_proposed_once_unless_it_was_told() {
        for allowed in [Allowed::Where(vec!["x != 2".into()]), Allowed::Listed(vec![0, 0, 0, 1, 2, 0, 2, 1])] {
            let mut search = AskTell::new(&task(allowed), None).unwrap();
            search.tell(&[2, 0], Some(1.0)).unwrap();
            let mut asked: Vec<Vec<usize>> = std::iter::from_fn(|| search.ask().unwrap()).collect();
            asked.sort();
            assert_eq!(asked, [[0, 0], [0, 1], [2, 1]]);
        }
    }
}
