//! `kernelseer validate`

use std::path::{Path, PathBuf};

use anyhow::Result;
use clap::Args;
use kernelseer_core::files::is_same_file;
use kernelseer_dbcsr::bench::cuda::Reference;
use kernelseer_dbcsr::install::tree;
use kernelseer_dbcsr::kernel::{Device, KernelSet, Setup};
use kernelseer_dbcsr::validate::{self, Options, Sample, Validation};

use super::devices::{device, device_help};
use super::kernels::KernelFlags;
use super::request::ShapeFlags;
use super::workload::WorkloadFlags;
use crate::cli::console;
use crate::cli::flags::Common;
use crate::cli::next::{Ending, Next, unused};

const AFTER_A_FAILURE: &str = "leave the table out of your build until the failures above are mended";

#[derive(Args)]
#[command(after_help = "Without a workload or a GPU log, all standard ones are checked and timed.")]
pub struct Flags {
    /// A DBCSR table, or a kernel list. A list's entries run on kernelseer's kernels, whatever --source says
    table: PathBuf,
    /// How many of its entries to draw; with a log, the heaviest
    #[arg(long, value_name = "N", default_value_t = 100, value_parser = clap::value_parser!(u32).range(1..))]
    sample: u32,
    #[command(flatten)]
    shapes: ShapeFlags,
    /// Another table or list to time beside it; only shapes that both hold are drawn. With a log, the generic kernel
    /// stands in where it has no entry. May be repeated
    #[arg(long, value_name = "TABLE")]
    against: Vec<PathBuf>,
    /// The model whose estimates are shown beside the measured speeds
    #[arg(long, value_name = "MODEL")]
    model: Option<PathBuf>,
    /// Leave out the shapes that the model learnt from (without --model: any built-in one)
    #[arg(long)]
    unseen: bool,
    /// Only compile the entries, which needs NVRTC but no GPU
    #[arg(long)]
    compile_only: bool,
    #[arg(long, value_name = "GPU", value_parser = device, requires = "compile_only", help = device_help("The GPU to compile for"))]
    device: Option<Device>,
    #[command(flatten)]
    workload: WorkloadFlags,
    #[command(flatten)]
    kernels: KernelFlags,
}

pub fn run(flags: Flags, common: Common) -> Result<Ending> {
    let request = flags.shapes.source().request()?;
    let sample = Sample::draw(Options {
        workloads: validate::workloads_for(&request.blend(&flags.workload.options())?),
        table: flags.table.clone(),
        against: flags.against.clone(),
        sample: flags.sample as usize,
        shapes: request.named,
        flops: request.flops,
        model: flags.model,
        unseen: flags.unseen,
        seed: common.seed,
    })?;
    let settings = flags.workload.replayed_by(flags.kernels.settings(Reference::Cpu, common.seed)?);
    if flags.compile_only {
        let compilation = validate::compile_only(&sample, flags.device.as_ref(), &settings)?;
        console::summary(common.json, &compilation, || compilation.lines())?;
        let on_gpu = || Next::advice("on a machine with the GPU, run the same command without --compile-only");
        let next = if common.json {
            report(&flags.table, flags.against.first())
        } else if compilation.ok {
            on_gpu()
        } else {
            Next::advice(AFTER_A_FAILURE)
        };
        return Ok(Ending::answer(compilation.ok, next));
    }
    let validation = validate::on_gpu(&sample, settings)?;
    console::summary(common.json, &validation, || validation.lines())?;
    let in_source =
        flags.kernels.source.first().and_then(|kernels| tree::table_beside(kernels, &validation.setup.device));
    let present = flags.against.first().or(in_source.as_ref()).filter(|present| !is_same_file(present, &flags.table));
    let next = if common.json { report(&flags.table, present) } else { after_running(&validation) };
    Ok(Ending::answer(validation.ok, next))
}

fn report(table: &Path, present: Option<&PathBuf>) -> Next {
    let next = Next::report("kernelseer").files([table]).flag("against", present);
    next.flag("output", [unused("report.html")]).repeating(&["model", "device"])
}

fn after_running(validation: &Validation) -> Next {
    let Setup { device, kernel_set, .. } = &validation.setup;
    Next::advice(if !validation.ok {
        AFTER_A_FAILURE.into()
    } else if kernel_set.is_tensor() {
        "start your program through `kernelseer run`, which chooses such kernels as it goes".into()
    } else if kernel_set.name == KernelSet::BUILTIN {
        "check it on DBCSR's own kernels: add --source DBCSR/src/acc/libsmm_acc/kernels --define __CUDA=1".into()
    } else {
        format!("build DBCSR with it as {}", tree::place_of_table(&device.dbcsr_file()))
    })
}
