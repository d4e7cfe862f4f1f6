//! From `-input` to files.

use crate::names::RECURSIVE;
use crate::settings::Settings;
use anyhow::Result;
use gleaner_core::bad_input;
use std::path::{Path, PathBuf};

const SKIP_SUBFOLDERS: &str = "mapreduce.input.fileinputformat.input.dir.nonrecursive.ignore.subdirs";
/// Hadoop would decompress these, so to read them as they are would be wrong.
const UNSUPPORTED_EXTENSIONS: [&str; 4] = ["lz4", "lzo", "lzo_deflate", "snappy"];
/// Each pair of braces multiplies the patterns.
const PATTERNS_MAX: usize = 100_000;

pub fn list(inputs: &[String], settings: &Settings) -> Result<Vec<PathBuf>> {
    let mut files = Vec::new();
    for input in inputs {
        let mut paths = if Path::new(input).exists() { vec![input.into()] } else { matches(input)? };
        if paths.is_empty() {
            return Err(bad_input!("the input {input} matches no file"));
        }
        paths.retain(|path| !is_hidden(path));
        if paths.is_empty() {
            return Err(bad_input!("the input {input} matches only names that start with _ or ., which are skipped"));
        }
        paths.into_iter().try_for_each(|path| add(path, true, settings, &mut files))?;
    }
    Ok(files)
}

fn add(path: PathBuf, is_named: bool, settings: &Settings, files: &mut Vec<PathBuf>) -> Result<()> {
    let unreadable = |error| bad_input!("cannot read the input {}: {error}", path.display());
    if !path.metadata().map_err(unreadable)?.is_dir() {
        if let Some(codec) =
            UNSUPPORTED_EXTENSIONS.iter().find(|codec| path.extension().is_some_and(|its| its == **codec))
        {
            return Err(bad_input!("the input {} is not supported: {codec} cannot be decompressed", path.display()));
        }
        files.push(path);
    } else if is_named || settings.flag(RECURSIVE) == Some(true) {
        let entries = path.read_dir().and_then(|entries| entries.map(|entry| Ok(entry?.path())).collect());
        let mut entries: Vec<PathBuf> = entries.map_err(unreadable)?;
        entries.sort();
        entries
            .into_iter()
            .filter(|entry| !is_hidden(entry))
            .try_for_each(|entry| add(entry, false, settings, files))?;
    } else if settings.flag(SKIP_SUBFOLDERS) != Some(true) {
        return Err(bad_input!("{} is a folder within an input; to read it, add -D {RECURSIVE}=true", path.display()));
    }
    Ok(())
}

fn is_hidden(path: &Path) -> bool {
    path.file_name().is_some_and(|name| matches!(name.as_encoded_bytes(), [b'_' | b'.', ..]))
}

fn matches(input: &str) -> Result<Vec<PathBuf>> {
    let (mut paths, mut patterns, mut count) = (Vec::new(), vec![without_escapes(input)], 0);
    while let Some(pattern) = patterns.pop() {
        count += 1;
        if count > PATTERNS_MAX {
            return Err(bad_input!("the braces of the input {input} make more than {PATTERNS_MAX} patterns"));
        }
        if let Some((before, choices, after)) = innermost_braces(&pattern) {
            patterns.extend(choices.split(',').map(|choice| format!("{before}{choice}{after}")));
            continue;
        }
        let found =
            glob::glob(&pattern).map_err(|error| bad_input!("the input {input} is not a glob: {}", error.msg))?;
        for path in found {
            paths.push(path.map_err(|error| bad_input!("cannot list the input {input}: {error}"))?);
        }
    }
    paths.sort();
    paths.dedup();
    // `glob` takes `.*` to match these too.
    paths.retain(|path| !path.as_os_str().as_encoded_bytes().ends_with(b"/.") && !path.ends_with(".."));
    Ok(paths)
}

/// Rewrites what Hadoop's globs spell differently: `\x`, `[^x]`, and `**`, which stays within one name.
fn without_escapes(pattern: &str) -> String {
    let (mut rewritten, mut letters) = (String::new(), pattern.chars());
    while let Some(letter) = letters.next() {
        match letter {
            '\\' if !cfg!(windows) => rewritten.extend(letters.next().map(|letter| match letter {
                '{' | '}' | '*' | '?' | '[' | ']' => format!("[{letter}]"),
                _ => letter.to_string(),
            })),
            '^' if rewritten.ends_with('[') => rewritten.push('!'),
            '*' if rewritten.ends_with('*') => {}
            _ => rewritten.push(letter),
        }
    }
    rewritten
}

/// The text before, between and after a pair of braces that holds no other.
fn innermost_braces(pattern: &str) -> Option<(&str, &str, &str)> {
    let is_plain = |&place: &usize| !pattern[..place].ends_with('[');
    let open = pattern.rmatch_indices('{').map(|(place, _)| place).find(is_plain)?;
    let close = pattern[open..].match_indices('}').map(|(place, _)| open + place).find(is_plain)?;
    Some((&pattern[..open], &pattern[open + 1..close], &pattern[close + 1..]))
}
