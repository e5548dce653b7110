//! Runs the real binary in scratch folders.

mod check;
mod clblast;
mod confidence;
mod cp2k;
mod damage;
mod docs;
mod doctor;
mod faults;
mod gpu_rule;
mod import;
mod install;
mod opencl;
mod predict;
mod published;
mod released;
mod report;
mod routing;
mod score;
mod slurm;
mod support;
mod train;
mod tune_live;
mod tune_replay;
mod tuner;
mod validate;
mod winners;
