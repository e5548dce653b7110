//! The names of devices, which are whatever their OpenCL drivers report.

use anyhow::{Result, ensure};

/// DBCSR's loader reads a line into 8 KB, and no driver's name comes near this.
const MAX_NAME_BYTES: usize = 256;

/// Refuses a name that DBCSR's loader would split, or a spreadsheet would take for a formula.
pub(crate) fn checked(name: &str) -> Result<&str> {
    ensure!((1..=MAX_NAME_BYTES).contains(&name.len()), "a device's name takes 1 to {MAX_NAME_BYTES} bytes");
    ensure!(
        !name.contains(|c: char| c.is_control() || ",;\"".contains(c)) && !name.starts_with(['=', '+', '-', '@']),
        "the device {name:?} has a comma, a semicolon, a quote or a control character, or starts like a formula"
    );
    Ok(name)
}

fn words(name: &str) -> impl Iterator<Item = String> {
    name.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty()).map(str::to_lowercase)
}

/// Whether each word that the user typed is one of the name's, so that H200 is not a GH200.
pub(crate) fn answers_to(name: &str, typed: &str) -> bool {
    words(typed).all(|wanted| words(name).any(|word| word == wanted))
}

/// The maker, whose compiler has most to say about which parameters win.
pub(crate) fn vendor(name: &str) -> Option<&'static str> {
    words(name).find_map(|word| {
        let series = word.split(|c: char| c.is_ascii_digit()).next().unwrap_or("");
        match (series, series.len() < word.len()) {
            ("nvidia" | "tesla" | "geforce" | "quadro" | "rtx", _) | ("p" | "v" | "a" | "h" | "gh" | "gb", true) => {
                Some("NVIDIA")
            }
            ("amd" | "radeon", _) | ("gfx" | "mi", true) => Some("AMD"),
            ("intel" | "arc" | "pvc" | "bmg", _) => Some("Intel"),
            _ => None,
        }
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_are_matched_by_whole_words() {
        assert!(answers_to("Tesla P100-PCIE-16GB [0x2f6c]", "p100") && !answers_to("NVIDIA GH200 480GB", "H200"));
        let vendors = ["H200", "gfx90a [0x989f]", "Mi300X", "Intel(R) Arc(TM) A770", "Mali-G78"].map(vendor);
        assert_eq!(vendors, [Some("NVIDIA"), Some("AMD"), Some("AMD"), Some("Intel"), None]);
    }
}
