//! Finding the few lines that matter in gigabytes of text.
//!
//! Whole buffers are searched for keywords, which is several times as fast as looking at each line.

use std::io::Read;

use anyhow::Result;
use memchr::memmem::Finder;
use memchr::{memchr_iter, memchr2, memrchr2};

/// Small enough to stay in the processor's cache through all searches.
const BUFFER_BYTES: u64 = 128 << 10;

/// Gives `visit` each line that holds a keyword, with its number. A line that fills a whole buffer,
/// such as the zeros that a crash leaves, is not kept whole.
pub(super) fn lines_with(
    keywords: &[&str],
    mut text: impl Read,
    mut visit: impl FnMut(usize, &[u8]) -> Result<()>,
) -> Result<()> {
    let finders = Vec::from_iter(keywords.iter().map(Finder::new));
    // Lines end in a line feed, a carriage return or both, so the more frequent of the two counts them.
    let (mut buffer, mut ends) = (Vec::new(), [0, 0]);
    let mut number_after = |bytes: &[u8]| {
        ends = [ends[0] + memchr_iter(b'\n', bytes).count(), ends[1] + memchr_iter(b'\r', bytes).count()];
        1 + ends[0].max(ends[1])
    };
    loop {
        let more = text.by_ref().take(BUFFER_BYTES).read_to_end(&mut buffer)? > 0;
        let unfinished = memrchr2(b'\n', b'\r', &buffer).map_or(buffer.len(), |last| buffer.len() - last - 1);
        let whole = buffer.len() - if more && unfinished < BUFFER_BYTES as usize { unfinished } else { 0 };
        let lines = &buffer[..whole];
        let mut hits = Vec::from_iter(finders.iter().flat_map(|finder| finder.find_iter(lines)));
        hits.sort();
        let mut done = 0;
        for hit in hits {
            if hit >= done {
                let start = memrchr2(b'\n', b'\r', &lines[..hit]).map_or(0, |end| end + 1);
                let end = memchr2(b'\n', b'\r', &lines[hit..]).map_or(whole, |length| hit + length);
                visit(number_after(&lines[done..start]), &lines[start..end])?;
                done = end;
            }
        }
        number_after(&lines[done..]);
        buffer.drain(..whole);
        if !more {
            return Ok(());
        }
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
            let (text, mut found) = (Vec::from_iter((1..=30_000).map(line)).join(end), Vec::new());
            let keep = |number, bytes: &[u8]| {
                found.push((number, String::from_utf8(bytes.into())?));
                Ok(())
            };
            lines_with(&["word", "key"], text.as_bytes(), keep).unwrap();
            assert!(found.into_iter().eq((3..=30_000).step_by(3).map(|number| (number, line(number)))));
        }
    }
}
