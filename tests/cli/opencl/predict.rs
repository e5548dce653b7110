//! Predicting rows, and evaluating predictions.

use std::collections::HashMap;

use super::*;

/// The columns of a row that follow the device.
const COLUMNS: &str = "TYPEID;M;N;K;S;GFLOPS;BS;BM;BN;BK;WS;WG;LU;NZ;AL;TB;TC;AP;AA;AB;AC;XF";

/// The numbers of a row, by column.
fn numbers(line: &str) -> HashMap<&'static str, i32> {
    let values = line.split(';').skip(1).map(|cell| cell.parse::<f64>().unwrap() as i32);
    COLUMNS.split(';').zip(values).collect()
}

fn rows(table: &str) -> Vec<HashMap<&'static str, i32>> {
    table.lines().skip(1).map(numbers).collect()
}

#[test]
fn a_row_takes_its_sizes_from_a_neighbour_of_its_own_precision_and_far_shapes_are_left_out() {
    let scratch = Scratch::new();
    scratch.run(&format!("train {MIXED} -o m")).succeeds().prints("single  27");
    let summary = scratch.run("predict --model m --shapes 6x5x5,12x8x14,45x45x45 -o t.csv --json").succeeds().json();
    assert_eq!(
        [&summary["predicted"], &summary["left_out"], &summary["by_precision"]["double"]["no_neighbour"]],
        [4, 2, 1]
    );
    let columns = ["TYPEID", "M", "BS", "BM", "WS", "AL", "AA", "AB", "XF"];
    let picked: Vec<_> = rows(&scratch.read("t.csv")).iter().map(|row| columns.map(|column| row[column])).collect();
    let expected = [
        [1, 6, 24, 6, 1, 1, 2, 2, 1],
        [1, 12, 24, 12, 1, 1, 2, 0, 1],
        [3, 6, 12, 6, 6, 0, 1, 2, 0],
        [3, 12, 12, 12, 12, 0, 1, 0, 0],
    ];
    assert_eq!(picked, expected);
    let done = scratch.run("predict --model m --shapes 6x5x5,45x45x45 --precision single").succeeds();
    assert_eq!(rows(&done.notes("left out 1").notes("No speed was measured").stdout).len(), 1);
}

/// Merges new shapes into a table, which has to keep its rows and gain only rows within the tuned ranges.
pub fn assert_merged_within_the_tuned_ranges(old: &str) {
    let scratch = Scratch::new();
    scratch.write("t.csv", old).run("predict --merge t.csv --shapes 1,2,6,7,12,23,33,79 -o t.csv").succeeds();
    assert_eq!(scratch.run("check t.csv --json").succeeds().json()["repeated"], 0);
    let new = scratch.read("t.csv");
    let (kept, added): (Vec<&str>, Vec<&str>) = new.lines().partition(|line| old.lines().any(|old| old == *line));
    assert!(old.lines().eq(kept) && !added.is_empty());
    for line in added {
        let row = numbers(line);
        let [m, n] = [row["M"], row["N"]];
        for (column, value) in row {
            let allowed = match column {
                "TYPEID" | "M" | "N" | "K" | "S" => continue,
                "GFLOPS" => 0..=0,
                "BS" => 1..=64,
                "BM" | "BK" => 1..=m,
                "BN" => 1..=n,
                "WS" => 1..=m * n,
                "WG" => -2..=1,
                "LU" => -2..=(m + 7) / 8,
                "AA" | "AB" => 0..=2,
                _ => 0..=1,
            };
            assert!(allowed.contains(&value), "{column} in {line}");
        }
    }
}

#[test]
fn a_merged_table_keeps_its_rows_and_gains_only_rows_within_the_tuned_ranges() {
    assert_merged_within_the_tuned_ranges(&mixed_text());
}

#[test]
fn of_two_rows_for_a_shape_the_faster_counts() {
    let scratch = Scratch::new();
    let row =
        |gflops, batch| format!("Made-up GPU [0x0001];3;5;5;5;30000;{gflops};{batch};5;1;2;5;0;0;0;0;0;1;0;1;2;0\n");
    scratch.write("t.csv", mixed_text() + &row(99, 33) + &row(50, 44)).run("train t.csv -o m").succeeds();
    let done = scratch.run("predict --model m --shapes 5 --precision 3").succeeds().notes("copied 1 tuned");
    assert_eq!(rows(&done.stdout)[0]["BS"], 33);
    scratch.run("check t.csv").succeeds().prints("2 rows repeat a shape");
}

#[test]
fn a_device_is_found_by_words_and_a_new_one_takes_its_vendors_rows() {
    let scratch = Scratch::new();
    for (file, device, batch) in [("a", "NVIDIA H100 PCIe", 11), ("b", "NVIDIA H100 HBM3", 11), ("Mi250", "gfx90a", 22)]
    {
        let text = mixed_text().replace("Made-up GPU", device).replace(";12;", &format!(";{batch};"));
        scratch.write(&format!("{file}.csv"), text);
    }
    scratch.run("train a.csv b.csv Mi250.csv -o m").succeeds();
    let predict = |device: &str| scratch.run(&format!("predict --model m --shapes 6x5x5 --precision double {device}"));
    predict("--device mi250").succeeds().prints("gfx90a [0x0001];3;6;5;5;30000;0;22;");
    predict("--device Mi300X").succeeds().prints("Mi300X;3;6;5;5;30000;0;22;").notes("carried over from gfx90a");
    predict("--device H200").succeeds().prints("H200;3;6;5;5;30000;0;11;");
    predict("--device H100").refuses("one of: NVIDIA H100 HBM3 [0x0001]; NVIDIA H100 PCIe");
    predict("").refuses("--device has to name one of");
    predict("--device a;b").refuses("semicolon");
    scratch.run("opencl predict").refuses("no model of OpenCL tables is built in");
}

#[test]
fn evaluation_scores_only_what_was_held_out() {
    let scratch = Scratch::new();
    let text = mixed_text();
    // The same rows on another device, but with AA the other way round.
    let other = text
        .replace("Made-up", "Other")
        .replace(";0;1;0;1;2;0;0\n", ";0;1;0;0;2;0;0\n")
        .replace(";0;1;0;1;0;0;0\n", ";0;1;0;0;0;0;0\n");
    scratch.write("a.csv", &text).write("b.csv", other);
    let report = scratch.run("evaluate a.csv b.csv --json").succeeds().json();
    let of = |trial: usize, method: &str, column: &str| {
        report["trials"][trial]["agreement"][method]["columns"][column].as_f64().unwrap()
    };
    assert_eq!([&report["trials"][1]["held_out"], &report["trials"][5]["held_out"]], ["shape", "device"]);
    assert_eq!(
        [of(1, "model", "AB"), of(1, "model", "AA"), of(5, "model", "AA"), of(5, "nearest", "WG")],
        [1.0, 1.0, 0.0, 1.0]
    );
    assert!(of(1, "commonest", "AB") < 0.8 && of(1, "model", "WG") < 0.8, "WG is random");

    scratch.run("train a.csv -o m").succeeds();
    scratch.run("evaluate a.csv --model m").refuses("trained on all of these rows");
    scratch.run("evaluate a.csv b.csv --model m").succeeds().prints("Held-out devices").prints("No speed was measured");
}
