//! How far a search departs from what its Gaussian process expects, and when it does without its model.
//!
//! A process that has only seen a plateau is too sure that there is nothing else, so its deviations are widened. One
//! that is centred on a wrong model never looks where that model expects nothing, however wide they are.

/// What one choice goes by.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Stance {
    /// Whether it asks the process about the model's estimate, or else the one that knows no model.
    pub trusts_prior: bool,
    /// The factor on the deviations. A larger one leaves a plateau sooner, and spends more on slow configurations.
    pub width: f32,
}

/// The balance of exploring and exploiting.
#[derive(Clone, Copy)]
pub(super) struct Exploration {
    /// So many configurations are spread over the space first, as the initial design.
    pub initial_samples: usize,
    /// The stance while there is progress.
    usual: Stance,
    /// After so many choices without progress, every other one has the stance `stalled`.
    patience: usize,
    stalled: Stance,
}

impl Exploration {
    /// A model says where to begin. Once it brings no progress, it takes turns with the search from nothing.
    pub const WITH_PRIOR: Self = Self {
        initial_samples: 0,
        usual: Stance { trusts_prior: true, width: 1.0 },
        patience: 2,
        stalled: Self::FROM_NOTHING.usual,
    };
    /// A process that is fitted to a handful of measurements is doubted from the start.
    pub const FROM_NOTHING: Self = Self {
        initial_samples: 5,
        usual: Stance { trusts_prior: false, width: 2.0 },
        patience: 3,
        stalled: Stance { trusts_prior: false, width: 3.0 },
    };

    /// The stance after this many choices without progress.
    pub fn stance(self, stalled: usize) -> Stance {
        let is_bold = stalled >= self.patience && (stalled - self.patience).is_multiple_of(2);
        if is_bold { self.stalled } else { self.usual }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_stalled_search_makes_every_other_choice_a_bold_one() {
        let widths = [0, 2, 3, 4, 5].map(|stalled| Exploration::FROM_NOTHING.stance(stalled).width);
        assert_eq!(widths, [2.0, 2.0, 3.0, 2.0, 3.0]);
        let trusts = [0, 1, 2, 3, 4].map(|stalled| Exploration::WITH_PRIOR.stance(stalled).trusts_prior);
        assert_eq!(trusts, [true, true, false, true, false]);
    }
}
