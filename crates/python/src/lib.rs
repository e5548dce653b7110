//! `kernelseer._native`, which the Python files in `kernelseer/` make an API of.
//!
//! It takes paths and plain values, and gives JSON, CSV or bytes. `_native.pyi` has its signatures.

mod call;
mod dbcsr;
mod kernel_tuner;

use pyo3::prelude::*;

#[pymodule]
mod _native {
    use pyo3::prelude::*;

    #[pymodule_export]
    use crate::call::Error;
    #[pymodule_export]
    use crate::dbcsr::{candidates, evaluate, features, folds, observations, predict, score, train, write_table};
    #[pymodule_export]
    use crate::kernel_tuner::{AskTell, Chooser, Model};

    #[pymodule_init]
    fn init(module: &Bound<'_, PyModule>) -> PyResult<()> {
        crate::call::collect_notes();
        module.add("VERSION", env!("CARGO_PKG_VERSION"))
    }
}
