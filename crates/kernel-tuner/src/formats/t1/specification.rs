//! A T1 file's `KernelSpecification`, and the expressions for a launch that follow from it by Kernel Tuner's rules.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde::Deserialize;
use serde_json::Value as Json;

use crate::space::{Axis, Value};

/// Kernel Tuner's block has so many threads along x, unless something says otherwise.
const USUAL_BLOCK_WIDTH: &str = "256";

/// The expression in a member that holds one as a string, or a plain number.
pub(crate) fn source_of(json: &Json) -> String {
    Value::from(json).to_string()
}

/// The expressions in a list, or the one that stands in its place.
fn sources_of(json: &Json) -> Vec<String> {
    match json {
        Json::Null => Vec::new(),
        Json::Array(items) => items.iter().map(source_of).collect(),
        single => vec![source_of(single)],
    }
}

/// A file that the T1 file at `problem` names: beside it, in the working folder, or a folder above it.
pub(crate) fn locate(problem: &Path, file: &Path) -> Result<PathBuf> {
    let folder = problem.parent().unwrap_or(Path::new(""));
    let places = [folder.join(file), file.into(), folder.join("..").join(file)];
    places.into_iter().find(|path| path.is_file()).with_context(|| format!("there is no file {file:?} beside it"))
}

/// Where the numbers of an argument or of a reference come from.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(rename_all = "PascalCase", default)]
pub(crate) struct Fill {
    pub fill_type: Option<String>,
    pub fill_value: Option<Json>,
    pub data_source: PathBuf,
    pub random_seed: Option<u64>,
}

/// An item of `Arguments`. Its words stay strings until a launch, so that a kernel that cannot be launched here can
/// still be predicted.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(rename_all = "PascalCase", default)]
pub(crate) struct ArgumentSpecification {
    pub name: Option<String>,
    #[serde(rename = "Type")]
    pub type_name: String,
    pub memory_type: String,
    /// Kernel Tuner's own key, beside the schema's `MemoryType`.
    pub mem_type: String,
    pub access_type: String,
    pub size: Option<Json>,
    pub output: Option<Json>,
    #[serde(flatten)]
    pub fill: Fill,
}

/// An item of `ReferenceArguments`: the expected contents of an output.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(rename_all = "PascalCase", default)]
pub(crate) struct Reference {
    pub target_name: String,
    pub validation_method: Option<String>,
    pub validation_threshold: Option<f64>,
    #[serde(flatten)]
    pub fill: Fill,
}

/// How to compile and launch the kernel.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(rename_all = "PascalCase", default)]
pub(crate) struct Specification {
    pub kernel_name: String,
    pub problem_size: Option<Json>,
    pub language: Option<String>,
    pub kernel_file: PathBuf,
    pub compiler_options: Vec<String>,
    local_size: HashMap<String, Json>,
    global_size: HashMap<String, Json>,
    global_size_type: Option<String>,
    grid_div_x: Json,
    grid_div_y: Json,
    grid_div_z: Json,
    pub shared_memory: Option<Json>,
    pub arguments: Vec<ArgumentSpecification>,
    pub reference_arguments: Vec<Reference>,
}

/// The expression that a member such as `LocalSize` has for an axis.
fn along(sizes: &HashMap<String, Json>, axis: Axis) -> Option<String> {
    sizes.get(&axis.to_string().to_uppercase()).map(source_of)
}

impl Specification {
    /// The source and the data, as they are found from the T1 file at `problem`.
    pub(super) fn files(&self, problem: &Path) -> Vec<PathBuf> {
        let mut named: Vec<&PathBuf> = self.arguments.iter().map(|argument| &argument.fill.data_source).collect();
        named.extend(self.reference_arguments.iter().map(|reference| &reference.fill.data_source));
        named.push(&self.kernel_file);
        named.into_iter().filter_map(|file| locate(problem, file).ok()).collect()
    }

    /// Whether it says how large the grid is.
    pub fn has_extent(&self) -> bool {
        self.problem_size.is_some() || !self.global_size.is_empty()
    }

    /// The block's side, if `LocalSize` or one of the parameters `names` gives it.
    fn stated_side(&self, names: &[String], axis: Axis) -> Option<String> {
        along(&self.local_size, axis)
            .or_else(|| names.iter().find(|name| Axis::of_block_side(name) == Some(axis)).cloned())
    }

    /// The expression for the block's side.
    pub fn block_side(&self, names: &[String], axis: Axis) -> String {
        let usual = if axis == Axis::X { USUAL_BLOCK_WIDTH } else { "1" };
        self.stated_side(names, axis).unwrap_or(usual.into())
    }

    /// The expression for what the grid has to cover.
    pub fn extent(&self, axis: Axis) -> String {
        let stated = match &self.problem_size {
            Some(size) => sources_of(size).into_iter().nth(axis as usize),
            None => along(&self.global_size, axis),
        };
        stated.unwrap_or("1".into())
    }

    /// The expressions whose product is the part of that extent that one block covers.
    pub fn grid_divisors(&self, names: &[String], axis: Axis) -> Vec<String> {
        let side = self.stated_side(names, axis).into_iter().collect();
        if self.problem_size.is_none() {
            // OpenCL's global size counts threads, and CUDA's counts blocks.
            return if self.global_size_type.as_deref() == Some("OpenCL") { side } else { Vec::new() };
        }
        let stated = sources_of(match axis {
            Axis::X => &self.grid_div_x,
            Axis::Y => &self.grid_div_y,
            Axis::Z => &self.grid_div_z,
        });
        if stated.is_empty() { side } else { stated }
    }
}
