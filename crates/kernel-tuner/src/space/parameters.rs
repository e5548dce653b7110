//! Lists of parameters: which are acceptable, and how one order becomes another.

use std::collections::HashSet;

use anyhow::{Result, ensure};

use super::config::Config;
use super::value::Value;

/// Far more than any kernel has. It bounds the depth of a walk through a space, and the work on pairs of names.
const MAX_PARAMETERS: usize = 256;

/// Refuses a list of parameters that is empty, absurdly long, or has a name twice.
pub(crate) fn check_names(names: &[String]) -> Result<()> {
    ensure!(!names.is_empty(), "it names no tunable parameter");
    ensure!(names.len() <= MAX_PARAMETERS, "it has more than the limit of {MAX_PARAMETERS} parameters");
    for (index, name) in names.iter().enumerate() {
        ensure!(!names[..index].contains(name), "it names the parameter {name} twice");
    }
    Ok(())
}

/// The values that each of `count` parameters has in these configurations, in order of appearance.
pub(crate) fn values_in<'a>(count: usize, configs: impl IntoIterator<Item = &'a Config>) -> Vec<Vec<Value>> {
    let mut values = vec![Vec::new(); count];
    let mut seen = HashSet::new();
    for config in configs {
        for (parameter, value) in config.iter().enumerate() {
            if seen.insert((parameter, value)) {
                values[parameter].push(value.clone());
            }
        }
    }
    values
}

/// From one order of the parameters to another.
pub(crate) struct Reordering {
    /// For each parameter in the new order, its index in the old one.
    indices: Vec<usize>,
}

impl Reordering {
    /// Both lists have to hold the same names. The error says how the first differs.
    pub fn new(names: &[String], wanted: &[String]) -> Result<Self> {
        let mut differences = Vec::new();
        for (verb, these, those) in [("has", names, wanted), ("lacks", wanted, names)] {
            let unmatched: Vec<&str> = these.iter().filter(|name| !those.contains(name)).map(String::as_str).collect();
            if !unmatched.is_empty() {
                differences.push(format!("it {verb} {}", unmatched.join(", ")));
            }
        }
        ensure!(differences.is_empty(), "the parameters differ: {}", differences.join(", and "));
        Ok(Self { indices: wanted.iter().filter_map(|wanted| names.iter().position(|name| name == wanted)).collect() })
    }

    /// Reorders a list with one item for each parameter.
    pub fn apply<T: Clone, List: FromIterator<T>>(&self, items: &[T]) -> List {
        self.indices.iter().map(|&index| items[index].clone()).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn parameters_are_matched_by_name() {
        let names = |letters: &str| letters.chars().map(String::from).collect::<Vec<_>>();
        let reordered: Vec<i32> = Reordering::new(&names("abc"), &names("cab")).unwrap().apply(&[1, 2, 3]);
        assert_eq!(reordered, [3, 1, 2]);
        let refusal = Reordering::new(&names("abc"), &names("ad")).err().unwrap();
        assert_eq!(refusal.to_string(), "the parameters differ: it has b, c, and it lacks d");
    }
}
