//! `train`: the files that it reads, and the models that it writes.

use std::collections::HashSet;
use std::path::Path;

use kernelseer_dbcsr::kernel::Shape;
use kernelseer_dbcsr::model::{Model, shipped};
use kernelseer_dbcsr::validate::Validation;

use crate::support::*;

#[test]
fn the_same_input_and_seed_give_the_same_file() {
    let scratch = Scratch::new();
    let done = scratch.write("in.csv", first_rows(400)).run("train in.csv -o a.model").succeeds();
    done.notes("taken as device H100, kernel set dbcsr")
        .prints("Read in.csv: 400 measurements")
        .prints("rank correlation");
    scratch.run("train in.csv -o c.model --seed 1").succeeds();
    let scratch = scratch.with("RAYON_NUM_THREADS", "1");
    scratch.run("train in.csv -o b.model").succeeds();
    assert!(
        scratch.bytes("a.model") == scratch.bytes("b.model") && scratch.bytes("a.model") != scratch.bytes("c.model")
    );
    scratch.run("describe a.model").succeeds().prints("Files: in.csv");
}

#[test]
fn a_file_as_a_spreadsheet_saves_it_gives_the_same_model() {
    let scratch = Scratch::new();
    let clean = first_rows(120);
    let train = |contents: &[u8]| {
        scratch.write("in.csv", contents).run("train in.csv -o m.model").succeeds();
        scratch.bytes("m.model")
    };
    let expected = train(clean.as_bytes());
    let variants = [
        format!("\u{feff}{}", clean.replace('\n', "\r\n")),
        clean.replace('\n', "\r"),
        clean.replace(',', ";").replace('.', ","),
        format!("Timings\t\t\n\n{}", clean.replace(',', "\t").replace('\n', "\n\t\t\n")),
        clean.to_uppercase().replace(',', ", "),
        clean.replace(",2,", ",2.0,").replace(",,,", ",NA,NA,"),
        clean.lines().map(|line| format!("\"{}\"\n", line.replace(',', "\",\""))).collect(),
    ];
    for variant in variants {
        assert!(train(variant.as_bytes()) == expected, "{}", &variant[..300]);
    }
    let utf16: Vec<u8> = format!("\u{feff}{clean}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    assert!(train(&utf16) == expected);
}

#[test]
fn bad_input_is_refused_with_its_place() {
    let scratch = Scratch::new();
    let good = first_rows(120);
    let ours = std::fs::read_to_string(repository("tests/fixtures/observations_v1.csv")).unwrap();
    let packed = std::fs::read(repository("training_data/h100_training.csv.gz")).unwrap();
    let texts = [
        (String::new(), "in.csv: the file is empty"),
        (first_rows(0), "in.csv: there is no row below the header"),
        (first_rows(9), "in.csv: too little data to learn from: 9 timed configurations"),
        ("a,b\n1,2\n".into(), "in.csv: none of the first 50 lines is a header"),
        ("m,n,k\n1,2,3\n".into(), "in.csv: no column holds times"),
        (format!("{}\n", &good[..good.len() - 30]), "in.csv, line 121: 1"),
        (
            format!("title\n\n{}", good.replacen("\n11,30,10,medium", "\n\n11,30,10,huge", 1)),
            "in.csv, line 5: unknown algorithm",
        ),
        (
            good.replace('\n', "\r\n").replacen("11,30,10,largeDB1", "11,30,0,largeDB1", 1),
            "in.csv, line 3: dimension 0",
        ),
        (
            good.replace('\n', "\r").replacen("11,30,10,largeDB1", "11,30,81,largeDB1", 1),
            "in.csv, line 3: dimension 81",
        ),
        (good.replacen("35.87", "35,87", 1), "in.csv, line 2: 22 fields where the header has 21"),
        (good.replacen("35.87", "\"1,234\"", 1), "in.csv, line 2: us_tuning is \"1,234\", not a plain number"),
        (good.replacen(",96,", ",32,", 1), "in.csv, line 2: the status is ok, but this cannot run"),
        (ours.replacen("\n1,", "\n3,", 1), "in.csv, line 2: format 3 is newer"),
        (ours.replacen(",1181,", ",30.000,", 1), "in.csv, line 2: stack_size is \"30.000\"; save the table without"),
        (ours.replacen("H100", "Z9", 1), "in.csv, line 2: unknown device \"Z9\""),
        (ours.replacen("H100", "H200", 1), "in.csv, line 3: this row has device H100"),
        (format!("{good}{}", "x".repeat(2 << 20)), "in.csv, line 122: it is longer than the limit"),
        (table(&[entry(4, TUNED)]), "in.csv: a table names no device; give it with --device"),
    ];
    for (contents, message) in texts {
        scratch.write("in.csv", contents).run("train in.csv -o m.model").refuses(message);
    }
    scratch.write("in.csv", &packed[..20_000]).run("train in.csv -o m.model").refuses("damaged or cut short");
    assert!(!scratch.path("m.model").exists());
}

#[test]
fn a_table_teaches_its_speeds_and_its_predicted_entries_nothing() {
    let scratch = Scratch::new();
    // Every winner runs at half of what the built-in model expects of it.
    let predicted = scratch.run("predict --shapes 5,9,13,23,32").stdout;
    let speeds = rows(&scratch.write("p.json", &predicted).run("score p.json").stdout);
    let halves: Vec<_> = speeds.iter().map(|row| row["predicted_gflops"].parse::<f64>().unwrap() / 2.0).collect();
    let tuned = |(line, perf): (&str, &f64)| {
        line.trim_end_matches(',').replace(PREDICTED, &format!(r#""perf": {perf}, "source": "autotuned""#))
    };
    let entries: Vec<_> = predicted.lines().skip(1).zip(&halves).map(tuned).chain([entry(4, PREDICTED)]).collect();
    let done =
        scratch.write("parameters_V100.json", table(&entries)).run("train parameters_V100.json -o m.model").succeeds();
    done.prints("125 autotuned entries; 1 predicted ones are not learnt from")
        .prints("Device: V100")
        .prints("Prior: H");

    let learnt = rows(&scratch.run("score p.json --model m.model").succeeds().stdout);
    let errors: Vec<f64> = learnt
        .iter()
        .zip(halves)
        .map(|(row, half)| (row["predicted_gflops"].parse::<f64>().unwrap() / half - 1.0).abs())
        .collect();
    assert!(kernelseer_core::stats::quantile(&errors, 0.5).unwrap() < 0.1);

    scratch
        .write("h100.csv", first_rows(200))
        .run("train h100.csv parameters_V100.json -o m.model")
        .refuses("one device");
    let mixed = scratch
        .write("t.json", table(&entries))
        .run("train h100.csv t.json --device H100 -o m.model --json")
        .succeeds()
        .json();
    assert_eq!([&mixed["model"]["measurements"], &mixed["model"]["winners"]], [200, 125]);
}

/// Scores a version's observations with its model, and returns how many there are.
fn gives_its_stored_estimates(scratch: &Scratch, version: u32, workload: &str) -> usize {
    let files = format!("--model @tests/fixtures/v{version}.model @tests/fixtures/observations_v{version}.csv");
    let scored = rows(&scratch.run(&format!("score {files} --workload {workload}")).succeeds().stdout);
    let expected = std::fs::read_to_string(repository(&format!("tests/fixtures/v{version}_scores.txt"))).unwrap();
    assert_eq!(scored.len(), expected.lines().count());
    for (row, expected) in scored.iter().zip(expected.lines()) {
        let ratio = row["predicted_gflops"].parse::<f64>().unwrap() / expected.parse::<f64>().unwrap();
        assert!((ratio - 1.0).abs() < 1e-3);
    }
    scored.len()
}

#[test]
fn stored_files_of_version_two_still_open() {
    let scratch = Scratch::new();
    let count = gives_its_stored_estimates(&scratch, 2, "full");
    scratch.run("tune --replay @tests/fixtures/observations_v2.csv --budget 100 -o o.csv").succeeds();
    let stored = rows(&std::fs::read_to_string(repository("tests/fixtures/observations_v2.csv")).unwrap());
    let times = |rows: &[Row]| -> HashSet<_> {
        let columns = ["us_full", "us_lone", "us_small", "stacks", "fill_percent", "streams", "us_custom"];
        rows.iter().map(|row| (kernel_of(row), columns.map(|column| row[column].clone()))).collect()
    };
    assert!(count == stored.len() && times(&rows(&scratch.read("o.csv"))) == times(&stored));
}

#[test]
fn stored_files_of_version_one_still_open() {
    let scratch = Scratch::new();
    let count = gives_its_stored_estimates(&scratch, 1, "tuning");
    let done = scratch.run("predict --model @tests/fixtures/v1.model --shapes 5").succeeds();
    done.notes("lone random stacks stand in for them");
    let replay =
        scratch.run("tune --replay @tests/fixtures/observations_v1.csv --budget 100 -o o.csv --json").succeeds().json();
    assert_eq!(replay["measurements"], count);
    assert_eq!(replay["failures"]["wrong_result"], 1);
}

/// The shapes of a file of observations or stacks, or of a validation.
fn scored_shapes(path: &Path) -> Vec<Shape> {
    if !path.to_string_lossy().contains(".json") {
        return kernelseer_dbcsr::formats::read_shapes(path).unwrap();
    }
    let text = kernelseer_core::files::read_whole(path).unwrap();
    Validation::parse(&text).unwrap().shapes.iter().map(|result| result.shape).collect()
}

#[test]
fn no_built_in_model_has_seen_a_shape_behind_a_published_figure() {
    let reserved: HashSet<_> =
        kernelseer_dbcsr::formats::parse_shape_list(shipped::RESERVED_SHAPES).unwrap().into_iter().collect();
    let benchmarks = crate::manual::text_of("docs/benchmarks.md");
    let mut files = 0;
    for (folder, start) in [("scoring", "h100_"), ("scoring", "h200_"), ("stacks", "cp2k_")] {
        for file in std::fs::read_dir(repository(&format!("training_data/{folder}"))).unwrap().flatten() {
            if file.file_name().to_string_lossy().starts_with(start) {
                assert_eq!(
                    scored_shapes(&file.path()).iter().find(|shape| !reserved.contains(shape)),
                    None,
                    "{file:?}"
                );
                files += 1;
            }
        }
    }
    assert!(files > 10);
    // A validation that the page cites has to be among those files.
    let cited = benchmarks.split('`').filter(|word| word.starts_with('h') && word.contains(".json"));
    for name in cited {
        assert!(repository(&format!("training_data/scoring/{name}")).exists(), "{name}");
    }
    for model in shipped::all().unwrap() {
        assert_eq!(reserved.iter().find(|shape| model.has_seen(**shape)), None);
    }
}

#[test]
fn shapes_that_are_left_out_are_not_learnt_from() {
    let scratch = Scratch::new();
    let first = &rows(&first_rows(1))[0];
    let shape = format!("{}x{}x{}", first["m"], first["n"], first["k"]);
    scratch.write("in.csv", first_rows(200)).write("out.txt", &shape);
    let has_seen = |flags: &str| {
        scratch.run(&format!("train in.csv -o m.model {flags}")).succeeds();
        Model::read(&scratch.path("m.model")).unwrap().has_seen(shape.parse().unwrap())
    };
    assert!(has_seen("") && !has_seen("--leave-out out.txt"));
}

#[test]
fn the_h200s_model_says_that_its_streams_are_transferred() {
    let scratch = Scratch::new();
    scratch.run("predict --device H200 --shapes 5").succeeds().notes("is transferred from the H100");
    assert!(!scratch.run("predict --shapes 5").succeeds().stderr.contains("transferred"));
}
