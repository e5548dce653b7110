//! Seeded properties of the readers and writers.

use std::path::Path;

use rand::seq::IndexedRandom;
use rand::{Rng, SeedableRng};
use rand_pcg::Pcg64Mcg;
use serde_json::json;

use super::file::parse;
use super::kind::Format;
use super::output::render;
use super::t1::Problem;
use crate::model::{Model, Prior};
use crate::results::{Entry, Fields, Invalidity, Objective, ObjectiveChoice, RecordedRun, Results};
use crate::space::{Candidates, Config, Size, Value};

/// All but the header.
const READABLE: [Format; 4] = [Format::Cache, Format::T4, Format::Results, Format::Wisdom];

/// The times are within 2% of each other, so that every table keeps them all.
fn random_entry(index: i64, random: &mut Pcg64Mcg) -> Entry {
    let odd = [json!(true), json!(0.5), json!(-3), json!(1e-7), json!("a,\"b\" NaN é"), json!([1, 2])];
    let config = [Value::Int(index), odd.choose(random).unwrap().into()].into();
    let mut entry = Entry::measured(config, &Objective::time(), random.random_range(1.0..1.02));
    entry.times = vec![random.random(); index as usize];
    if index > 0 && random.random_bool(0.3) {
        entry.fields = Fields::default();
        entry.failure = [Invalidity::Compile, Invalidity::Correctness, Invalidity::Timeout].choose(random).copied();
    }
    entry
}

fn random_results(random: &mut Pcg64Mcg) -> Results {
    let entries = (0..5).map(|index| random_entry(index, random)).collect();
    let run = RecordedRun { entries, ..RecordedRun::new("GPU_1", &Size::from([7, 9])) };
    Results { runs: vec![run], ..Results::new("kernel", &["index".into(), "odd".into()], &Objective::time()) }
}

fn ranking(run: &RecordedRun) -> Vec<(Config, f64)> {
    run.ranked(&Objective::time()).iter().map(|ranked| (ranked.entry.config.clone(), ranked.value)).collect()
}

#[test]
fn every_format_reads_what_it_wrote() {
    let mut random = Pcg64Mcg::seed_from_u64(1);
    for format in READABLE.repeat(50) {
        let written = random_results(&mut random);
        let read = parse(&render(format, &written, &Objective::time()).unwrap()).unwrap();
        assert_eq!(read.format, format);
        assert_eq!(read.results.kernel, written.kernel);
        assert_eq!(read.results.names, written.names);
        let before = written.only_run().unwrap();
        let after = read.results.only_run().unwrap();
        assert!(after.matches(before));
        assert_eq!(ranking(after), ranking(before));
        assert!(format.is_table() || after.entries == before.entries);
    }
}

#[test]
fn a_cache_that_is_cut_anywhere_gives_its_whole_entries() {
    let written = random_results(&mut Pcg64Mcg::seed_from_u64(2));
    let text = render(Format::Cache, &written, &Objective::time()).unwrap();
    let opening = "\"cache\": {";
    let start = text.find(opening).unwrap() + opening.len();
    let mut ends: Vec<usize> = text.match_indices("},\n").map(|(at, _)| at + 1).filter(|end| *end > start).collect();
    ends.push(text.len() - "}\n}".len());
    for cut in (start..text.len()).filter(|cut| text.is_char_boundary(*cut)) {
        let read = parse(&text[..cut]).unwrap_or_else(|error| panic!("{error:#}: {}", &text[..cut]));
        let whole = ends.iter().filter(|end| **end <= cut).count();
        assert!(read.is_unfinished);
        assert_eq!(read.results.runs[0].entries, written.runs[0].entries[..whole]);
    }
}

