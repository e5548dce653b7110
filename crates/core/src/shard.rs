//! A run in disjoint shards: where one of them goes on from, and gathering all into one file.
//!
//! What belongs to a shard is up to the library. Its files and JSON keys call a shard a share.

use std::fmt;
use std::path::{Path, PathBuf};
use std::str::FromStr;

use anyhow::{Context, Error, Result, anyhow, bail, ensure};
use walkdir::WalkDir;

use crate::budget::Budget;
use crate::bulk;
use crate::files::is_same_file;
use crate::journal::{Format, Journal};
use crate::record::Record;

/// Shard `I` of `N`, counted from 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Shard {
    number: u16,
    count: u16,
}

impl Shard {
    /// The only shard of an undivided run.
    pub const WHOLE: Self = Self { number: 1, count: 1 };

    /// Which one it is, counted from 0.
    pub fn index(self) -> usize {
        usize::from(self.number - 1)
    }

    /// How many there are.
    pub fn count(self) -> usize {
        self.count.into()
    }
}

impl FromStr for Shard {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        const ADVICE: &str = "write I/N, such as 2/8";
        let (number, count) = text.split_once('/').context(ADVICE)?;
        let (Ok(number), Ok(count @ 1..)) = (number.trim().parse(), count.trim().parse()) else { bail!(ADVICE) };
        ensure!((1..=count).contains(&number), "shards are counted from 1/{count} to {count}/{count}");
        Ok(Self { number, count })
    }
}

impl fmt::Display for Shard {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.number, self.count)
    }
}

/// A run's place among the shards.
#[derive(Clone, Copy, Debug)]
pub struct Part<'a> {
    /// Which one it is.
    pub shard: Shard,
    /// The file that all shards are gathered into after each round.
    pub after: Option<&'a Path>,
}

impl<'a> Part<'a> {
    /// The file with all shards' earlier rounds, if there were any.
    pub fn last_round(&self) -> Option<&'a Path> {
        let path = self.after?;
        if !path.exists() {
            log::info!("{} does not exist yet, so this is the first round.", path.display());
            return None;
        }
        Some(path)
    }
}

/// What a library says of a run that a scheduler is to do in shards.
pub struct Divisible {
    /// The file that all measurements end up in.
    pub output: PathBuf,
    /// That of the shards' files.
    pub extension: &'static str,
    /// Whether a shard's file is known to hold no measurement.
    pub is_empty: fn(&Path) -> bool,
    /// How many shards there are.
    pub tasks: u16,
    /// That of the whole run.
    pub budget: Budget,
    /// Whether the tasks measure, as opposed to replaying.
    pub needs_gpu: bool,
    /// Whether a model passes from round to round. The gathered measurements always do.
    pub refits: bool,
}

/// The files of some shards.
#[derive(Clone, Debug)]
pub struct Files {
    /// In the order in which they are gathered.
    pub paths: Vec<PathBuf>,
    /// As the user gave them.
    named: Vec<PathBuf>,
}

impl Files {
    /// The named files, and those in the named folders that have this extension and are not the output.
    pub fn find(named: &[PathBuf], extension: &str, output: &Path) -> Result<Self> {
        let mut paths = Vec::new();
        for path in named {
            if !path.is_dir() {
                paths.push(path.clone());
                continue;
            }
            for entry in WalkDir::new(path).min_depth(1).max_depth(1).sort_by_file_name() {
                let file = entry?.into_path();
                let has_extension = file.extension().is_some_and(|own| own.eq_ignore_ascii_case(extension));
                if has_extension && !is_same_file(&file, output) {
                    paths.push(file);
                }
            }
        }
        Ok(Self { paths, named: named.into() })
    }

    /// The error for files without any record.
    pub fn hold_nothing(&self) -> Error {
        let names: Vec<String> = self.named.iter().map(|path| path.display().to_string()).collect();
        anyhow!("{}: no shard holds a measurement", names.join(", "))
    }
}

/// Each measurement once, where it first stands.
pub fn distinct<R: Record>(mut records: Vec<R>) -> Vec<R> {
    bulk::retain_distinct(&mut records, R::key);
    records
}

/// What a shard goes on from: the `gathered` records, and those of its `own` file that are not among them.
///
/// `objection` says what shows that a record belongs to another shard, in which case `own_file` is refused.
pub fn resume<R: Record>(
    gathered: Vec<R>,
    own: Vec<R>,
    own_file: &Path,
    objection: impl Fn(&R) -> Option<String>,
) -> Result<Vec<R>> {
    let mut records = distinct(gathered);
    let gathered_count = records.len();
    bulk::append(&mut records, own);
    let records = distinct(records);
    if let Some(objection) = records[gathered_count..].iter().find_map(objection) {
        bail!(
            "{}: {objection}. Give each shard its own file; \
             to divide a run anew, --gather it and name the result with --after",
            own_file.display()
        );
    }
    Ok(records)
}

/// The records of a file after gathering.
#[derive(Debug)]
pub struct Gathered<R> {
    /// Each once: those that the file had, and then the new ones.
    pub records: Vec<R>,
    /// How many of them were added now.
    pub new: usize,
}

/// Adds to `output` those of the shards' records that it lacks. Doing it again adds nothing.
pub fn gather<R: Record>(
    output: &Path,
    format: impl Format<Record = R> + 'static,
    of_shards: Vec<R>,
) -> Result<Gathered<R>> {
    let (mut journal, earlier) = Journal::open(output, format)?;
    let mut records = distinct(earlier);
    let earlier_count = records.len();
    bulk::append(&mut records, of_shards);
    let records = distinct(records);
    for piece in records[earlier_count..].chunks(bulk::AT_ONCE) {
        journal.append(piece)?;
    }
    journal.close()?;
    Ok(Gathered { new: records.len() - earlier_count, records })
}
