//! AdamW (Loshchilov and Hutter, 2019), with the weights decaying towards an anchor.
//!
//! An anchor of zeros is ordinary weight decay. A fitted network as the anchor keeps fine-tuning close to it.

use super::layers::{Dense, Mlp};

/// Adam's 1 - β₁, at its usual value: the mean of the gradients spans about ten steps.
const MEAN_RATE: f32 = 0.1;
/// Adam's 1 - β₂. The mean of the squares spans about a hundred steps, which lets it settle in a short fit.
const SQUARE_RATE: f32 = 0.01;
/// Added to each mean, so that those of unused weights do not decay into slow subnormal numbers.
const MEAN_FLOOR: f32 = 1e-20;
/// Does the same for each mean square, and so also keeps the division safe, as Adam's ε does.
const SQUARE_FLOOR: f32 = 1e-18;

/// One of a layer's two arrays.
#[derive(Clone, Copy)]
enum Tensor {
    Weights,
    Bias,
}

impl Tensor {
    fn of(self, layer: &Dense) -> &[f32] {
        let values = match self {
            Self::Weights => layer.weights.as_slice(),
            Self::Bias => layer.bias.as_slice(),
        };
        values.expect("a layer is contiguous")
    }

    fn of_mut(self, layer: &mut Dense) -> &mut [f32] {
        let values = match self {
            Self::Weights => layer.weights.as_slice_mut(),
            Self::Bias => layer.bias.as_slice_mut(),
        };
        values.expect("a layer is contiguous")
    }
}

/// The optimiser's state for one perceptron.
pub(super) struct AdamW {
    /// Those of the present batch, for the caller to fill before each step.
    pub gradients: Mlp,
    anchor: Mlp,
    /// The moving mean of the gradients.
    means: Mlp,
    /// The moving mean of their squares.
    squares: Mlp,
    /// 1 - β₂ᵗ, which corrects the squares for starting at 0. The means are not corrected.
    bias_correction: f32,
}

impl AdamW {
    pub fn new(anchor: Mlp) -> Self {
        let zeros = anchor.zeroed();
        Self { gradients: zeros.clone(), anchor, means: zeros.clone(), squares: zeros, bias_correction: 0.0 }
    }

    pub fn step(&mut self, mlp: &mut Mlp, learning_rate: f32, weight_decay: f32) {
        self.bias_correction += SQUARE_RATE * (1.0 - self.bias_correction);
        let rate = learning_rate * self.bias_correction.sqrt();
        for layer in 0..mlp.layers.len() {
            self.update(mlp, layer, Tensor::Weights, rate, learning_rate * weight_decay);
            self.update(mlp, layer, Tensor::Bias, rate, 0.0);
        }
    }

    fn update(&mut self, mlp: &mut Mlp, layer: usize, tensor: Tensor, rate: f32, decay: f32) {
        // Slices of one known length let the loop vectorise.
        let values = tensor.of_mut(&mut mlp.layers[layer]);
        let length = values.len();
        let means = &mut tensor.of_mut(&mut self.means.layers[layer])[..length];
        let squares = &mut tensor.of_mut(&mut self.squares.layers[layer])[..length];
        let gradients = &tensor.of(&self.gradients.layers[layer])[..length];
        let anchors = &tensor.of(&self.anchor.layers[layer])[..length];
        for i in 0..length {
            means[i] += MEAN_RATE * (gradients[i] - means[i]) + MEAN_FLOOR;
            squares[i] += SQUARE_RATE * (gradients[i] * gradients[i] - squares[i]) + SQUARE_FLOOR;
            values[i] -= rate * means[i] / squares[i].sqrt() + decay * (values[i] - anchors[i]);
        }
    }
}

#[cfg(test)]
mod tests {
    use ndarray::array;

    use super::*;

    fn mlp(weight: f32, bias: f32) -> Mlp {
        Mlp { layers: vec![Dense { weights: array![[weight]], bias: array![bias] }] }
    }

    #[test]
    fn a_weight_decays_towards_its_anchor_and_a_bias_does_not() {
        let mut optimiser = AdamW::new(mlp(1.0, 1.0));
        let mut fitted = mlp(3.0, 3.0);
        optimiser.step(&mut fitted, 0.5, 0.5);
        // Without a gradient: 3 - 0.5 * 0.5 * (3 - 1).
        assert_eq!(fitted, mlp(2.5, 3.0));
    }
}
