//! The kernel's arguments and the checks of its outputs, from a T1 file's `Arguments` and `ReferenceArguments`.

use anyhow::{Context, Result, bail, ensure};
use kernelseer_cuda::launch::{Argument, Check, Contents, Element, Passing, Tolerance};
use serde_json::Value as Json;

use crate::formats::t1::{ArgumentSpecification, Fill, Problem, Reference, locate, source_of};
use crate::space::Value;
use crate::space::python::{Constant, Expression};

/// Random integers stay below this, unless `FillValue` names a bound. It fits every integer type.
const USUAL_BOUND: u64 = 100;
/// The bound of truth values, and the lowest that leaves anything to chance.
const MIN_BOUND: u64 = 2;
/// What `numpy.allclose` adds to Kernel Tuner's `atol`.
const NUMPY_RELATIVE: f64 = 1e-5;

/// A type such as `float4`.
struct VectorType {
    element: Element,
    lanes: u64,
}

impl VectorType {
    fn parse(name: &str) -> Result<Self> {
        for (real, bytes) in [("half", 2), ("float", 4), ("double", 8)] {
            if let Some(lanes @ ("" | "2" | "4" | "8" | "16")) = name.strip_prefix(real) {
                return Ok(Self { element: Element::Real(bytes), lanes: lanes.parse().unwrap_or(1) });
            }
        }
        let bytes = match name.strip_prefix('u').unwrap_or(name) {
            "bool" | "int8" => 1,
            "int16" => 2,
            "int" | "int32" => 4,
            "int64" => 8,
            _ => bail!("the Type {name:?} is not supported; write a structure as a vector of uint8"),
        };
        Ok(Self { element: Element::Integer(bytes), lanes: 1 })
    }
}

fn passing(argument: &ArgumentSpecification) -> Result<Passing> {
    Ok(match (argument.memory_type.as_str(), argument.mem_type.as_str()) {
        ("Scalar", _) => Passing::Value,
        ("Vector", "Constant") => Passing::PointerAndSymbol,
        ("Vector", _) => Passing::Pointer,
        ("Symbol", _) => Passing::Symbol,
        (other, _) => bail!("the MemoryType {other:?} is not supported; Scalar, Vector and Symbol are"),
    })
}

/// Whether the file says that the kernel writes it. `Output` counts before `AccessType`.
fn is_written(argument: &ArgumentSpecification) -> bool {
    match &argument.output {
        Some(mark) => Value::from(mark) != Value::Int(0),
        None => argument.access_type != "ReadOnly",
    }
}

/// The tolerance that a reference states, if it does.
fn stated_tolerance(reference: &Reference) -> Result<Option<Tolerance>> {
    let Some(threshold) = reference.validation_threshold else { return Ok(None) };
    Ok(Some(match reference.validation_method.as_deref() {
        None | Some("SideBySideComparison") => Tolerance::Each { absolute: threshold, relative: 0.0 },
        Some("SideBySideRelativeComparison") => Tolerance::Each { absolute: 0.0, relative: threshold },
        Some("AbsoluteDifference") => Tolerance::Sum(threshold),
        Some(other) => bail!("unknown ValidationMethod {other}"),
    }))
}

/// What all arguments of a problem are read with.
struct Reader<'a> {
    problem: &'a Problem,
    /// As in Kernel Tuner, a parameter's name stands for the list of its values.
    constants: Vec<Constant>,
    /// For outputs whose reference states none.
    usual_tolerance: Tolerance,
}

impl<'a> Reader<'a> {
    fn new(problem: &'a Problem, atol: Option<f64>) -> Self {
        let lists = problem.space.names.iter().zip(&problem.space.values);
        let mut constants: Vec<Constant> = lists.map(|(name, values)| Constant::list(name, values.clone())).collect();
        constants.extend(problem.constants());
        let usual_tolerance = match atol {
            Some(absolute) => Tolerance::Each { absolute, relative: NUMPY_RELATIVE },
            None => Tolerance::Rounding,
        };
        Self { problem, constants, usual_tolerance }
    }

