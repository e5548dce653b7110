//! A multilayer perceptron: its forward pass, and its gradients by backpropagation.

use anyhow::{Result, ensure};
use ndarray::linalg::general_mat_mul;
use ndarray::{Array1, Array2, ArrayView2, Axis, concatenate};
use rand::Rng;
use serde::{Deserialize, Serialize};

/// A fully connected layer.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Dense {
    /// One row for each input, and one column for each output.
    pub weights: Array2<f32>,
    pub bias: Array1<f32>,
}

impl Dense {
    /// LeCun's uniform initialisation, which keeps the variance of a signal.
    fn random(inputs: usize, outputs: usize, random: &mut impl Rng) -> Self {
        let bound = (3.0 / inputs as f32).sqrt();
        let weights = Array2::from_shape_simple_fn((inputs, outputs), || random.random_range(-bound..bound));
        Self { weights, bias: Array1::zeros(outputs) }
    }

    fn zeroed(&self) -> Self {
        Self { weights: Array2::zeros(self.weights.dim()), bias: Array1::zeros(self.bias.dim()) }
    }

    fn apply(&self, input: ArrayView2<f32>) -> Array2<f32> {
        let bias = self.bias.as_slice().expect("a bias is contiguous");
        let rows = input.nrows();
        let mut output = Array2::from_shape_vec((rows, bias.len()), bias.repeat(rows)).expect("one bias for each row");
        general_mat_mul(1.0, &input, &self.weights, 1.0, &mut output);
        output
    }
}

/// A hard swish that bends between -2 and 2: smooth enough for the curves of a speed, and free of transcendental
/// functions.
fn hard_swish(z: f32) -> f32 {
    z * (0.25 * z + 0.5).clamp(0.0, 1.0)
}

fn hard_swish_derivative(z: f32) -> f32 {
    if z.abs() < 2.0 { 0.5 * z + 0.5 } else { f32::from(z > 0.0) }
}

/// Dense layers with an activation between each two. Its gradients, and an optimiser's moments, have this type too.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Mlp {
    pub layers: Vec<Dense>,
}

/// A forward pass, with all that the backward pass needs of it.
pub(super) struct Activations {
    /// What each layer read.
    inputs: Vec<Array2<f32>>,
    /// What each layer but the last wrote, before the activation.
    pre_activations: Vec<Array2<f32>>,
    /// What the last layer wrote.
    pub output: Array2<f32>,
}

impl Mlp {
    /// Random weights between layers of these widths, the first being the input's.
    pub fn random(widths: &[usize], random: &mut impl Rng) -> Self {
        let layers = widths.iter().zip(&widths[1..]).map(|(&inputs, &outputs)| Dense::random(inputs, outputs, random));
        Self { layers: layers.collect() }
    }

    /// The same layers with every number 0.
    pub fn zeroed(&self) -> Self {
        Self { layers: self.layers.iter().map(Dense::zeroed).collect() }
    }

    /// The width of its output, if its layers fit each other and an input of this width.
    pub fn check(&self, input_width: usize) -> Result<usize> {
        ensure!(!self.layers.is_empty(), "a network has no layer");
        let mut width = input_width;
        for Dense { weights, bias } in &self.layers {
            ensure!(weights.dim() == (width, bias.len()), "a network's layers do not fit each other");
            ensure!(weights.iter().chain(bias).all(|value| value.is_finite()), "a network's weight is not a number");
            width = bias.len();
        }
        Ok(width)
    }

    /// Adds `count` inputs with weights of 0, from `place` on.
    pub fn insert_inputs(&mut self, place: usize, count: usize) {
        let weights = &mut self.layers[0].weights;
        let (before, behind) = weights.view().split_at(Axis(0), place);
        *weights = concatenate![Axis(0), before, Array2::zeros((count, weights.ncols())), behind];
    }

    pub fn forward(&self, input: ArrayView2<f32>) -> Array2<f32> {
        let mut output = self.layers[0].apply(input);
        for layer in &self.layers[1..] {
            output = layer.apply(output.mapv_into(hard_swish).view());
        }
        output
    }

    /// As [`Self::forward`], for training.
    pub fn activations(&self, input: Array2<f32>) -> Activations {
        let mut output = self.layers[0].apply(input.view());
        let mut inputs = vec![input];
        let mut pre_activations = Vec::new();
        for layer in &self.layers[1..] {
            let activated = output.mapv(hard_swish);
            pre_activations.push(output);
            output = layer.apply(activated.view());
            inputs.push(activated);
        }
        Activations { inputs, pre_activations, output }
    }

    /// Fills `gradients` from the loss's gradient at the output. Returns the gradient at the first layer's output,
    /// which [`Self::input_gradient`] carries on where it is needed.
    pub fn backward(&self, activations: &Activations, at_output: Array2<f32>, gradients: &mut Self) -> Array2<f32> {
        let mut gradient = at_output;
        for (index, layer) in self.layers.iter().enumerate().rev() {
            let of_layer = &mut gradients.layers[index];
            general_mat_mul(1.0, &activations.inputs[index].t(), &gradient, 0.0, &mut of_layer.weights);
            of_layer.bias = gradient.sum_axis(Axis(0));
            if index > 0 {
                gradient = gradient.dot(&layer.weights.t());
                let pre_activations = &activations.pre_activations[index - 1];
                gradient.zip_mut_with(pre_activations, |value, &z| *value *= hard_swish_derivative(z));
            }
        }
        gradient
    }

    /// The gradient at the input, from what [`Self::backward`] returns.
    pub fn input_gradient(&self, at_first_layer: &Array2<f32>) -> Array2<f32> {
        at_first_layer.dot(&self.layers[0].weights.t())
    }
}

#[cfg(test)]
mod tests {
    use rand::SeedableRng;

    use super::*;

    #[test]
    fn gradients_agree_with_finite_differences() {
        let mut random = rand_pcg::Pcg64Mcg::seed_from_u64(1);
        let mlp = Mlp::random(&[3, 5, 4, 2], &mut random);
        let input = Array2::from_shape_simple_fn((6, 3), || random.random_range(-2.0..2.0));
        let activations = mlp.activations(input.clone());
        assert_eq!(activations.output, mlp.forward(input.view()));

        // The loss is the sum of the outputs.
        let mut gradients = mlp.zeroed();
        let at_first_layer = mlp.backward(&activations, Array2::ones(activations.output.dim()), &mut gradients);
        let at_input = mlp.input_gradient(&at_first_layer);

        let difference = |shift: &dyn Fn(&mut Mlp, &mut Array2<f32>, f32)| {
            let [up, down] = [1e-3, -1e-3].map(|by| {
                let mut mlp = mlp.clone();
                let mut input = input.clone();
                shift(&mut mlp, &mut input, by);
                mlp.forward(input.view()).sum()
            });
            (up - down) / 2e-3
        };
        for layer in 0..3 {
            let by_weight = difference(&|mlp, _, by| mlp.layers[layer].weights[[2, 1]] += by);
            assert!((by_weight - gradients.layers[layer].weights[[2, 1]]).abs() < 5e-3);
            let by_bias = difference(&|mlp, _, by| mlp.layers[layer].bias[1] += by);
            assert!((by_bias - gradients.layers[layer].bias[1]).abs() < 5e-3);
        }
        let by_input = difference(&|_, input, by| input[[4, 0]] += by);
        assert!((by_input - at_input[[4, 0]]).abs() < 5e-3);
    }
}
