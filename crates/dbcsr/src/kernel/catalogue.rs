//! The GPUs that are known by name.
//!
//! The limits are those of the CUDA programming guide's table of compute capabilities and of AMD's
//! ISA guides. The rates are the vendors' peak figures for one die.

use super::limits::Limits;

/// A GPU of the catalogue.
pub(super) struct KnownGpu {
    pub name: &'static str,
    /// Another name under which it is sold.
    pub alias: Option<&'static str>,
    /// Whether DBCSR has a table's file of this name.
    pub has_dbcsr_file: bool,
    pub limits: Limits,
}

/// NVIDIA's and then AMD's, each from the oldest on.
pub(super) const CATALOGUE: &[KnownGpu] = &[
    KnownGpu { name: "K20X", alias: None, has_dbcsr_file: true, limits: K20X },
    KnownGpu { name: "K40", alias: None, has_dbcsr_file: true, limits: K40 },
    KnownGpu { name: "K80", alias: None, has_dbcsr_file: true, limits: K80 },
    KnownGpu { name: "P100", alias: None, has_dbcsr_file: true, limits: P100 },
    KnownGpu { name: "V100", alias: None, has_dbcsr_file: true, limits: V100 },
    KnownGpu { name: "A100", alias: None, has_dbcsr_file: true, limits: A100 },
    KnownGpu { name: "H100", alias: None, has_dbcsr_file: true, limits: H100 },
    KnownGpu { name: "H200", alias: None, has_dbcsr_file: false, limits: H200 },
    KnownGpu { name: "GH200", alias: None, has_dbcsr_file: false, limits: GH200 },
    KnownGpu { name: "B200", alias: None, has_dbcsr_file: false, limits: B200 },
    KnownGpu { name: "Mi50", alias: None, has_dbcsr_file: true, limits: MI50 },
    KnownGpu { name: "Mi100", alias: None, has_dbcsr_file: true, limits: MI100 },
    KnownGpu { name: "Mi250", alias: None, has_dbcsr_file: true, limits: MI250 },
    KnownGpu { name: "Mi300", alias: Some("Mi300X"), has_dbcsr_file: false, limits: MI300X },
    KnownGpu { name: "Mi300A", alias: None, has_dbcsr_file: false, limits: MI300A },
];

/// Kepler.
const K20X: Limits = Limits {
    capability: 35,
    warp: 32,
    multiprocessors: 14,
    threads: 2048,
    blocks: 16,
    registers: 65_536,
    shared_bytes: 49_152,
    bandwidth_gbs: 250,
    fp64_gflops: 1310,
};

/// Kepler.
const K40: Limits = Limits { multiprocessors: 15, bandwidth_gbs: 288, fp64_gflops: 1430, ..K20X };

/// Kepler; one of the two dies.
const K80: Limits = Limits {
    capability: 37,
    warp: 32,
    multiprocessors: 13,
    threads: 2048,
    blocks: 16,
    registers: 131_072,
    shared_bytes: 114_688,
    bandwidth_gbs: 240,
    fp64_gflops: 1455,
};

/// Pascal.
const P100: Limits = Limits {
    capability: 60,
    warp: 32,
    multiprocessors: 56,
    threads: 2048,
    blocks: 32,
    registers: 65_536,
    shared_bytes: 65_536,
    bandwidth_gbs: 732,
    fp64_gflops: 4700,
};

/// Volta.
const V100: Limits = Limits {
    capability: 70,
    warp: 32,
    multiprocessors: 80,
    threads: 2048,
    blocks: 32,
    registers: 65_536,
    shared_bytes: 98_304,
    bandwidth_gbs: 900,
    fp64_gflops: 7800,
};

/// Ampere, with 40 GB.
const A100: Limits = Limits {
    capability: 80,
    warp: 32,
    multiprocessors: 108,
    threads: 2048,
    blocks: 32,
    registers: 65_536,
    shared_bytes: 167_936,
    bandwidth_gbs: 1555,
    fp64_gflops: 9700,
};

/// Hopper, as an SXM module.
const H100: Limits = Limits {
    capability: 90,
    warp: 32,
    multiprocessors: 132,
    threads: 2048,
    blocks: 32,
    registers: 65_536,
    shared_bytes: 233_472,
    bandwidth_gbs: 3350,
    fp64_gflops: 33_500,
};

/// The H100 with faster memory.
const H200: Limits = Limits { bandwidth_gbs: 4800, ..H100 };

/// The H100 beside a Grace CPU.
const GH200: Limits = Limits { bandwidth_gbs: 4000, ..H100 };

/// Blackwell.
const B200: Limits = Limits { capability: 100, multiprocessors: 148, bandwidth_gbs: 7700, fp64_gflops: 37_000, ..H100 };

/// gfx906.
const MI50: Limits = Limits {
    capability: 0,
    warp: 64,
    multiprocessors: 60,
    threads: 2560,
    blocks: 16,
    registers: 65_536,
    shared_bytes: 65_536,
    bandwidth_gbs: 1024,
    fp64_gflops: 6600,
};

/// gfx908.
const MI100: Limits = Limits {
    capability: 0,
    warp: 64,
    multiprocessors: 120,
    threads: 2560,
    blocks: 32,
    registers: 65_536,
    shared_bytes: 65_536,
    bandwidth_gbs: 1229,
    fp64_gflops: 11_500,
};

/// gfx90a; one of the two dies.
const MI250: Limits = Limits {
    capability: 0,
    warp: 64,
    multiprocessors: 104,
    threads: 2048,
    blocks: 32,
    registers: 131_072,
    shared_bytes: 65_536,
    bandwidth_gbs: 1638,
    fp64_gflops: 22_600,
};

/// gfx942.
const MI300X: Limits = Limits {
    capability: 0,
    warp: 64,
    multiprocessors: 304,
    threads: 2048,
    blocks: 32,
    registers: 131_072,
    shared_bytes: 65_536,
    bandwidth_gbs: 5300,
    fp64_gflops: 81_700,
};

/// gfx942, beside CPU cores.
const MI300A: Limits = Limits { multiprocessors: 228, fp64_gflops: 61_300, ..MI300X };