    fn expression(&self, json: &Json) -> Result<Expression> {
        Expression::parse(&source_of(json), &[], &self.constants)
    }

    fn contents(&self, fill: &Fill, seed: u64) -> Result<Contents> {
        let value = fill.fill_value.as_ref().map(|json| self.expression(json)?.number(&[]));
        let value = value.transpose().context("FillValue")?;
        Ok(match fill.fill_type.as_deref() {
            None | Some("Constant") => Contents::Constant(value.context("it has no FillValue")?),
            Some("Random") => {
                let stated_bound = value.map(|bound| bound as u64).filter(|bound| *bound >= MIN_BOUND);
                Contents::Random { seed: fill.random_seed.unwrap_or(seed), bound: stated_bound.unwrap_or(USUAL_BOUND) }
            }
            Some("BinaryRaw") => Contents::File(locate(&self.problem.path, &fill.data_source).context("DataSource")?),
            Some(other) => {
                bail!("the FillType {other} is not supported; write the numbers to a file, and name it as BinaryRaw")
            }
        })
    }

    /// Without a reference, an output is compared with the default configuration's.
    fn check(&self, reference: Option<&Reference>, seed: u64) -> Result<Check> {
        let Some(reference) = reference else { return Ok(Check { expected: None, tolerance: self.usual_tolerance }) };
        let tolerance = stated_tolerance(reference)?.unwrap_or(self.usual_tolerance);
        Ok(Check { expected: Some(self.contents(&reference.fill, seed)?), tolerance })
    }

    /// How many items of its type it has.
    fn length(&self, argument: &ArgumentSpecification, passing: Passing) -> Result<u64> {
        match (&argument.size, passing) {
            (_, Passing::Value) | (None, Passing::Symbol) => Ok(1),
            (Some(size), _) => self.expression(size)?.count(&[]).context("Size"),
            (None, _) => bail!("it has no Size"),
        }
    }

    fn argument(&self, name: &str, stated: &ArgumentSpecification, seed: u64) -> Result<Argument> {
        let VectorType { element, lanes } = VectorType::parse(&stated.type_name)?;
        let passing = passing(stated)?;
        let length = self.length(stated, passing)?.saturating_mul(lanes);

        let references = &self.problem.specification().reference_arguments;
        let reference = references.iter().find(|reference| reference.target_name == name);
        let is_output = passing == Passing::Pointer && (reference.is_some() || is_written(stated));
        let check = if is_output { Some(self.check(reference, seed).context("its reference")?) } else { None };

        let mut contents = self.contents(&stated.fill, seed)?;
        if let Contents::Random { bound, .. } = &mut contents
            && stated.type_name == "bool"
        {
            *bound = MIN_BOUND;
        }
        Ok(Argument { name: name.into(), element, length, passing, contents, check })
    }
}

/// The kernel's arguments. `atol` replaces the usual tolerance, with Kernel Tuner's meaning.
pub(super) fn arguments(problem: &Problem, atol: Option<f64>, seed: u64) -> Result<Vec<Argument>> {
    let reader = Reader::new(problem, atol);
    let specification = problem.specification();
    let mut arguments = Vec::new();
    for (number, stated) in (1..).zip(&specification.arguments) {
        let name = stated.name.clone().unwrap_or(format!("#{number}"));
        let argument = reader.argument(&name, stated, seed.wrapping_add(number));
        arguments.push(argument.with_context(|| format!("argument {name}"))?);
    }

    let outputs: Vec<&Argument> = arguments.iter().filter(|argument| argument.check.is_some()).collect();
    for Reference { target_name, .. } in &specification.reference_arguments {
        let has_target = outputs.iter().any(|output| output.name == *target_name);
        ensure!(has_target, "a reference has the TargetName {target_name:?}, which no Vector argument has");
    }
    ensure!(
        !outputs.is_empty(),
        "no argument is an output, so nothing could be checked; give one the AccessType WriteOnly"
    );
    Ok(arguments)
}
