//! The versions and the columns of an observation file.

/// The newest version of the format. A row that has only lone random stacks is written as version 1.
pub(crate) const VERSION: u32 = 2;

/// The first line that is written.
pub(crate) const HEADER: &str = "format,device,device_limits,kernel_set,source_hash,compiler,m,n,k,algorithm,\
    tile_m,tile_n,w,v,threads,grouping,minblocks,origin,status,registers,local_bytes,shared_bytes,blocks_per_sm,\
    us_tuning,us_long,us_short,us_full,us_lone,us_small,stacks,fill_percent,streams,\
    stack_size,run_min,run_max,us_custom,noise,elapsed_s\n";

/// The columns that version 2 added. A journal is only continued if it has all others.
pub(super) const ADDED: [&str; 6] = ["us_full", "us_lone", "us_small", "stacks", "fill_percent", "streams"];

/// The first line that each version writes.
pub(crate) fn headers() -> [String; 2] {
    [HEADER.replace(&format!("{},", ADDED.join(",")), ""), HEADER.into()]
}
