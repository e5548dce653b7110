//! Finding the few lines that matter in gigabytes of text.
//!
//! Whole buffers are searched for keywords, which is several times as fast as looking at each line.

use std::io::Read;

use anyhow::Result;
use memchr::memmem::Finder;
use memchr::{memchr_iter, memchr2, memrchr2};

/// Small enough to stay in the processor's cache through all searches.
const BUFFER_BYTES: usize = 128 << 10;

/// Lines end in a line feed, a carriage return or both, so the more frequent of the two counts them.
#[derive(Default)]
struct LineEnds {
    feeds: usize,
    returns: usize,
}

impl LineEnds {
    fn count(&mut self, bytes: &[u8]) {
        self.feeds += memchr_iter(b'\n', bytes).count();
        self.returns += memchr_iter(b'\r', bytes).count();
    }

    /// The number of the line that follows all that was counted.
    fn next_line(&self) -> usize {
        1 + self.feeds.max(self.returns)
    }
}

/// Where the line that holds this place starts.
fn line_start(text: &[u8], place: usize) -> usize {
    memrchr2(b'\n', b'\r', &text[..place]).map_or(0, |end| end + 1)
}

/// Where it ends.
fn line_end(text: &[u8], place: usize) -> usize {
    memchr2(b'\n', b'\r', &text[place..]).map_or(text.len(), |length| place + length)
}

/// Which line a visitor wants to see next.
#[derive(Clone, Copy)]
pub(super) enum Next {
    /// The next that holds a keyword.
    Keyword,
    /// The next that is not empty.
    Line,
}

/// Gives `visit` each line that holds a keyword or that it asks for, with its number. A line that fills a whole
/// buffer, such as the zeros that a crash leaves, is not kept whole.
pub(super) fn lines_with(
    keywords: &[&str],
    mut text: impl Read,
    mut visit: impl FnMut(usize, &[u8]) -> Result<Next>,
) -> Result<()> {
    let finders: Vec<Finder> = keywords.iter().map(Finder::new).collect();
    let mut buffer = Vec::new();
    let mut line_ends = LineEnds::default();
    let mut next = Next::Keyword;
    loop {
        let is_at_end = text.by_ref().take(BUFFER_BYTES as u64).read_to_end(&mut buffer)? == 0;
        // The last line waits for its rest, unless there is none or it has grown too long.
        let last_line = line_start(&buffer, buffer.len());
        let is_overlong = buffer.len() - last_line >= BUFFER_BYTES;
        let ready = if is_at_end || is_overlong { buffer.len() } else { last_line };
        let lines = &buffer[..ready];

        let mut hits: Vec<usize> = finders.iter().flat_map(|finder| finder.find_iter(lines)).collect();
        hits.sort();
        let mut hits = hits.into_iter();
        let mut visited = 0;
        loop {
            let place = match next {
                // A line may hold several keywords.
                Next::Keyword => hits.find(|hit| *hit >= visited),
                Next::Line => (visited..lines.len()).find(|place| !b"\r\n".contains(&lines[*place])),
            };
            let Some(place) = place else { break };
            let start = line_start(lines, place);
            let end = line_end(lines, place);
            line_ends.count(&lines[visited..start]);
            next = visit(line_ends.next_line(), &lines[start..end])?;
            visited = end;
        }
        line_ends.count(&lines[visited..]);
        if is_at_end {
            return Ok(());
        }
        buffer.drain(..ready);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lines_are_found_once_and_numbered_across_buffers_with_any_line_end() {
        let line = |number: usize| match number {
            7 => "\0".repeat(300_000),
            _ if number.is_multiple_of(3) => format!("{number} has one key, another key and a word"),
            _ => format!("{number} has none"),
        };
        for end in ["\n", "\r\n", "\r"] {
            let lines: Vec<String> = (1..=30_000).map(line).collect();
            let text = lines.join(end);
            let mut found = Vec::new();
            let keep = |number, bytes: &[u8]| {
                found.push((number, String::from_utf8(bytes.into())?));
                Ok(Next::Keyword)
            };
            lines_with(&["word", "key"], text.as_bytes(), keep).unwrap();
            assert!(found.into_iter().eq((3..=30_000).step_by(3).map(|number| (number, line(number)))));
        }
    }

    #[test]
    fn a_visitor_can_follow_lines_without_a_keyword_across_buffers() {
        let text = format!("before\r\nkey\r\n{}last\r\nafter\r\nkey", "row\r\n\r\n".repeat(50_000));
        let mut numbers = Vec::new();
        let follow = |number, bytes: &[u8]| {
            numbers.push(number);
            Ok(if bytes == b"last" { Next::Keyword } else { Next::Line })
        };
        lines_with(&["key"], text.as_bytes(), follow).unwrap();
        assert!(numbers.into_iter().eq([2].into_iter().chain((3..=100_005).step_by(2))));
    }
}
