//! How kernels become the networks' inputs.

use ndarray::{Array2, ArrayView2};

use crate::kernel::features::{
    AccessFeatures, EstimatedKernel, Kernel, KernelFeatures, KernelRow, OccupancyFeatures, WorkloadRow, concatenate,
};
use crate::kernel::{Config, Limits, Shape};

/// The speed network's trunk reads a kernel's own features, then those of its occupancy, and then those of its accesses.
pub(crate) const ITEM_WIDTH: usize = ITEM_WIDTH_OF_VERSION_1 + AccessFeatures::WIDTH;
/// Without the last.
pub(super) const ITEM_WIDTH_OF_VERSION_1: usize = KernelFeatures::WIDTH + OccupancyFeatures::WIDTH;
pub(crate) type ItemRow = [f32; ITEM_WIDTH];

/// Kernels with their features, which are worked out once for all networks.
pub(crate) struct KernelBatch<'a> {
    pub kernels: Vec<Kernel<'a>>,
    pub rows: Vec<KernelRow>,
}

impl<'a> KernelBatch<'a> {
    pub fn new(kernels: Vec<Kernel<'a>>) -> Self {
        let rows = kernels.iter().map(Kernel::row).collect();
        Self { kernels, rows }
    }

    pub fn of_shape(shape: Shape, configs: &[Config], device: &'a Limits) -> Self {
        Self::new(configs.iter().map(|&config| Kernel { shape, config, device }).collect())
    }

    /// Those at these places.
    pub fn select(&self, places: &[usize]) -> Self {
        Self {
            kernels: places.iter().map(|&place| self.kernels[place]).collect(),
            rows: places.iter().map(|&place| self.rows[place]).collect(),
        }
    }
}

/// What the speed network reads.
#[derive(Clone, Default)]
pub(crate) struct SpeedInputs {
    /// One for each kernel.
    pub items: Vec<ItemRow>,
    /// For each kernel, one for each workload.
    pub contexts: Vec<WorkloadRow>,
}

pub(crate) fn item_row(row: &KernelRow, estimated: &EstimatedKernel) -> ItemRow {
    let with_occupancy: [f32; ITEM_WIDTH_OF_VERSION_1] = concatenate(row, &estimated.occupancy_features().to_row());
    concatenate(&with_occupancy, &estimated.kernel.access_features().to_row())
}

pub(crate) fn as_matrix<const WIDTH: usize>(rows: &[[f32; WIDTH]]) -> ArrayView2<'_, f32> {
    ArrayView2::from_shape((rows.len(), WIDTH), rows.as_flattened()).expect("rows have one width")
}

pub(crate) fn into_matrix<const WIDTH: usize>(rows: Vec<[f32; WIDTH]>) -> Array2<f32> {
    Array2::from_shape_vec((rows.len(), WIDTH), rows.into_flattened()).expect("rows have one width")
}
