//! Seeded properties of the reader of CP2K logs.

use std::collections::BTreeMap;
use std::fs;

use kernelseer_dbcsr::formats::{Dimensions, Log, read_shapes};
use kernelseer_dbcsr::kernel;
use rand::Rng;
use rand::seq::IndexedRandom;

/// The ways in which CP2K has printed a block.
#[derive(Clone, Copy)]
enum Layout {
    Percentages,
    FlopCounts,
    ProductCounts,
}

impl Layout {
    fn header(self) -> &'static str {
        match self {
            Self::Percentages => " COUNTER TOTAL BLAS SMM ACC\n",
            Self::FlopCounts => " COUNTER CPU ACC ACC%\n",
            Self::ProductCounts => " COUNTER CPU GPU GPU%\n",
        }
    }
}

#[test]
fn rows_of_any_layout_add_up_to_what_was_printed() {
    let folder = tempfile::tempdir().unwrap();
    let mut random = kernel::random(1, 0);
    let mut text = String::new();
    let mut expected: BTreeMap<Dimensions, u128> = BTreeMap::new();
    for layout in [Layout::Percentages, Layout::FlopCounts, Layout::ProductCounts].repeat(10) {
        text += layout.header();
        for _ in 0..20 {
            let [m, n, k] = [(); 3].map(|()| *[1, 13, 81, 2398].choose(&mut random).unwrap());
            let cpu: u64 = random.random_range(0..1 << 28);
            let gpu: u64 = random.random_range(0..1 << 28);
            let each = 2 * u64::from(m) * u64::from(n) * u64::from(k);
            text += &match layout {
                Layout::Percentages => {
                    format!(" flops {m:5} x {n:5} x {k:5} {:20} 50.0% 0.0% 50.0% (*)\n", (cpu + gpu) * each)
                }
                Layout::FlopCounts => format!(" flops{m:4} x {n:4} x {k:4} {:20} {:20} 50.0\n", cpu * each, gpu * each),
                Layout::ProductCounts => format!(" matmuls{m:4} x {n:4} x {k:4} {cpu:20} {gpu:20} 50.0\n"),
            };
            *expected.entry(Dimensions { m, n, k }).or_default() += u128::from((cpu + gpu) * each);
        }
        text += " flops total 1 0 0.0\n";
    }
    let path = folder.path().join("log");
    fs::write(&path, text).unwrap();
    let log = Log::read(&[path]).unwrap();
    let read: BTreeMap<Dimensions, u128> = log.shapes.iter().map(|(shape, usage)| (*shape, usage.flops)).collect();
    assert_eq!(read, expected);
    assert_eq!(log.blocks, 30);
    assert_eq!(log.warnings().count(), 0);
}

#[test]
fn a_damaged_log_is_read_or_refused_by_name() {
    let folder = tempfile::tempdir().unwrap();
    let mut random = kernel::random(2, 0);
    let original = fs::read(concat!(env!("CARGO_MANIFEST_DIR"), "/../../tests/fixtures/cp2k/run.out")).unwrap();
    let pieces: [&[u8]; 10] = [b"", b"0", b"-", b"99999999999999999999", b"nan", b"***", b" x ", b"\n", b"\xff", b"\0"];
    let path = folder.path().join("damaged");
    let mut warnings = 0;
    for _ in 0..600 {
        // Half of them are cut short too.
        let mut bytes = original.clone();
        bytes.truncate(random.random_range(1..=2 * original.len()));
        for _ in 0..5 {
            let at = random.random_range(0..=bytes.len());
            bytes.splice(at..bytes.len().min(at + 2), pieces.choose(&mut random).unwrap().to_vec());
        }
        fs::write(&path, bytes).unwrap();
        let log = Log::read(&[&path]);
        if let Ok(log) = &log {
            assert!(log.gpu_stack_size().is_none_or(f64::is_finite));
            assert!(log.shapes.values().all(|usage| (0.0..=1.0).contains(&usage.gpu_fraction())));
            warnings += log.warnings().count();
        }
        for error in [log.err(), read_shapes(&path).err()].into_iter().flatten() {
            assert!(error.to_string().starts_with(path.to_str().unwrap()), "{error:#}");
        }
    }
    assert!(warnings > 100);
}
