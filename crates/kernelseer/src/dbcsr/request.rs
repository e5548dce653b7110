//! The flags that say which shapes a command is about, and on which workloads.

use std::path::PathBuf;

use anyhow::{Context, Result};
use clap::Args;
use kernelseer_smm::{Blend, Shape, Workload, parse_shapes};

/// The shapes of DBCSR's usual full table.
const USUAL_SHAPES: &str = "4..45";

#[derive(Args)]
pub struct ShapeFlags {
    /// 4..45 (the whole cube), 5,13,23 (all triples of these) or 23x23x5,13x5x5 (just these)
    #[arg(long, value_name = "SPEC")]
    shapes: Option<String>,
    /// Take the shapes of a table, a CSV file or a list with one on each line
    #[arg(long, value_name = "FILE", conflicts_with = "shapes")]
    pub shapes_from: Option<PathBuf>,
}

impl ShapeFlags {
    /// The sorted shapes, if any are named.
    pub fn named(&self) -> Result<Option<Vec<Shape>>> {
        let typed = self.shapes.as_ref().map(|spec| parse_shapes(spec).with_context(|| format!("--shapes {spec}")));
        typed.or_else(|| self.shapes_from.as_deref().map(kernelseer_formats::read_shapes)).transpose()
    }

    /// The sorted shapes, or else the usual ones.
    pub fn or_usual(&self) -> Result<Vec<Shape>> {
        self.named()?.map_or_else(|| parse_shapes(USUAL_SHAPES), Ok)
    }
}

#[derive(Args)]
#[command(next_help_heading = "Workload")]
pub struct WorkloadFlags {
    /// One standard workload: DBCSR's autotuner's, a full stack with short runs, or a small stack
    #[arg(long, value_name = "NAME", value_parser = Workload::NAMES, ignore_case = true)]
    workload: Option<String>,
    /// Products in a stack, in place of the workload's
    #[arg(long, value_name = "N")]
    stack_size: Option<u32>,
    /// Adjacent products of one C block, in place of the workload's: a mean such as 4, or a range such as 1..7
    #[arg(long, value_name = "N|A..B")]
    run_length: Option<String>,
}

impl WorkloadFlags {
    /// The named workload alone, or else the standard blend.
    pub fn blend(&self) -> Result<Blend> {
        if self.workload.is_none() && self.stack_size.is_none() && self.run_length.is_none() {
            return Ok(Blend::standard());
        }
        let named = self
            .workload
            .as_ref()
            .and_then(|name| Workload::NAMES.iter().position(|known| known.eq_ignore_ascii_case(name)));
        let base = Workload::STANDARD[named.unwrap_or(0)];
        let (run_min, run_max) = match &self.run_length {
            Some(text) => run_lengths(text)
                .with_context(|| format!("--run-length {text}: write a mean such as 4, or a range such as 1..7"))?,
            None => (base.run_min, base.run_max),
        };
        Ok(Blend::only(Workload::new(self.stack_size.unwrap_or(base.stack_size), run_min, run_max)?))
    }
}

fn run_lengths(text: &str) -> Option<(u32, u32)> {
    match text.split_once("..") {
        Some((low, high)) => Some((low.trim().parse().ok()?, high.trim().parse().ok()?)),
        None => text
            .trim()
            .parse::<f64>()
            .ok()
            .filter(|mean| *mean >= 1.0)
            .map(|mean| (1, (2.0 * mean - 1.0).round() as u32)),
    }
}
