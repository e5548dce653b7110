//! Rows for one device, from whatever is known of it.

use anyhow::{Context, Result};
use rayon::prelude::*;

use crate::known::Known;
use crate::model::kinship::Tie;
use crate::model::ranking::{Ranker, Ranking, Target};
use crate::{Device, Limits, Model, Origin, Row, Slot, Version};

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
pub struct Prediction {
    /// What it is for.
    pub slot: Slot,
    /// The row.
    pub row: Row,
    /// Whether it is predicted, or was known.
    pub origin: Origin,
}

/// A model, turned to one device.
pub struct Predictor<'a> {
    model: &'a Model,
    known: Vec<Known>,
    /// The device's own place in `known`.
    own: usize,
    /// The device's limits; assumed until they are set.
    pub limits: Limits,
    /// The release that the rows are for.
    pub version: Version,
}

impl<'a> Predictor<'a> {
    /// Finds what the model's tables and timings hold of the device.
    pub fn new(model: &'a Model, device: &Device) -> Self {
        let mut known = Known::all(&model.corpus);
        let own = known.iter().position(|one| one.device.is(device)).unwrap_or_else(|| {
            known.push(Known::nothing(device));
            known.len() - 1
        });
        let limits = assumed_limits(&known[own], &Vec::from_iter(&known));
        Self { model, known, own, limits, version: Version::NEWEST }
    }

    /// How many tuned rows and how many timings of the device are known.
    pub fn own_counts(&self) -> (usize, usize) {
        let own = &self.known[self.own];
        (own.rows.len(), own.timings.values().map(|timings| timings.trials.len()).sum())
    }

    /// The candidates for each of `slots`, which must be in order.
    pub(crate) fn rankings(&self, slots: &[Slot]) -> Vec<Ranking> {
        let (known, own) = (Vec::from_iter(&self.known), &self.known[self.own]);
        let (ties, target) = (Tie::all(own, &known), Target { own, limits: self.limits, version: self.version });
        let family = |slots: &[Slot]| {
            let ranker = Ranker::new(slots[0].family, target, &self.model.weights, &known, &ties);
            Vec::from_iter(slots.iter().map(|slot| ranker.rank(slot.precision)))
        };
        slots.par_chunk_by(|a, b| a.family == b.family).flat_map_iter(family).collect()
    }

    /// A legal row for each of `slots`: the device's tuned one if it has one that may be used.
    pub fn predict(&self, slots: &[Slot]) -> Result<Vec<Prediction>> {
        let own = &self.known[self.own];
        let predict = |ranking: &Ranking| {
            let slot = ranking.slot;
            let (row, origin) = match own.rows.get(&slot).filter(|row| ranking.rows.contains(row)) {
                Some(row) => (row, Origin::Tuned),
                None => {
                    let trials = own.timings.get(&slot).map_or(&[][..], |timings| &timings.trials);
                    let (row, timed) = ranking.choose(trials).with_context(|| no_candidate(slot))?;
                    (row, if timed { Origin::Measured } else { Origin::Predicted })
                }
            };
            Ok(Prediction { slot, row: row.clone(), origin })
        };
        self.rankings(slots).iter().map(predict).collect()
    }
}

pub(crate) fn no_candidate(slot: Slot) -> String {
    format!("no row of {slot} fits the device's limits; leave it out with --families or --precisions")
}
