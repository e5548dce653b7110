//! The loop, the journal and the shards, on a made-up library whose configurations are numbers.

use std::collections::VecDeque;
use std::fs;
use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result};
use kernelseer_core::files::LockedFile;
use kernelseer_core::journal::{Format, Recovered};
use kernelseer_core::{
    Bench, Budget, Event, Failure, GIVE_UP_AFTER, Interrupt, Job, Journal, Record, Replay, Room, Run, Strategy, Tuning,
    shard,
};

#[derive(Clone, Debug, PartialEq)]
struct Timing {
    config: usize,
    has_failed: bool,
    elapsed: Duration,
}

fn timing(config: usize) -> Timing {
    Timing { config, has_failed: false, elapsed: Duration::ZERO }
}

fn configs(records: &[Timing]) -> Vec<usize> {
    records.iter().map(|record| record.config).collect()
}

impl Record for Timing {
    type Key = usize;

    fn key(&self) -> usize {
        self.config
    }

    fn failure(&self) -> Option<Failure<'_>> {
        self.has_failed.then_some(Failure { kind: "fault", detail: "planted" })
    }

    fn elapsed(&self) -> Duration {
        self.elapsed
    }

    fn set_elapsed(&mut self, elapsed: Duration) {
        self.elapsed = elapsed;
    }
}

struct One(usize);

impl Job for One {
    fn measurements(&self) -> usize {
        1
    }
}

/// Proposes one number after another. Its baseline, if it has one, is worth waiting for.
#[derive(Default)]
struct Counting {
    next: usize,
    baseline: Option<usize>,
}

impl Strategy for Counting {
    type Job = One;
    type Record = Timing;

    fn baseline(&mut self) -> Vec<One> {
        self.baseline.map(One).into_iter().collect()
    }

    fn propose(&mut self, room: Room) -> Result<Vec<One>> {
        if room.is_overtime {
            return Ok(Vec::new());
        }
        self.next += 1;
        Ok(vec![One(self.next)])
    }

    fn observe(&mut self, job: &One, _: &[Timing]) {
        self.baseline.take_if(|baseline| *baseline == job.0);
    }

    fn needs_overtime(&self) -> bool {
        self.baseline.is_some()
    }

    fn describe(&self, record: &Timing) -> String {
        format!("number {}", record.config)
    }
}

/// A live bench that holds three jobs, and has `measure` time each.
struct Device<F> {
    queue: VecDeque<One>,
    measure: F,
}

fn device<F: FnMut(usize) -> Timing>(measure: F) -> Device<F> {
    Device { queue: VecDeque::new(), measure }
}

impl<F: FnMut(usize) -> Timing> Bench for Device<F> {
    type Job = One;
    type Record = Timing;

    fn capacity(&self) -> usize {
        3
    }

    fn submit(&mut self, job: One) -> Result<()> {
        self.queue.push_back(job);
        assert!(self.queue.len() <= self.capacity());
        Ok(())
    }

    fn receive(&mut self, _: Duration) -> Result<Option<Event<One, Timing>>> {
        let job = self.queue.pop_front().context("nothing is under way")?;
        Ok(Some(Event::Finished { records: vec![(self.measure)(job.0)], job }))
    }
}

/// A line for each record, and a last one when the run has ended.
struct Lines;

const CLOSING: &str = "end\n";

impl Format for Lines {
    type Record = Timing;

    fn extension(&self) -> &'static str {
        "txt"
    }

    fn recover(&mut self, _: &Path, bytes: Vec<u8>) -> Result<Recovered<Timing>> {
        let text = String::from_utf8(bytes)?;
        let open = text.trim_end_matches(CLOSING);
        let intact_bytes = open.rfind('\n').map_or(0, |last| last + 1);
        let records = open[..intact_bytes].lines().map(|line| line.parse().map(timing)).collect::<Result<_, _>>()?;
        Ok(Recovered { records, intact_bytes, is_torn: intact_bytes < open.len() })
    }

    fn begin(&mut self, _: &mut LockedFile) -> Result<()> {
        Ok(())
    }

    fn append(&mut self, file: &mut LockedFile, records: &[Timing]) -> Result<()> {
        records.iter().try_for_each(|record| file.append(format!("{}\n", record.config).as_bytes()))
    }

    fn close(&mut self, file: &mut LockedFile) -> Result<()> {
        file.append(CLOSING.as_bytes())
    }
}

fn tune(
    path: &Path,
    budget: usize,
    interrupt: &Interrupt,
    measure: impl FnMut(usize) -> Timing,
) -> Result<Run<Timing>> {
    let (mut journal, earlier) = Journal::resume(path, Lines)?;
    let mut strategy = Counting { next: earlier.len(), baseline: None };
    let tuning = Tuning::attended(Budget::Measurements(budget), earlier, Some(&mut journal), interrupt);
    tuning.run(&mut strategy, &mut device(measure))
}

