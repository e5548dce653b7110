//! The calls of GEMM that a user's program makes.

use std::fmt::{self, Display};
use std::str::FromStr;

use anyhow::{Context, Error, Result, bail, ensure};
use serde::{Deserialize, Serialize};

/// Each size is timed for every candidate, and has its buffers in every worker.
const MAX_SIZES: usize = 16;
/// Far beyond any count of calls, and far from overflowing a sum of weighted times.
const MAX_WEIGHT: f64 = 1e15;

/// The sizes of `C = A B`, where C is `m` by `n`, and `k` is summed over.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) struct GemmSize {
    pub m: usize,
    pub n: usize,
    pub k: usize,
}

impl GemmSize {
    pub const fn cube(edge: usize) -> Self {
        Self { m: edge, n: edge, k: edge }
    }

    /// Its multiplications.
    pub fn volume(self) -> f64 {
        self.m as f64 * self.n as f64 * self.k as f64
    }

    /// The largest threshold at which the library takes its indirect kernel for it. It compares the threshold's cube
    /// with the volume.
    pub fn edge(self) -> u32 {
        let nearest = self.volume().cbrt().round();
        (if nearest.powi(3) > self.volume() { nearest - 1.0 } else { nearest }) as u32
    }

    /// The elements of A, B and C.
    pub fn elements(self) -> [u64; 3] {
        let [m, n, k] = [self.m, self.n, self.k].map(|extent| extent as u64);
        [m * k, k * n, m * n]
    }
}

impl Display for GemmSize {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "{}x{}x{}", self.m, self.n, self.k)
    }
}

impl FromStr for GemmSize {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let extents: Result<Vec<u32>, _> = text.split(['x', 'X', '×', '*']).map(|part| part.trim().parse()).collect();
        let Ok(&[m, n, k]) = extents.as_deref() else {
            bail!("write a size as MxNxK, such as 4096x64x4096, with each number below 2^32")
        };
        ensure!(m > 0 && n > 0 && k > 0, "a size cannot be 0; GEMM needs M, N and K of at least 1");
        Ok(Self { m: m as usize, n: n as usize, k: k as usize })
    }
}

/// A size, and how often it is called beside the others.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct WeightedSize {
    pub(crate) size: GemmSize,
    pub(crate) weight: f64,
}

impl FromStr for WeightedSize {
    type Err = Error;

    /// `MxNxK` or `MxNxK:WEIGHT`.
    fn from_str(text: &str) -> Result<Self> {
        let (size, weight) = text.split_once([':', '=']).unwrap_or((text, "1"));
        let size = size.parse()?;
        let weight = weight.trim().parse().ok().filter(|&weight| weight > 0.0 && weight <= MAX_WEIGHT);
        let weight = weight.context("a weight is a number above 0 and up to 1e15, as in 512x512x64:20")?;
        Ok(Self { size, weight })
    }
}

/// The order of a matrix's elements.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, strum::Display)]
pub enum Layout {
    /// As in C.
    #[strum(serialize = "row-major")]
    RowMajor,
    /// As in Fortran.
    #[default]
    #[strum(serialize = "column-major")]
    ColumnMajor,
}

impl Layout {
    /// The leading dimension of a matrix without gaps.
    pub(crate) fn stride(self, rows: usize, columns: usize) -> usize {
        match self {
            Self::RowMajor => columns,
            Self::ColumnMajor => rows,
        }
    }

    /// That of an operand as the routine uses it. A transposed matrix is the same memory in the other layout.
    pub(crate) fn of_operand(self, is_transposed: bool) -> Self {
        match (self, is_transposed) {
            (layout, false) => layout,
            (Self::RowMajor, true) => Self::ColumnMajor,
            (Self::ColumnMajor, true) => Self::RowMajor,
        }
    }
}

impl FromStr for Layout {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        match text.to_lowercase().trim().trim_end_matches("major").trim_end_matches(['-', '_', ' ']) {
            "row" => Ok(Self::RowMajor),
            "col" | "column" => Ok(Self::ColumnMajor),
            _ => bail!("write row or column"),
        }
    }
}

/// Which of GEMM's inputs are transposed.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Transposes {
    pub(crate) a: bool,
    pub(crate) b: bool,
}

impl Display for Transposes {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let letter = |is_transposed| if is_transposed { 'T' } else { 'N' };
        write!(out, "{}{}", letter(self.a), letter(self.b))
    }
}

