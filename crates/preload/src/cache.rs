//! The folder with the unpacked library and the compiled kernels.
//!
//! Any number of ranks share it without a lock, also on a network file system. A file's name follows from what it is
//! made of, it appears whole or not at all, and it is checked whenever it is used.

use std::env;
use std::fs::{self, DirBuilder};
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use kernelseer_core::files::{ModelFormat, create_whole};
use kernelseer_cuda::Image;
use kernelseer_dbcsr::kernel::Config;
use rustix::fs::{Mode, StatVfsMountFlags, statvfs};
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

const LIBRARY: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/libkernelseer.so"));
/// A kernel's file is laid out as a model's is, with a version and a checksum.
const FORMAT: ModelFormat = ModelFormat { library: "compiled-kernel", version: 1 };

/// 128 bits that identify these bytes, in hexadecimal.
pub fn digest(bytes: impl AsRef<[u8]>) -> String {
    format!("{:.32x}", Sha256::digest(bytes))
}

/// That of the library's file.
pub fn library_name() -> String {
    format!("libkernelseer-{}.so", digest(LIBRARY))
}

/// As the XDG specification has it.
pub fn default_folder() -> Result<PathBuf> {
    let stated = env::var_os("XDG_CACHE_HOME").map(PathBuf::from).filter(|folder| folder.is_absolute());
    let caches = stated.or_else(|| Some(env::home_dir()?.join(".cache"))).context("there is no home folder")?;
    Ok(caches.join("kernelseer"))
}

/// Compiled code.
#[derive(Serialize, Deserialize)]
pub struct Entry {
    /// That of a specialised kernel.
    pub config: Option<Config>,
    pub image: Image,
}

pub struct Cache {
    pub folder: PathBuf,
}

impl Cache {
    /// Makes the folder if need be. What it holds is run, so it has to be the user's alone.
    pub fn open(folder: &Path) -> Result<Self> {
        let attempt = || -> Result<()> {
            DirBuilder::new().recursive(true).mode(Mode::RWXU.bits()).create(folder)?;
            let metadata = fs::metadata(folder)?;
            ensure!(metadata.uid() == rustix::process::geteuid().as_raw(), "it belongs to another user");
            let is_shared = Mode::from_raw_mode(metadata.mode()).intersects(Mode::WGRP | Mode::WOTH);
            ensure!(!is_shared, "other users can write to it, which `chmod go-w` ends");
            Ok(())
        };
        attempt().with_context(|| folder.display().to_string())?;
        Ok(Self { folder: folder.into() })
    }

    /// Returns the path of the library, which then is there as it was built.
    pub fn unpack_library(&self) -> Result<PathBuf> {
        let folder = self.folder.display();
        ensure!(
            !folder.to_string().contains([' ', ':']),
            "{folder}: LD_PRELOAD cannot name a path with a blank or a colon"
        );
        let is_noexec = statvfs(&self.folder)?.f_flag.contains(StatVfsMountFlags::NOEXEC);
        ensure!(!is_noexec, "{folder}: its file system is mounted noexec");

        let path = self.folder.join(library_name());
        match fs::read(&path) {
            Ok(bytes) if bytes == LIBRARY => return Ok(path),
            // Another rank may be quicker.
            Ok(_) => _ = fs::remove_file(&path),
            Err(_) => {}
        }
        create_whole(&path, LIBRARY)?;
        ensure!(fs::read(&path).is_ok_and(|bytes| bytes == LIBRARY), "{}: it is damaged", path.display());
        Ok(path)
    }

    fn path_of(&self, recipe: &str) -> PathBuf {
        self.folder.join(format!("{}.kernel", digest(recipe)))
    }

    /// `recipe` is all that the entry depends on. A damaged one is removed.
    pub fn find(&self, recipe: &str) -> Option<Entry> {
        let path = self.path_of(recipe);
        let decoded: Result<(String, Entry)> = FORMAT.decode(&fs::read(&path).ok()?);
        let found = decoded.ok().filter(|(own_recipe, _)| own_recipe == recipe);
        if found.is_none() {
            let _ = fs::remove_file(path);
        }
        found.map(|(_, entry)| entry)
    }

    /// Leaves one that another rank has stored meanwhile.
    pub fn store(&self, recipe: &str, entry: &Entry) -> Result<()> {
        create_whole(&self.path_of(recipe), FORMAT.encode(&recipe, entry)?)
    }
}
