//! Files and entries for the unit tests of the jobs.

use std::path::PathBuf;

use tempfile::TempDir;

use crate::formats::{Entry, Log, Table};
use crate::kernel::{Config, Shape, generic_kernel};

/// A scratch folder.
pub struct Folder {
    root: TempDir,
}

impl Folder {
    pub fn new() -> Self {
        Self { root: tempfile::tempdir().unwrap() }
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.root.path().join(name)
    }

    pub fn write(&self, name: &str, contents: impl AsRef<[u8]>) -> PathBuf {
        let path = self.path(name);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(&path, contents).unwrap();
        path
    }

    pub fn write_table(&self, name: &str, entries: &[Entry]) -> PathBuf {
        let mut text = Vec::new();
        table(entries).write(&mut text).unwrap();
        self.write(name, text)
    }
}

pub fn table(entries: &[Entry]) -> Table {
    let mut table = Table::default();
    table.update(entries.to_vec());
    table
}

pub fn shape(k: u32) -> Shape {
    Shape { m: 4, n: 4, k }
}

/// The generic kernel with another number of threads. 32 suit 4 x 4 blocks, 512 are slow, and 48 cannot launch.
pub fn config(threads: u32) -> Config {
    Config { threads, ..generic_kernel(shape(4)).unwrap() }
}

/// An autotuned entry for 4 x 4 x `k`.
pub fn tuned(k: u32, threads: u32) -> Entry {
    Entry::new(shape(k), config(threads), Some(100.0))
}

/// A predicted entry for 4 x 4 x `k`.
pub fn predicted(k: u32, threads: u32) -> Entry {
    Entry::new(shape(k), config(threads), None)
}

/// A CP2K log whose shapes 4 x 4 x `k` ran on the GPU, in stacks of this size, with these flops.
pub fn cp2k_log(stack_size: f64, flops_by_k: &[(u32, u64)]) -> String {
    let row = |(k, flops): &(u32, u64)| format!("flops 4 x 4 x {k} {flops} 0.0% 0.0% 100.0%\n");
    let rows: String = flops_by_k.iter().map(row).collect();
    format!("{rows}flops total 1E+03\naverage stack size 0.0 0.0 {stack_size:.1}\n")
}

/// A GPU run with these rows of statistics. With `timers`, it has a report of 100 seconds that ends at 2.
pub fn gpu_run(rows: &str, timers: &[(&str, f64)]) -> String {
    let mut text = format!("DBCSR| ACC: Number of devices/node 1\n{rows}flops total 1E+03\n");
    if !timers.is_empty() {
        text += "SUBROUTINE CALLS ASD SELF TIME TOTAL TIME\n";
        for (name, seconds) in [&[("CP2K", 100.0)], timers, &[("least", 2.0)]].concat() {
            text += &format!("{name} 1 1.0{}\n", format!(" {seconds:.3}").repeat(4));
        }
    }
    text
}

pub fn log_of(text: &str) -> Log {
    Log::read(&[Folder::new().write("run.out", text)]).unwrap()
}

/// A line of the autotuner's log, for 4 x 4 x `k`.
pub fn autotuner_line(k: u32, grouping: u32, gflops: u32) -> String {
    format!("OK Kernel_dnt_tiny m 4 n 4 k {k} threads 32 grouping {grouping} minblocks 1 GFlop/s {gflops}\n")
}
