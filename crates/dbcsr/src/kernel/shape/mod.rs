//! Shapes, and the notation for sets of them.

mod sets;

use std::collections::BTreeSet;
use std::fmt;
use std::str::FromStr;

use anyhow::{Result, bail, ensure};
use serde::{Deserialize, Serialize};

/// DBCSR hands larger blocks to the vendor's BLAS.
pub const MAX_DIMENSION: u32 = 80;
/// What people type or paste between the dimensions of a shape.
const TIMES_SIGNS: [char; 3] = ['x', 'X', '×'];

/// The dimensions of a product: C is m x n, and k is summed over.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Shape {
    /// Rows of A and C.
    pub m: u32,
    /// Columns of B and C.
    pub n: u32,
    /// Columns of A, rows of B.
    pub k: u32,
}

impl Shape {
    /// Refuses a dimension outside 1..=80.
    pub fn new(m: u32, n: u32, k: u32) -> Result<Self> {
        Ok(Self { m: checked(m)?, n: checked(n)?, k: checked(k)? })
    }

    /// Those that a table has by default, sorted.
    pub fn of_full_table() -> Result<Vec<Self>> {
        parse_shapes(sets::FULL)
    }

    /// Floating-point operations of one product.
    pub fn flops(self) -> f64 {
        2.0 * f64::from(self.m * self.n * self.k)
    }

    /// The speed of `stack_size` products that take `us` microseconds.
    pub fn gflops(self, stack_size: u32, us: f64) -> f64 {
        self.flops() * f64::from(stack_size) / us / 1e3
    }

    /// How unlike two shapes are: nearly the sum of their sides' squared log ratios, and quicker.
    pub fn distance(self, other: Self) -> f32 {
        let side = |a: u32, b: u32| a.abs_diff(b).pow(2) as f32 / (a * b) as f32;
        side(self.m, other.m) + side(self.n, other.n) + side(self.k, other.k)
    }

    /// A number that no other shape has, to derive seeds from.
    pub fn id(self) -> u64 {
        u64::from(self.m << 16 | self.n << 8 | self.k)
    }
}

fn checked(dimension: u32) -> Result<u32> {
    ensure!(
        (1..=MAX_DIMENSION).contains(&dimension),
        "dimension {dimension} is outside 1..{MAX_DIMENSION}, the sizes that these kernels serve"
    );
    Ok(dimension)
}

fn parse_dimension(text: &str) -> Result<u32> {
    let Ok(dimension) = text.parse() else { bail!("{text:?} is not a dimension from 1 to {MAX_DIMENSION}") };
    checked(dimension)
}

impl fmt::Display for Shape {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&format!("{}x{}x{}", self.m, self.n, self.k))
    }
}

impl FromStr for Shape {
    type Err = anyhow::Error;

    fn from_str(text: &str) -> Result<Self> {
        let sides: Vec<&str> = text.split(TIMES_SIGNS).map(str::trim).collect();
        let [m, n, k] = sides[..] else { bail!("{text:?} is not a shape such as 23x23x5") };
        Ok(Self { m: parse_dimension(m)?, n: parse_dimension(n)?, k: parse_dimension(k)? })
    }
}

/// A size such as `5`, or an inclusive range such as `4..45`.
fn parse_sizes(text: &str) -> Result<Vec<u32>> {
    let (low, high) = text.split_once("..").unwrap_or((text, text));
    let low = parse_dimension(low.trim())?;
    let high = parse_dimension(high.trim_start_matches('=').trim())?;
    ensure!(low <= high, "the range {text} is empty");
    Ok((low..=high).collect())
}

/// Adds every shape with one of each of these sizes.
fn add_triples(shapes: &mut BTreeSet<Shape>, [ms, ns, ks]: [&[u32]; 3]) {
    for &m in ms {
        for &n in ns {
            shapes.extend(ks.iter().map(|&k| Shape { m, n, k }));
        }
    }
}

