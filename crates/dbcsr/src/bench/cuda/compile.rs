//! Turning the configurations of a shape into loadable images.

use std::path::Path;

use anyhow::{Result, bail};
use kernelseer_dbcsr::kernel::{Config, Shape, Status};
use rayon::prelude::*;

use crate::compiler::{Compiled, Compiler, Failure, Installation};
use crate::{Kernels, Target};

/// An NVRTC that loads, with the kernels and the target to use it on.
#[derive(Clone, Debug)]
pub struct Toolchain {
    installation: Installation,
    kernels: Kernels,
}

impl Toolchain {
    /// Finds NVRTC: at `nvrtc` if given, else through the system's loader, else in the usual places.
    pub fn find(nvrtc: Option<&Path>, kernels: Kernels, target: Target) -> Result<Self> {
        Ok(Self { installation: Installation::find(nvrtc, target)?, kernels })
    }

    /// Such as `nvrtc 13.0 cubin`.
    pub fn describe(&self) -> String {
        self.installation.describe()
    }

    /// Such as `nvrtc 13.0`.
    pub fn version(&self) -> String {
        self.installation.version()
    }

    /// Compiles each kernel, on all cores, and returns the compiler's complaint where it has one.
    pub fn try_each(&self, kernels: &[(Shape, Config)], tick: impl Fn() + Sync) -> Result<Vec<Option<String>>> {
        self.kernels.check_source(&mut self.installation.compiler())?;
        let share = kernels.len().div_ceil(rayon::current_num_threads()).max(1);
        let try_share = |share: &[(Shape, Config)]| {
            let mut compiler = self.installation.compiler();
            let try_one = |(shape, config): &(Shape, Config)| {
                let failure = self.kernels.compile(&mut compiler, *shape, &[*config])?.failures.swap_remove(0);
                tick();
                Ok(failure.map(|failure| failure.detail))
            };
            share.iter().map(try_one).collect::<Result<Vec<_>>>()
        };
        Ok(kernels.par_chunks(share).map(try_share).collect::<Result<Vec<_>>>()?.concat())
    }
}

impl Kernels {
    /// Fails if the source is refused whatever the configuration.
    pub(crate) fn check_source(&self, compiler: &mut Compiler) -> Result<()> {
        let shape = Shape { m: 4, n: 4, k: 4 };
        if let Some(config) = kernelseer_dbcsr::kernel::fallback(shape).filter(|_| !self.compile_singly())
            && let Err(log) = compiler.run(&self.source, self.options(shape, &config), Vec::new())?
        {
            bail!("the kernels do not compile:\n{log}");
        }
        Ok(())
    }

    /// Compiles the configurations as one program, which shares the cost of parsing. If that is
    /// refused, each is tried alone, so that one bad configuration costs only itself.
    pub(crate) fn compile(&self, compiler: &mut Compiler, shape: Shape, configs: &[Config]) -> Result<Compiled> {
        let mut compiled = Compiled::of(configs.len());
        let singly = |indices: &[usize]| indices.iter().map(|&index| vec![index]).collect::<Vec<_>>();
        let all: Vec<usize> = (0..configs.len()).collect();
        let mut groups = if self.compile_singly() || all.is_empty() { singly(&all) } else { vec![all] };
        while let Some(group) = groups.pop() {
            let entries = group.iter().map(|&index| self.entry(shape, &configs[index])).collect();
            match compiler.run(&self.source, self.options(shape, &configs[group[0]]), entries)? {
                Ok(image) => compiled.images.push((image, group)),
                Err(_) if group.len() > 1 => groups.extend(singly(&group)),
                Err(detail) => compiled.failures[group[0]] = Some(Failure { status: Status::CompileError, detail }),
            }
        }
        Ok(compiled)
    }
}
