//! The gate for outputs: a file is checked before the work, and afterwards is either whole or as it was.

use std::fs::{self, File, Permissions};
use std::io::{self, BufWriter, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use tempfile::NamedTempFile;

/// What a new file gets before the umask is applied. A temporary one would be its owner's alone.
const USUAL_MODE: u32 = 0o666;

/// Devices and pipes cannot be replaced by renaming.
fn is_stream(path: &Path) -> bool {
    fs::metadata(path).is_ok_and(|found| !found.is_file() && !found.is_dir())
}

pub(crate) fn is_gzip_name(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("gz"))
}

/// Where a path leads, whether or not there is a file yet.
fn resolve(path: &Path) -> io::Result<PathBuf> {
    fs::canonicalize(path).or_else(|_| std::path::absolute(path))
}

fn cannot_write(path: &Path) -> String {
    format!("{}: cannot write it", path.display())
}

/// A temporary file that is to take the place of another.
pub(super) struct Replacement {
    temporary: NamedTempFile,
    target: PathBuf,
}

impl Replacement {
    pub fn of(path: &Path) -> Result<Self> {
        ensure!(!path.is_dir(), "it is a folder");
        let target = resolve(path)?;
        let folder = target.parent().context("it has no folder")?;
        ensure!(folder.is_dir(), "the folder {} does not exist", folder.display());
        let permissions = Permissions::from_mode(USUAL_MODE);
        let temporary = tempfile::Builder::new().prefix(".kernelseer").permissions(permissions).tempfile_in(folder)?;
        Ok(Self { temporary, target })
    }

    pub fn path(&self) -> &Path {
        self.temporary.path()
    }

    pub fn commit(self) -> Result<()> {
        let file = self.temporary.as_file();
        if let Ok(old) = fs::metadata(&self.target) {
            file.set_permissions(old.permissions())?;
        }
        file.sync_all()?;
        self.temporary.persist(self.target)?;
        Ok(())
    }
}

/// Refuses now, and not after a long computation, an output that cannot be written or that is one of the `others`.
pub fn check_output(output: &Path, others: impl IntoIterator<Item = impl AsRef<Path>>) -> Result<()> {
    let target = resolve(output).ok();
    let is_used = others.into_iter().any(|other| resolve(other.as_ref()).ok() == target);
    ensure!(!is_used, "{}: this command also uses the file for something else; name another output", output.display());
    if !is_stream(output) {
        Replacement::of(output).with_context(|| cannot_write(output))?;
    }
    Ok(())
}

/// Has `write` fill a temporary file, which then takes the place of `path`.
pub fn write_atomically(path: &Path, write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<()> {
    let fill = |file: &File| {
        let mut buffered = BufWriter::new(file);
        write(&mut buffered)?;
        buffered.flush()
    };
    let attempt = || -> Result<()> {
        if is_stream(path) {
            let stream = File::options().write(true).open(path)?;
            return Ok(fill(&stream)?);
        }
        let replacement = Replacement::of(path)?;
        fill(replacement.temporary.as_file())?;
        replacement.commit()
    };
    attempt().with_context(|| cannot_write(path))
}

/// The same for contents that are at hand.
pub fn write_whole(path: &Path, contents: impl AsRef<[u8]>) -> Result<()> {
    write_atomically(path, |out| out.write_all(contents.as_ref()))
}

/// As [`write_whole`], unless there is a file of that name, even one that another run makes meanwhile.
pub fn create_whole(path: &Path, contents: impl AsRef<[u8]>) -> Result<()> {
    let attempt = || -> Result<()> {
        let Replacement { mut temporary, target } = Replacement::of(path)?;
        temporary.write_all(contents.as_ref())?;
        match temporary.persist_noclobber(target) {
            Err(refusal) if refusal.error.kind() != io::ErrorKind::AlreadyExists => Err(refusal.error.into()),
            _ => Ok(()),
        }
    };
    attempt().with_context(|| cannot_write(path))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_input_is_no_output_even_through_a_link() {
        let folder = tempfile::tempdir().unwrap();
        let [input, link, other] = ["input", "link", "other"].map(|name| folder.path().join(name));
        fs::write(&input, "measurements").unwrap();
        std::os::unix::fs::symlink(&input, &link).unwrap();
        assert!(check_output(&link, [&input]).unwrap_err().to_string().contains("name another output"));
        check_output(&other, [&input]).unwrap();
    }

    #[test]
    fn creating_leaves_an_existing_file_alone() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("journal");
        create_whole(&path, "first").unwrap();
        create_whole(&path, "second").unwrap();
        assert_eq!(fs::read_to_string(&path).unwrap(), "first");
    }

    #[test]
    fn a_write_that_fails_leaves_the_old_file_and_nothing_else() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("table");
        write_whole(&path, "old").unwrap();
        let half = |out: &mut dyn Write| out.write_all(b"ne").and(Err(io::Error::other("the disk is full")));
        assert!(write_atomically(&path, half).is_err());
        assert_eq!(fs::read_to_string(&path).unwrap(), "old");
        assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 1);
    }
}
