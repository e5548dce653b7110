//! A chain of dense layers: its forward pass, its gradients, and the AdamW step.

use anyhow::{Result, ensure};
use ndarray::linalg::general_mat_mul;
use ndarray::{Array1, Array2, ArrayView2, Axis};
use rand::Rng;
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Dense {
    weights: Array2<f32>,
    bias: Array1<f32>,
}

impl Dense {
    fn apply(&self, input: ArrayView2<f32>) -> Array2<f32> {
        let bias = self.bias.as_slice().expect("a bias is contiguous");
        let shape = (input.nrows(), bias.len());
        let mut output = Array2::from_shape_vec(shape, bias.repeat(shape.0)).expect("one bias for each row");
        general_mat_mul(1.0, &input, &self.weights, 1.0, &mut output);
        output
    }
}

/// The hard swish: smooth enough for the curves of a speed, and free of transcendental functions.
fn activate(z: f32) -> f32 {
    z * (0.25 * z + 0.5).clamp(0.0, 1.0)
}

fn slope(z: f32) -> f32 {
    if z.abs() < 2.0 { 0.5 * z + 0.5 } else { f32::from(u8::from(z > 0.0)) }
}

/// Dense layers with an activation between each two. Gradients and moments have the same type.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Chain(Vec<Dense>);

/// What a forward pass leaves for the backward one.
pub(crate) struct Trace {
    inputs: Vec<Array2<f32>>,
    sums: Vec<Array2<f32>>,
}

impl Chain {
    /// Random weights that keep the variance of a signal, between layers of these widths.
    pub fn new(widths: &[usize], random: &mut impl Rng) -> Self {
        let dense = |pair: &[usize]| {
            let bound = (3.0 / pair[0] as f32).sqrt();
            let weights = Array2::from_shape_simple_fn((pair[0], pair[1]), || random.random_range(-bound..bound));
            Dense { weights, bias: Array1::zeros(pair[1]) }
        };
        Self(widths.windows(2).map(dense).collect())
    }

    /// The same layers with every number 0.
    pub fn zeroed(&self) -> Self {
        let zero = |d: &Dense| Dense { weights: Array2::zeros(d.weights.dim()), bias: Array1::zeros(d.bias.dim()) };
        Self(self.0.iter().map(zero).collect())
    }

    /// The width of its output, if its layers fit each other and an input of this width.
    pub fn check(&self, mut width: usize) -> Result<usize> {
        ensure!(!self.0.is_empty(), "a network has no layer");
        for Dense { weights, bias } in &self.0 {
            ensure!(weights.dim() == (width, bias.len()), "a network's layers do not fit each other");
            ensure!(weights.iter().chain(bias).all(|x| x.is_finite()), "a network's weight is not a number");
            width = bias.len();
        }
        Ok(width)
    }

    pub fn forward(&self, input: ArrayView2<f32>) -> Array2<f32> {
        let first = self.0[0].apply(input);
        self.0[1..].iter().fold(first, |sum, layer| layer.apply(sum.mapv_into(activate).view()))
    }

    pub fn forward_traced(&self, input: Array2<f32>) -> (Array2<f32>, Trace) {
        let mut sum = self.0[0].apply(input.view());
        let mut trace = Trace { inputs: vec![input], sums: Vec::new() };
        for layer in &self.0[1..] {
            let active = sum.mapv(activate);
            trace.sums.push(std::mem::replace(&mut sum, layer.apply(active.view())));
            trace.inputs.push(active);
        }
        (sum, trace)
    }

    /// Fills `gradients` from the loss's gradient at the output. Returns the gradient at the first
    /// layer's sums, which [`Chain::through_first`] carries on to the input.
    pub fn backward(&self, trace: &Trace, mut gradient: Array2<f32>, gradients: &mut Self) -> Array2<f32> {
        for (index, layer) in self.0.iter().enumerate().rev() {
            general_mat_mul(1.0, &trace.inputs[index].t(), &gradient, 0.0, &mut gradients.0[index].weights);
            gradients.0[index].bias = gradient.sum_axis(Axis(0));
            if index > 0 {
                gradient = gradient.dot(&layer.weights.t());
                gradient.zip_mut_with(&trace.sums[index - 1], |g, &z| *g *= slope(z));
            }
        }
        gradient
    }

