//! Telling the library's files from others, by their names and how they begin.

use std::path::Path;

use kernelseer_core::files::start_of;
use walkdir::WalkDir;

use crate::space::Precision;

/// From the root of the library's sources to a table, and one more.
const MAX_DEPTH: usize = 6;
/// Recognising a folder must not walk a whole disk.
const MAX_ENTRIES_TO_RECOGNISE: usize = 2000;
/// The first key of every tuner file.
const TUNER_KEY: &str = "\"kernel_family\"";

fn begins_with_any(path: &Path, words: &[&str]) -> bool {
    let Ok(start) = start_of(path) else { return false };
    let start = String::from_utf8_lossy(&start);
    words.iter().any(|word| start.contains(word))
}

/// Whether a file in a folder is meant as a table or a tuner file, even if it is damaged.
pub(super) fn is_meant(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
    if name.starts_with('.') {
        return false;
    }
    match name.trim_end_matches(".gz").rsplit_once('.') {
        Some((stem, "hpp")) => Precision::all().any(|precision| stem.ends_with(&format!("_{precision}"))),
        Some((stem, "json")) => stem.starts_with("clblast_") || begins_with_any(path, &[TUNER_KEY]),
        _ => false,
    }
}

/// What a folder holds at any usual depth, in the order of the names.
pub(super) fn walk(folder: &Path) -> walkdir::IntoIter {
    WalkDir::new(folder).follow_links(true).max_depth(MAX_DEPTH).sort_by_file_name().into_iter()
}

/// Whether this is a header or a tuner file, or a folder with one.
pub(crate) fn has_library_files(path: &Path) -> bool {
    if path.is_dir() {
        return walk(path).take(MAX_ENTRIES_TO_RECOGNISE).flatten().any(|entry| is_meant(entry.path()));
    }
    is_meant(path) || begins_with_any(path, &["namespace clblast", "const DatabaseEntry", TUNER_KEY])
}
