//! What the runs of `validate` say about this table's entries.

use std::collections::{BTreeMap, BTreeSet};

use kernelseer_core::files::file_name;

use super::inputs::ValidationFile;
use super::material::Material;
use crate::gain::SLOWER_BELOW;
use crate::kernel::{Shape, Status, Workload};
use crate::validate::{Comparison, Compilation, Failed, Kernel, Refusal, Validation};

/// An entry and a rival that both ran.
pub(super) struct Pair<'a> {
    pub shape: Shape,
    pub entry: &'a Kernel,
    pub rival: &'a Kernel,
}

impl Pair<'_> {
    /// The entry's speed over the rival's, on the workload at this place.
    pub fn speedup(&self, workload: usize) -> Option<f64> {
        Some(self.rival.us_on(workload)? / self.entry.us_on(workload)?)
    }
}

/// The entries beside one rival's kernels.
pub(super) struct Contest<'a> {
    /// As a sentence names it.
    pub rival: String,
    /// Whether those are the kernels that the entries take the place of.
    pub is_present: bool,
    pub pairs: Vec<Pair<'a>>,
}

impl Contest<'_> {
    pub fn speedups(&self, workload: usize) -> Vec<(Shape, f64)> {
        self.pairs.iter().filter_map(|pair| Some((pair.shape, pair.speedup(workload)?))).collect()
    }

    /// The entries that lose by more than the noise.
    pub fn slower(&self, workload: usize) -> Vec<Shape> {
        let losses = self.speedups(workload).into_iter().filter(|(_, speedup)| *speedup < SLOWER_BELOW);
        losses.map(|(shape, _)| shape).collect()
    }
}

/// A run on a GPU, without the entries that are not the table's.
pub(super) struct Run<'a> {
    pub name: String,
    pub validation: &'a Validation,
    pub entries: BTreeMap<Shape, &'a Kernel>,
    /// The place of the workload that is most like a real multiplication's.
    pub main: usize,
    pub contests: Vec<Contest<'a>>,
    pub failures: Vec<Failed<'a>>,
}

impl<'a> Run<'a> {
    pub fn new(file: &'a ValidationFile, material: &Material) -> Self {
        let validation = &file.validation;
        let entries: BTreeMap<_, _> =
            validation.entries().filter(|(shape, entry)| material.is_entry(*shape, entry.configuration)).collect();
        let mut failures = validation.failures();
        failures.retain(|failed| entries.contains_key(&failed.shape));
        Self {
            name: file_name(&file.path),
            validation,
            entries,
            main: validation.workloads.iter().position(|workload| !workload.is_lone_random()).unwrap_or(0),
            contests: (0..validation.rivals.len()).filter_map(|rival| contest(validation, rival, material)).collect(),
            failures,
        }
    }

    pub fn workload(&self) -> Workload {
        self.validation.workloads[self.main]
    }

    /// The places of the workloads that a verdict rests on: those like a real multiplication's, if it has any.
    pub fn judged(&self) -> impl Iterator<Item = usize> {
        let workloads = self.validation.workloads.iter().enumerate();
        workloads.filter(|(place, workload)| *place == self.main || !workload.is_lone_random()).map(|(place, _)| place)
    }

    /// The sampled entries that are another table's.
    pub fn foreign(&self) -> usize {
        self.validation.entries().count() - self.entries.len()
    }

    /// The entries that ran and were right in every element.
    pub fn right(&self) -> impl Iterator<Item = (Shape, &Kernel)> {
        self.entries.iter().map(|(shape, entry)| (*shape, *entry)).filter(|(_, entry)| entry.status == Status::Ok)
    }

    /// Those with the kernels that the entries take the place of.
    pub fn present_contests(&self) -> impl Iterator<Item = &Contest<'a>> {
        self.contests.iter().filter(|contest| contest.is_present)
    }

    pub fn comparison(&self, contest: &Contest, workload: usize) -> Option<Comparison> {
        Comparison::of(contest.speedups(workload).into_iter(), self.validation.seed)
    }
}

/// `None` if no entry of the table has met another kernel of this rival.
fn contest<'a>(validation: &'a Validation, place: usize, material: &Material) -> Option<Contest<'a>> {
    let is_generic = place == Validation::GENERIC;
    let mut pairs = Vec::new();
    for result in &validation.shapes {
        let (Some(entry), Some(rival)) = (&result.entry, result.rival(place)) else { continue };
        let shape = result.shape;
        // A shape with an old entry does not run the generic kernel, and one without has it as that table's stand-in.
        let is_in_play = material.against.is_none() || material.old_entry(shape).is_some() != is_generic;
        let have_run = entry.status == Status::Ok && rival.status == Status::Ok;
        let differ = entry.configuration != rival.configuration;
        if material.is_entry(shape, entry.configuration) && is_in_play && have_run && differ {
            pairs.push(Pair { shape, entry, rival });
        }
    }
    let is_present = |pair: &Pair| material.present_kernel(pair.shape) == Some(pair.rival.configuration);
    let name = Validation::short_name(&validation.rivals[place]);
    (!pairs.is_empty()).then(|| Contest {
        rival: if is_generic { format!("the {name}") } else { name.into() },
        is_present: material.against.is_none() || pairs.iter().all(is_present),
        pairs,
    })
}

/// A run of `validate --compile-only`, without the entries that are not the table's.
pub(super) struct Compiled<'a> {
    pub compilation: &'a Compilation,
    pub sampled: usize,
    pub failures: Vec<&'a Refusal>,
}

impl<'a> Compiled<'a> {
    /// A file that does not list its entries is taken at its word.
    pub fn new(compilation: &'a Compilation, material: &Material) -> Self {
        let drawn = compilation.entries.iter();
        let foreign: BTreeSet<Shape> = drawn
            .filter(|entry| !material.is_entry(entry.shape, entry.configuration))
            .map(|entry| entry.shape)
            .collect();
        let failures = compilation.failures.iter().filter(|refusal| !foreign.contains(&refusal.shape)).collect();
        Self { compilation, sampled: compilation.sampled.saturating_sub(foreign.len()), failures }
    }

    pub fn foreign(&self) -> usize {
        self.compilation.sampled - self.sampled
    }
}
