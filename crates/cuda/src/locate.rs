//! Finding NVRTC where the system's loader does not look.

use std::env;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

/// What a user without NVRTC is told.
pub(crate) const ADVICE: &str = "NVRTC (libnvrtc.so, CUDA 12 or 13) was not found. Install the CUDA toolkit, or run \
    `pip install nvidia-cuda-nvrtc`, or name its folder with --nvrtc";

/// Where the library lies below a toolkit's root or a Python environment's.
const BELOW_A_ROOT: [&str; 5] = [
    "",
    "lib64",
    "lib",
    "lib*/python3*/site-packages/nvidia/cu1[0-9]/lib",
    "lib*/python3*/site-packages/nvidia/cuda_nvrtc/lib",
];

fn below(root: &Path) -> Option<PathBuf> {
    let root = glob::Pattern::escape(root.to_str()?);
    let library_in = |folder| glob::glob(&format!("{root}/{folder}/libnvrtc.so*")).ok()?.next()?.ok();
    let library = BELOW_A_ROOT.into_iter().find_map(library_in)?;
    library.parent().map(PathBuf::from)
}

/// The folder with NVRTC at or below a path that the user named.
pub(crate) fn named(path: &Path) -> Result<PathBuf> {
    let root = if path.is_file() { path.parent().unwrap_or(path) } else { path };
    below(&std::path::absolute(root)?).with_context(|| format!("{}: {ADVICE}", path.display()))
}

/// The folder with NVRTC in the first toolkit or Python environment that has it.
pub(crate) fn installed() -> Option<PathBuf> {
    let variables = ["CUDA_HOME", "CUDA_PATH", "VIRTUAL_ENV", "CONDA_PREFIX"];
    let mut roots: Vec<PathBuf> = variables.into_iter().filter_map(env::var_os).map(PathBuf::from).collect();
    let path = env::var_os("PATH").unwrap_or_default();
    roots.extend(env::split_paths(&path).filter_map(|bin| bin.parent().map(PathBuf::from)));
    roots.push("/usr/local/cuda".into());
    roots.extend(env::home_dir().map(|home| home.join(".local")));
    roots.iter().find_map(|root| below(root))
}
