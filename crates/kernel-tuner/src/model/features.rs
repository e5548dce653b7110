//! Numbers that describe a configuration, knowing only the parameters' names and values.

use std::collections::HashMap;

use kernelseer_learn::surrogate::{Column, Points};
use ndarray::Array2;

use super::rules_of_thumb::{RulesOfThumb, is_power_of_two, lane_use, product};
use crate::space::{Axis, Config, Value};

/// The usual distance between the ends of a magnitude's range. It is the unit of the other two.
const SPAN_DISTANCE: f32 = 1.0;
/// That between two settings that have no order. It is less, since many switches do little.
const SWITCH_DISTANCE: f32 = 0.3;
/// That between two values of an ordered parameter, beyond what their order explains. It is small, so that
/// neighbouring values stay alike until measurements say otherwise.
const RESIDUAL_DISTANCE: f32 = 0.08;
/// Two values are only a switch, whatever their order.
const MIN_ORDERED_VALUES: usize = 3;
/// With fewer values, "which one" already tells the powers of two apart well enough.
const MIN_VALUES_FOR_POWERS: usize = 5;

/// The lowest and the highest of some numbers.
#[derive(Clone, Copy, Debug)]
struct Bounds {
    low: f64,
    high: f64,
}

/// Where each of a parameter's values stands in their list.
#[derive(Clone, Debug)]
struct Indices {
    first: Vec<Value>,
    later: HashMap<Value, usize>,
}

impl Indices {
    /// Going through so many values is quicker than hashing one.
    const SCANNED: usize = 32;

    fn new(values: &[Value]) -> Self {
        let (first, later) = values.split_at(values.len().min(Self::SCANNED));
        Self { first: first.into(), later: later.iter().cloned().zip(first.len()..).collect() }
    }

    fn of(&self, value: &Value) -> Option<usize> {
        self.first.iter().position(|own| own == value).or_else(|| self.later.get(value).copied())
    }
}

#[derive(Clone, Debug)]
enum Kind {
    /// The index of the parameter's value among these.
    Category {
        parameter: usize,
        values: Indices,
    },
    /// Where the product of these parameters lies within its bounds, by ratios.
    LogProduct {
        factors: Vec<usize>,
        bounds: Bounds,
    },
    /// Where a parameter that can be 0 or less lies within its bounds, by differences.
    Linear {
        parameter: usize,
        bounds: Bounds,
    },
    IsPowerOfTwo {
        parameter: usize,
    },
    /// The fraction of its warps' lanes that a block of these sides uses.
    LaneUse {
        sides: Vec<usize>,
    },
}

impl Kind {
    /// A category's number, or else a number from 0 to 1.
    fn value(&self, config: &[Value]) -> f32 {
        let value = match self {
            Self::Category { parameter, values } => values.of(&config[*parameter]).map_or(-1.0, |index| index as f64),
            Self::LogProduct { factors, bounds } => {
                (product(factors, config) / bounds.low).log(bounds.high / bounds.low)
            }
            Self::Linear { parameter, bounds } => {
                (product(&[*parameter], config) - bounds.low) / (bounds.high - bounds.low)
            }
            Self::IsPowerOfTwo { parameter } => is_power_of_two(&config[*parameter]).into(),
            Self::LaneUse { sides } => lane_use(product(sides, config)),
        };
        let value = value as f32;
        if value.is_finite() { value } else { 0.0 }
    }
}

#[derive(Clone, Debug)]
struct Feature {
    /// Models store its scale under this name.
    name: String,
    /// Its usual weight in the distance between configurations.
    weight: f32,
    kind: Kind,
}

/// A parameter of the space.
struct Parameter<'a> {
    index: usize,
    name: &'a str,
    values: &'a [Value],
}

impl Parameter<'_> {
    fn varies(&self) -> bool {
        self.values.len() > 1
    }

    /// `None` unless all its values are numbers.
    fn bounds(&self) -> Option<Bounds> {
        let numbers: Vec<f64> = self.values.iter().map(Value::number).collect::<Option<_>>()?;
        Some(Bounds { low: numbers.iter().copied().reduce(f64::min)?, high: numbers.iter().copied().reduce(f64::max)? })
    }

    /// Whether several of its values are powers of two, and several are not.
    fn mixes_powers_of_two(&self) -> bool {
        let powers = self.values.iter().filter(|value| is_power_of_two(value)).count();
        self.values.len() >= MIN_VALUES_FOR_POWERS && powers > 1 && self.values.len() - powers > 1
    }

    /// Those that depend on it alone.
    fn features(&self) -> Vec<Feature> {
        let Self { index: parameter, name, values } = *self;
        let order = self.bounds().filter(|_| values.len() >= MIN_ORDERED_VALUES);
        let mut features = vec![Feature {
            name: format!("which {name}"),
            weight: if order.is_some() { RESIDUAL_DISTANCE } else { SWITCH_DISTANCE },
            kind: Kind::Category { parameter, values: Indices::new(values) },
        }];
        if let Some(bounds) = order {
            let kind = if bounds.low > 0.0 {
                Kind::LogProduct { factors: vec![parameter], bounds }
            } else {
                Kind::Linear { parameter, bounds }
            };
            features.push(Feature { name: format!("size of {name}"), weight: SPAN_DISTANCE, kind });
        }
        if self.mixes_powers_of_two() {
            let kind = Kind::IsPowerOfTwo { parameter };
            features.push(Feature { name: format!("{name} is a power of two"), weight: RESIDUAL_DISTANCE, kind });
        }
        features
    }
}

