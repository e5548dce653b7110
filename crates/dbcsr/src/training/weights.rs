//! Which rows the networks learn from, and how much each counts: stratified subsampling and importance weights.

use rand::Rng;
use rustc_hash::FxHashMap;

use super::example::{Example, WeightedTiming, kernel_of};
use super::winner::Winner;
use crate::kernel::{Limits, Observation, Shape, Timing, Workload, random};

/// Only the order near the top matters, so a time counts by (the shape's best time / it) to this power.
const SHARPNESS: f32 = 3.5;
/// Even the slowest count this much, or the search would stray among them.
const LEAST_WEIGHT: f32 = 0.03;
/// The networks learn from at most this many rows, which they then see about ten times each. Their inputs take five
/// times the memory of the rows themselves.
const MOST_ROWS: usize = 400_000;
/// A device that is this much further from the target counts e times less. Generations disagree about their winners,
/// so the nearest has to lead.
const DEVICE_LENGTH_SCALE: f32 = 0.3;
/// Tells the subsampling's use of the seed from the others.
const RANDOM_STREAM: u64 = 2;

/// A table's entry, with how much its device counts.
#[derive(Clone, Copy)]
pub(super) struct WeightedWinner<'a> {
    pub winner: &'a Winner,
    pub weight: f32,
}

/// A shape on a device, within which times are compared.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Stratum<'a> {
    device: &'a str,
    shape: Shape,
}

impl<'a> Stratum<'a> {
    fn of(row: &'a Observation) -> Self {
        Self { device: &row.setup.device.name, shape: row.shape }
    }
}

/// The winners, for a model of `target`.
pub(super) fn of_winners<'a>(winners: &'a [Winner], target: &Limits) -> Vec<WeightedWinner<'a>> {
    let weights = relevance(winners.iter().map(|winner| &winner.device.limits), target);
    winners.iter().zip(weights).map(|(winner, weight)| WeightedWinner { winner, weight }).collect()
}

/// What a model of `target` learns of these timed rows.
pub(super) fn examples<'a>(timed: &[&'a Observation], target: &Limits, seed: u64) -> Vec<Example<'a>> {
    weigh(&subsample(timed, MOST_ROWS, seed), timed, target)
}

/// How much data of each of these devices count for `target`: 1 for the nearest.
fn relevance<'a>(devices: impl Iterator<Item = &'a Limits>, target: &Limits) -> Vec<f32> {
    let distances: Vec<f32> = devices.map(|device| device.distance(target) as f32).collect();
    let nearest = distances.iter().copied().fold(f32::INFINITY, f32::min);
    distances.iter().map(|distance| ((nearest - distance) / DEVICE_LENGTH_SCALE).exp()).collect()
}

/// At most `most` of the rows, in their order. They are drawn evenly from the strata, so that a few exhaustively
/// measured shapes do not crowd out the thinly measured ones.
fn subsample<'a>(rows: &[&'a Observation], most: usize, seed: u64) -> Vec<&'a Observation> {
    /// A row's place in the queue of its stratum. All queues are served at the same pace.
    struct Ticket {
        place: f32,
        row: u32,
    }

    if rows.len() <= most {
        return rows.to_vec();
    }
    let mut sizes: FxHashMap<Stratum, usize> = FxHashMap::default();
    for row in rows {
        *sizes.entry(Stratum::of(row)).or_default() += 1;
    }
    let mut random = random(seed, RANDOM_STREAM);
    let mut tickets = Vec::with_capacity(rows.len());
    for (index, row) in (0..).zip(rows) {
        let place = sizes[&Stratum::of(row)] as f32 * random.random::<f32>();
        tickets.push(Ticket { place, row: index });
    }
    tickets.select_nth_unstable_by(most, |a, b| a.place.total_cmp(&b.place).then(a.row.cmp(&b.row)));
    tickets.truncate(most);
    tickets.sort_unstable_by_key(|ticket| ticket.row);
    tickets.iter().map(|ticket| rows[ticket.row as usize]).collect()
}

