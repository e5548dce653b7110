//! Turning the configurations of a shape into loadable images.

use anyhow::{Result, bail};
use kernelseer_cuda::{Compiled, Compiler, Failure, FailureKind, Installation, Module};
use rayon::prelude::*;

use super::kernels::Kernels;
use crate::kernel::{Config, Shape, generic_kernel};

/// Compiles each configuration for its shape, on all cores, and returns the compiler's complaint where it has one.
/// `tick` is called after each.
pub fn compile_each(
    installation: &Installation,
    kernels: &Kernels,
    configs: &[(Shape, Config)],
    tick: impl Fn() + Sync,
) -> Result<Vec<Option<String>>> {
    check_source(&mut installation.compiler(), kernels)?;
    let on_one_core = |configs: &[(Shape, Config)]| {
        let mut compiler = installation.compiler();
        let mut complaints = Vec::new();
        for &(shape, config) in configs {
            let mut compiled = Compiled::of(1);
            compile(&mut compiler, kernels, shape, &[(0, config)], &mut compiled)?;
            let failure = compiled.failures.swap_remove(0);
            complaints.push(failure.map(|failure| failure.detail));
            tick();
        }
        Ok(complaints)
    };
    let per_core = configs.len().div_ceil(rayon::current_num_threads()).max(1);
    let complaints: Vec<_> = configs.par_chunks(per_core).map(on_one_core).collect::<Result<_>>()?;
    Ok(complaints.concat())
}

/// Fails if the source is refused whatever the configuration.
pub(super) fn check_source(compiler: &mut Compiler, kernels: &Kernels) -> Result<()> {
    let shape = Shape { m: 4, n: 4, k: 4 };
    if !kernels.compile_singly()
        && let Some(config) = generic_kernel(shape)
        && let Err(log) = compiler.run(kernels.source(), &kernels.options(shape, &config), Vec::new())?
    {
        let advice = kernels.macro_advice().map(|advice| format!("\n{advice}")).unwrap_or_default();
        bail!("the kernels do not compile:\n{}{advice}", log.trim_end());
    }
    Ok(())
}

/// Compiles the configurations as one program, which shares the cost of parsing. If that is
/// refused, each is tried alone, so that one bad configuration costs only itself. Each has its place in `compiled`.
pub(super) fn compile(
    compiler: &mut Compiler,
    kernels: &Kernels,
    shape: Shape,
    configs: &[(usize, Config)],
    compiled: &mut Compiled,
) -> Result<()> {
    let mut named = Vec::new();
    for &(place, config) in configs {
        match kernels.entry(shape, &config) {
            Some(entry) => named.push(Named { place, config, entry }),
            None => {
                let detail = format!("--source has no kernel named after {}", config.algorithm);
                compiled.failures[place] = Some(Failure::new(FailureKind::Compile, detail));
            }
        }
    }
    let together = if kernels.compile_singly() { 1 } else { named.len().max(1) };
    let mut programs: Vec<&[Named]> = named.chunks(together).collect();
    while let Some(program) = programs.pop() {
        let entries = program.iter().map(|kernel| kernel.entry.clone()).collect();
        let places = program.iter().map(|kernel| kernel.place).collect();
        match compiler.run(kernels.source(), &kernels.options(shape, &program[0].config), entries)? {
            Ok(image) => compiled.modules.push(Module { image, places }),
            Err(_) if program.len() > 1 => programs.extend(program.chunks(1)),
            Err(log) => {
                kernels.warn_of_macros();
                compiled.failures[program[0].place] = Some(Failure::new(FailureKind::Compile, log));
            }
        }
    }
    Ok(())
}

/// A configuration that the source has a kernel for.
struct Named {
    place: usize,
    config: Config,
    /// That kernel's C++ name.
    entry: String,
}