/// Some positive parameters that are multiplied.
struct Product {
    factors: Vec<usize>,
    /// How many of them have more than one value.
    varying: usize,
    bounds: Bounds,
}

impl Product {
    /// Of those whose names, in lower case, are `wanted`.
    fn of(parameters: &[Parameter], wanted: impl Fn(&str) -> bool) -> Self {
        let mut product = Self { factors: Vec::new(), varying: 0, bounds: Bounds { low: 1.0, high: 1.0 } };
        for parameter in parameters.iter().filter(|parameter| wanted(&parameter.name.to_lowercase())) {
            if let Some(bounds) = parameter.bounds().filter(|bounds| bounds.low > 0.0) {
                product.factors.push(parameter.index);
                product.varying += usize::from(parameter.varies());
                product.bounds.low *= bounds.low;
                product.bounds.high *= bounds.high;
            }
        }
        product
    }

    /// The threads of a block.
    fn threads(parameters: &[Parameter]) -> Self {
        Self::of(parameters, |name| Axis::of_block_side(name).is_some())
    }

    /// `None` if it would only repeat a single parameter's feature.
    fn feature(&self, name: &str) -> Option<Feature> {
        let kind = Kind::LogProduct { factors: self.factors.clone(), bounds: self.bounds };
        (self.varying > 1).then(|| Feature { name: name.into(), weight: SPAN_DISTANCE, kind })
    }
}

/// What the hardware sees are products: the threads of a block, a thread's work, a block's extent.
fn product_features(parameters: &[Parameter]) -> Vec<Feature> {
    let threads = Product::threads(parameters);
    let tile = Product::of(parameters, |name| name.contains("tile"));
    let mut features = vec![threads.feature("threads"), tile.feature("tile")];
    for axis in Axis::ALL {
        let extent = Product::of(parameters, |name| name.ends_with(&format!("_{axis}")));
        features.push(extent.feature(&format!("extent_{axis}")));
    }
    let mut features: Vec<Feature> = features.into_iter().flatten().collect();
    if threads.varying > 0 {
        let kind = Kind::LaneUse { sides: threads.factors };
        features.push(Feature { name: "lanes".into(), weight: SPAN_DISTANCE, kind });
    }
    features
}

fn rules_of_thumb(parameters: &[Parameter]) -> RulesOfThumb {
    let threads = Product::threads(parameters);
    let mixed = parameters.iter().filter(|parameter| parameter.mixes_powers_of_two());
    RulesOfThumb {
        sides: if threads.varying > 0 { threads.factors } else { Vec::new() },
        mixed: mixed.map(|parameter| parameter.index).collect(),
    }
}

/// The features of a space.
#[derive(Clone, Debug)]
pub(crate) struct Features {
    features: Vec<Feature>,
    rules_of_thumb: RulesOfThumb,
}

impl Features {
    /// For parameters of these names, which can take these values.
    pub fn new(names: &[String], values: &[Vec<Value>]) -> Self {
        let parameter = |index: usize| Parameter { index, name: &names[index], values: &values[index] };
        let parameters: Vec<Parameter> = (0..names.len()).map(parameter).collect();
        let mut features: Vec<Feature> =
            parameters.iter().filter(|parameter| parameter.varies()).flat_map(Parameter::features).collect();
        features.extend(product_features(&parameters));
        Self { features, rules_of_thumb: rules_of_thumb(&parameters) }
    }

    /// A row for each configuration. The last column is constant, so that there always is one.
    pub fn rows(&self, configs: &[Config]) -> Array2<f32> {
        let cell = |(row, column): (usize, usize)| {
            self.features.get(column).map_or(0.0, |feature| feature.kind.value(&configs[row]))
        };
        Array2::from_shape_fn((configs.len(), self.features.len() + 1), cell)
    }

    /// The same numbers, as traits of a Gaussian process.
    pub fn columns(&self, configs: &[Config]) -> Vec<Column> {
        let column = |feature: &Feature| Column {
            scale: feature.name.clone(),
            usual: feature.weight,
            values: configs.iter().map(|config| feature.kind.value(config)).collect(),
        };
        self.features.iter().map(column).collect()
    }

    /// What a Gaussian process knows without any earlier run.
    pub fn points(&self, configs: &[Config]) -> Points {
        Points { mean: vec![0.0; configs.len()], trends: Vec::new(), traits: self.columns(configs) }
    }

    /// The warped merit of each by the rules of thumb.
    pub fn by_thumb(&self, configs: &[Config]) -> Vec<f32> {
        configs.iter().map(|config| self.rules_of_thumb.warped_merit(config)).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::config;

    #[test]
    fn a_block_has_features_of_its_sides_and_of_their_product() {
        let names = ["block_size_x", "block_size_y", "padding", "fixed"].map(String::from);
        let values = [&[4, 16, 64][..], &[1, 4], &[0, 1, 4], &[7]].map(|values| config(values).to_vec());
        let columns = Features::new(&names, &values).columns(&[config(&[16, 1, 1, 7])]);
        let found: Vec<(&str, f32)> = columns.iter().map(|column| (column.scale.as_str(), column.values[0])).collect();
        let expected = [
            ("which block_size_x", 1.0),
            ("size of block_size_x", 0.5),
            ("which block_size_y", 0.0),
            ("which padding", 1.0),
            ("size of padding", 0.25),
            // 16 is one of the three factors of 4 from 4 to 256.
            ("threads", 1.0 / 3.0),
            ("lanes", 0.5),
        ];
        assert_eq!(found, expected);
    }
}
