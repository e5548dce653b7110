//! The times of several tuner files for one table, as one set.

use std::collections::BTreeMap;

use super::origin::Origin;
use super::tuner_file::{Timing, TunerFile, fastest};
use crate::space::Parameter::{WGS1, WGS2};
use crate::space::{Family, Parameter, Row, is_legal, legal_stages};

/// The smallest stage of a GEMM search has 46 rows. Fewer results are a sample, not a search.
const FULL_SEARCH: usize = 40;
/// A small device may allow only one in so many rows of a space, and its search is full all the same.
const ROWS_PER_ALLOWED_ROW: usize = 3;
/// One row alone is no search, however small the space.
const SMALLEST_SEARCH: usize = 2;
/// The work-group of an `xdot` kernel that was not timed. Every device is taken to allow it.
const UNTIMED_XDOT_WORK_GROUP: u32 = 64;

/// A device's times for one family and precision, all of one problem.
#[derive(Clone, Debug)]
pub(crate) struct Timings {
    /// At least one, and each of another legal row.
    pub entries: Vec<Timing>,
    /// The fraction of a full search that they amount to, up to 1.
    pub coverage: f32,
    /// Whether they are a full search by the library's tuner.
    pub is_tuned: bool,
}

/// Each row of some files once, with its lowest time.
pub(crate) fn lowest_times(files: &[&TunerFile]) -> Vec<Timing> {
    let mut lowest: Vec<Timing> = Vec::new();
    let mut indices = BTreeMap::new();
    for timing in files.iter().flat_map(|file| &file.timings) {
        let index = *indices.entry(&timing.row).or_insert(lowest.len());
        match lowest.get_mut(index) {
            Some(old) => old.milliseconds = old.milliseconds.min(timing.milliseconds),
            None => lowest.push(timing.clone()),
        }
    }
    lowest
}

/// The two kernels of `xdot`, which its tuner times apart, each with 0 for the other's work-group.
struct XdotStages<'a> {
    main: Vec<&'a Timing>,
    epilogue: Vec<&'a Timing>,
}

impl<'a> XdotStages<'a> {
    /// `None` if the timings are of whole rows.
    fn of(timings: &'a [Timing]) -> Option<Self> {
        let without = |other: Parameter| -> Vec<&Timing> {
            timings.iter().filter(|timing| Family::Xdot.value(&timing.row, other) == 0).collect()
        };
        let stages = Self { main: without(WGS2), epilogue: without(WGS1) };
        let has_any = !stages.main.is_empty() || !stages.epilogue.is_empty();
        has_any.then_some(stages)
    }

    fn has_both(&self) -> bool {
        !self.main.is_empty() && !self.epilogue.is_empty()
    }

    /// Whole rows. The kernels run one after the other, and one that was not timed is held fixed.
    fn joined(&self) -> Vec<Timing> {
        let family = Family::Xdot;
        let row = family.row(&[(WGS1, UNTIMED_XDOT_WORK_GROUP), (WGS2, UNTIMED_XDOT_WORK_GROUP)]);
        let untimed = Timing { row, milliseconds: 0.0 };
        let fixed = vec![&untimed];
        let mains = if self.main.is_empty() { &fixed } else { &self.main };
        let epilogues = if self.epilogue.is_empty() { &fixed } else { &self.epilogue };

        let mut joined = Vec::new();
        for main in mains {
            for epilogue in epilogues {
                let values = [(WGS1, family.value(&main.row, WGS1)), (WGS2, family.value(&epilogue.row, WGS2))];
                joined
                    .push(Timing { row: family.row(&values), milliseconds: main.milliseconds + epilogue.milliseconds });
            }
        }
        joined
    }
}

impl Timings {
    /// Times of different problems cannot be compared, so the best-covered problem stands alone.
    pub fn of(family: Family, files: &[&TunerFile]) -> Option<Self> {
        let mut problems: BTreeMap<_, Vec<&TunerFile>> = BTreeMap::new();
        for file in files {
            problems.entry((file.origin, &file.arguments)).or_default().push(file);
        }
        let allowed_rows = legal_stages(family).len().div_ceil(ROWS_PER_ALLOWED_ROW);
        let full_search = allowed_rows.clamp(SMALLEST_SEARCH, FULL_SEARCH);
        let all =
            problems.into_iter().map(|((origin, _), files)| Self::of_problem(family, origin, &files, full_search));
        let usable = all.filter(|timings| !timings.entries.is_empty());
        usable.max_by_key(|timings| (timings.is_tuned, timings.entries.len()))
    }

    fn of_problem(family: Family, origin: Origin, files: &[&TunerFile], full_search: usize) -> Self {
        let mut entries = lowest_times(files);
        let mut has_all_kernels = true;
        if family == Family::Xdot
            && let Some(stages) = XdotStages::of(&entries)
        {
            has_all_kernels = stages.has_both();
            entries = stages.joined();
        }
        entries.retain(|timing| is_legal(family, &timing.row));
        Self {
            coverage: (entries.len() as f32 / full_search as f32).min(1.0),
            is_tuned: origin == Origin::Tuned && has_all_kernels && entries.len() >= full_search,
            entries,
        }
    }

    /// The time of a row, if it was timed.
    pub fn milliseconds(&self, row: &Row) -> Option<f64> {
        self.entries.iter().find(|timing| timing.row == *row).map(|timing| timing.milliseconds)
    }

    pub fn fastest(&self) -> &Timing {
        fastest(&self.entries).expect("there is at least one entry")
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::space::Slot;
    use crate::testing::arm;

    fn timing(row: [u32; 2], milliseconds: f64) -> Timing {
        Timing { row: row.into(), milliseconds }
    }

    fn xdot_file(timings: Vec<Timing>) -> TunerFile {
        TunerFile::new(Slot::single(Family::Xdot), &arm("Maple"), timings[0].row.clone(), timings)
    }

    #[test]
    fn the_two_kernels_of_xdot_add_up_and_a_row_keeps_its_lowest_time() {
        let main = xdot_file(vec![timing([32, 0], 4.0), timing([128, 0], 3.0), timing([32, 0], 2.0)]);
        let epilogue = xdot_file(vec![timing([0, 256], 0.5)]);
        let both = Timings::of(Family::Xdot, &[&main, &epilogue]).unwrap();
        assert_eq!(both.entries, [timing([32, 256], 2.5), timing([128, 256], 3.5)]);
        // A full search is a third of 6 * 6 rows.
        assert_eq!(both.coverage, 2.0 / 12.0);
        assert_eq!(Timings::of(Family::Xdot, &[&epilogue]).unwrap().entries, [timing([64, 256], 0.5)]);
    }
}
