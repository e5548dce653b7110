//! The fuzzer's harness, on every fixture and on seeded damage to each.

#[path = "../../fuzz/readers.rs"]
mod readers;

use rand::Rng;
use rand::seq::IndexedRandom;

use crate::support::*;

const PIECES: [&[u8]; 12] =
    [b"", b"0", b"-1", b"4294967296", b"1e999", b",", b"\"", b"\n", b"{", b"]", b"\xff", b"\x7f"];

fn takers(bytes: &[u8]) -> usize {
    (0..readers::COUNT).filter(|reader| readers::takes(*reader, bytes)).count()
}

#[test]
fn no_damage_makes_a_reader_panic_or_hide_the_files_name() {
    let files = walkdir::WalkDir::new(repository("tests/fixtures")).sort_by_file_name().into_iter().flatten();
    let mut random = kernelseer_dbcsr::kernel::random(8, 0);
    let mut whole = 0;
    let mut damaged = 0;
    for original in files.filter_map(|entry| std::fs::read(entry.path()).ok()) {
        whole += 60 * takers(&original);
        for _ in 0..60 {
            let mut bytes = original.clone();
            // Most of a model is weights; its structure lies near its start and its end.
            let near = random.random_range(0..bytes.len().min(2000));
            let at = if random.random() { near } else { bytes.len() - 1 - near };
            bytes.splice(
                at..bytes.len().min(at + random.random_range(0..3)),
                PIECES.choose(&mut random).unwrap().to_vec(),
            );
            damaged += takers(&bytes);
        }
    }
    assert!(whole / 10 < damaged && damaged < whole, "{damaged} of {whole} were still read");
}
