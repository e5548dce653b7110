//! Each method's rows for one hidden device, compared with what is known of it.

use std::collections::BTreeMap;

use anyhow::Result;
use kernelseer_core::stats::quantile;
use serde::Serialize;
use strum::{IntoStaticStr, VariantArray};

use crate::device::{Device, Roster};
use crate::formats::{Corpus, Found, Timings};
use crate::model::{
    CopyFinder, Evidence, HeldOut, KnownDevice, Policy, Ranker, Target, assumed_limits, doublings_between,
};
use crate::space::{Constraints, Family, Limits, Row, Slot, Version};
use crate::tune::replay_unattended;

/// That of `predict` for a device whose limits are not given.
const POLICY: Policy =
    Policy { certain: Constraints { limits: Limits::NONE, version: Version::NEWEST }, is_unconditional: false };

/// A way to choose a row.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, IntoStaticStr, VariantArray)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub(super) enum Method {
    /// The library's lookup.
    Fallback,
    /// The commonest row among the device's nearest relatives.
    Commonest,
    /// The model's first choice.
    Model,
    /// The winner of a replayed `tune`.
    Tuned,
    /// What `predict` writes: the model's first choice where other timed devices speak for it, and else the lookup's.
    Predict,
}

/// A row's speed over the best one that its device measured.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Speed {
    pub is_measured: bool,
    /// A row that was not measured counts as the median one.
    pub fraction: f64,
    /// A row that was not measured counts as the slowest one.
    pub fraction_at_worst: f64,
}

impl Speed {
    fn of(timings: &Timings, row: &Row) -> Option<Self> {
        let best = timings.fastest().milliseconds;
        if let Some(milliseconds) = timings.milliseconds(row) {
            let fraction = best / milliseconds;
            return Some(Self { is_measured: true, fraction, fraction_at_worst: fraction });
        }
        let all: Vec<f64> = timings.entries.iter().map(|timing| best / timing.milliseconds).collect();
        Some(Self { is_measured: false, fraction: quantile(&all, 0.5)?, fraction_at_worst: quantile(&all, 0.0)? })
    }
}

/// One method's row for one table of one device.
pub(super) struct Case {
    pub method: Method,
    pub family: Family,
    /// Whether it breaks a rule of its family.
    pub is_illegal: bool,
    /// Whether it is legal, but asks more of the device than any of the device's own rows does.
    pub is_unproven: bool,
    /// From the tuned row. A replay has none, since it exists for too few devices to compare.
    pub distance: Option<f64>,
    /// Where the device has full timings.
    pub speed: Option<Speed>,
}

/// What two devices have in common, from the least to the most.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Relation {
    Nothing,
    Type,
    Vendor,
    Architecture,
}

impl Relation {
    fn between(device: &Device, other: &Device) -> Self {
        if device.is_in_architecture_of(other) {
            Self::Architecture
        } else if device.is_in_block_of(other) {
            Self::Vendor
        } else if device.device_type == other.device_type {
            Self::Type
        } else {
            Self::Nothing
        }
    }
}

/// Some devices, grouped by what they have in common with one, the nearest first.
struct Relatives<'a>(Vec<Vec<&'a KnownDevice>>);

impl<'a> Relatives<'a> {
    fn of(device: &Device, others: &[&'a KnownDevice]) -> Self {
        let mut groups: BTreeMap<Relation, Vec<&KnownDevice>> = BTreeMap::new();
        for other in others {
            groups.entry(Relation::between(device, &other.device)).or_default().push(other);
        }
        Self(groups.into_values().rev().collect())
    }

    /// The commonest row among the nearest that have one. A tie goes to the first in the tables.
    fn commonest(&self, slot: Slot) -> Option<&'a Row> {
        self.0.iter().find_map(|group| {
            let rows: Vec<&Row> = group.iter().filter_map(|other| other.rows.get(&slot)).collect();
            let mut counts: BTreeMap<&Row, usize> = BTreeMap::new();
            for row in &rows {
                *counts.entry(row).or_default() += 1;
            }
            let most = counts.values().max()?;
            rows.into_iter().find(|row| counts[row] == *most)
        })
    }
}

/// A device that is left out, and what remains without it.
pub(super) struct Holdout<'a> {
    /// What the methods are scored against.
    pub truth: &'a KnownDevice,
    pub known: &'a [&'a KnownDevice],
    pub copies: &'a CopyFinder<'a>,
    /// The indices of the device itself, and of those that go with it, in order.
    pub hidden: Vec<usize>,
    /// For each family that is scored or timed, with weights that were fitted without the device.
    pub evidence: &'a BTreeMap<Family, Evidence<'a>>,
    /// For the library's lookup.
    pub corpus: &'a Corpus,
}

