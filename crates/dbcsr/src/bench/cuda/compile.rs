//! Turning the configurations of a shape into loadable images.

use anyhow::{Result, bail};
use kernelseer_cuda::{Compiled, Compiler, Failure, FailureKind, Installation, Module};
use rayon::prelude::*;

use super::kernels::Kernels;
use crate::kernel::{Config, Shape, fallback};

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
            let failure = compile(&mut compiler, kernels, shape, &[config])?.failures.swap_remove(0);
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
        && let Some(config) = fallback(shape)
        && let Err(log) = compiler.run(kernels.source(), &kernels.options(shape, &config), Vec::new())?
    {
        let advice = kernels.macro_advice().map(|advice| format!("\n{advice}")).unwrap_or_default();
        bail!("the kernels do not compile:\n{}{advice}", log.trim_end());
    }
    Ok(())
}

/// Compiles the configurations as one program, which shares the cost of parsing. If that is
/// refused, each is tried alone, so that one bad configuration costs only itself.
pub(super) fn compile(
    compiler: &mut Compiler,
    kernels: &Kernels,
    shape: Shape,
    configs: &[Config],
) -> Result<Compiled> {
    let singly = |places: Vec<usize>| places.into_iter().map(|place| vec![place]).collect::<Vec<_>>();
    let entries: Vec<Option<String>> = configs.iter().map(|config| kernels.entry(shape, config)).collect();
    let (named, unnamed): (Vec<usize>, Vec<usize>) = (0..configs.len()).partition(|&place| entries[place].is_some());
    let mut compiled = Compiled::of(configs.len());
    for place in unnamed {
        let detail = format!("--source has no kernel named after {}", configs[place].algorithm);
        compiled.failures[place] = Some(Failure::new(FailureKind::Compile, detail));
    }
    let mut programs = if kernels.compile_singly() || named.is_empty() { singly(named) } else { vec![named] };
    while let Some(places) = programs.pop() {
        let entries = places.iter().filter_map(|&place| entries[place].clone()).collect();
        let options = kernels.options(shape, &configs[places[0]]);
        match compiler.run(kernels.source(), &options, entries)? {
            Ok(image) => compiled.modules.push(Module { image, places }),
            Err(_) if places.len() > 1 => programs.extend(singly(places)),
            Err(log) => {
                kernels.warn_of_macros();
                compiled.failures[places[0]] = Some(Failure::new(FailureKind::Compile, log));
            }
        }
    }
    Ok(compiled)
}
