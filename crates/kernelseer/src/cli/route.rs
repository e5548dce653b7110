//! Which library a command line is meant for.
//!
//! Each library has its own flags, under its name: `kernelseer clblast train`. The name may be left
//! out where the files or the flags tell it.

use std::ffi::{OsStr, OsString};
use std::path::Path;

use anyhow::{Result, bail};
use clap::CommandFactory;
use clap::error::ErrorKind;

use crate::Arguments;
use crate::cli::{clblast, kernel_tuner, opencl};

struct Library {
    name: &'static str,
    recognises: fn(&Path) -> bool,
}

/// DBCSR's CUDA and HIP tables have no name here: they take whatever is left.
const LIBRARIES: [Library; 3] = [
    Library { name: "opencl", recognises: opencl::recognises },
    Library { name: "kernel-tuner", recognises: kernel_tuner::recognises },
    Library { name: "clblast", recognises: clblast::recognises },
];

/// What an output file holds now says nothing about the command that will replace it.
const OUTPUT_FLAGS: [&str; 3] = ["-o", "--output", "--save-model"];

/// The arguments that name something on disk, other than outputs.
fn inputs(arguments: &[OsString]) -> impl Iterator<Item = &Path> {
    let named = arguments.windows(2).map(|pair| {
        match pair[1].to_str().filter(|word| word.starts_with("--")).and_then(|word| word.split_once('=')) {
            Some((flag, value)) => (OsStr::new(flag), Path::new(value)),
            None => (&*pair[0], Path::new(&pair[1])),
        }
    });
    named
        .filter(|(flag, path)| !OUTPUT_FLAGS.iter().any(|output| flag == output) && path.exists())
        .map(|(_, path)| path)
}

/// The command line, with the library's name put in where it is needed and missing.
pub fn with_library(arguments: Vec<OsString>) -> Result<Vec<OsString>> {
    let definition = Arguments::command();
    let Some(position) = arguments.iter().skip(1).position(|word| definition.find_subcommand(word).is_some()) else {
        return Ok(arguments);
    };
    let (before, from_verb) = arguments.split_at(position + 1);
    let offers = |library: &&Library| {
        definition.find_subcommand(library.name).is_some_and(|own| own.find_subcommand(&from_verb[0]).is_some())
    };
    let under = |library: &Library| [before, &[library.name.into()], from_verb].concat();

    let mut claims = LIBRARIES
        .iter()
        .filter(offers)
        .filter_map(|library| Some((library, inputs(from_verb).find(|path| (library.recognises)(path))?)));
    match (claims.next(), claims.next()) {
        (Some((first, one)), Some((second, other))) => bail!(
            "{} is a file of {}, but {} is one of {}; a command takes the files of one library",
            one.display(),
            first.name,
            other.display(),
            second.name
        ),
        (Some((library, _)), None) => return Ok(under(library)),
        _ => {}
    }
    let knows_the_flags = |line: &Vec<OsString>| {
        !definition.clone().try_get_matches_from(line).is_err_and(|error| error.kind() == ErrorKind::UnknownArgument)
    };
    let mut lines = [arguments.clone()].into_iter().chain(LIBRARIES.iter().filter(offers).map(under));
    Ok(lines.find(knows_the_flags).unwrap_or_else(|| arguments.clone()))
}
