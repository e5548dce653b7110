//! How named features become a row of numbers.

use strum::{EnumIter, IntoStaticStr};

/// What a feature describes. Reports give the importance of each group under these names.
#[derive(Clone, Copy, Debug, PartialEq, Eq, EnumIter, IntoStaticStr)]
pub(crate) enum Group {
    /// The shape or the workload alone, which is the same for all configurations.
    #[strum(serialize = "problem")]
    Problem,
    #[strum(serialize = "algorithm")]
    Algorithm,
    #[strum(serialize = "tile and threads")]
    Tiling,
    #[strum(serialize = "idle lanes and padding")]
    IdleLanes,
    #[strum(serialize = "slabs and loads")]
    Slabs,
    #[strum(serialize = "reads of shared memory")]
    SharedReads,
    #[strum(serialize = "registers and spills")]
    Registers,
    #[strum(serialize = "occupancy")]
    Occupancy,
    #[strum(serialize = "grouping, waves and atomic adds")]
    Grouping,
}

/// A feature's place in a row.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Column {
    /// The field's, after `log2_` if the row has its logarithm. Data frames have it, so it is released.
    pub name: &'static str,
    pub group: Group,
}

/// Defines a struct with an `f32` for each feature, its `COLUMNS`, `WIDTH` and `NEUTRAL` value, and `to_row`, which
/// flattens it.
///
/// Each feature is written `name in Group`. The `logarithmic` ones are positive, and enter the row as their logarithms.
macro_rules! features {
    (
        $(#[$doc:meta])*
        struct $name:ident {
            logarithmic { $($(#[$log_doc:meta])* $log:ident in $log_group:ident,)* }
            linear { $($(#[$linear_doc:meta])* $linear:ident in $linear_group:ident,)* }
        }
    ) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug)]
        pub(crate) struct $name {
            $($(#[$log_doc])* pub $log: f32,)*
            $($(#[$linear_doc])* pub $linear: f32,)*
        }

        impl $name {
            pub const COLUMNS: &[Column] = &[
                $(Column { name: concat!("log2_", stringify!($log)), group: Group::$log_group },)*
                $(Column { name: stringify!($linear), group: Group::$linear_group },)*
            ];
            pub const WIDTH: usize = Self::COLUMNS.len();
            /// Its row is all zeros.
            #[allow(dead_code)]
            pub const NEUTRAL: Self = Self { $($log: 1.0,)* $($linear: 0.0,)* };

            #[inline(always)]
            pub fn to_row(self) -> [f32; Self::WIDTH] {
                concatenate(&[$(self.$log),*].map(log2), &[$(self.$linear),*])
            }
        }
    };
}
pub(super) use features;

/// One array after the other.
#[inline(always)]
pub(crate) fn concatenate<const FIRST: usize, const SECOND: usize, const BOTH: usize>(
    first: &[f32; FIRST],
    second: &[f32; SECOND],
) -> [f32; BOTH] {
    const { assert!(FIRST + SECOND == BOTH) };
    let mut both = [0.0; BOTH];
    both[..FIRST].copy_from_slice(first);
    both[FIRST..].copy_from_slice(second);
    both
}

/// A base-2 logarithm within 0.002, which vectorises and is the same on every platform: the number's exponent, plus
/// a cubic in its mantissa.
#[inline]
pub(super) fn log2(x: f32) -> f32 {
    const MANTISSA_BITS: u32 = f32::MANTISSA_DIGITS - 1;
    const EXPONENT_BIAS: i32 = f32::MAX_EXP - 1;
    let exponent = (x.to_bits() >> MANTISSA_BITS) as i32 - EXPONENT_BIAS;
    let mantissa = x.to_bits() & ((1 << MANTISSA_BITS) - 1);
    let fraction = f32::from_bits(mantissa | 1f32.to_bits()) - 1.0;
    exponent as f32 + fraction * (1.422_87 + fraction * (-0.582_08 + fraction * 0.159_21))
}

/// 1 if the condition holds, else 0.
#[inline]
pub(super) fn flag(condition: bool) -> f32 {
    f32::from(condition)
}

/// Squeezes any number into -1..1.
#[inline]
pub(super) fn softsign(x: f32) -> f32 {
    x / (1.0 + x.abs())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_quick_logarithm_is_close() {
        for x in (1..2000).map(|i| i as f32 * 0.037) {
            assert!((log2(x) - x.log2()).abs() < 0.002, "{x}");
        }
    }
}
