//! A model, turned to one device.

use std::collections::BTreeMap;

use anyhow::{Result, bail};
use rayon::prelude::*;
use serde::Serialize;

use super::assumed_limits::assumed_limits;
use super::census::known_devices;
use super::choice::{Choice, Policy};
use super::copies::CopyFinder;
use super::correction;
use super::evidence::Evidence;
use super::gain::{Gain, HeldOut};
use super::known::KnownDevice;
use super::ranker::Ranker;
use super::ranking::Ranking;
use super::target::Target;
use super::trained::Model;
use crate::device::Device;
use crate::formats::{Cause, ChosenRow, Corpus, Origin};
use crate::resemblance::{are_unambiguous, lookalikes};
use crate::space::{Constraints, Limits, Row, Slot};

/// A table in which the device keeps the library's row, because of what `tune` found.
#[derive(Debug, Serialize)]
pub(crate) struct Withheld {
    #[serde(flatten)]
    pub slot: Slot,
    pub cause: Cause,
}

/// Each table that was asked for is in one of the two lists.
#[derive(Debug, Default)]
pub(crate) struct Prediction<'a> {
    pub choices: Vec<Choice<'a>>,
    pub withheld: Vec<Withheld>,
}

pub(crate) struct Predictor<'a> {
    model: &'a Model,
    known: Vec<KnownDevice>,
    /// The device's own index in `known`.
    own: usize,
    /// That of the same hardware under another name.
    near_match: Option<usize>,
    /// In a replay, the timings whose rows are the only candidates.
    recorded: Option<&'a KnownDevice>,
}

/// The index of the lookalike with the most tuned rows that a device lacks, if there is no doubt about its hardware.
fn near_match(own: &KnownDevice, known: &[KnownDevice]) -> Option<usize> {
    let found = lookalikes(&own.device, known.iter().map(|other| &other.device));
    if !are_unambiguous(&own.device, &found) {
        return None;
    }
    let new_rows = |other: &KnownDevice| other.rows.keys().filter(|slot| !own.rows.contains_key(slot)).count();
    let indices = found.into_iter().filter_map(|device| known.binary_search_by(|other| other.device.cmp(device)).ok());
    indices.filter(|&index| new_rows(&known[index]) > 0).max_by_key(|&index| new_rows(&known[index]))
}

impl<'a> Predictor<'a> {
    /// Finds what the model's tables and timings hold of the device.
    pub fn new(model: &'a Model, device: &Device) -> Result<Self> {
        let mut known = known_devices(&model.corpus)?;
        let own = known.iter().position(|other| other.device.is(device)).unwrap_or(known.len());
        let stranger = KnownDevice::new(device);
        let near_match = near_match(known.get(own).unwrap_or(&stranger), &known);
        if let Some(index) = near_match {
            log::info!(
                "{} is taken to be the same hardware, so its tuned rows come first. The lookup does not take it for \
                 this device.",
                known[index].device
            );
        }
        if own == known.len() {
            known.push(stranger);
        }
        Ok(Self { model, known, own, near_match, recorded: None })
    }

    /// One that ranks the recorded rows without the device's own rows and timings, or any copy of them.
    pub fn for_replay(model: &'a Model, recorded: &'a KnownDevice) -> Result<Self> {
        let device = &recorded.device;
        let mut known = known_devices(&model.corpus)?;
        if let Some(index) = known.iter().position(|other| other.device.is(device)) {
            for hidden in CopyFinder::new(&known).with_copies(index).into_iter().rev() {
                known.remove(hidden);
            }
            log::warn!(
                "the model knows {device}. The replay hides its rows and timings, but the weights may have been \
                 fitted to them; `evaluate` fits them anew"
            );
        }
        known.push(KnownDevice::new(device));
        Ok(Self { model, own: known.len() - 1, known, near_match: None, recorded: Some(recorded) })
    }

    /// What is known of the device itself.
    pub fn own(&self) -> &KnownDevice {
        &self.known[self.own]
    }

    /// The same hardware under another name, if it has tuned rows that the device lacks.
    pub fn near_match(&self) -> Option<&KnownDevice> {
        self.near_match.map(|index| &self.known[index])
    }

    /// Limits that the device is safe to have.
    pub fn assumed_limits(&self) -> Limits {
        let known: Vec<&KnownDevice> = self.known.iter().collect();
        let assumed = assumed_limits(self.own(), &known);
        // Another driver for the same hardware may allow less.
        let of_same_driver = self.near_match().filter(|near| near.device.is_in_architecture_of(&self.own().device));
        of_same_driver.map_or(assumed, |near| assumed.widened(near.proven_limits))
    }

    fn borrowed_row(&self, slot: Slot) -> Option<&Row> {
        self.near_match()?.rows.get(&slot).filter(|_| !self.own().rows.contains_key(&slot))
    }

    /// The candidates for each of `slots`, which must be in order. None of the rankings is empty.
    pub fn rankings(&self, slots: &[Slot], constraints: Constraints) -> Result<Vec<Ranking>> {
        let known: Vec<&KnownDevice> = self.known.iter().collect();
        let mut target = Target::new(self.own(), &known, &[]);
        target.recorded = self.recorded;
        let limits = constraints.limits.within(self.own().device.ceiling());
        let rank_family = |slots: &[Slot]| -> Result<Vec<Ranking>> {
            let family = slots[0].family;
            let evidence = Evidence::new(family, &known, &self.model.weights, constraints.version, self.recorded)?;
            let ranker = Ranker::new(&target, &evidence);
            Ok(slots.iter().map(|slot| ranker.rank(slot.precision, limits)).collect())
        };
        let by_family: Vec<Result<_>> = slots.par_chunk_by(|a, b| a.family == b.family).map(rank_family).collect();
        let mut rankings = Vec::new();
        for of_family in by_family {
            rankings.extend(of_family?);
        }
        for ranking in &mut rankings {
            let slot = ranking.slot;
            if ranking.rows.is_empty() {
                let unless =
                    if self.own().excluded.contains_key(&slot) { ", but those that tune rejected" } else { "" };
                bail!(
                    "no row of {slot} fits the device's limits{unless}; leave it out with --families or --precisions"
                );
            }
            if let Some(row) = self.borrowed_row(slot) {
                ranking.promote(row);
            }
        }
        Ok(rankings)
    }

