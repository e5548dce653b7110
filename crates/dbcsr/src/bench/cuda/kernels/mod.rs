//! Which source is compiled, and how a configuration names its kernel in it.

mod discovery;
mod placeholders;

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use std::sync::{Arc, Once};

use anyhow::{Context, Result, ensure};
use discovery::{CONVENTION, Entries, kernel_files, takes_a_stack};
use kernelseer_core::files::is_same_file;
use kernelseer_cuda::{Definition, Source, SourceFile, fingerprint};
use placeholders::{check_placeholders, expand, placeholders};

use crate::kernel::{Algorithm, Config, KernelSet, Shape};

/// Our kernels of DBCSR's five algorithms.
const BUILTIN_SOURCE: &str = include_str!("../../../../kernels/smm.cu");
/// Those for tensor cores, which come behind them.
const TENSOR_SOURCES: [&str; 5] = [
    include_str!("../../../../kernels/tensor/instructions.cu"),
    include_str!("../../../../kernels/tensor/sums.cu"),
    include_str!("../../../../kernels/tensor/groups.cu"),
    include_str!("../../../../kernels/tensor/fragments.cu"),
    include_str!("../../../../kernels/tensor/slabs.cu"),
];
/// How the kernels in this program are named.
const BUILTIN_ENTRY: &str = "smm_{algorithm}<{m}, {n}, {k}, {params}>";
/// How DBCSR's templates are named, today and before its release 2.0.
const DBCSR_PREFIXES: [&str; 2] = ["smm_acc_dnt_", "cusmm_dnt_"];
/// What the licence notice of each of its files says.
const DBCSR_NOTICE: &str = "part of the DBCSR library";

/// What the user says of their kernels. The entry and the macros may hold placeholders such as `{m}`.
#[derive(Clone, Debug, Default)]
pub struct KernelOptions {
    /// Files, which are compiled one after another, and folders, which stand for their files with kernels.
    pub sources: Vec<PathBuf>,
    /// A kernel's C++ name; `None` to find it in the sources.
    pub entry: Option<String>,
    /// Folders of headers.
    pub include: Vec<PathBuf>,
    /// Macros, as `NAME` or `NAME=VALUE`.
    pub defines: Vec<String>,
    /// What results call them.
    pub name: Option<String>,
}

impl KernelOptions {
    /// The files to compile, each once.
    fn files(&self) -> Result<Vec<PathBuf>> {
        let mut files: Vec<PathBuf> = Vec::new();
        for source in &self.sources {
            if source.is_dir() {
                let mut found = kernel_files(source, &self.include)?;
                found.retain(|file| !files.iter().chain(&self.sources).any(|named| is_same_file(named, file)));
                files.extend(found);
            } else {
                files.push(source.clone());
            }
        }
        Ok(files)
    }

    fn entries(&self, source: &Source) -> Result<Entries> {
        if let Some(entry) = &self.entry {
            return Ok(for_all_algorithms(entry));
        }
        let builtin_names = Algorithm::DBCSR.map(|algorithm| format!("smm_{algorithm}"));
        let has_folder = self.sources.iter().any(|source| source.is_dir());
        if !has_folder && source.files.iter().any(|file| file.mentions(&builtin_names)) {
            return Ok(for_all_algorithms(BUILTIN_ENTRY));
        }
        let entries = discovery::entries(&source.files)?;
        if entries.is_empty() {
            log::warn!(
                "--source shows no kernel with the arguments {CONVENTION}, so {BUILTIN_ENTRY} is tried; \
                 --entry names another."
            );
            return Ok(for_all_algorithms(BUILTIN_ENTRY));
        }
        announce(&entries);
        Ok(entries)
    }
}

fn for_all_algorithms(entry: &str) -> Entries {
    Algorithm::DBCSR.into_iter().map(|algorithm| (algorithm, entry.into())).collect()
}

