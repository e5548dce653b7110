//! Scratch folders, the binary, and the things that some tests need.
//!
//! A test that needs more than Rust, a shell and a C and C++ compiler is marked `#[ignore = "needs ..."]`, and fails
//! if it is run without that. `.ci/test` runs every such test. The name of its module makes the exceptions:
//!
//! | Module | Its tests need | `.ci/test` |
//! | --- | --- | --- |
//! | `published` | Other projects' files | Leaves them out, and says so, where `../shared` is absent |
//! | `real_slurm` | Slurm | Leaves them to `.ci/checks/slurm`, which runs them at once |
//! | `real_gpu` | An NVIDIA GPU | Leaves them out |

use std::collections::HashMap;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};
use std::sync::OnceLock;

use serde_json::Value;
use tempfile::TempDir;

pub const BINARY: &str = env!("CARGO_BIN_EXE_kernelseer");
pub const FAULTY: &str =
    "--source @tests/fixtures/faulty.cu --entry faulty<{m},{n},{k},{threads},{grouping},{minblocks}>";

/// A path below the repository's root.
pub fn repository(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..").join(path)
}

/// A folder of another project's files, which are not part of this repository.
#[track_caller]
pub fn published(place: &str) -> PathBuf {
    let root = std::env::var_os("KERNELSEER_PUBLISHED").map_or_else(|| repository("../shared/data"), PathBuf::from);
    let folder = root.join(place);
    assert!(
        folder.is_dir(),
        "this test needs published files in {}; KERNELSEER_PUBLISHED names another folder than ../shared/data",
        folder.display()
    );
    folder
}

/// The files in such a folder.
#[track_caller]
pub fn published_files(place: &str) -> Vec<PathBuf> {
    let entries = std::fs::read_dir(published(place)).unwrap();
    entries.map(|entry| entry.unwrap().path()).collect()
}

/// The wheel of CUDA 12's NVRTC.
#[track_caller]
pub fn cuda_12() -> PathBuf {
    let folder = repository(".venv/cuda12/nvidia/cuda_nvrtc");
    assert!(folder.is_dir(), "this test needs CUDA 12's NVRTC in .venv/cuda12, which .ci/setup/cuda12 installs");
    folder
}

/// The text of a gzipped file of the repository.
pub fn unpacked(path: &str) -> String {
    let mut text = String::new();
    flate2::read::GzDecoder::new(std::fs::File::open(repository(path)).unwrap()).read_to_string(&mut text).unwrap();
    text
}

/// The header and first rows of the prototype's measurements.
pub fn first_rows(count: usize) -> String {
    unpacked("training_data/h100_training.csv.gz").lines().take(count + 1).map(|line| format!("{line}\n")).collect()
}

pub type Row = HashMap<String, String>;

/// The rows of CSV text without quoted cells.
pub fn rows(text: &str) -> Vec<Row> {
    let mut lines = text.lines().map(|line| line.split(',').map(String::from));
    let header: Vec<String> = lines.next().unwrap().collect();
    lines.map(|cells| header.iter().cloned().zip(cells).collect()).collect()
}

pub fn shape_of(row: &Row) -> String {
    ["m", "n", "k"].map(|column| row[column].as_str()).join("x")
}

pub fn kernel_of(row: &Row) -> String {
    ["m", "n", "k", "algorithm", "tile_m", "tile_n", "w", "v", "threads", "grouping", "minblocks"]
        .map(|column| row[column].as_str())
        .join(",")
}

/// One line of a table: a medium kernel for 4 x 4 x `k`, and then `rest`.
pub fn entry(k: u32, rest: &str) -> String {
    format!(
        r#"{{"m": 4, "n": 4, "k": {k}, "tile_m": 1, "tile_n": 1, "threads": 512, "grouping": 30, "minblocks": 1, "algorithm": "medium", {rest}}}"#
    )
}

pub const TUNED: &str = r#""perf": 100.50, "source": "autotuned""#;
pub const PREDICTED: &str = r#""source": "predicted""#;

pub fn table(entries: &[String]) -> String {
    format!("[\n{}\n]\n", entries.join(",\n"))
}

pub struct Scratch {
    folder: TempDir,
    environment: Vec<(&'static str, PathBuf)>,
}

impl Scratch {
    pub fn new() -> Self {
        Self { folder: tempfile::tempdir().unwrap(), environment: Vec::new() }
    }

