//! The files that a command reads: completing what they leave out, and joining them.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use rayon::prelude::*;

use crate::formats::{self, Contents};
use crate::model::Model;
use crate::results::{Objective, ObjectiveChoice, RecordedRun, Results};
use crate::space::Size;

/// Reads one file of results, and says if its end is missing.
pub(crate) fn read_file(path: &Path) -> Result<Contents> {
    let contents = formats::read(path)?;
    if contents.is_torn {
        log::info!("{}: it ends within an entry, which is left out.", path.display());
    }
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

/// Files of results, and what the user adds to them.
#[derive(Clone, Debug, Default)]
pub struct Inputs {
    /// In any format that can be read.
    pub files: Vec<PathBuf>,
    /// The GPUs of the files that name none: one for all of them, or one for each.
    pub devices: Vec<String>,
    /// Likewise their problem sizes.
    pub sizes: Vec<Size>,
    /// The kernel's name, in place of what the files call it.
    pub kernel: Option<String>,
    /// What is optimised.
    pub objective: ObjectiveChoice,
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
            self.results.names == other.results.names
        } else {
            self.results.kernel == other.results.kernel
        }
    }
}

/// Hands out a flag's values to the files that lack what it gives.
fn supply<T>(
    files: &mut [InputFile],
    flag: &str,
    values: &[T],
    lacks: fn(&RecordedRun) -> bool,
    set: fn(&mut RecordedRun, &T),
) -> Result<()> {
    let lacking: Vec<&mut InputFile> = files.iter_mut().filter(|file| file.results.runs.iter().any(lacks)).collect();
    let given = values.len();
    let needed = lacking.len();
    ensure!(given <= 1 || given == needed, "{flag} is given {given} times, but {needed} files need it");
    if given == 1 && needed == 0 {
        log::warn!("{flag} is not used, since every file has its own.");
    }
    for (file, value) in lacking.into_iter().zip(values.iter().cycle()) {
        for run in file.results.runs.iter_mut().filter(|run| lacks(run)) {
            set(run, value);
        }
    }
    Ok(())
}

impl Inputs {
    /// Each file's results, with what the user adds.
    fn read_each(&self) -> Result<Vec<InputFile<'_>>> {
        // All are read before an error is returned, so that it is always that of the first bad file.
        let read: Vec<Result<InputFile>> =
            self.files.par_iter().map(|path| Ok(InputFile { path, results: read_file(path)?.results })).collect();
        let mut files = read.into_iter().collect::<Result<Vec<_>>>()?;
        let lacks_device = |run: &RecordedRun| !run.has_device();
        let lacks_size = |run: &RecordedRun| !run.size.is_known();
        supply(&mut files, "--device", &self.devices, lacks_device, |run, device| run.device = device.clone())?;
        supply(&mut files, "--size", &self.sizes, lacks_size, |run, size| run.size = size.clone())?;
        for InputFile { path, results } in &mut files {
            ensure!(!results.runs.iter().any(lacks_device), ask_for_device(path));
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
        for InputFile { path, results } in files {
            let name = path.display();
            let runs_apart = joined.runs.len() + results.runs.len();
            // A file of another kernel is refused for that, whatever its objective.
            let its_objective = results.objective(&self.objective);
            joined.join(results).with_context(|| format!("{name} does not go with {first}"))?;
            let its_objective = its_objective.with_context(|| name.to_string())?;
            if its_objective != objective {
                bail!("{name} has the objective {its_objective}, but {first} has {objective}; choose with --objective");
            }
            if joined.runs.len() < runs_apart {
                log::info!("{name}: it adds to an earlier file of the same GPU and size.");
            }
        }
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
