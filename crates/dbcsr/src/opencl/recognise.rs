//! Telling this back end's files from those of other libraries.

use super::model::FORMAT;

/// Whether a file that starts like this is one of these tables, or a model of them.
pub fn recognises(start: &[u8]) -> bool {
    if FORMAT.matches(start) {
        return true;
    }
    // No other table has this column.
    let text = String::from_utf8_lossy(start).to_lowercase();
    let mut cells = text.split([';', ',', '\t', '|', '\n', '\r']);
    cells.any(|cell| cell.trim_matches([' ', '"']) == "typeid")
}
