//! Reading a header. The library's script writes one item a line, and this expects the same, but
//! not its blanks or line ends.

use anyhow::{Context, Result, bail, ensure};

use super::{Architecture, Block, Entry, Table};
use crate::device::{DEFAULT, NAME_BYTES};
use crate::{DeviceType, Family, Slot};

/// The length of the library's array of values.
pub(super) const VALUES: usize = 16;

/// A line, taken apart.
struct Line {
    /// Without blanks and comment, and with a `$` for each string literal.
    code: String,
    strings: Vec<String>,
    comment: String,
}

/// The value of the string literal whose opening quote came just before `text`, and what follows it.
fn string(text: &str) -> Result<(String, &str)> {
    let (mut value, mut rest) = (Vec::new(), text.as_bytes());
    loop {
        let (byte, length) = match *rest {
            [] => bail!("a string has no closing quote"),
            [b'"', ..] => break,
            [b'\\', byte @ (b'"' | b'\\' | b'?' | b'\''), ..] => (byte, 2),
            [b'\\', a @ b'0'..=b'3', b @ b'0'..=b'7', c @ b'0'..=b'7', ..] => {
                ((a - b'0') << 6 | (b - b'0') << 3 | (c - b'0'), 4)
            }
            [b'\\', ..] => bail!("a string has an unknown escape"),
            [byte, ..] => (byte, 1),
        };
        value.push(byte);
        rest = &rest[length..];
    }
    Ok((String::from_utf8(value).context("a string is not UTF-8")?, &text[text.len() - rest.len() + 1..]))
}

impl Line {
    fn new(mut text: &str) -> Result<Self> {
        let (mut code, mut strings) = (String::new(), Vec::new());
        while let Some(first) = text.chars().next().filter(|_| !text.starts_with("//")) {
            text = &text[first.len_utf8()..];
            ensure!(first != '$', "a dollar sign has no place here");
            if first == '"' {
                let (value, rest) = string(text)?;
                strings.push(value);
                code.push('$');
                text = rest;
            } else if !first.is_whitespace() {
                code.push(first);
            } else if code.ends_with(|c: char| c.is_ascii_digit()) {
                text = text.trim_start();
                ensure!(!text.starts_with(|c: char| c.is_ascii_digit()), "a comma is missing between two numbers");
            }
        }
        Ok(Self { code, strings, comment: text.trim_end().into() })
    }

    fn slot(&self) -> Result<Slot> {
        let expected = "expected the kernel's name, its precision and its parameters' names";
        let rest = self.code.strip_prefix("$,Precision::k").and_then(|rest| rest.split_once(",{"));
        let (precision, names) = rest.context(expected)?;
        ensure!(names == vec!["$"; self.strings.len() - 1].join(",") + "},{", expected);
        let family: Family = self.strings[0].parse()?;
        ensure!(self.strings[0] == family.kernel(), "the library knows this kernel only as {}", family.kernel());
        let known = Vec::from_iter(family.names());
        ensure!(self.strings[1..] == known, "since CLBlast 1.4.0, the parameters of {family} are {}", known.join(", "));
        Ok(Slot { family, precision: precision.parse()? })
    }

    fn entry(self, family: Family, line: usize) -> Result<Entry> {
        let values = ["{Name{$},Params{", "{kDeviceNameDefault,Params{"].iter().find_map(|s| self.code.strip_prefix(s));
        let values = values.and_then(|rest| rest.strip_suffix("}},"));
        let values = values.context("expected a row such as `{ Name{\"...\"}, Params{ 1, 2 } },` or `} },`")?;
        let number = |text: &str| {
            // C++ reads a leading zero as octal.
            let number = text.parse::<u32>().ok().filter(|number| number.to_string() == text);
            number.with_context(|| format!("{text:.40} is not a whole decimal number"))
        };
        let mut row = values.split(',').map(number).collect::<Result<Vec<_>>>()?;
        let count = family.parameters().len();
        ensure!(
            row.len() == count || row.len() == VALUES,
            "the row has {} values, not {VALUES}: the {count} of {family}, and then zeros",
            row.len()
        );
        ensure!(row.drain(count..).all(|value| value == 0), "{family} has only {count} parameters; the rest must be 0");
        let name = self.strings.first().map_or(DEFAULT, String::as_str);
        ensure!(name.len() <= NAME_BYTES, "the name has {} bytes, and the library's array {NAME_BYTES}", name.len());
        let name = name.trim_end_matches(' ').into();
        Ok(Entry { name, row, comment: self.comment, remarks: Vec::new(), line })
    }
}

