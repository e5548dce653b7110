//! What holds for every page.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use super::*;

fn pages_in(folder: &Path) -> Vec<PathBuf> {
    let mut pages = Vec::new();
    for path in std::fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()) {
        if path.is_dir() {
            pages.extend(pages_in(&path));
        } else if path.extension().is_some_and(|extension| extension == "md") {
            pages.push(path);
        }
    }
    pages
}

fn pages() -> Vec<PathBuf> {
    let mut pages = pages_in(&repository("docs"));
    pages.extend(["README.md", "CONTRIBUTING.md", "training_data/README.md"].map(repository));
    pages
}

/// A page's text outside its fenced blocks.
fn prose(page: &Path) -> String {
    std::fs::read_to_string(page).unwrap().split("```").step_by(2).collect()
}

/// As GitHub makes them of the headings.
fn anchors(page: &Path) -> Vec<String> {
    let anchor = |heading: &str| {
        let title = heading.trim_start_matches('#').trim().to_lowercase().replace(' ', "-");
        title.chars().filter(|c| c.is_alphanumeric() || "-_".contains(*c)).collect()
    };
    prose(page).lines().filter(|line| line.starts_with('#')).map(anchor).collect()
}

#[test]
fn every_link_leads_somewhere_and_every_page_has_one_to_it() {
    let mut reached = HashSet::from([repository("README.md").canonicalize().unwrap()]);
    for page in pages() {
        let text = prose(&page);
        let links = text.split("](").skip(1).filter_map(|rest| rest.split(')').next());
        for link in links.filter(|link| !link.starts_with("https://")) {
            let (file, anchor) = link.split_once('#').unwrap_or((link, ""));
            let target = if file.is_empty() { page.clone() } else { page.parent().unwrap().join(file) };
            assert!(target.exists(), "{}: {link}", page.display());
            assert!(
                anchor.is_empty() || anchors(&target).iter().any(|own| own == anchor),
                "{}: {link}",
                page.display()
            );
            if !file.is_empty() {
                reached.insert(target.canonicalize().unwrap());
            }
        }
    }
    for page in pages() {
        assert!(reached.contains(&page.canonicalize().unwrap()), "nothing links to {}", page.display());
    }
}

#[test]
fn the_generic_kernel_has_one_name() {
    for page in pages() {
        assert!(!prose(&page).replace("`fallback`", "").to_lowercase().contains("fallback"), "{}", page.display());
    }
    let scratch = Scratch::new();
    scratch.write("in.csv", first_rows(400));
    for command in ["evaluate in.csv --by region", "report @tests/fixtures/validation_v1.json"] {
        assert!(!scratch.run(command).succeeds().prints("generic kernel").stdout.contains("fallback"), "{command}");
    }
}

#[test]
fn every_command_that_needs_a_gpu_is_at_least_well_formed() {
    let mut count = 0;
    for page in pages() {
        let mut prelude = String::new();
        for step in steps_of(page.to_str().unwrap()) {
            if step.is_assignment() {
                prelude.extend([&step.command, "\n"]);
            }
            let Some((_, arguments)) = step.command.split_once("kernelseer ").filter(|_| step.needs_a_gpu) else {
                continue;
            };
            let own = [" > ", " -- "].iter().fold(arguments, |rest, end| rest.split(end).next().unwrap());
            // With --help last, the flags before it are parsed and nothing is run.
            Scratch::new().shell(&format!("{prelude}kernelseer {own} --help")).succeeds();
            count += 1;
        }
    }
    assert!(count > 20);
}
