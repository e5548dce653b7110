//! `kernelseer completions` and `kernelseer man`, which grow from the same definition as `--help`.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use clap::{Args, Command};
use clap_complete::Shell;
use clap_mangen::Man;
use kernelseer_core::files::write_atomically;
use serde_json::json;

use crate::cli::console;
use crate::cli::flags::Common;

#[derive(Args)]
#[command(after_help = "For bash, put `source <(kernelseer completions bash)` into ~/.bashrc.")]
pub struct CompletionFlags {
    /// The shell
    #[arg(ignore_case = true)]
    shell: Shell,
}

#[derive(Args)]
#[command(after_help = "After `kernelseer man -o ~/.local/share/man/man1`, try `man kernelseer-predict`.")]
pub struct ManFlags {
    /// Write a page for each command into this folder [default: the main page, on standard output]
    #[arg(short, long, value_name = "FOLDER")]
    output: Option<PathBuf>,
}

fn print(text: Vec<u8>) -> Result<()> {
    console::print(String::from_utf8(text)?.trim_end())
}

pub fn completions(flags: CompletionFlags, mut definition: Command) -> Result<()> {
    let name = definition.get_name().to_owned();
    let mut script = Vec::new();
    clap_complete::generate(flags.shell, &mut definition, name, &mut script);
    print(script)
}

fn page(command: &Command) -> Man {
    Man::new(command.clone()).source(concat!("kernelseer ", env!("CARGO_PKG_VERSION")))
}

/// Writes the pages of a command and of those below it, and returns their paths.
fn write_pages(command: &Command, folder: &Path) -> Result<Vec<String>> {
    let own = page(command);
    let path = folder.join(own.get_filename());
    write_atomically(&path, |out| own.render(out))?;
    let mut written = vec![path.display().to_string()];
    for below in command.get_subcommands().filter(|below| !below.is_hide_set()) {
        written.extend(write_pages(below, folder)?);
    }
    Ok(written)
}

pub fn man(flags: ManFlags, definition: Command, common: Common) -> Result<()> {
    let mut definition = definition.disable_help_subcommand(true);
    definition.build();
    let Some(folder) = flags.output else {
        let mut text = Vec::new();
        page(&definition).render(&mut text)?;
        return print(text);
    };
    std::fs::create_dir_all(&folder).with_context(|| format!("{}: cannot make this folder", folder.display()))?;
    let written = write_pages(&definition, &folder)?;
    console::summary(common.json, &json!({ "wrote": written }), || {
        vec![format!("Wrote {} pages to {}", written.len(), folder.display())]
    })
}
