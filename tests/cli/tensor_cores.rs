//! The tensor-core kernels, and the kernel lists that hold them.

use std::collections::BTreeSet;

use serde_json::Value;

use crate::support::*;

const LIST: &str = "@tests/fixtures/kernels_v1.json";
const MODEL: &str = "@models/h100_tensor.model";

fn fixture() -> String {
    std::fs::read_to_string(repository("tests/fixtures/kernels_v1.json")).unwrap()
}

fn kernels(list: &str) -> Vec<Value> {
    serde_json::from_str::<Value>(list).unwrap()["kernels"].as_array().unwrap().clone()
}

fn algorithms(list: &str) -> BTreeSet<String> {
    kernels(list).iter().map(|entry| entry["algorithm"].as_str().unwrap().into()).collect()
}

#[test]
fn a_predicted_list_states_its_gpu_and_passes_the_check() {
    let scratch = Scratch::new();
    let summary =
        scratch.run("predict --tensor-cores --device A100 --shapes 13,23,64 -o k.json --json").succeeds().json();
    assert_eq!([&summary["on_tensor_cores"], &summary["table"]["entries"]], [27, 27]);
    assert!(summary["transfer"] == true && summary.get("dbcsr_file").is_none());
    let checked = scratch.run("check k.json").succeeds().notes("GPU: A100, from the contents of k.json");
    checked.prints("27 entries").prints("not for DBCSR's build");
    scratch
        .run("check k.json --device V100")
        .exits(1)
        .prints("line 2: 13x13x13: cannot launch: the GPU lacks the FP64 mma");
}

#[test]
fn a_card_without_the_instructions_is_refused_with_the_reason() {
    let scratch = Scratch::new();
    scratch.run("predict --tensor-cores --device V100 --shapes 5").refuses("sm_80 or newer, and the V100 is sm_70");
    scratch.run("predict --tensor-cores --device Mi250 --shapes 5").refuses("the Mi250 is AMD's");
    scratch.run(&format!("validate {LIST} --compile-only --device P100")).refuses("the P100 is sm_60");
}

#[test]
fn a_card_with_slow_tensor_cores_gets_the_entries_of_its_table() {
    let scratch = Scratch::new();
    let list = scratch.run("predict --tensor-cores --device A40 --shapes 5,23").succeeds().notes("are slow");
    let table = scratch.run("predict --device A40 --shapes 5,23").succeeds();
    assert_eq!(&kernels(&list.stdout), table.json().as_array().unwrap());
    let named = scratch.run(&format!("predict --tensor-cores --model {MODEL} --device A40 --shapes 5,23")).succeeds();
    assert!(!named.stdout.contains("mma"));
}

#[test]
fn no_tensor_core_kernel_gets_into_a_table_for_dbcsr() {
    let scratch = Scratch::new();
    let old = table(&[entry(4, PREDICTED)]);
    scratch.write("old.json", &old).write("k.json", fixture());

    scratch.run(&format!("predict --model {MODEL} --shapes 13,23 -o t.json")).succeeds();
    scratch.run("check t.json").succeeds().prints("DBCSR loads all");
    let model = kernelseer::Model::open(repository("models/h100_tensor.model")).unwrap();
    assert!(!model.predict(23, 23, 23).unwrap().algorithm().starts_with("mma"));

    for output in ["parameters_H100.json", "old.json"] {
        scratch.run(&format!("predict --tensor-cores --shapes 5 -o {output}")).refuses("the place of a DBCSR table");
    }
    scratch
        .run("predict --tensor-cores --shapes 5 --patch p.diff --patch-base old.json")
        .refuses("cannot be used with");
    scratch.run("predict --tensor-cores --shapes 5 --merge old.json -o n.json").refuses("--merge takes a kernel list");
    scratch.run("predict --shapes 5 --merge k.json -o n.json").refuses("k.json: this is a kernel list");
    assert!(scratch.read("old.json") == old && !scratch.path("n.json").exists());

    scratch.write("pasted.json", Value::from(kernels(&fixture())).to_string());
    scratch.run("check pasted.json").refuses("4x4x5: DBCSR has no algorithm mmaDirect");
}

#[test]
fn a_list_of_version_1_opens_whole_and_keeps_its_measured_entry() {
    let scratch = Scratch::new();
    scratch.write("k.json", fixture());
    scratch.run("check k.json").succeeds().prints("4 entries (1 autotuned, 3 predicted)");
    scratch.run("predict --tensor-cores --shapes 23 --merge k.json -o k.json").succeeds();
    assert_eq!(kernels(&scratch.read("k.json")), kernels(&fixture()));
    scratch.run("predict --tensor-cores --shapes 23 -o k.json").succeeds();
    assert!(scratch.read("k.json.~1~").contains("12345.6"));
}

