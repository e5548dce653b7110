//! `report`: what `validate --json` and `tune --json` have printed, as a page.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use kernelseer_core::files::{file_name, read_whole, start_of};
use kernelseer_core::page::{Block, Page, Section, Tone};
use serde::Deserialize;

use crate::bench::Verdict;
use crate::device::Device;
use crate::space::Slot;

const METHOD: &str = "Each row ran through the installed CLBlast's own routine, and every element of its result was \
                      compared with the CPU's. It was then timed in turns with its rival, on the host's clock. A \
                      speed-up is the geometric mean over the turns.";

/// The keys that the two commands' summaries have in common.
#[derive(Deserialize)]
struct Validation {
    device: Device,
    clblast_version: Option<String>,
    /// What the rivals are called. `tune` and the first release do not say.
    against: Option<String>,
    rows: Vec<Verdict>,
}

/// Whether a file starts as such a summary does.
pub fn is_validation(path: &Path) -> bool {
    let has_keys = |start: Vec<u8>| {
        let start = String::from_utf8_lossy(&start);
        ["\"architecture\"", "\"clblast_version\""].iter().all(|key| start.contains(key))
    };
    start_of(path).is_ok_and(has_keys)
}

impl Validation {
    fn read(path: &Path) -> Result<Self> {
        let text = read_whole(path)?;
        let name = path.display();
        let validation: Self = serde_json::from_str(&text)
            .with_context(|| format!("{name}: this is not the JSON of CLBlast's `validate`, or of a live `tune`"))?;
        ensure!(!validation.rows.is_empty(), "{name}: it has no row");
        Ok(validation)
    }

    /// What a reader has to act on.
    fn verdict(&self) -> Block {
        let slots = |is_meant: fn(&Verdict) -> bool| -> Vec<Slot> {
            self.rows.iter().filter(|verdict| is_meant(verdict)).map(|verdict| verdict.slot).collect()
        };
        let [faulty, slower] = [slots(|verdict| !verdict.correct), slots(Verdict::is_surely_slower)];
        let mut sentences = Vec::new();
        if !faulty.is_empty() {
            sentences.push(format!("Do not use the rows of {}.", Slot::list(&faulty)));
        }
        if !slower.is_empty() {
            sentences.push(format!("The rows of {} are slower than their rivals.", Slot::list(&slower)));
        }
        let in_part = slots(Verdict::is_slower_in_part);
        if !in_part.is_empty() {
            sentences.push(format!("The rows of {} are slower at some of the sizes below.", Slot::list(&in_part)));
        }
        if sentences.is_empty() {
            return Block::Headline(
                Tone::Good,
                "Every row is correct, and none was found slower than its rival.".into(),
            );
        }
        Block::Headline(if faulty.is_empty() { Tone::Doubtful } else { Tone::Bad }, sentences.join(" "))
    }

    fn section(&self, path: &Path) -> Section {
        let release = self.clblast_version.as_deref().unwrap_or("of an unknown release");
        let other = self.against.as_deref().unwrap_or("rival");
        let mut blocks = vec![
            self.verdict(),
            Block::Text(format!("Measured on {}, with CLBlast {release}.", self.device)),
            Block::Table(Verdict::table(&self.rows, other)),
        ];
        blocks.extend(Verdict::remarks(&self.rows, other).into_iter().map(Block::Text));
        Section::brief(file_name(path), blocks)
    }
}

/// With a section for each file.
pub fn report(paths: &[PathBuf]) -> Result<Page> {
    let validations: Vec<Validation> = paths.iter().map(|path| Validation::read(path)).collect::<Result<_>>()?;
    let mut sections: Vec<Section> = validations.iter().zip(paths).map(|(file, path)| file.section(path)).collect();
    sections.push(Section::detailed("Method", vec![Block::Text(METHOD.into())]));
    let devices = validations.iter().map(|validation| validation.device.name.trim());
    Ok(Page::about("CLBlast's rows", devices, sections))
}
