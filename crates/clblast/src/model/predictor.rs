//! A model, turned to one device.

use anyhow::{Result, bail};
use rayon::prelude::*;

use super::assumed_limits::assumed_limits;
use super::census::known_devices;
use super::correction;
use super::known::KnownDevice;
use super::ranker::Ranker;
use super::ranking::Ranking;
use super::target::Target;
use super::trained::Model;
use crate::device::Device;
use crate::formats::{ChosenRow, Origin};
use crate::space::{Constraints, Limits, Slot};

pub(crate) struct Predictor<'a> {
    model: &'a Model,
    known: Vec<KnownDevice>,
    /// The device's own index in `known`.
    own: usize,
    /// In a replay, the timings whose rows are the only candidates.
    recorded: Option<&'a KnownDevice>,
}

impl<'a> Predictor<'a> {
    /// Finds what the model's tables and timings hold of the device.
    pub fn new(model: &'a Model, device: &Device) -> Self {
        let mut known = known_devices(&model.corpus);
        let own = known.iter().position(|other| other.device.is(device)).unwrap_or(known.len());
        if own == known.len() {
            known.push(KnownDevice::new(device));
        }
        Self { model, known, own, recorded: None }
    }

    /// One that ranks the recorded rows without the device's own rows and timings, or any copy of them.
    pub fn for_replay(model: &'a Model, recorded: &'a KnownDevice) -> Self {
        let device = &recorded.device;
        let mut known = known_devices(&model.corpus);
        if let Some(index) = known.iter().position(|other| other.device.is(device)) {
            let hidden = known.remove(index);
            known.retain(|other| hidden.copy_of(other).is_none());
            log::warn!(
                "the model knows {device}. The replay hides its rows and timings, but the weights may have been \
                 fitted to them; `evaluate` fits them anew"
            );
        }
        known.push(KnownDevice::new(device));
        Self { model, own: known.len() - 1, known, recorded: Some(recorded) }
    }

    /// What is known of the device itself.
    pub fn own(&self) -> &KnownDevice {
        &self.known[self.own]
    }

    /// Limits that the device is safe to have.
    pub fn assumed_limits(&self) -> Limits {
        let known: Vec<&KnownDevice> = self.known.iter().collect();
        assumed_limits(self.own(), &known)
    }

    /// The candidates for each of `slots`, which must be in order. None of the rankings is empty.
    pub fn rankings(&self, slots: &[Slot], constraints: Constraints) -> Result<Vec<Ranking>> {
        let mut target = Target::new(self.own(), self.known.iter().collect(), &self.model.weights);
        target.recorded = self.recorded;
        let rank_family = |slots: &[Slot]| -> Vec<Ranking> {
            let ranker = Ranker::new(&target, slots[0].family, constraints.version);
            slots.iter().map(|slot| ranker.rank(slot.precision, constraints.limits)).collect()
        };
        let by_family = slots.par_chunk_by(|a, b| a.family == b.family);
        let rankings: Vec<Ranking> = by_family.flat_map_iter(rank_family).collect();
        if let Some(Ranking { slot, .. }) = rankings.iter().find(|ranking| ranking.rows.is_empty()) {
            bail!("no row of {slot} fits the device's limits; leave it out with --families or --precisions");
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
        let row = correction::choose(ranking, &timings.entries);
        let origin = if timings.milliseconds(row).is_some() { Origin::Measured } else { Origin::Predicted };
        ChosenRow { slot, row: row.clone(), origin }
    }

    /// A legal row for each of `slots`.
    pub fn predict(&self, slots: &[Slot], constraints: Constraints) -> Result<Vec<ChosenRow>> {
        Ok(self.rankings(slots, constraints)?.iter().map(|ranking| self.choose(ranking)).collect())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::formats::Corpus;
    use crate::space::{Family, Version};
    use crate::testing::{arm, nvidia, table_of};

    fn predict(device: &Device, work_group: u64) -> Result<ChosenRow> {
        let table = table_of(&[(arm("Maple"), [32, 4]), (nvidia("SM7.0", "Nutmeg"), [256, 1])]);
        let model = Model::train(Corpus { tables: vec![table], ..Corpus::default() }, 0)?;
        let constraints = Constraints { limits: Limits::new(work_group, 1 << 15), version: Version::NEWEST };
        Ok(Predictor::new(&model, device).predict(&[Slot::single(Family::Xgemv)], constraints)?.remove(0))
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
