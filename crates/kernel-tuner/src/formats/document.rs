//! A JSON object whose members are parsed one at a time, and which may end early within its `cache`.

use std::borrow::Cow;
use std::fmt;

use anyhow::{Context, Result};
use serde::de::{DeserializeOwned, DeserializeSeed, Deserializer, MapAccess, Visitor};
use serde_json::value::RawValue;
use serde_json::{Map, Value as Json};

/// Python writes `NaN` and `Infinity`, which JSON lacks. They become strings of the same length, so
/// that every place in the text stays where it is.
pub(crate) fn without_nan(text: &str) -> Cow<'_, str> {
    const WORDS: [&str; 3] = ["NaN", "-Infinity", "Infinity"];
    if !WORDS.iter().any(|word| text.contains(word)) {
        return text.into();
    }
    let (mut mended, mut quoted, mut escaped) = (String::new(), false, false);
    while let Some(letter) = text[mended.len()..].chars().next() {
        match WORDS.iter().find(|word| !quoted && text[mended.len()..].starts_with(**word)) {
            Some(word) => mended += &format!("\"{}\"", "?".repeat(word.len() - 2)),
            None => mended.push(letter),
        }
        (quoted, escaped) = (quoted != (letter == '"' && !escaped), letter == '\\' && !escaped);
    }
    mended.into()
}

type Members<'a> = Vec<(String, &'a RawValue)>;

pub(super) struct Document<'a> {
    text: &'a str,
    members: Members<'a>,
    /// The whole members of `cache`, if there is one.
    pub cache: Option<Members<'a>>,
    /// Whether the text ends before the object does.
    pub unfinished: bool,
}

/// Collects members as they are read, so that those before an error are kept.
struct Collect<'c, 'a> {
    members: &'c mut Members<'a>,
    /// Where the members of `cache` go, at the top level.
    cache: Option<&'c mut Option<Members<'a>>>,
}

impl<'a> DeserializeSeed<'a> for Collect<'_, 'a> {
    type Value = ();

    fn deserialize<D: Deserializer<'a>>(self, deserializer: D) -> Result<(), D::Error> {
        deserializer.deserialize_map(self)
    }
}

impl<'a> Visitor<'a> for Collect<'_, 'a> {
    type Value = ();

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("a JSON object")
    }

    fn visit_map<A: MapAccess<'a>>(mut self, mut map: A) -> Result<(), A::Error> {
        while let Some(key) = map.next_key::<String>()? {
            match &mut self.cache {
                Some(cache) if key == "cache" => {
                    map.next_value_seed(Collect { members: cache.insert(Vec::new()), cache: None })?;
                }
                _ => self.members.push((key, map.next_value()?)),
            }
        }
        Ok(())
    }
}

impl<'a> Document<'a> {
    pub fn parse(text: &'a str) -> Result<Self> {
        // A crash of the node can leave zeros where the last writes should be.
        let text = text.trim_end_matches(|letter: char| letter == '\0' || letter.is_whitespace());
        let (mut members, mut cache, mut reader) = (Vec::new(), None, serde_json::Deserializer::from_str(text));
        let read = Collect { members: &mut members, cache: Some(&mut cache) }.deserialize(&mut reader);
        let unfinished = match read.and_then(|()| reader.end()) {
            Ok(()) => false,
            // An end within a number, such as `1.`, is not reported as an end.
            Err(error) if cache.is_some() && (error.is_eof() || ends_in_a_number(text, &error)) => true,
            Err(error) => return Err(error).context("this is not valid JSON"),
        };
        Ok(Self { text, members, cache, unfinished })
    }

    fn offset(&self, value: &RawValue) -> usize {
        value.get().as_ptr() as usize - self.text.as_ptr() as usize
    }

    /// Where the last whole member of `cache` ends.
    pub fn end_of_entries(&self) -> Option<usize> {
        self.cache.as_ref()?.last().map(|(_, last)| self.offset(last) + last.get().len())
    }

    /// Whether nothing but closing follows `cache`, so that entries can be appended.
    pub fn ends_with_cache(&self) -> bool {
        self.members.last().is_none_or(|(_, last)| self.end_of_entries().is_none_or(|end| self.offset(last) < end))
    }

    /// Whether the text ends within a member of `cache`.
    pub fn torn(&self) -> bool {
        let rest = self.end_of_entries().map(|end| &self.text[end..]);
        self.unfinished && rest.map_or(!self.text.ends_with(['{', '}']), |rest| rest.contains('"'))
    }

    /// Such as `line 12`.
    pub fn place(&self, value: &RawValue) -> String {
        format!("line {}", 1 + self.text[..self.offset(value)].matches('\n').count())
    }

    fn member(&self, key: &str) -> Option<&'a RawValue> {
        self.members.iter().rfind(|(name, value)| name == key && value.get() != "null").map(|(_, value)| *value)
    }

    pub fn has(&self, key: &str) -> bool {
        self.member(key).is_some() || key == "cache" && self.cache.is_some()
    }

    pub fn optional<T: DeserializeOwned>(&self, key: &str) -> Result<Option<T>> {
        let read = |value: &RawValue| typed(value).with_context(|| format!("{}: {key}", self.place(value)));
        self.member(key).map(read).transpose()
    }

    pub fn required<T: DeserializeOwned>(&self, key: &str) -> Result<T> {
        self.optional(key)?.with_context(|| format!("it has no {key}"))
    }

    /// Has `read` take each object of a member that is a list.
    pub fn each(&self, key: &str, mut read: impl FnMut(Map<String, Json>) -> Result<()>) -> Result<()> {
        let list = self.member(key).with_context(|| format!("it has no {key}"))?;
        let items: Option<Vec<&RawValue>> = serde_json::from_str(list.get()).ok();
        for (index, item) in
            items.with_context(|| format!("{}: {key} is not a list", self.place(list)))?.iter().enumerate()
        {
            typed(item).and_then(&mut read).with_context(|| format!("{}: {key}[{index}]", self.place(item)))?;
        }
        Ok(())
    }
}

fn ends_in_a_number(text: &str, error: &serde_json::Error) -> bool {
    let (lines, last) = (text.lines().count(), text.lines().next_back().unwrap_or_default());
    (error.line(), error.column()) == (lines, last.len()) && last.ends_with(['.', '-', '+', 'e', 'E'])
}

/// By way of a tree, so that a wrong type is reported without a place relative to the member.
pub(super) fn typed<T: DeserializeOwned>(value: &RawValue) -> Result<T> {
    Ok(serde_json::from_value(serde_json::from_str(value.get())?)?)
}
