//! The placeholders in an entry or a macro, such as `{m}`.

use anyhow::{Result, ensure};

use crate::kernel::{Config, PARAMETERS, Parameter, Shape};

/// The words in braces. Other braces are left to C++.
pub(super) fn placeholders(template: &str) -> impl Iterator<Item = &str> {
    let is_word =
        |name: &&str| name.starts_with(char::is_alphabetic) && name.chars().all(|c| c.is_alphanumeric() || c == '_');
    let after_each_brace = template.split('{').skip(1);
    after_each_brace.filter_map(|rest| rest.split_once('}')).map(|(inside, _)| inside).filter(is_word)
}

pub(super) fn check_placeholders(template: &str) -> Result<()> {
    let known = [&["m", "n", "k", "algorithm", "params"][..], &PARAMETERS].concat();
    for name in placeholders(template) {
        ensure!(
            known.contains(&name),
            "unknown placeholder {{{name}}} in {template:?}; known are {}",
            known.join(", ")
        );
    }
    Ok(())
}

pub(super) fn expand(template: &str, shape: Shape, config: &Config) -> String {
    let params: Vec<String> = config.parameters().map(|(_, value)| value.to_string()).collect();
    let mut text = template.replace("{algorithm}", config.algorithm.name()).replace("{params}", &params.join(", "));
    let sides = [("m", shape.m), ("n", shape.n), ("k", shape.k)];
    let parameters = Parameter::all().map(|parameter| (parameter.name(), config.get(parameter)));
    for (name, value) in sides.into_iter().chain(parameters) {
        text = text.replace(&format!("{{{name}}}"), &value.to_string());
    }
    text
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn placeholders_are_filled_and_unknown_ones_refused() {
        let shape = Shape { m: 4, n: 5, k: 6 };
        let config = crate::kernel::generic_kernel(shape).unwrap();
        assert_eq!(expand("f_{algorithm}<{k}, {params}>", shape, &config), "f_medium<6, 2, 2, 256, 30, 1>");
        assert_eq!(expand("X={{w},{threads}}", shape, &config), "X={0,256}");
        assert!(check_placeholders("f<{tile}>").unwrap_err().to_string().contains("{tile}"));
    }
}
