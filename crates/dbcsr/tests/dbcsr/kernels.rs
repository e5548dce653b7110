//! The built-in kernels give the right products for random legal configurations, on a CPU.

use std::process::Command;

use kernelseer_dbcsr::kernel::{self, Algorithm, Config, Device, Shape, Space};
use rand::seq::IndexedRandom;

/// As many of each algorithm, for shapes from the least to the largest.
fn random_kernels() -> Vec<(Shape, Config)> {
    let device = Device::named("H100").unwrap().limits;
    let mut random = kernel::random(5, 0);
    let mut kernels = Vec::new();
    for algorithm in Algorithm::ALL {
        let draws = std::iter::repeat_with(|| {
            let [m, n, k] = [(); 3].map(|()| *[1, 2, 3, 5, 8, 13, 23, 32, 45, 80].choose(&mut random).unwrap());
            let shape = Shape { m, n, k };
            (shape, Space { shape, device: &device }.sample(&mut random))
        });
        kernels.extend(draws.filter(|(_, config)| config.algorithm == algorithm).take(24));
    }
    kernels
}

/// Legal, but never searched: a tile larger than the matrix, and v above n.
fn oversized_kernels() -> [(Shape, Config); 2] {
    let shape = Shape { m: 4, n: 3, k: 7 };
    let large = Config {
        algorithm: Algorithm::LargeDb2,
        tile_m: 6,
        tile_n: 5,
        w: 5,
        v: 9,
        threads: 64,
        grouping: 30,
        minblocks: 1,
    };
    [(shape, large), (shape, Config { algorithm: Algorithm::Medium, w: 0, v: 0, ..large })]
}

/// The C++ statement that runs a kernel, and prints its name and a 0 if it was right.
fn call((Shape { m, n, k }, config): &(Shape, Config)) -> String {
    let parameters: String = config.parameters().map(|(_, value)| format!(",{value}")).collect();
    let name = format!("smm_{}<{m},{n},{k}{parameters}>", config.algorithm);
    format!("run(\"{name}\", {name}, {m}, {n}, {k}, {}, {});\n", config.threads, config.grouping)
}

/// Compiles and runs a program of these statements, and returns what it printed.
fn emulate(statements: &str) -> String {
    let folder = tempfile::tempdir().unwrap();
    let source = folder.path().join("main.cpp");
    let program = folder.path().join("main");
    std::fs::write(&source, format!("#include \"emulation.cpp\"\nint main() {{\n{statements}}}")).unwrap();
    let include = concat!("-I", env!("CARGO_MANIFEST_DIR"), "/tests");
    let compiled = Command::new("c++").args(["-std=c++17", "-w", include, "-o"]).args([&program, &source]).status();
    assert!(compiled.unwrap().success());
    String::from_utf8(Command::new(program).output().unwrap().stdout).unwrap()
}

#[test]
fn every_algorithm_is_right_for_random_shapes_and_parameters() {
    let mut kernels = random_kernels();
    kernels.extend(oversized_kernels());
    let statements: String = kernels.iter().map(call).collect();
    let printed = emulate(&statements);
    let wrong: Vec<&str> = printed.lines().filter(|line| !line.ends_with(" 0")).collect();
    assert!(wrong.is_empty(), "{wrong:#?}");
    assert_eq!(printed.lines().count(), kernels.len());
}
