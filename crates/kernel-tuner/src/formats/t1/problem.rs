//! A T1 problem description: parameters, restrictions, defaults and size.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use serde::Deserialize;
use serde_json::Value as Json;

use crate::bench::Specification;
use crate::formats::without_nan;
use crate::space::python::{Expression, Object};
use crate::space::{THREAD_LIMIT, block_axis, check_names};
use crate::{Budget, Config, Size, Space, Value};

#[derive(Clone, Debug, Deserialize)]
#[serde(rename_all = "PascalCase")]
struct File {
    configuration_space: ConfigurationSpace,
    #[serde(default)]
    kernel_specification: Specification,
    #[serde(default)]
    budget: Vec<Allowance>,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(rename_all = "PascalCase")]
struct ConfigurationSpace {
    tuning_parameters: Vec<Parameter>,
    #[serde(default)]
    conditions: Vec<Condition>,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Parameter {
    name: String,
    values: Json,
    default: Option<Json>,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Condition {
    expression: String,
}

#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(tag = "Type", content = "BudgetValue")]
enum Allowance {
    TuningDuration(f64),
    ConfigurationCount(f64),
    ConfigurationFraction(f64),
}

impl Parameter {
    fn values(&self, constants: &[(&str, Object)]) -> Result<Vec<Value>> {
        let mut values = match &self.values {
            Json::Array(values) => values.iter().map(Value::from).collect(),
            text => Expression::parse(&source_of(text), &[], constants)?.values()?,
        };
        let mut seen = HashSet::new();
        values.retain(|value| seen.insert(value.clone()));
        ensure!(!values.is_empty(), "the list is empty");
        Ok(values)
    }

    /// The stated default, also if it is written as Python text, or else the first value.
    fn default(&self, values: &[Value]) -> Value {
        let Some(stated) = &self.default else { return values[0].clone() };
        let stated = Value::from(stated.get(0).unwrap_or(stated));
        values
            .iter()
            .find(|value| **value == stated || value.to_string() == stated.to_string())
            .unwrap_or(&stated)
            .clone()
    }
}

/// The expression in a member that holds one as a string, or a plain number.
pub(crate) fn source_of(json: &Json) -> String {
    Value::from(json).to_string()
}

/// A kernel's tuning problem at one size.
#[derive(Clone, Debug)]
pub struct Problem {
    /// The file.
    pub path: PathBuf,
    /// The configurations that obey its restrictions and the thread limit.
    pub space: Space,
    /// Each parameter's default. Together they need not be allowed.
    pub default: Config,
    /// Its size; unknown if that depends on the parameters.
    pub size: Size,
    file: File,
}

impl Problem {
    /// Reads a T1 file. A size replaces its `ProblemSize`.
    pub fn read(path: &Path, size: Option<&Size>) -> Result<Self> {
        Self::parse(&kernelseer_core::files::read_whole(path)?, path, size)
    }

    /// As [`Self::read`], from the file's text.
    pub fn parse(text: &str, path: &Path, size: Option<&Size>) -> Result<Self> {
        let file = serde_json::from_str(&without_nan(text)).context("this is no T1 problem description");
        file.and_then(|file| Self::new(path, file, size)).with_context(|| path.display().to_string())
    }

    /// The same problem at another size.
    pub fn at(&self, size: &Size) -> Result<Self> {
        Self::new(&self.path, self.file.clone(), Some(size)).with_context(|| self.path.display().to_string())
    }

    /// The problem at the first of these sizes, with only what all of them allow.
    pub fn at_all(&self, sizes: &[Size]) -> Result<Self> {
        let mut problem = self.at(sizes.first().unwrap_or(&self.size))?;
        for size in sizes.iter().skip(1) {
            problem.space =
                problem.space.within(&self.at(size)?.space).with_context(|| format!("at the size {size}"))?;
        }
        Ok(problem)
    }

    fn new(path: &Path, mut file: File, size: Option<&Size>) -> Result<Self> {
        let kernel = &mut file.kernel_specification;
        let own = kernel.problem_size.as_ref().map(Size::from_json).unwrap_or_default();
        if let Some(Size(axes)) = size.filter(|size| size.is_known() && **size != own) {
            let ones = std::iter::repeat_n(1, own.0.len().saturating_sub(axes.len()));
            kernel.problem_size = Some(axes.iter().copied().chain(ones).collect());
        }
        let size = kernel.problem_size.as_ref().map(Size::from_json).unwrap_or_default();
        let constants = constants(&size);

        let ConfigurationSpace { tuning_parameters: parameters, conditions } = &file.configuration_space;
        let names = Vec::from_iter(parameters.iter().map(|parameter| parameter.name.clone()));
        check_names(&names)?;
        let values =
            parameters.iter().map(|it| it.values(&constants).with_context(|| format!("the values of {}", it.name)));
        let values = values.collect::<Result<Vec<_>>>()?;
        let default = parameters.iter().zip(&values).map(|(parameter, values)| parameter.default(values)).collect();
        let parse = |text: &str| Expression::parse(text, &names, &constants);
        let restrictions = conditions.iter().map(|condition| parse(&condition.expression).context("the restriction"));
        let mut restrictions = restrictions.collect::<Result<Vec<_>>>()?;

        let thread_limit = |sides: Vec<String>| {
            let side = |side: &String| {
                if side.chars().all(|c| c.is_alphanumeric() || c == '_') { side.clone() } else { format!("({side})") }
            };
            parse(&format!("{} <= {THREAD_LIMIT}", Vec::from_iter(sides.iter().map(side)).join(" * ")))
        };
        // Kernel Tuner does not read LocalSize, so a mistake in it matters only for a launch.
        let by_name = || thread_limit(names.iter().filter(|name| block_axis(name).is_some()).cloned().collect());
        restrictions.extend(thread_limit(file.kernel_specification.block(&names).into()).or_else(|_| by_name()).ok());
        Ok(Self { path: path.into(), space: Space::new(names, values, restrictions), default, size, file })
    }

    /// The kernel's name.
    pub fn kernel(&self) -> &str {
        &self.specification().kernel_name
    }

    pub(crate) fn specification(&self) -> &Specification {
        &self.file.kernel_specification
    }

    /// The T1 file, and those of the files that it names that exist.
    pub fn files(&self) -> Vec<PathBuf> {
        self.specification().files(&self.path).chain([self.path.clone()]).collect()
    }

    /// `ProblemSize` as the file spells it.
    pub fn spelt_size(&self) -> Option<Json> {
        self.specification().problem_size.clone()
    }

    /// The file's own budget, for a space of this many configurations.
    pub fn budget(&self, configurations: f64) -> Option<Budget> {
        Some(match *self.file.budget.first()? {
            Allowance::TuningDuration(seconds) => Budget::Time(Duration::try_from_secs_f64(seconds).ok()?),
            Allowance::ConfigurationCount(count) => Budget::Measurements(count as usize),
            Allowance::ConfigurationFraction(share) => Budget::Measurements((share * configurations).ceil() as usize),
        })
    }
}

/// What an expression may name besides the parameters.
pub(crate) fn constants(size: &Size) -> Vec<(&'static str, Object)> {
    let axes = Object::list_of(size.0.iter().map(|&extent| Value::Int(extent as i64)));
    Vec::from_iter(size.is_known().then_some(("ProblemSize", axes)))
}
