//! What a log shows of a run's time, and whether a new table is worth a rebuild.

use serde::Serialize;

use crate::coverage::placement::{Place, Placement};
use crate::formats::{Log, Settings, Table, Timing, Usage};
use crate::kernel::Shape;

/// A change that can save less of the run than this is not advised. The timing report cuts off just above 2%, so a
/// routine that it leaves out falls below this.
const WORTHWHILE: f64 = 0.03;
/// The CPU is many times slower than the GPU, so already this fraction of the products or flops can show in the time.
const NOTABLE_ON_CPU: f64 = 0.01;

/// What the runs had to multiply on.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Backend {
    Gpu,
    Cpu,
    /// Some runs had a GPU, and some none.
    Both,
    /// Nothing ran on a GPU, and the log lacks the lines that say whether there was one.
    Unknown,
}

impl Backend {
    fn of(log: &Log) -> Self {
        match (log.runs.with_gpu, log.runs.without_gpu) {
            (0, without) if without == log.blocks => Self::Cpu,
            (0, _) => Self::Unknown,
            (_, 0) => Self::Gpu,
            _ => Self::Both,
        }
    }
}

/// What the best predicted table would save over the kernels that the run had, by the model's estimate.
#[derive(Clone, Copy, Debug, Default, Serialize)]
pub struct KernelSaving {
    /// Summed over all GPUs, so no single one saves more.
    pub seconds: f64,
    /// Of all kernel time, if the entries that only the log knows are as fast as predicted ones.
    #[serde(rename = "share")]
    pub fraction: f64,
}

/// Some of a log's shapes.
#[derive(Clone, Copy, Debug, Default, Serialize)]
pub struct Group {
    pub shapes: usize,
    /// Of the flops of all shapes.
    #[serde(rename = "flops_share")]
    pub flops_fraction: f64,
    /// Of all products.
    #[serde(rename = "products_share")]
    pub products_fraction: f64,
}

impl Group {
    /// Among the shapes that can have an entry.
    fn of(log: &Log, placement: &Placement, belongs: impl Fn(Shape, &Usage) -> bool) -> Self {
        let all_flops = log.flops().max(1) as f64;
        let mut group = Self::default();
        for (shape, usage) in log.served_shapes() {
            if belongs(shape, usage) {
                group.shapes += 1;
                group.flops_fraction += usage.flops as f64 / all_flops;
                group.products_fraction += usage.products as f64 / placement.products.max(1) as f64;
            }
        }
        group
    }

    fn is_notable(&self) -> bool {
        self.flops_fraction.max(self.products_fraction) >= NOTABLE_ON_CPU
    }
}

/// Whether a new table is worth building DBCSR again.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Rebuild {
    /// It moves work from the CPU, whose time matters.
    Yes,
    /// It makes kernels faster, which the host may hide.
    IfGpuBound,
    No,
    /// The log lacks what it takes to tell.
    Unknown,
}

/// The most that each change could save, as fractions of the wall time.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct Bounds {
    /// A multiplication that took no time.
    pub multiplication: f64,
    /// No product on the CPU, nor any time for filling stacks, which the report does not tell apart.
    pub cpu_products: f64,
    /// The kernels of the best predicted table, if none of their time is hidden.
    pub kernels: f64,
    /// No sorting of stacks.
    pub sorting: f64,
}

impl Bounds {
    fn new(timing: &Timing, kernels: KernelSaving) -> Self {
        let multiplication = timing.multiplication.slowest_rank;
        let of_run = |seconds: f64| (seconds.min(multiplication) / timing.wall_seconds).clamp(0.0, 1.0);
        // Kernels run for no longer than the multiplication lasts, and not while they are compiled.
        let most_kernel_seconds = multiplication - timing.compiling.at_least;
        Self {
            multiplication: of_run(multiplication),
            cpu_products: of_run(timing.host.slowest_rank),
            kernels: of_run(kernels.seconds.min(kernels.fraction * most_kernel_seconds)),
            sorting: of_run(timing.sorting.slowest_rank),
        }
    }
}

/// What the verdict rests on.
#[derive(Debug, Serialize)]
pub struct Findings {
    pub backend: Backend,
    #[serde(skip)]
    pub runs: usize,
    /// Those of the heaviest run.
    pub settings: Settings,
    pub settings_differ: bool,
    pub streams: Option<u32>,
    pub timing: Option<Timing>,
    #[serde(flatten)]
    pub placement: Placement,
    /// Of the flops of shapes and mixed stacks together.
    #[serde(rename = "mixed_flops_share_at_most")]
    pub mixed_flops_bound: f64,
    /// Whether the GPU took the mixed stacks, as only the OpenCL back end can.
    #[serde(skip)]
    mixed_ran_on_gpu: bool,
    /// Whether a shape has a side that no kernel serves.
    #[serde(skip)]
    pub has_large_blocks: bool,
    /// The shapes that ran on the CPU alone, and can have an entry.
    pub cpu_shapes: Group,
    /// The shapes that ran without an entry, though the given table has one.
    pub unused_entries: Group,
    pub kernel_saving: KernelSaving,
    #[serde(rename = "saving_at_most")]
    pub bounds: Option<Bounds>,
}

