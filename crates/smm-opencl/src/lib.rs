//! Tables of DBCSR's OpenCL back end.
