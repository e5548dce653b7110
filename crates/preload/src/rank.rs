//! Which rank of a parallel job this process is. It is asked before MPI has started, so only the launcher can say.

use std::env;

/// Those of Open MPI, PMIx, MPICH and Intel MPI, Cray's PALS, and Slurm. Slurm's is last, since an `mpirun` inside a
/// job passes that of its own start on to every rank.
const VARIABLES: [&str; 5] = ["OMPI_COMM_WORLD_RANK", "PMIX_RANK", "PMI_RANK", "PALS_RANKID", "SLURM_PROCID"];

/// 0 without a launcher.
pub fn rank() -> u32 {
    VARIABLES.into_iter().find_map(|variable| env::var(variable).ok()?.parse().ok()).unwrap_or(0)
}
