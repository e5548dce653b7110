//! `kernelseer validate`

mod report;

use std::collections::{HashMap, HashSet};
use std::path::PathBuf;

use anyhow::{Result, ensure};
use clap::Args;
use kernelseer_cuda::{Installation, Target};
use kernelseer_dbcsr::bench::cuda::{Live, Reference, compile_each};
use kernelseer_dbcsr::formats::Table;
use kernelseer_dbcsr::formats::observations::Defaults;
use kernelseer_dbcsr::kernel::{Config, Device, Shape, fallback, obstacle};
use kernelseer_dbcsr::model::{Estimator, Model, shipped};
use kernelseer_dbcsr::validate::{self, Contest};
use rand::seq::SliceRandom;
use report::Report;
use serde_json::json;

use crate::cli::console::{self, note};
use crate::cli::dbcsr::kernels::KernelFlags;
use crate::cli::dbcsr::request::{Request, ShapeFlags, WorkloadFlags, percent};
use crate::cli::flags::Common;

#[derive(Args)]
#[command(after_help = "Without a workload or a GPU log, all three standard ones are checked and timed.")]
pub struct Flags {
    /// A DBCSR table
    table: PathBuf,
    /// How many of its entries to draw; with a log, the heaviest
    #[arg(long, value_name = "N", default_value_t = 100, value_parser = clap::value_parser!(u32).range(1..))]
    sample: u32,
    #[command(flatten)]
    shapes: ShapeFlags,
    /// Another table to time beside it; only shapes that both hold are drawn. With a log, the generic kernel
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
    /// The GPU to compile for [default: the one in the table's name, or else H100]
    #[arg(long, value_name = "GPU", value_parser = super::devices::device, requires = "compile_only")]
    device: Option<Device>,
    #[command(flatten)]
    workload: WorkloadFlags,
    #[command(flatten)]
    kernels: KernelFlags,
}

/// The seeded sample, each entry with the generic kernel and then the other tables' entries.
fn draw(flags: &Flags, request: &Request, model: Option<&Model>, seed: u64) -> Result<Vec<Contest>> {
    let configs =
        |path: &PathBuf| Ok(Table::read(path)?.entries.iter().map(|entry| (entry.shape, entry.config)).collect());
    let tables: Vec<HashMap<Shape, Config>> =
        [&flags.table].into_iter().chain(&flags.against).map(configs).collect::<Result<_>>()?;
    let name = flags.table.display();
    let mut shapes = Vec::from_iter(tables[0].keys().copied());
    ensure!(!shapes.is_empty(), "{name}: the table has no entry");
    if let Some(named) = &request.named {
        shapes.retain(|shape| named.binary_search(shape).is_ok());
        ensure!(!shapes.is_empty(), "{name}: it has none of the named shapes");
    }
    for (path, other) in flags.against.iter().zip(&tables[1..]).filter(|_| request.flops.is_none()) {
        shapes.retain(|shape| other.contains_key(shape));
        ensure!(!shapes.is_empty(), "{name}: it has no shape in common with {}", path.display());
    }
    if flags.unseen {
        let judges = model.map_or_else(shipped::all, |model| Ok(vec![model.clone()]))?;
        shapes.retain(|shape| !judges.iter().any(|model| model.has_seen(*shape)));
        ensure!(!shapes.is_empty(), "{name}: the model learnt from every one of these shapes, so --unseen leaves none");
    }

    shapes.sort();
    let count = shapes.len().min(flags.sample as usize);
    if let Some(flops) = &request.flops {
        shapes.sort_by(|a, b| flops[b].total_cmp(&flops[a]));
        let taken: HashSet<&Shape> = shapes[..count].iter().collect();
        let rest: f64 = flops.iter().filter(|(shape, _)| !taken.contains(shape)).map(|(_, flops)| flops).sum();
        let share = percent(1.0 - rest / flops.values().sum::<f64>());
        note(format!(
            "Taking the heaviest {count} of the {} that the table holds, with {share} of the flops.",
            shapes.len()
        ));
    } else {
        shapes.shuffle(&mut kernelseer_dbcsr::kernel::random(seed, 0));
        note(format!("Drawing {count} of {} shapes.", shapes.len()));
    }
    shapes.truncate(count);
    shapes.sort();
    let contest = |shape: Shape| {
        let mut configs = Vec::from_iter(tables.iter().map(|table| table.get(&shape).copied().or(fallback(shape))));
        configs.insert(report::FALLBACK, fallback(shape));
        Contest { shape, configs, outcomes: Vec::new() }
    };
    Ok(shapes.into_iter().map(contest).collect())
}

