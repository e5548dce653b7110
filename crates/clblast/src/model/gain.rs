//! What the model's first choice is worth beside the library's lookup, as told by timed devices that are left out.
//!
//! The evidence for a device comes from those of its kind. Each is hidden from the model and from the lookup as far as
//! that device is new to the tables, and its timings then say which of the two rows was faster. The weights are not
//! fitted again for that: each of them rests on all devices.

use std::collections::{BTreeMap, BTreeSet};
use std::f64::consts::SQRT_2;

use kernelseer_core::stats::mean;
use serde::Serialize;

use super::copies::CopyFinder;
use super::evidence::Evidence;
use super::known::KnownDevice;
use super::ranker::Ranker;
use super::target::Target;
use crate::device::{Device, Roster};
use crate::formats::{Corpus, LookupStep};
use crate::space::Family;

/// With fewer tables in which the two rows differ, their scatter cannot be told.
const FEWEST_CASES: usize = 5;
/// A family's mean gain is drawn towards that of all families, as if it had so many more cases with that gain.
const POOLED_CASES: f64 = 2.0;
/// The model's row replaces the library's if it is at least twice as likely to be faster as not.
const CONVINCING_CHANCE: f64 = 2.0 / 3.0;
/// So many devices are left out, those with most timed tables. Each costs as much as a prediction.
const MAX_DEVICES: usize = 16;

/// A row's speed over the library's.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub(crate) struct Gain {
    pub expected: f64,
    /// That it is above 1 on this device. `None` if the device has timed both rows.
    pub chance: Option<f64>,
    /// The tables of other devices that this rests on.
    pub cases: usize,
}

impl Gain {
    pub fn measured(speedup: f64) -> Self {
        Self { expected: speedup, chance: None, cases: 0 }
    }

    pub fn is_convincing(&self) -> bool {
        self.chance.map_or(self.expected > 1.0, |chance| chance >= CONVINCING_CHANCE)
    }
}

/// The most general thing about a device that a table lacks.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Novelty {
    Name,
    /// For a vendor without architectures, this is the name too.
    Architecture,
    Vendor,
}

impl Novelty {
    fn of(step: LookupStep) -> Option<Self> {
        match step {
            LookupStep::Device => None,
            LookupStep::Architecture => Some(Self::Name),
            LookupStep::Namesake | LookupStep::Vendor => Some(Self::Architecture),
            LookupStep::Global => Some(Self::Vendor),
        }
    }

    /// Whether `other` can stand in for a `device` that is this new.
    fn is_of_kind(self, device: &Device, other: &Device) -> bool {
        if self == Self::Vendor { device.device_type == other.device_type } else { device.has_maker_of(other) }
    }

    /// Whether `other` has to go with a `device`, for that to be this new.
    fn hides(self, device: &Device, other: &Device) -> bool {
        match self {
            Self::Name => false,
            Self::Architecture => !device.architecture.is_empty() && device.is_in_architecture_of(other),
            Self::Vendor => device.has_maker_of(other),
        }
    }
}

/// A table of a device that was left out, in which it has timed both rows, and they differ.
#[derive(Clone, Copy, Debug)]
struct Case {
    family: Family,
    log_gain: f64,
}

/// The gain to expect in a family, if gains are normal about their family's mean.
fn estimate(cases: &[Case], family: Family) -> Option<Gain> {
    let all: Vec<f64> = cases.iter().map(|case| case.log_gain).collect();
    let overall = mean(&all).filter(|_| all.len() >= FEWEST_CASES)?;
    let variance = all.iter().map(|gain| (gain - overall).powi(2)).sum::<f64>() / (all.len() - 1) as f64;
    let own: Vec<f64> = cases.iter().filter(|case| case.family == family).map(|case| case.log_gain).collect();
    let count = own.len() as f64 + POOLED_CASES;
    let expected = (own.iter().sum::<f64>() + POOLED_CASES * overall) / count;
    // A single table scatters about that mean, which is itself uncertain.
    let deviation = (variance * (1.0 + 1.0 / count)).sqrt().max(f64::MIN_POSITIVE);
    let chance = 0.5 * libm::erfc(-expected / deviation / SQRT_2);
    Some(Gain { expected: expected.exp(), chance: Some(chance), cases: all.len() })
}

/// The evidence for one device.
pub(crate) struct HeldOut<'a> {
    device: &'a Device,
    known: &'a [&'a KnownDevice],
    copies: &'a CopyFinder<'a>,
    /// For each of [`Self::families`].
    evidence: &'a BTreeMap<Family, Evidence<'a>>,
    /// For the library's lookup.
    tables: &'a Corpus,
    /// The indices of devices that nothing may be learnt from.
    absent: &'a [usize],
    cases: BTreeMap<Novelty, Vec<Case>>,
}

