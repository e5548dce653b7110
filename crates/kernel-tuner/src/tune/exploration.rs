//! How boldly a search chooses.

/// How far a search strays from what the process believes. A process that has only seen a plateau
/// is too sure that there is nothing else, so its deviations are widened.
pub(super) struct Temper {
    /// So many are drawn at random first.
    pub random: usize,
    width: f32,
    /// After so many choices without progress, every other one has the width [`Temper::WIDEST`].
    patience: usize,
}

impl Temper {
    pub const WITH_PRIOR: Self = Self { random: 0, width: 1.0, patience: 9 };
    pub const FROM_NOTHING: Self = Self { random: 8, width: 2.0, patience: 3 };
    const WIDEST: f32 = 4.0;

    /// The factor on the deviations, after this many choices without progress.
    pub fn width(&self, stalled: usize) -> f32 {
        if stalled.checked_sub(self.patience).is_some_and(|beyond| beyond % 2 == 0) { Self::WIDEST } else { self.width }
    }
}