pub fn run(flags: Flags, common: Common) -> Result<bool> {
    let request = flags.shapes.request()?;
    let workloads = request.blend(&flags.workload)?.workloads();
    let model = flags.model.as_deref().map(|path| kernelseer_dbcsr::model::choose(Some(path), None)).transpose()?;
    let mut contests = draw(&flags, &request, model.as_ref(), common.seed)?;
    if flags.compile_only {
        return compile_only(&flags, &contests, common);
    }

    let Live { setup, pipeline: mut bench } = Live::open(flags.kernels.settings(Reference::Cpu, common.seed)?)?;
    let bar = console::bar(contests.len(), "shapes");
    validate::run(&mut contests, &mut bench, &setup.device.limits, &workloads, || bar.inc(1))?;
    drop(bar);

    if let Some(Model { about, .. }) = model
        .as_ref()
        .filter(|m| !m.about.knows(&setup.device.limits) || !m.about.kernel_set.matches(&setup.kernel_set))
    {
        note(format!(
            "The estimates come from device {}, kernel set {}; this run has {setup}.",
            about.source_names(),
            about.kernel_set
        ));
    }
    let estimator = model.as_ref().map(|model| Estimator { model, device: &setup.device.limits });
    let rivals =
        ["fallback".into()].into_iter().chain(flags.against.iter().map(|path| path.display().to_string())).collect();
    let mut report = Report::new(&contests, &setup, bench.driver(), rivals, &workloads, estimator, common.seed);
    request.flops.iter().for_each(|flops| report.weigh(&contests, flops));
    console::summary(common.json, &report, || report.lines())?;
    Ok(report.ok)
}

fn compile_only(flags: &Flags, contests: &[Contest], common: Common) -> Result<bool> {
    let device = Defaults { device: flags.device.clone(), kernel_set: None }.device_for(&flags.table);
    let device = device.map_or_else(|| Device::named("H100"), Ok)?;
    let kernels = flags.kernels.kernels()?;
    let set = kernels.set().clone();
    let target = Target { capability: device.limits.capability, ptx: flags.kernels.ptx };
    let toolchain = Installation::find(flags.kernels.nvrtc.as_deref(), target)?;

    let (mut launchable, mut failures) = (Vec::new(), Vec::new());
    for (shape, config) in contests.iter().filter_map(|contest| Some((contest.shape, contest.configs[0]?))) {
        match obstacle(shape, &config, &device.limits) {
            Some(rule) => failures.push((shape, format!("cannot launch: {rule}"))),
            None => launchable.push((shape, config)),
        }
    }
    let bar = console::bar(launchable.len(), "kernels");
    let logs = compile_each(&toolchain, &kernels, &launchable, || bar.inc(1))?;
    drop(bar);
    failures.extend(launchable.iter().zip(logs).filter_map(|((shape, _), log)| Some((*shape, log?))));

    let (sampled, compiled, compiler) = (contests.len(), contests.len() - failures.len(), toolchain.describe());
    let describe = |(shape, cause): &(Shape, String)| json!({ "shape": shape.to_string(), "detail": cause });
    let summary = json!({
        "device": device.name, "kernel_set": set, "compiler": compiler,
        "sampled": sampled, "compiled": compiled, "ok": failures.is_empty(),
        "failures": Vec::from_iter(failures.iter().map(describe)),
    });
    console::summary(common.json, &summary, || {
        let total = format!(
            "{compiled} of {sampled} entries compile for the {} (kernel set {set}, {compiler}). Nothing was run.",
            device.name
        );
        failures.iter().map(|(shape, cause)| format!("{shape}: {cause}")).chain([total]).collect()
    })?;
    Ok(failures.is_empty())
}
