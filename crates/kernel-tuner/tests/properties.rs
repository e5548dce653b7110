//! Seeded properties of the readers and writers, and of a search through a space too large to list.

use std::path::Path;
use std::time::Duration;

use kernelseer_kernel_tuner::formats::{Format, parse, render};
use kernelseer_kernel_tuner::*;
use rand::seq::IndexedRandom;
use rand::{Rng, SeedableRng};
use rand_pcg::Pcg64Mcg;
use serde_json::json;

const READABLE: [Format; 4] = [Format::Cache, Format::T4, Format::Results, Format::Wisdom];

fn random_results(random: &mut Pcg64Mcg) -> Results {
    let odd = [json!(true), json!(0.5), json!(-3), json!(1e-7), json!("a,\"b\" NaN é"), json!([1, 2])];
    let entry = |index: i64| {
        let config = [Value::Int(index), odd.choose(random).unwrap().into()].into();
        let mut entry = Entry::with_value(config, &Objective::time(), random.random_range(1.0..1.02), false);
        entry.times = vec![random.random(); index as usize];
        if index > 0 && random.random_bool(0.3) {
            entry.fields.clear();
            entry.failure = [Failure::Compile, Failure::Correctness, Failure::Timeout].choose(random).copied();
        }
        entry
    };
    let run =
        Run { device: "GPU_1".into(), size: Size(vec![7, 9]), entries: (0..5).map(entry).collect(), ..Run::default() };
    Results { runs: vec![run], ..Results::new("kernel", &["index".into(), "odd".into()], &Objective::time()) }
}

#[test]
fn every_format_reads_what_it_wrote() {
    let (mut random, time) = (Pcg64Mcg::seed_from_u64(1), Objective::time());
    for format in READABLE.repeat(50) {
        let written = random_results(&mut random);
        let read = parse(&render(format, &written, &time).unwrap()).unwrap();
        let (before, after) = (&written.runs[0], &read.results.runs[0]);
        assert_eq!((read.format, &read.results.kernel, &read.results.names), (format, &written.kernel, &written.names));
        assert!(after.matches(before));
        let winners =
            |run: &Run| Vec::from_iter(run.ranked(&time).iter().map(|(entry, time)| (entry.config.clone(), *time)));
        assert_eq!(winners(after), winners(before));
        assert!(format.is_table() || after.entries == before.entries);
    }
}

#[test]
fn a_cache_that_is_cut_anywhere_gives_its_whole_entries() {
    let written = random_results(&mut Pcg64Mcg::seed_from_u64(2));
    let text = render(Format::Cache, &written, &Objective::time()).unwrap();
    let start = text.find("\"cache\": {").unwrap() + 10;
    let ends = Vec::from_iter(
        text.match_indices("},\n").map(|(at, _)| at + 1).filter(|at| *at > start).chain([text.len() - 3]),
    );
    for cut in (start..text.len()).filter(|cut| text.is_char_boundary(*cut)) {
        let read = parse(&text[..cut]).unwrap_or_else(|error| panic!("{error:#}: {}", &text[..cut]));
        let whole = ends.iter().filter(|end| **end <= cut).count();
        assert!(read.unfinished && read.results.runs[0].entries == written.runs[0].entries[..whole]);
    }
}

