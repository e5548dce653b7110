//! Numbers that describe a configuration, knowing only the parameters' names and values.

use kernelseer_learn::surrogate::{Column, Points};
use ndarray::Array2;

use crate::space::block_axis;
use crate::{Config, Value};

const WARP: f64 = 32.0;
/// The usual distance between the ends of a magnitude's range.
const SPAN: f32 = 1.0;
/// Between two settings that have no order.
const SWITCH: f32 = 0.3;
/// Between two values of an ordered parameter, beyond what their order explains.
const QUIRK: f32 = 0.08;

#[derive(Clone, Debug)]
enum Kind {
    /// Which of these values the parameter has.
    Category(usize, Vec<Value>),
    /// The logarithm of the product of these parameters, or the one's own value if it can be 0 or less.
    Magnitude(Vec<usize>, bool),
    PowerOfTwo(usize),
    /// The share of its warps' lanes that a block of these sides uses.
    Lanes(Vec<usize>),
}

/// The features of a space.
#[derive(Clone, Debug)]
pub(crate) struct Features {
    /// Each with its name and its usual weight in the distance between configurations.
    kinds: Vec<(String, f32, Kind)>,
    /// Each parameter's lowest and highest number.
    ranges: Vec<[f64; 2]>,
}

fn is_power_of_two(value: &Value) -> bool {
    value.whole().is_some_and(|value| value.count_ones() == 1)
}

impl Features {
    pub fn new(names: &[String], values: &[Vec<Value>]) -> Self {
        let numbers = |index: usize| values[index].iter().map(Value::number).collect::<Option<Vec<f64>>>();
        let range =
            |numbers: Vec<f64>| [f64::min, f64::max].map(|pick| numbers.iter().copied().reduce(pick).unwrap_or(0.0));
        let ranges = Vec::from_iter((0..names.len()).map(|index| numbers(index).map_or([0.0; 2], range)));
        let (mut kinds, varies) = (Vec::new(), |index: &usize| values[*index].len() > 1);
        for index in (0..names.len()).filter(varies) {
            let (name, count) = (&names[index], values[index].len());
            let ordered = count > 2 && numbers(index).is_some();
            kinds.push((
                format!("which {name}"),
                if ordered { QUIRK } else { SWITCH },
                Kind::Category(index, values[index].clone()),
            ));
            if ordered {
                kinds.push((format!("size of {name}"), SPAN, Kind::Magnitude(vec![index], ranges[index][0] > 0.0)));
            }
            if (2..count - 1).contains(&values[index].iter().filter(|value| is_power_of_two(value)).count())
                && count > 4
            {
                kinds.push((format!("{name} is a power of two"), QUIRK, Kind::PowerOfTwo(index)));
            }
        }
        // What the hardware sees are products: the threads of a block, a thread's work, a block's extent.
        let such = |fits: &dyn Fn(&str) -> bool| {
            Vec::from_iter(
                (0..names.len()).filter(|&index| ranges[index][0] > 0.0 && fits(&names[index].to_lowercase())),
            )
        };
        let block = such(&|name| block_axis(name).is_some());
        let mut products =
            vec![("threads".to_owned(), block.clone()), ("tile".into(), such(&|name| name.contains("tile")))];
        products.extend(["_x", "_y", "_z"].map(|axis| (format!("extent{axis}"), such(&|name| name.ends_with(axis)))));
        for (name, factors) in
            products.into_iter().filter(|(_, factors)| factors.iter().copied().filter(varies).count() > 1)
        {
            kinds.push((name, SPAN, Kind::Magnitude(factors, true)));
        }
        if block.iter().any(varies) {
            kinds.push(("lanes".into(), SPAN, Kind::Lanes(block)));
        }
        Self { kinds, ranges }
    }

    /// A category's number, or else a number from 0 to 1.
    fn value(&self, kind: &Kind, config: &[Value]) -> f32 {
        let product = |factors: &[usize]| factors.iter().filter_map(|&index| config[index].number()).product::<f64>();
        let value = match kind {
            Kind::Category(index, values) => {
                values.iter().position(|value| *value == config[*index]).map_or(-1.0, |at| at as f64)
            }
            Kind::PowerOfTwo(index) => is_power_of_two(&config[*index]).into(),
            Kind::Lanes(sides) => product(sides) / ((product(sides) / WARP).ceil() * WARP),
            Kind::Magnitude(factors, by_ratio) => {
                let [low, high] =
                    [0, 1].map(|end| factors.iter().map(|&index| self.ranges[index][end]).product::<f64>());
                if *by_ratio {
                    (product(factors) / low).log(high / low)
                } else {
                    (product(factors) - low) / (high - low)
                }
            }
        };
        if (value as f32).is_finite() { value as f32 } else { 0.0 }
    }

    /// A row for each configuration. The last column is constant, so that there always is one.
    pub fn rows(&self, configs: &[Config]) -> Array2<f32> {
        let cell = |(row, column): (usize, usize)| {
            self.kinds.get(column).map_or(0.0, |(.., kind)| self.value(kind, &configs[row]))
        };
        Array2::from_shape_fn((configs.len(), self.width()), cell)
    }

    pub fn width(&self) -> usize {
        self.kinds.len() + 1
    }

    /// What a Gaussian process knows without any earlier run.
    pub fn points(&self, configs: &[Config]) -> Points {
        Points { mean: vec![0.0; configs.len()], trends: Vec::new(), traits: self.columns(configs) }
    }

    /// The same numbers, as traits of a Gaussian process.
    pub fn columns(&self, configs: &[Config]) -> Vec<Column> {
        let values = |kind| configs.iter().map(|config| self.value(kind, config)).collect();
        self.kinds
            .iter()
            .map(|(name, usual, kind)| Column { scale: name.clone(), usual: *usual, values: values(kind) })
            .collect()
    }
}