/// Those that the default choice rests on count most.
fn workload_weight(workload: Workload) -> f32 {
    match workload {
        Workload::FULL => 3.0,
        Workload::TUNING => 1.0,
        _ if workload.is_lone_random() => 0.4,
        _ => 1.0,
    }
}

/// The examples of `rows`, whose times are set against the best among `all`.
fn weigh<'a>(rows: &[&'a Observation], all: &[&'a Observation], target: &Limits) -> Vec<Example<'a>> {
    let best_times = best_times(rows, all);
    let relevances = relevance(rows.iter().map(|row| &row.setup.device.limits), target);
    let example = |(&row, relevance): (&&'a Observation, f32)| {
        let weighted = |&timing: &Timing| {
            let relative_speed = best_times[&(Stratum::of(row), timing.workload)] / timing.us;
            let speed_weight = relative_speed.powf(SHARPNESS) + LEAST_WEIGHT;
            WeightedTiming { timing, weight: relevance * workload_weight(timing.workload) * speed_weight }
        };
        let timings = row.outcome.timings.iter().map(weighted).collect();
        Example { kernel: kernel_of(row), resources: row.outcome.resources, timings, ranking_weight: 0.0 }
    };
    rows.iter().zip(relevances).map(example).collect()
}

/// The best time among `all`, for each stratum and workload that `rows` have.
fn best_times<'a>(rows: &[&'a Observation], all: &[&'a Observation]) -> FxHashMap<(Stratum<'a>, Workload), f32> {
    let mut best_times = FxHashMap::default();
    for row in rows {
        for timing in &row.outcome.timings {
            best_times.insert((Stratum::of(row), timing.workload), timing.us);
        }
    }
    for row in all {
        for timing in &row.outcome.timings {
            if let Some(best) = best_times.get_mut(&(Stratum::of(row), timing.workload)) {
                *best = timing.us.min(*best);
            }
        }
    }
    best_times
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use super::*;
    use crate::kernel::{Device, KernelSet, Outcome, Setup, generic_kernel};

    /// This many rows of the shape 4 x 4 x `k`, which take 1, 2, 3... microseconds.
    fn rows(k: u32, count: usize) -> Vec<Observation> {
        let kernel_set = KernelSet { name: KernelSet::DBCSR.into(), hash: String::new() };
        let setup = Arc::new(Setup { device: Device::named("H100").unwrap(), kernel_set, compiler: String::new() });
        let shape = Shape { m: 4, n: 4, k };
        let row = |us: usize| Observation {
            setup: setup.clone(),
            shape,
            config: generic_kernel(shape).unwrap(),
            outcome: Outcome::timed(vec![Timing { workload: Workload::TUNING, us: us as f32 }], None),
            origin: Default::default(),
            elapsed_s: 0.0,
        };
        (1..=count).map(row).collect()
    }

    #[test]
    fn subsampling_spares_the_thinly_measured_shapes_and_evens_out_the_others() {
        let rows = [rows(4, 20_000), rows(5, 12), rows(6, 3000)].concat();
        let all: Vec<&Observation> = rows.iter().collect();
        let kept = subsample(&all, 1012, 0);
        let [thick, thin] = [4, 5].map(|k| kept.iter().filter(|row| row.shape.k == k).count());
        assert_eq!([kept.len(), thin], [1012, 12]);
        assert!(thick.abs_diff(500) < 60, "{thick}");
        assert!(kept == subsample(&all, 1012, 0) && kept != subsample(&all, 1012, 1));
        assert!(all == subsample(&all, all.len(), 0));
    }

    #[test]
    fn a_row_is_weighed_against_the_best_even_if_that_was_not_drawn() {
        let rows = rows(4, 2);
        let examples = weigh(&[&rows[1]], &[&rows[0], &rows[1]], &rows[0].setup.device.limits);
        assert_eq!(examples[0].timings[0].weight, 0.5f32.powf(SHARPNESS) + LEAST_WEIGHT);
    }
}
