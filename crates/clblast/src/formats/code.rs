//! Source code that hands rows to an installed CLBlast, which then needs no rebuild.
//!
//! The code finds a device's keys as the library does, so that it can be shipped to machines with other devices.

use std::path::Path;

use anyhow::{Result, bail, ensure};
use kernelseer_core::files::{Holdings, plain_name, read_whole, write_output};
use serde_json::Value;
use strum::VariantArray;

use super::literal::quote;
use super::origin::{ChosenRow, Origin};
use crate::device::Device;
use crate::space::Version;

/// The first line of every file, after the sign of a comment.
const TITLE: &str = "CLBlast parameters from kernelseer. Call kernelseer_override once, before any routine.";
/// The second. Python looks for an encoding in the first two, so neither may have a device's name.
const SUBTITLE: &str = "It leaves alone any device, and any release of CLBlast, that kernelseer_find does not know.";
/// The line that ends a row's call in C and C++.
const END_OF_CALL: &str = "  }";
/// The comment that ends the line on which a device is recognised.
const CHECK_MARK: &str = "device";
/// What follows the sign of a comment on the line before a device's rows.
const DEVICE_HEADING: &str = "For ";

/// A language with a binding of `OverrideParameters`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Language {
    /// C99, with `clblast_c.h`.
    C,
    /// C++11, with `clblast.h`.
    Cpp,
    /// Python, with `pyclblast`.
    Python,
}

/// What a file has for one device.
pub(crate) struct DeviceRows<'a> {
    pub device: &'a Device,
    pub rows: &'a [ChosenRow],
    /// The release that they were chosen for.
    pub version: Version,
}

impl DeviceRows<'_> {
    /// The first release that gets all of them right, and the last whose kernels are known to take them.
    pub fn releases(&self) -> [Version; 2] {
        let first = self.rows.iter().map(|chosen| Version::first_for(chosen.slot.family, &chosen.row)).max();
        [first.unwrap_or(Version::OLDEST), self.version.max(Version::NEWEST).last_patch()]
    }
}

/// A row's parameters, each as `item` spells its name and value, with commas between.
fn list(chosen: &ChosenRow, item: fn(&str, u32) -> String) -> String {
    let items: Vec<String> =
        chosen.slot.family.names().zip(&chosen.row).map(|(name, &value)| item(name, value)).collect();
    items.join(", ")
}

fn c_call(number: usize, chosen: &ChosenRow) -> Vec<String> {
    let kernel = chosen.slot.family.kernel();
    let precision = chosen.slot.precision.name();
    let arguments = format!("device, \"{kernel}\", CLBlastPrecision{precision}, {}, names, values", chosen.row.len());
    vec![
        format!("  if (found == {number} && status == CLBlastSuccess) {{ // {}", chosen.origin),
        format!("    const char *names[] = {{{}}};", list(chosen, |name, _| quote(name))),
        format!("    const size_t values[] = {{{}}};", list(chosen, |_, value| value.to_string())),
        format!("    status = CLBlastOverrideParameters({arguments});"),
        END_OF_CALL.into(),
    ]
}

fn cpp_call(number: usize, chosen: &ChosenRow) -> Vec<String> {
    let kernel = chosen.slot.family.kernel();
    let precision = chosen.slot.precision.name();
    let map = list(chosen, |name, value| format!("{{\"{name}\", {value}}}"));
    let arguments = format!("device, \"{kernel}\", clblast::Precision::k{precision}, {{{map}}}");
    vec![
        format!("  if (found == {number} && status == clblast::StatusCode::kSuccess) {{ // {}", chosen.origin),
        format!("    status = clblast::OverrideParameters({arguments});"),
        END_OF_CALL.into(),
    ]
}

fn python_call(_number: usize, chosen: &ChosenRow) -> Vec<String> {
    let dictionary = list(chosen, |name, value| format!("\"{name}\": {value}"));
    let arguments = format!("device, \"{}\", {}, {{{dictionary}}}", chosen.slot.family.kernel(), chosen.slot.precision);
    vec![format!("        pyclblast.override_parameters({arguments})  # {}", chosen.origin)]
}

/// A device's keys as the arguments of a call, each as `literal` spells it.
fn keys(Device { vendor, architecture, name, .. }: &Device, literal: fn(&str) -> String) -> String {
    [vendor, architecture, name].map(|key| literal(key)).join(", ")
}

fn c_check(number: usize, rows: &DeviceRows) -> String {
    let [first, last] = rows.releases().map(Version::as_number);
    let condition =
        format!("release >= {first} && release <= {last} && kernelseer_is(device, {})", keys(rows.device, quote));
    format!("  if ({condition}) return {number}; // {CHECK_MARK}")
}

fn python_check(number: usize, rows: &DeviceRows) -> String {
    let [first, last] = rows.releases().map(Version::as_number);
    // A string of JSON is one of Python too.
    let keys = keys(rows.device, |key| Value::from(key).to_string());
    format!("    if {first} <= release <= {last} and _is(device, {keys}): return {number}  # {CHECK_MARK}")
}

