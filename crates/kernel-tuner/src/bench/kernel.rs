//! How a configuration reaches the kernel of a T1 file, by Kernel Tuner's conventions.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use super::arguments;
use anyhow::{Context, Result, bail, ensure};
use kernelseer_cuda::Source;
use kernelseer_cuda::launch::{Geometry, Variant};
use serde::Deserialize;
use serde_json::Value as Json;

use crate::formats::t1::{constants, source_of};
use crate::space::block_axis;
use crate::space::python::Expression;
use crate::{Problem, Value, describe};

const AXES: [&str; 3] = ["X", "Y", "Z"];
/// Kernel Tuner's block where no parameter gives one.
const USUAL_BLOCK: [&str; 3] = ["256", "1", "1"];
const UNROLL: &str = "loop_unroll_factor";

/// A T1 file's `KernelSpecification`.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(rename_all = "PascalCase", default)]
pub(crate) struct Specification {
    pub kernel_name: String,
    pub problem_size: Option<Json>,
    language: Option<String>,
    kernel_file: PathBuf,
    compiler_options: Vec<String>,
    local_size: HashMap<String, Json>,
    global_size: HashMap<String, Json>,
    global_size_type: Option<String>,
    grid_div_x: Json,
    grid_div_y: Json,
    grid_div_z: Json,
    shared_memory: Option<Json>,
    pub(super) arguments: Vec<arguments::Described>,
    pub(super) reference_arguments: Vec<arguments::Reference>,
}

/// The items of a list, or the one thing that stands in its place.
fn listed(json: &Json) -> Vec<String> {
    match json {
        Json::Null => Vec::new(),
        Json::Array(items) => items.iter().map(source_of).collect(),
        one => vec![source_of(one)],
    }
}

impl Specification {
    fn side(&self, names: &[String], axis: usize) -> Option<String> {
        let named = || names.iter().find(|name| block_axis(name) == Some(axis)).cloned();
        self.local_size.get(AXES[axis]).map(source_of).or_else(named)
    }

    /// The source and the data, as they are found from the T1 file at `problem`.
    pub fn files(&self, problem: &Path) -> impl Iterator<Item = PathBuf> {
        let fills = self.arguments.iter().map(|it| &it.fill).chain(self.reference_arguments.iter().map(|it| &it.fill));
        fills.map(|fill| &fill.data_source).chain([&self.kernel_file]).filter_map(|file| locate(problem, file).ok())
    }

    /// The expression for each side of the thread block.
    pub fn block(&self, names: &[String]) -> [String; 3] {
        [0, 1, 2].map(|axis| self.side(names, axis).unwrap_or(USUAL_BLOCK[axis].into()))
    }

    /// The expressions for an axis's extent, and for what divides it into blocks.
    fn grid(&self, names: &[String], axis: usize) -> (String, Vec<String>) {
        let side = Vec::from_iter(self.side(names, axis));
        let Some(size) = &self.problem_size else {
            let counts_threads = self.global_size_type.as_deref() == Some("OpenCL");
            let extent = self.global_size.get(AXES[axis]).map_or("1".into(), source_of);
            return (extent, if counts_threads { side } else { Vec::new() });
        };
        let divisors = listed([&self.grid_div_x, &self.grid_div_y, &self.grid_div_z][axis]);
        (listed(size).get(axis).cloned().unwrap_or("1".into()), if divisors.is_empty() { side } else { divisors })
    }
}

/// A file that the T1 file names: beside it, in the working folder, or a folder above it.
pub(super) fn locate(problem: &Path, file: &Path) -> Result<PathBuf> {
    let folder = problem.parent().unwrap_or(Path::new(""));
    let mut places = [folder.join(file), file.into(), folder.join("..").join(file)].into_iter();
    places.find(|path| path.is_file()).with_context(|| format!("there is no file {:?} beside it", file))
}

fn is_word(letter: char) -> bool {
    letter.is_ascii_alphanumeric() || letter == '_'
}

