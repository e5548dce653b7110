//! Reading files of any kind into one set of data.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result, bail};
use kernelseer_core::bulk;

use super::file_summary::FileSummary;
use super::options::DataOptions;
use super::thinning::{MOST_TIMED, thin_out};
use super::wrong::leave_out_wrong;
use crate::formats::observations::{self, Defaults};
use crate::formats::{COUNT_AHEAD_AT, FileKind, LeftOut, RowCount, Table, is_possible_speed, kind_of};
use crate::kernel::{Device, KernelSet, Observation, Setup, Status};
use crate::model::{Model, shipped};
use crate::training::{Training, Winner};

/// The data of all files, which are of one kernel set.
#[derive(Debug, Default)]
pub struct Dataset {
    /// One for each device.
    setups: Vec<FoundSetup>,
    pub observations: Vec<Observation>,
    pub winners: Vec<Winner>,
    pub files: Vec<FileSummary>,
}

#[derive(Debug)]
struct FoundSetup {
    setup: Setup,
    first_file: PathBuf,
}

impl Dataset {
    /// What can be learnt from: as [`Self::read_all`], without the speeds of kernels that any file records as wrong,
    /// and thinned out if there are millions.
    pub fn read(options: &DataOptions) -> Result<Self> {
        let mut dataset = Self::read_all(options)?;
        leave_out_wrong(&mut dataset.observations, &mut dataset.winners);
        thin_out(&mut dataset.observations, MOST_TIMED);
        Ok(dataset)
    }

    /// Reads the files in order, and says of each GPU why its first file counts as that GPU's.
    pub fn read_all(options: &DataOptions) -> Result<Self> {
        let mut dataset = Self::default();
        let mut is_counted = false;
        for path in &options.files {
            if !is_counted && dataset.observations.len() >= COUNT_AHEAD_AT {
                refuse_too_many_rows(&options.files)?;
                is_counted = true;
            }
            let known_devices = dataset.setups.len();
            let device = match kind_of(path)? {
                FileKind::Table => dataset.add_table(path, options)?,
                FileKind::Lines => dataset.add_observations(path, options)?,
            };
            if dataset.setups.len() > known_devices {
                options.explain_device(path, &device);
            }
            options.check_name(path, &device)?;
        }
        Ok(dataset)
    }

    /// One for each device.
    pub fn setups(&self) -> impl Iterator<Item = &Setup> {
        self.setups.iter().map(|found| &found.setup)
    }

    /// The setup of the first file.
    pub fn first_setup(&self) -> Result<&Setup> {
        self.setups().next().context("there is no file to learn from")
    }

    /// The setup, which has to be the only one. `advice` says what to do with several devices.
    pub fn only_setup(&self, advice: &str) -> Result<&Setup> {
        if let [first, second, ..] = &self.setups[..] {
            bail!("{}. {advice}", first.contrast_with(&second.setup, &second.first_file));
        }
        self.first_setup()
    }

    /// The built-in model that fills in for what tables and the autotuner's logs leave open; `None` if the data have
    /// enough other measurements.
    pub fn built_in_prior(&self, device: &Device) -> Result<Option<Model>> {
        if Training::measured_freely(&self.observations) {
            return Ok(None);
        }
        let is_tensor = self.setups().any(|setup| setup.kernel_set.is_tensor());
        shipped::for_job(device, is_tensor).map(Some)
    }

    /// Notes a setup, and refuses a second kernel set.
    fn add_setup(&mut self, setup: &Setup, path: &Path) -> Result<()> {
        if let Some(known) = self.setups.iter().find(|known| !known.setup.kernel_set.matches(&setup.kernel_set)) {
            bail!(
                "{}. Times of different kernel sets are not comparable; train on one, then on the other with --model",
                known.contrast_with(setup, path)
            );
        }
        for known in &mut self.setups {
            if known.setup.absorb(setup) {
                return Ok(());
            }
        }
        self.setups.push(FoundSetup { setup: setup.clone(), first_file: path.into() });
        Ok(())
    }

