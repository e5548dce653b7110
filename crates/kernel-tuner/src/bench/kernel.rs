//! How a configuration reaches the kernel of a T1 file, by Kernel Tuner's conventions.

use std::path::PathBuf;

use anyhow::{Context, Result, bail, ensure};
use kernelseer_cuda::Source;
use kernelseer_cuda::launch::{Geometry, Variant};

use crate::formats::t1::{Problem, locate, source_of};
use crate::space::python::Expression;
use crate::space::{Axis, Value, describe, is_identifier_letter, macro_text};

/// A parameter with this in its name is the argument of a `#pragma unroll`.
const UNROLL: &str = "loop_unroll_factor";
/// NVRTC always optimises, and refuses nvcc's flags for it.
const OPTIMISATION_FLAGS: [&str; 4] = ["-O", "-O1", "-O2", "-O3"];

/// Refuses a problem that cannot be measured here.
fn check_measurable(problem: &Problem) -> Result<()> {
    let specification = problem.specification();
    if let Some(language) = specification.language.as_ref().filter(|name| !name.eq_ignore_ascii_case("cuda")) {
        bail!("its Language is {language}, and only CUDA kernels can be measured");
    }
    ensure!(!specification.kernel_name.is_empty(), "it has no KernelName");
    ensure!(specification.has_extent(), "it has no ProblemSize; give one with --size");
    if let Some(name) = problem.space.names.iter().find(|name| name.starts_with("nvml_")) {
        bail!("the parameter {name} sets the GPU's clocks or power, which only Kernel Tuner does");
    }
    Ok(())
}

/// The grid along one axis.
struct GridAxis {
    extent: Expression,
    /// A block covers their product.
    divisors: Vec<Expression>,
}

impl GridAxis {
    fn blocks(&self, config: &[Value]) -> Result<u64> {
        let mut per_block: u64 = 1;
        for divisor in &self.divisors {
            per_block = per_block.saturating_mul(divisor.count(config)?);
        }
        Ok(self.extent.count(config)?.div_ceil(per_block))
    }
}

/// The expressions for the shape of a launch. The lists have one item for each axis.
struct Launch {
    block: Vec<Expression>,
    grid: Vec<GridAxis>,
    shared_bytes: Expression,
}

impl Launch {
    fn new(problem: &Problem) -> Result<Self> {
        let specification = problem.specification();
        let names = &problem.space.names;
        let constants = problem.constants();
        let parse = |text: String| Expression::parse(&text, names, &constants);
        let block_side = |axis| parse(specification.block_side(names, axis));
        let grid_axis = |axis| {
            let extent = parse(specification.extent(axis))?;
            let divisors = specification.grid_divisors(names, axis).into_iter().map(parse).collect::<Result<_>>()?;
            Ok(GridAxis { extent, divisors })
        };
        let shared_bytes = specification.shared_memory.as_ref().map_or("0".into(), source_of);
        Ok(Self {
            block: Axis::ALL.into_iter().map(block_side).collect::<Result<_>>().context("LocalSize")?,
            grid: Axis::ALL.into_iter().map(grid_axis).collect::<Result<_>>().context("the grid")?,
            shared_bytes: parse(shared_bytes).context("SharedMemory")?,
        })
    }

    fn geometry(&self, config: &[Value]) -> Result<Geometry> {
        // What is too large for the type is left for the driver to refuse.
        let narrow = |count: u64| u32::try_from(count).unwrap_or(u32::MAX);
        let shared_bytes = self.shared_bytes.number(config)? as u32;
        let mut geometry = Geometry { grid: [1; 3], block: [1; 3], shared_bytes };
        for (axis, (grid, side)) in self.grid.iter().zip(&self.block).enumerate() {
            geometry.grid[axis] = narrow(grid.blocks(config)?);
            geometry.block[axis] = narrow(side.count(config)?);
        }
        Ok(geometry)
    }
}

/// Whether a line is the `#pragma unroll` of one of these parameters, whatever its blanks and its comment.
fn is_pragma_of(line: &str, parameters: &[&str]) -> bool {
    if !line.contains(UNROLL) {
        return false;
    }
    let code: String = line.split('/').next().unwrap_or_default().split_whitespace().collect();
    code.strip_prefix("#pragmaunroll").is_some_and(|argument| parameters.contains(&argument))
}

/// The source of a problem's kernel, and the expressions for its launch.
pub(super) struct Kernel {
    names: Vec<String>,
    /// Its C++ name, in which parameters may stand for template arguments.
    name: String,
    source: String,
    launch: Launch,
    /// For NVRTC.
    pub options: Vec<String>,
    /// Of the source, its headers and the options.
    pub hash: String,
}