/// A parameter's value as the text of a macro. It is refused if it would reach beyond its line.
pub(crate) fn macro_text(name: &str, value: &Value) -> Result<String> {
    let is_identifier = name.chars().all(is_word) && name.starts_with(|first: char| !first.is_ascii_digit());
    ensure!(is_identifier, "the parameter {name:?} cannot be the name of a macro");
    let text = value.in_c();
    let spills = text.contains(char::is_control) || text.contains("/*") || text.trim_end().ends_with('\\');
    ensure!(!spills, "the value {text:?} of {name} does not fit in a line of C");
    Ok(text)
}

/// The source of a problem's kernel, and the expressions for its launch.
pub(crate) struct Kernel {
    names: Vec<String>,
    entry: String,
    source: String,
    block: Vec<Expression>,
    grid: Vec<(Expression, Vec<Expression>)>,
    shared: Expression,
    /// For NVRTC.
    pub options: Vec<String>,
    /// Of the source, its headers and the options.
    pub hash: String,
}

impl Kernel {
    pub fn new(problem: &Problem, include: &[PathBuf]) -> Result<Self> {
        let (specification, names) = (problem.specification(), &problem.space.names);
        if let Some(language) = specification.language.as_ref().filter(|name| !name.eq_ignore_ascii_case("cuda")) {
            bail!("its Language is {language}, and only CUDA kernels can be measured");
        }
        ensure!(!specification.kernel_name.is_empty(), "it has no KernelName");
        let sized = specification.problem_size.is_some() || !specification.global_size.is_empty();
        ensure!(sized, "it has no ProblemSize; give one with --size");
        if let Some(name) = names.iter().find(|name| name.starts_with("nvml_")) {
            bail!("the parameter {name} sets the GPU's clocks or power, which only Kernel Tuner does");
        }
        let file = locate(&problem.path, &specification.kernel_file).context("KernelFile")?;
        // Stored caches have this hash, so the blank before the options has to stay.
        let stated = &specification.compiler_options;
        let kernels = Source::read(&[file], include, &format!(" {stated:?}"))?;
        let (source, mut options) = (kernels.text.as_str(), kernels.include_options.clone());
        // NVRTC always optimises, and refuses nvcc's flag for it.
        options
            .extend(stated.iter().filter(|option| !matches!(option.as_str(), "-O" | "-O1" | "-O2" | "-O3")).cloned());

        let constants = constants(&problem.size);
        let parse = |text: &String| Expression::parse(text, names, &constants);
        let axis = |axis| {
            let (extent, divisors) = specification.grid(names, axis);
            Ok((parse(&extent)?, divisors.iter().map(parse).collect::<Result<_>>()?))
        };
        Ok(Self {
            names: names.clone(),
            entry: specification.kernel_name.clone(),
            source: source.into(),
            block: specification.block(names).iter().map(parse).collect::<Result<_>>().context("LocalSize")?,
            grid: (0..3).map(axis).collect::<Result<_>>().context("the grid")?,
            shared: parse(&specification.shared_memory.as_ref().map_or("0".into(), source_of))
                .context("SharedMemory")?,
            options,
            hash: kernels.hash.clone(),
        })
    }

    fn geometry(&self, config: &[Value]) -> Result<Geometry> {
        let narrow = |count: u64| u32::try_from(count).unwrap_or(u32::MAX);
        let mut geometry = Geometry { grid: [1; 3], block: [1; 3], shared_bytes: self.shared.number(config)? as u32 };
        for (axis, (extent, divisors)) in self.grid.iter().enumerate() {
            let divisor = divisors
                .iter()
                .try_fold(1, |product: u64, it| it.count(config).map(|it| product.saturating_mul(it)))?;
            geometry.grid[axis] = narrow(extent.count(config)?.div_ceil(divisor));
            geometry.block[axis] = narrow(self.block[axis].count(config)?);
        }
        Ok(geometry)
    }

    /// The text with each parameter's name replaced by its value.
    fn substitute(&self, text: &str, config: &[Value]) -> String {
        let replace = |piece: &str| {
            let (word, end) = piece.split_at(piece.find(|letter| !is_word(letter)).unwrap_or(piece.len()));
            self.names.iter().position(|name| name == word).map_or(word.into(), |index| config[index].in_c()) + end
        };
        text.split_inclusive(|letter| !is_word(letter)).map(replace).collect()
    }

