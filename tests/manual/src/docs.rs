//! The commands in the README and the docs.

use crate::shell;
use std::fs;
use std::path::Path;

const SHELLS: [&str; 2] = ["sh", "bat"];
/// A block with no language shows what a command prints.
const NOT_SHELLS: [&str; 8] = ["", "c", "csv", "json", "python", "rust", "toml", "yaml"];

pub struct Page {
    /// Its path in the repository.
    pub name: String,
    /// Those of all its shell blocks, in order, with their comments.
    pub commands: Vec<String>,
}

pub fn repository() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).ancestors().nth(2).unwrap()
}

pub fn pages() -> Vec<Page> {
    let files = repository().join("docs").read_dir().unwrap().map(|entry| entry.unwrap().file_name());
    let mut names: Vec<_> = files.map(|file| format!("docs/{}", file.display())).collect();
    names.retain(|name| name.ends_with(".md"));
    names.push("README.md".into());
    names.sort();
    names.into_iter().map(read).collect()
}

fn read(name: String) -> Page {
    let text = fs::read_to_string(repository().join(&name)).unwrap();
    let (mut lines, mut commands) = (text.lines().map(str::trim_start), Vec::new());
    while let Some(language) = lines.find_map(|line| line.strip_prefix("```")) {
        let block: Vec<_> = lines.by_ref().take_while(|line| !line.starts_with("```")).collect();
        if SHELLS.contains(&language) {
            commands.extend(shell::commands(block));
        } else {
            assert!(NOT_SHELLS.contains(&language), "{name} has a block of `{language}`; commands go in one of `sh`");
            let is_command = |line: &&str| {
                matches!(line.split(' ').next(), Some("$" | "gleaner" | "gleaner-client" | "gleaner-cluster"))
            };
            assert!(!block.iter().any(is_command), "{name} has a command outside a block of `sh`");
        }
    }
    Page { name, commands }
}
