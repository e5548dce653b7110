//! A user's CUDA source, and what identifies it.

mod outline;
mod tokens;

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
pub use outline::{Definition, Outline};
use sha2::{Digest, Sha256};
use tokens::{Part, normalised, tokens};

/// Far more than NVRTC compiles within its time limit.
const MAX_SOURCE_BYTES: u64 = 16 << 20;
/// How the files of a folder end that may hold kernels.
const EXTENSIONS: [&str; 8] = ["cu", "cuh", "h", "hh", "hpp", "hxx", "cpp", "inl"];

/// One file of source.
#[derive(Clone, Debug)]
pub struct SourceFile {
    /// As the user, or an `#include` line, leads to it.
    pub path: PathBuf,
    /// Without a byte-order mark.
    pub text: String,
}

impl SourceFile {
    /// The files of source in a folder, by name, without those of its subfolders and hidden ones.
    pub fn all_in(folder: &Path) -> Result<Vec<Self>> {
        let cannot_read = || format!("{}: cannot read it", folder.display());
        let mut files = Vec::new();
        for entry in fs::read_dir(folder).with_context(cannot_read)? {
            let entry = entry.with_context(cannot_read)?;
            let path = entry.path();
            let is_hidden = entry.file_name().as_encoded_bytes().starts_with(b".");
            let ending = path.extension().unwrap_or_default();
            if !is_hidden && EXTENSIONS.iter().any(|known| ending.eq_ignore_ascii_case(known)) && path.is_file() {
                files.push(Self { text: read_text(&path)?, path });
            }
        }
        files.sort_by(|a, b| a.path.cmp(&b.path));
        Ok(files)
    }

    /// Its kernels, and the macros that it tests.
    pub fn outline(&self) -> Outline {
        Outline::of(&self.text)
    }

    /// Whether it has one of these words outside its comments.
    pub fn mentions(&self, words: &[String]) -> bool {
        let mut code = tokens(&self.text).into_iter().filter(|token| token.part != Part::Comment);
        code.any(|token| words.iter().any(|word| word == token.text))
    }
}

/// Eleven hexadecimal digits that identify these pieces of C++, whatever their order, blanks and line ends.
pub fn fingerprint<'a>(pieces: impl IntoIterator<Item = &'a str>) -> String {
    let digests: BTreeSet<_> = pieces.into_iter().map(|piece| Sha256::digest(normalised(piece))).collect();
    let mut hash = Sha256::new();
    for digest in digests {
        hash.update(digest);
    }
    format!("{:.11x}", hash.finalize())
}

/// Files of source, as one program.
#[derive(Clone, Debug)]
pub struct Source {
    /// What is compiled.
    pub text: String,
    /// The options with which the compiler finds its headers.
    pub include_options: Vec<String>,
    /// Of its lines and its headers' in their order, and whatever else its maker says that a result depends on.
    pub hash: String,
    /// The files that were read, with the headers that they include.
    pub files: Vec<SourceFile>,
}

impl Source {
    /// Source that is part of the program.
    pub fn embedded(text: &str) -> Self {
        let hash = short(Sha256::new_with_prefix(text));
        Self { text: text.into(), include_options: Vec::new(), hash, files: Vec::new() }
    }

    /// `files` one after another, with headers in their own folders and in `folders`. `recipe` goes into the hash.
    pub fn read(files: &[PathBuf], folders: &[PathBuf], recipe: &str) -> Result<Self> {
        for folder in folders {
            ensure!(folder.is_dir(), "{}: --include needs a folder", folder.display());
        }
        let mut folders = folders.to_vec();
        let mut text = String::new();
        for file in files {
            // Rust's escapes for quotes, backslashes and line ends are also C's.
            text += &format!("#line 1 {:?}\n{}\n", file.to_string_lossy(), read_text(file)?);
            if let Some(own) = std::path::absolute(file)?.parent()
                && !folders.iter().any(|folder| folder == own)
            {
                folders.push(own.into());
            }
        }
        let hash = Sha256::new_with_prefix(recipe);
        let mut hasher = Hasher { hash, folders: &folders, seen: BTreeSet::new(), files: Vec::new() };
        for file in files {
            hasher.add(file)?;
        }
        let include_options = folders.iter().map(|folder| format!("--include-path={}", folder.display())).collect();
        Ok(Self { text, include_options, hash: short(hasher.hash), files: hasher.files })
    }

    /// Whether one of its files has all of these passages.
    pub fn has_file_with(&self, passages: &[&str]) -> bool {
        self.files.iter().any(|file| passages.iter().all(|passage| file.text.contains(passage)))
    }
}

fn short(hash: Sha256) -> String {
    // The letter keeps spreadsheets from taking a hash of digits for a number.
    format!("h{:.11x}", hash.finalize())
}

fn read_text(file: &Path) -> Result<String> {
    let name = file.display();
    let cannot_read = || format!("{name}: cannot read it");
    let size = fs::metadata(file).with_context(cannot_read)?.len();
    ensure!(size <= MAX_SOURCE_BYTES, "{name}: larger than the limit of {} MiB", MAX_SOURCE_BYTES >> 20);
    let bytes = fs::read(file).with_context(cannot_read)?;
    let text = String::from_utf8_lossy(&bytes).trim_start_matches('\u{feff}').to_owned();
    ensure!(!text.contains('\0'), "{name}: this is not CUDA source in UTF-8");
    Ok(text)
}

/// The header that a line includes, if it does.
fn included_by(line: &str) -> Option<&str> {
    let directive = line.trim_start().strip_prefix('#')?;
    let operand = directive.trim_start().strip_prefix("include")?;
    operand.split(['"', '<', '>']).nth(1)
}

/// Hashes files, and the files that their `#include` lines lead to, each once.
struct Hasher<'a> {
    hash: Sha256,
    folders: &'a [PathBuf],
    seen: BTreeSet<PathBuf>,
    files: Vec<SourceFile>,
}

impl Hasher<'_> {
    fn add(&mut self, file: &Path) -> Result<()> {
        if !self.seen.insert(fs::canonicalize(file)?) {
            return Ok(());
        }
        let text = read_text(file)?;
        self.files.push(SourceFile { path: file.into(), text: text.clone() });
        for line in text.lines() {
            self.hash.update(line);
            self.hash.update("\n");
            if let Some(header) = included_by(line).and_then(|name| self.find(name, file)) {
                self.add(&header)?;
            }
        }
        Ok(())
    }

    fn find(&self, header: &str, includer: &Path) -> Option<PathBuf> {
        let folders = includer.parent().into_iter().chain(self.folders.iter().map(PathBuf::as_path));
        folders.map(|folder| folder.join(header)).find(|path| path.is_file())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_hash_follows_headers_but_not_the_folder() {
        let hash = |header: &str| {
            let folder = tempfile::tempdir().unwrap();
            fs::write(folder.path().join("k.cu"), "# include \"k.h\"").unwrap();
            fs::write(folder.path().join("k.h"), format!("#include \"k.h\"\n{header}")).unwrap();
            Source::read(&[folder.path().join("k.cu")], &[], "f").unwrap().hash
        };
        assert_eq!(hash("int a;"), hash("int a;"));
        assert_ne!(hash("int a;"), hash("int b;"));
    }

    #[test]
    fn a_fingerprint_follows_neither_order_nor_blanks() {
        assert_eq!(fingerprint(["int a;", "f<1, 2>"]), fingerprint(["f<1,2>", "int  a ;\r\n"]));
        assert_ne!(fingerprint(["int a;", "f<1, 2>"]), fingerprint(["int a;", "f<2, 1>"]));
    }
}
