//! Kernels tuned with Kernel Tuner.
