//! Rows for one device, from whatever is known of it.

use anyhow::{Result, bail};
use rayon::prelude::*;

use crate::known::Known;
use crate::model::correction::choose;
use crate::model::kinship::Tie;
use crate::model::ranking::{Ranker, Ranking, Target};
use crate::{Constraints, Device, Limits, Model, Origin, Row, Slot};

/// What a vendor's every device allows: CUDA's limits since SM2.0, and for the others the local
/// memory of OpenCL's full profile and the work-groups that all their published devices have run.
const GUARANTEED: [(&str, Limits); 3] = [
    ("NVIDIA", Limits::new(1024, 48 << 10)),
    ("AMD", Limits::new(256, 32 << 10)),
    ("Intel", Limits::new(256, 32 << 10)),
];
/// A device with fewer rows may just not have needed more.
const TELLING_ROWS: usize = 40;
/// With nothing to go by: the least that every family has a row for.
const SMALLEST: Limits = Limits::new(64, 4352);

/// Limits that a device is safe to have, where nobody has said: the least that each of its vendor's
/// devices has run, or without any, each device of its type. Its own rows may prove more.
pub(crate) fn assumed_limits(own: &Known, known: &[&Known]) -> Limits {
    let least = |related: &dyn Fn(&Device) -> bool| {
        let telling = known.iter().filter(|one| one.rows.len() >= TELLING_ROWS && related(&one.device));
        telling
            .map(|one| one.proven_limits())
            .reduce(|a, b| Limits::new(a.work_group.min(b.work_group), a.local_bytes.min(b.local_bytes)))
    };
    let device = &own.device;
    let shown = least(&|other| other.shares_block(device)).or_else(|| least(&|other| other.kind == device.kind));
    let guaranteed = GUARANTEED.iter().filter(|(vendor, _)| *vendor == device.vendor).map(|&(_, limits)| limits);
    guaranteed.chain([shown.unwrap_or(SMALLEST)]).fold(own.proven_limits(), Limits::widened)
}

/// A device's row for one family and precision.
#[derive(Clone, Debug)]
pub struct ChosenRow {
    /// What it is for.
    pub slot: Slot,
    /// The row.
    pub row: Row,
    /// Whether it is predicted, or was known.
    pub origin: Origin,
}

/// A model, turned to one device.
pub(crate) struct Predictor<'a> {
    model: &'a Model,
    known: Vec<Known>,
    /// The device's own index in `known`.
    own: usize,
    /// In a replay, the timings whose rows are the only candidates.
    recorded: Option<&'a Known>,
}

impl<'a> Predictor<'a> {
    /// Finds what the model's tables and timings hold of the device.
    pub fn new(model: &'a Model, device: &Device) -> Self {
        let mut known = Known::all(&model.corpus);
        let own = known.iter().position(|other| other.device.is(device)).unwrap_or(known.len());
        if own == known.len() {
            known.push(Known::nothing(device));
        }
        Self { model, known, own, recorded: None }
    }

    /// One that ranks the recorded rows without the device's own rows and timings, or any copy of them.
    pub fn for_replay(model: &'a Model, recorded: &'a Known) -> Self {
        let device = &recorded.device;
        let (own, mut known): (Vec<Known>, Vec<Known>) =
            Known::all(&model.corpus).into_iter().partition(|other| other.device.is(device));
        for own in &own {
            known.retain(|other| own.copy_of(other).is_none());
            log::warn!(
                "the model knows {device}. The replay hides its rows and timings, but the weights may have been \
                 fitted to them; `evaluate` fits them anew"
            );
        }
        known.push(Known::nothing(device));
        Self { model, own: known.len() - 1, known, recorded: Some(recorded) }
    }

    /// What is known of the device itself.
    pub fn own(&self) -> &Known {
        &self.known[self.own]
    }

    /// Limits that the device is safe to have.
    pub fn assumed_limits(&self) -> Limits {
        let known: Vec<&Known> = self.known.iter().collect();
        assumed_limits(self.own(), &known)
    }

    /// The candidates for each of `slots`, which must be in order. None of the rankings is empty.
    pub fn rankings(&self, slots: &[Slot], constraints: Constraints) -> Result<Vec<Ranking>> {
        let known: Vec<&Known> = self.known.iter().collect();
        let ties = Tie::all(self.own(), &known);
        let Constraints { limits, version } = constraints;
        let target = Target { own: self.own(), limits, version, recorded: self.recorded };
        let rank_family = |slots: &[Slot]| -> Vec<Ranking> {
            let ranker = Ranker::new(slots[0].family, target, &self.model.weights, &known, &ties);
            slots.iter().map(|slot| ranker.rank(slot.precision)).collect()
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
        let timings = self.own().timings.get(&slot);
        let row = choose(ranking, timings.map_or(&[], |timings| &timings.trials)).expect("no ranking is empty");
        let is_timed = timings.is_some_and(|timings| timings.milliseconds(row).is_some());
        ChosenRow { slot, row: row.clone(), origin: if is_timed { Origin::Measured } else { Origin::Predicted } }
    }

    /// A legal row for each of `slots`.
    pub fn predict(&self, slots: &[Slot], constraints: Constraints) -> Result<Vec<ChosenRow>> {
        Ok(self.rankings(slots, constraints)?.iter().map(|ranking| self.choose(ranking)).collect())
    }
}
