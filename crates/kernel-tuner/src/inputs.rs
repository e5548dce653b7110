//! The files that a command reads: completing what they leave out, and joining them.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, bail, ensure};
use kernelseer_core::cancel::checkpoint;
use kernelseer_core::files::file_name;
use rayon::prelude::*;

use crate::formats::{self, Contents, Format};
use crate::model::Model;
use crate::results::{Objective, ObjectiveChoice, RecordedRun, Results, Screening, best};
use crate::space::{Setting, Size, check_names, describe, distinct};

/// Reads one file of results with all its whole entries, and says what had to be guessed.
pub(crate) fn read_unscreened(path: &Path) -> Result<Contents> {
    let contents = formats::read(path)?;
    let name = path.display();
    if let Some(line) = contents.torn_line {
        formats::warn_of_torn_entry(path, line);
    }
    if contents.format == Format::List {
        let parameters = contents.results.names.join(", ");
        log::info!("{name}: a list of tune_kernel's results, whose parameters are taken to be {parameters}.");
    }
    if !contents.made_integers.is_empty() {
        log::info!("{name}: the whole reals of {} are taken for integers.", contents.made_integers.join(", "));
    }
    Ok(contents)
}

/// The same with only the entries that count for this objective.
pub(crate) fn read_file(path: &Path, objective: &ObjectiveChoice) -> Result<Contents> {
    checkpoint();
    let mut contents = read_unscreened(path)?;
    contents.results.screen(objective, path.display());
    Ok(contents)
}

/// Reads a model for the kernel of this name and these parameters, which the file `subject` is about.
pub(crate) fn read_model(path: &Path, kernel: &str, names: &[String], subject: &Path) -> Result<Model> {
    let name = path.display();
    let subject = subject.display();
    let model = Model::read(path)?.reordered(names).with_context(|| format!("{name} and {subject}"))?;
    let modelled = &model.about.kernel;
    if !modelled.is_empty() && !kernel.is_empty() && modelled != kernel {
        log::warn!("{name} is a model of the kernel {modelled}, and {subject} has {kernel}.");
    }
    Ok(model)
}

/// What to tell a user whose file names no GPU.
pub(crate) fn ask_for_device(path: &Path) -> String {
    format!("{}: it names no GPU; give the name with --device", path.display())
}

/// What stands in for the GPU of a file that names none: the file's name without its extensions.
pub(crate) fn device_named_after(path: &Path) -> String {
    file_name(path).split('.').next().unwrap_or_default().into()
}

/// Files of results, and what the user adds to them.
#[derive(Clone, Debug, Default)]
pub struct Inputs {
    /// In any format that can be read.
    pub files: Vec<PathBuf>,
    /// The GPUs of the files that name none: one for all of them, or one for each.
    pub devices: Vec<String>,
    /// Likewise their problem sizes.
    pub sizes: Vec<Size>,
    /// The values of parameters that files lack: for each name one for all such files, or one for each.
    pub assumed: Vec<Setting>,
    /// The kernel's name, in place of what the files call it.
    pub kernel: Option<String>,
    /// What is optimised.
    pub objective: ObjectiveChoice,
    /// Whether a file's name stands in for a GPU that is named nowhere.
    pub names_devices_after_files: bool,
}

/// The joined files of one kernel.
#[derive(Debug)]
pub(crate) struct Dataset {
    pub results: Results,
    pub objective: Objective,
}

struct InputFile<'a> {
    path: &'a Path,
    results: Results,
}

impl InputFile<'_> {
    /// Where a kernel has no name, its parameters tell it.
    fn is_of_same_kernel(&self, other: &Self) -> bool {
        if self.results.kernel.is_empty() || other.results.kernel.is_empty() {
            let (names, others) = (&self.results.names, &other.results.names);
            names.len() == others.len() && names.iter().all(|name| others.contains(name))
        } else {
            self.results.kernel == other.results.kernel
        }
    }
}

/// Pairs the files that are `lacking` what a flag gives with its values: one for all, or one for each.
fn hand_out<'v, File, T>(flag: &str, values: &'v [T], lacking: Vec<File>) -> Result<Vec<(File, &'v T)>> {
    let given = values.len();
    let needed = lacking.len();
    ensure!(given <= 1 || given == needed, "{flag} is given {given} times, but {needed} files need it");
    if given == 1 && needed == 0 {
        log::warn!("{flag} is not used, since every file has its own.");
    }
    Ok(lacking.into_iter().zip(values.iter().cycle()).collect())
}

