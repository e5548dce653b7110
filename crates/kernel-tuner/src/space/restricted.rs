//! The configurations that a problem allows: listed where they are few, and else sampled.

use std::collections::HashSet;

use anyhow::{Context, Result, bail, ensure};
use rand::Rng;

use crate::space::describe;
use crate::space::python::Expression;
use crate::{Config, Value};

/// The threads of a block, on every GPU of NVIDIA and AMD since 2010.
pub(crate) const THREAD_LIMIT: u64 = 1024;
const MOST_PARAMETERS: usize = 256;
/// A space with more configurations is sampled.
const MOST_LISTED: usize = 1 << 17;
/// Values tried in listing or sampling a space, which takes about a second.
const MOST_STEPS: usize = 1 << 23;
/// Values tried for one sample, after which a fresh start is the better bet.
const STEPS_PER_SAMPLE: usize = 2000;

/// The axis that a parameter of this name gives the thread block, by Kernel Tuner's convention.
pub(crate) fn block_axis(name: &str) -> Option<usize> {
    ["block_size_x", "block_size_y", "block_size_z"].iter().position(|axis| axis.eq_ignore_ascii_case(name))
}

/// Why a block is too large, as far as the parameters' names tell its size.
pub fn thread_objection(names: &[String], config: &[Value]) -> Option<String> {
    let sides = names.iter().zip(config).filter(|(name, _)| block_axis(name).is_some());
    let threads: f64 = sides.filter_map(|(_, value)| value.number()).product();
    (threads > THREAD_LIMIT as f64).then(|| format!("its block has {threads} threads, more than {THREAD_LIMIT}"))
}

/// For each of the `wanted` names, its place among `names`. Both have to hold the same ones.
pub(crate) fn order_of(names: &[String], wanted: &[String]) -> Result<Vec<usize>> {
    let only = |these: &[String], those: &[String]| {
        Vec::from_iter(these.iter().filter(|name| !those.contains(name)).cloned()).join(", ")
    };
    let differences = [("it has", only(names, wanted)), ("it lacks", only(wanted, names))];
    let differences = differences.iter().filter(|(_, names)| !names.is_empty());
    let differences = Vec::from_iter(differences.map(|(how, names)| format!("{how} {names}")));
    ensure!(differences.is_empty(), "the parameters differ: {}", differences.join(", and "));
    Ok(wanted.iter().filter_map(|name| names.iter().position(|own| own == name)).collect())
}

/// Refuses a list of parameters that is empty, absurdly long, or has a name twice.
pub(crate) fn check_names(names: &[String]) -> Result<()> {
    ensure!(!names.is_empty(), "it names no tunable parameter");
    ensure!(names.len() <= MOST_PARAMETERS, "it has more than the limit of {MOST_PARAMETERS} parameters");
    match (1..names.len()).find(|&index| names[..index].contains(&names[index])) {
        Some(index) => bail!("it names the parameter {} twice", names[index]),
        None => Ok(()),
    }
}

/// The values that each of `count` parameters has in these configurations, in order of appearance.
pub(crate) fn values_in<'a>(count: usize, configs: impl IntoIterator<Item = &'a Config>) -> Vec<Vec<Value>> {
    let (mut values, mut seen) = (vec![Vec::new(); count], HashSet::new());
    for (parameter, value) in configs.into_iter().flat_map(|config| config.iter().enumerate()) {
        if seen.insert((parameter, value)) {
            values[parameter].push(value.clone());
        }
    }
    values
}

/// Parameters, their values and the restrictions on them.
#[derive(Clone, Debug)]
pub struct Space {
    /// The parameters.
    pub names: Vec<String>,
    /// The values of each.
    pub values: Vec<Vec<Value>>,
    restrictions: Vec<Expression>,
    /// The parameters in the order in which they are given values, each with the restrictions that
    /// it completes. Restricted ones come first, so that a dead end shows early.
    levels: Vec<(usize, Vec<usize>)>,
}

/// A depth-first walk through a space.
struct Walk<'a> {
    space: &'a Space,
    config: Vec<Value>,
    steps: usize,
    /// How often each restriction ended a branch.
    refusals: Vec<usize>,
}