#[test]
fn every_spelling_of_a_failure_is_one_and_nan_is_no_value() {
    let entries = [
        r#""time": "InvalidConfig""#,
        r#""__error__": "CompilationFailedConfig""#,
        r#""time": 1e+20"#,
        r#""time": NaN"#,
        r#""time": 2, "power": -Infinity"#,
    ];
    let entries =
        String::from_iter(entries.iter().zip(0..).map(|(rest, x)| format!("\r\n\"{x}\": {{\"x\": {x}, {rest}}},")));
    let results =
        parse(&format!(r#"{{"tune_params_keys": ["x"], "objective": ["time"], "cache": {{{entries}"#)).unwrap().results;
    let found = Vec::from_iter(results.entries().map(|entry| (entry.failure, entry.value(&Objective::time()))));
    let failures = [Failure::Constraints, Failure::Compile, Failure::Runtime].map(|failure| (Some(failure), None));
    assert_eq!(found, [&failures[..], &[(None, None), (None, Some(2.0))]].concat());
}

#[test]
fn t4_times_become_milliseconds() {
    let result = json!({"configuration": {"x": 1}, "invalidity": "correct", "times": {"runtimes": [1000, 3000]}});
    let results =
        parse(&json!({"metadata": {"timeunit": "microseconds"}, "results": [result]}).to_string()).unwrap().results;
    assert_eq!(results.runs[0].entries[0].value(&Objective::time()), Some(2.0));
}

fn mutated(text: &str, random: &mut Pcg64Mcg) -> String {
    const PIECES: [&str; 14] =
        ["", "0", "-", "9999999999999", "1e308", "\"", "[]", "{}", "null", ",", "\n", "NaN", "é", "**"];
    let mut letters = Vec::from_iter(text.chars().map(String::from));
    for _ in 0..random.random_range(1..3) {
        let at = random.random_range(0..letters.len());
        letters[at] = (*PIECES.choose(random).unwrap()).into();
    }
    letters.concat()
}

#[test]
fn mutated_files_never_panic() {
    let (mut random, mut accepted) = (Pcg64Mcg::seed_from_u64(3), 0);
    for format in READABLE.repeat(400) {
        let text = render(format, &random_results(&mut random), &Objective::time()).unwrap();
        let Ok(contents) = parse(&mutated(&text, &mut random)) else { continue };
        let Ok(objective) = contents.results.objective(None, None) else { continue };
        Format::ALL.iter().for_each(|format| drop(render(*format, &contents.results, &objective)));
        let Ok(model) = Model::train(&contents.results, &objective, 0) else { continue };
        let candidates = Candidates::among(&contents.results.names, model.seen_to_run(), None).unwrap();
        accepted += usize::from(Prior::new(&model, "new", &[Size(vec![5])]).choose(&candidates, 0).is_ok());
    }
    for _ in 0..1500 {
        let text = mutated(include_str!("../../../tests/fixtures/tuner/scale.json"), &mut random);
        let Ok(problem) = Problem::parse(&text, Path::new("t1.json"), None) else { continue };
        accepted += usize::from(Candidates::of(&problem).and_then(|all| all.nearest(&problem.default)).is_ok());
    }
    assert!(accepted > 300, "{accepted}");
}

/// Four at a time, which finish out of order. Each parameter is best at 7.
struct Bowl(Vec<Config>);

impl Bench for Bowl {
    fn capacity(&self) -> usize {
        4
    }

    fn submit(&mut self, config: Config) -> anyhow::Result<()> {
        self.0.insert(0, config);
        Ok(())
    }

    fn receive(&mut self, _: Duration) -> anyhow::Result<Step> {
        let config = self.0.remove(self.0.len() / 2);
        let time = 1.0 + config.iter().map(|value| (value.number().unwrap() / 7.0).ln().powi(2)).sum::<f64>();
        Ok(Step::Measured(Entry::with_value(config, &Objective::time(), time, false)))
    }
}

#[test]
fn a_search_closes_in_on_the_optimum_of_a_billion_combinations() {
    let parameters = Vec::from_iter(('a'..='i').map(|name| json!({"Name": name, "Values": "range(1, 11)"})));
    let file =
        json!({"ConfigurationSpace": {"TuningParameters": parameters, "Conditions": [{"Expression": "a <= b"}]}});
    let problem = Problem::parse(&file.to_string(), Path::new("t1.json"), None).unwrap();
    let (candidates, mut bowl, time) = (Candidates::of(&problem).unwrap(), Bowl(Vec::new()), Objective::time());
    let chooser = Chooser::new(&candidates, None, &time, 0).unwrap();
    let (mut session, mut run) =
        (Session::new(chooser, &mut bowl, Budget::Measurements(120), &[], None).unwrap(), Run::default());
    while let Step::Measured(entry) = session.step().unwrap() {
        assert!(candidates.contains(&entry.config).unwrap() && run.entries.iter().all(|it| it.config != entry.config));
        run.entries.push(entry);
    }
    // The best of 120 random ones takes about 2.
    assert!(run.entries.len() == 120 && run.ranked(&time)[0].1 < 1.15, "{}", run.ranked(&time)[0].1);
}
