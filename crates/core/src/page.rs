//! A page's parts, and their HTML and Markdown. Both treat every string as plain text.

use std::collections::BTreeSet;
use std::path::Path;

use anyhow::Result;
use maud::{DOCTYPE, Markup, PreEscaped, html};

use crate::files::{Holdings, plain_name, write_output};

/// What stands in every page's title.
const BEFORE_DEVICE: &str = " on the ";

/// What a headline asks of its reader.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Tone {
    /// Nothing.
    Good,
    /// To weigh something, or to wait for more evidence.
    Doubtful,
    /// To refuse.
    Bad,
}

impl Tone {
    /// Its class in the style sheet.
    fn class(self) -> &'static str {
        match self {
            Self::Good => "good",
            Self::Doubtful => "doubtful",
            Self::Bad => "bad",
        }
    }
}

/// What is known of one subject.
pub struct Fact {
    /// A word.
    pub subject: &'static str,
    /// Each on a line of its own.
    pub sentences: Vec<String>,
}

/// A part of a section.
pub enum Block {
    /// A conclusion that stands out.
    Headline(Tone, String),
    /// Subjects, each beside its sentences.
    Facts(Vec<Fact>),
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
        let mut all = vec![header.iter().map(|name| name.to_string()).collect()];
        all.extend(rows);
        Self::Table(all)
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

/// A document that is written as HTML or as Markdown.
pub struct Page {
    title: String,
    /// In the order of reading.
    sections: Vec<Section>,
}

/// For each column of a table, whether all cells below the header are numbers, which are set to the right.
fn numeric_columns(rows: &[Vec<String>]) -> Vec<bool> {
    let is_number = |cell: &String| cell.chars().all(|c| c.is_ascii_digit() || ".%-".contains(c));
    let is_numeric = |column: usize| rows[1..].iter().filter_map(|row| row.get(column)).all(is_number);
    (0..rows[0].len()).map(is_numeric).collect()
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

/// Whether a file starts as a page or a Markdown summary does.
fn is_page(start: &[u8]) -> bool {
    let start = String::from_utf8_lossy(start);
    let title = start.strip_prefix("## ").or_else(|| Some(start.split_once("<title>")?.1));
    title.and_then(|title| title.lines().next()).is_some_and(|title| title.contains(BEFORE_DEVICE))
}

fn write_page(path: &Path, text: &str) -> Result<()> {
    write_output(path, Holdings::none_if(is_page), |out| out.write_all(text.as_bytes()))
}

impl Page {
    /// One whose title names its subject, and each of the devices once.
    pub fn about<'a>(subject: &str, devices: impl IntoIterator<Item = &'a str>, sections: Vec<Section>) -> Self {
        let devices: Vec<&str> = devices.into_iter().collect::<BTreeSet<_>>().into_iter().collect();
        Self { title: format!("{subject}{BEFORE_DEVICE}{}", devices.join(" and the ")), sections }
    }

    /// Its conclusions.
    pub fn headlines(&self) -> impl Iterator<Item = &str> {
        self.sections.iter().flat_map(|section| &section.blocks).filter_map(|block| match block {
            Block::Headline(_, text) => Some(text.as_str()),
            _ => None,
        })
    }

    /// Writes it to `output`, as Markdown if its name ends in `.md`, and as Markdown to `markdown`.
    pub fn write(&self, output: Option<&Path>, markdown: Option<&Path>) -> Result<()> {
        if let Some(path) = markdown {
            write_page(path, &self.markdown())?;
        }
        if let Some(path) = output {
            let is_markdown =
                plain_name(path).extension().is_some_and(|extension| extension.eq_ignore_ascii_case("md"));
            write_page(path, &if is_markdown { self.markdown() } else { self.html() })?;
        }
        Ok(())
    }

    /// One file that loads nothing and runs nothing.
    pub fn html(&self) -> String {
        let block = |block: &Block| match block {
            Block::Headline(tone, text) => html! { p.headline.(tone.class()) { (text) } },
            Block::Facts(facts) => html! { dl { @for Fact { subject, sentences } in facts {
                dt { (subject) }
                dd { @for sentence in sentences { p { (sentence) } } }
            } } },
            Block::Text(text) => html! { p { (text) } },
            Block::Table(rows) => html! {
                @let right = numeric_columns(rows);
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
                    footer { "Made by kernelseer " (env!("CARGO_PKG_VERSION")) "." }
                }
            }
        };
        page.into_string() + "\n"
    }

    /// The main figures, without pictures.
    pub fn markdown(&self) -> String {
        let mut parts = vec![format!("## {}\n", plain(&self.title))];
        for section in self.sections.iter().filter(|section| section.brief) {
            parts.push(format!("### {}\n", plain(&section.title)));
            for block in &section.blocks {
                match block {
                    Block::Headline(_, text) => parts.push(format!("**{}**\n", plain(text))),
                    Block::Facts(facts) => parts.push(facts.iter().map(markdown_fact).collect()),
                    Block::Text(text) => parts.push(plain(text) + "\n"),
                    Block::Table(rows) => parts.push(markdown_table(rows)),
                    Block::Figure(..) => {}
                }
            }
        }
        parts.join("\n")
    }
}

fn markdown_fact(Fact { subject, sentences }: &Fact) -> String {
    let lines: Vec<String> = sentences.iter().map(|sentence| plain(sentence)).collect();
    format!("- **{subject}.** {}\n", lines.join("\n  "))
}

fn markdown_table(rows: &[Vec<String>]) -> String {
    let line = |cells: Vec<String>| format!("| {} |\n", cells.join(" | "));
    let escaped = |row: &Vec<String>| line(row.iter().map(|cell| plain(cell)).collect());
    let alignment = |is_numeric| if is_numeric { "---:" } else { "---" }.to_owned();
    let mut table = escaped(&rows[0]);
    table += &line(numeric_columns(rows).into_iter().map(alignment).collect());
    table.extend(rows[1..].iter().map(escaped));
    table
}
