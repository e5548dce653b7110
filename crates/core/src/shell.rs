//! Writing words so that bash reads them back as they are.

use std::ffi::OsStr;
use std::path::Path;

use crate::terminal::is_obeyed;

/// One word that means exactly this. What a terminal would obey, or is no UTF-8, is escaped in `$'...'`.
pub fn word(text: impl AsRef<OsStr>) -> String {
    let text = text.as_ref();
    match text.to_str().filter(|text| !text.contains(is_obeyed)) {
        Some(text) => shlex::try_quote(text).expect("only NUL cannot be quoted").into(),
        None => format!("$'{}'", text.as_encoded_bytes().escape_ascii()),
    }
}

/// The same for a path, which no command takes for a flag.
pub fn path(path: impl AsRef<Path>) -> String {
    let path = path.as_ref();
    let is_like_a_flag = path.as_os_str().as_encoded_bytes().starts_with(b"-");
    if is_like_a_flag { word(Path::new(".").join(path)) } else { word(path) }
}

#[cfg(test)]
mod tests {
    use std::os::unix::ffi::OsStrExt;

    use super::*;

    #[test]
    fn a_path_stays_one_word_and_no_flag() {
        assert_eq!(["a.json", "my run.out", "-x", "$(id)"].map(path), ["a.json", "'my run.out'", "./-x", "'$(id)'"]);
        assert_eq!(path(OsStr::from_bytes(b"a\xff\x1b")), r"$'a\xff\x1b'");
    }
}
