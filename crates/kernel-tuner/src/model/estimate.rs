//! What a model expects of a configuration.

/// A little more than certainty, so that even among sure failures there is an order.
const CERTAINTY: f32 = 1.001;
/// The power of the chance of running in a configuration's promise: failing is worse than being slow.
const CAUTION: i32 = 4;

/// What a model expects of a configuration.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Estimate {
    /// Its fraction of the best speed.
    pub merit: f32,
    /// The chance that it fails.
    pub risk: f32,
}

impl Estimate {
    /// Without a model, all are alike.
    pub const UNINFORMED: Self = Self { merit: 1.0, risk: 0.0 };

    /// Never quite zero.
    pub fn chance_to_run(self) -> f32 {
        CERTAINTY - self.risk
    }

    /// The higher, the better a choice it is.
    pub fn promise(self) -> f32 {
        self.merit * self.chance_to_run().powi(CAUTION)
    }
}
