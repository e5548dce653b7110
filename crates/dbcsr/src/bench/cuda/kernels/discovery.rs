//! Finding the kernels that have the stack calling convention, and the entry of each algorithm.

use std::collections::{BTreeMap, HashSet};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use kernelseer_core::files::is_same_file;
use kernelseer_cuda::{Definition, Source, SourceFile};

use crate::kernel::{Algorithm, PARAMETERS, Parameter};

/// The calling convention, for messages.
pub(super) const CONVENTION: &str = "(const int* stack, int size, const double* a, const double* b, double* c)";
/// The first arguments of every template.
const SIDES: [&str; 3] = ["m", "n", "k"];

/// The C++ name of each algorithm's kernel, with placeholders.
pub(super) type Entries = BTreeMap<Algorithm, String>;

/// Whether it takes a pointer, a number and three pointers. Their types may have any name.
pub(super) fn takes_a_stack(kernel: &Definition) -> bool {
    let is_pointer = |argument: &Vec<String>| argument.iter().any(|word| word == "*" || word == "[");
    let is_float = |argument: &Vec<String>| argument.iter().any(|word| word == "float");
    kernel.arguments.iter().map(is_pointer).eq([true, false, true, true, true])
        && !kernel.arguments.iter().any(is_float)
}

/// The files of a folder that define such kernels, except those that another of them includes.
pub(super) fn kernel_files(folder: &Path, include: &[PathBuf]) -> Result<Vec<PathBuf>> {
    let mut files = SourceFile::all_in(folder)?;
    files.retain(|file| file.outline().kernels.iter().any(takes_a_stack));
    let name = folder.display();
    ensure!(
        !files.is_empty(),
        "{name}: no file in this folder defines a __global__ function with the arguments {CONVENTION}; \
         name the folder that holds the kernels, or their files and --entry"
    );
    let mut paths: Vec<PathBuf> = files.iter().map(|file| file.path.clone()).collect();
    for SourceFile { path: includer, .. } in files {
        if paths.contains(&includer) {
            let reached = Source::read(std::slice::from_ref(&includer), include, "")?.files;
            paths.retain(|path| *path == includer || !reached.iter().any(|header| is_same_file(&header.path, path)));
        }
    }
    Ok(paths)
}

/// A kernel with the calling convention.
struct Found<'a> {
    kernel: Definition,
    file: &'a Path,
}

impl Found<'_> {
    fn place(&self) -> String {
        format!("{}, line {}", self.file.display(), self.kernel.line)
    }

    /// The last algorithm in its name, in any letter case and with any underscores.
    fn algorithm(&self) -> Option<Algorithm> {
        let name = self.kernel.name.to_lowercase().replace('_', "");
        let place_of = |algorithm: Algorithm| Some((name.rfind(&algorithm.name().to_lowercase())?, algorithm));
        let (_, algorithm) = Algorithm::DBCSR.into_iter().filter_map(place_of).max()?;
        Some(algorithm)
    }

    /// The template's arguments: by its parameters' names if each is a placeholder, or else in a table's order.
    fn template_arguments(&self, algorithm: Algorithm) -> Option<String> {
        let is_placeholder = |name: &str| SIDES.contains(&name) || PARAMETERS.contains(&name);
        let usual: Vec<&str> = SIDES.into_iter().chain(algorithm.parameters().map(Parameter::name)).collect();
        let parameters = &self.kernel.template_parameters;
        let mut names: Vec<String> = parameters.iter().map(|parameter| parameter.name.to_lowercase()).collect();
        while names.last().is_some_and(|last| !is_placeholder(last) && parameters[names.len() - 1].has_default) {
            names.pop();
        }

        let are_distinct = names.iter().collect::<HashSet<_>>().len() == names.len();
        if names != usual && are_distinct && names.iter().all(|name| is_placeholder(name)) {
            return Some(names.iter().map(|name| format!("{{{name}}}")).collect::<Vec<_>>().join(", "));
        }
        let mut in_order = parameters.iter().zip(&usual);
        let is_misplaced = in_order.any(|(own, usual)| is_placeholder(&own.name) && own.name != *usual);
        let can_take_all = (names.len()..=parameters.len()).contains(&usual.len());
        (can_take_all && !is_misplaced).then(|| "{m}, {n}, {k}, {params}".into())
    }

    /// It is spelt as a user would spell it for all algorithms, so that both give one hash.
    fn entry(&self, algorithm: Algorithm) -> Result<String> {
        let Definition { name, template_parameters, .. } = &self.kernel;
        let pattern = match name.rsplit_once(algorithm.name()) {
            Some((before, after)) => format!("{before}{{algorithm}}{after}"),
            None => name.clone(),
        };
        if template_parameters.is_empty() {
            return Ok(pattern);
        }
        let arguments = self.template_arguments(algorithm).with_context(|| {
            let own: Vec<&str> = template_parameters.iter().map(|parameter| parameter.name.as_str()).collect();
            let usual: Vec<&str> = algorithm.parameters().map(Parameter::name).collect();
            format!(
                "{}: {name} has the template parameters <{}>, where {algorithm} has <m, n, k, {}>; \
                 say with --entry what they take",
                self.place(),
                own.join(", "),
                usual.join(", ")
            )
        })?;
        Ok(format!("{pattern}<{arguments}>"))
    }
}