#[test]
fn an_interrupted_run_keeps_its_records_and_the_next_spends_only_the_rest() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("run.txt");
    let interrupt = Interrupt::default();
    let interrupt_at_two = |config| {
        if config == 2 {
            interrupt.request();
        }
        timing(config)
    };
    let first = tune(&path, 5, &interrupt, interrupt_at_two).unwrap();
    assert!(first.interrupted);
    assert_eq!(fs::read_to_string(&path).unwrap(), "1\n2\nend\n");

    let second = tune(&path, 5, &Interrupt::default(), timing).unwrap();
    assert_eq!((second.new, second.interrupted), (3, false));
    assert_eq!(fs::read_to_string(&path).unwrap(), "1\n2\n3\n4\n5\nend\n");
}

#[test]
fn a_torn_last_record_is_dropped_and_any_other_damage_leaves_the_file_alone() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("run.txt");
    fs::write(&path, "1\n2\n77").unwrap();
    assert_eq!(configs(&tune(&path, 3, &Interrupt::default(), timing).unwrap().records), [1, 2, 3]);

    fs::write(&path, "1\nx\n3").unwrap();
    assert!(tune(&path, 3, &Interrupt::default(), timing).is_err());
    assert_eq!(fs::read_to_string(&path).unwrap(), "1\nx\n3");
}

#[test]
fn the_time_of_earlier_runs_counts_but_the_baseline_is_measured_all_the_same() {
    let run = |baseline| {
        let earlier = vec![Timing { elapsed: Duration::from_secs(61), ..timing(1) }];
        let tuning = Tuning { earlier, ..Tuning::unattended(Budget::Time(Duration::from_secs(60))) };
        tuning.run(&mut Counting { next: 1, baseline }, &mut device(timing)).unwrap().records
    };
    assert_eq!(configs(&run(None)), [1]);
    let with_baseline = run(Some(99));
    assert_eq!(configs(&with_baseline), [1, 99]);
    assert!(with_baseline[1].elapsed >= Duration::from_secs(61));
}

#[test]
fn records_that_a_strategy_took_over_still_count() {
    let resume = |budget| {
        let earlier = vec![Timing { elapsed: Duration::from_secs(61), ..timing(1) }];
        let mut tuning = Tuning { earlier, ..Tuning::unattended(budget) };
        assert_eq!(configs(&tuning.take_earlier()), [1]);
        let mut failing = device(|config| Timing { has_failed: true, ..timing(config) });
        tuning.run(&mut Counting { next: 1, baseline: None }, &mut failing).unwrap()
    };
    assert_eq!(resume(Budget::Time(Duration::from_secs(60))).new, 0);
    assert_eq!(configs(&resume(Budget::Measurements(3)).records), [2, 3]);
    assert_eq!(resume(Budget::Measurements(2 * GIVE_UP_AFTER)).new, 2 * GIVE_UP_AFTER - 1);
}

#[test]
fn a_live_run_gives_up_only_if_nothing_at_all_runs() {
    let failing_but = |good| move |config| Timing { has_failed: config != good, ..timing(config) };
    let run = |bench: &mut dyn Bench<Job = One, Record = Timing>| {
        Tuning::unattended(Budget::Measurements(200)).run(&mut Counting::default(), bench)
    };
    let error = run(&mut device(failing_but(GIVE_UP_AFTER + 1))).unwrap_err().to_string();
    assert_eq!(error, "all 60 configurations failed; the last, number 60: fault: planted");
    assert_eq!(run(&mut device(failing_but(GIVE_UP_AFTER))).unwrap().failures()["fault"], 199);

    let replayed = run(&mut Replay::new(|job: &One| Ok(vec![failing_but(0)(job.0)]))).unwrap();
    assert_eq!(replayed.records.len(), 200);
    assert!(replayed.records.iter().all(|record| record.elapsed.is_zero()));
}

#[test]
fn gathering_adds_each_measurement_once_however_often_it_is_done() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("all.txt");
    fs::write(&path, "1\n").unwrap();
    for new in [2, 0] {
        let gathered = shard::gather(&path, Lines, [3, 1, 2, 3].map(timing).into()).unwrap();
        assert_eq!((configs(&gathered.records), gathered.new), (vec![1, 3, 2], new));
        assert_eq!(fs::read_to_string(&path).unwrap(), "1\n3\n2\nend\n");
    }
}

#[test]
fn a_shard_goes_on_from_the_gathered_records_and_refuses_those_of_another() {
    let is_odd = |record: &Timing| (record.config % 2 == 1).then(|| format!("it has {}", record.config));
    let resume = |own: [usize; 2]| {
        shard::resume([1, 2].map(timing).into(), own.map(timing).into(), Path::new("own.txt"), is_odd)
    };
    assert_eq!(configs(&resume([1, 4]).unwrap()), [1, 2, 4]);
    assert!(resume([3, 4]).unwrap_err().to_string().starts_with("own.txt: it has 3. Give each shard its own file"));
}
