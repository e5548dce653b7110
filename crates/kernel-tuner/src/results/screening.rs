//! Which entries of a file count: those whose values a GPU can have measured, and one for each configuration.
//!
//! Whatever does not count is told of in a warning.

use std::collections::HashMap;
use std::collections::hash_map::Entry as Slot;
use std::fmt::Display;

use super::entry::Entry;
use super::objective::{TIME, is_duration};
use crate::space::{Config, describe};

/// In milliseconds. The finest timer of a GPU ticks every 32 ns, and no kernel ends within a third of that.
const SHORTEST_TIME: f64 = 1e-5;
/// A kernel that is so many times faster than the next has not done its work. In the benchmark hub's caches no time
/// is even twice the next shorter one.
const IMPOSSIBLE_LEAD: f64 = 100.0;
/// Up to one time in so many can be such a stray. More are a better algorithm.
const TIMES_PER_STRAY: usize = 10;
/// So many can be in a short run too, if they are the minority.
const FEW_STRAYS: usize = 2;

/// The lowest value of a metric that can be true in a run with these values. `None` if any can be.
pub(crate) fn lowest_possible(metric: &str, values: impl Iterator<Item = f64>) -> Option<f64> {
    if !is_duration(metric) {
        return metric.to_lowercase().ends_with("energy").then_some(f64::MIN_POSITIVE);
    }
    // The unit of any other duration may be unknown.
    let floor = if metric == TIME { SHORTEST_TIME } else { f64::MIN_POSITIVE };
    let mut times: Vec<f64> = values.filter(|time| *time >= floor).collect();
    times.sort_unstable_by(f64::total_cmp);
    let minority = times.len().saturating_sub(1) / 2;
    let max_strays = (times.len() / TIMES_PER_STRAY).max(FEW_STRAYS).min(minority);
    let first_true = (1..=max_strays).rfind(|&index| times[index] > IMPOSSIBLE_LEAD * times[index - 1]);
    Some(first_true.map_or(floor, |index| times[index]))
}

/// Entries of which the same is to be said.
#[derive(Default)]
struct Finding {
    count: usize,
    /// What a warning shows of the first.
    example: String,
}

impl Finding {
    fn add(&mut self, example: impl FnOnce() -> String) {
        if self.count == 0 {
            self.example = example();
        }
        self.count += 1;
    }

    fn warn(&self, file: &impl Display, what: &str) {
        let Self { count, example } = self;
        if *count > 0 {
            log::warn!("{file}: {count} entries {what}; the first is {example}.");
        }
    }
}

/// Goes through the runs of one file.
pub(crate) struct Screening<'a> {
    names: &'a [String],
    objective: &'a str,
    impossible: Finding,
    without_value: Finding,
    repeated: Finding,
}

/// Whether it claims to have run on a GPU.
fn has_run(entry: &Entry) -> bool {
    entry.failure.is_none() && !entry.is_predicted()
}

impl<'a> Screening<'a> {
    /// For a kernel with these parameters, and the objective of this name.
    pub fn new(names: &'a [String], objective: &'a str) -> Self {
        let [impossible, without_value, repeated] = Default::default();
        Self { names, objective, impossible, without_value, repeated }
    }

    fn leave_out_by(&mut self, metric: &str, entries: &mut Vec<Entry>) {
        let values = entries.iter().filter(|entry| has_run(entry)).filter_map(|entry| entry.fields.number(metric));
        let Some(lowest) = lowest_possible(metric, values) else { return };
        let is_possible = |entry: &Entry| entry.fields.number(metric).is_some_and(|value| value >= lowest);
        // A tuner of something else than a kernel may fill in the same dummy everywhere.
        if metric != self.objective && !entries.iter().any(is_possible) {
            return;
        }
        entries.retain(|entry| {
            let Some(field) = entry.fields.get(metric).filter(|_| has_run(entry)) else { return true };
            let shown = match field.number() {
                Some(value) if value < lowest => format!("{value:?}"),
                Some(_) if metric == TIME && entry.times.iter().any(|time| *time < 0.0) => "below 0 in a launch".into(),
                Some(_) => return true,
                // Python's words for what is not finite have become question marks.
                None => match field.text().filter(|text| !text.starts_with('?')) {
                    Some(text) => format!("the text {text:?}"),
                    None => "no finite number".into(),
                },
            };
            self.impossible.add(|| format!("{}, whose {metric} is {shown}", describe(self.names, &entry.config)));
            false
        });
    }