    pub fn through_first(&self, gradient: &Array2<f32>) -> Array2<f32> {
        gradient.dot(&self.0[0].weights.t())
    }

    /// Its weights and biases, in turns.
    fn parts(&mut self) -> impl Iterator<Item = &mut [f32]> {
        self.0.iter_mut().flat_map(|d| [d.weights.as_slice_mut(), d.bias.as_slice_mut()]).flatten()
    }
}

/// AdamW (Loshchilov and Hutter, 2019), with the weights decaying towards an anchor.
pub(crate) struct Optimiser {
    pub gradients: Chain,
    anchor: Chain,
    mean: Chain,
    square: Chain,
    correction: f32,
}

impl Optimiser {
    const MEAN_RATE: f32 = 0.1;
    const SQUARE_RATE: f32 = 0.01;

    pub fn new(anchor: Chain) -> Self {
        Self { gradients: anchor.zeroed(), mean: anchor.zeroed(), square: anchor.zeroed(), anchor, correction: 0.0 }
    }

    pub fn step(&mut self, chain: &mut Chain, rate: f32, decay: f32) {
        self.correction += Self::SQUARE_RATE * (1.0 - self.correction);
        let scaled_rate = rate * self.correction.sqrt();
        let moments = self.mean.parts().zip(self.square.parts());
        let given = self.gradients.parts().zip(self.anchor.parts());
        for (index, ((values, (means, squares)), (gradients, anchors))) in
            chain.parts().zip(moments).zip(given).enumerate()
        {
            let pull = if index % 2 == 0 { rate * decay } else { 0.0 };
            let length = values.len();
            let (means, squares) = (&mut means[..length], &mut squares[..length]);
            let (gradients, anchors) = (&gradients[..length], &anchors[..length]);
            for i in 0..length {
                // The tiny terms keep moments of unused weights from decaying into slow subnormal numbers.
                means[i] += Self::MEAN_RATE * (gradients[i] - means[i]) + 1e-20;
                squares[i] += Self::SQUARE_RATE * (gradients[i] * gradients[i] - squares[i]) + 1e-18;
                values[i] -= scaled_rate * means[i] / squares[i].sqrt() + pull * (values[i] - anchors[i]);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use rand::SeedableRng;

    use super::*;

    #[test]
    fn gradients_agree_with_finite_differences() {
        let mut random = rand_pcg::Pcg64Mcg::seed_from_u64(1);
        let chain = Chain::new(&[3, 5, 4, 2], &mut random);
        let input = Array2::from_shape_simple_fn((6, 3), || random.random_range(-2.0..2.0));
        let (output, trace) = chain.forward_traced(input.clone());
        assert_eq!(output, chain.forward(input.view()));
        let mut gradients = chain.zeroed();
        let at_input = chain.through_first(&chain.backward(&trace, Array2::ones(output.dim()), &mut gradients));

        let change = |shift: &dyn Fn(&mut Chain, &mut Array2<f32>, f32)| {
            let [up, down] = [1e-3, -1e-3].map(|by| {
                let (mut chain, mut input) = (chain.clone(), input.clone());
                shift(&mut chain, &mut input, by);
                chain.forward(input.view()).sum()
            });
            (up - down) / 2e-3
        };
        for layer in 0..3 {
            let by_weight = change(&|chain, _, by| chain.0[layer].weights[[2, 1]] += by);
            assert!((by_weight - gradients.0[layer].weights[[2, 1]]).abs() < 5e-3);
            let by_bias = change(&|chain, _, by| chain.0[layer].bias[1] += by);
            assert!((by_bias - gradients.0[layer].bias[1]).abs() < 5e-3);
        }
        assert!((change(&|_, input, by| input[[4, 0]] += by) - at_input[[4, 0]]).abs() < 5e-3);
    }
}
