//! How a budget is divided among shapes.

use std::collections::HashMap;

use crate::kernel::Shape;

/// With flops, this part of the budget is divided evenly. The rest goes by their square root, since
/// further measurements of one shape gain less and less.
const EVEN_PART: f64 = 1.0 / 3.0;

/// A shape's claim on the budget.
#[derive(Clone, Copy, Debug)]
pub(super) struct Claim {
    pub shape: Shape,
    /// It is 1 on average.
    pub weight: f64,
}

/// One for each shape, in their order.
pub(super) fn claims(shapes: &[Shape], flops: Option<&HashMap<Shape, f64>>) -> Vec<Claim> {
    let root = |shape: &Shape| match flops {
        Some(flops) => flops.get(shape).map_or(0.0, |flops| flops.sqrt()),
        None => 1.0,
    };
    let mean = shapes.iter().map(root).sum::<f64>() / shapes.len() as f64;
    let claim = |shape: &Shape| Claim { shape: *shape, weight: EVEN_PART + (1.0 - EVEN_PART) * root(shape) / mean };
    shapes.iter().map(claim).collect()
}

/// Equal ones keep their order.
pub(super) fn sort_heaviest_first(claims: &mut [Claim]) {
    claims.sort_by(|a, b| b.weight.total_cmp(&a.weight));
}