impl Findings {
    pub fn new(log: &Log, table: &Table, kernel_saving: KernelSaving) -> Self {
        let placement = Placement::of(log);
        let entries = table.by_shape();
        let mixed_flops = log.mixed_flops as f64;
        Self {
            backend: Backend::of(log),
            runs: log.blocks,
            settings: log.runs.settings,
            settings_differ: log.runs.settings_differ,
            streams: log.streams(),
            timing: log.runs.timing,
            mixed_flops_bound: mixed_flops / (mixed_flops + log.flops() as f64).max(1.0),
            mixed_ran_on_gpu: log.runs.mixed_gpu_products > log.runs.mixed_products as f64 / 2.0,
            has_large_blocks: log.served_shapes().count() < log.shapes.len(),
            cpu_shapes: Group::of(log, &placement, |_, usage| usage.gpu_fraction() == 0.0),
            unused_entries: Group::of(log, &placement, |shape, usage| {
                !usage.had_entry() && entries.contains_key(&shape)
            }),
            placement,
            kernel_saving,
            bounds: log.runs.timing.map(|timing| Bounds::new(&timing, kernel_saving)),
        }
    }

    /// Whether no change to DBCSR can be worth it.
    pub fn multiplication_is_negligible(&self) -> bool {
        self.bounds.is_some_and(|bounds| bounds.multiplication < WORTHWHILE)
    }

    fn cpu_time_may_matter(&self) -> bool {
        self.bounds.is_none_or(|bounds| bounds.cpu_products >= WORTHWHILE)
    }

    pub fn mixed_stacks_may_matter(&self) -> bool {
        let fraction = self.placement.fraction(Place::Mixed).max(self.mixed_flops_bound);
        fraction >= NOTABLE_ON_CPU && !self.mixed_ran_on_gpu && self.cpu_time_may_matter()
    }

    pub fn cpu_shapes_may_matter(&self) -> bool {
        self.backend == Backend::Gpu && self.cpu_shapes.is_notable() && self.cpu_time_may_matter()
    }

    /// Only a sort that the report lists, since switching it off has a cost.
    pub fn sorting_matters(&self) -> bool {
        let is_long = |timing: Timing| timing.sorting.at_least / timing.wall_seconds >= WORTHWHILE;
        self.settings.sorts_stacks != Some(false) && self.timing.is_some_and(is_long)
    }

    /// It needs no rebuild, so it is worth a try wherever a table is not ruled out.
    pub fn run_may_gain(&self) -> bool {
        let has_other_gain = self.sorting_matters() || self.rebuild() != Rebuild::No;
        self.mixed_stacks_may_matter()
            || self.backend == Backend::Gpu && (self.cpu_shapes_may_matter() || has_other_gain)
    }

    pub fn rebuild(&self) -> Rebuild {
        if self.multiplication_is_negligible() || self.backend == Backend::Cpu {
            return Rebuild::No;
        }
        if self.backend != Backend::Gpu {
            return Rebuild::Unknown;
        }
        match self.bounds {
            Some(_) if self.cpu_shapes_may_matter() => Rebuild::Yes,
            Some(bounds) if bounds.kernels >= WORTHWHILE => Rebuild::IfGpuBound,
            Some(_) => Rebuild::No,
            // Not even a run of nothing but kernels would gain.
            None if !self.cpu_shapes_may_matter() && self.kernel_saving.fraction < WORTHWHILE => Rebuild::No,
            None => Rebuild::Unknown,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::{gpu_run, log_of};

    const ON_GPU: &str = "flops 4 x 4 x 4 1280 0.0% 0.0% 100.0% (*)\n";
    const ON_CPU: &str = "flops 4 x 4 x 60 1920 100.0% 0.0% 0.0%\n";

    fn findings(rows: &[&str], timers: &[(&str, f64)], seconds: f64, fraction: f64) -> Findings {
        let log = log_of(&gpu_run(&rows.concat(), timers));
        Findings::new(&log, &Table::default(), KernelSaving { seconds, fraction })
    }

    #[test]
    fn kernels_save_no_more_than_their_own_time_nor_than_the_multiplication_has() {
        let timers = [("dbcsr_multiply_generic", 50.0), ("jit_kernel_multiply", 10.0)];
        let bound = |seconds| findings(&[ON_GPU], &timers, seconds, 0.5).bounds.unwrap().kernels;
        // Half of 50 - 10 seconds.
        assert_eq!([bound(1000.0), bound(2.0)], [0.2, 0.02]);
        assert_eq!(findings(&[ON_GPU], &timers, 1000.0, 0.5).rebuild(), Rebuild::IfGpuBound);
        assert_eq!(findings(&[ON_GPU], &timers, 2.0, 0.5).rebuild(), Rebuild::No);
    }

    #[test]
    fn shapes_on_the_cpu_are_worth_a_rebuild_only_if_the_host_takes_time() {
        let rebuild = |timers: &[(&str, f64)]| findings(&[ON_GPU, ON_CPU], timers, 0.0, 0.0).rebuild();
        let multiplication = ("dbcsr_multiply_generic", 50.0);
        assert_eq!(rebuild(&[multiplication, ("multiply_cannon_multrec", 30.0)]), Rebuild::Yes);
        assert_eq!(rebuild(&[multiplication]), Rebuild::No);
        assert_eq!(rebuild(&[("grid_collocate", 90.0)]), Rebuild::No);
        assert_eq!(rebuild(&[]), Rebuild::Unknown);
    }

    #[test]
    fn without_a_report_only_a_negligible_saving_of_kernel_time_settles_it() {
        assert_eq!(findings(&[ON_GPU], &[], 1000.0, 0.02).rebuild(), Rebuild::No);
        assert_eq!(findings(&[ON_GPU], &[], 0.001, 0.5).rebuild(), Rebuild::Unknown);
    }
}