fn c_heading(_number: usize, device: &str) -> String {
    format!("  // {DEVICE_HEADING}{device}")
}

fn python_heading(number: usize, device: &str) -> String {
    format!("    if found == {number}:  # {DEVICE_HEADING}{device}")
}

/// How a language spells the file.
struct Template {
    comment: &'static str,
    /// Up to the body of `kernelseer_find`.
    preamble: String,
    check: fn(usize, &DeviceRows) -> String,
    /// From the end of that function into `kernelseer_override`.
    opening: &'static [&'static str],
    heading: fn(usize, &str) -> String,
    call: fn(usize, &ChosenRow) -> Vec<String>,
    closing: &'static [&'static str],
}

fn c_preamble(header: &str, inline: &str) -> String {
    format!("#include <{header}>\n{}", include_str!("override.h.in").replace("INLINE", inline))
}

impl Language {
    /// The language that a file's name stands for.
    pub fn of(path: &Path) -> Result<Self> {
        let extension = plain_name(path).extension().unwrap_or_default().to_string_lossy().to_lowercase();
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
                preamble: c_preamble("clblast_c.h", "static inline"),
                check: c_check,
                opening: &[
                    "  return 0;",
                    "}",
                    "",
                    "static inline CLBlastStatusCode kernelseer_override(cl_device_id device) {",
                    "  const int found = kernelseer_find(device);",
                    "  CLBlastStatusCode status = CLBlastSuccess;",
                    "  (void)found;",
                ],
                heading: c_heading,
                call: c_call,
                closing: &["  return status;", "}"],
            },
            Self::Cpp => Template {
                comment: "//",
                preamble: c_preamble("clblast.h", "inline"),
                check: c_check,
                opening: &[
                    "  return 0;",
                    "}",
                    "",
                    "inline clblast::StatusCode kernelseer_override(cl_device_id device) {",
                    "  const int found = kernelseer_find(device);",
                    "  auto status = clblast::StatusCode::kSuccess;",
                    "  (void)found;",
                ],
                heading: c_heading,
                call: cpp_call,
                closing: &["  return status;", "}"],
            },
            Self::Python => Template {
                comment: "#",
                preamble: include_str!("override.py.in").into(),
                check: python_check,
                opening: &[
                    "    return 0",
                    "",
                    "",
                    r#"def kernelseer_override(device: "pyopencl.Device") -> None:"#,
                    r#"    """Raises RuntimeError if CLBlast refuses a row.""""#,
                    "    found = kernelseer_find(device)",
                ],
                heading: python_heading,
                call: python_call,
                closing: &[],
            },
        }
    }

    /// A file that defines `kernelseer_override(device)`, to be called once before any routine.
    fn source(self, devices: &[DeviceRows]) -> String {
        let Template { comment, preamble, check, opening, heading, call, closing } = self.template();
        let numbered = || (1..).zip(devices.iter().filter(|device| !device.rows.is_empty()));
        let mut lines = vec![format!("{comment} {TITLE}"), format!("{comment} {SUBTITLE}"), preamble.trim_end().into()];
        lines.extend(numbered().map(|(number, device)| check(number, device)));
        lines.extend(opening.iter().map(ToString::to_string));
        for (number, DeviceRows { device, rows, .. }) in numbered() {
            lines.push(heading(number, &quote(&device.to_string())));
            lines.extend(rows.iter().flat_map(|row| call(number, row)));
        }
        lines.extend(closing.iter().map(ToString::to_string));
        lines.join("\n") + "\n"
    }

    /// The tuned and measured rows in a file of ours, and any line that the user has added.
    fn holdings(self, path: &Path) -> Result<Holdings> {
        let text = read_whole(path)?;
        let mut lines = text.lines();
        ensure!(lines.next().is_some_and(|line| line.ends_with(TITLE)), "it is no override code");
        let comment = self.template().comment;
        let marks: Vec<(Origin, String)> =
            Origin::VARIANTS.iter().map(|&origin| (origin, format!(" {comment} {origin}"))).collect();
        let check_mark = format!(" {comment} {CHECK_MARK}");
        let heading = format!(" {comment} {DEVICE_HEADING}\"");

        let mut holdings = Holdings::default();
        let mut device = "";
        while let Some(line) = lines.next() {
            let marked = marks.iter().find_map(|(origin, mark)| Some((*origin, line.strip_suffix(mark)?)));
            if let Some((origin, code)) = marked {
                let has_block = code.ends_with('{');
                let call: Vec<&str> = if has_block {
                    lines.by_ref().take_while(|&line| line != END_OF_CALL).collect()
                } else {
                    vec![code]
                };
                if origin != Origin::Predicted {
                    holdings.add((device, call));
                }
            } else if line.ends_with(&check_mark) {
                continue;
            } else if let Some((_, name)) = line.split_once(&heading) {
                device = name;
            } else {
                holdings.add(line);
            }
        }
        Ok(holdings)
    }

    /// Writes such a file.
    pub fn write(self, path: &Path, devices: &[DeviceRows]) -> Result<()> {
        write_output(path, |path| self.holdings(path), |out| out.write_all(self.source(devices).as_bytes()))
    }
}