fn announce(entries: &Entries) {
    let mut algorithms_of: BTreeMap<&str, Vec<&str>> = BTreeMap::new();
    for (algorithm, entry) in entries {
        algorithms_of.entry(entry).or_default().push(algorithm.name());
    }
    for (entry, algorithms) in algorithms_of {
        log::info!("Found {entry} for {}.", algorithms.join(", "));
    }
    let missing = Algorithm::DBCSR.into_iter().filter(|algorithm| !entries.contains_key(algorithm));
    let missing: Vec<&str> = missing.map(Algorithm::name).collect();
    if !missing.is_empty() {
        log::warn!("--source has no kernel named after {}; such configurations will fail.", missing.join(", "));
    }
}

/// The value of each macro, as the compiler takes them: 1 unless it is given, and the last of several.
fn macro_values(defines: &[String]) -> BTreeMap<&str, &str> {
    let pairs = defines.iter().map(|define| define.split_once('=').unwrap_or((define, "1")));
    pairs.map(|(name, value)| (name.trim(), value)).collect()
}

/// Whether a file has nothing but kernels for other jobs, and so has no say in any time.
fn is_unrelated(file: &SourceFile, entries: &Entries) -> bool {
    let is_entry = |kernel: &Definition| {
        let name = kernel.name.rsplit(':').next().unwrap_or_default();
        entries.iter().any(|(algorithm, entry)| entry.replace("{algorithm}", algorithm.name()).contains(name))
    };
    let outline = file.outline();
    let has_ours = outline.kernels.iter().any(|kernel| takes_a_stack(kernel) || is_entry(kernel));
    !outline.kernels.is_empty() && !outline.has_other_code && !has_ours
}

/// Of the files, entries and macros, whatever their order and blanks.
fn hash_of(source: &Source, entries: &Entries, defines: &[String]) -> String {
    let macros = macro_values(defines).into_iter().map(|(name, value)| format!("#define {name} {value}"));
    let recipe: Vec<String> = macros.chain(entries.values().cloned()).collect();
    let texts = source.files.iter().filter(|file| !is_unrelated(file, entries)).map(|file| &file.text);
    KernelSet::new_hash(&fingerprint(texts.chain(&recipe).map(String::as_str)))
}

/// CUDA source with the stack calling convention, and the recipe for a kernel's name.
#[derive(Clone, Debug)]
pub struct Kernels {
    source: Source,
    entries: Entries,
    defines: Vec<String>,
    set: KernelSet,
    /// Thousands of configurations may fail for one macro.
    macro_warning: Arc<Once>,
}

impl Kernels {
    /// This program's kernels of DBCSR's five algorithms.
    pub fn builtin() -> Self {
        let source = Source::embedded(BUILTIN_SOURCE);
        let set = KernelSet { name: KernelSet::BUILTIN.into(), hash: source.hash.clone() };
        Self::new(source, for_all_algorithms(BUILTIN_ENTRY), Vec::new(), set)
    }

    /// Those, and the tensor-core kernels.
    pub fn tensor() -> Self {
        let source = Source::embedded(&(BUILTIN_SOURCE.to_owned() + &TENSOR_SOURCES.concat()));
        let set = KernelSet { name: KernelSet::TENSOR.into(), hash: source.hash.clone() };
        Self::new(source, Algorithm::ALL.map(|algorithm| (algorithm, BUILTIN_ENTRY.into())).into(), Vec::new(), set)
    }

    fn new(source: Source, entries: Entries, defines: Vec<String>, set: KernelSet) -> Self {
        Self { source, entries, defines, set, macro_warning: Arc::new(Once::new()) }
    }

