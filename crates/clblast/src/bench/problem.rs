//! The calls that exercise each family's kernel, their inputs, and the results that the CPU gets.
//!
//! Inputs are -1, 0 or 1, so every partial sum is a small whole number. The result is then exact in
//! any order of summation, even in half precision, and is compared without a tolerance.

use half::f16;
use ndarray::{ArrayView2, ShapeBuilder};
use rand::{RngCore, SeedableRng};

use crate::{Family, Precision};

pub(super) const ALPHA: f32 = 2.0;
/// Repeated calls then neither overflow nor decay into slow subnormal numbers.
pub(super) const BETA: f32 = -1.0;
/// Elements after the result, which must stay as they are.
const GUARD: usize = 64;
/// Keeps a dot product of millions within the whole numbers that half precision has.
const HALF_DOT_STRIDE: usize = 61;

/// A call of one routine. Matrices are column-major unless it says otherwise.
#[derive(Clone, Copy, Debug)]
pub(super) enum Problem {
    Axpy { n: usize },
    Dot { n: usize },
    Ger { m: usize, n: usize },
    Gemv { m: usize, n: usize, row_major: bool, offset: usize },
    Gemm { m: usize, n: usize, k: usize, row_major: bool },
    Copy { m: usize, n: usize, transpose: bool, offset: usize },
}

/// The index of the problem that is timed, among a family's.
pub(super) const TIMED_PROBLEM: usize = 0;

/// Whether there is a call here that exercises the family.
pub(crate) fn can_run(family: Family) -> bool {
    !problems(family).is_empty()
}

/// First the call that is timed, of the size that the library's tuner uses, then one of another
/// shape where the kernel takes any. An offset keeps the library from choosing a fast kernel.
pub(super) fn problems(family: Family) -> &'static [Problem] {
    use Problem::*;
    match family {
        Family::Xaxpy => &[Axpy { n: 4 << 20 }, Axpy { n: 100_003 }],
        Family::Xdot => &[Dot { n: 2 << 20 }, Dot { n: 100_003 }],
        Family::Xger => &[Ger { m: 1024, n: 1024 }, Ger { m: 333, n: 517 }],
        Family::Xgemv => &[
            Gemv { m: 2048, n: 2048, row_major: false, offset: 2048 },
            Gemv { m: 333, n: 517, row_major: true, offset: 3 },
        ],
        Family::XgemvFast => &[
            Gemv { m: 2048, n: 2048, row_major: false, offset: 0 },
            Gemv { m: 1024, n: 768, row_major: false, offset: 0 },
        ],
        Family::XgemvFastRot => &[
            Gemv { m: 2048, n: 2048, row_major: true, offset: 0 },
            Gemv { m: 4096, n: 384, row_major: true, offset: 0 },
        ],
        Family::Xgemm => {
            &[Gemm { m: 1024, n: 1024, k: 1024, row_major: false }, Gemm { m: 333, n: 135, k: 211, row_major: true }]
        }
        Family::XgemmDirect => {
            &[Gemm { m: 256, n: 256, k: 256, row_major: false }, Gemm { m: 133, n: 75, k: 91, row_major: true }]
        }
        Family::Copy => &[
            Copy { m: 1024, n: 1024, transpose: false, offset: 0 },
            Copy { m: 512, n: 768, transpose: false, offset: 0 },
        ],
        Family::Pad => &[
            Copy { m: 1024, n: 1024, transpose: false, offset: 1024 },
            Copy { m: 333, n: 517, transpose: false, offset: 3 },
        ],
        Family::Transpose => &[Copy { m: 1024, n: 1024, transpose: true, offset: 0 }],
        Family::Padtranspose => &[
            Copy { m: 1024, n: 1024, transpose: true, offset: 1024 },
            Copy { m: 333, n: 517, transpose: true, offset: 3 },
        ],
        Family::GemmRoutine | Family::Invert | Family::TrsvRoutine | Family::Xconvgemm => &[],
    }
}

/// A buffer's real parts, and its imaginary parts if it has any.
type Planes = Vec<Vec<f32>>;

/// The buffers of a problem, as the device holds them.
pub(super) struct Data {
    pub inputs: [Vec<u8>; 2],
    /// The output before the call.
    pub start: Vec<u8>,
    expected: Planes,
    precision: Precision,
}

fn bytes(planes: &Planes, precision: Precision) -> Vec<u8> {
    let width = precision.bytes() as usize / planes.len();
    let mut bytes = vec![0; planes[0].len() * planes.len() * width];
    for (part, plane) in planes.iter().enumerate() {
        for (element, &value) in bytes.chunks_exact_mut(width * planes.len()).zip(plane) {
            match width {
                2 => element[..2].copy_from_slice(&f16::from_f32(value).to_ne_bytes()),
                4 => element[4 * part..][..4].copy_from_slice(&value.to_ne_bytes()),
                _ => element[8 * part..][..8].copy_from_slice(&f64::from(value).to_ne_bytes()),
            }
        }
    }
    bytes
}

fn matrix(values: &[f32], rows: usize, columns: usize, row_major: bool) -> ArrayView2<'_, f32> {
    ArrayView2::from_shape((rows, columns).set_f(!row_major), values).expect("the lengths follow from the shape")
}

impl Problem {
    /// The lengths of the two inputs and of the output, and the factors of the product and of the old output.
    fn layout(self) -> ([usize; 3], f32, f32) {
        match self {
            Self::Axpy { n } => ([n, 1, n], ALPHA, 1.0),
            Self::Dot { n } => ([n, n, 1], 1.0, 0.0),
            Self::Ger { m, n } => ([m, n, m * n], ALPHA, 1.0),
            Self::Gemv { m, n, offset, .. } => ([offset + m * n, n, m], ALPHA, BETA),
            Self::Gemm { m, n, k, .. } => ([m * k, k * n, m * n], ALPHA, BETA),
            Self::Copy { m, n, offset, .. } => ([offset + m * n, 1, m * n], ALPHA, 0.0),
        }
    }

