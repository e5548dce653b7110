//! The one rule that says which GPU a job is about. `docs/reference/dbcsr/gpus.md` gives it to users.

use std::fmt;
use std::path::Path;

use anyhow::{Result, ensure};
use kernelseer_core::files::file_name;

use super::lookalike::{Likeness, Lookalike};
use super::stated::Stated;
use crate::kernel::Device;

/// Where nothing else speaks. It is the newest NVIDIA GPU that DBCSR has a table for, and a model of it is built in.
const DEFAULT_DEVICE: &str = "H100";

/// All that speaks for one GPU or another, in the order of precedence.
#[derive(Clone, Copy, Debug, Default)]
pub struct Hints<'a> {
    /// What the user said with `--device`.
    pub flag: Option<&'a Device>,
    /// The GPU that an input was measured on, by its own account.
    pub stated: Option<&'a Stated>,
    /// The GPU of a model that the user named.
    ///
    /// A model can be carried over to any GPU, so it yields to files whose names all contradict it. It does come
    /// before a name that fits, since DBCSR serves several GPUs from one file: an H200 from `parameters_H100.json`.
    pub model: Option<&'a Device>,
    /// The tables and other files whose names may hold a GPU's. The first that does counts.
    pub files: &'a [&'a Path],
}

/// The hint that decided.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Basis<'a> {
    /// `--device`.
    Flag,
    /// What this file states.
    Contents(&'a Path),
    /// The named model.
    Model,
    /// The name of this file.
    FileName(&'a Path),
    /// There was none.
    Default,
}

/// A GPU, and why it is that one. It displays as the note for the user.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Decision<'a> {
    /// The GPU.
    pub device: Device,
    /// The reason.
    pub basis: Basis<'a>,
}

/// A file whose name holds a GPU's.
#[derive(Debug)]
pub(crate) struct NamedFile<'a> {
    pub path: &'a Path,
    pub device: Device,
}

impl NamedFile<'_> {
    /// Whether it is named after the table that serves this GPU, or after a card of the same architecture and table.
    fn fits(&self, device: &Device) -> bool {
        let is_akin = self.device.limits.capability == device.limits.capability;
        device.is_served_by(&self.device.name) || (is_akin && self.device.dbcsr_file() == device.dbcsr_file())
    }

    pub fn warn_that_the_gpu_is(&self, device: &Device) {
        log::warn!("{}: its name says {}, but the GPU is the {}.", self.path.display(), self.device.name, device.name);
    }
}

impl<'a> Hints<'a> {
    /// Applies the rule.
    pub fn decide(&self) -> Decision<'a> {
        if let Some(device) = self.flag {
            return Decision { device: device.clone(), basis: Basis::Flag };
        }
        if let Some(Stated { device, path }) = self.stated {
            return Decision { device: device.clone(), basis: Basis::Contents(path) };
        }
        if let Some(device) = self.model
            && self.names_allow(device)
        {
            return Decision { device: device.clone(), basis: Basis::Model };
        }
        if let Some(NamedFile { path, device }) = self.named_files().next() {
            return Decision { device, basis: Basis::FileName(path) };
        }
        let device = Device::named(DEFAULT_DEVICE).expect("the default is in the catalogue");
        Decision { device, basis: Basis::Default }
    }

    /// Applies the rule, tells the user the answer with its reason, and warns of each name that contradicts it.
    /// Refuses to guess for a file whose name says a GPU that is not known.
    pub fn announce(&self) -> Result<Decision<'a>> {
        let decision = self.decide();
        self.ensure_no_guess(&decision)?;
        log::info!("{decision}");
        self.warn_of_other_names(&decision.device);
        decision.warn_of_names_in(self.files);
        Ok(decision)
    }

    /// Warns of each file whose name says another GPU than this one.
    pub(crate) fn warn_of_other_names(&self, device: &Device) {
        for file in self.contradicting(device) {
            file.warn_that_the_gpu_is(device);
        }
        for (path, Lookalike { word, .. }) in self.unknown_gpus(device) {
            log::warn!("{}: its name says {word}, but the GPU is the {}.", path.display(), device.name);
        }
    }

    fn ensure_no_guess(&self, Decision { device, basis }: &Decision) -> Result<()> {
        for (path, Lookalike { word, likeness }) in self.unknown_gpus(device) {
            let is_of_other_vendor = likeness == Likeness::Amd && !device.limits.is_amd();
            let is_guess = *basis == Basis::Default || (*basis == Basis::Model && is_of_other_vendor);
            ensure!(
                !is_guess,
                "{}: its name says {word}, which is no known GPU. Say which it is with --device: a card that \
                 `kernelseer devices` lists, an architecture such as sm_86 or gfx90a, or a device file",
                path.display()
            );
        }
        Ok(())
    }

    /// The files whose names say a GPU that is neither in the catalogue nor this one, each once.
    fn unknown_gpus(&self, device: &Device) -> Vec<(&'a Path, Lookalike)> {
        let lookalike = |&path: &&'a Path| Some((path, Lookalike::in_name(&file_name(path))?));
        let mut files: Vec<_> = self.files.iter().filter_map(lookalike).collect();
        files.retain(|(_, lookalike)| lookalike.likeness > Likeness::Perhaps && !lookalike.suits(device));
        files.dedup_by_key(|(path, _)| *path);
        files
    }

    /// The files whose names do not fit this GPU, each once.
    pub(crate) fn contradicting(&self, device: &Device) -> Vec<NamedFile<'a>> {
        let mut files: Vec<NamedFile> = self.named_files().filter(|file| !file.fits(device)).collect();
        files.dedup_by_key(|file| file.path);
        files
    }

    fn names_allow(&self, device: &Device) -> bool {
        self.named_files().next().is_none() || self.named_files().any(|file| file.fits(device))
    }

    fn named_files(&self) -> impl Iterator<Item = NamedFile<'a>> + use<'a> {
        self.files.iter().filter_map(|&path| Some(NamedFile { path, device: Device::mentioned_in(&file_name(path))? }))
    }
}