/// Sets a flag's values in the runs that lack what it gives.
fn supply<T>(
    files: &mut [InputFile],
    flag: &str,
    values: &[T],
    lacks: fn(&RecordedRun) -> bool,
    set: fn(&mut RecordedRun, &T),
) -> Result<()> {
    let lacking: Vec<&mut InputFile> = files.iter_mut().filter(|file| file.results.runs.iter().any(lacks)).collect();
    for (file, value) in hand_out(flag, values, lacking)? {
        for run in file.results.runs.iter_mut().filter(|run| lacks(run)) {
            set(run, value);
        }
    }
    Ok(())
}

/// The end of the refusal of two files of one kernel whose parameters differ.
fn advice_on_parameters(results: &Results, other: &Results) -> String {
    let is_one_kernel = results.kernel == other.kernel || results.kernel.is_empty() || other.kernel.is_empty();
    let is_shared = |name: &&String| results.names.contains(name) && other.names.contains(name);
    match other.names.iter().chain(&results.names).find(|name| !is_shared(name)) {
        Some(name) if is_one_kernel => format!("; give the value that a file lacks with --assume {name}=VALUE"),
        _ => String::new(),
    }
}

/// A wrong output may be due to its GPU or size, so it rules out nothing elsewhere. But Kernel Tuner often does not
/// check outputs, and a kernel that leaves out work tends to win.
fn warn_of_suspect_winners(results: &Results, objective: &Objective) {
    let mut wrong = HashMap::new();
    for run in &results.runs {
        wrong.extend(run.entries.iter().filter(|entry| entry.is_wrong()).map(|entry| (&entry.config, run)));
    }
    for run in results.runs.iter().filter(|_| !wrong.is_empty()) {
        if let Some(winner) = best(&run.entries, objective)
            && let Some(RecordedRun { device, size, .. }) = wrong.get(&winner.entry.config)
        {
            let winner = describe(&results.names, &winner.entry.config);
            log::warn!(
                "{winner} is best on {} at {}, but gave a wrong output on {device} at {size}.",
                run.device,
                run.size
            );
        }
    }
}

impl Inputs {
    /// Gives the assumed values to the files that lack their parameters.
    fn supply_parameters(&self, files: &mut [InputFile]) -> Result<()> {
        for name in distinct(self.assumed.iter().map(|setting| &setting.name).collect()) {
            let settings: Vec<&Setting> = self.assumed.iter().filter(|setting| setting.name == *name).collect();
            let count = files.len();
            let lacking: Vec<_> = files.iter_mut().filter(|file| !file.results.names.contains(name)).collect();
            if lacking.len() == count && settings.len() == 1 {
                log::warn!("no file has the parameter {name} of --assume.");
            }
            for (file, setting) in hand_out(&format!("--assume {name}"), &settings, lacking)? {
                file.results.add_parameter(name, &setting.value);
                check_names(&file.results.names).with_context(|| file.path.display().to_string())?;
            }
        }
        Ok(())
    }

