//! A JSON object whose members are parsed one at a time, and which may end early within its `cache`.

use std::borrow::Cow;
use std::fmt;

use anyhow::{Context, Result};
use serde::de::{DeserializeOwned, DeserializeSeed, Deserializer, MapAccess, Visitor};
use serde_json::value::RawValue;
use serde_json::{Map, Value as Json};

/// What Python writes for numbers that JSON lacks.
const NOT_FINITE: [&str; 3] = ["NaN", "-Infinity", "Infinity"];

/// The text with those words made strings of the same length, so that every place in it stays where it is.
pub(super) fn without_nan(text: &str) -> Cow<'_, str> {
    if !NOT_FINITE.iter().any(|word| text.contains(word)) {
        return text.into();
    }
    let mut mended = String::new();
    let mut is_quoted = false;
    let mut is_escaped = false;
    while let Some(letter) = text[mended.len()..].chars().next() {
        let rest = &text[mended.len()..];
        match NOT_FINITE.iter().find(|word| !is_quoted && rest.starts_with(**word)) {
            Some(word) => mended += &format!("\"{}\"", "?".repeat(word.len() - 2)),
            None => mended.push(letter),
        }
        if letter == '"' && !is_escaped {
            is_quoted = !is_quoted;
        }
        is_escaped = letter == '\\' && !is_escaped;
    }
    mended.into()
}

/// Keys with their unparsed values, in the order of the text.
type Members<'a> = Vec<(String, &'a RawValue)>;

pub(super) struct Document<'a> {
    text: &'a str,
    /// All but `cache`.
    members: Members<'a>,
    /// The whole members of `cache`, if there is one.
    pub cache: Option<Members<'a>>,
    /// Whether the text ends before the object does.
    pub is_unfinished: bool,
}

/// Collects members as they are read, so that those before an error are kept.
struct Collector<'c, 'a> {
    members: &'c mut Members<'a>,
    /// Where the members of `cache` go, at the top level.
    cache: Option<&'c mut Option<Members<'a>>>,
}

impl<'a> DeserializeSeed<'a> for Collector<'_, 'a> {
    type Value = ();

    fn deserialize<D: Deserializer<'a>>(self, deserializer: D) -> Result<(), D::Error> {
        deserializer.deserialize_map(self)
    }
}

impl<'a> Visitor<'a> for Collector<'_, 'a> {
    type Value = ();

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("a JSON object")
    }

    fn visit_map<A: MapAccess<'a>>(mut self, mut map: A) -> Result<(), A::Error> {
        while let Some(key) = map.next_key::<String>()? {
            match &mut self.cache {
                Some(cache) if key == "cache" => {
                    map.next_value_seed(Collector { members: cache.insert(Vec::new()), cache: None })?;
                }
                _ => self.members.push((key, map.next_value()?)),
            }
        }
        Ok(())
    }
}

/// Whether the error is that the text ends too early. An end within a number, such as `1.`, is not reported as one.
fn is_early_end(text: &str, error: &serde_json::Error) -> bool {
    let last_line = text.lines().next_back().unwrap_or_default();
    let is_at_end = error.line() == text.lines().count() && error.column() == last_line.len();
    error.is_eof() || is_at_end && last_line.ends_with(['.', '-', '+', 'e', 'E'])
}

/// By way of a tree, so that a wrong type is reported without a place relative to the member.
pub(super) fn typed<T: DeserializeOwned>(value: &RawValue) -> Result<T> {
    Ok(serde_json::from_value(serde_json::from_str(value.get())?)?)
}

impl<'a> Document<'a> {
    pub fn parse(text: &'a str) -> Result<Self> {
        // A crash of the node can leave zeros where the last writes should be.
        let text = text.trim_end_matches(|letter: char| letter == '\0' || letter.is_whitespace());
        let mut members = Vec::new();
        let mut cache = None;
        let mut reader = serde_json::Deserializer::from_str(text);
        let read = Collector { members: &mut members, cache: Some(&mut cache) }.deserialize(&mut reader);
        let is_unfinished = match read.and_then(|()| reader.end()) {
            Ok(()) => false,
            Err(error) if cache.is_some() && is_early_end(text, &error) => true,
            Err(error) => return Err(error).context("this is not valid JSON"),
        };
        Ok(Self { text, members, cache, is_unfinished })
    }

    /// Where a value that is borrowed from the text starts in it.
    fn offset(&self, value: &RawValue) -> usize {
        value.get().as_ptr() as usize - self.text.as_ptr() as usize
    }

    /// Where the last whole member of `cache` ends.
    pub fn end_of_entries(&self) -> Option<usize> {
        let (_, last) = self.cache.as_ref()?.last()?;
        Some(self.offset(last) + last.get().len())
    }

    /// Whether it has a `cache` that nothing but closing follows, so that entries can be appended.
    pub fn ends_with_cache(&self) -> bool {
        match (self.members.last(), self.end_of_entries()) {
            (Some((_, last_member)), Some(end)) => self.offset(last_member) < end,
            _ => self.cache.is_some(),
        }
    }

    /// Whether the text ends within a member of `cache`.
    pub fn is_torn(&self) -> bool {
        match self.end_of_entries() {
            _ if !self.is_unfinished => false,
            Some(end) => self.text[end..].contains('"'),
            None => !self.text.ends_with(['{', '}']),
        }
    }

    /// Such as `line 12`.
    pub fn place(&self, value: &RawValue) -> String {
        format!("line {}", 1 + self.text[..self.offset(value)].matches('\n').count())
    }

    /// The last of this key that is not `null`.
    fn member(&self, key: &str) -> Option<&'a RawValue> {
        self.members.iter().rfind(|(name, value)| name == key && value.get() != "null").map(|(_, value)| *value)
    }

    pub fn has(&self, key: &str) -> bool {
        self.member(key).is_some()
    }

    pub fn optional<T: DeserializeOwned>(&self, key: &str) -> Result<Option<T>> {
        let read = |value: &RawValue| typed(value).with_context(|| format!("{}: {key}", self.place(value)));
        self.member(key).map(read).transpose()
    }

    pub fn required<T: DeserializeOwned>(&self, key: &str) -> Result<T> {
        self.optional(key)?.with_context(|| format!("it has no {key}"))
    }

    /// Has `read` take each object of a member that is a list.
    pub fn for_each(&self, key: &str, mut read: impl FnMut(Map<String, Json>) -> Result<()>) -> Result<()> {
        let list = self.member(key).with_context(|| format!("it has no {key}"))?;
        let items: Option<Vec<&RawValue>> = serde_json::from_str(list.get()).ok();
        let items = items.with_context(|| format!("{}: {key} is not a list", self.place(list)))?;
        for (index, item) in items.into_iter().enumerate() {
            typed(item).and_then(&mut read).with_context(|| format!("{}: {key}[{index}]", self.place(item)))?;
        }
        Ok(())
    }
}