impl Kernel {
    pub fn new(problem: &Problem, include: &[PathBuf]) -> Result<Self> {
        check_measurable(problem)?;
        let specification = problem.specification();
        let file = locate(&problem.path, &specification.kernel_file).context("KernelFile")?;
        let stated_options = &specification.compiler_options;
        // Stored caches have this hash, so the blank before the options has to stay.
        let source = Source::read(&[file], include, &format!(" {stated_options:?}"))?;
        let mut options = source.include_options;
        options.extend(stated_options.iter().filter(|option| !OPTIMISATION_FLAGS.contains(&option.as_str())).cloned());
        Ok(Self {
            names: problem.space.names.clone(),
            name: specification.kernel_name.clone(),
            source: source.text,
            launch: Launch::new(problem)?,
            options,
            hash: source.hash,
        })
    }

    /// The text with each parameter's name replaced by its value.
    fn substitute(&self, text: &str, config: &[Value]) -> String {
        let is_separator = |letter| !is_identifier_letter(letter);
        let mut substituted = String::new();
        for piece in text.split_inclusive(is_separator) {
            let (word, separator) = piece.split_at(piece.find(is_separator).unwrap_or(piece.len()));
            match self.names.iter().position(|name| name == word) {
                Some(parameter) => substituted += &config[parameter].in_c(),
                None => substituted += word,
            }
            substituted += separator;
        }
        substituted
    }

    /// The macros for the sizes of the grid and of the block, except those that are parameters.
    fn geometry_macros(&self, geometry: Geometry) -> Vec<String> {
        let mut lines = Vec::new();
        for (what, sizes) in [("grid", geometry.grid), ("block", geometry.block)] {
            for (axis, size) in Axis::ALL.into_iter().zip(sizes) {
                let name = format!("{what}_size_{axis}");
                if !self.names.contains(&name) {
                    lines.push(format!("#define {name} {size}"));
                }
            }
        }
        lines
    }

    /// What is compiled and launched for a configuration.
    pub fn variant(&self, config: &[Value]) -> Result<Variant> {
        let geometry =
            self.launch.geometry(config).with_context(|| format!("with {}", describe(&self.names, config)))?;
        let mut lines = vec!["#define kernel_tuner 1".to_owned()];
        lines.extend(self.geometry_macros(geometry));
        let mut left_to_compiler = Vec::new();
        for (name, value) in self.names.iter().zip(config) {
            let text = self.substitute(&macro_text(name, value)?, config);
            if !name.contains(UNROLL) {
                lines.push(format!("#define {name} {text}"));
            } else if text == "0" {
                left_to_compiler.push(name.as_str());
            } else {
                // A pragma's argument is not expanded.
                lines.push(format!("constexpr int {name} = {text};"));
            }
        }
        for line in self.source.lines() {
            lines.push(if is_pragma_of(line, &left_to_compiler) { String::new() } else { line.into() });
        }
        Ok(Variant { source: lines.join("\n") + "\n", entry: self.substitute(&self.name, config), geometry })
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value as Json, json};

    use super::*;
    use crate::testing::{Folder, config};

    /// The values are those of `block_size_x`, `tile` and `loop_unroll_factor_i`.
    fn variant(mut specification: Json, values: [i64; 3]) -> Variant {
        let folder = Folder::new();
        std::fs::write(folder.path("k.cu"), "  #pragma  unroll loop_unroll_factor_i // why\nbody").unwrap();
        specification["KernelFile"] = "k.cu".into();
        specification["KernelName"] = "tiled<float, tile>".into();
        let parameters =
            ["block_size_x", "tile", "loop_unroll_factor_i"].map(|name| json!({"Name": name, "Values": "[1]"}));
        let file =
            json!({"ConfigurationSpace": {"TuningParameters": parameters}, "KernelSpecification": specification});
        let problem = Problem::parse(&file.to_string(), &folder.path("t1.json"), None).unwrap();
        Kernel::new(&problem, &[]).unwrap().variant(&config(&values)).unwrap()
    }

    #[test]
    fn defines_templates_and_unrolling_follow_kernel_tuner() {
        let sized = json!({
            "ProblemSize": [1000, "2 * tile"],
            "GridDivX": ["block_size_x", "tile + 1"],
            "GlobalSize": {"X": "7"},
        });
        let Variant { source, entry, geometry } = variant(sized.clone(), [32, 3, 4]);
        assert_eq!(entry, "tiled<float, 3>");
        assert_eq!((geometry.grid, geometry.block), ([8, 6, 1], [32, 1, 1]));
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
