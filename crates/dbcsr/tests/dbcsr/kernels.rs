//! The built-in kernels give the right products for random legal configurations, and touch nothing outside their
//! blocks: emulated on a CPU, and under `compute-sanitizer` on a GPU. `tests/kernels/` has the programs.

use std::path::PathBuf;
use std::process::Command;

use kernelseer_dbcsr::kernel::{self, Algorithm, Config, Device, Scope, Shape, Space};
use rand::seq::IndexedRandom;
use tempfile::TempDir;

/// Of the emulation, which takes a microsecond for each lane's share of an instruction.
const MOST_EMULATED_MULTIPLICATIONS: u32 = 3_000_000;

/// So many of each algorithm, for shapes from the least to the largest.
fn random_kernels(
    algorithms: &[Algorithm],
    count: usize,
    is_wanted: fn(Shape, &Config) -> bool,
) -> Vec<(Shape, Config)> {
    let device = &Device::named("H100").unwrap().limits;
    let mut random = kernel::random(5, 0);
    let mut kernels = Vec::new();
    for &algorithm in algorithms {
        let draws = std::iter::repeat_with(|| {
            let [m, n, k] = [(); 3].map(|()| *[1, 2, 3, 5, 8, 13, 16, 23, 26, 32, 45, 80].choose(&mut random).unwrap());
            let shape = Shape { m, n, k };
            (shape, Scope::TensorCores.sample(&Space { shape, device }, &mut random))
        });
        kernels.extend(
            draws.filter(|(shape, config)| config.algorithm == algorithm && is_wanted(*shape, config)).take(count),
        );
    }
    kernels
}

/// Legal, but never searched: tiles larger than the matrix, slabs larger than it, and groups that do not divide evenly.
fn oversized_kernels() -> Vec<(Shape, Config)> {
    let configs = [
        "largeDB2 tile_m=6 tile_n=5 w=5 v=9 threads=64 grouping=30 minblocks=1",
        "medium tile_m=6 tile_n=5 threads=64 grouping=30 minblocks=1",
        "mmaDirect tile_m=3 tile_n=2 w=20 v=3 threads=96 grouping=100 minblocks=1",
        "mmaStrips tile_m=2 tile_n=3 w=4 v=32 threads=128 grouping=5 minblocks=1",
        "mmaSlabs tile_m=3 tile_n=2 w=12 v=7 threads=32 grouping=3 minblocks=1",
    ];
    configs.map(|config| (Shape { m: 4, n: 3, k: 7 }, config.parse().unwrap())).into()
}

/// The C++ statement that runs a kernel, and prints its name and a 0 if it was right.
fn call((Shape { m, n, k }, config): &(Shape, Config)) -> String {
    let parameters: String = config.parameters().map(|(_, value)| format!(",{value}")).collect();
    let name = format!("smm_{}<{m},{n},{k}{parameters}>", config.algorithm);
    format!("run(\"{name}\", {name}, {m}, {n}, {k}, {}, {});\n", config.threads, config.grouping)
}

/// A program that runs some kernels.
struct Program {
    path: PathBuf,
    kernels: usize,
    _folder: TempDir,
}

impl Program {
    /// From the file of `tests/kernels/` with this name.
    fn compile(mut compiler: Command, file: &str, kernels: &[(Shape, Config)]) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let source = folder.path().join(file);
        let path = folder.path().join("main");
        let statements: String = kernels.iter().map(call).collect();
        std::fs::write(&source, format!("#include \"kernels/{file}\"\nint main() {{\n{statements}}}")).unwrap();
        // Cargo runs a test in its package's folder.
        assert!(
            compiler.args(["-std=c++17", "-w", "-Itests", "-o"]).args([&path, &source]).status().unwrap().success()
        );
        Self { path, kernels: kernels.len(), _folder: folder }
    }

    /// Runs a command that runs it.
    fn assert_all_right(&self, command: &mut Command) {
        let output = command.output().unwrap();
        let printed = String::from_utf8(output.stdout).unwrap();
        assert!(output.status.success(), "{printed}{}", String::from_utf8_lossy(&output.stderr));
        let (right, others): (Vec<&str>, Vec<&str>) = printed.lines().partition(|line| line.ends_with("> 0"));
        assert_eq!(right.len(), self.kernels, "{others:#?}");
    }
}

fn emulate(kernels: &[(Shape, Config)]) {
    let program = Program::compile(Command::new("c++"), "on_cpu.cpp", kernels);
    program.assert_all_right(&mut Command::new(&program.path));
}

fn tensor_algorithms() -> Vec<Algorithm> {
    Algorithm::ALL.into_iter().filter(|algorithm| algorithm.is_tensor()).collect()
}

#[test]
fn each_of_dbcsrs_algorithms_is_right_for_random_shapes_and_parameters() {
    emulate(&random_kernels(&Algorithm::DBCSR, 24, |_, _| true));
}

#[test]
fn each_tensor_core_kernel_is_right_for_random_shapes_and_parameters() {
    let is_quick = |Shape { m, n, k }, config: &Config| {
        let padded = m.next_multiple_of(8) * n.next_multiple_of(8) * k.next_multiple_of(4);
        padded * (2 * config.grouping).max(27) <= MOST_EMULATED_MULTIPLICATIONS
    };
    emulate(&random_kernels(&tensor_algorithms(), 30, is_quick));
}

#[test]
fn parameters_beyond_the_search_are_right_too() {
    emulate(&oversized_kernels());
}

mod real_gpu {
    use super::*;

    #[test]
    #[ignore = "needs a GPU of sm_80 or newer, nvcc and compute-sanitizer"]
    fn the_sanitizer_finds_no_stray_access_and_no_race_in_the_tensor_core_kernels() {
        let mut kernels = random_kernels(&tensor_algorithms(), 32, |_, config| config.grouping <= 64);
        kernels.extend(oversized_kernels());
        std::thread::scope(|scope| {
            for kernels in kernels.chunks(13) {
                scope.spawn(|| {
                    let mut nvcc = Command::new("nvcc");
                    nvcc.arg("-arch=native");
                    let program = Program::compile(nvcc, "on_gpu.cu", kernels);
                    for tool in [&["memcheck", "--padding", "64"][..], &["racecheck"], &["synccheck"]] {
                        let mut sanitizer = Command::new("compute-sanitizer");
                        program.assert_all_right(
                            sanitizer.args(["--error-exitcode", "1", "--tool"]).args(tool).arg(&program.path),
                        );
                    }
                });
            }
        });
    }
}
