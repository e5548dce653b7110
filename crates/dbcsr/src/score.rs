//! `score`: the estimated speed of each configuration in a file.

use std::io::Write;
use std::path::PathBuf;

use anyhow::Result;
use rayon::prelude::*;

use crate::formats::{AddedColumns, Listing};
use crate::gpu::{ModelOptions, Stated};
use crate::kernel::{Config, Shape, Workload, obstacle};
use crate::model::{Confidence, Speed};
use crate::request::WorkloadOptions;

/// What the user asks for.
#[derive(Clone, Debug)]
pub struct Options {
    /// Observations, any CSV file with shapes and parameters, or a table.
    pub file: PathBuf,
    /// Whose estimates they are, and for which GPU.
    pub model: ModelOptions,
    /// Speeds are on its main workload.
    pub workload: WorkloadOptions,
}

/// The columns that are added to a file's own.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Columns {
    /// The estimated speed.
    Speed,
    /// Before it also its 90% interval, and the ways in which it lies outside the model's data.
    WithInterval,
}

impl Columns {
    fn names(self) -> &'static [&'static str] {
        match self {
            Self::Speed => &["predicted_gflops"],
            Self::WithInterval => &["low_gflops", "high_gflops", "outside", "predicted_gflops"],
        }
    }

    fn cells(self, speed: Option<&Speed>) -> Vec<String> {
        let Some(speed) = speed else { return vec![String::new(); self.names().len()] };
        let gflops = format!("{:.3}", speed.gflops);
        let [low, high] = speed.interval;
        match self {
            Self::Speed => vec![gflops],
            Self::WithInterval => vec![format!("{low:.3}"), format!("{high:.3}"), speed.marks(), gflops],
        }
    }
}

/// A file's rows with their estimates.
#[derive(Debug)]
pub struct Scores {
    listing: Listing,
    /// One for each row; `None` where the kernel cannot launch.
    speeds: Vec<Option<Speed>>,
}

impl Scores {
    /// Writes the rows, with the estimates in further columns.
    pub fn write(&self, out: impl Write, columns: Columns, as_json: bool) -> Result<()> {
        let mut cells = self.speeds.iter().map(|speed| columns.cells(speed.as_ref()));
        let added = AddedColumns { names: columns.names(), cells: &mut cells };
        if as_json { self.listing.write_json(out, added) } else { self.listing.write_csv(out, added) }
    }
}

/// Estimates each row of the file, on all cores.
pub fn score(options: &Options) -> Result<Scores> {
    let workload = options.workload.blend()?.main();
    let listing = Listing::read(&options.file)?;
    let stated = Stated::by_list(listing.list_for(), &options.file).or(Stated::in_rows_of(&options.file)?);
    let model = ModelOptions { tensor_cores: listing.has_tensor_kernels(), ..options.model.clone() };
    let chosen = model.choose(stated.as_ref(), &[&options.file])?;
    let confidence = Confidence::new(chosen.estimator());

    let by_shape = listing.kernels.par_chunk_by(|(shape, _), (next, _)| shape == next);
    let speeds: Vec<Option<Speed>> =
        by_shape.flat_map_iter(|kernels| speeds_of_one_shape(&confidence, kernels, workload)).collect();
    let without_speed = speeds.iter().filter(|speed| speed.is_none()).count();
    if without_speed > 0 {
        log::warn!("{without_speed} configurations cannot launch on the {}, and have no estimate.", chosen.device.name);
    }
    Ok(Scores { listing, speeds })
}

/// The model takes a shape's configurations as one batch, and only those that can launch.
fn speeds_of_one_shape(confidence: &Confidence, kernels: &[(Shape, Config)], workload: Workload) -> Vec<Option<Speed>> {
    let (shape, _) = kernels[0];
    let can_launch = |config: &Config| obstacle(shape, config, confidence.estimator.device).is_none();
    let configs = kernels.iter().map(|(_, config)| *config);
    let launchable: Vec<Config> = configs.clone().filter(can_launch).collect();
    let mut speeds = confidence.speeds(shape, &launchable, workload).into_iter();
    configs.map(|config| if can_launch(&config) { speeds.next() } else { None }).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::Folder;

    /// The file has to outlive them, since their text is read from it again.
    fn scores(folder: &Folder, text: &str) -> Scores {
        let file = folder.write("rows.csv", text);
        score(&Options { file, model: ModelOptions::default(), workload: WorkloadOptions::default() }).unwrap()
    }

    #[test]
    fn a_row_that_cannot_launch_stays_empty_and_shifts_no_other() {
        let header = "m,n,k,algorithm,threads,grouping,minblocks\n";
        let folders = [Folder::new(), Folder::new()];
        let all = scores(&folders[0], &format!("{header}4,4,4,tiny,48,16,1\n4,4,4,tiny,32,16,1\n"));
        let alone = scores(&folders[1], &format!("{header}4,4,4,tiny,32,16,1\n"));
        assert_eq!(all.speeds, [None, alone.speeds[0].clone()]);

        let mut csv = Vec::new();
        all.write(&mut csv, Columns::WithInterval, false).unwrap();
        let text = String::from_utf8(csv).unwrap();
        let lines: Vec<&str> = text.lines().collect();
        assert!(lines[0].ends_with("minblocks,low_gflops,high_gflops,outside,predicted_gflops"));
        assert_eq!(lines[1], "4,4,4,tiny,48,16,1,,,,");
    }

    #[test]
    fn rows_are_scored_for_the_gpu_that_they_state() {
        let on_amd =
            scores(&Folder::new(), "m,n,k,algorithm,threads,grouping,minblocks,device\n4,4,4,tiny,32,16,1,Mi250\n");
        assert_eq!(on_amd.speeds, [None], "32 threads are half a wavefront");
    }
}
