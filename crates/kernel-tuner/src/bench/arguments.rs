//! A T1 file's `Arguments` and `ReferenceArguments`.

use std::path::PathBuf;

use anyhow::{Context, Result, bail, ensure};
use kernelseer_cuda::launch::{Argument, Check, Contents, Element, Passing, Tolerance};
use serde::Deserialize;
use serde_json::Value as Json;

use super::kernel::locate;
use crate::formats::t1::{constants, source_of};
use crate::space::python::{Expression, Object};
use crate::{Problem, Value};

/// Random integers stay below this, unless `FillValue` names a bound.
const USUAL_BOUND: u64 = 100;
/// What `numpy.allclose` adds to Kernel Tuner's `atol`.
const NUMPY_RELATIVE: f64 = 1e-5;

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(rename_all = "PascalCase", default)]
pub(super) struct Fill {
    fill_type: Option<String>,
    fill_value: Option<Json>,
    pub data_source: PathBuf,
    random_seed: Option<u64>,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(rename_all = "PascalCase", default)]
pub(super) struct Described {
    name: Option<String>,
    r#type: String,
    memory_type: String,
    mem_type: String,
    access_type: String,
    size: Option<Json>,
    output: Option<Json>,
    #[serde(flatten)]
    pub fill: Fill,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(rename_all = "PascalCase", default)]
pub(super) struct Reference {
    target_name: String,
    validation_method: Option<String>,
    validation_threshold: Option<f64>,
    #[serde(flatten)]
    pub fill: Fill,
}

/// The type of the numbers in a type such as `float4`, and how many it has.
fn element(name: &str) -> Result<(Element, u64)> {
    for (real, bytes) in [("half", 2), ("float", 4), ("double", 8)] {
        if let Some(lanes @ ("" | "2" | "4" | "8" | "16")) = name.strip_prefix(real) {
            return Ok((Element::Real(bytes), lanes.parse().unwrap_or(1)));
        }
    }
    let bytes = match name.strip_prefix('u').unwrap_or(name) {
        "bool" | "int8" => 1,
        "int16" => 2,
        "int" | "int32" => 4,
        "int64" => 8,
        _ => bail!("the Type {name:?} is not supported; write a structure as a vector of uint8"),
    };
    Ok((Element::Integer(bytes), 1))
}

struct Reader<'a> {
    problem: &'a Problem,
    /// As in Kernel Tuner, a parameter's name stands for the list of its values.
    constants: Vec<(&'a str, Object)>,
    atol: Option<f64>,
}

impl Reader<'_> {
    fn expression(&self, json: &Json) -> Result<Expression> {
        Expression::parse(&source_of(json), &[], &self.constants)
    }

    fn contents(&self, fill: &Fill, seed: u64, is_bool: bool) -> Result<Contents> {
        let value =
            fill.fill_value.as_ref().map(|json| self.expression(json)?.number(&[])).transpose().context("FillValue")?;
        Ok(match fill.fill_type.as_deref().unwrap_or("Constant") {
            "Constant" => Contents::Constant(value.context("it has no FillValue")?),
            "Random" => {
                let bound = value.filter(|bound| *bound >= 2.0).map_or(USUAL_BOUND, |bound| bound as u64);
                Contents::Random { seed: fill.random_seed.unwrap_or(seed), bound: if is_bool { 2 } else { bound } }
            }
            "BinaryRaw" => Contents::File(locate(&self.problem.path, &fill.data_source).context("DataSource")?),
            other => {
                bail!("the FillType {other} is not supported; write the numbers to a file, and name it as BinaryRaw")
            }
        })
    }

    fn check(&self, reference: Option<&Reference>, seed: u64) -> Result<Check> {
        let usual =
            self.atol.map_or(Tolerance::Rounding, |absolute| Tolerance::Each { absolute, relative: NUMPY_RELATIVE });
        let Some(reference) = reference else { return Ok(Check { expected: None, tolerance: usual }) };
        let tolerance = match (reference.validation_method.as_deref(), reference.validation_threshold) {
            (_, None) => usual,
            (None | Some("SideBySideComparison"), Some(absolute)) => Tolerance::Each { absolute, relative: 0.0 },
            (Some("SideBySideRelativeComparison"), Some(relative)) => Tolerance::Each { absolute: 0.0, relative },
            (Some("AbsoluteDifference"), Some(sum)) => Tolerance::Sum(sum),
            (Some(other), _) => bail!("unknown ValidationMethod {other}"),
        };
        Ok(Check { expected: Some(self.contents(&reference.fill, seed, false)?), tolerance })
    }

    fn argument(&self, name: &str, described: &Described, seed: u64) -> Result<Argument> {
        let (element, lanes) = element(&described.r#type)?;
        let passing = match (described.memory_type.as_str(), described.mem_type.as_str()) {
            ("Scalar", _) => Passing::Value,
            ("Vector", "Constant") => Passing::PointerAndSymbol,
            ("Vector", _) => Passing::Pointer,
            ("Symbol", _) => Passing::Symbol,
            (other, _) => bail!("the MemoryType {other:?} is not supported; Scalar, Vector and Symbol are"),
        };
        let length = match (&described.size, passing) {
            (_, Passing::Value) | (None, Passing::Symbol) => 1,
            (size, _) => self.expression(size.as_ref().context("it has no Size")?)?.count(&[]).context("Size")?,
        };
        let reference = self.problem.specification().reference_arguments.iter().find(|it| it.target_name == name);
        let marked = described.output.as_ref().map(|mark| Value::from(mark) != Value::Int(0));
        let is_output = passing == Passing::Pointer
            && (reference.is_some() || marked.unwrap_or(described.access_type != "ReadOnly"));
        let check = is_output.then(|| self.check(reference, seed).context("its reference")).transpose()?;
        let contents = self.contents(&described.fill, seed, described.r#type == "bool")?;
        Ok(Argument { name: name.into(), element, length: length.saturating_mul(lanes), passing, contents, check })
    }
}

/// The kernel's arguments. `atol` replaces the usual tolerance, with Kernel Tuner's meaning.
pub(crate) fn arguments(problem: &Problem, atol: Option<f64>, seed: u64) -> Result<Vec<Argument>> {
    let lists = problem.space.names.iter().zip(&problem.space.values);
    let lists = lists.map(|(name, values)| (name.as_str(), Object::list_of(values.iter().cloned())));
    let reader = Reader { problem, constants: lists.chain(constants(&problem.size)).collect(), atol };
    let (specification, mut arguments) = (problem.specification(), Vec::new());
    for (number, described) in (1..).zip(&specification.arguments) {
        let name = described.name.clone().unwrap_or(format!("#{number}"));
        let argument = reader.argument(&name, described, seed.wrapping_add(number));
        arguments.push(argument.with_context(|| format!("argument {name}"))?);
    }
    let mut outputs = arguments.iter().filter(|argument| argument.check.is_some());
    for Reference { target_name, .. } in &specification.reference_arguments {
        let found = outputs.clone().any(|output| output.name == *target_name);
        ensure!(found, "a reference has the TargetName {target_name:?}, which no Vector argument has");
    }
    ensure!(
        outputs.next().is_some(),
        "no argument is an output, so nothing could be checked; give one the AccessType WriteOnly"
    );
    Ok(arguments)
}
