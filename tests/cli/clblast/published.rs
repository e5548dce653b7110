//! CLBlast's own tables, changes and tuner files.

use std::path::{Path, PathBuf};

use kernelseer_clblast::formats::{Corpus, Origin};

use super::*;

/// Each header below a folder, with its text.
fn headers(folder: &Path) -> Vec<(PathBuf, String)> {
    let files = Corpus::from_paths(&[folder.into()]).unwrap().files;
    let headers = files.into_iter().filter(|file| file.extension().unwrap() == "hpp");
    headers.map(|file| (file.strip_prefix(folder).unwrap().into(), std::fs::read_to_string(&file).unwrap())).collect()
}

fn without_defaults(text: &str) -> Vec<&str> {
    text.lines().map(|line| if line.contains("kDeviceNameDefault") { "default" } else { line }).collect()
}

#[test]
#[ignore = "needs published files"]
fn all_106_headers_are_written_back_byte_for_byte() {
    let scratch = Scratch::with_published("clblast");
    let headers = headers(&scratch.path("data"));
    assert_eq!(headers.len(), 106);
    for (file, text) in headers {
        assert!(Table::parse(&text).unwrap().text() == text, "{}", file.display());
    }
}

#[test]
#[ignore = "needs published files"]
fn the_three_upstream_changes_are_reproduced_but_for_default_rows() {
    let scratch = Scratch::with_published("clblast");
    for (seed, rows) in [("001", 4), ("002", 13), ("003", 4)] {
        let done = scratch
            .run(&format!("clblast merge data/seeds/{seed}/after --into data/seeds/{seed}/before -o {seed} --json"));
        assert_eq!(done.succeeds().json()["rows"], rows);
        for (file, after) in headers(&scratch.path(&format!("data/seeds/{seed}/after"))) {
            assert_eq!(
                without_defaults(&scratch.read(&format!("{seed}/{}", file.display()))),
                without_defaults(&after)
            );
        }
    }
}

#[test]
#[ignore = "needs published files"]
fn a_table_built_from_nothing_has_the_published_order() {
    let scratch = Scratch::with_published("clblast");
    scratch.run("clblast merge data/tables/xgemm/xgemm_32.hpp -o out").succeeds();
    // That CPU owes its place to leading blanks, which the table does not show.
    let body = |file: &str| {
        let text = scratch.read(file);
        let lines = without_defaults(&text).into_iter().skip_while(|line| !line.starts_with("const"));
        lines.filter(|line| !line.contains("i7-2670QM")).map(String::from).collect::<Vec<_>>()
    };
    assert_eq!(body("out/xgemm/xgemm_32.hpp"), body("data/tables/xgemm/xgemm_32.hpp"));

    let mut table = Table::parse(&scratch.read("data/tables/xaxpy/xaxpy_32.hpp")).unwrap();
    table.insert(&Device::new("Intel", DeviceType::Cpu, "", "13th Gen"), &[1, 64, 1], Origin::Tuned).unwrap();
    assert!(["i7-2670QM", "12th Gen", "13th Gen", "i5-4570"].map(|name| table.text().find(name)).is_sorted());
}

#[test]
#[ignore = "needs published files"]
fn the_adrenos_timings_give_their_published_rows_and_defaults() {
    let scratch = Scratch::with_published("clblast");
    let done = scratch.run("clblast merge data/tuner_json --into data/tables -o out --json");
    assert_eq!(done.succeeds().json(), json!({"rows": 0, "defaults_computed": 55}));
    assert!(headers(&scratch.path("out")) == headers(&scratch.path("data/tables")));
}

#[test]
#[ignore = "needs published files"]
fn check_finds_the_two_illegal_defaults_and_the_copied_device() {
    let scratch = Scratch::with_published("clblast");
    let done = scratch.run("check data/tables").exits(1).prints("8774 device rows (0 predicted) and 3457 default rows");
    done.prints("xgemm_3232.hpp:210: illegal: default (Intel accelerator)")
        .prints("xgemm_6464.hpp:184: illegal: default (NVIDIA GPU, SM2.0)")
        .prints("Quadro T2000 (NVIDIA GPU, SM7.5) and Tesla T4")
        .prints("2 illegal, 0 duplicates, 1 pairs of copies");
}

