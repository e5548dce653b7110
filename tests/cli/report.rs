use crate::support::*;

const VALIDATION: &str = "tests/fixtures/validation_v1.json";

#[test]
fn a_report_shows_a_validations_own_figures_and_the_model_only_on_request() {
    let scratch = Scratch::new();
    scratch.run(&format!("report @{VALIDATION} -o r.html --markdown r.md")).succeeds();
    let run: serde_json::Value = serde_json::from_slice(&std::fs::read(repository(VALIDATION)).unwrap()).unwrap();
    let mean = format!("{:.3}", run["speedups"][0]["geometric_mean"].as_f64().unwrap());
    let page = scratch.read("r.html");
    for text in [&mean, run["driver"].as_str().unwrap(), "nvrtc 13", "worst shapes"] {
        assert!(page.contains(text) && scratch.read("r.md").contains(text), "{text}");
    }
    assert_eq!(page.matches(" estimated</title>").count(), run["sampled"]);
    assert!(!page.contains("Feature importance"));

    scratch.run("report @tests/fixtures/evaluation_v1.json -o r.html --markdown r.md").succeeds();
    for text in ["Feature importance", "random forest"] {
        assert!(scratch.read("r.html").contains(text) && !scratch.read("r.md").contains(text), "{text}");
    }
}

#[test]
fn other_sources_under_the_same_name_are_told_apart() {
    let scratch = Scratch::new();
    let run = std::fs::read_to_string(repository(VALIDATION)).unwrap();
    scratch.write("edited.json", run.replace("h52b28b5ba2c", "s00000000000"));
    scratch.run("report edited.json -o edited.html").succeeds();
    scratch.run(&format!("report @{VALIDATION} -o r.html")).succeeds();
    assert!(scratch.read("edited.html").contains("s5a87acaae02), unlike this run"));
    assert!(!scratch.read("r.html").contains("unlike this run"));
}

#[test]
fn summaries_of_version_1_open() {
    let scratch = Scratch::new();
    let fixture = "tests/fixtures/evaluation_v1.json";
    scratch.run(&format!("report @{fixture} @{VALIDATION} -o r.html")).succeeds();
    let stored: serde_json::Value = serde_json::from_slice(&std::fs::read(repository(fixture)).unwrap()).unwrap();
    assert_eq!(stored["format"], 1);
    assert!(scratch.read("r.html").contains("random forest") && scratch.read("r.html").contains("580.178.04"));
}

#[test]
fn a_table_alone_is_never_shown_as_measured() {
    let scratch = Scratch::new();
    scratch.run("predict --shapes 4x4x4,4x4x5,60x60x60 -o A100.json").succeeds();
    scratch
        .write("old.json", table(&[entry(4, TUNED)]))
        .run("report A100.json --against old.json -o r.html")
        .succeeds();
    let page = scratch.read("r.html");
    for text in [
        "Nothing in this report was run on a GPU",
        "carried over from another GPU",
        "GPU kernel (2 shapes)",
        "That is rough",
    ] {
        assert!(page.contains(text), "{text}");
    }
    assert!(!page.contains("Measured"));
}

#[test]
fn names_from_files_stay_text() {
    let scratch = Scratch::new();
    let run = std::fs::read_to_string(repository(VALIDATION)).unwrap();
    scratch.write("v.json", run.replace("\"H100\"", r#""<script>a|b\n[x](y)""#));
    scratch.run("report v.json -o r.html --markdown r.md").succeeds();
    assert!(scratch.read("r.html").contains("&lt;script&gt;a|b") && !scratch.read("r.html").contains("<script"));
    assert!(scratch.read("r.md").contains(r"on the \<script\>a\|b \[x\](y)"));
}

#[test]
fn bad_input_is_refused_with_its_place() {
    let scratch = Scratch::new();
    let run = std::fs::read_to_string(repository(VALIDATION)).unwrap();
    for (contents, message) in [
        (run[..900].to_owned(), "in.json: EOF while parsing"),
        (run.replacen("threads=", "thread=", 1), "lacks threads=NUMBER at line"),
        (run.replacen("\"us\": [", "\"us\": [0,", 1), "in.json: it holds a time that no kernel takes"),
        (r#"{"format": 2, "findings": 7}"#.into(), "in.json: this has format 2, which needs a newer kernelseer"),
        ("{ }".into(), "in.json: this is no table with entries"),
    ] {
        scratch.write("in.json", contents).run("report in.json -o r.html").refuses(message);
    }
    scratch
        .write("t.json", table(&[entry(4, TUNED)]))
        .run("report t.json t.json")
        .refuses("give the old one with --against");
    scratch.run("report t.json -o t.json").refuses("also uses the file");
    assert!(!scratch.path("r.html").exists());
}

#[test]
fn a_validation_of_kernel_tuners_table_gives_a_page_that_names_a_beaten_entry() {
    let scratch = Scratch::new();
    let text = std::fs::read_to_string(repository("tests/fixtures/tuner/validation_v1.json")).unwrap();
    let page = scratch.write("good.json", &text).run("report good.json").succeeds();
    assert!(
        !page
            .prints("Every entry that was run gave the right output.")
            .prints("| entry |")
            .stdout
            .contains("is faster")
    );

    let mut validation: serde_json::Value = serde_json::from_str(&text).unwrap();
    validation["sizes"][0]["configurations"][1]["entry_gain_interval"] = serde_json::json!([0.8, 0.9]);
    scratch.write("beaten.json", validation.to_string()).run("report beaten.json -o page.html").succeeds();
    assert!(scratch.read("page.html").contains("Another configuration is faster than the entry at"));
}