    /// Each file's results, with what the user adds.
    fn read_each(&self) -> Result<Vec<InputFile<'_>>> {
        // All are read before an error is returned, so that it is always that of the first bad file.
        let read: Vec<Result<InputFile>> = self
            .files
            .par_iter()
            .map(|path| Ok(InputFile { path, results: read_file(path, &self.objective)?.results }))
            .collect();
        let mut files = read.into_iter().collect::<Result<Vec<_>>>()?;
        let lacks_device = |run: &RecordedRun| !run.has_device();
        let lacks_size = |run: &RecordedRun| !run.size.is_known();
        supply(&mut files, "--device", &self.devices, lacks_device, |run, device| run.device = device.clone())?;
        supply(&mut files, "--size", &self.sizes, lacks_size, |run, size| run.size = size.clone())?;
        self.supply_parameters(&mut files)?;
        for InputFile { path, results } in &mut files {
            for run in results.runs.iter_mut().filter(|run| lacks_device(run)) {
                ensure!(self.names_devices_after_files, ask_for_device(path));
                run.device = device_named_after(path);
                log::info!("{}: it names no GPU, so that is taken to be {}.", path.display(), run.device);
            }
            if let Some(kernel) = &self.kernel {
                results.kernel = kernel.clone();
            }
        }
        Ok(files)
    }

    fn join(&self, files: Vec<InputFile>) -> Result<Dataset> {
        let mut files = files.into_iter();
        let InputFile { path: first, results: mut joined } = files.next().context("there is no file")?;
        let first = first.display();
        let objective = joined.objective(&self.objective).with_context(|| first.to_string())?;
        let mut has_joined_runs = false;
        for InputFile { path, results } in files {
            let name = path.display();
            let runs_apart = joined.runs.len() + results.runs.len();
            // A file of another kernel is refused for that, whatever its objective.
            let its_objective = results.objective(&self.objective);
            let advice = advice_on_parameters(&joined, &results);
            joined.join(results).map_err(|error| anyhow!("{name} does not go with {first}: {error:#}{advice}"))?;
            let its_objective = its_objective.with_context(|| name.to_string())?;
            if its_objective != objective {
                bail!("{name} has the objective {its_objective}, but {first} has {objective}; choose with --objective");
            }
            if joined.runs.len() < runs_apart {
                has_joined_runs = true;
                log::info!("{name}: it adds to an earlier file of the same GPU and size.");
            }
        }
        // A stray may have been alone in its file.
        let mut screening = Screening::new(&joined.names, &objective.name);
        for run in joined.runs.iter_mut().filter(|_| has_joined_runs) {
            screening.leave_out_impossible(&mut run.entries);
        }
        screening.warn("the joined files");
        warn_of_suspect_winners(&joined, &objective);
        Ok(Dataset { results: joined, objective })
    }

    /// All files as one. They have to be of one kernel.
    pub(crate) fn read(&self) -> Result<Dataset> {
        self.join(self.read_each()?)
    }

    /// The files of each kernel as one.
    pub(crate) fn read_by_kernel(&self) -> Result<Vec<Dataset>> {
        let mut groups: Vec<Vec<InputFile>> = Vec::new();
        for file in self.read_each()? {
            match groups.iter_mut().find(|group| group[0].is_of_same_kernel(&file)) {
                Some(group) => group.push(file),
                None => groups.push(vec![file]),
            }
        }
        groups.into_iter().map(|group| self.join(group)).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::{Folder, results, run, timed};

    #[test]
    fn devices_go_in_turn_to_the_files_that_name_none() {
        let folder = Folder::new();
        let cache = |name, device| folder.cache(name, &results(vec![run(device, 9, vec![timed(&[1], 1.0)])]));
        let files = vec![cache("a", ""), cache("b", "named"), cache("c", "")];
        let read = |devices: &[&str]| {
            let devices = devices.iter().map(ToString::to_string).collect();
            let dataset = Inputs { files: files.clone(), devices, ..Inputs::default() }.read()?;
            anyhow::Ok(dataset.results.runs.into_iter().map(|run| run.device).collect::<Vec<_>>())
        };
        assert_eq!(read(&["A", "C"]).unwrap(), ["A", "named", "C"]);
        assert_eq!(read(&["both"]).unwrap(), ["both", "named"]);
        assert_eq!(read(&["A", "B", "C"]).unwrap_err().to_string(), "--device is given 3 times, but 2 files need it");
        assert_eq!(read(&[]).unwrap_err().to_string(), ask_for_device(&files[0]));
    }

    #[test]
    fn two_kernels_are_kept_apart_unless_they_are_given_one_name() {
        let folder = Folder::new();
        let cache = |kernel: &str| {
            let results = Results { kernel: kernel.into(), ..results(vec![run("A", 9, vec![timed(&[1], 1.0)])]) };
            folder.cache(kernel, &results)
        };
        let inputs = Inputs { files: vec![cache("blur"), cache("sharpen")], ..Inputs::default() };
        assert!(format!("{:#}", inputs.read().unwrap_err()).contains("it has sharpen, not blur"));
        assert_eq!(inputs.read_by_kernel().unwrap().len(), 2);
        let renamed = Inputs { kernel: Some("filter".into()), ..inputs };
        assert_eq!(renamed.read().unwrap().results.kernel, "filter");
    }
}
