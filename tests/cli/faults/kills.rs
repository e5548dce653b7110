//! A hundred kills. Half come by the clock, and half at a byte of an output, which the clock would hardly ever hit.

use std::os::unix::process::ExitStatusExt;
use std::process::Stdio;

use rand::{Rng, SeedableRng};
use rand_pcg::Pcg64;

use super::*;

const SIGKILL: Option<i32> = Some(9);

fn timed(scratch: &Scratch, arguments: &str) -> Duration {
    let start = Instant::now();
    scratch.run(arguments).succeeds();
    start.elapsed()
}

fn kill_at_byte(scratch: &Scratch, arguments: &str, file: &str, at: usize) {
    let output = with_fault(scratch.command(arguments), "kill", file, at).output().unwrap();
    assert_eq!(output.status.signal(), SIGKILL, "{arguments} at byte {at}: {output:?}");
}

/// If the run ends first, the next starts from `reset` and has half the time.
fn kill_after(scratch: &Scratch, arguments: &str, mut delay: Duration, reset: impl Fn()) {
    loop {
        reset();
        let mut child = scratch.command(arguments).stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
        std::thread::sleep(delay);
        child.kill().unwrap();
        match child.wait().unwrap() {
            status if status.signal() == SIGKILL => return,
            status => assert!(status.success()),
        }
        delay /= 2;
    }
}

#[test]
fn tune_loses_and_repeats_nothing_in_fifty_kills() {
    let scratch = Scratch::new();
    let mut random = Pcg64::seed_from_u64(1);
    scratch.write("in.csv", first_rows(400));
    for strategy in ["polish", "learn"] {
        let tune = format!("tune --replay in.csv --strategy {strategy} --budget 240 -o o.csv");
        let time = timed(&scratch, &tune);
        let size = scratch.bytes("o.csv").len();
        let mut kept = String::new();
        for kill in 0..25 {
            let before = if kill == 0 { Vec::new() } else { scratch.bytes("o.csv") };
            let reset = || _ = scratch.write("o.csv", &before);
            // A run that is killed by the clock may get far, so it is given a budget that it can just reach.
            if kill % 2 == 1 {
                let budget = format!("--budget {}", kept.lines().count() + 8);
                kill_after(&scratch, &tune.replace("--budget 240", &budget), time.mul_f64(random.random()), reset);
            } else {
                reset();
                // The first is inside the header.
                let step = random.random_range(1..if kill == 0 { 100 } else { size / 30 });
                kill_at_byte(&scratch, &tune, "o.csv", before.len() + step);
            }
            let now = scratch.read("o.csv");
            assert!(now.starts_with(&kept), "kill {kill} of {strategy} lost a row");
            kept = now[..now.rfind('\n').map_or(0, |end| end + 1)].into();
        }
        let earlier = kernels(&kept).len();
        assert!((24..240).contains(&earlier), "{earlier}");
        scratch.run(&tune).succeeds().notes(&format!("resuming after {earlier} measurements"));
        assert!(scratch.read("o.csv").starts_with(&kept) && kernels(&scratch.read("o.csv")).len() == 240);
        std::fs::remove_file(scratch.path("o.csv")).unwrap();
    }
}

/// After each kill, `out` is what it was before, which may be absent, or the whole result.
fn is_never_half_written(arguments: &str, kills: usize, seed: u64) {
    let scratch = with_data();
    let mut random = Pcg64::seed_from_u64(seed);
    let time = timed(&scratch, arguments);
    let whole = scratch.bytes("out");
    for kill in 0..kills {
        let old = random.random_bool(0.5).then(|| b"old".to_vec());
        let reset = || match &old {
            Some(old) => _ = scratch.write("out", old),
            None => _ = std::fs::remove_file(scratch.path("out")),
        };
        if kill % 2 == 1 {
            kill_after(&scratch, arguments, time.mul_f64(random.random()), reset);
        } else {
            reset();
            // The first comes when all is written, and not yet in its place.
            let at = if kill == 0 { whole.len() } else { random.random_range(0..whole.len()) };
            kill_at_byte(&scratch, arguments, "/.kernelseer", at);
        }
        let now = std::fs::read(scratch.path("out")).ok();
        assert!(now == old || now.as_ref() == Some(&whole), "kill {kill} of {arguments}");
    }
    scratch.run(arguments).succeeds();
    assert!(scratch.bytes("out") == whole);
}

#[test]
fn tunes_table_is_whole_or_as_it_was_in_ten_kills() {
    is_never_half_written(&format!("{TUNE} --table out"), 10, 2);
}

#[test]
fn trains_model_is_whole_or_as_it_was_in_twenty_kills() {
    is_never_half_written(TRAIN, 20, 3);
}

#[test]
fn predicts_table_is_whole_or_as_it_was_in_twenty_kills() {
    is_never_half_written(PREDICT, 20, 4);
}
