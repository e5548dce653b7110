//! A report's parts, and their HTML and Markdown. Both treat every string as plain text.

use maud::{DOCTYPE, Markup, PreEscaped, html};

/// A part of a section.
pub enum Block {
    /// A paragraph.
    Text(String),
    /// The first row is the header.
    Table(Vec<Vec<String>>),
    /// Pictures side by side, and their caption.
    Figure(Vec<Markup>, String),
}

impl Block {
    /// A table with this header.
    pub fn table(header: &[&str], rows: impl IntoIterator<Item = Vec<String>>) -> Self {
        Self::Table([header.iter().map(|name| name.to_string()).collect()].into_iter().chain(rows).collect())
    }
}

/// Blocks under one heading.
pub struct Section {
    title: String,
    blocks: Vec<Block>,
    /// Whether its texts and tables belong in the Markdown summary.
    brief: bool,
}

impl Section {
    /// One that the Markdown summary has too.
    pub fn brief(title: impl Into<String>, blocks: Vec<Block>) -> Self {
        Self { title: title.into(), blocks, brief: true }
    }

    /// One that only the HTML page has.
    pub fn detailed(title: impl Into<String>, blocks: Vec<Block>) -> Self {
        Self { brief: false, ..Self::brief(title, blocks) }
    }
}

/// A finished report.
pub struct Page {
    /// Its heading.
    pub title: String,
    /// In the order of reading.
    pub sections: Vec<Section>,
}

fn is_numeric(rows: &[Vec<String>], column: usize) -> bool {
    let numeric = |cell: &String| cell.chars().all(|c| c.is_ascii_digit() || ".%-".contains(c));
    rows.iter().skip(1).filter_map(|row| row.get(column)).all(numeric)
}

/// Text that Markdown shows as it is. CommonMark lets any punctuation be escaped; these are the
/// marks that mean something inside a line on GitHub, mentions and references among them.
fn plain(text: &str) -> String {
    let escape = |c: char| match c {
        '\\' | '`' | '*' | '_' | '[' | ']' | '<' | '>' | '|' | '~' | '&' | '#' | '$' => format!("\\{c}"),
        '@' => "@\u{200b}".into(),
        c if c.is_control() => " ".into(),
        c => c.into(),
    };
    text.chars().map(escape).collect()
}

impl Page {
    /// One file that loads nothing and runs nothing.
    pub fn html(&self) -> String {
        let block = |block: &Block| match block {
            Block::Text(text) => html! { p { (text) } },
            Block::Table(rows) => html! {
                @let right = Vec::from_iter((0..rows[0].len()).map(|column| is_numeric(rows, column)));
                div.wide { table {
                    thead { tr { @for (cell, right) in rows[0].iter().zip(&right) { th.number[*right] { (cell) } } } }
                    tbody { @for row in &rows[1..] {
                        tr { @for (cell, right) in row.iter().zip(&right) { td.number[*right] { (cell) } } }
                    } }
                } }
            },
            Block::Figure(pictures, caption) => html! {
                figure { div.pictures { @for picture in pictures { (picture) } } figcaption { (caption) } }
            },
        };
        let page = html! {
            (DOCTYPE)
            html lang="en" {
                head {
                    meta charset="utf-8";
                    meta name="viewport" content="width=device-width, initial-scale=1";
                    meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'";
                    title { (self.title) }
                    style { (PreEscaped(include_str!("page.css"))) }
                }
                body {
                    h1 { (self.title) }
                    @for Section { title, blocks, .. } in &self.sections {
                        section { h2 { (title) } @for each in blocks { (block(each)) } }
                    }
                }
            }
        };
        page.into_string() + "\n"
    }

    /// The main figures, without pictures.
    pub fn markdown(&self) -> String {
        let line =
            |row: &Vec<String>| format!("| {} |\n", Vec::from_iter(row.iter().map(|cell| plain(cell))).join(" | "));
        let mut parts = vec![format!("## {}\n", plain(&self.title))];
        for Section { title, blocks, .. } in self.sections.iter().filter(|section| section.brief) {
            parts.push(format!("### {}\n", plain(title)));
            parts.extend(blocks.iter().filter_map(|block| match block {
                Block::Text(text) => Some(plain(text) + "\n"),
                Block::Table(rows) => {
                    let rule =
                        (0..rows[0].len()).map(|column| if is_numeric(rows, column) { " ---: |" } else { " --- |" });
                    Some(format!(
                        "{}|{}\n{}",
                        line(&rows[0]),
                        String::from_iter(rule),
                        String::from_iter(rows[1..].iter().map(line))
                    ))
                }
                Block::Figure(..) => None,
            }));
        }
        parts.join("\n")
    }
}
