//! Intervals, marks, explanations, and devices that users describe.

use crate::support::*;

#[test]
fn an_interval_holds_its_estimate_and_widens_on_another_device() {
    let scratch = Scratch::new();
    let width = |device: &str, marks: &str| {
        scratch.run(&format!("predict --shapes 5,23 --device {device} --estimates e.csv")).succeeds();
        let found = rows(&scratch.read("e.csv"));
        let [low, estimate, high] =
            ["low", "predicted", "high"].map(|name| found[7][&format!("{name}_gflops")].parse::<f64>().unwrap());
        assert!(found.len() == 8 && low < estimate && estimate < high && found[7]["outside"] == marks);
        high / low
    };
    assert!(width("H100", "") < width("A100", "device") && width("A100", "device") < width("K20X", "device"));
    let scored = rows(&scratch.run("score e.csv --device K20X --intervals").succeeds().stdout);
    assert_eq!(scored, rows(&scratch.read("e.csv")));
    scratch.run("predict --shapes 5 --estimates t.json -o t.json").refuses("also uses the file");
}

#[test]
fn an_interval_allows_that_doubled_peak_rates_gain_nothing_or_everything() {
    let scratch = Scratch::new();
    scratch.write("fast.json", r#"{"name": "Fast", "like": "H100", "bandwidth_gbs": 6700, "fp64_gflops": 67000}"#);
    scratch.run("predict --shapes 23 -o t.json").succeeds();
    let gflops = |device: &str, which: &str| {
        let scored = scratch.run(&format!("score t.json --model @models/h100.model --device {device} --intervals"));
        rows(&scored.succeeds().stdout)[0][&format!("{which}_gflops")].parse::<f64>().unwrap()
    };
    let on_h100 = gflops("H100", "predicted");
    assert!(gflops("fast.json", "low") < on_h100 && gflops("fast.json", "high") > 2.0 * on_h100);
}

#[test]
fn an_explanation_is_of_the_entry_that_is_written() {
    let scratch = Scratch::new();
    let why =
        &scratch.run("predict --shapes 13,32 --explain 32x32x32 -o t.json --json").succeeds().json()["explanation"];
    let written = &rows(&scratch.run("score t.json").stdout)[7];
    let tile = format!("{} tile_m={} tile_n={} ", written["algorithm"], written["tile_m"], written["tile_n"]);
    assert!(why["configuration"].as_str().unwrap().starts_with(&tile));
    // 8 * (32 * 64 + 2 * 1024 / 15.5) bytes at 3350 GB/s, 16,005 times.
    assert!((why["roofline"]["memory_us"].as_f64().unwrap() - 83.33).abs() < 0.01);
    assert!(why["rivals"].as_array().unwrap().iter().all(|rival| rival["relative"].as_f64().unwrap() < 1.01));
    scratch
        .run("predict --explain 32x32x32")
        .succeeds()
        .prints("Limited by: memory traffic")
        .prints("the generic kernel");
    scratch.run("predict --explain 1x1x1").succeeds().prints("the launch");
    scratch.run("predict --explain 81x1x1").refuses("outside 1..80");
}

#[test]
fn the_shapes_to_measure_are_unfamiliar_and_far_apart() {
    let scratch = Scratch::new();
    scratch.write("in.csv", first_rows(400)).run("train in.csv -o m.model").succeeds();
    let shapes = "11x30x10,80x2x80,79x2x80,80x2x79,1x80x1";
    let summary =
        scratch.run(&format!("predict --model m.model --shapes {shapes} --suggest 2 --json")).succeeds().json();
    let mut picks = [0, 1].map(|place| summary["suggested"][place]["shape"].as_str().unwrap());
    picks.sort();
    assert!(picks[0] == "1x80x1" && picks[1].contains("x2x"), "{picks:?}");
}

#[test]
fn a_described_gpu_sets_the_limits_and_is_called_transfer() {
    let scratch = Scratch::new();
    scratch
        .write("mine.json", "\u{feff}{\"Name\": \"Mine\",\r\n \"like\": \"a100\", \"WARP\": \"64\", \"blocks\": 4.0}");
    let done = scratch.run("predict --device mine.json --shapes 4,30 --estimates e.csv -o t.json").succeeds();
    done.notes("no data of the Mine").prints("8 entries for the Mine");
    let value = |row: &Row, name: &str| row[name].parse::<u32>().unwrap();
    assert!(
        rows(&scratch.read("e.csv")).iter().all(|row| value(row, "threads") % 64 == 0 && value(row, "minblocks") <= 4)
    );
    scratch.run("check t.json --device mine.json").succeeds();

    let listed = scratch.run("devices MI300X --json").succeeds().stdout;
    assert_eq!(scratch.write("copy.json", &listed).run("devices copy.json --json").succeeds().stdout, listed);
    for (contents, message) in [
        ("{\"name\": \"x\",\n\"warp\": }", "line 2"),
        (r#"{"name": "x", "warp": 32}"#, "lack capability"),
        (r#"{"name": "x", "like": "A100", "wrap": 32}"#, "unknown key \"wrap\""),
        (r#"{"name": "x", "like": "A100", "warp": 48}"#, "32 or 64"),
        (r#"{"name": "x", "like": "A100", "blocks": 1.5}"#, "not a whole number"),
        (r#"{"name": "=1+1", "like": "A100"}"#, "start with a letter"),
        (r#"{"name": "V100", "like": "A100"}"#, "a name of its own"),
    ] {
        scratch.write("bad.json", contents).run("devices bad.json").exits(2).notes("bad.json: ").notes(message);
    }
}
