//! `predict --explain`

use kernelseer_dbcsr::kernel::{Config, fallback, obstacle};
use kernelseer_dbcsr::model::{Confidence, Sensitivity, Speed, Use};
use kernelseer_dbcsr::search::{Choice, Predictor};
use serde::Serialize;

use crate::cli::console;

/// From this share of the roofline on, the roofline itself is the limit.
const NEAR_THE_ROOF: f64 = 0.7;

#[derive(Serialize)]
pub struct Explanation {
    shape: String,
    configuration: String,
    workload: String,
    #[serde(flatten)]
    speed: Speed,
    /// What limits it, in words.
    limit: String,
    #[serde(flatten)]
    usage: Use,
    /// Whether it was chosen among the entries of tuned shapes, and not by a search.
    borrowed: bool,
    rivals: Vec<Rival>,
    parameters: Vec<Sensitivity>,
}

#[derive(Serialize)]
struct Rival {
    name: String,
    configuration: String,
    /// Its speed over the entry's.
    relative: f64,
    /// How its use of the GPU differs, for the worse.
    drawbacks: Vec<String>,
}

fn limit(usage: &Use) -> String {
    let (resource, least) = usage.roofline.bound();
    let share = f64::from(usage.roofline.us()) / usage.us;
    let reach = format!("{resource}, which alone would take {least:.1} of its {:.1} microseconds", usage.us);
    if share >= NEAR_THE_ROOF {
        return reach;
    }
    let cause = match usage.waves < 1.0 {
        true => "too few blocks to fill the GPU",
        false => "latency and shared memory",
    };
    format!("{cause}, more than by {reach}")
}

/// The ways in which `rival` uses the GPU worse than `own`, by a tenth or more.
fn drawbacks((own, own_use): (Config, &Use), (rival, rival_use): (Config, &Use)) -> Vec<String> {
    let reads =
        |config: Config| f64::from(config.tile().0 + config.tile().1) / f64::from(config.tile().0 * config.tile().1);
    let last_wave = |usage: &Use| usage.waves / usage.waves.ceil();
    let ratios = [
        ("more idle lanes", own_use.useful_lanes / rival_use.useful_lanes),
        ("more reads of shared memory", reads(rival) / reads(own)),
        ("fewer resident blocks", f64::from(own_use.resident_blocks) / f64::from(rival_use.resident_blocks)),
        ("emptier waves", last_wave(own_use) / last_wave(rival_use)),
        ("more atomic adds", f64::from(own.grouping) / f64::from(rival.grouping)),
    ];
    ratios.into_iter().filter(|(_, ratio)| *ratio >= 1.1).map(|(drawback, _)| drawback.into()).collect()
}

impl Explanation {
    /// `present` is the merged table's entry for the shape.
    pub fn new(choice: &Choice, present: Option<Config>, predictor: &Predictor, confidence: &Confidence) -> Self {
        let (Predictor { estimator, blend, seed, .. }, shape, entry) = (*predictor, choice.shape, choice.configs[0]);
        let usage = estimator.usage(shape, entry, blend);
        let others = estimator.best_of_each_algorithm(shape, blend, seed).into_iter();
        let others = others.filter(|config| config.algorithm != entry.algorithm);
        let named = [
            ("the runner-up", choice.configs.get(1).copied()),
            ("the table's entry", present),
            ("the generic kernel", fallback(shape)),
        ];
        let rivals = named.into_iter().filter_map(|(name, config)| Some((name.to_owned(), config?)));
        let rivals = rivals.chain(others.map(|config| (format!("the best {} found", config.algorithm.name()), config)));
        let rival = |(name, config): (String, Config)| Rival {
            name,
            configuration: config.to_string(),
            relative: estimator.gain(shape, config, entry, blend),
            drawbacks: drawbacks((entry, &usage), (config, &estimator.usage(shape, config, blend))),
        };
        let rivals =
            rivals.filter(|(_, config)| obstacle(shape, config, estimator.device).is_none()).map(rival).collect();
        Self {
            shape: shape.to_string(),
            configuration: entry.to_string(),
            workload: blend.main().to_string(),
            speed: confidence.speeds(shape, &[entry], blend.main()).remove(0),
            limit: limit(&usage),
            usage,
            borrowed: estimator.precedents(shape).contains(&entry),
            rivals,
            parameters: estimator.sensitivities(shape, entry, blend),
        }
    }

    pub fn lines(&self) -> Vec<String> {
        let Self {
            shape, configuration, workload, speed: Speed { gflops, interval: [low, high], outside }, limit, ..
        } = self;
        let Use { registers, shared_bytes, resident_blocks, occupancy_limit, waves, useful_lanes, .. } = self.usage;
        let mut lines = vec![
            format!("{shape}: {configuration}"),
            format!(
                "Estimated speed: {gflops:.0} GFLOP/s on the workload \"{workload}\" (90% interval {low:.0}..{high:.0})"
            ),
        ];
        lines.extend(self.borrowed.then(|| {
            "Chosen among the nearest tuned shapes' entries: a table alone is too little to trust a better estimate elsewhere.".into()
        }));
        lines.extend(outside.iter().map(|mark| format!("Outside the model's data: {}", mark.meaning())));
        lines.extend([
            format!("Limited by: {limit}"),
            format!(
                "Occupancy: {resident_blocks} blocks on a multiprocessor, held there by {occupancy_limit} \
                 (about {registers} registers, {shared_bytes} bytes of shared memory)"
            ),
            format!(
                "The grid is {waves:.2} waves, and {:.0}% of the multiplying lanes do useful work.",
                100.0 * useful_lanes
            ),
            String::new(),
        ]);
        let table = |header: &[&str], rows: Vec<Vec<String>>| {
            console::columns(&[vec![Vec::from_iter(header.iter().map(|name| name.to_string()))], rows].concat())
        };
        let rival = |Rival { name, configuration, relative, drawbacks }: &Rival| {
            vec![name.clone(), format!("{relative:.3}"), configuration.clone(), drawbacks.join(", ")]
        };
        lines.extend(table(
            &["chosen over", "relative", "configuration", "its drawbacks"],
            self.rivals.iter().map(rival).collect(),
        ));
        lines.push(String::new());
        let parameter = |Sensitivity { parameter, value, next_value, next, worst }: &Sensitivity| {
            vec![
                parameter.to_string(),
                value.to_string(),
                next_value.to_string(),
                format!("{next:.3}"),
                format!("{worst:.3}"),
            ]
        };
        let header = ["parameter", "value", "next best", "relative", "with the worst"];
        lines.extend(table(&header, self.parameters.iter().map(parameter).collect()));
        lines
    }
}
