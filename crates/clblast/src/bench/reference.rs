//! A problem's inputs, and the result that the CPU gets.
//!
//! Inputs are -1, 0 or 1, so every partial sum is a small whole number. The result is then exact in any order of
//! summation, even in half precision, and is compared without a tolerance.

use half::f16;
use ndarray::{ArrayView2, ShapeBuilder};
use rand::{RngCore, SeedableRng};
use rand_pcg::Pcg64Mcg;

use super::problem::{ALPHA, BETA, Problem};
use crate::space::{GemmSize, Layout, Precision, Transposes};

/// Elements after the result, which must stay as they are. A kernel that overruns its output begins with these.
const GUARD: usize = 64;
/// Only one in so many elements counts in a dot product in half precision, which keeps a sum of millions within the
/// whole numbers that it has. A prime falls on every lane and work-item alike.
const HALF_DOT_STRIDE: usize = 61;

/// A routine as `output = alpha * product(a, b) + beta * output`, with the lengths of its buffers.
struct Form {
    a: usize,
    /// `None` for a routine with one input, which is taken as a product with the number 1.
    b: Option<usize>,
    output: usize,
    alpha: f32,
    beta: f32,
}

impl Form {
    fn of(problem: Problem) -> Self {
        match problem {
            Problem::Axpy { n } => Self { a: n, b: None, output: n, alpha: ALPHA, beta: 1.0 },
            Problem::Dot { n } => Self { a: n, b: Some(n), output: 1, alpha: 1.0, beta: 0.0 },
            Problem::Ger { m, n } => Self { a: m, b: Some(n), output: m * n, alpha: ALPHA, beta: 1.0 },
            Problem::Gemv { m, n, offset, .. } => {
                Self { a: offset + m * n, b: Some(n), output: m, alpha: ALPHA, beta: BETA }
            }
            Problem::Gemm { size: GemmSize { m, n, k }, .. } => {
                Self { a: m * k, b: Some(k * n), output: m * n, alpha: ALPHA, beta: BETA }
            }
            Problem::Copy { m, n, offset } | Problem::Transpose { m, n, offset } => {
                Self { a: offset + m * n, b: None, output: m * n, alpha: ALPHA, beta: 0.0 }
            }
        }
    }
}

fn matrix(values: &[f32], rows: usize, columns: usize, layout: Layout) -> ArrayView2<'_, f32> {
    let shape = (rows, columns).set_f(layout == Layout::ColumnMajor);
    ArrayView2::from_shape(shape, values).expect("the lengths follow from the shape")
}

fn multiply(a: &[f32], b: &[f32], [m, n, k]: [usize; 3], layout: Layout, transposes: Transposes) -> Vec<f32> {
    let a = matrix(a, m, k, layout.of_operand(transposes.a));
    let b = matrix(b, k, n, layout.of_operand(transposes.b));
    let product = a.dot(&b);
    match layout {
        Layout::RowMajor => product.iter().copied().collect(),
        Layout::ColumnMajor => product.t().iter().copied().collect(),
    }
}

/// The routine without its factors, for real inputs.
fn product(problem: Problem, a: &[f32], b: &[f32]) -> Vec<f32> {
    let times_scalar = |value: &f32| value * b[0];
    match problem {
        Problem::Axpy { .. } => a.iter().map(times_scalar).collect(),
        Problem::Dot { .. } => vec![a.iter().zip(b).map(|(a, b)| a * b).sum()],
        Problem::Ger { m, n } => multiply(a, b, [m, n, 1], Layout::ColumnMajor, Transposes::default()),
        Problem::Gemv { m, n, layout, offset } => multiply(&a[offset..], b, [m, 1, n], layout, Transposes::default()),
        Problem::Gemm { size: GemmSize { m, n, k }, layout, transposes } => {
            multiply(a, b, [m, n, k], layout, transposes)
        }
        Problem::Copy { offset, .. } => a[offset..].iter().map(times_scalar).collect(),
        Problem::Transpose { m, n, offset } => {
            matrix(&a[offset..], m, n, Layout::ColumnMajor).iter().map(times_scalar).collect()
        }
    }
}

/// The contents of a buffer.
#[derive(Clone)]
struct Elements {
    real: Vec<f32>,
    /// Empty in a real precision.
    imaginary: Vec<f32>,
}

impl Elements {
    fn random(length: usize, precision: Precision, random: &mut Pcg64Mcg) -> Self {
        let mut draw = |length: usize| {
            let mut bytes = vec![0; length];
            random.fill_bytes(&mut bytes);
            bytes.into_iter().map(|byte| f32::from(byte % 3) - 1.0).collect()
        };
        Self { real: draw(length), imaginary: draw(if precision.is_complex() { length } else { 0 }) }
    }

    fn one(precision: Precision) -> Self {
        Self { real: vec![1.0], imaginary: if precision.is_complex() { vec![0.0] } else { Vec::new() } }
    }

    /// The numbers in the order of the device's memory, where each real part is followed by its imaginary part.
    fn interleaved(self) -> Vec<f32> {
        if self.imaginary.is_empty() {
            return self.real;
        }
        self.real.into_iter().zip(self.imaginary).flat_map(|(real, imaginary)| [real, imaginary]).collect()
    }

    fn encode(self, precision: Precision) -> Vec<u8> {
        let numbers = self.interleaved().into_iter();
        match precision {
            Precision::Half => numbers.flat_map(|number| f16::from_f32(number).to_ne_bytes()).collect(),
            Precision::Single | Precision::ComplexSingle => numbers.flat_map(f32::to_ne_bytes).collect(),
            Precision::Double | Precision::ComplexDouble => numbers.map(f64::from).flat_map(f64::to_ne_bytes).collect(),
        }
    }
}

