//! DBCSR's OpenCL tables.

mod files;
mod predict;
mod published;

use crate::support::*;

/// The shapes of 5, 8 and 13 in each precision, and 96x96x96, whose row has no XF. AB is 2 for a k below 10.
/// Double rows have BS 12, AL 0 and AA 1; single ones BS 24, AL 1 and AA 2.
const MIXED: &str = "@tests/fixtures/opencl/tune_multiply_mixed.csv";

fn mixed_text() -> String {
    std::fs::read_to_string(repository(&MIXED[1..])).unwrap()
}

#[test]
fn the_manual_can_be_followed() {
    let scratch = Scratch::new();
    scratch.write("tune_multiply_A100.csv", mixed_text().replace("Made-up GPU", "NVIDIA A100"));
    scratch.write("tune_multiply_V100.csv", mixed_text().replace("Made-up GPU", "Tesla V100"));
    crate::manual::follow("docs/reference/dbcsr/opencl.md", &scratch);
    assert!(scratch.read("filled.csv").lines().count() > mixed_text().lines().count());
}