impl Walk<'_> {
    /// Visits the allowed configurations, trying each parameter's values from a `start` on. It says
    /// whether it got through, rather than being stopped by `visit` or by the steps.
    fn descend(
        &mut self,
        level: usize,
        start: &mut dyn FnMut(usize) -> usize,
        visit: &mut dyn FnMut(&[Value]) -> bool,
    ) -> Result<bool> {
        let space = self.space;
        let Some((parameter, completed)) = space.levels.get(level) else {
            return Ok(space.broken(&self.config)?.is_some() || visit(&self.config));
        };
        let values = &space.values[*parameter];
        let (before, from) = values.split_at(start(values.len()));
        for value in from.iter().chain(before) {
            let Some(left) = self.steps.checked_sub(1) else { return Ok(false) };
            (self.steps, self.config[*parameter]) = (left, value.clone());
            // An error counts only in a whole configuration, where no earlier restriction guards against it.
            match completed.iter().find(|&&index| matches!(space.restrictions[index].holds(&self.config), Ok(false))) {
                Some(&index) => self.refusals[index] += 1,
                None if !self.descend(level + 1, start, visit)? => return Ok(false),
                None => {}
            }
        }
        Ok(true)
    }

    fn strictest(&self) -> String {
        let restrictions = self.space.restrictions.iter().zip(&self.refusals);
        let strictest = restrictions.max_by_key(|(_, refusals)| **refusals);
        strictest.map_or(String::new(), |(restriction, _)| format!("; {} refuses the most", restriction.quoted()))
    }
}

impl Space {
    /// Each parameter has at least one value.
    pub(crate) fn new(names: Vec<String>, values: Vec<Vec<Value>>, restrictions: Vec<Expression>) -> Self {
        let mut by_breadth = Vec::from_iter(restrictions.iter().map(|restriction| &restriction.parameters));
        by_breadth.sort_by_key(|parameters| parameters.len());
        let mut levels: Vec<(usize, Vec<usize>)> = Vec::new();
        for parameter in by_breadth.into_iter().flatten().copied().chain(0..names.len()) {
            if levels.iter().all(|(placed, _)| *placed != parameter) {
                levels.push((parameter, Vec::new()));
            }
        }
        for (index, restriction) in restrictions.iter().enumerate() {
            let last = levels.iter().rposition(|(parameter, _)| restriction.parameters.contains(parameter));
            levels[last.unwrap_or(0)].1.push(index);
        }
        Self { names, values, restrictions, levels }
    }

    /// What both this space and another of the same parameters allow.
    pub(crate) fn within(mut self, other: &Self) -> Result<Self> {
        for ((name, own), theirs) in self.names.iter().zip(&mut self.values).zip(&other.values) {
            own.retain(|value| theirs.contains(value));
            ensure!(!own.is_empty(), "no value of {name} is left");
        }
        self.restrictions.extend(other.restrictions.iter().cloned());
        Ok(Self::new(self.names, self.values, self.restrictions))
    }

    /// How many there would be without restrictions.
    pub fn combinations(&self) -> f64 {
        self.values.iter().map(|values| values.len() as f64).product()
    }

    /// The first restriction that does not hold.
    fn broken(&self, config: &[Value]) -> Result<Option<&Expression>> {
        for restriction in &self.restrictions {
            if !restriction.holds(config).with_context(|| format!("with {}", describe(&self.names, config)))? {
                return Ok(Some(restriction));
            }
        }
        Ok(None)
    }

    /// Why a configuration is not allowed, if it is not.
    pub fn objection(&self, config: &[Value]) -> Result<Option<String>> {
        match (0..config.len()).find(|&index| !self.values[index].contains(&config[index])) {
            Some(index) => Ok(Some(format!("{} is not a value of {}", config[index], self.names[index]))),
            None => Ok(self.broken(config)?.map(|restriction| format!("it breaks {}", restriction.quoted()))),
        }
    }

