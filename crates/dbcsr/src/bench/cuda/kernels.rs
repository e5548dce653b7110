//! Which source is compiled, and how a configuration names its kernel in it.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use kernelseer_dbcsr::kernel::{Config, KernelSet, PARAMETERS, Shape};
use sha2::{Digest, Sha256};

const MAX_SOURCE_BYTES: u64 = 16 << 20;

/// CUDA source with the stack calling convention, and the recipe for a kernel's name.
#[derive(Clone, Debug)]
pub struct Kernels {
    pub(crate) source: String,
    entry: String,
    folders: Vec<PathBuf>,
    defines: Vec<String>,
    set: KernelSet,
}

impl Kernels {
    /// How the kernels in this program are named, and the default for others.
    pub const BUILTIN_ENTRY: &str = "smm_{algorithm}<{m}, {n}, {k}, {params}>";

    /// The kernels in this program.
    pub fn builtin() -> Self {
        let source = include_str!("../kernels/smm.cu");
        let set = KernelSet { name: KernelSet::BUILTIN.into(), hash: short_hash(Sha256::new_with_prefix(source)) };
        Self { source: source.into(), entry: Self::BUILTIN_ENTRY.into(), folders: Vec::new(), defines: Vec::new(), set }
    }

    /// The user's kernels: `files` one after another, compiled with these include folders and
    /// `NAME=VALUE` macros. The entry and the macros may hold placeholders such as `{m}`.
    pub fn from_files(
        name: &str,
        files: &[PathBuf],
        entry: &str,
        folders: &[PathBuf],
        defines: &[String],
    ) -> Result<Self> {
        check_placeholders(entry).context("--entry")?;
        defines.iter().try_for_each(|define| check_placeholders(define)).context("--define")?;
        for folder in folders {
            ensure!(folder.is_dir(), "{}: --include needs a folder", folder.display());
        }
        let (mut source, mut folders) = (String::new(), folders.to_vec());
        for file in files {
            // Rust's escapes for quotes, backslashes and line ends are also C's.
            source += &format!("#line 1 {:?}\n{}\n", file.to_string_lossy(), read_source(file)?);
            folders.extend(std::path::absolute(file)?.parent().map(PathBuf::from).filter(|own| !folders.contains(own)));
        }
        let (mut hash, mut seen) = (Sha256::new_with_prefix(format!("{entry} {defines:?}")), BTreeSet::new());
        for file in files {
            hash_with_headers(file, &folders, &mut seen, &mut hash)?;
        }
        let set = KernelSet { name: name.into(), hash: short_hash(hash) };
        Ok(Self { source, entry: entry.into(), folders, defines: defines.to_vec(), set })
    }

    /// The source as it is compiled, and the compiler's options that find its headers.
    pub fn source_and_folders(&self) -> (&str, Vec<String>) {
        (&self.source, self.folders.iter().map(|folder| format!("--include-path={}", folder.display())).collect())
    }

    /// Their name, and the hash of their source, headers, entry and macros.
    pub fn set(&self) -> &KernelSet {
        &self.set
    }

    /// Whether each configuration needs a program of its own, since macros carry its parameters.
    pub(crate) fn compile_singly(&self) -> bool {
        self.defines.iter().any(|define| placeholders(define).next().is_some())
    }

    pub(crate) fn entry(&self, shape: Shape, config: &Config) -> String {
        expand(&self.entry, shape, config)
    }

    pub(crate) fn options(&self, shape: Shape, config: &Config) -> Vec<String> {
        let defines = self.defines.iter().map(|define| format!("--define-macro={}", expand(define, shape, config)));
        self.source_and_folders().1.into_iter().chain(defines).collect()
    }
}

fn short_hash(hash: Sha256) -> String {
    // The letter keeps spreadsheets from taking a hash of digits for a number.
    format!("h{:.11x}", hash.finalize())
}

