//! Why a configuration was measured.

use std::fmt;
use std::sync::Arc;

use strum::{Display, EnumString};

/// One word of the column `origin`.
#[derive(Clone, Debug, PartialEq, Eq, Display, EnumString)]
#[strum(serialize_all = "lowercase", ascii_case_insensitive)]
pub enum Reason {
    /// The model picked it.
    Model,
    /// It is a small change of one that the model picked.
    Near,
    /// It was drawn at random.
    Random,
    /// It is the shape's entry in the user's table.
    Present,
    /// It is DBCSR's generic kernel.
    #[strum(serialize = "fallback")]
    Generic,
    /// The user listed it.
    Listed,
    /// It is the entry of a kernel list, and so runs on this program's kernels whatever others are named.
    Own,
    /// It was timed again, in turns with the other finalists of its shape.
    Final,
    /// It was read from a log of DBCSR's autotuner.
    Imported,
    /// It shows a run's progress, and is never learnt from.
    Probe,
    /// It was copied from a recording, not measured.
    Replay,
    /// Any other word, which is kept as it is and means nothing here.
    #[strum(default)]
    Other(String),
}

/// All reasons for one measurement. Files join them with `+`.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Origin {
    reasons: Arc<[Reason]>,
}

impl Origin {
    /// As a file spells it.
    pub fn read(text: &str) -> Self {
        if text.is_empty() {
            return Self::default();
        }
        Self { reasons: text.split('+').map(Reason::from).collect() }
    }

    /// Whether this is among the reasons.
    pub fn has(&self, reason: Reason) -> bool {
        self.reasons.contains(&reason)
    }
}

impl<const N: usize> From<[Reason; N]> for Origin {
    fn from(reasons: [Reason; N]) -> Self {
        Self { reasons: reasons.into() }
    }
}

impl fmt::Display for Origin {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let words: Vec<String> = self.reasons.iter().map(Reason::to_string).collect();
        f.write_str(&words.join("+"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn known_words_count_in_any_letter_case_and_others_are_kept() {
        let origin = Origin::read("PROBE+table_H100");
        assert!(origin.has(Reason::Probe) && !origin.has(Reason::Final));
        assert_eq!(origin.to_string(), "probe+table_H100");
        assert_eq!(Origin::read("").to_string(), "");
    }
}
