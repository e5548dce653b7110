//! The reader of CP2K logs: seeded properties, and whole outputs.

use std::collections::BTreeMap;
use std::fs;
use std::io::read_to_string;

use flate2::read::GzDecoder;
use kernelseer_dbcsr::formats::{Dimensions, Log, read_shapes};
use kernelseer_dbcsr::kernel;
use rand::Rng;
use rand::seq::IndexedRandom;

const FIXTURES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../tests/fixtures/cp2k");

/// A whole output of CP2K.
fn whole(name: &str) -> String {
    read_to_string(GzDecoder::new(fs::File::open(format!("{FIXTURES}/{name}.out.gz")).unwrap())).unwrap()
}

fn read(text: &str) -> Log {
    let file = tempfile::NamedTempFile::new().unwrap();
    fs::write(&file, text).unwrap();
    Log::read(&[&file]).unwrap()
}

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
    let settings = "GLOBAL| Number of threads for this process 2\nDBCSR| MPI: Number of processes 3\n";
    let report =
        "SUBROUTINE CALLS ASD SELF TIME\nCP2K 1 1.0 0.1 0.1 9.0 9.0\njit_kernel_multiply 1 1.0 1.0 1.0 1.0 1.0\n";
    let original =
        [settings, &fs::read_to_string(format!("{FIXTURES}/run.out")).unwrap(), report].concat().into_bytes();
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
            assert!(log.streams() != Some(0));
            assert!(
                log.runs.timing.is_none_or(|timing| (timing.multiplication.at_most / timing.wall_seconds).is_finite())
            );
            warnings += log.warnings().count();
        }
        for error in [log.err(), read_shapes(&path).err()].into_iter().flatten() {
            assert!(error.to_string().starts_with(path.to_str().unwrap()), "{error:#}");
        }
    }
    assert!(warnings > 100);
}

#[test]
fn a_whole_output_gives_its_settings_and_times() {
    let log = read(&whole("water"));
    let settings = log.runs.settings;
    assert_eq!([settings.ranks, settings.threads, settings.sizes_with_stacks], [Some(2), Some(2), Some(3)]);
    assert_eq!((settings.has_gpu, settings.gpus_per_node, log.streams()), (Some(false), None, Some(4)));
    let timing = log.runs.timing.unwrap();
    assert_eq!(timing.wall_seconds, 13.316);
    assert_eq!([timing.multiplication.exact(), timing.host.exact()], [Some(5.365), Some(1.712)]);
    assert!(timing.sorting.exact().is_none() && timing.sorting.at_most < 0.03 * timing.wall_seconds);
}

#[test]
fn the_products_of_mixed_stacks_are_exact_and_their_flops_only_a_bound() {
    let [mixed, unmixed] = ["mixed", "unmixed"].map(|name| read(&whole(name)));
    let products = |log: &Log| log.shapes.values().map(|usage| usage.products).sum::<u128>() + log.runs.mixed_products;
    assert_eq!([mixed.runs.mixed_products, products(&mixed), products(&unmixed)], [24_788_922, 35_174_127, 35_174_127]);
    assert!(mixed.mixed_flops > 4 * (unmixed.flops() - mixed.flops()));
    let without_row = read(&whole("mixed").replace("matmuls inhomo.", ""));
    assert_eq!(without_row.runs.mixed_products, mixed.runs.mixed_products);
}

#[test]
fn line_ends_blank_rows_and_a_launchers_tags_change_nothing() {
    let text = whole("water");
    let tagged = |tag: &str| text.lines().map(|line| format!("{tag}{line}\n")).collect::<String>();
    let trimmed: String = text.lines().map(|line| format!("[0]>{}\n", line.trim())).collect();
    let spaced = text.replace('\n', "\n \n\n");
    for copy in [text.replace('\n', "\r\n"), text.replace('\n', "\r"), spaced, tagged("  0: "), trimmed] {
        assert_eq!(read(&copy), read(&text));
    }
}

#[test]
fn each_run_of_a_file_has_its_own_settings_and_counts_by_its_flops() {
    let run = |threads: u32, flops: u32| {
        format!(
            "DBCSR| CPU Multiplication driver BLAS\nGLOBAL| Number of threads for this process {threads}\n\
             flops 1 x 1 x 1 {flops} 100.0% 0.0% 0.0%\nflops total {flops}\n"
        )
    };
    let killed = "DBCSR| MPI: Number of processes 4\nDBCSR| ACC: Number of devices/node 1\n";
    let excerpt = "flops 1 x 1 x 1 2 100.0% 0.0% 0.0%\nflops total 2\n";
    let log = read(&[killed, &run(2, 100), &run(10, 300), excerpt].concat());
    // (2 * 100 + 10 * 300) / 400
    assert_eq!(log.streams(), Some(8));
    assert_eq!([log.blocks, log.runs.without_gpu, log.runs.with_gpu], [3, 2, 0]);
    assert!(log.runs.settings.threads == Some(10) && log.runs.settings_differ && log.runs.timing.is_none());
    assert_eq!(read(excerpt).streams(), None);

    // The second run's report is cut off, and the third's has only two rows.
    let water = whole("water");
    let up_to = |text: &str| &water[..water.find(text).unwrap()];
    let timing = read(&[&water, up_to("T I M I N G"), up_to(" scf_env_do_scf "), &water].concat()).runs.timing.unwrap();
    assert_eq!((timing.runs, timing.multiplication.at_least), (3, 2.0 * 5.365));
    assert!(timing.multiplication.at_most > 23.0);
}
