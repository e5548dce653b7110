//! Kernel Tuner's files.

mod example;
mod files;
mod finals;
mod live;
mod models;
mod published;
mod replay;
mod shares;

use serde_json::{Map, Value, json};

use crate::support::*;

const NAMES: [&str; 3] = ["block_size_x", "block_size_y", "tile"];
const SIDES: [u32; 7] = [1, 2, 4, 8, 16, 32, 64];

/// A made-up GPU. Blocks of `width` x 4 with a tile of 3 are its fastest, and take 1 ms for each 1000
/// of the size. A tile of 5 or more would be faster still in a block of 512 threads, but fails there.
struct Card {
    name: &'static str,
    size: u32,
    width: u32,
}

const OLD: Card = Card { name: "Tesla V100", size: 1000, width: 32 };
const OTHER: Card = Card { name: "AMD MI100", size: 1000, width: 8 };

impl Card {
    fn time(&self, [x, y, tile]: [u32; 3]) -> Option<f64> {
        let gap = |value: u32, best: u32| (f64::from(value) / f64::from(best)).log2().abs();
        let slowdown = 1.0 + 0.3 * gap(x, self.width) + 0.2 * gap(y, 4) + 0.25 * gap(tile, 3);
        (tile < 5 || x * y < 512).then_some(f64::from(self.size) / 1000.0 * slowdown)
    }

    /// Its cache of the configurations that `keep` says yes to, one entry to a line.
    fn cache_of(&self, keep: impl Fn([u32; 3]) -> bool) -> String {
        let configs =
            SIDES.into_iter().flat_map(|x| SIDES.into_iter().flat_map(move |y| (1..=6).map(move |tile| [x, y, tile])));
        let lines = configs.filter(|&config| config[0] * config[1] <= 1024 && keep(config)).map(|config| {
            let mut entry = Map::from_iter(NAMES.map(String::from).into_iter().zip(config.map(Value::from)));
            let time = self.time(config);
            entry.insert("time".into(), time.map_or("RuntimeFailedConfig".into(), Value::from));
            entry.extend(time.map(|time| ("GFLOP/s".into(), json!(100.0 / time))));
            format!("\"{}\": {}", config.map(|value| value.to_string()).join(","), Value::from(entry))
        });
        let header = json!({"device_name": self.name, "kernel_name": "stencil", "problem_size": [self.size], "tune_params_keys": NAMES});
        format!(
            "{},\n\"cache\": {{\n{}}}\n}}",
            header.to_string().trim_end_matches('}'),
            Vec::from_iter(lines).join(",\n")
        )
    }

    fn cache(&self) -> String {
        self.cache_of(|_| true)
    }
}

/// The T1 file of those caches, with these restrictions.
fn problem(restrictions: &[&str]) -> String {
    let values = ["[2**i for i in range(7)]", "[2**i for i in range(7)]", "list(range(1, 7))"];
    let parameters =
        NAMES.iter().zip(values).map(|(name, values)| json!({"Name": name, "Values": values, "Default": 1}));
    let conditions = Vec::from_iter(restrictions.iter().map(|text| json!({"Expression": text})));
    let space = json!({"TuningParameters": Vec::from_iter(parameters), "Conditions": conditions});
    json!({"ConfigurationSpace": space, "KernelSpecification": {"KernelName": "stencil", "ProblemSize": [1000]}})
        .to_string()
}

/// With `old.json`, `other.json`, `t1.json`, and the model `m` of the two caches.
fn trained() -> Scratch {
    let scratch = Scratch::new();
    scratch.write("old.json", OLD.cache()).write("other.json", OTHER.cache()).write("t1.json", problem(&[]));
    scratch.run("train old.json other.json -o m").succeeds();
    scratch
}

fn values(configuration: &Value) -> [u64; 3] {
    NAMES.map(|name| configuration[name].as_u64().unwrap())
}

fn parsed(scratch: &Scratch, name: &str) -> Value {
    serde_json::from_str(&scratch.read(name)).unwrap()
}