impl Decision<'_> {
    /// If the GPU is only the default, warns of the first of these files whose name seems to say another.
    pub(crate) fn warn_of_names_in(&self, files: &[&Path]) {
        let other_gpu = |path: &Path| match Device::mentioned_in(&file_name(path)) {
            Some(named) => (named != self.device).then_some(named.name),
            None => Lookalike::in_name(&file_name(path)).map(|lookalike| lookalike.word),
        };
        if self.basis == Basis::Default
            && let Some((path, gpu)) = files.iter().find_map(|path| Some((path.display(), other_gpu(path)?)))
        {
            log::warn!("{path}: if {gpu} is your GPU, say so with --device; the {} is taken.", self.device.name);
        }
    }
}

impl fmt::Display for Decision<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "GPU: {}, ", self.device.name)?;
        match self.basis {
            Basis::Flag => write!(f, "from --device."),
            Basis::Contents(path) => write!(f, "from the contents of {}.", path.display()),
            Basis::Model => write!(f, "from --model."),
            Basis::FileName(path) => write!(f, "from the name of {}.", path.display()),
            Basis::Default => write!(f, "by default; --device names another."),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn device(name: &str) -> Device {
        Device::named(name).unwrap()
    }

    fn note(model: Option<&str>, files: &[&str]) -> String {
        let model = model.map(device);
        let files: Vec<&Path> = files.iter().map(Path::new).collect();
        Hints { model: model.as_ref(), files: &files, ..Hints::default() }.decide().to_string()
    }

    #[test]
    fn each_hint_counts_once_those_before_it_are_gone() {
        let flag = device("K80");
        let stated = Stated { device: device("V100"), path: "times.csv".into() };
        let model = device("H200");
        let files = [Path::new("parameters_GH200.json")];
        let mut hints = Hints { flag: Some(&flag), stated: Some(&stated), model: Some(&model), files: &files };
        assert_eq!(hints.decide().to_string(), "GPU: K80, from --device.");
        hints.flag = None;
        assert_eq!(hints.decide().to_string(), "GPU: V100, from the contents of times.csv.");
        hints.stated = None;
        assert_eq!(hints.decide().to_string(), "GPU: H200, from --model.");
        hints.model = None;
        assert_eq!(hints.decide().to_string(), "GPU: GH200, from the name of parameters_GH200.json.");
        hints.files = &[];
        assert_eq!(hints.decide().to_string(), "GPU: H100, by default; --device names another.");
    }

    #[test]
    fn a_model_yields_only_to_names_that_all_contradict_it() {
        assert_eq!(note(Some("V100"), &["new.json"]), "GPU: V100, from --model.");
        assert_eq!(note(Some("V100"), &["P100.json", "V100.json"]), "GPU: V100, from --model.");
        assert_eq!(note(Some("V100"), &["Mi250.json", "new.json"]), "GPU: Mi250, from the name of Mi250.json.");
    }

    #[test]
    fn the_first_name_counts_and_a_folder_says_nothing() {
        assert_eq!(note(None, &["K40/new.json", "a100.json", "V100.json"]), "GPU: A100, from the name of a100.json.");
    }

    #[test]
    fn a_name_contradicts_only_the_gpus_that_its_file_does_not_serve() {
        let files = ["parameters_H100.json", "new.json", "parameters_A100.json", "parameters_A100.json"].map(Path::new);
        let contradicting = Hints { files: &files, ..Hints::default() }.contradicting(&device("H200"));
        let paths: Vec<&Path> = contradicting.iter().map(|file| file.path).collect();
        assert_eq!(paths, [Path::new("parameters_A100.json")]);
    }
}