#[test]
#[ignore = "needs published files"]
fn no_published_result_is_taken_for_impossible() {
    let done = Scratch::with_published("clblast").run("train data/tables data/tuner_json -o m").succeeds();
    assert!(!done.prints("7329 timings").stderr.contains("warning"));
}

#[test]
#[ignore = "needs published files"]
fn an_adreno_is_found_without_its_architecture() {
    let scratch = Scratch::with_published("clblast");
    scratch.run("train data/tables -o m").succeeds();
    for (name, rows) in [("QUALCOMM Adreno(TM) 750", 44), ("Adreno 750", 44), ("Adreno 730", 27)] {
        let summary = with_name(&scratch, "predict --model m --vendor QUALCOMM --json", name).succeeds().json();
        assert_eq!(summary["known_rows"], rows);
        assert_eq!(row_of(&summary, "xaxpy")["today"]["from"], "device");
    }
}

#[test]
#[ignore = "needs published files"]
fn the_manuals_commands_work() {
    let scratch = Scratch::with_published("clblast");
    std::fs::create_dir_all(scratch.path("CLBlast/src/database")).unwrap();
    for (target, link) in [("data/tables", "CLBlast/src/database/kernels"), ("data/tuner_json/adreno_740", "results")] {
        std::os::unix::fs::symlink(scratch.path(target), scratch.path(link)).unwrap();
    }
    crate::manual::follow("docs/reference/clblast/tables.md", &scratch).prints("173 devices").prints("replayed");
}

#[test]
#[ignore = "needs published files"]
fn a_replay_of_an_adreno_comes_near_its_best_rows() {
    let scratch = Scratch::with_published("clblast");
    let families = "padtranspose,xaxpy,xdot,xgemm,xgemm_direct,xgemv";
    let command =
        format!("tune --tables data/tables --replay data/tuner_json/adreno_730 --families {families} -o out --json");
    let summary = scratch.run(&command).succeeds().notes("the model knows").json();
    assert_eq!(summary["rows"].as_array().unwrap().len(), 6);
    assert!(summary["fraction_of_best"].as_f64().unwrap() > 0.9, "{summary:#}");
}

#[test]
#[ignore = "needs published files"]
fn predict_is_not_scored_with_an_illegal_row_of_the_lookup_which_it_would_replace() {
    let done = Scratch::with_published("clblast").run("evaluate data/tables --families xgemm --json");
    let scores = done.succeeds().json()["evaluations"][0]["scores"].take();
    let illegal = |method: &str| {
        let mut scores = scores.as_array().unwrap().iter();
        scores.find(|score| score["method"] == method).unwrap()["illegal"].clone()
    };
    assert_eq!([illegal("fallback"), illegal("predict")], [4, 0]);
}

#[test]
#[ignore = "needs published files"]
fn an_adreno_that_is_left_out_is_predicted_well_where_its_timings_are_not_noise() {
    let scratch = Scratch::with_published("clblast");
    let families = "padtranspose,transpose,xaxpy,xgemm,xgemm_direct,xgemv,xgemv_fast,xgemv_fast_rot";
    let done = scratch.run(&format!("evaluate data/tables data/tuner_json --only Adreno --families {families} --json"));
    let scores = &done.succeeds().json()["evaluations"][0]["scores"];
    let [fallback, model, tuned] = [0, 2, 3].map(|index| scores[index]["speed"].as_f64().unwrap());
    assert!(fallback < 0.7 && model > 0.85 && tuned > 0.97, "{scores:#}");
    assert!(scores[4]["speed"].as_f64().unwrap() > fallback, "{scores:#}");
    assert_eq!([&scores[2]["illegal"], &scores[2]["timed"]], [0, 29]);
}
