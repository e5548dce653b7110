//! Kernel Tuner's files.