    /// Leaves out those of a run's entries whose time or objective cannot be true.
    pub fn leave_out_impossible(&mut self, entries: &mut Vec<Entry>) {
        self.leave_out_by(TIME, entries);
        if self.objective != TIME {
            self.leave_out_by(self.objective, entries);
        }
    }

    /// Counts those that ran and lack the objective, unless all do, which is refused where it matters.
    pub fn count_those_without_value(&mut self, entries: &[Entry]) {
        let has_value = |entry: &Entry| entry.fields.number(self.objective).is_some();
        if entries.iter().any(has_value) {
            for entry in entries.iter().filter(|entry| has_run(entry) && !has_value(entry)) {
                self.without_value.add(|| describe(self.names, &entry.config));
            }
        }
    }

    /// Keeps for each configuration the entry that prevails, in the place of its first.
    pub fn leave_out_repeats(&mut self, entries: &mut Vec<Entry>) {
        let mut places: HashMap<Config, usize> = HashMap::with_capacity(entries.len());
        for index in 0..entries.len() {
            let kept = places.len();
            match places.entry(entries[index].config.clone()) {
                Slot::Vacant(slot) => entries.swap(*slot.insert(kept), index),
                Slot::Occupied(slot) => {
                    self.repeated.add(|| describe(self.names, &entries[index].config));
                    if entries[index].replaces(&entries[*slot.get()]) {
                        entries.swap(*slot.get(), index);
                    }
                }
            }
        }
        entries.truncate(places.len());
    }

    /// Tells the user what it found.
    pub fn warn(self, file: impl Display) {
        self.impossible.warn(&file, "are left out as impossible");
        self.repeated.warn(&file, "repeat a configuration, of which a wrong output counts, or else the last entry");
        self.without_value.warn(&file, &format!("ran but have no number for {}, and cannot win", self.objective));
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::{failed, timed};

    fn screened(objective: &str, mut entries: Vec<Entry>) -> Vec<Entry> {
        let names = ["x".into()];
        let mut screening = Screening::new(&names, objective);
        screening.leave_out_impossible(&mut entries);
        screening.leave_out_repeats(&mut entries);
        entries
    }

    fn kept(times: &[f64]) -> Vec<f64> {
        let entries = (0..).zip(times).map(|(x, time)| timed(&[x], *time)).collect();
        screened(TIME, entries).iter().filter_map(|entry| entry.fields.number(TIME)).collect()
    }

    #[test]
    fn a_time_has_to_be_measurable_and_within_reach_of_the_others() {
        assert_eq!(kept(&[0.0, -1.0, f64::NAN, 1e-9, 0.002]), [0.002]);
        assert_eq!(kept(&[0.9, 0.001, 0.25, 0.8]), [0.9, 0.25, 0.8]);
        assert_eq!(kept(&[0.001, 0.002, 0.7, 0.8, 0.9]), [0.7, 0.8, 0.9]);
        // A great gain, a slow stray, and a half that is fast.
        for times in [&[0.02, 1.0, 1.1][..], &[1.0, 1.1, 900.0], &[1.0, 1.1, 800.0, 900.0]] {
            assert_eq!(kept(times), times);
        }
    }

    #[test]
    fn another_objective_needs_a_possible_time_unless_none_is_one() {
        let entry = |x, time, energy: f64| {
            let mut entry = timed(&[x], time);
            entry.fields.insert("energy", energy);
            entry
        };
        let possible = entry(3, 1.0, 9.0);
        assert_eq!(screened("energy", vec![entry(1, 0.0, 1.0), entry(2, 1.0, 0.0), possible.clone()]), [possible]);
        assert_eq!(screened("energy", vec![entry(1, 0.0, 1.0), entry(2, 0.0, 2.0)]).len(), 2);
    }

    #[test]
    fn of_repeats_a_wrong_output_counts_and_else_the_last_that_is_possible() {
        let entries = vec![
            timed(&[1], 1.0),
            failed(&[2]),
            timed(&[1], 2.0),
            timed(&[2], 1.0),
            timed(&[3], 3.0),
            timed(&[1], 0.0),
        ];
        assert_eq!(screened(TIME, entries), [timed(&[1], 2.0), failed(&[2]), timed(&[3], 3.0)]);
    }
}
