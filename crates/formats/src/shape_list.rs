//! The shapes that a file names: a table's, a CSV file's, or those of a plain list.

use std::collections::BTreeSet;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use kernelseer_files::read_whole;
use kernelseer_smm::Shape;

use crate::{Kind, Sheet, Table, kind_of};

/// Reads the shapes of a file, and returns them sorted.
pub fn read_shapes(path: &Path) -> Result<Vec<Shape>> {
    let mut shapes = BTreeSet::new();
    if kind_of(path)? == Kind::Table {
        shapes.extend(Table::read(path)?.entries.iter().map(|entry| entry.shape));
    } else if let Ok(sheet) = Sheet::open(path) {
        sheet.for_each_row(|row| row.shape().map(|shape| shapes.extend([shape])))?;
    } else {
        shapes.extend(parse_shape_list(&read_whole(path)?).with_context(|| path.display().to_string())?);
    }
    ensure!(!shapes.is_empty(), "{}: it names no shape", path.display());
    Ok(shapes.into_iter().collect())
}

/// Reads lines of one shape each, as `23x23x5` or `23 23 5`. `#` starts a comment.
pub fn parse_shape_list(text: &str) -> Result<Vec<Shape>> {
    let mut shapes = Vec::new();
    for (index, line) in text.replace("\r\n", "\n").split(['\n', '\r']).enumerate() {
        let content = line.split('#').next().unwrap_or("");
        let separates = |c: char| c.is_whitespace() || "xX×,;".contains(c);
        let sides: Vec<&str> = content.split(separates).filter(|side| !side.is_empty()).collect();
        for triple in sides.chunks(3) {
            shapes.push(triple.join("x").parse().with_context(|| format!("line {}", index + 1))?);
        }
    }
    Ok(shapes)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_list_is_read_as_typed() {
        let shapes = parse_shape_list("# mine\r23x23x5\r\n\r\n 4 5\t6 # small\n7 X 8 X 9, 1x2x3").unwrap();
        assert_eq!(shapes.iter().map(Shape::to_string).collect::<Vec<_>>(), ["23x23x5", "4x5x6", "7x8x9", "1x2x3"]);
        assert!(
            format!("{:#}", parse_shape_list("4x4x4\n4x4").unwrap_err()).starts_with("line 2: \"4x4\" is not a shape")
        );
    }
}