    /// With a link `data` to a folder of [`published`] files.
    #[track_caller]
    pub fn with_published(place: &str) -> Self {
        let scratch = Self::new();
        std::os::unix::fs::symlink(published(place), scratch.path("data")).unwrap();
        scratch
    }

    /// With the real NVRTC and the mock of the driver.
    #[track_caller]
    pub fn with_mock_gpu() -> Self {
        static MOCK: OnceLock<PathBuf> = OnceLock::new();
        let mock = MOCK.get_or_init(|| {
            let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join("mock");
            std::fs::create_dir_all(&folder).unwrap();
            for name in ["libcuda.so", "libnvidia-ml.so.1"] {
                // Another test process may be using the old one.
                let built = tempfile::NamedTempFile::new_in(&folder).unwrap().into_temp_path();
                let mut compiler = Command::new("cc");
                compiler
                    .args(["-O2", "-shared", "-fPIC", "-o"])
                    .args([&*built, &repository("tests/mock/driver.c")])
                    .arg("-lm");
                assert!(compiler.status().unwrap().success());
                built.persist(folder.join(name)).unwrap();
            }
            folder
        });
        Self::with_nvrtc().with("LD_LIBRARY_PATH", mock)
    }

    /// With an NVRTC that compiles.
    #[track_caller]
    pub fn with_nvrtc() -> Self {
        let scratch = Self::new();
        let trial = scratch.run("validate @tests/fixtures/faulty.json --compile-only --shapes 4x5x1");
        assert!(trial.code == Some(0), "this test needs NVRTC: {}{}", trial.stdout, trial.stderr);
        scratch
    }

    /// With an OpenCL device and the installed CLBlast.
    #[track_caller]
    pub fn with_opencl() -> Self {
        let scratch = Self::new();
        let doctor = scratch.run("doctor --require opencl");
        assert!(
            doctor.code == Some(0),
            "this test needs OpenCL and CLBlast, which .ci/setup/clblast installs:\n{}{}",
            doctor.stdout,
            doctor.stderr
        );
        scratch
    }

    pub fn with(mut self, variable: &'static str, value: impl Into<PathBuf>) -> Self {
        self.environment.push((variable, value.into()));
        self
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    pub fn write(&self, name: &str, contents: impl AsRef<[u8]>) -> &Self {
        std::fs::write(self.path(name), contents).unwrap();
        self
    }

    pub fn bytes(&self, name: &str) -> Vec<u8> {
        std::fs::read(self.path(name)).unwrap()
    }

    pub fn read(&self, name: &str) -> String {
        String::from_utf8(self.bytes(name)).unwrap()
    }

    pub fn program(&self, program: &str) -> Command {
        let mut command = Command::new(program);
        command.current_dir(self.folder.path()).envs(self.environment.iter().cloned());
        command
    }

    /// The binary with these blank-separated arguments. One that starts with `@` is a file of the repository.
    pub fn command(&self, arguments: &str) -> Command {
        let mut command = self.program(BINARY);
        command.args(arguments.split_whitespace().map(|word| word.strip_prefix('@').map_or(word.into(), repository)));
        command
    }

    pub fn run(&self, arguments: &str) -> Done {
        self.command(arguments).output().unwrap().into()
    }

    /// Runs a script, in which `kernelseer` is the binary, up to its first error.
    pub fn shell(&self, script: &str) -> Done {
        let script = format!("kernelseer() {{ '{BINARY}' \"$@\"; }}\n{script}");
        self.program("bash").args(["-euc", &script]).output().unwrap().into()
    }
}

#[derive(Debug)]
pub struct Done {
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl From<Output> for Done {
    fn from(output: Output) -> Self {
        let [stdout, stderr] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
        Self { code: output.status.code(), stdout, stderr }
    }
}

impl Done {
    #[track_caller]
    pub fn exits(self, code: i32) -> Self {
        assert_eq!(self.code, Some(code), "{}{}", self.stdout, self.stderr);
        self
    }

    #[track_caller]
    pub fn succeeds(self) -> Self {
        self.exits(0)
    }

    #[track_caller]
    pub fn prints(self, text: &str) -> Self {
        assert!(self.stdout.contains(text), "{text:?} is not in:\n{}", self.stdout);
        self
    }

    #[track_caller]
    pub fn notes(self, text: &str) -> Self {
        assert!(self.stderr.contains(text), "{text:?} is not in:\n{}", self.stderr);
        self
    }

    #[track_caller]
    pub fn refuses(self, message: &str) {
        self.exits(2).notes(message);
    }

    pub fn json(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap()
    }
}
