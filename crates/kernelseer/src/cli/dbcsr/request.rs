//! The flags that say which shapes a command is about.

use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use clap::Args;
use kernelseer_dbcsr::request::ShapeSource;

#[derive(Args)]
pub struct ShapeFlags {
    /// 4..45 (the whole cube), 5,13,23 (all triples of these), 23x23x5,13x5x5 (just these), or the set full or common
    #[arg(long, value_name = "SPEC")]
    shapes: Option<String>,
    /// Take the shapes of CP2K logs, with their flops, stacks and threads; or those of tables, CSV files and lists
    #[arg(long, value_name = "FILE", num_args = 1.., conflicts_with = "shapes")]
    pub shapes_from: Vec<PathBuf>,
    /// Take only the heaviest shapes of the logs, which hold this share of their flops, such as 99%
    #[arg(long, value_name = "SHARE", requires = "shapes_from", conflicts_with = "shapes", value_parser = fraction)]
    cover: Option<f64>,
}

/// Takes `99%`, `99`, `0.99` and `0,99` alike.
fn fraction(text: &str) -> Result<f64> {
    const ADVICE: &str = "write a share above 0 and up to 100%, such as 99%";
    let without_sign = text.trim().strip_suffix('%');
    let number: f64 = without_sign.unwrap_or(text).trim().replace(',', ".").parse().ok().context(ADVICE)?;
    let is_percentage = without_sign.is_some() || number > 1.0;
    let fraction = if is_percentage { number / 100.0 } else { number };
    ensure!(fraction > 0.0 && fraction <= 1.0, ADVICE);
    Ok(fraction)
}

impl ShapeFlags {
    pub fn source(&self) -> ShapeSource {
        match &self.shapes {
            Some(spec) => ShapeSource::Typed(spec.clone()),
            None if self.shapes_from.is_empty() => ShapeSource::Unnamed,
            None => ShapeSource::Files { paths: self.shapes_from.clone(), cover: self.cover },
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_number_above_one_is_a_percentage() {
        assert_eq!(
            ["25%", " 25 ", "0,25", "1", "1%"].map(|text| fraction(text).unwrap()),
            [0.25, 0.25, 0.25, 1.0, 0.01]
        );
        assert!(["0", "101%", "NaN", "most"].iter().all(|text| fraction(text).is_err()));
    }
}