impl Holdout<'_> {
    /// The timings that a table's speeds are taken from.
    fn full_timings(&self, slot: Slot) -> Option<&Timings> {
        self.truth.timings.get(&slot).filter(|timings| timings.is_tuned && !slot.family.has_penalties())
    }

    fn fallback(&self, slot: Slot, absent: &Roster) -> Option<Found<'_>> {
        self.corpus.table(slot)?.lookup_without(&self.truth.device, absent)
    }

    fn case(&self, method: Method, slot: Slot, row: &Row, proven: Limits) -> Case {
        let is_illegal = Limits::NONE.objection(slot, row).is_some();
        Case {
            method,
            family: slot.family,
            is_illegal,
            is_unproven: !is_illegal && proven.objection(slot, row).is_some(),
            distance: (method != Method::Tuned).then(|| doublings_between(row, &self.truth.rows[&slot]).into()),
            speed: self.full_timings(slot).and_then(|timings| Speed::of(timings, row)),
        }
    }

    /// Those of all methods, in each of `slots` that the device has a tuned row for. A replay may take `budget` rows.
    pub fn cases(&self, slots: &[Slot], budget: usize) -> Result<Vec<Case>> {
        let stranger = KnownDevice::new(&self.truth.device);
        let target = Target::new(&stranger, self.known, &self.hidden);
        let absent = Roster::of(self.hidden.iter().map(|&index| &self.known[index].device));
        let visible = (0..self.known.len()).filter(|index| self.hidden.binary_search(index).is_err());
        let visible: Vec<&KnownDevice> = visible.map(|index| self.known[index]).collect();
        let relatives = Relatives::of(&self.truth.device, &visible);
        let assumed = assumed_limits(&stranger, &visible);
        let proven = self.truth.proven_limits;
        let scored: Vec<Slot> = slots.iter().copied().filter(|slot| self.truth.rows.contains_key(slot)).collect();

        let mut held_out =
            HeldOut::new(&self.truth.device, self.known, self.copies, self.evidence, self.corpus, &self.hidden);

        let mut cases = Vec::new();
        for of_family in scored.chunk_by(|a, b| a.family == b.family) {
            let ranker = Ranker::new(&target, &self.evidence[&of_family[0].family]);
            for &slot in of_family {
                let ranking = ranker.rank(slot.precision, assumed);
                let replayed = match self.full_timings(slot) {
                    // Whoever measures can also ask the device for its limits.
                    Some(_) => replay_unattended(ranker.rank(slot.precision, proven), self.truth, budget)?,
                    None => None,
                };
                let found = self.fallback(slot, &absent);
                let gain = found.and_then(|found| held_out.gain(slot.family, found.step));
                let is_kept = POLICY.keeps(slot, found, gain);
                let fallback = found.map(|found| found.row);
                let choices = [
                    (Method::Fallback, fallback),
                    (Method::Commonest, relatives.commonest(slot)),
                    (Method::Model, ranking.rows.first()),
                    (Method::Tuned, replayed.as_ref()),
                    (Method::Predict, ranking.rows.first().filter(|_| !is_kept).or(fallback)),
                ];
                for (method, row) in choices {
                    if let Some(row) = row {
                        cases.push(self.case(method, slot, row, proven));
                    }
                }
            }
        }
        Ok(cases)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::formats::Timing;
    use crate::testing::{arm, nvidia};

    #[test]
    fn an_unmeasured_row_counts_as_the_median_one_and_at_worst_as_the_slowest() {
        let entries = [1, 2, 8].map(|value| Timing { row: vec![value], milliseconds: value.into() }).into();
        let timings = Timings::new(entries, 1.0, true);
        let speed = |value| Speed::of(&timings, &vec![value]).unwrap();
        assert_eq!(speed(8), Speed { is_measured: true, fraction: 0.125, fraction_at_worst: 0.125 });
        assert_eq!(speed(4), Speed { is_measured: false, fraction: 0.5, fraction_at_worst: 0.125 });
    }

    #[test]
    fn the_nearest_relatives_outvote_any_number_of_others() {
        let slot = Slot::single(Family::Xgemv);
        let with_row =
            |(device, size)| KnownDevice { rows: [(slot, vec![size, 1])].into(), ..KnownDevice::new(&device) };
        let known =
            [(arm("A"), 32), (arm("B"), 32), (nvidia("SM7.0", "C"), 64), (nvidia("SM8.0", "D"), 128)].map(with_row);
        let size_for = |device| Relatives::of(&device, &known.each_ref()).commonest(slot).unwrap()[0];
        assert_eq!(size_for(nvidia("SM8.0", "New")), 128);
        assert_eq!(size_for(nvidia("SM9.0", "New")), 64);
        assert_eq!(size_for(Device { vendor: "AMD".into(), ..arm("New") }), 32);
    }
}