/// The entries of the algorithms that these files have a kernel for. A lone kernel whose name says no algorithm
/// serves them all.
pub(super) fn entries(files: &[SourceFile]) -> Result<Entries> {
    let mut found: Vec<Found> = Vec::new();
    for file in files {
        for kernel in file.outline().kernels.into_iter().filter(takes_a_stack) {
            // The branches of an `#if` may each define it.
            if !found.iter().any(|earlier| earlier.kernel.name == kernel.name) {
                found.push(Found { kernel, file: &file.path });
            }
        }
    }
    let has_algorithms = found.iter().any(|kernel| kernel.algorithm().is_some());
    let mut entries = Entries::new();
    for algorithm in Algorithm::DBCSR {
        let serves = |kernel: &&Found| !has_algorithms || kernel.algorithm() == Some(algorithm);
        match found.iter().filter(serves).collect::<Vec<_>>()[..] {
            [] => {}
            [only] => drop(entries.insert(algorithm, only.entry(algorithm)?)),
            [first, second, ..] => bail!(
                "{}: {} could be the kernel of the algorithm {algorithm}, and so could {} ({}); say which with --entry",
                first.place(),
                first.kernel.name,
                second.kernel.name,
                second.place()
            ),
        }
    }
    Ok(entries)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The entries of one file with a kernel for each of these template parameters and names.
    fn entries_of(kernels: &[(&str, &str)]) -> Result<Entries> {
        let define = |(parameters, name): &(&str, &str)| {
            let parameters = parameters.replace(", ", ", int ");
            format!("template <int {parameters}> __global__ void {name}{CONVENTION} {{}}\n")
        };
        entries(&[SourceFile { path: "k.cu".into(), text: kernels.iter().map(define).collect() }])
    }

    #[test]
    fn algorithms_come_from_names_and_arguments_from_names_or_order() {
        let entries = entries_of(&[
            ("m, n, k, M, N, threads, grouping, minblocks", "small_gemm_medium"),
            ("THREADS, M, N, K, unroll = 2", "gemm_tiny"),
            ("a, b, c, d, e, f, g, h, i, j", "Large_DB2"),
            ("m", "reference"),
        ]);
        let expected = [
            (Algorithm::Tiny, "gemm_{algorithm}<{threads}, {m}, {n}, {k}>".into()),
            (Algorithm::Medium, "small_gemm_{algorithm}<{m}, {n}, {k}, {params}>".into()),
            (Algorithm::LargeDb2, "Large_DB2<{m}, {n}, {k}, {params}>".into()),
        ];
        assert_eq!(entries.unwrap(), Entries::from(expected));
    }

    #[test]
    fn a_lone_kernel_serves_every_algorithm() {
        let entries = entries_of(&[("m, n, k, threads", "gemm")]).unwrap();
        assert_eq!(entries.into_values().collect::<Vec<_>>(), ["gemm<{m}, {n}, {k}, {threads}>"; 5]);
    }

    #[test]
    fn nothing_is_guessed() {
        let refusal = |kernels: &[(&str, &str)]| entries_of(kernels).unwrap_err().to_string();
        let twice = refusal(&[("m", "a_tiny"), ("m", "b_tiny")]);
        assert!(twice.starts_with("k.cu, line 1: a_tiny could be") && twice.contains("b_tiny (k.cu, line 2)"));
        assert!(refusal(&[("m, n, k, block", "tiny")]).contains("<m, n, k, block>, where tiny has <m, n, k, threads,"));
        assert!(refusal(&[("m, n, k, grouping, block, minblocks", "tiny")]).contains("--entry"));
    }
}
