//! What any of the files holds: configurations of one kernel, by GPU and problem size.

use std::collections::HashMap;

use anyhow::{Context, Result, bail, ensure};
use serde_json::{Map, Value as Json};

use crate::space::{order_of, values_in};
use crate::{Config, Objective, Size, Value, same_device};

/// Why a configuration has no value.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Failure {
    /// The compiler refused it.
    Compile,
    /// It did not launch, or it crashed.
    Runtime,
    /// It breaks a limit or a restriction.
    Constraints,
    /// Its output was wrong.
    Correctness,
    /// It did not end.
    Timeout,
}

impl Failure {
    pub(crate) const ALL: [Self; 5] =
        [Self::Compile, Self::Runtime, Self::Constraints, Self::Correctness, Self::Timeout];

    /// As T4 spells it.
    pub fn name(self) -> &'static str {
        ["compile", "runtime", "constraints", "correctness", "timeout"][self as usize]
    }

    /// As a cache spells it. Kernel Tuner has no word for the last two.
    pub(crate) fn class(self) -> &'static str {
        match self {
            Self::Compile => "CompilationFailedConfig",
            Self::Constraints => "InvalidConfig",
            _ => "RuntimeFailedConfig",
        }
    }

    pub(crate) fn from_name(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|failure| failure.name().eq_ignore_ascii_case(name))
    }

    pub(crate) fn from_class(class: &str) -> Option<Self> {
        Self::ALL
            .into_iter()
            .find(|failure| failure.class() == class)
            .or((class == "ErrorConfig").then_some(Self::Runtime))
    }
}

/// One configuration, and what became of it.
#[derive(Clone, Debug, PartialEq)]
pub struct Entry {
    /// Its values.
    pub config: Config,
    /// Why it did not run.
    pub failure: Option<Failure>,
    /// The milliseconds of single runs.
    pub times: Vec<f64>,
    /// Metrics and bookkeeping, under the names that a cache gives them.
    pub fields: Map<String, Json>,
}

impl Entry {
    /// The field that marks a value as an estimate.
    pub(crate) const PREDICTED: &str = "predicted";

    /// A configuration with one value.
    pub fn with_value(config: Config, objective: &Objective, value: f64, predicted: bool) -> Self {
        let mark = predicted.then(|| (Self::PREDICTED.to_owned(), true.into()));
        let fields = [(objective.name.clone(), value.into())].into_iter().chain(mark).collect();
        Self { config, failure: None, times: Vec::new(), fields }
    }

    /// Its value of the objective, if it ran and has one.
    pub fn value(&self, objective: &Objective) -> Option<f64> {
        self.fields.get(&objective.name)?.as_f64().filter(|_| self.failure.is_none())
    }

    /// Whether its value is a model's estimate.
    pub fn is_predicted(&self) -> bool {
        self.fields.get(Self::PREDICTED) == Some(&Json::Bool(true))
    }

    /// What the compiler, the driver or the check said of its failure.
    pub fn detail(&self) -> &str {
        self.fields.get("detail").and_then(Json::as_str).unwrap_or_default()
    }
}

/// The entries of one GPU and problem size.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Run {
    /// The GPU's name, which may be empty.
    pub device: String,
    /// The problem's size.
    pub size: Size,
    /// The size as a cache spells it, which Kernel Tuner compares on resuming.
    pub spelt_size: Option<Json>,
    /// Whether only the best were kept.
    pub winners_only: bool,
    /// The entries.
    pub entries: Vec<Entry>,
}

impl Run {
    /// Whether it is of the same GPU and size.
    pub fn matches(&self, other: &Self) -> bool {
        same_device(&self.device, &other.device) && self.size == other.size
    }

    /// The entries that ran, each with its value, the best first.
    pub fn ranked(&self, objective: &Objective) -> Vec<(&Entry, f64)> {
        let mut ranked = Vec::from_iter(self.entries.iter().filter_map(|entry| Some((entry, entry.value(objective)?))));
        ranked.sort_by(|a, b| objective.cost(a.1).total_cmp(&objective.cost(b.1)));
        ranked
    }
}

/// The runs of one kernel.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Results {
    /// The kernel's name; empty if the file has none.
    pub kernel: String,
    /// Its source, where `store_results` kept it.
    pub source: String,
    /// The parameters.
    pub names: Vec<String>,
    /// The values that each could take; empty if the file does not say.
    pub values: Vec<Vec<Value>>,
    /// The objective that the file names.
    pub objective: Option<String>,
    /// Its direction, where the file has it.
    pub higher_is_better: Option<bool>,
    /// The runs.
    pub runs: Vec<Run>,
}