    /// The routine without its factors, for real inputs. Where it has one input, `b` is a single number.
    fn product(self, a: &[f32], b: &[f32]) -> Vec<f32> {
        let multiply = |a: &[f32], [m, n, k]: [usize; 3], row_major| {
            let product = matrix(a, m, k, row_major).dot(&matrix(b, k, n, row_major));
            if row_major { product.iter().copied().collect() } else { product.t().iter().copied().collect() }
        };
        match self {
            Self::Axpy { .. } => a.iter().map(|a| a * b[0]).collect(),
            Self::Dot { .. } => vec![a.iter().zip(b).map(|(a, b)| a * b).sum()],
            Self::Ger { m, n } => multiply(a, [m, n, 1], false),
            Self::Gemv { m, n, row_major, offset } => multiply(&a[offset..], [m, 1, n], row_major),
            Self::Gemm { m, n, k, row_major } => multiply(a, [m, n, k], row_major),
            Self::Copy { m, n, transpose: true, offset } => {
                matrix(&a[offset..], m, n, false).iter().map(|a| a * b[0]).collect()
            }
            Self::Copy { offset, .. } => a[offset..].iter().map(|a| a * b[0]).collect(),
        }
    }

    pub fn data(self, precision: Precision, seed: u64) -> Data {
        let (mut random, parts) = (rand_pcg::Pcg64Mcg::seed_from_u64(seed), 1 + usize::from(precision.is_complex()));
        let mut draw = |length: usize| -> Planes {
            let plane = |_| {
                let mut drawn = vec![0; length];
                random.fill_bytes(&mut drawn);
                drawn.into_iter().map(|byte| f32::from(byte % 3) - 1.0).collect()
            };
            (0..parts).map(plane).collect()
        };
        let ([first, second, length], alpha, beta) = self.layout();
        let (mut a, mut b, start) = (draw(first), draw(second), draw(length + GUARD));
        if second == 1 {
            b = [vec![1.0], vec![0.0]][..parts].into();
        }
        if matches!(self, Self::Dot { .. }) && precision == Precision::Half {
            a[0].iter_mut()
                .enumerate()
                .filter(|(index, _)| index % HALF_DOT_STRIDE != 0)
                .for_each(|(_, value)| *value = 0.0);
        }
        let mut expected = start.clone();
        expected.iter_mut().flat_map(|plane| &mut plane[..length]).for_each(|value| *value *= beta);
        for (i, j) in (0..parts).flat_map(|i| (0..parts).map(move |j| (i, j))) {
            let factor = if i + j == 2 { -alpha } else { alpha };
            expected[(i + j) % 2]
                .iter_mut()
                .zip(self.product(&a[i], &b[j]))
                .for_each(|(sum, term)| *sum += factor * term);
        }
        Data {
            inputs: [&a, &b].map(|planes| bytes(planes, precision)),
            start: bytes(&start, precision),
            expected,
            precision,
        }
    }
}

impl Data {
    /// How the device's output differs from the CPU's, if it does.
    pub fn mismatch(&self, output: &[u8]) -> Option<String> {
        let parts = self.expected.len();
        let number = |bytes: &[u8]| match *bytes {
            [a, b] => f16::from_ne_bytes([a, b]).to_f64(),
            [a, b, c, d] => f32::from_ne_bytes([a, b, c, d]).into(),
            _ => f64::from_ne_bytes(bytes.try_into().expect("a number has 2, 4 or 8 bytes")),
        };
        let (mut wrong, mut first) = (0, None);
        for (index, element) in output.chunks_exact(self.precision.bytes() as usize).enumerate() {
            let pairs = element.chunks_exact(element.len() / parts).zip(&self.expected);
            if let Some((got, due)) =
                pairs.map(|(bytes, plane)| (number(bytes), f64::from(plane[index]))).find(|(a, b)| a != b)
            {
                wrong += 1;
                first.get_or_insert((index, got, due));
            }
        }
        first.map(|(index, got, due)| {
            format!("{wrong} elements differ from the CPU's; number {index} is {got}, not {due}")
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_reference_matches_products_by_hand() {
        // Column-major, a is [1 3; 2 4] and b is [5 7; 6 8].
        let (a, b) = ([1.0, 2.0, 3.0, 4.0], [5.0, 6.0, 7.0, 8.0]);
        assert_eq!(Problem::Gemm { m: 2, n: 2, k: 2, row_major: false }.product(&a, &b), [23.0, 34.0, 31.0, 46.0]);
        assert_eq!(Problem::Gemm { m: 2, n: 2, k: 2, row_major: true }.product(&a, &b), [19.0, 22.0, 43.0, 50.0]);
        assert_eq!(Problem::Copy { m: 2, n: 2, transpose: true, offset: 0 }.product(&a, &[1.0]), [1.0, 3.0, 2.0, 4.0]);
    }

    #[test]
    fn one_wrong_element_is_found_in_every_precision_even_past_the_end() {
        for precision in Precision::ALL {
            let data = Problem::Ger { m: 5, n: 7 }.data(precision, 1);
            let mut output = data.expected.clone();
            assert_eq!(data.mismatch(&bytes(&output, precision)), None);
            output.last_mut().unwrap()[35] = f32::NAN;
            assert!(
                data.mismatch(&bytes(&output, precision))
                    .unwrap()
                    .starts_with("1 elements differ from the CPU's; number 35 is NaN")
            );
        }
    }
}
