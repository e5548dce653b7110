//! Flags that several of CLBlast's commands share.

use std::path::PathBuf;
use std::time::Duration;

use anyhow::Result;
use clap::Args;
use kernelseer_clblast::bench::Settings;
use kernelseer_clblast::formats::Clinfo;
use kernelseer_clblast::space::{Family, Layout, Precision, Restrictions, Transposes, Version, WeightedSize, Workload};
use kernelseer_clblast::{DeviceIndex, Selection, Sources};
use kernelseer_core::parse_duration;

#[derive(Args)]
pub struct SelectionFlags {
    /// Only these families, such as xgemm,xgemm_direct,copy
    #[arg(long, alias = "family", value_delimiter = ',', value_name = "LIST")]
    families: Vec<Family>,
    /// Only these precisions, of 16,32,64,3232,6464
    #[arg(long, alias = "precision", value_delimiter = ',', value_name = "LIST")]
    precisions: Vec<Precision>,
}

impl From<SelectionFlags> for Selection {
    fn from(flags: SelectionFlags) -> Self {
        Self { families: flags.families, precisions: flags.precisions }
    }
}

#[derive(Args)]
pub struct WorkloadFlags {
    /// Your program's sizes of GEMM as MxNxK, each with its number of calls after a colon if those differ, such as
    /// 4096x64x4096:3,512x512x512; may be repeated. Only GEMM's tables are then taken, unless --families names others
    #[arg(long, alias = "sizes", value_delimiter = ',', value_name = "SIZES")]
    size: Vec<WeightedSize>,
    /// The layout of those calls: column or row
    #[arg(long, default_value = "column", requires = "size", value_name = "NAME")]
    layout: Layout,
    /// Which of A and B they transpose: NN, NT, TN or TT
    #[arg(long, default_value = "NN", requires = "size", value_name = "NAME")]
    transpose: Transposes,
}

impl WorkloadFlags {
    pub fn workload(&self) -> Result<Workload> {
        Workload::new(&self.size, self.layout, self.transpose)
    }
}

#[derive(Args)]
pub struct RestrictionFlags {
    /// The most work-items in a work-group (CL_DEVICE_MAX_WORK_GROUP_SIZE)
    #[arg(long, value_name = "N")]
    max_work_group: Option<u64>,
    /// The local memory in bytes (CL_DEVICE_LOCAL_MEM_SIZE)
    #[arg(long, value_name = "BYTES")]
    local_memory: Option<u64>,
    /// The release of CLBlast that will use the rows, such as 1.5.3; before 1.6.3 some legal rows give wrong results
    #[arg(long, value_name = "VERSION")]
    clblast_version: Option<Version>,
}

impl From<RestrictionFlags> for Restrictions {
    fn from(flags: RestrictionFlags) -> Self {
        Self { work_group: flags.max_work_group, local_bytes: flags.local_memory, version: flags.clblast_version }
    }
}

#[derive(Args)]
pub struct SourceFlags {
    /// A model from `train`
    #[arg(long, value_name = "FILE")]
    model: Option<PathBuf>,
    /// CLBlast's table headers (src/database/kernels), to look up and update in place of the model's; without
    /// --model they are trained on
    #[arg(long, visible_alias = "tables", value_name = "FOLDER")]
    merge: Option<PathBuf>,
    /// Further tuner files or headers, with what is known of the device; may be repeated
    #[arg(long, value_name = "PATH", num_args = 1..)]
    known: Vec<PathBuf>,
}

impl From<SourceFlags> for Sources {
    fn from(flags: SourceFlags) -> Self {
        Self { model: flags.model, tables: flags.merge, known: flags.known }
    }
}

#[derive(Args)]
pub struct DeviceFlags {
    /// The OpenCL platform's number, as `clinfo -l` shows it [default: 0]
    #[arg(long, value_name = "N")]
    platform: Option<usize>,
    /// The device's number on that platform [default: 0]
    #[arg(long, value_name = "N")]
    device: Option<usize>,
}

impl DeviceFlags {
    pub fn are_given(&self) -> bool {
        self.platform.is_some() || self.device.is_some()
    }

    pub fn index(&self) -> DeviceIndex {
        DeviceIndex { platform: self.platform.unwrap_or(0), device: self.device.unwrap_or(0) }
    }

    /// The device that they choose in this output of `clinfo`, or its only one.
    pub fn in_clinfo(&self, path: PathBuf) -> Clinfo {
        Clinfo { path, index: self.are_given().then(|| self.index()) }
    }
}

#[derive(Args)]
pub struct LiveFlags {
    #[command(flatten)]
    device: DeviceFlags,
    /// Give up on a row that takes longer than this to compile and run
    #[arg(long, default_value = "2m", value_parser = parse_duration, value_name = "TIME")]
    timeout: Duration,
}

impl From<LiveFlags> for Settings {
    fn from(flags: LiveFlags) -> Self {
        Self { device: flags.device.index(), timeout: flags.timeout }
    }
}
