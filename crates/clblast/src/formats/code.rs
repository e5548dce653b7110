//! Source code that hands rows to an installed CLBlast, which then needs no rebuild.

use std::path::Path;

use anyhow::{Result, bail};

use crate::device::literal;
use crate::{ChosenRow, Device, Origin, Slot};

/// A language with a binding of `OverrideParameters`.
#[derive(Clone, Copy, Debug)]
pub enum Language {
    /// C99, with `clblast_c.h`.
    C,
    /// C++11, with `clblast.h`.
    Cpp,
    /// Python, with `pyclblast`.
    Python,
}

impl Language {
    /// The language that a file's name stands for.
    pub fn of(path: &Path) -> Result<Self> {
        Ok(match path.extension().unwrap_or_default().to_string_lossy().to_lowercase().as_str() {
            "c" | "h" => Self::C,
            "cpp" | "cc" | "cxx" | "hpp" => Self::Cpp,
            "py" => Self::Python,
            _ => bail!("{}: end the name in .c or .h for C, .cpp or .hpp for C++, or .py for Python", path.display()),
        })
    }

    fn call(self, Slot { family, precision }: Slot, row: &[u32], origin: Origin) -> String {
        let (kernel, origin) = (family.kernel(), origin.name());
        let list = |item: fn(&str, u32) -> String| {
            Vec::from_iter(family.names().zip(row).map(|(name, &value)| item(name, value))).join(", ")
        };
        match self {
            Self::C => format!(
                "  if (status == CLBlastSuccess) {{ // {origin}\n    const char *names[] = {{{}}};\n    \
                 const size_t values[] = {{{}}};\n    \
                 status = CLBlastOverrideParameters(device, \"{kernel}\", CLBlastPrecision{precision:?}, {}, names, values);\n  }}\n",
                list(|name, _| literal(name)),
                list(|_, value| value.to_string()),
                row.len()
            ),
            Self::Cpp => format!(
                "  if (status == clblast::StatusCode::kSuccess) {{ // {origin}\n    \
                 status = clblast::OverrideParameters(device, \"{kernel}\", clblast::Precision::k{precision:?}, {{{}}});\n  }}\n",
                list(|name, value| format!("{{\"{name}\", {value}}}"))
            ),
            Self::Python => format!(
                "    pyclblast.override_parameters(device, \"{kernel}\", {precision}, {{{}}})  # {origin}\n",
                list(|name, value| format!("\"{name}\": {value}"))
            ),
        }
    }

    /// A file that defines `kernelseer_override(device)`, to be called once before any routine.
    pub fn source(self, device: &Device, rows: &[ChosenRow]) -> String {
        let calls =
            String::from_iter(rows.iter().map(|ChosenRow { slot, row, origin }| self.call(*slot, row, *origin)));
        let mark = if matches!(self, Self::Python) { "#" } else { "//" };
        // Python looks for an encoding in the first two lines, so the name comes third.
        let head = format!(
            "{mark} CLBlast parameters from kernelseer. Call kernelseer_override once, before any routine.\n\
             {mark} They are meant for this device only:\n{mark} {}\n",
            literal(&device.to_string())
        );
        match self {
            Self::C => format!(
                "{head}#include <clblast_c.h>\n\nstatic inline CLBlastStatusCode kernelseer_override(cl_device_id device) {{\n  \
                 CLBlastStatusCode status = CLBlastSuccess;\n{calls}  return status;\n}}\n"
            ),
            Self::Cpp => format!(
                "{head}#include <clblast.h>\n\ninline clblast::StatusCode kernelseer_override(cl_device_id device) {{\n  \
                 auto status = clblast::StatusCode::kSuccess;\n{calls}  return status;\n}}\n"
            ),
            Self::Python => format!(
                "{head}import pyclblast\n\n\ndef kernelseer_override(device: \"pyopencl.Device\") -> None:\n    \
                 \"\"\"Raises RuntimeError if CLBlast refuses a row.\"\"\"\n{calls}"
            ),
        }
    }
}
