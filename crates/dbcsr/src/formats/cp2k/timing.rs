//! CP2K's timing report, and what it says of DBCSR's multiplication.
//!
//! The report lists only the routines that take 2% of the run, unless `&TIMINGS THRESHOLD` says otherwise. So a
//! routine that is missing has no time, but a bound: it took less than the last that is listed.

use std::ops::AddAssign;

use serde::Serialize;

/// The routine around the whole run.
const WHOLE_RUN: &str = "CP2K";
/// The routine around a whole multiplication.
const MULTIPLICATION: &str = "dbcsr_multiply_generic";
/// The same in earlier releases, whose inner routines have other names too.
const OLD_MULTIPLICATIONS: [&str; 2] = ["dbcsr_mm_cannon_multiply", "dbcsr_multiply_anytype"];
/// Other programs' messages may fall between the rows. After this many in a row the report is taken to be cut short.
const MAX_STRAY_LINES: usize = 10;
/// `F8` has no room for more seconds.
const MAX_SECONDS: f64 = 1e8;

/// The seconds of a part of a run, between bounds that are equal where the report lists it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
pub struct Seconds {
    /// On average over the ranks.
    pub at_least: f64,
    /// Likewise.
    pub at_most: f64,
    /// What the slowest rank took at most. The others wait for it, so this is what removing the part could save.
    pub slowest_rank: f64,
}

impl Seconds {
    fn exactly(average: f64, maximum: f64) -> Self {
        Self { at_least: average, at_most: average, slowest_rank: maximum }
    }

    fn up_to(bound: f64) -> Self {
        Self { at_least: 0.0, at_most: bound, slowest_rank: bound }
    }

    /// `None` if there are only bounds.
    pub fn exact(&self) -> Option<f64> {
        (self.at_least == self.at_most).then_some(self.at_most)
    }
}

impl AddAssign for Seconds {
    fn add_assign(&mut self, other: Self) {
        self.at_least += other.at_least;
        self.at_most += other.at_most;
        self.slowest_rank += other.slowest_rank;
    }
}

/// Where the wall time of one or more runs went.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
pub struct Timing {
    /// The runs that have a report.
    pub runs: usize,
    /// Above 0.
    pub wall_seconds: f64,
    /// DBCSR's multiplications, of which the others are parts.
    pub multiplication: Seconds,
    /// The host's filling of stacks, and its work on those that the GPU does not take.
    pub host: Seconds,
    /// The host's sorting of stacks for the GPU.
    pub sorting: Seconds,
    /// Compiling a kernel at its first use.
    pub compiling: Seconds,
    /// The exchange of blocks, with the waiting for slower ranks. Its smaller routines are not listed.
    pub communication_seconds_at_least: f64,
}

impl AddAssign for Timing {
    fn add_assign(&mut self, other: Self) {
        self.runs += other.runs;
        self.wall_seconds += other.wall_seconds;
        self.multiplication += other.multiplication;
        self.host += other.host;
        self.sorting += other.sorting;
        self.compiling += other.compiling;
        self.communication_seconds_at_least += other.communication_seconds_at_least;
    }
}

/// One routine of the report.
struct Row<'a> {
    name: &'a str,
    /// Without the routines that it calls.
    own: Seconds,
    total: Seconds,
}

impl<'a> Row<'a> {
    /// Reads from the right, since a launcher's tag may stand on the left.
    fn read(words: &[&'a str]) -> Option<Self> {
        let is_integer = |word: &str| word.bytes().all(|byte| byte.is_ascii_digit() || byte == b'*');
        let words = match words {
            // `REPORT_MAXLOC` adds the slowest rank.
            [rest @ .., rank] if is_integer(rank) => rest,
            _ => words,
        };
        let &[.., name, calls, _depth, own_average, own_maximum, average, maximum] = words else { return None };
        let seconds = |word: &str| word.parse().ok().filter(|seconds| (0.0..MAX_SECONDS).contains(seconds));
        let row = Self {
            name: name.rsplit([':', '>']).next()?,
            own: Seconds::exactly(seconds(own_average)?, seconds(own_maximum)?),
            total: Seconds::exactly(seconds(average)?, seconds(maximum)?),
        };
        is_integer(calls).then_some(row)
    }
}

/// What is known so far of the report that is being read.
#[derive(Default)]
pub(super) struct Report {
    wall_seconds: Option<f64>,
    multiplication: Option<Seconds>,
    has_old_names: bool,
    host: Option<Seconds>,
    sorting: Option<Seconds>,
    compiling: Option<Seconds>,
    communication_seconds: f64,
    /// The slowest rank's total in the latest row.
    latest_total: Option<f64>,
    /// Whether a routine that is missing may have taken longer than that.
    has_gaps: bool,
    stray_lines: usize,
}

impl Report {
    /// Takes a line below the report's header, and says whether the report goes on.
    pub fn add(&mut self, bytes: &[u8]) -> bool {
        let line = String::from_utf8_lossy(bytes);
        let words: Vec<&str> = line.split_whitespace().collect();
        if let Some(row) = Row::read(&words) {
            self.add_row(&row);
            return true;
        }
        let Some(last) = words.last() else { return true };
        if last.ends_with("-----") {
            return false;
        }
        // A row that cannot be read is no row that is missing.
        self.has_gaps |= ["dbcsr_m", "multiply_", "jit_"].iter().any(|start| line.contains(start));
        self.stray_lines += 1;
        self.stray_lines <= MAX_STRAY_LINES
    }

