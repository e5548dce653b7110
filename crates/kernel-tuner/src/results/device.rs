//! What a GPU's name tells, which is all that Kernel Tuner's files hold of it.

/// The name as `store_results` and the header spell it.
pub(crate) fn identifier(name: &str) -> String {
    let mut spelt = String::new();
    for letter in name.trim().chars() {
        if letter.is_ascii_alphanumeric() || !spelt.ends_with('_') {
            spelt.push(if letter.is_ascii_alphanumeric() { letter } else { '_' });
        }
    }
    spelt
}

fn words(name: &str) -> Vec<String> {
    name.split(|letter: char| !letter.is_ascii_alphanumeric())
        .filter(|word| !word.is_empty())
        .map(str::to_lowercase)
        .collect()
}

/// Whether two names differ only in letter case and punctuation.
pub fn same_device(one: &str, other: &str) -> bool {
    words(one) == words(other)
}

/// Each maker's own words, and the letters that start the numbers of its cards.
const VENDORS: [(&str, &[&str], &[&str]); 3] = [
    ("AMD", &["amd", "radeon", "instinct", "rx", "vega"], &["mi", "gfx", "w", "rx"]),
    ("Intel", &["intel", "arc", "iris"], &[]),
    (
        "NVIDIA",
        &["nvidia", "geforce", "tesla", "quadro", "titan", "rtx", "gtx", "jetson"],
        &["a", "b", "gb", "gh", "gtx", "h", "k", "l", "p", "rtx", "t", "v"],
    ),
];

fn vendor(words: &[String]) -> Option<&'static str> {
    let named = VENDORS.iter().find(|(_, own, _)| words.iter().any(|word| own.contains(&word.as_str())));
    let series = Vec::from_iter(words.iter().filter_map(|word| Some(&word[..word.find(char::is_numeric)?])));
    named
        .or_else(|| VENDORS.iter().find(|(.., own)| series.iter().any(|start| own.contains(start))))
        .map(|known| known.0)
}

/// How close two GPUs are.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Kin {
    /// One name is the other, or a short form of it.
    Card,
    /// The names differ only in their digits.
    Line,
    Vendor,
    None,
}

pub(crate) fn kin(one: &str, other: &str) -> Kin {
    let (one, other) = (words(one), words(other));
    let shortens = |short: &[String], long: &[String]| {
        short.iter().any(|word| word.contains(char::is_numeric)) && short.iter().all(|word| long.contains(word))
    };
    let line = |words: &[String]| words.join(" ").replace(char::is_numeric, "#");
    if one == other || shortens(&one, &other) || shortens(&other, &one) {
        Kin::Card
    } else if vendor(&one).is_none() || vendor(&one) != vendor(&other) {
        Kin::None
    } else if line(&one) == line(&other) {
        Kin::Line
    } else {
        Kin::Vendor
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_tell_the_card_and_the_vendor() {
        assert_eq!(identifier(" NVIDIA A100-PCIE-40GB (x) "), "NVIDIA_A100_PCIE_40GB_x_");
        assert_eq!(kin("a100", "NVIDIA_A100_PCIE_40GB"), Kin::Card);
        assert_eq!(kin("GeForce RTX 3090", "GeForce RTX 4080"), Kin::Line);
        assert_eq!(kin("H100", "Tesla V100"), Kin::Vendor);
        assert_eq!(kin("MI300X", "AMD Radeon PRO V620"), Kin::Vendor);
        assert_eq!([kin("Intel Arc A770", "A100"), kin("", "A100"), kin("one", "two")], [Kin::None; 3]);
    }
}
