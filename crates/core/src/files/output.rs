//! The gate for outputs. A file is checked before the work. Afterwards it is either whole or as it was, and no
//! measurement or autotuned entry that it held is gone.

use std::fs::{self, File, TryLockError};
use std::io::{self, BufWriter, Write};
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use flate2::Compression;
use flate2::write::GzEncoder;
use sha2::{Digest, Sha256};

use super::backup;
use super::holdings::Holdings;
use super::name::is_gzip_name;
use super::place::{is_device, is_same_file, is_stream, open_stream};
use super::replacement::Replacement;
use crate::cancel::checkpoint;
use crate::terminal::silently;

pub(super) const IN_USE: &str = "another run is writing this file";

fn cannot_write(path: &Path) -> String {
    format!("{}: cannot write it", path.display())
}

/// Renaming would replace such a file, and root may even write to it. Its owner has said not to.
pub(super) fn refuse_read_only(path: &Path) -> Result<()> {
    let is_read_only = fs::metadata(path).is_ok_and(|found| found.permissions().readonly());
    ensure!(!is_read_only, "{}: the file is read-only; name another output", path.display());
    Ok(())
}

/// The file that is there, if any, provided that it may be replaced. No run can take it while it is open.
fn claim(path: &Path) -> Result<Option<File>> {
    if !path.is_file() {
        return Ok(None);
    }
    refuse_read_only(path)?;
    let file = File::options().read(true).write(true).open(path).with_context(|| cannot_write(path))?;
    // Any other error is from a file system without locks, on which no run can have it.
    if let Err(TryLockError::WouldBlock) = file.try_lock_shared() {
        bail!("{}: {IN_USE}", path.display());
    }
    Ok(Some(file))
}

/// Refuses now, and not after a long computation, an output that cannot be written, that is read-only, that a
/// running `tune` has, or that is one of the `others`: the command's inputs and other outputs.
pub fn check_output(output: &Path, others: impl IntoIterator<Item = impl AsRef<Path>>) -> Result<()> {
    if is_device(output) {
        return Ok(());
    }
    let is_used = others.into_iter().any(|other| is_same_file(output, other.as_ref()));
    ensure!(!is_used, "{}: this command also uses the file for something else; name another output", output.display());
    if !is_stream(output) {
        Replacement::of(output).with_context(|| cannot_write(output))?;
        claim(output)?;
    }
    Ok(())
}

