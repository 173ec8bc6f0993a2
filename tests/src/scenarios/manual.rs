//! The manual's links lead somewhere, and its index leaves no page out.

use std::fs;
use std::path::{Path, PathBuf};

use itertools::Itertools;

use crate::project_root;

const FOLDERS: [&str; 5] = ["", "docs", "examples/dbt", "examples/nightly", "fuzz"];

fn pages_in(folder: &str) -> Vec<PathBuf> {
    let files = project_root().join(folder).read_dir().unwrap().map(|entry| entry.unwrap().path());
    files.filter(|path| path.extension().is_some_and(|extension| extension == "md")).collect()
}

/// A page without its blocks of code.
fn prose(page: &Path) -> String {
    fs::read_to_string(page).unwrap().split("\n```").step_by(2).collect()
}

fn links(page: &Path) -> Vec<String> {
    let targets = |line: &str| {
        let outside_code: String = line.split('`').step_by(2).collect();
        outside_code.split("](").skip(1).filter_map(|rest| Some(rest.split_once(')')?.0.to_owned())).collect_vec()
    };
    prose(page).lines().flat_map(targets).filter(|target| !target.contains("://")).collect()
}

/// As GitHub names the headings.
fn anchors(page: &Path) -> Vec<String> {
    let anchor = |line: &str| {
        let heading = line.trim_start_matches('#').trim().to_lowercase().replace(' ', "-");
        heading.replace(|letter: char| !letter.is_alphanumeric() && !"-_".contains(letter), "")
    };
    prose(page).lines().filter(|line| line.starts_with('#')).map(anchor).collect()
}

fn leads_somewhere(page: &Path, link: &str) -> bool {
    let (file, anchor) = link.split_once('#').unwrap_or((link, ""));
    let target = if file.is_empty() { page.to_owned() } else { page.with_file_name(file) };
    target.exists() && (anchor.is_empty() || anchors(&target).iter().any(|found| found == anchor))
}

fn every_link_leads_to_a_file_and_a_heading() {
    let mut broken = Vec::new();
    for page in FOLDERS.into_iter().flat_map(pages_in) {
        let dead = links(&page).into_iter().filter(|link| !leads_somewhere(&page, link));
        broken.extend(dead.map(|link| format!("{}: {link}", page.display())));
    }
    assert!(broken.is_empty(), "\n{}", broken.join("\n"));
}

fn every_page_is_in_an_index() {
    let root = project_root();
    let listed = ["README.md", "CONTRIBUTING.md"].into_iter().flat_map(|index| links(&root.join(index)));
    let listed = listed.map(|link| root.join(link)).collect_vec();
    let missing = pages_in("docs").into_iter().filter(|page| !listed.contains(page)).collect_vec();
    assert!(missing.is_empty(), "{missing:?}");
}

scenarios![every_link_leads_to_a_file_and_a_heading, every_page_is_in_an_index];
