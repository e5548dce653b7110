//! The columns that hold a kernel's parameters, and the values that each is tuned over.

use std::ops::{Index, IndexMut, RangeInclusive};

use serde::{Deserialize, Serialize};
use strum::{Display, EnumCount, IntoStaticStr, VariantArray};

use crate::formats::Dimensions;

/// A parameter's column. They are in the order of a row.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Display, EnumCount, IntoStaticStr, VariantArray)]
#[strum(serialize_all = "UPPERCASE")]
pub(super) enum Column {
    /// Stack entries for each work-group.
    Bs,
    /// Rows of a tile.
    Bm,
    /// Columns of a tile.
    Bn,
    /// Inner blocking.
    Bk,
    /// The least size of a work-group.
    Ws,
    /// How that size is rounded.
    Wg,
    /// Loop unrolling.
    Lu,
    /// Whether adds of zero are skipped.
    Nz,
    /// Whether access is linear.
    Al,
    /// Whether B is tracked.
    Tb,
    /// Whether C is tracked.
    Tc,
    /// Whether the stack is in local memory.
    Ap,
    /// Where A is: in global memory, local memory or registers.
    Aa,
    /// The same for B.
    Ab,
    /// Whether C is in local memory.
    Ac,
    /// A last field that rows may have, and the header does not name.
    Xf,
}

/// The first columns: the batch, the tile and the work-group. They only make sense together, so a
/// new row takes them all from one tuned row.
const SIZES: [Column; 5] = [Column::Bs, Column::Bm, Column::Bn, Column::Bk, Column::Ws];
/// How many columns follow them. Each of those is classified by itself.
const CLASSIFIED_COUNT: usize = Column::COUNT - SIZES.len();
/// The columns that decide whether a shape is predicted, and that agreement is scored on. They are
/// those whose prediction the back end's author found to gain any speed.
pub(super) const DECIDING: [Column; 5] = [Column::Wg, Column::Lu, Column::Al, Column::Aa, Column::Ab];

impl Column {
    pub fn all() -> impl Iterator<Item = Self> {
        Self::VARIANTS.iter().copied()
    }

    /// Those that follow the sizes.
    pub fn classified() -> impl Iterator<Item = Self> {
        Self::all().skip(SIZES.len())
    }

    /// Those that a row has, with or without the last.
    pub fn of_row(has_xf: bool) -> impl Iterator<Item = Self> {
        Self::all().filter(move |&column| has_xf || column != Self::Xf)
    }

    /// As the header spells it.
    pub fn name(self) -> &'static str {
        self.into()
    }

    /// The values that DBCSR's tuner tries.
    pub fn tuned_range(self, dimensions: Dimensions) -> RangeInclusive<i32> {
        // A table may name any size, and m * n must not overflow.
        let bounded = |side: u32| side.min(i16::MAX as u32) as i32;
        let m = bounded(dimensions.m);
        let n = bounded(dimensions.n);
        match self {
            Self::Bs => 1..=64,
            Self::Bm | Self::Bk => 1..=m,
            Self::Bn => 1..=n,
            Self::Ws => 1..=m * n,
            Self::Wg => -2..=1,
            Self::Lu => -2..=(m + 7) / 8,
            Self::Aa | Self::Ab => 0..=2,
            Self::Nz | Self::Al | Self::Tb | Self::Tc | Self::Ap | Self::Ac | Self::Xf => 0..=1,
        }
    }
}

/// A value for every column.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct Values {
    values: [i32; Column::COUNT],
}

impl Values {
    pub fn from_fn(mut value_of: impl FnMut(Column) -> i32) -> Self {
        Self { values: std::array::from_fn(|place| value_of(Column::VARIANTS[place])) }
    }
}

impl Index<Column> for Values {
    type Output = i32;

    fn index(&self, column: Column) -> &i32 {
        &self.values[column as usize]
    }
}

impl IndexMut<Column> for Values {
    fn index_mut(&mut self, column: Column) -> &mut i32 {
        &mut self.values[column as usize]
    }
}

/// Something for each [classified](Column::classified) column. Indexing by any other panics.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct PerClassified<T> {
    pub items: [T; CLASSIFIED_COUNT],
}

impl<T> PerClassified<T> {
    pub fn from_fn(mut item_of: impl FnMut(Column) -> T) -> Self {
        Self { items: std::array::from_fn(|place| item_of(Column::VARIANTS[SIZES.len() + place])) }
    }
}

impl<T> Index<Column> for PerClassified<T> {
    type Output = T;

    fn index(&self, column: Column) -> &T {
        &self.items[column as usize - SIZES.len()]
    }
}