    pub fn variant(&self, config: &[Value]) -> Result<Variant> {
        let geometry = self.geometry(config).with_context(|| format!("with {}", describe(&self.names, config)))?;
        let (mut lines, mut unrolled_freely) = (vec!["#define kernel_tuner 1".to_owned()], Vec::new());
        for (what, sizes) in [("grid", geometry.grid), ("block", geometry.block)] {
            let names = ["x", "y", "z"].map(|axis| format!("{what}_size_{axis}"));
            let free = names.iter().zip(sizes).filter(|(name, _)| !self.names.contains(name));
            lines.extend(free.map(|(name, size)| format!("#define {name} {size}")));
        }
        for (name, value) in self.names.iter().zip(config) {
            match self.substitute(&macro_text(name, value)?, config) {
                text if name.contains(UNROLL) && text == "0" => unrolled_freely.push(format!("#pragmaunroll{name}")),
                // A pragma's argument is not expanded.
                text if name.contains(UNROLL) => lines.push(format!("constexpr int {name} = {text};")),
                text => lines.push(format!("#define {name} {text}")),
            }
        }
        let is_dropped = |line: &str| {
            let code = || String::from_iter(line.split('/').next().unwrap_or_default().split_whitespace());
            line.contains(UNROLL) && unrolled_freely.contains(&code())
        };
        lines.extend(self.source.lines().map(|line| if is_dropped(line) { String::new() } else { line.into() }));
        Ok(Variant { source: lines.join("\n") + "\n", entry: self.substitute(&self.entry, config), geometry })
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn variant(specification: Json, config: [i64; 3]) -> Variant {
        let folder = tempfile::tempdir().unwrap();
        std::fs::write(folder.path().join("k.cu"), "  #pragma  unroll loop_unroll_factor_i // why\nbody").unwrap();
        let parameters =
            ["block_size_x", "tile", "loop_unroll_factor_i"].map(|name| json!({"Name": name, "Values": "[1]"}));
        let mut file =
            json!({"ConfigurationSpace": {"TuningParameters": parameters}, "KernelSpecification": specification});
        file["KernelSpecification"]["KernelFile"] = "k.cu".into();
        file["KernelSpecification"]["KernelName"] = "tiled<float, tile>".into();
        let problem = Problem::parse(&file.to_string(), &folder.path().join("t1.json"), None).unwrap();
        Kernel::new(&problem, &[]).unwrap().variant(&config.map(Value::Int)).unwrap()
    }

    #[test]
    fn defines_templates_and_unrolling_follow_kernel_tuner() {
        let sized = json!({"ProblemSize": [1000, "2 * tile"], "GridDivX": ["block_size_x", "tile + 1"], "GlobalSize": {"X": "7"}});
        let Variant { source, entry, geometry } = variant(sized.clone(), [32, 3, 4]);
        assert_eq!((entry.as_str(), geometry.grid, geometry.block), ("tiled<float, 3>", [8, 6, 1], [32, 1, 1]));
        for line in ["kernel_tuner 1", "grid_size_x 8", "block_size_x 32", "block_size_z 1", "tile 3"] {
            assert_eq!(source.matches(&format!("#define {line}\n")).count(), 1, "{source}");
        }
        assert!(source.contains("constexpr int loop_unroll_factor_i = 4;") && source.contains("#pragma"));
        assert!(!variant(sized, [32, 3, 0]).source.contains("unroll"));
    }

    #[test]
    fn without_divisors_the_block_divides_and_without_a_size_the_global_size_counts() {
        assert_eq!(variant(json!({"ProblemSize": 1000}), [32, 3, 0]).geometry.grid, [32, 1, 1]);
        let global =
            |kind| json!({"GlobalSize": {"X": "640"}, "GlobalSizeType": kind, "LocalSize": {"X": "block_size_x * 2"}});
        assert_eq!(variant(global("CUDA"), [32, 3, 0]).geometry.grid, [640, 1, 1]);
        assert_eq!(variant(global("OpenCL"), [32, 3, 0]).geometry.grid, [10, 1, 1]);
    }
}
