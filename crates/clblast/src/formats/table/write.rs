//! Writing a header as the library's script does.

use super::Table;
use super::read::VALUES;
use crate::Slot;
use crate::device::{NAME_BYTES, literal};

impl Table {
    /// A table without rows, for a family and precision that has no header yet.
    pub fn empty(slot: Slot) -> Self {
        let family = slot.family;
        let preamble = format!(
            "\n// CLBlast's parameters for {slot}, written by kernelseer.\n\
             #include \"database/kernels/{family}/{family}.hpp\"\nnamespace clblast {{\nnamespace database {{\n\n"
        );
        let ending = ["", "} // namespace database", "} // namespace clblast"].map(String::from).into();
        let preamble = preamble.lines().map(String::from).collect();
        Self { slot, preamble, ending, crlf: false, blocks: Vec::new(), source: None }
    }

    /// The header's text.
    pub fn text(&self) -> String {
        let Slot { family, precision } = self.slot;
        let (kernel, names) = (family.kernel(), Vec::from_iter(family.names().map(literal)).join(", "));
        let commented = |code: String, comment: &str| format!("{code} {comment}").trim_end().to_owned();
        let mut lines = self.preamble.clone();
        lines.push(format!("const DatabaseEntry {kernel}{precision:?} = {{"));
        lines.push(format!("  \"{kernel}\", Precision::k{precision:?}, {{{names}}}, {{"));
        for block in &self.blocks {
            lines.push(commented("    {".into(), &block.comment));
            lines.push(format!("      {}, {}, {{", block.kind.constant(), literal(&block.vendor)));
            for architecture in &block.architectures {
                lines.push(format!("        {{ {}, {{", literal(&architecture.name)));
                for entry in &architecture.entries {
                    let padded = entry.name.clone() + &" ".repeat(NAME_BYTES.saturating_sub(entry.name.len()));
                    let name = match entry.is_default() {
                        true => format!("{:58}", "kDeviceNameDefault"),
                        false => format!("Name{{{}}}", literal(&padded)),
                    };
                    let values = (0..VALUES).map(|index| entry.row.get(index).unwrap_or(&0).to_string());
                    let code = format!("          {{ {name}, Params{{ {} }} }},", Vec::from_iter(values).join(", "));
                    lines.extend(entry.remarks.iter().map(|remark| format!("          {remark}")));
                    lines.push(commented(code, &entry.comment));
                }
                lines.push("        } },".into());
            }
            lines.extend(["      }", "    },"].map(String::from));
        }
        lines.extend(["  }", "};"].map(String::from).into_iter().chain(self.ending.iter().cloned()));
        let end = if self.crlf { "\r\n" } else { "\n" };
        lines.join(end) + end
    }
}
