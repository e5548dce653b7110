//! Reading a header. The library's script writes one item a line, and this expects the same, but not its blanks or
//! line ends.

use std::mem;
use std::str::Lines;

use anyhow::{Context, Result, ensure};
use kernelseer_core::files::{count_line_ends, with_line_feeds};
use strum::VariantArray;

use super::line::Line;
use super::structure::{Architecture, Block, Table};
use crate::device::DeviceType;
use crate::space::Family;

/// `clblast` and `database`.
const NAMESPACES: usize = 2;
/// A hundred and fifty times the lines of all the library's tables, and more than 256 MiB of its rows have.
pub(crate) const MAX_LINES: usize = 2_500_000;

/// The parts of a header around the definition.
#[derive(Clone, Copy, PartialEq)]
enum Margin {
    Preamble,
    Ending,
}

impl Margin {
    /// Whether a line opens a namespace in the preamble, or closes one in the ending.
    fn is_namespace(self, code: &str) -> bool {
        match self {
            Self::Preamble => ["namespaceclblast{", "namespacedatabase{"].contains(&code),
            Self::Ending => code == "}",
        }
    }
}

struct Reader<'a> {
    lines: Lines<'a>,
    /// Of the last line that was read.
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
            let keeps_its_comment = line.code == "{" || line.code.contains("Params{");
            if !line.comment.is_empty() && !keeps_its_comment {
                self.remarks.push(line.comment.clone());
            }
            if !line.code.is_empty() {
                return Ok(line);
            }
        }
    }

    /// The next line with code, unless that is `closing`.
    fn next_before(&mut self, closing: &str) -> Result<Option<Line>> {
        let line = self.next()?;
        Ok((line.code != closing).then_some(line))
    }

    fn expect(&mut self, code: &str) -> Result<()> {
        ensure!(self.next()?.code == code, "expected `{code}`");
        Ok(())
    }

    /// The lines up to the definition, or from there to the end, as they are.
    fn margin(&mut self, margin: Margin) -> Result<Vec<String>> {
        let mut kept = Vec::new();
        let mut namespaces = 0;
        for text in self.lines.by_ref() {
            self.number += 1;
            let code = Line::new(text)?.code;
            if margin == Margin::Preamble && code.starts_with("constDatabaseEntry") && code.ends_with("={") {
                break;
            }
            if margin.is_namespace(&code) {
                namespaces += 1;
            } else {
                ensure!(code.is_empty() || code == "#include$", "this is no line of a CLBlast table");
            }
            kept.push(text.into());
        }
        ensure!(namespaces == NAMESPACES, "a CLBlast table stands within the namespaces clblast and database");
        Ok(kept)
    }

    fn architecture(&mut self, family: Family, mut opening: Line) -> Result<Architecture> {
        ensure!(opening.code == "{$,{", "expected an architecture, such as `{{ \"SM8.0\", {{`, or `}}`");
        let mut entries = Vec::new();
        while let Some(line) = self.next_before("}},")? {
            entries.push(line.entry(family, self.number, mem::take(&mut self.remarks))?);
        }
        Ok(Architecture { name: opening.strings.remove(0), entries })
    }

    fn block(&mut self, family: Family, opening: Line) -> Result<Block> {
        ensure!(opening.code == "{", "expected `{{` to open a vendor's block, or `}}`");
        let mut keys = self.next()?;
        let is_named = |device_type: &DeviceType| keys.code == format!("{},$,{{", device_type.constant());
        let device_type = DeviceType::VARIANTS.iter().copied().find(is_named);
        let device_type = device_type.context("expected a type and vendor, such as `kDeviceTypeGPU, \"AMD\", {`")?;
        let mut architectures = Vec::new();
        while let Some(line) = self.next_before("}")? {
            architectures.push(self.architecture(family, line)?);
        }
        self.expect("},")?;
        Ok(Block { vendor: keys.strings.remove(0), device_type, comment: opening.comment, architectures })
    }

    fn table(&mut self) -> Result<Table> {
        let preamble = self.margin(Margin::Preamble)?;
        let slot = self.next()?.slot()?;
        let mut blocks = Vec::new();
        while let Some(line) = self.next_before("}")? {
            blocks.push(self.block(slot.family, line)?);
        }
        self.expect("};")?;
        let mut ending = mem::take(&mut self.remarks);
        ending.extend(self.margin(Margin::Ending)?);
        Ok(Table { slot, preamble, ending, has_crlf: false, blocks, source: None })
    }
}

impl Table {
    /// Reads a header. An error names the line.
    pub fn parse(text: &str) -> Result<Self> {
        ensure!(!text.trim().is_empty(), "the file is empty");
        ensure!(count_line_ends(text.as_bytes()) <= MAX_LINES, "it has more than the limit of {MAX_LINES} lines");
        ensure!(
            text.contains(" DatabaseEntry") || text.contains("\tDatabaseEntry"),
            "it is no CLBlast table of 1.4.0 or newer, which defines a `const DatabaseEntry`, and no tuner file"
        );
        let plain = with_line_feeds(text);
        let mut reader = Reader { lines: plain.lines(), number: 0, remarks: Vec::new() };
        let table = reader.table().with_context(|| format!("line {}", reader.number))?;
        Ok(Self { has_crlf: text.contains("\r\n"), ..table })
    }
}
