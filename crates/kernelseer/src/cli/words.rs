//! Whose value each word of a command line is, before clap reads it.
//!
//! clap itself stops at the first word that it does not know, and the line may be meant for another library, or ask
//! for help.

use std::ffi::OsString;

use clap::{Arg, Command};
use clap_lex::{ParsedArg, RawArgs};

/// It was released with one value, so a command's own arguments may follow its list.
const OPEN_LIST: &str = "shapes-from";

/// What a value belongs to.
#[derive(Clone, Copy, PartialEq)]
pub enum Owner<'a> {
    /// It is a positional argument.
    Command,
    Flag {
        /// The long one; `None` if the command does not know the flag.
        name: Option<&'a str>,
        /// Where the flag stands among the words.
        position: usize,
    },
}

/// A word that is no flag, or what is attached to a flag.
pub struct Value<'a> {
    pub text: OsString,
    pub owner: Owner<'a>,
    /// Where it stands among the words.
    position: usize,
}

/// What the coming words are values of.
#[derive(Clone, Copy)]
struct Expected<'a> {
    owner: Owner<'a>,
    left: usize,
}

impl<'a> Expected<'a> {
    const POSITIONALS: Self = Self { owner: Owner::Command, left: usize::MAX };

    /// Those of a flag. One that the command does not know may have a value.
    fn after(flag: Option<&'a Arg>, position: usize) -> Self {
        let left = flag.map_or(1, |flag| flag.get_num_args().map_or(0, |range| range.max_values()));
        Self { owner: Owner::Flag { name: flag.and_then(Arg::get_long), position }, left }
    }
}

/// If the word is a flag, its definition if there is one, and the value that is attached to it.
fn read_flag<'a>(command: &'a Command, word: &ParsedArg) -> Option<(Option<&'a Arg>, Option<OsString>)> {
    let mut flags = command.get_arguments();
    if let Some((name, attached)) = word.to_long() {
        let name = name.unwrap_or_default();
        let has_name = |flag: &&Arg| {
            flag.get_long() == Some(name) || flag.get_all_aliases().is_some_and(|all| all.contains(&name))
        };
        return Some((flags.find(has_name), attached.map(OsString::from)));
    }
    let mut letters = word.to_short()?;
    let letter = letters.next_flag()?.ok();
    let flag = flags.find(|flag| letter.is_some() && flag.get_short() == letter);
    Some((flag, letters.next_value_os().map(OsString::from)))
}

/// The values among the words that follow the name of `command`, which must be built.
pub fn values_in<'a>(command: &'a Command, words: &[OsString]) -> Vec<Value<'a>> {
    let words = RawArgs::new(words);
    let mut cursor = words.cursor();
    let mut expected = Expected::POSITIONALS;
    let mut is_escaped = false;
    let mut values = Vec::new();
    for (position, word) in std::iter::from_fn(|| words.next(&mut cursor)).enumerate() {
        let text = if is_escaped {
            Some(word.to_value_os().into())
        } else if word.is_escape() {
            is_escaped = true;
            expected = Expected::POSITIONALS;
            None
        } else if let Some((flag, attached)) = read_flag(command, &word) {
            expected = Expected::after(flag, position);
            // An attached value is the flag's only one.
            if attached.is_some() {
                expected.left = 1;
            }
            attached
        } else {
            Some(word.to_value_os().into())
        };
        if let Some(text) = text {
            values.push(Value { text, owner: expected.owner, position });
            expected.left -= 1;
        }
        if expected.left == 0 {
            expected = Expected::POSITIONALS;
        }
    }
    values
}

/// The command line, such that `--shapes-from` leaves its last words to a command that would else lack arguments, as
/// in `diff --shapes-from a.out b.out OLD NEW`.
pub fn with_positionals_spared(mut definition: Command, mut arguments: Vec<OsString>) -> Vec<OsString> {
    definition.build();
    let mut command = &definition;
    let mut start = 0;
    for (position, word) in arguments.iter().enumerate().skip(1) {
        if let Some(inner) = command.find_subcommand(word) {
            command = inner;
            start = position + 1;
        }
    }
    let words = arguments.split_off(start);
    arguments.extend(spare_positionals(command, words));
    arguments
}

fn spare_positionals(command: &Command, mut words: Vec<OsString>) -> Vec<OsString> {
    let values = values_in(command, &words);
    let required = command.get_positionals().filter(|argument| argument.is_required_set()).count();
    let given = values.iter().filter(|value| value.owner == Owner::Command).count();
    let mut lacking = required.saturating_sub(given);
    // From the end, so that the positions of the lists still to come stay true.
    for list in values.chunk_by(|a, b| a.owner == b.owner).rev() {
        let Owner::Flag { name: Some(OPEN_LIST), position: flag } = list[0].owner else { continue };
        let spared = lacking.min(list.len() - 1);
        if spared == 0 {
            continue;
        }
        lacking -= spared;
        let kept = &list[..list.len() - spared];
        // An attached value ends the list.
        let attach = |value: &Value| OsString::from_iter([format!("--{OPEN_LIST}=").into(), value.text.clone()]);
        words.splice(flag..=kept[kept.len() - 1].position, kept.iter().map(attach));
    }
    words
}

#[cfg(test)]
mod tests {
    use clap::ArgAction;

    use super::*;

    /// The files of shapes, then the command's two arguments.
    fn read(line: &str) -> Option<String> {
        let diff = Command::new("diff").args([
            Arg::new("old").required(true),
            Arg::new("new").required(true),
            Arg::new(OPEN_LIST).long(OPEN_LIST).num_args(1..).action(ArgAction::Append),
            Arg::new("device").long("device"),
        ]);
        let definition = Command::new("tool").subcommand(Command::new("library").subcommand(diff));
        let words = format!("tool library diff {line}").split(' ').map(OsString::from).collect();
        let arguments = with_positionals_spared(definition.clone(), words);
        let matches = definition.try_get_matches_from(arguments).ok()?;
        let matches = matches.subcommand()?.1.subcommand()?.1;
        let values = |name| matches.get_many::<String>(name).unwrap().cloned().collect::<Vec<_>>().join(" ");
        Some([OPEN_LIST, "old", "new"].map(values).join(", "))
    }

    #[test]
    fn a_list_leaves_the_command_as_many_words_as_it_lacks() {
        for line in [
            "old new --shapes-from a b",
            "--shapes-from a b old new",
            "old --shapes-from a b new",
            "--shapes-from a b old --device H100 new",
            "--shapes-from a old --shapes-from b new",
            "--shapes-from=a --shapes-from b old new",
            "--shapes-from a b -- old new",
        ] {
            assert_eq!(read(line).as_deref(), Some("a b, old, new"), "{line}");
        }
        assert_eq!(read("--shapes-from a diff library").as_deref(), Some("a, diff, library"));
        assert_eq!(read("--shapes-from a old"), None);
    }
}
