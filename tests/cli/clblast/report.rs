//! `report` on what `validate` printed.

use super::*;

/// As the first release printed it.
const VALIDATION: &str = "tests/fixtures/clblast/validation_v1.json";

#[test]
fn a_report_opens_with_the_rows_that_are_wrong_or_slower_and_keeps_names_as_text() {
    let scratch = Scratch::new();
    let mut validation = read_json(&repository(VALIDATION));
    validation["device"]["name"] = "<script>H100".into();
    validation["rows"][4]["correct"] = false.into();
    validation["rows"][4]["fault"] = json!({"kind": "wrong", "reason": "3 elements differ"});
    scratch.write("validation.json", format!("{validation:#}"));
    scratch.run("report validation.json -o page.html --markdown page.md").succeeds().prints("Wrote page.html");
    let page = scratch.read("page.html");
    assert!(
        page.contains("Do not use the rows of xaxpy_32. The rows of copy_32, pad_32, transpose_32, xgemm_32,"),
        "{page}"
    );
    assert!(page.contains("xaxpy_32: WRONG: 3 elements differ") && !page.contains("<script>"));
    assert!(
        scratch.read("page.md").contains("| xgemv\\_32 | yes | 0.052 | 0.064 | 1.23 | 1.23-1.24 | WGS1=32 WPT1=1 |")
    );
}

#[test]
fn a_row_that_wins_at_the_users_size_and_loses_at_the_standard_one_is_named() {
    let run = read_json(&repository("training_data/scoring/clblast/h100_1500x1500x64.json"));
    let scratch = Scratch::new();
    scratch
        .write("validation.json", run["validation"].to_string())
        .run("report validation.json -o page.html")
        .succeeds();
    let page = scratch.read("page.html");
    assert!(page.contains("The rows of xgemm_32, xgemm_direct_32 are slower at some of the sizes below."), "{page}");
}

#[test]
fn another_summary_is_refused_with_its_name() {
    let scratch = Scratch::new();
    let predicted = scratch.run(&format!("predict --tables {TABLES} --vendor ARM --name New --json")).succeeds();
    scratch.write("predicted.json", predicted.stdout);
    scratch.run("report predicted.json").refuses("predicted.json: this is not the JSON of CLBlast's `validate`");
}