fn read_source(file: &Path) -> Result<String> {
    let place = || format!("{}: cannot read it", file.display());
    let size = fs::metadata(file).with_context(place)?.len();
    ensure!(size <= MAX_SOURCE_BYTES, "{}: larger than the limit of {} MiB", file.display(), MAX_SOURCE_BYTES >> 20);
    let text = String::from_utf8_lossy(&fs::read(file).with_context(place)?).trim_start_matches('\u{feff}').to_owned();
    ensure!(!text.contains('\0'), "{}: this is not CUDA source in UTF-8", file.display());
    Ok(text)
}

/// Hashes a file, and the files that its `#include` lines lead to.
fn hash_with_headers(file: &Path, folders: &[PathBuf], seen: &mut BTreeSet<PathBuf>, hash: &mut Sha256) -> Result<()> {
    if !seen.insert(fs::canonicalize(file)?) {
        return Ok(());
    }
    for line in read_source(file)?.lines() {
        hash.update(line);
        hash.update("\n");
        let included = line.trim_start().strip_prefix('#').and_then(|rest| rest.trim_start().strip_prefix("include"));
        let Some(name) = included.and_then(|rest| rest.split(['"', '<', '>']).nth(1)) else { continue };
        let mut candidates =
            file.parent().into_iter().chain(folders.iter().map(PathBuf::as_path)).map(|at| at.join(name));
        if let Some(header) = candidates.find(|path| path.is_file()) {
            hash_with_headers(&header, folders, seen, hash)?;
        }
    }
    Ok(())
}

/// The words in braces. Other braces are left to C++.
fn placeholders(template: &str) -> impl Iterator<Item = &str> {
    let is_word =
        |name: &&str| name.starts_with(char::is_alphabetic) && name.chars().all(|c| c.is_alphanumeric() || c == '_');
    template.split('{').skip(1).filter_map(|rest| Some(rest.split_once('}')?.0)).filter(is_word)
}

fn check_placeholders(template: &str) -> Result<()> {
    let known = [&["m", "n", "k", "algorithm", "params"][..], &PARAMETERS].concat();
    for name in placeholders(template) {
        ensure!(
            known.contains(&name),
            "unknown placeholder {{{name}}} in {template:?}; known are {}",
            known.join(", ")
        );
    }
    Ok(())
}

fn expand(template: &str, shape: Shape, config: &Config) -> String {
    let params: Vec<String> = config.parameters().map(|(_, value)| value.to_string()).collect();
    let text = template.replace("{algorithm}", config.algorithm.name()).replace("{params}", &params.join(", "));
    let numbers =
        [("m", shape.m), ("n", shape.n), ("k", shape.k)].into_iter().chain(PARAMETERS.into_iter().zip(config.values()));
    numbers.fold(text, |text, (name, value)| text.replace(&format!("{{{name}}}"), &value.to_string()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn placeholders_are_filled_and_unknown_ones_refused() {
        let shape = Shape { m: 4, n: 5, k: 6 };
        let config = kernelseer_dbcsr::kernel::fallback(shape).unwrap();
        assert_eq!(Kernels::builtin().entry(shape, &config), "smm_medium<4, 5, 6, 2, 2, 256, 30, 1>");
        assert_eq!(expand("X={{w},{threads}}", shape, &config), "X={0,256}");
        assert!(check_placeholders("f<{tile}>").unwrap_err().to_string().contains("{tile}"));
    }

    #[test]
    fn the_hash_follows_headers_but_not_the_folder() {
        let hash = |header: &str| {
            let folder = tempfile::tempdir().unwrap();
            fs::write(folder.path().join("k.cu"), "# include \"k.h\"").unwrap();
            fs::write(folder.path().join("k.h"), format!("#include \"k.h\"\n{header}")).unwrap();
            Kernels::from_files("mine", &[folder.path().join("k.cu")], "f", &[], &[]).unwrap().set.hash
        };
        assert_eq!(hash("int a;"), hash("int a;"));
        assert_ne!(hash("int a;"), hash("int b;"));
    }
}
