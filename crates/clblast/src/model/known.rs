//! What is known of each device: its tuned rows and its timings. Nothing predicted gets in here.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::Serialize;

use crate::rules::{broken_rule, legal_stages};
use crate::tuner_file::{Trials, fastest};
use crate::{Corpus, Device, Family, Limits, Origin, Row, Slot, TunerFile};

/// The smallest stage of a GEMM search has 46 rows. Fewer results are a sample, not a search.
const FULL_SEARCH: usize = 40;
/// Two devices are copies if they share this many tables, and agree in this share of them.
/// Among the published tables, independently tuned twins agree in less than half.
const COPY_TABLES: usize = 10;
const COPY_SHARE: f64 = 0.9;

/// A device's times for one family and precision, all of one problem.
#[derive(Clone, Debug)]
pub(crate) struct Timings {
    pub trials: Trials,
    /// The share of a full search that they amount to, up to 1.
    pub coverage: f32,
    /// Whether they are a full search by the library's tuner.
    pub tuned: bool,
}

/// Each row once, with its lowest time.
pub(crate) fn merged<'a>(runs: impl IntoIterator<Item = &'a TunerFile>) -> Trials {
    let (mut trials, mut places) = (Trials::new(), BTreeMap::new());
    for (row, time) in runs.into_iter().flat_map(|run| &run.trials) {
        let place = *places.entry(row).or_insert(trials.len());
        match trials.get_mut(place) {
            Some(old) => old.1 = old.1.min(*time),
            None => trials.push((row.clone(), *time)),
        }
    }
    trials
}

impl Timings {
    /// Times of different problems cannot be compared, so the best-covered problem stands alone.
    pub fn new(family: Family, runs: &[&TunerFile]) -> Option<Self> {
        let mut problems: BTreeMap<_, Vec<&TunerFile>> = BTreeMap::new();
        runs.iter().for_each(|run| problems.entry((run.origin, &run.arguments)).or_default().push(run));
        // A small device may allow only a third of a space.
        let full = FULL_SEARCH.min(legal_stages(family).count().div_ceil(3)).max(2);
        let timings = problems.into_iter().map(|((origin, _), runs)| {
            let (mut trials, mut whole) = (merged(runs), true);
            if family == Family::Xdot && trials.iter().any(|(row, _)| row.contains(&0)) {
                // Its two kernels run one after the other. One that was not timed is held fixed.
                let [first, second] = [0, 1].map(|kernel| {
                    let timed = trials.iter().filter(|(row, _)| row[1 - kernel] == 0);
                    let timed = Vec::from_iter(timed.map(|(row, time)| (row[kernel], *time)));
                    whole &= !timed.is_empty();
                    if timed.is_empty() { vec![(family.parameters()[kernel].1[1], 0.0)] } else { timed }
                });
                trials = first.iter().flat_map(|a| second.iter().map(|b| (vec![a.0, b.0], a.1 + b.1))).collect();
            }
            trials.retain(|(row, _)| broken_rule(family, row).is_none());
            let tuned = origin == Origin::Tuned && whole && trials.len() >= full;
            Self { coverage: (trials.len() as f32 / full as f32).min(1.0), tuned, trials }
        });
        timings.filter(|one| !one.trials.is_empty()).max_by_key(|one| (one.tuned, one.trials.len()))
    }

    pub fn milliseconds(&self, row: &Row) -> Option<f64> {
        self.trials.iter().find(|(timed, _)| timed == row).map(|(_, time)| *time)
    }

    pub fn best(&self) -> &(Row, f64) {
        fastest(&self.trials).expect("timings have a trial")
    }
}

/// A device with its tuned rows and its timings.
#[derive(Clone, Debug)]
pub struct Known {
    /// Which device it is.
    pub device: Device,
    pub(crate) rows: BTreeMap<Slot, Row>,
    pub(crate) timings: BTreeMap<Slot, Timings>,
    pub(crate) compromises: Vec<Arc<Compromise>>,
}

/// The default row of an architecture or a vendor. It is all that the tables keep of its members'
/// timings: a row that is fast on every one of them, where a winner may owe its place to noise.
#[derive(Debug)]
pub(crate) struct Compromise {
    pub slot: Slot,
    pub row: Row,
    pub members: usize,
}

