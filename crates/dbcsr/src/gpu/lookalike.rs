//! Names that look like a GPU's, though the catalogue has none of them.

use crate::kernel::{Device, words};

/// Words that only AMD's GPUs and their software go by.
const AMD_BRANDS: [&str; 7] = ["amd", "radeon", "instinct", "rocm", "hip", "cdna", "rdna"];
/// The same for NVIDIA's and Intel's.
const OTHER_BRANDS: [&str; 9] = ["geforce", "rtx", "gtx", "quadro", "titan", "tesla", "jetson", "pvc", "bmg"];
/// The names of NVIDIA's architectures, which are people's names too.
const GENERATIONS: [&str; 10] =
    ["kepler", "maxwell", "pascal", "volta", "turing", "ampere", "ada", "hopper", "blackwell", "rubin"];
/// What comes before the number of an AMD card or architecture.
const AMD_SERIES: [&str; 3] = ["mi", "gfx", "rx"];
/// The same for NVIDIA's. Versions and temperatures are abbreviated like this too.
const OTHER_SERIES: [&str; 14] = ["a", "b", "h", "k", "l", "m", "p", "r", "t", "v", "gb", "gh", "gv", "sm"];
/// The fewest digits of such a number.
const LEAST_DIGITS: usize = 2;

/// What a word may stand for, from the least telling on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Likeness {
    /// It stands where DBCSR's files have their GPU, or it is spelt like a card.
    Perhaps,
    /// It is some GPU.
    Gpu,
    /// It is one of AMD's.
    Amd,
}

/// The word of a name that looks most like a GPU.
#[derive(Debug)]
pub(super) struct Lookalike {
    pub word: String,
    pub likeness: Likeness,
}

fn is_numbered(word: &str, series: &[&str]) -> bool {
    let digits_after = |series: &&str| Some(word.strip_prefix(*series)?.bytes().take_while(u8::is_ascii_digit).count());
    series.iter().filter_map(digits_after).any(|digits| digits >= LEAST_DIGITS)
}

/// Such as CP2K's `v2024`.
fn is_release(word: &str) -> bool {
    word.len() == "v2024".len() && word.starts_with("v20")
}

impl Lookalike {
    /// `None` if the name has a GPU of the catalogue, or nothing like one.
    pub fn in_name(name: &str) -> Option<Self> {
        if Device::mentioned_in(name).is_some() {
            return None;
        }
        let words = words(name);
        let in_dbcsrs_place = match &words[..] {
            [first, gpu, last] if first == "parameters" && last == "json" => Some(gpu),
            _ => None,
        };
        let likeness = |word: &String| {
            let is_like_card =
                (is_numbered(word, &OTHER_SERIES) && !is_release(word)) || GENERATIONS.contains(&word.as_str());
            // DBCSR writes its GPUs with a capital, unlike the `new` of a user's `parameters_new.json`.
            let is_in_place = in_dbcsrs_place == Some(word) && name.contains(&format!("_{}", word[..1].to_uppercase()));
            if AMD_BRANDS.contains(&word.as_str()) || is_numbered(word, &AMD_SERIES) {
                Some(Likeness::Amd)
            } else if OTHER_BRANDS.contains(&word.as_str()) || (is_like_card && is_in_place) {
                Some(Likeness::Gpu)
            } else {
                (is_like_card || is_in_place).then_some(Likeness::Perhaps)
            }
        };
        let lookalikes = words.iter().filter_map(|word| Some(Self { likeness: likeness(word)?, word: word.clone() }));
        lookalikes.max_by_key(|lookalike| lookalike.likeness)
    }

    /// Whether the name may well be this device's.
    pub fn suits(&self, device: &Device) -> bool {
        let is_its_brand =
            self.likeness == Likeness::Amd && device.limits.is_amd() && !self.word.contains(char::is_numeric);
        is_its_brand || device.answers_to(&self.word)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_looks_like_a_gpu_by_its_brand_its_series_or_its_place() {
        for (likeness, names) in [
            (
                Some(Likeness::Amd),
                "parameters_Mi400.json mi250tuned.json gfx1100.json parameters_RX7900XTX.json amd.json",
            ),
            (Some(Likeness::Gpu), "parameters_R100.json parameters_H20.json rtx6090.json parameters_PVC.json"),
            (
                Some(Likeness::Perhaps),
                "parameters_Frontier.json parameters_v12.json a100new.json sm_52.json volta.json",
            ),
            (
                None,
                "parameters.json parameters_new.json H2O-64.out v2024.3.out t2.json minimal.json parameters_Mi350.json",
            ),
        ] {
            for name in names.split(' ') {
                assert_eq!(Lookalike::in_name(name).map(|found| found.likeness), likeness, "{name}");
            }
        }
    }
}
