//! Cutting a table's text into its entries.

use std::fmt;
use std::path::Path;

use anyhow::{Result, bail};
use serde::de::{Error, IgnoredAny, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer};
use serde_json::value::RawValue;

/// What a kernel list has under the key `format`.
pub(super) const LIST_FORMAT: &str = "kernelseer kernel list";
/// Twice the number of shapes, so that `check` can list the repeats of a table that was pasted twice.
const MAX_ENTRIES: usize = 1_024_000;

/// The text of each item of an array.
pub(super) struct Items<'a>(pub Vec<&'a RawValue>);

impl<'de: 'a, 'a> Deserialize<'de> for Items<'a> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_seq(UpToTheLimit).map(Self)
    }
}

struct UpToTheLimit;

impl<'a> Visitor<'a> for UpToTheLimit {
    type Value = Vec<&'a RawValue>;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("a list of entries")
    }

    fn visit_seq<Access: SeqAccess<'a>>(self, mut list: Access) -> Result<Self::Value, Access::Error> {
        let mut items = Vec::new();
        while let Some(item) = list.next_element()? {
            if items.len() == MAX_ENTRIES {
                return Err(Error::custom(format!("more entries than the limit of {MAX_ENTRIES}")));
            }
            items.push(item);
        }
        Ok(items)
    }
}

pub(super) fn of_no_known_kind(path: &Path) -> String {
    format!("{}: JSON of no known kind; a DBCSR table is a list of entries with m, n and k", path.display())
}

/// The text of each item of the file's array.
pub(super) fn array_items<'a>(path: &Path, text: &'a str) -> Result<Vec<&'a RawValue>> {
    // The file of a new GPU starts as an empty object.
    if text.chars().filter(|c| !c.is_whitespace()).eq("{}".chars()) {
        return Ok(Vec::new());
    }
    let explain = |error: serde_json::Error| {
        let cause = match (error.is_eof(), text.contains(LIST_FORMAT)) {
            (true, _) => "the table is cut short",
            (false, true) => "a damaged kernel list",
            (false, false) => "not a DBCSR table",
        };
        anyhow::Error::new(error).context(format!("{}: {cause}", path.display()))
    };
    if text.trim_start().starts_with('{') {
        serde_json::from_str::<IgnoredAny>(text).map_err(explain)?;
        bail!(r#"{}, and a kernel list has "format": "{LIST_FORMAT}""#, of_no_known_kind(path));
    }
    let Items(items) = serde_json::from_str(text).map_err(explain)?;
    Ok(items)
}
