//! The built-in kernels give the right products for random legal configurations, on a CPU.

use std::process::Command;

use kernelseer_dbcsr::kernel::{Algorithm, Config, Device, Shape, Space};
use rand::seq::IndexedRandom;

#[test]
fn every_algorithm_is_right_for_random_shapes_and_parameters() {
    let (device, mut random) = (Device::named("H100").unwrap().limits, kernelseer_dbcsr::kernel::random(5, 0));
    let mut kernels: Vec<(Shape, Config)> = Vec::new();
    for algorithm in Algorithm::ALL {
        let draws = std::iter::repeat_with(|| {
            let [m, n, k] = [(); 3].map(|()| *[1, 2, 3, 5, 8, 13, 23, 32, 45, 80].choose(&mut random).unwrap());
            let shape = Shape { m, n, k };
            (shape, Space { shape, device: &device }.sample(&mut random))
        });
        kernels.extend(draws.filter(|(_, config)| config.algorithm == algorithm).take(24));
    }
    // Legal, but never searched: a tile larger than the matrix, and v above n.
    let oversized = Config {
        algorithm: Algorithm::LargeDb2,
        tile_m: 6,
        tile_n: 5,
        w: 5,
        v: 9,
        threads: 64,
        grouping: 30,
        minblocks: 1,
    };
    kernels.push((Shape { m: 4, n: 3, k: 7 }, oversized));
    kernels.push((Shape { m: 4, n: 3, k: 7 }, Config { algorithm: Algorithm::Medium, w: 0, v: 0, ..oversized }));

    let call = |(Shape { m, n, k }, config): &(Shape, Config)| {
        let parameters: String = config.parameters().map(|(_, value)| format!(",{value}")).collect();
        let name = format!("smm_{}<{m},{n},{k}{parameters}>", config.algorithm.name());
        format!("run(\"{name}\", {name}, {m}, {n}, {k}, {}, {});\n", config.threads, config.grouping)
    };
    let folder = tempfile::tempdir().unwrap();
    let (source, program) = (folder.path().join("main.cpp"), folder.path().join("main"));
    std::fs::write(
        &source,
        format!("#include \"emulation.cpp\"\nint main() {{\n{}}}", String::from_iter(kernels.iter().map(call))),
    )
    .unwrap();
    let include = concat!("-I", env!("CARGO_MANIFEST_DIR"), "/tests");
    assert!(
        Command::new("c++")
            .args(["-std=c++17", "-w", include, "-o"])
            .args([&program, &source])
            .status()
            .unwrap()
            .success()
    );

    let printed = String::from_utf8(Command::new(program).output().unwrap().stdout).unwrap();
    assert_eq!(Vec::from_iter(printed.lines().filter(|line| !line.ends_with(" 0"))), [""; 0]);
    assert_eq!(printed.lines().count(), kernels.len());
}