#[test]
fn a_list_reads_alike_in_any_layout_and_its_faults_are_named() {
    let scratch = Scratch::new();
    let check = |text: String| scratch.write("k.json", text).run("check k.json");
    let mut reordered: Value = serde_json::from_str(&fixture()).unwrap();
    reordered.sort_all_objects();
    check(format!("\u{feff}{reordered:#}").replace('\n', "\r\n")).succeeds().prints("4 entries");

    check(fixture().replace("\"version\": 1", "\"version\": 2")).refuses("version 2, and this kernelseer reads 1");
    check(fixture().replace("\"kernels\"", "\"entries\"")).refuses("a damaged kernel list: missing field `kernels`");
    check(fixture().replace("\"warp\":32", "\"warp\":0")).refuses("warp is 0");
    check(fixture().replace("\"v\": 8, ", "")).refuses("line 4: 23x23x23: the key \"v\" is missing");
    check(fixture().replace("]}", ",]}")).refuses("a damaged kernel list: expected value at line 6");
    check(fixture().replace("kernel list", "kernels"))
        .refuses(r#"a kernel list has "format": "kernelseer kernel list""#);
    check(fixture()[..500].into()).refuses("cut short");
    check(fixture().replace("\"w\": 24", "\"w\": 23")).exits(1).prints("line 4: 23x23x23: cannot launch: w (23)");
}

#[test]
fn an_explanation_sets_the_choice_against_the_kernels_without_tensor_cores() {
    let explained = Scratch::new().run("predict --tensor-cores --explain 23x23x23 --json").succeeds().json();
    let explanation = &explained["explanation"];
    assert!(explanation["configuration"].as_str().unwrap().starts_with("mma"));
    // 23 of 24 in each dimension.
    assert!((explanation["useful_lanes"].as_f64().unwrap() - (23.0f64 / 24.0).powi(3)).abs() < 1e-9);
    let rivals = explanation["rivals"].as_array().unwrap();
    let large = rivals.iter().find(|rival| rival["name"] == "the best largeDB2 found").unwrap();
    assert!(large["relative"].as_f64().unwrap() < 0.7 && large["drawbacks"][0] == "no tensor cores");
    // `minblocks` follows only if another value leaves the sums their registers.
    let varied: Vec<_> = explanation["parameters"].as_array().unwrap().iter().map(|row| &row["parameter"]).collect();
    assert_eq!(varied[..6], ["tile_m", "tile_n", "w", "v", "threads", "grouping"]);
}

#[test]
fn a_list_is_scored_compared_and_reported_with_the_model_that_knows_its_kernels() {
    let scratch = Scratch::new();
    let scores = rows(&scratch.run(&format!("score {LIST}")).succeeds().notes("kernel set tensor").stdout);
    assert!(scores.len() == 4 && scores.iter().all(|row| row["predicted_gflops"].parse::<f64>().unwrap() > 0.0));
    scratch.run(&format!("score {LIST} --model @models/h100.model")).refuses("knows no tensor-core kernel");
    scratch.run(&format!("predict --shapes-from {LIST} -o t.json")).succeeds().prints("4 entries");
    scratch.run(&format!("diff t.json {LIST}")).succeeds().notes("kernel set tensor");
    scratch.run(&format!("report {LIST} --against t.json -o r.html")).succeeds();
    assert!(scratch.read("r.html").contains("1 mmaDirect, 1 mmaStrips, 1 mmaSlabs"));
}

#[test]
fn measurements_of_the_tensor_core_kernels_train_and_evaluate_a_model() {
    let scratch = Scratch::new();
    let measured = unpacked("training_data/tensor/h100_tensor.csv.gz");
    scratch.write("in.csv", measured.lines().take(1500).map(|line| format!("{line}\n")).collect::<String>());
    scratch.run("train in.csv -o m.model").succeeds().prints("Chooses among: the tensor-core kernels");
    let list = scratch.run("predict --tensor-cores --model m.model --shapes 23x23x23").succeeds();
    assert!(list.stdout.contains("\"mma"));
    let evaluation = scratch.run("evaluate in.csv --by shape --folds 2 --json").succeeds().json();
    assert_eq!(evaluation["findings"].as_array().unwrap().len(), 1);
    scratch.run("tune --replay in.csv --budget 40 --strategy learn -o r.csv --table k.json").succeeds();
    scratch.run("check k.json").succeeds().prints("a kernel list");
}

#[test]
#[ignore = "needs NVRTC"]
fn predicted_kernels_of_all_sizes_compile_for_each_architecture() {
    let scratch = Scratch::with_nvrtc();
    scratch.run("predict --tensor-cores --shapes 1,13,80 -o k.json").succeeds();
    scratch.run("validate k.json --compile-only --sample 12").succeeds().prints("12 of 12 entries compile");
    for device in ["A100", "A40", "B200"] {
        scratch.run(&format!("validate {LIST} --compile-only --device {device}")).succeeds().prints("4 of 4");
    }
}

#[test]
#[ignore = "needs NVRTC"]
fn a_list_runs_on_our_kernels_in_turns_with_a_table_on_the_named_ones() {
    let scratch = Scratch::with_mock_gpu();
    // A grouping of 11 makes these kernels wrong, and is nothing special to ours.
    scratch.write("k.json", fixture().replace("\"grouping\": 30", "\"grouping\": 11"));
    let same_as_listed = entry(3, TUNED).replace("\"grouping\": 30", "\"grouping\": 11");
    scratch.write("t.json", table(&[same_as_listed, entry(5, TUNED).replace("\"grouping\": 30", "\"grouping\": 8")]));
    let report =
        scratch.run(&format!("validate k.json --against t.json --stack-size 300 --json {FAULTY}")).exits(1).json();
    assert_eq!([&report["kernel_set"]["name"], &report["table_kernel_set"]["name"]], ["tensor", "custom"]);
    let statuses =
        |place: usize| [&report["shapes"][place]["entry"]["status"], &report["shapes"][place]["rivals"][1]["status"]];
    assert_eq!([statuses(0), statuses(1)], [["ok", "wrong_result"], ["ok", "ok"]]);
    // The mock's time is proportional to (1 + threads / 256) (1 + 0.2 |ln(grouping / 8)|).
    let expected = 3.0 / (1.25 * (1.0 + 0.2 * (11.0f64 / 8.0).ln()));
    assert!((report["speedups"][1]["geometric_mean"].as_f64().unwrap() - expected).abs() < 1e-3);
}

#[test]
#[ignore = "needs NVRTC"]
fn each_speed_is_set_against_what_the_card_allows() {
    let scratch = Scratch::with_mock_gpu();
    // One product, so nothing is used twice: 2 * 23^3 flops for three blocks of 23^2 doubles, at the mock's 8 TB/s.
    let arguments = format!("validate {LIST} --shapes 23x23x23 --stack-size 1 --run-length 1");
    let report = scratch.run(&format!("{arguments} --json")).succeeds().json();
    let limit = &report["shapes"][0]["limit"];
    assert!(limit["resource"] == "cache" && (limit["gflops"].as_f64().unwrap() - 8000.0 * 46.0 / 24.0).abs() < 1.0);
    let fraction = report["shapes"][0]["gflops"].as_f64().unwrap() / limit["gflops"].as_f64().unwrap();
    assert!((report["measured_over_limit"]["worst"].as_f64().unwrap() / fraction - 1.0).abs() < 1e-9);
    let sentence = "at most 64000 GFLOP/s, 8000 GB/s from its cache and 3000 GB/s from its memory";
    scratch.run(&arguments).succeeds().prints("0% (cache)").prints(sentence);
    scratch.write("v.json", report.to_string()).run("report v.json").succeeds().prints(sentence);
}

#[test]
#[ignore = "needs NVRTC"]
fn tuning_measures_both_kinds_of_kernel_and_a_polish_writes_a_list() {
    let scratch = Scratch::with_mock_gpu();
    let tune = "tune --tensor-cores --shapes 3x9x5 --stack-size 100 --budget 24";
    scratch.run(&format!("{tune} -o p.csv --table k.json")).succeeds().prints("Wrote the kernel list k.json");
    let measured = rows(&scratch.read("p.csv"));
    assert!(measured.iter().all(|row| row["kernel_set"] == "tensor" && row["status"] == "ok"));
    let is_tensor = |row: &Row| row["algorithm"].starts_with("mma");
    assert!(measured.iter().any(is_tensor) && !measured.iter().all(is_tensor));
    scratch.run("check k.json").succeeds().prints("1 entries (1 autotuned");
    let listed = algorithms(&scratch.read("k.json"));
    assert_eq!(listed.len(), 1);
    let is_finalist = |row: &&Row| row["origin"].contains("final");
    assert!(measured.iter().filter(is_finalist).any(|row| listed.contains(&row["algorithm"])));

    scratch.run("measure k.json --stack-size 100 -o m.csv").succeeds().prints("kernel set tensor");
    scratch.run(&format!("{tune} -o n.csv --table parameters_H100.json")).refuses("the place of a DBCSR table");
    scratch.run(&format!("tune --shapes 3x9x5 --stack-size 100 --budget 12 --model {MODEL} -o five.csv")).succeeds();
    assert!(!scratch.read("five.csv").contains("mma"));
}
