//! Small tables for the unit tests.

use tempfile::NamedTempFile;

use super::table::Table;

/// A row for 8 x 8 x k in double precision. Its parameters are the same for every k.
pub(super) fn row(device: &str, k: u32) -> String {
    format!("{device};3;8;8;{k};30000;0;12;8;1;2;8;0;0;0;1;0;1;0;2;1;0")
}

/// The rows of a device for every even k from 10 to 28.
pub(super) fn rows(device: &str) -> Vec<String> {
    (10..30).step_by(2).map(|k| row(device, k)).collect()
}

/// These lines below a header.
pub(super) fn table_file(lines: &[String]) -> NamedTempFile {
    let mut text = Vec::new();
    Table::default().write(&mut text).unwrap();
    text.extend(lines.join("\n").bytes());
    let file = NamedTempFile::new().unwrap();
    std::fs::write(&file, text).unwrap();
    file
}
