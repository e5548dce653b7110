//! The thread block, as far as Kernel Tuner's names for its sides tell it.

use strum::Display;

use super::value::Value;

/// The threads of a block, on every GPU of NVIDIA and AMD since 2010.
pub(crate) const THREAD_LIMIT: u64 = 1024;

/// An axis of the block and of the grid. It displays in lower case.
#[derive(Clone, Copy, Debug, PartialEq, Display)]
#[strum(serialize_all = "lowercase")]
pub(crate) enum Axis {
    X,
    Y,
    Z,
}

impl Axis {
    /// In the order of CUDA's `dim3`.
    pub const ALL: [Self; 3] = [Self::X, Self::Y, Self::Z];

    /// The one along which a parameter of this name is the block's side.
    pub fn of_block_side(name: &str) -> Option<Self> {
        let (prefix, letter) = name.rsplit_once('_')?;
        match letter {
            _ if !prefix.eq_ignore_ascii_case("block_size") => None,
            "x" | "X" => Some(Self::X),
            "y" | "Y" => Some(Self::Y),
            "z" | "Z" => Some(Self::Z),
            _ => None,
        }
    }
}

/// Why a block is too large, if it is.
pub(crate) fn thread_objection(names: &[String], config: &[Value]) -> Option<String> {
    let sides = names.iter().zip(config).filter(|(name, _)| Axis::of_block_side(name).is_some());
    let threads: f64 = sides.filter_map(|(_, value)| value.number()).product();
    (threads > THREAD_LIMIT as f64).then(|| format!("its block has {threads} threads, more than {THREAD_LIMIT}"))
}