impl FromStr for Transposes {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        match *text.trim().to_uppercase().as_bytes() {
            [a @ (b'N' | b'T'), b @ (b'N' | b'T')] => Ok(Self { a: a == b'T', b: b == b'T' }),
            _ => bail!("write NN, NT, TN or TT, for A and then B"),
        }
    }
}

/// The default has no size, and stands for the sizes of the library's tuners.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Workload {
    /// In order, each once.
    pub(crate) sizes: Vec<WeightedSize>,
    pub(crate) layout: Layout,
    pub(crate) transposes: Transposes,
}

impl Workload {
    /// The weights of a size that is there twice add up.
    pub fn new(given: &[WeightedSize], layout: Layout, transposes: Transposes) -> Result<Self> {
        let mut given = given.to_vec();
        given.sort_by_key(|weighted| weighted.size);
        let joined = |same: &[WeightedSize]| WeightedSize {
            size: same[0].size,
            weight: same.iter().map(|weighted| weighted.weight).sum(),
        };
        let sizes: Vec<WeightedSize> = given.chunk_by(|a, b| a.size == b.size).map(joined).collect();
        ensure!(sizes.len() <= MAX_SIZES, "{} sizes are more than the limit of {MAX_SIZES}", sizes.len());
        Ok(Self { sizes, layout, transposes })
    }

    pub(crate) fn is_standard(&self) -> bool {
        self.sizes.is_empty()
    }

    /// The part whose sizes are wanted, or all of it if none is.
    pub(crate) fn part(&self, is_wanted: impl Fn(GemmSize) -> bool) -> Self {
        let sizes: Vec<WeightedSize> = self.sizes.iter().copied().filter(|weighted| is_wanted(weighted.size)).collect();
        if sizes.is_empty() { self.clone() } else { Self { sizes, ..*self } }
    }
}

impl Display for Workload {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let sizes: Vec<String> =
            self.sizes.iter().map(|WeightedSize { size, weight }| format!("{size}:{weight}")).collect();
        write!(out, "{} {} {}", sizes.join(","), self.layout, self.transposes)
    }
}

impl FromStr for Workload {
    type Err = Error;

    /// As it is displayed.
    fn from_str(text: &str) -> Result<Self> {
        let words: Vec<&str> = text.split_whitespace().collect();
        let [sizes, layout, transposes] = words[..] else {
            bail!("it needs sizes, a layout and transposes, as in 64x8x8:1,8x8x8:2 row-major NN")
        };
        let sizes: Vec<WeightedSize> = sizes.split(',').map(str::parse).collect::<Result<_>>()?;
        Self::new(&sizes, layout.parse()?, transposes.parse()?)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn workload(text: &str) -> Result<Workload> {
        let sizes: Vec<WeightedSize> = text.split(',').map(str::parse).collect::<Result<_>>()?;
        Workload::new(&sizes, "Row-Major".parse()?, "tn".parse()?)
    }

    #[test]
    fn a_workload_has_one_spelling_however_it_is_typed() {
        let typed = workload("64 X 8 X 8=0.5, 8×8×8, 64*8*8:2").unwrap();
        assert_eq!(typed.to_string(), "8x8x8:1,64x8x8:2.5 row-major TN");
        assert_eq!(typed.to_string().parse::<Workload>().unwrap(), typed);
    }

    #[test]
    fn what_is_no_size_is_refused_with_its_cause() {
        for (text, cause) in [
            ("64x0x64", "cannot be 0"),
            ("64x64", "as MxNxK"),
            ("64x-1x64", "as MxNxK"),
            ("64x64x99999999999", "below 2^32"),
            ("8x8x8:0", "above 0"),
            ("8x8x8:nan", "above 0"),
        ] {
            assert!(workload(text).unwrap_err().to_string().contains(cause), "{text}");
        }
    }

    #[test]
    fn the_edge_is_the_last_threshold_that_takes_the_indirect_kernel() {
        // 524³ = 143,877,824 <= 144,000,000 < 525³.
        let edge = |text: &str| text.parse::<GemmSize>().unwrap().edge();
        assert_eq!(["1500x1500x64", "4096x64x4096", "10x10x10", "999x1x1", "1x1x1"].map(edge), [524, 1024, 10, 9, 1]);
    }
}