impl<'a> HeldOut<'a> {
    /// Those that some device has times of.
    pub fn families(known: &[&KnownDevice]) -> BTreeSet<Family> {
        let timed = known.iter().flat_map(|known| known.timings.keys());
        timed.map(|slot| slot.family).filter(|family| !family.has_penalties()).collect()
    }

    pub fn new(
        device: &'a Device,
        known: &'a [&'a KnownDevice],
        copies: &'a CopyFinder<'a>,
        evidence: &'a BTreeMap<Family, Evidence<'a>>,
        tables: &'a Corpus,
        absent: &'a [usize],
    ) -> Self {
        Self { device, known, copies, evidence, tables, absent, cases: BTreeMap::new() }
    }

    fn cases_of(&self, index: usize, novelty: Novelty) -> Vec<Case> {
        let left_out = self.known[index];
        let mut hidden = [self.absent, &self.copies.with_copies(index)].concat();
        hidden
            .extend((0..self.known.len()).filter(|&other| novelty.hides(&left_out.device, &self.known[other].device)));
        let absent = Roster::of(hidden.iter().map(|&index| &self.known[index].device));
        let stranger = KnownDevice::new(&left_out.device);
        let target = Target::new(&stranger, self.known, &hidden);

        let mut cases = Vec::new();
        for (&slot, timings) in left_out.timings.iter().filter(|(slot, _)| !slot.family.has_penalties()) {
            let found = self.tables.table(slot).and_then(|table| table.lookup_without(&left_out.device, &absent));
            let Some(found) = found.filter(|found| Novelty::of(found.step) == Some(novelty)) else { continue };
            let ranking =
                Ranker::new(&target, &self.evidence[&slot.family]).rank(slot.precision, left_out.proven_limits);
            let time = ranking.rows.first().filter(|&row| row != found.row).and_then(|row| timings.milliseconds(row));
            if let (Some(time), Some(librarys_time)) = (time, timings.milliseconds(found.row)) {
                cases.push(Case { family: slot.family, log_gain: (librarys_time / time).ln() });
            }
        }
        cases
    }

    fn all_cases(&self, novelty: Novelty) -> Vec<Case> {
        let can_stand_in = |&index: &usize| {
            let KnownDevice { device, timings, .. } = self.known[index];
            let is_other = !self.absent.contains(&index) && !device.is(self.device);
            !timings.is_empty() && is_other && novelty.is_of_kind(self.device, device)
        };
        let mut devices: Vec<usize> = (0..self.known.len()).filter(can_stand_in).collect();
        devices.sort_by_key(|&index| std::cmp::Reverse(self.known[index].timings.len()));
        devices.into_iter().take(MAX_DEVICES).flat_map(|index| self.cases_of(index, novelty)).collect()
    }

    /// That of the model's first choice in a table where the lookup ends at `step`, if there is evidence enough.
    pub fn gain(&mut self, family: Family, step: LookupStep) -> Option<Gain> {
        let novelty = Novelty::of(step)?;
        if !self.cases.contains_key(&novelty) {
            self.cases.insert(novelty, self.all_cases(novelty));
        }
        estimate(&self.cases[&novelty], family)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn cases(family: Family, log_gains: &[f64]) -> Vec<Case> {
        log_gains.iter().map(|&log_gain| Case { family, log_gain }).collect()
    }

    #[test]
    fn a_familys_gain_is_drawn_towards_that_of_all() {
        let all = [cases(Family::Xgemm, &[0.6, 0.6]), cases(Family::Copy, &[0.0; 4])].concat();
        // The mean is 0.2 and the variance 0.096. For xgemm, (1.2 + 2 * 0.2) / 4 = 0.4, and 0.4 / √(0.096 * 1.25) = 1.155.
        let gemm = estimate(&all, Family::Xgemm).unwrap();
        assert!((gemm.expected.ln() - 0.4).abs() < 1e-9 && (gemm.chance.unwrap() - 0.876).abs() < 1e-3, "{gemm:?}");
        assert!(gemm.is_convincing() && !estimate(&all, Family::Copy).unwrap().is_convincing());
        assert!((estimate(&all, Family::Xger).unwrap().expected.ln() - 0.2).abs() < 1e-9);
    }

    #[test]
    fn a_few_cases_are_no_evidence_however_good() {
        assert_eq!(estimate(&cases(Family::Copy, &[1.0; 4]), Family::Copy), None);
    }
}
