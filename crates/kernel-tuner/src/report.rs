//! `report`: what `validate --json` has printed, as a page.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use kernelseer_core::files::{file_name, read_whole, start_of};
use kernelseer_core::page::{Block, Page, Section, Tone};

use crate::formats::has_any_key;
use crate::validate::{AtSize, Summary};

const METHOD: &str = "The configurations of each size ran in turns on the GPU. A time is the median of a configuration's \
                      launches. The entry is the table's best, and its gain is its speed over that line's.";

/// Whether a file starts as such a summary does.
pub fn is_validation(path: &Path) -> bool {
    start_of(path).is_ok_and(|start| ["sizes", "configurations", "role"].iter().all(|key| has_any_key(&start, &[key])))
}

fn read(path: &Path) -> Result<Summary> {
    let text = read_whole(path)?;
    let name = path.display();
    let summary: Summary = serde_json::from_str(&text)
        .with_context(|| format!("{name}: this is not the JSON of `validate` for a table of Kernel Tuner"))?;
    ensure!(!summary.sizes.is_empty(), "{name}: it has no size");
    Ok(summary)
}

fn verdict(summary: &Summary) -> Block {
    let slower: Vec<String> = summary
        .sizes
        .iter()
        .filter(|at_size| at_size.is_entry_beaten())
        .map(|at_size| at_size.size.to_string())
        .collect();
    let mut text = summary.verdict().to_owned();
    let mut tone = Tone::Good;
    if !slower.is_empty() {
        text += &format!(" Another configuration is faster than the entry at {}.", slower.join(", "));
        tone = Tone::Doubtful;
    }
    Block::Headline(if summary.passed { tone } else { Tone::Bad }, text)
}

fn section(summary: &Summary, path: &Path) -> Section {
    let mut blocks = vec![verdict(summary)];
    for at_size in &summary.sizes {
        blocks.push(Block::Text(at_size.heading()));
        blocks.push(Block::Table(at_size.table()));
        blocks.extend(at_size.details().map(Block::Text));
    }
    Section::brief(file_name(path), blocks)
}

/// With a section for each file.
pub fn report(paths: &[PathBuf]) -> Result<Page> {
    let summaries: Vec<Summary> = paths.iter().map(|path| read(path)).collect::<Result<_>>()?;
    let mut sections: Vec<Section> =
        summaries.iter().zip(paths).map(|(summary, path)| section(summary, path)).collect();
    sections.push(Section::detailed("Method", vec![Block::Text(METHOD.into())]));
    let devices = summaries.iter().flat_map(|summary| &summary.sizes).map(|AtSize { device, .. }| device.as_str());
    Ok(Page::about("Kernel Tuner's configurations", devices, sections))
}
