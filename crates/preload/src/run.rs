//! `run`: starts a program with the library preloaded.

use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use anyhow::{Context, Result};
use kernelseer_core::files::check_output;
use kernelseer_dbcsr::model::Model;
use tempfile::TempDir;

use crate::cache::{Cache, default_folder, library_name};
use crate::child::{Ending, supervise};
use crate::prospect::Program;
use crate::protocol::VARIABLE;
use crate::rank::rank;
use crate::settings::{Options, Settings};
use crate::summary::NEVER_CALLED;
use crate::{recording, summary};

/// The library in its place.
struct Unpacked {
    cache: Cache,
    library: PathBuf,
}

impl Unpacked {
    fn into(folder: &Path) -> Result<Self> {
        let cache = Cache::open(folder)?;
        Ok(Self { library: cache.unpack_library()?, cache })
    }

    /// A cache that cannot be used must not cost the job its place in the queue.
    fn anywhere(options: &Options, scratch: &TempDir) -> Result<Self> {
        let usual = options.cache.clone().map_or_else(default_folder, Ok).and_then(|folder| Self::into(&folder));
        usual.or_else(|error| {
            if rank() == 0 {
                log::warn!("kernelseer has no cache, so each run compiles anew; --cache names another. {error:#}");
            }
            Self::into(&scratch.path().join("cache"))
        })
    }
}

/// Refuses now what would fail when the run is over.
fn check_files(options: &Options) -> Result<()> {
    if let Some(model) = &options.model {
        Model::read(model)?;
    }
    let summary = options.summary.as_ref().map(|folder| (folder, summary::file_in(folder, rank())));
    let recording = options.record.as_ref().map(|folder| (folder, recording::file_in(folder)));
    for (folder, file) in summary.into_iter().chain(recording.filter(|_| rank() == 0)) {
        fs::create_dir_all(folder).with_context(|| format!("cannot make the folder {}", folder.display()))?;
        check_output(&file, &options.model)?;
    }
    Ok(())
}

/// Ours comes last, so that a profiler or a sanitizer that the user preloads keeps its place.
fn preloaded_with(library: &Path) -> OsString {
    let mut libraries = env::var_os("LD_PRELOAD").unwrap_or_default();
    if !libraries.is_empty() {
        libraries.push(":");
    }
    libraries.push(library);
    libraries
}

fn warn_that_nothing_called(program: &OsStr) {
    let finding = Program::examine(program).map_or_else(|error| format!("{error:#}"), |program| program.finding);
    log::warn!(
        "{NEVER_CALLED}: no process on this node had a DBCSR that it can reach. {finding}. If that only starts the \
         real program, ask `kernelseer doctor PROGRAM` about that one, and put `run` last: srun kernelseer run -- PROGRAM"
    );
}

/// What has to last as long as the program runs.
struct Preparation {
    sign_of_life: PathBuf,
    _scratch: TempDir,
}

/// Has the command preload the library.
fn prepare(command: &mut Command, options: Options) -> Result<Preparation> {
    let scratch = tempfile::Builder::new().prefix("kernelseer-").tempdir().context("cannot make a temporary folder")?;
    let Unpacked { cache, library } = Unpacked::anywhere(&options, &scratch)?;
    let sign_of_life = scratch.path().join("helper");
    let settings = Settings { options, cache: cache.folder, sign_of_life, library: library_name() };
    command.env(VARIABLE, settings.to_variable()?).env("LD_PRELOAD", preloaded_with(&library));
    Ok(Preparation { sign_of_life: settings.sign_of_life, _scratch: scratch })
}

/// Runs the program to its end, without the library if that cannot be had.
pub fn run(program: &OsStr, arguments: &[OsString], options: Options) -> Result<Ending> {
    let options = options.with_absolute_paths()?;
    check_files(&options)?;
    let mut command = Command::new(program);
    command.args(arguments);
    let preparation = prepare(&mut command, options);
    if let Err(error) = &preparation {
        log::warn!("kernelseer, rank {}: the program runs WITHOUT KERNELSEER: {error:#}", rank());
    }
    let ending = supervise(command)?;
    let has_found_nothing = preparation.is_ok_and(|preparation| !preparation.sign_of_life.exists());
    if has_found_nothing && matches!(ending, Ending::Exited(_)) && rank() == 0 {
        warn_that_nothing_called(program);
    }
    Ok(ending)
}