    /// Returns the file's GPU.
    fn add_observations(&mut self, path: &Path, options: &DataOptions) -> Result<Device> {
        let defaults = Defaults { device: options.device.clone(), kernel_set: options.kernel_set.clone() };
        let found = observations::read(path, &defaults)?;
        for row in &found.rows {
            self.add_setup(&row.setup, path)?;
        }
        let setup = found.rows.first().with_context(|| format!("{}: it has no row", path.display()))?.setup.clone();
        if found.assumed {
            log::info!("{}: taken as {setup}; --device and --kernel-set say otherwise.", path.display());
        }
        let failures = found.rows.iter().filter(|row| row.outcome.status != Status::Ok).count();
        self.files.push(FileSummary {
            file: path.display().to_string(),
            device: setup.device.name.clone(),
            measurements: found.rows.len() - failures,
            failures,
            shapes: count_shapes(&found.rows),
            ..FileSummary::default()
        });
        bulk::append(&mut self.observations, found.rows);
        Ok(setup.device.clone())
    }

    /// Takes the autotuned entries, and returns the table's GPU.
    fn add_table(&mut self, path: &Path, options: &DataOptions) -> Result<Device> {
        let mut table = Table::read(path)?;
        let device = options.device_of_table(path)?;
        let all_entries = table.entries.len();
        table.entries.retain(|entry| entry.perf.is_some());
        if let Some(problem) = table.illegal(&device.limits).next() {
            bail!("{}, {problem} (for the {})", path.display(), device.name);
        }
        let name = options.kernel_set.as_deref().unwrap_or(KernelSet::DBCSR).into();
        let kernel_set = KernelSet { name, hash: String::new() };
        self.add_setup(&Setup { device: device.clone(), kernel_set, compiler: String::new() }, path)?;

        let shared_device = Arc::new(device.clone());
        let earlier_winners = self.winners.len();
        let mut left_out = LeftOut::default();
        for entry in &table.entries {
            let gflops = entry.perf.unwrap_or_default();
            if !is_possible_speed(gflops, entry.shape, &device) {
                left_out.add(entry.line() as u64, &device.name, || format!("perf is {gflops} GFLOP/s"));
                continue;
            }
            self.winners.push(Winner {
                device: shared_device.clone(),
                shape: entry.shape,
                config: entry.config,
                gflops,
            });
        }
        left_out.warn(path);
        let winners = self.winners.len() - earlier_winners;
        self.files.push(FileSummary {
            file: path.display().to_string(),
            device: device.name.clone(),
            winners,
            predicted_skipped: all_entries - table.entries.len(),
            shapes: winners,
            ..FileSummary::default()
        });
        Ok(device)
    }
}

impl FoundSetup {
    fn contrast_with(&self, other: &Setup, other_file: &Path) -> String {
        format!("{}: it has {other}, but {} has {}", other_file.display(), self.first_file.display(), self.setup)
    }
}

fn refuse_too_many_rows(files: &[PathBuf]) -> Result<()> {
    let mut count = RowCount::default();
    for path in files {
        if kind_of(path)? == FileKind::Lines {
            observations::count_rows(path, &mut count)?;
        }
    }
    Ok(())
}