/// The number that 2, 4 or 8 bytes hold.
fn decode(bytes: &[u8]) -> f64 {
    match *bytes {
        [a, b] => f16::from_ne_bytes([a, b]).to_f64(),
        [a, b, c, d] => f32::from_ne_bytes([a, b, c, d]).into(),
        _ => f64::from_ne_bytes(bytes.try_into().expect("a number has 2, 4 or 8 bytes")),
    }
}

/// What the routine makes of `output`.
fn result(problem: Problem, a: &Elements, b: &Elements, mut output: Elements) -> Elements {
    let Form { output: length, alpha, beta, .. } = Form::of(problem);
    for part in [&mut output.real, &mut output.imaginary] {
        for value in part.iter_mut().take(length) {
            *value *= beta;
        }
    }
    let add = |sums: &mut [f32], factor: f32, a: &[f32], b: &[f32]| {
        for (sum, term) in sums.iter_mut().zip(product(problem, a, b)) {
            *sum += factor * term;
        }
    };
    add(&mut output.real, alpha, &a.real, &b.real);
    if !output.imaginary.is_empty() {
        add(&mut output.real, -alpha, &a.imaginary, &b.imaginary);
        add(&mut output.imaginary, alpha, &a.real, &b.imaginary);
        add(&mut output.imaginary, alpha, &a.imaginary, &b.real);
    }
    output
}

/// The buffers of a problem as the device holds them, and the right result.
pub(super) struct Reference {
    pub a: Vec<u8>,
    pub b: Vec<u8>,
    /// Before the call.
    pub output: Vec<u8>,
    /// The output's numbers after it.
    expected: Vec<f32>,
    precision: Precision,
}

impl Reference {
    pub fn new(problem: Problem, precision: Precision, seed: u64) -> Self {
        let form = Form::of(problem);
        let mut random = Pcg64Mcg::seed_from_u64(seed);
        let mut draw = |length| Elements::random(length, precision, &mut random);
        let mut a = draw(form.a);
        let b = form.b.map_or_else(|| Elements::one(precision), &mut draw);
        let output = draw(form.output + GUARD);
        if matches!(problem, Problem::Dot { .. }) && precision == Precision::Half {
            for stride in a.real.chunks_mut(HALF_DOT_STRIDE) {
                stride[1..].fill(0.0);
            }
        }
        let expected = result(problem, &a, &b, output.clone()).interleaved();
        Self { a: a.encode(precision), b: b.encode(precision), output: output.encode(precision), expected, precision }
    }

    /// How the device's output differs from the CPU's, if it does.
    pub fn mismatch(&self, output: &[u8]) -> Option<String> {
        let parts = if self.precision.is_complex() { 2 } else { 1 };
        let element_bytes = self.precision.bytes() as usize;
        let number_bytes = element_bytes / parts;
        let elements = output.chunks_exact(element_bytes).zip(self.expected.chunks_exact(parts));

        let mut wrong = 0;
        let mut first = None;
        for (index, (bytes, expected)) in elements.enumerate() {
            let mut numbers = bytes.chunks_exact(number_bytes).map(decode).zip(expected.iter().copied().map(f64::from));
            if let Some((actual, expected)) = numbers.find(|(actual, expected)| actual != expected) {
                wrong += 1;
                first.get_or_insert_with(|| format!("number {index} is {actual}, not {expected}"));
            }
        }
        first.map(|first| format!("{wrong} elements differ from the CPU's; {first}"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_reference_matches_products_by_hand() {
        // Column-major, a is [1 3; 2 4] and b is [5 7; 6 8].
        let a = [1.0, 2.0, 3.0, 4.0];
        let b = [5.0, 6.0, 7.0, 8.0];
        let gemm = |layout, transposes: &str| {
            product(Problem::Gemm { size: GemmSize::cube(2), layout, transposes: transposes.parse().unwrap() }, &a, &b)
        };
        assert_eq!(gemm(Layout::ColumnMajor, "NN"), [23.0, 34.0, 31.0, 46.0]);
        assert_eq!(gemm(Layout::ColumnMajor, "TN"), [17.0, 39.0, 23.0, 53.0]);
        assert_eq!(gemm(Layout::RowMajor, "NN"), [19.0, 22.0, 43.0, 50.0]);
        assert_eq!(product(Problem::Transpose { m: 2, n: 2, offset: 0 }, &a, &[1.0]), [1.0, 3.0, 2.0, 4.0]);
    }

    #[test]
    fn complex_elements_multiply_as_complex_numbers() {
        let complex = |real, imaginary| Elements { real: vec![real], imaginary: vec![imaginary] };
        let problem = Problem::cube(1);
        // 2 * (1 + 2i) * (3 + 4i) - (5 + 6i) = -15 + 14i.
        assert_eq!(
            result(problem, &complex(1.0, 2.0), &complex(3.0, 4.0), complex(5.0, 6.0)).interleaved(),
            [-15.0, 14.0]
        );
    }

    #[test]
    fn one_wrong_element_is_found_in_every_precision_even_past_the_end() {
        for precision in Precision::all() {
            let reference = Reference::new(Problem::Ger { m: 5, n: 7 }, precision, 1);
            let encode = |numbers| Elements { real: numbers, imaginary: Vec::new() }.encode(precision);
            let mut numbers = reference.expected.clone();
            assert_eq!(reference.mismatch(&encode(numbers.clone())), None);

            let parts = numbers.len() / (35 + GUARD);
            numbers[36 * parts - 1] = f32::NAN;
            let mismatch = reference.mismatch(&encode(numbers)).unwrap();
            assert!(mismatch.starts_with("1 elements differ from the CPU's; number 35 is NaN"), "{mismatch}");
        }
    }
}