impl Results {
    /// Of one kernel with these parameters, without a run.
    pub fn new(kernel: &str, names: &[String], objective: &Objective) -> Self {
        let (objective, higher_is_better) = (Some(objective.name.clone()), Some(objective.higher_is_better));
        Self { kernel: kernel.into(), names: names.into(), objective, higher_is_better, ..Self::default() }
    }

    /// All entries.
    pub fn entries(&self) -> impl Iterator<Item = &Entry> {
        self.runs.iter().flat_map(|run| &run.entries)
    }

    /// The values that each parameter could take, or else has.
    pub(crate) fn value_lists(&self) -> Vec<Vec<Value>> {
        match self.values.is_empty() {
            true => values_in(self.names.len(), self.entries().map(|entry| &entry.config)),
            false => self.values.clone(),
        }
    }

    /// Puts the parameters in this order, or says how they differ.
    pub fn reorder(&mut self, names: &[String]) -> Result<()> {
        let order = order_of(&self.names, names)?;
        for entry in self.runs.iter_mut().flat_map(|run| &mut run.entries) {
            entry.config = order.iter().map(|&index| entry.config[index].clone()).collect();
        }
        self.values = order.iter().filter_map(|&index| self.values.get(index).cloned()).collect();
        self.names = names.into();
        Ok(())
    }

    /// Adds a run. It joins one of the same GPU and size, where its entries replace their like.
    pub fn add(&mut self, run: Run) {
        let Some(own) = self.runs.iter_mut().find(|own| own.matches(&run)) else { return self.runs.push(run) };
        own.winners_only &= run.winners_only;
        let places: HashMap<Config, usize> = own.entries.iter().map(|entry| entry.config.clone()).zip(0..).collect();
        for entry in run.entries {
            match places.get(&entry.config) {
                Some(&place) if entry.is_predicted() && !own.entries[place].is_predicted() => {}
                Some(&place) => own.entries[place] = entry,
                None => own.entries.push(entry),
            }
        }
    }

    /// Takes in the results of another file, unless they are of another kernel.
    pub fn join(&mut self, mut other: Self) -> Result<()> {
        if self.kernel.is_empty() {
            self.kernel = other.kernel.clone();
        }
        if !other.kernel.is_empty() && other.kernel != self.kernel {
            bail!(
                "the kernels differ: it has {}, not {}; if they are one, name it with --kernel",
                other.kernel,
                self.kernel
            );
        }
        other.reorder(&self.names)?;
        if self.values != other.values {
            self.values.clear();
        }
        if self.source.is_empty() {
            self.source = other.source;
        }
        other.runs.into_iter().for_each(|run| self.add(run));
        Ok(())
    }

    /// The objective of this name and direction, or else the file's own, or else time.
    pub fn objective(&self, name: Option<&str>, higher_is_better: Option<bool>) -> Result<Objective> {
        let name = name.or(self.objective.as_deref()).unwrap_or("time");
        let stored = self.higher_is_better.filter(|_| self.objective.as_deref() == Some(name));
        let mut ran = self.entries().filter(|entry| entry.failure.is_none()).peekable();
        if let Some(&first) = ran.peek() {
            let metrics =
                Vec::from_iter(first.fields.iter().filter(|(_, value)| value.is_number()).map(|(name, _)| &**name));
            let found = ran.any(|entry| entry.fields.get(name).is_some_and(Json::is_number));
            ensure!(found || !metrics.is_empty(), "no entry has a number for the objective {name}");
            ensure!(found, "no entry has the objective {name}; --objective takes one of {}", metrics.join(", "));
        }
        Objective::new(name, higher_is_better.or(stored))
    }

    /// The run that stands for a GPU and size, as Kernel Launcher finds it: of that GPU if there is
    /// one, and of those the nearest in size.
    pub fn lookup(&self, device: &str, size: &Size, objective: &Objective) -> Result<&Run> {
        let remoteness = |run: &&Run| {
            let gap = (run.size.log_volume().exp() - size.log_volume().exp()).abs();
            (!same_device(&run.device, device), run.size != *size, gap.round() as u128)
        };
        let usable = self.runs.iter().filter(|run| run.entries.iter().any(|entry| entry.value(objective).is_some()));
        usable.min_by_key(remoteness).context("it holds no configuration that ran")
    }
}
