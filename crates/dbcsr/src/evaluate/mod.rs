//! Grouped cross-validation of the model beside baselines, without a GPU. Whole shapes, regions or devices are held
//! out, never single rows.
//!
//! Measured shapes show how fast each method's choices are among the measured configurations. Shapes with a table's
//! entry alone show only whether a method would have found that entry.

mod baselines;
mod evaluation;
mod finding;
mod job;
mod learner;
mod methods;
mod metrics;
mod shape_data;
mod splits;
mod summary;
mod wording;

pub use evaluation::Evaluation;
pub use finding::{Evidence, Finding, Score, Split};
pub use job::{Options, Subject, Summary, evaluate, list_folds};