fn add_set(shapes: &mut BTreeSet<Shape>, spec: &str) -> Result<()> {
    let mut sizes = BTreeSet::new();
    for item in spec.split([',', ';']).map(str::trim).filter(|item| !item.is_empty()) {
        if let Some(parts) = sets::parts_of(item) {
            parts.iter().try_for_each(|part| add_set(shapes, part))?;
            continue;
        }
        ensure!(!item.chars().all(char::is_alphabetic), "{item:?} is not a dimension, nor the set full or common");
        match item.split(TIMES_SIGNS).collect::<Vec<_>>()[..] {
            [_] => sizes.extend(parse_sizes(item)?),
            [m, n, k] => add_triples(shapes, [&parse_sizes(m)?, &parse_sizes(n)?, &parse_sizes(k)?]),
            _ => bail!("{item:?} is not a shape such as 23x23x5"),
        }
    }
    let sizes: Vec<u32> = sizes.into_iter().collect();
    add_triples(shapes, [&sizes; 3]);
    Ok(())
}

/// Reads a comma-separated set of shapes, and returns it sorted.
///
/// Sizes (`5`) and inclusive ranges (`4..45`) give every triple of them; `23x23x5` gives itself, and `23x23x1..31`
/// a shape for each k. `full` gives the shapes of the default table, and `common` those of the usual basis sets.
pub fn parse_shapes(spec: &str) -> Result<Vec<Shape>> {
    let mut shapes = BTreeSet::new();
    add_set(&mut shapes, spec)?;
    ensure!(!shapes.is_empty(), "no shape is named; write 4..45, or 5,13,23, or 23x23x5,13x5x5");
    Ok(shapes.into_iter().collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_three_notations_give_their_shapes() {
        assert_eq!(parse_shapes("4..45").unwrap().len(), 74_088);
        assert_eq!(parse_shapes("5, 13,23,5").unwrap().len(), 27);
        let listed = parse_shapes("23x23x5, 13 X 5 X 5,").unwrap();
        assert_eq!(listed, [Shape { m: 13, n: 5, k: 5 }, Shape { m: 23, n: 23, k: 5 }]);
    }

    #[test]
    fn named_sets_and_ranges_of_one_side_join_the_other_notations() {
        assert_eq!(parse_shapes("5x1..2x 7").unwrap(), parse_shapes("5x1x7,5x2x7").unwrap());
        let common = parse_shapes("common").unwrap();
        assert_eq!(parse_shapes("47, Common ,48").unwrap().len(), common.len() + 8);
        for shape in ["1x1x13", "5x32x13", "13x7x32", "23x23x23", "76x30x76"] {
            assert!(common.contains(&shape.parse().unwrap()), "{shape}");
        }
    }

    #[test]
    fn the_full_table_has_the_usual_cube_and_at_most_a_fifth_more() {
        let full = Shape::of_full_table().unwrap();
        assert_eq!(parse_shapes("full,common,1,2,4..45").unwrap(), full);
        assert!(full.len() <= 74_088 * 6 / 5, "{}", full.len());
    }

    #[test]
    fn a_bad_set_names_its_cause() {
        for (spec, cause) in [
            ("0..4", "dimension 0"),
            ("4x81x4", "dimension 81"),
            ("9..4", "is empty"),
            ("4x4", "not a shape"),
            ("usual", "nor the set full or common"),
            ("-3", "not a dimension"),
            (" ", "no shape"),
        ] {
            let message = parse_shapes(spec).unwrap_err().to_string();
            assert!(message.contains(cause), "{spec}: {message}");
        }
    }

    #[test]
    fn speed_counts_two_operations_for_each_term() {
        // 2 * 1000 * 500 = 1e6 operations in 10 microseconds.
        assert_eq!(Shape { m: 10, n: 10, k: 10 }.gflops(500, 10.0), 100.0);
    }
}
