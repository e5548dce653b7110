//! Writing a file so that it is either whole or as it was.

use std::fs::{
    File, Permissions, {self},
};
use std::io::{
    BufWriter, Write, {self},
};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use tempfile::NamedTempFile;

/// Devices and pipes cannot be replaced by renaming.
fn is_stream(path: &Path) -> bool {
    fs::metadata(path).is_ok_and(|found| !found.is_file() && !found.is_dir())
}

/// A temporary file beside the one that `path` leads to, and that file's path.
fn temporary_for(path: &Path) -> Result<(NamedTempFile, PathBuf)> {
    ensure!(!path.is_dir(), "it is a folder");
    let target = fs::canonicalize(path).or_else(|_| std::path::absolute(path))?;
    let folder = target.parent().context("it has no folder")?;
    ensure!(folder.is_dir(), "the folder {} does not exist", folder.display());
    let file = tempfile::Builder::new()
        .prefix(".kernelseer")
        .permissions(Permissions::from_mode(0o666))
        .tempfile_in(folder)?;
    Ok((file, target))
}

/// Fails now if writing `path` after a long computation would.
pub fn check_writable(path: &Path) -> Result<()> {
    if !is_stream(path) {
        temporary_for(path).with_context(|| format!("{}: cannot write it", path.display()))?;
    }
    Ok(())
}

/// Has `write` fill a temporary file, which then takes the place of `path`.
pub fn write_atomically(path: &Path, write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<()> {
    let fill = |file: &File| {
        let mut buffered = BufWriter::new(file);
        write(&mut buffered).and_then(|()| buffered.flush())
    };
    let attempt = || -> Result<()> {
        if is_stream(path) {
            return Ok(fill(&File::options().write(true).open(path)?)?);
        }
        let (file, target) = temporary_for(path)?;
        fill(file.as_file())?;
        if let Ok(old) = fs::metadata(&target) {
            file.as_file().set_permissions(old.permissions())?;
        }
        file.as_file().sync_all()?;
        file.persist(target)?;
        Ok(())
    };
    attempt().with_context(|| format!("{}: cannot write it", path.display()))
}

/// The same for contents that are at hand.
pub fn write_whole(path: &Path, contents: impl AsRef<[u8]>) -> Result<()> {
    write_atomically(path, |out| out.write_all(contents.as_ref()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_failed_write_leaves_the_old_file_and_nothing_else() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("table");
        fs::write(&path, "old").unwrap();
        let failing = |out: &mut dyn Write| out.write_all(&[b'x'; 100_000]).and(Err(io::Error::other("disk full")));
        assert!(format!("{:#}", write_atomically(&path, failing).unwrap_err()).ends_with("cannot write it: disk full"));
        assert_eq!(fs::read_to_string(&path).unwrap(), "old");
        assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 1);
    }

    #[test]
    fn a_link_and_the_permissions_survive() {
        let folder = tempfile::tempdir().unwrap();
        let (file, link) = (folder.path().join("file"), folder.path().join("link"));
        fs::write(&file, "old").unwrap();
        fs::set_permissions(&file, Permissions::from_mode(0o640)).unwrap();
        std::os::unix::fs::symlink(&file, &link).unwrap();
        write_atomically(&link, |out| out.write_all(b"new")).unwrap();
        assert!(link.is_symlink());
        assert_eq!(fs::read_to_string(&file).unwrap(), "new");
        assert_eq!(fs::metadata(&file).unwrap().permissions().mode() & 0o777, 0o640);
    }
}
