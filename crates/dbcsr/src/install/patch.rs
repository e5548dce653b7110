//! A new table as a unified diff of DBCSR's source tree.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use kernelseer_core::files::{Holdings, check_output, file_name, read_whole, write_output};
use serde::Serialize;
use similar::TextDiff;

use super::cost::ORDINARY_TABLE;
use super::generator::with_plain_rows;
use super::tree::{GENERATOR, LIBRARY_FOLDER, TABLES_FOLDER, generator_beside, place_of_table};
use crate::formats::Table;
use crate::gpu::ensure_launchable;
use crate::kernel::Device;

/// What the user asks for.
#[derive(Clone, Debug)]
pub struct PatchOptions {
    /// The patch to write.
    pub path: PathBuf,
    /// DBCSR's own table, which the patch turns into the new one.
    pub base: PathBuf,
}

impl PatchOptions {
    /// The base is the merged table unless another is named.
    pub fn of(path: Option<&Path>, base: Option<&Path>, merge: Option<&Path>) -> Result<Option<Self>> {
        let Some(path) = path else { return Ok(None) };
        let base = base.or(merge).with_context(|| {
            format!(
                "--patch needs the table that it changes: name DBCSR's, in {LIBRARY_FOLDER}/{TABLES_FOLDER}, with \
                 --merge to keep its tuned entries, or else with --patch-base"
            )
        })?;
        Ok(Some(Self { path: path.into(), base: base.into() }))
    }

    /// Refuses a patch that cannot be written, or that is a file which it changes or one of the `others`.
    pub fn check_output<'a>(&self, others: impl IntoIterator<Item = &'a Path>) -> Result<()> {
        let others = others.into_iter().map(PathBuf::from);
        check_output(&self.path, others.chain([self.base.clone()]).chain(self.generator()))
    }

    /// That of the tree in which the base lies, if it does.
    fn generator(&self) -> Option<PathBuf> {
        generator_beside(&fs::canonicalize(&self.base).ok()?)
    }

    /// The base's name in DBCSR's tree. A copy may have any, and then stands for the device's table.
    fn table_name(&self, device: &Device) -> String {
        let name = file_name(&fs::canonicalize(&self.base).unwrap_or_else(|_| self.base.clone()));
        let card = name.strip_prefix("parameters_").and_then(|rest| rest.strip_suffix(".json"));
        let is_dbcsrs = card.is_some_and(|card| device.is_served_by(card) || self.generator().is_some());
        if is_dbcsrs { name } else { device.dbcsr_file() }
    }
}

/// A file of DBCSR's tree, as it is before the patch.
struct Original {
    /// From the tree's root.
    place: String,
    text: String,
}

impl Original {
    /// Nothing is unpacked or decoded, since `patch` compares bytes.
    fn read(path: &Path, place: String) -> Result<Self> {
        let name = path.display();
        let bytes = fs::read(path).with_context(|| format!("{name}: cannot read it"))?;
        let text = String::from_utf8(bytes).ok().with_context(|| {
            format!("{name}: it is compressed or not UTF-8, and a patch needs the file as DBCSR's tree has it")
        })?;
        ensure!(!text.ends_with('\r'), "{name}: its lines end in a carriage return alone, which `patch` cannot follow");
        Ok(Self { place, text })
    }

    /// It has no `diff --git` line. With one, `git apply` skips the file where the tree lies inside another
    /// repository, as it does in CP2K's toolchain.
    fn diff(&self, new: &str) -> String {
        // To `patch`, only a line feed ends a line.
        let [old, new] = [self.text.as_str(), new].map(|text| text.split_inclusive('\n').collect::<Vec<_>>());
        let diff = TextDiff::configure().newline_terminated(true).diff_slices(&old, &new);
        diff.unified_diff().header(&format!("a/{}", self.place), &format!("b/{}", self.place)).to_string()
    }
}

/// A patch that only lacks its new table.
pub(super) struct Patch {
    options: PatchOptions,
    table: Original,
    generator: Option<Original>,
}

impl Patch {
    pub fn open(options: &PatchOptions, device: &Device) -> Result<Self> {
        Table::read(&options.base)?;
        let name = options.table_name(device);
        ensure_launchable(Path::new(&name), device)?;
        let table = Original::read(&options.base, place_of_table(&name))?;
        let read_generator = |path: PathBuf| Original::read(&path, format!("{LIBRARY_FOLDER}/{GENERATOR}"));
        let generator = options.generator().map(read_generator).transpose()?;
        Ok(Self { options: options.clone(), table, generator })
    }

    pub fn write(&self, table: &Table) -> Result<WrittenPatch> {
        let mut new_table = Vec::new();
        table.write(&mut new_table)?;
        let mut changes = vec![(&self.table, String::from_utf8(new_table)?)];
        if table.entries.len() > ORDINARY_TABLE
            && let Some(generator) = &self.generator
        {
            changes.extend(with_plain_rows(&generator.text).map(|new| (generator, new)));
        }
        changes.retain(|(original, new)| original.text != *new);

        let PatchOptions { path, base } = self.options.clone();
        let text: String = changes.iter().map(|(original, new)| original.diff(new)).collect();
        write_output(&path, holdings, |out| out.write_all(text.as_bytes()))?;
        let files = changes.iter().map(|(original, _)| original.place.clone()).collect();
        Ok(WrittenPatch { path, base, files })
    }
}

/// The inventory of a patch: the autotuned entries that it adds. One that changes other files is somebody's own work.
fn holdings(path: &Path) -> Result<Holdings> {
    let text = read_whole(path)?;
    let header = format!("--- a/{LIBRARY_FOLDER}/");
    let is_ours =
        |line: &str| line.strip_prefix(&header).is_some_and(|file| file == GENERATOR || file.ends_with(".json"));
    let mut headers = text.lines().filter(|line| line.starts_with("--- "));
    ensure!(text.starts_with(&header) && headers.all(is_ours), "it is another kind of file");
    let added = text.lines().filter_map(|line| line.strip_prefix('+'));
    Ok(added.filter(|line| line.contains("\"perf\"")).map(|line| line.trim_end_matches(',')).collect())
}

/// A patch that was written.
#[derive(Debug, Serialize)]
pub struct WrittenPatch {
    #[serde(skip)]
    path: PathBuf,
    #[serde(skip)]
    base: PathBuf,
    /// Those that it changes, from the root of DBCSR's tree.
    files: Vec<String>,
}

impl WrittenPatch {
    pub(super) fn has_generator(&self) -> bool {
        self.files.iter().any(|file| file.ends_with(GENERATOR))
    }

    /// As the user reads it.
    pub(crate) fn lines(&self) -> Vec<String> {
        let (path, base) = (self.path.display(), self.base.display());
        if self.files.is_empty() {
            return vec![format!("Wrote {path}, which is empty: the new table is the same as {base}.")];
        }
        let mut lines = vec![format!("Wrote {path}, which changes {}.", self.files.join(" and "))];
        if self.has_generator() {
            lines.push("With the change to the generator, even the full table compiles in seconds.".into());
        }
        lines.push(format!(
            "Apply it with `patch -p1` in a source tree of DBCSR whose table is the same as {base} was."
        ));
        lines
    }
}