    /// The user's kernels.
    pub fn read(options: &KernelOptions) -> Result<Self> {
        let KernelOptions { entry, include, defines, name, .. } = options;
        let name = name.as_deref();
        ensure!(name != Some(KernelSet::BUILTIN), "--kernel-set builtin is the name of this program's own kernels");
        let stated_entry = entry.as_deref().unwrap_or(BUILTIN_ENTRY);
        check_placeholders(stated_entry).context("--entry")?;
        for define in defines {
            check_placeholders(define).context("--define")?;
        }
        // With this recipe, the source's own hash is the one that older files have.
        let source = Source::read(&options.files()?, include, &format!("{stated_entry} {defines:?}"))?;
        let entries = options.entries(&source)?;
        let set =
            KernelSet { name: name.unwrap_or(KernelSet::CUSTOM).into(), hash: hash_of(&source, &entries, defines) };
        let mut kernels = Self::new(source, entries, defines.clone(), set);
        match (name, kernels.are_dbcsrs()) {
            (None, true) if entry.is_none() => kernels.set.name = KernelSet::DBCSR.into(),
            // Files that such a command has begun say `custom`, and it has to resume them.
            (None, true) => log::info!("These are DBCSR's kernels; --kernel-set dbcsr says so in the results."),
            (Some(KernelSet::DBCSR), false) => {
                log::warn!("--kernel-set calls these kernels dbcsr, but --source and --entry do not name DBCSR's.");
            }
            _ => {}
        }
        Ok(kernels)
    }

    /// Their name, and the hash of their source, headers, entry and macros.
    pub fn set(&self) -> &KernelSet {
        &self.set
    }

    /// Whether rows of this set are theirs: by its hash, of the old kind or the new, or since it pools with theirs.
    /// A name without any hash does not show that.
    pub fn gave_rows_of(&self, set: &KernelSet) -> bool {
        let has_their_hash = set.hash == self.set.hash || set.hash == self.source.hash;
        has_their_hash || !set.hash.is_empty() && set.matches(&self.set)
    }

    /// The files that they were read from, with their headers.
    pub(super) fn files(&self) -> impl Iterator<Item = &PathBuf> {
        self.source.files.iter().map(|file| &file.path)
    }

    /// Whether they are DBCSR's own, whatever they are called: the entries name its template of each algorithm, and a
    /// file with its notice has such a template.
    pub fn are_dbcsrs(&self) -> bool {
        DBCSR_PREFIXES.into_iter().any(|prefix| {
            let are_entries = self.entries.values().all(|entry| entry.contains(&format!("{prefix}{{algorithm}}")));
            are_entries && self.source.has_file_with(&[DBCSR_NOTICE, prefix, "__global__"])
        })
    }

    /// What to tell a user whose kernels do not compile, if the sources test macros that are not set.
    pub(super) fn macro_advice(&self) -> Option<String> {
        let given = macro_values(&self.defines);
        let tested = self.source.files.iter().flat_map(|file| file.outline().tested_macros);
        let unset: BTreeSet<String> = tested.filter(|name| !given.contains_key(name.as_str())).collect();
        let names: Vec<String> = unset.into_iter().collect();
        let advice = format!("The sources test these macros, which --define can set: {}.", names.join(", "));
        (!names.is_empty()).then_some(advice)
    }

    /// Warns with [`Self::macro_advice`], the first time that a configuration does not compile.
    pub(super) fn warn_of_macros(&self) {
        self.macro_warning.call_once(|| {
            if let Some(advice) = self.macro_advice() {
                log::warn!("A kernel does not compile. {advice}");
            }
        });
    }

    /// What is compiled.
    pub fn source(&self) -> &str {
        &self.source.text
    }

    /// Whether each configuration needs a program of its own, since macros carry its parameters.
    pub(super) fn compile_singly(&self) -> bool {
        self.defines.iter().any(|define| placeholders(define).next().is_some())
    }

    /// A kernel's C++ name; `None` if they have no kernel of its algorithm.
    pub fn entry(&self, shape: Shape, config: &Config) -> Option<String> {
        Some(expand(self.entries.get(&config.algorithm)?, shape, config))
    }

    pub(super) fn options(&self, shape: Shape, config: &Config) -> Vec<String> {
        let mut options = self.source.include_options.clone();
        options.extend(self.defines.iter().map(|define| format!("--define-macro={}", expand(define, shape, config))));
        options
    }
}

#[cfg(test)]
mod tests;