    fn add_row(&mut self, row: &Row) {
        self.stray_lines = 0;
        // As with `SORT_BY_SELF_TIME`, which leaves out routines whatever their total.
        self.has_gaps |= self.latest_total.is_some_and(|latest| row.total.slowest_rank > latest);
        self.latest_total = Some(row.total.slowest_rank);
        // Each variant of the algorithm puts its own name between these two.
        let step = row.name.strip_prefix("multiply_").and_then(|rest| rest.rsplit('_').next());
        match (row.name, step) {
            (WHOLE_RUN, _) => self.wall_seconds = Some(row.total.slowest_rank),
            (MULTIPLICATION, _) => self.multiplication = Some(row.total),
            (name, _) if OLD_MULTIPLICATIONS.contains(&name) && self.multiplication.is_none() => {
                self.multiplication = Some(row.total);
                self.has_old_names = true;
            }
            ("dbcsr_mm_accdrv_process_sort", _) => self.sorting = Some(row.total),
            ("jit_kernel_multiply", _) => self.compiling = Some(row.total),
            (_, Some("multrec")) => *self.host.get_or_insert_default() += row.own,
            (_, Some(step)) if step.starts_with("metrocomm") => self.communication_seconds += row.total.at_least,
            _ => {}
        }
    }

    /// `None` if it lacks the time of the whole run.
    pub fn timing(&self) -> Option<Timing> {
        let wall_seconds = self.wall_seconds.filter(|seconds| *seconds > 0.0)?;
        let unlisted = self.latest_total.filter(|_| !self.has_gaps).unwrap_or(wall_seconds);
        let multiplication = self.multiplication.unwrap_or(Seconds::up_to(unlisted));
        let unlisted_part = if self.has_old_names { wall_seconds } else { unlisted };
        let unlisted_part = Seconds::up_to(unlisted_part.min(multiplication.slowest_rank));
        Some(Timing {
            runs: 1,
            wall_seconds,
            multiplication,
            host: self.host.unwrap_or(unlisted_part),
            sorting: self.sorting.unwrap_or(unlisted_part),
            compiling: self.compiling.unwrap_or(unlisted_part),
            communication_seconds_at_least: self.communication_seconds,
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const RUN: &str = " CP2K 1 1.0 0.1 0.2 99.0 100.0";

    fn timing(rows: &[&str]) -> Option<Timing> {
        let mut report = Report::default();
        assert!(rows.iter().all(|row| report.add(row.as_bytes())));
        assert!(!report.add(b" ----------"));
        report.timing()
    }

    #[test]
    fn a_listed_routine_has_its_time_and_a_missing_one_a_bound() {
        let timing = timing(&[
            "   MAXIMUM AVERAGE MAXIMUM AVERAGE MAXIMUM",
            RUN,
            "[1,0]<stdout>:dbcsr_multiply_generic ******* 9.5 1.0 1.0 40.0 41.0 3",
            "",
            " multiply_cannon_multrec 8 12.5 6.0 7.0 20.0 30.0",
            "srun: a message of the launcher",
            " multiply_cannon_metrocomm1 8 12.5 0.0 0.0 4.0 9.0",
            " multiply_3D_metrocomm3 8 12.5 0.0 0.0 1.0 2.5",
        ]);
        let timing = timing.unwrap();
        assert_eq!([timing.wall_seconds, timing.communication_seconds_at_least], [100.0, 5.0]);
        assert_eq!(timing.multiplication, Seconds::exactly(40.0, 41.0));
        assert_eq!(timing.host, Seconds::exactly(6.0, 7.0));
        assert_eq!(timing.sorting, Seconds::up_to(2.5));
    }

    #[test]
    fn only_a_whole_report_in_order_bounds_what_it_leaves_out() {
        let small = " fft 1 1.0 2.0 2.0 2.0 2.0";
        let bound = |rows: &[&str]| timing(rows).map(|timing| timing.multiplication.at_most);
        assert_eq!(bound(&[RUN, small]), Some(2.0));
        assert_eq!(bound(&[small, RUN, small]), Some(100.0));
        assert_eq!(bound(&[RUN, " dbcsr_multiply_generic 1 1.0 1.0 1.0 ******** ********", small]), Some(100.0));
        assert_eq!(bound(&[small]), None);
    }

    #[test]
    fn an_old_release_has_no_parts() {
        let rows = [RUN, " dbcsr_mm_cannon_multiply 1 1.0 1.0 1.0 30.0 31.0", " fft 1 1.0 2.0 2.0 2.0 2.0"];
        let timing = timing(&rows).unwrap();
        assert_eq!([timing.multiplication.at_least, timing.host.at_most], [30.0, 31.0]);
    }
}