/// Has `write` fill a `file`, gzipped if the `name` asks for that.
fn fill(file: &File, name: &Path, write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> io::Result<()> {
    let buffered = |out: &mut dyn Write| {
        let mut out = BufWriter::new(out);
        write(&mut out)?;
        out.flush()
    };
    if is_gzip_name(name) {
        let mut packed = GzEncoder::new(file, Compression::default());
        buffered(&mut packed)?;
        packed.try_finish()
    } else {
        buffered(&mut &*file)
    }
}

fn have_same_bytes(first: &Path, second: &Path) -> io::Result<bool> {
    let digest = |path: &Path| -> io::Result<_> {
        let mut digest = Sha256::new();
        io::copy(&mut File::open(path)?, &mut digest)?;
        Ok(digest.finalize())
    };
    Ok(first.metadata()?.len() == second.metadata()?.len() && digest(first)? == digest(second)?)
}

/// Why the `old` file has to be kept, if it has to. One that the inventory does not know may hold anything.
fn reason_to_keep(old: &Path, new: &Path, inventory: impl Fn(&Path) -> Result<Holdings>) -> Result<Option<String>> {
    if old.metadata()?.len() == 0 || have_same_bytes(old, new)? {
        return Ok(None);
    }
    let Ok(held) = silently(|| inventory(old)) else {
        return Ok(Some("it may hold what cannot be made again".into()));
    };
    if held.is_empty() {
        return Ok(None);
    }
    let lost = held.missing_from(&silently(|| inventory(new)).unwrap_or_default());
    Ok((lost > 0).then(|| format!("the new one lacks {lost} of its measurements or tuned entries")))
}

/// Has `write` fill a temporary file, which then takes the place of `path`. A name that ends in `.gz` is gzipped,
/// and a stream is written to.
///
/// The old file is kept as a numbered backup, with a note, unless the `inventory` of the output's kind of file shows
/// that the new one has all of its [`Holdings`].
pub fn write_output(
    path: &Path,
    inventory: impl Fn(&Path) -> Result<Holdings>,
    write: impl FnOnce(&mut dyn Write) -> io::Result<()>,
) -> Result<()> {
    if is_stream(path) {
        let written = open_stream(path).and_then(|stream| fill(&stream, path, write));
        return written.with_context(|| cannot_write(path));
    }
    let attempt = || -> Result<Replacement> {
        let replacement = Replacement::of(path)?;
        fill(replacement.file(), path, write)?;
        replacement.finish()?;
        Ok(replacement)
    };
    let replacement = attempt().with_context(|| cannot_write(path))?;

    checkpoint();
    let old = claim(path)?;
    if old.is_some() {
        let name = path.display();
        let no_backup = || format!("{name}: cannot keep a backup of it, so it stays as it is");
        if let Some(reason) = reason_to_keep(path, replacement.path(), inventory).with_context(no_backup)? {
            let kept = backup::keep(replacement.target()).with_context(no_backup)?;
            let kept = if path.is_symlink() { kept } else { path.with_file_name(kept.file_name().unwrap_or_default()) };
            log::info!("{name}: the old file is kept as the backup {}, since {reason}.", kept.display());
        }
    }
    replacement.commit().with_context(|| cannot_write(path))
}

/// Writes a model. One that was there can be trained again, and needs no backup.
pub fn write_model(path: &Path, model: &[u8]) -> Result<()> {
    write_output(path, Holdings::none_if(super::model::is_model), |out| out.write_all(model))
}

/// Writes a file whole, unless there is one of that name, even one that another run makes meanwhile.
pub fn create_whole(path: &Path, contents: impl AsRef<[u8]>) -> Result<()> {
    let attempt = || -> Result<()> {
        let replacement = Replacement::of(path)?;
        replacement.file().write_all(contents.as_ref())?;
        // On a network file system, other nodes see the contents only after this.
        replacement.finish()?;
        let target = replacement.target().to_owned();
        replacement.commit_as_new([target])?;
        Ok(())
    };
    attempt().with_context(|| cannot_write(path))
}

#[cfg(test)]
mod tests {
    use std::fs::Permissions;
    use std::os::unix::fs::PermissionsExt;

    use super::super::{LockedFile, read_whole};
    use super::*;

    /// Of a file of numbers, among which the odd ones count as measured.
    fn odd_numbers(path: &Path) -> Result<Holdings> {
        let numbers: Result<Vec<u32>, _> = read_whole(path)?.split(' ').map(str::parse).collect();
        Ok(numbers?.into_iter().filter(|number| number % 2 == 1).collect())
    }

    fn write(path: &Path, text: &str) -> Result<()> {
        write_output(path, odd_numbers, |out| out.write_all(text.as_bytes()))
    }

    #[test]
    fn a_backup_is_kept_exactly_when_something_may_be_lost() {
        let folder = tempfile::tempdir().unwrap();
        for name in ["table", "table.json.gz"] {
            let path = folder.path().join(name);
            for text in ["2", "4 1", "3 1", "3", "notes", "notes", "5"] {
                write(&path, text).unwrap();
                assert_eq!(read_whole(&path).unwrap(), text);
            }
            let backup = |number| read_whole(&folder.path().join(format!("{name}.~{number}~"))).unwrap();
            assert_eq!([1, 2, 3].map(backup), ["3 1", "3", "notes"]);
        }
        assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 8);
        assert!(fs::read(folder.path().join("table.json.gz")).unwrap().starts_with(&[0x1f, 0x8b]));
    }

    #[test]
    fn the_newest_backup_has_the_highest_number() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("table");
        fs::write(folder.path().join("table.~9~"), "earlier").unwrap();
        fs::write(&path, "1").unwrap();
        write(&path, "2").unwrap();
        assert_eq!(fs::read_to_string(folder.path().join("table.~10~")).unwrap(), "1");
    }

    #[test]
    fn a_locked_or_read_only_file_is_refused_before_the_work_and_after_it() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("run");
        let assert_refused = |cause: &str| {
            assert!(check_output(&path, [""; 0]).unwrap_err().to_string().contains(cause));
            assert!(write(&path, "2").unwrap_err().to_string().contains(cause));
            assert!(LockedFile::open(&path, "csv").unwrap_err().to_string().contains(cause));
        };
        let running = LockedFile::open(&path, "csv").unwrap();
        assert_refused(IN_USE);
        drop(running);
        fs::set_permissions(&path, Permissions::from_mode(0o444)).unwrap();
        assert_refused("read-only");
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
        write(&path, "old").unwrap();
        let half = |out: &mut dyn Write| out.write_all(b"ne").and(Err(io::Error::other("the disk is full")));
        assert!(write_output(&path, odd_numbers, half).is_err());
        assert_eq!(fs::read_to_string(&path).unwrap(), "old");
        assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 1);
    }
}
