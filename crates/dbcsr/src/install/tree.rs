//! Where DBCSR's source tree has its tables, their generator and its kernels.

use std::path::{Path, PathBuf};

use crate::kernel::Device;

/// It holds the three below.
pub(super) const LIBRARY_FOLDER: &str = "src/acc/libsmm_acc";
pub(super) const TABLES_FOLDER: &str = "parameters";
pub(super) const GENERATOR: &str = "generate_parameters.py";
const KERNELS_FOLDER: &str = "kernels";

/// The place of the table of this name, from the tree's root.
pub fn place_of_table(name: &str) -> String {
    format!("{LIBRARY_FOLDER}/{TABLES_FOLDER}/{name}")
}

/// What has this name in the library's folder, if the table lies in a tree.
fn beside_tables(table: &Path, name: &str) -> Option<PathBuf> {
    Some(table.parent().filter(|folder| folder.ends_with(TABLES_FOLDER))?.with_file_name(name))
}

/// The generator of the tree in which a table lies, if it does.
pub(super) fn generator_beside(table: &Path) -> Option<PathBuf> {
    beside_tables(table, GENERATOR).filter(|generator| generator.is_file())
}

/// The same for the folder of kernels.
pub fn kernels_beside(table: &Path) -> Option<PathBuf> {
    beside_tables(table, KERNELS_FOLDER).filter(|folder| folder.is_dir())
}

/// DBCSR's own table for a GPU, if these are the kernels of a tree.
pub fn table_beside(kernels: &Path, device: &Device) -> Option<PathBuf> {
    Some(kernels.with_file_name(TABLES_FOLDER).join(device.dbcsr_file())).filter(|table| table.is_file())
}
