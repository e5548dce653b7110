//! Opening a user's file as text.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};
use std::path::Path;

use anyhow::{Context, Result, ensure};
use encoding_rs_io::DecodeReaderBytesBuilder;
use flate2::bufread::MultiGzDecoder;

/// Three times the table of all 512,000 shapes.
const MAX_WHOLE_BYTES: u64 = 256 << 20;
/// No line of a streamed file comes near this.
const MAX_LINE_BYTES: usize = 1 << 20;
/// Enough for a title and a header, or for the keys that a JSON file begins with.
const START_BYTES: u64 = 4096;

/// ID1 and ID2 of RFC 1952.
const GZIP_MAGIC: [u8; 2] = [0x1f, 0x8b];

/// A file's name without its folder, which means nothing on another machine.
pub fn file_name(path: &Path) -> String {
    path.file_name().unwrap_or(path.as_os_str()).to_string_lossy().into()
}

/// Enough of a file's start to tell its kind.
pub fn start_of(path: &Path) -> Result<Vec<u8>> {
    let mut start = Vec::new();
    open(path)?
        .take(START_BYTES)
        .read_to_end(&mut start)
        .with_context(|| format!("{}: cannot read it", path.display()))?;
    Ok(start)
}

/// The file as UTF-8, unpacked if it is gzipped.
pub fn open(path: &Path) -> Result<impl Read + use<>> {
    let place = || format!("{}: cannot read it", path.display());
    // A pipe would lose its start, since a file's kind is looked at before it is read.
    ensure!(
        path.metadata().with_context(place)?.is_file(),
        "{}: this is a folder or a pipe; name a file",
        path.display()
    );
    let mut file = BufReader::new(File::open(path).with_context(place)?);
    let gzipped = file.fill_buf().with_context(place)?.starts_with(&GZIP_MAGIC);
    let bytes: Box<dyn Read> = if gzipped { Box::new(MultiGzDecoder::new(file)) } else { Box::new(file) };
    Ok(DecodeReaderBytesBuilder::new().strip_bom(true).build(bytes))
}

/// The whole of a file that is small enough to hold in memory.
pub fn read_whole(path: &Path) -> Result<String> {
    let mut text = String::new();
    let read = open(path)?.take(MAX_WHOLE_BYTES + 1).read_to_string(&mut text);
    let length = read.with_context(|| format!("{}: cannot read it", path.display()))?;
    ensure!(
        length as u64 <= MAX_WHOLE_BYTES,
        "{}: larger than the limit of {} MiB",
        path.display(),
        MAX_WHOLE_BYTES >> 20
    );
    Ok(text)
}

/// Text whose lines all end in a line feed, so that they can be counted. It fails once a line
/// grows past the limit, so that a file without line ends cannot fill memory.
pub struct Lines<R> {
    inner: R,
    length: usize,
    after_return: bool,
}

impl<R> Lines<R> {
    /// Wraps a reader.
    pub fn new(inner: R) -> Self {
        Self { inner, length: 0, after_return: false }
    }
}

impl<R: Read> Read for Lines<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.inner.read(buffer)?;
        let mut kept = 0;
        for index in 0..count {
            let byte = buffer[index];
            let ends_a_pair = self.after_return && byte == b'\n';
            self.after_return = byte == b'\r';
            if ends_a_pair {
                continue;
            }
            let ends_a_line = matches!(byte, b'\r' | b'\n');
            buffer[kept] = if ends_a_line { b'\n' } else { byte };
            kept += 1;
            self.length = if ends_a_line { 0 } else { self.length + 1 };
        }
        if self.length > MAX_LINE_BYTES {
            return Err(io::Error::other(format!("a line is longer than the limit of {} MiB", MAX_LINE_BYTES >> 20)));
        }
        // Nothing at all would mean the end of the file.
        if kept == 0 && count > 0 { self.read(buffer) } else { Ok(kept) }
    }
}