fn count_shapes(rows: &[Observation]) -> usize {
    // Collecting would make room for as many shapes as there are rows.
    let mut shapes = HashSet::new();
    for row in rows {
        shapes.insert(row.shape);
    }
    shapes.len()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::{Folder, autotuner_line, predicted, tuned};

    const HEADER: &str = "device,kernel_set,m,n,k,algorithm,threads,grouping,minblocks,us_tuning\n";

    fn read(files: &[&PathBuf], device: Option<&str>) -> Result<Dataset> {
        let files = files.iter().map(|path| path.to_path_buf()).collect();
        let device = device.map(|name| Device::named(name).unwrap());
        Dataset::read(&DataOptions { files, device, ..DataOptions::default() })
    }

    fn refusal(files: &[&PathBuf], device: Option<&str>) -> String {
        read(files, device).unwrap_err().to_string()
    }

    #[test]
    fn logs_and_tables_of_one_gpu_are_pooled_in_order() {
        let folder = Folder::new();
        let log =
            folder.write("V100.log", [(5, 2), (4, 2), (4, 3)].map(|(k, group)| autotuner_line(k, group, 9)).concat());
        let table = folder.write_table("parameters_V100.json", &[tuned(4, 32), predicted(5, 48)]);
        let dataset = read(&[&log, &table], None).unwrap();
        assert_eq!(dataset.only_setup("").unwrap().to_string(), "device V100, kernel set dbcsr");
        let depths: Vec<u32> = dataset.observations.iter().map(|row| row.shape.k).collect();
        assert_eq!(depths, [5, 4, 4]);
        assert!(dataset.files[0].to_string().ends_with("3 measurements and 0 failures of 2 shapes"));
        assert!(dataset.files[1].to_string().ends_with("1 autotuned entries; 1 predicted ones are not learnt from"));
    }

    #[test]
    fn the_flag_names_the_gpu_only_of_files_that_state_none() {
        let folder = Folder::new();
        let measured = folder.write("times.csv", format!("{HEADER}P100,dbcsr,4,4,4,tiny,32,16,1,9.5\n"));
        let table = folder.write_table("t.json", &[tuned(4, 32)]);
        let dataset = read(&[&measured, &table], Some("A100")).unwrap();
        let devices: Vec<&str> = dataset.setups().map(|setup| setup.device.name.as_str()).collect();
        assert_eq!(devices, ["P100", "A100"]);
        assert!(dataset.only_setup("Pick one").unwrap_err().to_string().ends_with("P100, kernel set dbcsr. Pick one"));
        assert!(refusal(&[&table], None).ends_with("a table names no device; give it with --device"));
    }

    #[test]
    fn the_flag_overrides_the_name_only_of_a_single_file() {
        let folder = Folder::new();
        let table = folder.write_table("P100.json", &[tuned(4, 32)]);
        assert_eq!(read(&[&table], Some("A100")).unwrap().winners[0].device.name, "A100");
        assert!(refusal(&[&table, &table], Some("A100")).ends_with("use --transfer-to"));
    }

    #[test]
    fn a_wrong_result_holds_in_either_order_for_its_own_gpu() {
        let folder = Folder::new();
        let header = HEADER.replace('\n', ",status\n");
        let row = |device, grouping, rest| format!("{device},dbcsr,4,4,4,tiny,32,{grouping},1,{rest}\n");
        let wrong = folder.write("wrong.csv", header.clone() + &row("P100", 16, ",wrong_result"));
        let timed = folder.write("timed.csv", header.clone() + &row("P100", 16, "9,ok") + &row("P100", 8, "20,ok"));
        let other = folder.write("other.csv", header + &row("V100", 16, "7,ok"));
        for files in [[&wrong, &timed, &other], [&timed, &other, &wrong]] {
            let rows = read(&files, None).unwrap().observations;
            let times: Vec<f32> = rows.iter().filter_map(|row| Some(row.outcome.timings.first()?.us)).collect();
            assert_eq!(times, [20.0, 7.0]);
        }
    }

    #[test]
    fn kernel_sets_are_never_mixed() {
        let folder = Folder::new();
        let measured = folder.write("times.csv", format!("{HEADER}P100,mine,4,4,4,tiny,32,16,1,9.5\n"));
        let table = folder.write_table("P100.json", &[tuned(4, 32)]);
        assert!(refusal(&[&measured, &table], None).contains("different kernel sets are not comparable"));
    }
}