struct Reader<'a> {
    lines: std::str::Lines<'a>,
    number: usize,
    /// Comments that wait for the next row, so that none is lost.
    remarks: Vec<String>,
}

impl Reader<'_> {
    /// The next line with code.
    fn next(&mut self) -> Result<Line> {
        loop {
            let text = self.lines.next().context("the file ends in the middle of the table")?;
            self.number += 1;
            let line = Line::new(text)?;
            if !line.comment.is_empty() && line.code != "{" && !line.code.contains("Params{") {
                self.remarks.push(line.comment.clone());
            }
            if !line.code.is_empty() {
                return Ok(line);
            }
        }
    }

    fn expect(&mut self, code: &str) -> Result<()> {
        ensure!(self.next()?.code == code, "expected `{code}`");
        Ok(())
    }

    /// The lines outside the definition, up to it or to the end. Two of them must be `brace`.
    fn outside(&mut self, brace: impl Fn(&str) -> bool) -> Result<Vec<String>> {
        let (mut kept, mut braces) = (Vec::new(), 0);
        for text in self.lines.by_ref() {
            self.number += 1;
            let code = Line::new(text)?.code;
            if !brace("}") && code.starts_with("constDatabaseEntry") && code.ends_with("={") {
                break;
            }
            braces += usize::from(brace(&code));
            ensure!(brace(&code) || ["", "#include$"].contains(&code.as_str()), "this is no line of a CLBlast table");
            kept.push(text.into());
        }
        ensure!(braces == 2, "a CLBlast table stands within the namespaces clblast and database");
        Ok(kept)
    }

    fn block(&mut self, family: Family, comment: String) -> Result<Block> {
        let mut head = self.next()?;
        let kind = DeviceType::ALL.into_iter().find(|kind| head.code == format!("{},$,{{", kind.constant()));
        let kind = kind.context("expected a type and vendor, such as `kDeviceTypeGPU, \"AMD\", {`")?;
        let mut block = Block { vendor: head.strings.remove(0), kind, comment, architectures: Vec::new() };
        loop {
            let mut head = self.next()?;
            if head.code == "}" {
                return self.expect("},").map(|()| block);
            }
            ensure!(head.code == "{$,{", "expected an architecture, such as `{{ \"SM8.0\", {{`, or `}}`");
            let mut entries = Vec::new();
            while let Some(line) = Some(self.next()?).filter(|line| line.code != "}},") {
                entries.push(Entry { remarks: std::mem::take(&mut self.remarks), ..line.entry(family, self.number)? });
            }
            block.architectures.push(Architecture { name: head.strings.remove(0), entries });
        }
    }

    fn table(&mut self, crlf: bool) -> Result<Table> {
        let preamble = self.outside(|code| ["namespaceclblast{", "namespacedatabase{"].contains(&code))?;
        let (slot, mut blocks) = (self.next()?.slot()?, Vec::new());
        while let Some(line) = Some(self.next()?).filter(|line| line.code != "}") {
            ensure!(line.code == "{", "expected `{{` to open a vendor's block, or `}}`");
            blocks.push(self.block(slot.family, line.comment)?);
        }
        self.expect("};")?;
        let ending = [std::mem::take(&mut self.remarks), self.outside(|code| code == "}")?].concat();
        Ok(Table { slot, preamble, ending, crlf, blocks, source: None })
    }
}

impl Table {
    /// Reads a header. An error names the line.
    pub fn parse(text: &str) -> Result<Self> {
        ensure!(!text.trim().is_empty(), "the file is empty");
        let lines = text.replace("\r\n", "\n").replace('\r', "\n");
        let mut reader = Reader { lines: lines.lines(), number: 0, remarks: Vec::new() };
        reader.table(text.contains("\r\n")).with_context(|| format!("line {}", reader.number))
    }
}