    /// The allowed ones among `configs`.
    pub(crate) fn allowed(&self, configs: impl IntoIterator<Item = Config>) -> Result<Vec<Config>> {
        let keep = |config: Config| self.objection(&config).map(|why| why.is_none().then_some(config)).transpose();
        configs.into_iter().filter_map(keep).collect()
    }

    fn walk(&self) -> Walk<'_> {
        let config = self.values.iter().map(|values| values[0].clone()).collect();
        Walk { space: self, config, steps: MOST_STEPS, refusals: vec![0; self.restrictions.len()] }
    }

    /// All configurations, or `None` if they are too many or too hard to find.
    pub fn list(&self) -> Result<Option<Vec<Config>>> {
        let (mut walk, mut all) = (self.walk(), Vec::new());
        let whole = walk.descend(0, &mut |_| 0, &mut |config| {
            all.push(config.into());
            all.len() <= MOST_LISTED
        })?;
        if whole && all.is_empty() {
            bail!("no configuration satisfies the restrictions{}", walk.strictest());
        }
        Ok(whole.then_some(all))
    }

    /// Up to `count` different configurations, and at least one.
    pub fn sample(&self, count: usize, random: &mut impl Rng) -> Result<Vec<Config>> {
        let (mut walk, mut seen, mut found, mut spent) = (self.walk(), HashSet::new(), Vec::<Config>::new(), 0);
        for _ in 0..2 * count.max(MOST_STEPS / STEPS_PER_SAMPLE) {
            walk.steps = STEPS_PER_SAMPLE;
            walk.descend(0, &mut |values| random.random_range(0..values), &mut |config| {
                found.extend(Some(Config::from(config)).filter(|config| seen.insert(config.clone())));
                false
            })?;
            spent += STEPS_PER_SAMPLE - walk.steps;
            if found.len() >= count || spent > MOST_STEPS {
                break;
            }
        }
        if found.is_empty() {
            bail!("no configuration that satisfies the restrictions was found in {spent} tries{}", walk.strictest());
        }
        Ok(found)
    }

    /// A configuration with one to three parameters changed, which need not be allowed.
    pub(crate) fn mutate(&self, config: &[Value], random: &mut impl Rng) -> Config {
        let mut changed = config.to_vec();
        for _ in 0..random.random_range(1..=3) {
            let parameter = random.random_range(0..changed.len());
            changed[parameter] = self.values[parameter][random.random_range(0..self.values[parameter].len())].clone();
        }
        changed.into()
    }
}

#[cfg(test)]
mod tests {
    use rand::SeedableRng;

    use super::*;

    /// Parameters a, b, c and so on, each with the values 0 to 9.
    fn digits(count: usize, restrictions: &[&str]) -> Space {
        let names = Vec::from_iter(('a'..).take(count).map(String::from));
        let restrictions = restrictions.iter().map(|text| Expression::parse(text, &names, &[]).unwrap()).collect();
        Space::new(names, vec![(0..10).map(Value::Int).collect(); count], restrictions)
    }

    #[test]
    fn an_earlier_restriction_guards_a_division() {
        // b is 1, 2, 3 or 6, and any a will do.
        assert_eq!(digits(2, &["b != 0 or a > 99", "6 % b == 0"]).list().unwrap().unwrap().len(), 40);
        let message = format!("{:#}", digits(2, &["6 % b == 0"]).list().unwrap_err());
        assert_eq!(message, "with a=0, b=0: `6 % b == 0`: division by zero");
    }

    #[test]
    fn a_billion_combinations_are_sampled() {
        let space = digits(9, &["a + b == c", "h * i > 40"]);
        assert!(space.list().unwrap().is_none());
        let sample = space.sample(3000, &mut rand_pcg::Pcg64Mcg::seed_from_u64(0)).unwrap();
        assert_eq!(space.allowed(sample).unwrap().len(), 3000);
    }

    #[test]
    fn restrictions_that_nothing_satisfies_are_named_even_in_a_large_space() {
        let message = digits(12, &["a < 5", "k + l > 18"]).list().unwrap_err().to_string();
        assert_eq!(message, "no configuration satisfies the restrictions; `k + l > 18` refuses the most");
    }
}
