//! DBCSR's OpenCL tables.