    /// The device's tuned row if it has one that may be used, and else the one that its timings point to.
    fn choose(&self, ranking: &Ranking) -> ChosenRow {
        let slot = ranking.slot;
        if let Some(row) = self.own().rows.get(&slot).filter(|row| ranking.rows.contains(row)) {
            return ChosenRow { slot, row: row.clone(), origin: Origin::Tuned };
        }
        let Some(timings) = self.own().timings.get(&slot) else {
            return ChosenRow { slot, row: ranking.rows[0].clone(), origin: Origin::Predicted };
        };
        // Where the measured rows have not beaten the library's own, a guess is not trusted to.
        let row = if self.own().has_withheld_rows(slot) {
            correction::fastest_candidate(ranking, &timings.entries)
        } else {
            correction::choose(ranking, &timings.entries)
        };
        let origin = if timings.milliseconds(row).is_some() { Origin::Measured } else { Origin::Predicted };
        ChosenRow { slot, row: row.clone(), origin }
    }

    /// Whether more than the model speaks for a row: the device's own rows or timings, or those of its twin.
    fn is_vouched_for(&self, ChosenRow { slot, row, origin }: &ChosenRow) -> bool {
        *origin != Origin::Predicted || self.own().timings.contains_key(slot) || self.borrowed_row(*slot) == Some(row)
    }

    fn measured_gain(&self, chosen: &ChosenRow, other: &Row) -> Option<Gain> {
        let timings = self.own().timings.get(&chosen.slot).filter(|_| !chosen.slot.family.has_penalties())?;
        Some(Gain::measured(timings.milliseconds(other)? / timings.milliseconds(&chosen.row)?))
    }

    /// A legal row for each of `slots`, and whether it replaces the one that the lookup finds in `tables`.
    pub fn predict<'t>(
        &self,
        slots: &[Slot],
        constraints: Constraints,
        tables: &'t Corpus,
        policy: Policy,
    ) -> Result<Prediction<'t>> {
        let known: Vec<&KnownDevice> = self.known.iter().collect();
        let evidence_of =
            |family| Ok((family, Evidence::new(family, &known, &self.model.weights, constraints.version, None)?));
        let evidence: BTreeMap<_, _> =
            HeldOut::families(&known).into_par_iter().map(evidence_of).collect::<Result<_>>()?;
        let copies = CopyFinder::new(&self.known);
        let device = &self.own().device;
        let mut held_out = HeldOut::new(device, &known, &copies, &evidence, tables, &[]);
        let looked_up = device.seen_by(tables.release());

        let mut prediction = Prediction::default();
        for ranking in self.rankings(slots, constraints)? {
            let best = self.choose(&ranking);
            if let Some(cause) = self.own().objection(best.slot, &best.row) {
                prediction.withheld.push(Withheld { slot: best.slot, cause });
                continue;
            }
            let today = tables.table(best.slot).and_then(|table| table.lookup(&looked_up));
            let is_guess = !self.is_vouched_for(&best);
            let gain = today.filter(|today| *today.row != best.row).and_then(|today| match is_guess {
                true => held_out.gain(best.slot.family, today.step),
                false => self.measured_gain(&best, today.row),
            });
            let is_kept = is_guess && policy.keeps(best.slot, today, gain);
            prediction.choices.push(Choice { best, today, gain, is_kept });
        }
        Ok(prediction)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::space::{Family, Version};
    use crate::testing::{arm, nvidia, table_of};

    fn predict(device: &Device, work_group: u64) -> Result<ChosenRow> {
        let table = table_of(&[(arm("Maple"), [32, 4]), (nvidia("SM7.0", "Nutmeg"), [256, 1])]);
        let model = Model::train(Corpus { tables: vec![table], ..Corpus::default() }, 0)?;
        let constraints = Constraints { limits: Limits::new(work_group, 1 << 15), version: Version::NEWEST };
        let policy = Policy { certain: constraints, is_unconditional: false };
        let slots = [Slot::single(Family::Xgemv)];
        Ok(Predictor::new(&model, device)?.predict(&slots, constraints, &model.corpus, policy)?.choices.remove(0).best)
    }

    #[test]
    fn a_new_device_gets_its_relatives_row() {
        assert_eq!(predict(&arm("New"), 256).unwrap().row, [32, 4]);
        assert_eq!(predict(&nvidia("SM8.0", "New"), 256).unwrap().row, [256, 1]);
    }

    #[test]
    fn a_tuned_row_stays_unless_it_is_beyond_the_limits() {
        let nutmeg = nvidia("SM7.0", "Nutmeg");
        assert_eq!(predict(&nutmeg, 256).unwrap().origin, Origin::Tuned);
        let narrowed = predict(&nutmeg, 128).unwrap();
        assert!(narrowed.row == [128, 1] && narrowed.origin == Origin::Predicted, "{narrowed:?}");
        assert!(predict(&nutmeg, 16).unwrap_err().to_string().starts_with("no row of xgemv_32 fits"));
    }
}
