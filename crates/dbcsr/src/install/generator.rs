//! The change to DBCSR's generator with which a large table compiles in seconds.
//!
//! The generator writes the entries as the initializer list of a map. GCC needs gigabytes for a long one, and as C++17
//! GCC 12 optimises the code that fills it for many minutes. An array of plain rows is only data.

/// What the line that opens the list has, and how it ends.
const MAP_TYPE: &str = "std::unordered_map<Triplet, KernelParameters>";
const LIST_START: &str = "= {";
const LIST_END: &str = "};";

const ROWS_START: &str = "\
struct TableRow { Triplet shape; KernelParameters kernel; };
static const TableRow table_rows[] = {
";

/// Closes the array, and gives the `declaration` its map. The empty row lets a table without entries compile.
fn rows_end(declaration: &str) -> String {
    format!(
        "    {{}}
}};
{declaration}= [] {{
  {MAP_TYPE} map;
  for (const TableRow& row : table_rows) {{
    if (row.shape[0] != 0) map.emplace(row.shape, row.kernel);
  }}
  return map;
}}();
"
    )
}

/// The generator's text with the array in place of the list; `None` if it writes no such list.
pub(super) fn with_plain_rows(script: &str) -> Option<String> {
    let mut lines: Vec<&str> = script.split_inclusive('\n').collect();
    let start = lines.iter().position(|line| line.contains(MAP_TYPE) && line.trim_end().ends_with(LIST_START))?;
    let end = start + lines[start..].iter().position(|line| line.trim_end() == LIST_END)?;
    let declaration = lines[start].trim_end().strip_suffix(LIST_START)?;

    let line_end = if lines[start].ends_with("\r\n") { "\r\n" } else { "\n" };
    let opening = ROWS_START.replace('\n', line_end);
    let closing = rows_end(declaration).replace('\n', line_end);
    lines[start] = &opening;
    lines[end] = &closing;
    Some(lines.concat())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_list_is_changed_and_only_once() {
        let script = format!("before\r\nconst {MAP_TYPE} all = {{\r\nrows\r\n}};\r\nafter");
        let changed = with_plain_rows(&script).unwrap();
        assert!(changed.starts_with("before\r\nstruct") && changed.ends_with("}();\r\nafter"));
        assert!(changed.contains(&format!("rows\r\n    {{}}\r\n}};\r\nconst {MAP_TYPE} all = [] {{\r\n")));
        assert_eq!(with_plain_rows(&changed), None);
        assert_eq!(with_plain_rows(&script.replace("};", "")), None);
    }
}
