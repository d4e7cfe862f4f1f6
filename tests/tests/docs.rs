//! Whatever the README and the manual point to must exist: pages, headings, paths and names in the code.

use std::collections::HashSet;
use std::fs::read_to_string;
use std::path::{Path, PathBuf};

const SOURCE_FOLDERS: [&str; 8] =
    [".ci", "client", "cluster-mode", "coordinator", "docs", "installers", "shared", "tests"];

fn root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().unwrap()
}

/// Every file and folder of the sources.
fn tree() -> impl Iterator<Item = PathBuf> {
    let walk = |folder| walkdir::WalkDir::new(root().join(folder)).into_iter();
    let own =
        SOURCE_FOLDERS.into_iter().flat_map(move |it| walk(it).filter_entry(|it| it.file_name() != "node_modules"));
    own.map(|entry| entry.unwrap().into_path())
}

fn has_ending(path: &Path, ending: &str) -> bool {
    path.extension().is_some_and(|own| own == ending)
}

fn pages() -> Vec<PathBuf> {
    let manual = root().join("docs").read_dir().unwrap().map(|entry| entry.unwrap().path());
    manual.filter(|path| has_ending(path, "md")).chain([root().join("README.md")]).collect()
}

/// The page without its blocks of code.
fn prose(page: &Path) -> String {
    read_to_string(page).unwrap().split("```").step_by(2).collect()
}

fn quoted(prose: &str) -> impl Iterator<Item = &str> {
    prose.split('`').skip(1).step_by(2)
}

/// As GitHub makes them.
fn anchors(page: &Path) -> Vec<String> {
    let anchor = |heading: &str| {
        let words = heading.trim_start_matches('#').trim().to_lowercase().replace(' ', "-");
        words.replace(|letter: char| !letter.is_alphanumeric() && !"-_".contains(letter), "")
    };
    prose(page).lines().filter(|line| line.starts_with('#')).map(anchor).collect()
}

#[test]
fn every_link_leads_to_a_file_and_a_heading_and_the_readme_lists_every_page() {
    let (mut dead, mut unlisted) = (Vec::new(), pages());
    for page in pages() {
        let text: String = prose(&page).split('`').step_by(2).collect();
        let links = text.split("](").skip(1).map(|rest| rest.split(')').next().unwrap());
        for link in links.filter(|link| !link.contains("://")) {
            let (file, anchor) = link.split_once('#').unwrap_or((link, ""));
            let target = if file.is_empty() { page.clone() } else { page.with_file_name(file) };
            if !target.exists() || (!anchor.is_empty() && !anchors(&target).iter().any(|own| own == anchor)) {
                dead.push(format!("{}: {link}", page.display()));
            }
            unlisted.retain(|other| !page.ends_with("README.md") || ![&page, &target].contains(&other));
        }
    }
    assert!(dead.is_empty() && unlisted.is_empty(), "dead links: {dead:#?}\nnot in the README: {unlisted:#?}");
}

/// A path may leave out its first folders, and have a `*` in its last part.
#[test]
fn every_path_into_the_sources_exists() {
    let (tree, mut dead) = (Vec::from_iter(tree()), Vec::new());
    let exists = |word: &str| match word.split_once('*') {
        Some((start, _)) => tree.iter().any(|path| path.to_string_lossy().contains(start)),
        None => tree.iter().any(|path| path.ends_with(word)),
    };
    for page in pages() {
        let is_a_path = |word: &&str| {
            let is_rooted = |(first, _)| {
                SOURCE_FOLDERS.contains(&first) || (page.ends_with("architecture.md") && first != "target")
            };
            word.ends_with(".rs") || word.split_once('/').is_some_and(is_rooted)
        };
        let text = prose(&page);
        let paths = quoted(&text).flat_map(str::split_whitespace).filter(is_a_path);
        dead.extend(paths.filter(|word| !exists(word)).map(|word| format!("{}: {word}", page.display())));
    }
    assert!(dead.is_empty(), "no such paths: {dead:#?}");
}

#[test]
fn the_architecture_page_has_every_crate_and_only_names_that_the_code_has() {
    let text = prose(&root().join("docs/architecture.md"));
    let is_mapped = |folder: &Path| quoted(&text).any(|word| Path::new(word).starts_with(folder));
    let crates = tree().filter(|path| path.ends_with("Cargo.toml"));
    let crates = crates.map(|manifest| manifest.parent().unwrap().strip_prefix(root()).unwrap().to_owned());
    let unmapped: Vec<_> = crates.filter(|folder| !is_mapped(folder)).collect();

    let is_in_name = |letter: char| letter.is_ascii_alphanumeric() || letter == '_';
    let code: String = tree().filter(|path| has_ending(path, "rs")).flat_map(read_to_string).collect();
    let known: HashSet<&str> = code.split(|letter| !is_in_name(letter)).collect();
    let names = quoted(&text).flat_map(|path| path.split("::")).filter(|name| name.chars().all(is_in_name));
    let unknown: Vec<_> = names.filter(|name| !known.contains(name)).collect();
    assert!(unmapped.is_empty() && unknown.is_empty(), "not in the code map: {unmapped:?}\nno such names: {unknown:?}");
}