impl Known {
    pub(crate) fn nothing(device: &Device) -> Self {
        Self { device: device.clone(), rows: BTreeMap::new(), timings: BTreeMap::new(), compromises: Vec::new() }
    }

    /// Every device that has a legal tuned row or a timing. A tuner file is newer than a table.
    pub(crate) fn all(corpus: &Corpus) -> Vec<Self> {
        let (mut all, mut places) = (Vec::<Self>::new(), BTreeMap::new());
        let mut place = |all: &mut Vec<Self>, device: &Device| {
            *places.entry(device.clone()).or_insert_with(|| {
                all.iter().position(|known| known.device.is(device)).unwrap_or_else(|| {
                    all.push(Self::nothing(device));
                    all.len() - 1
                })
            })
        };
        let mut runs: BTreeMap<(usize, Slot), Vec<&TunerFile>> = BTreeMap::new();
        for run in corpus.runs.iter().filter(|run| !run.trials.is_empty()) {
            runs.entry((place(&mut all, &run.device), run.slot)).or_default().push(run);
        }
        for ((index, slot), runs) in runs {
            if let Some(timings) = Timings::new(slot.family, &runs) {
                all[index].rows.extend(timings.tuned.then(|| (slot, timings.best().0.clone())));
                all[index].timings.insert(slot, timings);
            }
        }
        let mut tables = Vec::from_iter(&corpus.tables);
        tables.sort_by_cached_key(|table| std::cmp::Reverse(table.entries().count()));
        for table in tables {
            for (device, entry) in table.entries() {
                let is_legal = || broken_rule(table.slot.family, &entry.row).is_none();
                if !entry.is_default() && entry.origin() == Origin::Tuned && is_legal() {
                    let index = place(&mut all, &device);
                    all[index].rows.entry(table.slot).or_insert_with(|| entry.row.clone());
                }
            }
        }
        for table in Slot::all().filter_map(|slot| corpus.table(slot)) {
            for ([block, architecture, entry], members) in table.defaults() {
                let (block, slot) = (&table.blocks[block], table.slot);
                let entry = &block.architectures[architecture].entries[entry];
                let is_legal = broken_rule(slot.family, &entry.row).is_none();
                if members.len() > 1 && !block.is_global() && entry.origin() == Origin::Tuned && is_legal {
                    let compromise = Arc::new(Compromise { slot, row: entry.row.clone(), members: members.len() });
                    for &index in members.iter().filter_map(|member| places.get(member)) {
                        all[index].compromises.push(compromise.clone());
                    }
                }
            }
        }
        all.sort_by(|a, b| a.device.cmp(&b.device));
        all
    }

    /// Every row that ran on it, tuned or timed.
    pub(crate) fn proven_rows(&self) -> impl Iterator<Item = (&Slot, &Row)> {
        let timed = self.timings.iter().flat_map(|(slot, one)| one.trials.iter().map(move |(row, _)| (slot, row)));
        self.rows.iter().chain(timed)
    }

    /// The most that its rows and timings ask of it, which it must therefore allow.
    pub(crate) fn proven_limits(&self) -> Limits {
        let needs = self.proven_rows().map(|(&slot, row)| Limits::needed(slot, row));
        needs.fold(Limits::default(), Limits::widened)
    }

    /// How far the two agree, if that is too far for separate tuning.
    pub(crate) fn copy_of(&self, other: &Self) -> Option<Copies> {
        // Families with a handful of rows agree by chance.
        let telling =
            self.rows.iter().filter(|(slot, _)| ![Family::Invert, Family::TrsvRoutine].contains(&slot.family));
        let pairs = Vec::from_iter(telling.filter_map(|(slot, row)| Some(row == other.rows.get(slot)?)));
        let (shared, equal) = (pairs.len(), pairs.iter().filter(|&&equal| equal).count());
        (shared >= COPY_TABLES && equal as f64 >= COPY_SHARE * shared as f64).then(|| Copies {
            devices: [self.device.clone(), other.device.clone()],
            shared,
            equal,
        })
    }
}

/// Two devices of which one has the other's rows.
#[derive(Debug, Serialize)]
pub struct Copies {
    /// The tables do not tell which is the original.
    pub devices: [Device; 2],
    /// The tables that list both.
    pub shared: usize,
    /// Those in which their rows are equal.
    pub equal: usize,
}
