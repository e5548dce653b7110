//! How much one device's row says about another's.

use std::collections::BTreeSet;

use crate::known::Known;
use crate::{Device, DeviceType, Family, Precision};

/// The features of a pair of rows, each with the weight that a fit starts from and is pulled towards.
pub(crate) const FEATURES: [(&str, f32); 12] = [
    ("both GPUs", 2.0),
    ("both CPUs", 2.0),
    ("same vendor and type", 2.0),
    ("same architecture", 1.0),
    ("architectures begin alike", 0.5),
    ("architectures are numbered alike", 0.5),
    ("names share words", 1.0),
    ("same device", 2.0),
    ("rows agree in other families", 1.0),
    ("same precision", 1.0),
    ("doublings of the element size", -0.5),
    ("both real or both complex", 0.0),
];

pub(crate) type Features = [f32; FEATURES.len()];

/// Model numbers that differ by this share are about one generation apart.
const GENERATION: f32 = 0.1;
/// Agreement in this many tables is trusted halfway.
const HALF_TRUST: f32 = 10.0;
/// Brings the agreement, a difference between shares of equal values, to the others' scale.
const AGREEMENT_SCALE: f32 = 10.0;

fn words(name: &str) -> BTreeSet<String> {
    name.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty()).map(str::to_lowercase).collect()
}

/// The architecture without AMD's feature suffixes, and its last number: 86 for `SM8.6`.
fn architecture(device: &Device) -> (&str, Option<f32>) {
    let name = device.architecture.split(':').next().unwrap_or_default();
    let number = name.replace('.', "").rsplit(|c: char| !c.is_ascii_digit()).find_map(|part| part.parse::<u16>().ok());
    (name, number.filter(|&number| number > 0).map(f32::from))
}

/// What ties one device to another.
#[derive(Clone)]
pub(crate) struct Tie {
    described: [f32; 8],
    /// For each family: by how much the two agree more than others do, summed, and in how many tables.
    agreement: [[f32; 2]; 16],
    total: [f32; 2],
}

impl Tie {
    fn described(a: &Device, b: &Device) -> [f32; 8] {
        let [gpus, cpus] = [DeviceType::Gpu, DeviceType::Cpu].map(|kind| f32::from(a.kind == kind && b.kind == kind));
        // CPUs are alike whoever makes them. All the published ones are Intel's, so a fit that could
        // credit their likeness to vendor and name would give any other CPU a GPU's rows.
        if !a.shares_block(b) || a.kind == DeviceType::Cpu {
            return [gpus, cpus, 0.0, 0.0, 0.0, 0.0, 0.0, f32::from(a.is(b))];
        }
        let ((one, first), (other, second)) = (architecture(a), architecture(b));
        let named = f32::from(!one.is_empty() && !other.is_empty());
        let common = one.bytes().zip(other.bytes()).take_while(|(x, y)| x == y).count();
        let begin_alike = named / (1 + one.len().max(other.len()) - common) as f32;
        let numbered_alike = first.zip(second).map_or(0.0, |(x, y)| (-(x / y).ln().abs() / GENERATION).exp());
        let (x, y) = (words(&a.name), words(&b.name));
        let shared = x.intersection(&y).count() as f32 / x.union(&y).count().max(1) as f32;
        [gpus, cpus, 1.0, named * f32::from(one == other), begin_alike, numbered_alike, shared, f32::from(a.is(b))]
    }

    /// The ties of a device to each of `others`.
    pub fn all(own: &Known, others: &[&Known]) -> Vec<Self> {
        let new = |other: &&Known| Self {
            described: Self::described(&own.device, &other.device),
            agreement: [[0.0; 2]; 16],
            total: [0.0; 2],
        };
        let mut ties = Vec::from_iter(others.iter().map(new));
        for (slot, row) in &own.rows {
            let share = |(index, other): (usize, &&Known)| {
                let theirs = other.rows.get(slot).filter(|_| !std::ptr::eq(*other, own))?;
                Some((index, row.iter().zip(theirs).filter(|(a, b)| a == b).count() as f32 / row.len() as f32))
            };
            let shares = Vec::from_iter(others.iter().enumerate().filter_map(share));
            let usual = shares.iter().map(|(_, share)| share).sum::<f32>() / shares.len() as f32;
            for (index, share) in shares {
                let Self { agreement, total, .. } = &mut ties[index];
                for sums in [&mut agreement[slot.family as usize], total] {
                    *sums = [sums[0] + share - usual, sums[1] + 1.0];
                }
            }
        }
        ties
    }

    pub fn is_same_architecture(&self) -> bool {
        self.described[3] > 0.0
    }

    /// The features of the other device's row in precision `theirs`, for a row in precision `wanted`.
    /// Without `with_rows`, they are as if none of the device's own rows were known.
    pub fn features(&self, family: Family, wanted: Precision, theirs: Precision, with_rows: bool) -> Features {
        let [sum, count] = [0, 1].map(|part| self.total[part] - self.agreement[family as usize][part]);
        let agreement = f32::from(with_rows) * AGREEMENT_SCALE * sum / (count + HALF_TRUST);
        let doublings = wanted.bytes().ilog2().abs_diff(theirs.bytes().ilog2()) as f32;
        let [a, b, c, d, e, f, g, h] = self.described;
        let alike = f32::from(wanted.is_complex() == theirs.is_complex());
        [a, b, c, d, e, f, g, h, agreement, f32::from(wanted == theirs), doublings, alike]
    }
}
