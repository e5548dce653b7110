//! Source code that hands rows to an installed CLBlast, which then needs no rebuild.

use std::path::Path;

use anyhow::{Result, bail};

use super::literal::quote;
use super::origin::ChosenRow;
use crate::device::Device;

/// A language with a binding of `OverrideParameters`.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Language {
    /// C99, with `clblast_c.h`.
    C,
    /// C++11, with `clblast.h`.
    Cpp,
    /// Python, with `pyclblast`.
    Python,
}

/// A row's parameters, each as `item` spells its name and value, with commas between.
fn list(chosen: &ChosenRow, item: fn(&str, u32) -> String) -> String {
    let items: Vec<String> =
        chosen.slot.family.names().zip(&chosen.row).map(|(name, &value)| item(name, value)).collect();
    items.join(", ")
}

fn c_call(chosen: &ChosenRow) -> Vec<String> {
    let kernel = chosen.slot.family.kernel();
    let precision = chosen.slot.precision.name();
    let arguments = format!("device, \"{kernel}\", CLBlastPrecision{precision}, {}, names, values", chosen.row.len());
    vec![
        format!("  if (status == CLBlastSuccess) {{ // {}", chosen.origin),
        format!("    const char *names[] = {{{}}};", list(chosen, |name, _| quote(name))),
        format!("    const size_t values[] = {{{}}};", list(chosen, |_, value| value.to_string())),
        format!("    status = CLBlastOverrideParameters({arguments});"),
        "  }".into(),
    ]
}

fn cpp_call(chosen: &ChosenRow) -> Vec<String> {
    let kernel = chosen.slot.family.kernel();
    let precision = chosen.slot.precision.name();
    let map = list(chosen, |name, value| format!("{{\"{name}\", {value}}}"));
    let arguments = format!("device, \"{kernel}\", clblast::Precision::k{precision}, {{{map}}}");
    vec![
        format!("  if (status == clblast::StatusCode::kSuccess) {{ // {}", chosen.origin),
        format!("    status = clblast::OverrideParameters({arguments});"),
        "  }".into(),
    ]
}

fn python_call(chosen: &ChosenRow) -> Vec<String> {
    let dictionary = list(chosen, |name, value| format!("\"{name}\": {value}"));
    let arguments = format!("device, \"{}\", {}, {{{dictionary}}}", chosen.slot.family.kernel(), chosen.slot.precision);
    vec![format!("    pyclblast.override_parameters({arguments})  # {}", chosen.origin)]
}

/// How a language spells the file.
struct Template {
    comment: &'static str,
    opening: &'static [&'static str],
    call: fn(&ChosenRow) -> Vec<String>,
    closing: &'static [&'static str],
}

impl Language {
    /// The language that a file's name stands for.
    pub fn of(path: &Path) -> Result<Self> {
        let extension = path.extension().unwrap_or_default().to_string_lossy().to_lowercase();
        Ok(match extension.as_str() {
            "c" | "h" => Self::C,
            "cpp" | "cc" | "cxx" | "hpp" => Self::Cpp,
            "py" => Self::Python,
            _ => bail!("{}: end the name in .c or .h for C, .cpp or .hpp for C++, or .py for Python", path.display()),
        })
    }

    fn template(self) -> Template {
        match self {
            Self::C => Template {
                comment: "//",
                opening: &[
                    "#include <clblast_c.h>",
                    "",
                    "static inline CLBlastStatusCode kernelseer_override(cl_device_id device) {",
                    "  CLBlastStatusCode status = CLBlastSuccess;",
                ],
                call: c_call,
                closing: &["  return status;", "}"],
            },
            Self::Cpp => Template {
                comment: "//",
                opening: &[
                    "#include <clblast.h>",
                    "",
                    "inline clblast::StatusCode kernelseer_override(cl_device_id device) {",
                    "  auto status = clblast::StatusCode::kSuccess;",
                ],
                call: cpp_call,
                closing: &["  return status;", "}"],
            },
            Self::Python => Template {
                comment: "#",
                opening: &[
                    "import pyclblast",
                    "",
                    "",
                    r#"def kernelseer_override(device: "pyopencl.Device") -> None:"#,
                    r#"    """Raises RuntimeError if CLBlast refuses a row.""""#,
                ],
                call: python_call,
                closing: &[],
            },
        }
    }

    /// A file that defines `kernelseer_override(device)`, to be called once before any routine.
    pub fn source(self, device: &Device, rows: &[ChosenRow]) -> String {
        let Template { comment, opening, call, closing } = self.template();
        // Python looks for an encoding in the first two lines, so the name comes third.
        let mut lines = vec![
            format!("{comment} CLBlast parameters from kernelseer. Call kernelseer_override once, before any routine."),
            format!("{comment} They are meant for this device only:"),
            format!("{comment} {}", quote(&device.to_string())),
        ];
        lines.extend(opening.iter().map(ToString::to_string));
        lines.extend(rows.iter().flat_map(call));
        lines.extend(closing.iter().map(ToString::to_string));
        lines.join("\n") + "\n"
    }
}
