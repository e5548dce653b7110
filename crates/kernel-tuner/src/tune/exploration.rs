//! How far a search departs from what its Gaussian process expects.
//!
//! A process that has only seen a plateau is too sure that there is nothing else, so its deviations are widened.

/// The factor on the deviations of a search that has stalled. A larger one leaves a plateau sooner, and spends more
/// on slow configurations.
const STALLED_WIDTH: f32 = 4.0;

/// The balance of exploring and exploiting.
#[derive(Clone, Copy)]
pub(super) struct Exploration {
    /// So many configurations are drawn at random first, as the initial design.
    pub initial_samples: usize,
    /// The factor on the deviations while there is progress.
    width: f32,
    /// After so many choices without progress, every other one has the [`STALLED_WIDTH`].
    patience: usize,
}

impl Exploration {
    /// A model says where to begin, and its favourites get their chance before it is doubted.
    pub const WITH_PRIOR: Self = Self { initial_samples: 0, width: 1.0, patience: 9 };
    /// A process that is fitted to a handful of measurements is doubted from the start.
    pub const FROM_NOTHING: Self = Self { initial_samples: 8, width: 2.0, patience: 3 };

    /// The factor on the deviations, after this many choices without progress.
    pub fn width(self, stalled: usize) -> f32 {
        let is_bold = stalled >= self.patience && (stalled - self.patience).is_multiple_of(2);
        if is_bold { STALLED_WIDTH } else { self.width }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_stalled_search_makes_every_other_choice_a_bold_one() {
        let widths = [0, 2, 3, 4, 5].map(|stalled| Exploration::FROM_NOTHING.width(stalled));
        assert_eq!(widths, [2.0, 2.0, 4.0, 2.0, 4.0]);
    }
}