#[test]
fn every_spelling_of_a_failure_is_one_and_nan_is_no_value() {
    let read = |fields: &str| {
        let entry = format!("\r\n\"1\": {{\"x\": 1, {fields}}},");
        let text = format!(r#"{{"tune_params_keys": ["x"], "objective": ["time"], "cache": {{{entry}"#);
        let entry = parse(&text).unwrap().results.runs[0].entries[0].clone();
        (entry.failure, entry.value(&Objective::time()))
    };
    assert_eq!(read(r#""time": "InvalidConfig""#), (Some(Invalidity::Constraints), None));
    assert_eq!(read(r#""time": "ErrorConfig""#), (Some(Invalidity::Runtime), None));
    assert_eq!(read(r#""__error__": "CompilationFailedConfig""#), (Some(Invalidity::Compile), None));
    assert_eq!(read(r#""time": 1e+20"#), (Some(Invalidity::Runtime), None));
    assert_eq!(read(r#""time": NaN"#), (None, None));
    assert_eq!(read(r#""time": 2, "power": -Infinity"#), (None, Some(2.0)));
}

#[test]
fn t4_times_become_milliseconds() {
    let result = json!({"configuration": {"x": 1}, "invalidity": "correct", "times": {"runtimes": [1000, 3000]}});
    let file = json!({"metadata": {"timeunit": "microseconds"}, "results": [result]});
    let results = parse(&file.to_string()).unwrap().results;
    assert_eq!(results.runs[0].entries[0].value(&Objective::time()), Some(2.0));
}

#[test]
fn a_t4_correctness_of_zero_is_a_wrong_output_unless_all_have_it() {
    let failures = |grades: [u8; 2]| -> Vec<_> {
        let result = |(x, grade)| json!({"configuration": {"x": x}, "invalidity": "correct", "correctness": grade});
        let file = json!({"results": (1..).zip(grades).map(result).collect::<Vec<_>>()});
        parse(&file.to_string()).unwrap().results.entries().map(|entry| entry.failure).collect()
    };
    assert_eq!(failures([1, 0]), [None, Some(Invalidity::Correctness)]);
    assert_eq!(failures([0, 0]), [None, None]);
}

/// The text with one or two characters replaced by something that is likely to upset a reader.
fn mutated(text: &str, random: &mut Pcg64Mcg) -> String {
    let pieces = ["", "0", "-", "9999999999999", "1e308", "\"", "[]", "{}", "null", ",", "\n", "NaN", "é", "**"];
    let mut letters: Vec<String> = text.chars().map(String::from).collect();
    for _ in 0..random.random_range(1..3) {
        let at = random.random_range(0..letters.len());
        letters[at] = (*pieces.choose(random).unwrap()).into();
    }
    letters.concat()
}

/// Takes a file of results through every writer and a prediction, as far as it gets.
fn use_results(text: &str) -> anyhow::Result<()> {
    let results = parse(text)?.results;
    let objective = results.objective(&ObjectiveChoice::default())?;
    for format in Format::NAMES {
        let _ = render(format.parse().unwrap(), &results, &objective);
    }
    let model = Model::train(&results, &objective, 0)?;
    let candidates = Candidates::within_thread_limit(&results.names, model.seen_to_run()).unwrap();
    Prior::new(&model, "new", &Size::from([5])).choose(&candidates, 1, 0).map(drop)
}

fn use_problem(text: &str) -> anyhow::Result<()> {
    let problem = Problem::parse(text, Path::new("t1.json"), None)?;
    problem.default_among(&problem.candidates()?).map(drop)
}

#[test]
fn mutated_files_never_panic() {
    let mut random = Pcg64Mcg::seed_from_u64(3);
    let mut accepted = 0;
    for format in READABLE.repeat(400) {
        let text = render(format, &random_results(&mut random), &Objective::time()).unwrap();
        accepted += usize::from(use_results(&mutated(&text, &mut random)).is_ok());
    }
    for _ in 0..1500 {
        let text = include_str!("../../../../tests/fixtures/tuner/scale.json");
        accepted += usize::from(use_problem(&mutated(text, &mut random)).is_ok());
    }
    assert!(accepted > 300, "{accepted}");
}
