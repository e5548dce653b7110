//! How a run was started: what the `DBCSR|` and `GLOBAL|` lines at its top say.

use serde::Serialize;

/// A log gives the ranks of the whole job, but not its nodes. GPU nodes commonly have 8 to 16 cores for each GPU, so
/// ranks beyond this many threads are taken to be on other nodes.
const MOST_THREADS_SHARING: u32 = 16;

/// One line of settings.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Setting {
    /// The CPU's library, which is the first line of a run.
    Driver,
    Densification,
    SizesWithStacks(u32),
    Ranks(u32),
    Threads(u32),
    GpusPerNode(u32),
    /// `DBCSR_RUN_ON_GPU=0`.
    GpuDisabled,
    /// The last line above those of sorting, which are left out if that is off.
    BeforeSorting,
    Sorting,
    /// Any other line that only a build for GPUs prints.
    GpuBuild,
    /// Any other line, which still shows that the file comes from CP2K.
    Other,
}

/// A number of things, of which there is at least one.
fn positive(word: &str, setting: fn(u32) -> Setting) -> Setting {
    word.parse().ok().filter(|count| *count > 0).map_or(Setting::Other, setting)
}

impl Setting {
    /// From the words after `DBCSR|`.
    pub fn of_dbcsr(words: &[&str]) -> Self {
        match *words {
            ["Multiplication", "driver", ..] | ["CPU", "Multiplication", "driver", ..] => Self::Driver,
            ["Use", "multiplication", "densification", "T", ..] => Self::Densification,
            ["Multiplication", "size", "stacks", count, ..] => positive(count, Self::SizesWithStacks),
            // Older releases call the ranks nodes.
            ["MPI:", "Number", "of", "processes" | "nodes", count, ..] => positive(count, Self::Ranks),
            ["OMP:", "Current", "number", "of", "threads", count, ..] => positive(count, Self::Threads),
            ["ACC:", "Number", "of", "devices/node", "0", ..] => Self::GpuDisabled,
            ["ACC:", "Number", "of", "devices/node", count, ..] => positive(count, Self::GpusPerNode),
            ["ACC:", "GPU", "backend", "is", "enabled", "F", ..] => Self::GpuDisabled,
            ["ACC:", "Min.", "flop", "for", "processing", ..] => Self::BeforeSorting,
            ["ACC:", "Min.", "flop", "for", "sorting", ..] => Self::Sorting,
            ["ACC:", ..] => Self::GpuBuild,
            _ => Self::Other,
        }
    }

    /// From the words after `GLOBAL|`.
    pub fn of_global(words: &[&str]) -> Self {
        match *words {
            ["Total", "number", "of", "message", "passing", "processes", count] => positive(count, Self::Ranks),
            ["Number", "of", "threads", "for", "this", "process", count] => positive(count, Self::Threads),
            _ => Self::Other,
        }
    }
}

/// The settings of one run. An excerpt may lack any of them.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
pub struct Settings {
    /// MPI ranks, on all nodes together.
    pub ranks: Option<u32>,
    /// OpenMP threads of each rank.
    pub threads: Option<u32>,
    /// The GPUs that the first rank sees.
    pub gpus_per_node: Option<u32>,
    /// `N_SIZE_MNK_STACKS`: how many block sizes have stacks of their own.
    #[serde(rename = "n_size_mnk_stacks")]
    pub sizes_with_stacks: Option<u32>,
    /// Whether DBCSR had a GPU to use.
    pub has_gpu: Option<bool>,
    /// `DBCSR_ACCDRV_STACK_SORT`, which only a build for GPUs has.
    pub sorts_stacks: Option<bool>,
    /// Whether blocks were merged into larger ones.
    pub densified: bool,
}

impl Settings {
    /// Takes note of a line.
    pub(super) fn add(&mut self, setting: Setting) {
        match setting {
            // What came before belongs to a run that was killed.
            Setting::Driver => *self = Self { has_gpu: Some(false), ..Self::default() },
            Setting::Densification => self.densified = true,
            Setting::SizesWithStacks(count) => self.sizes_with_stacks = Some(count),
            Setting::Ranks(count) => self.ranks = Some(count),
            Setting::Threads(count) => self.threads = Some(count),
            Setting::GpusPerNode(count) => {
                self.gpus_per_node = Some(count);
                self.has_gpu = Some(true);
            }
            Setting::GpuDisabled => {
                self.gpus_per_node = Some(0);
                self.has_gpu = Some(false);
            }
            Setting::GpuBuild => self.has_gpu = Some(self.gpus_per_node != Some(0)),
            Setting::BeforeSorting => self.sorts_stacks = Some(false),
            Setting::Sorting => self.sorts_stacks = Some(true),
            Setting::Other => {}
        }
    }

    /// How many streams launch on one GPU at once: one for each thread of each rank that shares it.
    ///
    /// CP2K deals its ranks over a node's GPUs, of which a CPU run is given one. No more ranks share a GPU than fit in
    /// [`MOST_THREADS_SHARING`] threads, and at least one.
    pub(super) fn streams(&self) -> Option<u32> {
        let threads = self.threads?;
        let gpus = self.gpus_per_node.unwrap_or(1).max(1);
        let ranks_if_on_one_node = self.ranks.unwrap_or(1).div_ceil(gpus);
        let most_ranks = (MOST_THREADS_SHARING / threads).max(1);
        Some(threads * ranks_if_on_one_node.min(most_ranks))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ranks_share_a_gpu_up_to_the_cores_that_it_commonly_has() {
        let streams = |ranks, threads, gpus_per_node| {
            Settings { ranks: Some(ranks), threads: Some(threads), gpus_per_node, ..Settings::default() }.streams()
        };
        assert_eq!(streams(4, 3, Some(4)), Some(3));
        assert_eq!(streams(8, 3, Some(4)), Some(6));
        assert_eq!(streams(2, 2, None), Some(4));
        assert_eq!(streams(324, 1, Some(1)), Some(16));
        assert_eq!(streams(324, 6, Some(1)), Some(12));
        assert_eq!(streams(8, 72, Some(4)), Some(72));
        assert_eq!(Settings::default().streams(), None);
    }

    #[test]
    fn a_disabled_gpu_stays_disabled_whatever_lines_follow() {
        let mut settings = Settings::default();
        for line in ["CPU Multiplication driver BLAS", "ACC: Number of devices/node 0", "ACC: Size of binning bins 16"]
        {
            settings.add(Setting::of_dbcsr(&line.split(' ').collect::<Vec<_>>()));
            assert_eq!(settings.has_gpu, Some(false));
        }
    }
}
