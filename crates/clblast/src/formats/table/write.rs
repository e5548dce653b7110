//! Writing a header as the library's script does.

use super::structure::{Block, Entry, Table, VALUES};
use crate::device::NAME_BYTES;
use crate::formats::literal::quote;
use crate::space::Slot;

/// The width of `Name{"..."}`, to which a default's constant is padded so that the values line up.
const NAME_COLUMN: usize = NAME_BYTES + r#"Name{""}"#.len();

fn with_comment(code: &str, comment: &str) -> String {
    format!("{code} {comment}").trim_end().to_owned()
}

fn entry_line(entry: &Entry) -> String {
    let name = if entry.is_default() {
        format!("{:NAME_COLUMN$}", "kDeviceNameDefault")
    } else {
        let padding = " ".repeat(NAME_BYTES.saturating_sub(entry.name.len()));
        format!("Name{{{}}}", quote(&format!("{}{padding}", entry.name)))
    };
    let mut values: Vec<String> = entry.row.iter().map(u32::to_string).collect();
    values.resize(VALUES, "0".into());
    with_comment(&format!("          {{ {name}, Params{{ {} }} }},", values.join(", ")), &entry.comment)
}

fn block_lines(block: &Block) -> Vec<String> {
    let mut lines = vec![with_comment("    {", &block.comment)];
    lines.push(format!("      {}, {}, {{", block.device_type.constant(), quote(&block.vendor)));
    for architecture in &block.architectures {
        lines.push(format!("        {{ {}, {{", quote(&architecture.name)));
        for entry in &architecture.entries {
            lines.extend(entry.remarks.iter().map(|remark| format!("          {remark}")));
            lines.push(entry_line(entry));
        }
        lines.push("        } },".into());
    }
    lines.push("      }".into());
    lines.push("    },".into());
    lines
}

impl Table {
    /// A table without rows, for a family and precision that has no header yet.
    pub fn empty(slot: Slot) -> Self {
        let family = slot.family;
        let preamble = vec![
            String::new(),
            format!("// CLBlast's parameters for {slot}, written by kernelseer."),
            format!("#include \"database/kernels/{family}/{family}.hpp\""),
            "namespace clblast {".into(),
            "namespace database {".into(),
            String::new(),
        ];
        let ending = vec![String::new(), "} // namespace database".into(), "} // namespace clblast".into()];
        Self { slot, preamble, ending, has_crlf: false, blocks: Vec::new(), source: None }
    }

    /// The header's text.
    pub fn text(&self) -> String {
        let kernel = self.slot.family.kernel();
        let precision = self.slot.precision.name();
        let names: Vec<String> = self.slot.family.names().map(quote).collect();

        let mut lines = self.preamble.clone();
        lines.push(format!("const DatabaseEntry {kernel}{precision} = {{"));
        lines.push(format!("  \"{kernel}\", Precision::k{precision}, {{{}}}, {{", names.join(", ")));
        lines.extend(self.blocks.iter().flat_map(block_lines));
        lines.push("  }".into());
        lines.push("};".into());
        lines.extend_from_slice(&self.ending);
        let line_end = if self.has_crlf { "\r\n" } else { "\n" };
        lines.join(line_end) + line_end
    }
}
