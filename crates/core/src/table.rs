//! Tables for the terminal.

struct Column {
    width: usize,
    has_numbers: bool,
}

impl Column {
    fn of(rows: &[Vec<String>], index: usize) -> Self {
        let mut cells = rows.iter().filter_map(|row| row.get(index));
        let width = cells.clone().map(|cell| cell.chars().count()).max().unwrap_or(0);
        let has_numbers = cells.any(|cell| cell.trim_end_matches('%').parse::<f64>().is_ok());
        Self { width, has_numbers }
    }

    fn pad(&self, cell: &str) -> String {
        let width = self.width;
        if self.has_numbers { format!("{cell:>width$}") } else { format!("{cell:width$}") }
    }
}

/// Rows of cells as lines. Each column is as wide as its widest cell, and is set to the right if it has numbers.
pub fn columns(rows: &[Vec<String>]) -> Vec<String> {
    let count = rows.iter().map(Vec::len).max().unwrap_or(0);
    let columns: Vec<Column> = (0..count).map(|index| Column::of(rows, index)).collect();
    let line = |row: &Vec<String>| {
        let cells: Vec<String> = row.iter().zip(&columns).map(|(cell, column)| column.pad(cell)).collect();
        cells.join("  ").trim_end().to_owned()
    };
    rows.iter().map(line).collect()
}

/// As [`columns`], below a header.
pub fn with_header(header: &[&str], rows: impl IntoIterator<Item = Vec<String>>) -> Vec<String> {
    let mut all = vec![header.iter().map(|name| name.to_string()).collect()];
    all.extend(rows);
    columns(&all)
}

/// A fraction as a percentage, which says 100 and 0 only where they are exact.
pub fn percent(fraction: f64) -> String {
    match 100.0 * fraction {
        percent if percent > 99.9 && percent < 100.0 => ">99.9%".into(),
        percent if percent > 0.0 && percent < 0.1 => "<0.1%".into(),
        percent => format!("{percent:.1}%"),
    }
}

/// With commas between its thousands.
pub fn grouped(count: usize) -> String {
    indicatif::HumanCount(count as u64).to_string()
}

/// Such as `1 rank` or `2,048 ranks`.
pub fn counted(count: usize, noun: &str) -> String {
    let ending = if count == 1 { "" } else { "s" };
    format!("{} {noun}{ending}", grouped(count))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_are_set_to_the_right_and_words_to_the_left() {
        let rows = [["größe", "1.5", "x"], ["a", "10.25", ""]].map(|row| row.map(String::from).to_vec());
        let lines = with_header(&["name", "ms", "note"], rows);
        assert_eq!(lines, ["name      ms  note", "größe    1.5  x", "a      10.25"]);
    }

    #[test]
    fn only_all_is_100_percent_and_only_nothing_is_0() {
        assert_eq!([0.0, 1e-6, 0.25, 0.999_99, 1.0].map(percent), ["0.0%", "<0.1%", "25.0%", ">99.9%", "100.0%"]);
    }
}
