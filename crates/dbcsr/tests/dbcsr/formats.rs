//! Seeded properties of the readers and writers.

use std::fs;
use std::path::Path;
use std::sync::Arc;

use kernelseer_core::Journal;
use kernelseer_dbcsr::formats::observations::{self, Defaults};
use kernelseer_dbcsr::formats::{Entry, Listing, ObservationJournal, Table, read_shapes};
use kernelseer_dbcsr::kernel::{
    self, Device, KernelSet, Limits, Observation, Outcome, Random, Reason, Resources, Setup, Shape, Space, Status,
    Timing, Workload,
};
use rand::Rng;
use rand::seq::IndexedRandom;

fn observations(count: u32, random: &mut Random) -> Vec<Observation> {
    let limits = Limits { multiprocessors: 7, ..Device::named("A100").unwrap().limits };
    let device = Device { name: "A \"quoted\", odd card".into(), limits };
    let kernel_set = KernelSet { name: "mine".into(), hash: "h123".into() };
    let setup = Arc::new(Setup { device, kernel_set, compiler: "nvrtc 13.0 ptx".into() });
    let observation = |k| {
        let shape = Shape::new(random.random_range(1..=80), random.random_range(1..=80), k).unwrap();
        let workloads = Workload::STANDARD.into_iter().chain([Workload::sample(random)]);
        let timings = workloads.map(|workload| Timing { workload, us: random.random_range(4000..9000) as f32 * 4.5 });
        let resources = Resources { registers: 40, local_bytes: 8, shared_bytes: 496, blocks_per_sm: 3 };
        let timed = Outcome { noise: 0.0125, ..Outcome::timed(timings.collect(), Some(resources)) };
        let outcome = if k % 4 == 0 { Outcome::failed(Status::Hang, "") } else { timed };
        let config = Space { shape, device: &limits }.sample(random);
        Observation {
            setup: setup.clone(),
            shape,
            config,
            outcome,
            origin: [Reason::Model, Reason::Near].into(),
            elapsed_s: 1.5,
        }
    };
    (1..=count).map(observation).collect()
}

fn table_text(rows: &[Observation]) -> Vec<u8> {
    let mut table = Table::default();
    table.update(
        rows.iter().map(|row| Entry::new(row.shape, row.config, row.outcome.us(Workload::LONG).map(f64::from))),
    );
    let mut text = Vec::new();
    table.write(&mut text).unwrap();
    text
}

fn open_journal(path: &Path, rows: &[Observation]) -> (Journal<Observation>, Vec<Observation>) {
    Journal::open(path, ObservationJournal::new(rows[0].setup.clone(), false)).unwrap()
}

fn write_journal(path: &Path, rows: &[Observation]) {
    let (mut journal, _) = open_journal(path, rows);
    journal.append(rows).unwrap();
}

#[test]
fn what_is_written_is_read_back() {
    let folder = tempfile::tempdir().unwrap();
    let rows = observations(80, &mut kernel::random(1, 0));
    let path = folder.path().join("file");
    write_journal(&path, &rows);
    assert_eq!(observations::read(&path, &Defaults::default()).unwrap().rows, rows);

    fs::write(&path, table_text(&rows)).unwrap();
    let table = Table::read(&path).unwrap();
    assert!(table.entries.len() == rows.len() && table.entries.is_sorted_by_key(|entry| entry.shape));
    for row in &rows {
        let entry = table.by_shape()[&row.shape];
        assert_eq!((entry.config, entry.perf), (row.config, row.outcome.us(Workload::LONG).map(f64::from)));
    }
}

#[test]
fn a_journal_cut_at_any_byte_keeps_exactly_its_whole_rows() {
    let folder = tempfile::tempdir().unwrap();
    let rows = observations(3, &mut kernel::random(2, 0));
    let path = folder.path().join("file");
    write_journal(&path, &rows);
    let whole = fs::read(&path).unwrap();
    for cut in 0..=whole.len() {
        fs::write(&path, &whole[..cut]).unwrap();
        let (mut journal, earlier) = open_journal(&path, &rows);
        // A row that lacks only its line end is whole.
        let whole_lines = whole[..whole.len().min(cut + 1)].iter().filter(|byte| **byte == b'\n').count();
        assert_eq!(earlier.len(), whole_lines.saturating_sub(1));
        journal.append(&rows[earlier.len()..]).unwrap();
        assert_eq!(fs::read(&path).unwrap(), whole);
    }
}

#[test]
fn a_damaged_file_is_read_or_refused_by_name() {
    let folder = tempfile::tempdir().unwrap();
    let mut random = kernel::random(3, 0);
    let path = folder.path().join("damaged");
    let rows = observations(4, &mut random);
    write_journal(&path, &rows);
    let originals = [fs::read(&path).unwrap(), table_text(&rows), b"4x5x6\n7 8 9 # note\n".to_vec()];
    let pieces: [&[u8]; 14] =
        [b"", b"0", b"-1", b"29999", b"4294967296", b"1e999", b",", b"\"", b"\n", b"\r", b"{", b"]", b"\xff", b"\0"];
    let device = Device::named("H100").unwrap().limits;
    let mut refusals = 0;
    for _ in 0..600 {
        let mut bytes = originals.choose(&mut random).unwrap().clone();
        for _ in 0..random.random_range(1..3) {
            let at = random.random_range(0..bytes.len());
            let end = bytes.len().min(at + random.random_range(0..3));
            bytes.splice(at..end, pieces.choose(&mut random).unwrap().to_vec());
        }
        fs::write(&path, bytes).unwrap();
        let errors = [
            observations::read(&path, &Defaults::default()).err(),
            Table::inspect(&path).map(|(table, _)| table.illegal(&device).count()).err(),
            Listing::read(&path).err(),
            read_shapes(&path).err(),
        ];
        for error in errors.into_iter().flatten() {
            assert!(error.to_string().starts_with(path.to_str().unwrap()), "{error:#}");
            refusals += 1;
        }
    }
    assert!((600..2400).contains(&refusals));
}
