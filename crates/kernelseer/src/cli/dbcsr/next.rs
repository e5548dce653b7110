//! The steps that several of DBCSR's commands lead to.

use std::path::Path;

use kernelseer_dbcsr::kernel::Device;
use kernelseer_dbcsr::model::About;

use crate::cli::next::{Next, unused};

/// The flags that name the kernels to measure.
pub const KERNEL_FLAGS: [&str; 6] = ["source", "entry", "include", "define", "kernel-set", "nvrtc"];
/// Those that describe a workload.
const WORKLOAD_FLAGS: [&str; 6] = ["workload", "stack-size", "run-length", "fill", "streams", "stacks"];

/// Running a table's entries on the shapes and stacks that they were chosen for.
pub fn validate(table: &Path) -> Next {
    Next::command("check a sample on the GPU, or without one add --compile-only", "kernelseer validate")
        .files([table])
        .repeating(&WORKLOAD_FLAGS)
        .repeating(&["shapes", "shapes-from", "cover"])
}

/// This step on a GPU, or what is left to do where kernelseer cannot take it.
pub fn if_measurable(device: &Device, step: Next) -> Next {
    if device.limits.is_amd() {
        return Next::advice(
            "build DBCSR with it and run DBCSR's own tests, since kernelseer cannot measure AMD's cards",
        );
    }
    step
}

/// Predicting with a model, into a file that does not exist yet. The autotuned entries of `tuned` stay.
pub fn predict(model: &Path, about: &About, tuned: Option<&Path>) -> Next {
    let next = Next::command("predict a table", "kernelseer predict").flag("model", [model]);
    if about.kernel_set.is_tensor() {
        return next.words("--tensor-cores").flag("output", [unused("kernels.json")]);
    }
    next.flag("merge", tuned).flag("output", [unused(about.device.dbcsr_file())])
}

pub fn train(observations: &Path) -> Next {
    Next::command("train a model on them", "kernelseer train")
        .files([observations])
        .flag("output", [unused("my.model")])
}
